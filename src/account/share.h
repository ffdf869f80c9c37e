/* share.h: a custodian's place in the scheduler. It is plain data here. */
#ifndef TALLY_ACCOUNT_SHARE_H
#define TALLY_ACCOUNT_SHARE_H

#include "object/list.h"
#include "object/pairing.h"

/* The threads that wait for one thing. All zero is empty, and it may be part of an object that
 * moves. Nothing in it is traced, so whoever holds the thing does not pay for its waiters. */
struct wait_queue {
    struct waiter *first;
};

struct share {
    int64_t priority;
    double weight;
    double own_weight; /* of its own threads, among its children */

    /* Their keys are virtual times. */
    struct pairing_node run_node; /* in its parent's `contenders`, while anything below can run */
    struct pairing_node own_run_node; /* in its own, while `ready` has a thread */
    struct pairing_node *contenders;
    uint64_t virtual_time; /* the latest at which a contender was chosen */
    struct link ready;     /* its own threads that can run; meaningless while there are none */

    struct deadline *deadline; /* or NULL */
    struct wait_queue shutdown_waiters;
};

#endif
