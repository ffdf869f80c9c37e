#include "vm/parameter.h"

#include "vm/piece.h"
#include "vm/procedure.h"
#include "vm/table.h"

static struct thread_cell *as_thread_cell(value v) {
    return (struct thread_cell *)(v - TAG_OBJECT);
}

value thread_cell_new(struct heap *heap, value initial, bool is_preserved) {
    value fields[] = {initial, boolean_of(is_preserved), VALUE_FALSE};
    return object_from(heap, TYPE_THREAD_CELL, fields, COUNT_OF(fields));
}

/* #f, or a box of a weak table. The box is immutable while other threads may have it too. */
static value *settings_for(struct vm *vm, value cell) {
    return as_thread_cell(cell)->is_preserved == VALUE_TRUE ? &vm->dynamic.inherited_cells
                                                            : &vm->dynamic.own_cells;
}

value thread_cell_value(struct vm *vm, value cell) {
    if (as_thread_cell(cell)->was_set == VALUE_TRUE) {
        value settings = *settings_for(vm, cell);
        value set = settings == VALUE_FALSE ? VALUE_ABSENT
                                            : table_get(&vm->heap, as_box(settings)->content, cell);
        if (set != VALUE_ABSENT)
            return set;
    }
    return as_thread_cell(cell)->initial;
}

/* Gives the thread its own copy of the SETTINGS that it shares, in pieces. These take no steps, as
 * collections decide how many cells are left. */
static value copy_settings(struct vm *vm, value *settings) {
    struct {
        value copy;
        uint32_t done;
    } state = {0};
    PIECE(state, 1);
    if (state.copy == 0) {
        value copy = table_new_like(&vm->heap, as_box(*settings)->content);
        if (is_failure(copy))
            return copy;
        state.copy = copy;
    }
    if (table_warm_up(&vm->heap, state.copy))
        return piece_next_stepless(&piece);
    value shared = as_box(*settings)->content;
    state.done = table_copy_piece(&vm->heap, state.copy, shared, state.done);
    if (state.done < as_table(shared)->used)
        return piece_next_stepless(&piece);
    value box = box_new(&vm->heap, state.copy);
    if (!is_failure(box))
        *settings = box;
    return box;
}

value thread_cell_set(struct vm *vm, value cell, value v) {
    struct heap *heap = &vm->heap;
    ROOT(heap, cell);
    ROOT(heap, v);
    value *settings = settings_for(vm, cell);
    if (*settings == VALUE_FALSE) {
        value box = box_new(heap, table_new(heap, TABLE_WEAK_EQ));
        if (is_failure(box))
            return box;
        *settings = box;
    } else if (object_is_immutable(*settings) && is_failure(copy_settings(vm, settings))) {
        return VALUE_FAILURE;
    }
    as_thread_cell(cell)->was_set = VALUE_TRUE;
    value stored = table_set(heap, as_box(*settings)->content, cell, v);
    return is_failure(stored) ? stored : VALUE_VOID;
}

value thread_cells_bequeath(struct vm *vm) {
    if (vm->dynamic.inherited_cells != VALUE_FALSE)
        object_make_immutable(vm->dynamic.inherited_cells);
    return vm->dynamic.inherited_cells;
}

/* How many bindings a search may pass before it counts as work. */
#define FREE_BINDINGS 32

enum { PARAMETER_CELL, PARAMETER_CONVERTER, PARAMETER_VIEW };

PRIMITIVE(prim_parameter, "%parameter", TAIL_ARITY(0, 1), CAP_NONE,
          "(parameter [value]) The parameter's value; or, with VALUE, set it for this thread.") {
    if (count == 1)
        return vm_tail_call(vm, vm_hook(vm, HOOK_SET_PARAMETER), args - 1, 2);
    value held = parameter_value(vm, args[-1]);
    if (has_type(held, TYPE_CUSTODIAN))
        as_custodian(held)->guest.is_known = true;
    value view = procedure_data(args[-1])[PARAMETER_VIEW];
    return view == VALUE_FALSE ? held : vm_tail_call(vm, view, &held, 1);
}

value parameter_new(struct vm *vm, value cell, value converter, value view) {
    if (is_failure(cell))
        return cell;
    return procedure_with_data(vm, &prim_parameter, (value[]){cell, converter, view}, 3);
}

bool is_parameter(value v) {
    return procedure_runs(v, &prim_parameter);
}

value parameter_converter(value parameter) {
    return procedure_data(parameter)[PARAMETER_CONVERTER];
}

static value find_binding(struct vm *vm, value parameters, value parameter) {
    size_t passed = 0;
    for (; parameters != VALUE_NULL && car(car(parameters)) != parameter; passed++)
        parameters = cdr(parameters);
    if (UNLIKELY(passed > FREE_BINDINGS))
        vm_count_work(vm, 2 * passed);
    return parameters;
}

value parameter_cell(struct vm *vm, value parameter) {
    value found = find_binding(vm, vm->dynamic.parameters, parameter);
    return found != VALUE_NULL ? cdr(car(found)) : procedure_data(parameter)[PARAMETER_CELL];
}

value parameter_value(struct vm *vm, value parameter) {
    NO_COLLECTION(&vm->heap);
    value cell = parameter_cell(vm, parameter);
    return cell == VALUE_FALSE ? cell : thread_cell_value(vm, cell);
}

/* The old binding is left out: the list stays short, and keeps no value that is hidden. */
value parameter_bind(struct vm *vm, value parameters, value parameter, value v) {
    struct heap *heap = &vm->heap;
    ROOT(heap, parameters);
    ROOT(heap, parameter);
    value binding = thread_cell_new(heap, v, true);
    binding = pair_new(heap, parameter, binding);
    ROOT(heap, binding);
    value old = find_binding(vm, parameters, parameter);
    if (old == VALUE_NULL)
        return pair_new(heap, binding, parameters);
    value others = cdr(old);
    for (; car(car(parameters)) != parameter; parameters = cdr(parameters)) {
        others = pair_new(heap, car(parameters), others);
        vm_count_work(vm, 8);
    }
    return pair_new(heap, binding, others);
}
