#include "editor.h"

#include "history.h"
#include "scan.h"
#include "search.h"

#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define MOST_INDENTATION 60

static struct library library;

static struct {
    FILE *screen;
    locale_t locale; /* or NULL for the environment's */
    const char *const *names;
    size_t next_name;
    int margin; /* the prompt's width */
    tally_edit state;
    char *text;    /* of the latest entry */
    char *display; /* that is waiting for a key, or NULL */
} editor;

static const char *line(void) {
    return *library.rl_line_buffer;
}

/* Text that arrives faster than it can be typed is being pasted, and needs no help. */
static bool has_typeahead(void) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

/* ---- Keys ---- */

static int insert_line(int count, int key) {
    (void)count, (void)key;
    int column = has_typeahead() ? 0 : scan_indentation(line(), *library.rl_point, editor.margin);
    library.rl_insert_text("\n");
    for (int i = 0; i < column && i < MOST_INDENTATION; i++)
        library.rl_insert_text(" ");
    return 0;
}

static void move_to_end(void) {
    library.rl_deactivate_mark();
    *library.rl_point = *library.rl_end;
    library.rl_redisplay();
}

static int enter(int count, int key) {
    if (scan_is_unfinished(line()))
        return insert_line(count, key);
    move_to_end();
    return library.rl_newline(count, key);
}

/* Highlights the list that it closes, until the next key. */
static int close_list(int count, int key) {
    struct scan scan = {.open = -1};
    if (!has_typeahead())
        scan = scan_text(line(), *library.rl_point);
    library.rl_insert(count, key);
    if (scan.open >= 0 && scan.quote == '\0') {
        *library.rl_mark = scan.open;
        library.rl_activate_mark();
        library.rl_keep_mark_active();
    }
    return 0;
}

/* Goes to the line at START, as near as it can to the present column. */
static int move_to_line(int start) {
    int column = *library.rl_point - scan_line_start(line(), *library.rl_point);
    column += scan_line_start(line(), *library.rl_point) == 0 ? editor.margin : 0;
    column -= start == 0 ? editor.margin : 0;
    int length = (int)strcspn(line() + start, "\n");
    int point = start + (column < 0 ? 0 : column < length ? column : length);
    while (point > start && (line()[point] & 0xc0) == 0x80)
        point--;
    *library.rl_point = point;
    return 0;
}

static int move_up(int count, int key) {
    int start = scan_line_start(line(), *library.rl_point);
    return start > 0 ? move_to_line(scan_line_start(line(), start - 1))
                     : library.rl_get_previous_history(count, key);
}

static int move_down(int count, int key) {
    const char *end = strchr(line() + *library.rl_point, '\n');
    return end != NULL ? move_to_line((int)(end + 1 - line()))
                       : library.rl_get_next_history(count, key);
}

static int move_to_line_start(int count, int key) {
    (void)count, (void)key;
    *library.rl_point = scan_line_start(line(), *library.rl_point);
    return 0;
}

static int move_to_line_end(int count, int key) {
    (void)count, (void)key;
    *library.rl_point += (int)strcspn(line() + *library.rl_point, "\n");
    return 0;
}

/* Ctrl-Z is taken as a key, so that the entry can be put away first and drawn again afterwards. */
static void take_over_suspension(void) {
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) != 0)
        return;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

static int suspend(int count, int key) {
    (void)count, (void)key;
    library.rl_clear_visible_line();
    library.rl_deprep_terminal();
    fflush(editor.screen);
    kill(0, SIGTSTP);
    library.rl_prep_terminal(1);
    take_over_suspension();
    return library.rl_forced_update_display();
}

/* ---- Completion ---- */

static char *next_completion(const char *prefix, int count_so_far) {
    if (count_so_far == 0)
        editor.next_name = 0;
    while (editor.names[editor.next_name] != NULL) {
        const char *name = editor.names[editor.next_name++];
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            return strdup(name);
    }
    return NULL;
}

/* With no answer from here, readline completes the name of a file. */
static char **find_completions(const char *prefix, int start, int end) {
    (void)end;
    if (scan_text(line(), start).quote == '"' || (start > 0 && strncmp(line(), ",run ", 5) == 0))
        return NULL;
    *library.rl_attempted_completion_over = 1;
    return library.rl_completion_matches(prefix, next_completion);
}

/* At the start of a line, a tab indents. */
static int complete_or_indent(int count, int key) {
    int start = scan_line_start(line(), *library.rl_point);
    if ((int)strspn(line() + start, " ") < *library.rl_point - start)
        return library.rl_complete(count, key);
    library.rl_insert_text("  ");
    return 0;
}

/* ---- Displays ---- */

static void erase_display(void) {
    for (const char *c = editor.display; *c != '\0'; c++)
        if (*c == '\n')
            fputs("\033[A", editor.screen);
    fputs("\r\033[J", editor.screen);
}

static void start_display(const char *text) {
    char *copy = strdup(text);
    if (editor.display != NULL)
        erase_display();
    else
        library.rl_prep_terminal(1);
    free(editor.display);
    editor.display = copy;
    if (copy != NULL)
        fputs(copy, editor.screen);
    else
        library.rl_deprep_terminal();
}

static void end_display(void) {
    erase_display();
    library.rl_deprep_terminal();
    free(editor.display);
    editor.display = NULL;
}

/* ---- The REPL's callbacks ---- */

static void follow_resizing(bool is_drawn) {
    struct winsize size;
    int rows, columns;
    library.rl_get_screen_size(&rows, &columns);
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_col == columns)
        return;
    if (is_drawn)
        library.rl_clear_visible_line();
    library.rl_reset_screen_size();
    if (is_drawn)
        library.rl_forced_update_display();
}

static void take_line(char *text) {
    library.rl_callback_handler_remove();
    free(editor.text);
    editor.text = text;
    editor.state = text != NULL ? TALLY_EDIT_ENTERED : TALLY_EDIT_ENDED;
    if (text != NULL)
        history_remember(&library, text);
}

static void start_entry(void *context, const char *prompt, const char *const *names) {
    (void)context;
    editor.names = names;
    if (names == NULL) {
        start_display(prompt);
    } else {
        editor.margin = (int)strlen(prompt);
        editor.state = TALLY_EDIT_UNFINISHED;
        follow_resizing(false);
        library.rl_callback_handler_install(prompt, take_line);
        take_over_suspension();
    }
    fflush(editor.screen);
}

static tally_edit continue_entry(void *context, const char **text) {
    (void)context;
    if (editor.names == NULL) {
        char key[16];
        editor.state =
            read(STDIN_FILENO, key, sizeof key) > 0 ? TALLY_EDIT_ENTERED : TALLY_EDIT_ENDED;
        *text = "";
        if (editor.display != NULL)
            end_display();
    } else {
        follow_resizing(true);
        do
            library.rl_callback_read_char();
        while (editor.state == TALLY_EDIT_UNFINISHED && has_typeahead());
        *text = editor.text;
    }
    fflush(editor.screen);
    return editor.state;
}

static void cancel_entry(void *context) {
    (void)context;
    if (editor.display != NULL) {
        end_display();
    } else if (editor.names != NULL) {
        library.rl_callback_sigcleanup();
        move_to_end();
        library.rl_free_line_state();
        fputc('\n', editor.screen);
        library.rl_callback_handler_remove();
    }
    fflush(editor.screen);
}

static void show_entry(void *context, bool visible) {
    (void)context;
    if (editor.display != NULL && visible)
        fputs(editor.display, editor.screen);
    else if (editor.display != NULL)
        erase_display();
    else if (editor.names != NULL && visible)
        library.rl_forced_update_display();
    else if (editor.names != NULL)
        library.rl_clear_visible_line();
    fflush(editor.screen);
}

/* ---- Setting up ---- */

/* Source is UTF-8, whatever the environment says. Readline sets the process's locale from that,
 * since 8.2 before every entry, so this thread gets a locale of its own. */
static void use_utf8(void) {
    if (setlocale(LC_CTYPE, "") != NULL && strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
        return;
    editor.locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    uselocale(editor.locale);
    library.rl_variable_bind("input-meta", "on");
    library.rl_variable_bind("output-meta", "on");
    library.rl_variable_bind("convert-meta", "off");
}

static void bind_keys(void) {
    static const struct {
        const char *keys;
        rl_command_func_t *command;
    } bindings[] = {
        {"\r", enter},
        {"\n", enter},
        {"\033\r", insert_line},
        {"\t", complete_or_indent},
        {")", close_list},
        {"]", close_list},
        {"\033[A", move_up},
        {"\033OA", move_up},
        {"\033[B", move_down},
        {"\033OB", move_down},
        {"\001", move_to_line_start},
        {"\005", move_to_line_end},
        {"\032", suspend},
    };
    for (size_t i = 0; i < sizeof bindings / sizeof bindings[0]; i++)
        library.rl_bind_keyseq(bindings[i].keys, bindings[i].command);
}

const char *editor_open(FILE *screen, tally_repl_options *options) {
    const char *failure = library_load(&library);
    if (failure != NULL)
        return failure;
    editor.screen = *library.rl_outstream = screen;
    *library.rl_readline_name = "tally";
    *library.rl_catch_signals = *library.rl_catch_sigwinch = *library.rl_change_environment = 0;
    *library.rl_attempted_completion_function = find_completions;
    *library.rl_completer_word_break_characters = " \t\n()[]'`\";";
    library.rl_variable_bind("show-all-if-ambiguous", "on");
    use_utf8();
    library.rl_initialize();
    search_bind_keys(&library);
    /* Either would wait for an answer, and hold up every thread. */
    library.rl_variable_bind("page-completions", "off");
    library.rl_variable_bind("completion-query-items", "0");
    bind_keys();
    history_load(&library);
    options->start_entry = start_entry;
    options->continue_entry = continue_entry;
    options->cancel_entry = cancel_entry;
    options->show_entry = show_entry;
    return NULL;
}
