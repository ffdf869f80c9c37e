#include "io/port.h"

#include "io/disk.h"
#include "io/output.h"
#include "io/state.h"
#include "system/size.h"
#include "vm/error.h"

#include <errno.h>
#include <stdio.h>

#define FILE_BUFFER_BYTES 8192
#define SOCKET_BUFFER_BYTES 4096
/* Each use of a port goes through all of its wrappers. */
#define MOST_WRAPPERS 64

bool port_is_open(value port) {
    for (; port != VALUE_FALSE; port = port_peek_target(port))
        if ((as_port(port)->flags & PORT_OPEN) == 0)
            return false;
    return true;
}

value port_check(struct vm *vm, value port, unsigned flags) {
    if (!is_port_with(port, flags)) {
        char what[32];
        const char *kind = flags & PORT_TEXTUAL ? "a textual" : "a binary";
        (void)snprintf(what, sizeof what, "%s %s port",
                       flags & (PORT_TEXTUAL | PORT_BINARY) ? kind : "an",
                       flags & PORT_INPUT ? "input" : "output");
        return error_expected(vm, what, port);
    }
    return port_is_open(port) ? port : error_raise(vm, ERROR_GENERAL, port, "the port is closed:");
}

static bool index_argument(struct vm *vm, value index, size_t low, size_t high, size_t *result) {
    *result = (size_t)fixnum_value(index);
    if (is_fixnum(index) && *result >= low && *result <= high)
        return true;
    error_bad_index(vm, index, low, high + 1);
    return false;
}

bool port_span_arguments(struct vm *vm, const value *args, size_t count, size_t index,
                         size_t length, struct span *span) {
    *span = (struct span){0, length};
    return (index >= count || index_argument(vm, args[index], 0, length, &span->start)) &&
           (index + 1 >= count ||
            index_argument(vm, args[index + 1], span->start, length, &span->end));
}

static value port_new(struct vm *vm, unsigned flags, value buffer, value target, value detail) {
    value fields[] = {buffer, target, detail};
    ROOT_SLOTS(&vm->heap, root, fields, COUNT_OF(fields));
    size_t common_bytes = offsetof(struct port, half);
    size_t pinned_bytes = sizeof(struct port) + DESCRIPTOR_BYTES;
    value object =
        flags & PORT_DESCRIPTOR
            ? heap_allocate_pinned(&vm->heap, TYPE_PORT, object_length_for(TYPE_PORT, pinned_bytes))
            : object_new(&vm->heap, TYPE_PORT, object_length_for(TYPE_PORT, common_bytes));
    if (is_failure(object))
        return object;
    struct port filled = {
        .header = object_header(object),
        .buffer = fields[0],
        .target = fields[1],
        .detail = fields[2],
        .next_buffer = VALUE_FALSE,
        .end = fields[0] == VALUE_FALSE ? 0 : object_length(fields[0]),
        .line = 1,
        .column = 1,
        .flags = flags,
        .at_end = (flags & PORT_DESCRIPTOR) == 0,
        .may_have_mark = (flags & PORT_BINARY) != 0,
    };
    memcpy(as_port(object), &filled, common_bytes);
    return object;
}

value port_new_in_memory(struct vm *vm, unsigned flags, value buffer) {
    if (is_failure(buffer))
        return buffer;
    return port_new(vm, flags | PORT_OPEN, buffer, VALUE_FALSE, VALUE_FALSE);
}

value port_new_relay(struct vm *vm, const struct relay *relay, size_t bytes) {
    value detail = object_new(&vm->heap, TYPE_BYTEVECTOR, bytes);
    if (is_failure(detail))
        return detail;
    memcpy(as_bytevector(detail)->bytes, relay, bytes);
    return port_new(vm, PORT_OUTPUT | PORT_TEXTUAL | PORT_BINARY | PORT_RELAY | PORT_OPEN,
                    VALUE_FALSE, VALUE_FALSE, detail);
}

value port_new_wrapper(struct vm *vm, value target, value meter) {
    unsigned kind =
        as_port(target)->flags & (PORT_INPUT | PORT_OUTPUT | PORT_TEXTUAL | PORT_BINARY);
    size_t layers = 0;
    for (value port = target; port != VALUE_FALSE; port = port_target(&vm->heap, port))
        layers++;
    if (layers > MOST_WRAPPERS) {
        vm->primitive = NULL;
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                           "make-sandbox: a port may pass through at most %d sandboxes",
                           MOST_WRAPPERS);
    }
    ROOT(&vm->heap, meter);
    if (meter != VALUE_FALSE)
        target = weak_box_new(&vm->heap, target);
    if (is_failure(target))
        return target;
    return port_new(vm, kind | PORT_OPEN | PORT_WRAPPER, VALUE_FALSE, target, meter);
}

value port_new_for_descriptor(struct vm *vm, unsigned flags, value name) {
    if (is_failure(name))
        return name;
    flags |= PORT_TEXTUAL | PORT_BINARY | PORT_DESCRIPTOR;
    return port_new(vm, flags, VALUE_FALSE, VALUE_FALSE, name);
}

/* Gives PORT a BUFFER that starts with its bytes from FIRST on. */
static void change_buffer(struct heap *heap, struct port *port, value buffer, size_t first) {
    heap_store(heap, object_value(port), &port->buffer, buffer);
    heap_store(heap, object_value(port), &port->next_buffer, VALUE_FALSE);
    port->dropped += first;
    port->start -= first;
    port->end -= first;
    port->searched = 0;
}

/* A port's `next_buffer` is a vector. The bytes that it has had stay as they are meanwhile. */
struct move {
    value header;
    value buffer;
    value first, next; /* indexes in the old buffer */
};

/* False if there is more to move. */
static bool move_piece(struct vm *vm, struct port *port) {
    struct move *move = (struct move *)as_vector(port->next_buffer);
    size_t first = (size_t)fixnum_value(move->first), next = (size_t)fixnum_value(move->next);
    size_t bytes = size_min(port->end - next, PORT_PIECE_BYTES);
    memcpy(as_bytevector(move->buffer)->bytes + (next - first), port_bytes(port) + next, bytes);
    port_count_moved(vm, bytes);
    heap_store(&vm->heap, port->next_buffer, &move->next, fixnum_of((int64_t)(next + bytes)));
    if (next + bytes < port->end)
        return false;
    change_buffer(&vm->heap, port, move->buffer, first);
    return true;
}

bool port_resize(struct vm *vm, value *port, size_t capacity) {
    size_t held = port_held_bytes(as_port(*port));
    bool is_much = held > PORT_PIECE_BYTES;
    if (!is_much || as_port(*port)->next_buffer == VALUE_FALSE) {
        value buffer = 0;
        if (!piece_allocate(vm, &buffer, TYPE_BYTEVECTOR, capacity))
            return false;
        struct port *resized = as_port(*port);
        if (!is_much) {
            if (held > 0)
                memcpy(as_bytevector(buffer)->bytes, port_bytes(resized) + resized->start, held);
            change_buffer(&vm->heap, resized, buffer, resized->start);
            return true;
        }
        value start = fixnum_of((int64_t)resized->start);
        value move = object_from(&vm->heap, TYPE_VECTOR, (value[]){buffer, start, start}, 3);
        if (is_failure(move))
            return false;
        heap_store(&vm->heap, *port, &as_port(*port)->next_buffer, move);
    }
    if (move_piece(vm, as_port(*port)))
        return true;
    piece_repeat(vm);
    return false;
}

size_t port_usual_capacity(const struct port *port) {
    return port->half.descriptor->medium == MEDIUM_SOCKET ? SOCKET_BUFFER_BYTES : FILE_BUFFER_BYTES;
}

/* What was written to a file is kept. A peer gets what can be sent without waiting. */
static void close_at_shutdown(struct accounts *accounts, struct resource *resource) {
    struct vm *vm = vm_of_accounts(accounts);
    struct port *port = CONTAINER_OF(resource, struct port, half.resource);
    const struct descriptor *descriptor = port->half.descriptor;
    struct custodian *writer = descriptor->writer;
    bool is_output = (port->flags & PORT_OUTPUT) != 0;
    /* A thread that is ready now is waiting, unless it has asked for this. */
    bool is_unasked = is_output && custodian_stop_reason(writer).reason != SHUTDOWN_REQUESTED;
    if (disk_serves(descriptor) && (is_unasked ? job_is_possible(vm) : job_is_worthwhile(vm)) &&
        disk_close(vm, port, is_output ? writer->parent : accounts->root) != NULL)
        return;
    bool must_arrive = is_output && descriptor->medium != MEDIUM_SOCKET;
    if (is_output && descriptor->is_standard)
        output_deliver_blocking(vm, port); /* the root has gone, so nobody is kept waiting */
    int error = is_output && !output_deliver(vm, port) ? EAGAIN : port->error;
    int closing_error = port_close(vm, port);
    if (must_arrive)
        port_note_lost_write(vm, writer, error != 0 ? error : closing_error);
}

void port_note_lost_write(struct vm *vm, struct custodian *writer, int error) {
    NO_COLLECTION(&vm->heap);
    if (vm->io->orphaned_error == 0)
        vm->io->orphaned_error = error;
    for (; error != 0 && writer != NULL && writer->write_error == 0; writer = writer->parent)
        writer->write_error = (uint16_t)error;
}

int port_lost_write(struct vm *vm, const struct custodian *custodian) {
    disk_settle_changes(vm);
    return custodian->write_error;
}

void port_describe_lost_write(int error, char text[static PORT_LOST_WRITE_BYTES]) {
    char cause[128];
    (void)snprintf(text, PORT_LOST_WRITE_BYTES, "cannot write the output: %s",
                   error == EAGAIN ? "a port was shut down before its reader had taken it all"
                                   : strerror_r(error, cause, sizeof cause));
}

static const struct resource_kind counted_port = {close_at_shutdown, .is_handle = true};
static const struct resource_kind uncounted_port = {close_at_shutdown, .is_handle = false};

void port_open(struct vm *vm, struct port *port, struct descriptor *descriptor,
               struct custodian *custodian) {
    NO_COLLECTION(&vm->heap);
    /* The two ports of a connection are one handle. */
    bool is_counted = !descriptor->is_standard && descriptor->halves[DIRECTION_IN] == NULL;
    descriptor_attach(descriptor, port->flags & PORT_INPUT ? DIRECTION_IN : DIRECTION_OUT,
                      &port->half);
    custodian_add_resource(&vm->accounts, custodian, &port->half.resource,
                           is_counted ? &counted_port : &uncounted_port, object_value(port));
    if ((port->flags & PORT_OUTPUT) != 0)
        descriptor->writer = custodian;
    port->flags |= PORT_OPEN;
    port->may_have_mark = descriptor->medium != MEDIUM_SOCKET;
}

static void hand_count_to(struct vm *vm, struct resource *partner) {
    struct custodian *custodian = partner->custodian;
    if (custodian_is_doomed(custodian))
        return;
    custodian_remove_resource(&vm->accounts, partner);
    custodian_add_resource(&vm->accounts, custodian, partner, &counted_port, partner->object);
}

static int close_descriptor_port(struct vm *vm, struct port *port) {
    const struct descriptor *descriptor = port->half.descriptor;
    if (descriptor->is_standard)
        vm->io->standard[descriptor->number] = NULL;
    if ((port->flags & PORT_INPUT) != 0 && descriptor->halves[DIRECTION_OUT] != NULL)
        hand_count_to(vm, &descriptor->halves[DIRECTION_OUT]->resource);
    return descriptor_detach(vm, &port->half);
}

int port_close(struct vm *vm, struct port *port) {
    NO_COLLECTION(&vm->heap);
    if ((port->flags & PORT_OPEN) == 0)
        return 0;
    port->flags &= ~(unsigned)PORT_OPEN;
    /* get-output-string still answers for a closed port. */
    if ((port->flags & (PORT_INPUT | PORT_DESCRIPTOR)) != 0) {
        port->start = port->end;
        change_buffer(&vm->heap, port, VALUE_FALSE, port->end);
    }
    if ((port->flags & PORT_DESCRIPTOR) != 0)
        return close_descriptor_port(vm, port);
    struct port *inner = as_port(port_innermost(&vm->heap, object_value(port)));
    if ((inner->flags & PORT_DESCRIPTOR) != 0)
        wait_wake_all(vm, &inner->half.waiters);
    return 0;
}

value port_raise(struct vm *vm, const struct port *port, enum medium medium, int number) {
    return descriptor_raise(vm, medium, port->flags & PORT_INPUT ? "cannot read" : "cannot write",
                            number, port->detail == VALUE_FALSE ? VALUE_ABSENT : port->detail);
}
