#include "io/input.h"

#include "io/disk.h"
#include "io/output.h"
#include "io/state.h"
#include "system/size.h"

#include <errno.h>
#include <unistd.h>
#include <unistr.h>

#define MOST_FILLS 4 /* in one call */

static bool make_room(struct vm *vm, struct port *port) {
    value object = object_value(port);
    size_t held = port_held_bytes(port);
    size_t capacity = port_capacity(port);
    if (held == 0 && capacity != port_usual_capacity(port))
        return port_resize(vm, &object, port_usual_capacity(port));
    if (held > 0 && port->end < capacity)
        return true;
    if (held > capacity / 2)
        return port_resize(vm, &object, 2 * capacity);
    if (held > PORT_PIECE_BYTES || port->next_buffer != VALUE_FALSE)
        return port_resize(vm, &object, 2 * held);
    memmove(port_bytes(port), port_bytes(port) + port->start, held);
    port->dropped += port->start;
    port->start = port->searched = 0;
    port->end = held;
    return true;
}

void input_skip_line(struct port *port, enum line_rest rest) {
    while (rest != LINE_REST_NONE && port->start < port->end) {
        uint8_t byte = port_bytes(port)[port->start];
        bool belongs = byte == '\n' || rest == LINE_REST_ALL ||
                       (rest == LINE_REST_BLANK &&
                        (byte == ' ' || byte == '\t' || byte == ';' || byte == '\r'));
        if (belongs)
            input_consume(port, 1);
        if (!belongs || byte == '\n')
            rest = LINE_REST_NONE;
        else if (byte == '\r' || byte == ';')
            rest = byte == '\r' ? LINE_REST_FEED : LINE_REST_ALL;
    }
    port->line_rest = port->at_end ? LINE_REST_NONE : rest;
}

/* Reads once. Returns whether it could do so without waiting, or VALUE_FAILURE. After reading a
 * file the primitive starts again, so that its steps are the same whether or not it waited for a
 * helper. */
static value fill(struct vm *vm, struct port *port) {
    if (!make_room(vm, port))
        return VALUE_FAILURE;
    if (port->start == 0)
        port->first_column = port->column;
    const struct descriptor *descriptor = port->half.descriptor;
    if (descriptor->is_standard && vm->io->standard[STDOUT_FILENO] != NULL)
        output_deliver(vm, vm->io->standard[STDOUT_FILENO]); /* it may hold a prompt */
    ssize_t result;
    if (!disk_serves(descriptor))
        result = descriptor_read(descriptor, port_bytes(port) + port->end,
                                 size_min(port_capacity(port) - port->end, PORT_PIECE_BYTES));
    else if (!disk_read(vm, port, &result))
        return VALUE_FAILURE;
    if (result == -EAGAIN)
        return VALUE_FALSE;
    if (result < 0)
        return port_raise(vm, port, descriptor->medium, (int)-result);
    port->end += (size_t)result;
    if (disk_serves(descriptor))
        vm_take_back_steps(vm);
    port_count_moved(vm, (size_t)result);
    port->at_end = result == 0;
    input_skip_line(port, port->line_rest);
    wait_wake_all(vm, &port->half.waiters); /* the loop will not see what was just taken */
    return disk_serves(descriptor) ? piece_repeat(vm) : VALUE_TRUE;
}

bool input_need(struct vm *vm, struct port *port, size_t bytes) {
    for (size_t fills = 0; port_held_bytes(port) < bytes && !port->at_end; fills++) {
        if (fills == MOST_FILLS) {
            piece_repeat(vm);
            return false;
        }
        value filled = fill(vm, port);
        if (filled == VALUE_FALSE)
            descriptor_wait(vm, &port->half);
        if (filled != VALUE_TRUE)
            return false;
    }
    return true;
}

/* Whether what PORT holds at OFFSET is nothing, or could be the start of a longer character. */
static bool is_unfinished(const struct port *port, size_t offset) {
    size_t held = port_held_bytes(port) - offset;
    ucs4_t c;
    return held == 0 || u8_mbtoucr(&c, port_bytes(port) + port->start + offset, held) == -2;
}

int32_t input_peek_sequence(struct vm *vm, struct port *port, size_t offset, size_t *bytes) {
    while (!port->at_end && is_unfinished(port, offset))
        if (!input_need(vm, port, port_held_bytes(port) + 1))
            return INPUT_FAILED;
    const uint8_t *text = port_bytes(port) + port->start + offset;
    ucs4_t c;
    *bytes = (size_t)u8_mbtouc(&c, text, port_held_bytes(port) - offset);
    return c == 0xfffd && u8_check(text, *bytes) != NULL ? INPUT_MALFORMED : (int32_t)c;
}

static bool holds_character(struct vm *vm, struct port *port) {
    return !is_unfinished(port, 0) && !is_unfinished(port, (size_t)input_peek_mark(vm, port));
}

value input_is_ready(struct vm *vm, struct port *port, bool whole_character) {
    while (!port->at_end &&
           (whole_character ? !holds_character(vm, port) : port->start == port->end)) {
        value filled = fill(vm, port);
        if (filled != VALUE_TRUE)
            return filled;
    }
    return VALUE_TRUE;
}

static struct wait_queue *poll_port(struct vm *vm, value object) {
    (void)vm;
    struct port *port = as_port(port_innermost(&vm->heap, object));
    if (!port_is_open(object) || port->at_end || port_held_bytes(port) > 0)
        return NULL;
    return descriptor_poll_input(&port->half);
}

static bool is_input_port(value object) {
    return is_port_with(object, PORT_INPUT);
}

const struct event_source input_event_source = {poll_port, is_input_port};
