/* custodian.h: checks that primitives on threads and custodians share. Each macro returns an error
 * from the enclosing function when its check fails. */
#ifndef TALLY_BUILTINS_CUSTODIAN_H
#define TALLY_BUILTINS_CUSTODIAN_H

#include "builtins/number/tower.h"
#include "vm/error.h"

/* Whether the running thread is no guest, or CUSTODIAN is in its sandbox or is shut down. Counts
 * the walk up the tree that this takes, as does most of what is then done to CUSTODIAN. */
static inline bool custodian_is_in_reach(struct vm *vm, const struct custodian *custodian) {
    vm_count_work(vm, custodian->depth);
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    return sandbox == NULL || custodian->is_shut_down || custodian_contains(sandbox, custodian);
}

#define EXPECT_SECONDS(v) \
    EXPECT(is_real(v) && real_to_double(vm, v) >= 0, "a non-negative number of seconds", v)

#define EXPECT_CUSTODIAN(v) EXPECT(has_type(v, TYPE_CUSTODIAN), "a custodian", v)

#define EXPECT_CUSTODIAN_IN_REACH(v)                                     \
    do {                                                                 \
        EXPECT_CUSTODIAN(v);                                             \
        if (!custodian_is_in_reach(vm, as_custodian(v)))                 \
            return error_raise(vm, ERROR_PERMISSION, VALUE_ABSENT,       \
                               "the custodian is outside this sandbox"); \
    } while (0)

#define EXPECT_ACCOUNTING()                                                                  \
    do {                                                                                     \
        if (vm->accounts.policy == POLICY_OFF)                                               \
            return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "memory accounting is off"); \
    } while (0)

/* For one that something is to be made under. */
#define EXPECT_LIVE_CUSTODIAN(v)                                    \
    do {                                                            \
        EXPECT_CUSTODIAN_IN_REACH(v);                               \
        if (custodian_is_doomed(as_custodian(v)))                   \
            return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,     \
                               "the custodian has been shut down"); \
    } while (0)

#endif
