/* symbol_table.c: the weak tables of interned symbols.
 * The middle generation's symbols have a table of their own, which is all that a middle collection
 * sweeps. */
#include "gc/symbol_table.h"

#include "gc/collector.h"
#include "gc/trace.h"

#define LEAST_BUCKETS 256

static void link_symbol(struct symbol_table *table, struct symbol *symbol) {
    struct symbol **bucket = symbol_bucket(table, symbol->hash);
    symbol->next = *bucket;
    *bucket = symbol;
}

/* Empties the bucket at INDEX, and puts its symbols where they now belong. */
static void relink(struct symbol_table *table, size_t index) {
    struct symbol *symbol = table->buckets[index];
    table->buckets[index] = NULL;
    for (struct symbol *next; symbol != NULL; symbol = next) {
        next = symbol->next;
        link_symbol(table, symbol);
    }
}

static bool set_capacity(struct symbol_table *table, size_t capacity) {
    struct symbol **buckets =
        large_table_resize((void *)table->buckets, table->capacity * sizeof(struct symbol *),
                           capacity * sizeof(struct symbol *));
    if (buckets != NULL) {
        table->buckets = buckets;
        table->capacity = capacity;
    }
    return buckets != NULL;
}

/* Symbols move only to the new, last bucket, so a sweep that is under way misses none. If the
 * system refuses, the table stays as it is. */
static void add_bucket(struct symbol_table *table) {
    size_t index = table->used.count;
    if (index == table->capacity && !set_capacity(table, 2 * index))
        return;
    table->buckets[index] = NULL;
    relink(table, linear_hash_grow(&table->used));
}

static void remove_bucket(struct symbol_table *table) {
    relink(table, linear_hash_shrink(&table->used));
    if (table->used.count == table->capacity / 4)
        set_capacity(table, table->capacity / 2);
}

static void insert(struct symbol_table *table, struct symbol *symbol) {
    link_symbol(table, symbol);
    if (++table->count > table->used.count)
        add_bucket(table);
}

static bool has_buckets(struct symbol_table *table) {
    if (table->buckets == NULL && set_capacity(table, LEAST_BUCKETS)) {
        memset((void *)table->buckets, 0, LEAST_BUCKETS * sizeof(struct symbol *));
        table->used = linear_hash_of(LEAST_BUCKETS);
    }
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

static value search_like(struct heap *heap, const struct symbol_table *table,
                         const struct symbol *model, value strangers) {
    if (table->count == 0)
        return VALUE_FALSE;
    struct symbol *symbol = *symbol_bucket(table, model->hash);
    for (; symbol != NULL; symbol = symbol->next) {
        if (symbol->hash != model->hash ||
            header_length(symbol->header) != header_length(model->header))
            continue;
        value rest = strangers;
        while (rest != VALUE_NULL && car(rest) != object_value(symbol))
            rest = cdr(rest);
        if (rest == VALUE_NULL && weak_read(heap, object_value(symbol)) != VALUE_ABSENT)
            return object_value(symbol);
    }
    return VALUE_FALSE;
}

value symbol_table_find_like(struct heap *heap, const struct symbol *model, value strangers) {
    value symbol = search_like(heap, &heap->recent_symbols, model, strangers);
    return symbol != VALUE_FALSE ? symbol : search_like(heap, &heap->old_symbols, model, strangers);
}

/* Drops TABLE's dead symbols, and moves those that have grown old to the table of the old. */
static void sweep(struct trace *trace, struct symbol_table *table) {
    struct heap *heap = trace->heap;
    for (size_t i = 0; i < table->used.count; i++) {
        size_t work = i % 8 == 0;
        for (struct symbol **link = &table->buckets[i], *symbol; (symbol = *link) != NULL; work++) {
            bool survives = trace_survives(trace, object_value(symbol));
            if (survives && (table == &heap->old_symbols ||
                             heap_generation(heap, object_value(symbol)) == COLLECT_MIDDLE)) {
                link = &symbol->next;
                continue;
            }
            *link = symbol->next;
            table->count--;
            if (survives)
                insert(&heap->old_symbols, symbol);
        }
        lane_poll(trace->lane, 2 * work);
    }
    for (; table->used.count > size_max(2 * table->count, LEAST_BUCKETS); lane_poll(trace->lane, 1))
        remove_bucket(table);
}

void symbol_table_sweep(struct trace *trace) {
    if (trace->least_epoch == 0)
        sweep(trace, &trace->heap->old_symbols);
    sweep(trace, &trace->heap->recent_symbols);
}

void symbol_table_move(struct heap *heap, const struct symbol *from, struct symbol *to) {
    if (heap->old_symbols.count == 0)
        return;
    struct symbol **link = symbol_bucket(&heap->old_symbols, to->hash);
    while (*link != NULL && *link != from)
        link = &(*link)->next;
    if (*link != NULL)
        *link = to;
}
