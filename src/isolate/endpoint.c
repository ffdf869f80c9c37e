#include "isolate/endpoint.h"

#include "isolate/state.h"
#include "sched/chore.h"

value endpoint_new(struct vm *vm, struct channel_side side) {
    value object =
        heap_allocate_pinned(&vm->heap, TYPE_ISOLATE_CHANNEL,
                             object_length_for(TYPE_ISOLATE_CHANNEL, sizeof(struct endpoint)));
    if (is_failure(object))
        return object;
    struct endpoint *endpoint = as_endpoint(object);
    endpoint->side = channel_side_retain(side);
    endpoint->listener = (struct listener){.waker = vm->isolates->waker, .side = side.number};
    list_init(&endpoint->listener.call);
    list_init(&endpoint->listening);
    list_append(&vm->isolates->endpoints, &endpoint->link);
    return object;
}

bool endpoints_join(struct vm *vm, struct external_charge *owner, size_t capacity,
                    struct endpoint *endpoints[2]) {
    NO_COLLECTION(&vm->heap);
    struct channel_side sides[2];
    if (!channel_core_new(capacity, &owner->cores, owner->external, sides))
        return false;
    if (!owner->is_occupied && owner->external->bytes > owner->bytes)
        external_charge_restate(vm, owner, owner->external->bytes);
    for (unsigned i = 0; i < 2; i++) {
        endpoints[i]->side = sides[i];
        endpoints[i]->listener.side = i;
    }
    return true;
}

enum readiness endpoint_poll(struct vm *vm, struct endpoint *endpoint, enum transfer transfer,
                             bool listens) {
    enum readiness readiness =
        channel_side_poll(endpoint->side, transfer, listens ? &endpoint->listener : NULL);
    if (listens && readiness == READINESS_NOT_YET && list_is_empty(&endpoint->listening))
        list_append(&vm->isolates->listening, &endpoint->listening);
    return readiness;
}

static void settle(struct vm *vm, value endpoint, struct message *message, bool is_read) {
    (void)vm;
    if (is_read)
        message_free(message);
    else
        channel_side_unget(as_endpoint(endpoint)->side, message);
}

value endpoint_get(struct vm *vm, struct endpoint *endpoint, bool at_once) {
    struct chore *chore = at_once ? NULL : chore_running(vm, object_value(endpoint));
    if (chore != NULL)
        return chore_continue(vm, chore);
    struct message *message = channel_side_get(endpoint->side);
    return message != NULL ? message_unpack(vm, message, at_once, object_value(endpoint), settle)
                           : VALUE_ABSENT;
}

bool endpoints_are_awaited(struct vm *vm) {
    LIST_EACH (link, &vm->isolates->listening) {
        if (CONTAINER_OF(link, struct endpoint, listening)->waiters.first != NULL)
            return true;
        list_remove(link);
    }
    return false;
}

void endpoints_attend(struct vm *vm) {
    for (struct link *call; (call = waker_take_call(vm->isolates->waker)) != NULL;) {
        struct endpoint *endpoint = CONTAINER_OF(call, struct endpoint, listener.call);
        vm->isolates->has_news = true;
        wait_wake_all(vm, &endpoint->waiters);
    }
}

void endpoints_break(struct vm *vm) {
    LIST_EACH (link, &vm->isolates->endpoints)
        channel_side_break(CONTAINER_OF(link, struct endpoint, link)->side);
}

void endpoint_finalize(struct endpoint *endpoint) {
    if (list_is_empty(&endpoint->link))
        return;
    list_remove(&endpoint->link);
    list_remove(&endpoint->listening);
    channel_side_forget(endpoint->side, &endpoint->listener);
    message_free(channel_side_release(endpoint->side));
    endpoint->side.core = NULL;
}
