/* helper.h: OS threads that do, for every VM in the process, the work that cannot yield.
 * - libuv's pool is not used. It aborts if it is refused a thread, and a loop cannot close, nor the
 *   process exit, while a request is under way there.
 * - A helper is started for a task, and ends when none is left. So an idle process has none.
 * - Each kind of work has a pool of its own, and never waits behind another kind. */
#ifndef TALLY_SYSTEM_HELPER_H
#define TALLY_SYSTEM_HELPER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct task;

struct helper_pool {
    size_t stack_bytes;
    int niceness; /* added to that of the thread that starts a helper */
    /* NULL, or a test of whether EARLIER is in TASK's way. A task does not start while more than
     * `most_obstacles` are. It is called with the lock held. */
    bool (*is_obstacle)(const struct task *earlier, const struct task *task);
    unsigned most_obstacles;

    /* The rest starts as zero. */
    struct task *first, **end; /* all that are not over, oldest first */
    unsigned helper_count;
    struct helper_pool *next;
};

/* Further tasks queue. */
#define HELPER_MOST_IN_POOL 64

struct task {
    struct helper_pool *pool;
    void (*run)(struct task *task);
    void (*conclude)(struct task *task); /* called last, once, with the lock held */

    struct task *next, **referrer; /* NULL once it is over */
    uint64_t cpu_nanoseconds;
    bool has_started, is_cancelled;
    bool has_run; /* false if it was cancelled in time, or was left in the parent of a fork */
};

/* The caller sets TASK's first three fields, and zeroes the rest. Returns 0, or an errno if the
 * system refuses a thread. TASK is then the caller's again. */
int helper_submit(struct task *task);

/* Concludes TASK at once if it has not started. Otherwise only marks it. */
void helper_cancel(struct task *task);

/* Blocks until TASK has been concluded. */
void helper_await(const struct task *task);

/* Runs TASK on the calling thread, once nothing is in its way. It is not concluded. */
void helper_run_here(struct task *task);

/* The lock, for what `conclude` shares with other threads. */
void helper_lock(void);
void helper_unlock(void);

#endif
