/* pool.c: shares, pools, available memory and cache boxes. */
#include "account/pool/pool.h"

#include "builtins/arguments.h"
#include "builtins/custodian.h"
#include "sched/errand.h"
#include "sched/event.h"
#include "sched/fair.h"
#include "sched/state.h"
#include "system/size.h"

#include <math.h>

static bool is_weight(struct vm *vm, value v) {
    return is_real(v) && real_to_double(vm, v) > 0 && isfinite(real_to_double(vm, v));
}

PRIMITIVE(prim_custodian_set_share, "custodian-set-share!", ARITY(3, 3), CAP_NONE,
          "(custodian-set-share! custodian priority weight) Among its siblings, a higher PRIORITY "
          "comes first for CPU and memory, and equal ones share by WEIGHT.") {
    EXPECT_CUSTODIAN_IN_REACH(args[0]);
    EXPECT(is_fixnum(args[1]), "a small exact integer for the priority", args[1]);
    EXPECT(is_weight(vm, args[2]), "a positive, finite weight", args[2]);
    struct custodian *custodian = as_custodian(args[0]);
    if (custodian_is_doomed(custodian))
        return VALUE_VOID;
    if (!custodian_contains(wait_current_custodian(vm), custodian->parent) ||
        !custodian_is_in_reach(vm, custodian->parent))
        return error_raise(vm, ERROR_PERMISSION, VALUE_ABSENT,
                           "the current custodian is not above the custodian");
    if (!fair_set_share(&vm->accounts, custodian, fixnum_value(args[1]),
                        real_to_double(vm, args[2])))
        return VALUE_FAILURE;
    /* It may have looked at many siblings. */
    return scheduler_yield(vm);
}

PRIMITIVE(prim_custodian_pool_memory, "custodian-pool-memory", ARITY(2, 2), CAP_NONE,
          "(custodian-pool-memory custodian bytes) When CUSTODIAN's charge passes BYTES, takes the "
          "caches, and then the life, of the descendant that most exceeds its share.") {
    EXPECT_CUSTODIAN_IN_REACH(args[0]);
    EXPECT_LENGTH(args[1]);
    EXPECT_ACCOUNTING();
    vm_cut_slice(vm); /* a new bound may take a full collection */
    pool_set_size(&vm->accounts, as_custodian(args[0]), length_value(args[1]));
    return VALUE_VOID;
}

/* Fails as errand_await does. */
static bool refresh(struct vm *vm, value custodian) {
    return (thread_running(vm)->errand == NULL &&
            !availability_needs_audits(&vm->accounts, as_custodian(custodian))) ||
           errand_await(vm, (struct errand){availability_audit, &custodian, .value_count = 1},
                        sizeof custodian);
}

PRIMITIVE(prim_custodian_available_memory, "custodian-available-memory", ARITY(1, 1), CAP_NONE,
          "(custodian-available-memory custodian) The bytes that CUSTODIAN could hold in all, now, "
          "without losing any.") {
    EXPECT_CUSTODIAN(args[0]);
    if (!refresh(vm, args[0]))
        return VALUE_FAILURE;
    size_t work = 0, bytes = availability_of(&vm->accounts, as_custodian(args[0]), &work);
    vm_count_work(vm, work);
    return fixnum_of((int64_t)size_min(bytes, FIXNUM_MAX));
}

PRIMITIVE(prim_available_memory_evt, "available-memory-evt", ARITY(2, 2), CAP_NONE,
          "(available-memory-evt custodian bytes) An event that is ready, with CUSTODIAN's "
          "available memory, once that differs from BYTES by a sixteenth.") {
    EXPECT_CUSTODIAN(args[0]);
    EXPECT_LENGTH(args[1]);
    if (!refresh(vm, args[0]))
        return VALUE_FAILURE;
    return event_new(&vm->heap, EVENT_AVAILABILITY, args[0],
                     fixnum_of((int64_t)length_value(args[1])));
}

PRIMITIVE(prim_make_cache_box, "make-cache-box", ARITY(1, 1), CAP_NONE,
          "(make-cache-box x) A box that holds X until a pool or the heap limit needs the room.") {
    return cache_box_new(&vm->accounts, args[0]);
}

PRIMITIVE(prim_is_cache_box, "cache-box?", ARITY(1, 1), CAP_NONE,
          "(cache-box? x) Whether X is a cache box.") {
    return boolean_of(has_type(args[0], TYPE_CACHE_BOX));
}

PRIMITIVE(prim_cache_box_value, "cache-box-value", ARITY(1, 2), CAP_NONE,
          "(cache-box-value box [default]) What BOX holds; DEFAULT or #f once it is emptied.") {
    EXPECT(has_type(args[0], TYPE_CACHE_BOX), "a cache box", args[0]);
    value content = cache_box_read(&vm->accounts, args[0], vm->scheduler->meter.now);
    if (content != VALUE_ABSENT)
        return content;
    return count > 1 ? args[1] : VALUE_FALSE;
}

PRIMITIVE(
    prim_custodian_share, "%custodian-share", ARITY(1, 1), CAP_NONE,
    "(%custodian-share custodian) A pair of its priority and weight; or #f if there has never "
    "been a pool or a share.") {
    const struct custodian *custodian = as_custodian(args[0]);
    if (!vm->accounts.has_pools && !vm->accounts.has_weights)
        return VALUE_FALSE;
    value weight = flonum_new(&vm->heap, custodian->weight);
    return pair_new(&vm->heap, fixnum_of(custodian->priority), weight);
}
