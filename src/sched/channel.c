#include "sched/channel.h"

#include "account/limit/handover.h"
#include "sched/event.h"
#include "sched/queue.h"
#include "sched/wait.h"
#include "sched/waiter.h"

value semaphore_new(struct heap *heap, int64_t count) {
    value object = object_new(heap, TYPE_SEMAPHORE,
                              object_length_for(TYPE_SEMAPHORE, sizeof(struct semaphore)));
    if (!is_failure(object))
        *as_semaphore(object) = (struct semaphore){.header = object_header(object), .count = count};
    return object;
}

void semaphore_post(struct vm *vm, struct semaphore *semaphore) {
    struct waiter *waiter;
    for (size_t count = 0; (waiter = waiter_first(vm, &semaphore->waiters)) != NULL; count++) {
        if (count == WAITER_MOST_WOKEN) {
            waiter_defer(vm, &semaphore->waiters);
            break;
        }
        value event = waiter_event(waiter);
        waiter_commit(vm, waiter, event);
        if (!event_has_kind(event, EVENT_SEMAPHORE_PEEK))
            return;
    }
    semaphore->count++;
}

value channel_new(struct vm *vm, size_t capacity) {
    size_t length = object_length_for(TYPE_CHANNEL, sizeof(struct channel));
    value object = object_new(&vm->heap, TYPE_CHANNEL, length);
    if (!is_failure(object))
        *as_channel(object) = (struct channel){.header = object_header(object),
                                               .buffer = {VALUE_NULL, VALUE_NULL},
                                               .capacity = capacity,
                                               .home = queue_running_home(vm)};
    return object;
}

static value take_from_putter(struct vm *vm, struct channel *channel) {
    struct waiter *putter = waiter_first(vm, &channel->putters);
    if (putter == NULL)
        return VALUE_ABSENT;
    value event = waiter_event(putter);
    value offer = putter->choice == 0 ? putter->thread->offer : as_event(event)->datum;
    handover(&vm->accounts, putter->thread->custodian, vm->accounts.running, offer);
    waiter_commit(vm, putter, event);
    return offer;
}

/* Fills the room that withdrawn values have left in CHANNEL. A putter that has no parcel tries
 * again, since there is no pair for its offer. */
static void admit_putters(struct vm *vm, struct channel *channel) {
    for (size_t count = 0;
         channel->count < channel->capacity && waiter_first(vm, &channel->putters) != NULL;
         count++) {
        struct thread *putter = channel->putters.first->thread;
        if (count == WAITER_MOST_WOKEN) {
            waiter_defer(vm, &channel->putters);
        } else if (has_type(putter->offer, TYPE_PARCEL) && queue_ends_in_parcel(&channel->buffer)) {
            queue_add_parcel(&vm->heap, &channel->buffer, take_from_putter(vm, channel));
            channel->count++;
        } else {
            waiter_wake(vm, putter);
        }
    }
}

value channel_try_get(struct vm *vm, struct channel *channel) {
    NO_COLLECTION(&vm->heap);
    if (channel->capacity == 0)
        return take_from_putter(vm, channel);
    queue_note_user(vm, &channel->home);
    value object = object_value(channel);
    struct taken taken = queue_take(vm, object, &channel->buffer);
    channel->count -= taken.count;
    if (taken.pair != VALUE_FALSE && waiter_first(vm, &channel->putters) != NULL) {
        queue_add_in(&vm->heap, object, &channel->buffer, taken.pair,
                     take_from_putter(vm, channel));
        channel->count++;
    }
    if (UNLIKELY(channel->putters.first != NULL))
        admit_putters(vm, channel);
    return taken.item;
}

bool channel_try_hand_over(struct vm *vm, struct channel *channel, value v) {
    NO_COLLECTION(&vm->heap);
    struct waiter *getter = waiter_first(vm, &channel->getters);
    if (getter != NULL)
        waiter_commit(vm, getter, v);
    return getter != NULL;
}

bool channel_add(struct vm *vm, value channel, value v) {
    ROOT(&vm->heap, channel);
    bool is_sent_out = queue_note_user(vm, &as_channel(channel)->home);
    if (!queue_add(vm, channel, offsetof(struct channel, buffer), v, is_sent_out))
        return false;
    as_channel(channel)->count++;
    return true;
}

value channel_wait_to_put(struct vm *vm, value channel, value v) {
    ROOT(&vm->heap, channel);
    if (as_channel(channel)->capacity != 0 && queue_note_user(vm, &as_channel(channel)->home))
        v = queue_wrap(vm, v);
    if (is_failure(v))
        return v;
    thread_store(vm, thread_running(vm), &thread_running(vm)->offer, v);
    return waiter_park_on(vm, channel, &as_channel(channel)->putters, QUEUE_PUTTERS);
}

bool mailbox_send(struct vm *vm, struct thread *thread, value message) {
    struct waiter *waiter = thread->mail_waiters.first;
    if (waiter != NULL && waiter->choice == 0) {
        waiter_commit(vm, waiter, message);
        return true;
    }
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    bool is_sent_out = sandbox != NULL && !custodian_contains(sandbox, thread->custodian);
    if (!queue_add(vm, object_value(thread), offsetof(struct thread, mailbox), message,
                   is_sent_out))
        return false;
    if (!is_sent_out)
        handover(&vm->accounts, vm->accounts.running, thread->custodian, thread->mailbox.last);
    wait_wake_all(vm, &thread->mail_waiters);
    return true;
}

bool mailbox_has_mail(struct vm *vm, struct thread *thread) {
    queue_skip_withdrawn(&vm->heap, object_value(thread), &thread->mailbox);
    return thread->mailbox.first != VALUE_NULL;
}

value mailbox_try_receive(struct vm *vm, struct thread *thread) {
    return queue_take(vm, object_value(thread), &thread->mailbox).item;
}
