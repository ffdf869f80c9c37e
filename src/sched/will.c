#include "sched/will.h"

#include "account/limit/handover.h"
#include "sched/queue.h"
#include "sched/wait.h"

value will_executor_new(struct vm *vm) {
    value object = object_new(&vm->heap, TYPE_WILL_EXECUTOR,
                              object_length_for(TYPE_WILL_EXECUTOR, sizeof(struct will_executor)));
    if (!is_failure(object))
        *as_will_executor(object) = (struct will_executor){.header = object_header(object),
                                                           .unready = VALUE_FALSE,
                                                           .first_ready = VALUE_FALSE,
                                                           .last_ready = VALUE_FALSE,
                                                           .lanes = VALUE_FALSE,
                                                           .outer = VALUE_FALSE,
                                                           .home = queue_running_home(vm)};
    return object;
}

static struct will_executor *lane_in(value parcel) {
    return as_will_executor(car(as_parcel(parcel)->items.first));
}

static bool is_spent(value parcel) {
    return as_parcel(parcel)->items.first == VALUE_NULL ||
           (lane_in(parcel)->unready == VALUE_FALSE && lane_in(parcel)->first_ready == VALUE_FALSE);
}

/* SENDER's lane in EXECUTOR, or if SENDER is NULL one with a ready will; or NULL. Drops the spent
 * lanes that it passes. */
static struct will_executor *find_lane(struct heap *heap, value executor,
                                       const struct custodian *sender) {
    value holder = executor;
    for (value *link = &as_will_executor(executor)->lanes; *link != VALUE_FALSE;) {
        value parcel = *link;
        heap->stepless_work++;
        if (is_spent(parcel)) {
            heap_store(heap, holder, link, as_parcel(parcel)->next);
            parcel_release(heap, as_parcel(parcel));
        } else if (sender != NULL ? as_parcel(parcel)->sender == sender
                                  : lane_in(parcel)->first_ready != VALUE_FALSE) {
            return lane_in(parcel);
        } else {
            holder = parcel;
            link = &as_parcel(parcel)->next;
        }
    }
    return NULL;
}

/* The running guest's lane in EXECUTOR, new if need be. May collect. */
static value own_lane(struct vm *vm, value executor) {
    struct heap *heap = &vm->heap;
    const struct will_executor *found = find_lane(heap, executor, vm->accounts.running->sandbox);
    if (found != NULL)
        return object_value(found);
    ROOT(heap, executor);
    value outer = weak_box_new(heap, executor);
    ROOT(heap, outer);
    value lane = is_failure(outer) ? outer : will_executor_new(vm);
    if (is_failure(lane))
        return lane;
    heap_store(heap, lane, &as_will_executor(lane)->outer, outer);
    value parcel = queue_wrap(vm, lane);
    if (is_failure(parcel))
        return parcel;
    heap_store(heap, parcel, &as_parcel(parcel)->next, as_will_executor(executor)->lanes);
    heap_store(heap, executor, &as_will_executor(executor)->lanes, parcel);
    return object_value(lane_in(parcel));
}

bool will_register(struct vm *vm, value executor, value object, value procedure) {
    struct heap *heap = &vm->heap;
    ROOT(heap, object);
    ROOT(heap, procedure);
    if (queue_note_user(vm, &as_will_executor(executor)->home))
        executor = own_lane(vm, executor);
    value will = is_failure(executor) ? executor : will_new(heap, executor, object, procedure);
    if (is_failure(will))
        return false;
    executor = as_will(will)->executor;
    value next = as_will_executor(executor)->unready;
    heap_store(heap, will, &as_will(will)->next, next);
    if (next != VALUE_FALSE)
        heap_store(heap, next, &as_will(next)->previous, will);
    heap_store(heap, executor, &as_will_executor(executor)->unready, will);
    return true;
}

static void leave_unready(struct heap *heap, struct will *will) {
    value next = will->next, previous = will->previous;
    if (next != VALUE_FALSE)
        heap_store(heap, next, &as_will(next)->previous, previous);
    if (previous != VALUE_FALSE)
        heap_store(heap, previous, &as_will(previous)->next, next);
    else
        heap_store(heap, will->executor, &as_will_executor(will->executor)->unready, next);
    heap_store(heap, object_value(will), &will->next, VALUE_FALSE);
    heap_store(heap, object_value(will), &will->previous, VALUE_FALSE);
}

void will_on_ready(struct heap *heap, value will) {
    leave_unready(heap, as_will(will));
    value object = as_will(will)->executor;
    struct will_executor *executor = as_will_executor(object);
    if (executor->first_ready == VALUE_FALSE)
        heap_store(heap, object, &executor->first_ready, will);
    else
        heap_store(heap, executor->last_ready, &as_will(executor->last_ready)->next, will);
    heap_store(heap, object, &executor->last_ready, will);
    if (executor->outer != VALUE_FALSE && as_weak_box(executor->outer)->content != VALUE_ABSENT) {
        executor = as_will_executor(as_weak_box(executor->outer)->content);
        executor->has_ready_lane = true;
    }
    wait_wake_all(vm_of_heap(heap), &executor->waiters);
}

/* EXECUTOR or one of its lanes, that has a ready will; or NULL. */
static struct will_executor *find_ready(struct heap *heap, value executor) {
    struct will_executor *lists = as_will_executor(executor);
    queue_note_user(vm_of_heap(heap), &lists->home);
    if (lists->first_ready != VALUE_FALSE)
        return lists;
    struct will_executor *lane = lists->has_ready_lane ? find_lane(heap, executor, NULL) : NULL;
    lists->has_ready_lane = lane != NULL;
    return lane;
}

bool will_is_ready(struct heap *heap, value executor) {
    return find_ready(heap, executor) != NULL;
}

value will_take(struct heap *heap, value executor) {
    struct will_executor *lists = find_ready(heap, executor);
    if (lists == NULL)
        return VALUE_FALSE;
    value will = lists->first_ready;
    if (lists->outer != VALUE_FALSE) {
        struct accounts *accounts = &vm_of_heap(heap)->accounts;
        handover(accounts, accounts->root, accounts->running, as_will(will)->object);
        handover(accounts, accounts->root, accounts->running, as_will(will)->procedure);
    }
    heap_store(heap, object_value(lists), &lists->first_ready, as_will(will)->next);
    if (lists->first_ready == VALUE_FALSE)
        heap_store(heap, object_value(lists), &lists->last_ready, VALUE_FALSE);
    return will;
}
