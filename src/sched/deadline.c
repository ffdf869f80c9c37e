#include "sched/deadline.h"

#include "sched/entity.h"
#include "sched/state.h"

struct stop_reason deadline_stop_reason(const struct vm *vm, const struct deadline *deadline) {
    uint64_t overrun = size_sub_saturating(vm->scheduler->meter.now, deadline_time(deadline));
    return (struct stop_reason){SHUTDOWN_TIME_LIMIT, deadline->nanoseconds,
                                deadline->nanoseconds + overrun};
}

void deadline_expire(struct vm *vm, const struct deadline *deadline) {
    custodian_stop(&vm->accounts, deadline->custodian, deadline_stop_reason(vm, deadline));
}

static void fire(struct vm *vm, struct timer *timer) {
    deadline_expire(vm, CONTAINER_OF(timer, struct deadline, timer));
}

const struct deadline *deadline_earliest(const struct deadline *deadline) {
    const struct deadline *earliest = deadline;
    for (; deadline != NULL; deadline = deadline->outer)
        if (deadline_time(deadline) <= deadline_time(earliest))
            earliest = deadline;
    return earliest;
}

void deadline_start(struct vm *vm, struct deadline *deadline, enum deadline_kind kind) {
    deadline_start_at(vm, deadline, kind, timer_time_after(0));
}

void deadline_start_at(struct vm *vm, struct deadline *deadline, enum deadline_kind kind,
                       uint64_t start) {
    deadline_start_untimed(deadline, start);
    if (deadline->nanoseconds == NO_LIMIT)
        return;
    /* One that is set from outside must not wait behind the guest's own. */
    struct custodian *guest = custodian_guest(vm->accounts.running);
    if (guest != custodian_guest(deadline->custodian))
        guest = NULL;
    timer_start(vm, &deadline->timer, guest, deadline_time(deadline), fire);
    if (kind == DEADLINE_HUSHED)
        timer_hush(vm, &deadline->timer);
}

/* It is one of the custodian's resources, so that is not collected while the timer runs. */
struct custodian_deadline {
    value header;
    struct resource resource;
    struct deadline deadline;
};

static void close_deadline(struct accounts *accounts, struct resource *resource) {
    struct deadline *deadline =
        &CONTAINER_OF(resource, struct custodian_deadline, resource)->deadline;
    deadline_stop(vm_of_accounts(accounts), deadline);
    sched_entity_of(deadline->custodian)->deadline = NULL;
}

static const struct resource_kind deadline_kind = {.close = close_deadline};

static struct deadline *add_deadline(struct vm *vm, struct custodian *custodian) {
    value owner = object_value(custodian);
    ROOT(&vm->heap, owner);
    size_t length = object_length_for(TYPE_DEADLINE, sizeof(struct custodian_deadline));
    value object = heap_allocate_pinned(&vm->heap, TYPE_DEADLINE, length);
    if (is_failure(object))
        return NULL;
    struct custodian_deadline *made = value_address(object);
    custodian_add_resource(&vm->accounts, custodian, &made->resource, &deadline_kind, object);
    made->deadline = (struct deadline){.custodian = custodian};
    return sched_entity_of(custodian)->deadline = &made->deadline;
}

uint64_t deadline_time_left(const struct custodian *custodian) {
    const struct deadline *deadline = sched_entity_of(custodian)->deadline;
    return deadline != NULL && leftist_is_member(&deadline->timer.node)
               ? size_sub_saturating(deadline_time(deadline), timer_time_after(0))
               : NO_LIMIT;
}

bool deadline_limit_custodian(struct vm *vm, struct custodian *custodian, uint64_t nanoseconds,
                              enum deadline_kind kind) {
    if (nanoseconds == NO_LIMIT || custodian_is_doomed(custodian))
        return true;
    struct deadline *deadline = sched_entity_of(custodian)->deadline;
    if (deadline == NULL && (deadline = add_deadline(vm, custodian)) == NULL)
        return false;
    if (nanoseconds < deadline_time_left(custodian)) {
        deadline_stop(vm, deadline);
        deadline->nanoseconds = nanoseconds;
        deadline_start(vm, deadline, kind);
    }
    return true;
}
