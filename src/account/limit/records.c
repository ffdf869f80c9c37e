#include "account/limit/records.h"

#include "data/construct.h"

#define TRIMMED_AT_ONCE 8

/* A slot that has a record, or #f. */
struct place {
    value holder, *slot;
};

static struct place top_of(value set) {
    return (struct place){set, &as_limit_set(set)->tightest};
}

static struct place below(value record, uint64_t bits) {
    return (struct place){record, &as_limit(record)->below[bits & 1]};
}

static void put(struct heap *heap, struct place place, value record) {
    heap_store(heap, place.holder, place.slot, record);
}

static uint64_t key_of(value record) {
    return (uint64_t)fixnum_value(as_limit(record)->key);
}

/* Of equals, the newer custodian goes first, so that a child gets its own reason. */
static bool is_tighter(int kind, value a, value b) {
    uint64_t left = limit_amount(as_limit(a)), right = limit_amount(as_limit(b));
    return left != right ? (left < right) != (kind == LIMIT_REQUIREMENT) : key_of(a) > key_of(b);
}

static struct place find(value set, uint64_t key) {
    struct place place = top_of(set);
    for (uint64_t bits = key; *place.slot != VALUE_FALSE && key_of(*place.slot) != key; bits >>= 1)
        place = below(*place.slot, bits);
    return place;
}

/* RECORD takes the place of the first on its way that is looser, which goes on in its stead. */
static void insert(struct heap *heap, value set, value record) {
    struct place place = top_of(set);
    for (unsigned depth = 0; *place.slot != VALUE_FALSE; depth++) {
        value other = *place.slot;
        if (is_tighter(limit_set_kind(as_limit_set(set)), record, other)) {
            for (uint64_t side = 0; side < 2; side++)
                put(heap, below(record, side), *below(other, side).slot);
            put(heap, place, record);
            record = other;
        }
        place = below(*place.slot, key_of(record) >> depth);
    }
    for (uint64_t side = 0; side < 2; side++)
        put(heap, below(record, side), VALUE_FALSE);
    put(heap, place, record);
}

/* The tighter of the two below moves up, and so on down. */
static void remove_at(struct heap *heap, int kind, struct place place) {
    value two[2];
    memcpy(two, as_limit(*place.slot)->below, sizeof two);
    while (two[0] != VALUE_FALSE || two[1] != VALUE_FALSE) {
        bool side =
            two[0] == VALUE_FALSE || (two[1] != VALUE_FALSE && is_tighter(kind, two[1], two[0]));
        value risen = two[side], other = two[!side];
        memcpy(two, as_limit(risen)->below, sizeof two);
        put(heap, place, risen);
        put(heap, below(risen, !side), other);
        place = below(risen, side);
    }
    put(heap, place, VALUE_FALSE);
}

value records_of_kind(const struct custodian *custodian, int kind) {
    value set = custodian->limits;
    while (set != VALUE_FALSE && limit_set_kind(as_limit_set(set)) != kind)
        set = as_limit_set(set)->next;
    return set;
}

value records_find(const struct custodian *custodian, int kind, uint64_t key) {
    value set = records_of_kind(custodian, kind);
    return set != VALUE_FALSE ? *find(set, key).slot : VALUE_FALSE;
}

static value set_for(struct heap *heap, struct custodian *custodian, int kind) {
    value set = records_of_kind(custodian, kind);
    if (set != VALUE_FALSE)
        return set;
    set = vector_new(heap, sizeof(struct limit_set) / sizeof(value) - 1, VALUE_FALSE);
    if (is_failure(set))
        return set;
    as_limit_set(set)->kind = fixnum_of(kind);
    as_limit_set(set)->next = custodian->limits;
    heap_store(heap, object_value(custodian), &custodian->limits, set);
    return set;
}

/* The first of each amount can be found by that. */
static uint64_t soft_key(struct custodian *custodian, uint64_t amount,
                         const struct custodian *stop) {
    value first = records_find(custodian, LIMIT_SOFT, amount);
    return first == VALUE_FALSE || limit_is_spent(custodian, first) ? amount : ~stop->number;
}

bool records_add(struct heap *heap, struct custodian *custodian, int kind, uint64_t amount,
                 struct custodian *stop) {
    uint64_t key = kind == LIMIT_SOFT ? soft_key(custodian, amount, stop) : stop->number;
    value fields[] = {fixnum_of((int64_t)key), fixnum_of((int64_t)amount),
                      stop == custodian ? VALUE_FALSE : object_value(stop), VALUE_FALSE,
                      VALUE_FALSE};
    value record = object_from(heap, TYPE_VECTOR, fields, COUNT_OF(fields));
    if (is_failure(record))
        return false;
    ROOT(heap, record);
    value set = set_for(heap, custodian, kind);
    if (is_failure(set))
        return false;
    struct place same = find(set, key);
    if (*same.slot != VALUE_FALSE && is_tighter(kind, *same.slot, record))
        return true;
    if (*same.slot != VALUE_FALSE)
        remove_at(heap, kind, same);
    insert(heap, set, record);
    return true;
}

void records_remove_tightest(struct heap *heap, value set) {
    remove_at(heap, limit_set_kind(as_limit_set(set)), top_of(set));
}

void records_trim(struct heap *heap, struct custodian *custodian) {
    struct place link = {object_value(custodian), &custodian->limits};
    for (value set; (set = *link.slot) != VALUE_FALSE;) {
        for (int i = 0; i < TRIMMED_AT_ONCE && limit_is_spent(custodian, *top_of(set).slot); i++)
            records_remove_tightest(heap, set);
        if (*top_of(set).slot == VALUE_FALSE)
            put(heap, link, as_limit_set(set)->next);
        else
            link = (struct place){set, &as_limit_set(set)->next};
    }
}

/* The tree may change at each poll, so the walk keeps only its way from the top: the low DEPTH bits
 * of WAY. A record that is moved behind it is left for the next sweep. */
static void sweep_kind(struct heap *heap, struct custodian *custodian, int kind) {
    uint64_t way = 0;
    unsigned depth = 0;
    for (value set; (set = records_of_kind(custodian, kind)) != VALUE_FALSE; heap_poll(heap, 4)) {
        struct place place = top_of(set);
        for (unsigned i = 0; i < depth && *place.slot != VALUE_FALSE; i++)
            place = below(*place.slot, way >> i);
        if (limit_is_spent(custodian, *place.slot)) {
            remove_at(heap, kind, place);
        } else if (*place.slot != VALUE_FALSE) {
            way &= ~((uint64_t)1 << depth++);
        } else {
            while (depth != 0 && (way >> (depth - 1) & 1) != 0)
                depth--;
            if (depth == 0)
                return;
            way |= (uint64_t)1 << (depth - 1);
        }
    }
}

void records_sweep(struct heap *heap, struct custodian *custodian) {
    for (int kind = 0; kind < LIMIT_KINDS && custodian->limits != VALUE_FALSE; kind++)
        sweep_kind(heap, custodian, kind);
}
