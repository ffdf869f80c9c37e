#include "runtime/destination.h"

#include "runtime/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Holds a report's last two fields, and a trace's opening. */
#define SAMPLE_BYTES 256

static bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool writes_to(int number, const struct stat *file) {
    struct stat status;
    return fstat(number, &status) == 0 && is_same_file(&status, file) &&
           (fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* The process's own descriptor for FILE, or -1: a standard stream, or one that PATH numbers. */
static int find_inherited(const char *path, const struct stat *file) {
    const char *name = strstr(path, "/fd/");
    long number = name != NULL ? strtol(name + strlen("/fd/"), NULL, 10) : 0;
    if (number > 0 && number <= INT_MAX && writes_to((int)number, file))
        return (int)number;
    if (writes_to(STDOUT_FILENO, file))
        return STDOUT_FILENO;
    return writes_to(STDERR_FILENO, file) ? STDERR_FILENO : -1;
}

/* Makes TEXT a C string of the bytes at OFFSET, and returns how many those are. */
static size_t sample(int number, off_t offset, char text[static SAMPLE_BYTES + 1]) {
    ssize_t bytes = pread(number, text, SAMPLE_BYTES, offset);
    text[bytes > 0 ? bytes : 0] = '\0';
    return strlen(text);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_one_line(int number, off_t size) {
    char text[SAMPLE_BYTES + 1];
    for (off_t at = 0; sample(number, at, text) > 0; at += (off_t)strlen(text))
        if (strchr(text, '\n') != NULL)
            return at + (off_t)strcspn(text, "\n") == size - 1;
    return false;
}

/* A report is one line from src/cli/outcome.c. A batch's lines have more fields after these. */
static bool ends_like_report(const char *tail) {
    const char *field = strstr(tail, ",\"wall_seconds\":");
    field = field != NULL ? strstr(field, ",\"steps\":") : NULL;
    if (field == NULL)
        return false;
    const char *digits = field + strlen(",\"steps\":");
    return strcmp(digits + strspn(digits, "0123456789"), "}\n") == 0;
}

/* Folded stacks have no heading, so every line must be just as sandbox/profile.c writes one: two
 * frames or more, of which none has a space at either end, and the last has none at all. */
static bool is_profile(int number, off_t size) {
    enum { FIRST_FRAME, LATER_FRAME, DIGITS } part = FIRST_FRAME;
    char text[SAMPLE_BYTES + 1], before = '\n';
    bool has_space = false; /* the frame so far */
    off_t at = 0;
    for (; sample(number, at, text) > 0; at += (off_t)strlen(text)) {
        for (const char *c = text; *c != '\0'; before = *c++) {
            if (*c == '\n' ? part != DIGITS : (unsigned char)*c < ' ')
                return false;
            if ((*c == ';' || *c == ' ') &&
                (before == '\n' || before == ';' || (before == ' ' && *c == ';')))
                return false;
            if (*c == '\n' || *c == ';') {
                part = *c == ';' ? LATER_FRAME : FIRST_FRAME;
                has_space = false;
            } else if (part != FIRST_FRAME) {
                bool counts =
                    *c >= '0' && *c <= '9' && (part == DIGITS || (before == ' ' && !has_space));
                has_space |= before == ' ';
                part = counts ? DIGITS : LATER_FRAME;
            }
        }
    }
    return at == size && before == '\n';
}

/* Whether it holds one whole trace, report or profile, and nothing else. */
static bool is_earlier_output(int number, off_t size) {
    char head[SAMPLE_BYTES + 1];
    char tail[SAMPLE_BYTES + 1];
    sample(number, 0, head);
    size_t bytes = sample(number, size > SAMPLE_BYTES ? size - SAMPLE_BYTES : 0, tail);
    if (starts_with(head, TIMELINE_OPENING))
        return bytes >= strlen(TIMELINE_CLOSING) &&
               strcmp(tail + bytes - strlen(TIMELINE_CLOSING), TIMELINE_CLOSING) == 0;
    if (starts_with(head, "{\"file\":\""))
        return ends_like_report(tail) && is_one_line(number, size);
    return is_profile(number, size);
}

/* FILE is what PATH was opened as, for writing. */
static bool may_overwrite(const char *path, const struct stat *file) {
    if (!S_ISREG(file->st_mode) || file->st_size == 0)
        return !S_ISBLK(file->st_mode);
    int number = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (number < 0)
        return false;
    struct stat status;
    bool may = fstat(number, &status) == 0 && is_same_file(&status, file) &&
               is_earlier_output(number, status.st_size);
    close(number);
    return may;
}

int destination_put(const struct descriptor *file, const char *bytes, size_t count) {
    while (count > 0) {
        ssize_t written = descriptor_write(file, bytes, count);
        if (written == -EAGAIN) {
            descriptor_await_room(file, -1); /* an inherited descriptor need not block */
            continue;
        }
        if (written < 0)
            return (int)-written;
        bytes += written;
        count -= (size_t)written;
    }
    return 0;
}

int destination_open(const char *path, bool *is_replaced) {
    struct stat file;
    *is_replaced = false;
    /* Opening one of these anew would write from the start of its file. */
    int inherited = stat(path, &file) == 0 ? find_inherited(path, &file) : -1;
    int number = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                                : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (number < 0 || inherited >= 0)
        return number < 0 ? -errno : number;
    if (fstat(number, &file) != 0 || !may_overwrite(path, &file)) {
        close(number);
        return -EEXIST;
    }
    *is_replaced = S_ISREG(file.st_mode);
    return number;
}
