#include "native/stubs.h"

#include "native/rehearsal.h"
#include "vm/interpreter.h"
#include "vm/stack.h"

static const uint8_t callee_saved[] = {RBX, RBP, R12, R13, R14, R15};

struct writer {
    struct assembler *a;
    struct stub_data *data;
    struct cache *cache;
    const void *leave; /* returns RAX from `enter` */
    const void *returns, *dispatch;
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
    x64_on(a, X_POP, in(RCX));
    x64(a, X_STORE, RCX, near(&w->data->c_stack));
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

/* As cache_find. Puts the FIELD of the label for RDX in SPARE, or goes to MISS. Uses RCX. */
static void look_up(const struct writer *w, enum reg spare, size_t field, const void *miss) {
    struct assembler *a = w->a;
    x64_encode(a, X_IMUL32_I, RCX, in(RDX), BUCKET_MULTIPLIER);
    x64_with(a, X_SHR_I, in(RCX), 32 - BUCKET_BITS);
    x64(a, X_LEA, spare, near(w->cache->buckets));
    x64(a, X_MOV, RCX, at_index(spare, RCX, 3, 0));
    const void *search = a->next;
    x64(a, X_TEST, RCX, in(RCX));
    x64_jump(a, CC_EQUAL, miss);
    x64(a, X_CMP, RDX, at(RCX, offsetof(struct label, key)));
    x64(a, X_MOV, spare, at(RCX, (intptr_t)field));
    x64(a, X_MOV, RCX, at(RCX, offsetof(struct label, next_in_bucket)));
    x64_jump(a, CC_NOT_EQUAL, search);
    x64(a, X_TEST, spare, in(spare));
    x64_jump(a, CC_EQUAL, miss);
}

static const void *write_dispatch(const struct writer *w) {
    struct assembler *a = w->a;
    const void *miss = a->next;
    move_homes(a, X_STORE, FRAME);
    x64(a, X_STORE, RDX, VM_FIELD(instruction));
    x64(a, X_STORE, FRAME, VM_FIELD(frame));
    depart(w, LEFT_TO_GO_ON);

    const void *start = a->next;
    look_up(w, RAX, offsetof(struct label, entry), miss);
    x64_on(a, X_JMP, in(RAX));
    return start;
}

/* If vm->frame returns into frozen frames, does what UNDERFLOW does. Otherwise NULL. */
static value *thaw(struct vm *vm) {
    return vm->frame == stack_first_frame(vm) && stack_may_thaw(vm) ? stack_thaw(vm) : NULL;
}

static void set_window(const struct writer *w) {
    struct assembler *a = w->a;
    x64_move(a, RCX, FRAME);
    x64(a, X_ADD, RCX, near(&w->data->window_bytes));
    x64(a, X_CMP, RCX, VM_FIELD(stack_limit));
    x64(a, X_CMOVA, RCX, VM_FIELD(stack_limit));
    x64(a, X_STORE, RCX, VM_FIELD(tier_limit));
}

/* Returns into a frame whose own native call is gone. That code is called, not jumped to, so the
 * next return comes back here. The window follows the frames down. */
static const void *write_returns(const struct writer *w) {
    struct assembler *a = w->a;
    const void *give_up = a->next;
    depart(w, LEFT_TO_RETURN);
    const void *miss = a->next;
    x64(a, X_STORE, RAX, near(w->data->homes));
    x64(a, X_STORE, FRAME, VM_FIELD(frame));
    x64_constant(a, RAX, (uintptr_t)thaw);
    call_c(a, in(RAX));
    x64(a, X_TEST, RAX, in(RAX));
    x64_jump(a, CC_EQUAL, give_up);
    x64_move(a, FRAME, RAX);
    x64(a, X_MOV, RAX, near(w->data->homes));

    const void *start = a->next;
    set_window(w);
    x64(a, X_MOV, RDX, frame_slot(-1));
    look_up(w, RSI, offsetof(struct label, return_entry), miss);
    x64_on(a, X_CALL, in(RSI));
    x64_jump(a, CC_ALWAYS, start);
    return start;
}

static const void *write_enter(const struct writer *w) {
    struct assembler *a = w->a;
    const void *start = a->next;
    for (size_t i = 0; i < COUNT_OF(callee_saved); i++)
        x64_on(a, X_PUSH, in(callee_saved[i]));
    x64_on(a, X_PUSH, near(&w->data->c_stack));
    x64(a, X_STORE, RSP, near(&w->data->c_stack));
    x64_move(a, VM, RDI);
    x64_move(a, RAX, RSI);
    x64(a, X_MOV, FRAME, VM_FIELD(frame));
    x64(a, X_MOV, FREE, VM_FIELD(heap.free));
    x64(a, X_MOV, STEPS, VM_FIELD(accounts.steps_left));
    set_window(w);
    move_homes(a, X_MOV, RDX);
    move_flonum_homes(w, X_MOVSD);
    x64_on(a, X_CALL, in(RAX));
    x64_jump(a, CC_ALWAYS, w->returns);
    return start;
}

/* If the primitive that has failed asks for a call, and nothing about that is rare, does what
 * vm_run would to start it. Returns the first instruction, or NULL. */
static const uint16_t *start_tail_call(struct vm *vm) {
    if (vm->signal != SIGNAL_CALL || vm->instruction != NULL || vm_obstacle(vm) != OBSTACLE_NONE)
        return NULL;
    vm_take_signal(vm);
    vm_begin_call(vm);
    return closure_code(vm->frame[0])->instructions;
}

static const void *write_failure(const struct writer *w) {
    struct assembler *a = w->a;
    const void *give_up = a->next;
    depart(w, LEFT_TO_SIGNAL);
    const void *start = a->next;
    x64_constant(a, RAX, (uintptr_t)start_tail_call);
    call_c(a, in(RAX));
    x64(a, X_MOV, STEPS, VM_FIELD(accounts.steps_left));
    x64(a, X_TEST, RAX, in(RAX));
    x64_jump(a, CC_EQUAL, give_up);
    x64_move(a, RDX, RAX);
    x64(a, X_MOV, FRAME, VM_FIELD(frame));
    move_homes(a, X_MOV, FRAME);
    x64_with(a, X_CMP_I, VM_FIELD(tier_limit), 0);
    x64_jump(a, CC_NOT_EQUAL, w->dispatch);
    x64(a, X_MOV, RSP, near(&w->data->c_stack));
    set_window(w);
    x64_call(a, w->dispatch);
    x64_jump(a, CC_ALWAYS, w->returns);
    return start;
}

/* As run_primitive, in vm/instructions/control.h. If the primitive has changed the stack or dropped
 * code, the addresses on the C stack are no longer to be trusted. */
static const void *write_primitive(const struct writer *w) {
    struct assembler *a = w->a;
    const void *failure = write_failure(w);
    const void *disturbed = a->next;
    x64(a, X_MOV, RSP, near(&w->data->c_stack));
    x64(a, X_MOV, FRAME, VM_FIELD(frame));
    x64_jump(a, CC_ALWAYS, w->returns);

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
    x64_jump(a, CC_EQUAL, failure);
    x64_with(a, X_CMP_I, VM_FIELD(tier_limit), 0);
    x64_jump(a, CC_EQUAL, disturbed);
    x64_return(a);
    return start;
}

static const void *write_freeze(const struct writer *w) {
    struct assembler *a = w->a;
    const void *start = a->next;
    x64_on(a, X_PUSH, in(home_of(0)));
    x64_move(a, R12, home_of(1));
    x64_move(a, RSI, FRAME);
    x64_constant(a, RAX, (uintptr_t)stack_freeze_singly);
    call_c(a, in(RAX));
    x64_move(a, home_of(1), R12);
    x64_on(a, X_POP, in(home_of(0)));
    x64(a, X_MOV, FRAME, VM_FIELD(frame));
    set_window(w);
    x64_on(a, X_POP, in(RAX));
    x64(a, X_MOV, RSP, near(&w->data->c_stack));
    x64_on(a, X_CALL, in(RAX));
    x64_jump(a, CC_ALWAYS, w->returns);
    return start;
}

static const void *write_resume(const struct writer *w, const void *primitive) {
    const void *start = w->a->next;
    write_resuming(w->a, primitive);
    x64(w->a, X_MOV, RSP, near(&w->data->c_stack));
    x64_jump(w->a, CC_ALWAYS, w->returns);
    return start;
}

/* VALUE_ABSENT if the instruction is done, but its code is not to be returned to. A custodian that
 * has been doomed needs only to get back to vm_run, as a failure does. */
static value fall_back(struct vm *vm, enum opcode opcode, size_t count, bool tries_first) {
    value result = tries_first ? fast_path_result(vm, opcode) : VALUE_FAILURE;
    if (!is_failure(result))
        return result;
    result = vm_call_fallback(vm, opcode, count);
    bool is_doomed = accounts_running_is_doomed(&vm->accounts);
    if (is_failure(result) || LIKELY(vm->tier_limit != NULL && !is_doomed))
        return result;
    struct instruction instruction;
    instruction_decode(vm->instruction, &instruction);
    vm_finish_fallback(vm, &instruction, result);
    return is_doomed ? VALUE_FAILURE : VALUE_ABSENT;
}

static const void *write_fallback(const struct writer *w) {
    struct assembler *a = w->a;
    const void *failed = a->next;
    depart(w, LEFT_TO_SIGNAL);
    const void *disturbed = a->next;
    depart(w, LEFT_TO_GO_ON);

    const void *start = a->next;
    x64(a, X_STORE, RAX, VM_FIELD(instruction));
    x64(a, X_STORE, FRAME, VM_FIELD(frame));
    x64(a, X_STORE, STEPS, VM_FIELD(accounts.steps_left));
    x64_constant(a, RAX, (uintptr_t)fall_back);
    call_c(a, in(RAX));
    x64(a, X_MOV, STEPS, VM_FIELD(accounts.steps_left));
    x64_with(a, X_CMP_I, in(RAX), VALUE_FAILURE);
    x64_jump(a, CC_EQUAL, failed);
    x64_with(a, X_CMP_I, in(RAX), VALUE_ABSENT);
    x64_jump(a, CC_EQUAL, disturbed);
    x64_return(a);
    return start;
}

static const void *write_store(const struct writer *w, bool keeps_flonums) {
    _Static_assert(offsetof(struct vm, heap) == 0, "call_c passes the VM as the heap");
    static const uint8_t changed[] = {RBP, RSI, RDI, R8, R9, R10, R11};
    struct assembler *a = w->a;
    const void *start = a->next;
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        x64_on(a, X_PUSH, in(changed[i]));
    if (keeps_flonums)
        move_flonum_homes(w, X_STORESD);
    x64_move(a, RSI, RCX);
    x64_move(a, RCX, RDX);
    x64_move(a, RDX, RAX);
    x64_constant(a, RAX, (uintptr_t)heap_store_slowly);
    call_c(a, in(RAX));
    if (keeps_flonums)
        move_flonum_homes(w, X_MOVSD);
    for (size_t i = COUNT_OF(changed); i-- > 0;)
        x64_on(a, X_POP, in(changed[i]));
    x64_return(a);
    return write_barrier(a, start);
}

void stubs_generate(struct stubs *stubs, struct cache *cache) {
    struct writer writer = {.a = &cache->stubs, .data = cache->stub_data, .cache = cache};
    stubs->data = writer.data;
    /* Adding the unit leaves the bits clear exactly if the flonum is an immediate one. */
    *stubs->data = (struct stub_data){.flonum_bias = FLONUM_BIAS,
                                      .flonum_exponent_unit = (uint64_t)1 << 59,
                                      .flonum_exponent_bits = (uint64_t)6 << 59};
    writer.leave = write_leave(&writer);
    writer.returns = write_returns(&writer);
    stubs->dispatch = writer.dispatch = write_dispatch(&writer);
    stubs->enter = (uintptr_t(*)(struct vm *, const void *, const value *))write_enter(&writer);
    stubs->exit = write_exit(&writer);
    stubs->primitive = write_primitive(&writer);
    stubs->freeze = write_freeze(&writer);
    stubs->resume = write_resume(&writer, stubs->primitive);
    stubs->tail_caller = write_applying(writer.a, stubs->primitive, stubs->dispatch);
    stubs->fallback = write_fallback(&writer);
    stubs->store = write_store(&writer, false);
    stubs->store_among_flonums = write_store(&writer, true);
}
