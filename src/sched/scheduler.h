/* scheduler.h: runs a VM's threads. This is what the runtime and the C API need of it.
 * - Between runs no fiber is loaded, and the root custodian is the running one.
 * - A thread is a pinned object, so its value never changes. Its custodian keeps it until it is
 *   dead; after that, whoever wants it must keep it. */
#ifndef TALLY_SCHED_SCHEDULER_H
#define TALLY_SCHED_SCHEDULER_H

#include "vm/vm.h"

/* After vm_init. After a failure too, scheduler_destroy frees what there is. */
bool scheduler_init(struct vm *vm);

/* Shuts every custodian down and closes the loop. Before vm_destroy, and after other modules have
 * called uv_close on the handles that no custodian manages. */
void scheduler_destroy(struct vm *vm);

/* A new thread of CUSTODIAN's, which is not doomed, about to make CALL: a vector of a procedure and
 * its arguments. PARAMETERS is as for fiber_init, and must bind current-custodian. It inherits the
 * running thread's cells, if one is running. May collect. */
value thread_spawn(struct vm *vm, struct custodian *custodian, value parameters, value call);

/* Has THREAD keep its result or its uncaught exception, which is then not printed. */
void thread_watch(value thread);

/* What a watched, dead THREAD returned or raised; VALUE_ABSENT if it did neither. */
value thread_result(value thread);

/* As wait_if_abandoned, for a THREAD that need not have started. Does not collect. */
void thread_if_abandoned(struct vm *vm, value thread, value object,
                         void (*abandon)(struct vm *vm, value object));

/* Has THREAD raise a break before its next step. Does not collect. */
void thread_break(struct vm *vm, value thread);

/* Ends THREAD, which is not running. Harmless if it is dead. Does not collect. */
void thread_kill(struct vm *vm, value thread);

enum stop {
    STOP_NONE,
    /* How a thread ends. */
    STOP_FINISHED,
    STOP_RAISED,
    STOP_KILLED,
    STOP_SHUT_DOWN,     /* with its custodian */
    STOP_OUT_OF_MEMORY, /* the system refused the memory to set it aside or to bring it back */
    /* Why else a run stops. The thread is alive, and another run may go on with it. */
    STOP_DEADLOCK,
    STOP_BOUND,
    STOP_INTERRUPTED,
    STOP_EXIT,     /* see scheduler_exit_status */
    STOP_TOO_DEEP, /* it would pass SCHEDULER_MOST_NESTING, or overflow the C stack */
};

/* STOP_NONE while THREAD is alive. */
enum stop thread_ending(value thread);

/* Either may be NO_LIMIT. They are checked between slices. */
struct run_bound {
    uint64_t nanoseconds, steps;
};

/* Runs all threads until THREAD is dead, or for another reason in enum stop. THREAD may be #f, to
 * run until one of those others, and BOUND may be NULL. May collect.
 *
 * From inside a primitive the run is nested: THREAD, which is new, runs alone and cannot block. The
 * outer run's time binds it too, if that has a thread. The primitive's frame moves, and if it then
 * has no steps left, it must not return straight to its caller. */
enum stop scheduler_run(struct vm *vm, value thread, const struct run_bound *bound);

#define SCHEDULER_MOST_NESTING 100

/* By the monotonic clock. */
struct run_times {
    uint64_t start, end;
};

/* Those of the latest run to end. Asking reads no clock. */
struct run_times scheduler_latest_run(const struct vm *vm);

/* These are for a host that does the waiting. Not from inside a run. */

/* As scheduler_run with no thread, but stops with STOP_DEADLOCK instead of waiting. */
enum stop scheduler_run_ready(struct vm *vm, const struct run_bound *bound);
bool scheduler_has_ready(const struct vm *vm);
/* For how long nothing will be ready, unless the loop's descriptor is. It may be NO_LIMIT. */
uint64_t scheduler_idle_nanoseconds(struct vm *vm);

/* For a primitive to return: ends the running thread, and the run with STOP_EXIT. The primitive
 * (%exit-program status) does this. */
value scheduler_exit(struct vm *vm, int status);
int scheduler_exit_status(const struct vm *vm);

/* Stops the run, or else the next one, with STOP_INTERRUPTED. The only function here that is safe
 * in a signal handler or on another OS thread. */
void scheduler_interrupt(struct vm *vm);

/* Dooms CUSTODIAN with SHUTDOWN_TIME_LIMIT after SECONDS, unless it has an earlier deadline. Until
 * then there is no deadlock. May collect, and is false if refused memory. The primitive
 * (%custodian-limit-time c seconds) does this, or lifts the deadline if SECONDS is #f. */
bool scheduler_limit_time(struct vm *vm, struct custodian *custodian, double seconds);
void scheduler_lift_time_limit(struct vm *vm, struct custodian *custodian);

/* Keeps CUSTODIAN's deadline, but lets a run stop with STOP_DEADLOCK before it. */
void scheduler_hush_time_limit(struct vm *vm, struct custodian *custodian);

/* The running thread, or #f between runs. */
value scheduler_current_thread(const struct vm *vm);

#endif
