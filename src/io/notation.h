/* notation.h: how characters and symbols are spelled, for both the reader and the printer. */
#ifndef TALLY_IO_NOTATION_H
#define TALLY_IO_NOTATION_H

#include "object/data.h"

/* The longest spelling of one character, with a NUL after it. */
#define NOTATION_MAX_BYTES 16

/* These spell C at OUT, and return how many bytes that took. */

/* Between two of QUOTE, in a string or a |symbol|. If QUOTE is 0, nothing is escaped. */
size_t notation_of_element(uint32_t c, char quote, char *out);

/* As a datum, such as #\space. */
size_t notation_of_char(uint32_t c, char *out);

/* The character with that name, such as "space", or -1. */
int32_t notation_named_char(const char *name, size_t bytes, bool fold_case);

/* The character for which a backslash and then LETTER stand, or -1. */
int32_t notation_escaped_char(uint32_t letter);

bool notation_is_blank(uint32_t c);

/* Whether C ends a symbol or a number. */
bool notation_is_delimiter(uint32_t c);

bool notation_is_typographic_quote(uint32_t c);

/* False only if the word is certainly not a number. It does not start with #. */
bool notation_may_be_number(const char *word, size_t bytes);

/* Whether the symbol must be written between vertical lines to be read back, as far as the bytes of
 * its name from START to END tell. */
bool notation_needs_bars(value symbol, size_t start, size_t end);

#endif
