/* sponsor.h: makes a guest pay for the calls that it makes across its sandbox's edge.
 * - A call has a custodian of its own, below its callee's. Its sponsor is the custodian that made
 *   the call: a guest's, or another call's.
 * - While it has a sponsor record it is a burden. Its callee is charged nothing for its object and
 *   its roots. Its payers are charged for what only those reach, and are billed for its CPU time.
 * - A sponsor that is shut down passes its calls up the tree, as far as sandboxes go. So a guest
 *   cannot get rid of one by ending an evaluation, or a sandbox of its own.
 * - Beyond that a call is an orphan, whose memory is charged to nobody. */
#ifndef TALLY_ACCOUNT_TREE_SPONSOR_H
#define TALLY_ACCOUNT_TREE_SPONSOR_H

#include "account/accounts.h"
#include "gc/snapshot.h"

#define SPONSOR_MAX_DEPTH 1000

/* A resource of the sponsor's, or of an orphan's own. */
struct sponsor_record {
    value header;
    value arguments;
    value guest; /* the caller's outermost sandbox that the callee is not in, or else its own */
    value heir;  /* of an orphan: the custodian that its guest was in */
    struct custodian *call, *sponsor;
    struct resource resource;
    struct link link; /* in the list of all calls, oldest first */
    uint32_t depth;   /* how many calls led to it */
    bool is_foreign;  /* the callee is outside the caller's sandbox */
    bool only_waits;  /* it has done nothing but join a queue: see sandbox/serial.h */
    bool is_let_go;   /* see sched/pacer.h */
};
ASSERT_VALUE_FIELDS(SPONSOR_RECORD_VALUE_FIELDS, offsetof(struct sponsor_record, call));

static inline struct custodian *sponsor_call_of_link(const struct link *link) {
    return CONTAINER_OF(link, struct sponsor_record, link)->call;
}

static inline bool sponsor_is_burden(const struct custodian *custodian) {
    return custodian->sponsor_record != NULL && !custodian_is_doomed(custodian);
}

/* Whether CUSTODIAN would sponsor a call that it made. */
static inline bool sponsor_is_able(const struct custodian *custodian) {
    return custodian->sandbox != NULL || custodian->sponsor_record != NULL;
}

/* How many calls CALL's guest has in flight. */
static inline size_t sponsor_call_count(const struct custodian *call) {
    return as_custodian(call->sponsor_record->guest)->guest.call_count;
}

/* Has the running custodian, which is able, sponsor the new custodian CALL and pay for ARGUMENTS.
 * May collect; false if refused. */
bool sponsor_begin(struct accounts *accounts, struct custodian *call, value arguments);

/* CALL is over, and what it leaves is its callee's. Harmless if it has no record. */
void sponsor_end(struct accounts *accounts, struct custodian *call);

/* Where these take a VIEW, they answer for that snapshot; or for the present, if it is NULL. */

static inline bool sponsor_was_burden(const struct snapshot *view,
                                      const struct custodian *custodian) {
    return SEEN(view, custodian->sponsor_record) != NULL && !custodian_was_doomed(view, custodian);
}

/* The first of the chain of calls that led to CALL, which has a record. */
struct custodian *sponsor_first_seen_call(const struct snapshot *view, struct custodian *call);

static inline struct custodian *sponsor_first_call(struct custodian *call) {
    return sponsor_first_seen_call(NULL, call);
}

/* The live custodian that sponsors CALL, or is about to; NULL for an orphan. */
struct custodian *sponsor_seen_of(const struct snapshot *view, const struct custodian *call);

static inline struct custodian *sponsor_of(const struct custodian *call) {
    return sponsor_seen_of(NULL, call);
}

/* The outermost sandbox that waits as a whole when CUSTODIAN must, so that its threads keep their
 * order. NULL outside any, and in another guest's call, for which the callee does not wait. */
struct custodian *sponsor_waiting_guest(const struct custodian *custodian);

/* The call by which another guest entered the sandbox that CUSTODIAN works in, or NULL. */
struct custodian *sponsor_foreign_call(struct custodian *custodian);

/* A walk over a call's payers: the calls that led to it, the first one's sponsor, and that one's
 * ancestors. It ends with a NULL custodian. */
struct payer_walk {
    struct custodian *custodian;
    bool is_call;
    const struct snapshot *view;
};

struct payer_walk sponsor_next_payer(struct payer_walk payer);

static inline struct payer_walk sponsor_first_seen_payer(const struct snapshot *view,
                                                         struct custodian *call) {
    return sponsor_next_payer((struct payer_walk){call, true, view});
}

static inline struct payer_walk sponsor_first_payer(struct custodian *call) {
    return sponsor_first_seen_payer(NULL, call);
}

/* Whether CUSTODIAN is CALL or one of its payers. */
bool sponsor_is_paid_by(const struct snapshot *view, struct custodian *call,
                        const struct custodian *custodian);

/* CALL has put BYTES outside the nursery. Adds that to the debts of the payers not above it. */
void sponsor_add_debt(struct accounts *accounts, struct custodian *call, size_t bytes);

/* The ledger with CUSTODIAN's debts of work and time to the collector. A guest's evaluations and
 * sandboxes come and go, so it has one for them all. */
struct ledger *sponsor_debtor(struct custodian *custodian);

#endif
