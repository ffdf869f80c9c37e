#include "io/token.h"

#include "data/symbol.h"
#include "io/input.h"
#include "io/notation.h"
#include "system/size.h"
#include "vm/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistr.h>

#define MOST_BLANKS 1024
#define MOST_ESCAPE_DIGITS 8
#define MOST_FIXNUM_DIGITS 18
#define MOST_QUOTED_BYTES 40

#define MOST_MARKS 8

/* What a long token keeps from piece to piece. Each piece scans it from the start again, but each
 * loop jumps to its *mark*: the offset that it had reached. */
struct progress {
    struct decoding text;
    size_t position;          /* the port's, for which all this holds */
    size_t marks[MOST_MARKS]; /* in the order in which their loops start */
    size_t inner_comments;
    struct lookahead start, end;
    size_t fault_offset;
    char fault[128]; /* empty, or the first thing found wrong */
};

/* A token in the making. Offsets count from the port's next byte. */
struct scan {
    struct vm *vm;
    struct piece *piece;
    struct progress *kept;
    value port; /* a root */
    struct token_syntax syntax;
    bool failed; /* from then on the input seems to end, and the outcome is thrown away */
    bool paused; /* it has failed only because the piece is over */
    enum token_kind kind;
    size_t length;
    size_t marks_used, work;
};

/* The mark for a loop that starts at *AT, which jumps there. */
static inline size_t *start_loop(struct scan *scan, size_t *at) {
    assert(scan->marks_used < MOST_MARKS);
    size_t *mark = &scan->kept->marks[scan->marks_used++];
    if (UNLIKELY(*mark > *at) && !scan->failed)
        *at = *mark;
    return mark;
}

/* Whether a loop that has reached AT may take another turn. */
static inline bool goes_on(struct scan *scan, size_t *mark, size_t at) {
    if (UNLIKELY(scan->failed))
        return false;
    *mark = at;
    if (LIKELY(++scan->work < VM_PIECE_WORK))
        return true;
    scan->failed = scan->paused = true;
    return false;
}

static void fault_at(struct scan *scan, size_t offset, const char *message) {
    struct progress *kept = scan->kept;
    if (kept->fault[0] != '\0' || scan->failed)
        return;
    kept->fault_offset = offset;
    (void)snprintf(kept->fault, sizeof kept->fault, "%s", message);
}

static const char *text_at(const struct scan *scan, size_t offset) {
    const struct port *port = as_port(scan->port);
    return (const char *)port_bytes(port) + port->start + offset;
}

/* Where the bytes from AT on stop BELONGING, or END. The port holds them. */
static size_t skip(struct scan *scan, size_t at, size_t end, bool (*belongs)(char)) {
    size_t *mark = start_loop(scan, &at);
    while (goes_on(scan, mark, at) && at < end && belongs(*text_at(scan, at)))
        at++;
    return at;
}

/* A fault whose message ends with the text from START to END. */
static void fault_in(struct scan *scan, size_t start, size_t end, const char *what) {
    char message[sizeof scan->kept->fault];
    int bytes = end - start < MOST_QUOTED_BYTES ? (int)(end - start) : MOST_QUOTED_BYTES;
    (void)snprintf(message, sizeof message, "%s %.*s", what, bytes, text_at(scan, start));
    fault_at(scan, start, message);
}

static int peek(struct scan *scan, size_t offset) {
    int byte = scan->failed ? INPUT_FAILED : input_peek_byte(scan->vm, as_port(scan->port), offset);
    scan->failed = byte == INPUT_FAILED;
    return scan->failed ? INPUT_END : byte;
}

/* The character after the token so far, or INPUT_END. */
static int32_t peek_char(struct scan *scan, size_t *bytes) {
    int32_t c = scan->failed ? INPUT_FAILED
                             : input_peek_char(scan->vm, as_port(scan->port), scan->length, bytes);
    scan->failed = c == INPUT_FAILED;
    return scan->failed ? INPUT_END : c;
}

static int32_t take(struct scan *scan, int32_t c, size_t bytes) {
    if (UNLIKELY(c == INPUT_MALFORMED)) {
        char message[64];
        (void)snprintf(message, sizeof message, INPUT_MALFORMED_FORMAT,
                       (uint8_t)*text_at(scan, scan->length));
        fault_at(scan, scan->length, message);
    }
    scan->length += bytes;
    return c;
}

static int32_t take_char(struct scan *scan) {
    size_t bytes = 0;
    int32_t c = peek_char(scan, &bytes);
    return take(scan, c, bytes);
}

/* The same inside a string or a comment. */
static int32_t take_text_char(struct scan *scan) {
    size_t bytes = 0;
    int32_t c = peek_char(scan, &bytes);
    return take(scan, c == INPUT_MALFORMED && scan->syntax.takes_any_text ? 0xfffd : c, bytes);
}

static bool take_if(struct scan *scan, int byte) {
    bool matches = peek(scan, scan->length) == byte;
    scan->length += matches;
    return matches;
}

/* Takes the printable ASCII before STOP that the port holds, as turns of a loop would. */
static void take_printable(struct scan *scan, int stop) {
    size_t held = port_held_bytes(as_port(scan->port)), at = scan->length;
    size_t end = size_min(held, at + size_sub_saturating(VM_PIECE_WORK - 1, scan->work));
    for (const char *text = at < end ? text_at(scan, 0) : ""; at < end; at++)
        if (text[at] < ' ' || text[at] > '~' || text[at] == stop)
            break;
    scan->work += at - scan->length;
    scan->length = at;
}

/* Stops before a line end or STOP. */
static void take_line(struct scan *scan, int stop) {
    for (size_t *mark = start_loop(scan, &scan->length); goes_on(scan, mark, scan->length);
         take_text_char(scan)) {
        take_printable(scan, stop);
        int byte = peek(scan, scan->length);
        if (byte == INPUT_END || byte == '\n' || byte == '\r' || byte == stop)
            return;
    }
}

static void check_constituent(struct scan *scan, uint32_t c) {
    char message[sizeof scan->kept->fault];
    if (c < ' ' || c == 0x7f)
        (void)snprintf(message, sizeof message, "unexpected control character U+%04X", c);
    else if (scan->syntax.is_source && !scan->syntax.takes_any_text &&
             notation_is_typographic_quote(c))
        (void)snprintf(message, sizeof message, "typographic quote U+%04X; use a plain %c", c,
                       c < 0x201c ? '\'' : '"');
    else
        return;
    fault_at(scan, scan->length, message);
}

static bool is_delimiter(const struct scan *scan, uint32_t c) {
    return notation_is_delimiter(c) ||
           (scan->syntax.is_rackets && (c == '{' || c == '}' || c == '\''));
}

static bool folds_case(const struct scan *scan) {
    return scan->syntax.folds_case || as_port(scan->port)->folds_case;
}

static void take_word(struct scan *scan) {
    for (size_t *mark = start_loop(scan, &scan->length); goes_on(scan, mark, scan->length);) {
        size_t bytes = 0;
        int32_t c = peek_char(scan, &bytes);
        if (c < 'a' || c > 'z') {
            if (c == INPUT_END || (c >= 0 && is_delimiter(scan, (uint32_t)c)))
                return;
            if (c >= 0)
                check_constituent(scan, (uint32_t)c);
        }
        take(scan, c, bytes);
    }
}

/* An earlier piece may have found a fault further on. */
static bool is_sound(const struct scan *scan) {
    return !scan->failed &&
           (scan->kept->fault[0] == '\0' || scan->kept->fault_offset >= scan->length);
}

static bool token_is(const struct scan *scan, const char *word) {
    if (scan->length != strlen(word))
        return false;
    for (size_t i = 0; i < scan->length; i++) {
        char c = *text_at(scan, i);
        if ((c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c) != word[i])
            return false;
    }
    return true;
}

static value found(struct scan *scan, enum token_kind kind, value datum) {
    scan->kind = kind;
    return datum;
}

static value found_text(struct scan *scan, enum token_kind kind, size_t start, size_t end) {
    value buffer = as_port(scan->port)->buffer;
    ROOT(&scan->vm->heap, buffer);
    return found(scan, kind,
                 text_decode(scan->piece, &scan->kept->text, &buffer,
                             as_port(scan->port)->start + start, end - start, MALFORMED_REPLACED));
}

static int digit_value(char c) {
    int letter = (uint8_t)c | ('a' - 'A');
    return c >= '0' && c <= '9' ? c - '0' : letter >= 'a' ? letter - 'a' + 10 : INT_MAX;
}

static bool is_zero(char c) {
    return c == '0';
}

static bool is_hexadecimal(char c) {
    return digit_value(c) < 16;
}

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

static bool is_invisible(char c) {
    return (uint8_t)c <= ' ';
}

/* The number that the digits from START to END spell, or -1. */
static int64_t digits_value(struct scan *scan, size_t start, size_t end, int radix) {
    int64_t number = 0;
    size_t at = end - start > MOST_FIXNUM_DIGITS ? skip(scan, start, end, is_zero) : start;
    for (; at < end && !scan->failed; at++) {
        int digit = digit_value(*text_at(scan, at));
        if (digit >= radix || number > (FIXNUM_MAX - digit) / radix)
            return -1;
        number = number * radix + digit;
    }
    return start < end ? number : -1;
}

static int32_t hexadecimal_char(struct scan *scan, size_t start, size_t end) {
    int64_t code = digits_value(scan, start, end, 16);
    return code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? -1 : (int32_t)code;
}

/* Strings and |symbols|. All of the text is in the buffer, and is valid, before it is decoded. */

static size_t line_end_bytes(const struct scan *scan, size_t at) {
    const char *text = text_at(scan, at);
    return text[0] == '\r' ? 1U + (text[1] == '\n') : text[0] == '\n';
}

/* The character whose code is the one to MOST digits at *AT, or -1. Moves past them. */
static int32_t decode_digits(struct scan *scan, size_t *at, size_t most, int radix) {
    size_t start = *at;
    while (*at - start < most && digit_value(*text_at(scan, *at)) < radix)
        ++*at;
    return radix == 16 ? hexadecimal_char(scan, start, *at)
                       : (int32_t)digits_value(scan, start, *at, radix);
}

/* The character for the escape of Racket's whose LETTER is just before *AT, or -1. */
static int32_t decode_rackets_escape(struct scan *scan, size_t *at, ucs4_t letter) {
    switch (letter) {
    case 'e':
        return 0x1b;
    case 'f':
        return '\f';
    case 'v':
        return '\v';
    case '\'':
        return '\'';
    case 'x':
        return decode_digits(scan, at, 2, 16);
    case 'u':
        return decode_digits(scan, at, 4, 16);
    case 'U':
        return decode_digits(scan, at, 8, 16);
    default:
        if (letter < '0' || letter > '7')
            return notation_escaped_char(letter);
        --*at;
        return decode_digits(scan, at, 3, 8);
    }
}

/* Decodes the escape at *AT and moves past it. Returns -1 if it stands for no character. */
static int32_t decode_escape(struct scan *scan, size_t *at) {
    size_t start = (*at)++;
    size_t line_end = skip(scan, *at, scan->length, is_space);
    if (line_end_bytes(scan, line_end) > 0) {
        *at = skip(scan, line_end + line_end_bytes(scan, line_end), scan->length, is_space);
        return -1;
    }
    ucs4_t letter;
    *at += (size_t)u8_mbtouc(&letter, (const uint8_t *)text_at(scan, *at), scan->length - *at);
    if (scan->syntax.is_rackets || (letter != 'x' && letter != 'X')) {
        int32_t c = scan->syntax.is_rackets ? decode_rackets_escape(scan, at, letter)
                                            : notation_escaped_char(letter);
        if (c < 0)
            fault_in(scan, start, *at, "unknown escape");
        return c;
    }
    *at = skip(scan, *at, scan->length, is_hexadecimal);
    if (*text_at(scan, *at) != ';') {
        fault_in(scan, start, *at, "expected a semicolon after the escape");
        return -1;
    }
    int32_t c = hexadecimal_char(scan, start + 2, (*at)++);
    if (c < 0)
        fault_in(scan, start, *at, "no character has the code");
    return c;
}

/* Goes on measuring the text, or filling its string once there is one. False unless that ends. */
static bool decode_quoted(struct scan *scan) {
    struct decoding *state = &scan->kept->text;
    size_t first_mark = scan->marks_used;
    for (size_t at = size_max(state->done, 1); goes_on(scan, &state->done, at) && is_sound(scan);) {
        if (at >= scan->length - 1)
            return true;
        const uint8_t *text = (const uint8_t *)text_at(scan, at);
        ucs4_t c = '\n';
        if (text[0] == '\r' && *text_at(scan, 0) == '"') {
            at += line_end_bytes(scan, at);
        } else if (text[0] != '\\') {
            at += (size_t)u8_mbtouc(&c, text, scan->length - at);
        } else {
            int32_t escaped = decode_escape(scan, &at);
            while (!scan->failed && scan->marks_used > first_mark)
                scan->kept->marks[--scan->marks_used] = 0; /* for the next escape */
            if (escaped < 0 || scan->failed)
                continue;
            c = (ucs4_t)escaped;
        }
        state->is_wide |= c > STRING_MAX_NARROW;
        if (state->string != 0)
            string_put(state->string, state->filled++, c);
        else
            state->length++;
    }
    return false;
}

static value scan_quoted(struct scan *scan, int quote) {
    for (size_t *mark = start_loop(scan, &scan->length); goes_on(scan, mark, scan->length);) {
        int32_t c = take_text_char(scan);
        if (c == INPUT_END)
            fault_at(scan, 0, quote == '"' ? "unclosed string" : "unclosed |symbol|");
        if (c == INPUT_END || c == quote)
            break;
        if (c == '\\')
            take_char(scan);
    }
    struct decoding *state = &scan->kept->text;
    if (state->string == 0) {
        if (!is_sound(scan) || !decode_quoted(scan))
            return VALUE_FALSE;
        if (!text_allocate(scan->vm, &state->string, state->length, state->is_wide))
            return VALUE_FAILURE;
        state->done = 0;
    }
    decode_quoted(scan);
    return found(scan, quote == '"' ? TOKEN_STRING : TOKEN_SYMBOL, state->string);
}

/* Tokens that start with #. */

static value scan_block_comment(struct scan *scan) {
    size_t *inner = &scan->kept->inner_comments;
    for (size_t *mark = start_loop(scan, &scan->length); goes_on(scan, mark, scan->length);) {
        int32_t c = take_text_char(scan);
        if (c == INPUT_END) {
            fault_at(scan, 0, "unclosed #| comment");
            break;
        }
        if (c == '#' && take_if(scan, '|')) {
            ++*inner;
        } else if (c == '|' && take_if(scan, '#')) {
            if (*inner == 0)
                break;
            --*inner;
        }
    }
    return found(scan, TOKEN_NOTHING, VALUE_FALSE);
}

static value scan_char(struct scan *scan) {
    size_t start = scan->length;
    int32_t c = take_char(scan);
    size_t after_first = scan->length;
    if (c == INPUT_END)
        fault_at(scan, 0, "expected a character after #\\");
    else if (c >= 0 && !is_delimiter(scan, (uint32_t)c))
        take_word(scan);
    if (is_sound(scan) && scan->length > after_first) {
        c = c == 'x' || c == 'X'
                ? hexadecimal_char(scan, after_first, scan->length)
                : notation_named_char(text_at(scan, start), scan->length - start, folds_case(scan));
        if (c < 0)
            return found_text(scan, TOKEN_HASH_WORD, 0, scan->length);
    }
    return found(scan, TOKEN_ATOM, char_of((uint32_t)c));
}

static value scan_language(struct scan *scan) {
    size_t start = scan->length;
    take_line(scan, ';');
    start = skip(scan, start, scan->length, is_invisible);
    size_t trimmed = 0, *mark = start_loop(scan, &trimmed);
    while (goes_on(scan, mark, trimmed) && start + trimmed < scan->length &&
           is_invisible(*text_at(scan, scan->length - trimmed - 1)))
        trimmed++;
    return is_sound(scan) ? found_text(scan, TOKEN_LANGUAGE, start, scan->length - trimmed)
                          : VALUE_FALSE;
}

static value scan_hash_word(struct scan *scan) {
    take_word(scan);
    if (!is_sound(scan))
        return VALUE_FALSE;
    if (token_is(scan, "#t") || token_is(scan, "#true"))
        return found(scan, TOKEN_ATOM, VALUE_TRUE);
    if (token_is(scan, "#f") || token_is(scan, "#false"))
        return found(scan, TOKEN_ATOM, VALUE_FALSE);
    if (token_is(scan, "#u8") && take_if(scan, '('))
        return found(scan, TOKEN_BYTEVECTOR, VALUE_FALSE);
    if (token_is(scan, "#!fold-case") || token_is(scan, "#!no-fold-case")) {
        as_port(scan->port)->folds_case = token_is(scan, "#!fold-case");
        return found(scan, as_port(scan->port)->folds_case ? TOKEN_NOTHING : TOKEN_NO_FOLD_CASE,
                     VALUE_FALSE);
    }
    bool may_declare = scan->syntax.is_source && !as_port(scan->port)->has_given_token;
    if (token_is(scan, "#lang") && may_declare)
        return scan_language(scan);
    if (token_is(scan, "#!r6rs"))
        return may_declare ? found_text(scan, TOKEN_LANGUAGE, 2, scan->length)
                           : found(scan, TOKEN_NOTHING, VALUE_FALSE);
    return found_text(scan, TOKEN_HASH_WORD, 0, scan->length);
}

static value scan_label(struct scan *scan) {
    size_t *mark = start_loop(scan, &scan->length);
    for (int byte; goes_on(scan, mark, scan->length) && (byte = peek(scan, scan->length)) >= '0' &&
                   byte <= '9';)
        scan->length++;
    int64_t number = digits_value(scan, 1, scan->length, 10);
    if (number >= 0 && take_if(scan, '='))
        return found(scan, TOKEN_LABEL, fixnum_of(number));
    if (number >= 0 && take_if(scan, '#'))
        return found(scan, TOKEN_REFERENCE, fixnum_of(number));
    return scan_hash_word(scan);
}

static bool is_at_head_of_source(const struct scan *scan) {
    return scan->syntax.is_source && as_port(scan->port)->line == 1 &&
           as_port(scan->port)->column == 1;
}

static value scan_hash(struct scan *scan) {
    if (take_if(scan, '('))
        return found(scan, TOKEN_VECTOR, VALUE_FALSE);
    if (take_if(scan, '&'))
        return found(scan, TOKEN_BOX, VALUE_FALSE);
    if (take_if(scan, ';'))
        return found(scan, TOKEN_DATUM_COMMENT, VALUE_FALSE);
    if (take_if(scan, '|'))
        return scan_block_comment(scan);
    if (take_if(scan, '\\'))
        return scan_char(scan);
    if (scan->syntax.is_rackets && (take_if(scan, '\'') || take_if(scan, '`')))
        return found_text(scan, TOKEN_HASH_WORD, 0, scan->length);
    if (scan->syntax.is_rackets && take_if(scan, ',')) {
        take_if(scan, '@');
        return found_text(scan, TOKEN_HASH_WORD, 0, scan->length);
    }
    if (!take_if(scan, '!'))
        return scan_label(scan);
    if (is_at_head_of_source(scan) && (take_if(scan, '/') || take_if(scan, ' '))) {
        take_line(scan, '\n');
        return found(scan, TOKEN_NOTHING, VALUE_FALSE);
    }
    return scan_hash_word(scan);
}

/* Everything else. */

/* R6RS's a\x20;b must not pass for a symbol and a comment. */
static void refuse_bare_escape(struct scan *scan) {
    size_t at = scan->length;
    while (at > 0 && scan->length - at < MOST_ESCAPE_DIGITS &&
           is_hexadecimal(*text_at(scan, at - 1)))
        at--;
    if (at >= 2 && at < scan->length && memcmp(text_at(scan, at - 2), "\\x", 2) == 0 &&
        peek(scan, scan->length) == ';')
        fault_in(scan, at - 2, scan->length + 1, "put the symbol between bars for the escape");
}

static value scan_word(struct scan *scan) {
    take_word(scan);
    if (is_sound(scan) && !scan->syntax.is_rackets)
        refuse_bare_escape(scan);
    if (!is_sound(scan))
        return VALUE_FALSE;
    const char *word = text_at(scan, 0);
    if (scan->length == 1 && word[0] == '.')
        return found(scan, '.', VALUE_FALSE);
    bool may_be_number = notation_may_be_number(word, scan->length);
    if (may_be_number && scan->length <= MOST_FIXNUM_DIGITS) {
        int64_t magnitude = digits_value(scan, word[0] == '-', scan->length, 10);
        if (magnitude >= 0)
            return found(scan, TOKEN_ATOM, fixnum_of(word[0] == '-' ? -magnitude : magnitude));
    }
    if (folds_case(scan))
        return found_text(scan, TOKEN_FOLDED_WORD, 0, scan->length);
    if (may_be_number)
        return found_text(scan, TOKEN_WORD, 0, scan->length);

    /* Interned here whether it is new or not, so that steps do not depend on the collector. */
    struct heap *heap = &scan->vm->heap;
    char name[256];
    if (scan->length > sizeof name)
        return found_text(scan, TOKEN_SYMBOL, 0, scan->length);
    memcpy(name, word, scan->length);
    return found(scan, TOKEN_ATOM, symbol_intern(heap, name, scan->length));
}

static bool starts_like_utf16(struct scan *scan) {
    int first = peek(scan, 0);
    if (first == INPUT_END || first == '\n')
        return false;
    int second = peek(scan, 1);
    return (first == 0xff && second == 0xfe) || (first == 0xfe && second == 0xff) ||
           (first == 0) != (second == 0);
}

/* False if there may be more. */
static bool skip_blanks(struct scan *scan) {
    for (size_t i = 0; i < MOST_BLANKS; i++) {
        size_t bytes = 0;
        int32_t c = peek_char(scan, &bytes);
        if (c == BYTE_ORDER_MARK)
            input_consume_mark(as_port(scan->port), bytes);
        else if (c >= 0 && notation_is_blank((uint32_t)c))
            input_consume(as_port(scan->port), bytes);
        else
            return true;
    }
    vm_count_work(scan->vm, MOST_BLANKS);
    return false;
}

static value scan_token(struct scan *scan) {
    if (is_at_head_of_source(scan) && starts_like_utf16(scan)) {
        fault_at(scan, 0, "the text is in UTF-16; save it as UTF-8");
        scan->length = port_held_bytes(as_port(scan->port));
        return VALUE_FALSE;
    }
    if (!skip_blanks(scan))
        return found(scan, TOKEN_NOTHING, VALUE_FALSE);
    scan->kept->position = input_position(as_port(scan->port));
    int first = peek(scan, 0);
    if (first == INPUT_END)
        return found(scan, TOKEN_END, VALUE_FALSE);
    scan->length = 1;
    switch (first) {
    case '(':
    case ')':
    case '[':
    case ']':
    case '\'':
    case '`':
        return found(scan, first, VALUE_FALSE);
    case ',':
        return found(scan, take_if(scan, '@') ? TOKEN_UNQUOTE_SPLICING : ',', VALUE_FALSE);
    case ';':
        take_line(scan, '\n');
        return found(scan, TOKEN_NOTHING, VALUE_FALSE);
    case '"':
    case '|':
        return scan_quoted(scan, first);
    case '#':
        return scan_hash(scan);
    case '{':
    case '}':
        if (scan->syntax.is_rackets)
            return found(scan, first, VALUE_FALSE);
        break;
    default:
        break;
    }
    scan->length = 0;
    return scan_word(scan);
}

value token_read(struct vm *vm, value port, struct token_syntax syntax, struct token *token) {
    struct progress kept = {0};
    PIECE(kept, 1);
    if (piece_is_resumed(vm) && kept.position != input_position(as_port(port)))
        kept = (struct progress){0};
    kept.position = input_position(as_port(port));
    struct scan scan = {.vm = vm, .piece = &piece, .kept = &kept, .port = port, .syntax = syntax};
    ROOT_SLOTS(&vm->heap, root, &scan.port, 1);
    value datum = scan_token(&scan);
    if (scan.failed && !scan.paused)
        return VALUE_FAILURE; /* if it is waiting, it will do this work again */
    vm_count_work(vm, scan.work);
    if (scan.paused)
        return piece_next(&piece);
    if (kept.fault[0] != '\0' && !is_failure(datum))
        datum = found(&scan, TOKEN_FAULT, string_from_c(&vm->heap, kept.fault));
    if (is_failure(datum))
        return datum;

    struct port *source = as_port(scan.port);
    if (LIKELY(scan.length < VM_PIECE_WORK && kept.fault_offset == 0)) {
        *token = (struct token){scan.kind, source->line, source->column};
        input_consume(source, scan.length);
    } else if (input_look_on(&piece, source, &kept.start, kept.fault_offset) &&
               input_look_on(&piece, source, &kept.end, scan.length)) {
        *token = (struct token){scan.kind, kept.start.line, kept.start.column};
        input_catch_up(source, &kept.end);
    } else {
        return piece_next(&piece);
    }
    if (scan.kind == TOKEN_END)
        input_consume_end(source);
    source->has_given_token |= scan.kind != TOKEN_NOTHING && scan.kind != TOKEN_NO_FOLD_CASE;
    return datum;
}
