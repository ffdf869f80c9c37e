/* sandbox.h: a sandbox, and the evaluations that are started in it or from it.
 * - A sandbox is a custodian with no access but its grants. Each evaluation has a new child of that
 *   custodian, with the limits on CPU, time and steps.
 * - All that a guest can make large lies behind the custodian, so holding a sandbox costs little.
 * - A charged box is a hidden custodian with nothing but its content. Reaching stops at it and its
 *   parent pays, yet it is collected once nothing refers to it. */
#ifndef TALLY_SANDBOX_SANDBOX_H
#define TALLY_SANDBOX_SANDBOX_H

#include "sandbox/evaluation.h"

/* The content of a sandbox's custodian, until that is shut down. */
struct sandbox {
    value header;
    value parameters; /* with which each evaluation starts */
    value cells;      /* #f, or the preserved thread cells that the last one left */
    /* #f, or the custodian of the host's latest call, with its parameters. */
    value spare, spare_parameters;
    value unresized;          /* #f, or the next custodian in a walk that passes new limits down */
    struct budget each;       /* the limits of each evaluation */
    struct evaluation *first; /* in its queue, or NULL: see serial.h */
    bool is_serial;
    bool is_spare_usual; /* the spare is known to have the limits in `each` */
};
ASSERT_VALUE_FIELDS(SANDBOX_VALUE_FIELDS, offsetof(struct sandbox, each));

/* Good until the next allocation. NULL after a shutdown, and for an isolate's confinement. */
static inline struct sandbox *sandbox_of(const struct custodian *custodian) {
    value content = custodian->guest_values.content;
    return content != VALUE_FALSE ? value_address(content) : NULL;
}

/* Makes the new CUSTODIAN a sandbox's, with no access. */
void sandbox_confine(struct accounts *accounts, struct custodian *custodian);

/* All of these may collect. */

/* Readies such a CUSTODIAN for evaluations. If IS_ONE_RUN, the limits on CPU, time, steps and
 * output are for its whole life, and a deadlock is found before its time is up. */
bool sandbox_open(struct vm *vm, struct custodian *custodian, value parameters,
                  struct limits limits, bool is_one_run, bool is_serial);

/* Starts REQUEST, which has its call, in the sandbox of CUSTODIAN. If that is serial, the
 * evaluation that these three return may have to wait for its turn. */
value sandbox_start(struct vm *vm, struct custodian *custodian, struct evaluation_request *request);

/* The same for the C API. A custodian costs many times more to make than a short call does, so one
 * that the last call left as it found it is used again. */
value sandbox_start_for_host(struct vm *vm, struct custodian *custodian,
                             struct evaluation_request *request);

/* A quicker way to do that between runs, which allocates nothing. Readies the evaluation SPARE and
 * the machine's dynamic state, with HANDLERS, for evaluation_run_at_once to come next. False,
 * having done nothing, if the call would need memory or might have to wait. */
bool sandbox_prepare_call(struct vm *vm, struct custodian *custodian, struct evaluation *spare,
                          value handlers);

/* Starts REQUEST under a hidden custodian in the charged BOX, which ends with it. The running guest
 * sponsors it, and pays for its arguments. If its parameters are #f, BOX is an export's: it gets
 * those in BOX, and the time of BOX's sandbox. */
value sandbox_start_call(struct vm *vm, struct custodian *box, struct evaluation_request *request);

/* The most that a guest's CALL may hold: as much as its callee ever could. Does not collect. */
uint64_t sandbox_call_memory_bytes(const struct custodian *call);

/* The custodian of the running guest's evaluation, or NULL. */
struct custodian *sandbox_running_evaluation(struct vm *vm);

#endif
