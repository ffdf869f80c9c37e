/* port.h: ports. Every port is bytes in a buffer on the heap, and text is UTF-8.
 * - A memory port has only its buffer. It is an ordinary object that may move.
 * - A descriptor port is pinned, and its custodian keeps it until it is closed.
 * - A wrapper has no buffer, and passes everything on to its target. Closing it leaves that open.
 *   A metered one holds its target weakly, so that a guest does not pay for what it has written.
 * - A relay has no buffer either, and passes its output to a C function.
 * - A primitive leaves a port whole, so a thread may be killed between any two. */
#ifndef TALLY_IO_PORT_H
#define TALLY_IO_PORT_H

#include "gc/weak.h"
#include "io/descriptor.h"
#include "vm/parameter.h"
#include "vm/piece.h"

/* The most bytes that are copied or read at once. */
#define PORT_PIECE_BYTES (VM_PIECE_WORK * sizeof(value))

/* Moving BYTES into or between buffers takes no steps, but brings the slice's end nearer. */
static inline void port_count_moved(struct vm *vm, size_t bytes) {
    vm_count_scattered(vm, bytes / 64);
}

enum port_flag {
    PORT_INPUT = 1 << 0,
    PORT_OUTPUT = 1 << 1,
    PORT_TEXTUAL = 1 << 2,
    PORT_BINARY = 1 << 3,
    PORT_OPEN = 1 << 4,
    PORT_WRAPPER = 1 << 5,
    PORT_DESCRIPTOR = 1 << 6,
    PORT_BY_LINE = 1 << 7,
    PORT_UNBUFFERED = 1 << 8,
    PORT_RELAY = 1 << 9,
    PORT_CAPTURE = 1 << 10, /* a memory port: see capture.h */
};

/* The input, yet to come, that belongs to a line which has been read. */
enum line_rest {
    LINE_REST_NONE,
    LINE_REST_FEED,  /* a line feed, if one comes next */
    LINE_REST_BLANK, /* spaces and tabs, and then a comment or a line end, if one comes next */
    LINE_REST_ALL,   /* everything through the line end */
};

struct port {
    value header;
    value buffer;      /* a bytevector, or #f */
    value target;      /* see port_target */
    value detail;      /* the name of a descriptor port, the custodian of a metered one, or #f;
                          a relay and a capture keep their state here */
    value next_buffer; /* #f, or the one that a large buffer is moving to: see port_resize */

    size_t start, end;   /* the bytes that are yet to be read or delivered */
    size_t dropped;      /* bytes that came before the buffer's first */
    size_t room;         /* a write that ends before this needs no more than copying */
    size_t searched;     /* no unread byte before this ends a line */
    size_t line, column; /* of the next character to be read, from 1 */
    size_t first_column; /* of the buffer's first byte, once it has been filled; before that, 0 */
    unsigned flags;
    enum line_rest line_rest;
    int error;            /* of a write in the background, which the next write will raise */
    bool at_end;          /* no more input follows the buffer's */
    bool after_return;    /* the last byte read was a carriage return */
    bool may_have_mark;   /* nothing has been consumed, so a byte order mark may come next */
    bool is_mid_line;     /* the last byte written was no line feed */
    bool folds_case;      /* #!fold-case */
    bool has_given_token; /* so it is too late for #lang */

    struct descriptor_half half; /* only a descriptor port is this long */
};
ASSERT_VALUE_FIELDS(PORT_VALUE_FIELDS, offsetof(struct port, start));

/* A relay's `detail` is a bytevector that starts with this. IS_GUESTS says whether the bytes have
 * come out of a sandbox. */
struct relay {
    void (*write)(struct vm *vm, const struct relay *relay, const void *bytes, size_t count,
                  bool is_guests);
};

static inline struct port *as_port(value v) {
    return (struct port *)(v - TAG_OBJECT);
}

static inline bool is_port_with(value v, unsigned flags) {
    return has_type(v, TYPE_PORT) && (as_port(v)->flags & flags) == flags;
}

static inline uint8_t *port_bytes(const struct port *port) {
    return as_bytevector(port->buffer)->bytes;
}

static inline size_t port_capacity(const struct port *port) {
    return port->buffer == VALUE_FALSE ? 0 : object_length(port->buffer);
}

static inline size_t port_held_bytes(const struct port *port) {
    return port->end - port->start;
}

/* #f if PORT is not a wrapper, or if its target has been collected. The first is only to look at,
 * and must not be kept or changed. */
static inline value port_peek_target(value port) {
    value target = as_port(port)->target;
    if (has_type(target, TYPE_WEAK_BOX))
        target = as_weak_box(target)->content;
    return target != VALUE_ABSENT ? target : VALUE_FALSE;
}

static inline value port_target(struct heap *heap, value port) {
    value target = port_peek_target(port);
    return target == VALUE_FALSE || weak_read(heap, target) != VALUE_ABSENT ? target : VALUE_FALSE;
}

/* The port with the buffer that PORT uses, or a wrapper whose output nobody could ever read. */
static inline value port_innermost(struct heap *heap, value port) {
    while (UNLIKELY(port_target(heap, port) != VALUE_FALSE))
        port = port_target(heap, port);
    return port;
}

/* False also for a wrapper whose target is closed. */
bool port_is_open(value port);

/* The slow path of port_argument. */
value port_check(struct vm *vm, value port, unsigned flags);

/* Argument INDEX, or the current port if it is left out. It must be open and have FLAGS, which
 * include a direction; otherwise this raises an error. */
static inline value port_argument(struct vm *vm, const value *args, size_t count, size_t index,
                                  unsigned flags) {
    enum hook current = flags & PORT_INPUT ? HOOK_CURRENT_INPUT_PORT : HOOK_CURRENT_OUTPUT_PORT;
    value port = index < count ? args[index] : parameter_value(vm, vm_hook(vm, current));
    if (LIKELY(has_type(port, TYPE_PORT) &&
               (as_port(port)->flags & (flags | PORT_OPEN | PORT_WRAPPER)) == (flags | PORT_OPEN)))
        return port;
    return port_check(vm, port, flags);
}

struct span {
    size_t start, end;
};

/* The optional start and end at arguments INDEX and INDEX + 1. False with an error raised. */
bool port_span_arguments(struct vm *vm, const value *args, size_t count, size_t index,
                         size_t length, struct span *span);

/* These may collect. */

/* An input port reads all of the bytevector BUFFER. For an output port it is #f. */
value port_new_in_memory(struct vm *vm, unsigned flags, value buffer);

/* A port for text and bytes. RELAY is the start of BYTES, which are copied. */
value port_new_relay(struct vm *vm, const struct relay *relay, size_t bytes);

/* What is written to it is spent by the custodian METER, unless that is #f. */
value port_new_wrapper(struct vm *vm, value target, value meter);

/* A port for text and bytes that stays closed until port_open. */
value port_new_for_descriptor(struct vm *vm, unsigned flags, value name);

/* Moves what *PORT, a root, holds to the front of a new buffer. If that is much, it moves a piece,
 * and the port keeps its buffer meanwhile. If this is false the primitive returns VALUE_FAILURE,
 * and is called again unless it was refused. */
bool port_resize(struct vm *vm, value *port, size_t capacity);

/* These do not collect. */

void port_open(struct vm *vm, struct port *port, struct descriptor *descriptor,
               struct custodian *custodian);

/* The usual size of an open descriptor port's buffer. */
size_t port_usual_capacity(const struct port *port);

/* Drops whatever is yet to be read or delivered. Returns 0 or an errno. */
int port_close(struct vm *vm, struct port *port);

/* Notes that a write for WRITER failed with the errno ERROR, and that no error will be raised for
 * it. Harmless if ERROR is 0. io_flush returns it, and WRITER and those above it remember it. */
void port_note_lost_write(struct vm *vm, struct custodian *writer, int error);

/* Such an error of CUSTODIAN's, or 0. It blocks the whole VM until helpers have finished writing.
 * Their errors reach one that has been shut down only if it is a guest, or a child of the root. */
int port_lost_write(struct vm *vm, const struct custodian *custodian);

/* Puts such an ERROR into words. */
#define PORT_LOST_WRITE_BYTES 192
void port_describe_lost_write(int error, char text[static PORT_LOST_WRITE_BYTES]);

/* Raises an error about a descriptor port of MEDIUM. May collect. */
value port_raise(struct vm *vm, const struct port *port, enum medium medium, int number);

#endif
