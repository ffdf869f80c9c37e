/* measure.c: takes a full collection through the custodians in order, and works out their charges.
 * - Children go before their parent (after it, under blame-parent), so that a family's phases are
 *   consecutive. What is first marked in a custodian's phase is its own under the blame policies.
 * - The doomed share one last phase, so that what they are about to lose counts against nobody.
 * - An empty custodian gets its phase only if something refers to it. Otherwise it is collected. */
#include "account/measure/measure.h"

#include "account/measure/burdens.h"

#include <stdlib.h>

/* A custodian is anchored if it has something to lose: a resource, a box, a top level, a
 * requirement or an anchored child. Any other is collected unless something refers to it. */
void measure_anchors(const struct accounts *accounts, struct custodian *top) {
    for (struct custodian *at = custodian_first_up(top); at != NULL;
         at = custodian_next_up(top, at)) {
        bool is_anchored = at == accounts->root || at == accounts->running ||
                           custodian_is_doomed(at) || !list_is_empty(&at->resources) ||
                           at->boxes != VALUE_FALSE || at->guest_values.top_level != VALUE_FALSE ||
                           ledger_of(at)->has_requirement || at->sponsor_record != NULL ||
                           !list_is_empty(&at->parcels);
        for (struct link *child = at->children.next; !is_anchored && child != &at->children;
             child = child->next)
            is_anchored = ledger_of(custodian_of_sibling(child))->is_anchored;
        ledger_of(at)->is_anchored = is_anchored;
    }
}

void measure_all_roots(const struct accounts *accounts, struct trace *trace,
                       struct custodian *custodian) {
    trace_fields(trace, object_value(custodian));
    LIST_EACH (link, &custodian->resources) {
        struct resource *resource = CONTAINER_OF(link, struct resource, link);
        if (resource->kind->is_boundary) {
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
    /* A guest could make any number of sandboxes, so their marks are not free. */
    if (custodian->parent != NULL && custodian->parent->sandbox != NULL)
        trace->bytes += holding_bytes(ledger_of(custodian)->watcher.entry_count);
}

void measure_roots(const struct accounts *accounts, struct trace *trace,
                   struct custodian *custodian) {
    if (!sponsor_is_burden(custodian))
        measure_all_roots(accounts, trace, custodian);
}

static struct custodian *owner_of(const struct mark_phase *phase) {
    return phase->owner;
}

/* Most debt first, so that a runaway is blamed and not a sibling that shares its data. Until the
 * phases are numbered, `first` is a custodian's place among its siblings. */
static int compare_debts(const void *a, const void *b) {
    const struct mark_phase *left = a, *right = b;
    size_t left_debt = ledger_of(owner_of(left))->debt_bytes;
    size_t right_debt = ledger_of(owner_of(right))->debt_bytes;
    if (left_debt != right_debt)
        return left_debt > right_debt ? -1 : 1;
    return left->first < right->first ? -1 : left->first > right->first;
}

/* Lists the custodians level by level, each one's children together and in order. */
static uint32_t list_breadth_first(struct accounts *accounts) {
    struct mark_phase *phases = accounts->phases;
    bool blames = accounts->policy == POLICY_BLAME_CHILD || accounts->policy == POLICY_BLAME_PARENT;
    uint32_t count = 0;
    phases[count++] = (struct mark_phase){.owner = accounts->root};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t eldest = count;
        ledger_of(owner_of(&phases[i]))->family_size = 1;
        LIST_EACH (link, &owner_of(&phases[i])->children) {
            if (custodian_is_doomed(custodian_of_sibling(link)))
                continue;
            phases[count] =
                (struct mark_phase){.owner = custodian_of_sibling(link), .first = count};
            count++;
        }
        if (blames && count - eldest > 1)
            qsort(&phases[eldest], count - eldest, sizeof *phases, compare_debts);
    }
    return count;
}

/* Gives each live custodian a phase, so that every family's phases are consecutive, and returns how
 * many there are. Afterwards `phases` is in that order, with the doomed's phase after them all.
 * This is a depth-first numbering, done in place because a collection may have no memory:
 * 1. List the custodians breadth first. Going backwards then adds up the size of each family.
 * 2. Going forwards, hand each custodian the next stretch of its parent's range. It takes the last
 *    number of the stretch itself, or the first under blame-parent.
 * 3. Move each entry to its number, by following the cycles of that permutation. */
static uint32_t number_phases(struct accounts *accounts) {
    assert(accounts->custodian_count < accounts->phase_capacity);
    struct mark_phase *phases = accounts->phases;
    uint32_t count = list_breadth_first(accounts);
    for (uint32_t i = count - 1; i > 0; i--)
        ledger_of(owner_of(&phases[i])->parent)->family_size +=
            ledger_of(owner_of(&phases[i]))->family_size;

    bool parents_first = accounts->policy == POLICY_BLAME_PARENT;
    uint32_t next = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct custodian *at = owner_of(&phases[i]);
        if (i > 0 && at->parent != owner_of(&phases[i - 1])->parent) {
            const struct ledger *above = ledger_of(at->parent);
            next = above->phase + 1 - (parents_first ? 0 : above->family_size);
        }
        phases[i].first = next;
        next += ledger_of(at)->family_size;
        ledger_of(at)->phase = parents_first ? phases[i].first : next - 1;
    }

    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t home; (home = ledger_of(owner_of(&phases[i]))->phase) != i;) {
            struct mark_phase displaced = phases[home];
            phases[home] = phases[i];
            phases[i] = displaced;
        }
    }
    assert(ledger_of(accounts->root)->family_size == count);
    phases[count] = (struct mark_phase){0};
    return count;
}

static void await_areas(struct custodian *maker) {
    LIST_EACH (link, &maker->areas) {
        area_of_link(link)->phase = ledger_of(maker)->phase;
        trace_await(object_value(area_of_link(link)));
    }
}

/* An area is charged to its maker, whoever refers to it. */
static void wake_area(struct trace *trace, value area) {
    trace_enter_phase(trace, as_area(area)->phase);
    trace_claim(trace, area);
    trace_fields(trace, area);
}

/* MAKER is about to be collected, so its nearest surviving ancestor takes on its areas. */
static void bequeath_areas(struct custodian *maker) {
    if (list_is_empty(&maker->areas))
        return;
    struct custodian *heir = maker;
    while (!ledger_of(heir)->is_anchored)
        heir = heir->parent;
    LIST_EACH (link, &maker->areas)
        area_adopt(&heir->areas, object_value(area_of_link(link)));
}

/* Marks CUSTODIAN's own roots in its phase. A child's object is its parent's cost, so those are
 * claimed here too. */
static void mark_custodian(const struct accounts *accounts, struct trace *trace,
                           struct custodian *custodian) {
    trace_enter_phase(trace, ledger_of(custodian)->phase);
    if (custodian == accounts->root)
        trace_claim(trace, object_value(custodian));
    LIST_EACH (link, &custodian->children) {
        struct custodian *child = custodian_of_sibling(link);
        if (ledger_of(child)->is_anchored && !custodian_is_doomed(child) &&
            !sponsor_is_burden(child))
            trace_claim(trace, object_value(child));
    }
    measure_roots(accounts, trace, custodian);
}

/* Something refers to OBJECT: an area, a parcel, or a custodian that was not anchored. Marks it
 * after all, in the phase that pays for it. A custodian keeps its ancestors, to which it has raw
 * pointers. */
static void wake(struct trace *trace, value object) {
    if (has_type(object, TYPE_AREA)) {
        wake_area(trace, object);
        return;
    }
    if (has_type(object, TYPE_PARCEL)) {
        burdens_wake_parcel(trace, object);
        return;
    }
    for (struct custodian *at = as_custodian(object); !ledger_of(at)->is_anchored;
         at = at->parent) {
        ledger_of(at)->is_anchored = true;
        heap_pin_root(object_value(at), true);
        trace_enter_phase(trace, ledger_of(at->parent)->phase);
        trace_claim(trace, object_value(at));
        trace_enter_phase(trace, ledger_of(at)->phase);
        trace_fields(trace, object_value(at));
    }
}

static void trace_doomed(const struct accounts *accounts, struct trace *trace) {
    for (struct custodian *top = accounts->doomed; top != NULL; top = ledger_of(top)->next_doomed) {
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

/* The INDEXth of COUNT phases, in an order that has children before their parents. */
static const struct mark_phase *children_first(const struct accounts *accounts, uint32_t index,
                                               uint32_t count) {
    return &accounts->phases[accounts->policy == POLICY_BLAME_PARENT ? count - 1 - index : index];
}

/* Sets each charge to the bytes first marked in its family's phases. */
static void add_up_families(struct accounts *accounts, uint32_t count) {
    struct mark_phase *phases = accounts->phases;
    for (uint32_t i = 0; i < count; i++)
        owner_of(&phases[i])->charge_bytes = accounts->policy == POLICY_OFF ? 0 : phases[i].bytes;
    for (uint32_t i = 0; i < count; i++) {
        const struct mark_phase *phase = children_first(accounts, i, count);
        struct custodian *parent = owner_of(phase)->parent;
        if (parent != NULL) {
            parent->charge_bytes += owner_of(phase)->charge_bytes;
            phases[ledger_of(parent)->phase].has_cross_edges |= phase->has_cross_edges;
        }
    }
    accounts->root_own_bytes = phases[ledger_of(accounts->root)->phase].bytes;
    accounts->doomed_bytes = phases[count].bytes;
    /* Only the doomed are outside the root's family. */
    phases[ledger_of(accounts->root)->phase].has_cross_edges &= accounts->doomed_bytes != 0;
}

void measure_trace(struct accounts *accounts, struct trace *trace) {
    measure_anchors(accounts, accounts->root);
    uint32_t count = number_phases(accounts);
    struct mark_phase *phases = trace->phases = accounts->phases;
    trace->on_wake = wake;
    trace->side.is_wanted = accounts->policy == POLICY_PRECISE && accounts->custodian_count > 1;
    if (accounts->forgoes_side_tables)
        trace->side.budget_bytes = 0;

    for (uint32_t i = 0; i < count; i++) {
        await_areas(owner_of(&phases[i]));
        if (!ledger_of(owner_of(&phases[i]))->is_anchored)
            trace_await(object_value(owner_of(&phases[i])));
    }
    burdens_await(accounts, count);
    for (uint32_t i = 0; i < count; i++)
        if (ledger_of(owner_of(&phases[i]))->is_anchored)
            mark_custodian(accounts, trace, owner_of(&phases[i]));
    burdens_trace(accounts, trace);
    trace_enter_phase(trace, count);
    trace_doomed(accounts, trace);
    trace_settle(trace);

    add_up_families(accounts, count);
    bool is_exact = !trace->side.is_wanted || shared_charges_add(accounts, trace, count);
    burdens_charge(accounts, count);
    accounts->statistics.side_bytes =
        trace->side.peak_bytes + accounts->phase_capacity * sizeof *phases;
    for (uint32_t i = 0; i < count; i++)
        if (!ledger_of(owner_of(&phases[i]))->is_anchored)
            bequeath_areas(owner_of(&phases[i]));
    for (uint32_t i = 0; i < count; i++) {
        const struct mark_phase *phase = children_first(accounts, i, count);
        struct custodian *at = owner_of(phase);
        ledger_of(at)->own_bytes = phase->bytes;
        ledger_of(at)->needs_audit = !is_exact && phase->has_cross_edges;
        if (!ledger_of(at)->is_anchored)
            custodian_detach(accounts, at);
    }
}

/* Children may share data, so their charges can add up to more than their parent's. */
static void find_overlap(struct custodian *custodian) {
    struct ledger *ledger = ledger_of(custodian);
    size_t children_bytes = 0;
    LIST_EACH (link, &custodian->children)
        if (!custodian_is_doomed(custodian_of_sibling(link)))
            children_bytes += ledger_of(custodian_of_sibling(link))->estimate_bytes;
    ledger->own_bytes =
        size_max(ledger->own_bytes, size_sub_saturating(ledger->estimate_bytes, children_bytes));
    ledger->overlap_bytes =
        size_sub_saturating(ledger->own_bytes + children_bytes, ledger->estimate_bytes);
}

void measure_restart_ledgers(struct accounts *accounts) {
    struct custodian *root = accounts->root;
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at)) {
        struct ledger *ledger = ledger_of(at);
        if (!custodian_is_doomed(at))
            ledger->debt_bytes = 0;
        ledger->has_large_loan = false;
        ledger->tenured_before_collection = ledger->tenured_bytes;
        find_overlap(at);
    }
}
