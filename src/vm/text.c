#include "vm/text.h"

#include "system/size.h"

#include <unistr.h>

#define ASCII_LIMIT 0x80
#define REPLACEMENT_CHARACTER 0xfffd
#define PER_UNIT 2 /* in each of two passes */

bool text_allocate(struct vm *vm, value *string, size_t length, bool is_wide) {
    if (*string != 0)
        return true;
    value made = 0;
    if (length <= HEAP_MAX_SMALL_BYTES)
        made = string_new(&vm->heap, length, is_wide);
    else if (!piece_allocate(vm, &made, is_wide ? TYPE_WIDE_TEXT : TYPE_STRING, length))
        return false;
    else if (is_wide)
        made = object_from(&vm->heap, TYPE_STRING, &made, 1);
    else
        heap_store(&vm->heap, made, &as_string(made)->wide, VALUE_FALSE);
    if (is_failure(made))
        return false;
    *string = made;
    return true;
}

/* A large object starts as zero. */
void text_pad(value string, size_t filled) {
    for (; filled < size_min(string_length(string), HEAP_MAX_SMALL_BYTES); filled++)
        string_put(string, filled, 0);
}

static uint8_t *bytes_of(value object) {
    return object_type(object) == TYPE_SYMBOL ? (uint8_t *)as_symbol(object)->name
                                              : as_bytevector(object)->bytes;
}

/* How many of the first COUNT BYTES in a row are ASCII. */
static inline size_t ascii_run(const uint8_t *bytes, size_t count) {
    size_t at = 0;
    for (uint64_t word; count - at >= sizeof word; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word & 0x8080808080808080U)
            break;
    }
    while (at < count && bytes[at] < ASCII_LIMIT)
        at++;
    return at;
}

/* Each of these passes goes on to END, or to the end of the character there. */

static bool measure_bytes(struct decoding *state, const uint8_t *bytes, size_t end, size_t count,
                          enum malformed malformed) {
    while (state->done < end) {
        const uint8_t *next = bytes + state->done;
        if (*next < ASCII_LIMIT) {
            size_t run = ascii_run(next, end - state->done);
            state->done += run;
            state->length += run;
            continue;
        }
        ucs4_t c;
        size_t size = (size_t)u8_mbtouc(&c, next, count - state->done);
        if (c == REPLACEMENT_CHARACTER && malformed == MALFORMED_REFUSED && u8_check(next, size))
            return false;
        state->is_wide |= c > STRING_MAX_NARROW;
        state->done += size;
        state->length++;
    }
    return true;
}

static void fill_string(struct decoding *state, const uint8_t *bytes, size_t end, size_t count) {
    size_t at = state->done, filled = state->filled;
    if (state->length == count && !state->is_wide && at < end) {
        memcpy(as_string(state->string)->narrow + at, bytes + at, end - at);
        at = filled = end;
    }
    while (at < end && filled < state->length) {
        ucs4_t c;
        at += (size_t)u8_mbtouc(&c, bytes + at, count - at);
        string_put(state->string, filled++, c);
    }
    state->done = filled < state->length ? at : count;
    state->filled = filled;
}

value text_decode(struct piece *piece, struct decoding *state, const value *source, size_t start,
                  size_t count, enum malformed malformed) {
    if (state->string == 0) {
        size_t end = piece_reach_by(piece, state->done, count, PER_UNIT);
        if (!measure_bytes(state, bytes_of(*source) + start, end, count, malformed))
            return VALUE_FALSE;
        if (state->done < count)
            return piece_next(piece);
        if (!text_allocate(piece->vm, &state->string, state->length, state->is_wide))
            return VALUE_FAILURE;
        state->done = 0;
    }
    size_t end = piece_reach_by(piece, state->done, count, PER_UNIT);
    fill_string(state, bytes_of(*source) + start, end, count);
    if (state->done < count)
        return piece_next(piece);
    if (UNLIKELY(state->filled < state->length))
        text_pad(state->string, state->filled);
    return state->string;
}

/* Encodes characters from START + `done` at OUT, which has ROOM, or only counts their bytes. */
ALWAYS_INLINE size_t encode(struct encoding *state, value string, size_t start, size_t end,
                            uint8_t *out, size_t room) {
    size_t bytes = 0, at = start + state->done;
    if (!string_is_wide(string)) {
        bytes = ascii_run(as_string(string)->narrow + at, size_min(end - state->done, room));
        if (out != NULL)
            memcpy(out, as_string(string)->narrow + at, bytes);
    }
    for (at += bytes; at < start + end; at++) {
        uint8_t unwanted[4];
        int size = u8_uctomb(out != NULL ? out + bytes : unwanted, string_char(string, at),
                             (int)size_min(room - bytes, sizeof unwanted));
        bytes += size > 0 ? (size_t)size : 0;
    }
    state->done = end;
    return bytes;
}

static bool allocate_encoded(struct vm *vm, value *object, enum type type, size_t bytes) {
    if (type != TYPE_SYMBOL || bytes > HEAP_MAX_SMALL_BYTES)
        return piece_allocate(vm, object, type, bytes);
    value symbol = heap_allocate_pinned(&vm->heap, type, bytes);
    if (!is_failure(symbol))
        *object = symbol;
    return !is_failure(symbol);
}

value text_encode(struct piece *piece, struct encoding *state, const value *string, size_t start,
                  size_t length, enum type type, size_t spare) {
    if (state->object == 0) {
        size_t end = piece_reach_by(piece, state->done, length, PER_UNIT);
        state->size += encode(state, *string, start, end, NULL, SIZE_MAX);
        if (end < length)
            return piece_next(piece);
        if (!allocate_encoded(piece->vm, &state->object, type, state->size + spare))
            return VALUE_FAILURE;
        state->done = 0;
    }
    size_t end = piece_reach_by(piece, state->done, length, PER_UNIT);
    uint8_t *out = bytes_of(state->object);
    state->filled +=
        encode(state, *string, start, end, out + state->filled, state->size - state->filled);
    if (end < length)
        return piece_next(piece);
    if (UNLIKELY(state->filled < state->size) && state->size <= HEAP_MAX_SMALL_BYTES)
        memset(out + state->filled, 0, state->size - state->filled);
    return state->object;
}
