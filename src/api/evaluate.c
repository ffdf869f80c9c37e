/* evaluate.c: a host's calls of trusted code, and its definitions in any top level. */
#include "api/api.h"

#include "object/code.h"
#include "sched/thread.h"
#include "vm/parameter.h"

#define MOST_SPARE_ARGUMENTS 16
#define MOST_INSPECTED_VALUES 32

static value pack_call(tally_vm *vm, value procedure, const tally_value *args, size_t count) {
    ROOT(api_heap(vm), procedure);
    value call = api_object(vm, TYPE_VECTOR, 1, args, count);
    if (!is_failure(call))
        as_vector(call)->items[0] = procedure;
    return call;
}

value api_checked_call(tally_vm *vm, tally_value procedure, const tally_value *args, size_t count) {
    value v = api_take(vm, procedure);
    if (!is_procedure(v))
        api_wrong_type(vm, "a procedure", v);
    if (!is_procedure(v) || !api_check_handles(vm, args, count))
        return VALUE_FAILURE;
    value call = pack_call(vm, v, args, count);
    if (is_failure(call))
        api_refused(vm);
    return call;
}

/* Allocating between two calls of a guest starts a new nursery segment, and the cache misses of
 * that cost nearly half of a short call. */
value api_borrow_call(tally_vm *vm, tally_value procedure, const tally_value *args, size_t count) {
    value v = api_take(vm, procedure);
    if (!is_procedure(v) || api_is_running(vm) || count > MOST_SPARE_ARGUMENTS ||
        (args == NULL && count != 0))
        return api_checked_call(vm, procedure, args, count);
    value call = runtime_kept(&vm->runtime, vm->spare_call);
    if (call == VALUE_FALSE || object_length(call) != count + 1) {
        call = api_checked_call(vm, procedure, args, count);
        if (!is_failure(call))
            runtime_replace(&vm->runtime, vm->spare_call, call);
        return call;
    }
    value *items = as_vector(call)->items;
    heap_store(api_heap(vm), call, &items[0], v);
    for (size_t i = 0; i < count; i++) {
        if (is_failure(v = api_take(vm, args[i]))) {
            api_return_call(vm, TALLY_MISUSE);
            return v;
        }
        heap_store(api_heap(vm), call, &items[i + 1], v);
    }
    return call;
}

tally_status api_return_call(tally_vm *vm, tally_status status) {
    if (api_is_running(vm) || !runtime_is_alive(&vm->runtime))
        return status;
    value call = runtime_kept(&vm->runtime, vm->spare_call);
    for (size_t i = call != VALUE_FALSE ? object_length(call) : 0; i > 0; i--)
        heap_store(api_heap(vm), call, &as_vector(call)->items[i - 1], VALUE_FALSE);
    return status;
}

tally_status api_call(tally_vm *vm, enum hook procedure, value *arguments, size_t count,
                      value *result) {
    value evaluation = runtime_spawn(&vm->runtime, procedure, arguments, count);
    if (is_failure(evaluation))
        return api_refused(vm);
    struct outcome outcome = evaluation_run(api_machine(vm), evaluation);
    if (result != NULL)
        *result = outcome.payload;
    return api_conclude(vm, outcome, SUBJECT_PROGRAM, false);
}

struct evaluation_request api_request(tally_vm *vm, value call) {
    value spare = runtime_kept(&vm->runtime, vm->spare_evaluation);
    runtime_replace(&vm->runtime, vm->spare_evaluation, VALUE_FALSE);
    struct evaluation_request request = runtime_request(&vm->runtime, call);
    /* tally_sandbox_call may be using it. */
    request.spare = spare != VALUE_FALSE && as_thread(spare)->state == THREAD_DEAD ? spare : 0;
    return request;
}

tally_status api_finish_call(tally_vm *vm, value evaluation, struct outcome outcome,
                             tally_status status, tally_value *result) {
    if (runtime_is_alive(&vm->runtime))
        runtime_replace(&vm->runtime, vm->spare_evaluation,
                        as_thread(evaluation)->is_known ? VALUE_FALSE : evaluation);
    if (status == TALLY_OK && result != NULL &&
        tally_is_none(*result = api_give(vm, outcome.payload)))
        return vm->error.status;
    status = api_deliver_output(vm, status);
    if (status != TALLY_OK)
        api_clear(result);
    return status;
}

/* Makes CALL as the running thread if AS_CALLER, and otherwise as trusted code. */
static tally_status run_call(tally_vm *vm, value call, bool as_caller, tally_value *result) {
    struct vm *machine = api_machine(vm);
    struct custodian *custodian = as_caller ? machine->accounts.running : machine->accounts.root;
    if (!api_check_custodian(vm, custodian))
        return vm->error.status;
    struct evaluation_request request = api_request(vm, call);
    if (as_caller) {
        request.custodian = custodian;
        request.parameters = machine->dynamic.parameters;
        request.cells = thread_cells_bequeath(machine);
    }
    value evaluation = evaluation_start(machine, &request);
    if (is_failure(evaluation))
        return api_refused(vm);
    bool is_guest = custodian->sandbox != NULL;
    struct outcome outcome = evaluation_run(machine, evaluation);
    tally_status status = outcome.kind == OUTCOME_SHUT_DOWN && !api_check_custodian(vm, custodian)
                              ? vm->error.status
                              : api_conclude(vm, outcome, SUBJECT_PROGRAM, is_guest);
    return api_finish_call(vm, evaluation, outcome, status, result);
}

/* Whether V is a procedure that a guest compiled, or a built-in made of one, as a parameter is of
 * its converter. It looks at no more than *BUDGET values. */
static bool is_guests(const struct heap *heap, value v, size_t *budget) {
    if (!is_procedure(v) || closure_code(v)->is_guests)
        return is_procedure(v);
    if (!heap_in_image(heap, as_closure(v)->code))
        return false;
    for (size_t i = is_primitive(v); i < object_length(v) && *budget > 0; i++) {
        --*budget;
        if (is_guests(heap, as_closure(v)->captured[i], budget))
            return true;
    }
    return false;
}

/* False with an error if PROCEDURE, which is to run as trusted code, is known to be a guest's. */
static bool check_trusted(tally_vm *vm, tally_value procedure, const char *safe_call) {
    if (!is_guests(api_heap(vm), api_take(vm, procedure), &(size_t){MOST_INSPECTED_VALUES}))
        return true;
    api_fail(vm, TALLY_MISUSE,
             "the procedure is a guest's, and would have the host's access and no limits: use %s",
             safe_call);
    return false;
}

tally_status tally_call(tally_vm *vm, tally_value procedure, const tally_value *args, size_t count,
                        tally_value *result) {
    CLAIM(vm);
    bool may_call = api_is_usable(vm) &&
                    (api_is_in_function(vm) || check_trusted(vm, procedure, "tally_sandbox_call"));
    value call = may_call ? api_borrow_call(vm, procedure, args, count) : VALUE_FAILURE;
    api_clear(result);
    return is_failure(call) ? api_failure(vm)
                            : api_return_call(vm, run_call(vm, call, api_is_running(vm), result));
}

/* Its success leaves the last error as it was. */
tally_value api_call_builtin(tally_vm *vm, enum hook hook, const tally_value *args, size_t count) {
    tally_value result = tally_none();
    if (!api_check_handles(vm, args, count) || !api_check_custodian(vm, api_accounts(vm)->running))
        return result;
    struct tally_error before;
    bool had_error = tally_last_error(vm) != NULL;
    if (had_error)
        before = vm->error;
    value raised = runtime_kept(&vm->runtime, vm->raised);
    ROOT(api_heap(vm), raised);
    value call = pack_call(vm, vm_hook(api_machine(vm), hook), args, count);
    if (is_failure(call))
        return api_give(vm, call);
    if (run_call(vm, call, api_is_running(vm), &result) == TALLY_OK && had_error) {
        vm->error = before;
        if (before.has_raised)
            api_set_raised(vm, raised);
    }
    return result;
}

value api_pack_eval(tally_vm *vm, const char *text) {
    if (text == NULL) {
        api_misuse(vm, "the text is NULL");
        return VALUE_FAILURE;
    }
    value call[] = {vm_hook(api_machine(vm), HOOK_HOST_EVAL), string_from_c(api_heap(vm), text)};
    value packed = object_from(api_heap(vm), TYPE_VECTOR, call, COUNT_OF(call));
    if (is_failure(packed))
        api_refused(vm);
    return packed;
}

tally_status tally_eval(tally_vm *vm, const char *text, tally_value *result) {
    CLAIM(vm);
    api_clear(result);
    value call = api_is_usable(vm) ? api_pack_eval(vm, text) : VALUE_FAILURE;
    return is_failure(call) ? api_failure(vm) : run_call(vm, call, false, result);
}

tally_value tally_spawn(tally_vm *vm, tally_value custodian, tally_value procedure,
                        const tally_value *args, size_t count) {
    CLAIM(vm);
    struct custodian *owner = api_take_custodian(vm, custodian);
    if (owner == NULL || !api_check_custodian(vm, owner))
        return tally_none();
    if (owner->sandbox != NULL)
        return api_misuse(vm, "the custodian is in a sandbox: use tally_sandbox_start");
    if (!check_trusted(vm, procedure, "tally_sandbox_start"))
        return tally_none();
    value call = api_checked_call(vm, procedure, args, count);
    if (is_failure(call))
        return tally_none();
    struct vm *machine = api_machine(vm);
    ROOT(&machine->heap, call);
    value parameters =
        parameter_bind(machine, runtime_kept(&vm->runtime, vm->runtime.parameters),
                       vm_hook(machine, HOOK_CURRENT_CUSTODIAN), object_value(owner));
    value thread = thread_spawn(machine, owner, parameters, VALUE_FALSE, call);
    tally_value handle = api_give(vm, thread);
    if (!is_failure(thread) && tally_is_none(handle))
        thread_kill(machine, thread);
    api_settle(vm);
    return handle;
}

/* Calls HOOK on OWNER, the symbol NAME and, unless it is VALUE_ABSENT, EXTRA. */
static tally_status call_on_name(tally_vm *vm, enum hook hook, struct custodian *owner,
                                 const char *name, value extra, value *result) {
    if (name == NULL)
        return api_fail(vm, TALLY_MISUSE, "the name is NULL");
    value arguments[] = {object_value(owner), VALUE_FALSE, extra};
    ROOT_SLOTS(api_heap(vm), root, arguments, COUNT_OF(arguments));
    arguments[1] =
        hook == HOOK_HOST_DEFINE_LIBRARY ? string_from_c(api_heap(vm), name) : api_symbol(vm, name);
    tally_status status = api_call(vm, hook, arguments, extra == VALUE_ABSENT ? 2 : 3, result);
    if (status == TALLY_ERROR && custodian_is_doomed(owner))
        api_check_custodian(vm, owner);
    return vm->error.status;
}

tally_status api_define(tally_vm *vm, struct custodian *owner, const char *name, tally_value x) {
    value v = api_take(vm, x);
    if (is_failure(v) || !api_check_custodian(vm, owner))
        return api_failure(vm);
    return api_deliver_output(vm, call_on_name(vm, HOOK_HOST_DEFINE, owner, name, v, NULL));
}

tally_status api_lookup(tally_vm *vm, struct custodian *owner, const char *name,
                        tally_value *result) {
    api_clear(result);
    if (!api_is_usable(vm) || !api_check_custodian(vm, owner))
        return api_failure(vm);
    value found = VALUE_FALSE;
    tally_status status = call_on_name(vm, HOOK_HOST_LOOKUP, owner, name, VALUE_ABSENT, &found);
    if (status == TALLY_OK && result != NULL && tally_is_none(*result = api_give(vm, found)))
        status = vm->error.status;
    return api_deliver_output(vm, status);
}

static bool check_exports(tally_vm *vm, const tally_export *exports, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (exports == NULL || exports[i].name == NULL) {
            api_misuse(vm, "an export or its name is NULL");
            return false;
        }
        if (is_failure(api_take(vm, exports[i].value)))
            return false;
    }
    return true;
}

tally_status api_define_library(tally_vm *vm, struct custodian *owner, const char *name,
                                const tally_export *exports, size_t count) {
    if (!api_is_usable(vm) || !check_exports(vm, exports, count) || !api_check_custodian(vm, owner))
        return api_failure(vm);
    struct heap *heap = api_heap(vm);
    value list = VALUE_NULL;
    ROOT(heap, list);
    while (count > 0 && !is_failure(list)) {
        value symbol = api_symbol(vm, exports[--count].name);
        value entry = pair_new(heap, symbol, api_take(vm, exports[count].value));
        list = pair_new(heap, entry, list);
    }
    value is_named = VALUE_FALSE;
    tally_status status = call_on_name(vm, HOOK_HOST_DEFINE_LIBRARY, owner, name, list, &is_named);
    if (status == TALLY_OK && is_named == VALUE_FALSE)
        status = api_fail(vm, TALLY_MISUSE, "a library's name is a list like (game world)");
    return api_deliver_output(vm, status);
}

static struct custodian *root_of(tally_vm *vm) {
    return vm != NULL ? api_accounts(vm)->root : NULL;
}

tally_status tally_set_lang(tally_vm *vm, const char *lang) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return api_failure(vm);
    return api_blame_options(
        vm, call_on_name(vm, HOOK_HOST_SET_LANG, root_of(vm), lang, VALUE_ABSENT, NULL));
}

tally_status tally_define(tally_vm *vm, const char *name, tally_value x) {
    CLAIM(vm);
    return api_define(vm, root_of(vm), name, x);
}

tally_status tally_lookup(tally_vm *vm, const char *name, tally_value *result) {
    CLAIM(vm);
    return api_lookup(vm, root_of(vm), name, result);
}

tally_status tally_define_library(tally_vm *vm, const char *name, const tally_export *exports,
                                  size_t count) {
    CLAIM(vm);
    return api_define_library(vm, root_of(vm), name, exports, count);
}
