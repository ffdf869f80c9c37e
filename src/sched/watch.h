/* watch.h: the threads that wait for a custodian's available memory to change.
 * They are woken to look for themselves, at their own cost, when a figure may have changed enough:
 * no figure moves by more than is tenured, unless availability_version changes too. */
#ifndef TALLY_SCHED_WATCH_H
#define TALLY_SCHED_WATCH_H

#include "sched/entity.h"
#include "vm/vm.h"

struct watch {
    struct wait_queue waiters;
    uint64_t version;       /* that the first of them saw */
    uint64_t tenured_bytes; /* the root's count at which the soonest of them may be ready */
};

/* CUSTODIAN's figure, if it is a sixteenth or more from the fixnum BYTES. Otherwise VALUE_ABSENT,
 * and the running thread may wait on `waiters`. Does not collect. */
value watch_try(struct vm *vm, const struct custodian *custodian, value bytes);

/* Between slices. */
void watch_attend(struct vm *vm);

#endif
