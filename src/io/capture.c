#include "io/capture.h"

#include "io/output.h"
#include "system/size.h"

#include <assert.h>

#define FIRST_BUFFER_BYTES 48
#define MOST_BUFFER_BYTES ((size_t)4 * OUTPUT_PIECE_BYTES)

/* The port's `detail`, which is a vector. */
struct backlog {
    value header;
    value chunks; /* a list of bytevectors, latest first; the buffer's bytes follow them */
    value counts[AUTHORS];
};

static struct backlog *backlog_of(value capture) {
    assert(is_port_with(capture, PORT_CAPTURE));
    return (struct backlog *)as_vector(as_port(capture)->detail);
}

value capture_new(struct vm *vm, unsigned kinds) {
    value fields[] = {VALUE_NULL, fixnum_of(0), fixnum_of(0)};
    value backlog = object_from(&vm->heap, TYPE_VECTOR, fields, COUNT_OF(fields));
    if (is_failure(backlog))
        return backlog;
    ROOT(&vm->heap, backlog);
    value capture = port_new_in_memory(vm, PORT_OUTPUT | PORT_CAPTURE | kinds, VALUE_FALSE);
    if (!is_failure(capture))
        heap_store(&vm->heap, capture, &as_port(capture)->detail, backlog);
    return capture;
}

size_t capture_count(value capture, enum author author) {
    return (size_t)fixnum_value(backlog_of(capture)->counts[author]);
}

void capture_add_count(value capture, enum author author, size_t bytes) {
    backlog_of(capture)->counts[author] =
        fixnum_of((int64_t)(capture_count(capture, author) + bytes));
}

size_t capture_bytes(value capture) {
    return capture_count(capture, AUTHOR_OWNER) + capture_count(capture, AUTHOR_NEIGHBOUR);
}

/* CHUNKS ends with all that the buffer holds. */
static void set_chunks(struct vm *vm, value capture, value chunks) {
    heap_store(&vm->heap, as_port(capture)->detail, &backlog_of(capture)->chunks, chunks);
    as_port(capture)->end = 0;
}

bool capture_make_room(struct vm *vm, value *capture, size_t count) {
    assert(count <= OUTPUT_PIECE_BYTES);
    size_t held = as_port(*capture)->end, capacity = port_capacity(as_port(*capture));
    if (capacity > 0 && held + count <= capacity)
        return true;
    if (held + count <= MOST_BUFFER_BYTES) {
        size_t wanted = capacity + capacity / 2 + count + FIRST_BUFFER_BYTES;
        return port_resize(vm, capture, size_min(wanted, MOST_BUFFER_BYTES));
    }
    value chunk = object_new(&vm->heap, TYPE_BYTEVECTOR, held);
    if (is_failure(chunk))
        return false;
    memcpy(as_bytevector(chunk)->bytes, port_bytes(as_port(*capture)), held);
    value chunks = pair_new(&vm->heap, chunk, backlog_of(*capture)->chunks);
    if (!is_failure(chunks))
        set_chunks(vm, *capture, chunks);
    return !is_failure(chunks);
}

void capture_copy(value capture, uint8_t *out) {
    const struct port *port = as_port(capture);
    size_t at = capture_bytes(capture) - port->end;
    if (port->end > 0)
        memcpy(out + at, port_bytes(port), port->end);
    for (value rest = backlog_of(capture)->chunks; rest != VALUE_NULL; rest = cdr(rest)) {
        assert(object_length(car(rest)) <= at);
        at -= object_length(car(rest));
        memcpy(out + at, as_bytevector(car(rest))->bytes, object_length(car(rest)));
    }
    assert(at == 0);
}

value capture_join(struct vm *vm, value capture) {
    ROOT(&vm->heap, capture);
    value whole = object_new(&vm->heap, TYPE_BYTEVECTOR, capture_bytes(capture));
    if (is_failure(whole))
        return whole;
    capture_copy(capture, as_bytevector(whole)->bytes);
    vm_count_work(vm, capture_bytes(capture) / sizeof(value));
    value chunks = pair_new(&vm->heap, whole, VALUE_NULL);
    if (is_failure(chunks))
        return chunks;
    set_chunks(vm, capture, chunks);
    return car(chunks);
}

void capture_clear(value capture) {
    struct backlog *backlog = backlog_of(capture);
    backlog->chunks = VALUE_NULL;
    backlog->counts[AUTHOR_OWNER] = backlog->counts[AUTHOR_NEIGHBOUR] = fixnum_of(0);
    as_port(capture)->buffer = VALUE_FALSE;
    as_port(capture)->end = 0;
}
