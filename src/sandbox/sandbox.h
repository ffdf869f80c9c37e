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
    value cells;      /* a box of the preserved thread cells that the last one left */
    /* #f, or the custodian of the host's latest call, with its parameters and list of limits. */
    value spare, spare_parameters, spare_limits;
    struct limits each; /* the limits of each evaluation */
};
ASSERT_VALUE_FIELDS(SANDBOX_VALUE_FIELDS, offsetof(struct sandbox, each));

/* Makes the new CUSTODIAN a sandbox's, with no access. */
void sandbox_confine(struct accounts *accounts, struct custodian *custodian);

/* All of these may collect. */

/* Readies such a CUSTODIAN for evaluations. If IS_ONE_RUN, the limits on CPU, time, steps and
 * output are for its whole life, and a deadlock is found before its time is up. */
bool sandbox_open(struct vm *vm, struct custodian *custodian, value parameters,
                  struct limits limits, bool is_one_run);

/* Starts REQUEST, which has its call, in the sandbox of CUSTODIAN. */
value sandbox_start(struct vm *vm, struct custodian *custodian, struct evaluation_request *request);

/* The same for the C API. A custodian costs many times more to make than a short call does, so one
 * that the last call left as it found it is used again. */
value sandbox_start_for_host(struct vm *vm, struct custodian *custodian,
                             struct evaluation_request *request);

/* Starts REQUEST under a hidden custodian in the charged BOX, which ends with it. The running guest
 * sponsors it, and pays for its ARGUMENTS. If its parameters are #f, BOX is an export's: it gets
 * those in BOX, and the time of BOX's sandbox. */
value sandbox_start_call(struct vm *vm, struct custodian *box, struct evaluation_request *request,
                         value arguments);

/* The custodian of the running guest's evaluation, or NULL. */
struct custodian *sandbox_running_evaluation(struct vm *vm);

#endif
