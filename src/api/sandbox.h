/* sandbox.h: what sandbox.c, sandbox_call.c and sandbox_job.c share.
 * - A sandbox that is closed while a call is using it is freed when that call ends. */
#ifndef TALLY_API_SANDBOX_H
#define TALLY_API_SANDBOX_H

#include "api/api.h"

struct tally_sandbox {
    struct link link;
    tally_vm *vm;
    size_t kept;                 /* its record, */
    struct custodian *custodian; /* which keeps this for as long as the runtime is alive */
    size_t users;                /* the host until it closes it, and each call in progress */
    tally_report report;
    char *output;
    bool has_run;
};

#define CLAIM_SANDBOX(sandbox) CLAIM_THROUGH(sandbox, (sandbox) != NULL ? (sandbox)->vm : NULL)

void sandbox_stop_using(tally_sandbox *sandbox);

/* SANDBOX may be NULL. If it has ended, the error says why, as that may be between two runs. */
tally_status sandbox_check_alive(const tally_sandbox *sandbox);

/* sandbox_call.c */

/* An evaluation of CALL with BUDGET, or VALUE_FAILURE with an error. May collect. */
value sandbox_start_evaluation(tally_sandbox *sandbox, value call, struct budget budget,
                               bool is_run_at_once);

/* Makes a status of the OUTCOME of an evaluation. */
tally_status sandbox_conclude(tally_sandbox *sandbox, struct outcome outcome);

static inline void sandbox_note_cost(tally_sandbox *sandbox, value evaluation) {
    sandbox->vm->cost = ((const struct evaluation *)as_thread(evaluation))->cost;
    sandbox->report.time_nanoseconds += sandbox->vm->cost.time_nanoseconds;
}

/* REQUEST's call and *BUDGET, or VALUE_FAILURE with an error. Sets the root *FILE to #f, or to a
 * port to close once the call has ended. May collect. */
value sandbox_read_request(tally_sandbox *sandbox, const tally_request *request,
                           struct budget *budget, value *file);

#endif
