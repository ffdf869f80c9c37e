/* sampler.h: says when a profile's samples are due: once for each millisecond of CPU time that is
 * billed, on average.
 * - There is no signal and no timer. A thread looks at the clock after a number of steps that gets
 *   smaller as a sample draws near, so the sample falls where the time went, not where steps did.
 * - A look is no scheduling point, so it changes no thread's steps and no order among threads.
 * - What is overdue when a slice is billed is sampled then, so it never goes to the next tenant. */
#ifndef TALLY_SCHED_SAMPLER_H
#define TALLY_SCHED_SAMPLER_H

#include "vm/vm.h"

/* Who did the work: the payer's own thread, or another on its behalf. */
enum sample_kind { SAMPLE_THREAD, SAMPLE_COLLECTOR, SAMPLE_HELPER, SAMPLE_KINDS };

/* Records COUNT samples. The heap may be read, but not changed. */
typedef void sample_taker(struct vm *vm, const struct custodian *payer, enum sample_kind kind,
                          uint64_t count);

struct sampler {
    sample_taker *take; /* NULL while it is off */
    value scope;        /* the custodian whose family is sampled */
    struct kept_values keeping;
    int64_t due_nanoseconds[SAMPLE_KINDS]; /* until the next sample */
    uint64_t seen_nanoseconds;             /* of the present slice, that have been counted */
    int64_t steps_to_look;
    uint64_t recent_steps, recent_nanoseconds; /* which give the pace */
    uint64_t random_state;
};

void sampler_start(struct vm *vm, struct custodian *scope, sample_taker *take);
void sampler_stop(struct vm *vm);

/* Whom a sample of CUSTODIAN's is put down to: the guest that it works for, if it is the host's. */
const struct custodian *sampler_subject(const struct custodian *custodian);

/* The rest are for the scheduler, while the sampler is on. */

/* As vm_run. */
enum run_result sampler_run(struct vm *vm);

/* PAYER is being billed for NANOSECONDS. */
void sampler_bill(struct vm *vm, const struct custodian *payer, enum sample_kind kind,
                  uint64_t nanoseconds);

#endif
