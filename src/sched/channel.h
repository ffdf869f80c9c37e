/* channel.h: semaphores, channels and mailboxes.
 * - What is posted, put or sent goes straight to the first waiter, so nobody can jump a queue.
 * - Each operation is one step, so a thread that is killed leaves nothing half done. */
#ifndef TALLY_SCHED_CHANNEL_H
#define TALLY_SCHED_CHANNEL_H

#include "sched/thread.h"

struct semaphore {
    value header;
    int64_t count;
    struct wait_queue waiters;
};

/* An asynchronous channel is one with a capacity. */
struct channel {
    value header;
    struct fifo buffer;
    size_t count, capacity;
    uint64_t home; /* see queue.h */
    struct wait_queue getters, putters;
};
ASSERT_VALUE_FIELDS(CHANNEL_VALUE_FIELDS, offsetof(struct channel, count));

static inline struct semaphore *as_semaphore(value v) {
    return (struct semaphore *)(v - TAG_OBJECT);
}

static inline struct channel *as_channel(value v) {
    return (struct channel *)(v - TAG_OBJECT);
}

/* These may collect. */
value semaphore_new(struct heap *heap, int64_t count);
value channel_new(struct vm *vm, size_t capacity);

void semaphore_post(struct vm *vm, struct semaphore *semaphore);

static inline bool semaphore_try_wait(struct semaphore *semaphore) {
    if (semaphore->count == 0)
        return false;
    semaphore->count--;
    return true;
}

/* The next value, or VALUE_ABSENT. Does not collect. */
value channel_try_get(struct vm *vm, struct channel *channel);

/* Gives V to a waiting getter, if there is one. Does not collect. */
bool channel_try_hand_over(struct vm *vm, struct channel *channel, value v);

/* Adds V to the buffer of CHANNEL, which has room and no getter. May collect. */
bool channel_add(struct vm *vm, value channel, value v);

/* Parks the running thread until CHANNEL takes V. For a primitive to return. May collect. */
value channel_wait_to_put(struct vm *vm, value channel, value v);

/* THREAD is alive. May collect, and is false if refused memory. */
bool mailbox_send(struct vm *vm, struct thread *thread, value message);

bool mailbox_has_mail(struct vm *vm, struct thread *thread);

/* The next message, or VALUE_ABSENT. */
value mailbox_try_receive(struct vm *vm, struct thread *thread);

#endif
