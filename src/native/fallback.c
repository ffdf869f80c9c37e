/* fallback.c: code for arithmetic that has no fast path, which calls the primitive as the slow path
 * does. */
#include "native/select.h"

static size_t first_argument(const struct fragment *f) {
    return f->instruction.row->operands[0] == 'W';
}

static size_t arguments_end(const struct fragment *f) {
    return strcspn(f->instruction.row->operands, "J");
}

/* The index of an argument that is a boxed number, or else of the end. */
static size_t find_boxed(const struct fragment *f) {
    size_t i = first_argument(f);
    while (i < arguments_end(f) && !is_pointer(operand_at(f, i).sample))
        i++;
    return i;
}

/* With small numbers it may have been chance, as an overflow is. But one that starts a fragment has
 * happened before. */
bool can_fall_back(const struct fragment *f) {
    _Static_assert(OP_ADD_I == OP_END + 1 && OP_IF_FALSE == OP_UNLESS_ODD + 1,
                   "arithmetic and comparisons lie together");
    enum opcode opcode = fragment_test_opcode(f);
    return ((opcode >= OP_ADD_I && opcode <= OP_IF_ODD) || opcode == OP_IF_EQV) &&
           (find_boxed(f) < arguments_end(f) || f->instruction_count == 0);
}

/* Other kinds of argument may have quicker code. Returns whether the fast path is sure to refuse.
 */
static bool guess_arguments(struct fragment *f) {
    size_t boxed = find_boxed(f);
    if (boxed < arguments_end(f)) {
        x64_with(f->hot, X_TEST8_I, in(load(f, boxed)), 1);
        exit_if(f, CC_EQUAL, EXIT_GUESS);
        return fragment_test_opcode(f) != OP_IF_EQV;
    }
    for (size_t i = first_argument(f); i < arguments_end(f); i++)
        if (kind_of(operand_at(f, i).sample) != KIND_ANY)
            operand_expect(f, operand_at(f, i), kind_of(operand_at(f, i).sample), EXIT_GUESS);
    return false;
}

bool select_fallback(struct fragment *f) {
    if (!f->falls_back)
        return false;
    bool is_sure = guess_arguments(f);
    expect_steps(f);
    intptr_t count = 0;
    for (size_t i = first_argument(f); i < arguments_end(f); i++)
        operand_store(f, operand_at(f, i),
                      at(VM, (intptr_t)offsetof(struct vm, operands) + WORD * count++), RAX);
    for (size_t slot = 0; slot < f->context.count; slot++) {
        slot_spill(f, slot);
        context_set(&f->context, slot, context_kind(&f->context, slot));
    }
    x64_constant(f->hot, RAX, (uintptr_t)f->pc);
    x64_constant(f->hot, RSI, f->instruction.opcode);
    x64_constant(f->hot, RDX, (uint64_t)count);
    x64_constant(f->hot, RCX, !is_sure);
    x64_call(f->hot, f->stubs->fallback);
    if (first_argument(f) == 0) {
        x64_with(f->hot, X_CMP_I, in(RAX), VALUE_FALSE);
        select_branch(f, CC_NOT_EQUAL, operand_fixed(0), KIND_ANY);
    } else {
        give(f, in(RAX));
        f->rehearsal.results[result_slot(f)] = SAMPLE_UNSEEN;
    }
    return true;
}
