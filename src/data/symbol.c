/* symbol.c: the tables of interned symbols.
 * - An interned symbol is never in the nursery, so a minor collection need not look here.
 * - The middle generation's symbols have a table of their own, which is all that a middle
 *   collection sweeps. */
#include "data/symbol.h"

#include "data/construct.h"
#include "gc/collector.h"
#include "gc/trace.h"

#include <stdlib.h>

#define LEAST_BUCKETS 256

static bool is_named(const struct symbol *symbol, const char *name, size_t bytes, uint32_t hash) {
    return symbol->hash == hash && header_length(symbol->header) == bytes &&
           (bytes == 0 || memcmp(symbol->name, name, bytes) == 0);
}

static value find_in_image(const struct image *image, const char *name, size_t bytes,
                           uint32_t hash) {
    if (image == NULL || image->symbol_slots == 0)
        return VALUE_FALSE;
    for (size_t i = hash;; i++) {
        value symbol = image->symbols[i & (image->symbol_slots - 1)];
        if (symbol == 0)
            return VALUE_FALSE;
        if (is_named(as_symbol(symbol), name, bytes, hash))
            return symbol;
    }
}

static value find_in_table(const struct symbol_table *table, const char *name, size_t bytes,
                           uint32_t hash, size_t *work) {
    if (table->count == 0)
        return VALUE_FALSE;
    struct symbol *symbol = table->buckets[hash & (table->bucket_count - 1)];
    for (; symbol != NULL; symbol = symbol->next) {
        if (is_named(symbol, name, bytes, hash))
            return object_value(symbol);
        *work += 4 + (symbol->hash == hash ? bytes / sizeof(value) : 0);
    }
    return VALUE_FALSE;
}

/* Adds to *WORK, which may be much: a guest can choose names that collide. */
static value find(const struct heap *heap, const char *name, size_t bytes, uint32_t hash,
                  size_t *work) {
    value symbol = find_in_image(heap->image, name, bytes, hash);
    if (symbol == VALUE_FALSE)
        symbol = find_in_table(&heap->collector->recent_symbols, name, bytes, hash, work);
    if (symbol == VALUE_FALSE)
        symbol = find_in_table(&heap->collector->old_symbols, name, bytes, hash, work);
    return symbol;
}

value symbol_find(const struct heap *heap, const char *name, size_t bytes) {
    size_t work = 0;
    return find(heap, name, bytes, symbol_hash(name, bytes), &work);
}

static void link_symbol(struct symbol_table *table, struct symbol *symbol) {
    struct symbol **bucket = &table->buckets[symbol->hash & (table->bucket_count - 1)];
    symbol->next = *bucket;
    *bucket = symbol;
    table->count++;
}

/* If the system refuses, the table stays as it is. */
static void resize(struct symbol_table *table, size_t bucket_count) {
    struct symbol_table resized = {calloc(bucket_count, sizeof(struct symbol *)), bucket_count, 0};
    if (resized.buckets == NULL)
        return;
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct symbol *symbol = table->buckets[i], *next; symbol != NULL; symbol = next) {
            next = symbol->next;
            link_symbol(&resized, symbol);
        }
    }
    free(table->buckets);
    *table = resized;
}

static void insert(struct symbol_table *table, struct symbol *symbol) {
    link_symbol(table, symbol);
    if (table->count == table->bucket_count * 2)
        resize(table, table->bucket_count * 2);
}

static bool has_buckets(struct symbol_table *table) {
    if (table->buckets == NULL)
        resize(table, LEAST_BUCKETS);
    return table->buckets != NULL;
}

static value fill(value object, const char *name, size_t bytes, uint32_t hash) {
    if (is_failure(object))
        return object;
    struct symbol *symbol = as_symbol(object);
    symbol->next = NULL;
    symbol->hash = hash;
    if (bytes != 0)
        memcpy(symbol->name, name, bytes);
    symbol->name[bytes] = '\0';
    return object;
}

static value allocate_tenured(struct heap *heap, size_t bytes) {
    value header = HEADER(TYPE_SYMBOL, bytes);
    if (header_bytes(header) > HEAP_MAX_SMALL_BYTES)
        return heap_allocate_pinned(heap, TYPE_SYMBOL, bytes);
    value *address = heap_allocate_tenured(heap, header_bytes(header));
    if (address == NULL)
        return VALUE_FAILURE;
    address[0] = header;
    return object_value(address);
}

value symbol_intern(struct heap *heap, const char *name, size_t bytes) {
    struct collector *collector = heap->collector;
    uint32_t hash = symbol_hash(name, bytes);
    value symbol = find(heap, name, bytes, hash, &heap->stepless_work);
    if (symbol != VALUE_FALSE)
        return symbol;
    if (!has_buckets(&collector->recent_symbols) || !has_buckets(&collector->old_symbols))
        return VALUE_FAILURE;
    symbol = fill(allocate_tenured(heap, bytes), name, bytes, hash);
    if (!is_failure(symbol))
        insert(&collector->recent_symbols, as_symbol(symbol));
    return symbol;
}

value symbol_from_c(struct heap *heap, const char *name) {
    return symbol_intern(heap, name, strlen(name));
}

value symbol_new_uninterned(struct heap *heap, const char *name, size_t bytes) {
    return fill(object_new(heap, TYPE_SYMBOL, bytes), name, bytes, symbol_hash(name, bytes));
}

/* Empties TABLE, and adds its survivors to the list SURVIVORS. */
static struct symbol *take_survivors(struct symbol_table *table, struct trace *trace,
                                     struct symbol *survivors) {
    for (size_t i = 0; i < table->bucket_count && table->count != 0; i++) {
        for (struct symbol *symbol = table->buckets[i], *next; symbol != NULL; symbol = next) {
            value moved = object_value(symbol);
            bool survives = trace_survives(trace, &moved);
            symbol = as_symbol(moved);
            next = symbol->next;
            table->count--;
            if (survives) {
                symbol->next = survivors;
                survivors = symbol;
            }
        }
        table->buckets[i] = NULL;
    }
    return survivors;
}

static void shrink(struct symbol_table *table) {
    size_t bucket_count = table->bucket_count;
    while (bucket_count > LEAST_BUCKETS && bucket_count > table->count * 2)
        bucket_count /= 2;
    if (bucket_count != table->bucket_count)
        resize(table, bucket_count);
}

void symbol_sweep(struct collector *collector, struct trace *trace) {
    struct symbol *survivors = take_survivors(&collector->recent_symbols, trace, NULL);
    if (trace->oldest == COLLECT_FULL)
        survivors = take_survivors(&collector->old_symbols, trace, survivors);
    for (struct symbol *next; survivors != NULL; survivors = next) {
        next = survivors->next;
        insert(&collector->old_symbols, survivors);
    }
    shrink(&collector->recent_symbols);
    shrink(&collector->old_symbols);
}
