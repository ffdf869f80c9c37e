/* profile.c: starts and stops the sampling of stacks. */
#include "sandbox/profile.h"

#include "api/api.h"

tally_status tally_profile_start(tally_vm *vm, tally_value custodian) {
    CLAIM(vm);
    struct custodian *scope =
        api_check_alive(vm) == TALLY_OK ? api_take_custodian(vm, custodian) : NULL;
    if (scope == NULL)
        return api_failure(vm);
    if (profile_is_running(api_machine(vm)))
        return api_fail(vm, TALLY_MISUSE, "a profile is being taken already");
    if (!api_check_custodian(vm, scope))
        return api_failure(vm);
    return profile_start(api_machine(vm), scope) ? TALLY_OK : api_no_memory(vm);
}

tally_status tally_profile_stop(tally_vm *vm, const char **text) {
    CLAIM(vm);
    if (text != NULL)
        *text = "";
    if (!api_is_usable(vm))
        return TALLY_MISUSE;
    if (!profile_is_running(api_machine(vm)))
        return api_fail(vm, TALLY_MISUSE, "no profile is being taken");
    if (text != NULL)
        *text = profile_stop(api_machine(vm));
    else
        profile_discard(api_machine(vm));
    return api_succeed(vm);
}
