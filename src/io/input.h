/* input.h: reading from a port that is open and is not a wrapper.
 * - A primitive looks ahead as far as it needs, and consumes only once it is sure to finish. So it
 *   can wait and be called again, and the buffer grows to hold the longest thing asked for.
 * - It looks far ahead in pieces, and starts again if another thread has consumed anything between
 *   two of them.
 * - Only a descriptor port is ever filled, so looking ahead never moves the port. It may move or
 *   replace the buffer. */
#ifndef TALLY_IO_INPUT_H
#define TALLY_IO_INPUT_H

#include "io/port.h"

/* Stand in for a byte or a character. */
enum { INPUT_END = -1, INPUT_FAILED = -2, INPUT_MALFORMED = -3 };

#define BYTE_ORDER_MARK 0xfeff

/* Fills PORT until it holds BYTES or its input ends. If this is false the primitive returns
 * VALUE_FAILURE: it is to be called again, or an error has been raised. May collect. */
bool input_need(struct vm *vm, struct port *port, size_t bytes);

/* The byte at OFFSET from the next, INPUT_END or INPUT_FAILED. May collect. */
static inline int input_peek_byte(struct vm *vm, struct port *port, size_t offset) {
    if (UNLIKELY(offset >= port_held_bytes(port))) {
        if (!input_need(vm, port, offset + 1))
            return INPUT_FAILED;
        if (offset >= port_held_bytes(port))
            return INPUT_END;
    }
    return port_bytes(port)[port->start + offset];
}

/* The slow path of input_peek_char. */
int32_t input_peek_sequence(struct vm *vm, struct port *port, size_t offset, size_t *bytes);

/* The same for the character there, which may be INPUT_MALFORMED. *BYTES gets its size. */
static inline int32_t input_peek_char(struct vm *vm, struct port *port, size_t offset,
                                      size_t *bytes) {
    int byte = input_peek_byte(vm, port, offset);
    *bytes = byte >= 0;
    return LIKELY(byte < 0x80) ? byte : input_peek_sequence(vm, port, offset, bytes);
}

/* How many bytes have been consumed. */
static inline size_t input_position(const struct port *port) {
    return port->dropped + port->start;
}

/* A place ahead of a port's next byte. Starts as zero. */
struct lookahead {
    size_t offset;
    size_t line, column;
    bool after_return;
};

/* Counts BYTE in a place's line and column. */
static inline void input_pass(uint8_t byte, size_t *line, size_t *column, bool *after_return) {
    if (UNLIKELY(byte == '\n' || byte == '\r')) {
        *line += byte == '\r' || !*after_return;
        *column = 1;
    } else {
        *column += (byte & 0xc0) != 0x80;
    }
    *after_return = byte == '\r';
}

/* Moves AHEAD on to OFFSET, which PORT holds. False if the piece ends first. */
static inline bool input_look_on(struct piece *piece, const struct port *port,
                                 struct lookahead *ahead, size_t offset) {
    struct lookahead at = *ahead;
    if (at.offset == 0)
        at = (struct lookahead){0, port->line, port->column, port->after_return};
    for (size_t end = piece_reach_by(piece, at.offset, offset, 4); at.offset < end; at.offset++)
        input_pass(port_bytes(port)[port->start + at.offset], &at.line, &at.column,
                   &at.after_return);
    *ahead = at;
    return at.offset >= offset;
}

/* Consumes all that comes before AHEAD. */
static inline void input_catch_up(struct port *port, const struct lookahead *ahead) {
    port->start += ahead->offset;
    port->line = ahead->line;
    port->column = ahead->column;
    port->after_return = ahead->after_return;
    if (ahead->offset > 0)
        port->may_have_mark = false;
}

/* Consumes a few BYTES that PORT holds. */
static inline void input_consume(struct port *port, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        input_pass(port_bytes(port)[port->start++], &port->line, &port->column,
                   &port->after_return);
        port->may_have_mark = false;
    }
}

/* The size of the byte order mark that starts PORT's text, or 0, or INPUT_FAILED. May collect. */
static inline int input_peek_mark(struct vm *vm, struct port *port) {
    size_t bytes = 0;
    int32_t c = UNLIKELY(port->may_have_mark) ? input_peek_char(vm, port, 0, &bytes) : 0;
    return c == INPUT_FAILED ? INPUT_FAILED : c == BYTE_ORDER_MARK ? (int)bytes : 0;
}

/* Consumes a byte order mark of BYTES, which takes up no column. */
static inline void input_consume_mark(struct port *port, size_t bytes) {
    port->start += bytes;
    port->may_have_mark = false;
}

/* Consumes the REST of the line, as far as PORT holds it, and the remainder as it comes. */
void input_skip_line(struct port *port, enum line_rest rest);

/* For the malformed sequence that starts with a given byte. */
#define INPUT_MALFORMED_FORMAT "invalid UTF-8 (byte 0x%02X)"

/* Consumes the end of the input, after which a terminal or a growing file may give more. */
static inline value input_consume_end(struct port *port) {
    port->at_end = (port->flags & PORT_DESCRIPTOR) == 0;
    return VALUE_EOF;
}

/* Whether a whole character, or else a byte, can be read without waiting. May collect. */
value input_is_ready(struct vm *vm, struct port *port, bool whole_character);

extern const struct event_source input_event_source;

#endif
