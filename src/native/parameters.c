/* parameters.c: code for finding a parameter's value. See vm/parameter.c. */
#include "native/select.h"
#include "vm/parameter.h"

#define CAR(reg) FIELD(reg, pair, car, TAG_PAIR)
#define CDR(reg) FIELD(reg, pair, cdr, TAG_PAIR)
#define CELL_FIELD(reg, field) FIELD(reg, thread_cell, field, TAG_OBJECT)

/* As procedure_data. */
static struct place parameter_field(enum reg parameter, intptr_t field) {
    return at(parameter,
              (intptr_t)offsetof(struct closure, captured) + (1 + field) * WORD - TAG_CLOSURE);
}

static void expect_own_parameter(struct fragment *f, enum reg reg, value sample) {
    x64_constant(f->hot, RAX, as_closure(sample)->code);
    x64(f->hot, X_CMP, RAX, FIELD(reg, closure, code, TAG_CLOSURE));
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    x64_constant(f->hot, RAX, (uintptr_t)as_primitive(sample));
    x64(f->hot, X_CMP, RAX, FIELD(reg, closure, captured, TAG_CLOSURE));
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    x64_with(f->hot, X_CMP_I, parameter_field(reg, PARAMETER_CELL), VALUE_FALSE);
    exit_if(f, CC_EQUAL, EXIT_GUESS);
}

/* As parameter_cell, into RDX, while there is no tree. */
static void find_cell(struct fragment *f, enum reg parameter) {
    struct assembler *a = f->hot;
    x64(a, X_MOV, RDX, VM_FIELD(dynamic.parameters));
    x64_with(a, X_CMP_I, in(RDX), VALUE_NULL);
    exit_if(f, CC_EQUAL, EXIT_GUESS);
    x64(a, X_MOV, RDX, CAR(RDX));
    x64_with(a, X_CMP_I, CAR(RDX), BINDINGS_OWN_KEY);
    uint8_t *has_none = x64_skip(a, CC_NOT_EQUAL);
    x64(a, X_MOV, RDX, CDR(RDX));
    const void *turn = a->next;
    x64(a, X_MOV, RAX, CAR(RDX));
    x64(a, X_CMP, parameter, CAR(RAX));
    uint8_t *is_bound = x64_skip(a, CC_EQUAL);
    x64_with(a, X_CMP_I, CAR(RAX), BINDINGS_TREE_KEY);
    exit_if(f, CC_EQUAL, EXIT_GUESS);
    x64(a, X_MOV, RDX, CDR(RDX));
    x64_with(a, X_CMP_I, in(RDX), VALUE_NULL);
    x64_jump(a, CC_NOT_EQUAL, turn);
    x64_land(a, has_none);
    /* Its own cell then lies where a binding has one. */
    struct place own = parameter_field(parameter, PARAMETER_CELL);
    own.displacement -= CDR(RAX).displacement;
    x64(a, X_LEA, RAX, own);
    x64_land(a, is_bound);
    x64(a, X_MOV, RDX, CDR(RAX));
}

/* As thread_cell_value of the cell in RDX, while no thread has set it. */
static void load_initial(struct fragment *f, enum reg reg) {
    x64_with(f->hot, X_CMP_I, CELL_FIELD(RDX, was_set), VALUE_FALSE);
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    x64(f->hot, X_MOV, reg, CELL_FIELD(RDX, initial));
}

enum reg load_built_in_parameter(struct fragment *f, value parameter) {
    struct assembler *a = f->hot;
    x64_constant(a, RCX, parameter);
    x64(a, X_MOV, RDX, VM_FIELD(dynamic.parameters));
    const void *turn = a->next;
    x64_with(a, X_CMP_I, in(RDX), VALUE_NULL);
    exit_if(f, CC_EQUAL, EXIT_GUESS);
    x64(a, X_MOV, RAX, CAR(RDX));
    x64(a, X_MOV, RDX, CDR(RDX));
    x64(a, X_CMP, RCX, CAR(RAX));
    x64_jump(a, CC_NOT_EQUAL, turn);
    x64(a, X_MOV, RDX, CDR(RAX));
    load_initial(f, RCX);
    return RCX;
}

bool select_parameter(struct fragment *f, enum reg reg, value sample) {
    if (f->guesses > 0 || call_count(f) != 0 || !is_parameter(sample) || !parameter_is_own(sample))
        return false;
    expect_own_parameter(f, reg, sample);
    expect_stack(f);
    expect_steps(f);
    find_cell(f, reg);
    load_initial(f, RDX);
    test_type(f, RDX, TYPE_CUSTODIAN);
    exit_if(f, CC_EQUAL, EXIT_GUESS);
    give(f, in(RDX));
    finish_call_in_line(f, 0, SAMPLE_UNSEEN);
    return true;
}
