#include "io/output.h"

#include "account/tree/quota.h"
#include "io/capture.h"
#include "io/console.h"
#include "io/disk.h"
#include "io/notation.h"
#include "io/output_limit.h"
#include "io/state.h"
#include "vm/error.h"

#include <errno.h>
#include <unistd.h>
#include <unistr.h>

#define FIRST_MEMORY_BYTES 48
#define DEADLINE_POLL_MILLISECONDS 50

static struct quota *quota_of(const struct port *port) {
    return (port->flags & PORT_DESCRIPTOR) != 0 ? port->half.descriptor->quota : NULL;
}

/* Whether io_flush would pass PORT over. It looks only at those that may hold something. */
static bool is_unlisted(const struct port *port) {
    return (port->flags & PORT_DESCRIPTOR) != 0 && list_is_empty(&port->half.descriptor->written);
}

static void update_room(struct port *port) {
    bool is_plain = (port->flags & (PORT_BY_LINE | PORT_UNBUFFERED)) == 0 && port->error == 0 &&
                    quota_of(port) == NULL && !is_unlisted(port);
    port->room = is_plain ? port_capacity(port) : 0;
}

static void deliver_more(struct vm *vm, struct descriptor_half *half) {
    output_deliver(vm, CONTAINER_OF(half, struct port, half));
}

static bool deliver(struct port *port) {
    struct descriptor_half *half = &port->half;
    disk_settle(half->descriptor);
    while (port->start < port->end && port->error == 0) {
        if (half->descriptor->is_standard)
            console_note_output(half->descriptor->vm, half->descriptor->number,
                                port_bytes(port) + port->start, port_held_bytes(port));
        ssize_t result = descriptor_write(half->descriptor, port_bytes(port) + port->start,
                                          port_held_bytes(port));
        if (result >= 0) {
            port->start += (size_t)result;
            continue;
        }
        port->error = result == -EAGAIN ? descriptor_watch(half) : (int)-result;
        if (port->error == 0) {
            half->when_ready = deliver_more;
            return false;
        }
    }
    half->when_ready = NULL;
    port->start = port->end = 0;
    update_room(port);
    return true;
}

bool output_deliver(struct vm *vm, struct port *port) {
    NO_COLLECTION(&vm->heap);
    /* Anything that standard error still holds is older, and may be for the same pipe. */
    if (port == vm->io->standard[STDOUT_FILENO] && vm->io->standard[STDERR_FILENO] != NULL)
        deliver(vm->io->standard[STDERR_FILENO]);
    return deliver(port);
}

void output_deliver_blocking(struct vm *vm, struct port *port) {
    while (!output_deliver(vm, port))
        descriptor_await_room(port->half.descriptor, -1);
}

bool output_deliver_by(struct vm *vm, struct port *port, uint64_t deadline) {
    while (!output_deliver(vm, port)) {
        if (uv_hrtime() >= deadline) {
            port->start = port->end;
            output_deliver(vm, port);
            return false;
        }
        descriptor_await_room(port->half.descriptor, DEADLINE_POLL_MILLISECONDS);
    }
    return true;
}

static value raise_any_error(struct vm *vm, struct port *port) {
    int error = port->error;
    if (error == 0)
        return VALUE_VOID;
    port->error = 0;
    update_room(port);
    return port_raise(vm, port, port->half.descriptor->medium, error);
}

value output_flush(struct vm *vm, value port) {
    struct port *sink = as_port(port_innermost(&vm->heap, port));
    if ((sink->flags & PORT_DESCRIPTOR) == 0)
        return VALUE_VOID;
    if (disk_serves(sink->half.descriptor) && !disk_write(vm, sink))
        return VALUE_FAILURE;
    return output_deliver(vm, sink) ? raise_any_error(vm, sink) : descriptor_wait(vm, &sink->half);
}

static bool resize(struct vm *vm, value *sink, size_t capacity) {
    if (!port_resize(vm, sink, capacity))
        return false;
    update_room(as_port(*sink));
    return true;
}

/* Like input_need, this is false if the primitive must return VALUE_FAILURE. */
static bool make_room(struct vm *vm, value *sink, size_t count) {
    struct port *port = as_port(*sink);
    if ((port->flags & PORT_CAPTURE) != 0)
        return capture_make_room(vm, sink, count);
    size_t capacity = port_capacity(port);
    bool fits = capacity > 0 && port->end + count <= capacity;
    if ((port->flags & PORT_DESCRIPTOR) == 0)
        return fits || resize(vm, sink, capacity + capacity / 2 + count + FIRST_MEMORY_BYTES);

    struct port *earlier = vm->io->standard[STDOUT_FILENO];
    if (port == vm->io->standard[STDERR_FILENO] && earlier != NULL &&
        !output_deliver(vm, earlier)) {
        descriptor_wait(vm, &earlier->half);
        return false;
    }
    if (capacity == 0)
        return resize(vm, sink, port_usual_capacity(port));
    return (fits && port->error == 0) || !is_failure(output_flush(vm, *sink));
}

/* A memory port behind a meter grows at the expense of the outermost sandbox's maker. */
static bool make_metered_room(struct vm *vm, value port, value *sink, size_t count) {
    struct custodian *running = vm->accounts.running;
    struct custodian *payer = running;
    for (; port != *sink; port = port_target(&vm->heap, port)) {
        struct custodian *meter = as_custodian(as_port(port)->detail);
        if (custodian_contains(meter, payer))
            payer = meter->parent;
    }
    accounts_set_running(&vm->accounts, payer);
    bool made = make_room(vm, sink, count);
    accounts_set_running(&vm->accounts, running);
    return made;
}

/* The number of the standard stream if PORT is one and goes to a terminal, or else 0. */
static int terminal_of(const struct vm *vm, const struct port *port) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (port == vm->io->standard[stream] && vm->io->terminals[stream].is_terminal)
            return stream;
    return 0;
}

value output_put_carefully(struct vm *vm, value port, const void *bytes, size_t count,
                           bool is_guests) {
    value inner = port_innermost(&vm->heap, port);
    is_guests |= port != inner;
    ROOT(&vm->heap, port);
    ROOT(&vm->heap, inner);
    if (is_port_with(inner, PORT_WRAPPER)) {
        output_limit_spend(vm, port, count);
        return accounts_running_is_doomed(&vm->accounts) ? VALUE_FAILURE : VALUE_VOID;
    }
    if (is_port_with(inner, PORT_RELAY)) {
        const struct relay *relay = (const void *)as_bytevector(as_port(inner)->detail)->bytes;
        relay->write(vm, relay, bytes, output_limit_spend(vm, port, count), is_guests);
        return accounts_running_is_doomed(&vm->accounts) ? VALUE_FAILURE : VALUE_VOID;
    }
    int terminal = terminal_of(vm, as_port(inner));
    bool grows_behind_meter = port != inner && !is_port_with(inner, PORT_DESCRIPTOR) &&
                              as_port(inner)->end + count >= port_capacity(as_port(inner));
    if (grows_behind_meter
            ? !make_metered_room(vm, port, &inner, count)
            : !make_room(vm, &inner, count + (terminal != 0 ? TERMINAL_EXTRA_BYTES : 0)))
        return VALUE_FAILURE;
    struct port *sink = as_port(inner);
    if (is_unlisted(sink)) {
        list_append(&vm->io->written, &sink->half.descriptor->written);
        update_room(sink);
    }
    size_t offered = output_limit_spend(vm, port, count);
    count = offered;
    if (quota_of(sink) != NULL) {
        vm->heap.stepless_work += 8 * (size_t)sink->half.descriptor->writer->depth;
        vm_heed_stepless_work(vm);
        count = quota_take(quota_of(sink), offered);
    }
    uint8_t *end = port_bytes(sink) + sink->end;
    if (terminal == 0)
        memcpy(end, bytes, count);
    sink->end += terminal == 0 ? count : terminal_copy(vm, terminal, is_guests, bytes, count, end);
    if ((sink->flags & PORT_UNBUFFERED) != 0) {
        /* Steps must not depend on where the text goes. */
        vm->heap.stepless_work += (size_t)16 * SYSTEM_CALL_WORK;
        vm_heed_stepless_work(vm);
    }
    if ((sink->flags & PORT_UNBUFFERED) != 0 ||
        ((sink->flags & PORT_BY_LINE) != 0 && memchr(bytes, '\n', count) != NULL))
        output_deliver(vm, sink);
    if (accounts_running_is_doomed(&vm->accounts))
        return VALUE_FAILURE;
    return count == offered
               ? raise_any_error(vm, sink)
               : error_raise(vm, ERROR_FILE, sink->detail,
                             "the limit on bytes written to files (written) has been reached:");
}

value output_put_char(struct vm *vm, value port, uint32_t c) {
    uint8_t bytes[4];
    return output_put(vm, port, bytes, (size_t)u8_uctomb(bytes, c, sizeof bytes));
}

value output_put_string(struct vm *vm, value port, value string, struct span span, char quote) {
    char piece[OUTPUT_PIECE_BYTES];
    size_t bytes = 0;
    size_t at = span.start;
    for (; at < span.end && bytes <= sizeof piece - NOTATION_MAX_BYTES; at++) {
        uint32_t c = string_char(string, at);
        if (LIKELY(quote == 0 && c < 0x80))
            piece[bytes++] = (char)c;
        else
            bytes += notation_of_element(c, quote, piece + bytes);
    }
    if (is_failure(output_put(vm, port, piece, bytes)))
        return VALUE_FAILURE;
    vm_count_work(vm, bytes);
    if (quote != 0 || bytes > at - span.start)
        output_count_spelling(vm, bytes);
    return at < span.end ? fixnum_of((int64_t)at) : VALUE_FALSE;
}
