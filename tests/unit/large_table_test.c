/* Large tables: their contents through any resizing, and sorting in slices. */
#include "gc/lane.h"
#include "heap_support.h"

#include <stdlib.h>

static void test_a_table_keeps_its_contents_at_every_size(__attribute__((unused)) void **state) {
    uint64_t seed = 1;
    size_t count = 1;
    size_t *table = large_table_new(sizeof *table);
    for (int change = 0; change < 200; change++) {
        size_t new_count = 1 + random_below(&seed, one_in(&seed, 2) ? 16 * KIB : 64 * KIB);
        table = large_table_resize(table, count * sizeof *table, new_count * sizeof *table);
        assert_non_null(table);
        for (size_t i = 0; i < size_min(count, new_count); i++)
            assert_int_equal(table[i], i);
        for (; count < new_count; count++)
            table[count] = count;
        count = new_count;
    }
    large_table_free(NULL, table, count * sizeof *table);
}

struct item {
    uint32_t key, place, other;
};

struct sorting {
    struct lane *lane;
    struct item *items;
    size_t count;
};

static size_t comparisons;

static int compare_keys(const void *a, const void *b) {
    uint32_t left = ((const struct item *)a)->key, right = ((const struct item *)b)->key;
    comparisons++;
    return left < right ? -1 : left > right;
}

static void sort(void *data) {
    const struct sorting *sorting = data;
    large_table_sort(sorting->lane, sorting->items, sorting->count, sizeof(struct item),
                     compare_keys);
}

static void test_sorting_goes_in_short_slices(__attribute__((unused)) void **state) {
    struct heap heap = {0};
    assert_true(heap_init(&heap, &(struct heap_options){.slice_work = 100}));
    uint64_t seed = 1;
    for (size_t count = 1; count < 50000; count = 3 * count + random_below(&seed, 2)) {
        struct sorting sorting = {heap_lane(&heap, LANE_MAIN), calloc(count, sizeof(struct item)),
                                  count};
        uint32_t *keys = calloc(count, sizeof *keys);
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = (uint32_t)random_below(&seed, count);
            sorting.items[i] = (struct item){keys[i], i, ~i};
        }
        lane_start(sorting.lane, sort, &sorting, true);
        while (sorting.lane->is_busy) {
            comparisons = 0;
            lane_run(sorting.lane, false);
            assert_true(comparisons <= 100);
        }
        for (size_t i = 0; i < count; i++) {
            struct item item = sorting.items[i];
            assert_true(i == 0 || sorting.items[i - 1].key <= item.key);
            assert_int_equal(item.other, ~item.place);
            assert_int_equal(item.key, keys[item.place]);
            keys[item.place] = UINT32_MAX; /* so that no item can come twice */
        }
        free(keys);
        free(sorting.items);
    }
    heap_destroy(&heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_table_keeps_its_contents_at_every_size),
        cmocka_unit_test(test_sorting_goes_in_short_slices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
