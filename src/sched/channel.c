#include "sched/channel.h"

#include "account/limit/handover.h"
#include "sched/event.h"
#include "sched/wait.h"
#include "sched/waiter.h"

static void fifo_append(struct heap *heap, value owner, struct fifo *fifo, value pair) {
    if (fifo->first == VALUE_NULL)
        heap_store(heap, owner, &fifo->first, pair);
    else
        heap_store(heap, fifo->last, &as_pair(fifo->last)->cdr, pair);
    heap_store(heap, owner, &fifo->last, pair);
}

/* Returns the first pair, emptied: an old one would keep all later ones until they too were old. */
static value fifo_remove(struct heap *heap, value owner, struct fifo *fifo, value *item) {
    value pair = fifo->first;
    *item = car(pair);
    heap_store(heap, owner, &fifo->first, cdr(pair));
    if (fifo->first == VALUE_NULL)
        fifo->last = VALUE_NULL;
    *as_pair(pair) = (struct pair){VALUE_FALSE, VALUE_NULL};
    return pair;
}

value semaphore_new(struct heap *heap, int64_t count) {
    value object = object_new(heap, TYPE_SEMAPHORE,
                              object_length_for(TYPE_SEMAPHORE, sizeof(struct semaphore)));
    if (!is_failure(object))
        *as_semaphore(object) = (struct semaphore){.header = object_header(object), .count = count};
    return object;
}

void semaphore_post(struct vm *vm, struct semaphore *semaphore) {
    struct waiter *waiter;
    while ((waiter = waiter_first(vm, &semaphore->waiters)) != NULL) {
        value event = waiter_event(waiter);
        waiter_commit(vm, waiter, event);
        if (!event_has_kind(event, EVENT_SEMAPHORE_PEEK))
            return;
    }
    semaphore->count++;
}

value channel_new(struct heap *heap, size_t capacity) {
    value object =
        object_new(heap, TYPE_CHANNEL, object_length_for(TYPE_CHANNEL, sizeof(struct channel)));
    if (!is_failure(object))
        *as_channel(object) = (struct channel){.header = object_header(object),
                                               .buffer = {VALUE_NULL, VALUE_NULL},
                                               .capacity = capacity};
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

value channel_try_get(struct vm *vm, struct channel *channel) {
    NO_COLLECTION(&vm->heap);
    value offer = take_from_putter(vm, channel);
    if (channel->count == 0)
        return offer;
    value item;
    value pair = fifo_remove(&vm->heap, object_value(channel), &channel->buffer, &item);
    if (offer == VALUE_ABSENT) {
        channel->count--;
    } else {
        heap_store(&vm->heap, pair, &as_pair(pair)->car, offer);
        fifo_append(&vm->heap, object_value(channel), &channel->buffer, pair);
    }
    return item;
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
    value pair = pair_new(&vm->heap, v, VALUE_NULL);
    if (is_failure(pair))
        return false;
    fifo_append(&vm->heap, channel, &as_channel(channel)->buffer, pair);
    as_channel(channel)->count++;
    return true;
}

bool mailbox_send(struct vm *vm, struct thread *thread, value message) {
    struct waiter *waiter = thread->mail_waiters.first;
    if (waiter != NULL && waiter->choice == 0) {
        waiter_commit(vm, waiter, message);
        return true;
    }
    value pair = pair_new(&vm->heap, message, VALUE_NULL);
    if (is_failure(pair))
        return false;
    fifo_append(&vm->heap, object_value(thread), &thread->mailbox, pair);
    handover(&vm->accounts, vm->accounts.running, thread->custodian, pair);
    wait_wake_all(vm, &thread->mail_waiters);
    return true;
}

value mailbox_try_receive(struct vm *vm, struct thread *thread) {
    value message = VALUE_ABSENT;
    if (thread->mailbox.first != VALUE_NULL)
        fifo_remove(&vm->heap, object_value(thread), &thread->mailbox, &message);
    return message;
}
