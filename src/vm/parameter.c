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

inline value thread_cell_value(struct vm *vm, value cell) {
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
    value fields[PARAMETER_FIELDS] = {cell, converter, view, fixnum_of(vm->parameter_count++)};
    return procedure_with_data(vm, &prim_parameter, fields, PARAMETER_FIELDS);
}

bool is_parameter(value v) {
    return procedure_runs(v, &prim_parameter);
}

inline bool parameter_is_own(value parameter) {
    return procedure_data(parameter)[PARAMETER_CELL] != VALUE_FALSE;
}

value parameter_converter(value parameter) {
    return procedure_data(parameter)[PARAMETER_CONVERTER];
}

#define MOST_LISTED 32

/* A node is a vector. The digits of a parameter's number, least first, lead down from the root. */
#define TREE_RADIX 4
enum { NODE_PARAMETER, NODE_CELL, NODE_CHILDREN, NODE_FIELDS = NODE_CHILDREN + TREE_RADIX };

static uint64_t parameter_number(value parameter) {
    return (uint64_t)fixnum_value(procedure_data(parameter)[PARAMETER_NUMBER]);
}

/* #f if there is no such binding. */
static value find_in_tree(value tree, value parameter) {
    for (uint64_t digits = parameter_number(parameter); tree != VALUE_FALSE; digits /= TREE_RADIX) {
        const value *node = as_vector(tree)->items;
        if (node[NODE_PARAMETER] == parameter)
            return node[NODE_CELL];
        tree = node[NODE_CHILDREN + digits % TREE_RADIX];
    }
    return VALUE_FALSE;
}

static inline bool has_own(value parameters) {
    return parameters != VALUE_NULL && car(car(parameters)) == BINDINGS_OWN_KEY;
}

static inline value own_list(value parameters) {
    return has_own(parameters) ? cdr(car(parameters)) : VALUE_NULL;
}

inline value parameter_cell(struct vm *vm, value parameter) {
    value tree = VALUE_FALSE, rest = vm->dynamic.parameters;
    for (rest = parameter_is_own(parameter) ? own_list(rest) : rest; rest != VALUE_NULL;
         rest = cdr(rest)) {
        if (car(car(rest)) == parameter)
            return cdr(car(rest));
        if (UNLIKELY(car(car(rest)) == BINDINGS_TREE_KEY))
            tree = cdr(car(rest));
    }
    value cell = find_in_tree(tree, parameter);
    return cell != VALUE_FALSE ? cell : procedure_data(parameter)[PARAMETER_CELL];
}

value parameter_value(struct vm *vm, value parameter) {
    NO_COLLECTION(&vm->heap);
    value cell = parameter_cell(vm, parameter);
    return cell == VALUE_FALSE ? cell : thread_cell_value(vm, cell);
}

/* Copies the path to PARAMETER's node. That is no steps, as other tenants take numbers too. */
static value bind_in_tree(struct heap *heap, value tree, value parameter, value cell) {
    value root = VALUE_FALSE, parent = VALUE_FALSE;
    ROOT(heap, tree);
    ROOT(heap, parameter);
    ROOT(heap, cell);
    ROOT(heap, root);
    ROOT(heap, parent);
    size_t child = 0;
    for (uint64_t digits = parameter_number(parameter);; digits /= TREE_RADIX) {
        value copy = vector_new(heap, NODE_FIELDS, VALUE_FALSE);
        if (is_failure(copy))
            return copy;
        if (parent == VALUE_FALSE)
            root = copy;
        else
            heap_store(heap, parent, &as_vector(parent)->items[child], copy);
        value *node = as_vector(copy)->items;
        if (tree != VALUE_FALSE)
            memcpy(node, as_vector(tree)->items, NODE_FIELDS * sizeof(value));
        if (tree == VALUE_FALSE || node[NODE_PARAMETER] == parameter) {
            node[NODE_PARAMETER] = parameter;
            node[NODE_CELL] = cell;
            return root;
        }
        parent = copy;
        child = NODE_CHILDREN + digits % TREE_RADIX;
        tree = node[child];
    }
}

/* PARAMETERS, with BINDING in front instead of the one for the same key, which they have. */
static value replace_listed(struct vm *vm, value parameters, value binding) {
    if (is_failure(binding))
        return binding;
    ROOT(&vm->heap, parameters);
    ROOT(&vm->heap, binding);
    value old = parameters;
    while (car(car(old)) != car(binding))
        old = cdr(old);
    value others = cdr(old);
    for (; car(car(parameters)) != car(binding); parameters = cdr(parameters)) {
        others = pair_new(&vm->heap, car(parameters), others);
        vm_count_work(vm, 8);
    }
    return pair_new(&vm->heap, binding, others);
}

/* Binds PARAMETER to the cell DATUM in one of the two lists. */
static value bind_in_list(struct vm *vm, value list, value parameter, value datum) {
    size_t count = 0;
    value rest = list, tree = VALUE_FALSE;
    for (; rest != VALUE_NULL && car(car(rest)) != parameter; rest = cdr(rest), count++)
        if (UNLIKELY(car(car(rest)) == BINDINGS_TREE_KEY))
            tree = cdr(car(rest));
    bool is_listed = rest != VALUE_NULL;
    ROOT(&vm->heap, list);
    if (!is_listed && UNLIKELY(count >= MOST_LISTED)) {
        is_listed = tree != VALUE_FALSE;
        datum = bind_in_tree(&vm->heap, tree, parameter, datum);
        parameter = BINDINGS_TREE_KEY;
    }
    value binding = pair_new(&vm->heap, parameter, datum);
    return is_listed ? replace_listed(vm, list, binding) : pair_new(&vm->heap, binding, list);
}

value parameter_bind(struct vm *vm, value parameters, value parameter, value v) {
    struct heap *heap = &vm->heap;
    enum { OWN, BUILT_IN, PARAMETER };
    value kept[] = {own_list(parameters), has_own(parameters) ? cdr(parameters) : parameters,
                    parameter};
    ROOT_SLOTS(heap, root, kept, COUNT_OF(kept));
    value *list = &kept[parameter_is_own(parameter) ? OWN : BUILT_IN];
    value cell = thread_cell_new(heap, v, true);
    value bound = is_failure(cell) ? cell : bind_in_list(vm, *list, kept[PARAMETER], cell);
    if (is_failure(bound))
        return bound;
    *list = bound;
    if (kept[OWN] == VALUE_NULL)
        return bound;
    value own = pair_new(heap, BINDINGS_OWN_KEY, kept[OWN]);
    return pair_new(heap, own, kept[BUILT_IN]);
}
