/* variables.c: code for slots, closures and top-level variables. See vm/instructions/variables.h.
 */
#include "native/select.h"

static void copy(struct fragment *f) {
    struct operand source = operand_at(f, 1);
    size_t slot = result_slot(f);
    enum kind kind = operand_kind(f, source);
    if (source.form != OPERAND_SLOT) {
        operand_peek(f, source, result(f, kind));
        return;
    }
    value record_type = f->record_types[source.slot];
    unsigned state = context_state(&f->context, source.slot);
    if ((state & SLOT_PLACES) == SLOT_DECODED) {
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
    enum reg reg = slot_workplace(f, result_slot(f));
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
    enum reg values = load(f, 0);
    test_tag(f, values, TAG_OBJECT);
    if (number_at(f, 2) == 1) {
        uint8_t *is_other = x64_skip(f->hot, CC_NOT_EQUAL);
        x64_with(f->hot, X_CMP8_I, at(values, HEADER_TYPE_BYTE - TAG_OBJECT), TYPE_VALUES);
        exit_if(f, CC_EQUAL, EXIT_SLOW);
        x64_land(f->hot, is_other);
        x64_move(f->hot, slot_set(f, number_at(f, 1), KIND_ANY), values);
        return;
    }
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    x64(f->hot, X_MOV, RAX, at(values, -TAG_OBJECT));
    x64_with(f->hot, X_SHR_I, in(RAX), 8);
    x64_with(f->hot, X_CMP_I, in(RAX), (int64_t)(HEADER(TYPE_VALUES, number_at(f, 2)) >> 8));
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    spread(f, FIELD(values, vector, items, TAG_OBJECT));
}

static void assign_cell(struct fragment *f) {
    enum reg cell = load(f, 0);
    struct place content = FIELD(cell, cell, content, TAG_OBJECT);
    x64_with(f->hot, X_CMP_I, content, VALUE_ABSENT);
    exit_if(f, CC_EQUAL, EXIT_SLOW);
    store(f, cell, content, 1);
}

static struct place captured(enum reg closure, size_t index) {
    return at(closure,
              (intptr_t)offsetof(struct closure, captured) - TAG_CLOSURE + (intptr_t)index * WORD);
}

bool select_variable(struct fragment *f) {
    enum reg object;
    switch (f->instruction.opcode) {
    case OP_MOVE:
    case OP_IMMEDIATE:
    case OP_CONSTANT:
        copy(f);
        break;
    case OP_GLOBAL:
    case OP_CELL_REF:
        give_if_bound(f, FIELD(load(f, 1), cell, content, TAG_OBJECT));
        break;
    case OP_SET_GLOBAL:
    case OP_CELL_SET:
        assign_cell(f);
        break;
    case OP_LOAD:
        give(f, box_content(load(f, 1)));
        break;
    case OP_LOAD_CHECKED:
        give_if_bound(f, box_content(load(f, 1)));
        break;
    case OP_STORE:
        object = load(f, 0);
        store(f, object, box_content(object), 1);
        break;
    case OP_CLOSURE:
        make_object(f, TYPE_CLOSURE, KIND_PROCEDURE);
        break;
    case OP_PATCH:
        object = load(f, 0);
        store(f, object, captured(object, number_at(f, 1)), 2);
        break;
    case OP_CAPTURED:
        give(f, captured(load(f, 1), number_at(f, 2)));
        break;
    case OP_UNPACK:
        spread(f, captured(load(f, 0), 0));
        break;
    case OP_RECEIVE:
        receive(f);
        break;
    default:
        return false;
    }
    return true;
}
