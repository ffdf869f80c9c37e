/* share.c: immutable data that only its maker pays for. */
#include "builtins/custodian.h"
#include "copy/area_copy.h"
#include "sched/wait.h"

PRIMITIVE(
    prim_share, "share", ARITY(1, 1), CAP_NONE,
    "(share datum) An immutable deep copy of DATUM, that only the current custodian pays for.") {
    if (area_needs_no_copy(args[0]))
        return args[0];
    value copy = area_share(vm, args[0]);
    if (is_failure(copy))
        return copy;
    struct custodian *maker = wait_current_custodian(vm);
    if (!custodian_is_in_reach(vm, maker))
        maker = vm->accounts.running;
    if (maker->reason == SHUTDOWN_NONE)
        area_adopt(&vm->heap, &maker->areas, area_or_value(&vm->heap, copy));
    return copy;
}

PRIMITIVE(prim_is_shared, "shared?", ARITY(1, 1), CAP_NONE,
          "(shared? x) Whether share would return X itself.") {
    return boolean_of(area_needs_no_copy(args[0]));
}
