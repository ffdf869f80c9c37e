/* data.h: the layouts of ordinary data. A C pointer from as_pair and its like is good only until
 * the next call that may collect. */
#ifndef TALLY_OBJECT_DATA_H
#define TALLY_OBJECT_DATA_H

#include "object/object.h"

struct pair {
    value car, cdr;
};

/* An immutable pair, which remembers where in a source file it was read. Its tag makes a pointer
 * to it point at `pair` as a mutable pair's would, so `car` need not tell them apart. The header's
 * length is the position: see position_of. */
struct literal_pair {
    value header;
    struct pair pair;
    value file; /* a string or #f, unless the position is nowhere */
};
ASSERT_VALUE_FIELDS(LITERAL_PAIR_VALUE_FIELDS, sizeof(struct literal_pair));

static inline bool is_pair(value v) {
    return ((v - TAG_PAIR) & 7) == 0;
}

static inline struct pair *as_pair(value v) {
    return (struct pair *)(v - TAG_PAIR);
}

static inline value car(value pair) {
    return as_pair(pair)->car;
}

static inline value cdr(value pair) {
    return as_pair(pair)->cdr;
}

static inline struct literal_pair *as_literal_pair(value v) {
    return (struct literal_pair *)(v - TAG_LITERAL_PAIR);
}

/* Lines and columns count from 1 and saturate. Position 0 is nowhere. */
#define POSITION_MAX_LINE 0xfffffffU
#define POSITION_MAX_COLUMN 0xffffU

static inline size_t position_of(size_t line, size_t column) {
    return (line < POSITION_MAX_LINE ? line : POSITION_MAX_LINE) << 16 |
           (column < POSITION_MAX_COLUMN ? column : POSITION_MAX_COLUMN);
}

static inline uint32_t position_line(size_t position) {
    return (uint32_t)(position >> 16);
}

static inline uint16_t position_column(size_t position) {
    return (uint16_t)position;
}

/* Also the layout of TYPE_VALUES: any number of values but one, on their way to a continuation. */
struct vector {
    value header;
    value items[];
};

static inline bool is_vector(value v) {
    return has_tag(v, TAG_VECTOR);
}

static inline struct vector *as_vector(value v) {
    return (struct vector *)(v - TAG_VECTOR);
}

static inline struct vector *as_values(value v) {
    return (struct vector *)(v - TAG_OBJECT);
}

struct box {
    value header;
    value content;
};
ASSERT_VALUE_FIELDS(BOX_VALUE_FIELDS, sizeof(struct box));

static inline struct box *as_box(value v) {
    return (struct box *)(v - TAG_OBJECT);
}

struct record_type {
    value header;
    value name;             /* a symbol */
    value field_names;      /* a list of symbols */
    value equality;         /* #f, #t or a procedure: see builtins/equivalence.h */
    value traits;           /* #f, or what else a dialect knows of the type */
    value mutable_fields[]; /* the indexes of those that have a modifier */
};
ASSERT_VALUE_FIELDS(RECORD_TYPE_VALUE_FIELDS, offsetof(struct record_type, mutable_fields));

static inline struct record_type *as_record_type(value v) {
    return (struct record_type *)(v - TAG_OBJECT);
}

struct record {
    value header;
    value type;
    value fields[];
};
ASSERT_VALUE_FIELDS(RECORD_VALUE_FIELDS, offsetof(struct record, fields));

static inline struct record *as_record(value v) {
    return (struct record *)(v - TAG_RECORD);
}

static inline bool is_record_of(value v, value type) {
    return has_tag(v, TAG_RECORD) && as_record(v)->type == type;
}

struct boxed_flonum {
    value header;
    double number;
};

static inline bool is_flonum(value v) {
    return is_immediate_flonum(v) || has_type(v, TYPE_FLONUM);
}

static inline double flonum_value(value v) {
    return is_immediate_flonum(v) ? flonum_decode(v)
                                  : ((const struct boxed_flonum *)(v - TAG_OBJECT))->number;
}

/* Never in a fixnum's range. The header's length is the limbs allocated. */
struct bignum {
    value header;
    int64_t size; /* limbs in use, negated if the number is negative */
    uint64_t limbs[];
};

static inline struct bignum *as_bignum(value v) {
    return (struct bignum *)(v - TAG_OBJECT);
}

struct bytevector {
    value header;
    uint8_t bytes[];
};

static inline struct bytevector *as_bytevector(value v) {
    return (struct bytevector *)(v - TAG_OBJECT);
}

/* A string keeps Latin-1 text in place, a byte to a character. If it is made with any other
 * character, or is given one later, its text is in `wide` instead. */
struct string {
    value header;
    /* #f, or a wide_text. While a long string is being widened, it is a pair of that and the number
     * of characters that have been copied, and the string is still narrow. */
    value wide;
    uint8_t narrow[];
};
ASSERT_VALUE_FIELDS(STRING_VALUE_FIELDS, offsetof(struct string, narrow));

struct wide_text {
    value header;
    uint32_t chars[];
};

#define STRING_MAX_NARROW 0xffU

static inline struct string *as_string(value v) {
    return (struct string *)(v - TAG_OBJECT);
}

static inline bool string_is_wide(value string) {
    return has_tag(as_string(string)->wide, TAG_OBJECT);
}

static inline uint32_t *string_wide_chars(value string) {
    return ((struct wide_text *)(as_string(string)->wide - TAG_OBJECT))->chars;
}

static inline size_t string_length(value string) {
    return object_length(string_is_wide(string) ? as_string(string)->wide : string);
}

static inline uint32_t string_char(value string, size_t index) {
    return string_is_wide(string) ? string_wide_chars(string)[index]
                                  : as_string(string)->narrow[index];
}

/* Of a character that is too wide for STRING, this keeps the low byte. */
static inline void string_put(value string, size_t index, uint32_t c) {
    if (string_is_wide(string))
        string_wide_chars(string)[index] = c;
    else
        as_string(string)->narrow[index] = (uint8_t)c;
}

/* The header's length is the name's, in bytes. */
struct symbol {
    value header;
    struct symbol *next; /* in its bucket of the symbol table */
    uint32_t hash;       /* symbol_hash of the name */
    char name[];         /* UTF-8, with a NUL after it */
};

static inline struct symbol *as_symbol(value v) {
    return (struct symbol *)(v - TAG_OBJECT);
}

/* FNV-1a, for a name that has given HASH so far. */
static inline uint32_t symbol_hash_on(uint32_t hash, const char *name, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ (uint8_t)name[i]) * 16777619U;
    return hash;
}

static inline uint32_t symbol_hash(const char *name, size_t bytes) {
    return symbol_hash_on(2166136261U, name, bytes);
}

#endif
