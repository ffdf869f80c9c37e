/* machine.h: what an instruction's fast path works with.
 * - Every function here and in the files beside it is inlined into `interpret`, so the fields of
 *   struct machine stay in the processor's registers.
 * - A fast path takes its operands in the order of its row in opcodes.h.
 * - One that cannot finish returns FLOW_SLOW before it has changed anything. */
#ifndef TALLY_VM_INSTRUCTIONS_MACHINE_H
#define TALLY_VM_INSTRUCTIONS_MACHINE_H

#include "vm/interpreter.h"
#include "vm/opcodes.h"

#define FAST static inline __attribute__((always_inline))
#define INSTRUCTION(name) FAST enum flow do_##name(__attribute__((unused)) struct machine *m)

#define REQUIRE(condition)          \
    do {                            \
        if (UNLIKELY(!(condition))) \
            return FLOW_SLOW;       \
    } while (0)

struct machine {
    struct vm *vm;
    const uint16_t *pc; /* the instruction */
    const uint16_t *at; /* its next operand; in the end, the instruction to run next */
    value *frame;
    int64_t steps_left;
    bool jumped;
};

FAST size_t take_number(struct machine *m) {
    return *m->at++;
}

FAST value *take_target(struct machine *m) {
    return &m->frame[take_number(m)];
}

FAST value take_register(struct machine *m) {
    return m->frame[take_number(m)];
}

FAST value take_immediate(struct machine *m) {
    m->at += operand_units('I');
    return operand_immediate(m->at - operand_units('I'));
}

FAST const void *take_address(struct machine *m) {
    m->at += operand_units('J');
    return operand_target(m->at - operand_units('J'));
}

FAST value take_constant(struct machine *m) {
    return *(const value *)take_address(m);
}

FAST enum flow jump_if(struct machine *m, bool condition) {
    if (condition) {
        m->at = take_address(m);
        m->jumped = true;
        /* A conditional move would make every later instruction wait for the condition. */
        __asm__ volatile("");
    } else {
        m->at += operand_units('J');
    }
    return FLOW_NEXT;
}

/* Defines IF_name and UNLESS_name from a body that ends with JUMP_ON(truth). */
#define TEST_INSTRUCTION(name)                                 \
    FAST enum flow test_##name(struct machine *m, bool sense); \
    INSTRUCTION(IF_##name) {                                   \
        return test_##name(m, true);                           \
    }                                                          \
    INSTRUCTION(UNLESS_##name) {                               \
        return test_##name(m, false);                          \
    }                                                          \
    FAST enum flow test_##name(struct machine *m, bool sense)

#define JUMP_ON(truth) return jump_if(m, (truth) == sense)

FAST bool has_room(const struct machine *m, size_t bytes) {
    return m->vm->heap.free + bytes <= m->vm->heap.limit;
}

/* After has_room. */
FAST value *take_room(struct machine *m, size_t bytes) {
    value *words = (value *)m->vm->heap.free;
    m->vm->heap.free += bytes;
    return words;
}

FAST enum flow store(struct machine *m, value object, value *slot, value v) {
    heap_store(&m->vm->heap, object, slot, v);
    return FLOW_NEXT;
}

/* Makes an object from a V operand, after SKIPPED fields that the caller fills. */
FAST enum flow take_object(struct machine *m, value *target, enum type type, enum tag tag,
                           size_t fields, size_t skipped) {
    size_t count = take_number(m);
    size_t bytes = object_align((1 + skipped + count) * sizeof(value));
    REQUIRE(bytes <= HEAP_MAX_SMALL_BYTES && has_room(m, bytes));
    value *words = take_room(m, bytes);
    words[0] = HEADER(type, skipped + count - fields);
    for (size_t i = 0; i < count; i++)
        words[1 + skipped + i] = m->frame[m->at[i]];
    m->at += count;
    *target = (value)words + tag;
    return FLOW_NEXT;
}

#endif
