/* numbering.h: numbers the objects of a graph in the order in which they are found, for whoever
 * copies it.
 * - The walk writes what each slot held on a *tape*, and the copy is made from that, last object
 *   first. So it is whole, whatever other threads have done to the graph meanwhile.
 * - A small graph is numbered in one go, by addresses. That allocates nothing: a numbering that is
 *   full is enlarged, and begun again.
 * - A large one is numbered by a chore, in pieces. Its objects are the keys of the chore's eq
 * table. */
#ifndef TALLY_COPY_NUMBERING_H
#define TALLY_COPY_NUMBERING_H

#include "sched/chore.h"

#define NUMBERING_FIRST_CAPACITY ((size_t)32)
#define NUMBERING_TAPE_PER_OBJECT 4
#define NUMBERING_NONE UINT32_MAX
/* A larger copy takes a chore, however few its objects. */
#define NUMBERING_SMALL_BYTES (2 * VM_PIECE_WORK * sizeof(value))
/* What copying an object costs, beyond its words. */
#define NUMBERING_OBJECT_WORK 2

/* The walk stops only between pairs of slots, which keeps a table's key with its datum, and only
 * goes on if the tape has this much room, which is enough for a table's own fields too. */
#define NUMBERING_TAPE_SLACK (TABLE_VALUE_FIELDS + 1)

/* On the tape, this tag marks an object's number. Any other word stands for itself. */
#define NUMBER_TAG TAG_MASK

enum finding {
    FOUND_ALL,
    FOUND_SOME,      /* the piece is over */
    FOUND_FULL,      /* only on the way: a small numbering has no room */
    FOUND_TOO_LARGE, /* it takes a chore */
    FOUND_CULPRIT,
    FOUND_FAILURE, /* pass VALUE_FAILURE on */
};

struct numbering {
    struct heap *heap;
    struct chore *chore; /* NULL for a small graph */
    size_t count;
    bool keeps_image; /* so no object of the image's is copied, of whatever type */
    bool has_tables;  /* whose copies need table_reindex */
    value culprit;    /* what cannot be copied. It is not rooted. */

    /* How far the walk, and then the copy, has come. */
    size_t next;  /* objects before this have been walked, and not yet copied */
    size_t done;  /* words of the object in hand */
    value header; /* that object's, as the walk saw it */
    value root;   /* the word for the graph itself */

    value *tape_start, *tape, *tape_end; /* of the block in use */
    struct tape_block *blocks;           /* a chore's, the latest first */

    /* For a small graph. */
    value *objects;
    uint32_t *notes;
    uint32_t *index; /* from addresses to numbers, by open addressing */
    size_t capacity;
    value first_values[(1 + NUMBERING_TAPE_PER_OBJECT) * NUMBERING_FIRST_CAPACITY];
    uint32_t first_words[3 * NUMBERING_FIRST_CAPACITY];
};

/* What a copier makes of a graph. */
struct numbering_rules {
    /* What has a number on behalf of the pointer V, or VALUE_ABSENT if V cannot be copied. */
    value (*entry_for)(const struct numbering *numbering, value v);
    /* Is told of each reference. Says whether the pointer V, which then never moves, goes on the
     * tape as it is. */
    bool (*is_kept)(struct numbering *numbering, value v);
    bool (*is_entered)(value entry);
    /* Is told of each entry in order, and returns a note to keep with it. */
    uint32_t (*measure)(struct numbering *numbering, value entry);
};

/* CHORE is NULL for a small graph. Otherwise it holds NUMBERING, and its subject is the graph. */
void numbering_init(struct numbering *numbering, struct heap *heap, struct chore *chore);
void numbering_destroy(struct numbering *numbering);

/* After a walk that has found all, keeps the objects until the end of the enclosing block. */
#define NUMBERING_ROOT(numbering) \
    ROOT_SLOTS((numbering)->heap, numbered, (numbering)->objects, (numbering)->count)

static inline value numbering_object(const struct numbering *numbering, size_t number) {
    return numbering->chore == NULL
               ? numbering->objects[number]
               : table_key(numbering->heap, numbering->chore->table, (uint32_t)number);
}

static inline uint32_t numbering_note(const struct numbering *numbering, size_t number) {
    return numbering->chore == NULL
               ? numbering->notes[number]
               : (uint32_t)fixnum_value(table_datum(numbering->chore->table, (uint32_t)number));
}

static inline size_t number_of_word(value word) {
    return word >> 4;
}

/* Whether objects of TYPE are plain data, as a literal is, or may be: see table_is_data. */
static inline bool type_is_data(enum type type) {
    const uint64_t types = 1U << TYPE_PAIR | 1U << TYPE_LITERAL_PAIR | 1U << TYPE_VECTOR |
                           1U << TYPE_BOX | 1U << TYPE_FLONUM | 1U << TYPE_BIGNUM |
                           1U << TYPE_RATIO | 1U << TYPE_COMPLEX | 1U << TYPE_STRING |
                           1U << TYPE_WIDE_TEXT | 1U << TYPE_BYTEVECTOR | 1U << TYPE_TABLE;
    return (types >> type & 1) != 0;
}

/* Leaves out a literal pair's file. */
static inline struct slots data_slots(value object) {
    return is_pair(object) ? (struct slots){&as_pair(object)->car, 2}
                           : object_slots(value_address(object));
}

/* Whether V means the same in every heap. Each VM has the image, but a procedure from it is no more
 * data than any other. */
static inline bool is_everlasting(const struct heap *heap, value v) {
    return !is_pointer(v) || (has_type(v, TYPE_SYMBOL) && heap_in_image(heap, v));
}

/* ---- The walk ---- */

/* These five are for the inline functions below. Each may collect, but numbering_begin. */
void numbering_begin(struct numbering *numbering);
enum finding numbering_enlarge(struct numbering *numbering);
enum finding numbering_prepare_piece(struct piece *piece, struct numbering *numbering);
uint32_t numbering_intern(struct numbering *numbering, value entry);
void numbering_set_note(struct numbering *numbering, value entry, uint32_t note);

/* Neighbours get neighbouring slots, which saves most cache misses on a list. So a collision steps
 * over a whole neighbourhood. NUMBERING_NONE if there is no room. */
static inline uint32_t numbering_intern_small(struct numbering *numbering, value entry) {
    const size_t neighbourhood = 256;
    size_t hash = (entry / neighbourhood * 0x9e3779b97f4a7c15U >> 32) +
                  entry % neighbourhood / OBJECT_ALIGNMENT;
    for (;; hash += neighbourhood / OBJECT_ALIGNMENT + 1) {
        uint32_t *slot = &numbering->index[hash & (2 * numbering->capacity - 1)];
        if (*slot == NUMBERING_NONE && numbering->count < numbering->capacity) {
            *slot = (uint32_t)numbering->count++;
            numbering->objects[*slot] = entry;
        }
        if (*slot == NUMBERING_NONE || numbering->objects[*slot] == entry)
            return *slot;
    }
}

static inline bool numbering_has_room(const struct numbering *numbering) {
    return numbering->tape_end - numbering->tape >= NUMBERING_TAPE_SLACK;
}

/* Sets *WORD to ENTRY's number. */
ALWAYS_INLINE enum finding numbering_number(struct numbering *numbering, bool is_small, value entry,
                                            value *word) {
    uint32_t number =
        is_small ? numbering_intern_small(numbering, entry) : numbering_intern(numbering, entry);
    if (number == NUMBERING_NONE)
        return is_small ? FOUND_FULL : FOUND_FAILURE;
    *word = (value)number << 4 | NUMBER_TAG;
    return FOUND_ALL;
}

/* Puts the fields of TABLE on the tape, as of one instant. */
enum finding numbering_take_table(struct numbering *numbering, value table);

/* Sets *WORD to what stands for V on the tape. */
ALWAYS_INLINE enum finding numbering_encode(struct numbering *numbering, bool is_small,
                                            const struct numbering_rules *rules, value v,
                                            value *word) {
    *word = v;
    if (is_everlasting(numbering->heap, v) ||
        (UNLIKELY(numbering->keeps_image) && heap_in_image(numbering->heap, v)))
        return FOUND_ALL;
    value entry = rules->entry_for(numbering, v);
    if (entry == VALUE_ABSENT) {
        numbering->culprit = v;
        return FOUND_CULPRIT;
    }
    bool is_kept = rules->is_kept(numbering, v);
    enum finding finding = numbering_number(numbering, is_small, entry, word);
    if (is_kept)
        *word = v;
    return finding;
}

/* Goes on breadth first, with the objects as the queue, for as long as the tape's block lasts. An
 * entered object's header follows its slots there, unless it is a pair. */
ALWAYS_INLINE enum finding numbering_search(struct numbering *numbering, bool is_small,
                                            const struct numbering_rules *rules, size_t most_work) {
    for (size_t work = 0; numbering->next < numbering->count; numbering->next++) {
        value object = numbering_object(numbering, numbering->next);
        bool is_entered = rules->is_entered(object);
        bool is_table = is_entered && has_type(object, TYPE_TABLE);
        struct slots slots = is_entered && !is_table ? data_slots(object) : (struct slots){0};
        for (size_t i = numbering->done;; i++) {
            if ((work++ >= most_work || !numbering_has_room(numbering)) && i % 2 == 0) {
                numbering->done = i;
                return is_small ? FOUND_FULL : FOUND_SOME;
            }
            if (i >= slots.count)
                break;
            value v = slots.first[i];
            enum finding finding = numbering_encode(numbering, is_small, rules, v, numbering->tape);
            if (finding != FOUND_ALL)
                return finding;
            numbering->tape++;
            if (!is_small && is_pointer(v)) { /* it may have moved */
                work = chore_table_is_tight(numbering->chore) ? most_work : work + 2;
                object = numbering_object(numbering, numbering->next);
                slots = data_slots(object);
            }
        }
        if (UNLIKELY(is_table)) {
            enum finding finding = numbering_take_table(numbering, object);
            if (finding != FOUND_ALL)
                return finding;
            work = !is_small && chore_table_is_tight(numbering->chore) ? most_work : work + 8;
            object = numbering_object(numbering, numbering->next);
        }
        if (is_entered && !is_pair(object))
            *numbering->tape++ = object_header(object);
        numbering->done = 0;
        uint32_t note = rules->measure(numbering, object);
        if (is_small)
            numbering->notes[numbering->next] = note;
        else
            numbering_set_note(numbering, object, note);
    }
    return FOUND_ALL;
}

/* Walks a small graph from the root DATUM. If it finds FOUND_FULL, the caller forgets what it has
 * measured and calls it again. May collect. */
ALWAYS_INLINE enum finding numbering_walk(struct numbering *numbering,
                                          const struct numbering_rules *rules, const value *datum) {
    numbering_begin(numbering);
    enum finding finding = numbering_encode(numbering, true, rules, *datum, &numbering->root);
    if (finding == FOUND_ALL)
        finding = numbering_search(numbering, true, rules, SIZE_MAX);
    return finding == FOUND_FULL ? numbering_enlarge(numbering) : finding;
}

/* Walks a piece of the chore's graph. May collect. */
ALWAYS_INLINE enum finding numbering_walk_on(struct piece *piece, struct numbering *numbering,
                                             const struct numbering_rules *rules) {
    enum finding finding = numbering_prepare_piece(piece, numbering);
    if (finding == FOUND_ALL && numbering->count == 0)
        finding =
            numbering_encode(numbering, false, rules, numbering->chore->subject, &numbering->root);
    if (finding != FOUND_ALL)
        return finding;
    finding = numbering_search(numbering, false, rules, piece->work_left);
    piece_spend(piece, piece->work_left);
    return finding;
}

/* ---- The copy ---- */

/* Before BYTES are allocated for the copy, which is at least as large as the tape. The tape is
 * freed as the copy is first touched, so the chore stops paying for it. If false, the chore fails.
 */
bool numbering_make_way(struct vm *vm, struct numbering *numbering, size_t bytes);

void numbering_free_block(struct numbering *numbering);

static inline value numbering_pop(struct numbering *numbering) {
    while (UNLIKELY(numbering->tape == numbering->tape_start))
        numbering_free_block(numbering);
    return *--numbering->tape;
}

/* The header that the entered OBJECT had, which is in hand and is no pair. */
static inline value numbering_header(struct numbering *numbering) {
    if (numbering->header == 0)
        numbering->header = numbering_pop(numbering);
    return numbering->header;
}

/* Goes on copying such an OBJECT to COPY, all but its header, as far as *WORK allows. TRANSLATE
 * fills each slot, given the tape's word. Returns whether it is done. */
ALWAYS_INLINE bool numbering_copy(struct numbering *numbering, value object, value *copy,
                                  size_t *work,
                                  void (*translate)(struct numbering *, value word, value *slot)) {
    struct slots slots = data_slots(object);
    size_t first = (size_t)(slots.first - (value *)value_address(object));
    size_t slots_end = first + slots.count;
    size_t end = header_bytes(numbering->header) / sizeof(value) - numbering->done;
    size_t start = end - 1 > *work ? end - *work : 1;
    /* Only code has raw words before its slots, and it has none after them. */
    size_t raw_start = first == 1 && start < slots_end ? slots_end : start;
    if (raw_start < end && object_length(object) == header_length(numbering->header))
        memcpy(copy + raw_start, (value *)value_address(object) + raw_start,
               (end - raw_start) * sizeof(value));
    else if (raw_start < end) /* the host has taken its buffer back */
        memset(copy + raw_start, 0, (end - raw_start) * sizeof(value));
    for (size_t i = size_min(end, slots_end); i-- > size_max(start, first);)
        translate(numbering, numbering_pop(numbering), &copy[i]);
    *work -= end - start;
    numbering->done += end - start;
    if (start > 1)
        return false;
    if (UNLIKELY(header_type(numbering->header) == TYPE_TABLE))
        table_detach((struct table *)copy);
    numbering->done = numbering->header = 0;
    return true;
}

#endif
