/* profile.h: counts samples of Scheme stacks, as folded stacks: a line for each, with its frames
 * from the sandbox's name inwards, joined by semicolons, and then a space and the count.
 * - Its memory is fixed. No guest gets more than half of what the others have left, and its further
 *   stacks count as [other].
 * - No name can hold what would end a frame or a line, or start with the bracket of Tally's own. */
#ifndef TALLY_SANDBOX_PROFILE_H
#define TALLY_SANDBOX_PROFILE_H

#include "vm/vm.h"

/* None of these collects. */

bool profile_is_running(const struct vm *vm);

/* Starts sampling SCOPE's family, when none is running. False if the system refuses memory. */
bool profile_start(struct vm *vm, struct custodian *scope);

/* Stops the one that is running, and returns its lines as a C string, which lasts until the next
 * call here. */
const char *profile_stop(struct vm *vm);

/* Stops any that is running, and frees it. Before scheduler_destroy. */
void profile_discard(struct vm *vm);

#endif
