#include "sandbox/resize.h"

#include "account/tree/quota.h"

/* An evaluation that has returned may have had a larger limit and used it. What it has left running
 * is not stopped for that, but may use no more than AMOUNT from now on. */
static void follow_usage(struct vm *vm, struct custodian *custodian, enum usage usage,
                         uint64_t amount) {
    uint64_t before = accounts_adjustable_usage(custodian, usage);
    if (custodian->guest.evaluation == NULL && amount < before)
        amount = size_min(before, accounts_counted(custodian, usage) + amount);
    accounts_adjust_usage(&vm->accounts, custodian, usage, amount);
}

/* Passes the change on to AT, if that is one of the sandbox's evaluations or calls. */
static void follow(struct vm *vm, struct custodian *at, tally_limit limit, uint64_t amount) {
    const struct guest_state *guest = &at->guest;
    if (limit == TALLY_LIMIT_CPU && guest->follows.cpu)
        follow_usage(vm, at, USAGE_CPU_NANOSECONDS, amount);
    else if (limit == TALLY_LIMIT_STEPS && guest->follows.steps)
        follow_usage(vm, at, USAGE_STEPS, amount);
    else if (limit == TALLY_LIMIT_TIME && guest->follows.time && guest->evaluation != NULL)
        evaluation_set_time(vm, guest->evaluation, amount);
    else if (limit == TALLY_LIMIT_MEMORY && guest->role == ROLE_CALL && at->sponsor_record != NULL)
        accounts_adjust_memory(&vm->accounts, at, sandbox_call_memory_bytes(at));
}

/* The sandboxes inside it have budgets of their own, but its memory bounds their calls too. */
static void pass_down(struct vm *vm, struct custodian *custodian, tally_limit limit,
                      uint64_t amount) {
    for (struct custodian *at = custodian; at != NULL;) {
        if (at->reason != SHUTDOWN_NONE ||
            (at->sandbox != custodian && limit != TALLY_LIMIT_MEMORY)) {
            at = custodian_next_beside(custodian, at);
        } else {
            follow(vm, at, limit, amount);
            at = custodian_next_down(custodian, at);
        }
    }
}

/* A raised limit too may need a measurement: weighing a gift stops once that is past the limit. */
static bool resize_memory(struct vm *vm, struct custodian *custodian, uint64_t bytes) {
    uint64_t least = size_min(bytes, custodian->guest.memory_bytes);
    accounts_adjust_memory(&vm->accounts, custodian, bytes);
    if (!list_is_empty(&vm->accounts.calls))
        pass_down(vm, custodian, TALLY_LIMIT_MEMORY, bytes);
    return least != NO_LIMIT && accounts_may_have_passed(&vm->accounts, custodian, least);
}

bool sandbox_resize(struct vm *vm, struct custodian *custodian, tally_limit limit,
                    uint64_t amount) {
    NO_COLLECTION(&vm->heap);
    struct budget *each = &sandbox_of(custodian)->each;
    sandbox_of(custodian)->is_spare_usual = false;
    /* The running slice was cut to the limits that there were before. */
    if (custodian_contains(custodian, vm->accounts.running))
        vm_cut_slice(vm);
    switch (limit) {
    case TALLY_LIMIT_MEMORY:
        return resize_memory(vm, custodian, amount);
    case TALLY_LIMIT_CPU:
        pass_down(vm, custodian, limit, each->cpu_nanoseconds = amount);
        break;
    case TALLY_LIMIT_TIME:
        pass_down(vm, custodian, limit, each->time_nanoseconds = amount);
        break;
    case TALLY_LIMIT_STEPS:
        pass_down(vm, custodian, limit, each->steps = amount);
        break;
    case TALLY_LIMIT_OUTPUT:
        custodian->guest.output_limit = amount;
        break;
    case TALLY_LIMIT_WRITTEN:
        quota_set_bytes(custodian->guest.quota, amount);
        break;
    case TALLY_LIMIT_HANDLES:
        accounts_adjust_handles(&vm->accounts, custodian, amount);
        break;
    default:
        assert(limit == TALLY_LIMIT_INTEGER_BITS);
        quota_set_integer_bits(custodian->guest.quota, amount);
    }
    return false;
}
