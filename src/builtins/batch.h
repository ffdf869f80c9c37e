/* batch.h: what a report needs of a custodian, in a form that can leave an isolate. */
#ifndef TALLY_BUILTINS_BATCH_H
#define TALLY_BUILTINS_BATCH_H

#include "account/tree/custodian.h"

/* Sets those fields of CUSTODIAN that FIGURES, from %final-figures, has. */
void batch_read_figures(value figures, struct custodian *custodian);

#endif
