/* terminal.h: keeps a guest's text from steering a terminal.
 * - Each byte of a control character or of malformed UTF-8 becomes a question mark. Line feeds and
 *   tabs pass. In a guest's own output so do carriage returns and, outside the REPL, colours.
 * - A guest's colours end before the host's next text. */
#ifndef TALLY_IO_TERMINAL_H
#define TALLY_IO_TERMINAL_H

#include "vm/vm.h"

/* The most that terminal_copy adds to a piece. */
#define TERMINAL_EXTRA_BYTES 64

/* What is kept for a standard stream. */
struct terminal {
    bool is_terminal;
    size_t held_bytes;
    uint8_t held[TERMINAL_EXTRA_BYTES]; /* a character or a colour that the next piece may finish */
};

/* Makes the C string TEXT safe, in place. */
void terminal_make_printable(char *text);

/* Copies a piece of output for the standard STREAM, a terminal, to OUT. Returns its new size. */
size_t terminal_copy(struct vm *vm, int stream, bool is_guests, const void *bytes, size_t count,
                     uint8_t *out);

/* Ends a guest's colours. Call it once the standard streams have been delivered. */
void terminal_reset_colours(struct vm *vm);

#endif
