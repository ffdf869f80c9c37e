#include "history.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Once the file has twice as many, it is cut to this. */
#define KEPT_ENTRIES 1000

/* NULL unless it is a regular file. */
static FILE *open_history(int flags, const char *mode) {
    char in_home[PATH_MAX];
    const char *path = getenv("TALLY_HISTORY");
    const char *home = getenv("HOME");
    if (path == NULL && home != NULL &&
        snprintf(in_home, sizeof in_home, "%s/.tally_history", home) < (int)sizeof in_home)
        path = in_home;
    int descriptor = path != NULL ? open(path, flags | O_CLOEXEC | O_NONBLOCK, 0600) : -1;
    if (descriptor < 0)
        return NULL;
    struct stat status;
    bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    FILE *stream = is_regular ? fdopen(descriptor, mode) : NULL;
    if (stream == NULL)
        close(descriptor);
    return stream;
}

/* An entry is a line of the file, and those after it that start with a tab. */
static void append_entry(const char *entry) {
    FILE *stream = open_history(O_WRONLY | O_CREAT | O_APPEND, "a");
    if (stream == NULL)
        return;
    for (const char *c = entry; *c != '\0'; c++) {
        fputc(*c, stream);
        if (*c == '\n')
            fputc('\t', stream);
    }
    fputc('\n', stream);
    fclose(stream);
}

/* The end of TEXT that holds its last COUNT entries, or all of it. */
static const char *last_entries(const char *text, int count) {
    for (const char *c = text + strlen(text); c > text; c--)
        if (c[-1] == '\n' && *c != '\t' && count-- == 0)
            return c;
    return text;
}

/* TEXT is the file's own, as readline may have been told to keep fewer entries. */
static void trim_file(const char *text) {
    if (last_entries(text, 2 * KEPT_ENTRIES - 1) == text)
        return;
    FILE *stream = open_history(O_WRONLY, "w");
    if (stream == NULL)
        return;
    if (fputs(last_entries(text, KEPT_ENTRIES), stream) >= 0 && fflush(stream) == 0)
        (void)!ftruncate(fileno(stream), ftello(stream));
    fclose(stream);
}

/* TEXT is overwritten. */
static void add_entries(const struct library *library, char *text) {
    char *end = text;
    for (const char *c = text; *c != '\0'; c++) {
        if (*c != '\n') {
            *end++ = *c;
        } else if (c[1] == '\t') {
            *end++ = *c++;
        } else {
            *end = '\0';
            library->add_history(text);
            end = text;
        }
    }
}

void history_load(const struct library *library) {
    FILE *stream = open_history(O_RDONLY, "r");
    if (stream == NULL)
        return;
    char *text = NULL;
    size_t room = 0;
    if (getdelim(&text, &room, '\0', stream) > 0) {
        trim_file(text);
        add_entries(library, text);
    }
    free(text);
    fclose(stream);
}

void history_remember(const struct library *library, const char *entry) {
    const HIST_ENTRY *latest =
        library->history_get(*library->history_base + *library->history_length - 1);
    if (entry[strspn(entry, " \t\n")] == '\0' || (latest != NULL && !strcmp(latest->line, entry)))
        return;
    library->add_history(entry);
    /* With a history-size of 0, the user wants none kept. */
    if (*library->history_length > 0)
        append_entry(entry);
}
