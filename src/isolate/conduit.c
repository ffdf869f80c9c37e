#include "isolate/conduit.h"

#include <stdlib.h>

/* Of one side: its holders, and the messages on their way to it. */
struct queue {
    struct message *first, *last;
    size_t count, holders;
    bool is_closed; /* no more will come */
    bool is_broken; /* see side_break */
};

struct conduit {
    pthread_mutex_t lock;
    struct queue queues[2];
    size_t capacity;
    struct link listeners;
    bool is_owned;
    struct link deed; /* only the owner's thread uses this */
};

bool conduit_new(size_t capacity, struct link *owned, struct tab *tab, struct side sides[2]) {
    struct conduit *conduit = malloc(sizeof *conduit);
    if (conduit == NULL)
        return false;
    *conduit = (struct conduit){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .queues = {{.holders = 1}, {.holders = 1}},
                                .capacity = capacity,
                                .is_owned = true};
    list_init(&conduit->listeners);
    list_append(owned, &conduit->deed);
    tab_add(tab, sizeof *conduit);
    sides[0] = (struct side){conduit, 0};
    sides[1] = (struct side){conduit, 1};
    return true;
}

static bool is_held(const struct conduit *conduit) {
    return conduit->queues[0].holders != 0 || conduit->queues[1].holders != 0;
}

/* Frees it too, if nothing needs it. */
static void unlock(struct conduit *conduit) {
    bool is_needed = conduit->is_owned || is_held(conduit);
    pthread_mutex_unlock(&conduit->lock);
    if (is_needed)
        return;
    pthread_mutex_destroy(&conduit->lock);
    free(conduit);
}

static void announce(struct conduit *conduit, unsigned side, unsigned transfers) {
    LIST_EACH (link, &conduit->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->side == side && (listener->transfers & transfers) != 0) {
            listener->transfers = 0;
            list_remove(link);
            post_ring(listener->post, &listener->call);
        }
    }
}

static void close_queue(struct conduit *conduit, unsigned side) {
    conduit->queues[side].is_closed = true;
    announce(conduit, side, TRANSFER_GET);
    announce(conduit, !side, TRANSFER_PUT);
}

void conduits_disown(struct link *owned, struct tab *tab, bool all) {
    LIST_EACH (link, owned) {
        struct conduit *conduit = CONTAINER_OF(link, struct conduit, deed);
        struct freight *taken = NULL;
        pthread_mutex_lock(&conduit->lock);
        if (all || !is_held(conduit)) {
            for (unsigned side = 0; side < 2; side++) {
                close_queue(conduit, side);
                for (struct message *at = conduit->queues[side].first; at != NULL; at = at->next)
                    taken = message_take_freight(at, taken);
            }
            list_remove(link);
            tab_remove(tab, sizeof *conduit);
            conduit->is_owned = false;
        }
        unlock(conduit);
        message_free_freight(taken);
    }
}

struct side side_hold(struct side side) {
    if (side.conduit != NULL) {
        pthread_mutex_lock(&side.conduit->lock);
        side.conduit->queues[side.number].holders++;
        pthread_mutex_unlock(&side.conduit->lock);
    }
    return side;
}

struct message *side_release(struct side side) {
    if (side.conduit == NULL)
        return NULL;
    struct queue *queue = &side.conduit->queues[side.number];
    struct message *undeliverable = NULL;
    pthread_mutex_lock(&side.conduit->lock);
    if (--queue->holders == 0) {
        undeliverable = queue->first;
        queue->first = NULL;
        queue->count = 0;
        announce(side.conduit, !side.number, TRANSFER_GET | TRANSFER_PUT);
    }
    unlock(side.conduit);
    return undeliverable;
}

void side_close(struct side side) {
    if (side.conduit == NULL)
        return;
    pthread_mutex_lock(&side.conduit->lock);
    side.conduit->queues[!side.number].is_broken = false;
    close_queue(side.conduit, !side.number);
    pthread_mutex_unlock(&side.conduit->lock);
}

void side_break(struct side side) {
    if (side.conduit == NULL)
        return;
    struct queue *far = &side.conduit->queues[!side.number];
    pthread_mutex_lock(&side.conduit->lock);
    far->is_broken |= !far->is_closed;
    pthread_mutex_unlock(&side.conduit->lock);
}

bool side_is_broken(struct side side) {
    if (side.conduit == NULL)
        return false;
    pthread_mutex_lock(&side.conduit->lock);
    bool is_broken = side.conduit->queues[side.number].is_broken;
    pthread_mutex_unlock(&side.conduit->lock);
    return is_broken;
}

static enum readiness readiness_of(struct side side, enum transfer transfer) {
    const struct queue *near = &side.conduit->queues[side.number];
    const struct queue *far = &side.conduit->queues[!side.number];
    if (transfer == TRANSFER_GET && near->count != 0)
        return READINESS_READY;
    if ((transfer == TRANSFER_GET ? near : far)->is_closed)
        return READINESS_CLOSED;
    if (far->holders == 0)
        return READINESS_ABANDONED;
    return transfer == TRANSFER_PUT && far->count < side.conduit->capacity ? READINESS_READY
                                                                           : READINESS_NOT_YET;
}

enum readiness side_poll(struct side side, enum transfer transfer, struct listener *listener) {
    if (side.conduit == NULL)
        return READINESS_CLOSED;
    pthread_mutex_lock(&side.conduit->lock);
    enum readiness readiness = readiness_of(side, transfer);
    if (readiness == READINESS_NOT_YET && listener != NULL) {
        if (listener->transfers == 0)
            list_append(&side.conduit->listeners, &listener->link);
        listener->transfers |= transfer;
    }
    pthread_mutex_unlock(&side.conduit->lock);
    return readiness;
}

void side_forget(struct side side, struct listener *listener) {
    if (side.conduit == NULL)
        return;
    pthread_mutex_lock(&side.conduit->lock);
    if (listener->transfers != 0)
        list_remove(&listener->link);
    pthread_mutex_unlock(&side.conduit->lock);
    post_withdraw_call(listener->post, &listener->call);
}

bool side_put(struct side side, struct message *message) {
    struct queue *queue = &side.conduit->queues[!side.number];
    pthread_mutex_lock(&side.conduit->lock);
    bool is_ready = readiness_of(side, TRANSFER_PUT) == READINESS_READY;
    if (is_ready) {
        *(queue->count++ == 0 ? &queue->first : &queue->last->next) = message;
        queue->last = message;
        announce(side.conduit, !side.number, TRANSFER_GET);
    }
    pthread_mutex_unlock(&side.conduit->lock);
    return is_ready;
}

struct message *side_get(struct side side) {
    if (side.conduit == NULL)
        return NULL;
    struct queue *queue = &side.conduit->queues[side.number];
    pthread_mutex_lock(&side.conduit->lock);
    struct message *message = queue->first;
    if (message != NULL) {
        queue->first = message->next;
        queue->count--;
        message->next = NULL;
        announce(side.conduit, !side.number, TRANSFER_PUT);
    }
    pthread_mutex_unlock(&side.conduit->lock);
    return message;
}

void side_unget(struct side side, struct message *message) {
    struct queue *queue = &side.conduit->queues[side.number];
    pthread_mutex_lock(&side.conduit->lock);
    struct freight *taken = side.conduit->is_owned ? NULL : message_take_freight(message, NULL);
    message->next = queue->first;
    queue->first = message;
    if (queue->count++ == 0)
        queue->last = message;
    announce(side.conduit, side.number, TRANSFER_GET);
    pthread_mutex_unlock(&side.conduit->lock);
    message_free_freight(taken);
}
