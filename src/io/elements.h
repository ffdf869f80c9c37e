/* elements.h: the reader's fast path, which reads a run of a list's elements in one call.
 * - It knows lists, abbreviations, line comments, and the commonest atoms in ASCII. It stops before
 *   any other token, and before the list's own end, so it has no errors to report.
 * - Where it stops, and its steps, depend on the text and not on how that arrives. */
#ifndef TALLY_IO_ELEMENTS_H
#define TALLY_IO_ELEMENTS_H

#include "io/token.h"

/* A list that is being read. */
struct open_list {
    value holder; /* a pair whose car is the list */
    value last;   /* its last pair so far, or #f */
    struct token opener;
};

/* Adds to LIST from PORT, which is as for token_read. Source is from FILE. Returns a pair of LIST's
 * new last pair and the lists inside it that are still open, innermost first. Each of those is
 * #(holder last token-kind line column). This has the call's PIECE. May collect. */
value elements_read(struct vm *vm, value port, struct token_syntax syntax, value file,
                    struct open_list list);

#endif
