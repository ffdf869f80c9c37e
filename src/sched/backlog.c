#include "sched/backlog.h"

#include "account/limit/billing.h"
#include "account/limit/overdue.h"
#include "sched/fair.h"
#include "sched/state.h"
#include "sched/waiter.h"

static void hold(struct vm *vm, struct custodian *custodian) {
    struct link *link = &sched_entity_of(custodian)->held;
    if (link->next != NULL)
        return;
    list_append(&vm->scheduler->backlog.held, link);
    fair_hold(custodian);
}

static void forget_hold(struct sched_entity *entity) {
    list_remove(&entity->held);
    entity->held.next = NULL;
}

static void end_slice_inside(struct vm *vm, const struct custodian *custodian) {
    if (custodian_contains(custodian, vm->accounts.running)) {
        vm->scheduler->slice_is_over = true;
        vm_cut_slice(vm);
    }
}

void backlog_hold_guest(struct vm *vm, const struct custodian *custodian) {
    struct custodian *guest = custodian_guest(custodian);
    if (guest == NULL)
        return;
    hold(vm, guest);
    end_slice_inside(vm, guest);
}

void backlog_hold_doomed(struct vm *vm, struct custodian *custodian) {
    backlog_hold_guest(vm, custodian);
    while (custodian_is_doomed(custodian->parent))
        custodian = custodian->parent;
    hold(vm, custodian);
}

/* Goes on with the family that was doomed last, for as long as *WORK lasts. */
static void shut_down_family(struct vm *vm, size_t *work) {
    struct bill bill = billing_for_shutdown(&vm->accounts);
    billing_open(&vm->accounts, &bill);
    struct shutdown_walk walk = {.work = *work};
    do {
        struct custodian *ended = custodian_shut_down_next(&vm->accounts, &walk);
        if (ended == NULL)
            break;
        if (UNLIKELY(sched_entity_of(ended)->held.next != NULL))
            forget_hold(sched_entity_of(ended));
        wait_wake_all(vm, &sched_entity_of(ended)->shutdown_waiters);
        if (ended == vm->scheduler->pacer.turn)
            pacer_end_turn(vm);
    } while (walk.next != NULL);
    *work = walk.work;
    billing_close(&vm->accounts, &bill);
}

/* NULL if that is the root or has been shut down, and so cannot be held. */
static struct custodian *waiter_for(const struct overdue *overdue) {
    struct custodian *waiter = as_custodian(overdue->values[OVERDUE_WAITER]);
    return waiter->parent != NULL && !waiter->is_shut_down ? waiter : NULL;
}

static void hold_newly_overdue(struct vm *vm) {
    const struct link *list = &vm->accounts.overdue;
    for (struct link *at = list->previous; at != list && !overdue_of_link(at)->is_held;
         at = at->previous) {
        overdue_of_link(at)->is_held = true;
        struct custodian *waiter = waiter_for(overdue_of_link(at));
        if (waiter != NULL) {
            fair_hold(waiter);
            end_slice_inside(vm, waiter);
        }
    }
}

void backlog_take_doomed(struct vm *vm) {
    assert(heap_may_collect(&vm->heap)); /* a safe point */
    struct accounts *accounts = &vm->accounts;
    if (!accounts_any_newly_doomed(accounts))
        return;
    accounts_measure_doomed(accounts);
    hold_newly_overdue(vm);
    for (size_t left = BACKLOG_PIECE_WORK; accounts_any_newly_doomed(accounts);) {
        /* Once the root is doomed, nobody is left to keep waiting. */
        if (accounts->root->reason == SHUTDOWN_NONE &&
            !custodian_is_quick_to_end(accounts, accounts->doomed, &left)) {
            accounts->lingering = accounts->doomed;
            backlog_hold_guest(vm, accounts->doomed);
            return;
        }
        shut_down_family(vm, &(size_t){SIZE_MAX});
    }
}

static void fire_overdue(struct vm *vm) {
    struct accounts *accounts = &vm->accounts;
    struct overdue *overdue = overdue_of_link(accounts->overdue.next);
    struct bill bill = {.payer = as_custodian(overdue->values[OVERDUE_MEASURED])};
    billing_open(accounts, &bill);
    bool is_done = overdue_fire(accounts, overdue);
    billing_close(accounts, &bill);
    hold_newly_overdue(vm); /* that bill may have broken more */
    if (!is_done)
        return;
    if (waiter_for(overdue) != NULL)
        fair_release(waiter_for(overdue));
    overdue_free(overdue);
}

void backlog_attend(struct vm *vm) {
    struct accounts *accounts = &vm->accounts;
    struct backlog *backlog = &vm->scheduler->backlog;
    size_t work = BACKLOG_PIECE_WORK;
    backlog->defers_waking = true;
    while (accounts->lingering != NULL && work > 0) {
        shut_down_family(vm, &work);
        accounts->lingering = accounts->doomed; /* with any that it has taken along */
    }
    backlog->defers_waking = false;
    hold_newly_overdue(vm);
    if (accounts->lingering != NULL)
        return;
    waiter_wake_deferred(vm, work);
    if (backlog->waking.first != NULL)
        return; /* firing more now could wake a guest's threads ahead of its crowd */
    while (!list_is_empty(&backlog->held)) {
        struct sched_entity *entity = CONTAINER_OF(backlog->held.next, struct sched_entity, held);
        forget_hold(entity);
        fair_release(sched_entity_custodian(entity));
    }
    if (accounts_any_overdue(accounts))
        fire_overdue(vm);
}
