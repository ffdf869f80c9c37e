/* pool.h: custodians that share scarce memory and CPU, and how much memory the collector takes.
 * docs/pools.md has the rules. A host has authority over every custodian. */
#include <tally/tally.h>

#ifndef TALLY_POOL_H
#define TALLY_POOL_H

#ifdef __cplusplus
extern "C" {
#endif

/* Among siblings, a higher PRIORITY comes first, and equal ones share by WEIGHT. They start at 0
 * and 1. The root, or a weight that is not positive and finite, is TALLY_MISUSE. May collect. */
TALLY_API bool tally_custodian_share(tally_vm *vm, tally_value custodian, int32_t priority,
                                     double weight);

/* When CUSTODIAN's charge passes BYTES, takes memory back from the descendant that most exceeds its
 * share: empties its cache boxes, and then shuts it down. A pool can be made smaller, but not
 * larger. */
TALLY_API bool tally_custodian_pool(tally_vm *vm, tally_value custodian, uint64_t bytes);

/* Sets *BYTES to what CUSTODIAN could hold in all, now, without losing any of it. It may collect
 * as tally_collect does. */
TALLY_API bool tally_custodian_available(tally_vm *vm, tally_value custodian, uint64_t *bytes);

/* A box that holds X until a pool or the heap limit needs the room. */
TALLY_API tally_value tally_cache_box(tally_vm *vm, tally_value x);

/* What BOX holds, or FALLBACK once it has been emptied. This counts as reading it. */
TALLY_API tally_value tally_cache_box_value(tally_vm *vm, tally_value box, tally_value fallback);

typedef enum tally_collector {
    TALLY_COLLECTOR_FRUGAL,  /* the default: collects when the heap has about doubled */
    TALLY_COLLECTOR_ADAPTIVE /* collects when it has nearly filled the memory that is available */
} tally_collector;

TALLY_API bool tally_set_collector(tally_vm *vm, tally_collector collector);

/* Tells the adaptive collector that at most BYTES are available, or with TALLY_UNLIMITED takes that
 * back. If the heap is larger, it collects as tally_collect does, and gives pages back. It is
 * advice: live data may grow past it, as far as the heap limit. */
TALLY_API bool tally_set_available_memory(tally_vm *vm, uint64_t bytes);

#ifdef __cplusplus
}
#endif

#endif
