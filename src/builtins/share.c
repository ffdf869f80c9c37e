/* share.c: immutable data that only its maker pays for. */
#include "builtins/custodian.h"
#include "copy/area_copy.h"
#include "copy/numbering.h"
#include "sched/wait.h"

/* A shared library's procedures are no more data than any others. */
static bool is_shared(value v) {
    return area_needs_no_copy(v) &&
           (!is_pointer(v) || has_type(v, TYPE_SYMBOL) || type_is_data(object_type(v)));
}

PRIMITIVE(
    prim_share, "share", ARITY(1, 1), CAP_NONE,
    "(share datum) An immutable deep copy of DATUM, that only the current custodian pays for.") {
    if (is_shared(args[0]))
        return args[0];
    value copy = area_share(vm, args[0]);
    if (is_failure(copy))
        return copy;
    struct custodian *maker = wait_current_custodian(vm);
    if (!custodian_is_in_reach(vm, maker))
        maker = vm->accounts.running;
    if (!custodian_is_doomed(maker))
        area_adopt(&vm->heap, &maker->areas, area_or_value(&vm->heap, copy));
    return copy;
}

PRIMITIVE(prim_is_shared, "shared?", ARITY(1, 1), CAP_NONE,
          "(shared? x) Whether share would return X itself.") {
    return boolean_of(is_shared(args[0]));
}
