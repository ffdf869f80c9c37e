#include "io/terminal.h"

#include "io/port.h"
#include "io/state.h"

#include <stdio.h>
#include <unictype.h>
#include <unistr.h>

#define ESCAPE 0x1b
#define RESET_BYTES (sizeof reset - 1)

static const char reset[] = "\033[0m";

/* Besides a size, what the start of some text may be measured as. These are u8_mbtoucr's. */
enum { UNSAFE = -1, UNFINISHED = -2 };

bool terminal_needs_escape(uint32_t c) {
    bool is_joiner = c == 0x200c || c == 0x200d;
    uint32_t hidden =
        UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp;
    return c != '\n' && c != '\t' && !is_joiner && uc_is_general_category_withtable(c, hidden);
}

size_t terminal_spell(uint32_t c, char out[static TERMINAL_SPELLING_BYTES]) {
    return (size_t)(terminal_needs_escape(c)
                        ? snprintf(out, TERMINAL_SPELLING_BYTES, "\\x%x;", c)
                        : u8_uctomb((uint8_t *)out, c, TERMINAL_SPELLING_BYTES));
}

void terminal_spell_text(const char *text, char *out, size_t room) {
    size_t used = 0;
    for (size_t at = 0, end = strlen(text); at < end && used + TERMINAL_SPELLING_BYTES <= room;) {
        ucs4_t c;
        at += (size_t)u8_mbtouc(&c, (const uint8_t *)text + at, end - at);
        used += terminal_spell(c, out + used);
    }
    out[used] = '\0';
}

void terminal_spell_lines(const char *text, char *out, size_t room) {
    terminal_spell_text(text, out, room);
    char *last_newline = strrchr(out, '\n');
    *(last_newline != NULL ? last_newline + 1 : out) = '\0';
}

/* Whether the SGR parameter CODE of ECMA-48 sets only a colour or an emphasis. */
static bool is_harmless_rendition(unsigned code) {
    bool is_emphasis = code <= 9 ? code != 8 : code >= 21 && code <= 29; /* 8 conceals */
    return is_emphasis || (code >= 30 && code <= 49) || (code >= 90 && code <= 107);
}

/* Measures ESC [ PARAMETER ; ... m, given its first byte. */
static int measure_colour(const uint8_t *text, size_t count) {
    unsigned code = 0;
    unsigned operands = 0; /* that 38 or 48 has still to take */
    bool is_mode = false;  /* the next is 5 for an index, or 2 for red, green and blue */
    if (count > 1 && text[1] != '[')
        return UNSAFE;
    for (size_t at = 2; at < count && at < TERMINAL_EXTRA_BYTES; at++) {
        if (text[at] >= '0' && text[at] <= '9' && code <= UINT8_MAX) {
            code = 10 * code + (unsigned)(text[at] - '0');
            continue;
        }
        bool fits = is_mode ? code == 2 || code == 5 : operands > 0 || is_harmless_rendition(code);
        if (!fits || (text[at] != ';' && text[at] != 'm'))
            return UNSAFE;
        if (text[at] == 'm')
            return (int)at + 1;
        if (is_mode) {
            operands = code == 2 ? 3 : 1;
            is_mode = false;
        } else if (operands > 0) {
            operands--;
        } else {
            is_mode = code == 38 || code == 48;
        }
        code = 0;
    }
    return count < TERMINAL_EXTRA_BYTES ? UNFINISHED : UNSAFE;
}

static int measure_character(const uint8_t *text, size_t count) {
    ucs4_t c;
    int bytes = u8_mbtoucr(&c, text, count);
    bool is_control = c < ' ' || (c >= 0x7f && c <= 0x9f);
    return bytes > 0 && is_control && c != '\n' && c != '\t' ? UNSAFE : bytes;
}

/* Makes a guest's TEXT safe in place, and returns how much of it is finished. */
static size_t filter(struct io *io, int stream, uint8_t *text, size_t count) {
    size_t at = 0;
    while (at < count) {
        bool is_colour = text[at] == ESCAPE && io->console == NULL;
        int bytes = is_colour          ? measure_colour(text + at, count - at)
                    : text[at] == '\r' ? 1
                                       : measure_character(text + at, count - at);
        if (bytes == UNFINISHED)
            break;
        if (bytes > 0 && is_colour)
            io->coloured_stream = stream;
        if (bytes > 0)
            at += (size_t)bytes;
        else
            text[at++] = '?';
    }
    return at;
}

size_t terminal_copy(struct vm *vm, int stream, bool is_guests, const void *bytes, size_t count,
                     uint8_t *out) {
    struct io *io = vm->io;
    struct terminal *terminal = &io->terminals[stream];
    if (!is_guests) {
        size_t lead = io->coloured_stream != 0 ? RESET_BYTES : 0;
        io->coloured_stream = 0;
        memcpy(out, reset, lead);
        memcpy(out + lead, bytes, count);
        return lead + count;
    }
    memcpy(out, terminal->held, terminal->held_bytes);
    memcpy(out + terminal->held_bytes, bytes, count);
    count += terminal->held_bytes;
    size_t finished = filter(io, stream, out, count);
    terminal->held_bytes = count - finished;
    memcpy(terminal->held, out + finished, terminal->held_bytes);
    return finished;
}

void terminal_reset_colours(struct vm *vm) {
    struct io *io = vm->io;
    const struct port *port = io->coloured_stream != 0 ? io->standard[io->coloured_stream] : NULL;
    if (port != NULL && descriptor_write(port->half.descriptor, reset, RESET_BYTES) > 0)
        io->coloured_stream = 0;
}
