/* availability.c: how much a custodian could hold without losing any of it.
 * As in Walfield and Brinkmann's Algorithm 2, a figure is handed down the tree, and a contender has
 * what is free, its share, and what it could take from those who are over theirs. The paper adds
 * these up, which counts free memory twice. Here they come from one equation, so each byte counts
 * once. Under a parent whose figure is F, a contender of weight W can hold the X at which
 *
 *     X + higher priorities + the sum over its peers of min(held, X * weight / W) = F
 *
 * because until then, whenever the pool is over, someone else exceeds its share by more. */
#include "account/pool/pool.h"
#include "account/pool/pool_usage.h"

#include <math.h>

/* Each step towards X is safe, and nearly always two or three reach it. */
#define MOST_STEPS 16
/* This part is held back, so that whoever takes all of its figure does not tie with a neighbour. */
#define MARGIN_PART 64
#define NEGLIGIBLE_BYTES (16 * KIB)

static size_t held_bytes(const struct custodian *custodian) {
    return custodian_is_doomed(custodian)
               ? 0
               : ledger_of(custodian)->estimate_bytes + ledger_of(custodian)->debt_bytes;
}

uint64_t availability_version(const struct accounts *accounts) {
    return accounts->changes + accounts->heap->collections[COLLECT_FULL] +
           accounts->statistics.audits;
}

void availability_refresh(struct accounts *accounts, const struct custodian *custodian) {
    heap_report_allocation(accounts->heap);
    if (ledger_of(accounts->root)->young_bytes >
        ledger_of(custodian)->young_bytes + NEGLIGIBLE_BYTES)
        accounts_collect(accounts, COLLECT_MINOR);
}

/* All that PARENT's contenders hold, with what they share counted once. */
static size_t used_bytes(const struct custodian *parent, size_t *work) {
    size_t sum = ledger_of(parent)->own_bytes, most = 0;
    LIST_EACH (link, &parent->children) {
        sum += held_bytes(custodian_of_sibling(link));
        most = size_max(most, held_bytes(custodian_of_sibling(link)));
        ++*work;
    }
    return size_max(size_sub_saturating(sum, ledger_of(parent)->overlap_bytes), most);
}

/* A level is bytes held for each unit of weight. */
struct claim {
    int64_t priority;
    /* Peers cannot be pushed below this level: their parent's own roots would be chosen first, and
     * the claimant would go with them. */
    double least_level;
};

/* If CHILD's parent may hold BYTES. */
static struct claim claim_of(const struct custodian *child, size_t bytes) {
    const struct custodian *parent = child->parent;
    struct claim claim = {child->priority, 0};
    if (claim.priority == pool_own_priority(parent) &&
        ledger_of(parent)->own_bytes >=
            size_sub_saturating(bytes, ledger_of(parent)->overlap_bytes) / POOL_SPARED_PART / 2)
        claim.least_level = (double)ledger_of(parent)->own_bytes / parent->own_weight;
    return claim;
}

/* Near some level, the neighbours keep `fixed_bytes` and that level for each unit of `weight`. */
struct resistance {
    double fixed_bytes, weight;
};

static void resist(struct resistance *sum, struct claim claim, const struct custodian *neighbour,
                   double level) {
    double held = (double)held_bytes(neighbour), weight = neighbour->weight;
    if (custodian_is_tenant(neighbour) && neighbour->priority < claim.priority)
        return;
    if (!custodian_is_tenant(neighbour) || neighbour->priority > claim.priority ||
        held / weight <= fmax(level, claim.least_level))
        sum->fixed_bytes += held;
    else if (level < claim.least_level)
        sum->fixed_bytes += claim.least_level * weight;
    else
        sum->weight += weight;
}

/* What CHILD could hold by taking from its neighbours, if its parent may hold BYTES. */
static size_t claimable_bytes(const struct custodian *child, size_t bytes, size_t *work) {
    const struct custodian *parent = child->parent;
    struct claim claim = claim_of(child, bytes);
    /* Evictions do not free what is shared. */
    size_t kept = ledger_of(parent)->own_bytes + ledger_of(parent)->overlap_bytes;
    double room = (double)size_sub_saturating(bytes, kept), level = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        struct resistance sum = {0, child->weight};
        LIST_EACH (link, &parent->children) {
            if (custodian_of_sibling(link) != child)
                resist(&sum, claim, custodian_of_sibling(link), level);
            ++*work;
        }
        double next = (room - sum.fixed_bytes) / sum.weight;
        if (next <= level)
            break;
        level = level < claim.least_level ? fmin(next, claim.least_level) : next;
    }
    return (size_t)fmin(level * child->weight, room);
}

struct figure {
    size_t pooled_bytes;  /* beyond this, a pool would choose it */
    size_t limited_bytes; /* and beyond this a limit or requirement would fire, or SIZE_MAX */
};

static struct figure within_own_bounds(struct figure figure, const struct ledger *ledger) {
    if (ledger->least_memory_limit != NO_LIMIT)
        figure.limited_bytes =
            size_min(figure.limited_bytes,
                     size_sub_saturating(ledger->least_memory_limit, ledger->largest_requirement));
    if (ledger->pool_bytes == NO_LIMIT)
        return figure;
    figure.pooled_bytes = size_min(figure.pooled_bytes, ledger->pool_bytes);
    /* Under a pool that stays clear of the limits, only the pool matters. */
    if (ledger->pool_bytes + size_max(ledger->pool_bytes / 8, 256 * KIB) <= figure.limited_bytes)
        figure.limited_bytes = SIZE_MAX;
    return figure;
}

static struct figure hand_down(struct figure above, const struct custodian *child, size_t *work) {
    size_t others = size_sub_saturating(used_bytes(child->parent, work), held_bytes(child));
    struct figure figure = {SIZE_MAX, SIZE_MAX};
    if (above.limited_bytes != SIZE_MAX)
        figure.limited_bytes = size_sub_saturating(above.limited_bytes, others);
    if (above.pooled_bytes == SIZE_MAX)
        return figure;
    figure.pooled_bytes = size_max(size_sub_saturating(above.pooled_bytes, others),
                                   claimable_bytes(child, above.pooled_bytes, work));
    /* If its parent would go before the pool looked inside CHILD, nobody there can take more. */
    if ((double)figure.pooled_bytes / child->weight <=
        claim_of(child, above.pooled_bytes).least_level)
        figure.limited_bytes = size_min(figure.limited_bytes, figure.pooled_bytes);
    return figure;
}

size_t availability_of(struct accounts *accounts, const struct custodian *custodian, size_t *work) {
    size_t heap_bytes = size_min(heap_limit_bytes(accounts->heap), remote_ceiling(accounts));
    if (custodian_is_doomed(custodian))
        return 0;
    if (accounts->policy == POLICY_OFF)
        return size_sub_saturating(heap_bytes, heap_bytes_in_use(accounts->heap));
    const struct custodian *path[CUSTODIAN_MAX_DEPTH + 2];
    size_t count = 0;
    for (; custodian->parent != NULL && count < COUNT_OF(path); custodian = custodian->parent)
        path[count++] = custodian;

    /* The heap limit is a pool for the root's children, and a limit for what is inside each. */
    const struct ledger *root = ledger_of(accounts->root);
    size_t required = root->largest_requirement;
    struct figure heap = {heap_bytes,
                          required != 0 ? size_sub_saturating(heap_bytes, required) : SIZE_MAX};
    struct figure figure = within_own_bounds((struct figure){SIZE_MAX, SIZE_MAX}, root);
    if (count != 0) {
        heap = hand_down(heap, path[count - 1], work);
        figure = hand_down(figure, path[count - 1], work);
    }
    figure.limited_bytes =
        size_min(figure.limited_bytes, size_min(heap.pooled_bytes, heap.limited_bytes));
    while (count != 0) {
        figure = within_own_bounds(figure, ledger_of(path[--count]));
        if (count != 0)
            figure = hand_down(figure, path[count - 1], work);
    }
    size_t bytes = size_min(figure.pooled_bytes, figure.limited_bytes);
    return bytes - bytes / MARGIN_PART;
}
