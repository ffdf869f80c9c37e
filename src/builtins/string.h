/* string.h: what the primitives on strings share. A wide string may hold only narrow characters,
 * so nothing that a program can see, but for memory and steps, depends on a string's width. */
#ifndef TALLY_BUILTINS_STRING_H
#define TALLY_BUILTINS_STRING_H

#include "builtins/arguments.h"
#include "builtins/char.h"
#include "vm/text.h"

/* As memcmp, which takes longer to start than most comparisons take to end. */
static inline int bytes_compare(const uint8_t *a, const uint8_t *b, size_t count) {
    enum { SHORT_BYTES = 8 };
    for (size_t i = 0; i < SHORT_BYTES; i++) {
        if (i == count)
            return 0;
        if (a[i] != b[i])
            return a[i] - b[i];
    }
    return memcmp(a, b, count);
}

/* By code points, with a prefix before what it starts. For strings that fit in a piece. */
enum ordering string_compare(value a, value b);

/* Gives out a string's characters in another case. Starts as zero. */
struct case_cursor {
    size_t done;
    uint32_t given, mapped; /* of the characters in `mapping` */
    uint32_t mapping[CHAR_MAPPING_ROOM];
};

/* Goes on comparing A and B after full case folding. 0 if the piece ends first. */
enum ordering string_compare_folded(struct piece *piece, struct case_cursor cursors[2], value a,
                                    value b);

/* The state of a conversion like those of vm/text.h. */
struct recasing {
    value string;
    struct case_cursor cursor;
    size_t length, filled;
    size_t passed[2]; /* before and after a sigma, in search of a letter */
    bool is_wide;
};

/* That RANGE of the rooted *STRING in the WANTED case. May collect. */
value string_recase(struct piece *piece, struct recasing *state, const value *string,
                    struct range range, enum letter_case wanted);

#endif
