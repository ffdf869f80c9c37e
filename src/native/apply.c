/* apply.c: the stub for `apply` and `%apply-values`, while they have few arguments to pass and
 * nothing stands in the way of the call. See builtins/apply.c and start_tail_call. */
#include "native/select.h"
#include "vm/stack.h"

#define MOST_SPREAD 128 /* as LIST_SHORT_PAIRS */
_Static_assert(MOST_SPREAD <= STACK_SPARE_ARGUMENTS, "they need no room to be made");

/* RAX and RDX stay as they came until nothing can be unusual. */
#define CALLEE RSI
#define SOURCE RDI /* the list or the values */
#define LENGTH R8  /* of that */
#define TOTAL R9   /* of the arguments */
#define STEPS_AFTER R10
#define CODE R11

static void test_bits(struct assembler *a, enum reg reg, enum tag tag, unsigned mask) {
    x64(a, X_LEA32, RCX, at(reg, -(intptr_t)tag));
    x64_with(a, X_TEST8_I, in(RCX), mask);
}

/* As vm_count_work, of UNITS. */
static void spend(struct assembler *a, enum reg units) {
    x64_move(a, RCX, units);
    x64_with(a, X_SHR_I, in(RCX), 3);
    x64(a, X_SUB, STEPS_AFTER, in(RCX));
}

/* As make_room_to_call and vm_obstacle. Sets CALLEE and CODE. */
static void check_call(struct assembler *a, const void *unusual) {
    x64_with(a, X_CMP_I, in(TOTAL), MOST_SPREAD);
    x64_jump(a, CC_ABOVE, unusual);
    spend(a, TOTAL);
    x64(a, X_TEST, STEPS_AFTER, in(STEPS_AFTER));
    x64_jump(a, CC_NOT_GREATER, unusual);
    x64(a, X_CMP, FRAME, VM_FIELD(stack_limit));
    x64_jump(a, CC_NOT_BELOW, unusual);
    x64(a, X_MOV, CALLEE, frame_slot(1));
    test_bits(a, CALLEE, TAG_CLOSURE, TAG_MASK);
    x64_jump(a, CC_NOT_EQUAL, unusual);
    x64(a, X_MOV, CODE, FIELD(CALLEE, closure, code, TAG_CLOSURE));
    x64(a, X_MOV32, RCX, FIELD(CODE, code, arity, TAG_OBJECT));
    x64(a, X_CMP, RCX, in(TOTAL));
    uint8_t *fits = x64_skip(a, CC_EQUAL);
    x64_with(a, X_CMP32_I, in(RCX), (int32_t)ARITY_VARIES);
    x64_jump(a, CC_NOT_EQUAL, unusual);
    x64_land(a, fits);
}

/* As vm_begin_call, once the frame has the arguments. */
static const void *write_call(struct assembler *a, const void *dispatch) {
    const void *start = a->next;
    x64(a, X_STORE, CALLEE, frame_slot(0));
    x64(a, X_STORE, TOTAL, VM_FIELD(argument_count));
    x64_with(a, X_STORE_I, VM_FIELD(primitive), 0);
    x64(a, X_LEA, STEPS, at(STEPS_AFTER, -1));
    x64(a, X_LEA, RDX, FIELD(CODE, code, instructions, TAG_OBJECT));
    for (size_t slot = 0; slot < HOMES; slot++)
        x64(a, X_MOV, home_of(slot), frame_slot((ptrdiff_t)slot));
    x64_jump(a, CC_ALWAYS, dispatch);
    return start;
}

static void write_list_case(struct assembler *a, const void *unusual, const void *call) {
    x64(a, X_MOV, SOURCE, at_index(FRAME, RDX, 3, 0));
    x64_move(a, TOTAL, SOURCE);
    x64_constant(a, LENGTH, 0);
    test_bits(a, TOTAL, TAG_PAIR, 7);
    uint8_t *is_empty = x64_skip(a, CC_NOT_EQUAL);
    const void *measure = a->next;
    x64_with(a, X_ADD_I, in(LENGTH), 1);
    x64_with(a, X_CMP_I, in(LENGTH), MOST_SPREAD);
    x64_jump(a, CC_ABOVE, unusual);
    x64(a, X_MOV, TOTAL, FIELD(TOTAL, pair, cdr, TAG_PAIR));
    test_bits(a, TOTAL, TAG_PAIR, 7);
    x64_jump(a, CC_EQUAL, measure);
    x64_land(a, is_empty);
    x64_with(a, X_CMP_I, in(TOTAL), VALUE_NULL);
    x64_jump(a, CC_NOT_EQUAL, unusual);
    x64(a, X_LEA, TOTAL, at_index(RDX, LENGTH, 0, -2));
    spend(a, LENGTH);
    x64_encode(a, X_IMUL32_I, LENGTH, in(LENGTH), VM_SCATTERED_STEPS);
    x64(a, X_SUB, STEPS_AFTER, in(LENGTH));
    check_call(a, unusual);
    x64(a, X_SUB_FROM, LENGTH, VM_FIELD(accounts.slice_steps));

    /* Each leading argument moves down one slot, and the list takes the last one's place. */
    x64_constant(a, RAX, 1);
    const void *shift = a->next;
    x64(a, X_MOV, RCX, at_index(FRAME, RAX, 3, 0));
    x64(a, X_STORE, RCX, at_index(FRAME, RAX, 3, -WORD));
    x64_with(a, X_ADD_I, in(RAX), 1);
    x64(a, X_CMP, RAX, in(RDX));
    x64_jump(a, CC_BELOW, shift);
    const void *spread = a->next;
    x64_with(a, X_CMP_I, in(SOURCE), VALUE_NULL);
    x64_jump(a, CC_EQUAL, call);
    x64(a, X_MOV, RCX, FIELD(SOURCE, pair, car, TAG_PAIR));
    x64(a, X_STORE, RCX, at_index(FRAME, RAX, 3, -WORD));
    x64_with(a, X_ADD_I, in(RAX), 1);
    x64(a, X_MOV, SOURCE, FIELD(SOURCE, pair, cdr, TAG_PAIR));
    x64_jump(a, CC_ALWAYS, spread);
}

/* Only for multiple values. */
static void write_values_case(struct assembler *a, const void *unusual, const void *call) {
    x64(a, X_MOV, SOURCE, frame_slot(2));
    test_bits(a, SOURCE, TAG_OBJECT, TAG_MASK);
    x64_jump(a, CC_NOT_EQUAL, unusual);
    x64_with(a, X_CMP8_I, at(SOURCE, HEADER_TYPE_BYTE - TAG_OBJECT), TYPE_VALUES);
    x64_jump(a, CC_NOT_EQUAL, unusual);
    x64(a, X_MOV, TOTAL, at(SOURCE, -TAG_OBJECT));
    x64_with(a, X_SHR_I, in(TOTAL), 16);
    check_call(a, unusual);
    x64_constant(a, RAX, 0);
    const void *spread = a->next;
    x64(a, X_CMP, RAX, in(TOTAL));
    x64_jump(a, CC_EQUAL, call);
    x64_with(a, X_ADD_I, in(RAX), 1);
    x64(a, X_MOV, RCX, at_index(SOURCE, RAX, 3, -TAG_OBJECT));
    x64(a, X_STORE, RCX, at_index(FRAME, RAX, 3, 0));
    x64_jump(a, CC_ALWAYS, spread);
}

const void *write_applying(struct assembler *a, const void *unusual, const void *dispatch) {
    extern const struct primitive prim_apply, prim_apply_values;
    const void *call = write_call(a, dispatch), *list_case = a->next;
    write_list_case(a, unusual, call);
    const void *start = a->next;
    x64_move(a, STEPS_AFTER, STEPS);
    x64_constant(a, RCX, (uintptr_t)&prim_apply);
    x64(a, X_CMP, RAX, in(RCX));
    x64_jump(a, CC_EQUAL, list_case);
    x64_constant(a, RCX, (uintptr_t)&prim_apply_values);
    x64(a, X_CMP, RAX, in(RCX));
    x64_jump(a, CC_NOT_EQUAL, unusual);
    write_values_case(a, unusual, call);
    return start;
}
