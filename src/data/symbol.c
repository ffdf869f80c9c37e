/* symbol.c: makes symbols, and finds the interned ones. */
#include "data/symbol.h"

#include "data/construct.h"
#include "gc/symbol_table.h"

static value find_in_image(const struct image *image, const char *name, size_t bytes,
                           uint32_t hash) {
    if (image == NULL || image->symbol_slots == 0)
        return VALUE_FALSE;
    for (size_t i = hash;; i++) {
        uint32_t slot = image->symbols[i & (image->symbol_slots - 1)];
        if (slot == 0)
            return VALUE_FALSE;
        value symbol = (value)image->words + (slot & ~IMAGE_HASH_BITS);
        if (((slot ^ hash) & IMAGE_HASH_BITS) == 0 &&
            symbol_is_named(as_symbol(symbol), name, bytes, hash))
            return symbol;
    }
}

static value find(struct heap *heap, const char *name, size_t bytes, uint32_t hash, size_t *work) {
    value symbol = find_in_image(heap->image, name, bytes, hash);
    return symbol != VALUE_FALSE ? symbol : symbol_table_find(heap, name, bytes, hash, work);
}

value symbol_find(struct heap *heap, const char *name, size_t bytes) {
    size_t work = 0;
    return find(heap, name, bytes, symbol_hash(name, bytes), &work);
}

bool symbol_is_interned(struct heap *heap, value symbol) {
    size_t work = 0;
    return find(heap, as_symbol(symbol)->name, object_length(symbol), as_symbol(symbol)->hash,
                &work) == symbol;
}

static value fill(value object, const char *name, size_t bytes, uint32_t hash) {
    if (is_failure(object))
        return object;
    struct symbol *symbol = as_symbol(object);
    symbol->next = NULL;
    symbol->hash = hash;
    if (bytes != 0)
        memcpy(symbol->name, name, bytes);
    /* Native code reads a short name's padding with it. */
    memset(symbol->name + bytes, 0,
           object_align(offsetof(struct symbol, name) + bytes + 1) - offsetof(struct symbol, name) -
               bytes);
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

    uint32_t hash = symbol_hash(name, bytes);
    value symbol = find(heap, name, bytes, hash, &heap->stepless_work);
    if (symbol != VALUE_FALSE)
        return symbol;
    if (!symbol_table_prepare(heap))
        return VALUE_FAILURE;
    symbol = fill(allocate_tenured(heap, bytes), name, bytes, hash);
    if (!is_failure(symbol))
        symbol_table_add(heap, symbol);
    return symbol;
}

value symbol_intern_unless_like(struct heap *heap, value symbol, value strangers) {
    value like = symbol_table_find_like(heap, as_symbol(symbol), strangers);
    if (like != VALUE_FALSE)
        return like;
    if (!symbol_table_prepare(heap))
        return VALUE_FAILURE;
    symbol_table_add(heap, symbol);
    return symbol;
}

value symbol_from_c(struct heap *heap, const char *name) {
    return symbol_intern(heap, name, strlen(name));
}

value symbol_new_uninterned(struct heap *heap, const char *name, size_t bytes) {
    return fill(object_new(heap, TYPE_SYMBOL, bytes), name, bytes, symbol_hash(name, bytes));
}
