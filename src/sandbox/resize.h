/* resize.h: changes the limits of a sandbox that is running.
 * - A limit is replaced where it is kept, so resizing allocates nothing.
 * - Evaluations in flight follow, but for the limits that were given to them alone. */
#ifndef TALLY_SANDBOX_RESIZE_H
#define TALLY_SANDBOX_RESIZE_H

#include "sandbox/sandbox.h"

/* Gives the live sandbox of CUSTODIAN the LIMIT of AMOUNT, which is as in struct limits. Does not
 * collect. Returns whether the sandbox must now be measured. */
bool sandbox_resize(struct vm *vm, struct custodian *custodian, tally_limit limit, uint64_t amount);

/* One of these comes next, and has the evaluations follow. Each may doom, but does not collect. */

/* For a guest, which calls it until it is true. */
bool sandbox_pass_limits_down(struct vm *vm, struct custodian *custodian);

/* For a host. What one piece cannot do is done between slices, while the sandbox is held. */
void sandbox_have_limits_passed_down(struct vm *vm, struct custodian *custodian);

#endif
