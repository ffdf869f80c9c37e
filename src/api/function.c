/* function.c: procedures that are written in the host's C.
 * - Each is a primitive whose declaration lies in a pinned object, which is the procedure's datum.
 * - Only the return from here touches the caller's frame, so whatever the host does in between,
 *   no C frame is left between two Scheme frames. */
#include "api/api.h"

#include "account/limit/handover.h"
#include "sched/thread.h"
#include "sched/wait.h"
#include "vm/error.h"
#include "vm/procedure.h"

#include <stdio.h>

/* The index of what tally_suspend and tally_call_then return. No entry has it. */
#define TAIL_INDEX UINT32_MAX

/* A host's function, in one of its two forms. The other is NULL. */
struct callee {
    tally_function *returning;
    tally_plain_function *plain;
};

struct host_function {
    value header;
    struct primitive primitive;
    struct callee callee;
    void *data;
    void (*finalize)(void *data); /* NULL until the host has handed DATA over */
    char name[];
};

static struct host_function *as_host_function(value v) {
    return (struct host_function *)(v - TAG_OBJECT);
}

static bool is_given(struct callee callee) {
    return callee.returning != NULL || callee.plain != NULL;
}

/* The tail of a pending call's hold. Its content is the host function, and afterwards the result,
 * the exception or the error's message. */
struct pending {
    void (*cancel)(void *data);
    void *data;
    struct wait_queue waiters;
    enum { PENDING_WAITING, PENDING_RETURNS, PENDING_RAISES, PENDING_FAILS } state;
};

static bool has_raised(const tally_vm *vm) {
    return tally_last_error(vm) != NULL && vm->error.has_raised;
}

/* The last error's message as a string, for an error of the procedure NAME. */
static value last_message(tally_vm *vm, const char *name) {
    char text[sizeof vm->error.message];
    snprintf(text, sizeof text, "%.100s: %.1900s", name,
             tally_last_error(vm) != NULL ? vm->error.message : "failed");
    return string_from_c(api_heap(vm), text);
}

static value last_exception(tally_vm *vm, const char *name) {
    if (has_raised(vm))
        return runtime_kept(&vm->runtime, vm->raised);
    if (vm->error.status == TALLY_NO_MEMORY)
        return error_out_of_memory(api_machine(vm));
    value message = last_message(vm, name);
    return is_failure(message) ? message
                               : error_new(api_machine(vm), ERROR_GENERAL, message, VALUE_NULL);
}

static __attribute__((noinline)) value end_otherwise(tally_vm *vm, struct host_call *call,
                                                     tally_value returned) {
    struct vm *machine = api_machine(vm);
    bool is_tail = returned.vm == vm->handles.id && returned.index == TAIL_INDEX &&
                   returned.generation == call->tail_generation && call->tail != VALUE_FALSE;
    struct thread *self = thread_running(machine);
    if (call->waits && !(is_tail && call->tail_waits))
        thread_abandon_unfinished(machine, self);
    if (is_tail) {
        if (!call->tail_waits)
            handover_call(&machine->accounts, machine->accounts.root, self->custodian, call->tail);
        const value *items = as_vector(call->tail)->items;
        return vm_tail_call(machine, items[0], items + 1, object_length(call->tail) - 1);
    }
    value result = tally_is_none(returned) ? VALUE_FAILURE : api_take(vm, returned);
    if (accounts_running_is_doomed(&machine->accounts))
        return VALUE_FAILURE;
    if (is_failure(result)) {
        value exception = last_exception(vm, as_host_function(call->function)->name);
        handover(&machine->accounts, machine->accounts.root, self->custodian, exception);
        return error_raise_value(machine, exception);
    }
    handover(&machine->accounts, machine->accounts.root, self->custodian, result);
    thread_store(machine, self, &self->fiber.answer, result);
    return vm_block(machine);
}

/* As api_push for each, but with the stack's state in registers. */
static inline void push_arguments(tally_vm *vm, const value *args, size_t count,
                                  tally_value *handles) {
    tally_value next = {vm->handles.id, vm->handles.top, vm->handles.generation};
    value *slots = vm->handles.slots;
    uint32_t *generations = vm->handles.generations;
    vm->handles.top += (uint32_t)count;
    vm->handles.generation += (uint32_t)count;
    for (size_t i = 0; i < count; i++, next.index++) {
        generations[next.index] = ++next.generation;
        handles[i] = next;
        if (is_pointer(args[i]))
            heap_store(api_heap(vm), vm->handles.stack.object, &slots[next.index], args[i]);
        else
            slots[next.index] = args[i];
    }
}

static tally_value call_plain(tally_vm *vm, tally_plain_function *function, void *data,
                              const tally_value *args, size_t count) {
    tally_value result = tally_none();
    function(vm, data, args, count, &result);
    return result;
}

static inline value invoke(struct vm *machine, value self, const struct callee *callee,
                           const value *args, size_t count) {
    tally_vm *vm = api_of(machine);
    if (UNLIKELY(vm->handles.top + count >= vm->handles.capacity) &&
        !handles_reserve(vm, count + 1))
        return VALUE_FAILURE;
    const value *frame = machine->frame;
    struct host_call call;
    function_enter(vm, &call);
    call.function = self;
    ROOT_SLOTS(&machine->heap, root, &call.function, HOST_CALL_VALUES);
    tally_value handles[count + 1];
    push_arguments(vm, args, count, handles);
    void *data = as_host_function(self)->data;
    tally_value returned = callee->returning != NULL
                               ? callee->returning(vm, data, handles, count)
                               : call_plain(vm, callee->plain, data, handles, count);

    /* After a nested call the frame has moved, and the thread may have been told to stop. */
    bool is_plain = api_is_scoped(vm, returned) && machine->frame == frame &&
                    scheduler_has_steps(machine) && !call.waits;
    value result = is_plain ? vm->handles.slots[returned.index] : VALUE_ABSENT;
    if (UNLIKELY(result == VALUE_ABSENT))
        result = end_otherwise(vm, &call, returned);
    else if (is_pointer(result))
        result = handover_from_host(&machine->accounts, result);
    function_leave(vm, &call);
    machine->primitive = NULL; /* it may be collected */
    return result;
}

static value call_host(struct vm *machine, value *args, size_t count) {
    value self = procedure_data(args[-1])[0];
    return invoke(machine, self, &as_host_function(self)->callee, args, count);
}

static void finalize_function(struct heap *heap, value object) {
    const struct host_function *function = as_host_function(object);
    tally_vm *vm = api_of(vm_of_heap(heap));
    vm->restricted_calls++;
    if (function->finalize != NULL)
        function->finalize(function->data);
    vm->restricted_calls--;
}

static tally_value make_procedure(tally_vm *vm, const char *name, struct callee callee, void *data,
                                  void (*finalize)(void *data), size_t least, size_t most) {
    if (!api_is_usable(vm))
        return tally_none();
    if (name == NULL || !is_given(callee))
        return api_misuse(vm, "a procedure's name and function must not be NULL");
    if (least > most || most > TALLY_MOST_ARGUMENTS)
        return api_misuse(vm, "a procedure takes from LEAST to MOST arguments, and at most 255");
    value symbol = api_symbol(vm, name);
    if (is_failure(symbol))
        return api_give(vm, symbol);
    ROOT(api_heap(vm), symbol);
    size_t bytes = sizeof(struct host_function) + object_length(symbol) + 1;
    value object = heap_allocate_pinned(api_heap(vm), TYPE_HOST_FUNCTION,
                                        object_length_for(TYPE_HOST_FUNCTION, bytes));
    if (is_failure(object))
        return api_give(vm, object);
    ROOT(api_heap(vm), object);
    struct host_function *made = as_host_function(object);
    memcpy(made->name, as_symbol(symbol)->name, object_length(symbol));
    made->primitive =
        (struct primitive){call_host, made->name, "", TAIL_ARITY((uint32_t)least, (uint32_t)most)};
    made->callee = callee;
    made->data = data;
    tally_value handle =
        api_give(vm, procedure_with_data(api_machine(vm), &made->primitive, (value[]){object}, 1));
    if (!tally_is_none(handle) && finalize != NULL) {
        heap_set_finalizer(api_heap(vm), TYPE_HOST_FUNCTION, finalize_function);
        made->finalize = finalize;
    }
    return handle;
}

tally_value tally_procedure(tally_vm *vm, const char *name, tally_function *function, void *data,
                            size_t least, size_t most) {
    CLAIM(vm);
    return make_procedure(vm, name, (struct callee){function, NULL}, data, NULL, least, most);
}

tally_value tally_plain_procedure(tally_vm *vm, const char *name, tally_plain_function *function,
                                  void *data, void (*finalize)(void *data), size_t least,
                                  size_t most) {
    CLAIM(vm);
    return make_procedure(vm, name, (struct callee){NULL, function}, data, finalize, least, most);
}

tally_value tally_fail(tally_vm *vm, const char *format, ...) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    if (format == NULL)
        return api_misuse(vm, "the format is NULL");
    va_list arguments;
    va_start(arguments, format);
    api_fail_with(vm, TALLY_ERROR, format, arguments);
    va_end(arguments);
    return tally_none();
}

tally_value tally_plain_fail(tally_vm *vm, const char *message) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    return message != NULL ? tally_fail(vm, "%s", message) : api_misuse(vm, "the message is NULL");
}

tally_value tally_raise(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    value v = api_take(vm, x);
    if (!is_failure(v)) {
        api_fail(vm, TALLY_ERROR, "raised by the host");
        api_set_raised(vm, v);
    }
    return tally_none();
}

static bool check_in_function(tally_vm *vm) {
    if (!api_is_usable(vm))
        return false;
    if (api_is_in_function(vm))
        return true;
    api_misuse(vm, "only a host function may do this");
    return false;
}

/* Has the running host function end with the call in the vector TAIL, if it returns the result. */
static tally_value plan_tail(tally_vm *vm, value tail, bool waits) {
    if (is_failure(tail))
        return api_give(vm, tail);
    vm->call->tail = tail;
    vm->call->tail_waits = waits;
    vm->call->tail_generation = ++vm->handles.generation;
    return (tally_value){vm->handles.id, TAIL_INDEX, vm->call->tail_generation};
}

enum { THEN_HOST_FUNCTION, THEN_FUNCTION, THEN_STATE, THEN_FIELDS };

static value call_then(struct vm *machine, value *args, size_t count) {
    (void)count;
    const value *fields = procedure_data(args[-1]);
    struct callee then;
    memcpy(&then, as_bytevector(fields[THEN_FUNCTION])->bytes, sizeof then);
    value both[] = {args[0], fields[THEN_STATE]};
    ROOT_SLOTS(&machine->heap, root, both, COUNT_OF(both));
    return invoke(machine, fields[THEN_HOST_FUNCTION], &then, both, COUNT_OF(both));
}

static const struct primitive then_caller = {call_then, "tally_call_then", "", TAIL_ARITY(1, 1)};

static value then_procedure(tally_vm *vm, struct callee then, tally_value state) {
    value pointer = object_new(api_heap(vm), TYPE_BYTEVECTOR, sizeof then);
    value fields[THEN_FIELDS] = {vm->call->function, pointer, api_take(vm, state)};
    if (is_failure(pointer) || is_failure(fields[THEN_STATE]))
        return VALUE_FAILURE;
    memcpy(as_bytevector(pointer)->bytes, &then, sizeof then);
    return procedure_with_data(api_machine(vm), &then_caller, fields, THEN_FIELDS);
}

static tally_value plan_call(tally_vm *vm, tally_value procedure, const tally_value *args,
                             size_t count, struct callee then, tally_value state) {
    if (!check_in_function(vm) || !api_check_handles(vm, args, count) ||
        (is_given(then) && is_failure(api_take(vm, state))))
        return tally_none();
    value tail[] = {vm_hook(api_machine(vm), HOOK_HOST_CALL_THEN), VALUE_FALSE,
                    api_take(vm, procedure), VALUE_NULL};
    if (!is_procedure(tail[2]) && !api_wrong_type(vm, "a procedure", tail[2]))
        return tally_none();
    ROOT_SLOTS(api_heap(vm), root, tail, COUNT_OF(tail));
    if (is_given(then))
        tail[1] = then_procedure(vm, then, state);
    tail[3] = api_list(vm, args, count);
    return plan_tail(vm, object_from(api_heap(vm), TYPE_VECTOR, tail, COUNT_OF(tail)), false);
}

tally_value tally_call_then(tally_vm *vm, tally_value procedure, const tally_value *args,
                            size_t count, tally_function *then, tally_value state) {
    CLAIM(vm);
    return plan_call(vm, procedure, args, count, (struct callee){then, NULL}, state);
}

tally_value tally_plain_call_then(tally_vm *vm, tally_value procedure, const tally_value *args,
                                  size_t count, tally_plain_function *then, tally_value state) {
    CLAIM(vm);
    return plan_call(vm, procedure, args, count, (struct callee){NULL, then}, state);
}

/* ---- Pending calls ---- */

static struct pending *pending_of(struct persistent_handle *persistent) {
    return (struct pending *)persistent->tail;
}

/* Its thread has gone, unless the host released the handle. */
static void cancel_pending(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    (void)reason;
    struct pending *pending = pending_of(persistent);
    pending->state = PENDING_RETURNS;
    wait_wake_all(api_machine(vm), &pending->waiters);
    if (pending->cancel != NULL)
        pending->cancel(pending->data);
}

static const struct persistent_kind pending_kind = {PERSISTENT_RESOURCE, .end = cancel_pending};

static void abandon_pending(struct vm *machine, value object) {
    struct persistent_handle *persistent = value_address(object);
    if (pending_of(persistent)->state == PENDING_WAITING)
        persistent_release(api_of(machine), persistent);
}

/* A failure's error is made here, to have the waiting thread's backtrace. */
static value await_pending(struct vm *machine, value *args, size_t count) {
    (void)count;
    value object = procedure_data(args[-1])[0];
    struct persistent_handle *persistent = value_address(object);
    if (pending_of(persistent)->state == PENDING_WAITING)
        return wait_on_system(machine, object, &pending_of(persistent)->waiters);
    wait_if_abandoned(machine, VALUE_FALSE, NULL);
    if (pending_of(persistent)->state == PENDING_RETURNS)
        return persistent->content;
    value exception = persistent->content;
    if (pending_of(persistent)->state == PENDING_FAILS)
        exception = error_new(machine, ERROR_GENERAL, persistent->content, VALUE_NULL);
    return error_raise_value(machine, exception);
}

static const struct primitive pending_waiter = {await_pending, "tally_suspend", "",
                                                TAIL_ARITY(0, 0)};

tally_value tally_suspend(tally_vm *vm, void (*cancel)(void *data), void *data,
                          tally_pending *pending) {
    CLAIM(vm);
    if (pending != NULL)
        pending->call = tally_none();
    if (!check_in_function(vm))
        return tally_none();
    struct vm *machine = api_machine(vm);
    if (pending == NULL || vm->call->waits)
        return api_misuse(vm, "a call is suspended once, and needs somewhere to put its token");
    if (machine->nested_call != 0)
        return tally_fail(vm, "cannot block inside a host's call");
    struct persistent_handle *persistent = persistent_new(
        vm, machine->accounts.running, &pending_kind, vm->call->function, sizeof(struct pending));
    if (persistent == NULL)
        return tally_none();
    value object = object_value(persistent);
    value waiter = procedure_with_data(machine, &pending_waiter, &object, 1);
    tally_value tail = plan_tail(vm, vector_new(&machine->heap, 1, waiter), true);
    if (tally_is_none(tail)) {
        persistent_detach(vm, persistent);
        return tail;
    }
    *pending_of(persistent) = (struct pending){.cancel = cancel, .data = data};
    vm->call->waits = true;
    wait_if_abandoned(machine, object, abandon_pending);
    pending->call = persistent_to_value(vm, persistent);
    return tail;
}

tally_status tally_resume(tally_vm *vm, tally_pending pending, tally_value result) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return TALLY_MISUSE;
    struct persistent_handle *persistent = persistent_find(vm, pending.call);
    if (pending.call.vm != vm->handles.id ||
        (persistent != NULL && persistent->kind != &pending_kind))
        return api_fail(vm, TALLY_MISUSE, "that is not a pending call of this VM's");
    if (persistent == NULL)
        return api_fail(vm, TALLY_STOPPED, "the call was cancelled, or has finished");
    value outcome = tally_is_none(result) ? VALUE_ABSENT : api_take(vm, result);
    if (is_failure(outcome))
        return TALLY_MISUSE;
    pending_of(persistent)->state = PENDING_RETURNS;
    if (outcome == VALUE_ABSENT) {
        const struct host_function *function = as_host_function(persistent->content);
        outcome = has_raised(vm) ? runtime_kept(&vm->runtime, vm->raised)
                                 : last_message(vm, function->name);
        pending_of(persistent)->state =
            has_raised(vm) || is_failure(outcome) ? PENDING_RAISES : PENDING_FAILS;
        if (is_failure(outcome))
            outcome = vm_hook(api_machine(vm), HOOK_OUT_OF_MEMORY);
    }
    heap_store(api_heap(vm), object_value(persistent), &persistent->content, outcome);
    handover(api_accounts(vm), api_accounts(vm)->root, persistent->owner, outcome);
    persistent_detach(vm, persistent);
    wait_wake_all(api_machine(vm), &pending_of(persistent)->waiters);
    attachment_update(vm);
    return api_succeed(vm);
}
