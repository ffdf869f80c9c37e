/* token.h: cuts text into the tokens of R7RS 7.1.1, for the reader in scheme/io/read.scm.
 * - A token is consumed whole or not at all, and so is a comment.
 * - A faulty token is consumed too, so that reading can go on after the error. */
#ifndef TALLY_IO_TOKEN_H
#define TALLY_IO_TOKEN_H

#include "io/port.h"

/* The reader knows these as characters. Each of ( ) [ ] { } . ' ` and , stands for itself. */
enum token_kind {
    TOKEN_NOTHING = ' ', /* a comment, a directive, or a long run of blanks */
    TOKEN_NO_FOLD_CASE = 'n',
    TOKEN_END = 'e',
    TOKEN_UNQUOTE_SPLICING = '@',
    TOKEN_VECTOR = 'v',
    TOKEN_BYTEVECTOR = 'b',
    TOKEN_BOX = '&',
    TOKEN_DATUM_COMMENT = ';',
    TOKEN_ATOM = 'a',      /* with the datum */
    TOKEN_LABEL = '=',     /* with its number */
    TOKEN_REFERENCE = '#', /* likewise */
    /* The rest come with a string. */
    TOKEN_STRING = '"',
    TOKEN_SYMBOL = 's',
    TOKEN_WORD = 'w',        /* a number, or else a symbol */
    TOKEN_FOLDED_WORD = 'f', /* the same under #!fold-case */
    TOKEN_HASH_WORD = 'h',   /* a number, a dialect's own syntax, or else an error */
    TOKEN_LANGUAGE = 'l',    /* what follows #lang */
    TOKEN_FAULT = '!',       /* what is wrong */
};

struct token {
    enum token_kind kind;
    size_t line, column; /* where it starts, or where the fault is */
};

struct token_syntax {
    bool is_source;      /* allows what may head a program */
    bool folds_case;     /* even if the port does not */
    bool is_rackets;     /* braces pair, a quote ends a word, and strings have Racket's escapes */
    bool takes_any_text; /* typographic quotes in words; malformed bytes in strings and comments */
};

/* Reads a token from PORT, which is open and is not a wrapper, and returns what comes with it. This
 * has the call's PIECE, and the primitive returns a failure. May collect. */
value token_read(struct vm *vm, value port, struct token_syntax syntax, struct token *token);

#endif
