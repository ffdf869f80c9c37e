/* channel_core.h: the part of a channel that lies between heaps: two bounded queues, under one
 * lock.
 * - A side is held by the endpoints that stand for it, in heaps and in messages. With its last
 *   holder go the messages that are on their way to it.
 * - Counting holders cannot free channels that are queued in each other. Their owner's shutdown
 *   does: it closes them, and takes the endpoints out of their messages. */
#ifndef TALLY_ISOLATE_CHANNEL_CORE_H
#define TALLY_ISOLATE_CHANNEL_CORE_H

#include "isolate/message.h"
#include "isolate/waker.h"

#define CHANNEL_USUAL_CAPACITY 64

enum transfer { TRANSFER_GET = 1 << 0, TRANSFER_PUT = 1 << 1 };

enum readiness {
    READINESS_NOT_YET,
    READINESS_READY,
    READINESS_CLOSED,    /* the side that would put has closed */
    READINESS_ABANDONED, /* nothing holds the other side */
};

/* Someone who wants to hear once a transfer may be possible. */
struct listener {
    struct link link, call; /* on the channel core; then at the waker */
    struct waker *waker;
    unsigned side, transfers;
};

/* Sets SIDES to the two of a new channel core, which the caller holds. It is on EXTERNAL while it
 * is among the OWNED. False if the system refuses. */
bool channel_core_new(size_t capacity, struct link *owned, struct external_account *external,
                      struct channel_side sides[2]);

/* For the owner, of the one whose link among the owned is DEED: lets go of it if nothing else holds
 * it; or CLOSES it and lets go of it. */
void channel_core_disown(struct link *deed, struct external_account *external, bool closes);

/* In the rest, a side with no channel core is closed. */

/* Returns SIDE. */
struct channel_side channel_side_retain(struct channel_side side);

/* Returns a list of messages, for the caller to free. */
struct message *channel_side_release(struct channel_side side);

/* Nothing more can be put from SIDE. */
void channel_side_close(struct channel_side side);

/* A holder of SIDE has failed. Until SIDE is closed by channel_side_close, what it has put may be
 * cut short, and the other side is broken. */
void channel_side_break(struct channel_side side);
bool channel_side_is_broken(struct channel_side side);

/* Unless it is ready or closed, LISTENER is called once when that may have changed. It may be NULL.
 */
enum readiness channel_side_poll(struct channel_side side, enum transfer transfer,
                                 struct listener *listener);
void channel_side_forget(struct channel_side side, struct listener *listener);

/* False if it is not ready after all. MESSAGE then stays the caller's. */
bool channel_side_put(struct channel_side side, struct message *message);

/* NULL if there is none. */
struct message *channel_side_get(struct channel_side side);
void channel_side_unget(struct channel_side side, struct message *message);

#endif
