#include "sched/queue.h"

#include "account/limit/handover.h"

static void fifo_append(struct heap *heap, value owner, struct fifo *fifo, value pair) {
    if (fifo->first == VALUE_NULL)
        heap_store(heap, owner, &fifo->first, pair);
    else
        heap_store(heap, fifo->last, &as_pair(fifo->last)->cdr, pair);
    heap_store(heap, owner, &fifo->last, pair);
}

/* Returns the first pair, emptied: an old one would keep all later ones until they too were old. */
static value fifo_remove(struct heap *heap, value owner, struct fifo *fifo) {
    value pair = fifo->first;
    heap_store(heap, owner, &fifo->first, cdr(pair));
    if (fifo->first == VALUE_NULL)
        heap_store(heap, owner, &fifo->last, VALUE_NULL);
    heap_store(heap, pair, &as_pair(pair)->car, VALUE_FALSE);
    heap_store(heap, pair, &as_pair(pair)->cdr, VALUE_NULL);
    return pair;
}

static void fill(struct heap *heap, value parcel, value pair) {
    fifo_append(heap, parcel, &as_parcel(parcel)->items, pair);
    as_parcel(parcel)->count++;
}

value queue_wrap(struct vm *vm, value v) {
    value pair = pair_new(&vm->heap, v, VALUE_NULL);
    ROOT(&vm->heap, pair);
    value parcel = is_failure(pair) ? pair : parcel_new(&vm->accounts);
    if (!is_failure(parcel))
        fill(&vm->heap, parcel, pair);
    return parcel;
}

/* The first parcel of a chain knows the last. */
static value last_parcel(const struct fifo *queue) {
    value first = car(queue->last);
    return as_parcel(first)->last != VALUE_FALSE ? as_parcel(first)->last : first;
}

void queue_add_parcel(struct heap *heap, struct fifo *queue, value parcel) {
    value first = car(queue->last), last = last_parcel(queue);
    heap_store(heap, last, &as_parcel(last)->next, parcel);
    heap_store(heap, first, &as_parcel(first)->last, parcel);
}

void queue_add_in(struct heap *heap, value owner, struct fifo *queue, value pair, value offer) {
    if (has_type(offer, TYPE_PARCEL) && queue_ends_in_parcel(queue)) {
        queue_add_parcel(heap, queue, offer);
    } else {
        heap_store(heap, pair, &as_pair(pair)->car, offer);
        fifo_append(heap, owner, queue, pair);
    }
}

static struct fifo *queue_at(value owner, size_t offset) {
    return (struct fifo *)((char *)value_address(owner) + offset);
}

/* Whether QUEUE ends in a parcel that SENDER may add to. */
static bool is_open_to(const struct fifo *queue, const struct custodian *sender) {
    return queue_ends_in_parcel(queue) && as_parcel(last_parcel(queue))->sender == sender &&
           as_parcel(last_parcel(queue))->items.first != VALUE_NULL;
}

bool queue_add(struct vm *vm, value owner, size_t offset, value v, bool is_sent_out) {
    struct heap *heap = &vm->heap;
    ROOT(heap, owner);
    value pair = pair_new(heap, v, VALUE_NULL);
    if (is_failure(pair))
        return false;
    if (!is_sent_out) {
        fifo_append(heap, owner, queue_at(owner, offset), pair);
    } else if (is_open_to(queue_at(owner, offset), vm->accounts.running->sandbox)) {
        fill(heap, last_parcel(queue_at(owner, offset)), pair);
    } else {
        ROOT(heap, pair);
        value parcel = queue_wrap(vm, car(pair));
        if (is_failure(parcel))
            return false;
        queue_add_in(heap, owner, queue_at(owner, offset), pair, parcel);
    }
    return true;
}

static void remove_parcel(struct heap *heap, value owner, struct fifo *queue) {
    struct parcel *parcel = as_parcel(car(queue->first));
    if (parcel->next == VALUE_FALSE) {
        fifo_remove(heap, owner, queue);
    } else {
        heap_store(heap, parcel->next, &as_parcel(parcel->next)->last, parcel->last);
        heap_store(heap, queue->first, &as_pair(queue->first)->car, parcel->next);
    }
    heap_store(heap, object_value(parcel), &parcel->next, VALUE_FALSE);
    heap_store(heap, object_value(parcel), &parcel->last, VALUE_FALSE);
    parcel_release(heap, parcel);
}

static bool starts_with_parcel(const struct fifo *queue) {
    return queue->first != VALUE_NULL && has_type(car(queue->first), TYPE_PARCEL);
}

size_t queue_skip_withdrawn(struct heap *heap, value owner, struct fifo *queue) {
    size_t count = 0;
    while (starts_with_parcel(queue) && as_parcel(car(queue->first))->items.first == VALUE_NULL) {
        count += as_parcel(car(queue->first))->count;
        remove_parcel(heap, owner, queue);
    }
    return count;
}

struct taken queue_take(struct vm *vm, value owner, struct fifo *queue) {
    struct heap *heap = &vm->heap;
    size_t skipped = queue_skip_withdrawn(heap, owner, queue);
    if (queue->first == VALUE_NULL)
        return (struct taken){VALUE_ABSENT, VALUE_FALSE, skipped};
    value item = car(queue->first);
    if (!has_type(item, TYPE_PARCEL))
        return (struct taken){item, fifo_remove(heap, owner, queue), skipped + 1};
    struct parcel *parcel = as_parcel(item);
    item = car(parcel->items.first);
    handover(&vm->accounts, parcel->sender != NULL ? parcel->sender : vm->accounts.root,
             vm->accounts.running, item);
    value pair = fifo_remove(heap, object_value(parcel), &parcel->items);
    if (--parcel->count == 0)
        remove_parcel(heap, owner, queue);
    return (struct taken){item, pair, skipped + 1};
}
