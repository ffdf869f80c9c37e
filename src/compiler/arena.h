/* arena.h: the compiler's memory, nearly all freed at the end, and the count of its work.
 * - An arena never takes more than its budget.
 * - Passes that run on a coroutine of their own yield when they need more budget or more fuel, so
 *   every loop whose length is the program's to choose calls arena_pace.
 * - Otherwise a request that cannot be met does not return: it jumps to `escape`, as errors do. */
#ifndef TALLY_COMPILER_ARENA_H
#define TALLY_COMPILER_ARENA_H

#include "system/coroutine.h"

#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ARENA_CHUNK_BYTES ((size_t)16 * 1024)
/* What it takes a piece of work to give back. */
#define ARENA_FREED_BYTES (128 * ARENA_CHUNK_BYTES)

enum escape { ESCAPE_OVER_BUDGET = 1, ESCAPE_OUT_OF_FUEL, ESCAPE_NO_MEMORY, ESCAPE_ERROR };

struct arena {
    struct arena_chunk *chunks;
    char *free, *end;
    size_t bytes, budget_bytes;
    size_t freed_bytes;          /* of arrays that have been outgrown */
    size_t wanted_bytes;         /* the budget for which it has yielded */
    ptrdiff_t fuel;              /* in units of about one form, node or line looked at */
    size_t work;                 /* that its memory is no measure of, in words */
    struct coroutine *coroutine; /* or NULL */
    jmp_buf escape;
};

void *arena_allocate_slowly(struct arena *arena, size_t bytes);

/* Zeroed. */
static inline void *arena_allocate(struct arena *arena, size_t bytes) {
    bytes = (bytes + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    if (bytes >= (uintptr_t)arena->end - (uintptr_t)arena->free)
        return arena_allocate_slowly(arena, bytes);
    arena->free += bytes;
    return memset(arena->free - bytes, 0, bytes);
}

/* Outside the passes: BYTES that are not zeroed, and are aligned as well as all sizes so far. NULL
 * if the budget or the system refuses. */
void *arena_take(struct arena *arena, size_t bytes);

/* Frees chunks until about BYTES have gone, and returns whether all have. */
bool arena_free(struct arena *arena, size_t bytes);

void arena_refuel(struct arena *arena);

static inline void arena_pace(struct arena *arena, size_t units) {
    arena->fuel -= (ptrdiff_t)units;
    if (__builtin_expect(arena->fuel < 0, 0))
        arena_refuel(arena);
}

/* As memcpy, or with FROM NULL as a memset to zero, but paced. */
void *arena_copy(struct arena *arena, void *to, const void *from, size_t bytes);

#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (count)))

/* A growing array. All zero is empty. Pushing may move the items, and free their old place. */
#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

void *arena_grow(struct arena *arena, void *items, size_t *capacity, size_t item_bytes);

/* The new last item, to be assigned to. */
#define ARRAY_PUSH(arena, array)                                                                \
    (*((array).count == (array).capacity                                                        \
           ? (void)((array).items = arena_grow(arena, (void *)(array).items, &(array).capacity, \
                                               sizeof *(array).items))                          \
           : (void)0,                                                                           \
       &(array).items[(array).count++]))

#endif
