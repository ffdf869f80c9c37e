/* message.h: a value on its way from one heap to another, in C memory.
 * - It keeps the value's sharing and cycles. Symbols go by name. What an area can lend is not
 *   copied, and neither is a channel.
 * - It is on its sender's external account until it is freed, which any OS thread may do. */
#ifndef TALLY_ISOLATE_MESSAGE_H
#define TALLY_ISOLATE_MESSAGE_H

#include "gc/area.h"
#include "vm/vm.h"

/* One of the two sides of a channel: see channel_core.h. */
struct channel_side {
    struct channel_core *core; /* or NULL */
    unsigned number;
};

/* The channel sides that a message carries. They are apart from it so that closing a channel can
 * take them out of its queued messages. */
struct freight {
    struct freight *next;
    size_t count;
    struct channel_side sides[];
};

/* `words` has a record for each object, and then the segments that it holds. A record is laid out
 * as its object is, but a pointer to another is that one's number, with NUMBER_TAG. The record of
 * a channel or an area has only a header. The first such stands for the last side or segment. */
struct message {
    struct message *next; /* in a queue */
    struct external_account *external;
    struct freight *freight; /* NULL if it has none, or has had it taken */
    size_t bytes;            /* on the external account */
    size_t record_count, record_words, segment_count;
    bool has_tables;
    value root;
    value words[];
};

static inline struct shared_segment **message_segments(struct message *message) {
    return (struct shared_segment **)(message->words + message->record_words);
}

static inline size_t message_record_words(value first_word) {
    bool is_bare = !is_header(first_word) || header_type(first_word) == TYPE_AREA ||
                   header_type(first_word) == TYPE_ISOLATE_CHANNEL;
    return is_bare ? 2 : header_bytes(first_word) / sizeof(value);
}

/* These may collect, and count their work. A large value takes a chore (sched/chore.h). */

/* For a primitive. NULL if that must return VALUE_FAILURE: V cannot be sent, memory was refused, or
 * the primitive is to be called again to go on. */
struct message *message_pack(struct vm *vm, value v);

/* For other callers. Raises nothing: *CULPRIT is what cannot be sent, or else VALUE_ABSENT. */
struct message *message_pack_at_once(struct vm *vm, value v, value *culprit);

#define MESSAGE_EXPECTED "data that can be sent to an isolate"

/* For a primitive to return: whether V can be sent. */
value message_can_hold(struct vm *vm, value v);

/* Frees MESSAGE if it IS_READ, or else gives it back to SOURCE. Must not allocate. */
typedef void message_settler(struct vm *vm, value source, struct message *message, bool is_read);

/* A new copy of the value. SETTLE is called once that is made or given up. Unless AT_ONCE, the
 * caller is a primitive, which may be called again and must then go on with chore_running. */
value message_unpack(struct vm *vm, struct message *message, bool at_once, value source,
                     message_settler *settle);

/* Frees a list, which may be empty. */
void message_free(struct message *messages);

/* Adds MESSAGE's freight to the list TAKEN. Its endpoints will arrive closed. */
struct freight *message_take_freight(struct message *message, struct freight *taken);
void message_free_freight(struct freight *freight);

#endif
