/* text.h: makes strings, and turns them to and from UTF-8, in pieces.
 * - Each conversion goes over its source twice: to measure it, and to fill the result. If another
 *   thread changes the source meanwhile, the result is still well formed.
 * - A conversion's state starts as zero, and its first field is a value of the piece's state. The
 *   result is VALUE_FAILURE until it has ended, and the primitive passes that on. */
#ifndef TALLY_VM_TEXT_H
#define TALLY_VM_TEXT_H

#include "vm/piece.h"

/* As piece_allocate, for a string. */
bool text_allocate(struct vm *vm, value *string, size_t length, bool is_wide);

/* Leaves nothing stale from FILLED on in such a STRING, whose source has come out shorter. */
void text_pad(value string, size_t filled);

struct decoding {
    value string;
    size_t done; /* bytes, in this pass */
    size_t length, filled;
    bool is_wide;
};

enum malformed { MALFORMED_REPLACED, MALFORMED_REFUSED };

/* A string of COUNT bytes from START in *SOURCE, which is a rooted bytevector or symbol. A
 * malformed sequence becomes U+FFFD, or else the result is #f and `done` is its offset. May
 * collect. */
value text_decode(struct piece *piece, struct decoding *state, const value *source, size_t start,
                  size_t count, enum malformed malformed);

struct encoding {
    value object;
    size_t done; /* characters, in this pass */
    size_t size, filled;
};

/* LENGTH characters from START in the rooted *STRING, and then SPARE bytes for the caller to fill.
 * TYPE is that of a bytevector, or of a symbol, which is pinned and has no hash. May collect. */
value text_encode(struct piece *piece, struct encoding *state, const value *string, size_t start,
                  size_t length, enum type type, size_t spare);

#endif
