/* data.h: fast paths for pairs, boxes, vectors, strings and records. */
#ifndef TALLY_VM_INSTRUCTIONS_DATA_H
#define TALLY_VM_INSTRUCTIONS_DATA_H

#include "vm/instructions/machine.h"

TEST_INSTRUCTION(FALSE) {
    JUMP_ON(take_register(m) == VALUE_FALSE);
}

TEST_INSTRUCTION(NULL) {
    JUMP_ON(take_register(m) == VALUE_NULL);
}

TEST_INSTRUCTION(PAIR) {
    JUMP_ON(is_pair(take_register(m)));
}

TEST_INSTRUCTION(SYMBOL) {
    JUMP_ON(has_type(take_register(m), TYPE_SYMBOL));
}

TEST_INSTRUCTION(VECTOR) {
    JUMP_ON(is_vector(take_register(m)));
}

TEST_INSTRUCTION(STRING) {
    JUMP_ON(has_type(take_register(m), TYPE_STRING));
}

TEST_INSTRUCTION(PROCEDURE) {
    JUMP_ON(is_procedure(take_register(m)));
}

TEST_INSTRUCTION(EQ_I) {
    value a = take_register(m);
    JUMP_ON(a == take_immediate(m));
}

TEST_INSTRUCTION(EQ_K) {
    value a = take_register(m);
    JUMP_ON(a == take_constant(m));
}

TEST_INSTRUCTION(EQ) {
    value a = take_register(m);
    JUMP_ON(a == take_register(m));
}

FAST bool is_boxed_number(value v) {
    return has_tag(v, TAG_OBJECT) && object_type(v) >= TYPE_FLONUM &&
           object_type(v) <= TYPE_COMPLEX;
}

TEST_INSTRUCTION(NUMBER) {
    value v = take_register(m);
    JUMP_ON(is_fixnum(v) || is_immediate_flonum(v) || is_boxed_number(v));
}

TEST_INSTRUCTION(EQV) {
    value a = take_register(m);
    value b = take_register(m);
    REQUIRE(!is_boxed_number(a));
    JUMP_ON(a == b);
}

#define CHAR_COMPARISON(name, take_second, operator) \
    TEST_INSTRUCTION(name) {                         \
        value a = take_register(m);                  \
        value b = take_second(m);                    \
        REQUIRE(is_char(a) && is_char(b));           \
        JUMP_ON(a operator b);                       \
    }

CHAR_COMPARISON(SAME_CHAR, take_register, ==)
CHAR_COMPARISON(SAME_CHAR_I, take_immediate, ==)
CHAR_COMPARISON(CHAR_AT_MOST, take_register, <=)
CHAR_COMPARISON(CHAR_AT_LEAST, take_register, >=)

INSTRUCTION(CONS) {
    REQUIRE(has_room(m, sizeof(struct pair)));
    value *target = take_target(m);
    struct pair *pair = (struct pair *)take_room(m, sizeof *pair);
    pair->car = take_register(m);
    pair->cdr = take_register(m);
    *target = (value)pair + TAG_PAIR;
    return FLOW_NEXT;
}

/* PATH is the letters between c and r. */
FAST enum flow follow(struct machine *m, const char *path) {
    value *target = take_target(m);
    value v = take_register(m);
#pragma GCC unroll 3
    for (size_t i = strlen(path); i > 0; i--) {
        REQUIRE(is_pair(v));
        v = path[i - 1] == 'a' ? car(v) : cdr(v);
    }
    *target = v;
    return FLOW_NEXT;
}

#define PAIR_INSTRUCTION(name, path) \
    INSTRUCTION(name) {              \
        return follow(m, path);      \
    }

PAIR_INSTRUCTION(CAR, "a")
PAIR_INSTRUCTION(CDR, "d")
PAIR_INSTRUCTION(CAAR, "aa")
PAIR_INSTRUCTION(CADR, "ad")
PAIR_INSTRUCTION(CDAR, "da")
PAIR_INSTRUCTION(CDDR, "dd")
PAIR_INSTRUCTION(CADDR, "add")

INSTRUCTION(SET_CAR) {
    value pair = take_register(m);
    REQUIRE(has_tag(pair, TAG_PAIR));
    return store(m, pair, &as_pair(pair)->car, take_register(m));
}

INSTRUCTION(SET_CDR) {
    value pair = take_register(m);
    REQUIRE(has_tag(pair, TAG_PAIR));
    return store(m, pair, &as_pair(pair)->cdr, take_register(m));
}

INSTRUCTION(BOX) {
    REQUIRE(has_room(m, sizeof(struct box)));
    value *target = take_target(m);
    struct box *box = (struct box *)take_room(m, sizeof *box);
    *box = (struct box){HEADER(TYPE_BOX, 0), take_register(m)};
    *target = object_value(box);
    return FLOW_NEXT;
}

INSTRUCTION(UNBOX) {
    value *target = take_target(m);
    value box = take_register(m);
    REQUIRE(has_type(box, TYPE_BOX));
    *target = as_box(box)->content;
    return FLOW_NEXT;
}

FAST bool header_is_mutable(value header) {
    return (header & HEADER_IMMUTABLE) == 0;
}

INSTRUCTION(SET_BOX) {
    value box = take_register(m);
    REQUIRE(has_type(box, TYPE_BOX) && header_is_mutable(as_box(box)->header));
    return store(m, box, &as_box(box)->content, take_register(m));
}

INSTRUCTION(VECTOR) {
    return take_object(m, take_target(m), TYPE_VECTOR, TAG_VECTOR, 0, 0);
}

INSTRUCTION(VECTOR_LENGTH) {
    value *target = take_target(m);
    value vector = take_register(m);
    REQUIRE(is_vector(vector));
    *target = fixnum_of((int64_t)header_length(as_vector(vector)->header));
    return FLOW_NEXT;
}

/* Rotating out the tag makes anything but a fixnum too large, and a negative one is already. */
FAST size_t take_index(struct machine *m) {
    value index = take_register(m);
    return index >> FIXNUM_SHIFT | index << (64 - FIXNUM_SHIFT);
}

FAST enum flow vector_ref(value *target, value vector, size_t index) {
    REQUIRE(is_vector(vector) && index < header_length(as_vector(vector)->header));
    *target = as_vector(vector)->items[index];
    return FLOW_NEXT;
}

INSTRUCTION(VECTOR_REF) {
    value *target = take_target(m);
    value vector = take_register(m);
    return vector_ref(target, vector, take_index(m));
}

INSTRUCTION(VECTOR_REF_N) {
    value *target = take_target(m);
    value vector = take_register(m);
    return vector_ref(target, vector, take_number(m));
}

FAST enum flow vector_set(struct machine *m, value vector, size_t index) {
    REQUIRE(is_vector(vector));
    value header = as_vector(vector)->header;
    REQUIRE(index < header_length(header) && header_is_mutable(header));
    return store(m, vector, &as_vector(vector)->items[index], take_register(m));
}

INSTRUCTION(VECTOR_SET) {
    value vector = take_register(m);
    return vector_set(m, vector, take_index(m));
}

INSTRUCTION(VECTOR_SET_N) {
    value vector = take_register(m);
    return vector_set(m, vector, take_number(m));
}

INSTRUCTION(STRING_LENGTH) {
    value *target = take_target(m);
    value string = take_register(m);
    REQUIRE(has_type(string, TYPE_STRING));
    *target = fixnum_of((int64_t)string_length(string));
    return FLOW_NEXT;
}

INSTRUCTION(STRING_REF) {
    value *target = take_target(m);
    value string = take_register(m);
    size_t index = take_index(m);
    REQUIRE(has_type(string, TYPE_STRING) && index < string_length(string));
    *target = char_of(string_char(string, index));
    return FLOW_NEXT;
}

INSTRUCTION(CHAR_CODE) {
    value *target = take_target(m);
    value c = take_register(m);
    REQUIRE(is_char(c));
    *target = fixnum_of(char_value(c));
    return FLOW_NEXT;
}

INSTRUCTION(BYTE_REF) {
    value *target = take_target(m);
    value bytes = take_register(m);
    size_t index = take_index(m);
    REQUIRE(has_type(bytes, TYPE_BYTEVECTOR) && index < object_length(bytes));
    *target = fixnum_of(as_bytevector(bytes)->bytes[index]);
    return FLOW_NEXT;
}

INSTRUCTION(BYTE_SET) {
    value bytes = take_register(m);
    size_t index = take_index(m);
    size_t byte = take_index(m);
    REQUIRE(has_type(bytes, TYPE_BYTEVECTOR) && index < object_length(bytes));
    REQUIRE(byte <= UINT8_MAX && header_is_mutable(object_header(bytes)));
    as_bytevector(bytes)->bytes[index] = (uint8_t)byte;
    return FLOW_NEXT;
}

INSTRUCTION(RECORD) {
    return take_object(m, take_target(m), TYPE_RECORD, TAG_RECORD, 1, 0);
}

/* The last operand of an accessor is its name, which only an error needs. */
#define RECORD_INSTRUCTIONS(suffix, take_type)                    \
    TEST_INSTRUCTION(RECORD##suffix) {                            \
        value record = take_register(m);                          \
        JUMP_ON(is_record_of(record, take_type(m)));              \
    }                                                             \
    INSTRUCTION(RECORD_REF##suffix) {                             \
        value *target = take_target(m);                           \
        value record = take_register(m);                          \
        REQUIRE(is_record_of(record, take_type(m)));              \
        *target = as_record(record)->fields[take_number(m)];      \
        m->at += operand_units('K');                              \
        return FLOW_NEXT;                                         \
    }                                                             \
    INSTRUCTION(RECORD_SET##suffix) {                             \
        value record = take_register(m);                          \
        REQUIRE(is_record_of(record, take_type(m)));              \
        value *slot = &as_record(record)->fields[take_number(m)]; \
        value v = take_register(m);                               \
        m->at += operand_units('K');                              \
        return store(m, record, slot, v);                         \
    }

RECORD_INSTRUCTIONS(_K, take_constant)
RECORD_INSTRUCTIONS(, take_register)

#endif
