/* symbol_table.c: the weak tables of interned symbols.
 * The middle generation's symbols have a table of their own, which is all that a middle collection
 * sweeps. */
#include "gc/symbol_table.h"

#include "gc/collector.h"
#include "gc/trace.h"

#include <stdlib.h>

#define LEAST_BUCKETS 256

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

bool symbol_table_prepare(struct heap *heap) {
    return has_buckets(&heap->recent_symbols) && has_buckets(&heap->old_symbols);
}

void symbol_table_add(struct heap *heap, value symbol) {
    assert(!heap_is_young(heap, symbol));
    bool is_recent = heap_generation(heap, symbol) == COLLECT_MIDDLE;
    insert(is_recent ? &heap->recent_symbols : &heap->old_symbols, as_symbol(symbol));
}

static value search_like(const struct symbol_table *table, const struct symbol *model,
                         value strangers) {
    if (table->count == 0)
        return VALUE_FALSE;
    struct symbol *symbol = table->buckets[model->hash & (table->bucket_count - 1)];
    for (; symbol != NULL; symbol = symbol->next) {
        if (symbol->hash != model->hash ||
            header_length(symbol->header) != header_length(model->header))
            continue;
        value rest = strangers;
        while (rest != VALUE_NULL && car(rest) != object_value(symbol))
            rest = cdr(rest);
        if (rest == VALUE_NULL)
            return object_value(symbol);
    }
    return VALUE_FALSE;
}

value symbol_table_find_like(const struct heap *heap, const struct symbol *model, value strangers) {
    value symbol = search_like(&heap->recent_symbols, model, strangers);
    return symbol != VALUE_FALSE ? symbol : search_like(&heap->old_symbols, model, strangers);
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

void symbol_table_sweep(struct trace *trace) {
    struct heap *heap = trace->heap;
    struct symbol *survivors = take_survivors(&heap->recent_symbols, trace, NULL);
    if (trace->oldest == COLLECT_FULL)
        survivors = take_survivors(&heap->old_symbols, trace, survivors);
    for (struct symbol *next; survivors != NULL; survivors = next) {
        next = survivors->next;
        insert(&heap->old_symbols, survivors);
    }
    shrink(&heap->recent_symbols);
    shrink(&heap->old_symbols);
}
