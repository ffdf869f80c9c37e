/* variables.h: fast paths for registers, closures and top-level variables. */
#ifndef TALLY_VM_INSTRUCTIONS_VARIABLES_H
#define TALLY_VM_INSTRUCTIONS_VARIABLES_H

#include "vm/cell.h"
#include "vm/instructions/machine.h"

#include <assert.h>

INSTRUCTION(MOVE) {
    value *target = take_target(m);
    *target = take_register(m);
    return FLOW_NEXT;
}

INSTRUCTION(IMMEDIATE) {
    value *target = take_target(m);
    *target = take_immediate(m);
    return FLOW_NEXT;
}

INSTRUCTION(CONSTANT) {
    value *target = take_target(m);
    *target = take_constant(m);
    return FLOW_NEXT;
}

FAST enum flow read_cell(value *target, value cell) {
    value content = as_cell(cell)->content;
    REQUIRE(content != VALUE_ABSENT);
    *target = content;
    return FLOW_NEXT;
}

/* Takes the new value from the next operand. */
FAST enum flow assign_cell(struct machine *m, value cell) {
    REQUIRE(as_cell(cell)->content != VALUE_ABSENT);
    assert(as_cell(cell)->state == CELL_VARIES);
    return store(m, cell, &as_cell(cell)->content, take_register(m));
}

INSTRUCTION(GLOBAL) {
    value *target = take_target(m);
    return read_cell(target, take_constant(m));
}

INSTRUCTION(SET_GLOBAL) {
    return assign_cell(m, take_constant(m));
}

INSTRUCTION(DEFINE) {
    value cell = take_constant(m);
    cell_define(&m->vm->heap, cell, take_register(m));
    return FLOW_NEXT;
}

INSTRUCTION(DEFINE_CONSTANT) {
    value cell = take_constant(m);
    assert(!is_pointer(as_cell(cell)->state));
    as_cell(cell)->state = CELL_CONSTANT;
    return store(m, cell, &as_cell(cell)->content, take_register(m));
}

/* These two are for the variables of a shared library's instance, which its code cannot name. */

INSTRUCTION(CELL_REF) {
    value *target = take_target(m);
    return read_cell(target, take_register(m));
}

INSTRUCTION(CELL_SET) {
    return assign_cell(m, take_register(m));
}

INSTRUCTION(LOAD) {
    value *target = take_target(m);
    *target = as_box(take_register(m))->content;
    return FLOW_NEXT;
}

INSTRUCTION(LOAD_CHECKED) {
    value *target = take_target(m);
    value content = as_box(take_register(m))->content;
    REQUIRE(content != VALUE_ABSENT);
    m->at += operand_units('K');
    *target = content;
    return FLOW_NEXT;
}

INSTRUCTION(STORE) {
    value box = take_register(m);
    return store(m, box, &as_box(box)->content, take_register(m));
}

INSTRUCTION(CLOSURE) {
    value *target = take_target(m);
    value code = take_constant(m);
    REQUIRE(take_object(m, target, TYPE_CLOSURE, TAG_CLOSURE, 1, 1) == FLOW_NEXT);
    as_closure(*target)->code = code;
    return FLOW_NEXT;
}

INSTRUCTION(PATCH) {
    value closure = take_register(m);
    value *slot = &as_closure(closure)->captured[take_number(m)];
    return store(m, closure, slot, take_register(m));
}

INSTRUCTION(CAPTURED) {
    value *target = take_target(m);
    value closure = take_register(m);
    *target = as_closure(closure)->captured[take_number(m)];
    return FLOW_NEXT;
}

FAST enum flow spread(value *target, const value *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        target[i] = items[i];
        /* The count is small: a call of memcpy would cost more than the loop. */
        __asm__ volatile("");
    }
    return FLOW_NEXT;
}

INSTRUCTION(UNPACK) {
    value closure = take_register(m);
    value *target = take_target(m);
    return spread(target, as_closure(closure)->captured, take_number(m));
}

INSTRUCTION(RECEIVE) {
    value values = take_register(m);
    value *target = take_target(m);
    size_t count = take_number(m);
    bool is_single = !has_type(values, TYPE_VALUES);
    REQUIRE(count == (is_single ? 1 : object_length(values)));
    return spread(target, is_single ? &values : as_values(values)->items, count);
}

INSTRUCTION(RECEIVE_REST) {
    return FLOW_SLOW;
}

#endif
