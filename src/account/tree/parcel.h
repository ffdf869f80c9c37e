/* parcel.h: holds what a guest has put in a queue outside its sandbox, until that is received.
 * - A parcel is a boundary, and its sender's sandbox pays for it. It is collected like any other
 *   object once nothing refers to it.
 * - When that sandbox ends, the one around it becomes the sender. If there is none, the parcel is
 *   an orphan, and is charged to nobody.
 * - A parcel is withdrawn, which empties it, if a limit ended its sender. Orphans are withdrawn too
 *   when the heap runs out.
 * - A *lasting* parcel is in no queue. It holds one value at any custodian's cost, as a charged box
 *   does but in a fifth of the room, and becomes an ordinary object when that custodian ends. */
#ifndef TALLY_ACCOUNT_TREE_PARCEL_H
#define TALLY_ACCOUNT_TREE_PARCEL_H

#include "account/accounts.h"

/* A first-in, first-out list. Both ends are () while it is empty. */
struct fifo {
    value first, last;
};

struct parcel {
    value header;
    struct fifo items;
    value next, last; /* #f, or parcels: for its queue to link them by */
    size_t count;     /* of the items, with those that were withdrawn */
    struct custodian *sender;
    struct link link;
    uint32_t phase; /* its sender's, during a full collection */
    bool is_billed; /* something referred to it, in that collection's snapshot */
};
ASSERT_VALUE_FIELDS(PARCEL_VALUE_FIELDS, offsetof(struct parcel, count));

static inline struct parcel *as_parcel(value v) {
    return (struct parcel *)(v - TAG_OBJECT);
}

static inline struct parcel *parcel_of_link(const struct link *link) {
    return CONTAINER_OF(link, struct parcel, link);
}

static inline bool is_parcel(value v) {
    return has_type(v, TYPE_PARCEL) || has_type(v, TYPE_LASTING_PARCEL);
}

static inline bool parcel_is_lasting(const struct parcel *parcel) {
    return header_type(parcel->header) == TYPE_LASTING_PARCEL;
}

/* An empty parcel of the running guest's. May collect. */
value parcel_new(struct accounts *accounts);

/* A lasting parcel of SENDER's, which is alive and kept. May collect. */
value parcel_new_lasting(struct accounts *accounts, struct custodian *sender, value content);

static inline value parcel_lasting_content(value parcel) {
    return as_parcel(parcel)->items.first;
}

/* PARCEL has left its queue, or nothing refers to it. It is an ordinary object from now on. */
void parcel_release(struct heap *heap, struct parcel *parcel);

/* For SENDER, which is being shut down. False if *WORK runs out. */
bool parcel_pass_up(struct accounts *accounts, struct custodian *sender, size_t *work);

/* Returns whether there was anything to withdraw. */
bool parcel_withdraw_orphans(struct accounts *accounts);

#endif
