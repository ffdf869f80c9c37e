/* console.h: the REPL's share of the terminal, which the host's line editor also draws on.
 * - No output reaches the terminal while an entry is showing. The entry is erased first, and comes
 *   back when the VM next has a moment, so a burst of output draws it once. */
#ifndef TALLY_IO_CONSOLE_H
#define TALLY_IO_CONSOLE_H

#include "vm/vm.h"

struct console;

/* The host's side. Those that return a value are as the primitives in builtins/console.c. */
struct console_host {
    value (*start_entry)(struct console *console, value prompt, value names);
    value (*continue_entry)(struct console *console);
    void (*cancel_entry)(struct console *console);
    void (*show_entry)(struct console *console, bool visible);
    value (*parse_limits)(struct console *console, value words);
    value (*stop_profile)(struct console *console, value path);
};

struct console {
    const struct console_host *host;
    bool has_editor;
    bool has_entry, is_hidden;
    bool has_profile; /* that the REPL has started */
    bool is_terminal[3];
    int unfinished_stream; /* that left the terminal in the middle of a line, or 0 */
};

/* CONSOLE has its first two fields set, and the rest zero. */
void console_attach(struct vm *vm, struct console *console);
void console_detach(struct vm *vm);

/* None of these collects, and each is harmless with no console attached. */

/* Call before COUNT BYTES, at least one, are written to the standard STREAM. */
void console_note_output(struct vm *vm, int stream, const uint8_t *bytes, size_t count);

/* Delivers all output, and leaves the terminal at the start of a line. */
void console_finish_line(struct vm *vm);

/* Draws the entry again, if output has erased it. */
void console_reveal(struct vm *vm);

void console_cancel_entry(struct vm *vm);

#endif
