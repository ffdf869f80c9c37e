#include "native/context.h"

#include "system/size.h"

enum kind kind_of(value v) {
    if (!is_pointer(v))
        return is_fixnum(v)             ? KIND_FIXNUM
               : is_immediate_flonum(v) ? KIND_FLONUM
               : is_char(v)             ? KIND_CHAR
                                        : KIND_ANY;
    static const uint8_t kinds[TYPE_COUNT] = {
        [TYPE_PAIR] = KIND_PAIR,     [TYPE_LITERAL_PAIR] = KIND_PAIR,
        [TYPE_VECTOR] = KIND_VECTOR, [TYPE_CLOSURE] = KIND_PROCEDURE,
        [TYPE_RECORD] = KIND_RECORD, [TYPE_STRING] = KIND_STRING,
        [TYPE_BOX] = KIND_BOX,       [TYPE_BYTEVECTOR] = KIND_BYTEVECTOR,
        [TYPE_SYMBOL] = KIND_SYMBOL};
    return (enum kind)kinds[object_type(v)];
}

void context_set(struct context *context, size_t slot, unsigned state) {
    while (context->count <= slot)
        context->slots[context->count++] = 0;
    context->slots[slot] = (uint8_t)state;
}

void context_prune(struct context *context, uint64_t live) {
    size_t count = 0;
    for (size_t slot = 0; slot < context->count; slot++) {
        if ((live >> slot & 1) == 0)
            context->slots[slot] = 0;
        if (context->slots[slot] != 0)
            count = slot + 1;
    }
    context->count = (uint8_t)count;
}

struct context context_of_entry(size_t count) {
    struct context context = {.count = (uint8_t)(size_min(count, HOMES - 1) + 1)};
    memset(context.slots, SLOT_AT_HOME | SLOT_DIRTY, context.count);
    return context;
}

unsigned context_distance(const struct context *from, const struct context *to) {
    unsigned distance = 0;
    for (size_t slot = 0; slot < size_max(from->count, to->count); slot++) {
        unsigned has = context_state(from, slot), wants = context_state(to, slot);
        if ((has ^ wants) & SLOT_KIND) {
            if (wants & SLOT_KIND)
                return CONTEXT_UNFIT;
            distance += CONTEXT_LOSS;
        }
        bool is_kept = (wants & SLOT_DIRTY) && (has & wants & SLOT_PLACES);
        distance += ((has & SLOT_DIRTY) && !is_kept) + ((wants & ~has & SLOT_PLACES) != 0);
    }
    return distance;
}

uint64_t liveness_of_site(const struct code *code, const uint16_t *pc) {
    const struct site *site = instruction_site(code, pc);
    if (!(site->live & SITE_LONG_MAP))
        return site->live;
    uint64_t live = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        live |= (uint64_t)site_keeps(site, slot) << slot;
    return live;
}

#define ALL_SLOTS UINT64_MAX
#define MOST_LOOKED_AT 48

static uint64_t slot_range(size_t first, size_t count) {
    uint64_t bits = count < SLOTS ? ((uint64_t)1 << count) - 1 : ALL_SLOTS;
    return first < SLOTS ? bits << first : 0;
}

/* Sites have the answer, so this looks ahead to the nearest ones. It may pass a guard, whose cold
 * path needs more: but only a site or a definition can divert one. */
static uint64_t look_ahead(const struct code *code, const uint16_t *pc, int *fuel) {
    struct instruction instruction;
    instruction_decode(pc, &instruction);
    enum opcode opcode = instruction.opcode;
    if (--*fuel < 0 || opcode == OP_CLAUSE || opcode == OP_REST_CLAUSE || opcode == OP_PRIMITIVE ||
        opcode == OP_WRONG_COUNT || opcode == OP_DEFINE || opcode == OP_END)
        return ALL_SLOTS;
    unsigned flags = instruction.row->flags;
    const uint16_t *count = instruction_operand(&instruction, 'A');
    if ((flags & FALLIBLE) && count == NULL)
        return liveness_of_site(code, pc);
    uint64_t live = flags & FALLIBLE ? liveness_of_site(code, pc)
                    : flags & FINAL  ? 0
                                     : look_ahead(code, instruction.end, fuel);
    uint64_t read = 0;
    for (size_t i = 0; instruction.row->operands[i] != '\0'; i++) {
        const uint16_t *operand = instruction.operands[i];
        char letter = instruction.row->operands[i];
        if (letter == 'R')
            read |= slot_range(*operand, 1);
        else if (letter == 'W' || letter == 'D')
            live &= ~slot_range(*operand, letter == 'W' ? 1 : *instruction.operands[i + 1]);
        else if (letter == 'J' && count == NULL)
            live |= look_ahead(code, operand_target(operand), fuel);
        else if (letter == 'A')
            read |= slot_range((flags & FINAL ? 0 : instruction.end[RETURN_BASE]) + 1U, *count);
    }
    return live | read;
}

uint64_t liveness_before(const struct code *code, const uint16_t *pc) {
    int fuel = MOST_LOOKED_AT;
    return look_ahead(code, pc, &fuel);
}
