/* transcendental.h: the two parts of a logarithm, for numbers of any size. These may collect. */
#ifndef TALLY_BUILTINS_NUMBER_TRANSCENDENTAL_H
#define TALLY_BUILTINS_NUMBER_TRANSCENDENTAL_H

#include "builtins/number/tower.h"

/* The logarithm of Z's magnitude. If an exact Z makes that very small, it is an exact
 * approximation, so that it does not underflow. */
value number_log_magnitude(struct vm *vm, value z);

value number_angle(struct vm *vm, value z);

#endif
