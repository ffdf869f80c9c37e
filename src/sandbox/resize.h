/* resize.h: changes the limits of a sandbox that is running.
 * - A limit is replaced where it is kept, so resizing allocates nothing.
 * - Evaluations in flight follow, but for the limits that were given to them alone. */
#ifndef TALLY_SANDBOX_RESIZE_H
#define TALLY_SANDBOX_RESIZE_H

#include "sandbox/sandbox.h"

/* Gives the live sandbox of CUSTODIAN the LIMIT of AMOUNT, which is as in struct limits. Does not
 * collect. Returns whether the sandbox must now be measured. */
bool sandbox_resize(struct vm *vm, struct custodian *custodian, tally_limit limit, uint64_t amount);

/* Call this next, until it is true. It has the evaluations follow, and looks at up to MOST
 * custodians for them. May doom, but does not collect. */
bool sandbox_pass_limits_down(struct vm *vm, struct custodian *custodian, size_t most);

#endif
