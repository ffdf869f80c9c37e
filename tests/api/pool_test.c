/* Pools and the adaptive collector, as a host would use them. */
#include "support.h"

#include <math.h>

#define KEEP(count) "(define kept (map (lambda (i) (make-bytevector 100000)) (iota " #count ")))"
#define FULL_COLLECTIONS "(cdr (assq 'full-collections (accounting-statistics)))"

static tally_value new_pool(tally_vm *vm, uint64_t bytes) {
    tally_value pool = tally_custodian(vm, tally_root_custodian(vm));
    assert_true(tally_custodian_pool(vm, pool, bytes));
    return pool;
}

static tally_sandbox *open_tenant(tally_vm *vm, tally_value pool, double weight) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.custodian = &pool;
    tally_sandbox *sandbox = open_sandbox(vm, &options);
    assert_true(tally_custodian_share(vm, tally_sandbox_custodian(sandbox), 0, weight));
    return sandbox;
}

static void test_the_lighter_tenant_is_evicted(void **state) {
    tally_vm *vm = *state;
    tally_value pool = new_pool(vm, 4 * MIB);
    tally_sandbox *light = open_tenant(vm, pool, 1), *heavy = open_tenant(vm, pool, 3);
    assert_false(tally_is_none(guest_eval(light, KEEP(30))));
    uint64_t bytes = 0;
    assert_true(tally_custodian_available(vm, tally_sandbox_custodian(heavy), &bytes));
    assert_in_range(bytes, 2800 * KIB, 3 * MIB);
    assert_false(tally_is_none(guest_eval(heavy, KEEP(25))));
    assert_string_equal(usage_of(vm, tally_sandbox_custodian(light)).shutdown_reason, "evicted");
    assert_none(vm, guest_eval(heavy, KEEP(50)), TALLY_LIMIT, "evicted from a pool of 4 MiB");
}

#define HOARD_IN(box) \
    "(let more () (set-box! " box " (cons (make-bytevector 50000) (unbox " box "))) (more))"

static void test_a_heavy_tenant_goes_before_its_host(void **state) {
    tally_vm *vm = *state;
    tally_value pool = new_pool(vm, 4 * MIB);
    tally_value arguments[] = {pool, eval(vm, "(make-bytevector 3000000)")};
    assert_ok(vm, tally_call(vm, eval(vm, "make-custodian-box"), arguments, 2, NULL));
    tally_sandbox *heavy = open_tenant(vm, pool, 1e9);
    assert_none(vm, guest_eval(heavy, KEEP(50)), TALLY_LIMIT, "evicted from a pool of 4 MiB");
    assert_null(usage_of(vm, pool).shutdown_reason);
}

static void test_sharers_go_before_a_modest_tenant(void **state) {
    tally_vm *vm = *state;
    for (int count = 2; count <= 6; count += 4) {
        tally_value pool = new_pool(vm, 8 * MIB), common = eval(vm, "(box '())");
        tally_sandbox *modest = open_tenant(vm, pool, 1), *sharers[6];
        assert_false(tally_is_none(guest_eval(modest, KEEP(10))));
        for (int i = 0; i < count; i++) {
            sharers[i] = open_tenant(vm, pool, 1);
            assert_ok(vm, tally_sandbox_define(sharers[i], "common", common));
            assert_ok(vm, tally_sandbox_define(sharers[i], "theirs", guest_eval(modest, "kept")));
        }
        assert_none(vm, guest_eval(sharers[0], HOARD_IN("common")), TALLY_LIMIT, "evicted");
        assert_true(tally_collect(vm));
        assert_true(tally_sandbox_is_alive(modest));
        for (int i = 0; i < count; i++)
            assert_false(tally_sandbox_is_alive(sharers[i]));
    }
}

static void test_a_cache_box_is_emptied_for_its_pool(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *tenant = open_tenant(vm, new_pool(vm, MIB), 1);
    tally_value box = tally_cache_box(vm, eval(vm, "(make-bytevector 2000000)"));
    tally_value gone = eval(vm, "'gone");
    assert_shows(vm, tally_cache_box_value(vm, tally_cache_box(vm, gone), box), "gone");
    assert_ok(vm, tally_sandbox_define(tenant, "box", box));
    assert_true(tally_collect(vm));
    assert_shows(vm, tally_cache_box_value(vm, box, gone), "gone");
    assert_true(tally_sandbox_is_alive(tenant));
}

static void test_wrong_arguments_are_refused(void **state) {
    tally_vm *vm = *state;
    tally_value pool = new_pool(vm, MIB), root = tally_root_custodian(vm);
    static const double weights[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < sizeof weights / sizeof weights[0]; i++)
        assert_fails(vm, !tally_custodian_share(vm, pool, 0, weights[i]), TALLY_MISUSE, "weight");
    assert_fails(vm, !tally_custodian_share(vm, root, 0, 1), TALLY_MISUSE, "root");
    assert_fails(vm, !tally_custodian_available(vm, pool, NULL), TALLY_MISUSE, "figure");
    assert_true(tally_is_none(tally_cache_box_value(vm, pool, pool)));
    assert_false(tally_custodian_pool(vm, eval(vm, "1"), MIB));
    assert_fails(vm, !tally_set_collector(vm, (tally_collector)2), TALLY_MISUSE, "collector");
    assert_false(tally_set_collector(NULL, TALLY_COLLECTOR_FRUGAL));
    assert_false(tally_set_available_memory(NULL, MIB));
}

static long number(tally_vm *vm, const char *text) {
    return strtol(shown(vm, eval(vm, text)), NULL, 10);
}

/* Each bytevector lives until the next full collection, as it survives a middle one. */
static long collections_to_churn(tally_vm *vm) {
    long before = number(vm, FULL_COLLECTIONS);
    eval(vm, "(let ((ring (make-vector 12 #f)))"
             "  (do ((i 0 (+ i 1))) ((= i 100))"
             "    (vector-set! ring (modulo i 12) (make-bytevector 1000000))))");
    return number(vm, FULL_COLLECTIONS) - before;
}

static void test_the_adaptive_collector_follows_the_hosts_figure(void **state) {
    if (getenv("TALLY_GC_STRESS") != NULL)
        skip();
    tally_vm *vm = *state;
    assert_true(tally_set_collector(vm, TALLY_COLLECTOR_ADAPTIVE));
    assert_true(tally_set_available_memory(vm, 160 * MIB));
    assert_int_equal(collections_to_churn(vm), 0);
    assert_true(number(vm, "(current-memory-use)") > (long)(50 * MIB));
    assert_true(tally_set_available_memory(vm, 40 * MIB));
    assert_true(number(vm, "(current-memory-use)") < (long)(20 * MIB));
    assert_true(collections_to_churn(vm) >= 3);
    assert_true(number(vm, "(current-memory-use)") < (long)(40 * MIB));
    assert_true(tally_set_available_memory(vm, 0));
    assert_false(tally_is_none(eval(vm, KEEP(100))));
    assert_true(tally_set_available_memory(vm, TALLY_UNLIMITED));
    assert_true(tally_set_collector(vm, TALLY_COLLECTOR_FRUGAL));
    assert_true(collections_to_churn(vm) >= 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_the_lighter_tenant_is_evicted),
        VM_TEST(test_a_heavy_tenant_goes_before_its_host),
        VM_TEST(test_sharers_go_before_a_modest_tenant),
        VM_TEST(test_a_cache_box_is_emptied_for_its_pool),
        VM_TEST(test_wrong_arguments_are_refused),
        VM_TEST(test_the_adaptive_collector_follows_the_hosts_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
