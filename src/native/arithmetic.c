/* arithmetic.c: code for fixnums and immediate flonums. See vm/instructions/arithmetic.h. It gives
 * up wherever that does, since the slow path takes steps and allocates. */
#include "native/select.h"

#define SIGN_BIT ((uint64_t)1 << 63)

/* Guesses that A and B are always what they are now. Returns whether both are fixnums. */
static bool guess_numbers(struct fragment *f, struct operand a, struct operand b) {
    operand_expect(f, a, kind_of(a.sample), EXIT_GUESS);
    operand_expect(f, b, kind_of(b.sample), EXIT_GUESS);
    return is_fixnum(a.sample) && is_fixnum(b.sample);
}

static void give_fixnum(struct fragment *f, enum reg reg) {
    x64_move(f->hot, slot_set(f, result_slot(f), KIND_FIXNUM), reg);
}

/* As widen. SPARE is a flonum register. */
static enum reg load_double(struct fragment *f, struct operand operand, enum reg spare) {
    if (!is_fixnum(operand.sample))
        return operand_decode(f, operand, spare);
    enum reg reg = operand_load(f, operand);
    if (operand.form == OPERAND_SLOT) {
        x64_move(f->hot, RAX, reg);
        x64_with(f->hot, X_SAR_I, in(RAX), 53 + FIXNUM_SHIFT);
        x64_with(f->hot, X_ADD_I, in(RAX), 1);
        x64_with(f->hot, X_CMP_I, in(RAX), 1);
        exit_if(f, CC_ABOVE, EXIT_GUESS);
    }
    x64_move(f->hot, RAX, reg);
    x64_with(f->hot, X_SAR_I, in(RAX), FIXNUM_SHIFT);
    x64(f->hot, X_XORPS, spare, in(spare));
    x64(f->hot, X_CVTSI2SD, spare, in(RAX));
    return spare;
}

static void start_from(struct fragment *f, enum reg flonum_reg) {
    if (flonum_reg != FLONUM_WORK)
        x64(f->hot, X_MOVAPS, FLONUM_WORK, in(flonum_reg));
}

static void give_double(struct fragment *f) {
    x64(f->hot, X_MOVAPS, slot_set_decoded(f, result_slot(f)), in(FLONUM_WORK));
}

/* As set_flonum, though the result stays decoded. */
static void give_double_if_immediate(struct fragment *f) {
    x64(f->hot, X_STOREQ, FLONUM_WORK, in(RAX));
    x64(f->hot, X_ADD, RAX, near(&f->stubs->data->flonum_exponent_unit));
    x64(f->hot, X_TEST, RAX, near(&f->stubs->data->flonum_exponent_bits));
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    give_double(f);
}

void select_inexact(struct fragment *f, struct operand fixnum) {
    guess_numbers(f, fixnum, fixnum);
    load_double(f, fixnum, FLONUM_WORK);
    give_double(f);
}

static void exit_on_zero(struct fragment *f, struct operand operand, enum condition condition) {
    if (operand.form == OPERAND_SLOT && is_fixnum(operand.sample)) {
        enum reg reg = operand_load(f, operand);
        x64(f->hot, X_TEST, reg, in(reg));
        exit_if(f, condition, EXIT_GUESS);
    }
}

static void flonum_operation(struct fragment *f, enum operation operation, struct operand a,
                             struct operand b) {
    if (a.sample == fixnum_of(0)) { /* a sum starts from it: the rehearsal allows nothing else */
        exit_on_zero(f, a, CC_NOT_EQUAL);
        start_from(f, operand_decode(f, b, FLONUM_WORK));
        x64(f->hot, X_STOREQ, FLONUM_WORK, in(RAX));
        x64_with(f->hot, X_CMP_I, in(RAX), 1); /* which overflows only for -0.0 */
        exit_if(f, CC_OVERFLOW, EXIT_GUESS);
        give_double(f);
        return;
    }
    exit_on_zero(f, a, CC_EQUAL);
    exit_on_zero(f, b, CC_EQUAL);
    start_from(f, load_double(f, a, FLONUM_WORK));
    x64(f->hot, operation, FLONUM_WORK, in(load_double(f, b, FLONUM_SPARE)));
    give_double_if_immediate(f);
}

static void add_or_subtract(struct fragment *f, bool adds, struct operand b) {
    struct operand a = operand_at(f, 1);
    if (!guess_numbers(f, a, b)) {
        flonum_operation(f, adds ? X_ADDSD : X_SUBSD, a, b);
        return;
    }
    enum reg left = operand_load(f, a);
    enum reg right = operand_is_small(b) ? NO_REG : operand_load(f, b);
    bool is_in_place = right == NO_REG && a.slot == result_slot(f);
    enum reg work = is_in_place ? left : slot_workplace(f, result_slot(f));
    x64_move(f->hot, work, left);
    if (right != NO_REG)
        x64(f->hot, adds ? X_ADD : X_SUB, work, in(right));
    else
        x64_with(f->hot, adds ? X_ADD_I : X_SUB_I, in(work), (int64_t)b.sample);
    if (is_in_place)
        exit_undoing(f, CC_OVERFLOW, adds ? X_SUB_I : X_ADD_I, work, (int64_t)b.sample);
    else
        exit_if(f, CC_OVERFLOW, EXIT_GUESS);
    give_fixnum(f, work);
}

void select_product(struct fragment *f, struct operand a, struct operand b) {
    if (!guess_numbers(f, a, b)) {
        flonum_operation(f, X_MULSD, a, b);
        return;
    }
    enum reg left = operand_load(f, a);
    enum reg right = operand_is_small(b) ? NO_REG : operand_load(f, b);
    enum reg work = slot_workplace(f, result_slot(f));
    if (right == NO_REG) {
        x64_encode(f->hot, X_IMUL_I, work, in(left), fixnum_value(b.sample));
    } else {
        x64_move(f->hot, work, left);
        x64_with(f->hot, X_SAR_I, in(work), FIXNUM_SHIFT);
        x64(f->hot, X_IMUL, work, in(right));
    }
    exit_if(f, CC_OVERFLOW, EXIT_GUESS);
    give_fixnum(f, work);
}

enum division { QUOTIENT, REMAINDER, MODULO };

/* All three agree for a dividend that is not negative. With L the least for which D <= 2^L, and
 * M = 2^(63 + L) / D rounded up, N / D is N * M >> (63 + L) for any N below 2^63 (Granlund and
 * Montgomery, 1994). */
static void divide_by_constant(struct fragment *f, enum division division, enum reg dividend,
                               value divisor) {
    struct assembler *a = f->hot;
    x64(a, X_TEST, dividend, in(dividend));
    exit_if(f, CC_SIGN, EXIT_GUESS);
    int bits = 64 - __builtin_clzll(divisor - 1);
    unsigned __int128 scale = (unsigned __int128)1 << (63 + bits);
    x64(a, X_MOV, RAX, pool_word(f, (uint64_t)((scale + divisor - 1) / divisor)));
    x64_on(a, X_MUL, in(dividend));
    x64_with(a, X_SHR_I, in(RDX), bits - 1);
    if (division == QUOTIENT) {
        x64_with(a, X_SHL_I, in(RDX), FIXNUM_SHIFT);
    } else {
        x64(a, X_IMUL, RDX, pool_word(f, -divisor));
        x64(a, X_ADD, RDX, in(dividend));
    }
    give_fixnum(f, RDX);
}

static void divide(struct fragment *f, enum division division) {
    struct assembler *a = f->hot;
    struct operand dividend = operand_at(f, 1), divisor = operand_at(f, 2);
    guess_numbers(f, dividend, divisor);
    enum reg left = operand_load(f, dividend);
    if (divisor.form != OPERAND_SLOT && (int64_t)dividend.sample >= 0) {
        divide_by_constant(f, division, left, divisor.sample);
        return;
    }
    enum reg right = operand_load(f, divisor);
    x64(a, X_TEST, right, in(right));
    exit_if(f, CC_NOT_GREATER, EXIT_GUESS);
    x64_move(a, RAX, left);
    x64_extend_sign(a);
    x64_on(a, X_IDIV, in(right));
    if (division == QUOTIENT)
        x64_with(a, X_SHL_I, in(RAX), FIXNUM_SHIFT);
    if (division == MODULO) {
        x64(a, X_LEA, RAX, at_index(RDX, right, 0, 0));
        x64(a, X_TEST, RDX, in(RDX));
        x64(a, X_CMOVS, RDX, in(RAX));
    }
    give_fixnum(f, division == QUOTIENT ? RAX : RDX);
}

static void change_sign(struct fragment *f, bool only_if_negative) {
    struct operand a = operand_at(f, 1);
    if (guess_numbers(f, a, a)) {
        enum reg reg = operand_load(f, a);
        x64_move(f->hot, RAX, reg);
        x64_on(f->hot, X_NEG, in(RAX));
        exit_if(f, CC_OVERFLOW, EXIT_GUESS);
        if (only_if_negative)
            x64(f->hot, X_CMOVS, RAX, in(reg));
        give_fixnum(f, RAX);
        return;
    }
    start_from(f, operand_decode(f, a, FLONUM_WORK));
    x64(f->hot, X_UCOMISD, FLONUM_WORK, in(FLONUM_WORK));
    exit_if(f, CC_UNORDERED, EXIT_GUESS);
    x64(f->hot, X_MOVSD, FLONUM_SPARE, pool_word(f, only_if_negative ? ~SIGN_BIT : SIGN_BIT));
    x64(f->hot, only_if_negative ? X_ANDPS : X_XORPS, FLONUM_WORK, in(FLONUM_SPARE));
    give_double(f);
}

static void square_root(struct fragment *f) {
    struct operand a = operand_at(f, 1);
    guess_numbers(f, a, a);
    start_from(f, operand_decode(f, a, FLONUM_WORK));
    x64(f->hot, X_XORPS, FLONUM_SPARE, in(FLONUM_SPARE));
    x64(f->hot, X_UCOMISD, FLONUM_WORK, in(FLONUM_SPARE));
    exit_if(f, CC_BELOW, EXIT_GUESS); /* or unordered */
    x64(f->hot, X_SQRTSD, FLONUM_WORK, in(FLONUM_WORK));
    give_double_if_immediate(f);
}

static void choose(struct fragment *f, bool wants_less) {
    struct operand a = operand_at(f, 1), b = operand_at(f, 2);
    if (guess_numbers(f, a, b)) {
        enum reg left = operand_load(f, a), right = operand_load(f, b);
        x64_move(f->hot, RAX, left);
        x64(f->hot, X_CMP, RAX, in(right));
        x64(f->hot, wants_less ? X_CMOVG : X_CMOVL, RAX, in(right));
        give_fixnum(f, RAX);
        return;
    }
    start_from(f, operand_decode(f, a, FLONUM_WORK));
    enum reg right = operand_decode(f, b, FLONUM_SPARE);
    x64(f->hot, X_UCOMISD, FLONUM_WORK, in(right));
    exit_if(f, CC_EQUAL, EXIT_GUESS); /* or unordered */
    x64(f->hot, wants_less ? X_MINSD : X_MAXSD, FLONUM_WORK, in(right));
    give_double(f);
}

/* CONDITION is as for fixnums. An unordered comparison looks like "below or equal", so flonums are
 * compared the way round that makes "above" true. */
static void compare(struct fragment *f, enum condition condition, struct operand b) {
    struct operand a = operand_at(f, 0);
    if (guess_numbers(f, a, b)) {
        operands_compare(f, a, b);
        select_branch(f, condition, a, KIND_ANY);
        return;
    }
    enum reg left = load_double(f, a, FLONUM_WORK), right = load_double(f, b, FLONUM_SPARE);
    if (condition == CC_EQUAL) {
        start_from(f, left);
        x64_encode(f->hot, X_CMPSD_I, FLONUM_WORK, in(right), 0);
        x64(f->hot, X_STOREQ, FLONUM_WORK, in(RAX));
        x64(f->hot, X_TEST, RAX, in(RAX));
        select_branch(f, CC_NOT_EQUAL, a, KIND_ANY);
        return;
    }
    bool swaps = condition == CC_LESS || condition == CC_NOT_GREATER;
    x64(f->hot, X_UCOMISD, swaps ? right : left, in(swaps ? left : right));
    select_branch(f, condition == CC_LESS || condition == CC_GREATER ? CC_ABOVE : CC_NOT_BELOW, a,
                  KIND_ANY);
}

static void branch_on_parity(struct fragment *f, enum condition condition) {
    struct operand a = operand_at(f, 0);
    guess_numbers(f, a, a);
    x64_with(f->hot, X_TEST8_I, in(operand_load(f, a)), (int64_t)fixnum_of(1));
    select_branch(f, condition, a, KIND_ANY);
}

static bool select_comparison(struct fragment *f) {
    struct operand zero = operand_fixed(fixnum_of(0));
    switch (fragment_test_opcode(f)) {
    case OP_IF_EQUAL_I:
    case OP_IF_EQUAL:
        compare(f, CC_EQUAL, operand_at(f, 1));
        break;
    case OP_IF_LESS_I:
    case OP_IF_LESS:
        compare(f, CC_LESS, operand_at(f, 1));
        break;
    case OP_IF_GREATER_I:
    case OP_IF_GREATER:
        compare(f, CC_GREATER, operand_at(f, 1));
        break;
    case OP_IF_AT_MOST_I:
    case OP_IF_AT_MOST:
        compare(f, CC_NOT_GREATER, operand_at(f, 1));
        break;
    case OP_IF_AT_LEAST_I:
    case OP_IF_AT_LEAST:
        compare(f, CC_NOT_LESS, operand_at(f, 1));
        break;
    case OP_IF_ZERO:
        compare(f, CC_EQUAL, zero);
        break;
    case OP_IF_POSITIVE:
        compare(f, CC_GREATER, zero);
        break;
    case OP_IF_NEGATIVE:
        compare(f, CC_LESS, zero);
        break;
    case OP_IF_EVEN:
        branch_on_parity(f, CC_EQUAL);
        break;
    case OP_IF_ODD:
        branch_on_parity(f, CC_NOT_EQUAL);
        break;
    default:
        return false;
    }
    return true;
}

bool select_arithmetic(struct fragment *f) {
    enum opcode opcode = f->instruction.opcode;
    switch (opcode) {
    case OP_ADD_I:
    case OP_ADD:
        add_or_subtract(f, true, operand_at(f, 2));
        break;
    case OP_SUBTRACT_I:
    case OP_SUBTRACT:
        add_or_subtract(f, false, operand_at(f, 2));
        break;
    case OP_INCREMENT:
    case OP_DECREMENT:
        add_or_subtract(f, opcode == OP_INCREMENT, operand_fixed(fixnum_of(1)));
        break;
    case OP_MULTIPLY_I:
    case OP_MULTIPLY:
        select_product(f, operand_at(f, 1), operand_at(f, 2));
        break;
    case OP_DIVIDE_I:
    case OP_DIVIDE:
        guess_numbers(f, operand_at(f, 1), operand_at(f, 2));
        flonum_operation(f, X_DIVSD, operand_at(f, 1), operand_at(f, 2));
        break;
    case OP_QUOTIENT_I:
    case OP_QUOTIENT:
        divide(f, QUOTIENT);
        break;
    case OP_REMAINDER_I:
    case OP_REMAINDER:
        divide(f, REMAINDER);
        break;
    case OP_MODULO_I:
    case OP_MODULO:
        divide(f, MODULO);
        break;
    case OP_MIN:
    case OP_MAX:
        choose(f, opcode == OP_MIN);
        break;
    case OP_NEGATE:
    case OP_ABS:
        change_sign(f, opcode == OP_ABS);
        break;
    case OP_SQRT:
        square_root(f);
        break;
    default:
        return select_comparison(f);
    }
    return true;
}
