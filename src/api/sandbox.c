/* sandbox.c: a host's sandboxes: their lives, top levels, output and reports. */
#include "api/sandbox.h"

#include "account/remote.h"
#include "account/tree/parcel.h"
#include "io/capture.h"
#include "sandbox/resize.h"

#include <stdlib.h>
#include <unistr.h>

#define FIRST_REPORT_BYTES (offsetof(tally_report, steps) + sizeof(uint64_t))

/* Checks the handles in OPTIONS, and returns the parent that they ask for, or NULL. */
static struct custodian *check_placement(tally_vm *vm, const tally_sandbox_options *options) {
    const tally_value *ports[] = {options->input_port, options->output_port, options->error_port};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        if (ports[i] != NULL && is_failure(api_take(vm, *ports[i])))
            return NULL;
    struct custodian *parent = options->custodian != NULL
                                   ? api_take_custodian(vm, *options->custodian)
                                   : api_accounts(vm)->root;
    return parent != NULL && api_check_custodian(vm, parent) ? parent : NULL;
}

static tally_status make_record(tally_vm *vm, const tally_sandbox_options *options, value *record) {
    const struct custodian *parent = check_placement(vm, options);
    if (parent == NULL)
        return vm->error.status;
    value arguments[] = {VALUE_FALSE, VALUE_FALSE, boolean_of(options->use_standard_streams),
                         object_value(parent)};
    ROOT_SLOTS(api_heap(vm), root, arguments, COUNT_OF(arguments));
    arguments[0] = api_string_list(vm, options->command_line);
    arguments[1] = api_sandbox_keys(vm, options, true);
    tally_status status =
        api_call(vm, HOOK_HOST_OPEN_SANDBOX, arguments, COUNT_OF(arguments), record);
    return api_deliver_output(vm, api_blame_options(vm, status));
}

tally_status tally_sandbox_open(tally_vm *vm, const tally_sandbox_options *options,
                                tally_sandbox **sandbox) {
    CLAIM(vm);
    if (sandbox != NULL)
        *sandbox = NULL;
    tally_status status = api_check_alive(vm);
    if (status != TALLY_OK)
        return status;
    tally_sandbox_options chosen = TALLY_SANDBOX_OPTIONS;
    if (sandbox == NULL)
        return api_fail(vm, TALLY_MISUSE, "there is nowhere to put the sandbox");
    status = api_read_sandbox_options(vm, &chosen, options);
    if (status != TALLY_OK)
        return status;

    value record = VALUE_FALSE;
    status = make_record(vm, &chosen, &record);
    if (status != TALLY_OK)
        return status;
    struct custodian *custodian = as_custodian(as_record(record)->fields[SANDBOX_CUSTODIAN]);
    ROOT(api_heap(vm), record);
    size_t kept = runtime_keep(&vm->runtime, record);
    tally_sandbox *opened = kept != RUNTIME_NOT_KEPT ? malloc(sizeof *opened) : NULL;
    if (opened == NULL) {
        custodian_doom(&vm->runtime.vm.accounts, custodian, SHUTDOWN_REQUESTED);
        runtime_drop(&vm->runtime, kept);
        return api_no_memory(vm);
    }
    *opened = (tally_sandbox){
        .vm = vm,
        .kept = kept,
        .custodian = custodian,
        .users = 1,
        .report = TALLY_REPORT,
    };
    list_append(&vm->sandboxes, &opened->link);
    *sandbox = opened;
    return TALLY_OK;
}

static void free_sandbox(tally_sandbox *sandbox) {
    free(sandbox->output);
    free(sandbox);
}

void sandbox_stop_using(tally_sandbox *sandbox) {
    if (--sandbox->users != 0)
        return;
    runtime_drop(&sandbox->vm->runtime, sandbox->kept);
    free_sandbox(sandbox);
}

void tally_sandbox_close(tally_sandbox *sandbox) {
    CLAIM_SANDBOX(sandbox);
    if (sandbox == NULL || !api_is_usable(sandbox->vm))
        return;
    if (tally_sandbox_is_alive(sandbox))
        api_shut_down(sandbox->vm, sandbox->custodian);
    list_remove(&sandbox->link);
    sandbox_stop_using(sandbox);
}

void api_free_sandboxes(tally_vm *vm) {
    LIST_EACH (link, &vm->sandboxes)
        free_sandbox(CONTAINER_OF(link, tally_sandbox, link));
}

bool tally_sandbox_is_alive(const tally_sandbox *sandbox) {
    CLAIM_SANDBOX(sandbox);
    return sandbox != NULL && api_is_usable(sandbox->vm) &&
           runtime_is_alive(&sandbox->vm->runtime) && !custodian_is_doomed(sandbox->custodian);
}

tally_status sandbox_check_alive(const tally_sandbox *sandbox) {
    tally_status status = sandbox != NULL ? api_check_alive(sandbox->vm) : TALLY_MISUSE;
    if (status != TALLY_OK || !custodian_is_doomed(sandbox->custodian))
        return status;
    api_fail(sandbox->vm, TALLY_STOPPED, "the sandbox has ended, for the reason %s",
             shutdown_reason_name(sandbox->custodian->cause));
    api_add_whereabouts(sandbox->vm, sandbox->custodian->stop.where);
    return TALLY_STOPPED;
}

tally_status tally_sandbox_set_limit(tally_sandbox *sandbox, tally_limit limit, uint64_t amount) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = sandbox_check_alive(sandbox);
    if (status != TALLY_OK)
        return status;
    tally_vm *vm = sandbox->vm;
    if (limit < TALLY_LIMIT_MEMORY || limit > TALLY_LIMIT_WRITTEN)
        return api_fail(vm, TALLY_MISUSE, "there is no such limit");
    amount = api_limit_of(amount);
    if (limit == TALLY_LIMIT_MEMORY && api_check_memory_limit(vm, amount) != TALLY_OK)
        return TALLY_MISUSE;
    bool is_doubtful = sandbox_resize(api_machine(vm), sandbox->custodian, limit, amount);
    sandbox_have_limits_passed_down(api_machine(vm), sandbox->custodian);
    if (is_doubtful)
        api_measure(vm, sandbox->custodian, false);
    api_settle(vm);
    return api_succeed(vm);
}

tally_status tally_sandbox_define(tally_sandbox *sandbox, const char *name, tally_value x) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = sandbox_check_alive(sandbox);
    return status == TALLY_OK ? api_define(sandbox->vm, sandbox->custodian, name, x) : status;
}

tally_status tally_sandbox_lookup(tally_sandbox *sandbox, const char *name, tally_value *result) {
    CLAIM_SANDBOX(sandbox);
    api_clear(result);
    tally_status status = sandbox_check_alive(sandbox);
    return status == TALLY_OK ? api_lookup(sandbox->vm, sandbox->custodian, name, result) : status;
}

tally_status tally_sandbox_define_library(tally_sandbox *sandbox, const char *name,
                                          const tally_export *exports, size_t count) {
    CLAIM_SANDBOX(sandbox);
    tally_status status = sandbox_check_alive(sandbox);
    if (status != TALLY_OK)
        return status;
    return api_define_library(sandbox->vm, sandbox->custodian, name, exports, count);
}

tally_value tally_sandbox_custodian(tally_sandbox *sandbox) {
    CLAIM_SANDBOX(sandbox);
    if (sandbox == NULL || !api_is_usable(sandbox->vm) ||
        !api_check_custodian(sandbox->vm, api_accounts(sandbox->vm)->root))
        return tally_none();
    return api_give(sandbox->vm, object_value(sandbox->custodian));
}

/* Copies TEXT with U+FFFD for each stretch that is not UTF-8, and returns the copy's length. With
 * an OUT of NULL it only measures. */
static size_t copy_as_utf8(const uint8_t *text, size_t bytes, uint8_t *out) {
    size_t length = 0;
    for (size_t at = 0; at < bytes;) {
        ucs4_t c;
        uint8_t unwanted[4];
        at += (size_t)u8_mbtouc(&c, text + at, bytes - at);
        length += (size_t)u8_uctomb(out != NULL ? out + length : unwanted, c, sizeof unwanted);
    }
    return length;
}

/* What CAPTURE holds, with room for a NUL; or NULL. A limit may have cut a character short, and an
 * isolate may have written any bytes. */
static char *captured_text(value capture, size_t *length) {
    size_t bytes = *length = capture_bytes(capture);
    uint8_t *written = malloc(bytes + 1);
    if (written == NULL)
        return NULL;
    capture_copy(capture, written);
    if (u8_check(written, bytes) == NULL)
        return (char *)written;
    uint8_t *text = malloc(copy_as_utf8(written, bytes, NULL) + 1);
    if (text != NULL)
        *length = copy_as_utf8(written, bytes, text);
    free(written);
    return (char *)text;
}

tally_status tally_sandbox_take_output(tally_sandbox *sandbox, const char **text, size_t *bytes) {
    CLAIM_SANDBOX(sandbox);
    if (sandbox == NULL)
        return TALLY_MISUSE;
    tally_vm *vm = sandbox->vm;
    tally_status status = api_check_alive(vm);
    if (status != TALLY_OK)
        return status;
    if (text == NULL)
        return api_fail(vm, TALLY_MISUSE, "there is nowhere to put the text");
    value ports = as_record(runtime_kept(&vm->runtime, sandbox->kept))->fields[SANDBOX_PORTS];
    value capture = as_vector(parcel_lasting_content(ports))->items[0];
    size_t length;
    char *output = captured_text(capture, &length);
    if (output == NULL)
        return api_no_memory(vm);
    capture_clear(api_heap(vm), capture);
    free(sandbox->output);
    output[length] = '\0';
    *text = sandbox->output = output;
    if (bytes != NULL)
        *bytes = length;
    return TALLY_OK;
}

void api_report_usage(struct usage_totals totals, tally_report *report) {
    report->peak_bytes = totals.peak_bytes;
    report->allocated_bytes = totals.allocated_bytes;
    report->output_bytes = totals.used[USAGE_OUTPUT_BYTES];
    report->cpu_nanoseconds = totals.used[USAGE_CPU_NANOSECONDS];
    report->steps = totals.used[USAGE_STEPS];
}

/* Threads that the guest has left may run while it is measured, so its figures are taken first.
 * They do not if it has no neighbour to keep waiting. */
static void update_report(tally_sandbox *sandbox) {
    tally_vm *vm = sandbox->vm;
    struct accounts *accounts = api_accounts(vm);
    if (api_is_usable(vm) && runtime_is_alive(&vm->runtime)) {
        remote_settle(accounts, sandbox->custodian);
        api_settle(vm);
    }
    if (!runtime_is_alive(&vm->runtime))
        return;
    api_report_usage(usage_totals_of(sandbox->custodian), &sandbox->report);
    if (tally_sandbox_is_alive(sandbox))
        api_measure(vm, sandbox->custodian, accounts->sandbox_count == 1);
    if (runtime_is_alive(&vm->runtime))
        sandbox->report.peak_bytes = sandbox->custodian->peak_bytes;
}

bool tally_sandbox_report(tally_sandbox *sandbox, tally_report *report) {
    CLAIM_SANDBOX(sandbox);
    if (sandbox == NULL)
        return false;
    if (report == NULL || report->size < FIRST_REPORT_BYTES || report->size > sizeof *report) {
        api_misuse(sandbox->vm, "the report did not start as TALLY_REPORT");
        return false;
    }
    sandbox->users++; /* a callback may close it meanwhile */
    update_report(sandbox);
    sandbox->report.size = report->size;
    memcpy(report, &sandbox->report, report->size);
    sandbox_stop_using(sandbox);
    return true;
}
