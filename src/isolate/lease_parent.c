#include "isolate/lease.h"

#include "isolate/isolate.h"
#include "isolate/state.h"
#include "sched/meter.h"
#include "system/size.h"
#include "system/system.h"

/* A budget must be passed to fire, so even a spent one allows this much. */
#define LEAST_NANOSECONDS 100000
/* Isolates that have not collected by then are judged by their garbage too. */
#define PATIENCE_NANOSECONDS NANOSECONDS_PER_SECOND
#define PATIENCE_NANOSECONDS_PER_BYTE 4
/* Emptied caches that free less than this part are no reason to choose a victim again. */
#define WORTHWHILE_PART 16

/* ---- Granting and billing ---- */

static uint64_t sum_or_none(uint64_t used, uint64_t more, uint64_t least) {
    return more == NO_LIMIT ? NO_LIMIT : used + size_max(more, least);
}

static void grant(struct vm *vm, struct lease *lease, size_t taken_bytes) {
    if (lease->is_shut_down)
        return;
    struct allowance more = remote_allowance(&vm->accounts, lease_payer(lease), taken_bytes);
    lease_lock(lease);
    lease->room_bytes = lease->charge->bytes + more.bytes;
    lease->allowed = (struct use){
        .bytes = lease->room_bytes + more.slack_bytes,
        .nanoseconds = sum_or_none(lease->billed.nanoseconds, more.nanoseconds, LEAST_NANOSECONDS),
        .steps = sum_or_none(lease->billed.steps, more.steps, 1),
    };
    lease->asks_for_handles = more.has_handle_limit;
    if (lease->used.bytes > lease->allowed.bytes && lease->request_bytes == 0 && !lease->is_refused)
        waker_wake(&lease->waker, NULL);
    lease_publish(lease);
    size_t *step = &vm->isolates->hooks.step_bytes;
    *step = size_min(*step, more.slack_bytes);
}

void lease_parent_grant_all(struct vm *vm, size_t bytes) {
    NO_COLLECTION(&vm->heap);
    vm->isolates->hooks.step_bytes = SIZE_MAX;
    vm->isolates->hooks.tenured_bytes = custodian_tenured_bytes(vm->accounts.root);
    LIST_EACH (link, &vm->isolates->leases)
        grant(vm, lease_of_link(link), bytes);
}

void lease_parent_bill(struct vm *vm, struct lease *lease) {
    NO_COLLECTION(&vm->heap);
    struct accounts *accounts = &vm->accounts;
    struct use before = lease->billed;
    lease_lock(lease);
    struct use now = lease->billed = lease->used;
    /* Beyond its room, a figure counts only once it is free of garbage. */
    size_t bytes = lease->request_bytes != 0 ? now.bytes : size_min(now.bytes, lease->room_bytes);
    lease_unlock(lease);
    if (memcmp(&now, &before, sizeof now) == 0 && bytes == lease->charge->bytes)
        return;
    if (lease->charge->is_occupied)
        external_charge_restate(vm, lease->charge, bytes);
    if (vm->isolates->own_lease != NULL)
        vm->isolates->own_lease->inner_nanoseconds += now.nanoseconds - before.nanoseconds;
    struct custodian *payer = lease_payer(lease);
    if (payer == NULL)
        return;
    remote_count(payer, 0, (int64_t)(now.handles - before.handles),
                 now.allocated_bytes - before.allocated_bytes);
    accounts_spend(accounts, payer, USAGE_CPU_NANOSECONDS, now.nanoseconds - before.nanoseconds);
    accounts_spend(accounts, payer, USAGE_STEPS, now.steps - before.steps);
}

void lease_parent_make_way(struct accounts *accounts, size_t bytes) {
    NO_COLLECTION(accounts->heap);
    struct vm *vm = vm_of_accounts(accounts);
    LIST_EACH (link, &vm->isolates->leases)
        lease_parent_bill(vm, lease_of_link(link));
    lease_parent_grant_all(vm, bytes);
}

void lease_parent_look_soon(struct vm *vm, struct lease *lease) {
    NO_COLLECTION(&vm->heap);
    lease->has_report = vm->isolates->waker->has_reports = true;
    wait_wake_vm(vm);
}

/* They may be over it already. */
void lease_parent_review(struct accounts *accounts) {
    NO_COLLECTION(accounts->heap);
    struct vm *vm = vm_of_accounts(accounts);
    lease_parent_make_way(accounts, 0);
    LIST_EACH (link, &vm->isolates->leases)
        lease_parent_look_soon(vm, lease_of_link(link));
}

/* ---- Answering ---- */

/* The payer's limits are asked just as if one of its own threads wanted the BYTES. */
static bool consult_limits(struct vm *vm, struct lease *lease, size_t bytes) {
    wait_act_for(vm, lease_payer(lease));
    bool is_admitted = heap_reserve_scratch(&vm->heap, bytes);
    if (is_admitted)
        heap_release_scratch(&vm->heap, bytes);
    accounts_set_running(&vm->accounts, vm->accounts.root);
    return is_admitted;
}

static void answer_for_bytes(struct vm *vm, struct lease *lease, size_t bytes) {
    bool is_admitted = consult_limits(vm, lease, bytes);
    if (lease_payer(lease)->reason != SHUTDOWN_NONE)
        return;
    if (is_admitted)
        external_charge_restate(vm, lease->charge, lease->charge->bytes + bytes);
    grant(vm, lease, 0);
    lease_lock(lease);
    lease->used.bytes = lease->charge->bytes;
    lease->request_bytes = 0;
    lease->is_refused = !is_admitted;
    lease_publish(lease);
}

static void answer_for_handle(struct vm *vm, struct lease *lease) {
    bool is_admitted = accounts_may_open_handle(&vm->accounts, lease_payer(lease));
    lease_lock(lease);
    lease->used.handles += is_admitted;
    lease->wants_handle = false;
    lease->is_refused_handle = !is_admitted;
    lease_publish(lease);
    lease_parent_bill(vm, lease);
}

static void act_on_report(struct vm *vm, struct lease *lease) {
    lease_lock(lease);
    size_t bytes = lease->request_bytes;
    bool wants_handle = lease->wants_handle;
    lease_unlock(lease);
    size_t bytes_before = lease->charge->bytes;
    lease_parent_bill(vm, lease);
    if (lease->is_shut_down)
        return;
    if (wants_handle)
        answer_for_handle(vm, lease);
    else if (bytes != 0)
        answer_for_bytes(vm, lease, bytes);
    else if (remote_is_doubtful(lease_payer(lease)))
        consult_limits(vm, lease, OBJECT_ALIGNMENT);
    if (lease->charge->bytes > bytes_before)
        lease_parent_grant_all(vm, 0);
    else
        grant(vm, lease, 0);
}

/* The time that this takes is the isolate's doing, so it goes on its bill. */
static void attend_to(struct vm *vm, struct lease *lease) {
    uint64_t start = system_cpu_nanoseconds(), rebate = vm->accounts.rebate_nanoseconds;
    act_on_report(vm, lease);
    start += size_sub_saturating(vm->accounts.rebate_nanoseconds, rebate);
    if (lease_payer(lease) != NULL)
        accounts_spend(&vm->accounts, lease_payer(lease), USAGE_CPU_NANOSECONDS,
                       size_sub_saturating(system_cpu_nanoseconds(), start));
    lease_lock(lease);
    bool has_output = lease->output_end != 0 && lease->stop_reason.reason == SHUTDOWN_NONE;
    bool has_exited = lease->has_exited;
    lease_unlock(lease);
    if (has_output)
        wait_wake_all(vm, &lease->isolate->relay);
    else if (has_exited)
        isolate_conclude(vm, lease);
}

void lease_parent_attend(struct vm *vm) {
    LIST_EACH (link, &vm->isolates->leases)
        if (atomic_exchange(&lease_of_link(link)->has_report, false))
            attend_to(vm, lease_of_link(link));
}

/* ---- Pressing ---- */

/* Returns the bytes that it is charged as, if it is under TOP. */
static size_t start_pressing(struct lease *lease, const struct custodian *top,
                             enum pressure pressure) {
    const struct custodian *payer = lease_payer(lease);
    lease->is_pressed = lease->charge->is_occupied && payer != NULL &&
                        payer->reason == SHUTDOWN_NONE && custodian_contains(top, payer);
    if (!lease->is_pressed)
        return 0;
    lease_lock(lease);
    if (lease->yielded < pressure) {
        lease->pressure = pressure;
        waker_wake(&lease->waker, NULL);
    }
    lease_publish(lease);
    return lease->charge->bytes;
}

/* Returns them again. One that is ending does not collect, but exits. */
static size_t finish_pressing(struct vm *vm, struct lease *lease, uint64_t deadline) {
    if (!lease->is_pressed)
        return 0;
    struct timespec time = {(time_t)(deadline / NANOSECONDS_PER_SECOND),
                            (long)(deadline % NANOSECONDS_PER_SECOND)};
    lease_lock(lease);
    while ((lease->pressure > lease->yielded || lease->stop_reason.reason != SHUTDOWN_NONE) &&
           !lease->wants_handle && !lease->has_exited &&
           pthread_cond_timedwait(&lease->changed, &lease->lock, &time) == 0)
        continue;
    lease->pressure = PRESSURE_NONE;
    size_t bytes = lease->used.bytes;
    lease_unlock(lease);
    external_charge_restate(vm, lease->charge, size_min(bytes, lease->charge->bytes));
    return lease->charge->bytes;
}

size_t lease_parent_press(struct accounts *accounts, struct custodian *top,
                          enum pressure pressure) {
    NO_COLLECTION(accounts->heap);
    struct vm *vm = vm_of_accounts(accounts);
    size_t before = 0, after = 0;
    LIST_EACH (link, &vm->isolates->leases)
        before += start_pressing(lease_of_link(link), top, pressure);
    uint64_t deadline = clock_read_real(CLOCK_MONOTONIC) + PATIENCE_NANOSECONDS +
                        before * PATIENCE_NANOSECONDS_PER_BYTE;
    LIST_EACH (link, &vm->isolates->leases)
        after += finish_pressing(vm, lease_of_link(link), deadline);
    size_t saved = before - after + external_charges_refresh(vm, top);
    if (after != before)
        lease_parent_grant_all(vm, 0);
    return pressure == PRESSURE_COLLECT || saved > before / WORTHWHILE_PART ? saved : 0;
}
