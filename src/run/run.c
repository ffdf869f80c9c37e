#include "run/run.h"

#include "account/limit/handover.h"
#include "account/remote.h"
#include "io/io.h"
#include "io/state.h"
#include "sched/deadline.h"
#include "sched/fair.h"
#include "sched/job.h"
#include "sched/state.h"
#include "system/size.h"
#include "vm/c_stack.h"

#include <assert.h>

#define POLL_NANOSECONDS NANOSECONDS_PER_MILLISECOND
#define FLUSH_NANOSECONDS (50 * NANOSECONDS_PER_MILLISECOND)

static inline void flush(struct vm *vm) {
    vm->scheduler->flushed = vm->scheduler->meter.now;
    if (vm->io != NULL && !io_is_at_rest(vm->io))
        io_catch_up(vm);
}

static void attend_isolates(struct vm *vm) {
    vm->scheduler->is_woken = false;
    vm->accounts.isolate_hooks->attend(vm);
}

/* Whether work is left that is done a piece at a time between slices. */
static bool has_pieces_left(const struct vm *vm, uint64_t now) {
    return timer_next_time(vm) <= now || backlog_is_pending(vm) ||
           handover_is_unweighed(&vm->accounts) ||
           (vm->accounts.has_many_suspects && accounts_any_suspects(&vm->accounts));
}

/* Does what is due between two slices. The next to run did not cause it, and does not pay.
 * While threads are ready, pieces have half of the time. If one came after every slice, it would
 * multiply the wait of a thread that is behind many short ones. */
static __attribute__((noinline)) void attend(struct vm *vm) {
    struct scheduler *scheduler = vm->scheduler;
    uint64_t now = scheduler->meter.now;
    bool is_piece_due =
        now >= scheduler->piece_time || sched_entity_of(vm->accounts.root)->contenders == NULL;
    bool is_poll_due = now - scheduler->polled >= POLL_NANOSECONDS;
    if (is_poll_due) {
        scheduler->polled = now;
        if (now - scheduler->flushed >= FLUSH_NANOSECONDS)
            flush(vm);
        loop_poll(&scheduler->loop);
        if (vm->heap.collections[COLLECT_MIDDLE] != 0)
            c_stack_measure();
    }
    bool has_isolates_due =
        UNLIKELY(vm->accounts.isolate_hooks != NULL) && (is_poll_due || scheduler->is_woken);
    if (has_isolates_due)
        attend_isolates(vm);
    bool has_jobs_due = UNLIKELY(scheduler->concluded_jobs != NULL);
    if (has_jobs_due)
        jobs_attend(vm);
    if (is_poll_due || has_isolates_due || has_jobs_due || timer_next_time(vm) <= now ||
        accounts_any_doomed(&vm->accounts) || backlog_is_pending(vm)) {
        timer_fire_due(vm, now, is_piece_due);
        scheduler_end_doomed(vm);
        if (UNLIKELY(backlog_is_pending(vm)) && is_piece_due) {
            backlog_attend(vm);
            scheduler_end_doomed(vm);
        }
        scheduler_waive(vm);
    }
    if (UNLIKELY(!list_is_empty(&scheduler->appointments))) {
        scheduler_keep_appointment(vm);
        scheduler_end_doomed(vm);
        scheduler_waive(vm);
    }
    if (UNLIKELY(vm->heap.limit < vm->heap.free) && heap_wants_minor(&vm->heap)) {
        heap_collect_governed(&vm->heap, COLLECT_MINOR);
        scheduler_waive(vm);
    }
    if (UNLIKELY(handover_is_unweighed(&vm->accounts)) && is_piece_due) {
        handover_weigh_more(&vm->accounts, NULL);
        scheduler_end_doomed(vm);
        scheduler_waive(vm);
    }
    if (UNLIKELY(accounts_any_suspects(&vm->accounts)) &&
        (is_piece_due || !vm->accounts.has_many_suspects)) {
        accounts_judge_suspects(&vm->accounts);
        scheduler_end_doomed(vm);
        scheduler_waive(vm);
    }
    if (is_piece_due && UNLIKELY(has_pieces_left(vm, now)))
        scheduler->piece_time = 2 * scheduler->meter.now - now;
    if (UNLIKELY(scheduler->watch.waiters.first != NULL))
        watch_attend(vm);
}

/* Whether the last slice has left something for `attend` that cannot wait for another run. */
static inline bool is_unsettled(const struct vm *vm) {
    const struct accounts *accounts = &vm->accounts;
    return accounts->isolate_hooks != NULL || accounts_any_doomed(accounts) ||
           vm->heap.limit < vm->heap.free || handover_is_unweighed(accounts) ||
           accounts_any_suspects(accounts) || vm->scheduler->watch.waiters.first != NULL;
}

/* False only if `attend` would do nothing. */
static inline bool needs_attention(const struct vm *vm) {
    const struct scheduler *scheduler = vm->scheduler;
    uint64_t now = scheduler->meter.now;
    return is_unsettled(vm) || now - scheduler->polled >= POLL_NANOSECONDS ||
           timer_next_time(vm) <= now || backlog_is_pending(vm) ||
           !list_is_empty(&scheduler->appointments) || scheduler->concluded_jobs != NULL;
}

/* Runs a slice of a survey that no thread has given its turn to, but only until a timer is due.
 * While threads are ready, such slices have a quarter of the time, less what they had while none
 * was. */
static void advance_survey(struct vm *vm) {
    struct scheduler *scheduler = vm->scheduler;
    uint64_t start = scheduler->meter.now;
    vm->heap.slice_deadline = timer_next_time(vm);
    accounts_advance(&vm->accounts);
    vm->heap.slice_deadline = TIME_NEVER;
    scheduler_end_doomed(vm);
    scheduler_waive(vm);
    uint64_t credit =
        size_min(size_sub_saturating(scheduler->survey_time, start), POLL_NANOSECONDS);
    scheduler->survey_time = start + credit + 4 * (scheduler->meter.now - start) + 1;
}

static bool use_idle_time(struct vm *vm) {
    vm->heap.slice_deadline = timer_next_time(vm);
    bool has_worked = heap_use_idle_time(&vm->heap);
    vm->heap.slice_deadline = TIME_NEVER;
    if (has_worked) {
        scheduler_end_doomed(vm);
        scheduler_waive(vm);
    }
    return has_worked;
}

static bool has_work(struct vm *vm) {
    scheduler_end_doomed(vm);
    watch_attend(vm);
    return sched_entity_of(vm->accounts.root)->contenders != NULL || backlog_is_pending(vm) ||
           handover_is_unweighed(&vm->accounts) || accounts_any_unjudged(&vm->accounts) ||
           !list_is_empty(&vm->scheduler->appointments) || vm->scheduler->stop != STOP_NONE;
}

/* A collection may yet ready a will or fire a limit that a thread waits for. Whoever the run
 * is waiting for pays. */
static bool is_woken_by_collecting(struct vm *vm) {
    if (vm->fiber != NULL)
        scheduler_unload(vm);
    accounts_set_running(&vm->accounts, vm->accounts.root);
    struct custodian *stuck = as_thread(vm->scheduler->target)->custodian;
    accounts_collect_for(&vm->accounts, stuck->sandbox != NULL ? stuck->sandbox : stuck);
    scheduler_waive(vm);
    const struct isolate_hooks *hooks = vm->accounts.isolate_hooks;
    if (has_work(vm) || hooks == NULL)
        return has_work(vm);
    /* It may have freed the last end of a channel that an isolate waits on. */
    if (!hooks->park(vm))
        return false;
    hooks->unpark(vm);
    return true;
}

/* When a timer is next due, or the isolates must be looked at. */
static uint64_t wake_time(struct vm *vm) {
    const struct isolate_hooks *hooks = vm->accounts.isolate_hooks;
    uint64_t time = timer_next_time(vm);
    return hooks != NULL && hooks->look_time < time ? hooks->look_time : time;
}

static void block(struct vm *vm, uint64_t nanoseconds) {
    const struct isolate_hooks *hooks = vm->accounts.isolate_hooks;
    if (hooks != NULL)
        hooks->rest(vm);
    loop_block(&vm->scheduler->loop, nanoseconds, hooks != NULL);
    if (hooks != NULL)
        vm->scheduler->is_woken = true;
}

/* A run that never waits still gives jobs its time, as it would if it did their work itself. */
static bool await_jobs(struct vm *vm, uint64_t end) {
    if (!jobs_are_awaited(vm))
        return false;
    uint64_t now = clock_read(CLOCK_MONOTONIC), time = size_min(end, wake_time(vm));
    if (time > now)
        loop_nap(&vm->scheduler->loop, size_min(time - now, POLL_NANOSECONDS));
    scheduler_waive(vm);
    return true;
}

/* Waits until a thread may be ready, or for the time END. False if none ever can be. */
static __attribute__((noinline)) bool idle(struct vm *vm, uint64_t end) {
    struct scheduler *scheduler = vm->scheduler;
    flush(vm);
    if (vm->accounts.isolate_hooks != NULL)
        attend_isolates(vm);
    if (has_work(vm))
        return true;
    if (accounts_has_surveys(&vm->accounts)) {
        advance_survey(vm);
        /* A host that gives no time to spend has asked only for what is ready. */
        if (!scheduler->never_waits || scheduler->has_time_bound || has_work(vm))
            return true;
    }
    if (scheduler->never_waits)
        return await_jobs(vm, end);
    if (use_idle_time(vm))
        return true;
    uint64_t time = wake_time(vm);
    bool is_stuck =
        scheduler->awaited_timers == 0 && !loop_is_alive(&scheduler->loop) && !jobs_are_awaited(vm);
    if (is_stuck && (vm->accounts.isolate_hooks == NULL || !vm->accounts.isolate_hooks->park(vm)))
        return scheduler->target != VALUE_FALSE && is_woken_by_collecting(vm);
    if (end < time)
        time = end;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (time > now)
        block(vm, time == TIME_NEVER ? time : time - now);
    if (is_stuck)
        vm->accounts.isolate_hooks->unpark(vm);
    scheduler_waive(vm);
    return true;
}

/* Wakes the threads that wait for a deadlock, if there are any and this is one. */
static bool announce_deadlock(struct vm *vm) {
    struct scheduler *scheduler = vm->scheduler;
    if (scheduler->never_waits || scheduler->deadlock_waiters.first == NULL)
        return false;
    scheduler->deadlocks++;
    wait_wake_all(vm, &scheduler->deadlock_waiters);
    return true;
}

static uint64_t saturating_sum(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

static enum stop run_until_stopped(struct vm *vm, uint64_t end_time, uint64_t end_steps,
                                   bool had_slice) {
    struct scheduler *scheduler = vm->scheduler;
    /* However small the bound, a run has one slice, so that a host that repeats it makes headway.
     * However long `attend` takes, one comes between any two of a survey's. */
    for (bool had_survey = false;;) {
        if (had_slice && scheduler->meter.now >= deadline_time(scheduler->deadline) &&
            scheduler->stop == STOP_NONE)
            deadline_expire(vm, scheduler->deadline);
        if (needs_attention(vm))
            attend(vm);
        if (scheduler->stop != STOP_NONE)
            return scheduler->stop;
        if (scheduler->interrupted && atomic_exchange(&scheduler->interrupted, false))
            return STOP_INTERRUPTED;
        if (had_slice && (scheduler->meter.now >= end_time || scheduler->steps >= end_steps))
            return STOP_BOUND;
        if (UNLIKELY(accounts_has_surveys(&vm->accounts)) && !had_survey &&
            scheduler->meter.now >= scheduler->survey_time) {
            advance_survey(vm);
            had_survey = true;
            continue;
        }
        struct thread *next = fair_choose(vm);
        if (next != NULL && UNLIKELY(thread_is_over(next))) {
            backlog_hold_doomed(vm, next->custodian);
            continue;
        }
        if (next != NULL && vm->fiber != NULL && vm->fiber != &next->fiber) {
            scheduler_unload(vm); /* which may doom anyone, so choose again */
            continue;
        }
        if (next != NULL)
            scheduler_run_slice(vm, next);
        else if (!idle(vm, size_min(deadline_time(scheduler->deadline), end_time)) &&
                 !announce_deadlock(vm))
            return STOP_DEADLOCK;
        had_slice = true;
        had_survey = false;
    }
}

ALWAYS_INLINE void begin_run(struct vm *vm, value thread, struct deadline *deadline) {
    struct scheduler *scheduler = vm->scheduler;
    assert(scheduler->nesting == 0 && scheduler->target == VALUE_FALSE);
    scheduler->target = thread;
    scheduler->stop = thread != VALUE_FALSE ? as_thread(thread)->ending : STOP_NONE;
    scheduler_waive(vm);
    scheduler_start_deadline(vm, deadline);
    vm->accounts.can_wait = true;
}

ALWAYS_INLINE enum stop end_run(struct vm *vm, enum stop stop) {
    struct scheduler *scheduler = vm->scheduler;
    if (vm->fiber != NULL)
        scheduler_unload(vm);
    accounts_set_running(&vm->accounts, vm->accounts.root);
    flush(vm);
    if (scheduler->stop == STOP_SHUT_DOWN)
        scheduler_shut_down_doomed(vm); /* its caller must find that complete */
    if (UNLIKELY(accounts_any_newly_doomed(&vm->accounts)))
        backlog_take_doomed(vm);
    vm->accounts.can_wait = vm->accounts.is_holding = false;
    scheduler->target = VALUE_FALSE;
    scheduler->deadline = NULL;
    return scheduler->stop != STOP_NONE ? scheduler->stop : stop;
}

enum stop scheduler_run(struct vm *vm, value thread, const struct run_bound *bound) {
    struct scheduler *scheduler = vm->scheduler;
    ROOT(&vm->heap, thread);
    struct run_bound span = bound != NULL ? *bound : (struct run_bound){NO_LIMIT, NO_LIMIT, NULL};
    if (vm->fiber != NULL)
        return scheduler_run_nested(vm, as_thread(thread), span.deadline);
    begin_run(vm, thread, span.deadline);
    scheduler->has_time_bound = span.nanoseconds != NO_LIMIT;
    scheduler->has_frames |= scheduler->has_time_bound;
    return end_run(vm, run_until_stopped(vm, saturating_sum(scheduler->meter.now, span.nanoseconds),
                                         saturating_sum(scheduler->steps, span.steps), false));
}

/* Most such runs are one slice with nothing to attend to, and need none of the loop. */
enum stop scheduler_run_loaded(struct vm *vm, struct deadline *deadline) {
    struct scheduler *scheduler = vm->scheduler;
    struct thread *thread = thread_running(vm);
    begin_run(vm, object_value(thread), deadline);
    scheduler->has_time_bound = false;
    bool goes_first = !needs_attention(vm) && !scheduler->interrupted &&
                      !accounts_has_surveys(&vm->accounts) && fair_choose(vm) == thread;
    if (LIKELY(goes_first))
        scheduler_run_slice(vm, thread);
    return end_run(vm, LIKELY(scheduler->stop == STOP_FINISHED && !is_unsettled(vm))
                           ? STOP_FINISHED
                           : run_until_stopped(vm, NO_LIMIT, NO_LIMIT, goes_first));
}

enum stop scheduler_run_ready(struct vm *vm, const struct run_bound *bound) {
    struct scheduler *scheduler = vm->scheduler;
    loop_drain(&scheduler->loop);
    scheduler->never_waits = true;
    enum stop stop = scheduler_run(vm, VALUE_FALSE, bound);
    scheduler->never_waits = false;
    return stop;
}

uint64_t scheduler_idle_nanoseconds(struct vm *vm) {
    loop_drain(&vm->scheduler->loop);
    if (scheduler_has_ready(vm) || accounts_has_surveys(&vm->accounts) ||
        loop_is_behind(&vm->scheduler->loop))
        return 0;
    uint64_t time = wake_time(vm);
    if (time == TIME_NEVER)
        return NO_LIMIT;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    return time > now ? time - now : 0;
}
