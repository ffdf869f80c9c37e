/* list.h: walking and building lists, a piece at a time. Every walk notices a ring. */
#ifndef TALLY_BUILTINS_LIST_H
#define TALLY_BUILTINS_LIST_H

#include "vm/piece.h"

/* Brent's method: a piece leaves a mark where it starts, if the walk has doubled since the last. */
struct list_walk {
    value mark;
    size_t pairs, marked_pairs;
};

/* A walk that goes on from piece to piece. Starts as {list}. */
struct list_cursor {
    value at;
    struct list_walk walk;
};
#define LIST_CURSOR_VALUES 2

/* Starts a piece of the walk. Returns the pair whose coming round again shows a ring. */
static inline value list_mark(struct list_cursor *cursor) {
    if (cursor->walk.pairs >= 2 * cursor->walk.marked_pairs)
        cursor->walk = (struct list_walk){cursor->at, cursor->walk.pairs, cursor->walk.pairs};
    return cursor->walk.mark;
}

/* Whether CURSOR is at what follows the last pair, or has found that the list is circular. */
static inline bool list_has_ended(const struct list_cursor *cursor) {
    return !is_pair(cursor->at) ||
           (cursor->at == cursor->walk.mark && cursor->walk.pairs > cursor->walk.marked_pairs);
}

/* Moves CURSOR on by up to MOST pairs. True if it has ended. */
static inline bool list_walk_by(struct piece *piece, struct list_cursor *cursor, size_t most) {
    value mark = list_mark(cursor), at = cursor->at;
    size_t left = most;
    while (left > 0 && is_pair(at)) {
        left--;
        at = cdr(at);
        if (at == mark)
            break;
    }
    piece_spend_scattered(piece, most - left);
    cursor->at = at;
    cursor->walk.pairs += most - left;
    return list_has_ended(cursor);
}

/* The same, for as long as the piece lasts. */
static inline bool list_walk_on(struct piece *piece, struct list_cursor *cursor) {
    return list_walk_by(piece, cursor, piece_scattered_left(piece));
}

/* Most lists have no more pairs than this, and take no piece and no watch for rings. */
#define LIST_SHORT_PAIRS 128

static inline void list_count_work(struct vm *vm, size_t pairs) {
    vm_count_work(vm, pairs);
    vm_count_scattered(vm, pairs);
}

/* Whether LIST is a list, and a short one. If so, sets *LENGTH and counts the work. */
static inline bool list_is_short(struct vm *vm, value list, size_t *length) {
    size_t pairs = 0;
    for (; is_pair(list) && pairs < LIST_SHORT_PAIRS; list = cdr(list))
        pairs++;
    if (UNLIKELY(list != VALUE_NULL))
        return false;
    list_count_work(vm, pairs);
    *length = pairs;
    return true;
}

/* The first element of *LIST, which moves on. It is #f if the list has been cut since it was
 * measured. */
static inline value list_take(value *list) {
    if (UNLIKELY(!is_pair(*list)))
        return VALUE_FALSE;
    value element = car(*list);
    *list = cdr(*list);
    return element;
}

/* Raises the error for a LIST that is not one. END is where its walk ended. */
value list_error(struct vm *vm, value list, value end);

/* Walks CURSOR to the end of LIST, and declares LENGTH. Until then it returns from the enclosing
 * function for another piece, or with an error. */
#define MEASURE_LIST(length, cursor, list)        \
    if (!list_walk_on(&piece, &(cursor)))         \
        return piece_next(&piece);                \
    if (UNLIKELY((cursor).at != VALUE_NULL))      \
        return list_error(vm, list, (cursor).at); \
    size_t length = (cursor).walk.pairs

/* LENGTH new pairs in front of TAIL, for the caller to fill with list_fill. May collect. */
value list_new(struct heap *heap, size_t length, value tail);

/* Room for COUNT pairs side by side, from 1 to LIST_SHORT_PAIRS of them; or NULL. The caller passes
 * each to list_put at once, and then all to list_end. May collect. */
static inline struct pair *list_run(struct heap *heap, size_t count) {
    assert(count > 0 && count <= LIST_SHORT_PAIRS);
    return heap_allocate(heap, count * sizeof(struct pair));
}

static inline void list_put(struct pair *pair, value element) {
    *pair = (struct pair){element, (value)(pair + 1) + TAG_PAIR};
}

/* The list of them, in front of TAIL. */
static inline value list_end(struct pair *run, size_t count, value tail) {
    run[count - 1].cdr = tail;
    return (value)run + TAG_PAIR;
}

/* Stores ELEMENT in PAIR, and returns the rest of the list. */
static inline value list_fill(struct heap *heap, value pair, value element) {
    heap_store(heap, pair, &as_pair(pair)->car, element);
    return cdr(pair);
}

#endif
