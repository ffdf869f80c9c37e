/* deadline.c: limits on a custodian's wall-clock time. A deadline is one of the custodian's
 * resources, so the custodian is not collected while its timer runs. */
#include "sched/state.h"
#include "sched/timer.h"

struct deadline {
    value header;
    struct resource resource;
    struct timer timer;
    uint64_t started;
};

static void close_deadline(struct accounts *accounts, struct resource *resource) {
    timer_stop(vm_of_accounts(accounts), &CONTAINER_OF(resource, struct deadline, resource)->timer);
}

static const struct resource_kind deadline_kind = {.close = close_deadline};

static void expire(struct vm *vm, struct timer *timer) {
    const struct deadline *deadline = CONTAINER_OF(timer, struct deadline, timer);
    struct custodian *custodian = deadline->resource.custodian;
    if (custodian->reason != SHUTDOWN_NONE)
        return;
    custodian->fired_limit = timer->node.key - deadline->started;
    custodian->fired_at = vm->scheduler->meter.now - deadline->started;
    custodian_doom(&vm->accounts, custodian, SHUTDOWN_TIME_LIMIT);
}

void scheduler_lift_time_limit(struct vm *vm, struct custodian *custodian) {
    struct deadline *deadline = sched_entity_of(custodian)->deadline;
    if (deadline == NULL || custodian->reason != SHUTDOWN_NONE)
        return;
    timer_stop(vm, &deadline->timer);
    custodian_remove_resource(&vm->accounts, &deadline->resource);
    sched_entity_of(custodian)->deadline = NULL;
}

void scheduler_hush_time_limit(struct vm *vm, struct custodian *custodian) {
    struct deadline *deadline = sched_entity_of(custodian)->deadline;
    if (deadline != NULL)
        timer_hush(vm, &deadline->timer);
}

bool scheduler_limit_time(struct vm *vm, struct custodian *custodian, double seconds) {
    value owner = object_value(custodian);
    ROOT(&vm->heap, owner);
    value object = heap_allocate_pinned(&vm->heap, TYPE_DEADLINE,
                                        object_length_for(TYPE_DEADLINE, sizeof(struct deadline)));
    if (is_failure(object))
        return false;
    uint64_t started = timer_time_after(0);
    uint64_t time = timer_time_after(seconds);
    const struct deadline *old = sched_entity_of(custodian)->deadline;
    if (custodian->reason != SHUTDOWN_NONE || (old != NULL && old->timer.node.key <= time))
        return true;
    scheduler_lift_time_limit(vm, custodian);
    struct deadline *deadline = value_address(object);
    custodian_add_resource(&vm->accounts, custodian, &deadline->resource, &deadline_kind, object);
    timer_start(vm, &deadline->timer, time, expire);
    deadline->started = started;
    sched_entity_of(custodian)->deadline = deadline;
    return true;
}
