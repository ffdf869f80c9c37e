/* evaluation.h: a call that someone waits for, made on a thread of its own.
 * The C API, sandboxes, exports, batches and isolates all start one here, and read its outcome.
 * - An evaluation is a thread, so its value is an event that is ready once it has ended.
 * - Its time limit is a deadline that ends with it. Its other limits are its custodian's, and go on
 *   binding the threads that it leaves behind.
 * - Starting one is a single step, so its limits hold whatever becomes of whoever started it. */
#ifndef TALLY_SANDBOX_EVALUATION_H
#define TALLY_SANDBOX_EVALUATION_H

#include "run/run.h"
#include "sandbox/options.h"
#include "sandbox/outcome.h"
#include "sched/deadline.h"
#include "sched/state.h"
#include "sched/thread.h"

/* The values are rooted while it starts. Of those after `parameters`, any that is 0 is absent. */
struct evaluation_request {
    value call;       /* a vector of a procedure and its arguments */
    value parameters; /* as for thread_spawn */
    value cells;      /* the preserved thread cells that it starts with */
    value handlers;   /* a list of exception handlers, in the image */
    value spare;      /* a dead evaluation that no program knows, to be used again */
    value arguments;  /* of a call out of a sandbox, for its sponsor to pay for */

    struct custodian *custodian; /* that manages it */
    uint64_t nanoseconds;        /* after which that is shut down, or NO_LIMIT */
    struct budget budget;        /* for one in a sandbox */
    bool is_detached;            /* it is no part of the call that its starter may be serving */
    bool is_program;             /* an `exit` that ends it is its own */
    bool is_sponsored;           /* set by evaluation_sponsor */
    bool is_run_at_once;         /* by evaluation_run, which starts its clock */
};

#define REQUEST_VALUE_COUNT (offsetof(struct evaluation_request, custodian) / sizeof(value))
#define ROOT_REQUEST(heap, request) \
    ROOT_SLOTS(heap, request##_root, &(request)->call, REQUEST_VALUE_COUNT)

/* What one evaluation used until it ended, with the threads and isolates that it started. */
struct call_cost {
    uint64_t cpu_nanoseconds, time_nanoseconds, steps, allocated_bytes, output_bytes;
};

/* One of the ways to start REQUEST in a sandbox, through TARGET. */
typedef value evaluation_starter(struct vm *vm, struct custodian *target,
                                 struct evaluation_request *request);

struct evaluation {
    struct thread thread;
    struct deadline deadline;
    struct stop_reason stopped; /* why its custodian was doomed, if that was before it ended */
    bool ends_custodian;
    bool is_program, is_sponsored, is_run_at_once;
    bool crosses_edge; /* whoever waits for it is not in the same sandbox */
    bool is_private;   /* and works for a guest that is not to learn where it was stopped */
    bool notes_cost;   /* as it ends, since whoever waits for it would look too late */

    /* See serial.h. */
    bool is_queued, is_first; /* it has yet to begin; it has its turn */
    struct custodian *serial; /* NULL, or that of the sandbox whose queue it is in, or heads */
    struct link queue;
    union {
        struct {
            struct appointment appointment;
            evaluation_starter *start;
            struct budget budget;
            bool is_detached;
        } queued;
        struct call_cost cost; /* once it has ended */
    };
};

/* NULL if THREAD is not an evaluation. */
struct evaluation *evaluation_of(value thread);

/* These may collect. Any of a request's values may be VALUE_FAILURE. */

/* A dead evaluation, for a request's `spare`. */
value evaluation_new(struct vm *vm);

/* If the custodian is doomed, the evaluation has ended already, and its outcome says why. */
value evaluation_start(struct vm *vm, struct evaluation_request *request);

/* Gives REQUEST a new child of PARENT as its custodian, current and under LIMITS. */
bool evaluation_limit(struct vm *vm, struct evaluation_request *request, struct custodian *parent,
                      const struct limits *limits);

/* If the running custodian is a guest's or is working for one, makes REQUEST that guest's burden,
 * with its arguments: see account/tree/sponsor.h. Its custodian is new, and it must be started
 * next. */
bool evaluation_sponsor(struct vm *vm, struct evaluation_request *request);

#define EVALUATION_CUSTODIAN_WORK 128

/* A new child of PARENT, or an error if that is doomed or is as deep as may be. */
value evaluation_new_custodian(struct vm *vm, struct custodian *parent, enum custodian_role role);

/* For C, which waits by running the scheduler: runs all threads until EVALUATION ends, or ends it
 * if the run stops first. A deadlock stops the run at once, and not at the deadline. */
struct outcome evaluation_run(struct vm *vm, value evaluation);

/* Starts SPARE on CALL as thread_start_loaded does, and runs it, after sandbox_prepare_call. The
 * caller keeps SPARE and its custodian. Returns the result, or VALUE_FAILURE with *OUTCOME set.
 * Sets *COST either way. */
value evaluation_run_at_once(struct vm *vm, struct evaluation *spare, const value *call,
                             size_t count, struct outcome *outcome, struct call_cost *cost);

/* The last part of evaluation_run, for a run that has ended with STOP. Does not collect. */
struct outcome evaluation_conclude(struct vm *vm, value evaluation, enum stop stop);

/* Ends EVALUATION, or dooms its custodian and returns that. NULL if there is no more to do. */
struct custodian *evaluation_cancel(struct vm *vm, value evaluation);

/* Gives EVALUATION, which is running, NANOSECONDS from its start. */
void evaluation_set_time(struct vm *vm, struct evaluation *evaluation, uint64_t nanoseconds);

/* What a program's EVALUATION has used so far. May doom, but does not collect. */
struct call_cost evaluation_cost(struct vm *vm, value evaluation);

/* The outcome of a run that stopped for a reason of its own, and not at a thread's end. */
struct outcome outcome_of_run(const struct vm *vm, enum stop stop);

/* EVALUATION has ended. After the second it keeps its payload no longer. Neither collects. */
struct outcome evaluation_outcome(struct vm *vm, value evaluation);
struct outcome evaluation_take_outcome(struct vm *vm, value evaluation);

#endif
