/* whereabouts.h: puts backtraces into text, and notes where a guest was when a limit stopped it.
 * - Of all the threads that are stopped together, one is described: the one that was running, or
 *   else one that was ready to, or else an evaluation, or else any. So the work is bounded.
 * - The note is text. It counts as part of the custodian that keeps it, and is freed with that. */
#ifndef TALLY_SCHED_WHEREABOUTS_H
#define TALLY_SCHED_WHEREABOUTS_H

#include "sched/thread.h"
#include "vm/backtrace.h"

void whereabouts_init(struct vm *vm);

/* TRACE has an entry at least. A call that comes again, as in a recursion, is shown once. */
void whereabouts_describe(const struct backtrace *trace, union whereabouts_room *room);

/* THREAD is about to end, as a limit has doomed its custodian. Does not collect. */
void whereabouts_note(struct vm *vm, struct thread *thread);

#endif
