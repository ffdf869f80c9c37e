/* will.h: will executors. Each will is in one of its executor's two lists until it is taken.
 * - A guest's wills on an executor that others use are in a lane: an executor of their own, inside
 *   a parcel (account/tree/parcel.h). */
#ifndef TALLY_SCHED_WILL_H
#define TALLY_SCHED_WILL_H

#include "gc/weak.h"
#include "sched/entity.h"
#include "vm/vm.h"

struct will_executor {
    value header;
    value unready;                 /* #f, or a will in a list that is linked both ways */
    value first_ready, last_ready; /* #f, or the ends of a list that is linked by `next` */
    value lanes;                   /* #f, or the first of a chain of parcels */
    value outer;                   /* #f, or for a lane a weak box of its executor */
    struct wait_queue waiters;
    uint64_t home;       /* see queue.h */
    bool has_ready_lane; /* perhaps */
};
ASSERT_VALUE_FIELDS(WILL_EXECUTOR_VALUE_FIELDS, offsetof(struct will_executor, waiters));

static inline struct will_executor *as_will_executor(value v) {
    return (struct will_executor *)(v - TAG_OBJECT);
}

/* These may collect. */
value will_executor_new(struct vm *vm);
bool will_register(struct vm *vm, value executor, value object, value procedure);

bool will_is_ready(struct heap *heap, value executor);

/* Removes the will that has been ready longest, a lane's last, and returns it; or #f. */
value will_take(struct heap *heap, value executor);

/* For weak_watch_wills. */
void will_on_ready(struct heap *heap, value will);

#endif
