#include "sandbox/resize.h"

#include "account/tree/quota.h"
#include "sched/fair.h"

#include <stdlib.h>

/* The custodians that one piece of resizing looks at. */
#define RESIZED_AT_ONCE 1024

/* An evaluation that has returned may have had a larger limit and used it. What it has left running
 * is not stopped for that, but may use no more than AMOUNT from now on. */
static void follow_usage(struct vm *vm, struct custodian *custodian, enum usage usage,
                         uint64_t amount) {
    uint64_t before = accounts_adjustable_usage(custodian, usage);
    if (custodian->guest.evaluation == NULL && amount < before)
        amount = size_min(before, accounts_counted(custodian, usage) + amount);
    accounts_adjust_usage(&vm->accounts, custodian, usage, amount);
}

/* Brings AT up to date, if it is an evaluation or a call. The sandboxes inside SANDBOX have budgets
 * of their own, but its memory bounds their calls too. */
static void follow(struct vm *vm, const struct custodian *sandbox, struct custodian *at) {
    const struct guest_state *guest = &at->guest;
    if (guest->role == ROLE_CALL && at->sponsor_record != NULL)
        accounts_adjust_memory(&vm->accounts, at, sandbox_call_memory_bytes(at));
    if (at->sandbox != sandbox)
        return;
    struct budget each = sandbox_of(sandbox)->each;
    if (guest->follows.cpu)
        follow_usage(vm, at, USAGE_CPU_NANOSECONDS, each.cpu_nanoseconds);
    if (guest->follows.steps)
        follow_usage(vm, at, USAGE_STEPS, each.steps);
    if (guest->follows.time && guest->evaluation != NULL &&
        guest->evaluation->deadline.nanoseconds != each.time_nanoseconds)
        evaluation_set_time(vm, guest->evaluation, each.time_nanoseconds);
}

static void set_unresized(struct vm *vm, const struct custodian *custodian, struct custodian *at) {
    struct sandbox *sandbox = sandbox_of(custodian);
    heap_store(&vm->heap, object_value(sandbox), &sandbox->unresized,
               at != NULL ? object_value(at) : VALUE_FALSE);
}

bool sandbox_pass_limits_down(struct vm *vm, struct custodian *custodian) {
    NO_COLLECTION(&vm->heap);
    value next = sandbox_of(custodian)->unresized;
    if (next == VALUE_FALSE)
        return true;
    struct custodian *at = as_custodian(next)->is_shut_down ? custodian : as_custodian(next);
    for (int i = 0; at != NULL && i < RESIZED_AT_ONCE; i++) {
        if (!custodian_is_doomed(at))
            follow(vm, custodian, at);
        at = !custodian_is_doomed(at) ? custodian_next_down(custodian, at)
                                      : custodian_next_beside(custodian, at);
    }
    set_unresized(vm, custodian, at);
    return at == NULL;
}

struct passing {
    struct appointment appointment;
    value custodian;
    struct kept_values kept;
};

static void pass_more(struct vm *vm, struct appointment *appointment) {
    struct passing *passing = CONTAINER_OF(appointment, struct passing, appointment);
    struct custodian *custodian = as_custodian(passing->custodian);
    if (!custodian_is_doomed(custodian) && !sandbox_pass_limits_down(vm, custodian)) {
        list_append(&vm->scheduler->appointments, &appointment->link);
        return;
    }
    fair_release(custodian);
    list_remove(&passing->kept.link);
    free(passing);
}

void sandbox_have_limits_passed_down(struct vm *vm, struct custodian *custodian) {
    while (!sandbox_pass_limits_down(vm, custodian)) {
        struct passing *passing =
            heap_slices_surveys(&vm->heap, 0) ? malloc(sizeof *passing) : NULL;
        if (passing == NULL)
            continue;
        *passing =
            (struct passing){.appointment.keep = pass_more, .custodian = object_value(custodian)};
        heap_keep(&vm->heap, &passing->kept, &passing->custodian, 1);
        list_append(&vm->scheduler->appointments, &passing->appointment.link);
        fair_hold(custodian);
        return;
    }
}

static void resize_budget(struct vm *vm, struct custodian *custodian, uint64_t *limit,
                          uint64_t amount) {
    if (*limit == amount)
        return;
    *limit = amount;
    sandbox_of(custodian)->is_spare_usual = false;
    set_unresized(vm, custodian, custodian);
}

/* A raised limit too may need a measurement: weighing a gift stops once that is past the limit. */
static bool resize_memory(struct vm *vm, struct custodian *custodian, uint64_t bytes) {
    uint64_t before = custodian->guest.memory_bytes, least = size_min(bytes, before);
    accounts_adjust_memory(&vm->accounts, custodian, bytes);
    if (bytes != before && !list_is_empty(&vm->accounts.calls))
        set_unresized(vm, custodian, custodian);
    return least != NO_LIMIT && accounts_may_have_passed(&vm->accounts, custodian, least);
}

bool sandbox_resize(struct vm *vm, struct custodian *custodian, tally_limit limit,
                    uint64_t amount) {
    NO_COLLECTION(&vm->heap);
    struct budget *each = &sandbox_of(custodian)->each;
    /* The running slice was cut to the limits that there were before. */
    if (custodian_contains(custodian, vm->accounts.running))
        vm_cut_slice(vm);
    switch (limit) {
    case TALLY_LIMIT_MEMORY:
        return resize_memory(vm, custodian, amount);
    case TALLY_LIMIT_CPU:
        resize_budget(vm, custodian, &each->cpu_nanoseconds, amount);
        break;
    case TALLY_LIMIT_TIME:
        resize_budget(vm, custodian, &each->time_nanoseconds, amount);
        break;
    case TALLY_LIMIT_STEPS:
        resize_budget(vm, custodian, &each->steps, amount);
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
