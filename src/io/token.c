#include "io/token.h"

#include "data/symbol.h"
#include "io/input.h"
#include "io/notation.h"

#include <stdio.h>
#include <unistr.h>

#define MOST_BLANKS 1024
#define MOST_FIXNUM_DIGITS 18
#define MOST_QUOTED_BYTES 40

/* A token in the making. Offsets count from the port's next byte. */
struct scan {
    struct vm *vm;
    value port; /* a root */
    bool is_source;
    bool failed; /* from then on the input seems to end, and the outcome is thrown away */
    enum token_kind kind;
    size_t length;
    size_t fault_offset;
    char fault[128]; /* empty, or the first thing found wrong */
};

static void fault_at(struct scan *scan, size_t offset, const char *message) {
    if (scan->fault[0] != '\0')
        return;
    scan->fault_offset = offset;
    (void)snprintf(scan->fault, sizeof scan->fault, "%s", message);
}

static const char *text_at(const struct scan *scan, size_t offset) {
    const struct port *port = as_port(scan->port);
    return (const char *)port_bytes(port) + port->start + offset;
}

/* A fault whose message ends with the text from START to END. */
static void fault_in(struct scan *scan, size_t start, size_t end, const char *what) {
    char message[sizeof scan->fault];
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

static bool take_if(struct scan *scan, int byte) {
    bool matches = peek(scan, scan->length) == byte;
    scan->length += matches;
    return matches;
}

/* Stops before a line end or STOP. */
static void take_line(struct scan *scan, int stop) {
    for (int byte; (byte = peek(scan, scan->length)) != INPUT_END; take_char(scan))
        if (byte == '\n' || byte == '\r' || byte == stop)
            return;
}

static void check_constituent(struct scan *scan, uint32_t c) {
    char message[sizeof scan->fault];
    if (c < ' ' || c == 0x7f)
        (void)snprintf(message, sizeof message, "unexpected control character U+%04X", c);
    else if (scan->is_source && notation_is_typographic_quote(c))
        (void)snprintf(message, sizeof message, "typographic quote U+%04X; use a plain %c", c,
                       c < 0x201c ? '\'' : '"');
    else
        return;
    fault_at(scan, scan->length, message);
}

static void take_word(struct scan *scan) {
    for (;;) {
        size_t bytes = 0;
        int32_t c = peek_char(scan, &bytes);
        if (c < 'a' || c > 'z') {
            if (c == INPUT_END || (c >= 0 && notation_is_delimiter((uint32_t)c)))
                return;
            if (c >= 0)
                check_constituent(scan, (uint32_t)c);
        }
        take(scan, c, bytes);
    }
}

static bool is_sound(const struct scan *scan) {
    return !scan->failed && scan->fault[0] == '\0';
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
    const struct port *port = as_port(scan->port);
    scan->kind = kind;
    return string_from_bytevector(&scan->vm->heap, port->buffer, port->start + start,
                                  port->start + end);
}

/* The number that the digits from START to END spell, or -1. */
static int64_t digits_value(const struct scan *scan, size_t start, size_t end, int radix) {
    int64_t number = 0;
    for (size_t at = start; at < end; at++) {
        int c = (uint8_t)*text_at(scan, at);
        int letter = c | ('a' - 'A');
        int digit = c >= '0' && c <= '9' ? c - '0' : letter >= 'a' ? letter - 'a' + 10 : radix;
        if (digit >= radix || number > (FIXNUM_MAX - digit) / radix)
            return -1;
        number = number * radix + digit;
    }
    return start < end ? number : -1;
}

static int32_t hexadecimal_char(const struct scan *scan, size_t start, size_t end) {
    int64_t code = digits_value(scan, start, end, 16);
    return code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? -1 : (int32_t)code;
}

/* Strings and |symbols|. All of the text is in the buffer, and is valid, before it is decoded. */

static size_t skip_spaces(const struct scan *scan, size_t at) {
    while (*text_at(scan, at) == ' ' || *text_at(scan, at) == '\t')
        at++;
    return at;
}

static size_t line_end_bytes(const struct scan *scan, size_t at) {
    const char *text = text_at(scan, at);
    return text[0] == '\r' ? 1U + (text[1] == '\n') : text[0] == '\n';
}

/* Decodes the escape at *AT and moves past it. Returns -1 if it stands for no character. */
static int32_t decode_escape(struct scan *scan, size_t *at) {
    size_t start = (*at)++;
    size_t line_end = skip_spaces(scan, *at);
    if (line_end_bytes(scan, line_end) > 0) {
        *at = skip_spaces(scan, line_end + line_end_bytes(scan, line_end));
        return -1;
    }
    ucs4_t letter;
    *at += (size_t)u8_mbtouc(&letter, (const uint8_t *)text_at(scan, *at), scan->length - *at);
    if (letter != 'x' && letter != 'X') {
        int32_t c = notation_escaped_char(letter);
        if (c < 0)
            fault_in(scan, start, *at, "unknown escape");
        return c;
    }
    while (digits_value(scan, *at, *at + 1, 16) >= 0)
        ++*at;
    if (*text_at(scan, *at) != ';') {
        fault_in(scan, start, *at, "expected a semicolon after the escape");
        return -1;
    }
    int32_t c = hexadecimal_char(scan, start + 2, (*at)++);
    if (c < 0)
        fault_in(scan, start, *at, "no character has the code");
    return c;
}

/* Returns the length. Fills STRING in, unless that is #f. */
static size_t decode_quoted(struct scan *scan, value string, bool *wide) {
    size_t length = 0;
    for (size_t at = 1; at < scan->length - 1;) {
        const uint8_t *text = (const uint8_t *)text_at(scan, at);
        ucs4_t c = '\n';
        if (text[0] == '\r' && *text_at(scan, 0) == '"') {
            at += line_end_bytes(scan, at);
        } else if (text[0] != '\\') {
            at += (size_t)u8_mbtouc(&c, text, scan->length - at);
        } else {
            int32_t escaped = decode_escape(scan, &at);
            if (escaped < 0)
                continue;
            c = (ucs4_t)escaped;
        }
        *wide |= c > STRING_MAX_NARROW;
        if (string != VALUE_FALSE && string_is_wide(string))
            string_wide_chars(string)[length] = c;
        else if (string != VALUE_FALSE)
            as_string(string)->narrow[length] = (uint8_t)c;
        length++;
    }
    return length;
}

static value scan_quoted(struct scan *scan, int quote) {
    for (int32_t c; (c = take_char(scan)) != quote;) {
        if (c == INPUT_END) {
            fault_at(scan, 0, quote == '"' ? "unclosed string" : "unclosed |symbol|");
            break;
        }
        if (c == '\\')
            take_char(scan);
    }
    bool wide = false;
    size_t length = is_sound(scan) ? decode_quoted(scan, VALUE_FALSE, &wide) : 0;
    if (!is_sound(scan))
        return VALUE_FALSE;
    value string = string_new(&scan->vm->heap, length, wide);
    if (!is_failure(string))
        decode_quoted(scan, string, &wide);
    return found(scan, quote == '"' ? TOKEN_STRING : TOKEN_SYMBOL, string);
}

/* Tokens that start with #. */

static value scan_block_comment(struct scan *scan) {
    for (size_t depth = 1; depth > 0;) {
        int32_t c = take_char(scan);
        if (c == INPUT_END) {
            fault_at(scan, 0, "unclosed #| comment");
            break;
        }
        if (c == '|' && take_if(scan, '#'))
            depth--;
        else if (c == '#' && take_if(scan, '|'))
            depth++;
    }
    return found(scan, TOKEN_NOTHING, VALUE_FALSE);
}

static value scan_char(struct scan *scan) {
    size_t start = scan->length;
    int32_t c = take_char(scan);
    size_t after_first = scan->length;
    if (c == INPUT_END)
        fault_at(scan, 0, "expected a character after #\\");
    else if (c >= 0 && !notation_is_delimiter((uint32_t)c))
        take_word(scan);
    if (is_sound(scan) && scan->length > after_first) {
        c = c == 'x' || c == 'X' ? hexadecimal_char(scan, after_first, scan->length)
                                 : notation_named_char(text_at(scan, start), scan->length - start,
                                                       as_port(scan->port)->folds_case);
        if (c < 0)
            fault_in(scan, 0, scan->length, "unknown character");
    }
    return found(scan, TOKEN_ATOM, char_of((uint32_t)c));
}

static value scan_language(struct scan *scan) {
    size_t start = scan->length;
    take_line(scan, ';');
    size_t end = scan->length;
    while (start < end && (uint8_t)*text_at(scan, start) <= ' ')
        start++;
    while (start < end && (uint8_t)*text_at(scan, end - 1) <= ' ')
        end--;
    return is_sound(scan) ? found_text(scan, TOKEN_LANGUAGE, start, end) : VALUE_FALSE;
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
        return found(scan, TOKEN_NOTHING, VALUE_FALSE);
    }
    if (token_is(scan, "#lang") && scan->is_source && !as_port(scan->port)->has_given_token)
        return scan_language(scan);
    if (token_is(scan, "#reader") && scan->is_source)
        fault_at(scan, 0,
                 "#reader is not supported; in DrRacket, choose #lang r5rs, r7rs or sicp, and use "
                 "Save Definitions As Text");
    return found_text(scan, TOKEN_HASH_WORD, 0, scan->length);
}

static value scan_label(struct scan *scan) {
    for (int byte; (byte = peek(scan, scan->length)) >= '0' && byte <= '9';)
        scan->length++;
    int64_t number = digits_value(scan, 1, scan->length, 10);
    if (number >= 0 && take_if(scan, '='))
        return found(scan, TOKEN_LABEL, fixnum_of(number));
    if (number >= 0 && take_if(scan, '#'))
        return found(scan, TOKEN_REFERENCE, fixnum_of(number));
    return scan_hash_word(scan);
}

static bool is_at_head_of_source(const struct scan *scan) {
    return scan->is_source && as_port(scan->port)->line == 1 && as_port(scan->port)->column == 1;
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
    if (!take_if(scan, '!'))
        return scan_label(scan);
    if (is_at_head_of_source(scan) && (take_if(scan, '/') || take_if(scan, ' '))) {
        take_line(scan, '\n');
        return found(scan, TOKEN_NOTHING, VALUE_FALSE);
    }
    return scan_hash_word(scan);
}

/* Everything else. */

static value scan_word(struct scan *scan) {
    take_word(scan);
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
    if (as_port(scan->port)->folds_case)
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
    default:
        scan->length = 0;
        return scan_word(scan);
    }
}

value token_read(struct vm *vm, value port, bool is_source, struct token *token) {
    struct scan scan = {.vm = vm, .port = port, .is_source = is_source};
    ROOT_SLOTS(&vm->heap, root, &scan.port, 1);
    value datum = scan_token(&scan);
    if (scan.failed)
        return VALUE_FAILURE;
    if (scan.fault[0] != '\0')
        datum = found(&scan, TOKEN_FAULT, string_from_c(&vm->heap, scan.fault));
    if (is_failure(datum))
        return datum;

    struct port *source = as_port(scan.port);
    input_consume(source, scan.fault_offset);
    *token = (struct token){scan.kind, source->line, source->column};
    input_consume(source, scan.length - scan.fault_offset);
    if (scan.kind == TOKEN_END)
        input_consume_end(source);
    source->has_given_token |= scan.kind != TOKEN_NOTHING;
    vm_count_work(vm, scan.length);
    return datum;
}
