#include "native/stubs.h"

#define WORD ((intptr_t)sizeof(value))

static const uint8_t callee_saved[] = {RBX, RBP, R12, R13, R14, R15};

struct writer {
    struct assembler *a;
    struct stub_data *data;
    struct cache *cache;
    const void *leave; /* returns RAX from `enter` */
};

static void move_homes(struct assembler *a, enum operation operation, enum reg base) {
    for (intptr_t i = 0; i < HOMES; i++)
        x64(a, operation, home_of((size_t)i), at(base, i * WORD));
}

static void move_flonum_homes(const struct writer *w, enum operation operation) {
    for (size_t i = 0; i < FLONUM_HOMES; i++)
        x64(w->a, operation, flonum_home_of(i), near(&w->data->flonum_homes[i]));
}

/* Takes RBP, with which it lines the C stack up. */
static void call_c(struct assembler *a, struct place function) {
    x64(a, X_STORE, FREE, VM_FIELD(heap.free));
    x64_move(a, RDI, VM);
    x64_move(a, RBP, RSP);
    x64_with(a, X_AND_I, in(RSP), -16);
    x64_on(a, X_CALL, function);
    x64_move(a, RSP, RBP);
    x64(a, X_MOV, FREE, VM_FIELD(heap.free));
}

static const void *write_leave(const struct writer *w) {
    struct assembler *a = w->a;
    const void *start = a->next;
    x64(a, X_STORE, FREE, VM_FIELD(heap.free));
    x64(a, X_STORE, STEPS, VM_FIELD(accounts.steps_left));
    x64(a, X_MOV, RSP, near(&w->data->c_stack));
    x64_on(a, X_POP, near(&w->data->c_stack));
    for (size_t i = COUNT_OF(callee_saved); i-- > 0;)
        x64_on(a, X_POP, in(callee_saved[i]));
    x64_return(a);
    return start;
}

static void depart(const struct writer *w, enum departure departure) {
    x64_constant(w->a, RAX, departure);
    x64_jump(w->a, CC_ALWAYS, w->leave);
}

static const void *write_exit(const struct writer *w) {
    struct assembler *a = w->a;
    const void *start = a->next;
    x64(a, X_LEA, RCX, near(w->data->homes));
    move_homes(a, X_STORE, RCX);
    move_flonum_homes(w, X_STORESD);
    x64(a, X_STORE, FRAME, VM_FIELD(frame));
    x64(a, X_LEA, RCX, near(w->cache->code));
    x64(a, X_ADD, RAX, in(RCX));
    x64_jump(a, CC_ALWAYS, w->leave);
    return start;
}

/* As cache_find. At the start of a procedure, the first arguments are at home. */
static const void *write_dispatch(const struct writer *w, bool starts_procedure) {
    struct assembler *a = w->a;
    const void *miss = a->next;
    if (starts_procedure)
        move_homes(a, X_STORE, FRAME);
    x64(a, X_STORE, RAX, VM_FIELD(instruction));
    x64(a, X_STORE, FRAME, VM_FIELD(frame));
    depart(w, LEFT_TO_GO_ON);

    const void *start = a->next;
    x64_encode(a, X_IMUL32_I, RCX, in(RAX), BUCKET_MULTIPLIER);
    x64_with(a, X_SHR_I, in(RCX), 32 - BUCKET_BITS);
    x64(a, X_LEA, RDX, near(w->cache->buckets));
    x64(a, X_MOV, RCX, at_index(RDX, RCX, 3, 0));
    const void *search = a->next;
    x64(a, X_TEST, RCX, in(RCX));
    x64_jump(a, CC_EQUAL, miss);
    x64(a, X_CMP, RAX, at(RCX, offsetof(struct label, key)));
    uint8_t *is_other = x64_skip(a, CC_NOT_EQUAL);
    x64(a, X_MOV, RCX, at(RCX, offsetof(struct label, entry)));
    x64(a, X_TEST, RCX, in(RCX));
    x64_jump(a, CC_EQUAL, miss);
    x64_on(a, X_JMP, in(RCX));
    x64_land(a, is_other);
    x64(a, X_MOV, RCX, at(RCX, offsetof(struct label, next_in_bucket)));
    x64_jump(a, CC_ALWAYS, search);
    return start;
}

/* Returns into a frame whose own native call is gone. That code is called, not jumped to, so the
 * next return comes back here. The window follows the frames down. */
static void write_returns(const struct writer *w, const void *dispatch) {
    struct assembler *a = w->a;
    const void *start = a->next;
    x64(a, X_MOV, RCX, frame_slot(-1));
    x64(a, X_MOVZX16, RDX, at(RCX, RETURN_BASE * (intptr_t)sizeof(uint16_t)));
    x64_on(a, X_NEG, in(RDX));
    x64(a, X_LEA, FRAME, at_index(FRAME, RDX, 3, 0));
    x64(a, X_MOVZX16, RDX, at(RCX, RETURN_TARGET * (intptr_t)sizeof(uint16_t)));
    x64(a, X_STORE, RAX, at_index(FRAME, RDX, 3, 0));
    x64_move(a, RAX, RCX);
    x64(a, X_LEA, RCX, frame_slot(WINDOW_WORDS));
    x64(a, X_CMP, RCX, VM_FIELD(tier_limit));
    x64(a, X_CMOVA, RCX, VM_FIELD(tier_limit));
    x64(a, X_STORE, RCX, VM_FIELD(tier_limit));
    x64_call(a, dispatch);
    x64_jump(a, CC_ALWAYS, start);
}

static const void *write_enter(const struct writer *w) {
    struct assembler *a = w->a;
    const void *dispatch = write_dispatch(w, false);
    const void *start = a->next;
    for (size_t i = 0; i < COUNT_OF(callee_saved); i++)
        x64_on(a, X_PUSH, in(callee_saved[i]));
    x64_on(a, X_PUSH, near(&w->data->c_stack));
    x64(a, X_STORE, RSP, near(&w->data->c_stack));
    x64_move(a, VM, RDI);
    x64_move(a, RCX, RSI);
    x64(a, X_MOV, FRAME, VM_FIELD(frame));
    x64(a, X_MOV, FREE, VM_FIELD(heap.free));
    x64(a, X_MOV, STEPS, VM_FIELD(accounts.steps_left));
    move_homes(a, X_MOV, RDX);
    move_flonum_homes(w, X_MOVSD);
    x64_on(a, X_CALL, in(RCX));
    write_returns(w, dispatch);
    return start;
}

/* As run_primitive, in vm/instructions/control.h. The code that called may be gone by the time the
 * primitive returns, which is why this is here. */
static const void *write_primitive(const struct writer *w) {
    struct assembler *a = w->a;
    const void *failed = a->next;
    depart(w, LEFT_TO_SIGNAL);
    const void *disturbed = a->next;
    x64(a, X_STORE, RAX, near(w->data->homes));
    depart(w, LEFT_TO_RETURN);

    const void *start = a->next;
    x64(a, X_STORE, RAX, VM_FIELD(primitive));
    x64(a, X_STORE, FRAME, VM_FIELD(frame));
    x64(a, X_STORE, RDX, VM_FIELD(argument_count));
    x64_with(a, X_STORE_I, VM_FIELD(instruction), 0);
    x64(a, X_STORE, STEPS, VM_FIELD(accounts.steps_left));
    x64(a, X_STORE, STEPS, VM_FIELD(steps_left_at_call));
    x64(a, X_MOV, RCX, VM_FIELD(accounts.slice_steps));
    x64(a, X_STORE, RCX, VM_FIELD(slice_steps_at_call));
    x64(a, X_LEA, RSI, frame_slot(1));
    call_c(a, at(RAX, offsetof(struct primitive, body)));
    x64(a, X_MOV, STEPS, VM_FIELD(accounts.steps_left));
    x64_with(a, X_CMP_I, in(RAX), VALUE_FAILURE);
    x64_jump(a, CC_EQUAL, failed);
    x64_with(a, X_CMP_I, VM_FIELD(tier_limit), 0);
    x64_jump(a, CC_EQUAL, disturbed);
    x64_return(a);
    return start;
}

/* Its arguments are in the order of the registers that they come in. */
static void store(struct vm *vm, value *slot, value v, value object) {
    heap_store(&vm->heap, object, slot, v);
}

static const void *write_store(const struct writer *w, bool keeps_flonums) {
    struct assembler *a = w->a;
    const void *start = a->next;
    for (size_t i = 0; i < HOMES; i++)
        x64_on(a, X_PUSH, in(home_of(i)));
    if (keeps_flonums)
        move_flonum_homes(w, X_STORESD);
    x64_move(a, RSI, RAX);
    x64_constant(a, RAX, (uintptr_t)store);
    call_c(a, in(RAX));
    if (keeps_flonums)
        move_flonum_homes(w, X_MOVSD);
    for (size_t i = HOMES; i-- > 0;)
        x64_on(a, X_POP, in(home_of(i)));
    x64_return(a);
    return start;
}

void stubs_generate(struct stubs *stubs, struct cache *cache) {
    struct writer writer = {&cache->stubs, cache->stub_data, cache, NULL};
    stubs->data = writer.data;
    /* Adding the unit leaves the bits clear exactly if the flonum is an immediate one. */
    *stubs->data = (struct stub_data){.flonum_bias = FLONUM_BIAS,
                                      .flonum_exponent_unit = (uint64_t)1 << 59,
                                      .flonum_exponent_bits = (uint64_t)6 << 59};
    writer.leave = write_leave(&writer);
    stubs->enter = (uintptr_t(*)(struct vm *, const void *, const value *))write_enter(&writer);
    stubs->exit = write_exit(&writer);
    stubs->dispatch = write_dispatch(&writer, true);
    stubs->primitive = write_primitive(&writer);
    stubs->store = write_store(&writer, false);
    stubs->store_among_flonums = write_store(&writer, true);
}
