/* serial.h: the queue in which a serial sandbox's evaluations wait for their turns.
 * - The first in the queue is running. The rest are suspended threads of their callers' custodians,
 *   which pay for them and take them along at a shutdown. They have no limits yet.
 * - The scheduler starts the next, as if its caller had asked just then. So no caller can hold the
 *   queue up by failing to run.
 * - The queue is C memory inside the evaluations, so the sandbox reaches none of them. */
#ifndef TALLY_SANDBOX_SERIAL_H
#define TALLY_SANDBOX_SERIAL_H

#include "sandbox/evaluation.h"

/* Whether CUSTODIAN is in SANDBOX, or is serving a call that came from there. */
bool serial_is_reentry(struct vm *vm, const struct custodian *sandbox, struct custodian *custodian);

/* Has START start REQUEST through TARGET, now or when its turn in SANDBOX comes, and returns the
 * evaluation. CALLER pays until then. Of REQUEST's values, only its call, handlers and arguments
 * last that long. May collect. */
value serial_start(struct vm *vm, struct custodian *sandbox, struct custodian *caller,
                   evaluation_starter *start, struct custodian *target,
                   struct evaluation_request *request);

/* EVALUATION has started in SANDBOX, whose queue was empty. */
void serial_enter(struct custodian *sandbox, struct evaluation *evaluation);

/* EVALUATION, which is in a queue, is ending. */
void serial_leave(struct vm *vm, struct evaluation *evaluation);

/* If EVALUATION has yet to begin, has it end if the running thread does, or raises a break. */
void serial_tie_to_waiter(struct vm *vm, value evaluation);

#endif
