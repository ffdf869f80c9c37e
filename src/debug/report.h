/* report.h: explains a charge, by the rules of reaching that `precise` uses.
 * Each function is an errand's (account/survey.h). It comes after a full collection, since only
 * that can tell which ephemerons hold. */
#ifndef TALLY_DEBUG_REPORT_H
#define TALLY_DEBUG_REPORT_H

#include "account/accounts.h"
#include "account/measure/census.h"

/* What a custodian and its descendants retain, largest first. Types with one name share a row. */
struct report_types {
    value custodian;
    size_t row_count;
    struct census_row rows[TYPE_COUNT];
};

void report_types(struct accounts *accounts, void *data);

#define REPORT_MOST_STEPS 64

/* A shortest chain of references from a custodian's roots to a target, from its end back to a root.
 * A step is a run of like objects. */
struct report_path {
    value custodian,
        target; /* the second in a weak box, which the search replaces by its content */
    value names[REPORT_MOST_STEPS]; /* of a variable, procedure or record type; or #f */
    size_t length;                  /* 0 if there is no chain */
    struct report_step {
        enum type type; /* TYPE_COUNT for the middle of a chain too long to describe */
        size_t count;
    } steps[REPORT_MOST_STEPS];
    bool is_refused; /* the asker has no room for the search */
};

#define REPORT_PATH_VALUES (2 + REPORT_MOST_STEPS)

void report_path(struct accounts *accounts, void *data);

#endif
