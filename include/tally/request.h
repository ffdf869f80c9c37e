/* request.h: one call of a guest's, with a budget of its own, waited for or not; and what it cost.
 *
 *     tally_request upload = TALLY_REQUEST;
 *     upload.path = "plug-in.scm";
 *     upload.cpu_nanoseconds = 2000000000;
 *     tally_sandbox_submit(sandbox, &upload, on_loaded, tenant, &tenant->ticket);
 *
 * tally_sandbox_call, tally_sandbox_eval, tally_sandbox_run_file and tally_sandbox_start are short
 * forms of these. */
#include <tally/tally.h>

#ifndef TALLY_REQUEST_H
#define TALLY_REQUEST_H

#ifdef __cplusplus
extern "C" {
#endif

/* All but `size` start as zero. Tally keeps none of these pointers. */
typedef struct tally_request {
    size_t size;
    /* What to run: either a procedure, with COUNT arguments, */
    tally_value procedure;
    const tally_value *args;
    size_t count;
    /* or the forms in TEXT, or else those in the file at PATH. Errors give PATH as their file, even
     * for TEXT. The result is the last form's. */
    const char *text, *path;
    /* Each is 0 for the sandbox's limit, or else takes its place, and may be TALLY_UNLIMITED. */
    uint64_t cpu_nanoseconds, time_nanoseconds, steps;
} tally_request;

#define TALLY_REQUEST \
    { sizeof(tally_request), {0, 0, 0}, NULL, 0, NULL, NULL, 0, 0, 0 }

/* Runs REQUEST in SANDBOX, and waits. RESULT is as for tally_sandbox_call. Runs. */
TALLY_API tally_status tally_sandbox_run(tally_sandbox *sandbox, const tally_request *request,
                                         tally_value *result);

/* Names a call that has been submitted. It needs no releasing. */
typedef struct tally_ticket {
    tally_value call;
} tally_ticket;

/* The same, but does not wait, as tally_sandbox_start. TICKET may be NULL. */
TALLY_API tally_status tally_sandbox_submit(tally_sandbox *sandbox, const tally_request *request,
                                            tally_done *done, void *data, tally_ticket *ticket);

/* Stops that call and the threads that it has started. The sandbox and its definitions stay. Its
 * tally_done gets TALLY_STOPPED in a later run. If the call has ended already, this is
 * TALLY_STOPPED and does nothing. To stop a call that you are waiting for, use tally_interrupt. */
TALLY_API tally_status tally_cancel(tally_vm *vm, tally_ticket ticket);

/* What one call used, from its start to its end, with its threads and isolates. */
typedef struct tally_cost {
    size_t size;
    uint64_t cpu_nanoseconds;
    uint64_t time_nanoseconds; /* by the wall clock, without any wait for a serial sandbox */
    uint64_t steps;
    uint64_t allocated_bytes;
    uint64_t output_bytes;
} tally_cost;

#define TALLY_COST \
    { sizeof(tally_cost), 0, 0, 0, 0, 0 }

/* Fills in *COST for the latest call, evaluation or run in a sandbox to return, however it ended;
 * or in a tally_done, for that one's. It is all zero if nothing ran. */
TALLY_API bool tally_last_cost(tally_vm *vm, tally_cost *cost);

#ifdef __cplusplus
}
#endif

#endif
