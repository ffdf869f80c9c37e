/* large_table.h: C arrays that may be too large to clear, copy, sort or give back in one slice. */
#ifndef TALLY_GC_LARGE_TABLE_H
#define TALLY_GC_LARGE_TABLE_H

#include <stddef.h>

struct lane;

/* As calloc and realloc. A large table is a mapping of its own, so it is never copied. */
void *large_table_new(size_t bytes);
void *large_table_resize(void *table, size_t old_bytes, size_t new_bytes);

/* As free. Polls LANE, unless that is NULL. */
void large_table_free(struct lane *lane, void *table, size_t bytes);

/* Unmaps the BYTES at START, of which no more than the first USED_BYTES are resident. */
void large_table_unmap(struct lane *lane, char *start, size_t bytes, size_t used_bytes);

/* As qsort, with polls. What COMPARE reads must not change between slices. */
void large_table_sort(struct lane *lane, void *items, size_t count, size_t item_bytes,
                      int (*compare)(const void *, const void *));

#endif
