/* assumption.h: what compiled code takes for granted about top-level variables.
 * - Code may rely on the value of a stable cell. Each stretch of instructions that does so starts
 *   at a guard, and has a cold path that does the same work by reading the cell.
 * - A guard is a row in a table and no instruction, so it costs no time. When the cell changes,
 *   vm/cell.c overwrites the instruction there with a jump to the cold path.
 * - The list of dependent code keeps nothing alive: what is freed takes itself off it. */
#ifndef TALLY_OBJECT_ASSUMPTION_H
#define TALLY_OBJECT_ASSUMPTION_H

#include "object/code.h"
#include "object/list.h"

/* What assigning a forwarding cell does. */
enum forwarding {
    FORWARD_READS,  /* gives it a value of its own */
    FORWARD_WRITES, /* assigns the cell that it forwards to */
};

/* The `state` of a cell that code relies on, or that forwards. It is pinned, and the length in its
 * header is an enum forwarding. */
struct assumption {
    value header;
    value expected; /* the cell's value, or else the cell that it forwards to */
    struct link dependents;
};
ASSERT_VALUE_FIELDS(ASSUMPTION_VALUE_FIELDS, offsetof(struct assumption, dependents));

/* Offsets are in bytes from the start of the code. */
struct guard {
    uint32_t offset, cold_offset;
    uint16_t units;          /* of the instruction at `offset` */
    uint16_t previous_units; /* of the one before, which may be fused with it; 0 if there is none */
};

/* The guards that one code object has for one cell. These follow one another in that object. */
struct dependency {
    struct link link; /* in an assumption's `dependents`; all zero before that */
    uint32_t offset;  /* of this struct */
    uint32_t guard_count, diverted_count;
    struct guard guards[];
};

static inline struct assumption *as_assumption(value v) {
    return (struct assumption *)(v - TAG_OBJECT);
}

static inline size_t dependency_bytes(size_t guard_count) {
    size_t bytes = offsetof(struct dependency, guards) + guard_count * sizeof(struct guard);
    return (bytes + sizeof(value) - 1) & ~(sizeof(value) - 1);
}

#define CODE_EACH_DEPENDENCY(at, code)                                                      \
    for (struct dependency * (at) = (void *)((char *)(code) + (code)->dependencies_offset); \
         (char *)(at) < (char *)(code) + (code)->dependencies_end;                          \
         (at) = (void *)((char *)(at) + dependency_bytes((at)->guard_count)))

/* For code that is about to be freed. */
static inline void code_unlink(struct code *code) {
    CODE_EACH_DEPENDENCY (dependency, code)
        if (dependency->link.next != NULL)
            list_remove(&dependency->link);
}

#endif
