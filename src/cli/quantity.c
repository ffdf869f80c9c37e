#include "quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <tally/tally.h>

#define KIB UINT64_C(1024)
#define SECOND UINT64_C(1000000000)

struct unit {
    const char *name;
    uint64_t scale;
};

static const struct unit byte_units[] = {
    {"", 1},          {"B", 1},          {"K", KIB},         {"KB", KIB},
    {"KiB", KIB},     {"M", KIB << 10},  {"MB", KIB << 10},  {"MiB", KIB << 10},
    {"G", KIB << 20}, {"GB", KIB << 20}, {"GiB", KIB << 20}, {NULL, 0},
};
static const struct unit time_units[] = {
    {"", SECOND}, {"ms", SECOND / 1000}, {"s", SECOND}, {"m", 60 * SECOND}, {NULL, 0},
};
static const struct unit count_units[] = {{"", 1}, {NULL, 0}};

static const struct {
    const struct unit *units;
    const char *description;
} quantities[] = {
    [QUANTITY_BYTES] = {byte_units, "a size, such as 65536, 64M or 1.5G"},
    [QUANTITY_NANOSECONDS] = {time_units, "a time, such as 2, 250ms, 1.5s or 5m"},
    [QUANTITY_COUNT] = {count_units, "a whole number"},
};

const char *quantity_description(enum quantity quantity) {
    return quantities[quantity].description;
}

/* In any case. strcasecmp would follow the REPL's locale, in which I may not be a capital i. */
static bool is_named(const struct unit *unit, const char *name) {
    size_t at = 0;
    while (unit->name[at] != '\0' && (unit->name[at] | ('a' - 'A')) == (name[at] | ('a' - 'A')))
        at++;
    return unit->name[at] == '\0' && name[at] == '\0';
}

/* 0 if there is no such unit. */
static uint64_t scale_of(const struct unit *units, const char *name) {
    while (units->name != NULL && !is_named(units, name))
        units++;
    return units->scale;
}

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (isdigit((unsigned char)text[count]))
        count++;
    return count;
}

bool quantity_parse(enum quantity quantity, const char *text, uint64_t *amount) {
    if (strcmp(text, "none") == 0) {
        *amount = TALLY_UNLIMITED;
        return true;
    }
    size_t whole_digits = count_digits(text);
    bool has_point = text[whole_digits] == '.';
    const char *fraction = text + whole_digits + has_point;
    size_t fraction_digits = count_digits(fraction);
    uint64_t scale = scale_of(quantities[quantity].units, fraction + fraction_digits);
    if (whole_digits + fraction_digits == 0 || scale == 0 || (has_point && scale == 1))
        return false;

    uint64_t whole = 0;
    for (size_t i = 0; i < whole_digits; i++)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, (uint64_t)(text[i] - '0'), &whole))
            return false;
    uint64_t part = 0;
    for (size_t i = fraction_digits; i > 0; i--)
        part = (part + (uint64_t)(fraction[i - 1] - '0') * scale) / 10;
    return !__builtin_mul_overflow(whole, scale, amount) &&
           !__builtin_add_overflow(*amount, part, amount);
}

const char *quantity_placeholder(enum quantity quantity) {
    return quantity == QUANTITY_BYTES ? "SIZE" : quantity == QUANTITY_NANOSECONDS ? "TIME" : "N";
}

void quantity_print(FILE *stream, enum quantity quantity, uint64_t amount) {
    if (amount == TALLY_UNLIMITED)
        fputs("none", stream);
    else if (quantity == QUANTITY_BYTES)
        fprintf(stream, "%" PRIu64 "M", amount >> 20);
    else if (quantity == QUANTITY_NANOSECONDS)
        fprintf(stream, "%" PRIu64 "s", amount / 1000000000);
    else
        fprintf(stream, "%" PRIu64, amount);
}
