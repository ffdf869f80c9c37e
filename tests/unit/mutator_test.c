/* A seeded random program works on the heap and on a model of it in plain C, and the two must
 * stay the same graph whatever the collector does. */
#include "data/symbol.h"
#include "gc/weak.h"
#include "heap_support.h"

#include <stdio.h>
#include <stdlib.h>

#define REGISTERS 24
#define MOST_NODES 4096
#define FIELDS 4
#define NOTHING (-1)

enum kind {
    PAIR,
    LITERAL,
    VECTOR,
    LARGE_VECTOR,
    PINNED,
    BYTES,
    SYMBOL,
    WEAK_BOX,
    EPHEMERON,
    KINDS
};

static const size_t field_counts[KINDS] = {
    [PAIR] = 2,   [LITERAL] = 3,  [VECTOR] = FIELDS, [LARGE_VECTOR] = FIELDS,
    [PINNED] = 2, [WEAK_BOX] = 1, [EPHEMERON] = 2};

struct node {
    enum kind kind;
    int fields[FIELDS];
    size_t length;
    bool is_alive;
    value found; /* by the latest comparison, or 0 */
};

struct mutator {
    struct heap heap;
    uint64_t random;
    value registers[REGISTERS];
    int held[REGISTERS];
    struct node nodes[MOST_NODES];
    int node_count;
};

static bool is_weak(const struct node *node) {
    return node->kind == WEAK_BOX || node->kind == EPHEMERON;
}

/* A vector's fields are spread over its length. */
static value *field_slot(const struct node *node, value object, size_t field) {
    bool is_spread = node->kind == VECTOR || node->kind == LARGE_VECTOR;
    return slot_of(object, is_spread ? field * (node->length - 1) / (FIELDS - 1) : field);
}

static size_t symbol_name(int number, char name[static 16]) {
    return (size_t)snprintf(name, 16, "s%d", number);
}

static value new_object(struct mutator *m, struct node *node, int number) {
    struct heap *heap = &m->heap;
    char name[16];
    switch (node->kind) {
    case PAIR:
        return pair_new(heap, 0, 0);
    case LITERAL:
        return literal_pair_new(heap, 0, 0, 0, position_of(7, 7));
    case VECTOR:
        return vector_new(heap, node->length = FIELDS + random_below(&m->random, 90), 0);
    case LARGE_VECTOR:
        return vector_new(heap, node->length = 1000 + random_below(&m->random, 9000), 0);
    case PINNED:
        return heap_allocate_pinned(heap, TYPE_VECTOR, 2);
    case BYTES:
        return object_new(heap, TYPE_BYTEVECTOR, node->length = random_below(&m->random, 9000));
    case SYMBOL:
        return symbol_intern(heap, name, symbol_name(number, name));
    case WEAK_BOX:
        return weak_box_new(heap, 0);
    default:
        return ephemeron_new(heap, 0, 0);
    }
}

static void allocate(struct mutator *m, size_t to) {
    int number = m->node_count++;
    struct node *node = &m->nodes[number];
    node->kind = (enum kind)random_below(&m->random, KINDS);
    value object = must(new_object(m, node, number));
    if (node->kind == BYTES)
        memset(as_bytevector(object)->bytes, number, node->length);
    for (size_t i = 0; i < field_counts[node->kind]; i++) {
        size_t from = random_below(&m->random, REGISTERS);
        *field_slot(node, object, i) = m->registers[from];
        node->fields[i] = m->held[from];
    }
    m->registers[to] = object;
    m->held[to] = number;
}

static bool revive(struct mutator *m, int number) {
    if (number == NOTHING || m->nodes[number].is_alive)
        return false;
    return m->nodes[number].is_alive = true;
}

static bool is_alive(const struct mutator *m, int number) {
    return number == NOTHING || m->nodes[number].is_alive;
}

static void find_living(struct mutator *m) {
    for (int i = 0; i < m->node_count; i++)
        m->nodes[i].is_alive = false;
    for (size_t i = 0; i < REGISTERS; i++)
        revive(m, m->held[i]);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = m->node_count - 1; i >= 0; i--) {
            const struct node *node = &m->nodes[i];
            if (!node->is_alive || (is_weak(node) && !is_alive(m, node->fields[0])))
                continue;
            for (size_t field = 0; field < field_counts[node->kind]; field++)
                changed |= revive(m, node->fields[field]);
        }
    }
}

static void check_contents(struct mutator *m, int number, value object) {
    const struct node *node = &m->nodes[number];
    char name[16];
    if (node->kind == SYMBOL)
        assert_true(symbol_find(&m->heap, name, symbol_name(number, name)) == object);
    if (node->length != 0)
        assert_int_equal(object_length(object), node->length);
    if (node->kind == BYTES)
        for (size_t i = 0; i < node->length; i += 61)
            assert_int_equal(as_bytevector(object)->bytes[i], (uint8_t)number);
}

static void compare_from(struct mutator *m, int number, value object, bool is_exact) {
    assert_int_equal(number == NOTHING, !is_pointer(object));
    if (number == NOTHING)
        return;
    struct node *node = &m->nodes[number];
    if (node->found != 0) {
        assert_true(node->found == object);
        return;
    }
    node->found = object;
    check_contents(m, number, object);
    if (is_weak(node)) {
        bool is_cleared = *slot_of(object, 0) == VALUE_ABSENT;
        if (node->fields[0] != NOTHING && (is_cleared || is_exact))
            assert_int_equal(is_cleared, !is_alive(m, node->fields[0]));
        if (is_cleared)
            node->fields[0] = node->fields[1] = NOTHING;
    }
    for (size_t i = 0; i < field_counts[node->kind]; i++)
        compare_from(m, node->fields[i], *field_slot(node, object, i), is_exact);
}

/* Just after a full collection, weak slots must be cleared exactly when the model says so. */
static void compare(struct mutator *m, bool is_exact) {
    find_living(m);
    for (int i = 0; i < m->node_count; i++)
        m->nodes[i].found = 0;
    for (size_t i = 0; i < REGISTERS; i++)
        compare_from(m, m->held[i], m->registers[i], is_exact);
    char name[16];
    for (int i = 0; is_exact && i < m->node_count; i++)
        if (m->nodes[i].kind == SYMBOL && !m->nodes[i].is_alive)
            assert_true(symbol_find(&m->heap, name, symbol_name(i, name)) == VALUE_FALSE);
}

static void load_or_store(struct mutator *m, size_t holder, size_t other) {
    if (m->held[holder] == NOTHING || field_counts[m->nodes[m->held[holder]].kind] == 0)
        return;
    struct node *node = &m->nodes[m->held[holder]];
    size_t field = random_below(&m->random, field_counts[node->kind]);
    value *slot = field_slot(node, m->registers[holder], field);
    if (!is_weak(node) && one_in(&m->random, 2)) {
        heap_store(&m->heap, m->registers[holder], slot, m->registers[other]);
        node->fields[field] = m->held[other];
    } else if (*slot != VALUE_ABSENT) {
        m->registers[other] = *slot;
        m->held[other] = node->fields[field];
    }
}

static void run(uint64_t seed, struct heap_options options, int allocations) {
    struct mutator *m = calloc(1, sizeof *m);
    assert_non_null(m);
    m->random = seed;
    options.verify = true;
    assert_true(heap_init(&m->heap, &options));
    for (size_t i = 0; i < REGISTERS; i++)
        m->held[i] = NOTHING;
    {
        ROOT_SLOTS(&m->heap, root, m->registers, REGISTERS);
        while (m->node_count < allocations) {
            size_t first = random_below(&m->random, REGISTERS);
            size_t second = random_below(&m->random, REGISTERS);
            if (one_in(&m->random, 400)) {
                enum collection kind = (enum collection)random_below(&m->random, COLLECTION_KINDS);
                heap_collect(&m->heap, kind);
                compare(m, kind == COLLECT_FULL);
            } else if (one_in(&m->random, 3)) {
                allocate(m, first);
            } else {
                load_or_store(m, first, second);
            }
        }
        compare(m, false);
    }
    heap_destroy(&m->heap);
    free(m);
}

static void test_heap_matches_model(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++)
        run(seed, (struct heap_options){.nursery_bytes = 64 * KIB}, MOST_NODES);
}

static void test_heap_matches_model_when_mark_stack_overflows(void **state) {
    (void)state;
    for (uint64_t seed = 100; seed < 108; seed++)
        run(seed, (struct heap_options){.nursery_bytes = 64 * KIB, .mark_stack_entries = 1},
            MOST_NODES);
}

static void test_heap_matches_model_under_stress(void **state) {
    (void)state;
    for (uint64_t seed = 200; seed < 206; seed++)
        run(seed, (struct heap_options){.nursery_bytes = 64 * KIB, .stress_period = 1 + seed % 3},
            1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_heap_matches_model),
        cmocka_unit_test(test_heap_matches_model_when_mark_stack_overflows),
        cmocka_unit_test(test_heap_matches_model_under_stress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
