#include "copy/numbering.h"

#include "system/size.h"

#include <stdlib.h>

/* The tape of a small graph is then one piece's work. */
#define MOST_CAPACITY (VM_PIECE_WORK / NUMBERING_TAPE_PER_OBJECT)
#define GROWTH 8
/* For each entry: its object, its part of the tape, its note, and two slots of the index. */
#define ENTRY_BYTES ((1 + NUMBERING_TAPE_PER_OBJECT) * sizeof(value) + 3 * sizeof(uint32_t))

struct tape_block {
    struct tape_block *next;
    value *end; /* of what it holds, once it has been left for another */
    value words[VM_PIECE_WORK];
};

static void use_tape(struct numbering *numbering, value *start, size_t words) {
    numbering->tape_start = numbering->tape = start;
    numbering->tape_end = start + words;
}

static void lay_out(struct numbering *numbering, value *values, uint32_t *words, size_t capacity) {
    numbering->objects = values;
    use_tape(numbering, values + capacity, NUMBERING_TAPE_PER_OBJECT * capacity);
    numbering->notes = words;
    numbering->index = words + capacity;
    numbering->capacity = capacity;
}

void numbering_init(struct numbering *numbering, struct heap *heap, struct chore *chore) {
    numbering->heap = heap;
    numbering->chore = chore;
    numbering->blocks = NULL;
    numbering->count = 0;
    numbering->keeps_image = numbering->has_tables = false;
    lay_out(numbering, numbering->first_values, numbering->first_words, NUMBERING_FIRST_CAPACITY);
}

void numbering_destroy(struct numbering *numbering) {
    while (numbering->blocks != NULL)
        numbering_free_block(numbering);
    if (numbering->objects == numbering->first_values)
        return;
    free(numbering->objects);
    heap_release_scratch(numbering->heap, numbering->capacity * ENTRY_BYTES);
    numbering_init(numbering, numbering->heap, NULL);
}

void numbering_begin(struct numbering *numbering) {
    numbering->count = numbering->next = numbering->done = numbering->header = 0;
    numbering->tape = numbering->tape_start;
    memset(numbering->index, 0xff, 2 * numbering->capacity * sizeof *numbering->index);
}

enum finding numbering_enlarge(struct numbering *numbering) {
    size_t capacity = numbering->capacity * GROWTH;
    numbering_destroy(numbering);
    if (capacity > MOST_CAPACITY)
        return FOUND_TOO_LARGE;
    if (!heap_reserve_scratch(numbering->heap, capacity * ENTRY_BYTES))
        return FOUND_FAILURE;
    value *memory = malloc(capacity * ENTRY_BYTES);
    if (memory == NULL) {
        heap_release_scratch(numbering->heap, capacity * ENTRY_BYTES);
        return FOUND_FAILURE;
    }
    lay_out(numbering, memory, (uint32_t *)(memory + (1 + NUMBERING_TAPE_PER_OBJECT) * capacity),
            capacity);
    return FOUND_FULL;
}

static bool add_block(struct vm *vm, struct numbering *numbering) {
    struct chore *chore = numbering->chore;
    struct tape_block *block = chore_declare(vm, chore, chore->declared_bytes + sizeof *block)
                                   ? malloc(sizeof *block)
                                   : NULL;
    if (block == NULL)
        return false;
    if (numbering->blocks != NULL)
        numbering->blocks->end = numbering->tape;
    block->next = numbering->blocks;
    numbering->blocks = block;
    use_tape(numbering, block->words, COUNT_OF(block->words));
    return true;
}

enum finding numbering_prepare_piece(struct piece *piece, struct numbering *numbering) {
    value prepared = chore_prepare_table(piece, numbering->chore);
    if (prepared != VALUE_TRUE)
        return is_failure(prepared) ? FOUND_FAILURE : FOUND_SOME;
    bool has_room = numbering->blocks != NULL && numbering_has_room(numbering);
    return has_room || add_block(piece->vm, numbering) ? FOUND_ALL : FOUND_FAILURE;
}

/* A table that has had nothing removed numbers its entries in order. */
uint32_t numbering_intern(struct numbering *numbering, value entry) {
    value table = numbering->chore->table;
    uint32_t number = table_find(numbering->heap, table, entry);
    if (number < TABLE_TOO_FAR)
        return number;
    value outcome = table_is_full(table) ? table_set(numbering->heap, table, entry, fixnum_of(0))
                                         : table_put(numbering->heap, table, TABLE_NO_ENTRY, entry,
                                                     fixnum_of(0), TABLE_HASH_IDENTITY);
    return is_failure(outcome) ? NUMBERING_NONE : (uint32_t)numbering->count++;
}

/* Its storage is copied even if it could be lent, since the copy's index is made anew. */
enum finding numbering_take_table(struct numbering *numbering, value table) {
    if (!table_is_data(numbering->heap, table)) {
        numbering->culprit = table;
        return FOUND_CULPRIT;
    }
    value fields[TABLE_VALUE_FIELDS];
    table_describe(numbering->heap, table, fields);
    memcpy(numbering->tape, fields, sizeof fields);
    ROOT_SLOTS(numbering->heap, storage, fields, 2);
    for (size_t i = 0; i < storage.count && is_pointer(fields[i]); i++) {
        enum finding finding =
            numbering_number(numbering, numbering->chore == NULL, fields[i], &numbering->tape[i]);
        if (finding != FOUND_ALL)
            return finding;
    }
    numbering->tape += TABLE_VALUE_FIELDS;
    numbering->has_tables = true;
    return FOUND_ALL;
}

void numbering_set_note(struct numbering *numbering, value entry, uint32_t note) {
    if (note != 0)
        (void)table_put(numbering->heap, numbering->chore->table, (uint32_t)numbering->next, entry,
                        fixnum_of(note), TABLE_HASH_IDENTITY);
}

bool numbering_make_way(struct vm *vm, struct numbering *numbering, size_t bytes) {
    struct chore *chore = numbering->chore;
    return chore_await_room(vm, chore, size_sub_saturating(bytes, chore->declared_bytes)) &&
           chore_declare(vm, chore, 0);
}

void numbering_free_block(struct numbering *numbering) {
    struct tape_block *block = numbering->blocks;
    numbering->blocks = block->next;
    if (block->next != NULL) {
        use_tape(numbering, block->next->words, COUNT_OF(block->words));
        numbering->tape = block->next->end;
    }
    free(block);
}
