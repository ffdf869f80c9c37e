/* piece.h: how a long primitive works a bounded piece at a time.
 *
 *     struct { value copy; size_t done; } state = {0};
 *     PIECE(state, 1);
 *     if (!piece_allocate(vm, &state.copy, TYPE_BYTEVECTOR, length))
 *         return VALUE_FAILURE;
 *     for (size_t end = piece_reach(&piece, state.done, length); state.done < end; state.done++)
 *         ...
 *     return state.done < length ? piece_next(&piece) : state.copy;
 *
 * - piece_next has the primitive called again with the same arguments, and PIECE then restores its
 *   state. So the body runs from the top each time, and what it has finished must cost nothing.
 * - Other threads run in between. They may change what the arguments hold, or stop this one. A
 *   vector keeps its length, but a bytevector that a host has lent may become empty.
 * - The state travels in a copy of the primitive's closure. So the primitive has no data of its
 *   own, and a call has one PIECE. It needs no TAIL_ARITY.
 * - Where `apply` is given very many arguments, they lie in the heap. So a primitive that takes
 *   any number never stores into `args`, and does not look at the frame or at args[-1].
 * - A primitive that is standing in for an instruction must finish in one piece. */
#ifndef TALLY_VM_PIECE_H
#define TALLY_VM_PIECE_H

#include "object/code.h"
#include "system/size.h"
#include "vm/vm.h"

struct piece {
    struct vm *vm;
    value *state;
    size_t value_count, state_bytes;
    size_t work_left;
};

#define PIECE_MOST_VALUES 8

/* Declares `piece`. STATE is a struct that starts with VALUE_COUNT values, which are rooted. The
 * rest of it is plain data, with no pointer to anything that could move or be freed. */
#define PIECE(state, value_count)                                                              \
    struct piece piece = {vm, (value *)&(state), (value_count), sizeof(state), VM_PIECE_WORK}; \
    if (UNLIKELY(piece_is_resumed(vm)))                                                        \
        piece_restore(vm, &(state), (value_count), sizeof(state));                             \
    ROOT_SLOTS(&vm->heap, piece_root, (value *)&(state), (value_count))

/* Whether the running primitive has done a piece already. */
static inline bool piece_is_resumed(const struct vm *vm) {
    return vm->instruction == NULL && header_length(as_closure(vm->frame[0])->header) > 1;
}

void piece_restore(const struct vm *vm, void *state, size_t value_count, size_t state_bytes);
value piece_save(struct vm *vm, const value *state, size_t value_count, size_t state_bytes);

/* The primitive returns this to go on in another piece. May collect. */
static inline value piece_next(const struct piece *piece) {
    return piece_save(piece->vm, piece->state, piece->value_count, piece->state_bytes);
}

/* The same, but the call is no step, so collections and other threads may decide how many pieces
 * there are. The caller counts their work as stepless or scattered. */
static inline value piece_next_stepless(const struct piece *piece) {
    piece->vm->accounts.slice_steps--;
    return piece_next(piece);
}

/* Like that, for a primitive that has no state to save. */
static inline value piece_repeat(struct vm *vm) {
    vm->accounts.slice_steps--;
    vm->signal = SIGNAL_CALL;
    return VALUE_FAILURE;
}

/* Takes UNITS of work, which have been counted as steps already, from the piece. */
static inline void piece_deduct(struct piece *piece, size_t units) {
    piece->work_left -= units < piece->work_left ? units : piece->work_left;
}

/* Counts UNITS of work as steps, and takes them from the piece. */
static inline void piece_spend(struct piece *piece, size_t units) {
    piece_deduct(piece, units);
    vm_count_work(piece->vm, units);
}

/* A cell that may lie anywhere in memory, such as a pair of a list, takes two units of a piece. It
 * counts as one. */
static inline size_t piece_scattered_left(const struct piece *piece) {
    return (piece->work_left + 1) / 2;
}

static inline void piece_spend_scattered(struct piece *piece, size_t cells) {
    piece_spend(piece, cells);
    piece_deduct(piece, cells);
    vm_count_scattered(piece->vm, cells);
}

/* How far from DONE towards END the piece gets, at PER_UNIT items to a unit. Spends that work. */
static inline size_t piece_reach_by(struct piece *piece, size_t done, size_t end, size_t per_unit) {
    size_t items = size_min(size_sub_saturating(end, done), piece->work_left * per_unit);
    piece_spend(piece, items / per_unit);
    return done + items;
}

static inline size_t piece_reach(struct piece *piece, size_t done, size_t end) {
    return piece_reach_by(piece, done, end, 1);
}

static inline size_t piece_reach_scattered(struct piece *piece, size_t done, size_t end) {
    size_t cells = size_min(size_sub_saturating(end, done), piece_scattered_left(piece));
    piece_spend_scattered(piece, cells);
    return done + cells;
}

/* Makes *OBJECT, a value of the state, unless an earlier piece has: until then it is 0. Its values
 * are 0, and are to be stored with heap_store. Its raw bytes may be stale. May collect. */
bool piece_allocate(struct vm *vm, value *object, enum type type, size_t length);

/* Goes on putting the COUNT values at ITEMS, last first, in front of *LIST, which has *DONE of
 * them. The collector must update ITEMS and not move them. False if refused. May collect. */
bool piece_list_on(struct piece *piece, value *list, size_t *done, const value *items,
                   size_t count);

/* A new list of such ITEMS. This has the call's PIECE, so the primitive passes a failure on. */
value piece_list_from(struct vm *vm, const value *items, size_t count);

#endif
