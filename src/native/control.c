/* control.c: code for jumps, calls and returns. See vm/instructions/control.h. */
#include "native/select.h"
#include "vm/continuation.h"
#include "vm/interpreter.h"

/* How many callees one call tries by name before it looks them up. */
#define MOST_CALLEE_GUESSES 2

#define CLOSURE_FIELD(reg, field) at(reg, (intptr_t)offsetof(struct closure, field) - TAG_CLOSURE)

static const uint16_t *jump_target(const struct fragment *f) {
    return operand_target(instruction_operand(&f->instruction, 'J'));
}

void select_branch(struct fragment *f, enum condition condition, struct operand operand,
                   enum kind kind) {
    bool is_negated = (f->instruction.row->flags & NEGATED) != 0;
    bool is_true =
        condition < CC_ALWAYS ? f->rehearsal.jumps != is_negated : condition == CC_ALWAYS;
    bool jumps = is_true != is_negated;
    const uint16_t *other = jumps ? f->instruction.end : jump_target(f);
    struct context before = f->context;
    if (!is_true)
        operand_learn(f, operand, kind);
    fragment_branch(f, is_true ? opposite(condition) : condition, f->code, other);
    f->context = before;
    if (is_true)
        operand_learn(f, operand, kind);
    if (jumps)
        fragment_join(f, jump_target(f));
}

/* No exit may follow. */
static void take_steps(struct fragment *f, int64_t count) {
    x64_with(f->hot, X_SUB_I, in(STEPS), count);
    exit_undoing(f, CC_LESS, X_ADD_I, STEPS, count);
}

static void move_frame(struct fragment *f, ptrdiff_t slots) {
    x64(f->hot, X_LEA, FRAME, frame_slot(slots));
}

/* Gives the frame all that the call's site keeps. Returns the context for after the call. */
static struct context save_frame(struct fragment *f) {
    uint64_t kept = liveness_of_site(f->code, f->pc);
    struct context after = {0};
    for (size_t slot = 0; slot < call_base(f); slot++) {
        if ((kept >> slot & 1) != 0)
            slot_spill(f, slot);
        context_set(&after, slot, (kept >> slot & 1) != 0 ? context_kind(&f->context, slot) : 0);
        context_set(&f->context, slot, 0);
    }
    return after;
}

static void push_frame(struct fragment *f) {
    move_frame(f, (ptrdiff_t)call_base(f));
    x64_constant(f->hot, RAX, (uintptr_t)f->instruction.end);
    x64(f->hot, X_STORE, RAX, frame_slot(-1));
}

static void receive_result(struct fragment *f, const uint16_t *return_address) {
    move_frame(f, -(ptrdiff_t)return_address[RETURN_BASE]);
    x64_move(f->hot, slot_overwrite(f, return_address[RETURN_TARGET], KIND_ANY), RAX);
}

/* A call's last operand leads to its site. A constant may pass for that, but the code is then only
 * a detour. */
const void *select_return_entry(struct fragment *f) {
    if (f->pc + RETURN_TARGET <= f->code->instructions || f->pc[RETURN_TARGET] >= SLOTS)
        return NULL;
    const struct site *site = operand_target(f->pc + RETURN_SITE);
    if ((uintptr_t)site - (uintptr_t)code_sites(f->code) >= f->code->site_count * sizeof *site)
        return NULL;
    x64(f->hot, X_MOV, RAX, frame_slot(f->pc[RETURN_TARGET]));
    move_frame(f, f->pc[RETURN_BASE]);
    const void *entry = f->hot->next;
    receive_result(f, f->pc);
    return entry;
}

static void pop_frame(struct fragment *f, const struct context *after) {
    f->context = *after;
    receive_result(f, f->instruction.end);
    f->rehearsal.results[result_slot(f)] = SAMPLE_UNSEEN;
    fragment_join(f, f->instruction.end);
}

/* Does at once the moves in which each home H gets what is in SOURCES[H], unless that is NO_REG. No
 * register is the source of two. */
static void move_all(struct fragment *f, enum reg sources[HOMES]) {
    for (size_t left = HOMES, h = 0, waited = 0; left > 0; h = (h + 1) % HOMES) {
        size_t reader = 0;
        while (reader < HOMES && (reader == h || sources[reader] != home_of(h)))
            reader++;
        if (sources[h] != NO_REG && reader < HOMES && ++waited <= HOMES)
            continue;
        if (sources[h] != NO_REG) {
            if (reader < HOMES) /* all that are left wait for each other */
                x64_move(f->hot, sources[reader] = RAX, home_of(h));
            x64_move(f->hot, home_of(h), sources[h]);
            sources[h] = NO_REG;
            waited = 0;
        }
        left = 0;
        for (size_t i = 0; i < HOMES; i++)
            left += sources[i] != NO_REG;
    }
}

/* Makes the context the callee's, in which slots have other numbers and so other homes. */
static void pass_arguments(struct fragment *f, uint64_t wanted) {
    size_t base = call_base(f);
    struct context callee = {0};
    enum reg sources[HOMES];
    for (size_t h = 0; h < HOMES; h++)
        sources[h] = NO_REG;
    for (size_t slot = 0; slot <= call_count(f); slot++) {
        if ((wanted >> slot & 1) == 0)
            continue;
        if (base != 0 && !(context_state(&f->context, base + slot) & SLOT_AT_HOME))
            slot_spill(f, base + slot);
        unsigned state = context_state(&f->context, base + slot);
        context_set(&callee, slot, base != 0 ? state & ~SLOT_DECODED : state);
        if (state & SLOT_AT_HOME)
            sources[slot % HOMES] = home_of(base + slot);
    }
    move_all(f, sources);
    f->context = callee;
}

/* The closure of a call: it is in `reg`, or else it is `operand`. */
struct callee {
    enum reg reg;
    struct operand operand;
    const struct code *code; /* NULL if that is known only when the call is made */
    const uint16_t *start;
};

/* Goes to CALLEE, whose context the fragment has, with COUNT arguments. */
static void enter(struct fragment *f, struct callee callee, size_t count, bool is_tail) {
    if (callee.code != NULL && is_tail) {
        fragment_branch(f, CC_ALWAYS, callee.code, callee.start);
        return;
    }
    if (callee.code != NULL) {
        fragment_call(f, callee.code, callee.start);
        return;
    }
    struct context entry = context_of_entry(count);
    context_become(f, &entry);
    x64(f->hot, X_MOV, RDX, CLOSURE_FIELD(home_of(0), code));
    x64_with(f->hot, X_ADD_I, in(RDX), offsetof(struct code, instructions) - TAG_OBJECT);
    if (is_tail)
        x64_jump(f->hot, CC_ALWAYS, f->stubs->dispatch);
    else
        x64_call(f->hot, f->stubs->dispatch);
    f->next = NULL;
}

void expect_stack(struct fragment *f) {
    if (!is_tail_call(f)) {
        x64(f->hot, X_LEA, RAX, frame_slot((ptrdiff_t)call_base(f)));
        x64(f->hot, X_CMP, RAX, VM_FIELD(tier_limit));
        exit_if(f, CC_NOT_BELOW, EXIT_SLOW);
    }
}

static void note_count(struct fragment *f, struct callee callee, size_t count) {
    if (callee.code == NULL || callee.code->arity == ARITY_VARIES)
        x64_with(f->hot, X_STORE_I, VM_FIELD(argument_count), (int64_t)count);
}

/* All else that could fail has been checked. */
static void call(struct fragment *f, struct callee callee) {
    expect_stack(f);
    take_steps(f, 1);
    uint64_t wanted =
        callee.code != NULL ? fragment_live_before(f, callee.code, callee.start) : UINT64_MAX;
    if ((wanted & 1) != 0 && callee.reg == NO_REG)
        callee.reg = operand_peek(f, callee.operand, RCX);
    note_count(f, callee, call_count(f));
    struct context after = save_frame(f);
    uint64_t passed = (((uint64_t)2 << call_count(f)) - 1) << call_base(f);
    context_prune(&f->context, passed & wanted << call_base(f));
    if ((wanted & 1) != 0)
        x64_move(f->hot, slot_overwrite(f, call_base(f), KIND_ANY), callee.reg);
    pass_arguments(f, wanted);
    if (!is_tail_call(f))
        push_frame(f);
    enter(f, callee, call_count(f), is_tail_call(f));
    if (!is_tail_call(f))
        pop_frame(f, &after);
}

static bool may_go_straight_to(struct fragment *f, value procedure, size_t count) {
    return vm_may_call(procedure, count) &&
           cache_may_link(f->cache, f->chunk, closure_code(procedure));
}

/* Checks that the procedure in REG takes COUNT arguments. It is likely to have SAMPLE's code. */
static struct callee guess_callee(struct fragment *f, enum reg reg, value sample, size_t count) {
    struct callee callee = {.reg = reg};
    if (f->guesses < MOST_CALLEE_GUESSES && may_go_straight_to(f, sample, count)) {
        callee.code = closure_code(sample);
        callee.start = callee.code->instructions;
        x64_constant(f->hot, RAX, object_value(callee.code));
        x64(f->hot, X_CMP, RAX, CLOSURE_FIELD(reg, code));
        exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    } else {
        struct place arity = at(RAX, offsetof(struct code, arity) - TAG_OBJECT);
        x64(f->hot, X_MOV, RAX, CLOSURE_FIELD(reg, code));
        x64_with(f->hot, X_CMP32_I, arity, (int64_t)count);
        uint8_t *fits = x64_skip(f->hot, CC_EQUAL);
        x64_with(f->hot, X_CMP32_I, arity, (int32_t)ARITY_VARIES);
        exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
        x64_land(f->hot, fits);
    }
    return callee;
}

void expect_primitive(struct fragment *f, value procedure, enum reg reg) {
    if (reg == NO_REG)
        return;
    assert(heap_in_image(&f->vm->heap, procedure));
    x64_constant(f->hot, RAX, procedure);
    x64(f->hot, X_CMP, RAX, in(reg));
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    expect_stack(f);
    f->busy_homes = 0;
}

void finish_call_in_line(struct fragment *f, int steps, value sample) {
    x64_with(f->hot, X_SUB_I, in(STEPS), 1 + steps);
    f->rehearsal.results[result_slot(f)] = sample;
    if (is_tail_call(f))
        select_return(f, operand_in_slot(f, result_slot(f)));
}

/* As select_primitive, for call/cc. Its receiver's frame is the first, so what follows the call is
 * reached only through the table. */
static bool call_with_continuation(struct fragment *f, value procedure, enum reg reg) {
    if (f->guesses > MOST_CALLEE_GUESSES || !can_capture(f, procedure))
        return false;
    struct operand receiver = call_argument(f, 0);
    expect_primitive(f, procedure, reg);
    expect_capture(f);
    operand_expect(f, receiver, KIND_PROCEDURE, EXIT_SLOW);
    struct callee callee = guess_callee(f, operand_load(f, receiver), receiver.sample, 1);
    take_steps(f, 2);
    capture(f, procedure, callee.reg);
    note_count(f, callee, 1);
    enter(f, callee, 1, true);
    return true;
}

static bool call_in_line(struct fragment *f, value procedure, enum reg reg) {
    return call_with_continuation(f, procedure, reg) || select_primitive(f, procedure, reg);
}

/* REG holds a procedure, which is likely to be SAMPLE or to have its code. */
static void call_procedure(struct fragment *f, enum reg reg, value sample) {
    bool is_built_in = is_primitive(sample) && heap_in_image(&f->vm->heap, sample);
    if (is_built_in ? !call_in_line(f, sample, reg) : !select_parameter(f, reg, sample))
        call(f, guess_callee(f, reg, sample, call_count(f)));
}

static void call_slot(struct fragment *f) {
    struct operand procedure = operand_at(f, 0);
    operand_expect(f, procedure, KIND_PROCEDURE, EXIT_SLOW);
    call_procedure(f, operand_load(f, procedure), procedure.sample);
}

static void call_global(struct fragment *f) {
    struct operand cell = operand_at(f, 0);
    x64(f->hot, X_MOV, RCX,
        at(operand_peek(f, cell, RCX), offsetof(struct cell, content) - TAG_OBJECT));
    test_kind(f, RCX, KIND_PROCEDURE);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    call_procedure(f, RCX, as_cell(cell.sample)->content);
}

static void call_known(struct fragment *f) {
    struct callee callee = {.reg = NO_REG, .operand = operand_at(f, 0)};
    const struct code *code = closure_code(callee.operand.sample);
    if (may_go_straight_to(f, callee.operand.sample, call_count(f))) {
        callee.code = code;
        callee.start = code->instructions;
    }
    call(f, callee);
}

static void call_primitive(struct fragment *f) {
    struct operand procedure = operand_at(f, 0);
    bool tail_calls = as_primitive(procedure.sample)->tail_calls;
    if (tail_calls) /* so a recursion may pass through it */
        expect_stack(f);
    take_steps(f, 1);
    struct context after = save_frame(f);
    for (size_t i = 1; i <= call_count(f); i++)
        slot_spill(f, call_base(f) + i);
    push_frame(f);
    operand_store(f, procedure, frame_slot(0), RAX);
    x64_constant(f->hot, RAX, (uintptr_t)as_primitive(procedure.sample));
    x64_constant(f->hot, RDX, call_count(f));
    x64_call(f->hot, tail_calls ? f->stubs->tail_caller : f->stubs->primitive);
    pop_frame(f, &after);
}

/* The body of a primitive that was not known to be one. */
static void run_primitive(struct fragment *f) {
    struct assembler *a = f->hot;
    context_become(f, &(struct context){0});
    x64(a, X_MOV, RAX, frame_slot(0));
    x64(a, X_MOV, RAX, CLOSURE_FIELD(RAX, captured));
    x64(a, X_MOV, RDX, VM_FIELD(argument_count));
    x64_constant(a, RCX, (uintptr_t)&prim_continuation);
    x64(a, X_CMP, RAX, in(RCX));
    x64_jump(a, CC_EQUAL, f->stubs->resume);
    x64(a, X_MOV32, RCX, at(RAX, offsetof(struct primitive, least_arguments)));
    x64(a, X_CMP, RDX, in(RCX));
    exit_if(f, CC_BELOW, EXIT_SLOW);
    x64(a, X_MOV32, RCX, at(RAX, offsetof(struct primitive, most_arguments)));
    x64(a, X_CMP, RDX, in(RCX));
    exit_if(f, CC_ABOVE, EXIT_SLOW);
    x64_with(a, X_CMP32_I, at(RAX, offsetof(struct primitive, capability)), CAP_NONE);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    x64_with(a, X_CMP8_I, at(RAX, offsetof(struct primitive, tail_calls)), false);
    x64_jump(a, CC_NOT_EQUAL, f->stubs->tail_caller);
    x64_jump(a, CC_ALWAYS, f->stubs->primitive);
    f->next = NULL;
}

void select_return(struct fragment *f, struct operand result) {
    x64_move(f->hot, RAX, operand_peek(f, result, RAX));
    x64_return(f->hot);
    f->next = NULL;
}

static void note_call(struct fragment *f) {
    x64_constant(f->hot, RAX, (uintptr_t)f->pc);
    x64(f->hot, X_STORE, RAX, VM_FIELD(noted_call.instruction));
    x64(f->hot, X_STORE, FRAME, VM_FIELD(noted_call.frame));
    x64(f->hot, X_MOV, RAX, frame_slot(-1));
    x64(f->hot, X_STORE, RAX, VM_FIELD(noted_call.return_address));
}

static void clause(struct fragment *f) {
    x64_with(f->hot, X_CMP_I, VM_FIELD(argument_count), (int64_t)number_at(f, 0));
    select_branch(f, CC_NOT_EQUAL, operand_fixed(0), KIND_ANY);
}

/* The code is for as many arguments as there are now. */
static void rest_clause(struct fragment *f) {
    size_t required = number_at(f, 0), count = f->vm->argument_count;
    if (count < required) {
        x64_with(f->hot, X_CMP_I, VM_FIELD(argument_count), (int64_t)required);
        exit_if(f, CC_NOT_BELOW, EXIT_GUESS);
        fragment_join(f, jump_target(f));
        return;
    }
    x64_with(f->hot, X_CMP_I, VM_FIELD(argument_count), (int64_t)count);
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    make_list(f, required + 1, required + 1, count - required);
}

bool select_control(struct fragment *f) {
    switch (f->instruction.opcode) {
    case OP_LOOP:
        take_steps(f, 1);
        /* fall through */
    case OP_JUMP:
    case OP_DIVERT:
        fragment_join(f, jump_target(f));
        break;
    case OP_GUARD:
        break;
    case OP_STEP:
        expect_steps(f);
        x64_with(f->hot, X_SUB_I, in(STEPS), (int64_t)number_at(f, 0));
        break;
    case OP_CALL:
    case OP_TAIL_CALL:
        call_slot(f);
        break;
    case OP_CALL_GLOBAL:
    case OP_TAIL_GLOBAL:
        call_global(f);
        break;
    case OP_CALL_KNOWN:
    case OP_TAIL_KNOWN:
        call_known(f);
        break;
    case OP_CALL_SELF:
        call(f, (struct callee){NO_REG, operand_in_slot(f, 0), f->code, jump_target(f)});
        break;
    case OP_CALL_PRIMITIVE:
        if (!call_in_line(f, operand_at(f, 0).sample, NO_REG))
            call_primitive(f);
        break;
    case OP_PRIMITIVE:
        run_primitive(f);
        break;
    case OP_NOTE_CALL:
        note_call(f);
        break;
    case OP_RETURN:
    case OP_RETURN_I:
        select_return(f, operand_at(f, 0));
        break;
    case OP_CLAUSE:
        clause(f);
        break;
    case OP_REST_CLAUSE:
        rest_clause(f);
        break;
    default:
        return false;
    }
    return true;
}
