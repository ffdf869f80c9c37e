/* report.h: explains a charge, by the rules of reaching that `precise` uses.
 * Each function starts with a full collection, since only that can tell which ephemerons hold. */
#ifndef TALLY_DEBUG_REPORT_H
#define TALLY_DEBUG_REPORT_H

#include "account/accounts.h"

struct report_row {
    enum type type;
    size_t count, bytes;
};

/* Fills ROWS with what CUSTODIAN and its descendants retain, largest first, and returns how many.
 * Types with one name share a row. */
size_t report_types(struct accounts *accounts, struct custodian *custodian,
                    struct report_row rows[static TYPE_COUNT]);

struct trace;

/* Starts an audit that has marked just what CUSTODIAN retains. End it with trace_end_audit. */
void report_begin_audit(struct accounts *accounts, struct trace *trace,
                        struct custodian *custodian);

#define REPORT_MOST_STEPS 64

/* A chain of references, from its end back to a root. A step is a run of like objects. */
struct report_path {
    size_t length;                  /* 0 if there is no chain */
    value names[REPORT_MOST_STEPS]; /* of a variable, procedure or record type; or #f */
    struct report_step {
        enum type type; /* TYPE_COUNT for the middle of a chain too long to describe */
        size_t count;
    } steps[REPORT_MOST_STEPS];
};

/* Finds a shortest chain from CUSTODIAN's roots to the object in TARGET, which is a root that does
 * not count as one. False if it is refused scratch memory. The names are not rooted. */
bool report_path(struct accounts *accounts, struct custodian *custodian, const value *target,
                 struct report_path *path);

#endif
