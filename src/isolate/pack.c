/* pack.c: makes messages. A first pass finds the size, which is charged before any of it is taken.
 */
#include "data/numbering.h"
#include "data/symbol.h"
#include "isolate/external_charge.h"
#include "isolate/isolate.h"
#include "vm/error.h"

#include <stdlib.h>

/* An object's note is its type. */
struct graph_size {
    struct numbering numbering;
    size_t record_words, segment_count, side_count;
    value culprit;
};

/* Every VM has the image, but a procedure from it is no more data than any other. */
static bool goes_as_it_is(const struct heap *heap, value v) {
    return !is_pointer(v) || (has_type(v, TYPE_SYMBOL) && heap_in_image(heap, v));
}

ALWAYS_INLINE bool is_entered(value entry) {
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

static value first_word_of(value entry) {
    return is_pair(entry) ? fixnum_of(0) : HEADER(object_type(entry), object_length(entry));
}

ALWAYS_INLINE enum finding note(struct graph_size *graph, value v) {
    if (goes_as_it_is(graph->numbering.heap, v))
        return FOUND_ALL;
    value entry = entry_for(graph->numbering.heap, v);
    uint32_t *slot = numbering_slot(&graph->numbering, entry);
    if (*slot != NUMBERING_NONE)
        return FOUND_ALL;
    if (has_type(entry, TYPE_AREA)) {
        graph->segment_count++;
    } else if (has_type(entry, TYPE_ISOLATE_CHANNEL)) {
        graph->side_count++;
    } else if (!is_entered(entry) && !has_type(entry, TYPE_SYMBOL)) {
        graph->culprit = v;
        return FOUND_CULPRIT;
    }
    graph->record_words += message_record_words(first_word_of(entry));
    if (!numbering_add(&graph->numbering, slot, entry))
        return FOUND_TOO_MANY;
    graph->numbering.notes[*slot] = object_type(entry);
    return FOUND_ALL;
}

static enum finding measure_once(struct graph_size *graph, value v) {
    const struct numbering *numbering = &graph->numbering;
    numbering_begin(&graph->numbering);
    graph->record_words = graph->segment_count = graph->side_count = 0;
    enum finding finding = note(graph, v);
    for (size_t i = 0; i < numbering->count && finding == FOUND_ALL; i++) {
        value entry = numbering->objects[i];
        struct slots slots = is_entered(entry) ? data_slots(entry) : (struct slots){0};
        for (size_t j = 0; j < slots.count && finding == FOUND_ALL; j++)
            finding = note(graph, slots.first[j]);
    }
    return finding;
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
    if (goes_as_it_is(numbering->heap, v) || area_can_lend(v))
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

/* The first pass of the root V has just been made. */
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
