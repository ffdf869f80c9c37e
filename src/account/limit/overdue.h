/* overdue.h: the sets of limits that have more to fire than one step could.
 * - The scheduler fires them in turn between slices, even if their custodians are shut down first.
 *   A survey fires those that it has broken itself, between its polls.
 * - They are listed outside the heap, so that no custodian reaches another's records. */
#ifndef TALLY_ACCOUNT_LIMIT_OVERDUE_H
#define TALLY_ACCOUNT_LIMIT_OVERDUE_H

#include "account/accounts.h"

#include <stdlib.h>

/* The waiter is the measured custodian's guest, or that custodian if it has none. */
enum { OVERDUE_SET, OVERDUE_MEASURED, OVERDUE_WAITER, OVERDUE_VALUES };

struct overdue {
    struct link link; /* in the accounts' `overdue`, which new ones join at the end */
    struct kept_values kept;
    value values[OVERDUE_VALUES];
    bool is_held; /* the scheduler has seen to its waiter */
};

static inline struct overdue *overdue_of_link(const struct link *link) {
    return CONTAINER_OF(link, struct overdue, link);
}

/* Fires a few of its records, and sends it to the end of the list. True if that was all of them. */
bool overdue_fire(struct accounts *accounts, struct overdue *overdue);

static inline void overdue_free(struct overdue *overdue) {
    list_remove(&overdue->link);
    list_remove(&overdue->kept.link);
    free(overdue);
}

#endif
