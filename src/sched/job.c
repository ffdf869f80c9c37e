#include "sched/job.h"

#include "account/remote.h"
#include "sched/fair.h"
#include "sched/state.h"
#include "sched/waiter.h"

/* A deadline that is further off than this is no reason to hurry. */
#define NEAR_NANOSECONDS NANOSECONDS_PER_SECOND

bool job_is_worthwhile(const struct vm *vm) {
    const struct scheduler *scheduler = vm->scheduler;
    if (scheduler == NULL || !scheduler->is_running || scheduler->nesting != 0 ||
        clock_is_simulated())
        return false;
    struct custodian *guest = custodian_guest(vm->accounts.running);
    return scheduler->has_time_bound || scheduler->sleepers != 0 ||
           timer_next_time(vm) < scheduler->meter.now + NEAR_NANOSECONDS || jobs_are_awaited(vm) ||
           loop_is_alive(&scheduler->loop) || vm->accounts.isolate_hooks != NULL ||
           fair_has_rival(guest != NULL ? guest : vm->accounts.running, guest == NULL);
}

struct job *job_new(struct vm *vm, size_t bytes) {
    value object = heap_allocate_pinned(&vm->heap, TYPE_JOB, bytes);
    if (is_failure(object))
        return NULL;
    struct job *job = (struct job *)((value *)value_address(object) + 1);
    job->resource.object = object;
    return job;
}

static void release_guest(struct job *job) {
    if (job->guest != NULL)
        fair_release(job->guest);
    job->guest = NULL;
}

static void pass_up(struct accounts *accounts, struct resource *resource);

static const struct resource_kind job_resource = {.close = pass_up};

static void charge(struct job *job, struct custodian *payer) {
    struct accounts *accounts = &job->vm->accounts;
    job->payer = payer;
    custodian_add_resource(accounts, payer, &job->resource, &job_resource, job->resource.object);
    remote_restate(accounts, &job->resource, 0, job->memory_bytes);
}

static void discharge(struct job *job) {
    remote_restate(&job->vm->accounts, &job->resource, job->memory_bytes, 0);
    custodian_remove_resource(&job->vm->accounts, &job->resource);
    job->payer = NULL;
}

static void pass_up(__attribute__((unused)) struct accounts *accounts, struct resource *resource) {
    struct job *job = CONTAINER_OF(resource, struct job, resource);
    struct custodian *heir = job->payer->parent;
    if (job->payer == job->guest)
        release_guest(job);
    discharge(job);
    if (heir != NULL)
        charge(job, heir);
    else
        job_settle(job);
}

void job_drop(struct job *job) {
    if (--job->references != 0)
        return;
    if (job->payer != NULL)
        discharge(job);
    job->kind->release(job);
}

/* On the helper's thread. */
static void conclude(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    struct scheduler *scheduler = job->vm->scheduler;
    job->next_concluded = scheduler->concluded_jobs;
    scheduler->concluded_jobs = job;
    loop_wake(&scheduler->loop);
}

bool job_start(struct vm *vm, struct job *job, const struct job_kind *kind, struct custodian *payer,
               size_t memory_bytes) {
    NO_COLLECTION(&vm->heap);
    job->task.conclude = conclude;
    job->kind = kind;
    job->vm = vm;
    job->memory_bytes = memory_bytes;
    if (helper_submit(&job->task) != 0)
        return false;
    job->references = 1;
    list_append(&vm->scheduler->jobs, &job->link);
    charge(job, payer);
    return true;
}

value job_await(struct vm *vm, struct job *job) {
    struct thread *thread = thread_running(vm);
    job_forget(thread);
    job_retain(job);
    job->thread = thread;
    thread->job = job;
    return vm_call_again(vm);
}

struct job *job_awaited(const struct vm *vm, const struct job_kind *kind) {
    struct job *job = vm->scheduler != NULL ? thread_running(vm)->job : NULL;
    return job != NULL && job->kind == kind && job->is_done ? job : NULL;
}

void job_forget(struct thread *thread) {
    struct job *job = thread->job;
    if (job == NULL)
        return;
    thread->job = NULL;
    job->thread = NULL;
    if (job->kind->is_pure)
        helper_cancel(&job->task);
    job_drop(job);
}

void job_hold(struct vm *vm, struct thread *thread) {
    struct job *job = thread->job;
    struct custodian *guest = custodian_guest(thread->custodian);
    if (guest == NULL) {
        waiter_hold(thread, &job->waiters);
    } else if (job->guest == NULL) {
        job->guest = guest;
        fair_hold(guest);
        fair_promise_turn(guest, thread, vm->accounts.steps_left);
    }
}

static void finish(struct vm *vm, struct job *job) {
    struct accounts *accounts = &vm->accounts;
    job->is_done = true;
    list_remove(&job->link);
    if (job->payer != NULL)
        accounts->on_bill(accounts, job->payer, job->task.cpu_nanoseconds);
    if (accounts->isolate_hooks != NULL)
        accounts->isolate_hooks->count_cpu(vm, job->task.cpu_nanoseconds);
    release_guest(job);
    wait_wake_all(vm, &job->waiters);
    if (job->kind->finish != NULL) {
        job->kind->finish(vm, job);
        if (job->thread != NULL)
            job_forget(job->thread);
    }
    job_drop(job);
}

void jobs_attend(struct vm *vm) {
    NO_COLLECTION(&vm->heap);
    helper_lock();
    struct job *newest = atomic_exchange(&vm->scheduler->concluded_jobs, NULL);
    helper_unlock();
    struct job *oldest = NULL;
    for (struct job *job; (job = newest) != NULL; oldest = job) {
        newest = job->next_concluded;
        job->next_concluded = oldest;
    }
    for (struct job *job; (job = oldest) != NULL;) {
        oldest = job->next_concluded;
        finish(vm, job);
    }
}

void job_settle(struct job *job) {
    if (job->is_done)
        return;
    if (job->kind->is_pure)
        helper_cancel(&job->task);
    helper_await(&job->task);
    jobs_attend(job->vm);
}

void jobs_settle(struct vm *vm, bool (*is_wanted)(const struct job *job)) {
    if (vm->scheduler == NULL || list_is_empty(&vm->scheduler->jobs))
        return;
    LIST_EACH (link, &vm->scheduler->jobs) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        if ((is_wanted == NULL || is_wanted(job)) && job->kind->is_pure)
            helper_cancel(&job->task);
    }
    LIST_EACH (link, &vm->scheduler->jobs) {
        const struct job *job = CONTAINER_OF(link, struct job, link);
        if (is_wanted == NULL || is_wanted(job))
            helper_await(&job->task);
    }
    jobs_attend(vm);
}

bool jobs_are_awaited(const struct vm *vm) {
    LIST_EACH (link, &vm->scheduler->jobs) {
        const struct job *job = CONTAINER_OF(link, struct job, link);
        if (!job->kind->is_pure || job->thread != NULL || job->guest != NULL)
            return true;
    }
    return false;
}
