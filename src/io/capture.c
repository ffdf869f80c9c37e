#include "io/capture.h"

#include "io/output.h"
#include "system/size.h"
#include "vm/text.h"

#include <assert.h>

#define FIRST_BUFFER_BYTES 48
#define MOST_BUFFER_BYTES ((size_t)4 * OUTPUT_PIECE_BYTES)

/* The port's `detail`, which is a vector. */
struct backlog {
    value header;
    value chunks; /* a list of bytevectors, latest first; the buffer's bytes follow them */
    value counts[AUTHORS];
    value takings; /* how often text has been taken out */
};

static struct backlog *backlog_of(value capture) {
    assert(is_port_with(capture, PORT_CAPTURE));
    return (struct backlog *)as_vector(as_port(capture)->detail);
}

value capture_new(struct vm *vm, unsigned kinds) {
    value fields[] = {VALUE_NULL, fixnum_of(0), fixnum_of(0), fixnum_of(0)};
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

static void set_number(struct heap *heap, value capture, value *slot, size_t number) {
    heap_store(heap, as_port(capture)->detail, slot, fixnum_of((int64_t)number));
}

void capture_add_count(struct heap *heap, value capture, enum author author, size_t bytes) {
    set_number(heap, capture, &backlog_of(capture)->counts[author],
               capture_count(capture, author) + bytes);
}

size_t capture_bytes(value capture) {
    return capture_count(capture, AUTHOR_OWNER) + capture_count(capture, AUTHOR_NEIGHBOUR);
}

/* Makes a chunk of all that the buffer of the root *CAPTURE holds. False if refused. */
static bool empty_buffer(struct vm *vm, const value *capture) {
    size_t held = as_port(*capture)->end;
    value chunk = object_new(&vm->heap, TYPE_BYTEVECTOR, held);
    if (is_failure(chunk))
        return false;
    if (held > 0)
        memcpy(as_bytevector(chunk)->bytes, port_bytes(as_port(*capture)), held);
    value chunks = pair_new(&vm->heap, chunk, backlog_of(*capture)->chunks);
    if (is_failure(chunks))
        return false;
    heap_store(&vm->heap, as_port(*capture)->detail, &backlog_of(*capture)->chunks, chunks);
    as_port(*capture)->end = 0;
    return true;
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
    return empty_buffer(vm, capture);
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

/* The state of a primitive that reads the text that a capture held when it began. */
struct joining {
    value first; /* the pair of the latest chunk of that */
    value rest;  /* the chunks that are yet to be copied, from the end */
    value whole; /* which takes their place */
    value takings;
    struct decoding text;
    size_t counts[AUTHORS];
    size_t left, copied; /* bytes of the whole, and of the next chunk */
};
#define JOINING_VALUES 5

static value join(struct piece *piece, struct joining *state, const value *capture) {
    struct vm *vm = piece->vm;
    if (state->first == 0 || state->takings != backlog_of(*capture)->takings) {
        *state = (struct joining){.takings = backlog_of(*capture)->takings,
                                  .counts = {capture_count(*capture, AUTHOR_OWNER),
                                             capture_count(*capture, AUTHOR_NEIGHBOUR)},
                                  .left = capture_bytes(*capture)};
        if (!piece_allocate(vm, &state->whole, TYPE_BYTEVECTOR, state->left) ||
            !empty_buffer(vm, capture))
            return VALUE_FAILURE;
        state->first = state->rest = backlog_of(*capture)->chunks;
    }
    while (state->left > 0) {
        if (piece->work_left == 0)
            return piece_next(piece);
        value chunk = car(state->rest);
        size_t end = piece_reach_by(piece, state->copied, object_length(chunk), sizeof(value));
        state->left -= end - state->copied;
        memcpy(as_bytevector(state->whole)->bytes + state->left,
               as_bytevector(chunk)->bytes + object_length(chunk) - end, end - state->copied);
        state->copied = end < object_length(chunk) ? end : 0;
        state->rest = end < object_length(chunk) ? state->rest : cdr(state->rest);
        piece_spend(piece, 1);
    }
    heap_store(&vm->heap, state->first, &as_pair(state->first)->car, state->whole);
    heap_store(&vm->heap, state->first, &as_pair(state->first)->cdr, VALUE_NULL);
    return state->whole;
}

value capture_join(struct vm *vm, const value *capture) {
    struct joining state = {0};
    PIECE(state, JOINING_VALUES);
    return join(&piece, &state, capture);
}

static void note_taking(struct heap *heap, value capture, const size_t taken[AUTHORS]) {
    struct backlog *backlog = backlog_of(capture);
    for (enum author author = 0; author < AUTHORS; author++)
        set_number(heap, capture, &backlog->counts[author],
                   capture_count(capture, author) - taken[author]);
    set_number(heap, capture, &backlog->takings, (size_t)fixnum_value(backlog->takings) + 1);
}

void capture_clear(struct heap *heap, value capture) {
    note_taking(
        heap, capture,
        (size_t[]){capture_count(capture, AUTHOR_OWNER), capture_count(capture, AUTHOR_NEIGHBOUR)});
    heap_store(heap, as_port(capture)->detail, &backlog_of(capture)->chunks, VALUE_NULL);
    heap_store(heap, capture, &as_port(capture)->buffer, VALUE_FALSE);
    as_port(capture)->end = 0;
}

value capture_take_string(struct vm *vm, const value *capture) {
    struct joining state = {0};
    PIECE(state, JOINING_VALUES);
    if (is_failure(join(&piece, &state, capture)))
        return VALUE_FAILURE;
    size_t bytes = object_length(state.whole);
    if (is_failure(text_decode(&piece, &state.text, &state.whole, 0, bytes, MALFORMED_REPLACED)))
        return VALUE_FAILURE;
    if (capture_bytes(*capture) == bytes) {
        capture_clear(&vm->heap, *capture);
        return state.text.string;
    }
    /* More has been written meanwhile. */
    value nothing = object_new(&vm->heap, TYPE_BYTEVECTOR, 0);
    if (is_failure(nothing))
        return nothing;
    heap_store(&vm->heap, state.first, &as_pair(state.first)->car, nothing);
    note_taking(&vm->heap, *capture, state.counts);
    return state.text.string;
}
