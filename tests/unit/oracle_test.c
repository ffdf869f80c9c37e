/* Builds seeded random heaps and custodian trees, each with a model, and checks the charges against
 * the oracle's: to the byte under `precise`, and by their rules under the blame policies. */
#include "account/measure/measure.h"
#include "copy/area_copy.h"
#include "heap_support.h"
#include "oracle.h"

#include <stdlib.h>

#define FEW_CUSTODIANS 10
#define MANY_CUSTODIANS 200
#define MOST_AREAS 8
#define ROUNDS 3

struct trial {
    struct heap heap;
    struct accounts accounts;
    struct oracle oracle;
    uint64_t seed, random;
    value objects[ORACLE_NODES]; /* roots until the heap is built; then good only if pinned */
    value registers[ORACLE_EDGES];
};

struct plan {
    enum policy policy;
    size_t most_custodians;
    size_t mark_stack_entries;
    bool forgoes_side_tables;
};

static void close_resource(struct accounts *accounts, struct resource *resource) {
    (void)accounts;
    assert_null(resource->custodian);
}

static const struct resource_kind thread_kind = {.close = close_resource, .is_boundary = true};
static const struct resource_kind port_kind = {.close = close_resource, .is_handle = true};

static int pick(struct trial *t, int bound) {
    return (int)random_below(&t->random, (size_t)bound);
}

static struct custodian *custodian_at(const struct trial *t, int node) {
    return as_custodian(t->objects[node]);
}

static size_t size_of(const struct heap *heap, value object) {
    const value *address = area_or_object(heap, value_address(object));
    return span_object_charge(span_of(address), address);
}

static struct resource *resource_in(value object) {
    return (struct resource *)(slot_of(object, 0) + object_slots(value_address(object)).count);
}

static value new_resource(struct trial *t, struct oracle_node *node) {
    bool is_thread = node->kind == NODE_THREAD;
    value object = must(heap_allocate_pinned(&t->heap, is_thread ? TYPE_THREAD : TYPE_PORT,
                                             sizeof(struct resource)));
    node->owner = pick(t, t->oracle.custodian_count);
    custodian_add_resource(&t->accounts, custodian_at(t, node->owner), resource_in(object),
                           is_thread ? &thread_kind : &port_kind, object);
    return object;
}

static value new_plain(struct trial *t) {
    if (one_in(&t->random, 2))
        return pair_new(&t->heap, 0, 0);
    if (one_in(&t->random, 3))
        return object_new(&t->heap, TYPE_BYTEVECTOR, random_below(&t->random, 10000));
    return vector_new(&t->heap, random_below(&t->random, one_in(&t->random, 10) ? 1500 : 12), 0);
}

static value new_object(struct trial *t, int number) {
    struct oracle_node *node = &t->oracle.nodes[number];
    switch (node->kind) {
    case NODE_CUSTODIAN:
        if (number == 0)
            return object_value(t->accounts.root);
        node->owner = one_in(&t->random, 3) ? number - 1 : pick(t, 1 + pick(t, number));
        return custodian_new(&t->accounts, custodian_at(t, node->owner));
    case NODE_THREAD:
    case NODE_PORT:
        return new_resource(t, node);
    case NODE_WEAK_BOX:
        return weak_box_new(&t->heap, 0);
    case NODE_EPHEMERON:
        return ephemeron_new(&t->heap, 0, 0);
    case NODE_WILL:
        return will_new(&t->heap, 0, 0, 0);
    default:
        return new_plain(t);
    }
}

static void make_nodes(struct trial *t) {
    static const enum node_kind odd_kinds[] = {NODE_THREAD,   NODE_THREAD,    NODE_PORT,
                                               NODE_WILL,     NODE_EPHEMERON, NODE_WEAK_BOX,
                                               NODE_EPHEMERON};
    size_t oddness = 2 + random_below(&t->random, 6);
    for (int i = 0; i < t->oracle.node_count; i++) {
        struct oracle_node *node = &t->oracle.nodes[i];
        node->kind = i < t->oracle.custodian_count ? NODE_CUSTODIAN
                     : one_in(&t->random, oddness) ? odd_kinds[pick(t, COUNT_OF(odd_kinds))]
                                                   : NODE_PLAIN;
        node->owner = NOBODY;
        for (int edge = 0; edge < ORACLE_EDGES; edge++)
            node->edges[edge] = NOBODY;
        t->objects[i] = must(new_object(t, i));
        if (one_in(&t->random, 100))
            heap_collect_governed(&t->heap, (enum collection)pick(t, COLLECTION_KINDS));
    }
}

/* The vector that holds a custodian's boxes becomes one more node. */
static void add_boxes(struct trial *t, int custodian, int targets) {
    int vector = t->oracle.node_count++;
    struct oracle_node *node = &t->oracle.nodes[vector];
    *node = (struct oracle_node){.kind = NODE_PLAIN, .owner = NOBODY};
    for (int i = 0, count = 1 + pick(t, 3); i < ORACLE_EDGES; i++) {
        node->edges[i] = i < count ? pick(t, targets) : NOBODY;
        if (i < count)
            must(custodian_add_box(&t->accounts, custodian_at(t, custodian),
                                   t->objects[node->edges[i]]));
    }
    t->objects[vector] = custodian_at(t, custodian)->boxes;
    t->oracle.nodes[custodian].edges[1] = vector;
    t->oracle.nodes[custodian].has_boxes = true;
}

/* Turns a plain node into a shared list, which may include earlier ones. Its `outside` becomes one
 * more node. */
static void share_node(struct trial *t, int number) {
    struct oracle_node *nodes = t->oracle.nodes;
    int outside = t->oracle.node_count++, edges = 0;
    nodes[outside] = nodes[number];
    value list = must(pair_new(&t->heap, must(new_plain(t)), VALUE_NULL));
    for (int i = 0; i < number && edges < ORACLE_EDGES; i++) {
        if (nodes[i].kind == NODE_AREA && one_in(&t->random, 4)) {
            list = must(pair_new(&t->heap, t->objects[i], list));
            nodes[outside].edges[edges++] = i;
        }
    }
    struct area_outcome outcome;
    value copy = must(area_copy(&t->heap, list, &outcome));
    t->objects[number] = edges == 0 && one_in(&t->random, 2) ? car(copy) : copy;
    t->objects[outside] = as_area(area_or_value(&t->heap, copy))->outside;
    nodes[number].kind = NODE_AREA;
    nodes[number].edges[0] = outside;
    nodes[number].maker = pick(t, t->oracle.custodian_count);
    area_adopt(&t->heap, &custodian_at(t, nodes[number].maker)->areas,
               area_or_value(&t->heap, copy));
}

/* Sparse graphs fall into large trees, and dense ones are nearly all joins and cycles. */
static void make_edges(struct trial *t) {
    int count = t->oracle.node_count, density = 25 + pick(t, 75);
    bool is_local = one_in(&t->random, 2);
    for (int i = 0; i < count; i++)
        if (t->oracle.nodes[i].kind == NODE_PLAIN && t->oracle.node_count < count + MOST_AREAS &&
            one_in(&t->random, 8))
            share_node(t, i);
    for (int i = 0; i < count; i++) {
        if (t->oracle.nodes[i].kind == NODE_AREA)
            continue;
        value object = t->objects[i];
        bool is_custodian = i < t->oracle.custodian_count;
        size_t edges = is_custodian ? 1 : object_slots(value_address(object)).count;
        for (size_t edge = 0; edge < size_min(edges, ORACLE_EDGES); edge++) {
            if (pick(t, 100) >= density)
                continue;
            int target =
                is_local && !is_custodian ? (i + count - 2 + pick(t, 10)) % count : pick(t, count);
            if (is_custodian) /* only this kind keeps its content once it is shut down */
                as_custodian(object)->guest.role = ROLE_LASTING_CHARGED_BOX;
            heap_store(&t->heap, object,
                       is_custodian ? &as_custodian(object)->guest_values.content
                                    : slot_of(object, edge),
                       t->objects[target]);
            t->oracle.nodes[i].edges[edge] = target;
        }
    }
    for (int i = 0; i < t->oracle.custodian_count; i++)
        if (one_in(&t->random, 3))
            add_boxes(t, i, count);
    for (int i = 0; i < ORACLE_EDGES; i++) {
        t->oracle.registers[i] = one_in(&t->random, 3) ? pick(t, count) : NOBODY;
        if (t->oracle.registers[i] != NOBODY)
            t->registers[i] = t->objects[t->oracle.registers[i]];
    }
}

static void build(struct trial *t, const struct plan *plan) {
    struct oracle *oracle = &t->oracle;
    oracle->custodian_count = 1 + pick(t, (int)plan->most_custodians);
    oracle->node_count = oracle->custodian_count + 1 + pick(t, one_in(&t->random, 4) ? 230 : 60);
    ROOT_SLOTS(&t->heap, root, t->objects, ORACLE_NODES);
    make_nodes(t);
    make_edges(t);
    heap_collect_governed(&t->heap, (enum collection)pick(t, COLLECT_FULL));
    for (int i = 0; i < oracle->node_count; i++)
        oracle->nodes[i].bytes = size_of(&t->heap, t->objects[i]);
    oracle->running = pick(t, oracle->custodian_count);
    accounts_set_running(&t->accounts, custodian_at(t, oracle->running));
}

static void shut_down_in_both(struct trial *t) {
    struct oracle_node *nodes = t->oracle.nodes;
    shut_down_doomed(&t->accounts);
    for (int i = t->oracle.node_count - 1; i > 0; i--) {
        if (nodes[i].owner != NOBODY && (nodes[i].is_doomed || nodes[nodes[i].owner].is_doomed))
            nodes[i].owner = NOBODY;
        if (nodes[i].is_doomed)
            nodes[i].edges[1] = NOBODY;
    }
}

/* Ends a few threads, ports and custodians. Under `precise` the last may be left doomed. */
static void disturb(struct trial *t) {
    struct oracle *oracle = &t->oracle;
    for (int i = oracle->custodian_count; i < oracle->node_count; i++) {
        if (oracle->nodes[i].owner != NOBODY && one_in(&t->random, 8)) {
            custodian_remove_resource(&t->accounts, resource_in(t->objects[i]));
            oracle->nodes[i].owner = NOBODY;
        }
    }
    int victim = pick(t, oracle->custodian_count);
    if (one_in(&t->random, 2) && oracle_is_custodian(oracle, victim) &&
        !oracle_contains(oracle, victim, oracle->running)) {
        custodian_doom(&t->accounts, custodian_at(t, victim), SHUTDOWN_REQUESTED);
        for (int i = victim; i < oracle->custodian_count; i++)
            oracle->nodes[i].is_doomed |= oracle_contains(oracle, victim, i);
    }
    if (t->accounts.policy != POLICY_PRECISE || one_in(&t->random, 2))
        shut_down_in_both(t);
}

static bool is_measured(const struct trial *t, int node) {
    return oracle_is_custodian(&t->oracle, node) && !t->oracle.nodes[node].is_doomed;
}

static void check_precise(const struct trial *t) {
    for (int i = 0; i < t->oracle.custodian_count; i++)
        if (is_measured(t, i) &&
            custodian_at(t, i)->charge_bytes != oracle_precise_charge(&t->oracle, i))
            fail_msg("seed %lu: custodian %d is charged %zu, not %zu", (unsigned long)t->seed, i,
                     custodian_at(t, i)->charge_bytes, oracle_precise_charge(&t->oracle, i));
}

/* For each node, the set of custodians that the policy would let pay for it. */
static void find_payers(const struct trial *t, unsigned *payers) {
    const struct oracle *oracle = &t->oracle;
    unsigned barred[ORACLE_NODES] = {0};
    for (int c = 0; c < oracle->custodian_count; c++) {
        bool reached[ORACLE_NODES] = {false}, firmly[ORACLE_NODES] = {false};
        oracle_reach(oracle, c, false, reached);
        oracle_reach(oracle, c, true, firmly);
        unsigned spared = 0;
        for (int other = 0; other < oracle->custodian_count; other++)
            if (other != c &&
                (t->accounts.policy == POLICY_BLAME_CHILD ? oracle_contains(oracle, other, c)
                                                          : oracle_contains(oracle, c, other)))
                spared |= 1U << other;
        for (int i = 0; i < oracle->node_count; i++) {
            payers[i] |= reached[i] ? 1U << c : 0;
            barred[i] |= firmly[i] ? spared : 0;
        }
    }
    for (int i = 0; i < oracle->node_count; i++)
        payers[i] &= ~barred[i];
}

/* The charges can be explained, with each byte paid once by someone who may pay it, exactly if they
 * add up and every group pays at least for what nobody else may (Hall's theorem). */
static void check_blame(const struct trial *t) {
    const struct oracle *oracle = &t->oracle;
    unsigned payers[ORACLE_NODES] = {0};
    find_payers(t, payers);
    int64_t surplus[1 << FEW_CUSTODIANS] = {0};
    for (int i = 0; i < oracle->node_count; i++)
        if (oracle->nodes[i].is_alive)
            surplus[payers[i]] -= (int64_t)oracle->nodes[i].bytes;
    for (int c = 0; c < oracle->custodian_count; c++) {
        if (!is_measured(t, c))
            continue;
        surplus[1U << c] += (int64_t)custodian_at(t, c)->charge_bytes;
        if (c != 0)
            surplus[1U << oracle->nodes[c].owner] -= (int64_t)custodian_at(t, c)->charge_bytes;
    }
    unsigned everyone = (1U << oracle->custodian_count) - 1;
    for (int c = 0; c < oracle->custodian_count; c++)
        for (unsigned group = 0; group <= everyone; group++)
            surplus[group] += (group >> c & 1) != 0 ? surplus[group ^ 1U << c] : 0;
    for (unsigned group = 0; group <= everyone; group++)
        if (surplus[group] < 0 || (group == everyone && surplus[group] != 0))
            fail_msg("seed %lu: the charges of group %#x break the rules", (unsigned long)t->seed,
                     group);
}

static void check_round(struct trial *t) {
    int audited = pick(t, t->oracle.custodian_count);
    struct audit audit = {0};
    if (is_measured(t, audited))
        audit = audit_measure(&t->accounts, custodian_at(t, audited), SIZE_MAX);

    accounts_collect(&t->accounts, COLLECT_FULL);
    oracle_collect(&t->oracle);
    size_t custodian_count = 0;
    for (int i = 0; i < t->oracle.custodian_count; i++)
        custodian_count += oracle_is_custodian(&t->oracle, i);
    assert_int_equal(t->accounts.custodian_count, custodian_count);
    if (is_measured(t, audited))
        assert_in_range(oracle_precise_charge(&t->oracle, audited), audit.sure_bytes,
                        audit.most_bytes);
    if (t->accounts.policy == POLICY_PRECISE)
        check_precise(t);
    else
        check_blame(t);
}

/* Returns how many audits the collections fell back on. */
static uint64_t run_trial(const struct plan *plan, uint64_t seed) {
    struct trial *t = calloc(1, sizeof *t);
    assert_non_null(t);
    t->seed = t->random = seed;
    assert_true(heap_init(&t->heap,
                          &(struct heap_options){.nursery_bytes = 256 * KIB,
                                                 .limit_bytes = 64 * MIB,
                                                 .verify = true,
                                                 .mark_stack_entries = plan->mark_stack_entries}));
    assert_true(accounts_init(&t->accounts, &t->heap, plan->policy));
    t->accounts.forgoes_side_tables = plan->forgoes_side_tables;
    {
        ROOT_SLOTS(&t->heap, root, t->registers, ORACLE_EDGES);
        build(t, plan);
        for (int round = 0; round < ROUNDS; round++) {
            disturb(t);
            check_round(t);
        }
    }
    uint64_t audits = size_sub_saturating(t->accounts.statistics.audits, ROUNDS);
    heap_destroy(&t->heap);
    free(t);
    return audits;
}

static uint64_t run_trials(struct plan plan, uint64_t first_seed, uint64_t count) {
    uint64_t audits = 0;
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++)
        audits += run_trial(&plan, seed);
    return audits;
}

static void test_precise_agrees_to_the_byte(void **state) {
    (void)state;
    assert_int_equal(run_trials((struct plan){.most_custodians = 16}, 0, 3000), 0);
}

static void test_precise_agrees_with_more_custodians_than_a_mask_has_bits(void **state) {
    (void)state;
    assert_int_equal(run_trials((struct plan){.most_custodians = MANY_CUSTODIANS}, 10000, 150), 0);
}

static void test_precise_agrees_when_the_mark_stack_overflows(void **state) {
    (void)state;
    run_trials((struct plan){.most_custodians = 16, .mark_stack_entries = 1}, 20000, 700);
}

static void test_precise_agrees_when_it_falls_back_on_audits(void **state) {
    (void)state;
    struct plan plan = {.most_custodians = 16, .forgoes_side_tables = true};
    assert_true(run_trials(plan, 30000, 700) > 700);
}

static void test_blame_child_keeps_its_rules(void **state) {
    (void)state;
    run_trials((struct plan){.policy = POLICY_BLAME_CHILD, .most_custodians = FEW_CUSTODIANS},
               40000, 1500);
}

static void test_blame_parent_keeps_its_rules(void **state) {
    (void)state;
    run_trials((struct plan){.policy = POLICY_BLAME_PARENT, .most_custodians = FEW_CUSTODIANS},
               50000, 1500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_precise_agrees_to_the_byte),
        cmocka_unit_test(test_precise_agrees_with_more_custodians_than_a_mask_has_bits),
        cmocka_unit_test(test_precise_agrees_when_the_mark_stack_overflows),
        cmocka_unit_test(test_precise_agrees_when_it_falls_back_on_audits),
        cmocka_unit_test(test_blame_child_keeps_its_rules),
        cmocka_unit_test(test_blame_parent_keeps_its_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
