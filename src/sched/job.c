#include "sched/job.h"

#include "account/remote.h"
#include "sched/fair.h"
#include "sched/state.h"
#include "sched/waiter.h"

bool job_is_possible(const struct vm *vm) {
    return vm->accounts.can_wait && !clock_is_simulated();
}

bool job_is_worthwhile(const struct vm *vm) {
    return job_is_possible(vm) && scheduler_has_company(vm);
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
    job->kind->release(job);
    if (job->payer != NULL)
        discharge(job);
}

/* On the helper's thread. */
static void conclude(struct task *task) {
    struct job *job = CONTAINER_OF(task, struct job, task);
    struct scheduler *scheduler = job->vm->scheduler;
    job->next_concluded = scheduler->concluded_jobs;
    scheduler->concluded_jobs = job;
    loop_wake(&scheduler->loop);
}

static void enrol(struct vm *vm, struct job *job, const struct job_kind *kind,
                  struct custodian *payer, size_t memory_bytes) {
    job->kind = kind;
    job->memory_bytes = memory_bytes;
    job->references = 1;
    list_append(&vm->scheduler->jobs, &job->link);
    charge(job, payer);
}

bool job_start(struct vm *vm, struct job *job, const struct job_kind *kind, struct custodian *payer,
               size_t memory_bytes) {
    NO_COLLECTION(&vm->heap);
    job->task.conclude = conclude;
    job->vm = vm;
    if (helper_submit(&job->task) != 0)
        return false;
    enrol(vm, job, kind, payer, memory_bytes);
    return true;
}

void job_start_anyhow(struct vm *vm, struct job *job, const struct job_kind *kind,
                      struct custodian *payer, size_t memory_bytes) {
    if (job_start(vm, job, kind, payer, memory_bytes))
        return;
    helper_run_here(&job->task);
    enrol(vm, job, kind, payer, memory_bytes);
    helper_lock();
    conclude(&job->task);
    helper_unlock();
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

void job_hold_guest(struct job *job) {
    if (job->guest != NULL)
        return;
    job->guest = custodian_guest(job->payer);
    if (job->guest != NULL)
        fair_hold(job->guest);
}

void job_hold(struct vm *vm, struct thread *thread) {
    struct job *job = thread->job;
    job_hold_guest(job);
    if (job->guest != NULL)
        fair_promise_turn(job->guest, thread, vm->accounts.steps_left);
    else
        waiter_hold(vm, thread, &job->waiters);
}

static void finish(struct vm *vm, struct job *job) {
    struct accounts *accounts = &vm->accounts;
    job->is_done = true;
    list_remove(&job->link);
    if (job->payer != NULL && vm->scheduler->sampler.take != NULL)
        sampler_bill(vm, job->payer, SAMPLE_HELPER, job->task.cpu_nanoseconds);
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
