/* state.c: ties this folder to a VM's heap, accounts and scheduler. */
#include "isolate/state.h"

#include "isolate/external_charge.h"
#include "isolate/isolate.h"
#include "isolate/lease.h"

#include <stdlib.h>

static void attend(struct vm *vm) {
    struct isolates *isolates = vm->isolates;
    if (isolates->waker->must_collect) {
        isolates->waker->must_collect = false;
        wait_act_for(vm, vm->accounts.root);
        accounts_collect(&vm->accounts, COLLECT_FULL);
    }
    endpoints_attend(vm);
    lease_parent_attend(vm);
    if (isolates->own_lease != NULL)
        lease_child_attend(vm);
}

static bool is_awaited(struct vm *vm) {
    return !list_is_empty(&vm->isolates->listening) || isolates_are_running(vm);
}

/* One that waits for no other VM cannot be woken by one, and has a deadlock of its own. */
static bool park(struct vm *vm) {
    struct isolates *isolates = vm->isolates;
    uint64_t steps = vm->accounts.root->used[USAGE_STEPS];
    if (steps != isolates->steps_when_parked)
        isolates->waker->has_run = true;
    isolates->steps_when_parked = steps;
    return (endpoints_are_awaited(vm) || isolates_are_running(vm) || wait_is_woken(vm)) &&
           waker_park(isolates->waker);
}

static void unpark(struct vm *vm) {
    waker_unpark(vm->isolates->waker);
}

static void finalize(struct heap *heap, value object) {
    (void)heap;
    if (has_type(object, TYPE_ISOLATE))
        isolate_finalize(as_isolate(object));
    else
        endpoint_finalize(as_endpoint(object));
}

static void refresh(struct accounts *accounts) {
    external_charges_refresh(vm_of_accounts(accounts), NULL);
}

bool isolates_init(struct vm *vm, struct lease *own_lease) {
    NO_COLLECTION(&vm->heap);
    if (vm->isolates != NULL)
        return true;
    struct isolates *isolates = calloc(1, sizeof *isolates);
    if (isolates == NULL)
        return false;
    isolates->hooks = (struct isolate_hooks){
        .attend = attend,
        .is_awaited = is_awaited,
        .park = park,
        .unpark = unpark,
        .rest = lease_child_rest,
        .look_time = UINT64_MAX,
        .bill = lease_parent_bill_under,
        .count_cpu = lease_child_count_cpu,
        .refresh = refresh,
        .press = lease_parent_press,
        .review = lease_parent_review,
        .make_way = lease_parent_make_way,
        .step_bytes = SIZE_MAX,
        .ceiling_bytes = SIZE_MAX,
        .checkpoint_bytes = SIZE_MAX,
        .slack_bytes = SIZE_MAX,
        .spare_nanoseconds = NO_LIMIT,
        .admit = lease_child_admit,
        .admit_handle = lease_child_admit_handle,
    };
    isolates->own_lease = own_lease;
    isolates->waker = own_lease != NULL ? &own_lease->waker : &isolates->own_waker;
    if (own_lease == NULL)
        waker_init(isolates->waker, NULL);
    list_init(&isolates->leases);
    list_init(&isolates->awaiting_turns);
    list_init(&isolates->charges);
    list_init(&isolates->endpoints);
    list_init(&isolates->listening);
    vm->isolates = isolates;
    heap_set_finalizer(&vm->heap, TYPE_ISOLATE, finalize);
    heap_set_finalizer(&vm->heap, TYPE_ISOLATE_CHANNEL, finalize);
    vm->accounts.isolate_hooks = &isolates->hooks;
    wait_register_source(vm, TYPE_ISOLATE, &isolate_event_source);
    wait_register_source(vm, TYPE_ISOLATE_CHANNEL, &isolate_event_source);
    waker_attach(isolates->waker, vm);
    return true;
}

void isolates_destroy(struct vm *vm) {
    struct isolates *isolates = vm->isolates;
    if (isolates == NULL)
        return;
    custodian_doom(&vm->accounts, vm->accounts.root, SHUTDOWN_REQUESTED);
    scheduler_shut_down_doomed(vm);
    LIST_EACH (link, &isolates->leases)
        isolate_conclude(vm, lease_of_link(link));
    LIST_EACH (link, &isolates->endpoints)
        endpoint_finalize(CONTAINER_OF(link, struct endpoint, link));
    waker_attach(isolates->waker, NULL);
    if (isolates->own_lease == NULL)
        waker_destroy(isolates->waker);
    vm->accounts.isolate_hooks = NULL;
    vm->isolates = NULL;
    free(isolates);
}
