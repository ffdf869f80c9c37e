/* grade.h: `tally grade`. */
#ifndef TALLY_CLI_GRADE_H
#define TALLY_CLI_GRADE_H

#include "../command.h"

/* Returns as tally_batch_run does. If the results cannot be written, it says why and returns
 * TALLY_STOPPED. */
tally_status grade_run(const struct command *command, tally_vm *vm);

#endif
