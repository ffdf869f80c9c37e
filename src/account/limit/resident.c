#include "account/limit/resident.h"

#include "account/limit/limit.h"
#include "account/tree/sponsor.h"
#include "gc/sizing.h"
#include "gc/stranded.h"

/* Stranded memory under this, and a sixteenth of the limits, is not worth counting. */
#define NEGLIGIBLE_BYTES (2 * MIB)
/* The part of the 24 MiB that may be stranded. */
#define TOLERATED_EXTRA_BYTES (6 * MIB)

static bool is_bounded(const struct custodian *custodian) {
    return bounds_least(ledger_of(custodian)) != NO_LIMIT;
}

/* The first custodian with a bound from AT on, parents first; or NULL. */
static struct custodian *first_bounded(const struct accounts *accounts, struct custodian *at) {
    while (at != NULL && !is_bounded(at))
        at = seen_next_down(accounts->heap, accounts->root, at);
    return at;
}

#define EACH_OUTERMOST(at, accounts)                                                        \
    for (struct custodian * (at) = first_bounded(accounts, (accounts)->root); (at) != NULL; \
         (at) = first_bounded(accounts, seen_next_beside((accounts)->heap, (accounts)->root, at)))

static void add_limit(size_t *bytes, const struct custodian *custodian) {
    *bytes = size_min(*bytes + bounds_least(ledger_of(custodian)), SIZE_MAX / 4);
}

/* More than the heap's cap, so what the collector itself has let pile up never comes to it. */
static size_t tolerated(size_t limit_bytes) {
    return limit_bytes + limit_bytes / 3;
}

/* What a guest's call leaves between its callee's objects is the guest's doing. */
void resident_count_pinned(struct accounts *accounts, size_t bytes) {
    struct custodian *at = accounts->running;
    if (UNLIKELY(sponsor_is_burden(at)))
        at = sponsor_of(sponsor_first_call(at));
    for (; at != NULL; at = at->parent)
        ledger_of(at)->pinning.bytes += bytes;
}

/* Its own part grows with the whole, but by no more than it has just discarded. */
static void settle_pinning(struct pinning *pinning, size_t charge_bytes) {
    size_t kept =
        pinning->kept_bytes != 0 ? pinning->kept_bytes : size_min(pinning->bytes, charge_bytes);
    size_t discarded = size_sub_saturating(pinning->bytes, kept);
    size_t before = pinning->stranded_before_bytes, now = pinning->stranded_bytes;
    if (now >= before)
        pinning->self_stranded_bytes += size_min(now - before, discarded);
    else
        pinning->self_stranded_bytes =
            size_sub_saturating(pinning->self_stranded_bytes, before - now);
    pinning->bytes = kept;
}

static void note_stranded(void *owner, size_t bytes, size_t stranded_bytes) {
    struct custodian *outermost = NULL;
    for (struct custodian *at = owner; at != NULL; at = at->parent)
        if (is_bounded(at))
            outermost = at;
    if (outermost != NULL) {
        ledger_of(outermost)->pinning.kept_bytes += bytes;
        ledger_of(outermost)->pinning.stranded_bytes += stranded_bytes;
    }
}

void resident_measure(struct accounts *accounts, struct trace *trace) {
    size_t limit_bytes = 0;
    EACH_OUTERMOST (at, accounts) {
        add_limit(&limit_bytes, at);
        struct pinning *pinning = &ledger_of(at)->pinning;
        pinning->stranded_before_bytes = pinning->stranded_bytes;
        pinning->kept_bytes = pinning->stranded_bytes = 0;
    }
    if (limit_bytes != 0)
        stranded_count(trace, limit_bytes / 16 + NEGLIGIBLE_BYTES, note_stranded);
}

void resident_judge(struct accounts *accounts) {
    struct limited limited = {0};
    EACH_OUTERMOST (at, accounts) {
        if (custodian_is_doomed(at))
            continue;
        add_limit(&limited.limit_bytes, at);
        struct pinning *pinning = &ledger_of(at)->pinning;
        settle_pinning(pinning, at->charge_bytes);
        limited.held_bytes += at->charge_bytes;
        limited.stranded_bytes += pinning->stranded_bytes;
    }
    size_t resident_bytes = limited.held_bytes + limited.stranded_bytes;
    size_t most_bytes = tolerated(limited.limit_bytes) + TOLERATED_EXTRA_BYTES;
    limited.spare_bytes = resident_bytes <= most_bytes ? most_bytes - resident_bytes : SIZE_MAX / 2;
    sizing_cap(accounts->heap, limited);
    if (resident_bytes <= most_bytes)
        return;
    EACH_OUTERMOST (at, accounts) {
        size_t bytes = at->charge_bytes + ledger_of(at)->pinning.self_stranded_bytes;
        if (!custodian_is_doomed(at) && bytes > tolerated(bounds_least(ledger_of(at)))) {
            limits_take_census(accounts, at);
            limits_check_one(accounts, at, bytes);
        }
    }
}
