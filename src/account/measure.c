/* measure.c: takes a full collection through the custodians in turn, and works out their charges.
 * - Children go before their parent (after it, under blame-parent), so that a family's turns are
 *   consecutive. What is first marked in a custodian's turn is its own under the blame policies.
 * - The doomed share one last turn, so that what they are about to lose counts against nobody.
 * - An empty custodian gets its turn only if something refers to it. Otherwise it is collected. */
#include "account/internal.h"
#include "gc/system.h"

#include <stdlib.h>

/* Audits in place of side tables may mark this much in all, and this many times the heap. */
#define FALLBACK_BYTES (1024 * MIB)
#define FALLBACK_HEAPS 8

void measure_anchors(const struct accounts *accounts, struct custodian *top) {
    for (struct custodian *at = custodian_first_up(top); at != NULL;
         at = custodian_next_up(top, at)) {
        bool is_anchored = at == accounts->root || at == accounts->running ||
                           custodian_is_doomed(at) || !list_is_empty(&at->resources) ||
                           at->boxes != VALUE_FALSE || at->top_level != VALUE_FALSE ||
                           at->ledger.has_requirement;
        for (struct link *child = at->children.next; !is_anchored && child != &at->children;
             child = child->next)
            is_anchored = custodian_of_sibling(child)->ledger.is_anchored;
        at->ledger.is_anchored = is_anchored;
    }
}

void measure_roots(const struct accounts *accounts, struct trace *trace,
                   struct custodian *custodian) {
    trace_fields(trace, object_value(custodian));
    LIST_EACH (link, &custodian->resources) {
        struct resource *resource = CONTAINER_OF(link, struct resource, link);
        if (resource->kind->is_private) {
            trace_claim(trace, resource->object);
            trace_fields(trace, resource->object);
        } else if (resource->kind->is_lent) {
            trace_lent(trace, resource->object);
        } else {
            trace_root(trace, &resource->object);
        }
    }
    if (custodian == accounts->running)
        trace_machine(trace);
}

static struct custodian *owner_of(const struct turn *turn) {
    return turn->owner;
}

/* Most debt first, so that a runaway is blamed and not a sibling that shares its data. Until the
 * turns are numbered, `first` is a custodian's place among its siblings. */
static int compare_debts(const void *a, const void *b) {
    const struct turn *left = a, *right = b;
    size_t left_debt = owner_of(left)->ledger.debt_bytes;
    size_t right_debt = owner_of(right)->ledger.debt_bytes;
    if (left_debt != right_debt)
        return left_debt > right_debt ? -1 : 1;
    return left->first < right->first ? -1 : left->first > right->first;
}

/* Lists the custodians level by level, each one's children together and in order. */
static uint32_t list_breadth_first(struct accounts *accounts) {
    struct turn *turns = accounts->turns;
    bool blames = accounts->policy == POLICY_BLAME_CHILD || accounts->policy == POLICY_BLAME_PARENT;
    uint32_t count = 0;
    turns[count++] = (struct turn){.owner = accounts->root};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t eldest = count;
        owner_of(&turns[i])->ledger.family_size = 1;
        LIST_EACH (link, &owner_of(&turns[i])->children) {
            if (custodian_is_doomed(custodian_of_sibling(link)))
                continue;
            turns[count] = (struct turn){.owner = custodian_of_sibling(link), .first = count};
            count++;
        }
        if (blames && count - eldest > 1)
            qsort(&turns[eldest], count - eldest, sizeof *turns, compare_debts);
    }
    return count;
}

/* Puts each custodian in `turns` at its number, with the doomed's turn after them all. */
static uint32_t number_turns(struct accounts *accounts) {
    struct turn *turns = accounts->turns;
    uint32_t count = list_breadth_first(accounts);
    for (uint32_t i = count - 1; i > 0; i--)
        owner_of(&turns[i])->parent->ledger.family_size += owner_of(&turns[i])->ledger.family_size;

    bool parents_first = accounts->policy == POLICY_BLAME_PARENT;
    uint32_t next = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct custodian *at = owner_of(&turns[i]);
        if (i > 0 && at->parent != owner_of(&turns[i - 1])->parent) {
            const struct ledger *above = &at->parent->ledger;
            next = above->turn + 1 - (parents_first ? 0 : above->family_size);
        }
        turns[i].first = next;
        next += at->ledger.family_size;
        at->ledger.turn = parents_first ? turns[i].first : next - 1;
    }

    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t home; (home = owner_of(&turns[i])->ledger.turn) != i;) {
            struct turn displaced = turns[home];
            turns[home] = turns[i];
            turns[i] = displaced;
        }
    }
    turns[count] = (struct turn){0};
    return count;
}

static void take_turn(const struct accounts *accounts, struct trace *trace,
                      struct custodian *custodian) {
    trace_take_turn(trace, custodian->ledger.turn);
    if (custodian == accounts->root)
        trace_claim(trace, object_value(custodian));
    LIST_EACH (link, &custodian->children) {
        struct custodian *child = custodian_of_sibling(link);
        if (child->ledger.is_anchored && !custodian_is_doomed(child))
            trace_claim(trace, object_value(child));
    }
    measure_roots(accounts, trace, custodian);
}

/* A custodian keeps its ancestors, to which it has raw pointers. */
static void wake(struct trace *trace, value object) {
    if (has_type(object, TYPE_AREA)) {
        areas_wake(trace, object);
        return;
    }
    for (struct custodian *at = as_custodian(object); !at->ledger.is_anchored; at = at->parent) {
        at->ledger.is_anchored = true;
        heap_hold(object_value(at), true);
        trace_take_turn(trace, at->parent->ledger.turn);
        trace_claim(trace, object_value(at));
        trace_take_turn(trace, at->ledger.turn);
        trace_fields(trace, object_value(at));
    }
}

static void trace_doomed(const struct accounts *accounts, struct trace *trace) {
    for (struct custodian *top = accounts->doomed; top != NULL; top = top->ledger.next_doomed) {
        if (top->parent != NULL && custodian_is_doomed(top->parent))
            continue;
        for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at)) {
            trace_claim(trace, object_value(at));
            measure_roots(accounts, trace, at);
        }
    }
    if (accounts->running->is_shut_down) {
        value running = object_value(accounts->running);
        trace_root(trace, &running);
        trace_machine(trace);
    }
}

static void add_up_families(struct accounts *accounts, uint32_t count) {
    struct turn *turns = accounts->turns;
    for (uint32_t i = 0; i < count; i++)
        owner_of(&turns[i])->charge_bytes = accounts->policy == POLICY_OFF ? 0 : turns[i].bytes;
    for (uint32_t i = 0; i < count; i++) {
        struct turn *turn = &turns[accounts->policy == POLICY_BLAME_PARENT ? count - 1 - i : i];
        struct custodian *parent = owner_of(turn)->parent;
        if (parent != NULL) {
            parent->charge_bytes += owner_of(turn)->charge_bytes;
            turns[parent->ledger.turn].shares |= turn->shares;
        }
    }
    accounts->root_own_bytes = turns[accounts->root->ledger.turn].bytes;
    accounts->doomed_bytes = turns[count].bytes;
    /* Only the doomed are outside the root's family. */
    turns[accounts->root->ledger.turn].shares &= accounts->doomed_bytes != 0;
}

void measure_trace(struct governor *governor, struct trace *trace) {
    struct accounts *accounts = accounts_of_governor(governor);
    limits_tidy(accounts, accounts->root);
    measure_anchors(accounts, accounts->root);
    uint32_t count = number_turns(accounts);
    struct turn *turns = trace->turns = accounts->turns;
    trace->on_wake = wake;
    trace->side.is_wanted = accounts->policy == POLICY_PRECISE && accounts->custodian_count > 1;
    if (accounts->forgoes_side_tables)
        trace->side.budget_bytes = 0;

    for (uint32_t i = 0; i < count; i++) {
        areas_await(owner_of(&turns[i]));
        if (!owner_of(&turns[i])->ledger.is_anchored)
            trace_await(object_value(owner_of(&turns[i])));
    }
    for (uint32_t i = 0; i < count; i++)
        if (owner_of(&turns[i])->ledger.is_anchored)
            take_turn(accounts, trace, owner_of(&turns[i]));
    trace_take_turn(trace, count);
    trace_doomed(accounts, trace);
    trace_settle(trace);

    add_up_families(accounts, count);
    bool is_exact = !trace->side.is_wanted || sharing_add_charges(trace, count);
    accounts->statistics.side_bytes =
        trace->side.peak_bytes + accounts->turn_capacity * sizeof *turns;
    for (uint32_t i = 0; i < count; i++)
        if (!owner_of(&turns[i])->ledger.is_anchored)
            areas_bequeath(owner_of(&turns[i]));
    for (uint32_t i = 0; i < count; i++) {
        struct custodian *at = owner_of(&turns[i]);
        at->ledger.own_bytes = turns[i].bytes;
        at->ledger.needs_audit = !is_exact && turns[i].shares;
        if (!at->ledger.is_anchored)
            custodian_detach(accounts, at);
    }
}

void measure_bill(struct accounts *accounts, struct custodian *custodian, uint64_t nanoseconds) {
    if (accounts->on_bill == NULL || nanoseconds == 0)
        return;
    accounts->rebate_nanoseconds += nanoseconds;
    accounts->on_bill(accounts, custodian, nanoseconds);
}

static uint64_t tenured_lately(const struct custodian *custodian) {
    return custodian->ledger.tenured_bytes - custodian->ledger.tenured_before_collection;
}

static void bill_by_promotion(struct accounts *accounts, uint64_t nanoseconds) {
    struct custodian *root = accounts->root;
    if (tenured_lately(root) == 0)
        return;
    double rate = (double)nanoseconds / (double)tenured_lately(root);
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at)) {
        uint64_t own_bytes = tenured_lately(at);
        LIST_EACH (child, &at->children)
            own_bytes -= tenured_lately(custodian_of_sibling(child));
        measure_bill(accounts, at, (uint64_t)(rate * (double)own_bytes));
    }
}

void measure_by_audit(struct accounts *accounts, struct custodian *custodian) {
    uint64_t start = system_cpu_nanoseconds();
    struct trace trace;
    audit_begin_exact(accounts, &trace, custodian);
    audit_end(accounts, &trace, custodian, trace.bytes);
    custodian->charge_bytes = custodian->ledger.estimate_bytes = trace.bytes;
    custodian->ledger.needs_audit = false;
    measure_bill(accounts, custodian, system_cpu_nanoseconds() - start);
}

/* The fallback takes custodians times heap, so it has a bound. Past that a custodian is charged as
 * under blame-child, and its parent's figure is its estimate, which will soon get it audited. */
static void settle_charges(struct accounts *accounts) {
    struct custodian *root = accounts->root;
    size_t work_left = FALLBACK_BYTES + FALLBACK_HEAPS * heap_bytes_in_use(accounts->heap);
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at)) {
        struct ledger *ledger = &at->ledger;
        if (custodian_is_doomed(at))
            continue;
        if (ledger->needs_audit && work_left != 0) {
            measure_by_audit(accounts, at);
            work_left = size_excess(work_left, at->charge_bytes);
        }
        ledger->estimate_bytes =
            ledger->needs_audit ? at->parent->ledger.estimate_bytes : at->charge_bytes;
        at->peak_bytes = size_max(at->peak_bytes, at->charge_bytes);
    }
}

void measure_collected(struct governor *governor, uint64_t nanoseconds) {
    struct accounts *accounts = accounts_of_governor(governor);
    struct custodian *root = accounts->root;
    settle_charges(accounts);
    if (accounts->isolate_hooks != NULL) {
        accounts->isolate_hooks->refresh(accounts);
        enforce_press_suspects(accounts);
    }
    limits_check_all(accounts);
    if (!accounts->is_collecting_for_running)
        bill_by_promotion(accounts, nanoseconds);
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at)) {
        if (!custodian_is_doomed(at))
            at->ledger.debt_bytes = 0;
        at->ledger.tenured_before_collection = at->ledger.tenured_bytes;
        availability_settle(at);
    }
    enforce_shorten_grace(accounts);
    if (accounts->has_pools)
        pool_check_all(accounts);
}
