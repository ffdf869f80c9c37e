/* scheduler.h: a VM's threads, as the layers above see them. run/run.h runs them.
 * - Between runs no fiber is loaded, and the root custodian is the running one.
 * - A thread is a pinned object, so its value never changes. Its custodian keeps it until it is
 *   dead; after that, whoever wants it must keep it. */
#ifndef TALLY_SCHED_SCHEDULER_H
#define TALLY_SCHED_SCHEDULER_H

#include "vm/vm.h"

struct deadline;

/* After vm_init. After a failure too, scheduler_destroy frees what there is. */
bool scheduler_init(struct vm *vm);

/* Shuts every custodian down and closes the loop. Before vm_destroy, and after other modules have
 * called uv_close on the handles that no custodian manages. */
void scheduler_destroy(struct vm *vm);

/* Shuts down all that are doomed, however many, and wakes the threads that wait for that. Only at a
 * safe point. */
void scheduler_shut_down_doomed(struct vm *vm);

/* A new thread of CUSTODIAN's, which is not doomed, about to make CALL: a vector of a procedure and
 * its arguments. PARAMETERS and CELLS are as for fiber_init, and the first must bind
 * current-custodian. May collect. */
value thread_spawn(struct vm *vm, struct custodian *custodian, value parameters, value cells,
                   value call);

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
    STOP_OVERDUE, /* it is nested in a run whose deadline has passed */
    STOP_INTERRUPTED,
    STOP_EXIT,     /* see scheduler_exit_status */
    STOP_TOO_DEEP, /* it would pass SCHEDULER_MOST_NESTING, or overflow the C stack */
};

/* STOP_NONE while THREAD is alive. */
enum stop thread_ending(value thread);

#define SCHEDULER_MOST_NESTING 100

/* The earliest deadline of the runs in progress, or NULL. */
const struct deadline *scheduler_earliest_deadline(const struct vm *vm);

/* Whether a run would have anything to do at once. */
bool scheduler_has_ready(const struct vm *vm);

/* For a primitive to return: ends the running thread, and the run with STOP_EXIT. The primitive
 * (%exit-program status) does this. */
value scheduler_exit(struct vm *vm, int status);
int scheduler_exit_status(const struct vm *vm);

/* Stops the run, or else the next one, with STOP_INTERRUPTED. The only function here that is safe
 * in a signal handler or on another OS thread. */
void scheduler_interrupt(struct vm *vm);

/* Whether the running thread has any of its slice left. */
bool scheduler_has_steps(const struct vm *vm);

/* The running thread, or #f between runs. */
value scheduler_current_thread(const struct vm *vm);

#endif
