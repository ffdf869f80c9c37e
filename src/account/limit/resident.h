/* resident.h: keeps resident memory within 1.5 times the sum of the outermost limits, plus 24 MiB.
 * - Garbage is kept within it by collecting sooner.
 * - No collection frees stranded memory (gc/stranded.h). That is in no charge, and counts against a
 *   limit only when the promise could not otherwise be kept.
 * - A family answers only for the gaps that its own pinned objects could have left. Any more were
 *   left by a neighbour that allocated in turn with it. */
#ifndef TALLY_ACCOUNT_LIMIT_RESIDENT_H
#define TALLY_ACCOUNT_LIMIT_RESIDENT_H

#include "account/accounts.h"

/* Whoever is running has allocated BYTES outside the nursery. */
void resident_count_pinned(struct accounts *accounts, size_t bytes);

/* At the end of the full collection TRACE, notes what is stranded under each outermost limit. */
void resident_measure(struct accounts *accounts, struct trace *trace);

/* Once its charges are final, fires the limits of those who strand too much, and tells the heap how
 * large it may grow before the next. */
void resident_judge(struct accounts *accounts);

#endif
