/* inlined.h: what code keeps of a call that was inlined, so that backtraces still show it.
 * The record is a run of the code's constants. A site in the inlined body names its last field, a
 * fixnum, in place of a file. */
#ifndef TALLY_OBJECT_INLINED_H
#define TALLY_OBJECT_INLINED_H

#include "object/code.h"

struct inlined {
    value name, file;               /* of the procedure */
    value call_file, call_position; /* the second as position_of gives it */
    /* A fixnum: the flags, and above them how many constants later the caller's record is. That is
     * 0 if the caller is the code's own procedure. */
    value link;
};

enum {
    INLINED_REPLACES_CALLER = 1, /* it was called in tail position */
    INLINED_IS_LEAVING = 2,      /* the site is a call in its own tail position */
    INLINED_FLAG_BITS = 2,
};

/* The constant that SITE, which has a position, names: a file, or the end of a record. */
static inline const value *site_source(const struct code *code, const struct site *site) {
    return code_constants(code) + code->constant_count - 1 - site->file;
}

/* The innermost inlined call that SITE is in, or NULL. */
static inline const struct inlined *site_inlined(const struct code *code, const struct site *site) {
    return site->line != 0 && is_fixnum(*site_source(code, site))
               ? (const struct inlined *)(site_source(code, site) + 1) - 1
               : NULL;
}

static inline bool inlined_has(const struct inlined *inlined, int flag) {
    return (fixnum_value(inlined->link) & flag) != 0;
}

/* NULL if the caller is the code's own procedure. */
static inline const struct inlined *inlined_caller(const struct inlined *inlined) {
    int64_t distance = fixnum_value(inlined->link) >> INLINED_FLAG_BITS;
    return distance != 0 ? (const struct inlined *)((const value *)inlined + distance) : NULL;
}

#endif
