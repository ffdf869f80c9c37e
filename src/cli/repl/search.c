#include "search.h"

#include <stdlib.h>
#include <string.h>

static const struct library *library;

/* Goes to the nearest other entry in DIRECTION that starts with the text before the cursor. */
static int search_prefix(int direction, int key) {
    const char *line = *library->rl_line_buffer;
    int point = *library->rl_point;
    int start = library->where_history();
    for (int at = start + direction; at >= 0; at += direction) {
        const HIST_ENTRY *entry = library->history_get(*library->history_base + at);
        if (entry == NULL && at > *library->history_length)
            break;
        /* After the last entry comes the one that was being typed. */
        if (entry == NULL ||
            (strncmp(entry->line, line, (size_t)point) == 0 && strcmp(entry->line, line) != 0)) {
            library->rl_get_previous_history(start - at, key);
            *library->rl_point = point < *library->rl_end ? point : *library->rl_end;
            return 0;
        }
    }
    return library->rl_ding();
}

static int search_prefix_backward(int count, int key) {
    return search_prefix(count < 0 ? 1 : -1, key);
}

static int search_prefix_forward(int count, int key) {
    return search_prefix(count < 0 ? -1 : 1, key);
}

/* Gives COMMAND the keys that run the one called NAME. */
static void replace(const char *name, rl_command_func_t *command) {
    rl_command_func_t *old = library->rl_named_function(name);
    char **keys = old != NULL ? library->rl_invoking_keyseqs(old) : NULL;
    for (size_t i = 0; keys != NULL && keys[i] != NULL; i++) {
        library->rl_bind_keyseq(keys[i], command);
        free(keys[i]);
    }
    free((void *)keys);
}

void search_bind_keys(const struct library *loaded) {
    library = loaded;
    /* Each of these can leave two lines with one undo list, which is then freed twice. */
    replace("history-search-backward", search_prefix_backward);
    replace("history-search-forward", search_prefix_forward);
    replace("history-substring-search-backward", library->rl_reverse_search_history);
    replace("history-substring-search-forward", library->rl_forward_search_history);
    replace("non-incremental-reverse-search-history", library->rl_reverse_search_history);
    replace("non-incremental-forward-search-history", library->rl_forward_search_history);
    /* A sequence of keys that ends a search and then fails makes readline jump to a dead frame. So
     * the keys that start sequences end a search by themselves. */
    library->rl_variable_bind("isearch-terminators", "\\e\\C-j\\C-x");
}
