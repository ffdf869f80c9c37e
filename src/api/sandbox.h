/* sandbox.h: what sandbox.c and sandbox_call.c share.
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
    uint64_t memory_bytes, time_nanoseconds; /* two of its limits */
    tally_report report;
    char *output;
    bool has_run;
};

#define CLAIM_SANDBOX(sandbox) CLAIM_THROUGH(sandbox, (sandbox) != NULL ? (sandbox)->vm : NULL)

void sandbox_stop_using(tally_sandbox *sandbox);

/* SANDBOX may be NULL. If it has ended, the error says why, as that may be between two runs. */
tally_status sandbox_check_alive(const tally_sandbox *sandbox);

#endif
