/* entity.h: the scheduler's part of a custodian. */
#ifndef TALLY_SCHED_ENTITY_H
#define TALLY_SCHED_ENTITY_H

#include "account/tree/custodian.h"
#include "object/leftist.h"

/* The threads that wait for one thing. All zero is empty, and it may be part of an object that
 * moves. Nothing in it is traced, so whoever holds the thing does not pay for its waiters. */
struct wait_queue {
    struct waiter *first;
};

struct sched_entity {
    /* Their keys are virtual times. */
    struct leftist_node run_node; /* in its parent's `contenders`, while anything below can run */
    struct leftist_node own_run_node; /* in its own, while `ready` has a thread */
    struct leftist_node *contenders;
    uint64_t virtual_time;   /* the latest at which a contender was chosen */
    struct link ready;       /* its own threads that can run; meaningless while there are none */
    size_t holds;            /* while there are any, nothing at or below it runs */
    struct thread *promised; /* NULL, or the thread at or below it that goes next */

    struct deadline *deadline; /* or NULL */
    struct wait_queue shutdown_waiters;
    struct link held;         /* in the backlog's list; otherwise its `next` is NULL */
    uint32_t timer_counts[2]; /* a guest's, in each of the two heaps */
};

_Static_assert(sizeof(struct sched_entity) == sizeof(uint64_t[CUSTODIAN_SCHEDULER_WORDS]),
               "a custodian has just the room for this");

static inline struct sched_entity *sched_entity_of(const struct custodian *custodian) {
    return (struct sched_entity *)custodian->scheduler_part;
}

static inline struct custodian *sched_entity_custodian(const struct sched_entity *entity) {
    return CONTAINER_OF(entity, struct custodian, scheduler_part);
}

#endif
