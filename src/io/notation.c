#include "io/notation.h"

#include <stdio.h>
#include <unictype.h>
#include <unistr.h>

static const struct {
    char name[10];
    uint8_t code;
} char_names[] = {
    {"alarm", 0x07}, {"backspace", 0x08}, {"delete", 0x7f}, {"escape", 0x1b}, {"newline", 0x0a},
    {"null", 0x00},  {"return", 0x0d},    {"space", 0x20},  {"tab", 0x09},
};

static const struct {
    char letter;
    uint8_t code;
} escapes[] = {{'a', 0x07}, {'b', 0x08}, {'t', 0x09}, {'n', 0x0a}, {'r', 0x0d}, {'\\', '\\'}};

static bool is_visible(uint32_t c) {
    if (c < 0x80)
        return c > ' ' && c != 0x7f;
    return !uc_is_general_category_withtable(c, UC_CATEGORY_MASK_C | UC_CATEGORY_MASK_Z);
}

size_t notation_of_element(uint32_t c, char quote, char *out) {
    if (quote == 0 || c == ' ' || (is_visible(c) && c != '\\' && c != (uint32_t)quote))
        return (size_t)u8_uctomb((uint8_t *)out, c, NOTATION_MAX_BYTES);
    if (c == (uint32_t)quote)
        return (size_t)snprintf(out, NOTATION_MAX_BYTES, "\\%c", quote);
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (escapes[i].code == c)
            return (size_t)snprintf(out, NOTATION_MAX_BYTES, "\\%c", escapes[i].letter);
    return (size_t)snprintf(out, NOTATION_MAX_BYTES, "\\x%x;", c);
}

size_t notation_of_char(uint32_t c, char *out) {
    if (is_visible(c)) {
        out[0] = '#';
        out[1] = '\\';
        return 2 + notation_of_element(c, 0, out + 2);
    }
    for (size_t i = 0; i < COUNT_OF(char_names); i++)
        if (char_names[i].code == c)
            return (size_t)snprintf(out, NOTATION_MAX_BYTES, "#\\%.9s", char_names[i].name);
    return (size_t)snprintf(out, NOTATION_MAX_BYTES, "#\\x%x", c);
}

/* PREFIX is in lower case. The C library's comparison would depend on the host's locale. */
static bool starts_with(const char *word, size_t bytes, const char *prefix, bool fold_case) {
    for (size_t i = 0; prefix[i] != '\0'; i++) {
        if (i == bytes)
            return false;
        bool folds = fold_case && word[i] >= 'A' && word[i] <= 'Z';
        if (word[i] + (folds ? 'a' - 'A' : 0) != prefix[i])
            return false;
    }
    return true;
}

int32_t notation_named_char(const char *name, size_t bytes, bool fold_case) {
    for (size_t i = 0; i < COUNT_OF(char_names); i++)
        if (strlen(char_names[i].name) == bytes &&
            starts_with(name, bytes, char_names[i].name, fold_case))
            return char_names[i].code;
    return -1;
}

int32_t notation_escaped_char(uint32_t letter) {
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if ((uint32_t)escapes[i].letter == letter)
            return escapes[i].code;
    return letter == '"' || letter == '|' ? (int32_t)letter : -1;
}

bool notation_is_blank(uint32_t c) {
    return c < 0x80 ? c == ' ' || (c >= '\t' && c <= '\r') : uc_is_property_white_space(c);
}

bool notation_is_delimiter(uint32_t c) {
    switch (c) {
    case '(':
    case ')':
    case '[':
    case ']':
    case '"':
    case ';':
    case '|':
    case ',':
    case '`':
        return true;
    default:
        return notation_is_blank(c);
    }
}

bool notation_is_typographic_quote(uint32_t c) {
    return c >= 0x2018 && c <= 0x201f;
}

bool notation_may_be_number(const char *word, size_t bytes) {
    size_t at = 0;
    if (bytes > 1 && (word[0] == '+' || word[0] == '-')) {
        at++;
        if (starts_with(word + 1, bytes - 1, bytes == 2 ? "i" : "inf.0", true) ||
            starts_with(word + 1, bytes - 1, "nan.0", true))
            return true;
    }
    if (at < bytes && word[at] == '.')
        at++;
    return at < bytes && word[at] >= '0' && word[at] <= '9';
}

bool notation_needs_bars(value symbol, size_t start, size_t end) {
    const char *name = as_symbol(symbol)->name;
    size_t bytes = object_length(symbol);
    if (bytes == 0 || name[0] == '#' || (bytes == 1 && name[0] == '.') ||
        notation_may_be_number(name, bytes))
        return true;
    for (size_t at = start; at < end; at++) {
        uint8_t c = (uint8_t)name[at];
        if (c >= 0x80 || !is_visible(c) || notation_is_delimiter(c) || c == '\\' || c == '\'')
            return true;
    }
    return false;
}
