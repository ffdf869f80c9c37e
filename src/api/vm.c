/* vm.c: opens and closes VMs, and runs trusted programs. */
#include "api/api.h"
#include "native/native.h"
#include "runtime/destination.h"
#include "runtime/timeline.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_VM_OPTIONS_BYTES (offsetof(tally_vm_options, command_line) + sizeof(char **))

static const enum policy policies[] = {
    [TALLY_ACCOUNTING_PRECISE] = POLICY_PRECISE,
    [TALLY_ACCOUNTING_BLAME_CHILD] = POLICY_BLAME_CHILD,
    [TALLY_ACCOUNTING_BLAME_PARENT] = POLICY_BLAME_PARENT,
    [TALLY_ACCOUNTING_OFF] = POLICY_OFF,
};

const char *tally_version(void) {
    return TALLY_VERSION_TEXT;
}

static bool start(tally_vm *vm, const tally_vm_options *options) {
    if (!runtime_init(&vm->runtime, options->heap_limit_bytes, policies[options->accounting]))
        return false;
    vm->raised = runtime_keep(&vm->runtime, VALUE_FALSE);
    vm->spare_evaluation = runtime_keep(&vm->runtime, VALUE_FALSE);
    vm->spare_call = runtime_keep(&vm->runtime, VALUE_FALSE);
    if (vm->raised == RUNTIME_NOT_KEPT || vm->spare_evaluation == RUNTIME_NOT_KEPT ||
        vm->spare_call == RUNTIME_NOT_KEPT)
        return false;
    value arguments[] = {VALUE_FALSE, VALUE_FALSE};
    ROOT_SLOTS(api_heap(vm), root, arguments, COUNT_OF(arguments));
    arguments[0] = api_string_list(vm, options->library_directories);
    arguments[1] = api_string_list(vm, options->command_line);
    value program;
    return api_call(vm, HOOK_HOST_START, arguments, COUNT_OF(arguments), &program) == TALLY_OK &&
           runtime_bind(&vm->runtime, HOOK_CURRENT_PROGRAM, program);
}

int tally_open_destination(const char *path, bool *is_replaced) {
    return path != NULL && is_replaced != NULL ? destination_open(path, is_replaced) : -EINVAL;
}

static bool start_trace(tally_vm *vm, const tally_vm_options *options) {
    int error = options->trace_path != NULL
                    ? timeline_open(&vm->runtime.vm.accounts, options->trace_path)
                    : 0;
    if (options->trace_error != NULL)
        *options->trace_error = error;
    vm->trace_error = error == 0 ? options->trace_error : NULL;
    return error == 0;
}

static void end_trace(tally_vm *vm) {
    int error = timeline_close(&vm->runtime.vm.accounts);
    if (vm->trace_error != NULL)
        *vm->trace_error = error;
}

tally_status tally_vm_open(const tally_vm_options *options, tally_vm **vm) {
    if (vm == NULL)
        return TALLY_MISUSE;
    *vm = NULL;
    tally_vm_options chosen = TALLY_VM_OPTIONS;
    if (!api_read_options(&chosen, FIRST_VM_OPTIONS_BYTES, options) ||
        (size_t)chosen.accounting >= COUNT_OF(policies) ||
        (chosen.heap_limit_bytes != 0 && chosen.heap_limit_bytes < TALLY_LEAST_MEMORY_BYTES))
        return TALLY_MISUSE;
    tally_vm *opened = calloc(1, sizeof *opened);
    if (opened == NULL)
        return TALLY_NO_MEMORY;
    list_init(&opened->sandboxes);
    handles_init(&opened->handles);
    claim_init(&opened->claim, opened->handles.id);
    opened->quarantine.percent = QUARANTINE_FIRST_PERCENT;
    if (!start(opened, &chosen)) {
        tally_vm_close(opened);
        return TALLY_NO_MEMORY;
    }
    if (!start_trace(opened, &chosen)) {
        tally_vm_close(opened);
        return TALLY_MISUSE;
    }
    *vm = opened;
    return TALLY_OK;
}

void tally_vm_close(tally_vm *vm) {
    struct claim_hold hold = api_claim(vm, vm); /* not by CLAIM, as it goes with the VM */
    if (hold.word == NULL)
        return;
    end_trace(vm);
    attachment_end(vm);
    vm->restricted_calls++; /* every callback from here on is restricted */
    handles_start_closing(vm);
    runtime_destroy(&vm->runtime);
    handles_report_leaks(&vm->handles);
    api_free_sandboxes(vm);
    handles_destroy(&vm->handles);
    free(vm);
}

bool tally_set_native(tally_vm *vm, bool is_on) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    native_set(&vm->runtime.vm, is_on);
    return true;
}

static tally_status run_trusted(void *vm, value source, value name) {
    return api_call(vm, HOOK_HOST_RUN, (value[]){source, name}, 2, NULL);
}

tally_status tally_run_file(tally_vm *vm, const char *path) {
    CLAIM(vm);
    tally_status status = api_check_alive(vm);
    return status == TALLY_OK ? api_run_file(vm, path, run_trusted, vm) : status;
}

tally_status tally_run_text(tally_vm *vm, const char *name, const char *text, size_t bytes) {
    CLAIM(vm);
    tally_status status = api_check_alive(vm);
    return status == TALLY_OK ? api_run_text(vm, name, text, bytes, run_trusted, vm) : status;
}

void tally_interrupt(tally_vm *vm) {
    /* The last finalizers come when the scheduler has gone. */
    if (vm != NULL && vm->runtime.vm.scheduler != NULL)
        scheduler_interrupt(&vm->runtime.vm);
}
