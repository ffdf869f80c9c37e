/* message.c: unpacks and frees messages. All the objects are made first, and then linked. */
#include "data/symbol.h"
#include "isolate/endpoint.h"

#include <stdlib.h>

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
