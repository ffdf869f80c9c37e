/* parameter.h: thread cells, and the parameters that are built on them. As in Racket,
 * parameterize binds a parameter to a new preserved cell, and (p value) sets the bound cell for the
 * running thread alone. */
#ifndef TALLY_VM_PARAMETER_H
#define TALLY_VM_PARAMETER_H

#include "vm/vm.h"

struct thread_cell {
    value header;
    value initial;
    value is_preserved;
    value was_set; /* #f until some thread sets it, which spares most reads a search */
};
ASSERT_VALUE_FIELDS(THREAD_CELL_VALUE_FIELDS, sizeof(struct thread_cell));

/* These may collect. */
value thread_cell_new(struct heap *heap, value initial, bool is_preserved);
value thread_cell_set(struct vm *vm, value cell, value v);

value thread_cell_value(struct vm *vm, value cell);

/* The running thread's preserved cells, for a new thread. Each copies them before it sets one. */
value thread_cells_bequeath(struct vm *vm);

/* A parameter's procedure_data. */
enum { PARAMETER_CELL, PARAMETER_CONVERTER, PARAMETER_VIEW, PARAMETER_NUMBER, PARAMETER_FIELDS };

/* Whether a program has made it. If so, it has a cell and no view. */
bool parameter_is_own(value parameter);

/* Bindings never change. They are a short list of (parameter . thread cell), for the image's
 * parameters. Those of a program's own are another such list, which is in a pair at the front of
 * the first unless it is empty. Once a list is full, it gets one more pair, with a digital search
 * tree that has the rest. Binding a parameter leaves its old binding out, so that no hidden value
 * is kept. */
#define BINDINGS_OWN_KEY VALUE_FALSE
#define BINDINGS_TREE_KEY VALUE_TRUE

/* CELL is #f for the image's parameters, and CONVERTER may be. Unless VIEW is #f, a program that
 * asks for the value gets what VIEW makes of it. May collect. */
value parameter_new(struct vm *vm, value cell, value converter, value view);
bool is_parameter(value v);
value parameter_converter(value parameter);

/* The cell that PARAMETER is bound to now. */
value parameter_cell(struct vm *vm, value parameter);

/* The running thread's value. Does not collect. */
value parameter_value(struct vm *vm, value parameter);

/* PARAMETERS, bindings as in struct dynamic_state, with PARAMETER bound to V unconverted. Every
 * thread must have the image's parameters bound, as nothing can be stored in those. May collect. */
value parameter_bind(struct vm *vm, value parameters, value parameter, value v);

#endif
