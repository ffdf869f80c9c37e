/* library.h: GNU readline, loaded only when someone is at the terminal. Linking it in the usual way
 * would add a third of a millisecond to every run of `tally`. */
#ifndef TALLY_CLI_REPL_LIBRARY_H
#define TALLY_CLI_REPL_LIBRARY_H

#include <stdbool.h>
#include <stdio.h>

#include <readline/history.h>
#include <readline/readline.h>

#define LIBRARY_SYMBOLS(X)                \
    X(add_history)                        \
    X(history_base)                       \
    X(history_get)                        \
    X(history_length)                     \
    X(rl_activate_mark)                   \
    X(rl_attempted_completion_function)   \
    X(rl_attempted_completion_over)       \
    X(rl_bind_keyseq)                     \
    X(rl_callback_handler_install)        \
    X(rl_callback_handler_remove)         \
    X(rl_callback_read_char)              \
    X(rl_callback_sigcleanup)             \
    X(rl_catch_signals)                   \
    X(rl_catch_sigwinch)                  \
    X(rl_change_environment)              \
    X(rl_clear_visible_line)              \
    X(rl_complete)                        \
    X(rl_completer_word_break_characters) \
    X(rl_completion_matches)              \
    X(rl_deactivate_mark)                 \
    X(rl_deprep_terminal)                 \
    X(rl_ding)                            \
    X(rl_end)                             \
    X(rl_forced_update_display)           \
    X(rl_forward_search_history)          \
    X(rl_free_line_state)                 \
    X(rl_get_next_history)                \
    X(rl_get_previous_history)            \
    X(rl_get_screen_size)                 \
    X(rl_initialize)                      \
    X(rl_insert)                          \
    X(rl_insert_text)                     \
    X(rl_invoking_keyseqs)                \
    X(rl_keep_mark_active)                \
    X(rl_line_buffer)                     \
    X(rl_mark)                            \
    X(rl_named_function)                  \
    X(rl_newline)                         \
    X(rl_outstream)                       \
    X(rl_point)                           \
    X(rl_prep_terminal)                   \
    X(rl_readline_name)                   \
    X(rl_redisplay)                       \
    X(rl_reset_screen_size)               \
    X(rl_reverse_search_history)          \
    X(rl_variable_bind)                   \
    X(where_history)

/* The address of each function and variable. */
struct library {
#define LIBRARY_FIELD(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBRARY_SYMBOLS(LIBRARY_FIELD)
#undef LIBRARY_FIELD
};

/* Returns NULL, or why it could not. */
const char *library_load(struct library *library);

#endif
