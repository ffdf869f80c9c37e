#include "isolate/message.h"

#include "data/numbering.h"
#include "data/symbol.h"
#include "isolate/external_charge.h"
#include "isolate/isolate.h"
#include "vm/error.h"

#include <stdlib.h>

/* ---- Packing. A first pass finds the size, which is charged before any of it is taken. ---- */

/* What the first pass finds. An object's note is its type. */
struct graph_size {
    struct numbering numbering;
    size_t record_words, segment_count, side_count;
    value culprit;
};

static inline bool is_entered(value entry) {
    return type_is_data(object_type(entry)) || has_type(entry, TYPE_ERROR);
}

/* What has a record on V's behalf. */
ALWAYS_INLINE value entry_for(const struct heap *heap, value v) {
    if (LIKELY(has_tag(v, TAG_PAIR)))
        return v;
    if (area_can_lend(v))
        return area_or_value(heap, v);
    return has_type(v, TYPE_ISOLATE) ? as_isolate(v)->channel : v;
}

ALWAYS_INLINE value first_word_of(value entry) {
    return is_pair(entry) ? fixnum_of(0) : HEADER(object_type(entry), object_length(entry));
}

static inline enum finding note(struct numbering *numbering, value v) {
    struct graph_size *graph = CONTAINER_OF(numbering, struct graph_size, numbering);
    value entry = entry_for(graph->numbering.heap, v);
    uint32_t *slot = numbering_slot(&graph->numbering, entry);
    if (*slot != NUMBERING_NONE)
        return FOUND_ALL;
    enum type type = object_type(entry);
    if (!is_entered(entry) && type != TYPE_SYMBOL) {
        if (type != TYPE_AREA && type != TYPE_ISOLATE_CHANNEL) {
            graph->culprit = v;
            return FOUND_CULPRIT;
        }
        graph->segment_count += type == TYPE_AREA;
        graph->side_count += type == TYPE_ISOLATE_CHANNEL;
    }
    graph->record_words += message_record_words(first_word_of(entry));
    if (!numbering_add(&graph->numbering, slot, entry))
        return FOUND_TOO_MANY;
    graph->numbering.notes[*slot] = type;
    return FOUND_ALL;
}

static enum finding measure_once(struct graph_size *graph, value v) {
    graph->record_words = graph->segment_count = graph->side_count = 0;
    return numbering_walk(&graph->numbering, v, note, is_entered);
}

/* V is a root. FOUND_TOO_MANY means that memory was refused. */
static enum finding measure_graph(struct vm *vm, struct graph_size *graph, const value *v) {
    numbering_init(&graph->numbering, &vm->heap);
    enum finding finding;
    do {
        finding = measure_once(graph, *v);
        vm_count_work(vm, 16 + 2 * graph->record_words);
    } while (finding == FOUND_TOO_MANY && numbering_enlarge(&graph->numbering));
    return finding;
}

/* Whoever pays for an area now goes on paying while it is lent. Areas are pinned, so a collection
 * leaves their entries good. */
static bool underwrite_loans(struct vm *vm, const struct numbering *numbering) {
    for (size_t i = 0; i < numbering->count; i++) {
        struct area *area = as_area(numbering->objects[i]);
        if (numbering->notes[i] != TYPE_AREA || area->segment->external != NULL)
            continue;
        struct external_charge *charge = external_charge_of(
            vm, area->list != NULL ? CONTAINER_OF(area->list, struct custodian, areas)
                                   : vm->accounts.running);
        if (charge == NULL)
            return false;
        area_underwrite(area, charge->external);
    }
    return true;
}

ALWAYS_INLINE value encode(const struct numbering *numbering, value v) {
    if (is_everlasting(numbering->heap, v) || area_can_lend(v))
        return v;
    return (value)*numbering_slot(numbering, entry_for(numbering->heap, v)) << 4 | MESSAGE_TAG;
}

static void write_object(const struct numbering *numbering, value object, value *record) {
    struct slots slots = data_slots(object);
    if (!is_pair(object)) {
        memcpy(record, value_address(object), header_bytes(object_header(object)));
        *record++ = first_word_of(object);
    }
    for (size_t i = 0; i < slots.count; i++)
        record[i] = encode(numbering, slots.first[i]);
}

/* The word that would link it into the table says whether it is interned. */
static void write_symbol(const struct heap *heap, value symbol, value *record) {
    memcpy(record, value_address(symbol), header_bytes(object_header(symbol)));
    record[offsetof(struct symbol, next) / sizeof(value)] =
        boolean_of(symbol_find(heap, as_symbol(symbol)->name, object_length(symbol)) == symbol);
}

static void write_records(const struct numbering *numbering, struct message *message) {
    NO_COLLECTION(numbering->heap);
    value *record = message->words;
    for (size_t i = 0; i < numbering->count; i++) {
        value entry = numbering->objects[i];
        record[0] = first_word_of(entry);
        if (is_entered(entry))
            write_object(numbering, entry, record);
        else if (has_type(entry, TYPE_SYMBOL))
            write_symbol(numbering->heap, entry, record);
        else if (has_type(entry, TYPE_AREA))
            message_segments(message)[message->segment_count++] =
                shared_segment_retain(as_area(entry)->segment);
        else /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the first pass counted it */
            message->freight->sides[message->freight->count++] =
                channel_side_retain(as_endpoint(entry)->side);
        record += message_record_words(record[0]);
    }
}

/* Charges for the message and writes it. GRAPH has just been measured from the root V, and is
 * measured again if the charge causes a collection. */
static struct message *build(struct vm *vm, struct graph_size *graph, const value *v) {
    size_t bytes =
        sizeof(struct message) + (graph->record_words + graph->segment_count) * sizeof(value);
    size_t freight_bytes =
        graph->side_count == 0
            ? 0
            : sizeof(struct freight) + graph->side_count * sizeof(struct channel_side);
    if (graph->segment_count != 0 && !underwrite_loans(vm, &graph->numbering))
        return NULL;
    struct external_account *external = external_charge_add(vm, bytes + freight_bytes);
    if (external == NULL)
        return NULL;
    struct message *message = malloc(bytes);
    struct freight *freight = freight_bytes != 0 ? calloc(1, freight_bytes) : NULL;
    if (message == NULL || (freight == NULL && freight_bytes != 0)) {
        free(message);
        free(freight);
        external_account_remove(external, bytes + freight_bytes);
        external_account_release(external);
        return NULL;
    }
    if (numbering_is_void(&graph->numbering))
        measure_once(graph, *v);
    *message = (struct message){.external = external,
                                .freight = freight,
                                .bytes = bytes + freight_bytes,
                                .record_count = graph->numbering.count,
                                .record_words = graph->record_words,
                                .root = encode(&graph->numbering, *v)};
    write_records(&graph->numbering, message);
    return message;
}

struct message *message_try_pack(struct vm *vm, value v, value *culprit) {
    ROOT(&vm->heap, v);
    struct graph_size graph;
    enum finding finding = measure_graph(vm, &graph, &v);
    struct message *message = finding == FOUND_ALL ? build(vm, &graph, &v) : NULL;
    numbering_destroy(&graph.numbering);
    *culprit = finding == FOUND_CULPRIT ? graph.culprit : VALUE_ABSENT;
    return message;
}

struct message *message_pack(struct vm *vm, value v) {
    value culprit;
    struct message *message = message_try_pack(vm, v, &culprit);
    if (culprit != VALUE_ABSENT)
        error_expected(vm, MESSAGE_EXPECTED, culprit);
    return message;
}

value message_can_hold(struct vm *vm, value v) {
    ROOT(&vm->heap, v);
    struct graph_size graph;
    enum finding finding = measure_graph(vm, &graph, &v);
    numbering_destroy(&graph.numbering);
    return finding == FOUND_TOO_MANY ? VALUE_FAILURE : boolean_of(finding == FOUND_ALL);
}

/* ---- Unpacking. All the objects are made first, and then linked. ---- */

struct reader {
    struct vm *vm;
    struct message *message;
    size_t segments, sides; /* read so far */
};

static value read_symbol(struct heap *heap, const value *record) {
    const char *name = ((const struct symbol *)record)->name;
    return record[offsetof(struct symbol, next) / sizeof(value)] == VALUE_TRUE
               ? symbol_intern(heap, name, header_length(record[0]))
               : symbol_new_uninterned(heap, name, header_length(record[0]));
}

static value read_unlinked(struct heap *heap, value *record) {
    value object = object_new(heap, header_type(record[0]), header_length(record[0]));
    if (is_failure(object))
        return object;
    size_t raw_start = 1 + object_slots(record).count;
    memcpy((value *)value_address(object) + raw_start, record + raw_start,
           header_bytes(record[0]) - raw_start * sizeof(value));
    return object;
}

static value read_object(struct reader *reader, value *record) {
    struct heap *heap = &reader->vm->heap;
    const struct freight *freight = reader->message->freight;
    switch (is_header(record[0]) ? header_type(record[0]) : TYPE_PAIR) {
    case TYPE_PAIR:
        return pair_new(heap, VALUE_FALSE, VALUE_FALSE);
    case TYPE_SYMBOL:
        return read_symbol(heap, record);
    case TYPE_AREA:
        return area_borrow(heap, message_segments(reader->message)[reader->segments++]);
    case TYPE_ISOLATE_CHANNEL:
        return endpoint_new(reader->vm, freight != NULL ? freight->sides[reader->sides++]
                                                        : (struct channel_side){0});
    default:
        return read_unlinked(heap, record);
    }
}

static value decode(value objects, value word) {
    return has_tag(word, MESSAGE_TAG) ? as_vector(objects)->items[word >> 4] : word;
}

static void link_objects(struct heap *heap, struct message *message, value objects) {
    NO_COLLECTION(heap);
    value *record = message->words;
    for (size_t i = 0; i < message->record_count; i++) {
        value object = as_vector(objects)->items[i];
        if (!has_type(object, TYPE_AREA) && !has_type(object, TYPE_SYMBOL)) {
            value *address = value_address(object);
            struct slots slots = object_slots(address);
            for (value *slot = slots.first; slot != slots.first + slots.count; slot++)
                heap_store(heap, object, slot, decode(objects, record[slot - address]));
        }
        record += message_record_words(record[0]);
    }
}

value message_unpack(struct vm *vm, struct message *message) {
    struct heap *heap = &vm->heap;
    if (message->record_count == 0)
        return message->root;
    vm_count_work(vm, 16 + 2 * message->record_words);
    value objects = object_new(heap, TYPE_VECTOR, message->record_count);
    if (is_failure(objects))
        return objects;
    ROOT(heap, objects);
    struct reader reader = {.vm = vm, .message = message};
    value *record = message->words;
    for (size_t i = 0; i < message->record_count; i++) {
        value object = read_object(&reader, record);
        if (is_failure(object))
            return object;
        heap_store(heap, objects, &as_vector(objects)->items[i], object);
        record += message_record_words(record[0]);
    }
    link_objects(heap, message, objects);
    return decode(objects, message->root);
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
