/* endpoint.h: the object in a heap that stands for one side of a channel between isolates. */
#ifndef TALLY_ISOLATE_ENDPOINT_H
#define TALLY_ISOLATE_ENDPOINT_H

#include "isolate/channel_core.h"
#include "isolate/external_charge.h"
#include "sched/wait.h"

struct endpoint {
    value header;
    struct channel_side side;
    struct wait_queue waiters;
    struct listener listener;
    struct link link, listening; /* in the VM's two lists */
};

static inline struct endpoint *as_endpoint(value v) {
    return (struct endpoint *)(v - TAG_OBJECT);
}

/* Holds SIDE for itself. May collect. */
value endpoint_new(struct vm *vm, struct channel_side side);

/* Makes the two ENDPOINTS, which are new, stand for a new channel that OWNER pays for and closes.
 * False if the system refuses. Does not collect. */
bool endpoints_join(struct vm *vm, struct external_charge *owner, size_t capacity,
                    struct endpoint *endpoints[2]);

/* As channel_side_poll. If it LISTENS, its waiters are woken when the answer may have changed. */
enum readiness endpoint_poll(struct vm *vm, struct endpoint *endpoint, enum transfer transfer,
                             bool listens);

/* The next message, or VALUE_ABSENT. One that cannot be unpacked stays queued. Unless AT_ONCE, the
 * caller is a primitive, which may be called again to go on. May collect. */
value endpoint_get(struct vm *vm, struct endpoint *endpoint, bool at_once);

/* Whether a thread waits on any endpoint. */
bool endpoints_are_awaited(struct vm *vm);

/* Wakes the waiters of the endpoints that have been called. */
void endpoints_attend(struct vm *vm);

/* As channel_side_break, for each endpoint in the VM's heap. */
void endpoints_break(struct vm *vm);

/* Harmless if it is done again. */
void endpoint_finalize(struct endpoint *endpoint);

#endif
