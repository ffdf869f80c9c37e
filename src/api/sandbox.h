/* sandbox.h: what the files about sandboxes share.
 * - A sandbox that is closed while a call is using it is freed when that call ends. */
#ifndef TALLY_API_SANDBOX_H
#define TALLY_API_SANDBOX_H

#include "api/api.h"

struct tally_sandbox {
    struct link link;
    tally_vm *vm;
    size_t kept;  /* its record */
    size_t users; /* the host until it closes it, and each call in progress */
    uint64_t memory_bytes;
    struct run_bound bound;
    tally_report report;
    char *output;
    bool has_run;
    tally_value evaluation; /* a persistent handle on the latest that a call has used, or none */
};

/* Only while the runtime is alive. */
struct custodian *sandbox_custodian(const tally_sandbox *sandbox);
value sandbox_record(const tally_sandbox *sandbox);

void sandbox_stop_using(tally_sandbox *sandbox);

/* Sets the error for a sandbox that is not alive. It says why, as that may be between two runs. */
tally_status sandbox_ended(const tally_sandbox *sandbox);

/* Runs THREAD, of the custodian EVALUATION, to its end, and says how that went. THREAD may be #f if
 * it was too late to start one. */
tally_status sandbox_await(tally_sandbox *sandbox, value evaluation, value thread);

/* The last part of that, for a run that ended with STOP. */
tally_status sandbox_conclude(tally_sandbox *sandbox, value evaluation, value thread,
                              enum stop stop);

#endif
