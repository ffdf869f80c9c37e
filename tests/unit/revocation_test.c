/* Pools on seeded random trees: each eviction against a plain statement of the rule, and each
 * custodian's available memory by taking all of it. Also the work that churn takes. */
#include "account/pool/pool.h"
#include "account/survey.h"
#include "account/tree/ledger.h"
#include "gc/span.h"
#include "heap_support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define MOST_NODES 12
#define PIECE_BYTES (16 * KIB)

#define MOST_DATA 64
/* More than the records of all the custodians, which the model leaves out. */
#define RECORD_BYTES (16 * KIB)

typedef uint32_t node_set;

struct node {
    struct custodian *custodian;
    size_t parent;
    node_set family;
};

struct datum {
    double bytes;
    node_set holders;
};

/* Node 0 is the pool, and a parent comes before its children. */
struct fixture {
    struct heap heap;
    struct accounts accounts;
    value hoard;
    struct root root;
    struct node nodes[MOST_NODES];
    struct datum data[MOST_DATA];
    size_t count, data_count;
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

static bool has(node_set set, size_t node) {
    return (set >> node & 1) != 0;
}

/* A pair of some bytes and NEXT, which is a root. Each of HOLDERS keeps it, and it becomes NEXT. */
static void add_datum(struct fixture *f, node_set holders, size_t bytes, value *next) {
    assert_true(f->data_count < MOST_DATA);
    value piece = blob(f, bytes);
    f->data[f->data_count++] =
        (struct datum){(double)span_of_pinned(value_address(piece))->bytes, holders};
    *next = must(pair_new(&f->heap, piece, *next));
    for (size_t i = 0; i < f->count; i++)
        if (has(holders, i))
            keep(f, f->nodes[i].custodian, *next);
}

/* A list of data. Whoever holds one of its tails reaches the rest too, large or small. */
static void add_common_data(struct fixture *f) {
    value list = VALUE_NULL;
    ROOT(&f->heap, list);
    size_t first = f->data_count;
    for (size_t length = 1 + random_below(&f->random, 4); length != 0; length--) {
        node_set holders = 0;
        for (size_t n = one_in(&f->random, 3) ? f->count : 2; n != 0; n--)
            holders |= (node_set)1 << random_below(&f->random, f->count);
        for (size_t i = first; i < f->data_count; i++)
            f->data[i].holders |= holders;
        add_datum(f, holders, one_in(&f->random, 2) ? PIECE_BYTES : 4 * some_bytes(f), &list);
    }
}

static void furnish(struct fixture *f, size_t node, bool has_caches) {
    value list = VALUE_NULL;
    ROOT(&f->heap, list);
    struct custodian *custodian = f->nodes[node].custodian;
    add_datum(f, (node_set)1 << node, one_in(&f->random, 3) ? PIECE_BYTES : some_bytes(f), &list);
    if (has_caches && one_in(&f->random, 6))
        keep(f, custodian, cache_box_new(&f->accounts, blob(f, some_bytes(f))));
    if (has_caches && one_in(&f->random, 3)) {
        value box = must(cache_box_new(&f->accounts, blob(f, some_bytes(f))));
        cache_box_read(&f->accounts, box, UINT64_MAX / 2);
        keep(f, custodian, box);
    }
}

static double some_weight(struct fixture *f) {
    static const double extremes[] = {DBL_TRUE_MIN, 1e-30, 1e-3, 100, 1e6, 1e30, DBL_MAX};
    return one_in(&f->random, 6) ? extremes[random_below(&f->random, COUNT_OF(extremes))]
                                 : (double)(1 + random_below(&f->random, 12)) / 2;
}

static int64_t some_priority(struct fixture *f) {
    static const int64_t priorities[] = {INT64_MIN, -1, 1, INT64_MAX};
    return one_in(&f->random, 4) ? priorities[random_below(&f->random, COUNT_OF(priorities))] : 0;
}

enum contents { HAS_CACHES = 1, HAS_COMMON_DATA = 2 };

static struct fixture *new_fixture(uint64_t seed, enum policy policy) {
    struct fixture *f = calloc(1, sizeof *f);
    assert_non_null(f);
    struct heap_options options = {.nursery_bytes = 256 * KIB, .limit_bytes = 1024 * MIB};
    assert_true(heap_init(&f->heap, &options));
    assert_true(accounts_init(&f->accounts, &f->heap, policy));
    f->hoard = VALUE_NULL;
    f->root = (struct root){&f->heap.roots, NULL, &f->hoard, 1};
    f->heap.roots = &f->root;
    f->random = seed;
    return f;
}

static struct fixture *random_tree(uint64_t seed, enum policy policy, unsigned contents) {
    struct fixture *f = new_fixture(seed, policy);
    f->count = 2 + random_below(&f->random, MOST_NODES - 1);
    for (size_t i = 0; i < f->count; i++) {
        struct node *node = &f->nodes[i];
        node->parent = i == 0 || one_in(&f->random, 2) ? 0 : random_below(&f->random, i);
        struct custodian *parent = i == 0 ? f->accounts.root : f->nodes[node->parent].custodian;
        value made = must(custodian_new(&f->accounts, parent));
        keep(f, f->accounts.root, made);
        node->custodian = as_custodian(made);
        int64_t priority = some_priority(f);
        pool_set_weight(&f->accounts, node->custodian, priority, some_weight(f));
        for (size_t above = i; !has(f->nodes[above].family, i); above = f->nodes[above].parent)
            f->nodes[above].family |= (node_set)1 << i;
    }
    for (size_t i = 0; i < f->count; i++)
        furnish(f, i, (contents & HAS_CACHES) != 0);
    for (int i = 0; i < 3 && (contents & HAS_COMMON_DATA) != 0; i++)
        add_common_data(f);
    accounts_collect(&f->accounts, COLLECT_FULL);
    return f;
}

static void finish(struct fixture *f) {
    heap_destroy(&f->heap);
    free(f);
}

static double reach(const struct fixture *f, node_set nodes) {
    double bytes = 0;
    for (size_t i = 0; i < f->data_count; i++)
        bytes += (f->data[i].holders & nodes) != 0 ? f->data[i].bytes : 0;
    return bytes;
}

static bool are_peers(const struct fixture *f, size_t a, size_t b) {
    return a != 0 && f->nodes[a].parent == f->nodes[b].parent &&
           f->nodes[a].custodian->priority == f->nodes[b].custodian->priority;
}

/* NODE's part, by weight, of what its parent's share leaves for it and its peers: all but what only
 * the parent itself and the higher priorities reach, or nothing if those two fill it. */
static double share_of(const struct fixture *f, size_t node, node_set alive, double pool_bytes) {
    if (node == 0)
        return pool_bytes;
    size_t parent = f->nodes[node].parent;
    const struct custodian *custodian = f->nodes[node].custodian;
    node_set peers = 0, before = (node_set)1 << parent;
    double weight = 0;
    for (size_t i = 1; i < f->count; i++) {
        if (!has(alive, i) || f->nodes[i].parent != parent)
            continue;
        if (are_peers(f, i, node)) {
            peers |= f->nodes[i].family & alive;
            weight += f->nodes[i].custodian->weight / custodian->weight;
        } else if (f->nodes[i].custodian->priority > custodian->priority) {
            before |= f->nodes[i].family & alive;
        }
    }
    double room = share_of(f, parent, alive, pool_bytes);
    if (reach(f, before) + RECORD_BYTES > room)
        return 0;
    return fmax(room - (reach(f, before | peers) - reach(f, peers)), 0) / weight;
}

/* What NODE answers for, for each unit of its weight. */
static long double level_of(const struct fixture *f, size_t node) {
    long double level = 0;
    for (const struct datum *datum = f->data; datum < f->data + f->data_count; datum++) {
        long double weight = 0;
        for (size_t i = 1; i < f->count; i++)
            if (are_peers(f, i, node) && (datum->holders & f->nodes[i].family) != 0)
                weight += f->nodes[i].custodian->weight;
        if ((datum->holders & f->nodes[node].family) != 0)
            level += datum->bytes / weight;
    }
    return level;
}

static void check_eviction(const struct fixture *f, size_t victim, node_set alive, double size) {
    assert_true(has(alive, victim));
    for (size_t at = victim;; at = f->nodes[at].parent) {
        assert_true(reach(f, f->nodes[at].family & alive) + RECORD_BYTES >
                    share_of(f, at, alive, size));
        if (at == 0)
            break;
    }
    /* It would be over its share without its descendants too. */
    assert_true(reach(f, (node_set)1 << victim) + RECORD_BYTES > share_of(f, victim, alive, size));
}

static size_t node_of(const struct fixture *f, const struct custodian *custodian) {
    size_t node = 0;
    while (f->nodes[node].custodian != custodian)
        node++;
    return node;
}

/* Checks the evictions up to LATEST in their order, and returns who was alive after them. */
static node_set check_evictions(const struct fixture *f, const struct custodian *latest,
                                double size) {
    if (latest == NULL)
        return f->nodes[0].family;
    node_set alive = check_evictions(f, ledger_of(latest)->next_doomed, size);
    assert_int_equal(latest->reason, SHUTDOWN_EVICTED);
    check_eviction(f, node_of(f, latest), alive, size);
    return alive & ~f->nodes[node_of(f, latest)].family;
}

static void test_only_a_tenant_over_its_share_is_evicted(void **state) {
    (void)state;
    size_t hosts_evicted = 0, seeds = 1000;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        /* Cache boxes are outside the model, so their seeds check only that the pool ends up fit.
         */
        unsigned contents =
            (seed % 4 != 0 ? HAS_COMMON_DATA : 0) | (seed % 7 == 0 ? HAS_CACHES : 0);
        struct fixture *f = random_tree(seed, (enum policy)(seed % POLICY_OFF), contents);
        f->accounts.forgoes_side_tables = seed % 5 == 0;
        struct custodian *pool = f->nodes[0].custodian;
        size_t size = pool->charge_bytes - 1 -
                      random_below(&f->random, pool->charge_bytes / (seed % 2 == 0 ? 2 : 16));
        pool_set_size(&f->accounts, pool, size);
        accounts_collect(&f->accounts, COLLECT_FULL);
        if ((contents & HAS_CACHES) == 0)
            assert_true(reach(f, check_evictions(f, f->accounts.doomed, (double)size)) <=
                        (double)size);
        if (pool->reason == SHUTDOWN_NONE)
            assert_true(pool->charge_bytes <= size);
        else
            assert_true(reach(f, 1) + RECORD_BYTES > (double)size);
        hosts_evicted += pool->reason != SHUTDOWN_NONE;
        finish(f);
    }
    assert_in_range(hosts_evicted, 1, seeds / 4);
}

static void test_the_first_to_go_answers_for_most_for_its_weight(void **state) {
    (void)state;
    for (uint64_t seed = 1000; seed < 1300; seed++) {
        struct fixture *f = random_tree(seed, POLICY_PRECISE, seed % 4 != 0 ? HAS_COMMON_DATA : 0);
        struct custodian *pool = f->nodes[0].custodian;
        for (size_t i = 1; i < f->count; i++)
            pool_set_weight(&f->accounts, f->nodes[i].custodian, f->nodes[i].custodian->priority,
                            fmin(fmax(f->nodes[i].custodian->weight, 1e-30), 1e30));
        pool_set_size(&f->accounts, pool, pool->charge_bytes);
        accounts_collect(&f->accounts, COLLECT_FULL);
        assert_false(accounts_any_doomed(&f->accounts));
        pool_set_size(&f->accounts, pool, pool->charge_bytes - 1);
        accounts_collect(&f->accounts, COLLECT_FULL);
        size_t victim = node_of(f, f->accounts.doomed);
        assert_int_equal(f->nodes[victim].family, (node_set)1 << victim);
        assert_null(ledger_of(f->accounts.doomed)->next_doomed);
        for (size_t at = victim; at != 0; at = f->nodes[at].parent) {
            const struct custodian *chosen = f->nodes[at].custodian;
            for (size_t i = 1; i < f->count; i++) {
                if (f->nodes[i].parent == f->nodes[at].parent)
                    assert_true(f->nodes[i].custodian->priority >= chosen->priority);
                if (are_peers(f, i, at))
                    assert_true(level_of(f, at) + RECORD_BYTES / chosen->weight >= level_of(f, i));
            }
        }
        finish(f);
    }
}

static uint64_t measurements(const struct fixture *f) {
    return f->accounts.statistics.audits + f->heap.collections[COLLECT_FULL];
}

/* How often a full pool of COUNT tenants is measured while as many again move in. */
static uint64_t measurements_of_churn(size_t count, bool has_priorities) {
    struct fixture *f = new_fixture(0, POLICY_PRECISE);
    value made = must(custodian_new(&f->accounts, f->accounts.root));
    keep(f, f->accounts.root, made);
    struct custodian *pool = as_custodian(made);
    size_t size = 16 * MIB;
    pool_set_size(&f->accounts, pool, size);
    for (size_t i = 0; i < 2 * count; i++) {
        struct custodian *tenant = as_custodian(must(custodian_new(&f->accounts, pool)));
        accounts_set_running(&f->accounts, tenant);
        pool_set_weight(&f->accounts, tenant, has_priorities ? (int64_t)i : 0, (double)(1 + i));
        keep(f, tenant, blob(f, size / count));
        accounts_set_running(&f->accounts, f->accounts.root);
        shut_down_doomed(&f->accounts);
    }
    assert_int_equal(pool->reason, SHUTDOWN_NONE);
    assert_in_range(f->accounts.custodian_count, count * 2 / 3, count * 9 / 8);
    uint64_t result = measurements(f);
    finish(f);
    return result;
}

/* A pool is looked at once in every 3/64 of its size, so some 25 times here. */
static void test_churn_takes_no_more_measurements_for_more_tenants(void **state) {
    (void)state;
    for (size_t count = 32; count <= 4096; count *= 128) {
        assert_in_range(measurements_of_churn(count, false), 1, 200);
        assert_in_range(measurements_of_churn(count, true), 1, 200);
    }
}

static void test_a_crowd_of_sharers_goes_in_few_collections(void **state) {
    (void)state;
    for (int forgoes = 0; forgoes <= 1; forgoes++) {
        struct fixture *f = new_fixture(0, POLICY_BLAME_CHILD);
        f->accounts.forgoes_side_tables = forgoes;
        struct custodian *pool = as_custodian(must(custodian_new(&f->accounts, f->accounts.root)));
        keep(f, f->accounts.root, object_value(pool));
        struct custodian *modest = as_custodian(must(custodian_new(&f->accounts, pool)));
        keep(f, modest, VALUE_TRUE);
        keep(f, modest, blob(f, 8 * KIB));
        f->hoard = blob(f, 9 * MIB);
        for (int i = 0; i < 500; i++) {
            value sharer = must(custodian_new(&f->accounts, pool));
            ROOT(&f->heap, sharer);
            keep(f, as_custodian(sharer), f->hoard);
        }
        uint64_t before = f->heap.collections[COLLECT_FULL];
        pool_set_size(&f->accounts, pool, 8 * MIB);
        accounts_collect(&f->accounts, COLLECT_FULL);
        assert_in_range(f->heap.collections[COLLECT_FULL] - before, 2, forgoes ? 20 : 2);
        assert_int_equal(modest->reason, SHUTDOWN_NONE);
        assert_in_range(pool->charge_bytes, 8 * KIB, 16 * KIB);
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
    for (uint64_t seed = 2000; seed < 2400; seed++) {
        struct fixture *f = random_tree(seed, POLICY_PRECISE, seed % 4);
        add_bounds(f);
        size_t chosen = random_below(&f->random, f->count), work = 0;
        while (!is_leaf(&f->nodes[chosen]))
            chosen++;
        struct custodian *tenant = f->nodes[chosen].custodian;
        value asked = object_value(tenant);
        if (availability_needs_audits(&f->accounts, tenant))
            accounts_pursue(&f->accounts,
                            &(struct errand){availability_audit, &asked, .value_count = 1}, true);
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
        cmocka_unit_test(test_only_a_tenant_over_its_share_is_evicted),
        cmocka_unit_test(test_the_first_to_go_answers_for_most_for_its_weight),
        cmocka_unit_test(test_churn_takes_no_more_measurements_for_more_tenants),
        cmocka_unit_test(test_a_crowd_of_sharers_goes_in_few_collections),
        cmocka_unit_test(test_a_tenant_that_takes_its_figure_is_not_evicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
