/* data.c: code for variables and objects. See vm/instructions/variables.h and data.h. */
#include "native/fragment.h"

#define WORD ((intptr_t)sizeof(value))
#define FIELD(reg, type, field, tag) at(reg, (intptr_t)offsetof(struct type, field) - (tag))

/* The type of an indexed object is small, so this shift leaves its length as a fixnum. */
#define LENGTH_SHIFT (16 - FIXNUM_SHIFT)
_Static_assert(TYPE_VECTOR < 32 && TYPE_STRING < 32 && TYPE_WIDE_TEXT < 32 && TYPE_BYTEVECTOR < 32,
               "no bit of these types may be left after LENGTH_SHIFT");

static enum reg load(struct fragment *f, size_t index, enum reg spare) {
    return operand_load(f, operand_at(f, index), spare);
}

/* Anything else is an error. */
static enum reg load_as(struct fragment *f, size_t index, enum kind kind, enum reg spare) {
    operand_expect(f, operand_at(f, index), kind, EXIT_SLOW);
    return load(f, index, spare);
}

static enum reg result(struct fragment *f, enum kind kind) {
    return slot_set(f, number_at(f, 0), kind);
}

static void give(struct fragment *f, struct place place) {
    x64(f->hot, X_MOV, result(f, KIND_ANY), place);
}

static void copy(struct fragment *f) {
    struct operand source = operand_at(f, 1);
    size_t slot = number_at(f, 0);
    enum kind kind = operand_kind(f, source);
    if (source.form != OPERAND_SLOT) {
        operand_peek(f, source, result(f, kind));
        return;
    }
    value record_type = f->record_types[source.slot];
    unsigned state = context_state(&f->context, source.slot);
    if ((state & (SLOT_AT_HOME | SLOT_DECODED)) == SLOT_DECODED) {
        x64(f->hot, X_MOVAPS, slot_set_decoded(f, slot), in(flonum_home_of(source.slot)));
    } else if (state & SLOT_AT_HOME) {
        x64_move(f->hot, result(f, kind), home_of(source.slot));
    } else {
        x64(f->hot, X_MOV, result(f, kind), frame_slot((ptrdiff_t)source.slot));
    }
    f->record_types[slot] = record_type;
}

/* Reads a variable that may have no value yet. */
static void give_if_bound(struct fragment *f, struct place place) {
    enum reg reg = slot_workplace(f, number_at(f, 0));
    x64(f->hot, X_MOV, reg, place);
    x64_with(f->hot, X_CMP_I, in(reg), VALUE_ABSENT);
    exit_if(f, CC_EQUAL, EXIT_SLOW);
    x64_move(f->hot, result(f, KIND_ANY), reg);
}

/* Copies COUNT values, from the one at FIRST on, to the slots from the D operand on. */
static void spread(struct fragment *f, struct place first) {
    uint64_t live = fragment_live_after(f);
    x64(f->hot, X_LEA, RCX, first);
    for (size_t i = 0; i < number_at(f, 2); i++) {
        size_t slot = number_at(f, 1) + i;
        if ((live >> slot & 1) != 0)
            x64(f->hot, X_MOV, slot_set(f, slot, KIND_ANY), at(RCX, (intptr_t)i * WORD));
    }
}

static void receive(struct fragment *f) {
    enum reg values = load(f, 0, RCX);
    test_tag(f, values, TAG_OBJECT);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    x64(f->hot, X_MOV, RAX, at(values, -TAG_OBJECT));
    x64_with(f->hot, X_SHR_I, in(RAX), 8);
    x64_with(f->hot, X_CMP_I, in(RAX), (int64_t)(HEADER(TYPE_VALUES, number_at(f, 2)) >> 8));
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    spread(f, FIELD(values, vector, items, TAG_OBJECT));
}

/* As heap_store, of the operand at INDEX. PLACE uses neither RAX nor RDX. */
static void store(struct fragment *f, enum reg object, struct place place, size_t index) {
    struct operand operand = operand_at(f, index);
    enum kind kind = operand_kind(f, operand);
    bool is_immediate = operand.form == OPERAND_SLOT ? kind != KIND_ANY && kind < KIND_PAIR
                                                     : !is_pointer(operand.sample);
    enum reg v = operand_peek(f, operand, RDX);
    struct assembler *a = f->hot;
    if (is_immediate) {
        x64_with(a, X_CMP_I, VM_FIELD(heap.saving), 0);
        x64_jump(a, CC_NOT_EQUAL, f->cold->next);
    } else {
        uint8_t *is_plain = NULL;
        if (kind == KIND_ANY) {
            x64(a, X_MOV, RAX, VM_FIELD(heap.saving));
            x64(a, X_OR, RAX, in(v));
            x64_with(a, X_TEST8_I, in(RAX), 1);
            is_plain = x64_skip(a, CC_EQUAL);
        }
        x64_move(a, RAX, object);
        x64(a, X_SUB, RAX, VM_FIELD(heap.private_start));
        x64(a, X_CMP, RAX, VM_FIELD(heap.private_bytes));
        x64_jump(a, CC_NOT_BELOW, f->cold->next);
        if (is_plain != NULL)
            x64_land(a, is_plain);
    }
    x64(a, X_STORE, v, place);

    bool has_flonums = false;
    for (size_t slot = 0; slot < f->context.count; slot++)
        has_flonums |= (f->context.slots[slot] & SLOT_DECODED) != 0;
    x64(f->cold, X_LEA, RAX, place);
    x64_move(f->cold, RCX, object);
    x64_move(f->cold, RDX, v);
    x64_call(f->cold, has_flonums ? f->stubs->store_among_flonums : f->stubs->store);
    x64_jump(f->cold, CC_ALWAYS, a->next);
}

static void assign_cell(struct fragment *f) {
    enum reg cell = load(f, 0, RCX);
    struct place content = FIELD(cell, cell, content, TAG_OBJECT);
    x64_with(f->hot, X_CMP_I, content, VALUE_ABSENT);
    exit_if(f, CC_EQUAL, EXIT_SLOW);
    store(f, cell, content, 1);
}

static void expect_mutable(struct fragment *f, enum reg object, enum tag tag) {
    x64_with(f->hot, X_TEST8_I, at(object, -(intptr_t)tag), HEADER_IMMUTABLE);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
}

/* Allocation */

static void expect_room(struct fragment *f, size_t bytes) {
    x64(f->hot, X_LEA, RAX, at(FREE, (intptr_t)bytes));
    x64(f->hot, X_CMP, RAX, VM_FIELD(heap.limit));
    exit_if(f, CC_ABOVE, EXIT_SLOW);
}

static void fill(struct fragment *f, size_t word, struct operand operand) {
    operand_store(f, operand, at(FREE, (intptr_t)word * WORD), RAX);
}

static void take_room(struct fragment *f, enum reg reg, size_t bytes, enum tag tag) {
    x64(f->hot, X_LEA, reg, at(FREE, tag));
    x64_with(f->hot, X_ADD_I, in(FREE), (int64_t)bytes);
}

static void make_two_words(struct fragment *f, struct operand first, struct operand second,
                           enum tag tag, enum kind kind) {
    expect_room(f, 2 * sizeof(value));
    fill(f, 0, first);
    fill(f, 1, second);
    take_room(f, result(f, kind), 2 * sizeof(value), tag);
}

/* As take_object. A closure's code comes before the V operand. */
static void make_object(struct fragment *f, enum type type, enum kind kind) {
    const uint16_t *slots = instruction_operand(&f->instruction, 'V');
    size_t skipped = type == TYPE_CLOSURE, count = *slots++;
    size_t bytes = object_align((1 + skipped + count) * sizeof(value));
    expect_room(f, bytes);
    fill(f, 0, operand_fixed(HEADER(type, skipped + count - object_layouts[type].value_fields)));
    if (skipped)
        fill(f, 1, operand_at(f, 1));
    for (size_t i = 0; i < count; i++)
        fill(f, 1 + skipped + i, operand_in_slot(f, slots[i]));
    take_room(f, result(f, kind), bytes, type_tag(type));
}

/* The last pair comes first in memory, as it does for the interpreter. */
void list_of_slots(struct fragment *f, size_t target, size_t first, size_t count) {
    if (count == 0) {
        x64_constant(f->hot, slot_set(f, target, KIND_ANY), VALUE_NULL);
        return;
    }
    expect_room(f, count * sizeof(struct pair));
    for (size_t i = 0; i < count; i++) {
        fill(f, 2 * i, operand_in_slot(f, first + count - 1 - i));
        if (i == 0) {
            fill(f, 1, operand_fixed(VALUE_NULL));
            continue;
        }
        x64(f->hot, X_LEA, RAX, at(FREE, 2 * ((intptr_t)i - 1) * WORD + TAG_PAIR));
        x64(f->hot, X_STORE, RAX, at(FREE, (2 * (intptr_t)i + 1) * WORD));
    }
    x64_with(f->hot, X_ADD_I, in(FREE), (int64_t)(count * sizeof(struct pair)));
    x64(f->hot, X_LEA, slot_set(f, target, KIND_PAIR), at(FREE, TAG_PAIR - 2 * WORD));
}

/* Pairs */

static struct place pair_field(enum reg pair, char letter) {
    return letter == 'a' ? FIELD(pair, pair, car, TAG_PAIR) : FIELD(pair, pair, cdr, TAG_PAIR);
}

/* The primitive's name has the path, between its c and its r. */
static void follow(struct fragment *f) {
    const char *name = f->instruction.row->primitive;
    enum reg pair = load_as(f, 1, KIND_PAIR, RCX);
    for (size_t i = strlen(name) - 2; i > 1; i--, pair = RDX) {
        x64(f->hot, X_MOV, RDX, pair_field(pair, name[i]));
        test_kind(f, RDX, KIND_PAIR);
        exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    }
    give(f, pair_field(pair, name[1]));
}

static void set_pair(struct fragment *f, char letter) {
    enum reg pair = load(f, 0, RCX);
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

/* The operand at INDEX, in a register, once it is known to be an index of OBJECT. May use RCX. */
static enum reg load_index(struct fragment *f, size_t index, enum reg object, enum tag tag) {
    enum reg reg = load_as(f, index, KIND_FIXNUM, RCX);
    load_length(f, RAX, object, tag);
    x64(f->hot, X_CMP, reg, in(RAX));
    exit_if(f, CC_NOT_BELOW, EXIT_SLOW);
    return reg;
}

static struct place vector_item(struct fragment *f, enum reg vector, size_t index) {
    intptr_t items = (intptr_t)offsetof(struct vector, items) - TAG_VECTOR;
    struct operand operand = operand_at(f, index);
    if (operand.form == OPERAND_SLOT)
        return at_index(vector, load_index(f, index, vector, TAG_VECTOR), 0, items);
    load_length(f, RAX, vector, TAG_VECTOR);
    x64_with(f->hot, X_CMP_I, in(RAX), (int64_t)operand.sample);
    exit_if(f, CC_NOT_ABOVE, EXIT_SLOW);
    return at(vector, items + (intptr_t)operand.sample);
}

/* Leaves the index, as a plain number, in RAX. */
static void untag_index(struct fragment *f, size_t index, enum reg object) {
    x64_move(f->hot, RAX, load_index(f, index, object, TAG_OBJECT));
    x64_with(f->hot, X_SHR_I, in(RAX), FIXNUM_SHIFT);
}

/* The object that has the text of the string at INDEX: itself, or its wide text. */
static enum reg load_text(struct fragment *f, size_t index, bool *is_wide) {
    enum reg string = load_as(f, index, KIND_STRING, RCX);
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
    untag_index(f, 2, text);
    if (is_wide)
        x64(f->hot, X_MOV32, RAX,
            at_index(text, RAX, 2, offsetof(struct wide_text, chars) - TAG_OBJECT));
    else
        x64(f->hot, X_MOVZX8, RAX,
            at_index(text, RAX, 0, offsetof(struct string, narrow) - TAG_OBJECT));
    x64_with(f->hot, X_SHL_I, in(RAX), 8);
    x64(f->hot, X_LEA, result(f, KIND_CHAR), at(RAX, IMMEDIATE_CHAR));
}

static struct place byte_at(struct fragment *f, enum reg bytes, size_t index) {
    untag_index(f, index, bytes);
    return at_index(bytes, RAX, 0, offsetof(struct bytevector, bytes) - TAG_OBJECT);
}

static void byte_ref(struct fragment *f) {
    x64(f->hot, X_MOVZX8, RAX, byte_at(f, load_as(f, 1, KIND_BYTEVECTOR, RCX), 2));
    x64_encode(f->hot, X_IMUL32_I, result(f, KIND_FIXNUM), in(RAX), (int64_t)fixnum_of(1));
}

static void byte_set(struct fragment *f) {
    enum reg bytes = load_as(f, 0, KIND_BYTEVECTOR, RCX);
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
    enum reg reg = operand_load(f, record, RCX), type = load(f, index + 1, RCX);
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
    return at(operand_load(f, record, RCX), fields + (intptr_t)number_at(f, index + 2) * WORD);
}

/* Tests */

static void branch_on_kind(struct fragment *f, enum kind kind) {
    struct operand operand = operand_at(f, 0);
    enum kind known = operand_kind(f, operand);
    if (known == KIND_ANY)
        test_kind(f, operand_load(f, operand, RCX), kind);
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
    enum reg reg = operand_load(f, operand, RCX);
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
        test_boxed_number(f, load(f, 0, RCX));
        exit_if(f, CC_EQUAL, EXIT_SLOW);
    }
    branch_on_same(f, operand_at(f, 1));
}

static void branch_on_record(struct fragment *f) {
    struct operand record = operand_at(f, 0);
    select_branch(f, test_record(f, 0), record, KIND_RECORD);
    if (!f->has_joined && (f->instruction.row->flags & NEGATED))
        f->record_types[record.slot] = record_type_key(f, 1);
}

static void branch_on_chars(struct fragment *f, enum condition condition) {
    operand_expect(f, operand_at(f, 0), KIND_CHAR, EXIT_SLOW);
    operand_expect(f, operand_at(f, 1), KIND_CHAR, EXIT_SLOW);
    operands_compare(f, operand_at(f, 0), operand_at(f, 1));
    select_branch(f, condition, operand_at(f, 0), KIND_ANY);
}

static bool select_test(struct fragment *f) {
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
    case OP_IF_RECORD_K:
    case OP_IF_RECORD:
        branch_on_record(f);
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

static struct place captured(enum reg closure, size_t index) {
    return at(closure,
              (intptr_t)offsetof(struct closure, captured) - TAG_CLOSURE + (intptr_t)index * WORD);
}

static struct place box_content(enum reg box) {
    return FIELD(box, box, content, TAG_OBJECT);
}

static bool select_variable(struct fragment *f) {
    enum reg object;
    switch (f->instruction.opcode) {
    case OP_MOVE:
    case OP_IMMEDIATE:
    case OP_CONSTANT:
        copy(f);
        break;
    case OP_GLOBAL:
    case OP_CELL_REF:
        give_if_bound(f, FIELD(load(f, 1, RCX), cell, content, TAG_OBJECT));
        break;
    case OP_SET_GLOBAL:
    case OP_CELL_SET:
        assign_cell(f);
        break;
    case OP_LOAD:
        give(f, box_content(load(f, 1, RCX)));
        break;
    case OP_LOAD_CHECKED:
        give_if_bound(f, box_content(load(f, 1, RCX)));
        break;
    case OP_STORE:
        object = load(f, 0, RCX);
        store(f, object, box_content(object), 1);
        break;
    case OP_CLOSURE:
        make_object(f, TYPE_CLOSURE, KIND_PROCEDURE);
        break;
    case OP_PATCH:
        object = load(f, 0, RCX);
        store(f, object, captured(object, number_at(f, 1)), 2);
        break;
    case OP_CAPTURED:
        give(f, captured(load(f, 1, RCX), number_at(f, 2)));
        break;
    case OP_UNPACK:
        spread(f, captured(load(f, 0, RCX), 0));
        break;
    case OP_RECEIVE:
        receive(f);
        break;
    default:
        return false;
    }
    return true;
}

bool select_data(struct fragment *f) {
    enum reg object;
    struct place place;
    switch (f->instruction.opcode) {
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
        follow(f);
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
        give(f, box_content(load_as(f, 1, KIND_BOX, RCX)));
        break;
    case OP_SET_BOX:
        object = load_as(f, 0, KIND_BOX, RCX);
        expect_mutable(f, object, TAG_OBJECT);
        store(f, object, box_content(object), 1);
        break;
    case OP_VECTOR:
        make_object(f, TYPE_VECTOR, KIND_VECTOR);
        break;
    case OP_VECTOR_LENGTH:
        object = load_as(f, 1, KIND_VECTOR, RCX);
        load_length(f, result(f, KIND_FIXNUM), object, TAG_VECTOR);
        break;
    case OP_VECTOR_REF_N:
    case OP_VECTOR_REF:
        give(f, vector_item(f, load_as(f, 1, KIND_VECTOR, RCX), 2));
        break;
    case OP_VECTOR_SET_N:
    case OP_VECTOR_SET:
        object = load_as(f, 0, KIND_VECTOR, RCX);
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
        x64_move(f->hot, RAX, load_as(f, 1, KIND_CHAR, RCX));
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
    default:
        return select_variable(f) || select_test(f);
    }
    return true;
}
