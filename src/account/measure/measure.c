/* measure.c: takes a full collection through the custodians in order, and works out their charges.
 * - Children go before their parent (after it, under blame-parent), so that a family's phases are
 *   consecutive. What is first marked in a custodian's phase is its own under the blame policies.
 * - The doomed share one last phase, so that what they are about to lose counts against nobody.
 * - An empty custodian gets its phase only if something refers to it. Otherwise it is collected. */
#include "account/measure/measure.h"

#include "account/measure/burdens.h"
#include "account/tree/parcel.h"

/* How far ahead a walk over the phases fetches their owners. */
#define AHEAD 6
/* A guest's ration has a unit of work for each so many bytes that it may hold. */
#define RATION_BYTES 8
#define LEAST_AUDIT_RATION MIB
/* Past its ration, this many more of a guest's custodians are measured if they have bounds. */
#define MOST_EXEMPT 8

/* A custodian is anchored if it has something to lose: a resource, a box, a top level, a
 * requirement or an anchored child. Any other is collected unless something refers to it. */
static bool has_anchor(const struct accounts *accounts, const struct custodian *at) {
    const struct heap *heap = accounts->heap;
    const struct saved_span *saved = span_of_pinned(at)->notes[heap->lane->index].saved;
    return at == accounts->root || measure_was_running(accounts, at) || seen_is_doomed(heap, at) ||
           !seen_is_empty(heap, &at->resources) ||
           snapshot_slot(saved, &at->boxes) != VALUE_FALSE ||
           snapshot_slot(saved, &at->guest_values.top_level) != VALUE_FALSE ||
           ledger_of(at)->has_requirement || SEEN(heap_view(heap), at->sponsor_record) != NULL ||
           !seen_is_empty(heap, &at->parcels);
}

void measure_anchors(const struct accounts *accounts, struct custodian *top) {
    SEEN_FAMILY_UP (at, accounts->heap, top) {
        bool is_anchored = has_anchor(accounts, at);
        SEEN_EACH (child, accounts->heap, &at->children) {
            is_anchored = is_anchored || measure_is_anchored(accounts, custodian_of_sibling(child));
            if (is_anchored)
                break;
        }
        ledger_of(at)->is_anchored[accounts->heap->lane->index] = is_anchored;
    }
}

void measure_all_roots(const struct accounts *accounts, struct trace *trace,
                       struct custodian *custodian) {
    const struct heap *heap = accounts->heap;
    trace_fields(trace, object_value(custodian));
    SEEN_EACH (link, heap, &custodian->resources) {
        const struct resource_kind *kind = CONTAINER_OF(link, struct resource, link)->kind;
        value object = seen_resource(heap, link);
        if (kind->is_boundary) {
            trace_claim(trace, object);
            trace_fields(trace, object);
        } else if (kind->is_lent) {
            trace_lent(trace, object);
        } else {
            trace_root(trace, object);
        }
    }
    if (measure_was_running(accounts, custodian))
        trace_machine(trace);
    /* A guest could make any number of sandboxes, so their marks are not free. */
    if (custodian->parent != NULL && custodian->parent->sandbox != NULL)
        trace->bytes += holding_bytes(ledger_of(custodian)->watcher.entry_count);
}

void measure_roots(const struct accounts *accounts, struct trace *trace,
                   struct custodian *custodian) {
    if (!sponsor_was_burden(heap_view(accounts->heap), custodian))
        measure_all_roots(accounts, trace, custodian);
}

static struct custodian *owner_of(const struct mark_phase *phase) {
    return phase->owner;
}

/* A walk over COUNT PHASES is to come to the one at INDEX soon, if there is one. */
static void fetch_ahead(const struct mark_phase *phases, uint32_t index, uint32_t count) {
    if (index < count)
        custodian_prefetch(owner_of(&phases[index]));
}

/* Most debt first, so that a runaway is blamed and not a sibling that shares its data. Until the
 * phases are numbered, `first` is a custodian's place among its siblings, and `charge_bytes` its
 * debt. */
static int compare_debts(const void *a, const void *b) {
    const struct mark_phase *left = a, *right = b;
    if (left->charge_bytes != right->charge_bytes)
        return left->charge_bytes > right->charge_bytes ? -1 : 1;
    return left->first < right->first ? -1 : left->first > right->first;
}

/* Lists the custodians level by level, each one's children together and in order. */
static uint32_t list_breadth_first(struct accounts *accounts, struct mark_phase *phases) {
    const struct heap *heap = accounts->heap;
    bool blames = accounts->policy == POLICY_BLAME_CHILD || accounts->policy == POLICY_BLAME_PARENT;
    uint32_t count = 0;
    phases[count++] = (struct mark_phase){.owner = accounts->root};
    for (uint32_t i = 0; i < count; i++, heap_poll(heap, 2)) {
        uint32_t eldest = count;
        fetch_ahead(phases, i + AHEAD, count);
        ledger_of(owner_of(&phases[i]))->family_size = 1;
        ledger_of(owner_of(&phases[i]))->is_billed = false;
        SEEN_EACH (link, heap, &owner_of(&phases[i])->children) {
            struct custodian *child = custodian_of_sibling(link);
            if (seen_is_doomed(heap, child))
                continue;
            phases[count] = (struct mark_phase){
                .owner = child,
                .charge_bytes = blames ? SEEN(heap_view(heap), ledger_of(child)->debt_bytes) : 0,
                .first = count};
            count++;
        }
        if (blames)
            large_table_sort(heap->lane, &phases[eldest], count - eldest, sizeof *phases,
                             compare_debts);
    }
    return count;
}

static struct custodian *parent_of(const struct heap *heap, const struct mark_phase *phase) {
    return seen_parent(heap, owner_of(phase));
}

/* Gives each live custodian a phase, so that every family's phases are consecutive, and returns how
 * many there are. Afterwards PHASES is in that order, with the doomed's phase after them all.
 * This is a depth-first numbering, done in place because a collection may have no memory:
 * 1. List the custodians breadth first. Going backwards then adds up the size of each family.
 * 2. Going forwards, hand each custodian the next stretch of its parent's range. It takes the last
 *    number of the stretch itself, or the first under blame-parent.
 * 3. Move each entry to its number, which is in `bytes` meanwhile, by following the cycles of that
 *    permutation. */
static uint32_t number_phases(struct accounts *accounts, struct mark_phase *phases) {
    const struct heap *heap = accounts->heap;
    uint32_t count = list_breadth_first(accounts, phases);
    for (uint32_t i = count - 1; i > 0; i--, heap_poll(heap, 2)) {
        fetch_ahead(phases, i - AHEAD, count);
        ledger_of(parent_of(heap, &phases[i]))->family_size +=
            ledger_of(owner_of(&phases[i]))->family_size;
    }

    bool parents_first = accounts->policy == POLICY_BLAME_PARENT;
    uint32_t next = 0;
    for (uint32_t i = 0; i < count; i++, heap_poll(heap, 2)) {
        struct custodian *at = owner_of(&phases[i]);
        fetch_ahead(phases, i + AHEAD, count);
        if (i > 0 && parent_of(heap, &phases[i]) != parent_of(heap, &phases[i - 1])) {
            const struct ledger *above = ledger_of(parent_of(heap, &phases[i]));
            next = above->phase + 1 - (parents_first ? 0 : above->family_size);
        }
        phases[i].first = next;
        next += ledger_of(at)->family_size;
        phases[i].bytes = ledger_of(at)->phase = parents_first ? phases[i].first : next - 1;
    }

    for (uint32_t i = 0; i < count; i++, heap_poll(heap, 1)) {
        for (size_t home; (home = phases[i].bytes) != i; heap_poll(heap, 2)) {
            struct mark_phase displaced = phases[home];
            phases[home] = phases[i];
            phases[i] = displaced;
        }
        phases[i].bytes = 0;
    }
    assert(ledger_of(accounts->root)->family_size == count);
    phases[count] = (struct mark_phase){0};
    return count;
}

/* Walks over the phases of the live custodians, and polls. */
#define EACH_PHASE(i, accounts) \
    for (uint32_t(i) = 0; (i) < (accounts)->phase_count; (i)++, heap_poll((accounts)->heap, 4))

static void await_areas(struct trace *trace, struct custodian *maker) {
    SEEN_EACH (link, trace->heap, &maker->areas) {
        area_of_link(link)->phase = ledger_of(maker)->phase;
        area_of_link(link)->is_billed = false;
        trace_await(trace, object_value(area_of_link(link)), true);
    }
}

/* An area is charged to its maker, whoever refers to it. */
static void wake_area(struct trace *trace, value area) {
    as_area(area)->is_billed = trace->stage == TRACE_MEASURING;
    trace_enter_phase(trace, as_area(area)->phase);
    trace_claim(trace, area);
    trace_fields(trace, area);
}

/* Marks CUSTODIAN's own roots in its phase. A child's object is its parent's cost, so those are
 * claimed here too. */
static void mark_custodian(const struct accounts *accounts, struct trace *trace,
                           struct custodian *custodian) {
    const struct heap *heap = accounts->heap;
    ledger_of(custodian)->is_billed = true;
    trace_enter_phase(trace, ledger_of(custodian)->phase);
    if (custodian == accounts->root)
        trace_claim(trace, object_value(custodian));
    SEEN_EACH (link, heap, &custodian->children) {
        struct custodian *child = custodian_of_sibling(link);
        if (measure_is_anchored(accounts, child) && !seen_is_doomed(heap, child) &&
            !sponsor_was_burden(heap_view(heap), child))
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
    if (is_parcel(object)) {
        burdens_wake_parcel(trace, object);
        return;
    }
    for (struct custodian *at = as_custodian(object); !ledger_of(at)->is_anchored[LANE_MAIN];
         at = seen_parent(trace->heap, at)) {
        ledger_of(at)->is_anchored[LANE_MAIN] = true;
        ledger_of(at)->is_billed = trace->stage == TRACE_MEASURING;
        trace_await(trace, object_value(at), false);
        trace_enter_phase(trace, ledger_of(seen_parent(trace->heap, at))->phase);
        trace_claim(trace, object_value(at));
        trace_enter_phase(trace, ledger_of(at)->phase);
        trace_fields(trace, object_value(at));
    }
}

/* Comes before anything is marked. Dooming a large family leaves it with areas, which are their
 * readers' already. */
static void prepare_doomed(const struct accounts *accounts, struct trace *trace) {
    SEEN_FAMILY (at, accounts->heap, accounts->root) {
        if (at == accounts->root || !seen_is_doomed(accounts->heap, at))
            continue;
        ledger_of(at)->burden_bytes = 0;
        burdens_await_parcels(trace, &at->parcels, accounts->phase_count);
        SEEN_EACH (link, accounts->heap, &at->areas)
            trace_expose(trace, object_value(area_of_link(link)), true);
    }
}

/* Marks what nobody pays for. */
static void trace_doomed(const struct accounts *accounts, struct trace *trace) {
    const struct heap *heap = accounts->heap;
    for (struct custodian *at = accounts->has_doomed_phase ? accounts->root : NULL; at != NULL;
         at = seen_next_down(heap, accounts->root, at)) {
        if (at != accounts->root && seen_is_doomed(heap, at)) {
            trace_claim(trace, object_value(at));
            measure_roots(accounts, trace, at);
        }
    }
    const struct custodian *running = SEEN(heap_view(heap), accounts->running);
    if (running != accounts->root && seen_parent(heap, running) == NULL) {
        trace_root(trace, object_value(running));
        trace_machine(trace);
    }
    trace_kept(trace);
}

/* The INDEXth phase, in an order that has children before their parents. */
static struct mark_phase *children_first(const struct accounts *accounts, uint32_t index) {
    bool is_reversed = accounts->policy == POLICY_BLAME_PARENT;
    return &accounts->phases_in_use[is_reversed ? accounts->phase_count - 1 - index : index];
}

/* Sets each phase's charge to the bytes first marked in its family's phases. */
static void add_up_families(struct accounts *accounts, struct mark_phase *phases) {
    EACH_PHASE (i, accounts)
        phases[i].charge_bytes = accounts->policy == POLICY_OFF ? 0 : phases[i].bytes;
    EACH_PHASE (i, accounts) {
        const struct mark_phase *phase = children_first(accounts, i);
        fetch_ahead(phases, i + AHEAD, accounts->phase_count);
        const struct custodian *parent = parent_of(accounts->heap, phase);
        if (parent != NULL) {
            phases[ledger_of(parent)->phase].charge_bytes += phase->charge_bytes;
            phases[ledger_of(parent)->phase].has_cross_edges |= phase->has_cross_edges;
        }
    }
    accounts->root_own_bytes = phases[ledger_of(accounts->root)->phase].bytes;
    accounts->doomed_bytes = phases[accounts->phase_count].bytes;
    /* Only the doomed are outside the root's family. */
    phases[ledger_of(accounts->root)->phase].has_cross_edges &= accounts->doomed_bytes != 0;
}

void measure_trace(struct accounts *accounts, struct trace *trace) {
    struct mark_phase *phases = trace->phases = custodian_take_phases(accounts);
    size_t custodian_count = accounts->custodian_count;
    trace->on_wake = wake;
    trace->side.is_wanted = accounts->policy == POLICY_PRECISE && custodian_count > 1;
    if (accounts->forgoes_side_tables)
        trace->side.budget_bytes = 0;
    measure_anchors(accounts, accounts->root);
    uint32_t count = accounts->phase_count = number_phases(accounts, phases);

    EACH_PHASE (i, accounts) {
        fetch_ahead(phases, i + AHEAD, count);
        await_areas(trace, owner_of(&phases[i]));
        ledger_of(owner_of(&phases[i]))->burden_bytes = 0;
        burdens_await_parcels(trace, &owner_of(&phases[i])->parcels, i);
        if (!measure_is_anchored(accounts, owner_of(&phases[i])))
            trace_await(trace, object_value(owner_of(&phases[i])), true);
    }
    accounts->has_doomed_phase = count != custodian_count;
    if (accounts->has_doomed_phase)
        prepare_doomed(accounts, trace);
    burdens_await(accounts, trace, count);
    EACH_PHASE (i, accounts) {
        fetch_ahead(phases, i + AHEAD, count);
        if (measure_is_anchored(accounts, owner_of(&phases[i])))
            mark_custodian(accounts, trace, owner_of(&phases[i]));
    }
    burdens_trace(accounts, trace);
    trace_enter_phase(trace, count);
    trace_doomed(accounts, trace);
    trace_settle(trace);
    trace_enter_phase(trace, count);

    add_up_families(accounts, phases);
    /* A lone root has no side tables, but may reach what heap_keep was the first to. */
    if (trace->side.is_wanted)
        shared_charges_add(accounts, trace, count);
    else
        EACH_PHASE (i, accounts)
            phases[i].has_cross_edges =
                accounts->policy == POLICY_PRECISE && accounts->doomed_bytes != 0;
    burdens_charge(accounts, count);
    accounts->statistics.side_bytes =
        trace->side.peak_bytes + accounts->phase_capacity * sizeof *phases;
}

void measure_rescued(struct governor *governor, void *reader, size_t bytes) {
    accounts_of_governor(governor)->has_rescues = true;
    struct custodian *at = reader;
    while (at != NULL && at->is_shut_down)
        at = ledger_of(at)->heir;
    for (; at != NULL; at = at->parent)
        ledger_of(at)->rescued_bytes += bytes;
}

void measure_set_estimate(struct accounts *accounts, struct ledger *ledger, size_t bytes,
                          size_t estimate_bytes, size_t debt_bytes) {
    ledger_set_estimate(accounts->heap, ledger,
                        size_sub_saturating(bytes + ledger->estimate_bytes, estimate_bytes));
    SAVE(accounts->heap, custodian_of_ledger(ledger), ledger->debt_bytes);
    ledger->debt_bytes = size_sub_saturating(ledger->debt_bytes, debt_bytes);
    ledger->measured_given_count = SEEN(heap_view(accounts->heap), ledger->given_count);
    ledger->has_large_loan = false;
    ledger->gift_bytes = 0;
}

/* An audit that began after the snapshot has the newer estimate. */
static void publish(struct accounts *accounts, const struct mark_phase *phase) {
    const struct snapshot *view = heap_view(accounts->heap);
    struct custodian *custodian = owner_of(phase);
    struct ledger *ledger = ledger_of(custodian);
    custodian->peak_bytes = size_max(custodian->peak_bytes, phase->charge_bytes);
    if (custodian->is_shut_down)
        return;
    size_t estimate_bytes = SEEN(view, ledger->estimate_bytes);
    custodian_set_unmeasured(custodian, false);
    custodian->charge_bytes = phase->charge_bytes;
    ledger->own_bytes = phase->bytes;
    if (ledger->audit_count == SEEN(view, ledger->audit_count))
        measure_set_estimate(accounts, ledger, phase->charge_bytes, estimate_bytes,
                             SEEN(view, ledger->debt_bytes));
    ledger->tenured_before_collection = ledger->tenured_bytes;
}

/* MAKER is about to be collected, so its nearest surviving ancestor takes on its areas. */
static void bequeath_areas(struct accounts *accounts, struct custodian *maker) {
    while (!list_is_empty(&maker->areas)) {
        struct custodian *heir = maker;
        while (!measure_is_anchored(accounts, heir))
            heir = heir->parent;
        area_adopt(accounts->heap, &heir->areas, object_value(area_of_link(maker->areas.next)));
        heap_poll(accounts->heap, 4);
    }
}

void measure_release(struct accounts *accounts, struct trace *trace) {
    burdens_release_parcels(trace, &accounts->orphans.parcels);
    if (accounts->has_doomed_phase)
        SEEN_FAMILY (at, accounts->heap, accounts->root)
            if (at != accounts->root && seen_is_doomed(accounts->heap, at))
                burdens_release_parcels(trace, &at->parcels);
    EACH_PHASE (i, accounts) {
        const struct mark_phase *phase = children_first(accounts, i);
        struct custodian *at = owner_of(phase);
        fetch_ahead(accounts->phases_in_use, i + AHEAD, accounts->phase_count);
        burdens_release_parcels(trace, &at->parcels);
        if (ledger_of(at)->is_billed && !phase->has_cross_edges && !phase->is_put_off)
            publish(accounts, phase);
        if (measure_is_anchored(accounts, at))
            continue;
        bequeath_areas(accounts, at);
        if (!at->is_shut_down)
            custodian_detach(accounts, at);
    }
}

static bool has_bound(const struct ledger *ledger) {
    return ledger->least_memory_limit != NO_LIMIT || ledger->least_soft_limit != NO_LIMIT ||
           ledger->pool_bytes != NO_LIMIT;
}

/* What a phase has marked itself is no more than its charge, and its estimate stays no less. A
 * guest that is behind has not run since, so what has been found for it by now is still good. */
bool measure_is_within_ration(struct accounts *accounts, struct sharing_ration *ration,
                              struct mark_phase *phase) {
    const struct lane *lane = accounts->heap->lane;
    struct custodian *custodian = owner_of(phase);
    const struct custodian *guest = custodian_guest(custodian);
    if (guest == NULL || guest == custodian || !lane->has_yielded)
        return true;
    const struct ledger *ledger = ledger_of(guest);
    if (guest != ration->guest)
        *ration = (struct sharing_ration){ration->least_work, guest, lane->work,
                                          .was_behind = ledger->unmeasured_count != 0};
    if (!ration->was_behind &&
        lane->work - ration->start_work <=
            ration->least_work + (ledger->estimate_bytes + ledger->debt_bytes) / RATION_BYTES)
        return true;
    if (has_bound(ledger_of(custodian)) && ration->exempt_count < MOST_EXEMPT &&
        (!ration->was_behind || ledger_of(custodian)->is_unmeasured)) {
        ration->exempt_count++;
        return true;
    }
    phase->is_put_off = true;
    if (!ration->was_behind) {
        custodian->charge_bytes = phase->charge_bytes;
        custodian_set_unmeasured(custodian, true);
    }
    return false;
}

static void audit_sharer(struct accounts *accounts, struct mark_phase *phase) {
    struct custodian *custodian = owner_of(phase);
    struct trace trace;
    uint64_t start = accounts_clock(accounts);
    audit_begin_exact(accounts, &trace, custodian);
    audit_end(accounts, &trace, custodian, trace.bytes);
    phase->charge_bytes = trace.bytes + ledger_of(custodian)->burden_bytes;
    accounts->sharing.nanoseconds += accounts_clock(accounts) - start;
}

void measure_conclude(struct accounts *accounts, void (*on_audit)(struct accounts *accounts)) {
    struct sharing_ration ration = {.least_work = LEAST_AUDIT_RATION};
    EACH_PHASE (i, accounts) {
        struct mark_phase *phase = &accounts->phases_in_use[i];
        if (!phase->has_cross_edges || !ledger_of(owner_of(phase))->is_billed)
            continue;
        if (!custodian_is_doomed(owner_of(phase))) {
            if (!measure_is_within_ration(accounts, &ration, phase))
                continue;
            audit_sharer(accounts, phase);
            on_audit(accounts);
        }
        publish(accounts, phase);
    }
    custodian_return_phases(accounts);
}

/* Children may share data, so their charges can add up to more than their parent's. */
void measure_overlaps(struct accounts *accounts) {
    SEEN_FAMILY (at, accounts->heap, accounts->root) {
        struct ledger *ledger = ledger_of(at);
        size_t children_bytes = 0;
        SEEN_EACH (link, accounts->heap, &at->children)
            if (!custodian_is_doomed(custodian_of_sibling(link)))
                children_bytes += ledger_of(custodian_of_sibling(link))->estimate_bytes;
        ledger->own_bytes = size_max(ledger->own_bytes,
                                     size_sub_saturating(ledger->estimate_bytes, children_bytes));
        ledger->overlap_bytes =
            size_sub_saturating(ledger->own_bytes + children_bytes, ledger->estimate_bytes);
    }
}
