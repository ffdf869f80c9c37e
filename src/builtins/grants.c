/* grants.c: gives a new sandbox its access, for scheme/host/grants.scm. */
#include "io/file.h"
#include "io/lookup.h"
#include "vm/error.h"

#include <errno.h>

static value conclude(struct vm *vm, int error) {
    char cause[128];
    if (error == 0 || error == ENOMEM)
        return error == 0 ? VALUE_FALSE : VALUE_FAILURE;
    return string_from_c(&vm->heap, error == E2BIG ? "there are too many grants"
                                                   : strerror_r(error, cause, sizeof cause));
}

PRIMITIVE(prim_grant_path, "%grant-path!", ARITY(3, 3), CAP_NONE,
          "(%grant-path! custodian kind path) #f, or a string that says why not.") {
    enum grant_kind kind = (enum grant_kind)fixnum_value(args[1]);
    return conclude(vm, file_grant(vm, as_custodian(args[0]), kind, args[2]));
}

PRIMITIVE(prim_grant_address, "%grant-address!", ARITY(3, 3), CAP_NONE,
          "(%grant-address! custodian host port-number) #f, or a string that says why not.") {
    char host[LOOKUP_NAME_BYTES];
    if (!lookup_copy_name(args[1], host))
        return conclude(vm, EINVAL);
    uint16_t port_number = (uint16_t)fixnum_value(args[2]);
    return conclude(vm, grant_add_address(vm, as_custodian(args[0]), host, port_number));
}

PRIMITIVE(prim_grant_isolates, "%grant-isolates!", ARITY(1, 1), CAP_NONE,
          "(%grant-isolates! custodian) Lets a new sandbox start isolates, if its maker may.") {
    struct custodian *sandbox = as_custodian(args[0]);
    if (!custodian_is_doomed(sandbox))
        sandbox->guest.capabilities |= sandbox->parent->guest.capabilities & CAP_ISOLATES;
    return VALUE_VOID;
}
