/* waker.h: a VM's wake-up flag and queue. Other OS threads set it, and the scheduler polls it
 * between time slices. Wakers also detect a deadlock among VMs:
 * - A VM that is no isolate is the *head* of all the isolates below it. It counts those of them,
 *   and itself, that are busy. A VM *parks* when only another could wake it, and leaves the count.
 * - Whoever wakes a parked VM counts it again, before the waker itself can park. So if the count is
 *   zero, none of them will ever run.
 * - The head then has each collect, unless it has not run since it last did, as that may ready a
 *   will or free an endpoint.
 * - A waker's lock is the last to be taken. */
#ifndef TALLY_ISOLATE_WAKER_H
#define TALLY_ISOLATE_WAKER_H

#include "object/list.h"

#include <pthread.h>
#include <stdatomic.h>

struct vm;

struct waker {
    pthread_mutex_t lock;
    struct vm *vm;     /* NULL while there is none to wake */
    struct link calls; /* the endpoints of channels that may have become ready */
    bool is_parked;

    struct waker *head;        /* of its family; it outlasts the others */
    atomic_size_t busy_count;  /* in a head's */
    pthread_mutex_t roll_lock; /* likewise, for... */
    struct link roll;          /* ...the other members; in theirs, their place there */
    atomic_bool has_run, must_collect;
    atomic_bool has_reports; /* from its isolates */
};

/* For a new member of the family of HEAD; or if that is NULL, for a new head. It counts as busy. */
void waker_init(struct waker *waker, struct waker *head);
void waker_destroy(struct waker *waker);

/* VM may be NULL. */
void waker_attach(struct waker *waker, struct vm *vm);

/* One that was counted as busy in WAKER's family will do nothing more. */
void waker_retire(struct waker *waker);

/* CALL, unless it is NULL or is there already, joins the waker's calls. */
void waker_wake(struct waker *waker, struct link *call);

/* The rest is for the waker's own VM. */

/* NULL if there is none. */
struct link *waker_take_call(struct waker *waker);
void waker_withdraw_call(struct waker *waker, struct link *call);

/* As in struct isolate_hooks. */
bool waker_park(struct waker *waker);
void waker_unpark(struct waker *waker);

#endif
