/* stranded.h: free memory that shares a page with a pinned object. It stays resident, since the
 * object cannot move, and only smaller pinned objects can use it. */
#ifndef TALLY_GC_STRANDED_H
#define TALLY_GC_STRANDED_H

#include "gc/trace.h"

/* At the end of a full collection's marking: tells NOTE each pinned survivor's size and what it
 * will strand, with the owner of the phase that marked it. Tells it nothing if the stranded sum is
 * surely under LEAST_BYTES. */
void stranded_count(struct trace *trace, size_t least_bytes,
                    void (*note)(void *owner, size_t bytes, size_t stranded_bytes));

#endif
