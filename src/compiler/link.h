/* link.h: makes the code objects, fills in their constants, which may name one another, and puts
 * them on the lists of the cells that they rely on. */
#ifndef TALLY_COMPILER_LINK_H
#define TALLY_COMPILER_LINK_H

#include "compiler/tree.h"
#include "sched/chore.h"

/* All but the first three start as zero. */
struct linker {
    struct compiler *compiler;
    /* If the pool is of a replica, its chore, which has `made` a vector for the code and closures.
     * Otherwise NULL: those go in the pool, which the caller has rooted. */
    struct chore *chore;
    const value *form; /* a root */
    size_t stage, procedure;
    size_t done;              /* of that procedure's bytes, constants or predictions */
    size_t dependency_offset; /* past its first */
};

/* Goes on until the arena's fuel runs out. Returns the closure for the whole form, VALUE_ABSENT if
 * there is more to do, or VALUE_FAILURE. May collect. */
value link_procedures(struct linker *linker);

#endif
