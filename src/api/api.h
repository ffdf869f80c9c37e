/* api.h: what the parts of the C API share.
 * - Every public function that is given a VM or a sandbox starts with CLAIM or CLAIM_SANDBOX.
 * - Every public function that returns a status leaves vm->error agreeing with it.
 * - Reporting a failure allocates nothing, so it works when memory has run out.
 * - During a restricted callback the heap may be half collected, so nothing is allocated or read
 *   from a handle, and vm->error, which belongs to the call that is in progress, is left alone. */
#ifndef TALLY_API_API_H
#define TALLY_API_API_H

#include "api/claim.h"
#include "api/handle.h"
#include "io/state.h"
#include "runtime/protocol.h"
#include "runtime/runtime.h"

#include <stdarg.h>
#include <tally/tally.h>

struct tally_error {
    tally_status status;
    tally_limit limit;
    unsigned line, column;
    bool has_raised;       /* the exception is in vm->raised */
    bool is_out_of_memory; /* and it is an out-of-memory error */
    char file[1024];       /* empty if the place is not known */
    char message[2048];
    char backtrace[4096];
};

/* A call of a host function that is in progress. */
struct host_call {
    struct host_call *outer;
    value function; /* kept, so that it is not finalized meanwhile; #f for a tally_done */
    value tail;     /* #f, or a vector of the call that is to take its place */
    uint32_t outer_floor;
    uint32_t tail_generation; /* of the handle that asks for that */
    bool waits, tail_waits;   /* tally_suspend has been called; and made the tail */
};

#define HOST_CALL_VALUES 2

#define QUARANTINE_FIRST_PERCENT 10

struct quarantine {
    size_t bytes[COLLECTION_KINDS];         /* by the least collection that could free them */
    uint64_t collections[COLLECTION_KINDS]; /* the heap's, when those were last right */
    unsigned percent;
};

struct tally_vm {
    struct runtime runtime;
    struct claim claim;
    struct handles handles;
    unsigned restricted_calls;                   /* of restricted callbacks, in progress */
    struct host_call *call;                      /* the innermost, or NULL */
    size_t raised, spare_evaluation, spare_call; /* kept in the runtime; each may be #f */
    struct attachment *attachment;
    struct quarantine quarantine;
    struct link sandboxes;
    struct tally_error error;
    struct call_cost cost; /* see tally_last_cost */
    bool keeps_raised;     /* what is kept as `raised` may not be #f */
    int exit_code;
    int *trace_error; /* the host's, or NULL */
};

static inline struct claim_hold api_claim(const tally_vm *vm, const void *argument) {
    return LIKELY(vm != NULL) ? claim_take((struct claim *)&vm->claim, (void *)argument)
                              : claim_take_slowly(NULL, NULL);
}

/* Claims VM until the block ends. If another OS thread has it, ARGUMENT becomes NULL, so that the
 * function fails in its own way and touches nothing. */
#define CLAIM_THROUGH(argument, vm)                                                              \
    const struct claim_hold hold __attribute__((cleanup(claim_drop))) = api_claim(vm, argument); \
    (argument) = hold.admitted

#define CLAIM(vm) CLAIM_THROUGH(vm, vm)

static inline struct heap *api_heap(tally_vm *vm) {
    return &vm->runtime.vm.heap;
}

static inline struct vm *api_machine(tally_vm *vm) {
    return &vm->runtime.vm;
}

static inline struct accounts *api_accounts(tally_vm *vm) {
    return &vm->runtime.vm.accounts;
}

static inline tally_vm *api_of(struct vm *machine) {
    return CONTAINER_OF(machine, tally_vm, runtime.vm);
}

static inline bool api_is_usable(const tally_vm *vm) {
    return LIKELY(vm != NULL && vm->restricted_calls == 0);
}

/* Whether the host has been called by a Scheme thread, so that what it runs is nested. */
static inline bool api_is_running(const tally_vm *vm) {
    return vm->runtime.vm.fiber != NULL;
}

/* Whether that is a host function, and not a tally_done. */
static inline bool api_is_in_function(const tally_vm *vm) {
    return vm->call != NULL && vm->call->function != VALUE_FALSE;
}

/* Counts work on a value's size as the steps of whoever called the host. */
static inline void api_count_work(tally_vm *vm, size_t units) {
    if (api_is_running(vm))
        vm_count_work(api_machine(vm), units);
}

/* ---- Handles ---- */

static inline bool api_is_scoped(const tally_vm *vm, tally_value handle) {
    const struct handles *handles = &vm->handles;
    return LIKELY(handle.vm == handles->id && handle.index < handles->top &&
                  handles->generations[handle.index] == handle.generation);
}

/* HANDLE's value, or VALUE_FAILURE with an error. VM may be NULL. Does not collect. */
static inline value api_take(tally_vm *vm, tally_value handle) {
    if (api_is_usable(vm) && api_is_scoped(vm, handle) &&
        LIKELY(vm->handles.slots[handle.index] != VALUE_ABSENT))
        return vm->handles.slots[handle.index];
    return handle_take_slowly(vm, handle);
}

/* The same for a restricted callback too, which may look only at a pinned object. */
static inline value api_peek(tally_vm *vm, tally_value handle) {
    if (vm == NULL || api_is_usable(vm))
        return api_take(vm, handle);
    const struct persistent_handle *persistent = persistent_find(vm, handle);
    return api_is_scoped(vm, handle) ? vm->handles.slots[handle.index]
           : persistent != NULL      ? persistent->content
                                     : VALUE_FAILURE;
}

/* After handles_reserve. */
static inline tally_value api_push(tally_vm *vm, value v) {
    struct handles *handles = &vm->handles;
    uint32_t index = handles->top++, generation = ++handles->generation;
    handles->generations[index] = generation;
    heap_store(api_heap(vm), handles->stack.object, &handles->slots[index], v);
    return (tally_value){handles->id, index, generation};
}

/* A scoped handle to V. If V is VALUE_FAILURE it is none, for lack of memory. May collect. */
static inline tally_value api_give(tally_vm *vm, value v) {
    if (is_failure(v) || UNLIKELY(vm->handles.top == vm->handles.capacity))
        return handle_give_slowly(vm, v);
    return api_push(vm, v);
}

static inline void api_clear(tally_value *result) {
    if (result != NULL)
        *result = tally_none();
}

/* These two bracket a call of the host's, which gets a scope of its own and no last error. */

static inline void function_enter(tally_vm *vm, struct host_call *call) {
    *call = (struct host_call){.outer = vm->call,
                               .function = VALUE_FALSE,
                               .tail = VALUE_FALSE,
                               .outer_floor = vm->handles.floor};
    vm->call = call;
    vm->handles.floor = vm->handles.top;
    vm->error.status = TALLY_OK;
}

static inline void function_leave(tally_vm *vm, const struct host_call *call) {
    handles_pop_to(api_heap(vm), &vm->handles, vm->handles.floor);
    vm->handles.floor = call->outer_floor;
    vm->call = call->outer;
}

/* ---- outcome.c ---- */

/* The status of the call that has just failed. */
static inline tally_status api_failure(const tally_vm *vm) {
    return api_is_usable(vm) ? vm->error.status : TALLY_MISUSE;
}

/* Sets the error, and returns none. */
tally_value api_misuse(tally_vm *vm, const char *message);

/* Makes EXCEPTION that of the error that has just been set. */
void api_set_raised(tally_vm *vm, value exception);
/* Lets go of an exception that the host can no longer ask for. */
void api_forget_raised(tally_vm *vm);

/* Shuts down the doomed, unless that must wait for the running thread's safe point. */
void api_settle(tally_vm *vm);

/* Dooms CUSTODIAN and settles. Unless the VM is running, the shutdown is then complete. */
void api_shut_down(tally_vm *vm, struct custodian *custodian);

/* Has ERRAND done. Outside any run, threads have turns between its slices. */
void api_pursue(tally_vm *vm, struct errand *errand);

/* The same for a full collection, and settles. */
void api_collect(tally_vm *vm);

/* Each of the rest sets vm->error and returns its status. */

static inline tally_status api_succeed(tally_vm *vm) {
    return vm->error.status = TALLY_OK;
}

tally_status api_fail(tally_vm *vm, tally_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
tally_status api_fail_with(tally_vm *vm, tally_status status, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
/* Adds to the message of the error that has just been set. */
void api_add_to_message(tally_vm *vm, const char *text, const char *more);
/* Gives it the place and the backtrace of WHERE, unless that is NULL. */
void api_add_whereabouts(tally_vm *vm, const struct whereabouts *where);
tally_status api_no_memory(tally_vm *vm);

/* For a function that returned VALUE_FAILURE: it raised an error, or was refused memory, perhaps
 * because a limit has doomed whoever is running. */
tally_status api_refused(tally_vm *vm);

/* TALLY_OK if VM is usable and its root custodian is alive. */
static inline tally_status api_check_alive(tally_vm *vm) {
    if (!api_is_usable(vm))
        return TALLY_MISUSE;
    return LIKELY(runtime_is_alive(&vm->runtime))
               ? api_succeed(vm)
               : api_fail(vm, TALLY_STOPPED, "the root custodian has been shut down");
}

/* The same, for a call that a host function may not make. */
tally_status api_check_outermost(tally_vm *vm);

/* Makes a status of OUTCOME. For a GUEST, an uncaught out-of-memory error is TALLY_LIMIT. */
tally_status api_conclude(tally_vm *vm, struct outcome outcome, enum outcome_subject subject,
                          bool is_guest);

/* True only if api_deliver_output would do nothing. */
static inline bool api_is_at_rest(const tally_vm *vm) {
    const struct vm *machine = &vm->runtime.vm;
    return io_is_at_rest(machine->io) && list_is_empty(&machine->scheduler->jobs) &&
           vm->attachment == NULL && !vm->keeps_raised;
}

/* Delivers the output of a run that came to STATUS, which a failure to do so may change. */
tally_status api_deliver_output(tally_vm *vm, tally_status status);

/* options.c */

/* A list of the strings in TEXTS, which is NULL or ends with NULL. May collect. */
value api_string_list(tally_vm *vm, const char *const *texts);

/* Copies a struct that starts with its size, which may be an earlier version's, over one that holds
 * the defaults. False if the size is not that of any version up to this one. */
bool api_read_options(void *defaults, size_t first_version_bytes, const void *given);

/* A host's AMOUNT as a sandbox's limit. One that Scheme could not hold is none. */
static inline uint64_t api_limit_of(uint64_t amount) {
    return amount < FIXNUM_MAX ? amount : NO_LIMIT;
}

/* TALLY_OK if a sandbox may have a memory limit of BYTES. */
tally_status api_check_memory_limit(tally_vm *vm, uint64_t bytes);

/* Checks GIVEN, which may be NULL, and copies it over the defaults in CHOSEN. */
tally_status api_read_sandbox_options(tally_vm *vm, tally_sandbox_options *chosen,
                                      const tally_sandbox_options *given);

/* OPTIONS as a list of make-sandbox's keys and values. May collect. */
value api_sandbox_keys(tally_vm *vm, const tally_sandbox_options *options, bool with_ports);

/* For the STATUS of a call that made a sandbox: unless memory ran out, an error is the options'. */
tally_status api_blame_options(tally_vm *vm, tally_status status);

/* source.c */

/* Runs the program in the port SOURCE, whose errors give the string NAME as their file.
 * Neither is kept by anything else. */
typedef tally_status source_runner(void *context, value source, value name);

/* A port on the file at PATH, or on a copy of TEXT; or VALUE_FAILURE with an error. May collect. */
value api_open_file(tally_vm *vm, const char *path);
value api_open_text(tally_vm *vm, const char *text, size_t bytes);

/* These check their arguments, prepare the source for RUN, and clean up after it. */
tally_status api_run_file(tally_vm *vm, const char *path, source_runner *run, void *context);
tally_status api_run_text(tally_vm *vm, const char *name, const char *text, size_t bytes,
                          source_runner *run, void *context);

/* sandbox.c */

/* Fills in all of REPORT but its time. */
void api_report_usage(struct usage_totals totals, tally_report *report);

/* Those that the host has not closed, once no callback can name one. */
void api_free_sandboxes(tally_vm *vm);

/* value.c */

/* False with an error unless VM is usable and all the HANDLES are good. */
bool api_check_handles(tally_vm *vm, const tally_value *handles, size_t count);

/* BYTES, which may be TALLY_UNTIL_NUL, as a count. */
size_t api_text_bytes(const char *text, size_t bytes);

/* These may collect. ITEMS have been checked. */
value api_symbol(tally_vm *vm, const char *name);
value api_list(tally_vm *vm, const tally_value *items, size_t count);
/* An object of value elements, whose first SKIPPED the caller fills in. */
value api_object(tally_vm *vm, enum type type, size_t skipped, const tally_value *items,
                 size_t count);

/* inspect.c and foreign.c */

const char *api_type_name(value v);
const char *api_article(const char *noun);
const char *foreign_type_name(value foreign);

/* Returns false. Sets the error, unless V is the VALUE_FAILURE of an api_take that has. */
bool api_wrong_type(tally_vm *vm, const char *expected, value v);

/* evaluate.c: all of these may collect. A call is a vector of a procedure and its arguments. */

/* As api_checked_call, for a call that is waited for. Once it is over, api_return_call lets go of
 * its arguments and returns STATUS. */
value api_borrow_call(tally_vm *vm, tally_value procedure, const tally_value *args, size_t count);
tally_status api_return_call(tally_vm *vm, tally_status status);
/* These two set the error if they fail. */
value api_checked_call(tally_vm *vm, tally_value procedure, const tally_value *args, size_t count);
value api_pack_eval(tally_vm *vm, const char *text);

/* A request for CALL as trusted code. It uses the last call's thread, if no program could tell. */
struct evaluation_request api_request(tally_vm *vm, value call);
/* For such an EVALUATION that has come to OUTCOME, and so to STATUS. RESULT may be NULL. */
tally_status api_finish_call(tally_vm *vm, value evaluation, struct outcome outcome,
                             tally_status status, tally_value *result);

/* Calls a PROCEDURE of the image's, and waits. Any argument may be VALUE_FAILURE. On TALLY_OK sets
 * *RESULT, unless RESULT is NULL, to a value that nothing keeps. */
tally_status api_call(tally_vm *vm, enum hook procedure, value *arguments, size_t count,
                      value *result);

/* As tally_call, but fails by returning none. */
tally_value api_call_builtin(tally_vm *vm, enum hook hook, const tally_value *args, size_t count);

/* As the public functions, for the top level of OWNER. */
tally_status api_define(tally_vm *vm, struct custodian *owner, const char *name, tally_value x);
tally_status api_lookup(tally_vm *vm, struct custodian *owner, const char *name,
                        tally_value *result);
tally_status api_define_library(tally_vm *vm, struct custodian *owner, const char *name,
                                const tally_export *exports, size_t count);

/* custodian.c: each sets the error if it fails. */

struct custodian *api_take_custodian(tally_vm *vm, tally_value custodian);
/* Whether CUSTODIAN is alive. If a limit is why not, that is TALLY_LIMIT. */
bool api_check_custodian(tally_vm *vm, const struct custodian *custodian);
/* Whether there can be memory limits. */
bool api_check_accounting(tally_vm *vm);

/* meter.c */

/* As tally_custodian_measure. With IS_ONE_PAUSE, no thread runs meanwhile. */
void api_measure(tally_vm *vm, struct custodian *custodian, bool is_one_pause);

/* loop.c */

/* Runs what is ready, up to BOUND. Not from a host function. */
tally_status api_run_ready(tally_vm *vm, struct run_bound bound);

void attachment_arm(tally_vm *vm);
void attachment_end(tally_vm *vm);

/* Call after anything that may have readied a thread or set a timer. */
static inline void attachment_update(tally_vm *vm) {
    if (vm->attachment != NULL && vm->restricted_calls == 0 && !api_is_running(vm))
        attachment_arm(vm);
}

#endif
