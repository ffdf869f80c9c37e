/* gmp_memory.h: gives GMP memory that was obtained beforehand, as it aborts if it is refused any.
 * - GMP has one set of allocation functions for the whole process, and the host may use it too.
 *   Those here serve only a thread that is between region_enter and region_leave. They pass every
 *   other request to the functions that they replaced, which are put back when the last VM closes.
 * - If the host sets functions of its own meanwhile, those serve Tally too, and stay. */
#ifndef TALLY_BUILTINS_NUMBER_GMP_MEMORY_H
#define TALLY_BUILTINS_NUMBER_GMP_MEMORY_H

#include <stddef.h>

/* Each VM that uses GMP calls the first, and the second as it closes. */
void gmp_memory_attach(void);
void gmp_memory_detach(void);

/* Memory from which GMP's requests are met, first fit. */
struct region {
    char *start, *end;
    struct piece *first; /* of those in use, by address */
};

/* What a region needs beyond the most that GMP holds at once: headers, and the smallest pieces. */
#define REGION_SLACK_BYTES 2048

void region_enter(struct region *region);
void region_leave(void);

#endif
