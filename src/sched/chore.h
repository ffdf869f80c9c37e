/* chore.h: a long primitive's work, when that holds C memory or anything else that must be given
 * back. Other work needs only vm/piece.h.
 *
 *     struct chore *chore = chore_running(vm, args[0]);
 *     if (chore == NULL)
 *         chore = chore_new(vm, &kind, args[0]);
 *     return chore_continue(vm, chore);
 *
 * - A chore is the start of a pinned object, so its struct never moves and may point into itself.
 * - Its thread keeps it, and so pays for it. It is released when it finishes or fails, and when
 *   that thread ends or raises a break. */
#ifndef TALLY_SCHED_CHORE_H
#define TALLY_SCHED_CHORE_H

#include "vm/piece.h"
#include "vm/table.h"

struct chore;

struct chore_kind {
    size_t bytes; /* of its struct, which starts as all zero */
    /* Does one piece. Returns the result, VALUE_ABSENT if there is more to do, or VALUE_FAILURE. */
    value (*advance)(struct piece *piece, struct chore *chore);
    /* Must not allocate. */
    void (*release)(struct vm *vm, struct chore *chore);
};

struct chore {
    value header;
    value subject;              /* what it works on */
    value table, pending, made; /* for its kind to use; #f at first */
    const struct chore_kind *kind;
    size_t declared_bytes;
    const struct primitive *primitive; /* that runs it in pieces, or NULL */
};
ASSERT_VALUE_FIELDS(CHORE_VALUE_FIELDS, offsetof(struct chore, kind));

/* NULL if it is refused memory. The caller runs it before the next call that may collect. */
struct chore *chore_new(struct vm *vm, const struct chore_kind *kind, value subject);

/* The chore that the running primitive has begun on SUBJECT, or NULL. */
struct chore *chore_running(const struct vm *vm, value subject);

/* For a primitive that returns without finishing the chore that it may have begun. */
void chore_give_up(struct vm *vm);

/* These two take NULL for a refusal, and may collect. */

/* For a primitive: does a piece of CHORE. Returns the result or VALUE_FAILURE, which may mean that
 * the primitive is to be called again. */
value chore_continue(struct vm *vm, struct chore *chore);

/* For C code that no other thread waits behind: does all of CHORE. */
value chore_finish(struct vm *vm, struct chore *chore);

/* As vm_await_room. If false, `advance` fails, and may be called again. */
bool chore_await_room(struct vm *vm, const struct chore *chore, size_t bytes);

/* Has CHORE charged for BYTES of C memory in all. False if refused. May collect. */
bool chore_declare(struct vm *vm, struct chore *chore, size_t bytes);

/* CHORE's `table` may be an eq table that grows only between pieces. A piece that adds to it starts
 * with chore_prepare_table, which returns #t, or else that piece's result, and may collect. It ends
 * once the table is tight, which leaves room for a few more. */
value chore_prepare_table(struct piece *piece, struct chore *chore);

static inline bool chore_table_is_tight(const struct chore *chore) {
    const struct table *table = as_table(chore->table);
    return table->capacity >= TABLE_PIECE && table->used + TABLE_PIECE / 16 > table->capacity;
}

/* As piece_allocate, but returns the object or VALUE_FAILURE. CHORE may be NULL. */
value chore_allocate(struct vm *vm, const struct chore *chore, enum type type, size_t length);

static inline void chore_store(struct heap *heap, struct chore *chore, value *slot, value v) {
    heap_store(heap, object_value(chore), slot, v);
}

#endif
