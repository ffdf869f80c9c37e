/* outcome.c: turns an outcome, or a refusal, into a status and an error. */
#include "api/api.h"
#include "sched/backlog.h"

#include "io/io.h"
#include "io/port.h"
#include "io/terminal.h"
#include "isolate/state.h"
#include "vm/error.h"

#include <assert.h>
#include <stdio.h>

static tally_status set_status(tally_vm *vm, tally_status status) {
    struct tally_error *error = &vm->error;
    error->status = status;
    error->limit = TALLY_LIMIT_NONE;
    error->line = error->column = 0;
    error->has_raised = error->is_out_of_memory = false;
    error->file[0] = error->message[0] = error->backtrace[0] = '\0';
    return status;
}

void api_set_raised(tally_vm *vm, value exception) {
    vm->keeps_raised = vm->error.has_raised = runtime_is_alive(&vm->runtime);
    if (vm->error.has_raised)
        runtime_replace(&vm->runtime, vm->raised, exception);
}

void api_forget_raised(tally_vm *vm) {
    bool is_wanted = vm->error.has_raised && tally_last_error(vm) != NULL;
    vm->keeps_raised = is_wanted;
    if (!is_wanted && runtime_is_alive(&vm->runtime))
        runtime_replace(&vm->runtime, vm->raised, VALUE_FALSE);
}

void api_settle(tally_vm *vm) {
    if (!api_is_running(vm))
        backlog_take_doomed(api_machine(vm));
    attachment_update(vm);
}

void api_shut_down(tally_vm *vm, struct custodian *custodian) {
    value kept = object_value(custodian);
    ROOT(api_heap(vm), kept);
    custodian_doom(api_accounts(vm), custodian, SHUTDOWN_REQUESTED);
    api_settle(vm);
    if (!api_is_running(vm) && !custodian->is_shut_down)
        scheduler_shut_down_doomed(api_machine(vm));
}

/* The arguments may point into the last error. */
tally_status api_fail_with(tally_vm *vm, tally_status status, const char *format,
                           va_list arguments) {
    if (vm->restricted_calls != 0)
        return status;
    char message[sizeof vm->error.message];
    vsnprintf(message, sizeof message, format, arguments);
    set_status(vm, status);
    /* It may quote a guest's text. */
    terminal_spell_text(message, vm->error.message, sizeof vm->error.message);
    return status;
}

tally_status api_fail(tally_vm *vm, tally_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    api_fail_with(vm, status, format, arguments);
    va_end(arguments);
    return status;
}

void api_add_to_message(tally_vm *vm, const char *text, const char *more) {
    size_t used = strlen(vm->error.message);
    (void)snprintf(vm->error.message + used, sizeof vm->error.message - used, "%s%s", text, more);
}

void api_add_whereabouts(tally_vm *vm, const struct whereabouts *where) {
    struct tally_error *error = &vm->error;
    if (where == NULL || vm->restricted_calls != 0)
        return;
    terminal_spell_text(where->texts, error->file, sizeof error->file);
    terminal_spell_lines(whereabouts_backtrace(where), error->backtrace, sizeof error->backtrace);
    error->line = where->line;
    error->column = where->column;
}

tally_value api_misuse(tally_vm *vm, const char *message) {
    api_fail(vm, TALLY_MISUSE, "%s", message);
    return tally_none();
}

tally_status api_no_memory(tally_vm *vm) {
    return api_fail(vm, TALLY_NO_MEMORY, "out of memory");
}

static tally_limit limit_of(enum shutdown_reason reason) {
    switch (reason) {
    case SHUTDOWN_CPU_LIMIT:
        return TALLY_LIMIT_CPU;
    case SHUTDOWN_TIME_LIMIT:
        return TALLY_LIMIT_TIME;
    case SHUTDOWN_STEP_LIMIT:
        return TALLY_LIMIT_STEPS;
    case SHUTDOWN_OUTPUT_LIMIT:
        return TALLY_LIMIT_OUTPUT;
    default:
        return TALLY_LIMIT_MEMORY;
    }
}

tally_status api_check_outermost(tally_vm *vm) {
    if (api_is_usable(vm) && api_is_running(vm))
        return api_fail(vm, TALLY_MISUSE, "a host function cannot drive its VM");
    return api_check_alive(vm);
}

/* Copies as many whole characters as fit. */
static void copy_text(value string, char *text, size_t room) {
    size_t used = 0;
    for (size_t i = 0; i < string_length(string) && used + sizeof(uint32_t) < room; i++)
        used += string_to_utf8(string, i, i + 1, text + used);
    text[used] = '\0';
}

/* Returns whether it describes an out-of-memory error. */
static bool read_description(struct tally_error *error, const value *fields) {
    copy_text(fields[DESCRIPTION_MESSAGE], error->message, sizeof error->message);
    copy_text(fields[DESCRIPTION_BACKTRACE], error->backtrace, sizeof error->backtrace);
    char *last_newline = strrchr(error->backtrace, '\n');
    *(last_newline != NULL ? last_newline + 1 : error->backtrace) = '\0';
    if (fields[DESCRIPTION_FILE] != VALUE_FALSE) {
        copy_text(fields[DESCRIPTION_FILE], error->file, sizeof error->file);
        error->line = (unsigned)fixnum_value(fields[DESCRIPTION_LINE]);
        error->column = (unsigned)fixnum_value(fields[DESCRIPTION_COLUMN]);
    }
    return fields[DESCRIPTION_IS_OUT_OF_MEMORY] != VALUE_FALSE;
}

/* EXCEPTION is a description, unless making one failed in its turn. */
static tally_status conclude_raised(tally_vm *vm, value exception, bool is_guest) {
    bool is_out_of_memory = has_type(exception, TYPE_ERROR) &&
                            as_error(exception)->kind == fixnum_of(ERROR_OUT_OF_MEMORY);
    api_fail(vm, TALLY_ERROR, is_out_of_memory ? "out of memory" : "uncaught exception");
    if (is_record_of(exception, vm_hook(api_machine(vm), HOOK_DESCRIPTION_TYPE))) {
        is_out_of_memory = read_description(&vm->error, as_record(exception)->fields);
        exception = as_record(exception)->fields[DESCRIPTION_RAISED];
    }
    api_set_raised(vm, exception);
    vm->error.is_out_of_memory = is_out_of_memory;
    if (is_out_of_memory && is_guest) {
        vm->error.status = TALLY_LIMIT;
        vm->error.limit = TALLY_LIMIT_MEMORY;
    }
    return vm->error.status;
}

/* For the outcomes that have only a message. */
static const tally_status statuses[OUTCOME_KIND_COUNT] = {
    [OUTCOME_LIMIT] = TALLY_LIMIT,         [OUTCOME_SHUT_DOWN] = TALLY_STOPPED,
    [OUTCOME_KILLED] = TALLY_STOPPED,      [OUTCOME_DEADLOCK] = TALLY_ERROR,
    [OUTCOME_TOO_DEEP] = TALLY_ERROR,      [OUTCOME_INTERRUPTED] = TALLY_INTERRUPTED,
    [OUTCOME_NO_MEMORY] = TALLY_NO_MEMORY, [OUTCOME_REFUSED] = TALLY_NO_MEMORY,
};

tally_status api_conclude(tally_vm *vm, struct outcome outcome, enum outcome_subject subject,
                          bool is_guest) {
    const struct custodian *root = api_accounts(vm)->root;
    if (UNLIKELY(shutdown_is_by_limit(root->reason)))
        outcome = outcome_of_custodian(root);
    if (outcome.kind == OUTCOME_RETURNED)
        return api_check_alive(vm);
    if (outcome.kind == OUTCOME_RAISED)
        return conclude_raised(vm, outcome.payload, is_guest);
    if (outcome.kind == OUTCOME_EXITED) {
        vm->exit_code = (int)fixnum_value(outcome.payload);
        return set_status(vm, TALLY_EXITED);
    }
    assert(statuses[outcome.kind] != TALLY_OK);
    bool has_hint =
        outcome.kind == OUTCOME_DEADLOCK && isolates_have_failed_unheard(api_machine(vm));
    api_fail(vm, statuses[outcome.kind], "%s%s", outcome_describe(outcome, subject).text,
             has_hint ? "; an isolate has failed, and waiting for it would say why" : "");
    if (outcome.kind == OUTCOME_LIMIT && vm->restricted_calls == 0)
        vm->error.limit = limit_of(outcome.limit.reason);
    api_add_whereabouts(vm, outcome.where);
    return statuses[outcome.kind];
}

tally_status api_refused(tally_vm *vm) {
    struct vm *machine = api_machine(vm);
    value raised = machine->signal == SIGNAL_RAISE ? machine->result : VALUE_FALSE;
    machine->signal = SIGNAL_OUT_OF_MEMORY; /* no Scheme code will take what was raised */
    machine->result = VALUE_VOID;
    if (!api_check_custodian(vm, machine->accounts.running))
        return vm->error.status;
    if (!has_type(raised, TYPE_ERROR) || as_error(raised)->kind == fixnum_of(ERROR_OUT_OF_MEMORY))
        return api_no_memory(vm);
    set_status(vm, TALLY_ERROR);
    copy_text(as_error(raised)->message, vm->error.message, sizeof vm->error.message);
    return TALLY_ERROR;
}

tally_status api_deliver_output(tally_vm *vm, tally_status status) {
    if (api_is_running(vm))
        return status;
    api_forget_raised(vm);
    int failure = io_flush(&vm->runtime.vm);
    attachment_update(vm);
    if (failure == 0)
        return status;
    char text[PORT_LOST_WRITE_BYTES];
    port_describe_lost_write(failure, text);
    if (status == TALLY_OK || status == TALLY_STOPPED || status == TALLY_EXITED ||
        status == TALLY_UNFINISHED)
        return api_fail(vm, TALLY_ERROR, "%s", text);
    api_add_to_message(vm, "; and ", text);
    return status;
}

int tally_exit_code(const tally_vm *vm) {
    CLAIM(vm);
    return vm != NULL ? vm->exit_code : 0;
}

const tally_error *tally_last_error(const tally_vm *vm) {
    static const tally_error refusal = {.status = TALLY_MISUSE,
                                        .message = "another OS thread is using the VM"};
    if (vm == NULL || claim_was_refused(&vm->claim))
        return vm != NULL ? &refusal : NULL;
    CLAIM(vm);
    if (vm == NULL)
        return &refusal;
    if (vm->error.status == TALLY_OK || vm->error.status == TALLY_EXITED ||
        vm->error.status == TALLY_UNFINISHED)
        return NULL;
    return &vm->error;
}

tally_value tally_last_raised(tally_vm *vm) {
    CLAIM(vm);
    if (!api_is_usable(vm) || tally_last_error(vm) == NULL || !vm->error.has_raised ||
        !runtime_is_alive(&vm->runtime))
        return tally_none();
    return api_give(vm, runtime_kept(&vm->runtime, vm->raised));
}

tally_status tally_error_status(const tally_error *error) {
    return error != NULL ? error->status : TALLY_OK;
}

const char *tally_error_message(const tally_error *error) {
    return error != NULL ? error->message : "";
}

const char *tally_error_file(const tally_error *error) {
    return error != NULL && error->line != 0 ? error->file : NULL;
}

unsigned tally_error_line(const tally_error *error) {
    return error != NULL ? error->line : 0;
}

unsigned tally_error_column(const tally_error *error) {
    return error != NULL ? error->column : 0;
}

const char *tally_error_backtrace(const tally_error *error) {
    return error != NULL ? error->backtrace : "";
}

tally_limit tally_error_limit(const tally_error *error) {
    return error != NULL ? error->limit : TALLY_LIMIT_NONE;
}
