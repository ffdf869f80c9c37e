/* repl.h: Tally's read-eval-print loop, for a host that brings its own line editor or none.
 *
 * The loop reads standard input, writes to standard output and error, and has the comma commands
 * of docs/repl.md. Tally links no editor, and never changes the terminal's modes. */
#ifndef TALLY_REPL_H
#define TALLY_REPL_H

#include <tally/tally.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tally_edit {
    TALLY_EDIT_UNFINISHED,
    TALLY_EDIT_ENTERED,
    TALLY_EDIT_ENDED /* there will be no more input, or the user asked to leave */
} tally_edit;

/* The callbacks are called on the OS thread that called tally_interact, while no Scheme thread
 * runs. They are restricted callbacks, and must not block. What they are given lasts until they
 * return, unless it says otherwise; what they give back must last until the next callback. */
typedef struct tally_repl_options {
    size_t size;
    void *context; /* for the callbacks */

    /* Unless this is 0, the heap limit is lowered to it for good. It makes a runaway expression end
     * with an error long before the machine runs short. */
    uint64_t heap_limit_bytes;
    bool use_color;

    /* The editor is these four, all set or all NULL. Without one there is no prompt. */

    /* Shows PROMPT, which is plain text, and starts an entry. NAMES are those that can be
     * completed; they end with NULL, and last until the entry is over. If NAMES is NULL, PROMPT is
     * a display of whole lines that fits the terminal, and any key is an entry; it replaces the
     * display that is there, if any. */
    void (*start_entry)(void *context, const char *prompt, const char *const *names);
    /* Standard input is ready to be read. With TALLY_EDIT_ENTERED, sets *TEXT to any number of
     * forms and commands. The entry is over unless it returns TALLY_EDIT_UNFINISHED. */
    tally_edit (*continue_entry)(void *context, const char **text);
    /* Abandons the entry. */
    void (*cancel_entry)(void *context);
    /* Erases the prompt and the entry, because a thread has output; or draws them again, from the
     * start of an empty line. An entry is always drawn again before the other three are called. */
    void (*show_entry)(void *context, bool visible);

    /* Reads the flags of `,run` or `,sandbox` into *LIMITS, which holds the defaults. *WORDS ends
     * with NULL, and is to be moved past them. If they are wrong, says so on standard error and
     * returns false. If this is NULL, those commands take no flags. */
    bool (*parse_limits)(void *context, char ***words, tally_sandbox_options *limits);

    /* NULL, or asked after each tally_interrupt. If it is true, tally_interact returns
     * TALLY_INTERRUPTED. */
    bool (*should_leave)(void *context);

    /* NULL, or a file to load before the first entry, as `,load` does. */
    const char *load_path;
} tally_repl_options;

#define TALLY_REPL_OPTIONS \
    { sizeof(tally_repl_options), NULL, 0, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL }

/* Evaluates standard input in the top level of tally_run_file, and prints the values, until the
 * input ends or the program exits. An error is printed and ends only its form; with no editor, the
 * end of the input is then like (exit 1). tally_interrupt breaks the evaluation or abandons the
 * entry, and the loop goes on. OPTIONS may be NULL. Runs. */
TALLY_API tally_status tally_interact(tally_vm *vm, const tally_repl_options *options);

#ifdef __cplusplus
}
#endif

#endif
