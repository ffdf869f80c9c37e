/* symbol_table.h: holds the heap's interned symbols, weakly.
 * An interned symbol is never in the nursery, so a minor collection need not look here.
 * A table grows and shrinks a bucket at a time, by linear hashing (Litwin, 1980). */
#ifndef TALLY_GC_SYMBOL_TABLE_H
#define TALLY_GC_SYMBOL_TABLE_H

#include "gc/weak.h"

static inline bool symbol_is_named(const struct symbol *symbol, const char *name, size_t bytes,
                                   uint32_t hash) {
    return symbol->hash == hash && header_length(symbol->header) == bytes &&
           (bytes == 0 || symbol->name == name || memcmp(symbol->name, name, bytes) == 0);
}

static inline struct symbol **symbol_bucket(const struct symbol_table *table, uint32_t hash) {
    return &table->buckets[linear_hash_index(&table->used, hash)];
}

static inline value symbol_table_search(struct heap *heap, const struct symbol_table *table,
                                        const char *name, size_t bytes, uint32_t hash,
                                        size_t *work) {
    if (table->count == 0)
        return VALUE_FALSE;
    for (struct symbol *symbol = *symbol_bucket(table, hash); symbol != NULL;
         symbol = symbol->next) {
        if (symbol_is_named(symbol, name, bytes, hash) &&
            weak_read(heap, object_value(symbol)) != VALUE_ABSENT)
            return object_value(symbol);
        *work += 4 + (symbol->hash == hash ? bytes / sizeof(value) : 0);
    }
    return VALUE_FALSE;
}

/* The symbol, or #f. Adds to *WORK, which may be much: a guest can choose names that collide. */
static inline value symbol_table_find(struct heap *heap, const char *name, size_t bytes,
                                      uint32_t hash, size_t *work) {
    value symbol = symbol_table_search(heap, &heap->recent_symbols, name, bytes, hash, work);
    return symbol != VALUE_FALSE
               ? symbol
               : symbol_table_search(heap, &heap->old_symbols, name, bytes, hash, work);
}

/* A symbol with MODEL's hash and length that is not in the list STRANGERS, or #f. */
value symbol_table_find_like(struct heap *heap, const struct symbol *model, value strangers);

/* Comes before symbol_table_add, which then cannot fail. False if the system refuses. */
bool symbol_table_prepare(struct heap *heap);
void symbol_table_add(struct heap *heap, value symbol);

#endif
