#include "isolate/message.h"

#include "copy/numbering.h"
#include "data/symbol.h"
#include "isolate/external_charge.h"
#include "isolate/isolate.h"
#include "system/size.h"
#include "vm/error.h"

#include <stdlib.h>

/* Looking a symbol up, or making an endpoint or an area. */
#define STRANGER_WORK 16
/* The word that would link a symbol into the table says whether it is interned. */
#define INTERNED_WORD (offsetof(struct symbol, next) / sizeof(value))

/* ---- Packing. A walk finds the size, which is charged before any of it is taken. ---- */

struct packer {
    struct numbering numbering;
    size_t record_words; /* found, and then still to be written */
    size_t segment_count, side_count;
    struct message *message; /* freed with the packer, unless it is complete */
};

static inline bool is_entered(value entry) {
    return type_is_data(object_type(entry)) || has_type(entry, TYPE_ERROR) ||
           has_type(entry, TYPE_SYMBOL);
}

/* What has a record on V's behalf. */
static inline value entry_for(const struct numbering *numbering, value v) {
    if (LIKELY(has_tag(v, TAG_PAIR)))
        return v;
    if (area_can_lend(v))
        return area_or_value(numbering->heap, v);
    if (has_type(v, TYPE_ISOLATE))
        return as_isolate(v)->channel;
    return is_entered(v) || has_type(v, TYPE_ISOLATE_CHANNEL) ? v : VALUE_ABSENT;
}

static inline bool is_lent(struct numbering *numbering, value v) {
    (void)numbering;
    return !has_tag(v, TAG_PAIR) && area_can_lend(v);
}

static inline value without_flags(value header) {
    return HEADER(header_type(header), header_length(header));
}

static inline uint32_t measure(struct numbering *numbering, value entry) {
    struct packer *packer = CONTAINER_OF(numbering, struct packer, numbering);
    packer->segment_count += has_type(entry, TYPE_AREA);
    packer->side_count += has_type(entry, TYPE_ISOLATE_CHANNEL);
    packer->record_words += is_pair(entry) ? 2 : message_record_words(object_header(entry));
    return 0;
}

static const struct numbering_rules rules = {entry_for, is_lent, is_entered, measure};

/* V is a root. */
static enum finding measure_small(struct vm *vm, struct packer *packer, const value *v) {
    const size_t most_words = NUMBERING_SMALL_BYTES / sizeof(value);
    numbering_init(&packer->numbering, &vm->heap, NULL);
    packer->message = NULL;
    enum finding finding;
    do {
        packer->record_words = packer->segment_count = packer->side_count = 0;
        finding = numbering_walk(&packer->numbering, &rules, v);
        vm_count_work(vm, 16 + 2 * size_min(packer->record_words, most_words));
    } while (finding == FOUND_FULL);
    return finding == FOUND_ALL && packer->record_words > most_words ? FOUND_TOO_LARGE : finding;
}

static size_t message_bytes(const struct packer *packer) {
    return sizeof(struct message) + (packer->record_words + packer->segment_count) * sizeof(value);
}

/* Charges for the message, and makes it with no records written. May collect. */
static bool open_message(struct vm *vm, struct packer *packer) {
    size_t bytes = message_bytes(packer);
    size_t freight_bytes =
        packer->side_count == 0
            ? 0
            : sizeof(struct freight) + packer->side_count * sizeof(struct channel_side);
    struct external_account *external = external_charge_add(vm, bytes + freight_bytes);
    if (external == NULL)
        return false;
    struct message *message = malloc(bytes);
    struct freight *freight = freight_bytes != 0 ? malloc(freight_bytes) : NULL;
    if (message == NULL || (freight == NULL && freight_bytes != 0)) {
        free(message);
        free(freight);
        external_account_remove(external, bytes + freight_bytes);
        external_account_release(external);
        return false;
    }
    if (freight != NULL)
        *freight = (struct freight){0};
    *message = (struct message){.external = external,
                                .freight = freight,
                                .bytes = bytes + freight_bytes,
                                .record_count = packer->numbering.count,
                                .record_words = packer->record_words,
                                .has_tables = packer->numbering.has_tables,
                                .root = packer->numbering.root};
    packer->message = message;
    return true;
}

/* Whoever pays for an area now goes on paying while it is lent. May collect. */
static bool lend(struct vm *vm, struct message *message, struct area *area) {
    if (area->segment->external == NULL) {
        struct external_charge *charge = external_charge_of(
            vm, area->list != NULL ? CONTAINER_OF(area->list, struct custodian, areas)
                                   : vm->accounts.running);
        if (charge == NULL)
            return false;
        area_underwrite(&vm->heap, area, charge->external);
    }
    message_segments(message)[message->segment_count++] = shared_segment_retain(area->segment);
    return true;
}

/* For an area or an endpoint. May collect. */
static bool write_stranger(struct vm *vm, struct message *message, value entry, value *record) {
    record[0] = without_flags(object_header(entry));
    if (has_type(entry, TYPE_AREA))
        return lend(vm, message, as_area(entry));
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the walk counted it */
    message->freight->sides[message->freight->count++] =
        channel_side_retain(as_endpoint(entry)->side);
    return true;
}

static inline void write_slot(struct numbering *numbering, value word, value *slot) {
    (void)numbering;
    *slot = word;
}

/* Returns #t, or VALUE_ABSENT if WORK runs out first. May collect. */
static value write_records(struct vm *vm, struct packer *packer, size_t work) {
    struct numbering *numbering = &packer->numbering;
    struct message *message = packer->message;
    for (; numbering->next > 0; numbering->next--) {
        if (work <= NUMBERING_OBJECT_WORK)
            return VALUE_ABSENT;
        work -= NUMBERING_OBJECT_WORK;
        value entry = numbering_object(numbering, numbering->next - 1);
        value *end = message->words + packer->record_words, *record = end - 2;
        if (is_pair(entry)) {
            record[1] = numbering_pop(numbering);
            record[0] = numbering_pop(numbering);
        } else if (is_entered(entry)) {
            value header = without_flags(numbering_header(numbering));
            record = end - message_record_words(header);
            record[0] = header;
            if (!numbering_copy(numbering, entry, record, &work, write_slot))
                return VALUE_ABSENT;
            if (header_type(header) == TYPE_SYMBOL)
                record[INTERNED_WORD] = boolean_of(symbol_is_interned(&vm->heap, entry));
        } else {
            work = size_sub_saturating(work, STRANGER_WORK);
            if (!write_stranger(vm, message, entry, record))
                return VALUE_FAILURE;
        }
        packer->record_words -= (size_t)(end - record);
    }
    return VALUE_TRUE;
}

/* Packing ends in #t; in #f, with a culprit; or in VALUE_FAILURE. */
struct packed {
    struct message **message; /* where it goes; NULL if the value is only to be checked */
    value culprit;
};

/* Passes on RESULT, and hands over what goes with it. */
static value conclude(struct packer *packer, value result, struct packed *packed) {
    if (result == VALUE_FALSE)
        packed->culprit = packer->numbering.culprit;
    if (result == VALUE_TRUE && packed->message != NULL)
        *packed->message = packer->message;
    return result;
}

static void packer_destroy(struct packer *packer) {
    if (packer->message != NULL && packer->numbering.next != 0)
        message_free(packer->message);
    numbering_destroy(&packer->numbering);
}

/* VALUE_ABSENT if it takes a chore. V is a root. */
static value pack_small(struct vm *vm, const value *v, struct packed *packed) {
    struct packer packer;
    enum finding finding = measure_small(vm, &packer, v);
    value result = finding == FOUND_TOO_LARGE ? VALUE_ABSENT
                   : finding == FOUND_FAILURE ? VALUE_FAILURE
                                              : boolean_of(finding == FOUND_ALL);
    if (result == VALUE_TRUE && packed->message != NULL) {
        NUMBERING_ROOT(&packer.numbering);
        result = open_message(vm, &packer) ? write_records(vm, &packer, SIZE_MAX) : VALUE_FAILURE;
    }
    packer_destroy(&packer);
    return conclude(&packer, result, packed);
}

struct packing {
    struct chore chore;
    struct packer packer;
    bool checks, is_measured;
};

static value pack_piece(struct piece *piece, struct chore *chore) {
    struct vm *vm = piece->vm;
    struct packing *packing = (struct packing *)chore;
    struct packer *packer = &packing->packer;
    if (!packing->is_measured) {
        enum finding finding = numbering_walk_on(piece, &packer->numbering, &rules);
        packing->is_measured = finding == FOUND_ALL;
        if (finding == FOUND_CULPRIT || (finding == FOUND_ALL && packing->checks))
            return boolean_of(finding == FOUND_ALL);
        return finding == FOUND_FAILURE ? VALUE_FAILURE : VALUE_ABSENT;
    }
    if (packer->message == NULL &&
        (!numbering_make_way(vm, &packer->numbering, message_bytes(packer)) ||
         !open_message(vm, packer)))
        return VALUE_FAILURE;
    vm_count_work(vm, piece->work_left);
    return write_records(vm, packer, piece->work_left);
}

static void release_packing(struct vm *vm, struct chore *chore) {
    (void)vm;
    packer_destroy(&((struct packing *)chore)->packer);
}

static const struct chore_kind packing_kind = {sizeof(struct packing), pack_piece, release_packing};

/* Goes on with CHORE, unless that is NULL. RUN is chore_continue or chore_finish. */
static value pack(struct vm *vm, struct chore *chore, value (*run)(struct vm *, struct chore *),
                  value v, struct packed *packed) {
    if (chore == NULL) {
        ROOT(&vm->heap, v);
        value result = pack_small(vm, &v, packed);
        if (result != VALUE_ABSENT)
            return result;
        chore = chore_new(vm, &packing_kind, v);
        if (chore == NULL)
            return VALUE_FAILURE;
        ((struct packing *)chore)->checks = packed->message == NULL;
        numbering_init(&((struct packing *)chore)->packer.numbering, &vm->heap, chore);
    }
    return conclude(&((struct packing *)chore)->packer, run(vm, chore), packed);
}

struct message *message_pack_at_once(struct vm *vm, value v, value *culprit) {
    struct message *message = NULL;
    struct packed packed = {&message, VALUE_ABSENT};
    pack(vm, NULL, chore_finish, v, &packed);
    *culprit = packed.culprit;
    return message;
}

struct message *message_pack(struct vm *vm, value v) {
    struct message *message = NULL;
    struct packed packed = {&message, VALUE_ABSENT};
    if (pack(vm, chore_running(vm, v), chore_continue, v, &packed) == VALUE_FALSE)
        error_expected(vm, MESSAGE_EXPECTED, packed.culprit);
    return message;
}

value message_can_hold(struct vm *vm, value v) {
    return pack(vm, chore_running(vm, v), chore_continue, v, &(struct packed){NULL, VALUE_ABSENT});
}

/* ---- Unpacking. All the objects are made, then linked, and then the tables indexed. ---- */

struct reader {
    struct vm *vm;
    struct chore *chore; /* NULL for a small message */
    struct message *message;
    const value *objects;   /* a root: the vector of those that have been made */
    size_t segments, sides; /* still to be read */
    enum { MAKING, LINKING, INDEXING } stage;
    size_t next; /* the record in hand, */
    value *record;
    size_t done; /* and how many of its words have been dealt with */
};

static struct reader reader_for(struct vm *vm, struct message *message, const value *objects) {
    return (struct reader){.vm = vm,
                           .message = message,
                           .objects = objects,
                           .segments = message->segment_count,
                           .sides = message->freight != NULL ? message->freight->count : 0,
                           .record = message->words};
}

static value read_symbol(struct heap *heap, const value *record) {
    const char *name = ((const struct symbol *)record)->name;
    return record[INTERNED_WORD] == VALUE_TRUE
               ? symbol_intern(heap, name, header_length(record[0]))
               : symbol_new_uninterned(heap, name, header_length(record[0]));
}

static bool is_stranger(value first_word) {
    return is_header(first_word) &&
           (header_type(first_word) == TYPE_SYMBOL || header_type(first_word) == TYPE_AREA ||
            header_type(first_word) == TYPE_ISOLATE_CHANNEL);
}

static value make_object(struct reader *reader, const value *record) {
    struct heap *heap = &reader->vm->heap;
    const struct freight *freight = reader->message->freight;
    switch (is_header(record[0]) ? header_type(record[0]) : TYPE_PAIR) {
    case TYPE_PAIR:
        return pair_new(heap, VALUE_FALSE, VALUE_FALSE);
    case TYPE_SYMBOL:
        return read_symbol(heap, record);
    case TYPE_AREA:
        return area_borrow(heap, message_segments(reader->message)[--reader->segments]);
    case TYPE_ISOLATE_CHANNEL:
        return endpoint_new(reader->vm, freight != NULL ? freight->sides[--reader->sides]
                                                        : (struct channel_side){0});
    default:
        return chore_allocate(reader->vm, reader->chore, header_type(record[0]),
                              header_length(record[0]));
    }
}

/* These five return VALUE_ABSENT if *WORK runs out first. */

/* Goes on comparing the chore's `pending` symbol with an interned one that may have its name. The
 * chore's `table` lists those that have been tried. If there is none, the symbol is interned and
 * compared with itself, since the count of pieces must not depend on collections. */
static value intern_long_symbol(struct reader *reader, size_t *work) {
    struct heap *heap = &reader->vm->heap;
    struct chore *chore = reader->chore;
    size_t length = object_length(chore->pending), start = reader->done - length;
    if (start == 0) {
        value likely = symbol_intern_unless_like(heap, chore->pending, chore->table);
        value tried = pair_new(heap, likely, chore->table);
        if (is_failure(tried))
            return tried;
        chore_store(heap, chore, &chore->table, tried);
    }
    size_t bytes = size_min(length - start, *work * sizeof(value));
    bool is_same = memcmp(as_symbol(car(chore->table))->name + start,
                          as_symbol(chore->pending)->name + start, bytes) == 0;
    *work = 0;
    reader->done = is_same ? reader->done + bytes : length;
    return reader->done == 2 * length ? car(chore->table) : VALUE_ABSENT;
}

/* Here `done` counts the bytes of the name that have been copied, and then those compared too. */
static value read_long_symbol(struct reader *reader, size_t *work) {
    struct heap *heap = &reader->vm->heap;
    struct chore *chore = reader->chore;
    const struct symbol *record = (const struct symbol *)reader->record;
    size_t length = header_length(record->header);
    if (reader->done == 0) {
        value made = chore_allocate(reader->vm, chore, TYPE_SYMBOL, length);
        if (is_failure(made))
            return made;
        as_symbol(made)->hash = record->hash;
        chore_store(heap, chore, &chore->pending, made);
        chore_store(heap, chore, &chore->table, VALUE_NULL);
    }
    if (reader->done < length) {
        size_t bytes = size_min(length - reader->done, *work * sizeof(value));
        memcpy(as_symbol(chore->pending)->name + reader->done, record->name + reader->done, bytes);
        reader->done += bytes;
        return VALUE_ABSENT;
    }
    value symbol = reader->record[INTERNED_WORD] == VALUE_TRUE ? intern_long_symbol(reader, work)
                                                               : chore->pending;
    if (symbol != VALUE_ABSENT && !is_failure(symbol))
        reader->done = 0;
    return symbol;
}

static value make_objects(struct reader *reader, size_t *work) {
    for (; reader->next < reader->message->record_count; reader->next++) {
        if (*work == 0)
            return VALUE_ABSENT;
        value first_word = reader->record[0];
        size_t words = message_record_words(first_word);
        value object =
            reader->chore != NULL && words > VM_PIECE_WORK && header_type(first_word) == TYPE_SYMBOL
                ? read_long_symbol(reader, work)
                : make_object(reader, reader->record);
        if (is_failure(object) || object == VALUE_ABSENT)
            return object;
        heap_store(&reader->vm->heap, *reader->objects,
                   &as_vector(*reader->objects)->items[reader->next], object);
        *work = size_sub_saturating(*work, words + (is_stranger(first_word) ? STRANGER_WORK : 0));
        reader->record += words;
    }
    reader->stage = LINKING;
    reader->next = 0;
    reader->record = reader->message->words;
    return VALUE_TRUE;
}

static value decode(value objects, value word) {
    return has_tag(word, NUMBER_TAG) ? as_vector(objects)->items[number_of_word(word)] : word;
}

static value link_objects(struct reader *reader, size_t *work) {
    struct heap *heap = &reader->vm->heap;
    NO_COLLECTION(heap);
    value objects = *reader->objects;
    for (; reader->next < reader->message->record_count; reader->next++) {
        const value *record = reader->record;
        size_t words = message_record_words(record[0]);
        size_t start = reader->done, end = start + size_min(words - start, *work);
        value object = as_vector(objects)->items[reader->next];
        if (!is_stranger(record[0])) {
            value *address = value_address(object);
            struct slots slots = object_slots(address);
            size_t first = (size_t)(slots.first - address), raw = first + slots.count;
            for (size_t i = size_max(start, first); i < size_min(end, raw); i++)
                heap_store(heap, object, &address[i], decode(objects, record[i]));
            raw = size_max(start, raw);
            if (raw < end)
                memcpy(address + raw, record + raw, (end - raw) * sizeof(value));
        }
        *work -= end - start;
        reader->done = end < words ? end : 0;
        if (end < words)
            return VALUE_ABSENT;
        reader->record += words;
    }
    reader->stage = INDEXING;
    reader->next = 0;
    return VALUE_TRUE;
}

static value index_tables(struct reader *reader, size_t *work) {
    const struct message *message = reader->message;
    for (; message->has_tables && reader->next < message->record_count; reader->next++) {
        value object = as_vector(*reader->objects)->items[reader->next];
        if ((*work)-- == 0 || (has_type(object, TYPE_TABLE) &&
                               !table_reindex(&reader->vm->heap, object, &reader->done, work)))
            return VALUE_ABSENT;
    }
    return decode(*reader->objects, message->root);
}

static value read_records(struct reader *reader, size_t work) {
    value outcome = reader->stage == MAKING ? make_objects(reader, &work) : VALUE_TRUE;
    if (reader->stage == LINKING)
        outcome = link_objects(reader, &work);
    return reader->stage == INDEXING ? index_tables(reader, &work) : outcome;
}

static value unpack_small(struct vm *vm, struct message *message) {
    if (message->record_count == 0)
        return message->root;
    vm_count_work(vm, 16 + 2 * message->record_words);
    value objects = object_new(&vm->heap, TYPE_VECTOR, message->record_count);
    if (is_failure(objects))
        return objects;
    ROOT(&vm->heap, objects);
    struct reader reader = reader_for(vm, message, &objects);
    return read_records(&reader, SIZE_MAX);
}

/* It has `made` the vector of objects. */
struct unpacking {
    struct chore chore;
    struct reader reader;
    message_settler *settle;
    bool is_complete;
};

static value unpack_piece(struct piece *piece, struct chore *chore) {
    struct vm *vm = piece->vm;
    struct unpacking *unpacking = (struct unpacking *)chore;
    if (chore->made == VALUE_FALSE) {
        value objects =
            chore_allocate(vm, chore, TYPE_VECTOR, unpacking->reader.message->record_count);
        if (is_failure(objects))
            return objects;
        chore_store(&vm->heap, chore, &chore->made, objects);
    }
    value result = read_records(&unpacking->reader, piece->work_left);
    if (!is_failure(result))
        vm_count_work(vm, piece->work_left);
    unpacking->is_complete = result != VALUE_ABSENT && !is_failure(result);
    return result;
}

static void release_unpacking(struct vm *vm, struct chore *chore) {
    const struct unpacking *unpacking = (struct unpacking *)chore;
    unpacking->settle(vm, chore->subject, unpacking->reader.message, unpacking->is_complete);
}

static const struct chore_kind unpacking_kind = {sizeof(struct unpacking), unpack_piece,
                                                 release_unpacking};

value message_unpack(struct vm *vm, struct message *message, bool at_once, value source,
                     message_settler *settle) {
    ROOT(&vm->heap, source);
    bool is_small = message->record_words <= VM_PIECE_WORK;
    struct chore *chore = is_small ? NULL : chore_new(vm, &unpacking_kind, source);
    if (chore == NULL) {
        value result = is_small ? unpack_small(vm, message) : VALUE_FAILURE;
        settle(vm, source, message, !is_failure(result));
        return result;
    }
    struct unpacking *unpacking = (struct unpacking *)chore;
    unpacking->reader = reader_for(vm, message, &chore->made);
    unpacking->reader.chore = chore;
    unpacking->settle = settle;
    return at_once ? chore_finish(vm, chore) : chore_continue(vm, chore);
}

/* ---- Freeing, on any OS thread ---- */

struct freight *message_take_freight(struct message *message, struct freight *taken) {
    struct freight *freight = message->freight;
    if (freight == NULL)
        return taken;
    message->freight = NULL;
    freight->next = taken;
    return freight;
}

/* Frees MESSAGES but for their freight, which it adds to TAKEN. */
static struct freight *free_shells(struct message *messages, struct freight *taken) {
    while (messages != NULL) {
        struct message *message = messages;
        messages = message->next;
        taken = message_take_freight(message, taken);
        for (size_t i = 0; i < message->segment_count; i++)
            shared_segment_release(message_segments(message)[i]);
        external_account_remove(message->external, message->bytes);
        external_account_release(message->external);
        free(message);
    }
    return taken;
}

/* Channels may be queued in channels to any depth, so this must not recurse. */
void message_free_freight(struct freight *freight) {
    while (freight != NULL) {
        struct freight *rest = freight->next;
        for (size_t i = 0; i < freight->count; i++)
            rest = free_shells(channel_side_release(freight->sides[i]), rest);
        free(freight);
        freight = rest;
    }
}

void message_free(struct message *messages) {
    message_free_freight(free_shells(messages, NULL));
}
