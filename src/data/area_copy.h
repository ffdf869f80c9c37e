/* area_copy.h: copies a datum into a new shared area. */
#ifndef TALLY_DATA_AREA_COPY_H
#define TALLY_DATA_AREA_COPY_H

#include "gc/area.h"

/* What area_copy tells besides its result. */
struct area_outcome {
    value culprit; /* what cannot be copied, or VALUE_ABSENT. It is not rooted. */
    size_t words;  /* a measure of the work, which depends on the datum alone */
};

/* A copy of DATUM in a new area, with its sharing and cycles. DATUM needs copying. Takes linear
 * time, and is charged for its memory first. May collect. */
value area_copy(struct heap *heap, value datum, struct area_outcome *outcome);

#endif
