/* object.h: the one description of which words of an object are values.
 *
 * A pair is two values. Every other object is a header, some value fields, and then either more
 * values or raw bytes. The collectors, the auditor, the verifier and the image writer all walk
 * objects through object_bytes and object_slots, so they cannot disagree.
 *
 *     header:  length (48 bits) | type (8) | flags (3) | IMMEDIATE_HEADER (5) */
#ifndef TALLY_OBJECT_OBJECT_H
#define TALLY_OBJECT_OBJECT_H

#include "object/value.h"

enum type {
    TYPE_PAIR,
    TYPE_LITERAL_PAIR,
    TYPE_VECTOR,
    TYPE_BOX,
    TYPE_RECORD,
    TYPE_RECORD_TYPE,
    TYPE_VALUES,
    TYPE_ERROR,

    TYPE_CLOSURE,
    TYPE_CODE,
    TYPE_CELL,
    TYPE_ASSUMPTION,
    TYPE_FRAMES,
    TYPE_THREAD_CELL,

    TYPE_FLONUM,
    TYPE_BIGNUM,
    TYPE_RATIO,
    TYPE_COMPLEX,

    TYPE_STRING,
    TYPE_WIDE_TEXT,
    TYPE_SYMBOL,
    TYPE_BYTEVECTOR,
    TYPE_TABLE,
    TYPE_AREA,

    TYPE_WEAK_BOX,
    TYPE_EPHEMERON,
    TYPE_WILL,
    TYPE_CACHE_BOX,
    TYPE_CUSTODIAN,
    TYPE_SPONSOR_RECORD,
    TYPE_PARCEL,
    TYPE_LASTING_PARCEL,

    TYPE_THREAD,
    TYPE_SEMAPHORE,
    TYPE_CHANNEL,
    TYPE_WILL_EXECUTOR,
    TYPE_EVENT,
    TYPE_CUSTODIAN_BOX,
    TYPE_DEADLINE,
    TYPE_JOB,
    TYPE_SANDBOX,
    TYPE_CHORE,

    TYPE_PORT,
    TYPE_LISTENER,
    TYPE_LOOKUP,

    TYPE_ISOLATE,
    TYPE_ISOLATE_CHANNEL,
    TYPE_EXTERNAL_CHARGE,

    TYPE_PERSISTENT_HANDLE,
    TYPE_HOST_FUNCTION,
    TYPE_FOREIGN,

    TYPE_COUNT
};

enum header_flag {
    HEADER_IMMUTABLE = 0x20,
    HEADER_PINNED = 0x40, /* has memory of its own and never moves, as all large objects do */
    HEADER_SHARED = 0x80, /* with the other two: it lies inside an area (gc/area.h) */
};

#define OBJECT_ALIGNMENT 16
#define OBJECT_MAX_LENGTH (((size_t)1 << 44) - 1)

/* How many values follow the header, for each type that has any. */
enum {
    LITERAL_PAIR_VALUE_FIELDS = 3,
    BOX_VALUE_FIELDS = 1,
    RECORD_VALUE_FIELDS = 1,
    RECORD_TYPE_VALUE_FIELDS = 4,
    ERROR_VALUE_FIELDS = 4,
    CLOSURE_VALUE_FIELDS = 1,
    CELL_VALUE_FIELDS = 3,
    ASSUMPTION_VALUE_FIELDS = 1,
    FRAMES_VALUE_FIELDS = 2,
    THREAD_CELL_VALUE_FIELDS = 3,
    RATIO_VALUE_FIELDS = 2,
    COMPLEX_VALUE_FIELDS = 2,
    STRING_VALUE_FIELDS = 1,
    TABLE_VALUE_FIELDS = 6,
    AREA_VALUE_FIELDS = 1,
    WEAK_BOX_VALUE_FIELDS = 1,
    EPHEMERON_VALUE_FIELDS = 2,
    WILL_VALUE_FIELDS = 5,
    CACHE_BOX_VALUE_FIELDS = 1,
    CUSTODIAN_VALUE_FIELDS = 9,
    SPONSOR_RECORD_VALUE_FIELDS = 3,
    PARCEL_VALUE_FIELDS = 4,
    THREAD_VALUE_FIELDS = 19,
    SANDBOX_VALUE_FIELDS = 5,
    CHORE_VALUE_FIELDS = 4,
    CHANNEL_VALUE_FIELDS = 2,
    WILL_EXECUTOR_VALUE_FIELDS = 5,
    EVENT_VALUE_FIELDS = 3,
    CUSTODIAN_BOX_VALUE_FIELDS = 2,
    PORT_VALUE_FIELDS = 4,
    ISOLATE_VALUE_FIELDS = 2,
    EXTERNAL_CHARGE_VALUE_FIELDS = 1,
    PERSISTENT_HANDLE_VALUE_FIELDS = 1,
};

/* Goes beside a type's struct. END is the offset of the first member that is no value field, or
 * the struct's size if there is none. */
#define ASSERT_VALUE_FIELDS(count, end) \
    _Static_assert((end) == (1 + (count)) * sizeof(value), #count " must match the struct")

struct layout {
    const char *name;
    uint8_t tag;           /* of pointers to it; TAG_OBJECT if left out */
    uint8_t value_fields;  /* values that follow the header */
    uint8_t weak_fields;   /* how many of those, from the first, the collector treats specially */
    uint8_t raw_bytes;     /* fixed raw bytes that follow the value fields */
    uint8_t element_bytes; /* of each of the header's `length` elements; 0 frees that field */
    bool value_elements;
};

extern const struct layout object_layouts[TYPE_COUNT];

#define HEADER(type, length) ((value)(length) << 16 | (value)(type) << 8 | IMMEDIATE_HEADER)

static inline enum type header_type(value header) {
    return (enum type)(header >> 8 & 0xff);
}

static inline size_t header_length(value header) {
    return header >> 16;
}

static inline value header_with_length(value header, size_t length) {
    return (value)length << 16 | (header & 0xffff);
}

static inline bool is_header(value word) {
    return (word & IMMEDIATE_MASK) == IMMEDIATE_HEADER;
}

/* For any pointer but a mutable pair. */
static inline value object_header(value object) {
    return *(const value *)value_address(object);
}

static inline size_t object_length(value object) {
    return header_length(object_header(object));
}

static inline enum type object_type(value object) {
    return has_tag(object, TAG_PAIR) ? TYPE_PAIR : header_type(object_header(object));
}

/* For the types whose pointers carry TAG_OBJECT. */
static inline bool has_type(value v, enum type type) {
    return has_tag(v, TAG_OBJECT) && header_type(*(const value *)(v - TAG_OBJECT)) == type;
}

static inline bool object_is_immutable(value object) {
    return !has_tag(object, TAG_PAIR) && (object_header(object) & HEADER_IMMUTABLE) != 0;
}

static inline void object_make_immutable(value object) {
    *(value *)value_address(object) |= HEADER_IMMUTABLE;
}

/* The value for a C pointer to an object whose pointers carry TAG_OBJECT. */
static inline value object_value(const void *address) {
    return (value)address + TAG_OBJECT;
}

static inline enum tag type_tag(enum type type) {
    return object_layouts[type].tag != 0 ? (enum tag)object_layouts[type].tag : TAG_OBJECT;
}

static inline size_t object_align(size_t bytes) {
    return (bytes + OBJECT_ALIGNMENT - 1) & ~(size_t)(OBJECT_ALIGNMENT - 1);
}

static inline size_t header_bytes(value header) {
    const struct layout *layout = &object_layouts[header_type(header)];
    return object_align(sizeof(value) * (1U + layout->value_fields) + layout->raw_bytes +
                        header_length(header) * layout->element_bytes);
}

/* The size of the object at ADDRESS, which has not been moved. */
static inline size_t object_bytes(const value *address) {
    return is_header(address[0]) ? header_bytes(address[0]) : 2 * sizeof(value);
}

struct slots {
    value *first;
    size_t count;
};

/* Every slot of the object at ADDRESS that holds a value, weak ones first. */
static inline struct slots object_slots(value *address) {
    value header = address[0];
    if (!is_header(header))
        return (struct slots){address, 2};
    if (UNLIKELY(header_type(header) == TYPE_CODE)) {
        /* Constants come last, so that instructions start at a fixed offset. */
        size_t count = address[1];
        return (struct slots){address + header_bytes(header) / sizeof(value) - count, count};
    }
    const struct layout *layout = &object_layouts[header_type(header)];
    size_t elements = layout->value_elements ? header_length(header) : 0;
    return (struct slots){address + 1, layout->value_fields + elements};
}

/* A type whose struct belongs to a later module has a raw tail of bytes. This is the length to
 * allocate it with. */
static inline size_t object_length_for(enum type type, size_t struct_bytes) {
    return struct_bytes - sizeof(value) * (1U + object_layouts[type].value_fields);
}

#endif
