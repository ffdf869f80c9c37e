/* output.h: writing to an open port.
 * - Output goes a piece at a time. A piece is taken whole, or the thread waits with none of it
 *   taken. Where text is cut into pieces does not depend on its reader, so neither do steps.
 * - Only a memory port's buffer grows.
 * - Limits count bytes as a port takes them, and cut the piece that passes one.
 * - A write that fails drops what the port held. Its error is raised at once if a thread asked for
 *   it, and otherwise by the next use of the port. */
#ifndef TALLY_IO_OUTPUT_H
#define TALLY_IO_OUTPUT_H

#include "io/port.h"

#define OUTPUT_PIECE_BYTES 1024

/* The slow path of output_put. IS_GUESTS is for what has come out of a sandbox in another VM. */
value output_put_carefully(struct vm *vm, value port, const void *bytes, size_t count,
                           bool is_guests);

/* Writes one piece, from outside the heap. The primitive returns a failure. May collect. */
static inline value output_put(struct vm *vm, value port, const void *bytes, size_t count) {
    struct port *sink = as_port(port);
    if (count > 0)
        sink->is_mid_line = ((const char *)bytes)[count - 1] != '\n';
    if (UNLIKELY(sink->end + count >= sink->room))
        return output_put_carefully(vm, port, bytes, count, false);
    memcpy(port_bytes(sink) + sink->end, bytes, count);
    sink->end += count;
    return VALUE_VOID;
}

/* Escaping or encoding BYTES takes longer than their steps, so it brings the slice's end nearer. */
static inline void output_count_spelling(struct vm *vm, size_t bytes) {
    vm_count_scattered(vm, bytes / 2);
}

value output_put_char(struct vm *vm, value port, uint32_t c);

/* Writes the first piece of SPAN, escaped to stand between two of QUOTE unless that is 0. Returns
 * the index of the rest, or #f if there is none. */
value output_put_string(struct vm *vm, value port, value string, struct span span, char quote);

/* Waits until all that PORT holds has been delivered. The primitive returns a failure. */
value output_flush(struct vm *vm, value port);

/* Delivers what a descriptor port holds, as far as that takes no waiting, and leaves the rest to go
 * in the background. True if nothing is left. Does not collect. */
bool output_deliver(struct vm *vm, struct port *port);

/* Blocks the whole VM until nothing is left. */
void output_deliver_blocking(struct vm *vm, struct port *port);

/* The same, but at DEADLINE, by uv_hrtime, it drops what is left and returns false. */
bool output_deliver_by(struct vm *vm, struct port *port, uint64_t deadline);

#endif
