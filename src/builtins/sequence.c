#include "builtins/sequence.h"

static size_t elements_per_word(value sequence) {
    return is_vector(sequence) ? 1 : sizeof(value);
}

static char *element_address(value sequence, size_t index) {
    return is_vector(sequence) ? (char *)(as_vector(sequence)->items + index)
                               : (char *)as_bytevector(sequence)->bytes + index;
}

/* How many of WANTED elements of SEQUENCE the piece has room for. Spends that work. */
static size_t afford(struct piece *piece, value sequence, size_t wanted) {
    return is_vector(sequence) ? piece_reach(piece, 0, wanted)
                               : piece_reach_by(piece, 0, wanted, sizeof(value));
}

/* Puts LENGTH elements of FROM, starting at START, into TO at AT. The two may overlap. */
static void move(struct heap *heap, value to, size_t at, value from, size_t start, size_t length) {
    if (!is_vector(to)) {
        memmove(element_address(to, at), element_address(from, start), length);
        return;
    }
    value *slots = as_vector(to)->items + at;
    const value *items = as_vector(from)->items + start;
    if (to != from || at <= start)
        for (size_t i = 0; i < length; i++)
            heap_store(heap, to, &slots[i], items[i]);
    else
        for (size_t i = length; i-- > 0;)
            heap_store(heap, to, &slots[i], items[i]);
}

/* Puts the elements of PART in RANGE into the new sequence TO, which is filled directly. Returns
 * where the next go. */
static char *fill(char *to, value part, struct range range) {
    size_t bytes = is_vector(part) ? range_length(range) * sizeof(value) : range_length(range);
    memcpy(to, element_address(part, range.start), bytes);
    return to + bytes;
}

static value copy_long(struct vm *vm, const value *source, struct range range) {
    struct making state = {0};
    PIECE(state, 1);
    size_t length = range_length(range);
    if (!piece_allocate(vm, &state.made, object_type(*source), length))
        return VALUE_FAILURE;
    size_t moved = afford(&piece, *source, length - state.done);
    move(&vm->heap, state.made, state.done, *source, range.start + state.done, moved);
    state.done += moved;
    return state.done < length ? piece_next(&piece) : state.made;
}

value sequence_copy(struct vm *vm, const value *source, struct range range) {
    size_t words = range_length(range) / elements_per_word(*source);
    if (words > VM_PIECE_WORK)
        return copy_long(vm, source, range);
    value copy = object_new(&vm->heap, object_type(*source), range_length(range));
    if (!is_failure(copy)) {
        vm_count_work(vm, words);
        fill(element_address(copy, 0), *source, range);
    }
    return copy;
}

value sequence_copy_into(struct vm *vm, const value *args, size_t count) {
    value to = args[0], from = args[2];
    struct range range;
    if (!arguments_copy_range(vm, args, count, object_length(to), object_length(from), &range))
        return VALUE_FAILURE;
    size_t done = 0;
    PIECE(done, 0);
    size_t at = index_value(args[1]), length = range_length(range);
    if (done >= length)
        return VALUE_VOID;
    size_t moved = afford(&piece, to, length - done);
    size_t skipped = to == from && at > range.start ? length - done - moved : done;
    move(&vm->heap, to, at + skipped, from, range.start + skipped, moved);
    done += moved;
    return done < length ? piece_next(&piece) : VALUE_VOID;
}

/* Appending measures all of its parts, and then copies each in turn. */
struct appending {
    value joined;
    size_t measured, length;
    size_t part, part_done, done;
};

/* For parts that are few and short enough to be copied in one go. */
static value append_at_once(struct vm *vm, enum type type, const value *args, size_t count,
                            size_t length) {
    value joined = object_new(&vm->heap, type, length);
    if (is_failure(joined))
        return joined;
    vm_count_work(vm, length / elements_per_word(joined));
    char *to = element_address(joined, 0);
    for (size_t i = 0; i < count; i++)
        to = fill(to, args[i], (struct range){0, object_length(args[i])});
    /* A finalizer may have emptied a lent buffer since it was measured. */
    memset(to, 0, (size_t)(element_address(joined, length) - to));
    return joined;
}

/* False if the piece ends first. */
static bool append_on(struct piece *piece, struct appending *state, const value *args,
                      size_t count) {
    for (; state->part < count && piece->work_left > 0; state->part++, state->part_done = 0) {
        value part = args[state->part];
        size_t length = object_length(part);
        size_t left = length > state->part_done ? length - state->part_done : 0;
        size_t moved = afford(piece, part, left);
        move(&piece->vm->heap, state->joined, state->done, part, state->part_done, moved);
        state->done += moved;
        state->part_done += moved;
        if (moved < left)
            return false;
        piece_spend_scattered(piece, 1);
    }
    return state->part == count;
}

value sequence_append(struct vm *vm, enum type type, const value *args, size_t count) {
    struct appending state = {0};
    PIECE(state, 1);
    size_t end = piece_reach_scattered(&piece, state.measured, count);
    for (; state.measured < end; state.measured++) {
        value part = args[state.measured];
        if (type == TYPE_VECTOR)
            EXPECT_VECTOR(part);
        else
            EXPECT_BYTEVECTOR(part);
        state.length = length_add(state.length, object_length(part));
    }
    if (state.measured < count)
        return piece_next(&piece);
    if (count <= VM_PIECE_WORK && state.length <= VM_PIECE_WORK)
        return append_at_once(vm, type, args, count, state.length);
    /* Even a short result starts as zeros, in case a part is emptied before it is copied. */
    if (state.joined == 0 && header_bytes(HEADER(type, state.length)) <= HEAP_MAX_SMALL_BYTES)
        state.joined = append_at_once(vm, type, args, 0, state.length);
    if (is_failure(state.joined) || !piece_allocate(vm, &state.joined, type, state.length))
        return VALUE_FAILURE;
    return append_on(&piece, &state, args, count) ? state.joined : piece_next(&piece);
}
