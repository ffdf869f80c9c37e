/* primitives.c: code for the common cases of small primitives, where they have no instruction or
 * are called as values. It takes the steps that the call would, and allocates what the primitive
 * would. */
#include "native/select.h"
#include "sched/thread.h"

#define MOST_ARGUMENTS 7
#define MOST_GUESSES_IN_LINE 3
#define ASCII_CHARS 128
#define FIRST_SURROGATE 0xd800

/* A primitive searches this many pairs in one piece. Code is made only for a search that is shorter
 * than the second figure, which takes no piece at all. */
#define MOST_SEARCHED_PAIRS (VM_PIECE_WORK / 2)
#define MOST_SAMPLED_PAIRS 128

enum search { SEARCH_ELEMENTS, SEARCH_KEYS };

struct call {
    const struct primitive *primitive;
    const struct fragment *fragment;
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

static bool has_only(const struct call *call, enum kind kind) {
    for (size_t i = 0; i < call->count; i++)
        if (kind_of(call->samples[i]) != kind)
            return false;
    return true;
}

static bool has_fixnums(const struct call *call) {
    return has_only(call, KIND_FIXNUM);
}

static bool is_small(value fixnum) {
    return fits_32_bits((int64_t)fixnum);
}

static bool has_small_fixnum(const struct call *call) {
    return has_fixnums(call) && is_small(call->samples[0]);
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
    return has_only(call, KIND_CHAR);
}

static bool has_ascii(const struct call *call) {
    return is_char(call->samples[0]) && char_value(call->samples[0]) < ASCII_CHARS;
}

static bool has_atom(const struct call *call) {
    enum kind kind = kind_of(call->samples[0]);
    return kind == KIND_FIXNUM || kind == KIND_CHAR || kind == KIND_SYMBOL;
}

static bool has_small_fixnums(const struct call *call) {
    return has_small_fixnum(call) && is_small(call->samples[1]);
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

static bool has_short_search(const struct call *call) {
    value list = call->samples[1];
    for (size_t i = 0; i < MOST_SAMPLED_PAIRS && is_pair(list); i++, list = cdr(list)) {
        value candidate = call->variant == SEARCH_KEYS ? car(list) : list;
        if (!is_pair(candidate) || car(candidate) == call->samples[0])
            return is_pair(candidate);
    }
    return list == VALUE_NULL;
}

static bool has_atom_search(const struct call *call) {
    return has_atom(call) && has_short_search(call);
}

static bool has_short_list(const struct call *call) {
    value list = call->samples[0];
    for (size_t i = 0; i < MOST_SAMPLED_PAIRS && is_pair(list); i++)
        list = cdr(list);
    return list == VALUE_NULL;
}

static bool has_short_drop(const struct call *call) {
    value list = call->samples[0], left = call->samples[1];
    if (!is_fixnum(left) || left > fixnum_of(MOST_SAMPLED_PAIRS))
        return false;
    for (; left != 0 && is_pair(list); left -= fixnum_of(1))
        list = cdr(list);
    if (left != 0 || (call->variant && !is_pair(list)))
        return false;
    return (call->variant ? car(list) : list) != SAMPLE_UNSEEN;
}

static bool has_short_name(const struct call *call) {
    value v = call->samples[0];
    if (!has_type(v, TYPE_SYMBOL) || object_length(v) - 1 >= SHORT_NAME_BYTES)
        return false;
    for (size_t i = 0; i < SHORT_NAME_BYTES; i++)
        if ((uint8_t)as_symbol(v)->name[i] >= ASCII_CHARS)
            return false;
    return true;
}

static bool has_input(const struct call *call) {
    return is_char(buffered_char(call->fragment, call->variant));
}

static bool has_output(const struct call *call) {
    return has_ascii(call) && has_room_for_char(call->fragment);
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

static void is_constant(struct fragment *f, const struct call *call) {
    operands_compare(f, call->arguments[0], operand_fixed((value)call->variant));
    give_truth(f, X_CMOVE);
}

static void is_same(struct fragment *f, const struct call *call) {
    operands_compare(f, call->arguments[0], call->arguments[1]);
    give_truth(f, X_CMOVE);
}

static void is_same_atom(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 1);
    is_same(f, call);
}

/* RDX is the truth so far. */
static void compare(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, call->count);
    x64_constant(f->hot, RDX, VALUE_TRUE);
    for (size_t i = 0; i + 1 < call->count; i++) {
        operands_compare(f, call->arguments[i], call->arguments[i + 1]);
        x64_constant(f->hot, RAX, VALUE_FALSE);
        x64(f->hot, (enum operation)call->variant, RAX, in(RDX));
        x64_move(f->hot, RDX, RAX);
    }
    give(f, in(RDX));
}

static void parity(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 1);
    x64_with(f->hot, X_TEST8_I, in(operand_load(f, call->arguments[0])), (int64_t)fixnum_of(1));
    give_truth(f, (enum operation)call->variant);
}

static void combine(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 2);
    x64_move(f->hot, RAX, operand_load(f, call->arguments[0]));
    x64(f->hot, (enum operation)call->variant, RAX, in(operand_load(f, call->arguments[1])));
    if (call->variant == X_ADD || call->variant == X_SUB)
        exit_if(f, CC_OVERFLOW, EXIT_GUESS);
    x64_move(f->hot, result(f, KIND_FIXNUM), RAX);
}

static void extreme(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 2);
    operands_compare(f, call->arguments[0], call->arguments[1]);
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

static void product(struct fragment *f, const struct call *call) {
    select_product(f, call->arguments[0], call->arguments[call->count - 1]);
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

static void symbol_name(struct fragment *f, const struct call *call) {
    select_symbol_name(f, call->arguments[0]);
}

static void read_char(struct fragment *f, const struct call *call) {
    select_read_char(f, call->variant);
}

static void write_char(struct fragment *f, const struct call *call) {
    (void)call;
    select_write_char(f);
}

static void list(struct fragment *f, const struct call *call) {
    make_list(f, result_slot(f), call->arguments[0].slot, call->count);
}

static void values(struct fragment *f, const struct call *call) {
    make_values(f, call->arguments, call->count);
}

static void cons(struct fragment *f, const struct call *call) {
    make_two_words(f, call->arguments[0], call->arguments[1], TAG_PAIR, KIND_PAIR);
}

#define DYNAMIC(field) offsetof(struct vm, dynamic.field)

static void get_dynamic(struct fragment *f, const struct call *call) {
    give(f, at(VM, call->variant));
}

static void set_dynamic(struct fragment *f, const struct call *call) {
    operand_store(f, call->arguments[0], at(VM, call->variant), RAX);
    x64_constant(f->hot, result(f, KIND_ANY), VALUE_VOID);
}

static void hold_off_break(struct fragment *f, const struct call *call) {
    (void)call;
    x64(f->hot, X_MOV, RAX, VM_FIELD(fiber));
    x64_with(f->hot, X_CMP8_I, at(RAX, offsetof(struct thread, has_break)), 0);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    x64_constant(f->hot, RCX, true);
    x64(f->hot, X_STORE8, RCX, at(RAX, offsetof(struct thread, is_shielded)));
    x64_constant(f->hot, result(f, KIND_ANY), VALUE_VOID);
}

/* As list_count_work, of the number in RCX. */
static void count_pairs(struct assembler *a) {
    x64_encode(a, X_IMUL32_I, RAX, in(RCX), VM_SCATTERED_STEPS);
    x64(a, X_SUB_FROM, RAX, VM_FIELD(accounts.slice_steps));
    x64(a, X_SUB, STEPS, in(RAX));
    count_work(a, RCX);
}

/* A loop over a list's pairs, in which RDX goes down the list, and RCX counts. */
struct walk {
    const void *turn;
    uint8_t *is_empty;
};

/* Guesses that LIST has at most MOST_PAIRS. The code up to end_walk runs for each. */
static struct walk begin_walk(struct fragment *f, struct operand list, int64_t most_pairs) {
    struct assembler *a = f->hot;
    x64_move(a, RDX, operand_peek(f, list, RDX));
    x64_constant(a, RCX, 0);
    test_kind(f, RDX, KIND_PAIR);
    uint8_t *is_empty = x64_skip(a, CC_NOT_EQUAL);
    const void *turn = a->next;
    x64_with(a, X_ADD_I, in(RCX), 1);
    x64_with(a, X_CMP_I, in(RCX), most_pairs);
    exit_if(f, CC_ABOVE, EXIT_GUESS);
    return (struct walk){turn, is_empty};
}

/* Takes an exit if the list ends badly. */
static void end_walk(struct fragment *f, struct walk walk) {
    struct assembler *a = f->hot;
    x64(a, X_MOV, RDX, FIELD(RDX, pair, cdr, TAG_PAIR));
    test_kind(f, RDX, KIND_PAIR);
    x64_jump(a, CC_EQUAL, walk.turn);
    x64_land(a, walk.is_empty);
    x64_with(a, X_CMP_I, in(RDX), VALUE_NULL);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
}

/* As list_is_short. */
static void length(struct fragment *f, const struct call *call) {
    struct assembler *a = f->hot;
    end_walk(f, begin_walk(f, call->arguments[0], MOST_SAMPLED_PAIRS));
    x64_encode(a, X_IMUL32_I, RDX, in(RCX), (int64_t)fixnum_of(1));
    count_pairs(a);
    x64_move(a, result(f, KIND_FIXNUM), RDX);
}

/* As drop_pairs, and then car if the variant says so. RDX goes down the list, and RCX counts. */
static void drop(struct fragment *f, const struct call *call) {
    struct assembler *a = f->hot;
    operand_expect(f, call->arguments[1], KIND_FIXNUM, EXIT_SLOW);
    enum reg index = operand_load(f, call->arguments[1]);
    assert(index != RCX);
    x64_with(a, X_CMP_I, in(index), (int64_t)fixnum_of(MOST_SAMPLED_PAIRS));
    exit_if(f, CC_ABOVE, EXIT_GUESS);
    x64_move(a, RDX, operand_peek(f, call->arguments[0], RDX));
    x64_constant(a, RCX, 0);
    x64(a, X_TEST, index, in(index));
    uint8_t *is_first = x64_skip(a, CC_EQUAL);
    const void *turn = a->next;
    test_kind(f, RDX, KIND_PAIR);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    x64(a, X_MOV, RDX, FIELD(RDX, pair, cdr, TAG_PAIR));
    x64_with(a, X_ADD_I, in(RCX), (int64_t)fixnum_of(1));
    x64(a, X_CMP, RCX, in(index));
    x64_jump(a, CC_NOT_EQUAL, turn);
    x64_land(a, is_first);
    if (call->variant) {
        test_kind(f, RDX, KIND_PAIR);
        exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
        x64(a, X_MOV, RDX, FIELD(RDX, pair, car, TAG_PAIR));
    }
    x64_with(a, X_SHR_I, in(RCX), FIXNUM_SHIFT);
    count_pairs(a);
    give(f, in(RDX));
}

/* As search_by_identity, in builtins/list_search.c. */
static void search(struct fragment *f, const struct call *call) {
    struct assembler *a = f->hot;
    enum reg key = operand_load(f, call->arguments[0]);
    assert(key != RCX);
    struct walk walk = begin_walk(f, call->arguments[1], MOST_SEARCHED_PAIRS);
    struct place candidate = FIELD(RDX, pair, car, TAG_PAIR);
    if (call->variant == SEARCH_KEYS) {
        x64(a, X_MOV, RAX, candidate);
        x64_with(a, X_SUB_I, in(RAX), TAG_PAIR);
        x64_with(a, X_TEST8_I, in(RAX), 7);
        exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
        candidate = FIELD(RAX, pair, car, 0);
    }
    x64(a, X_CMP, key, candidate);
    uint8_t *is_found = x64_skip(a, CC_EQUAL);
    end_walk(f, walk);
    bool is_keyed = call->variant == SEARCH_KEYS;
    x64_constant(a, is_keyed ? RAX : RDX, VALUE_FALSE - (is_keyed ? TAG_PAIR : 0));
    x64_land(a, is_found);
    if (is_keyed)
        x64(a, X_LEA, RDX, at(RAX, TAG_PAIR));
    count_pairs(a);
    give(f, in(RDX));
}

/* For such a key, every equivalence is identity. */
static void search_atom(struct fragment *f, const struct call *call) {
    expect_as_sampled(f, call, 1);
    search(f, call);
}

/* The steps depend on the arguments, and the code counts them. */
#define OWN_STEPS (-1)

static const struct row {
    const char *name;   /* NULL for cadar and the like */
    size_t least, most; /* arguments */
    bool (*fits)(const struct call *call);
    void (*select)(struct fragment *f, const struct call *call);
    int variant;
    int steps; /* that the primitive always counts, besides the call's; or OWN_STEPS */
} rows[] = {
    {NULL, 1, 1, has_path, path, 0, 0},
    {"list", 1, MOST_ARGUMENTS, always, list, 0, 0},
    {"values", 2, MOST_ARGUMENTS, always, values, 0, 0},
    {"cons", 2, 2, always, cons, 0, 0},
    {"length", 1, 1, has_short_list, length, 0, OWN_STEPS},
    {"list-tail", 2, 2, has_short_drop, drop, false, OWN_STEPS},
    {"list-ref", 2, 2, has_short_drop, drop, true, OWN_STEPS},
    {"memq", 2, 2, has_short_search, search, SEARCH_ELEMENTS, OWN_STEPS},
    {"memv", 2, 2, has_atom_search, search_atom, SEARCH_ELEMENTS, OWN_STEPS},
    {"member", 2, 2, has_atom_search, search_atom, SEARCH_ELEMENTS, OWN_STEPS},
    {"assq", 2, 2, has_short_search, search, SEARCH_KEYS, OWN_STEPS},
    {"assv", 2, 2, has_atom_search, search_atom, SEARCH_KEYS, OWN_STEPS},
    {"assoc", 2, 2, has_atom_search, search_atom, SEARCH_KEYS, OWN_STEPS},
    {"eq?", 2, 2, always, is_same, 0, 0},
    {"eqv?", 2, 2, has_atom, is_same_atom, 0, 0},
    {"equal?", 2, 2, has_atom, is_same_atom, 0, 0},
    {"boolean?", 1, 1, always, is_a_boolean, 0, 0},
    {"eof-object?", 1, 1, always, is_constant, VALUE_EOF, 0},
    {"not", 1, 1, always, is_constant, VALUE_FALSE, 0},
    {"null?", 1, 1, always, is_constant, VALUE_NULL, 0},
    {"pair?", 1, 1, always, is_kind, KIND_PAIR, 0},
    {"symbol?", 1, 1, always, is_kind, KIND_SYMBOL, 0},
    {"char?", 1, 1, always, is_kind, KIND_CHAR, 0},
    {"bytevector?", 1, 1, always, is_kind, KIND_BYTEVECTOR, 0},
    {"exact-integer?", 1, 1, has_fixnums, true_of_fixnums, 0, 0},
    {"integer?", 1, 1, has_fixnums, true_of_fixnums, 0, 0},
    {"real?", 1, 1, has_fixnums, true_of_fixnums, 0, 0},
    {"exact?", 1, 1, has_fixnums, true_of_fixnums, 0, 0},
    {"inexact", 1, 1, has_small_fixnum, inexact, 0, 0},
    {"exact->inexact", 1, 1, has_small_fixnum, inexact, 0, 0},
    {"square", 1, 1, has_small_factor, product, 0, 0},
    {"+", 2, 2, has_small_fixnums, combine, X_ADD, 0},
    {"-", 2, 2, has_small_fixnums, combine, X_SUB, 0},
    {"*", 2, 2, has_small_fixnums, product, 0, 0},
    {"max", 2, 2, has_fixnums, extreme, X_CMOVL, 0},
    {"min", 2, 2, has_fixnums, extreme, X_CMOVG, 0},
    {"=", 2, 2, has_fixnums, compare, X_CMOVE, 1},
    {"<", 2, 2, has_fixnums, compare, X_CMOVL, 1},
    {">", 2, 2, has_fixnums, compare, X_CMOVG, 1},
    {"<=", 2, 2, has_fixnums, compare, X_CMOVLE, 1},
    {">=", 2, 2, has_fixnums, compare, X_CMOVGE, 1},
    {"<", 3, 3, has_fixnums, compare, X_CMOVL, 2},
    {">", 3, 3, has_fixnums, compare, X_CMOVG, 2},
    {"<=", 3, 3, has_fixnums, compare, X_CMOVLE, 2},
    {">=", 3, 3, has_fixnums, compare, X_CMOVGE, 2},
    {"even?", 1, 1, has_fixnums, parity, X_CMOVE, 0},
    {"odd?", 1, 1, has_fixnums, parity, X_CMOVNE, 0},
    {"bitwise-and", 2, 2, has_fixnums, combine, X_AND, 0},
    {"bitwise-ior", 2, 2, has_fixnums, combine, X_OR, 0},
    {"bitwise-xor", 2, 2, has_fixnums, combine, X_XOR, 0},
    {"arithmetic-shift", 2, 2, has_short_shift, shift, 0, 0},
    {"integer->char", 1, 1, has_char_code, integer_to_char, 0, 0},
    {"char=?", 2, 3, has_chars, compare, X_CMOVE, 0},
    {"char<?", 2, 3, has_chars, compare, X_CMOVL, 0},
    {"char>?", 2, 3, has_chars, compare, X_CMOVG, 0},
    {"char<=?", 2, 3, has_chars, compare, X_CMOVLE, 0},
    {"char>=?", 2, 3, has_chars, compare, X_CMOVGE, 0},
    {"char-alphabetic?", 1, 1, has_ascii, look_up_ascii, KIND_ANY, 0},
    {"char-numeric?", 1, 1, has_ascii, look_up_ascii, KIND_ANY, 0},
    {"char-whitespace?", 1, 1, has_ascii, look_up_ascii, KIND_ANY, 0},
    {"char-upper-case?", 1, 1, has_ascii, look_up_ascii, KIND_ANY, 0},
    {"char-lower-case?", 1, 1, has_ascii, look_up_ascii, KIND_ANY, 0},
    {"digit-value", 1, 1, has_ascii, look_up_ascii, KIND_ANY, 0},
    {"char-upcase", 1, 1, has_ascii, look_up_ascii, KIND_CHAR, 0},
    {"char-downcase", 1, 1, has_ascii, look_up_ascii, KIND_CHAR, 0},
    {"string-set!", 3, 3, has_narrow_place, string_set, 0, 0},
    {"symbol->string", 1, 1, has_short_name, symbol_name, 0, OWN_STEPS},
    {"peek-char", 0, 1, has_input, read_char, false, 0},
    {"read-char", 0, 1, has_input, read_char, true, 0},
    {"write-char", 1, 2, has_output, write_char, 0, 0},
    {"%winders", 0, 0, always, get_dynamic, DYNAMIC(winders), 0},
    {"%handlers", 0, 0, always, get_dynamic, DYNAMIC(handlers), 0},
    {"%parameters", 0, 0, always, get_dynamic, DYNAMIC(parameters), 0},
    {"%set-winders!", 1, 1, always, set_dynamic, DYNAMIC(winders), 0},
    {"%set-handlers!", 1, 1, always, set_dynamic, DYNAMIC(handlers), 0},
    {"%set-parameters!", 1, 1, always, set_dynamic, DYNAMIC(parameters), 0},
    {"%hold-off-break!", 0, 0, always, hold_off_break, 0, 0},
};

static const struct row *find_row(const char *name, size_t count) {
    if (name[0] == 'c' && strcmp(name + 1 + strspn(name + 1, "ad"), "r") == 0)
        return count == 1 ? &rows[0] : NULL;
    for (size_t i = 1; i < COUNT_OF(rows); i++)
        if (count >= rows[i].least && count <= rows[i].most && strcmp(rows[i].name, name) == 0)
            return &rows[i];
    return NULL;
}

/* False if a sample is lacking. */
static bool gather_arguments(const struct fragment *f, struct call *call) {
    for (size_t i = 0; i < call->count; i++) {
        struct operand argument = call_argument(f, i);
        call->arguments[i] = argument;
        call->samples[i] = argument.sample;
        if (!operand_is_sampled(f, argument))
            return false;
    }
    return true;
}

/* As rehearsal_call. One that changes something cannot be called. */
static value rehearse(struct fragment *f, const struct row *row, struct call *call,
                      int64_t *steps) {
    if (row->select == read_char)
        return buffered_char(call->fragment, call->variant);
    if (row->select == write_char || strchr(call->primitive->name, '!') != NULL)
        return VALUE_VOID;
    return rehearsal_call(&f->rehearsal, f->vm, call->primitive, call->samples, call->count, steps);
}

/* Once guesses have failed, the call is made, and is right for any arguments. */
bool select_primitive(struct fragment *f, value procedure, enum reg reg) {
    struct call call = {as_primitive(procedure), f, .count = call_count(f)};
    const struct row *row = find_row(call.primitive->name, call.count);
    if (row == NULL || f->guesses >= MOST_GUESSES_IN_LINE)
        return false;
    if (!gather_arguments(f, &call)) {
        exit_if(f, CC_ALWAYS, EXIT_PAUSE);
        f->next = NULL;
        return true;
    }
    call.variant = row->variant;
    if (!row->fits(&call))
        return false;
    int64_t steps = 0;
    value sample = rehearse(f, row, &call, &steps);
    if (sample == SAMPLE_UNSEEN || (steps != row->steps && row->steps != OWN_STEPS))
        return false;
    expect_primitive(f, procedure, reg);
    expect_steps(f);
    row->select(f, &call);
    finish_call_in_line(f, row->steps != OWN_STEPS ? row->steps : 0, sample);
    return true;
}
