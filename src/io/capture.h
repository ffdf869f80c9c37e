/* capture.h: the ports that keep a guest's output until it is taken.
 * - Text is kept as it was written, in small chunks that each have their exact size. So a capture
 *   costs its bytes, one small buffer and about 1% more, and nothing is copied as it grows.
 * - Only metered ports write to one, and no program ever holds one. */
#ifndef TALLY_IO_CAPTURE_H
#define TALLY_IO_CAPTURE_H

#include "io/port.h"

/* Whose bytes they are: the sandbox's own, or another's that was handed its port. */
enum author { AUTHOR_OWNER, AUTHOR_NEIGHBOUR, AUTHORS };

/* These may collect. */

/* KINDS is PORT_TEXTUAL, with or without PORT_BINARY. */
value capture_new(struct vm *vm, unsigned kinds);

/* Makes room for a piece of COUNT bytes in the buffer of *CAPTURE, a root. False if refused. */
bool capture_make_room(struct vm *vm, value *capture, size_t count);

/* These two do all of a primitive's work, in pieces, on the root *CAPTURE. */

/* All that it holds, as one bytevector, which it goes on holding in place of its chunks. */
value capture_join(struct vm *vm, const value *capture);

/* The same as a string, after which it holds only what has been written meanwhile. */
value capture_take_string(struct vm *vm, const value *capture);

/* These do not collect. */

/* The bytes of AUTHOR's that CAPTURE holds. Whoever fills its buffer counts them. */
size_t capture_count(value capture, enum author author);
void capture_add_count(struct heap *heap, value capture, enum author author, size_t bytes);

size_t capture_bytes(value capture);
void capture_copy(value capture, uint8_t *out);

/* Lets go of the text, and of the buffer. */
void capture_clear(struct heap *heap, value capture);

#endif
