#include "isolate/channel_core.h"

#include <assert.h>
#include <stdlib.h>

/* Of one side: its holders, and the messages on their way to it. */
struct queue {
    struct message *first, *last;
    size_t count, holders;
    bool is_closed; /* no more will come */
    bool is_broken; /* see channel_side_break */
};

struct channel_core {
    pthread_mutex_t lock;
    struct queue queues[2];
    size_t capacity;
    struct link listeners;
    bool is_owned;
    struct link deed; /* in its owner's list; only that OS thread uses this */
};

bool channel_core_new(size_t capacity, struct link *owned, struct external_account *external,
                      struct channel_side sides[2]) {
    struct channel_core *core = malloc(sizeof *core);
    if (core == NULL)
        return false;
    *core = (struct channel_core){.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .queues = {{.holders = 1}, {.holders = 1}},
                                  .capacity = capacity,
                                  .is_owned = true};
    list_init(&core->listeners);
    list_append(owned, &core->deed);
    external_account_add(external, sizeof *core);
    sides[0] = (struct channel_side){core, 0};
    sides[1] = (struct channel_side){core, 1};
    return true;
}

static bool is_held(const struct channel_core *core) {
    return core->queues[0].holders != 0 || core->queues[1].holders != 0;
}

/* Frees it too, if nothing needs it. */
static void unlock(struct channel_core *core) {
    bool is_needed = core->is_owned || is_held(core);
    pthread_mutex_unlock(&core->lock);
    if (is_needed)
        return;
    pthread_mutex_destroy(&core->lock);
    free(core);
}

/* Wakes the VMs that wait to make one of these TRANSFERS on SIDE. Each listener hears once. */
static void announce(struct channel_core *core, unsigned side, unsigned transfers) {
    LIST_EACH (link, &core->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->side == side && (listener->transfers & transfers) != 0) {
            listener->transfers = 0;
            list_remove(link);
            waker_wake(listener->waker, &listener->call);
        }
    }
}

static void close_queue(struct channel_core *core, unsigned side) {
    core->queues[side].is_closed = true;
    announce(core, side, TRANSFER_GET);
    announce(core, !side, TRANSFER_PUT);
}

void channel_core_disown(struct link *deed, struct external_account *external, bool closes) {
    struct channel_core *core = CONTAINER_OF(deed, struct channel_core, deed);
    struct freight *taken = NULL;
    pthread_mutex_lock(&core->lock);
    if (closes || !is_held(core)) {
        for (unsigned side = 0; side < 2; side++) {
            close_queue(core, side);
            for (struct message *at = core->queues[side].first; at != NULL; at = at->next)
                taken = message_take_freight(at, taken);
        }
        list_remove(deed);
        external_account_remove(external, sizeof *core);
        core->is_owned = false;
    }
    unlock(core);
    message_free_freight(taken);
}

struct channel_side channel_side_retain(struct channel_side side) {
    if (side.core != NULL) {
        pthread_mutex_lock(&side.core->lock);
        side.core->queues[side.number].holders++;
        pthread_mutex_unlock(&side.core->lock);
    }
    return side;
}

struct message *channel_side_release(struct channel_side side) {
    if (side.core == NULL)
        return NULL;
    struct queue *queue = &side.core->queues[side.number];
    struct message *undeliverable = NULL;
    pthread_mutex_lock(&side.core->lock);
    assert(queue->holders > 0);
    if (--queue->holders == 0) {
        undeliverable = queue->first;
        queue->first = NULL;
        queue->count = 0;
        announce(side.core, !side.number, TRANSFER_GET | TRANSFER_PUT);
    }
    unlock(side.core);
    return undeliverable;
}

void channel_side_close(struct channel_side side) {
    if (side.core == NULL)
        return;
    pthread_mutex_lock(&side.core->lock);
    side.core->queues[!side.number].is_broken = false;
    close_queue(side.core, !side.number);
    pthread_mutex_unlock(&side.core->lock);
}

void channel_side_break(struct channel_side side) {
    if (side.core == NULL)
        return;
    struct queue *far = &side.core->queues[!side.number];
    pthread_mutex_lock(&side.core->lock);
    far->is_broken |= !far->is_closed;
    pthread_mutex_unlock(&side.core->lock);
}

bool channel_side_is_broken(struct channel_side side) {
    if (side.core == NULL)
        return false;
    pthread_mutex_lock(&side.core->lock);
    bool is_broken = side.core->queues[side.number].is_broken;
    pthread_mutex_unlock(&side.core->lock);
    return is_broken;
}

static enum readiness readiness_of(struct channel_side side, enum transfer transfer) {
    const struct queue *near = &side.core->queues[side.number];
    const struct queue *far = &side.core->queues[!side.number];
    if (transfer == TRANSFER_GET && near->count != 0)
        return READINESS_READY;
    if ((transfer == TRANSFER_GET ? near : far)->is_closed)
        return READINESS_CLOSED;
    if (far->holders == 0)
        return READINESS_ABANDONED;
    return transfer == TRANSFER_PUT && far->count < side.core->capacity ? READINESS_READY
                                                                        : READINESS_NOT_YET;
}

enum readiness channel_side_poll(struct channel_side side, enum transfer transfer,
                                 struct listener *listener) {
    if (side.core == NULL)
        return READINESS_CLOSED;
    pthread_mutex_lock(&side.core->lock);
    enum readiness readiness = readiness_of(side, transfer);
    if (readiness == READINESS_NOT_YET && listener != NULL) {
        if (listener->transfers == 0)
            list_append(&side.core->listeners, &listener->link);
        listener->transfers |= transfer;
    }
    pthread_mutex_unlock(&side.core->lock);
    return readiness;
}

void channel_side_forget(struct channel_side side, struct listener *listener) {
    if (side.core == NULL)
        return;
    pthread_mutex_lock(&side.core->lock);
    if (listener->transfers != 0)
        list_remove(&listener->link);
    pthread_mutex_unlock(&side.core->lock);
    waker_withdraw_call(listener->waker, &listener->call);
}

bool channel_side_put(struct channel_side side, struct message *message) {
    struct queue *queue = &side.core->queues[!side.number];
    pthread_mutex_lock(&side.core->lock);
    bool is_ready = readiness_of(side, TRANSFER_PUT) == READINESS_READY;
    if (is_ready) {
        assert(message->next == NULL && (queue->count == 0) == (queue->first == NULL));
        *(queue->count++ == 0 ? &queue->first : &queue->last->next) = message;
        queue->last = message;
        announce(side.core, !side.number, TRANSFER_GET);
    }
    pthread_mutex_unlock(&side.core->lock);
    return is_ready;
}

struct message *channel_side_get(struct channel_side side) {
    if (side.core == NULL)
        return NULL;
    struct queue *queue = &side.core->queues[side.number];
    pthread_mutex_lock(&side.core->lock);
    struct message *message = queue->first;
    if (message != NULL) {
        queue->first = message->next;
        queue->count--;
        message->next = NULL;
        announce(side.core, !side.number, TRANSFER_PUT);
    }
    pthread_mutex_unlock(&side.core->lock);
    return message;
}

void channel_side_unget(struct channel_side side, struct message *message) {
    struct queue *queue = &side.core->queues[side.number];
    pthread_mutex_lock(&side.core->lock);
    struct freight *taken = side.core->is_owned ? NULL : message_take_freight(message, NULL);
    message->next = queue->first;
    queue->first = message;
    if (queue->count++ == 0)
        queue->last = message;
    announce(side.core, side.number, TRANSFER_GET);
    pthread_mutex_unlock(&side.core->lock);
    message_free_freight(taken);
}
