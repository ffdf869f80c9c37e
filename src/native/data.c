/* data.c: code for pairs, boxes, vectors, strings and records. See vm/instructions/data.h. */
#include "native/select.h"

/* The type of an indexed object is small, so this shift leaves its length as a fixnum. */
#define LENGTH_SHIFT (16 - FIXNUM_SHIFT)
_Static_assert(TYPE_VECTOR < 32 && TYPE_STRING < 32 && TYPE_WIDE_TEXT < 32 && TYPE_BYTEVECTOR < 32,
               "no bit of these types may be left after LENGTH_SHIFT");

static void expect_mutable(struct fragment *f, enum reg object, enum tag tag) {
    x64_with(f->hot, X_TEST8_I, at(object, -(intptr_t)tag), HEADER_IMMUTABLE);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
}

/* Pairs */

static struct place pair_field(enum reg pair, char letter) {
    return letter == 'a' ? FIELD(pair, pair, car, TAG_PAIR) : FIELD(pair, pair, cdr, TAG_PAIR);
}

void select_path(struct fragment *f, struct operand start, const char *name) {
    operand_expect(f, start, KIND_PAIR, EXIT_SLOW);
    enum reg pair = operand_load(f, start);
    for (size_t i = strlen(name) - 2; i > 1; i--, pair = RDX) {
        x64(f->hot, X_MOV, RDX, pair_field(pair, name[i]));
        test_kind(f, RDX, KIND_PAIR);
        exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    }
    give(f, pair_field(pair, name[1]));
}

static void set_pair(struct fragment *f, char letter) {
    enum reg pair = load(f, 0);
    test_tag(f, pair, TAG_PAIR);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    operand_learn(f, operand_at(f, 0), KIND_PAIR);
    store(f, pair, pair_field(pair, letter), 1);
}

/* Vectors, strings and bytevectors */

static void load_length(struct fragment *f, enum reg reg, enum reg object, enum tag tag) {
    x64(f->hot, X_MOV, reg, at(object, -(intptr_t)tag));
    x64_with(f->hot, X_SHR_I, in(reg), LENGTH_SHIFT);
}

/* INDEX in a register, once it is known to be one of OBJECT's. May use RCX. */
static enum reg load_index(struct fragment *f, struct operand index, enum reg object,
                           enum tag tag) {
    operand_expect(f, index, KIND_FIXNUM, EXIT_SLOW);
    enum reg reg = operand_load(f, index);
    load_length(f, RAX, object, tag);
    x64(f->hot, X_CMP, reg, in(RAX));
    exit_if(f, CC_NOT_BELOW, EXIT_SLOW);
    return reg;
}

static struct place vector_item(struct fragment *f, enum reg vector, size_t index) {
    intptr_t items = (intptr_t)offsetof(struct vector, items) - TAG_VECTOR;
    struct operand operand = operand_at(f, index);
    if (operand.form == OPERAND_SLOT)
        return at_index(vector, load_index(f, operand, vector, TAG_VECTOR), 0, items);
    load_length(f, RAX, vector, TAG_VECTOR);
    x64_with(f->hot, X_CMP_I, in(RAX), (int64_t)operand.sample);
    exit_if(f, CC_NOT_ABOVE, EXIT_SLOW);
    return at(vector, items + (intptr_t)operand.sample);
}

/* Leaves the index, as a plain number, in RAX. */
static void untag_index(struct fragment *f, struct operand index, enum reg object) {
    x64_move(f->hot, RAX, load_index(f, index, object, TAG_OBJECT));
    x64_with(f->hot, X_SHR_I, in(RAX), FIXNUM_SHIFT);
}

/* The object that has the text of the string at INDEX: itself, or its wide text. */
static enum reg load_text(struct fragment *f, size_t index, bool *is_wide) {
    enum reg string = load_as(f, index, KIND_STRING);
    struct place wide = FIELD(string, string, wide, TAG_OBJECT);
    *is_wide = string_is_wide(operand_at(f, index).sample);
    _Static_assert((TAG_OBJECT & ~(TAG_PAIR | VALUE_FALSE)) == 2, "one bit tells wide text");
    x64_with(f->hot, X_TEST8_I, wide, 2);
    exit_if(f, *is_wide ? CC_EQUAL : CC_NOT_EQUAL, EXIT_GUESS);
    if (!*is_wide)
        return string;
    x64(f->hot, X_MOV, RDX, wide);
    return RDX;
}

static void string_length_of(struct fragment *f) {
    bool is_wide;
    enum reg text = load_text(f, 1, &is_wide);
    load_length(f, result(f, KIND_FIXNUM), text, TAG_OBJECT);
}

static void string_ref(struct fragment *f) {
    bool is_wide;
    enum reg text = load_text(f, 1, &is_wide);
    untag_index(f, operand_at(f, 2), text);
    if (is_wide)
        x64(f->hot, X_MOV32, RAX,
            at_index(text, RAX, 2, offsetof(struct wide_text, chars) - TAG_OBJECT));
    else
        x64(f->hot, X_MOVZX8, RAX,
            at_index(text, RAX, 0, offsetof(struct string, narrow) - TAG_OBJECT));
    x64_with(f->hot, X_SHL_I, in(RAX), 8);
    x64(f->hot, X_LEA, result(f, KIND_CHAR), at(RAX, IMMEDIATE_CHAR));
}

void select_string_set(struct fragment *f, const struct operand *arguments) {
    operand_expect(f, arguments[0], KIND_STRING, EXIT_SLOW);
    enum reg string = operand_load(f, arguments[0]);
    expect_mutable(f, string, TAG_OBJECT);
    x64_with(f->hot, X_CMP_I, FIELD(string, string, wide, TAG_OBJECT), VALUE_FALSE);
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    load_small_char(f, arguments[2], STRING_MAX_NARROW);
    untag_index(f, arguments[1], string);
    x64(f->hot, X_STORE8, RDX,
        at_index(string, RAX, 0, offsetof(struct string, narrow) - TAG_OBJECT));
    x64_constant(f->hot, result(f, KIND_ANY), VALUE_VOID);
}

/* As symbol->string. The bytes after the name are copied too, so they must also pass for ASCII. */
void select_symbol_name(struct fragment *f, struct operand symbol) {
    enum { NAME = offsetof(struct symbol, name), TEXT = offsetof(struct string, narrow) };
    enum { BYTES = 2 * OBJECT_ALIGNMENT, LATER = SHORT_NAME_BYTES - WORD };
    _Static_assert(NAME + SHORT_NAME_BYTES == BYTES && TEXT == OBJECT_ALIGNMENT,
                   "a short name's symbol and string each take that many bytes");
    struct assembler *a = f->hot;
    operand_expect(f, symbol, KIND_SYMBOL, EXIT_SLOW);
    enum reg reg = operand_load(f, symbol);
    expect_room(f, BYTES);
    x64(a, X_MOV, RAX, at(reg, NAME - TAG_OBJECT));
    x64(a, X_MOV, RDX, at(reg, NAME + LATER - TAG_OBJECT));
    x64(a, X_STORE, RAX, at(FREE, TEXT));
    x64(a, X_STORE, RDX, at(FREE, TEXT + LATER));
    x64(a, X_OR, RAX, in(RDX));
    x64(a, X_TEST, RAX, pool_word(f, 0x8080808080808080));
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    x64(a, X_MOV, RDX, at(reg, -TAG_OBJECT));
    x64_with(a, X_SHR_I, in(RDX), 16);
    x64(a, X_LEA, RAX, at(RDX, -1));
    x64_with(a, X_CMP_I, in(RAX), SHORT_NAME_BYTES);
    exit_if(f, CC_NOT_BELOW, EXIT_GUESS);
    x64_encode(a, X_IMUL_I, RAX, in(RDX), 1 << 16);
    x64_with(a, X_OR_I, in(RAX), HEADER(TYPE_STRING, 0) | HEADER_IMMUTABLE);
    x64(a, X_STORE, RAX, at(FREE, 0));
    fill(f, 1, operand_fixed(VALUE_FALSE));
    count_work(a, RDX);
    take_room(f, result(f, KIND_STRING), BYTES, TAG_OBJECT);
}

static struct place byte_at(struct fragment *f, enum reg bytes, size_t index) {
    untag_index(f, operand_at(f, index), bytes);
    return at_index(bytes, RAX, 0, offsetof(struct bytevector, bytes) - TAG_OBJECT);
}

static void byte_ref(struct fragment *f) {
    x64(f->hot, X_MOVZX8, RAX, byte_at(f, load_as(f, 1, KIND_BYTEVECTOR), 2));
    x64_encode(f->hot, X_IMUL32_I, result(f, KIND_FIXNUM), in(RAX), (int64_t)fixnum_of(1));
}

static void byte_set(struct fragment *f) {
    enum reg bytes = load_as(f, 0, KIND_BYTEVECTOR);
    expect_mutable(f, bytes, TAG_OBJECT);
    x64_move(f->hot, RDX, operand_peek(f, operand_at(f, 2), RDX));
    x64_with(f->hot, X_ROR_I, in(RDX), FIXNUM_SHIFT);
    x64_with(f->hot, X_CMP_I, in(RDX), UINT8_MAX);
    exit_if(f, CC_ABOVE, EXIT_SLOW);
    x64(f->hot, X_STORE8, RDX, byte_at(f, bytes, 1));
}

/* Records */

/* What f->record_types has for the type at INDEX, or 0 if that is not a constant. */
static value record_type_key(const struct fragment *f, size_t index) {
    struct operand type = operand_at(f, index);
    return type.form != OPERAND_SLOT ? type.sample : 0;
}

/* Whether the operand at INDEX is a record of the type after it. */
static enum condition test_record(struct fragment *f, size_t index) {
    struct operand record = operand_at(f, index);
    enum kind kind = operand_kind(f, record);
    value known = f->record_types[record.slot], wanted = record_type_key(f, index + 1);
    if (known != 0 && wanted != 0)
        return known == wanted ? CC_ALWAYS : CC_NEVER;
    enum reg reg = operand_load(f, record), type = load(f, index + 1);
    uint8_t *is_other = NULL;
    if (kind != KIND_RECORD) {
        test_kind(f, reg, KIND_RECORD);
        is_other = x64_skip(f->hot, CC_NOT_EQUAL);
    }
    x64(f->hot, X_CMP, type, FIELD(reg, record, type, TAG_RECORD));
    if (is_other != NULL)
        x64_land(f->hot, is_other);
    return CC_EQUAL;
}

static struct place record_field(struct fragment *f, size_t index) {
    enum condition is_right = test_record(f, index);
    if (is_right != CC_ALWAYS)
        exit_if(f, opposite(is_right), EXIT_SLOW);
    struct operand record = operand_at(f, index);
    operand_learn(f, record, KIND_RECORD);
    f->record_types[record.slot] = record_type_key(f, index + 1);
    intptr_t fields = (intptr_t)offsetof(struct record, fields) - TAG_RECORD;
    return at(operand_load(f, record), fields + (intptr_t)number_at(f, index + 2) * WORD);
}

static void branch_on_record(struct fragment *f) {
    struct operand record = operand_at(f, 0);
    select_branch(f, test_record(f, 0), record, KIND_RECORD);
    if (!f->has_joined && (f->instruction.row->flags & NEGATED))
        f->record_types[record.slot] = record_type_key(f, 1);
}

bool select_data(struct fragment *f) {
    enum reg object;
    struct place place;
    switch (fragment_test_opcode(f)) {
    case OP_CONS:
        make_two_words(f, operand_at(f, 1), operand_at(f, 2), TAG_PAIR, KIND_PAIR);
        break;
    case OP_CAR:
    case OP_CDR:
    case OP_CAAR:
    case OP_CADR:
    case OP_CDAR:
    case OP_CDDR:
    case OP_CADDR:
        select_path(f, operand_at(f, 1), f->instruction.row->primitive);
        break;
    case OP_SET_CAR:
    case OP_SET_CDR:
        set_pair(f, f->instruction.opcode == OP_SET_CAR ? 'a' : 'd');
        break;
    case OP_BOX:
        make_two_words(f, operand_fixed(HEADER(TYPE_BOX, 0)), operand_at(f, 1), TAG_OBJECT,
                       KIND_ANY);
        break;
    case OP_UNBOX:
        give(f, box_content(load_as(f, 1, KIND_BOX)));
        break;
    case OP_SET_BOX:
        object = load_as(f, 0, KIND_BOX);
        expect_mutable(f, object, TAG_OBJECT);
        store(f, object, box_content(object), 1);
        break;
    case OP_VECTOR:
        make_object(f, TYPE_VECTOR, KIND_VECTOR);
        break;
    case OP_VECTOR_LENGTH:
        object = load_as(f, 1, KIND_VECTOR);
        load_length(f, result(f, KIND_FIXNUM), object, TAG_VECTOR);
        break;
    case OP_VECTOR_REF_N:
    case OP_VECTOR_REF:
        give(f, vector_item(f, load_as(f, 1, KIND_VECTOR), 2));
        break;
    case OP_VECTOR_SET_N:
    case OP_VECTOR_SET:
        object = load_as(f, 0, KIND_VECTOR);
        expect_mutable(f, object, TAG_VECTOR);
        store(f, object, vector_item(f, object, 1), 2);
        break;
    case OP_STRING_LENGTH:
        string_length_of(f);
        break;
    case OP_STRING_REF:
        string_ref(f);
        break;
    case OP_CHAR_CODE:
        x64_move(f->hot, RAX, load_as(f, 1, KIND_CHAR));
        x64_with(f->hot, X_SHR_I, in(RAX), 8 - FIXNUM_SHIFT);
        x64_move(f->hot, result(f, KIND_FIXNUM), RAX);
        break;
    case OP_BYTE_REF:
        byte_ref(f);
        break;
    case OP_BYTE_SET:
        byte_set(f);
        break;
    case OP_RECORD:
        make_object(f, TYPE_RECORD, KIND_RECORD);
        break;
    case OP_RECORD_REF_K:
    case OP_RECORD_REF:
        give(f, record_field(f, 1));
        break;
    case OP_RECORD_SET_K:
    case OP_RECORD_SET:
        place = record_field(f, 0);
        store(f, (enum reg)place.base, place, 3);
        break;
    case OP_IF_RECORD_K:
    case OP_IF_RECORD:
        branch_on_record(f);
        break;
    default:
        return false;
    }
    return true;
}
