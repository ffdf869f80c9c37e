/* area_copy.h: copies a datum into a new shared area, with its sharing and cycles. The datum needs
 * copying. The memory is charged before it is taken. */
#ifndef TALLY_COPY_AREA_COPY_H
#define TALLY_COPY_AREA_COPY_H

#include "gc/area.h"
#include "vm/vm.h"

/* What area_copy tells besides its result. */
struct area_outcome {
    value culprit; /* what cannot be copied, or VALUE_ABSENT. It is not rooted. */
    size_t words;  /* a measure of the work, which depends on the datum alone */
};

/* A copy of DATUM, or VALUE_ABSENT if that is more than one piece of work. May collect. */
value area_copy(struct heap *heap, value datum, struct area_outcome *outcome);

/* For a primitive: a copy of DATUM, of any size. If VALUE_FAILURE, the primitive returns that, and
 * may be called again to go on. May collect, and may raise. */
value area_share(struct vm *vm, value datum);

/* The same for what may hold procedures, records and cells too. Their instructions do not check
 * that these are mutable, so the caller vouches that nothing will assign them. */
value area_share_code(struct vm *vm, value library);

#endif
