#include "account/tree/ledger.h"
#include "account/tree/parcel.h"
#include "account/tree/quota.h"
#include "account/tree/sponsor.h"
#include "data/construct.h"
#include "gc/trace.h"
#include "object/primitive.h"

#include <stdlib.h>

/* Two for each custodian and the newcomer, as any may be a call; and two for nobody's objects. */
static bool reserve_phase(struct accounts *accounts) {
    if (2 * accounts->custodian_count + 4 <= accounts->phase_capacity)
        return true;
    size_t capacity = accounts->phase_capacity * 3 / 2 + 16;
    struct mark_phase *phases = realloc(accounts->phases, capacity * sizeof *phases);
    if (phases == NULL)
        return false;
    accounts->phases = phases;
    accounts->phase_capacity = capacity;
    return true;
}

static void adopt(struct custodian *parent, struct custodian *child) {
    assert(!parent->is_shut_down && parent->depth <= CUSTODIAN_MAX_DEPTH);
    child->parent = parent;
    list_append(&parent->children, &child->sibling);
    child->depth = parent->depth + 1;
    child->reason = custodian_is_doomed(parent) ? SHUTDOWN_PARENT : SHUTDOWN_NONE;
    child->guest.capabilities = parent->guest.capabilities;
    child->guest.integer_bits = parent->guest.integer_bits;
    child->sandbox = parent->sandbox;
}

value custodian_new(struct accounts *accounts, struct custodian *parent) {
    value kept = parent != NULL ? object_value(parent) : VALUE_FALSE;
    ROOT(accounts->heap, kept);
    size_t length =
        object_length_for(TYPE_CUSTODIAN, sizeof(struct custodian) + sizeof(struct ledger));
    value object = heap_allocate_pinned(accounts->heap, TYPE_CUSTODIAN, length);
    if (is_failure(object) || !reserve_phase(accounts))
        return VALUE_FAILURE;
    struct custodian *custodian = as_custodian(object);
    custodian->limits = VALUE_FALSE;
    custodian->boxes = custodian->guest_values.top_level = custodian->guest_values.content =
        VALUE_FALSE;
    custodian->guest_values.identities = VALUE_FALSE;
    custodian->guest_values.grants = VALUE_NULL;
    custodian->priority_level = custodian->ranking = VALUE_FALSE;
    custodian->weight = custodian->own_weight = 1;
    list_init(&custodian->children);
    list_init(&custodian->sibling);
    list_init(&custodian->resources);
    list_init(&custodian->areas);
    list_init(&ledger_of(custodian)->suspicion);
    list_init(&custodian->parcels);
    custodian->number = accounts->custodians_made++;
    custodian->guest.capabilities = CAP_ALL;
    custodian->guest.integer_bits = custodian->guest.memory_bytes = SIZE_MAX;
    ledger_of(custodian)->handle_limit = UINT32_MAX;
    ledger_of(custodian)->pool_bytes = NO_LIMIT;
    if (parent != NULL)
        adopt(parent, custodian);
    ledger_clear_limits(ledger_of(custodian));
    heap_pin_root(object, true);
    accounts->custodian_count++;
    return object;
}

bool custodian_contains(const struct custodian *outer, const struct custodian *inner) {
    while (inner != NULL && inner->depth > outer->depth)
        inner = inner->parent;
    return inner == outer;
}

value custodian_sandboxes(struct heap *heap, const struct custodian *custodian) {
    value list = VALUE_NULL;
    for (const struct custodian *at = custodian->sandbox; at != NULL && !is_failure(list);
         at = at->parent->sandbox)
        list = pair_new(heap, object_value(at), list);
    return list;
}

struct custodian *custodian_next_beside(const struct custodian *top, struct custodian *at) {
    for (; at != top; at = at->parent)
        if (at->sibling.next != &at->parent->children)
            return custodian_of_sibling(at->sibling.next);
    return NULL;
}

struct custodian *custodian_next_down(const struct custodian *top, struct custodian *at) {
    return list_is_empty(&at->children) ? custodian_next_beside(top, at)
                                        : custodian_of_sibling(at->children.next);
}

struct custodian *custodian_first_up(struct custodian *top) {
    while (!list_is_empty(&top->children))
        top = custodian_of_sibling(top->children.next);
    return top;
}

struct custodian *custodian_next_up(const struct custodian *top, struct custodian *at) {
    if (at == top)
        return NULL;
    return at->sibling.next == &at->parent->children
               ? at->parent
               : custodian_first_up(custodian_of_sibling(at->sibling.next));
}

void custodian_note_peak(struct custodian *custodian, size_t bytes) {
    for (; custodian != NULL; custodian = custodian->parent)
        custodian->peak_bytes = size_max(custodian->peak_bytes, bytes);
}

void custodian_add_resource(struct accounts *accounts, struct custodian *custodian,
                            struct resource *resource, const struct resource_kind *kind,
                            value object) {
    assert(!custodian->is_shut_down);
    (void)accounts;
    *resource = (struct resource){.kind = kind, .custodian = custodian, .object = object};
    list_append(&custodian->resources, &resource->link);
    heap_pin_root(object, kind->is_boundary);
    if (kind->is_handle)
        for (struct custodian *at = custodian; at != NULL; at = at->parent)
            ledger_of(at)->handle_count++;
}

void custodian_remove_resource(struct accounts *accounts, struct resource *resource) {
    (void)accounts;
    if (resource->custodian == NULL)
        return;
    assert(!resource->kind->is_handle || ledger_of(resource->custodian)->handle_count != 0);
    if (resource->kind->is_handle)
        for (struct custodian *at = resource->custodian; at != NULL; at = at->parent)
            ledger_of(at)->handle_count--;
    list_remove(&resource->link);
    heap_unpin_root(resource->object);
    resource->custodian = NULL;
}

value custodian_add_box(struct accounts *accounts, struct custodian *custodian, value content) {
    struct heap *heap = accounts->heap;
    size_t count = ledger_of(custodian)->box_count;
    if (custodian->is_shut_down)
        return fixnum_of(0);
    if (count == 0 || count == object_length(custodian->boxes)) {
        value kept = object_value(custodian);
        ROOT(heap, kept);
        ROOT(heap, content);
        value grown = vector_new(heap, count + count / 2 + 1, VALUE_FALSE);
        if (is_failure(grown))
            return grown;
        for (size_t i = 0; i < count; i++)
            as_vector(grown)->items[i] = as_vector(custodian->boxes)->items[i];
        heap_store(heap, kept, &custodian->boxes, grown);
    }
    heap_store(heap, custodian->boxes, &as_vector(custodian->boxes)->items[count], content);
    return fixnum_of((int64_t)ledger_of(custodian)->box_count++);
}

value custodian_box_content(const struct custodian *custodian, size_t index) {
    return index < ledger_of(custodian)->box_count ? as_vector(custodian->boxes)->items[index]
                                                   : VALUE_FALSE;
}

void custodian_stop(struct accounts *accounts, struct custodian *custodian,
                    struct stop_reason reason) {
    if (custodian_is_doomed(custodian))
        return;
    custodian->fired_limit = reason.fired_limit;
    custodian->fired_at = reason.fired_at;
    custodian_doom(accounts, custodian, reason.reason);
}

void custodian_doom(struct accounts *accounts, struct custodian *custodian,
                    enum shutdown_reason reason) {
    assert(reason != SHUTDOWN_NONE);
    NO_COLLECTION(accounts->heap);
    if (custodian_is_doomed(custodian))
        return;
    for (struct custodian *at = custodian; at != NULL;) {
        if (custodian_is_doomed(at)) {
            at = custodian_next_beside(custodian, at);
        } else {
            at->reason = at == custodian ? reason : SHUTDOWN_PARENT;
            at->cause = at == custodian ? reason : at->parent->cause;
            if (at != custodian && at->sandbox == at && at->cause == SHUTDOWN_EXIT)
                at->cause = SHUTDOWN_REQUESTED; /* its own guest did not exit */
            at->fired_limit = custodian->fired_limit;
            at->fired_at = custodian->fired_at;
            LIST_EACH (link, &at->areas)
                area_disown(area_of_link(link));
            at = custodian_next_down(custodian, at);
        }
    }
    accounts->changes++;
    if (custodian->parent != NULL) { /* what it held may be just what its siblings share */
        struct ledger *above = ledger_of(custodian->parent);
        above->overlap_bytes =
            size_sub_saturating(above->overlap_bytes, ledger_of(custodian)->estimate_bytes);
    }
    ledger_of(custodian)->next_doomed = accounts->doomed;
    accounts->doomed = custodian;
    /* Another custodian's doom can wait for the end of the slice, which must not depend on it. */
    if (accounts_running_is_doomed(accounts)) {
        heap_withdraw_allowance(accounts->heap);
        accounts_cut_slice(accounts);
    }
}

void custodian_detach(struct accounts *accounts, struct custodian *custodian) {
    assert(list_is_empty(&custodian->children) && list_is_empty(&custodian->resources));
    dues_pass_to_parent(accounts, custodian);
    list_remove(&custodian->sibling);
    list_remove(&ledger_of(custodian)->suspicion);
    holdings_forget(accounts->heap, &ledger_of(custodian)->watcher);
    custodian->parent = custodian->sandbox = NULL;
    accounts->custodian_count--;
    if (custodian == accounts->root || custodian == accounts->running)
        heap_pin_root(object_value(custodian), false);
    else
        heap_unpin_root(object_value(custodian));
}

static void shut_down(struct accounts *accounts, struct custodian *custodian) {
    assert(custodian_is_doomed(custodian) && !custodian->is_shut_down);
    NO_COLLECTION(accounts->heap);
    if (accounts->observer != NULL)
        accounts->observer->shutting_down(accounts->observer, custodian);
    if (custodian == accounts->running)
        heap_start_nursery_segment(accounts->heap, NULL);
    custodian->is_shut_down = true;
    while (!list_is_empty(&custodian->resources)) {
        struct resource *resource = CONTAINER_OF(custodian->resources.next, struct resource, link);
        custodian_remove_resource(accounts, resource);
        resource->kind->close(accounts, resource);
    }
    sponsor_end(accounts, custodian);
    quota_release(custodian->guest.written);
    custodian->guest.written = NULL;
    parcel_pass_up(accounts, custodian);
    if (custodian->guest.role != ROLE_LASTING_CHARGED_BOX)
        custodian->guest_values.content = VALUE_FALSE;
    custodian->limits = custodian->boxes = custodian->guest_values.top_level = VALUE_FALSE;
    custodian->guest_values.identities = VALUE_FALSE;
    ledger_of(custodian)->box_count = 0;
    ledger_of(custodian)->heir = custodian->parent;
    custodian->charge_bytes = 0;
    ledger_clear_limits(ledger_of(custodian));
    ledger_of(custodian)->largest_requirement = 0;
    custodian_detach(accounts, custodian);
}

/* TOP may be charged for much that others keep too, but it can have made no more than this. */
static void expect_garbage(struct heap *heap, const struct custodian *top) {
    const struct ledger *ledger = ledger_of(top);
    heap_expect_garbage(
        heap, size_min(ledger->estimate_bytes + ledger->debt_bytes, ledger->tenured_bytes),
        ledger->tenured_bytes - ledger->tenured_before_collection);
}

struct custodian *custodian_shut_down_next(struct accounts *accounts, struct shutdown_walk *walk) {
    while (walk->next == NULL) {
        walk->top = accounts->doomed;
        if (walk->top == NULL)
            return NULL;
        accounts->doomed = ledger_of(walk->top)->next_doomed;
        if (!walk->top->is_shut_down) {
            expect_garbage(accounts->heap, walk->top);
            walk->next = custodian_first_up(walk->top);
        }
    }
    struct custodian *custodian = walk->next;
    walk->next = custodian_next_up(walk->top, custodian);
    shut_down(accounts, custodian);
    return custodian;
}

uint64_t custodian_tenured_bytes(const struct custodian *custodian) {
    return ledger_of(custodian)->tenured_bytes;
}

size_t custodian_debt_bytes(const struct custodian *custodian) {
    return ledger_of(custodian)->debt_bytes;
}

size_t custodian_young_bytes(const struct custodian *custodian) {
    return ledger_of(custodian)->young_bytes;
}

size_t custodian_own_bytes(const struct custodian *custodian) {
    return ledger_of(custodian)->own_bytes;
}

uint32_t custodian_handle_count(const struct custodian *custodian) {
    return ledger_of(custodian)->handle_count;
}

uint64_t custodian_memory_bound(const struct custodian *custodian) {
    return size_min(ledger_of(custodian)->least_memory_limit, ledger_of(custodian)->pool_bytes);
}

bool custodian_has_only_limits(const struct custodian *custodian,
                               const uint64_t limits[USAGE_KINDS]) {
    const struct ledger *ledger = ledger_of(custodian);
    return ledger->handle_limit == UINT32_MAX && ledger->excused[USAGE_STEPS] == 0 &&
           memcmp(ledger->least_usage_limit, limits, sizeof ledger->least_usage_limit) == 0;
}

const char *shutdown_reason_name(enum shutdown_reason reason) {
    static const char *const names[] = {
        [SHUTDOWN_NONE] = NULL,
        [SHUTDOWN_REQUESTED] = "requested",
        [SHUTDOWN_EXIT] = "requested",
        [SHUTDOWN_PARENT] = "parent",
        [SHUTDOWN_MEMORY_LIMIT] = "memory-limit",
        [SHUTDOWN_MEMORY_REQUIREMENT] = "memory-requirement",
        [SHUTDOWN_HEAP_LIMIT] = "heap-limit",
        [SHUTDOWN_EVICTED] = "evicted",
        [SHUTDOWN_CPU_LIMIT] = "cpu-limit",
        [SHUTDOWN_STEP_LIMIT] = "step-limit",
        [SHUTDOWN_TIME_LIMIT] = "time-limit",
        [SHUTDOWN_OUTPUT_LIMIT] = "output-limit",
    };
    return names[reason];
}
