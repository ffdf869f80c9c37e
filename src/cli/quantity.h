/* quantity.h: the sizes, times and counts that flags take. */
#ifndef TALLY_CLI_QUANTITY_H
#define TALLY_CLI_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum quantity { QUANTITY_BYTES, QUANTITY_NANOSECONDS, QUANTITY_COUNT };

/* Reads all of TEXT, such as "1.5G", "250ms" or "none", which is TALLY_UNLIMITED. */
bool quantity_parse(enum quantity quantity, const char *text, uint64_t *amount);

/* What quantity_parse accepts, for a message. */
const char *quantity_description(enum quantity quantity);

/* "SIZE", "TIME" or "N". */
const char *quantity_placeholder(enum quantity quantity);

/* Writes what quantity_parse would read as AMOUNT, which is whole mebibytes or seconds. */
void quantity_print(FILE *stream, enum quantity quantity, uint64_t amount);

#endif
