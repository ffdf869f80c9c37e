/* errand.h: lets a primitive wait for the collector (account/survey.h) while others run. */
#ifndef TALLY_SCHED_ERRAND_H
#define TALLY_SCHED_ERRAND_H

#include "account/survey.h"
#include "vm/vm.h"

struct thread;

/* For a primitive that has changed nothing yet: has ERRAND, whose data has DATA_BYTES, done for the
 * running thread. If false, the primitive returns VALUE_FAILURE at once, and is called again at no
 * cost in steps. Only its first call's ERRAND counts, and the last call's data gets the result. Its
 * values are not rooted afterwards. May collect. */
bool errand_await(struct vm *vm, struct errand errand, size_t data_bytes);

/* Lets go of the errand that THREAD awaits, if there is one. */
void errand_forget(struct thread *thread);

#endif
