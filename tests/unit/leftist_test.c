/* The leftist heap, against a search of all its nodes. */
#include "object/leftist.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NODES 200

static uint64_t draw(uint64_t *state, uint64_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 33) % limit;
}

static void test_the_least_node_is_on_top_after_any_change(__attribute__((unused)) void **state) {
    struct leftist_node nodes[NODES] = {0};
    struct leftist_node *heap = NULL;
    uint64_t seed = 1;
    for (int change = 0; change < 20000; change++) {
        bool takes_top = heap != NULL && draw(&seed, 4) == 0;
        struct leftist_node *node = takes_top ? heap : &nodes[draw(&seed, NODES)];
        bool was_member = leftist_is_member(node);
        if (was_member) {
            leftist_remove(&heap, node);
        } else {
            node->key = draw(&seed, 100);
            leftist_insert(&heap, node);
        }
        assert_true(leftist_is_member(node) != was_member);
        uint64_t least = UINT64_MAX;
        for (size_t i = 0; i < NODES; i++)
            if (leftist_is_member(&nodes[i]) && nodes[i].key < least)
                least = nodes[i].key;
        assert_int_equal(heap != NULL ? heap->key : UINT64_MAX, least);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_least_node_is_on_top_after_any_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
