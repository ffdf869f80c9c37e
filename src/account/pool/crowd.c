#include "account/pool/crowd.h"

#include "account/pool/pool_usage.h"

#include <stdlib.h>

/* A ranked child. The last to give way comes first. */
struct member {
    int64_t priority;
    double level;
    double weight; /* with that of the peers after it */
    size_t bytes;  /* of all that come before it, and of the unranked */
};

struct crowd {
    struct crowd *next;
    value parent;
    struct kept_values kept;
    uint64_t start_gains; /* see gains_of */
    size_t start_bytes;   /* the parent's, which shows what its sandboxes are handed */
    size_t most_bytes, count;
    struct member members[]; /* and one more, for its `bytes` */
};

bool crowd_is_ranked(const struct custodian *custodian) {
    return custodian_is_tenant(custodian) && custodian->parent != custodian->sandbox;
}

const struct crowd *crowd_of(const struct accounts *accounts, const struct custodian *parent) {
    const struct crowd *crowd = accounts->crowds;
    while (crowd != NULL && crowd->parent != object_value(parent))
        crowd = crowd->next;
    return crowd;
}

/* A new share may protect all that its custodian holds, so that counts as a gain too. */
static uint64_t gains_of(const struct accounts *accounts, const struct custodian *parent) {
    return ledger_of(parent)->tenured_bytes + accounts->reranked_bytes;
}

size_t crowd_growth_bytes(const struct accounts *accounts, const struct crowd *crowd) {
    const struct custodian *parent = as_custodian(crowd->parent);
    return size_max(gains_of(accounts, parent) - crowd->start_gains,
                    size_sub_saturating(crowd_held_bytes(parent), crowd->start_bytes));
}

size_t crowd_sum_bytes(const struct accounts *accounts, const struct crowd *crowd) {
    return crowd->members[crowd->count].bytes + crowd_growth_bytes(accounts, crowd);
}

size_t crowd_most_bytes(const struct accounts *accounts, const struct crowd *crowd) {
    return crowd->most_bytes + crowd_growth_bytes(accounts, crowd);
}

static int compare_members(const void *a, const void *b) {
    const struct member *left = a, *right = b;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return left->level < right->level ? -1 : left->level > right->level;
}

struct resistance crowd_resistance(const struct accounts *accounts, const struct crowd *crowd,
                                   const struct custodian *claimant, double level) {
    struct member key = {.priority = claimant->priority, .level = level / claimant->weight};
    size_t first = 0;
    for (size_t end = crowd->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_members(&crowd->members[middle], &key) <= 0)
            first = middle + 1;
        else
            end = middle;
    }
    const struct member *next = &crowd->members[first];
    return (struct resistance){
        (double)(next->bytes + crowd_growth_bytes(accounts, crowd)),
        1 + (next->priority == key.priority ? next->weight / claimant->weight : 0)};
}

/* Lists PARENT's ranked children, each with its own bytes and weight, and returns what the others
 * hold. */
static size_t list_members(struct heap *heap, struct crowd *crowd, struct custodian *parent) {
    size_t unranked_bytes = 0;
    SEEN_EACH (link, heap, &parent->children) {
        const struct custodian *child = custodian_of_sibling(link);
        size_t bytes = crowd_held_bytes(child);
        heap_poll(heap, 4);
        crowd->most_bytes = size_max(crowd->most_bytes, bytes);
        if (bytes != 0 && crowd_is_ranked(child))
            crowd->members[crowd->count++] = (struct member){
                child->priority, (double)bytes / child->weight, child->weight, bytes};
        else
            unranked_bytes += bytes;
    }
    return unranked_bytes;
}

static void add_up(struct heap *heap, struct crowd *crowd, size_t bytes) {
    struct member *members = crowd->members;
    members[crowd->count] = (struct member){0};
    for (size_t i = 0; i <= crowd->count; i++, heap_poll(heap, 1)) {
        bytes += members[i].bytes;
        members[i].bytes = bytes - members[i].bytes;
    }
    for (size_t i = crowd->count; i-- > 0; heap_poll(heap, 1))
        if (members[i].priority == members[i + 1].priority)
            members[i].weight += members[i + 1].weight;
}

static void drop(struct crowd **place) {
    struct crowd *crowd = *place;
    *place = crowd->next;
    list_remove(&crowd->kept.link);
    free(crowd);
}

bool crowd_summarize(struct accounts *accounts, struct custodian *parent) {
    struct heap *heap = accounts->heap;
    assert(heap->lane->index == LANE_MAIN && heap->lane->snapshot.depth == 0);
    SNAPSHOT(heap);
    struct crowd head = {.parent = object_value(parent),
                         .start_gains = gains_of(accounts, parent),
                         .start_bytes = crowd_held_bytes(parent)};
    size_t count = 0;
    SEEN_EACH (link, heap, &parent->children)
        count++;
    struct crowd *crowd = malloc(sizeof *crowd + (count + 1) * sizeof(struct member));
    if (crowd == NULL)
        return false;
    *crowd = head;
    size_t unranked_bytes = list_members(heap, crowd, parent);
    large_table_sort(heap->lane, crowd->members, crowd->count, sizeof(struct member),
                     compare_members);
    add_up(heap, crowd, unranked_bytes);
    struct crowd **place = &accounts->crowds;
    while (*place != NULL && (*place)->parent != crowd->parent)
        place = &(*place)->next;
    if (*place != NULL)
        drop(place);
    heap_keep(heap, &crowd->kept, &crowd->parent, 1);
    crowd->next = *place;
    *place = crowd;
    return true;
}

void crowds_renew(struct accounts *accounts) {
    for (struct crowd **place = &accounts->crowds; *place != NULL;) {
        struct custodian *parent = as_custodian((*place)->parent);
        if (custodian_is_crowded(parent) && crowd_summarize(accounts, parent))
            place = &(*place)->next;
        else
            drop(place);
    }
}

void crowds_free(struct accounts *accounts) {
    while (accounts->crowds != NULL)
        drop(&accounts->crowds);
}
