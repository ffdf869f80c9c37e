/* sandbox.c: the sandboxes of scheme/host/sandbox.scm, driven from C.
 * - A run waits for the guest's own thread, so no other thread takes a step after that one ends.
 * - The time limit is the run's bound and not a timer, so a deadlock is reported at once. */
#include "api/sandbox.h"

#include "builtins/sandbox.h"
#include "data/symbol.h"
#include "io/io.h"

#include <stdio.h>
#include <stdlib.h>

#define FIRST_SANDBOX_OPTIONS_BYTES \
    (offsetof(tally_sandbox_options, command_line) + sizeof(char **))
#define FIRST_REPORT_BYTES (offsetof(tally_report, steps) + sizeof(uint64_t))

/* Fields of the records in scheme/host/. */
enum { SANDBOX_CUSTODIAN, SANDBOX_PROGRAM };
enum { PROGRAM_COMMAND_LINE, PROGRAM_EXIT_STATUS };
enum { EVALUATION_CUSTODIAN, EVALUATION_THREAD };

value sandbox_record(const tally_sandbox *sandbox) {
    return runtime_kept(&sandbox->vm->runtime, sandbox->kept);
}

struct custodian *sandbox_custodian(const tally_sandbox *sandbox) {
    return as_custodian(as_record(sandbox_record(sandbox))->fields[SANDBOX_CUSTODIAN]);
}

static value count_limit(uint64_t limit) {
    return limit <= FIXNUM_MAX ? fixnum_of((int64_t)limit) : VALUE_FALSE;
}

static value seconds_limit(struct heap *heap, uint64_t nanoseconds) {
    return nanoseconds != TALLY_UNLIMITED ? flonum_new(heap, (double)nanoseconds / 1e9)
                                          : VALUE_FALSE;
}

/* *KEYS is a root. Either it or V may be VALUE_FAILURE, and then *KEYS is that afterwards. */
static void add_key(struct heap *heap, value *keys, const char *key, value v) {
    *keys = pair_new(heap, v, *keys);
    value symbol = symbol_from_c(heap, key);
    *keys = pair_new(heap, symbol, *keys);
}

static void add_each(struct heap *heap, value *keys, const char *key, const char *const *texts) {
    for (; texts != NULL && *texts != NULL; texts++)
        add_key(heap, keys, key, string_from_c(heap, *texts));
}

value api_sandbox_keys(tally_vm *vm, const tally_sandbox_options *options) {
    struct heap *heap = api_heap(vm);
    value keys = VALUE_NULL;
    ROOT(heap, keys);
    add_key(heap, &keys, "memory", count_limit(options->memory_bytes));
    add_key(heap, &keys, "output", count_limit(options->output_bytes));
    add_key(heap, &keys, "cpu", seconds_limit(heap, options->cpu_nanoseconds));
    add_key(heap, &keys, "time", seconds_limit(heap, options->time_nanoseconds));
    add_key(heap, &keys, "steps", count_limit(options->steps));
    add_key(heap, &keys, "handles", count_limit(options->handles));
    add_key(heap, &keys, "integer-bits", count_limit(options->integer_bits));
    add_each(heap, &keys, "allow-read", options->allow_read);
    add_each(heap, &keys, "allow-write", options->allow_write);
    add_each(heap, &keys, "allow-net", options->allow_net);
    add_key(heap, &keys, "allow-isolates", boolean_of(options->allow_isolates));
    add_each(heap, &keys, "deny", options->deny);
    return keys;
}

tally_status api_read_sandbox_options(tally_vm *vm, tally_sandbox_options *chosen,
                                      const tally_sandbox_options *given) {
    if (!api_read_options(chosen, FIRST_SANDBOX_OPTIONS_BYTES, given))
        return api_fail(vm, TALLY_MISUSE, "the options did not start as TALLY_SANDBOX_OPTIONS");
    if (vm->runtime.vm.accounts.policy == POLICY_OFF && chosen->memory_bytes != TALLY_UNLIMITED)
        return api_fail(vm, TALLY_MISUSE, "accounting is off, so there can be no memory limit");
    return TALLY_OK;
}

tally_status api_blame_options(tally_vm *vm, tally_status status) {
    static const char prefix[] = "make-sandbox: ";
    char *message = vm->error.message;
    if (status != TALLY_ERROR)
        return status;
    if (strncmp(message, prefix, strlen(prefix)) != 0)
        return api_no_memory(vm);
    memmove(message, message + strlen(prefix), strlen(message) - strlen(prefix) + 1);
    return vm->error.status = TALLY_MISUSE;
}

static void add_port(tally_vm *vm, value *keys, const char *key, const tally_value *port) {
    if (port != NULL)
        add_key(api_heap(vm), keys, key, api_take(vm, *port));
}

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
    arguments[1] = api_sandbox_keys(vm, options);
    add_port(vm, &arguments[1], "input-port", options->input_port);
    add_port(vm, &arguments[1], "output-port", options->output_port);
    add_port(vm, &arguments[1], "error-port", options->error_port);
    tally_status status =
        api_call(vm, HOOK_HOST_OPEN_SANDBOX, arguments, COUNT_OF(arguments), record);
    return api_deliver_output(vm, api_blame_options(vm, status));
}

tally_status tally_sandbox_open(tally_vm *vm, const tally_sandbox_options *options,
                                tally_sandbox **sandbox) {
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
    *opened = (tally_sandbox){.vm = vm, .kept = kept, .users = 1, .report = TALLY_REPORT};
    opened->memory_bytes = chosen.memory_bytes;
    opened->bound = (struct run_bound){.nanoseconds = chosen.time_nanoseconds, .steps = NO_LIMIT};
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
    if (sandbox == NULL || !api_is_usable(sandbox->vm))
        return;
    if (tally_sandbox_is_alive(sandbox)) {
        custodian_doom(api_accounts(sandbox->vm), sandbox_custodian(sandbox), SHUTDOWN_REQUESTED);
        api_settle(sandbox->vm);
    }
    list_remove(&sandbox->link);
    sandbox_stop_using(sandbox);
}

void api_free_sandboxes(tally_vm *vm) {
    LIST_EACH (link, &vm->sandboxes)
        free_sandbox(CONTAINER_OF(link, tally_sandbox, link));
}

bool tally_sandbox_is_alive(const tally_sandbox *sandbox) {
    return sandbox != NULL && api_is_usable(sandbox->vm) &&
           runtime_is_alive(&sandbox->vm->runtime) &&
           sandbox_custodian(sandbox)->reason == SHUTDOWN_NONE;
}

/* For a run that was cut short. EVALUATION is its custodian, or the sandbox's own. */
static tally_status conclude_shut_down(tally_sandbox *sandbox, const struct custodian *evaluation) {
    tally_vm *vm = sandbox->vm;
    if (runtime_is_alive(&vm->runtime)) {
        value program = as_record(sandbox_record(sandbox))->fields[SANDBOX_PROGRAM];
        value exit_status = as_record(program)->fields[PROGRAM_EXIT_STATUS];
        const struct custodian *limited =
            sandbox_find_limited(evaluation, sandbox_custodian(sandbox));
        if (is_fixnum(exit_status))
            return api_exit(vm, (int)fixnum_value(exit_status));
        if (limited != NULL)
            return api_limited(vm, limited);
        /* The limit may be that of a custodian above the sandbox. */
        if (!api_check_custodian(vm, evaluation) && vm->error.status == TALLY_LIMIT)
            return TALLY_LIMIT;
    }
    return api_conclude(vm, STOP_SHUT_DOWN, VALUE_FALSE, true);
}

/* For an uncaught out-of-memory error, whose own message says only what was refused. */
static void name_memory_limit(const tally_sandbox *sandbox) {
    struct tally_error *error = &sandbox->vm->error;
    size_t used = strlen(error->message);
    if (sandbox->memory_bytes != TALLY_UNLIMITED)
        snprintf(error->message + used, sizeof error->message - used,
                 ", under the memory limit of %s", sandbox_size(sandbox->memory_bytes).text);
}

tally_status sandbox_conclude(tally_sandbox *sandbox, value evaluation, value thread,
                              enum stop stop) {
    if (stop == STOP_SHUT_DOWN)
        return conclude_shut_down(sandbox, as_custodian(evaluation));
    tally_status status = api_conclude(sandbox->vm, stop, thread, true);
    if (status == TALLY_LIMIT)
        name_memory_limit(sandbox);
    return status;
}

/* The time limit of a run that began at START holds even if nobody reads its output. */
static tally_status deliver_in_time(tally_sandbox *sandbox, uint64_t start, tally_status status) {
    const uint64_t grace = 1000000000, limit = sandbox->bound.nanoseconds;
    if (limit >= NO_LIMIT / 2 || api_is_running(sandbox->vm) ||
        io_deliver_streams_by(&sandbox->vm->runtime.vm, start + limit + grace) ||
        status == TALLY_LIMIT)
        return status;
    api_fail(sandbox->vm, TALLY_LIMIT, "stopped by the time limit, with output that nobody read");
    sandbox->vm->error.limit = TALLY_LIMIT_TIME;
    return TALLY_LIMIT;
}

tally_status sandbox_await(tally_sandbox *sandbox, value evaluation, value thread) {
    struct vm *machine = api_machine(sandbox->vm);
    if (thread == VALUE_FALSE)
        return conclude_shut_down(sandbox, as_custodian(evaluation));
    struct custodian *own = sandbox_custodian(sandbox);
    value held[] = {evaluation, thread, object_value(own)};
    ROOT_SLOTS(&machine->heap, root, held, COUNT_OF(held));
    bool wanted_measurement = own->guest.wants_last_measurement;
    own->guest.wants_last_measurement = machine->accounts.policy != POLICY_OFF;
    enum stop stop = scheduler_run(machine, thread, &sandbox->bound);
    struct run_times times = scheduler_latest_run(machine);
    sandbox->report.time_nanoseconds += times.end - times.start;
    sandbox->has_run = true;
    if (stop == STOP_BOUND || stop == STOP_INTERRUPTED) {
        as_custodian(evaluation)->fired_limit = sandbox->bound.nanoseconds;
        custodian_doom(&machine->accounts, as_custodian(evaluation),
                       stop == STOP_BOUND ? SHUTDOWN_TIME_LIMIT : SHUTDOWN_REQUESTED);
        api_settle(sandbox->vm);
        stop = stop == STOP_BOUND ? STOP_SHUT_DOWN : stop;
    }
    own->guest.wants_last_measurement = wanted_measurement;
    thread_kill(machine, thread);
    return deliver_in_time(sandbox, times.start,
                           sandbox_conclude(sandbox, evaluation, thread, stop));
}

static tally_status run_guest(void *context, value source, value name) {
    tally_sandbox *sandbox = context;
    tally_vm *vm = sandbox->vm;
    sandbox->users++;
    sandbox->has_run = true;
    value evaluation = VALUE_FALSE;
    tally_status status =
        api_call(vm, HOOK_HOST_START_GUEST, (value[]){sandbox_record(sandbox), source, name}, 3,
                 &evaluation);
    if (status == TALLY_OK) {
        const value *fields = as_record(evaluation)->fields;
        status = sandbox_await(sandbox, fields[EVALUATION_CUSTODIAN], fields[EVALUATION_THREAD]);
    } else if (status == TALLY_ERROR) {
        status = tally_sandbox_is_alive(sandbox)
                     ? api_no_memory(vm)
                     : conclude_shut_down(sandbox, sandbox_custodian(sandbox));
    }
    sandbox_stop_using(sandbox);
    return status;
}

tally_status sandbox_ended(const tally_sandbox *sandbox) {
    tally_status status = api_check_alive(sandbox->vm);
    if (status != TALLY_OK)
        return status;
    return api_fail(sandbox->vm, TALLY_STOPPED, "the sandbox has ended, for the reason %s",
                    shutdown_reason_name(sandbox_custodian(sandbox)->cause));
}

/* A limit so small that it fired before any run is still that sandbox's first run's outcome. */
static tally_status check_alive(tally_sandbox *sandbox) {
    tally_status status = api_check_alive(sandbox->vm);
    if (status != TALLY_OK || tally_sandbox_is_alive(sandbox) || !sandbox->has_run)
        return status;
    return sandbox_ended(sandbox);
}

tally_status tally_sandbox_run_file(tally_sandbox *sandbox, const char *path) {
    tally_status status = sandbox != NULL ? check_alive(sandbox) : TALLY_MISUSE;
    return status == TALLY_OK ? api_run_file(sandbox->vm, path, run_guest, sandbox) : status;
}

tally_status tally_sandbox_run_text(tally_sandbox *sandbox, const char *name, const char *text,
                                    size_t bytes) {
    tally_status status = sandbox != NULL ? check_alive(sandbox) : TALLY_MISUSE;
    return status == TALLY_OK ? api_run_text(sandbox->vm, name, text, bytes, run_guest, sandbox)
                              : status;
}

tally_status tally_sandbox_take_output(tally_sandbox *sandbox, const char **text, size_t *bytes) {
    if (sandbox == NULL)
        return TALLY_MISUSE;
    tally_vm *vm = sandbox->vm;
    tally_status status = api_check_alive(vm);
    if (status != TALLY_OK)
        return status;
    if (text == NULL)
        return api_fail(vm, TALLY_MISUSE, "there is nowhere to put the text");
    value string = sandbox_record(sandbox);
    sandbox->users++;
    status = api_deliver_output(vm, api_call(vm, HOOK_SANDBOX_OUTPUT, &string, 1, &string));
    bool is_closed = sandbox->users == 1;
    sandbox_stop_using(sandbox);
    if (status != TALLY_OK)
        return status;
    if (is_closed)
        return api_fail(vm, TALLY_STOPPED, "the sandbox has been closed");
    size_t length = string_to_utf8(string, 0, string_length(string), NULL);
    char *output = realloc(sandbox->output, length + 1);
    if (output == NULL)
        return api_no_memory(vm);
    string_to_utf8(string, 0, string_length(string), output);
    output[length] = '\0';
    *text = sandbox->output = output;
    if (bytes != NULL)
        *bytes = length;
    return TALLY_OK;
}

void api_read_usage(const struct custodian *custodian, tally_report *report) {
    report->peak_bytes = custodian->peak_bytes;
    report->allocated_bytes = custodian->allocated_bytes;
    report->output_bytes = custodian->used[USAGE_OUTPUT_BYTES];
    report->cpu_nanoseconds = custodian->used[USAGE_CPU_NANOSECONDS];
    report->steps = custodian->used[USAGE_STEPS];
}

static void update_report(tally_sandbox *sandbox) {
    struct accounts *accounts = &sandbox->vm->runtime.vm.accounts;
    if (tally_sandbox_is_alive(sandbox) && accounts->policy != POLICY_OFF) {
        accounts_collect(accounts, COLLECT_FULL);
        api_settle(sandbox->vm);
    }
    if (!runtime_is_alive(&sandbox->vm->runtime))
        return;
    api_read_usage(sandbox_custodian(sandbox), &sandbox->report);
}

bool tally_sandbox_report(tally_sandbox *sandbox, tally_report *report) {
    if (sandbox == NULL || !api_is_usable(sandbox->vm))
        return false;
    if (report == NULL || report->size < FIRST_REPORT_BYTES || report->size > sizeof *report) {
        api_misuse(sandbox->vm, "the report did not start as TALLY_REPORT");
        return false;
    }
    update_report(sandbox);
    sandbox->report.size = report->size;
    memcpy(report, &sandbox->report, report->size);
    return true;
}
