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

/* If CELL is stable and no code relies on it yet, lets code assume that it will hold EXPECTED by
 * the time that the code runs. May collect. */
bool cell_expect(struct heap *heap, value cell, value expected);

/* Has CELL, which is not constant, read as ORIGIN. May collect. */
bool cell_forward(struct heap *heap, value cell, value origin, enum forwarding forwarding);

/* Diverting a guard is always harmless, so these two may be used before a change, to spread its
 * work. The first diverts up to MOST more of DEPENDENCY's, and says how many. The second does about
 * WORK of the code that relies on CELL, and says whether that was all. */
size_t cell_divert(struct dependency *dependency, size_t most);
bool cell_repair(struct heap *heap, value cell, size_t work);

/* Whether CELL is stable, and holds EXPECTED, forwards to it, or may yet be defined as it. */
bool cell_is_as_expected(value cell, value expected);

/* Records that DEPENDENCY's code, which must be rooted, relies on that. May collect. */
bool cell_add_dependent(struct heap *heap, value cell, value expected,
                        struct dependency *dependency);

#endif
