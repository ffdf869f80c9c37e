/* primitives.c: code for the common cases of small primitives that have no instruction. It takes
 * the step that the call would, and allocates what the primitive would. */
#include "native/select.h"

#define MOST_ARGUMENTS 7
#define MOST_GUESSES_IN_LINE 3
#define ASCII_CHARS 128
#define FIRST_SURROGATE 0xd800

struct call {
    const struct primitive *primitive;
    int variant; /* its row's */
    size_t count;
    struct operand arguments[MOST_ARGUMENTS];
    value samples[MOST_ARGUMENTS];
};

/* When there is code for a call. The primitive is then sure to succeed. */

static bool always(const struct call *call) {
    (void)call;
    return true;
}

static bool has_fixnums(const struct call *call) {
    return is_fixnum(call->samples[0] | call->samples[call->count - 1]);
}

static bool has_small_fixnum(const struct call *call) {
    return has_fixnums(call) && call->samples[0] + ((value)1 << 31) < (value)1 << 32;
}

static bool has_small_factor(const struct call *call) {
    value v = call->samples[0];
    return has_small_fixnum(call) ||
           (is_immediate_flonum(v) &&
            is_immediate_flonum(flonum_encode(flonum_decode(v) * flonum_decode(v))));
}

static bool has_short_shift(const struct call *call) {
    int64_t n = fixnum_value(call->samples[0]), distance = fixnum_value(call->samples[1]);
    return has_fixnums(call) && distance > -64 && distance < 60 &&
           (distance <= 0 || (n >= FIXNUM_MIN >> distance && n <= FIXNUM_MAX >> distance));
}

static bool has_char_code(const struct call *call) {
    return has_fixnums(call) && call->samples[0] < fixnum_of(FIRST_SURROGATE);
}

static bool has_chars(const struct call *call) {
    return is_char(call->samples[0]) && is_char(call->samples[1]);
}

static bool has_ascii(const struct call *call) {
    return is_char(call->samples[0]) && char_value(call->samples[0]) < ASCII_CHARS;
}

static bool has_atom(const struct call *call) {
    enum kind kind = kind_of(call->samples[0]);
    return kind == KIND_FIXNUM || kind == KIND_CHAR || kind == KIND_SYMBOL;
}

static bool has_path(const struct call *call) {
    const char *name = call->primitive->name;
    value v = call->samples[0];
    size_t i = strlen(name) - 2;
    for (; i > 0 && is_pair(v); i--)
        v = name[i] == 'a' ? car(v) : cdr(v);
    return i == 0 && v != SAMPLE_UNSEEN;
}

static bool has_narrow_place(const struct call *call) {
    const value *v = call->samples;
    return has_type(v[0], TYPE_STRING) && as_string(v[0])->wide == VALUE_FALSE && is_char(v[2]) &&
           char_value(v[2]) <= STRING_MAX_NARROW;
}

/* The code */

static void expect_as_sampled(struct fragment *f, const struct call *call, size_t count) {
    for (size_t i = 0; i < count; i++)
        operand_expect(f, call->arguments[i], kind_of(call->samples[i]), EXIT_GUESS);
}

static void give_truth(struct fragment *f, enum operation move_if) {
    x64_constant(f->hot, RAX, VALUE_FALSE);
    x64_constant(f->hot, RDX, VALUE_TRUE);
    x64(f->hot, move_if, RAX, in(RDX));
    give(f, in(RAX));
}

static void true_of_fixnums(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 1);
    x64_constant(f->hot, result(f, KIND_ANY), VALUE_TRUE);
}

static void is_kind(struct fragment *f, const struct call *call) {
    test_kind(f, operand_load(f, call->arguments[0]), (enum kind)call->variant);
    give_truth(f, X_CMOVE);
}

/* The two differ in one bit. */
static void is_a_boolean(struct fragment *f, const struct call *call) {
    x64_move(f->hot, RAX, operand_load(f, call->arguments[0]));
    x64_with(f->hot, X_OR_I, in(RAX), VALUE_TRUE ^ VALUE_FALSE);
    x64_with(f->hot, X_CMP_I, in(RAX), VALUE_TRUE);
    give_truth(f, X_CMOVE);
}

static void is_eof(struct fragment *f, const struct call *call) {
    operands_compare(f, call->arguments[0], operand_fixed(VALUE_EOF));
    give_truth(f, X_CMOVE);
}

static void is_same_atom(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 1);
    operands_compare(f, call->arguments[0], call->arguments[1]);
    give_truth(f, X_CMOVE);
}

static void compare_chars(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 2);
    operands_compare(f, call->arguments[0], call->arguments[1]);
    give_truth(f, (enum operation)call->variant);
}

static void bitwise(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 2);
    x64_move(f->hot, RAX, operand_load(f, call->arguments[0]));
    x64(f->hot, (enum operation)call->variant, RAX, in(operand_load(f, call->arguments[1])));
    x64_move(f->hot, result(f, KIND_FIXNUM), RAX);
}

static void shift(struct fragment *f, const struct call *call) {
    struct assembler *a = f->hot;
    bool is_left = (int64_t)call->samples[1] > 0;
    expect_as_sampled(f, call, 2);
    x64_move(a, RDX, operand_peek(f, call->arguments[0], RDX));
    x64_move(a, RCX, operand_peek(f, call->arguments[1], RCX));
    x64_with(a, X_SAR_I, in(RCX), FIXNUM_SHIFT);
    if (!is_left)
        x64_on(a, X_NEG, in(RCX));
    x64_with(a, X_CMP_I, in(RCX), 63);
    exit_if(f, CC_ABOVE, EXIT_GUESS);
    if (is_left) {
        x64_move(a, RAX, RDX);
        x64_on(a, X_SHL_CL, in(RAX));
        x64_on(a, X_SAR_CL, in(RAX));
        x64(a, X_CMP, RAX, in(RDX));
        exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    }
    x64_on(a, is_left ? X_SHL_CL : X_SAR_CL, in(RDX));
    x64_with(a, X_AND_I, in(RDX), (int64_t)fixnum_of(-1));
    x64_move(a, result(f, KIND_FIXNUM), RDX);
}

static void inexact(struct fragment *f, const struct call *call) {
    select_inexact(f, call->arguments[0]);
}

static void square(struct fragment *f, const struct call *call) {
    select_product(f, call->arguments[0], call->arguments[0]);
}

static void integer_to_char(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 1);
    operands_compare(f, call->arguments[0], operand_fixed(fixnum_of(FIRST_SURROGATE)));
    exit_if(f, CC_NOT_BELOW, EXIT_GUESS);
    x64_encode(f->hot, X_IMUL_I, RAX, in(operand_load(f, call->arguments[0])),
               1 << (8 - FIXNUM_SHIFT));
    x64(f->hot, X_LEA, result(f, KIND_CHAR), at(RAX, IMMEDIATE_CHAR));
}

void load_small_char(struct fragment *f, struct operand c, unsigned most) {
    x64_move(f->hot, RDX, operand_peek(f, c, RDX));
    x64_with(f->hot, X_SUB_I, in(RDX), IMMEDIATE_CHAR);
    x64_with(f->hot, X_ROR_I, in(RDX), 8); /* any other tag makes it too large */
    x64_with(f->hot, X_CMP_I, in(RDX), most);
    exit_if(f, CC_ABOVE, EXIT_GUESS);
}

/* A table has the primitive's own answers. */
static void look_up_ascii(struct fragment *f, const struct call *call) {
    uint16_t *answers = chunk_allocate(f->chunk, ASCII_CHARS * sizeof *answers);
    for (uint32_t c = 0; c < ASCII_CHARS; c++) {
        value answer = call->primitive->body(f->vm, &(value){char_of(c)}, 1);
        assert(answer <= UINT16_MAX && !is_pointer(answer));
        answers[c] = (uint16_t)answer;
    }
    load_small_char(f, call->arguments[0], ASCII_CHARS - 1);
    x64(f->hot, X_LEA, RAX, near(answers));
    x64(f->hot, X_MOVZX16, result(f, (enum kind)call->variant), at_index(RAX, RDX, 1, 0));
}

static void path(struct fragment *f, const struct call *call) {
    select_path(f, call->arguments[0], call->primitive->name);
}

static void string_set(struct fragment *f, const struct call *call) {
    select_string_set(f, call->arguments);
}

static void list(struct fragment *f, const struct call *call) {
    make_list(f, result_slot(f), call->arguments[0].slot, call->count);
}

static void values(struct fragment *f, const struct call *call) {
    make_values(f, call->arguments, call->count);
}

static const struct row {
    const char *name;   /* NULL for cadar and the like */
    size_t least, most; /* arguments */
    bool (*fits)(const struct call *call);
    void (*select)(struct fragment *f, const struct call *call);
    int variant;
} rows[] = {
    {NULL, 1, 1, has_path, path, 0},
    {"list", 1, MOST_ARGUMENTS, always, list, 0},
    {"values", 2, MOST_ARGUMENTS, always, values, 0},
    {"equal?", 2, 2, has_atom, is_same_atom, 0},
    {"boolean?", 1, 1, always, is_a_boolean, 0},
    {"eof-object?", 1, 1, always, is_eof, 0},
    {"char?", 1, 1, always, is_kind, KIND_CHAR},
    {"bytevector?", 1, 1, always, is_kind, KIND_BYTEVECTOR},
    {"exact-integer?", 1, 1, has_fixnums, true_of_fixnums, 0},
    {"integer?", 1, 1, has_fixnums, true_of_fixnums, 0},
    {"real?", 1, 1, has_fixnums, true_of_fixnums, 0},
    {"exact?", 1, 1, has_fixnums, true_of_fixnums, 0},
    {"inexact", 1, 1, has_small_fixnum, inexact, 0},
    {"exact->inexact", 1, 1, has_small_fixnum, inexact, 0},
    {"square", 1, 1, has_small_factor, square, 0},
    {"bitwise-and", 2, 2, has_fixnums, bitwise, X_AND},
    {"bitwise-ior", 2, 2, has_fixnums, bitwise, X_OR},
    {"bitwise-xor", 2, 2, has_fixnums, bitwise, X_XOR},
    {"arithmetic-shift", 2, 2, has_short_shift, shift, 0},
    {"integer->char", 1, 1, has_char_code, integer_to_char, 0},
    {"char<?", 2, 2, has_chars, compare_chars, X_CMOVL},
    {"char>?", 2, 2, has_chars, compare_chars, X_CMOVG},
    {"char-alphabetic?", 1, 1, has_ascii, look_up_ascii, KIND_ANY},
    {"char-numeric?", 1, 1, has_ascii, look_up_ascii, KIND_ANY},
    {"char-whitespace?", 1, 1, has_ascii, look_up_ascii, KIND_ANY},
    {"char-upper-case?", 1, 1, has_ascii, look_up_ascii, KIND_ANY},
    {"char-lower-case?", 1, 1, has_ascii, look_up_ascii, KIND_ANY},
    {"digit-value", 1, 1, has_ascii, look_up_ascii, KIND_ANY},
    {"char-upcase", 1, 1, has_ascii, look_up_ascii, KIND_CHAR},
    {"char-downcase", 1, 1, has_ascii, look_up_ascii, KIND_CHAR},
    {"string-set!", 3, 3, has_narrow_place, string_set, 0},
};

static const struct row *find_row(const char *name) {
    if (name[0] == 'c' && strcmp(name + 1 + strspn(name + 1, "ad"), "r") == 0)
        return &rows[0];
    for (size_t i = 1; i < COUNT_OF(rows); i++)
        if (strcmp(rows[i].name, name) == 0)
            return &rows[i];
    return NULL;
}

/* False if a sample is lacking. */
static bool gather_arguments(const struct fragment *f, struct call *call) {
    for (size_t i = 0; i < call->count; i++) {
        struct operand argument = operand_in_slot(f, f->instruction.end[RETURN_BASE] + 1 + i);
        call->arguments[i] = argument;
        call->samples[i] = argument.sample;
        if (!operand_is_sampled(f, argument))
            return false;
    }
    return true;
}

/* Once guesses have failed, the call is made, and is right for any arguments. */
bool select_primitive(struct fragment *f) {
    struct call call = {as_primitive(operand_at(f, 0).sample), .count = number_at(f, 1)};
    const struct row *row = find_row(call.primitive->name);
    if (row == NULL || f->guesses >= MOST_GUESSES_IN_LINE || call.count < row->least ||
        call.count > row->most)
        return false;
    if (!gather_arguments(f, &call)) {
        exit_if(f, CC_ALWAYS, EXIT_PAUSE);
        f->next = NULL;
        return true;
    }
    if (!row->fits(&call))
        return false;
    value sample = row->select == string_set ? VALUE_VOID
                                             : rehearsal_call(&f->rehearsal, f->vm, call.primitive,
                                                              call.samples, call.count);
    if (sample == SAMPLE_UNSEEN)
        return false;
    expect_steps(f);
    call.variant = row->variant;
    row->select(f, &call);
    x64_with(f->hot, X_SUB_I, in(STEPS), 1);
    f->rehearsal.results[result_slot(f)] = sample;
    return true;
}
