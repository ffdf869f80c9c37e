#include "isolate/end.h"

#include "isolate/state.h"

value end_new(struct vm *vm, struct side side) {
    value object =
        heap_allocate_pinned(&vm->heap, TYPE_ISOLATE_CHANNEL,
                             object_length_for(TYPE_ISOLATE_CHANNEL, sizeof(struct end)));
    if (is_failure(object))
        return object;
    struct end *end = as_end(object);
    end->side = side_hold(side);
    end->listener = (struct listener){.post = vm->isolates->post, .side = side.number};
    list_init(&end->listener.call);
    list_init(&end->listening);
    list_append(&vm->isolates->ends, &end->link);
    return object;
}

bool ends_join(struct vm *vm, struct annex *owner, size_t capacity, struct end *ends[2]) {
    struct side sides[2];
    if (!conduit_new(capacity, &owner->conduits, owner->tab, sides))
        return false;
    if (!owner->is_occupied && owner->tab->bytes > owner->bytes)
        annex_restate(vm, owner, owner->tab->bytes);
    for (unsigned i = 0; i < 2; i++) {
        ends[i]->side = sides[i];
        ends[i]->listener.side = i;
    }
    return true;
}

enum readiness end_poll(struct vm *vm, struct end *end, enum transfer transfer, bool listens) {
    enum readiness readiness = side_poll(end->side, transfer, listens ? &end->listener : NULL);
    if (listens && readiness == READINESS_NOT_YET && list_is_empty(&end->listening))
        list_append(&vm->isolates->listening, &end->listening);
    return readiness;
}

value end_get(struct vm *vm, struct end *end) {
    struct message *message = side_get(end->side);
    if (message == NULL)
        return VALUE_ABSENT;
    value v = message_unpack(vm, message);
    if (is_failure(v))
        side_unget(end->side, message);
    else
        message_free(message);
    return v;
}

bool ends_are_awaited(struct vm *vm) {
    LIST_EACH (link, &vm->isolates->listening) {
        if (CONTAINER_OF(link, struct end, listening)->waiters.first != NULL)
            return true;
        list_remove(link);
    }
    return false;
}

void ends_attend(struct vm *vm) {
    for (struct link *call; (call = post_take_call(vm->isolates->post)) != NULL;) {
        struct end *end = CONTAINER_OF(call, struct end, listener.call);
        vm->isolates->has_news = true;
        wait_wake_all(vm, &end->waiters);
    }
}

void ends_break(struct vm *vm) {
    LIST_EACH (link, &vm->isolates->ends)
        side_break(CONTAINER_OF(link, struct end, link)->side);
}

void end_finalize(struct end *end) {
    if (list_is_empty(&end->link))
        return;
    list_remove(&end->link);
    list_remove(&end->listening);
    side_forget(end->side, &end->listener);
    message_free(side_release(end->side));
    end->side.conduit = NULL;
}
