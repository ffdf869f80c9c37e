/* The collector's edges, which a small random program does not come near. */
#include "data/symbol.h"
#include "gc/collector.h"
#include "gc/governor.h"
#include "gc/weak.h"
#include "heap_support.h"

#include <stdio.h>
#include <stdlib.h>

struct fixture {
    struct heap heap;
    value roots[4];
    struct root root;
    int ready_count;
    int64_t last_ready; /* a will's procedure, which here is a number */
};

static void note_ready(struct heap *heap, value will) {
    struct fixture *f = (struct fixture *)heap;
    f->ready_count++;
    f->last_ready = fixnum_value(as_will(will)->procedure);
}

static int set_up(void **state) {
    struct fixture *f = *state = calloc(1, sizeof *f);
    if (f == NULL || !heap_init(&f->heap, &(struct heap_options){.nursery_bytes = MIB}))
        return 1;
    f->root = (struct root){&f->heap.roots, NULL, f->roots, COUNT_OF(f->roots)};
    f->heap.roots = &f->root;
    weak_watch_wills(&f->heap, note_ready);
    return 0;
}

static int tear_down(void **state) {
    heap_destroy(*state);
    free(*state);
    return 0;
}

static void push(struct heap *heap, value *list, value item) {
    *list = must(pair_new(heap, item, *list));
}

static void test_stores_outlast_a_full_barrier_log(void **state) {
    struct fixture *f = *state;
    const size_t length = 200000;
    f->roots[0] = must(vector_new(&f->heap, length, 0));
    heap_collect(&f->heap, COLLECT_FULL);
    value young = must(box_new(&f->heap, fixnum_of(42)));
    for (size_t i = 0; i < length; i++)
        heap_store(&f->heap, f->roots[0], slot_of(f->roots[0], i), young);
    for (enum collection kind = COLLECT_MINOR; kind < COLLECTION_KINDS; kind++) {
        heap_collect(&f->heap, kind);
        value box = *slot_of(f->roots[0], 0);
        assert_int_equal(heap_generation(&f->heap, box),
                         kind == COLLECT_MINOR ? COLLECT_MIDDLE : COLLECT_FULL);
        assert_true(as_box(box)->content == fixnum_of(42));
        for (size_t i = 0; i < length; i++)
            assert_true(*slot_of(f->roots[0], i) == box);
    }
}

static void test_garbage_does_not_pile_up(void **state) {
    struct fixture *f = *state;
    for (int i = 0; i < 20000; i++) {
        if (i % 500 == 0)
            f->roots[0] = VALUE_NULL;
        assert_true(hoard_one(&f->heap, &f->roots[0], i % 2 == 0 ? 2000 : 10000));
        assert_true(heap_bytes_in_use(&f->heap) < 16 * MIB);
    }
}

static void test_sparse_blocks_are_compacted(void **state) {
    struct fixture *f = *state;
    f->roots[0] = VALUE_NULL;
    for (int i = 0; i < 40000; i++)
        assert_true(hoard_one(&f->heap, &f->roots[0], 200));
    heap_collect(&f->heap, COLLECT_FULL);
    size_t kept = 0;
    for (value at = f->roots[0]; at != VALUE_NULL; at = cdr(at))
        if (kept++ % 20 != 0)
            as_pair(at)->car = VALUE_FALSE;
    heap_collect(&f->heap, COLLECT_FULL);
    assert_true(heap_wasted_bytes(&f->heap) > 6 * MIB);
    heap_collect(&f->heap, COLLECT_FULL);
    assert_true(heap_wasted_bytes(&f->heap) < MIB);
}

/* Each key is the datum of the ephemeron made before it, so they are found in the worst order. */
static void test_long_chain_of_ephemerons_lives_and_dies_with_its_first_key(void **state) {
    struct fixture *f = *state;
    const int length = 100000;
    f->roots[0] = VALUE_NULL;
    f->roots[1] = f->roots[2] = must(box_new(&f->heap, 0));
    for (int i = 0; i < length; i++) {
        f->roots[3] = must(box_new(&f->heap, 0));
        push(&f->heap, &f->roots[0], must(ephemeron_new(&f->heap, f->roots[2], f->roots[3])));
        f->roots[2] = f->roots[3];
    }
    f->roots[2] = f->roots[3] = 0;
    for (int expected = length; expected >= 0; expected -= length) {
        heap_collect(&f->heap, COLLECT_FULL);
        int unbroken = 0;
        for (value at = f->roots[0]; at != VALUE_NULL; at = cdr(at))
            unbroken += as_ephemeron(car(at))->datum != VALUE_ABSENT;
        assert_int_equal(unbroken, expected);
        f->roots[1] = 0;
    }
}

static void test_wills_on_one_object_become_ready_one_at_a_time_newest_first(void **state) {
    struct fixture *f = *state;
    f->roots[0] = VALUE_NULL;
    f->roots[1] = must(box_new(&f->heap, 0));
    f->roots[2] = must(weak_box_new(&f->heap, f->roots[1]));
    for (int i = 1; i <= 3; i++)
        push(&f->heap, &f->roots[0], must(will_new(&f->heap, 0, f->roots[1], fixnum_of(i))));
    heap_collect(&f->heap, COLLECT_FULL);
    assert_int_equal(f->ready_count, 0);
    f->roots[1] = 0;
    for (int i = 1; i <= 3; i++) {
        heap_collect(&f->heap, COLLECT_FULL);
        heap_collect(&f->heap, COLLECT_FULL);
        assert_int_equal(f->ready_count, i);
        assert_int_equal(f->last_ready, 4 - i);
        assert_true(as_weak_box(f->roots[2])->content == as_will(car(f->roots[0]))->object);
        f->roots[0] = cdr(f->roots[0]);
    }
    heap_collect(&f->heap, COLLECT_FULL);
    assert_true(as_weak_box(f->roots[2])->content == VALUE_ABSENT);
}

static void test_one_will_does_not_save_the_object_of_another(void **state) {
    struct fixture *f = *state;
    f->roots[0] = must(box_new(&f->heap, 0));
    f->roots[1] = must(will_new(&f->heap, 0, f->roots[0], 0));
    f->roots[0] = must(box_new(&f->heap, f->roots[0]));
    f->roots[0] = must(will_new(&f->heap, 0, f->roots[0], 0));
    heap_collect(&f->heap, COLLECT_FULL);
    assert_int_equal(f->ready_count, 2);
}

static void test_symbols_stay_interned_only_while_kept(void **state) {
    struct fixture *f = *state;
    char name[16];
    f->roots[0] = VALUE_NULL;
    for (int i = 0; i < 50000; i++) {
        (void)snprintf(name, sizeof name, "%d", i);
        value symbol = must(symbol_from_c(&f->heap, name));
        if (i % 2 == 0)
            push(&f->heap, &f->roots[0], symbol);
    }
    heap_collect(&f->heap, COLLECT_FULL);
    value at = f->roots[0];
    for (int i = 50000 - 1; i >= 0; i--) {
        size_t bytes = (size_t)snprintf(name, sizeof name, "%d", i);
        assert_true(symbol_find(&f->heap, name, bytes) == (i % 2 == 0 ? car(at) : VALUE_FALSE));
        at = i % 2 == 0 ? cdr(at) : at;
    }
}

static void test_only_the_chosen_allocation_fails(void **state) {
    (void)state;
    for (uint64_t failing = 1; failing <= 4; failing++) {
        struct heap heap = {0};
        assert_true(heap_init(&heap, &(struct heap_options){.failing_allocation = failing}));
        assert_int_equal(is_failure(pair_new(&heap, 0, 0)), failing == 1);
        assert_int_equal(is_failure(vector_new(&heap, 5000, 0)), failing == 2);
        assert_int_equal(is_failure(symbol_from_c(&heap, "name")), failing == 3);
        assert_int_equal(!heap_reserve_scratch(&heap, 100), failing == 4);
        heap_destroy(&heap);
    }
}

static void test_the_collections_for_one_allocation_are_one_pause(void **state) {
    struct heap *heap = *state;
    const struct heap_statistics *statistics = &heap->statistics;
    heap->collector->is_requested[COLLECT_MINOR] = true;
    heap->collector->is_requested[COLLECT_FULL] = true;
    assert_true(heap_make_room(heap, OBJECT_ALIGNMENT));
    assert_int_equal(heap->collections[COLLECT_MINOR], 2);
    assert_true(statistics->longest_pause_nanoseconds >= statistics->total_nanoseconds);

    heap->statistics = (struct heap_statistics){0};
    heap_collect(heap, COLLECT_FULL);
    heap_collect(heap, COLLECT_FULL);
    assert_true(statistics->longest_pause_nanoseconds < statistics->total_nanoseconds);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_stores_outlast_a_full_barrier_log),
        TEST(test_garbage_does_not_pile_up),
        TEST(test_sparse_blocks_are_compacted),
        TEST(test_long_chain_of_ephemerons_lives_and_dies_with_its_first_key),
        TEST(test_wills_on_one_object_become_ready_one_at_a_time_newest_first),
        TEST(test_one_will_does_not_save_the_object_of_another),
        TEST(test_symbols_stay_interned_only_while_kept),
        TEST(test_the_collections_for_one_allocation_are_one_pause),
        cmocka_unit_test(test_only_the_chosen_allocation_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
