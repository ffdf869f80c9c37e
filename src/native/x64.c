#include "native/x64.h"

#include <assert.h>
#include <string.h>

#define ROW(name, prefix, opcode, digit, flags) {prefix, digit, flags, opcode},
static const struct encoding {
    uint8_t prefix;
    int8_t digit;
    uint8_t flags;
    uint16_t opcode;
} encodings[] = {X64_OPERATIONS(ROW)};

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };
enum { MOD_PLAIN, MOD_DISPLACED_8, MOD_DISPLACED_32, MOD_REGISTER };

static void put(struct assembler *a, uint64_t bits, size_t bytes) {
    assert(a->next + bytes <= a->end);
    for (size_t i = 0; i < bytes; i++)
        *a->next++ = (uint8_t)(bits >> 8 * i);
}

/* A ModRM or SIB byte. */
static void put_fields(struct assembler *a, unsigned high, unsigned middle, unsigned low) {
    put(a, high << 6 | (middle & 7) << 3 | (low & 7), 1);
}

/* AFTER is the count of bytes from here to the instruction's end. */
static void put_distance(struct assembler *a, intptr_t target, size_t after) {
    int64_t distance = target - (intptr_t)(a->next + after);
    assert(fits_32_bits(distance));
    put(a, (uint64_t)distance, 4);
}

static void put_memory(struct assembler *a, unsigned reg, struct place place) {
    assert(fits_32_bits(place.displacement) && place.index != RSP);
    /* The codes of a plain RBP and of RSP mean "near" and "with a SIB byte". */
    unsigned mod = place.displacement == 0 && (place.base & 7) != RBP ? MOD_PLAIN
                   : place.displacement == (int8_t)place.displacement ? MOD_DISPLACED_8
                                                                      : MOD_DISPLACED_32;
    bool has_sib = place.index != NO_REG || (place.base & 7) == RSP;
    put_fields(a, mod, reg, has_sib ? RSP : place.base);
    if (has_sib)
        put_fields(a, place.shift, place.index != NO_REG ? place.index : RSP, place.base);
    put(a, (uint64_t)place.displacement, mod == MOD_DISPLACED_32 ? 4 : mod);
}

void x64_encode(struct assembler *a, enum operation operation, enum reg reg, struct place place,
                int64_t immediate) {
    struct encoding row = encodings[operation];
    assert((reg == NO_REG) == (row.digit >= 0) && fits_32_bits(immediate));
    if ((operation == X_PUSH || operation == X_POP) && place.kind == PLACE_REGISTER) {
        /* Valgrind knows only this shorter form. */
        put(a, REX | REX_B, place.base >= R8);
        put(a, (operation == X_PUSH ? 0x50U : 0x58U) + (place.base & 7), 1);
        return;
    }
    unsigned field = reg != NO_REG ? reg : (unsigned)row.digit;
    bool is_short = (row.flags & SHORTENS) && immediate == (int8_t)immediate;
    size_t immediate_bytes = is_short || (row.flags & IMM8) ? 1 : row.flags & IMM32 ? 4 : 0;
    unsigned rex = (row.flags & WIDE ? REX_W : 0) | (field & 8 ? REX_R : 0) |
                   (place.index & 8 ? REX_X : 0) | (place.base & 8 ? REX_B : 0);
    /* Without a REX, the low bytes of RSP to RDI would be AH to BH. */
    bool needs_rex = ((row.flags & BYTES) == BYTES && reg >= RSP) ||
                     ((row.flags & BYTE) && place.kind == PLACE_REGISTER && place.base >= RSP);
    put(a, row.prefix, row.prefix != 0);
    put(a, REX | rex, rex != 0 || needs_rex);
    put(a, row.opcode >> 8, row.opcode > UINT8_MAX);
    put(a, row.opcode + (is_short ? 2U : 0), 1);
    if (place.kind == PLACE_MEMORY) {
        put_memory(a, field, place);
    } else {
        put_fields(a, place.kind == PLACE_REGISTER ? MOD_REGISTER : MOD_PLAIN, field, place.base);
        if (place.kind == PLACE_NEAR)
            put_distance(a, place.displacement, 4 + immediate_bytes);
    }
    put(a, (uint64_t)immediate, immediate_bytes);
}

void x64_move(struct assembler *a, enum reg to, enum reg from) {
    if (to != from)
        x64(a, X_MOV, to, in(from));
}

void x64_constant(struct assembler *a, enum reg to, uint64_t bits) {
    bool is_wide = bits > UINT32_MAX;
    if (is_wide && fits_32_bits((int64_t)bits)) {
        x64_with(a, X_STORE_I, in(to), (int64_t)bits);
        return;
    }
    put(a, REX | (is_wide ? REX_W : 0) | (to & 8 ? REX_B : 0), is_wide || to >= R8);
    put(a, 0xb8U + (to & 7), 1);
    put(a, bits, is_wide ? 8 : 4);
}

void x64_extend_sign(struct assembler *a) {
    put(a, REX | REX_W, 1);
    put(a, 0x99, 1);
}

void x64_return(struct assembler *a) {
    put(a, 0xc3, 1);
}

#define PLAIN_JUMP 0xe9

uint8_t *x64_jump(struct assembler *a, enum condition condition, const void *target) {
    assert(condition != CC_NEVER);
    put(a, 0x0f, condition != CC_ALWAYS);
    put(a, condition != CC_ALWAYS ? 0x80U + condition : PLAIN_JUMP, 1);
    put_distance(a, (intptr_t)target, 4);
    return a->next;
}

uint8_t *x64_call(struct assembler *a, const void *target) {
    put(a, 0xe8, 1);
    put_distance(a, (intptr_t)target, 4);
    return a->next;
}

void x64_retarget(uint8_t *end, const void *target) {
    put_distance(&(struct assembler){end - 4, end}, (intptr_t)target, 4);
}

const uint8_t *x64_target(const uint8_t *end) {
    int32_t distance;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    return end + distance;
}

bool x64_is_plain_jump(const uint8_t *end) {
    return end[-X64_JUMP_BYTES] == PLAIN_JUMP;
}

uint8_t *x64_skip(struct assembler *a, enum condition condition) {
    assert(condition != CC_NEVER);
    put(a, condition != CC_ALWAYS ? 0x70U + condition : 0xeb, 2);
    return a->next;
}

void x64_land(struct assembler *a, uint8_t *skip) {
    assert(a->next - skip <= INT8_MAX);
    skip[-1] = (uint8_t)(a->next - skip);
}
