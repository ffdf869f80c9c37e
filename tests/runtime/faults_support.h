/* faults_support.h: what the tests that refuse allocations share. */
#ifndef TALLY_TESTS_FAULTS_SUPPORT_H
#define TALLY_TESTS_FAULTS_SUPPORT_H

#include "account/survey.h"
#include "api/api.h"
#include "gc/collector.h"
#include "heap_support.h"

/* Has the NTH allocation from now refused, or none if that is 0. */
static inline void refuse_allocation(tally_vm *vm, uint64_t nth) {
    struct heap *heap = api_heap(vm);
    struct collector *collector = heap->collector;
    collector->options.failing_allocation = nth != 0 ? collector->allocation_count + nth : 0;
    space_set_ready_end(collector);
    heap->limit = heap->free;
}

/* Starts a full collection and takes it a random part of the way. The rest goes in the smallest
 * slices, so it stays open over many steps. */
static inline void open_cycle(tally_vm *vm, uint64_t *random) {
    struct heap *heap = api_heap(vm);
    struct accounts *accounts = api_accounts(vm);
    struct lane *lane = heap_lane(heap, LANE_MAIN);
    accounts_finish_surveys(accounts);
    for (uint64_t most_work = lane->work; !survey_is_open(accounts, LANE_MAIN); most_work /= 2) {
        heap->collector->options.slice_work = 1 + random_below(random, most_work + 1);
        heap_recycle(heap, COLLECT_FULL);
    }
    heap->collector->options.slice_work = 1;
    lane->work_left = 0;
}

/* Lets the surveys go at an ordinary pace again. */
static inline void hasten_cycle(tally_vm *vm) {
    api_heap(vm)->collector->options.slice_work = 1000;
}

#endif
