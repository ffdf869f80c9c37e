#include "io/excerpt.h"

#include "io/input.h"
#include "io/terminal.h"
#include "system/size.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>
#include <uniwidth.h>

#define MOST_COPIED_BYTES ((size_t)1 << 20)
#define MOST_COPIED_GUEST_BYTES ((size_t)1 << 15)
#define MOST_RECENT_BYTES 4096
#define MOST_SEARCHED_BYTES ((size_t)1 << 24)

/* A long line is cut to this many characters, with the caret no further along than the first. */
#define CARET_MOST_CHARS 80
#define SHOWN_MOST_CHARS 110
#define CUT_LEAD_CHARS 50
#define WINDOW_BYTES ((size_t)4 * SHOWN_MOST_CHARS)
#define TAB_WIDTH 8

struct identity {
    int64_t device, inode, size, changed_seconds, changed_nanoseconds;
};

/* The start of an origin. A file's path follows, with its NUL, or else the text. */
struct origin {
    struct identity identity;
    size_t line, column; /* where the text starts */
    size_t is_file;
};

static struct identity identity_of(const struct stat *status) {
    return (struct identity){(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size,
                             status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
}

static bool is_unchanged(const struct stat *status, const struct identity *identity) {
    struct identity now = identity_of(status);
    return S_ISREG(status->st_mode) && memcmp(&now, identity, sizeof now) == 0;
}

/* Returns the size of PATH with its NUL, or 0 if PORT is not at the start of a file with a name. */
static size_t locate(const struct port *port, struct identity *identity, char path[PATH_MAX]) {
    if (!(port->flags & PORT_DESCRIPTOR) || port->half.descriptor->medium != MEDIUM_FILE)
        return 0;
    int number = port->half.descriptor->number;
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", number);
    ssize_t bytes = readlink(link, path, PATH_MAX - 1);
    struct stat status;
    if (bytes <= 0 || fstat(number, &status) != 0 || status.st_nlink == 0 ||
        lseek(number, 0, SEEK_CUR) != (off_t)port_held_bytes(port))
        return 0;
    path[bytes] = '\0';
    *identity = identity_of(&status);
    return (size_t)bytes + 1;
}

/* An origin with room for BYTES more. May collect. */
static value origin_new(struct vm *vm, const struct origin *origin, size_t bytes) {
    value result = object_new(&vm->heap, TYPE_BYTEVECTOR, sizeof *origin + bytes);
    if (!is_failure(result))
        memcpy(as_bytevector(result)->bytes, origin, sizeof *origin);
    return result;
}

static uint8_t *origin_rest(value origin) {
    return as_bytevector(origin)->bytes + sizeof(struct origin);
}

/* An origin with a copy of a SPAN of PORT's buffer. May collect. */
static value origin_copy(struct vm *vm, const struct origin *origin, value port, struct span span) {
    ROOT(&vm->heap, port);
    size_t bytes = span.end - span.start;
    vm_count_work(vm, bytes);
    value result = origin_new(vm, origin, bytes);
    if (!is_failure(result) && bytes > 0)
        memcpy(origin_rest(result), port_bytes(as_port(port)) + span.start, bytes);
    return result;
}

value excerpt_origin(struct vm *vm, value port, bool may_copy) {
    struct port *source = as_port(port);
    struct origin origin = {.line = source->line, .column = source->column};
    char path[PATH_MAX];
    size_t path_bytes = locate(source, &origin.identity, path);
    if (path_bytes > 0) {
        origin.is_file = true;
        vm_count_work(vm, SYSTEM_CALL_WORK);
        value result = origin_new(vm, &origin, path_bytes);
        if (!is_failure(result))
            memcpy(origin_rest(result), path, path_bytes);
        return result;
    }
    if (!may_copy)
        return VALUE_FALSE;
    size_t most =
        vm->accounts.running->sandbox != NULL ? MOST_COPIED_GUEST_BYTES : MOST_COPIED_BYTES;
    if (!input_need(vm, source, most))
        return VALUE_FAILURE;
    size_t end = port_held_bytes(source) < most ? source->end : source->start + most;
    return origin_copy(vm, &origin, port, (struct span){source->start, end});
}

static bool is_line_end(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

value excerpt_recent_origin(struct vm *vm, value port, size_t first_line) {
    const struct port *source = as_port(port);
    if (source->start == 0)
        return VALUE_FALSE;
    const uint8_t *text = port_bytes(source);
    struct origin origin = {.line = source->line, .column = 1};
    struct span span = {source->start, source->start};
    for (; span.start > 0; span.start--) {
        uint8_t byte = text[span.start - 1];
        if (is_line_end(byte) && origin.line <= first_line)
            break;
        if (span.end - span.start >= MOST_RECENT_BYTES)
            return VALUE_FALSE;
        if (byte == '\n' && span.start > 1 && text[span.start - 2] == '\r')
            span.start--;
        origin.line -= is_line_end(byte);
    }
    if (span.start == 0 && source->first_column != 0)
        origin.column = source->first_column;
    while (span.end < source->end && span.end - source->start < WINDOW_BYTES &&
           !is_line_end(text[span.end]))
        span.end++;
    return origin_copy(vm, &origin, port, span);
}

/* Gathers the part of a line that is shown. It counts places as input_consume does. */
struct window {
    size_t line, column, first_column; /* wanted */
    size_t at_line, at_column;
    bool after_return, is_done, is_cut;
    size_t bytes, caret_offset;
    uint8_t text[WINDOW_BYTES];
};

static void window_add(struct window *window, uint8_t byte) {
    bool starts_char = (byte & 0xc0) != 0x80;
    size_t column = window->at_column - !starts_char;
    window->at_column += starts_char;
    if (column < window->first_column && window->first_column > 1)
        return;
    if (column >= window->first_column + SHOWN_MOST_CHARS || window->bytes == sizeof window->text) {
        window->is_done = window->is_cut = true;
        return;
    }
    window->text[window->bytes++] = byte;
    if (column < window->column)
        window->caret_offset = window->bytes;
    if (window->bytes == 3 && column == 1 && memcmp(window->text, "\xef\xbb\xbf", 3) == 0) {
        window->bytes = window->caret_offset = 0; /* a byte-order mark takes up no column */
        window->at_column = 1;
    }
}

static void window_feed(struct window *window, const uint8_t *text, size_t bytes) {
    for (size_t i = 0; i < bytes && !window->is_done; i++) {
        if (!is_line_end(text[i])) {
            if (window->at_line == window->line)
                window_add(window, text[i]);
        } else if (text[i] == '\r' || !window->after_return) {
            window->is_done = window->at_line == window->line;
            if (!window->is_done) {
                window->at_line++;
                window->at_column = 1;
            }
        }
        window->after_return = text[i] == '\r';
    }
}

/* Feeds the bytes of a file from START to END. False if there are no more. The check comes before
 * the open too, as opening a device may have effects. */
static bool window_feed_file(struct window *window, const char *path,
                             const struct identity *identity, size_t start, size_t end) {
    struct stat status;
    if (stat(path, &status) != 0 || !is_unchanged(&status, identity))
        return false;
    int number = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW);
    if (number < 0)
        return false;
    if (fstat(number, &status) == 0 && is_unchanged(&status, identity)) {
        uint8_t piece[4096];
        while (start < end && !window->is_done) {
            ssize_t bytes = pread(number, piece, size_min(sizeof piece, end - start), (off_t)start);
            if (bytes <= 0)
                break;
            window_feed(window, piece, (size_t)bytes);
            start += (size_t)bytes;
        }
    }
    close(number);
    return start == end;
}

/* Spells C at OUT, and returns its size. Adds to *WIDTH, which counts a terminal's cells. */
static size_t spell(ucs4_t c, char out[TERMINAL_SPELLING_BYTES], size_t *width) {
    if (c == '\t') {
        size_t spaces = TAB_WIDTH - *width % TAB_WIDTH;
        memset(out, ' ', spaces);
        *width += spaces;
        return spaces;
    }
    size_t bytes = terminal_spell(c, out);
    int cells = terminal_needs_escape(c) ? (int)bytes : uc_width(c, "UTF-8");
    *width += cells > 0 ? (size_t)cells : 0;
    return bytes;
}

static value window_show(struct vm *vm, const struct window *window) {
    enum { GUTTER_MOST_BYTES = 32 };
    char out[2 * (GUTTER_MOST_BYTES + (SHOWN_MOST_CHARS + 1) * TERMINAL_SPELLING_BYTES)];
    const char *lead = window->first_column > 1 ? "..." : "";
    int digits = snprintf(out, GUTTER_MOST_BYTES, "  %3zu", window->line);
    size_t used = (size_t)digits;
    used += (size_t)snprintf(out + used, sizeof out - used, " | %s", lead);
    size_t width = strlen(lead);
    size_t caret = width;
    size_t at = 0;
    bool is_sound = true;
    for (size_t count = 0; at < window->bytes && count < SHOWN_MOST_CHARS; count++) {
        ucs4_t c;
        /* A stray byte takes up no column, but reading stops at the first, so it is the place. */
        is_sound = is_sound && u8_mbtoucr(&c, window->text + at, window->bytes - at) > 0;
        at += (size_t)u8_mbtouc(&c, window->text + at, window->bytes - at);
        used += spell(c, out + used, &width);
        if (is_sound && at <= window->caret_offset)
            caret = width;
    }
    used += (size_t)snprintf(out + used, sizeof out - used, "%s\n%*s | %*s^\n",
                             window->is_cut || at < window->bytes ? "..." : "", digits, "",
                             (int)caret, "");
    return string_from_utf8(&vm->heap, out, used);
}

value excerpt_at(struct vm *vm, value origin_bytes, size_t line, size_t column) {
    struct origin origin;
    memcpy(&origin, as_bytevector(origin_bytes)->bytes, sizeof origin);
    const uint8_t *rest = origin_rest(origin_bytes);
    if (line > POSITION_MAX_LINE - 1 || column > POSITION_MAX_COLUMN - 1)
        return VALUE_FALSE;
    struct {
        struct window window;
        size_t done;
    } state = {.window = {.line = line,
                          .column = column,
                          .first_column = column > CARET_MOST_CHARS ? column - CUT_LEAD_CHARS : 1,
                          .at_line = origin.line,
                          .at_column = origin.column}};
    PIECE(state, 0);
    struct window *window = &state.window;
    size_t bytes = origin.is_file ? size_min((size_t)origin.identity.size, MOST_SEARCHED_BYTES)
                                  : object_length(origin_bytes) - sizeof origin;
    size_t start = state.done, end = state.done = piece_reach_by(&piece, start, bytes, 2);
    if (!origin.is_file)
        window_feed(window, rest + start, end - start);
    else if (!window_feed_file(window, (const char *)rest, &origin.identity, start, end))
        window->is_done = true;
    if (end < bytes && !window->is_done)
        return piece_next(&piece);
    bool is_found = window->at_line == line && window->at_column >= column && window->bytes > 0;
    return is_found ? window_show(vm, window) : VALUE_FALSE;
}
