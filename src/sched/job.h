/* job.h: work that a helper (system/helper.h) does for a thread, while others run.
 * - The primitive that starts a job returns job_await, and is called again once that is done. The
 *   first call takes no steps, so the count is as if the work had been done on the spot.
 * - A guest waits as a whole, and then goes on with the same slice, so its threads keep their
 *   order. It waits even if the thread has ended, so it never has more than one job.
 * - A job is a resource of the custodian that pays for its memory and its CPU time. It cannot be
 *   stopped, so a shutdown passes it to the parent. Only the root's shutdown waits for it.
 * - The helper uses nothing in the heap but the job itself. */
#ifndef TALLY_SCHED_JOB_H
#define TALLY_SCHED_JOB_H

#include "sched/entity.h"
#include "system/helper.h"
#include "vm/vm.h"

struct job;
struct thread;

/* Neither function may allocate in the heap. */
struct job_kind {
    /* NULL, or what acts on the result between slices. The thread then has nothing to take. */
    void (*finish)(struct vm *vm, struct job *job);
    void (*release)(struct job *job); /* frees its C memory */
    bool is_pure; /* it has no effect but its result, so it may be dropped or done again */
};

/* Part of a pinned object. It starts as zero, but for `resource.object`. */
struct job {
    struct task task; /* its starter sets `pool` and `run` */
    struct resource resource;
    struct link link; /* among the VM's, until it is done */
    struct job *next_concluded;
    const struct job_kind *kind;
    struct vm *vm;
    struct custodian *payer;
    struct custodian *guest; /* the sandbox that waits, or NULL */
    struct thread *thread;   /* that waits, or NULL */
    struct wait_queue waiters;
    size_t memory_bytes;
    unsigned references;
    bool is_done;
};

/* Whether a job could be waited for: a run is in progress, and no call from C is nested in it. */
bool job_is_possible(const struct vm *vm);

/* Whether, besides, a long step of the running thread's could keep anyone waiting. */
bool job_is_worthwhile(const struct vm *vm);

/* A job at the start of BYTES of zeros, or NULL. Start it before the next collection. May collect.
 */
struct job *job_new(struct vm *vm, size_t bytes);

/* Nothing below collects. */

/* PAYER is not shut down, and is charged MEMORY_BYTES without a question. False if the system
 * refuses a thread: nothing is then done. */
bool job_start(struct vm *vm, struct job *job, const struct job_kind *kind, struct custodian *payer,
               size_t memory_bytes);

/* The same, but without a thread it does the work at once. The job ends as any other does. */
void job_start_anyhow(struct vm *vm, struct job *job, const struct job_kind *kind,
                      struct custodian *payer, size_t memory_bytes);

/* Has the guest that pays for JOB, if one does, wait for it. */
void job_hold_guest(struct job *job);

/* For a primitive to return, once it has started JOB for the running custodian. */
value job_await(struct vm *vm, struct job *job);

/* The job of KIND that the running thread has waited for, or NULL. */
struct job *job_awaited(const struct vm *vm, const struct job_kind *kind);

/* Lets go of the job that THREAD awaits or has awaited, if there is one. */
void job_forget(struct thread *thread);

/* A job is released when it is done, and no thread or other reference has it. */
static inline void job_retain(struct job *job) {
    job->references++;
}
void job_drop(struct job *job);

/* Blocks the whole VM until JOB is done. */
void job_settle(struct job *job);

/* The same for each job that IS_WANTED, which may be NULL for all. */
void jobs_settle(struct vm *vm, bool (*is_wanted)(const struct job *job));

/* The rest are for the scheduler. */

/* Acts on those that helpers have concluded. */
void jobs_attend(struct vm *vm);

/* Whether a thread may become ready, or something is yet to happen, because of a job. */
bool jobs_are_awaited(const struct vm *vm);

/* Has THREAD, which is ready but not running, wait for its job, which is not done. */
void job_hold(struct vm *vm, struct thread *thread);

#endif
