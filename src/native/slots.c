/* slots.c: gets operands into registers and results out of them, and keeps the context true. */
#include "native/fragment.h"

struct operand operand_in_slot(const struct fragment *f, size_t slot) {
    return (struct operand){OPERAND_SLOT, slot, f->rehearsal.samples[slot], NULL};
}

struct operand operand_at(const struct fragment *f, size_t index) {
    const uint16_t *operand = f->instruction.operands[index];
    char letter = f->instruction.row->operands[index];
    if (letter == 'R')
        return operand_in_slot(f, *operand);
    if (letter != 'K')
        return operand_fixed(letter == 'I' ? operand_immediate(operand) : fixnum_of(*operand));
    const value *constant = operand_target(operand);
    value v = *constant;
    bool stays = !is_pointer(v) || heap_in_image(&f->vm->heap, v) ||
                 (!has_tag(v, TAG_PAIR) && (object_header(v) & HEADER_PINNED));
    return (struct operand){stays ? OPERAND_FIXED : OPERAND_MOVING, 0, v, constant};
}

enum kind operand_kind(const struct fragment *f, struct operand operand) {
    return operand.form == OPERAND_SLOT ? context_kind(&f->context, operand.slot)
                                        : kind_of(operand.sample);
}

/* A store that is going to fail is not rehearsed, so the context may come to contradict a sample.
 */
bool operand_is_sampled(const struct fragment *f, struct operand operand) {
    enum kind kind = operand_kind(f, operand);
    return operand.sample != SAMPLE_UNSEEN && (kind == KIND_ANY || kind == kind_of(operand.sample));
}

struct place pool_word(struct fragment *f, uint64_t bits) {
    uint64_t *word = chunk_allocate(f->chunk, sizeof bits);
    *word = bits;
    return near(word);
}

static unsigned state_of(const struct fragment *f, size_t slot) {
    return context_state(&f->context, slot);
}

static void change_state(struct fragment *f, size_t slot, unsigned cleared, unsigned set) {
    context_set(&f->context, slot, (state_of(f, slot) & ~cleared) | set);
}

/* Puts SLOT's value in REG, from wherever it is. */
static void fetch(struct fragment *f, size_t slot, enum reg reg) {
    if (state_of(f, slot) & SLOT_AT_HOME) {
        x64_move(f->hot, reg, home_of(slot));
    } else if (state_of(f, slot) & SLOT_DIRTY) {
        x64(f->hot, X_STOREQ, flonum_home_of(slot), in(reg));
        x64(f->hot, X_ADD, reg, near(&f->stubs->data->flonum_bias));
        x64_with(f->hot, X_ROL_I, in(reg), 4);
    } else {
        x64(f->hot, X_MOV, reg, frame_slot((ptrdiff_t)slot));
    }
}

static void decode(struct fragment *f, size_t slot, enum reg flonum_reg) {
    fetch(f, slot, RAX);
    x64_with(f->hot, X_ROR_I, in(RAX), 4);
    x64(f->hot, X_SUB, RAX, near(&f->stubs->data->flonum_bias));
    x64(f->hot, X_MOVQ, flonum_reg, in(RAX));
}

void slot_spill(struct fragment *f, size_t slot) {
    if (state_of(f, slot) & SLOT_DIRTY) {
        operand_store(f, operand_in_slot(f, slot), frame_slot((ptrdiff_t)slot), RAX);
        change_state(f, slot, SLOT_DIRTY, 0);
    }
}

/* Empties SLOT's home of one sort or the other. PLACE is that sort's flag. */
static void vacate(struct fragment *f, size_t slot, enum slot_flag place) {
    size_t period = place == SLOT_AT_HOME ? HOMES : FLONUM_HOMES;
    for (size_t other = slot % period; other < f->context.count; other += period) {
        if ((state_of(f, other) & SLOT_PLACES) == place)
            slot_spill(f, other);
        change_state(f, other, place, 0);
    }
}

enum reg operand_peek(struct fragment *f, struct operand operand, enum reg spare) {
    value v = operand.sample;
    if (operand.form == OPERAND_SLOT) {
        if (state_of(f, operand.slot) & SLOT_AT_HOME)
            return home_of(operand.slot);
        fetch(f, operand.slot, spare);
    } else if (operand.form == OPERAND_MOVING) {
        x64_constant(f->hot, spare, (uintptr_t)operand.constant);
        x64(f->hot, X_MOV, spare, at(spare, 0));
    } else if (is_pointer(v) || operand_is_small(operand)) {
        x64_constant(f->hot, spare, v);
    } else {
        x64(f->hot, X_MOV, spare, pool_word(f, v));
    }
    return spare;
}

enum reg operand_load(struct fragment *f, struct operand operand) {
    size_t slot = operand.slot;
    unsigned bit = 1U << home_of(slot);
    if (operand.form != OPERAND_SLOT ||
        (!(state_of(f, slot) & SLOT_AT_HOME) && f->busy_homes & bit))
        return operand_peek(f, operand, RCX);
    if (!(state_of(f, slot) & SLOT_AT_HOME)) {
        vacate(f, slot, SLOT_AT_HOME);
        fetch(f, slot, home_of(slot));
        change_state(f, slot, 0, SLOT_AT_HOME);
    }
    f->busy_homes |= bit;
    return home_of(slot);
}

void operand_store(struct fragment *f, struct operand operand, struct place place, enum reg spare) {
    if (operand_is_small(operand))
        x64_with(f->hot, X_STORE_I, place, (int64_t)operand.sample);
    else
        x64(f->hot, X_STORE, operand_peek(f, operand, spare), place);
}

enum reg operand_decode(struct fragment *f, struct operand operand, enum reg spare) {
    assert(operand_kind(f, operand) == KIND_FLONUM);
    size_t slot = operand.slot;
    unsigned bit = 1U << flonum_home_of(slot);
    if (operand.form != OPERAND_SLOT) {
        double number = flonum_decode(operand.sample);
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        x64(f->hot, X_MOVSD, spare, pool_word(f, bits));
        return spare;
    }
    if (!(state_of(f, slot) & SLOT_DECODED)) {
        if (f->busy_flonum_homes & bit) {
            decode(f, slot, spare);
            return spare;
        }
        vacate(f, slot, SLOT_DECODED);
        decode(f, slot, flonum_home_of(slot));
        change_state(f, slot, 0, SLOT_DECODED);
    }
    f->busy_flonum_homes |= bit;
    return flonum_home_of(slot);
}

void operands_compare(struct fragment *f, struct operand a, struct operand b) {
    enum reg left = operand_load(f, a);
    if (operand_is_small(b))
        x64_with(f->hot, X_CMP_I, in(left), (int64_t)b.sample);
    else
        x64(f->hot, X_CMP, left, in(operand_load(f, b)));
}

static void test_low_bits(struct fragment *f, enum reg reg, unsigned bits, unsigned mask) {
    assert(reg != RAX);
    if (bits != 0)
        x64(f->hot, X_LEA32, RAX, at(reg, -(intptr_t)bits));
    x64_with(f->hot, X_TEST8_I, in(bits != 0 ? RAX : reg), mask);
}

void test_tag(struct fragment *f, enum reg reg, enum tag tag) {
    test_low_bits(f, reg, tag, TAG_MASK);
}

void test_type(struct fragment *f, enum reg reg, enum type type) {
    test_tag(f, reg, TAG_OBJECT);
    uint8_t *is_other = x64_skip(f->hot, CC_NOT_EQUAL);
    x64_with(f->hot, X_CMP8_I, at(reg, HEADER_TYPE_BYTE - TAG_OBJECT), type);
    x64_land(f->hot, is_other);
}

void test_kind(struct fragment *f, enum reg reg, enum kind kind) {
    static const struct {
        uint8_t bits, mask, type;
    } tests[] = {[KIND_FIXNUM] = {0, 7, 0},
                 [KIND_FLONUM] = {2, 3, 0},
                 [KIND_CHAR] = {IMMEDIATE_CHAR, 0xff, 0},
                 [KIND_PAIR] = {TAG_PAIR, 7, 0},
                 [KIND_VECTOR] = {TAG_VECTOR, TAG_MASK, 0},
                 [KIND_PROCEDURE] = {TAG_CLOSURE, TAG_MASK, 0},
                 [KIND_RECORD] = {TAG_RECORD, TAG_MASK, 0},
                 [KIND_STRING] = {TAG_OBJECT, TAG_MASK, TYPE_STRING},
                 [KIND_BYTEVECTOR] = {TAG_OBJECT, TAG_MASK, TYPE_BYTEVECTOR},
                 [KIND_BOX] = {TAG_OBJECT, TAG_MASK, TYPE_BOX},
                 [KIND_SYMBOL] = {TAG_OBJECT, TAG_MASK, TYPE_SYMBOL}};
    if (tests[kind].bits == TAG_OBJECT)
        test_type(f, reg, (enum type)tests[kind].type);
    else
        test_low_bits(f, reg, tests[kind].bits, tests[kind].mask);
}

void operand_learn(struct fragment *f, struct operand operand, enum kind kind) {
    if (operand.form == OPERAND_SLOT && operand_kind(f, operand) == KIND_ANY)
        change_state(f, operand.slot, 0, kind);
}

void operand_expect(struct fragment *f, struct operand operand, enum kind kind,
                    enum exit_kind exit_kind) {
    if (operand_kind(f, operand) == kind)
        return;
    test_kind(f, operand_load(f, operand), kind);
    exit_if(f, CC_NOT_EQUAL, exit_kind);
    operand_learn(f, operand, kind);
}

enum reg slot_workplace(struct fragment *f, size_t slot) {
    if (f->busy_homes & 1U << home_of(slot))
        return RAX;
    vacate(f, slot, SLOT_AT_HOME);
    return home_of(slot);
}

static void take_home(struct fragment *f, size_t slot, enum slot_flag place, enum kind kind) {
    context_set(&f->context, slot, 0);
    vacate(f, slot, place);
    context_set(&f->context, slot, kind | place | SLOT_DIRTY);
    f->record_types[slot] = 0;
}

enum reg slot_overwrite(struct fragment *f, size_t slot, enum kind kind) {
    take_home(f, slot, SLOT_AT_HOME, kind);
    return home_of(slot);
}

enum reg slot_set(struct fragment *f, size_t slot, enum kind kind) {
    context_prune(&f->context, fragment_live_after(f));
    return slot_overwrite(f, slot, kind);
}

enum reg slot_set_decoded(struct fragment *f, size_t slot) {
    context_prune(&f->context, fragment_live_after(f));
    take_home(f, slot, SLOT_DECODED, KIND_FLONUM);
    return flonum_home_of(slot);
}

/* A value stays out of the frame only if it stays in one of its homes, so no load below can
 * overwrite the only copy of another. */
void context_become(struct fragment *f, const struct context *to) {
    for (size_t slot = 0; slot < f->context.count; slot++) {
        unsigned wants = context_state(to, slot);
        if (!(wants & SLOT_DIRTY) || !(wants & state_of(f, slot) & SLOT_PLACES))
            slot_spill(f, slot);
        change_state(f, slot, SLOT_PLACES & ~wants, 0);
    }
    for (size_t slot = 0; slot < to->count; slot++) {
        if (to->slots[slot] & ~state_of(f, slot) & SLOT_AT_HOME) {
            fetch(f, slot, home_of(slot));
            change_state(f, slot, 0, SLOT_AT_HOME);
        }
        if (to->slots[slot] & ~state_of(f, slot) & SLOT_DECODED)
            decode(f, slot, flonum_home_of(slot));
    }
    memcpy(&f->context, to, context_bytes(to));
}
