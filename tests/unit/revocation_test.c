/* Pools on seeded random trees: the victim against a plain transcription of Algorithm 1, and each
 * custodian's available memory by taking all of it. */
#include "account/pool/pool.h"
#include "account/pool/pool_usage.h"
#include "heap_support.h"
#include "system/system.h"

#include <stdlib.h>

#define MOST_NODES 12
#define PIECE_BYTES (16 * KIB)

struct node {
    struct custodian *custodian;
    size_t parent;
    double cold_bytes; /* of its own */
};

/* Node 0 is the pool, and a parent comes before its children. */
struct fixture {
    struct heap heap;
    struct accounts accounts;
    value hoard;
    struct root root;
    struct node nodes[MOST_NODES];
    size_t count;
    uint64_t random;
};

static void keep(struct fixture *f, struct custodian *custodian, value v) {
    must(custodian_add_box(&f->accounts, custodian, must(v)));
}

static value blob(struct fixture *f, size_t bytes) {
    return must(object_new(&f->heap, TYPE_BYTEVECTOR, bytes));
}

static size_t some_bytes(struct fixture *f) {
    return PIECE_BYTES + random_below(&f->random, 300 * KIB);
}

static void furnish(struct fixture *f, struct node *node, bool has_caches) {
    keep(f, node->custodian, blob(f, one_in(&f->random, 3) ? PIECE_BYTES : some_bytes(f)));
    if (has_caches && one_in(&f->random, 6)) {
        size_t bytes = some_bytes(f);
        node->cold_bytes = (double)bytes;
        keep(f, node->custodian, cache_box_new(&f->accounts, blob(f, bytes)));
    }
    if (has_caches && one_in(&f->random, 3)) {
        value box = must(cache_box_new(&f->accounts, blob(f, some_bytes(f))));
        cache_box_read(&f->accounts, box, UINT64_MAX / 2);
        keep(f, node->custodian, box);
    }
}

static struct fixture *random_tree(uint64_t seed, enum policy policy, bool has_caches) {
    struct fixture *f = calloc(1, sizeof *f);
    assert_non_null(f);
    struct heap_options options = {.nursery_bytes = 256 * KIB, .limit_bytes = 1024 * MIB};
    assert_true(heap_init(&f->heap, &options));
    assert_true(accounts_init(&f->accounts, &f->heap, policy));
    f->hoard = VALUE_NULL;
    f->root = (struct root){&f->heap.roots, NULL, &f->hoard, 1};
    f->heap.roots = &f->root;
    f->random = seed;
    f->count = 2 + random_below(&f->random, MOST_NODES - 1);
    for (size_t i = 0; i < f->count; i++) {
        struct node *node = &f->nodes[i];
        node->parent = i == 0 || one_in(&f->random, 2) ? 0 : random_below(&f->random, i);
        struct custodian *parent = i == 0 ? f->accounts.root : f->nodes[node->parent].custodian;
        value made = must(custodian_new(&f->accounts, parent));
        keep(f, f->accounts.root, made);
        node->custodian = as_custodian(made);
        int64_t priority = one_in(&f->random, 2) ? (int64_t)random_below(&f->random, 3) - 1 : 0;
        pool_set_weight(&f->accounts, node->custodian, priority,
                        (double)(1 + random_below(&f->random, 12)) / 2);
        furnish(f, node, has_caches);
    }
    accounts_collect(&f->accounts, COLLECT_FULL);
    return f;
}

static void finish(struct fixture *f) {
    heap_destroy(&f->heap);
    free(f);
}

/* What the paper knows of one contender. */
struct principal {
    size_t node;
    int64_t priority;
    double weight, allocated, working_set;
};

/* With its own record. */
static double family_bytes(const struct custodian *custodian) {
    return (double)(custodian->charge_bytes + span_of_pinned(custodian)->bytes);
}

static double family_cold_bytes(const struct fixture *f, size_t top) {
    double bytes = 0;
    for (size_t i = top; i < f->count; i++)
        if (custodian_contains(f->nodes[top].custodian, f->nodes[i].custodian))
            bytes += f->nodes[i].cold_bytes;
    return bytes;
}

/* The children of TOP, and then TOP's own roots. */
static size_t list_principals(const struct fixture *f, size_t top, struct principal *list) {
    struct principal own = {top, -1, 1, family_bytes(f->nodes[top].custodian), 0};
    size_t count = 0;
    for (size_t i = top + 1; i < f->count; i++) {
        const struct custodian *child = f->nodes[i].custodian;
        if (f->nodes[i].parent != top)
            continue;
        double bytes = family_bytes(child);
        list[count++] = (struct principal){i, child->priority, child->weight, bytes,
                                           bytes - family_cold_bytes(f, i)};
        own.allocated -= bytes;
        if (child->priority > own.priority)
            own.priority = child->priority;
    }
    own.working_set = own.allocated - f->nodes[top].cold_bytes;
    /* The one departure from the paper: a host that holds little does not take its tenants along.
     */
    if (count == 0 || f->nodes[top].cold_bytes != 0 ||
        own.allocated >= family_bytes(f->nodes[top].custodian) / POOL_SPARED_PART)
        list[count++] = own;
    return count;
}

static size_t select_victim(const struct fixture *f, size_t top) {
    struct principal list[MOST_NODES + 1];
    size_t count = list_principals(f, top, list);
    for (int ws_factor = 1;; ws_factor *= 2) {
        for (int64_t priority = -1; priority <= 1; priority++) {
            double excess = 0;
            const struct principal *victim = NULL;
            for (const struct principal *p = list; p < list + count; p++) {
                double t = (p->allocated - p->working_set / ws_factor) / p->weight;
                if (p->priority == priority && t > excess) {
                    excess = t;
                    victim = p;
                }
            }
            if (victim != NULL)
                return victim->node == top ? top : select_victim(f, victim->node);
        }
    }
}

static void test_the_choice_is_that_of_algorithm_1(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct fixture *f = random_tree(seed, POLICY_PRECISE, true);
        struct custodian *pool = f->nodes[0].custodian;
        pool_usage_measure(&f->accounts, pool, 0, system_nanoseconds());
        assert_ptr_equal(pool_usage_choose(pool, 1), f->nodes[select_victim(f, 0)].custodian);
        finish(f);
    }
}

static void test_a_pool_just_over_evicts_that_victim_alone(void **state) {
    (void)state;
    for (uint64_t seed = 1000; seed < 1100; seed++) {
        struct fixture *f = random_tree(seed, (enum policy)(seed % POLICY_OFF), false);
        struct custodian *pool = f->nodes[0].custodian;
        const struct custodian *victim = f->nodes[select_victim(f, 0)].custodian;
        pool_set_size(&f->accounts, pool, pool->charge_bytes);
        accounts_collect(&f->accounts, COLLECT_FULL);
        assert_false(accounts_any_doomed(&f->accounts));
        pool_set_size(&f->accounts, pool, pool->charge_bytes - 1);
        accounts_collect(&f->accounts, COLLECT_FULL);
        assert_int_equal(victim->reason, SHUTDOWN_EVICTED);
        for (size_t i = 0; i < f->count; i++)
            assert_int_equal(f->nodes[i].custodian->reason != SHUTDOWN_NONE,
                             custodian_contains(victim, f->nodes[i].custodian));
        finish(f);
    }
}

static bool is_leaf(const struct node *node) {
    return list_is_empty(&node->custodian->children);
}

/* Limits, requirements and inner pools that the tree is within for now. */
static void add_bounds(struct fixture *f) {
    for (size_t i = 0; i < f->count; i++) {
        struct custodian *at = f->nodes[i].custodian;
        size_t bytes = at->charge_bytes + 64 * KIB + random_below(&f->random, 2 * MIB);
        if (i == 0 || one_in(&f->random, 6))
            pool_set_size(&f->accounts, at, bytes);
        if (one_in(&f->random, 6))
            assert_true(accounts_limit_memory(&f->accounts, at, bytes + some_bytes(f), at));
        if (one_in(&f->random, 8))
            assert_true(accounts_require_memory(&f->accounts, at, 32 * KIB, at));
    }
    accounts_collect(&f->accounts, COLLECT_FULL);
    assert_false(accounts_any_doomed(&f->accounts));
}

static void test_a_tenant_that_takes_its_figure_is_not_evicted(void **state) {
    (void)state;
    size_t takings = 0;
    for (uint64_t seed = 2000; seed < 2200; seed++) {
        struct fixture *f = random_tree(seed, POLICY_PRECISE, seed % 2 == 0);
        add_bounds(f);
        size_t chosen = random_below(&f->random, f->count), work = 0;
        while (!is_leaf(&f->nodes[chosen]))
            chosen++;
        struct custodian *tenant = f->nodes[chosen].custodian;
        size_t figure = availability_of(&f->accounts, tenant, &work), held = tenant->charge_bytes;
        accounts_set_running(&f->accounts, tenant);
        for (; held + PIECE_BYTES <= figure; held += PIECE_BYTES)
            assert_true(hoard_one(&f->heap, &f->hoard, PIECE_BYTES - 176));
        accounts_collect(&f->accounts, COLLECT_FULL);
        assert_int_equal(tenant->reason, SHUTDOWN_NONE);
        for (size_t i = 0; i < f->count; i++) {
            const struct custodian *at = f->nodes[i].custodian;
            assert_true(at->reason != SHUTDOWN_MEMORY_LIMIT &&
                        at->reason != SHUTDOWN_MEMORY_REQUIREMENT);
            assert_true(at->reason != SHUTDOWN_NONE ||
                        at->charge_bytes <= ledger_of(at)->pool_bytes);
        }
        takings += accounts_any_doomed(&f->accounts);
        finish(f);
    }
    assert_true(takings > 20); /* the figures are not just the free memory */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_choice_is_that_of_algorithm_1),
        cmocka_unit_test(test_a_pool_just_over_evicts_that_victim_alone),
        cmocka_unit_test(test_a_tenant_that_takes_its_figure_is_not_evicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
