/* conduit.h: the part of a channel that lies between heaps: two bounded queues, under one lock.
 * - A side is held by the ends that stand for it, in heaps and in messages. With its last holder go
 *   the messages that are on their way to it.
 * - Counting holders cannot free channels that are queued in each other. Their owner's shutdown
 *   does: it closes them, and takes the ends out of their messages. */
#ifndef TALLY_ISOLATE_CONDUIT_H
#define TALLY_ISOLATE_CONDUIT_H

#include "isolate/message.h"
#include "isolate/post.h"

#define CONDUIT_USUAL_CAPACITY 64

enum transfer { TRANSFER_GET = 1 << 0, TRANSFER_PUT = 1 << 1 };

enum readiness {
    READINESS_NOT_YET,
    READINESS_READY,
    READINESS_CLOSED,    /* the side that would put has closed */
    READINESS_ABANDONED, /* nothing holds the other side */
};

/* Someone who wants to hear once a transfer may be possible. */
struct listener {
    struct link link, call; /* on the conduit; then at the post */
    struct post *post;
    unsigned side, transfers;
};

/* Sets SIDES to the two of a new conduit, which the caller holds. It is on TAB while it is among
 * the OWNED. False if the system refuses. */
bool conduit_new(size_t capacity, struct link *owned, struct tab *tab, struct side sides[2]);

/* For the owner: lets go of those that nothing else holds; or closes ALL and lets go of them. */
void conduits_disown(struct link *owned, struct tab *tab, bool all);

/* In the rest, a side with no conduit is closed. */

/* Returns SIDE. */
struct side side_hold(struct side side);

/* Returns a list of messages, for the caller to free. */
struct message *side_release(struct side side);

/* Nothing more can be put from SIDE. */
void side_close(struct side side);

/* A holder of SIDE has failed. Until SIDE is closed by side_close, what it has put may be cut
 * short, and the other side is broken. */
void side_break(struct side side);
bool side_is_broken(struct side side);

/* Unless it is ready or closed, LISTENER is called once when that may have changed. It may be NULL.
 */
enum readiness side_poll(struct side side, enum transfer transfer, struct listener *listener);
void side_forget(struct side side, struct listener *listener);

/* False if it is not ready after all. MESSAGE then stays the caller's. */
bool side_put(struct side side, struct message *message);

/* NULL if there is none. */
struct message *side_get(struct side side);
void side_unget(struct side side, struct message *message);

#endif
