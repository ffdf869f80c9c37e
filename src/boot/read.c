/* read.c: a reader for the plain ASCII syntax that src/scheme/ is written in. */
#include "boot/boot.h"
#include "data/symbol.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define LONGEST_TOKEN 1024

struct reader {
    struct boot *boot;
    struct heap *heap;
    FILE *in;
    value file;
    int next;
    size_t line, column; /* of `next` */
};

static int advance(struct reader *reader) {
    int c = reader->next;
    reader->line += c == '\n';
    reader->column = c == '\n' ? 1 : reader->column + 1;
    reader->next = getc(reader->in);
    return c;
}

static value pair_at(struct reader *reader, size_t position, value first, value rest) {
    return boot_checked(literal_pair_new(reader->heap, first, rest, reader->file, position));
}

static size_t here(const struct reader *reader) {
    return position_of(reader->line, reader->column);
}

static _Noreturn void fail(struct reader *reader, size_t position, const char *message) {
    boot_fail(pair_at(reader, position, VALUE_FALSE, VALUE_FALSE), message, VALUE_ABSENT);
}

static void skip_blanks(struct reader *reader) {
    while (isspace(reader->next) || reader->next == ';')
        if (advance(reader) == ';')
            while (reader->next != '\n' && reader->next != EOF)
                advance(reader);
}

static void read_token(struct reader *reader, char *token) {
    size_t length = 0;
    do {
        if (length == LONGEST_TOKEN - 1)
            fail(reader, here(reader), "this name is too long");
        token[length++] = (char)advance(reader);
    } while (reader->next != EOF && !isspace(reader->next) && !strchr("()\";", reader->next));
    token[length] = '\0';
}

static value read_datum(struct reader *reader);

/* Reads up to CLOSER. A dot is read as VALUE_ABSENT. */
static value read_list(struct reader *reader, size_t position, int closer) {
    value list = VALUE_NULL;
    for (value *end = &list;; end = &as_pair(*end)->cdr) {
        skip_blanks(reader);
        if (reader->next == closer)
            break;
        if (reader->next == EOF)
            fail(reader, position, "this list is not closed");
        size_t item_position = list == VALUE_NULL ? position : here(reader);
        value item = read_datum(reader);
        if (item == VALUE_ABSENT) {
            *end = read_datum(reader);
            skip_blanks(reader);
            break;
        }
        *end = pair_at(reader, item_position, item, VALUE_NULL);
    }
    if (advance(reader) != closer)
        fail(reader, position, "this list has more than one item after its dot");
    return list;
}

static char read_escape(struct reader *reader) {
    static const char letters[] = "abtnr\"\\|";
    static const char meanings[] = "\a\b\t\n\r\"\\|";
    const char *letter = strchr(letters, advance(reader));
    if (letter == NULL)
        fail(reader, here(reader), "this escape is not known at build time");
    return meanings[letter - letters];
}

static value read_string(struct reader *reader, size_t position) {
    char text[LONGEST_TOKEN * 8];
    size_t length = 0;
    for (int c = advance(reader); c != '"'; c = advance(reader)) {
        if (c == EOF || length == sizeof text)
            fail(reader, position, "this string is not closed");
        if (c != '\\') {
            text[length++] = (char)c;
        } else if (reader->next != '\n') {
            text[length++] = read_escape(reader);
        } else {
            do
                advance(reader);
            while (reader->next == ' ');
        }
    }
    value string = boot_checked(string_from_utf8(reader->heap, text, length));
    object_make_immutable(string);
    return string;
}

static value read_char(struct reader *reader, size_t position) {
    static const struct {
        const char *name;
        char meaning;
    } names[] = {{"space", ' '},      {"newline", '\n'}, {"tab", '\t'},
                 {"return", '\r'},    {"null", '\0'},    {"alarm", '\a'},
                 {"backspace", '\b'}, {"delete", 0x7f},  {"escape", 0x1b}};
    char token[LONGEST_TOKEN];
    read_token(reader, token);
    if (token[1] == '\0')
        return char_of((uint8_t)token[0]);
    if (token[0] == 'x')
        return char_of((uint32_t)strtoul(token + 1, NULL, 16));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(token, names[i].name) == 0)
            return char_of((uint8_t)names[i].meaning);
    fail(reader, position, "this character is not known");
}

static value read_vector(struct reader *reader, size_t position) {
    value items = read_list(reader, position, ')');
    size_t length = 0;
    for (value rest = items; rest != VALUE_NULL; rest = cdr(rest))
        length++;
    value vector = boot_checked(vector_new(reader->heap, length, VALUE_FALSE));
    for (size_t i = 0; i < length; i++, items = cdr(items))
        as_vector(vector)->items[i] = car(items);
    object_make_immutable(vector);
    return vector;
}

static value read_hash(struct reader *reader, size_t position) {
    if (reader->next == '(' || reader->next == '\\')
        return advance(reader) == '(' ? read_vector(reader, position) : read_char(reader, position);
    char token[1 + LONGEST_TOKEN] = "#";
    read_token(reader, token + 1);
    if (token[1] == '%')
        return boot_checked(symbol_from_c(reader->heap, token));
    if (token[1] == 'x')
        return fixnum_of(strtoll(token + 2, NULL, 16));
    if (token[1] != 't' && token[1] != 'f')
        fail(reader, position, "this # syntax is not known at build time");
    return boolean_of(token[1] == 't');
}

static value read_atom(struct reader *reader, size_t position) {
    char token[LONGEST_TOKEN];
    read_token(reader, token);
    if (strcmp(token, ".") == 0)
        return VALUE_ABSENT;
    char *end;
    long long integer = strtoll(token, &end, 10);
    if (*end == '\0' && !fixnum_fits(integer))
        fail(reader, position, "this integer is not a fixnum");
    if (*end == '\0')
        return fixnum_of(integer);
    double real = strtod(token, &end);
    if (*end == '\0' && isfinite(real))
        return boot_checked(flonum_new(reader->heap, real));
    if (!isfinite(real) && strcmp(end, ".0") == 0)
        return boot_checked(flonum_new(reader->heap, real));
    return boot_symbol(reader->boot, token);
}

static value read_quotation(struct reader *reader, size_t position, const char *keyword) {
    value rest = pair_at(reader, position, read_datum(reader), VALUE_NULL);
    return pair_at(reader, position, boot_symbol(reader->boot, keyword), rest);
}

static value read_datum(struct reader *reader) {
    skip_blanks(reader);
    size_t position = here(reader);
    if (reader->next == EOF || reader->next == ')')
        fail(reader, position, "a datum is missing, or a parenthesis is closed twice");
    if (!strchr("(\"#'`,", reader->next))
        return read_atom(reader, position);
    switch (advance(reader)) {
    case '(':
        return read_list(reader, position, ')');
    case '"':
        return read_string(reader, position);
    case '#':
        return read_hash(reader, position);
    case '\'':
        return read_quotation(reader, position, "quote");
    case '`':
        return read_quotation(reader, position, "quasiquote");
    default:
        if (reader->next != '@')
            return read_quotation(reader, position, "unquote");
        advance(reader);
        return read_quotation(reader, position, "unquote-splicing");
    }
}

value boot_read_file(struct boot *boot, const char *directory, const char *name) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s", directory, name);
    struct reader reader = {.boot = boot, .heap = &boot->vm.heap, .line = 1};
    reader.file = boot_checked(string_from_c(reader.heap, name));
    reader.in = fopen(path, "r");
    if (reader.in == NULL)
        boot_fail(VALUE_FALSE, "cannot open", reader.file);
    advance(&reader);
    value forms = read_list(&reader, here(&reader), EOF);
    (void)fclose(reader.in);
    return forms;
}
