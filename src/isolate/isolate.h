/* isolate.h: an isolate as its maker sees it: a resource that stands for a VM on another OS thread.
 * - A shutdown only tells it to end. It frees its own memory, and is paid for until then.
 *   Unless it is a worker, the shutdown is then how it ended, whatever it has left.
 * - It is over once it has been joined, and its output has been passed on.
 * - It serves as the maker's endpoint of its channel too. */
#ifndef TALLY_ISOLATE_ISOLATE_H
#define TALLY_ISOLATE_ISOLATE_H

#include "isolate/endpoint.h"
#include "isolate/lease.h"

struct isolate {
    value header;
    value channel;
    value result; /* once its outcome has been unpacked; until then VALUE_ABSENT */
    struct resource resource;
    struct lease *lease; /* NULL once it is over */
    struct wait_queue waiters, relay;
    struct message *outcome; /* NULL if it left none; then these say why: */
    enum stop stop;
    struct stop_reason stop_reason;
    struct stop_notes stop_notes; /* its root's */
    bool has_failed;              /* and nobody has heard of that */
    unsigned readers;             /* threads that are unpacking the outcome */
};
ASSERT_VALUE_FIELDS(ISOLATE_VALUE_FIELDS, offsetof(struct isolate, resource));

static inline struct isolate *as_isolate(value v) {
    return (struct isolate *)(v - TAG_OBJECT);
}

/* Starts one for CUSTODIAN, which is alive, to call %isolate-main on its endpoint of the channel
 * and the value in SETUP, which it takes over. PORTS is a pair of where its output and errors go.
 * For a primitive to return. */
value isolate_start(struct vm *vm, struct custodian *custodian, struct message *setup, value ports,
                    bool is_worker);

/* None of the next four collects. */

/* ISOLATE is not over. What it has yet to print is dropped. */
void isolate_kill(struct vm *vm, struct isolate *isolate);

/* Whether ISOLATE, which is not over, waits only for other VMs. */
bool isolate_is_parked(const struct isolate *isolate);

/* Waits for the OS thread, and frees LEASE. */
void isolate_conclude(struct vm *vm, struct lease *lease);

void isolate_finalize(struct isolate *isolate);

/* For a primitive to return. Writes a piece of ISOLATE's output to OUTPUT or ERRORS, either of
 * which may be #f, and gives #t; or waits for one; or gives #f once ISOLATE is over. */
value isolate_relay(struct vm *vm, value isolate, value output, value errors);

/* As events. A CHANNEL is an endpoint, or an isolate. */

extern const struct event_source isolate_event_source;

static inline bool is_isolate_channel(value v) {
    return has_type(v, TYPE_ISOLATE) || has_type(v, TYPE_ISOLATE_CHANNEL);
}

static inline struct endpoint *channel_endpoint(value channel) {
    return as_endpoint(has_type(channel, TYPE_ISOLATE) ? as_isolate(channel)->channel : channel);
}

/* As endpoint_poll, but an isolate abandons its channel exactly when it is over. */
enum readiness channel_poll(struct vm *vm, value channel, enum transfer transfer, bool listens);

#endif
