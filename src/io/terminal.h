/* terminal.h: keeps a guest's text from steering a terminal.
 * - In a message, a character that could steer a terminal, reorder the line or not be seen is
 *   escaped, as in \x1b;. Line feeds and tabs pass.
 * - In a guest's own output, each byte of a control character or of malformed UTF-8 becomes a
 *   question mark. Line feeds, tabs, carriage returns and, outside the REPL, colours pass.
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

/* The longest spelling of one character in a message, with a NUL after it. */
#define TERMINAL_SPELLING_BYTES 12

bool terminal_needs_escape(uint32_t c);

/* Spells C at OUT for a message, and returns how many bytes that took. */
size_t terminal_spell(uint32_t c, char out[static TERMINAL_SPELLING_BYTES]);

/* Spells the C string TEXT at OUT, as far as it fits in ROOM with a NUL. */
void terminal_spell_text(const char *text, char *out, size_t room);

/* The same for as many whole lines as fit. */
void terminal_spell_lines(const char *text, char *out, size_t room);

/* Copies a piece of output for the standard STREAM, a terminal, to OUT. Returns its new size. */
size_t terminal_copy(struct vm *vm, int stream, bool is_guests, const void *bytes, size_t count,
                     uint8_t *out);

/* Ends a guest's colours. Call it once the standard streams have been delivered. */
void terminal_reset_colours(struct vm *vm);

#endif
