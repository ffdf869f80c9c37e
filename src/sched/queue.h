/* queue.h: the first-in, first-out lists of mailboxes and asynchronous channels.
 * - What a guest sends out of its sandbox waits in a parcel (account/tree/parcel.h).
 * - Parcels that follow one another are chained, and the queue has one pair for the chain. So a
 *   receiver pays for no more pairs than it was sent plain values, however senders take turns. */
#ifndef TALLY_SCHED_QUEUE_H
#define TALLY_SCHED_QUEUE_H

#include "account/tree/parcel.h"
#include "vm/vm.h"

/* A queue that belongs to no thread has a home: the number of the sandbox that made it, until
 * anyone else uses it. Then it has none, and is outside every sandbox. */
#define QUEUE_NO_HOME 0

static inline uint64_t queue_running_home(const struct vm *vm) {
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    return sandbox != NULL ? sandbox->number : QUEUE_NO_HOME;
}

/* Notes that the running thread uses a queue, and returns whether that is outside its sandbox. */
static inline bool queue_note_user(const struct vm *vm, uint64_t *home) {
    uint64_t own = queue_running_home(vm);
    if (*home != own)
        *home = QUEUE_NO_HOME;
    return *home != own;
}

/* These may collect. */

/* Adds V to the queue at OFFSET in the object OWNER. False if refused memory. */
bool queue_add(struct vm *vm, value owner, size_t offset, value v, bool is_sent_out);

/* A parcel of the running guest's with just V in it. */
value queue_wrap(struct vm *vm, value v);

/* The rest do not collect. QUEUE is in the object OWNER. */

/* Adds OFFER, which is a plain value or a new parcel, using the spare PAIR if it needs one. */
void queue_add_in(struct heap *heap, value owner, struct fifo *queue, value pair, value offer);

static inline bool queue_ends_in_parcel(const struct fifo *queue) {
    return queue->last != VALUE_NULL && has_type(car(queue->last), TYPE_PARCEL);
}

/* QUEUE ends in a parcel, and PARCEL is new. */
void queue_add_parcel(struct heap *heap, struct fifo *queue, value parcel);

/* Drops the withdrawn parcels at the front, and returns how many values they had. */
size_t queue_skip_withdrawn(struct heap *heap, value owner, struct fifo *queue);

struct taken {
    value item;   /* VALUE_ABSENT if there was none */
    value pair;   /* that held it and is now spare, or #f */
    size_t count; /* of the values that have left the queue, with those that were withdrawn */
};

/* For the running thread. */
struct taken queue_take(struct vm *vm, value owner, struct fifo *queue);

#endif
