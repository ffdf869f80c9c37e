/* symbol.h: interning. It looks in the image, then in a table that holds its symbols weakly.
 * Names are UTF-8 and lie outside the heap, or in a rooted pinned object. */
#ifndef TALLY_DATA_SYMBOL_H
#define TALLY_DATA_SYMBOL_H

#include "gc/heap.h"

/* The interned symbol of that name, or #f. Does not collect. */
value symbol_find(struct heap *heap, const char *name, size_t bytes);

bool symbol_is_interned(struct heap *heap, value symbol);

/* These may collect. */
value symbol_intern(struct heap *heap, const char *name, size_t bytes);
value symbol_from_c(struct heap *heap, const char *name);
value symbol_new_uninterned(struct heap *heap, const char *name, size_t bytes);

/* For a pinned, uninterned SYMBOL whose name is too long to compare at once. An interned symbol
 * with the same hash and length that is not in the list STRANGERS; or if there is none, SYMBOL,
 * which is then interned. VALUE_FAILURE if the system refuses memory. Does not collect. */
value symbol_intern_unless_like(struct heap *heap, value symbol, value strangers);

#endif
