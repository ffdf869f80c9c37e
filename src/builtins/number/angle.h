/* angle.h: angles too large to be rounded to a double before their whole turns are taken out. */
#ifndef TALLY_BUILTINS_NUMBER_ANGLE_H
#define TALLY_BUILTINS_NUMBER_ANGLE_H

#include "builtins/number/tower.h"

/* RADIANS, or if that is large and exact, a flonum that differs from it by a multiple of 2 pi. Its
 * integers have twice the bits of RADIANS. Passes VALUE_FAILURE on, and may collect. */
value angle_reduce(struct vm *vm, value radians);

#endif
