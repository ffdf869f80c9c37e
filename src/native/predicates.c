/* predicates.c: code for the tests of types, of identity and of characters. */
#include "native/select.h"

static void branch_on_kind(struct fragment *f, enum kind kind) {
    struct operand operand = operand_at(f, 0);
    enum kind known = operand_kind(f, operand);
    if (known == KIND_ANY)
        test_kind(f, operand_load(f, operand), kind);
    select_branch(f,
                  known == KIND_ANY ? CC_EQUAL
                  : known == kind   ? CC_ALWAYS
                                    : CC_NEVER,
                  operand, kind);
}

static void branch_on_same(struct fragment *f, struct operand other) {
    struct operand operand = operand_at(f, 0);
    enum kind known = operand_kind(f, operand), wanted = operand_kind(f, other);
    bool may_be =
        known == KIND_ANY || known == wanted || (wanted == KIND_ANY && other.form == OPERAND_SLOT);
    if (may_be)
        operands_compare(f, operand, other);
    select_branch(f, may_be ? CC_EQUAL : CC_NEVER, operand, KIND_ANY);
}

/* Sets the zero flag if REG holds a boxed number. */
static void test_boxed_number(struct fragment *f, enum reg reg) {
    _Static_assert(TYPE_COMPLEX - TYPE_FLONUM == 3, "they differ in two bits");
    test_tag(f, reg, TAG_OBJECT);
    uint8_t *is_other = x64_skip(f->hot, CC_NOT_EQUAL);
    x64(f->hot, X_MOVZX8, RAX, at(reg, HEADER_TYPE_BYTE - TAG_OBJECT));
    x64_with(f->hot, X_SUB_I, in(RAX), TYPE_FLONUM);
    x64_with(f->hot, X_AND_I, in(RAX), ~3);
    x64_land(f->hot, is_other);
}

static void branch_on_number(struct fragment *f) {
    struct operand operand = operand_at(f, 0);
    enum kind known = operand_kind(f, operand);
    if (known != KIND_ANY) {
        select_branch(f, known <= KIND_FLONUM ? CC_ALWAYS : CC_NEVER, operand, KIND_ANY);
        return;
    }
    enum reg reg = operand_load(f, operand);
    test_kind(f, reg, KIND_FIXNUM);
    uint8_t *is_fixnum = x64_skip(f->hot, CC_EQUAL);
    test_kind(f, reg, KIND_FLONUM);
    uint8_t *is_flonum = x64_skip(f->hot, CC_EQUAL);
    test_boxed_number(f, reg);
    x64_land(f->hot, is_fixnum);
    x64_land(f->hot, is_flonum);
    select_branch(f, CC_EQUAL, operand, KIND_ANY);
}

static void branch_on_equivalent(struct fragment *f) {
    if (operand_kind(f, operand_at(f, 0)) == KIND_ANY) {
        test_boxed_number(f, load(f, 0));
        exit_if(f, CC_EQUAL, EXIT_GUESS);
    }
    branch_on_same(f, operand_at(f, 1));
}

static void branch_on_chars(struct fragment *f, enum condition condition) {
    operand_expect(f, operand_at(f, 0), KIND_CHAR, EXIT_SLOW);
    operand_expect(f, operand_at(f, 1), KIND_CHAR, EXIT_SLOW);
    operands_compare(f, operand_at(f, 0), operand_at(f, 1));
    select_branch(f, condition, operand_at(f, 0), KIND_ANY);
}

bool select_predicate(struct fragment *f) {
    switch (fragment_test_opcode(f)) {
    case OP_IF_FALSE:
        branch_on_same(f, operand_fixed(VALUE_FALSE));
        break;
    case OP_IF_NULL:
        branch_on_same(f, operand_fixed(VALUE_NULL));
        break;
    case OP_IF_EQ_I:
    case OP_IF_EQ_K:
    case OP_IF_EQ:
        branch_on_same(f, operand_at(f, 1));
        break;
    case OP_IF_EQV:
        branch_on_equivalent(f);
        break;
    case OP_IF_PAIR:
        branch_on_kind(f, KIND_PAIR);
        break;
    case OP_IF_SYMBOL:
        branch_on_kind(f, KIND_SYMBOL);
        break;
    case OP_IF_STRING:
        branch_on_kind(f, KIND_STRING);
        break;
    case OP_IF_VECTOR:
        branch_on_kind(f, KIND_VECTOR);
        break;
    case OP_IF_PROCEDURE:
        branch_on_kind(f, KIND_PROCEDURE);
        break;
    case OP_IF_NUMBER:
        branch_on_number(f);
        break;
    case OP_IF_SAME_CHAR_I:
    case OP_IF_SAME_CHAR:
        branch_on_chars(f, CC_EQUAL);
        break;
    case OP_IF_CHAR_AT_MOST:
        branch_on_chars(f, CC_NOT_ABOVE);
        break;
    case OP_IF_CHAR_AT_LEAST:
        branch_on_chars(f, CC_NOT_BELOW);
        break;
    default:
        return false;
    }
    return true;
}
