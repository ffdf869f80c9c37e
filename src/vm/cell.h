/* cell.h: changes to top-level variables, and the repair of code that assumed otherwise.
 * - A repair allocates nothing and cannot fail. Frames that are in the code, running or frozen,
 *   stay valid, and see the change at their next guard.
 * - SET_GLOBAL checks nothing, so a cell must be made to vary before an assignment is compiled.
 * - A forwarding cell has no value of its own and reads as another, until it is given one. It is
 *   how a top level can redefine a variable that it imports, and yet see the library assign it.
 *   One that forwards writes too is a second name for a variable that was defined after its use. */
#ifndef TALLY_VM_CELL_H
#define TALLY_VM_CELL_H

#include "gc/heap.h"
#include "object/assumption.h"

/* The cell that CELL forwards to, or #f. */
static inline value cell_origin(value cell) {
    value state = as_cell(cell)->state;
    return is_pointer(state) && has_type(as_assumption(state)->expected, TYPE_CELL)
               ? as_assumption(state)->expected
               : VALUE_FALSE;
}

static inline bool cell_is_stable(value cell) {
    return as_cell(cell)->state == CELL_STABLE || is_pointer(as_cell(cell)->state);
}

/* VALUE_ABSENT if CELL is unbound. */
value cell_value(value cell);

/* CELL is not constant. Does not collect. */
void cell_define(struct heap *heap, value cell, value content);

/* `set!` of CELL, which forwards. Does not collect. */
void cell_assign_forwarding(struct heap *heap, value cell, value content);

/* Stops code relying on CELL's value. A forwarding cell goes on forwarding. Does not collect. */
void cell_make_varying(struct heap *heap, value cell);

/* Has CELL, which is not constant, read as ORIGIN. May collect. */
bool cell_forward(struct heap *heap, value cell, value origin, enum forwarding forwarding);

/* Records that DEPENDENCY's code relies on the stable CELL, which holds EXPECTED, forwards to it,
 * or is about to be defined as it. That code must be rooted. May collect. */
bool cell_add_dependent(struct heap *heap, value cell, value expected,
                        struct dependency *dependency);

#endif
