#include "account/limit/billing.h"

#include "account/limit/limit.h"
#include "account/tree/sponsor.h"
#include "system/system.h"

#define UNTIMED_SHUTDOWN_WORK 128
#define INSTALMENT_NANOSECONDS 100000000
#define MOST_TURN_INSTALMENT_NANOSECONDS 100000
#define MOST_LOOKS 2048

static void take_off_slice(struct accounts *accounts, uint64_t nanoseconds) {
    accounts->billed_nanoseconds += nanoseconds;
    accounts->rebate_nanoseconds += nanoseconds;
}

/* In one lump this would keep PAYER's threads waiting, so it comes out of their later turns. */
static void bill_for_slices(struct accounts *accounts, struct custodian *payer,
                            uint64_t nanoseconds) {
    sponsor_debtor(payer)->untaken_nanoseconds += (int64_t)nanoseconds;
    accounts_spend(accounts, payer, USAGE_CPU_NANOSECONDS, nanoseconds);
}

uint64_t billing_instalment(struct accounts *accounts, uint64_t turn_nanoseconds) {
    int64_t *untaken = &sponsor_debtor(accounts->running)->untaken_nanoseconds;
    *untaken -= (int64_t)accounts->lent_nanoseconds;
    if (*untaken <= 0)
        return 0;
    uint64_t part =
        size_min((uint64_t)*untaken, size_min(turn_nanoseconds, MOST_TURN_INSTALMENT_NANOSECONDS));
    *untaken -= (int64_t)part;
    return part;
}

/* PAYER may be NULL. */
static void pass_on(struct accounts *accounts, struct custodian *payer, uint64_t nanoseconds) {
    NO_COLLECTION(accounts->heap);
    if (accounts->on_bill == NULL || nanoseconds == 0)
        return;
    if (UNLIKELY(accounts->on_collecting != NULL))
        accounts->on_collecting(
            accounts, payer != NULL && !payer->is_shut_down ? payer : accounts->root, nanoseconds);
    if (payer == NULL || payer->is_shut_down)
        accounts_spend(accounts, accounts->root, USAGE_CPU_NANOSECONDS, nanoseconds);
    else if (heap_survey_has_yielded(accounts->heap))
        bill_for_slices(accounts, payer, nanoseconds);
    else
        accounts->on_bill(accounts, payer, nanoseconds);
}

/* Time that is being shared out. */
struct division {
    uint64_t nanoseconds_left;
    double rate; /* for each byte of dues */
};

static struct division divide(uint64_t nanoseconds, uint64_t bytes) {
    return (struct division){nanoseconds, (double)nanoseconds / (double)size_max(bytes, 1)};
}

static void bill_part(struct accounts *accounts, struct division *division, struct custodian *payer,
                      uint64_t bytes) {
    uint64_t part =
        size_min((uint64_t)(division->rate * (double)bytes), division->nanoseconds_left);
    division->nanoseconds_left -= part;
    pass_on(accounts, payer, part);
}

static uint64_t family_dues(const struct heap *heap, struct custodian *top, enum due due) {
    uint64_t bytes = 0;
    SEEN_FAMILY (at, heap, top)
        bytes += ledger_of(at)->dues.bytes[due];
    return bytes;
}

/* Shares NANOSECONDS among the descendants of BILL's payer, and returns what is left for that.
 * Their dues become the payer's, since they still count toward its ancestors' measurements. */
static uint64_t share_by_growth(struct accounts *accounts, const struct bill *bill,
                                uint64_t nanoseconds) {
    struct custodian *top = bill->payer;
    SNAPSHOT(accounts->heap);
    uint64_t own_bytes = ledger_of(top)->dues.bytes[DUE_AUDIT];
    uint64_t bytes = family_dues(accounts->heap, top, DUE_AUDIT) - own_bytes;
    struct division division =
        divide(nanoseconds, size_max(bytes + bill->request_bytes, bill->growth_bytes));
    bill_part(accounts, &division, accounts_asker(accounts), bill->request_bytes);
    for (struct custodian *at = top; (at = seen_next_down(accounts->heap, top, at)) != NULL;)
        bill_part(accounts, &division, at, dues_take(accounts, at, DUE_AUDIT));
    dues_add(accounts, top, DUE_AUDIT, bytes);
    return division.nanoseconds_left;
}

void billing_open(struct accounts *accounts, struct bill *bill) {
    bill->outer = accounts->bill;
    accounts->bill = bill;
    if (!bill->is_untimed)
        bill->start = accounts_clock(accounts);
}

void billing_close(struct accounts *accounts, struct bill *bill) {
    assert(accounts->bill == bill);
    accounts->bill = bill->outer;
    if (bill->is_untimed)
        return;
    uint64_t end = accounts_clock(accounts), nanoseconds = end - bill->start;
    if (bill->growth_bytes != 0) {
        uint64_t left = share_by_growth(accounts, bill, nanoseconds);
        uint64_t dividing = accounts_clock(accounts) - end;
        take_off_slice(accounts, nanoseconds - left);
        nanoseconds = left + dividing;
    }
    take_off_slice(accounts, nanoseconds);
    pass_on(accounts, bill->payer, nanoseconds);
}

struct bill billing_for_growth(struct custodian *custodian, size_t request_bytes,
                               size_t usual_bytes) {
    assert(usual_bytes != 0);
    size_t bytes = ledger_of(custodian)->debt_bytes + request_bytes;
    return (struct bill){.payer = custodian,
                         .growth_bytes = size_max(bytes, usual_bytes),
                         .request_bytes = request_bytes};
}

/* Whose requirement is the largest in TOP's family; or, if it has ended, who had it as a child. In
 * a guest's crowd it may be an ancestor of that one. */
static struct custodian *requirer_in(struct custodian *top) {
    size_t looks = 0;
    for (struct link *link = top->children.next; link != &top->children && looks < MOST_LOOKS;) {
        looks += top->sandbox != NULL;
        struct custodian *child = custodian_of_sibling(link);
        if (bounds_passed_up(ledger_of(child)) == ledger_of(top)->largest_requirement) {
            top = child;
            link = top->children.next;
        } else {
            link = link->next;
        }
    }
    return top;
}

/* Work that only a requirement makes necessary is its maker's. */
struct bill billing_for_bounds(struct custodian *custodian, size_t request_bytes) {
    const struct ledger *ledger = ledger_of(custodian);
    struct ledger unrequired = *ledger;
    unrequired.largest_requirement = 0;
    if (ledger->largest_requirement != 0 && !bounds_need_emptying(&unrequired, request_bytes) &&
        !bounds_need_measuring(&unrequired, request_bytes)) {
        struct custodian *requirer = requirer_in(custodian);
        if (requirer != custodian)
            return (struct bill){.payer = requirer};
    }
    return billing_for_growth(custodian, request_bytes, bounds_slack(ledger) / 8 * 3);
}

/* A family that is small beside the heap only happens to be running when that is full. */
struct bill billing_for_heap(const struct accounts *accounts, size_t request_bytes) {
    size_t bytes = heap_bytes_in_use(accounts->heap) + request_bytes;
    if (ledger_of(accounts->root)->largest_requirement != 0 &&
        bytes <= heap_known_limit_bytes(accounts->heap)) {
        struct custodian *requirer = requirer_in(accounts->root);
        if (!custodian_contains(requirer, accounts->running))
            return (struct bill){.payer = requirer};
        if (requirer != accounts->root)
            return (struct bill){.payer = requirer,
                                 .growth_bytes = bounds_heap_slack(accounts) / 2,
                                 .request_bytes = request_bytes};
    }
    struct custodian *top = accounts->running;
    while (top->depth > 1 && top->parent != NULL)
        top = top->parent;
    if (top == accounts->root || bounds_tenured(ledger_of(top)) + request_bytes < bytes / 4)
        return (struct bill){.payer = NULL};
    return (struct bill){.payer = top,
                         .growth_bytes = bounds_heap_slack(accounts) / 2,
                         .request_bytes = request_bytes};
}

/* An idle sandbox takes less time to shut down than the clock does to read. */
struct bill billing_for_shutdown(struct accounts *accounts) {
    struct custodian *top = accounts->doomed;
    size_t work = UNTIMED_SHUTDOWN_WORK;
    return (struct bill){.payer = top->parent,
                         .is_untimed = custodian_is_quick_to_end(accounts, top, &work)};
}

static struct custodian *promoter_of(struct link *link) {
    return custodian_of_ledger(CONTAINER_OF(link, struct ledger, dues.link));
}

/* This takes time for each promoter, and none for the other custodians. */
static void share_middle(struct accounts *accounts, uint64_t nanoseconds, size_t interval_bytes) {
    uint64_t bytes = accounts->dues_bytes[DUE_MIDDLE];
    struct division division = divide(nanoseconds, size_max(bytes, interval_bytes));
    for (; bytes != 0 && !list_is_empty(&accounts->promoters); heap_poll(accounts->heap, 8)) {
        struct custodian *promoter = promoter_of(accounts->promoters.next);
        uint64_t dues = dues_take(accounts, promoter, DUE_MIDDLE);
        bill_part(accounts, &division, promoter, dues);
        bytes = size_sub_saturating(bytes, dues);
    }
    pass_on(accounts, NULL, division.nanoseconds_left);
}

/* An evaluation does not answer for its sharing in a collection that an outsider has forced. */
static struct custodian *sharing_payer(const struct accounts *accounts, struct custodian *sharer) {
    const struct custodian *cause = accounts->bill->payer;
    return cause == NULL || sharer->sandbox == NULL || custodian_contains(sharer->sandbox, cause)
               ? sharer
               : sharer->sandbox;
}

static bool is_billed_for_growth(const struct bill *bill, const struct custodian *custodian) {
    for (; bill != NULL; bill = bill->outer)
        if (bill->growth_bytes != 0 && custodian_contains(bill->payer, custodian))
            return true;
    return false;
}

static struct division divide_sharing(struct accounts *accounts) {
    struct sharing_work *work = &accounts->sharing;
    struct division division = divide(work->nanoseconds - work->paid_nanoseconds, work->bytes);
    work->paid_nanoseconds = work->nanoseconds;
    return division;
}

void billing_sharing_so_far(struct accounts *accounts) {
    if (accounts->sharing.nanoseconds - accounts->sharing.paid_nanoseconds < INSTALMENT_NANOSECONDS)
        return;
    struct division sharing = divide_sharing(accounts);
    SEEN_FAMILY (at, accounts->heap, accounts->root)
        if (ledger_of(at)->dues.bytes[DUE_SHARING] != 0)
            bill_part(accounts, &sharing, sharing_payer(accounts, at),
                      ledger_of(at)->dues.bytes[DUE_SHARING]);
    pass_on(accounts, NULL, sharing.nanoseconds_left);
}

/* A full collection measures everyone, so it settles every kind of due. */
static void share_full(struct accounts *accounts, uint64_t nanoseconds, size_t interval_bytes) {
    struct custodian *root = accounts->root;
    struct division growth =
        divide(nanoseconds, size_max(accounts->dues_bytes[DUE_FULL], interval_bytes));
    struct division sharing = divide_sharing(accounts);
    SEEN_FAMILY (at, accounts->heap, root) {
        struct dues *dues = &ledger_of(at)->dues;
        if (!dues->has_any)
            continue;
        bill_part(accounts, &growth, at, dues_take(accounts, at, DUE_FULL));
        if (dues->bytes[DUE_SHARING] != 0)
            bill_part(accounts, &sharing, sharing_payer(accounts, at),
                      dues_take(accounts, at, DUE_SHARING));
        if (dues->bytes[DUE_AUDIT] != 0 && !is_billed_for_growth(accounts->bill, at))
            dues_take(accounts, at, DUE_AUDIT);
    }
    pass_on(accounts, NULL, growth.nanoseconds_left + sharing.nanoseconds_left);
    accounts->sharing = (struct sharing_work){0};
}

void billing_collected(struct accounts *accounts, enum collection kind, uint64_t nanoseconds,
                       size_t interval_bytes) {
    assert(kind != COLLECT_MINOR && accounts->bill != NULL);
    uint64_t overhead = accounts->overhead_nanoseconds, sharing = accounts->sharing.nanoseconds;
    uint64_t shared = accounts->bill->payer == NULL ? size_sub_saturating(nanoseconds, sharing) : 0;
    accounts->overhead_nanoseconds = 0;
    take_off_slice(accounts, shared + sharing);
    if (kind == COLLECT_MIDDLE) {
        share_middle(accounts, shared + overhead, interval_bytes);
    } else {
        share_middle(accounts, overhead, heap_interval_bytes(accounts->heap, COLLECT_MIDDLE));
        share_full(accounts, shared, interval_bytes);
    }
}

/* Whoever the work in hand is for, or NULL. */
static struct custodian *present_cause(const struct accounts *accounts) {
    return accounts->bill != NULL ? accounts->bill->payer : accounts->running;
}

void billing_hastened(struct governor *governor, enum collection kind, size_t bytes) {
    struct accounts *accounts = accounts_of_governor(governor);
    if (present_cause(accounts) != NULL)
        dues_add(accounts, present_cause(accounts), kind == COLLECT_FULL ? DUE_FULL : DUE_MIDDLE,
                 bytes);
}

void billing_overhead(struct governor *governor, uint64_t nanoseconds) {
    struct accounts *accounts = accounts_of_governor(governor);
    take_off_slice(accounts, nanoseconds);
    accounts->overhead_nanoseconds += nanoseconds;
}

/* An early collection copies what would have died in time. So those outside the family that forced
 * it pay as far as the nursery was full, and the rest stays with the cause. */
void billing_promoted(struct accounts *accounts, struct custodian *heir,
                      const struct survivors *survivors) {
    struct custodian *cause = present_cause(accounts);
    struct custodian *payer = heir != NULL ? dues_payer(heir, survivors->segment) : NULL;
    double part = cause != NULL && custodian_contains(cause, payer) ? 1 : survivors->fullness;
    uint64_t nanoseconds = (uint64_t)(part * (double)survivors->nanoseconds);
    uint64_t bytes = (uint64_t)(part * (double)survivors->bytes);
    take_off_slice(accounts, nanoseconds);
    pass_on(accounts, payer, nanoseconds);
    if (payer != NULL) {
        dues_add_growth(accounts, payer, bytes);
        dues_add(accounts, payer, DUE_MIDDLE, survivors->scanned_bytes);
    }
    if (cause != NULL)
        dues_add_growth(accounts, cause, survivors->bytes - bytes);
}
