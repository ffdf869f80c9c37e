#include "io/io.h"

#include "io/console.h"
#include "io/disk.h"
#include "io/input.h"
#include "io/lookup.h"
#include "io/output.h"
#include "io/state.h"
#include "io/tcp.h"

#include <stdlib.h>
#include <unistd.h>

#define CLOSING_GRACE_NANOSECONDS 1000000000

void io_catch_up(struct vm *vm) {
    NO_COLLECTION(&vm->heap);
    if (vm->io == NULL)
        return;
    if (vm->io->standard[STDOUT_FILENO] != NULL && vm->io->standard[STDOUT_FILENO]->end != 0)
        output_deliver(vm, vm->io->standard[STDOUT_FILENO]);
    console_reveal(vm);
    descriptor_drop_idle_watches(vm);
}

bool io_init(struct vm *vm) {
    vm->io = calloc(1, sizeof *vm->io);
    if (vm->io == NULL)
        return false;
    list_init(&vm->io->descriptors);
    list_init(&vm->io->watched);
    list_init(&vm->io->written);
    list_init(&vm->io->lookups);
    wait_register_source(vm, TYPE_PORT, &input_event_source);
    wait_register_source(vm, TYPE_LISTENER, &tcp_event_source);
    return true;
}

value io_standard_port(struct vm *vm, int stream) {
    static const char names[][16] = {"standard input", "standard output", "standard error"};
    if (vm->io->standard[stream] != NULL)
        return object_value(vm->io->standard[stream]);

    uv_handle_type type = uv_guess_handle(stream);
    vm->io->terminals[stream].is_terminal = type == UV_TTY;
    unsigned flags = stream == STDIN_FILENO ? PORT_INPUT : PORT_OUTPUT;
    if (stream == STDERR_FILENO)
        flags |= PORT_UNBUFFERED;
    else if (stream == STDOUT_FILENO && type == UV_TTY)
        flags |= PORT_BY_LINE;
    value port = port_new_for_descriptor(vm, flags, string_from_c(&vm->heap, names[stream]));
    ROOT(&vm->heap, port);
    /* Made now, because it must be possible to say that memory has run out. */
    if (is_failure(port) || (stream == STDERR_FILENO &&
                             !port_resize(vm, &port, OUTPUT_PIECE_BYTES + TERMINAL_EXTRA_BYTES)))
        return VALUE_FAILURE;
    if (vm->accounts.root->is_shut_down)
        return port;
    struct descriptor *descriptor =
        descriptor_new(vm, stream, type == UV_FILE ? MEDIUM_FILE : MEDIUM_STREAM);
    if (descriptor == NULL)
        return VALUE_FAILURE;
    descriptor->is_standard = true;
    port_open(vm, as_port(port), descriptor, vm->accounts.root);
    vm->io->standard[stream] = as_port(port);
    return port;
}

void io_close_port(struct vm *vm, value port) {
    NO_COLLECTION(&vm->heap);
    port_close(vm, as_port(port));
}

static struct port *writer_of(const struct descriptor *descriptor) {
    struct descriptor_half *writer = descriptor->halves[DIRECTION_OUT];
    return writer == NULL ? NULL : CONTAINER_OF(writer, struct port, half);
}

bool io_deliver_streams_by(struct vm *vm, uint64_t deadline) {
    if (list_is_empty(&vm->io->written))
        return true;
    bool is_whole = true;
    for (int stream = STDERR_FILENO; stream >= STDOUT_FILENO; stream--)
        if (vm->io->standard[stream] != NULL && vm->io->standard[stream]->end != 0)
            is_whole &= output_deliver_by(vm, vm->io->standard[stream], deadline);
    return is_whole;
}

/* Returns false if it would have had to block, and MAY_BLOCK is false. A peer is never waited for.
 */
static bool flush_ports(struct vm *vm, bool may_block) {
    bool is_done = true;
    LIST_EACH (at, &vm->io->written) {
        struct port *port = writer_of(CONTAINER_OF(at, struct descriptor, written));
        if (port == NULL || (port->end == 0 && port->error == 0)) {
            list_remove(at);
            if (port != NULL)
                port->room = 0; /* so that the next write lists it again */
            continue;
        }
        bool is_delivered = output_deliver(vm, port);
        if (port->half.descriptor->medium == MEDIUM_SOCKET)
            continue;
        if (may_block)
            output_deliver_blocking(vm, port);
        is_done &= is_delivered || may_block;
        port_note_lost_write(vm, port->half.descriptor->writer, port->error);
        port->error = 0;
    }
    return is_done;
}

int io_flush(struct vm *vm) {
    NO_COLLECTION(&vm->heap);
    disk_settle_changes(vm);
    /* Files do not wait behind a stalled pipe, as the process may be killed meanwhile. */
    if (!list_is_empty(&vm->io->written) && !flush_ports(vm, false))
        flush_ports(vm, true);
    terminal_reset_colours(vm);
    int error = vm->io->orphaned_error;
    vm->io->orphaned_error = 0;
    return error;
}

static void close_half(struct vm *vm, struct descriptor_half *half) {
    if (half != NULL && has_type(half->resource.object, TYPE_PORT))
        port_close(vm, as_port(half->resource.object));
    else if (half != NULL)
        descriptor_detach(vm, half);
}

void io_destroy(struct vm *vm) {
    if (vm->io == NULL)
        return;
    lookup_abandon_all(vm);
    /* A run that never waits, such as tally_run_for, leaves output in the buffers. */
    flush_ports(vm, false);
    io_deliver_streams_by(vm, uv_hrtime() + CLOSING_GRACE_NANOSECONDS);
    LIST_EACH (at, &vm->io->descriptors) {
        const struct descriptor *descriptor = CONTAINER_OF(at, struct descriptor, open);
        struct descriptor_half *reader = descriptor->halves[DIRECTION_IN];
        close_half(vm, descriptor->halves[DIRECTION_OUT]);
        close_half(vm, reader);
    }
    free(vm->io);
    vm->io = NULL;
}
