/* area_copy.c: fills new areas. A walk numbers the datum's objects, and so finds out how large the
 * segment must be. Then they are copied, the last first. */
#include "copy/area_copy.h"

#include "copy/numbering.h"
#include "system/size.h"
#include "vm/error.h"

#define SHARED_FLAGS (HEADER_IMMUTABLE | HEADER_PINNED | HEADER_SHARED)

/* An object's note is its place: a word of the segment's, or an index in `outside`. */
struct copier {
    struct numbering numbering;
    size_t object_bytes, outside_count, use_count;
    bool has_young_symbol;
    struct area *area;      /* once it has been made */
    bool has_external_refs; /* the object in hand does */
    size_t indexed;         /* the objects that index_tables has passed */
};

static struct copier *copier_of(struct numbering *numbering) {
    return CONTAINER_OF(numbering, struct copier, numbering);
}

static inline bool is_copied(value entry) {
    return !has_type(entry, TYPE_SYMBOL) && !has_type(entry, TYPE_AREA);
}

/* A library is copied with its code, and refers to the image as it is. */
static inline bool has_code(const struct numbering *numbering) {
    return numbering->keeps_image;
}

static inline bool type_is_code(enum type type) {
    return type == TYPE_CODE || type == TYPE_CLOSURE || type == TYPE_CELL || type == TYPE_RECORD ||
           type == TYPE_RECORD_TYPE;
}

/* All the parts of another area have one entry, which is that area. */
static inline value entry_for(const struct numbering *numbering, value v) {
    enum type type = object_type(v);
    return type_is_data(type) || type == TYPE_SYMBOL || (has_code(numbering) && type_is_code(type))
               ? area_or_value(numbering->heap, v)
               : VALUE_ABSENT;
}

static inline uint32_t find_place(struct numbering *numbering, value entry) {
    struct copier *copier = copier_of(numbering);
    if (!is_copied(entry)) {
        copier->has_young_symbol |= heap_is_young(numbering->heap, entry);
        return (uint32_t)copier->outside_count++;
    }
    size_t start = copier->object_bytes + (is_pair(entry) ? 0 : OBJECT_ALIGNMENT);
    copier->object_bytes =
        start + (is_pair(entry) ? sizeof(struct literal_pair) : header_bytes(object_header(entry)));
    return (uint32_t)(start / sizeof(value));
}

static inline bool is_kept(struct numbering *numbering, value v) {
    copier_of(numbering)->use_count += has_type(v, TYPE_SYMBOL);
    return area_has(v);
}

static const struct numbering_rules rules = {entry_for, is_kept, is_copied, find_place};

static value copy_of(const struct copier *copier, size_t number) {
    value object = numbering_object(&copier->numbering, number);
    return (value)&copier->area->segment->objects[numbering_note(&copier->numbering, number)] +
           (is_pair(object) ? TAG_LITERAL_PAIR : object & TAG_MASK);
}

static void list_outside(const struct copier *copier, value entry, uint32_t index) {
    value outside = copier->area->outside;
    heap_store(copier->numbering.heap, outside, &as_vector(outside)->items[index], entry);
}

/* The only place where a segment gets a pointer that may move. A collection may come before the
 * segment is complete, and must then update the uses that there are so far. */
static void add_use(const struct copier *copier, value *slot, value symbol, uint32_t index) {
    struct shared_segment *segment = copier->area->segment;
    list_outside(copier, symbol, index);
    *slot = symbol;
    heap_note_slot(copier->numbering.heap, slot);
    area_uses(copier->area)[segment->use_count++] =
        (struct area_use){(uint32_t)(slot - segment->objects), index};
}

/* Fills SLOT, in the copy of the object in hand. Only the objects after that have been copied, so
 * an earlier one that could hold a symbol is taken to. */
static inline void translate(struct numbering *numbering, value word, value *slot) {
    struct copier *copier = copier_of(numbering);
    if (!has_tag(word, NUMBER_TAG)) {
        *slot = word;
        copier->has_external_refs |= is_pointer(word) && !heap_in_image(numbering->heap, word);
        return;
    }
    size_t number = number_of_word(word);
    value v = numbering_object(numbering, number);
    if (has_type(v, TYPE_SYMBOL)) {
        add_use(copier, slot, v, numbering_note(numbering, number));
        copier->has_external_refs = true;
        return;
    }
    *slot = copy_of(copier, number);
    if (copier->outside_count != 0)
        copier->has_external_refs |=
            number >= numbering->next
                ? !area_can_lend(*slot)
                : is_pair(v) || is_vector(v) || has_type(v, TYPE_BOX) || has_type(v, TYPE_TABLE);
}

/* Returns whether the copy is complete. */
static bool copy_object(struct copier *copier, value object, value *copy, size_t *work) {
    struct numbering *numbering = &copier->numbering;
    if (is_pair(object)) {
        struct literal_pair *pair = (struct literal_pair *)copy;
        pair->header = HEADER(TYPE_LITERAL_PAIR, 0) | SHARED_FLAGS;
        translate(numbering, numbering_pop(numbering), &pair->pair.cdr);
        translate(numbering, numbering_pop(numbering), &pair->pair.car);
    } else {
        copy[0] = numbering_header(numbering) | SHARED_FLAGS;
        if (!numbering_copy(numbering, object, copy, work, translate))
            return false;
    }
    copier->has_external_refs |= has_code(numbering); /* which no other heap may have */
    copy[area_distance_place(copy[0])] = (value)copy - (value)copier->area->segment +
                                         (copier->has_external_refs ? AREA_EXTERNAL_REFS : 0);
    copier->has_external_refs = false;
    return true;
}

/* A table's keys may be hashed by their new addresses. False if WORK runs out first. */
static bool index_tables(struct copier *copier, size_t work) {
    struct numbering *numbering = &copier->numbering;
    for (; copier->indexed < numbering->count; copier->indexed++) {
        if (work-- == 0 || (has_type(numbering_object(numbering, copier->indexed), TYPE_TABLE) &&
                            !table_reindex(numbering->heap, copy_of(copier, copier->indexed),
                                           &numbering->done, &work)))
            return false;
    }
    return true;
}

/* The copy of the datum, or VALUE_ABSENT if WORK runs out first. */
static value fill(struct copier *copier, size_t work) {
    struct numbering *numbering = &copier->numbering;
    NO_COLLECTION(numbering->heap);
    for (; numbering->next > 0; numbering->next--) {
        if (work <= NUMBERING_OBJECT_WORK)
            return VALUE_ABSENT;
        work -= NUMBERING_OBJECT_WORK;
        value entry = numbering_object(numbering, numbering->next - 1);
        uint32_t place = numbering_note(numbering, numbering->next - 1);
        if (!is_copied(entry))
            list_outside(copier, entry, place);
        else if (!copy_object(copier, entry, &copier->area->segment->objects[place], &work))
            return VALUE_ABSENT;
    }
    return !numbering->has_tables || index_tables(copier, work) ? copy_of(copier, 0) : VALUE_ABSENT;
}

static size_t segment_bytes(const struct copier *copier) {
    return sizeof(struct shared_segment) + copier->object_bytes +
           copier->use_count * sizeof(struct area_use);
}

/* The caller keeps the area, from the next call that may collect until it is full. */
static bool make_area(struct copier *copier) {
    struct heap *heap = copier->numbering.heap;
    if (copier->object_bytes / sizeof(value) > UINT32_MAX)
        return false;
    if (copier->has_young_symbol)
        heap_collect_governed(heap, COLLECT_MINOR); /* a minor collection updates no areas */
    value outside = chore_allocate(vm_of_heap(heap), NULL, TYPE_VECTOR, copier->outside_count);
    value area = area_new(heap, outside, segment_bytes(copier));
    if (is_failure(area))
        return false;
    copier->area = as_area(area);
    copier->area->segment->object_bytes = copier->object_bytes;
    return true;
}

value area_copy(struct heap *heap, value datum, struct area_outcome *outcome) {
    ROOT(heap, datum);
    struct copier copier;
    copier.has_young_symbol = copier.has_external_refs = false;
    copier.indexed = 0;
    numbering_init(&copier.numbering, heap, NULL);
    enum finding finding;
    size_t words = 0;
    do {
        copier.object_bytes = copier.outside_count = copier.use_count = 0;
        finding = numbering_walk(&copier.numbering, &rules, &datum);
        words += size_min(copier.object_bytes, NUMBERING_SMALL_BYTES) / sizeof(value);
    } while (finding == FOUND_FULL);
    *outcome = (struct area_outcome){
        finding == FOUND_CULPRIT ? copier.numbering.culprit : VALUE_ABSENT, words};
    value copy = finding == FOUND_TOO_LARGE ? VALUE_ABSENT : VALUE_FAILURE;
    if (finding == FOUND_ALL && copier.object_bytes > NUMBERING_SMALL_BYTES) {
        copy = VALUE_ABSENT;
    } else if (finding == FOUND_ALL) {
        NUMBERING_ROOT(&copier.numbering);
        copy = make_area(&copier) ? fill(&copier, SIZE_MAX) : VALUE_FAILURE;
    }
    numbering_destroy(&copier.numbering);
    return copy;
}

static value refuse(struct vm *vm, value culprit) {
    return error_expected(vm,
                          has_type(culprit, TYPE_TABLE)
                              ? "a hash table that is not weak, has only built-in procedures, and "
                                "is not keyed by what holds records, tables or the like"
                              : "data that can be written as a literal, or a hash table",
                          culprit);
}

/* It has `made` the area. */
struct sharing {
    struct chore chore;
    struct copier copier;
    bool is_measured;
};

static value share_piece(struct piece *piece, struct chore *chore) {
    struct vm *vm = piece->vm;
    struct sharing *sharing = (struct sharing *)chore;
    struct copier *copier = &sharing->copier;
    if (!sharing->is_measured) {
        enum finding finding = numbering_walk_on(piece, &copier->numbering, &rules);
        if (finding == FOUND_CULPRIT)
            return refuse(vm, copier->numbering.culprit);
        sharing->is_measured = finding == FOUND_ALL;
        return finding == FOUND_FAILURE ? VALUE_FAILURE : VALUE_ABSENT;
    }
    if (copier->area == NULL) {
        size_t bytes = segment_bytes(copier) + copier->outside_count * sizeof(value);
        if (!numbering_make_way(vm, &copier->numbering, bytes) || !make_area(copier))
            return VALUE_FAILURE;
        chore_store(&vm->heap, chore, &chore->made, object_value(copier->area));
    }
    vm_count_work(vm, piece->work_left);
    return fill(copier, piece->work_left);
}

static void release_sharing(struct vm *vm, struct chore *chore) {
    (void)vm;
    numbering_destroy(&((struct sharing *)chore)->copier.numbering);
}

static const struct chore_kind sharing_kind = {sizeof(struct sharing), share_piece,
                                               release_sharing};

static value begin_sharing(struct vm *vm, value datum, bool with_code) {
    struct chore *chore = chore_new(vm, &sharing_kind, datum);
    if (chore != NULL) {
        struct numbering *numbering = &((struct sharing *)chore)->copier.numbering;
        numbering_init(numbering, &vm->heap, chore);
        numbering->keeps_image = with_code;
    }
    return chore_continue(vm, chore);
}

value area_share(struct vm *vm, value datum) {
    struct chore *chore = chore_running(vm, datum);
    if (chore != NULL)
        return chore_continue(vm, chore);
    ROOT(&vm->heap, datum);
    struct area_outcome outcome;
    value copy = area_copy(&vm->heap, datum, &outcome);
    vm_count_work(vm, 64 + outcome.words);
    if (outcome.culprit != VALUE_ABSENT)
        return refuse(vm, outcome.culprit);
    return copy != VALUE_ABSENT ? copy : begin_sharing(vm, datum, false);
}

value area_share_code(struct vm *vm, value library) {
    struct chore *chore = chore_running(vm, library);
    return chore != NULL ? chore_continue(vm, chore) : begin_sharing(vm, library, true);
}
