/* census.h: what a trace has marked, by type. */
#ifndef TALLY_ACCOUNT_MEASURE_CENSUS_H
#define TALLY_ACCOUNT_MEASURE_CENSUS_H

#include "account/tree/stop.h"
#include "gc/trace.h"

struct census_row {
    enum type type;
    size_t count, bytes;
};

/* The first type that has the same name as the object at ADDRESS. */
enum type census_type_at(const value *address);

/* Fills in ROWS, largest first, from every pinned object but only one block in STRIDE. Polls. */
void census_count(const struct trace *trace, size_t stride, struct census_row rows[TYPE_COUNT]);

/* Of a large trace it reads only a sample, so it costs little beside the marking. Polls. */
struct census census_of(const struct trace *trace);

#endif
