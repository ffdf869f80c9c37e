#include "system/helper.h"

#include "system/clock.h"
#include "system/system.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t some_concluded = PTHREAD_COND_INITIALIZER;
static struct helper_pool *pools; /* that have been used */
static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;

void helper_lock(void) {
    pthread_mutex_lock(&lock);
}

void helper_unlock(void) {
    pthread_mutex_unlock(&lock);
}

/* The static functions below are called with the lock held, but for `serve`. */

static void unlist(struct task *task) {
    *task->referrer = task->next;
    if (task->next != NULL)
        task->next->referrer = task->referrer;
    else
        task->pool->end = task->referrer;
    task->referrer = NULL;
}

static void conclude(struct task *task) {
    unlist(task);
    task->conclude(task);
    pthread_cond_broadcast(&some_concluded);
}

static bool may_start(const struct task *task) {
    const struct helper_pool *pool = task->pool;
    unsigned obstacles = 0;
    for (const struct task *at = pool->first; at != NULL && at != task; at = at->next)
        if (pool->is_obstacle != NULL && pool->is_obstacle(at, task) &&
            ++obstacles > pool->most_obstacles)
            return false;
    return true;
}

static struct task *first_to_start(struct task *task) {
    while (task != NULL && (task->has_started || !may_start(task)))
        task = task->next;
    return task;
}

static void *serve(void *data);

/* Returns 0 or an errno. */
static int recruit(struct helper_pool *pool) {
    pthread_t thread;
    int error = system_start_thread(&thread, pool->stack_bytes, serve, pool);
    if (error == 0) {
        pthread_detach(thread);
        pool->helper_count++;
    }
    return error;
}

/* Linux keeps a niceness for each thread. */
static void add_niceness(int niceness) {
    id_t self = (id_t)syscall(SYS_gettid);
    if (niceness != 0)
        setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + niceness);
}

static void *serve(void *data) {
    struct helper_pool *pool = data;
    add_niceness(pool->niceness);
    helper_lock();
    bool is_first = true;
    for (struct task *task; (task = first_to_start(pool->first)) != NULL; is_first = false) {
        task->has_started = true;
        /* The task before may have been in the way of several. */
        if (!is_first && pool->helper_count < HELPER_MOST_IN_POOL && first_to_start(task) != NULL)
            recruit(pool);
        helper_unlock();
        uint64_t start = clock_read_real(CLOCK_THREAD_CPUTIME_ID);
        task->run(task);
        uint64_t end = clock_read_real(CLOCK_THREAD_CPUTIME_ID);
        helper_lock();
        task->cpu_nanoseconds = end - start;
        task->has_run = true;
        conclude(task);
    }
    pool->helper_count--;
    helper_unlock();
    return NULL;
}

/* The child of a fork has none of the helpers. */
static void drop_tasks(void) {
    some_concluded = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (struct helper_pool *pool = pools; pool != NULL; pool = pool->next) {
        pool->helper_count = 0;
        while (pool->first != NULL)
            conclude(pool->first);
    }
    helper_unlock();
}

static void watch_forks(void) {
    pthread_atfork(helper_lock, helper_unlock, drop_tasks);
}

int helper_submit(struct task *task) {
    struct helper_pool *pool = task->pool;
    pthread_once(&fork_watch, watch_forks);
    helper_lock();
    if (pool->end == NULL) {
        pool->end = &pool->first;
        pool->next = pools;
        pools = pool;
    }
    task->referrer = pool->end;
    *pool->end = task;
    pool->end = &task->next;
    int error = pool->helper_count < HELPER_MOST_IN_POOL && may_start(task) ? recruit(pool) : 0;
    /* If the system refuses a thread, one that is running will come to TASK. */
    if (pool->helper_count != 0)
        error = 0;
    else
        unlist(task);
    helper_unlock();
    return error;
}

void helper_cancel(struct task *task) {
    helper_lock();
    task->is_cancelled = true;
    if (task->referrer != NULL && !task->has_started)
        conclude(task);
    helper_unlock();
}

void helper_await(const struct task *task) {
    helper_lock();
    while (task->referrer != NULL)
        pthread_cond_wait(&some_concluded, &lock);
    helper_unlock();
}

void helper_run_here(struct task *task) {
    helper_lock();
    while (!may_start(task))
        pthread_cond_wait(&some_concluded, &lock);
    helper_unlock();
    task->run(task);
    task->has_run = true;
}
