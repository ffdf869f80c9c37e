/* state.h: what the parts of the scheduler keep for one VM. */
#ifndef TALLY_SCHED_STATE_H
#define TALLY_SCHED_STATE_H

#include "sched/backlog.h"
#include "sched/deadline.h"
#include "sched/loop.h"
#include "sched/meter.h"
#include "sched/pacer.h"
#include "sched/sampler.h"
#include "sched/scheduler.h"
#include "sched/wait.h"
#include "sched/watch.h"

/* Work that may collect, and is to be done between two slices. */
struct appointment {
    struct link link;
    void (*keep)(struct vm *vm, struct appointment *appointment); /* once it is off the list */
};

struct scheduler {
    value target;   /* the thread whose end stops this run, or #f */
    enum stop stop; /* set once the run must stop */
    int exit_status;
    atomic_bool interrupted, is_woken;
    bool slice_is_over;
    struct thread *alone; /* NULL, or a ready thread that is in no queue: see fair_add_alone */
    int64_t stint_end;    /* the steps that are left when the clock is next looked at */
    uint64_t turn_start;  /* when the running slice began, or went on after a break */
    int64_t later_steps;  /* those, while they are held back from the running thread */
    struct thread *held;  /* NULL, or the one at which the slice was broken off */
    struct thread
        *carrier; /* NULL, or the one that is to go on with the slice that is being billed */
    uint64_t carried_steps; /* that the slice took before it was broken off */
    uint64_t survey_time;   /* when an open survey is next due a slice that nobody waits for */
    uint64_t piece_time;    /* the same for a piece of the other work between slices */

    bool has_time_bound, never_waits; /* of the outermost run */
    const struct deadline *deadline;  /* of the innermost run that has one, or NULL */
    bool has_frames;       /* some run has had a time bound, so the host minds long pauses */
    uint64_t nested_calls; /* so far */
    unsigned nesting;

    struct meter meter;
    uint64_t steps;                     /* taken by all threads so far */
    uint64_t slices;                    /* that threads have been given */
    size_t thread_count;                /* of those that are alive */
    uint64_t polled, flushed;           /* when the loop and io_catch_up last ran */
    struct leftist_node *timers[2];     /* the second has the crowded ones: see timer.h */
    size_t awaited_timers;              /* those that are not hushed */
    size_t sleepers;                    /* threads that a timer is to wake */
    struct link jobs;                   /* that are not done */
    struct job *_Atomic concluded_jobs; /* newest first; helpers add to it */
    const struct event_source *sources[TYPE_COUNT];
    uint64_t deadlocks;                 /* that have been found so far, */
    struct wait_queue deadlock_waiters; /* and the threads that wait for the next */
    struct link appointments;
    struct backlog backlog;
    struct pacer pacer;
    struct watch watch;
    struct sampler sampler;
    struct profile *profile; /* NULL, or what the sampler's samples go to: see sandbox/profile.h */
    struct loop loop;
};

static inline bool backlog_is_pending(const struct vm *vm) {
    const struct backlog *backlog = &vm->scheduler->backlog;
    return vm->accounts.lingering != NULL || accounts_any_overdue(&vm->accounts) ||
           backlog->waking.first != NULL || !list_is_empty(&backlog->held);
}

/* When the first timer is due, or TIME_NEVER. */
static inline uint64_t timer_next_time(const struct vm *vm) {
    struct leftist_node *const *timers = vm->scheduler->timers;
    uint64_t time = timers[false] != NULL ? timers[false]->key : TIME_NEVER;
    return UNLIKELY(timers[true] != NULL) && timers[true]->key < time ? timers[true]->key : time;
}

/* These are for the main loop, in run/run.c. */

struct thread;

/* Starts DEADLINE, which may be NULL, for a run that is beginning. */
static inline void scheduler_start_deadline(struct vm *vm, struct deadline *deadline) {
    if (deadline == NULL)
        return;
    deadline_start_untimed(deadline, vm->scheduler->meter.now);
    deadline->outer = vm->scheduler->deadline;
    vm->scheduler->deadline = deadline;
}

/* Whether a long step now could keep another thread, a timer or the host waiting. */
bool scheduler_has_company(const struct vm *vm);

/* Gives a slice to THREAD's custodian, and bills it. THREAD is loaded unless none is. */
void scheduler_run_slice(struct vm *vm, struct thread *thread);

/* Runs THREAD alone, from inside a primitive: see scheduler_run. */
enum stop scheduler_run_nested(struct vm *vm, struct thread *thread, struct deadline *deadline);

/* Keeps the first appointment. May collect. */
void scheduler_keep_appointment(struct vm *vm);

/* Frees the stack between slices, at the loaded thread's cost. May collect. */
void scheduler_unload(struct vm *vm);

/* As backlog_take_doomed, when the running custodian may be among them. */
void scheduler_end_doomed(struct vm *vm);

/* Bills the running custodian for its slice so far. */
void scheduler_bill_slice(struct vm *vm);

/* Leaves the time since the last bill to nobody. */
static inline void scheduler_waive(struct vm *vm) {
    meter_lap(&vm->scheduler->meter);
    vm->accounts.rebate_nanoseconds = vm->accounts.lent_nanoseconds = 0;
}

/* A primitive may end by returning the result of one of these three. Its caller gets void. */

/* Passes a safe point, so that the doomed are shut down and a break is raised, then goes on. */
value scheduler_pause(struct vm *vm);

/* The same, but goes on only once DOOMED has been shut down. */
value scheduler_await_shutdown(struct vm *vm, struct custodian *doomed);

/* As scheduler_pause, but gives up the rest of the slice. */
value scheduler_yield(struct vm *vm);

#endif
