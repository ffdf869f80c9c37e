/* thread.h: a fiber that a custodian manages and the scheduler runs.
 * - A live thread is a private resource of its custodian's: it pays, and nobody else reaches in.
 * - The running thread is the loaded fiber, and is READY until a primitive parks or suspends it.
 * - A dead thread holds nothing, but for a watched one's result. */
#ifndef TALLY_SCHED_THREAD_H
#define TALLY_SCHED_THREAD_H

#include "account/tree/parcel.h"
#include "sched/entity.h"
#include "sched/scheduler.h"
#include "sched/timer.h"

/* Where a waiter's queue is. One in an object that moves is found through that object. */
enum queue_place { QUEUE_FIXED, QUEUE_SEMAPHORE, QUEUE_GETTERS, QUEUE_PUTTERS, QUEUE_EXECUTOR };

/* A thread's place in one queue. The waiters in a queue form a ring. */
struct waiter {
    struct waiter *next, *previous; /* NULL while it is in none */
    struct thread *thread;
    struct wait_queue *queue; /* stale after a collection, unless its place is fixed */
    uint32_t choice; /* the index of its event in the thread's `awaited`; 0 if that is no vector */
    enum queue_place place;
};

enum thread_state { THREAD_READY, THREAD_PARKED, THREAD_SUSPENDED, THREAD_DEAD };

struct thread {
    struct fiber fiber;
    value awaited;      /* while it waits: an object, or the vector given to event_choose */
    value offer;        /* what it is parked to put on a channel */
    value more_waiters; /* #f, or a pinned bytevector of waiters for a choice among several */
    struct fifo mailbox;
    value nested; /* #f, or the thread that it awaits in call-in-nested-thread */
    value result;
    value dead_event; /* #f until thread-dead-evt has made it */
    value unfinished; /* #f, or what `abandon` is to undo if the thread ends */
    value journal; /* a list of the results of jobs, for a primitive that is being called again */

    struct link ready;           /* in its custodian's share, while it is READY */
    struct custodian *custodian; /* NULL once it is dead */
    struct waiter waiter;
    uint64_t choice_state;   /* see event_draw */
    struct job *job;         /* NULL, or the one that its primitive is waiting for */
    struct errand *errand;   /* likewise */
    uint32_t promised_steps; /* not 0 while it has been promised the rest of a slice */
    uint32_t carried_steps;  /* that it has taken of that slice, which fair.c has yet to hear of */
    uint32_t waiter_count;
    enum thread_state state;
    enum stop ending;
    bool is_watched;
    bool has_break;
    bool is_joining, is_leaving; /* its queues, which are many: see waiter.h */
    bool was_abandoned;          /* it lost its frames for lack of memory */
    bool is_shielded; /* it is taking or giving back something, and gets a slice before a break */
    uint8_t shielded_steps; /* of that, in turns that were broken off */
    bool is_under_host;     /* a nested call is running above it, so its end is put off */
    bool is_frugal;         /* it allocated little in its latest turn */
    bool is_known;          /* a program has been given it as a value */
    struct wait_queue mail_waiters, death_waiters;
    void (*on_end)(struct vm *vm, struct thread *thread); /* NULL, or a larger struct's clean-up */
    void (*abandon)(struct vm *vm, value unfinished);
    struct timer timer;
    struct resource resource;
};
ASSERT_VALUE_FIELDS(THREAD_VALUE_FIELDS, offsetof(struct thread, ready));

static inline struct thread *as_thread(value v) {
    return (struct thread *)(v - TAG_OBJECT);
}

static inline struct thread *thread_running(const struct vm *vm) {
    return (struct thread *)vm->fiber;
}

/* Whether it is dead, or doomed and so as good as dead. */
static inline bool thread_is_over(const struct thread *thread) {
    return thread->state == THREAD_DEAD || custodian_is_doomed(thread->custodian);
}

static inline void thread_store(struct vm *vm, struct thread *thread, value *slot, value v) {
    heap_store(&vm->heap, object_value(thread), slot, v);
}

/* A dead thread that is the start of a struct of BYTES. ON_END is called each time that it ends,
 * while it still has its custodian, and must not allocate. May collect. */
value thread_new(struct vm *vm, size_t bytes, void (*on_end)(struct vm *vm, struct thread *thread));

/* None of these collects, and each is harmless if THREAD is dead. */

/* Not for the running thread from inside vm_run: see thread_end_running. */
void thread_end(struct vm *vm, struct thread *thread, enum stop ending);

/* Starts the dead thread OBJECT, as thread_spawn would a new one. No program may know it, and its
 * result must have been taken. */
void thread_start(struct vm *vm, value object, struct custodian *custodian, value parameters,
                  value cells, value call);

/* The same for a watched THREAD between runs, when no other is ready. It is loaded as by
 * vm_load_call, and CUSTODIAN becomes the running one, so scheduler_run_loaded must come next. */
void thread_start_loaded(struct vm *vm, struct thread *thread, struct custodian *custodian,
                         const value *call, size_t count);

/* Readies THREAD, which is suspended and has never run, for thread_start. Nobody sees it end. */
void thread_recall(struct vm *vm, struct thread *thread);

/* See wait_if_abandoned. It also lets go of any job or errand. */
void thread_abandon_unfinished(struct vm *vm, struct thread *thread);

/* For a primitive to return. */
value thread_end_running(struct vm *vm, enum stop ending);

/* A suspended thread waits for nothing. Once it is resumed, it tries its call again. */
void thread_suspend(struct vm *vm, struct thread *thread);
void thread_resume(struct vm *vm, struct thread *thread);

/* Before THREAD is suspended or ended: if it has waiters, suspends it, and does as waiter_leave. */
size_t thread_shed_waiters(struct vm *vm, struct thread *thread, size_t *work);

#endif
