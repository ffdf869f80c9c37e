/* batch.c: feeds files to scheme/host/batch.scm, and hands its results to the host.
 * - A file counts as under way until it has been reported, which is what bounds memory.
 * - Reports point into the heap, so nothing may collect between a result and its callback. */
#include "api/api.h"

#include "io/io.h"
#include "sandbox/profile.h"
#include "system/size.h"
#include "system/system.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <tally/batch.h>

#define FIRST_BATCH_OPTIONS_BYTES (offsetof(tally_batch_options, pool_bytes) + sizeof(uint64_t))
#define MOST_JOBS 256
/* So many files for each isolate may be under way, so that a slow one leaves no core idle. */
#define FILES_PER_ISOLATE 4
/* Each OS thread reserves much, which a tight ulimit -v would take from the guests. */
#define ISOLATE_ADDRESS_BYTES (256 * MIB)

/* A report, with what it points to. */
struct entry {
    tally_batch_report report;
    tally_report used;
    tally_mark mark;
    struct tally_error error;
};

struct batch {
    tally_vm *vm;
    size_t kept;            /* its record */
    const char *assignment; /* or NULL */
    const char *const *tests;
    size_t test_count;
    size_t isolates; /* 0 if the jobs take turns in this VM */
    size_t window;   /* the most files under way */
    /* For each file under way, in a ring: why it could not be started, or TALLY_OK. */
    struct tally_error *refusals;
    struct entry *entries; /* the file's, then each test's */
    const tally_batch_report **test_reports;
};

static value record_of(const struct batch *batch) {
    return runtime_kept(&batch->vm->runtime, batch->kept);
}

struct addition {
    struct batch *batch;
    enum batch_part part;
    bool is_done;
};

static tally_status add_source(void *context, value source, value name) {
    struct addition *addition = context;
    value arguments[] = {record_of(addition->batch), fixnum_of(addition->part), source, name};
    value test_count = VALUE_FALSE;
    tally_status status =
        api_call(addition->batch->vm, HOOK_BATCH_ADD, arguments, COUNT_OF(arguments), &test_count);
    addition->is_done = status == TALLY_OK;
    if (addition->is_done && addition->part == PART_ASSIGNMENT)
        addition->batch->test_count = (size_t)fixnum_value(test_count);
    return status;
}

/* Output that some other guest failed to write is no fault of this file's. */
static tally_status add(struct batch *batch, enum batch_part part, const char *path) {
    struct addition addition = {batch, part, false};
    tally_status status = api_check_alive(batch->vm);
    if (status == TALLY_OK && path != NULL)
        status =
            api_run_file(batch->vm, strcmp(path, "-") != 0 ? path : NULL, add_source, &addition);
    return addition.is_done ? api_succeed(batch->vm) : status;
}

/* What is not a readable file is left to scheme/grade/handin.scm, which has only its path. */
static tally_status add_submission(struct batch *batch, const char *path) {
    struct stat about;
    tally_status status = stat(path, &about) == 0 && S_ISREG(about.st_mode)
                              ? add(batch, PART_FILE, path)
                              : TALLY_UNREADABLE;
    if (status != TALLY_UNREADABLE)
        return status;
    return add_source(&(struct addition){batch, PART_FILE, false}, VALUE_FALSE,
                      string_from_c(api_heap(batch->vm), path));
}

static tally_status add_assignment(struct batch *batch, const tally_batch_options *options) {
    if (options->input != NULL || options->prelude != NULL || batch->test_count > 0 ||
        options->pool_bytes != TALLY_UNLIMITED)
        return api_fail(batch->vm, TALLY_MISUSE,
                        "with an assignment there can be no input, prelude, tests or pool");
    tally_status status = add(batch, PART_ASSIGNMENT, batch->assignment);
    return status == TALLY_ERROR ? (batch->vm->error.status = TALLY_MISUSE) : status;
}

static tally_status open_batch(struct batch *batch, const tally_batch_options *options) {
    tally_vm *vm = batch->vm;
    tally_sandbox_options limits = TALLY_SANDBOX_OPTIONS;
    tally_status status = api_read_sandbox_options(vm, &limits, options->sandbox);
    if (status != TALLY_OK)
        return status;
    value pool =
        options->pool_bytes < FIXNUM_MAX ? fixnum_of((int64_t)options->pool_bytes) : VALUE_FALSE;
    if (pool != VALUE_FALSE && api_accounts(vm)->policy == POLICY_OFF)
        return api_fail(vm, TALLY_MISUSE, "accounting is off, so there can be no pool");
    if (options->pool_bytes < TALLY_LEAST_MEMORY_BYTES)
        return api_fail(vm, TALLY_MISUSE,
                        "the pool is too small to start in: pool_bytes must be at least %d",
                        TALLY_LEAST_MEMORY_BYTES);
    value arguments[] = {api_sandbox_keys(vm, &limits, false), boolean_of(options->keep_going),
                         pool,
                         batch->isolates != 0 ? fixnum_of((int64_t)batch->isolates) : VALUE_FALSE};
    value record = VALUE_FALSE;
    status = api_call(vm, HOOK_BATCH_OPEN, arguments, COUNT_OF(arguments), &record);
    if (status != TALLY_OK)
        return api_blame_options(vm, status);
    batch->kept = runtime_keep(&vm->runtime, record);
    if (batch->kept == RUNTIME_NOT_KEPT)
        return api_no_memory(vm);
    if (batch->assignment != NULL)
        return add_assignment(batch, options);
    status = add(batch, PART_INPUT, options->input);
    if (status == TALLY_OK)
        status = add(batch, PART_PRELUDE, options->prelude);
    for (size_t i = 0; i < batch->test_count && status == TALLY_OK; i++)
        status = add(batch, PART_TEST, batch->tests[i]);
    return status;
}

/* For a run that ended as vm->error says, and used and wrote nothing. */
static void start_entry(const tally_vm *vm, struct entry *entry, const char *file) {
    entry->used = (tally_report)TALLY_REPORT;
    entry->error = vm->error;
    entry->report = (tally_batch_report){
        .file = file,
        .status = vm->error.status,
        .exit_code = vm->error.status == TALLY_EXITED ? vm->exit_code : 0,
        .error = tally_last_error(vm) != NULL ? &entry->error : NULL,
        .used = &entry->used,
        .output = "",
        .error_output = "",
    };
}

static const char *text_of(value bytes) {
    return (const char *)as_bytevector(bytes)->bytes;
}

static void read_output(value output, const char **text, size_t *bytes) {
    *bytes = object_length(output);
    *text = *bytes > 0 ? text_of(output) : "";
}

static tally_mark mark_of(const value *fields) {
    return (tally_mark){.title = text_of(fields[MARK_TITLE]),
                        .points = flonum_value(fields[MARK_POINTS]),
                        .possible = flonum_value(fields[MARK_POSSIBLE]),
                        .is_hidden = fields[MARK_IS_HIDDEN] != VALUE_FALSE,
                        .reason = text_of(fields[MARK_REASON]),
                        .feedback = text_of(fields[MARK_FEEDBACK]),
                        .review = text_of(fields[MARK_REVIEW])};
}

static void finish_entry(struct entry *entry, const value *fields) {
    tally_batch_report *report = &entry->report;
    if (fields[RESULT_MARK] != VALUE_FALSE) {
        entry->mark = mark_of(as_record(fields[RESULT_MARK])->fields);
        report->mark = &entry->mark;
    }
    if (fields[RESULT_USAGE] == VALUE_FALSE)
        return;
    api_report_usage(*(const struct usage_totals *)as_bytevector(fields[RESULT_USAGE])->bytes,
                     &entry->used);
    entry->used.time_nanoseconds = (uint64_t)fixnum_value(fields[RESULT_NANOSECONDS]);
    read_output(fields[RESULT_OUTPUT], &report->output, &report->output_bytes);
    read_output(fields[RESULT_ERRORS], &report->error_output, &report->error_output_bytes);
}

/* Fills in the entries for FILE, the earliest under way. */
static tally_status await_entries(struct batch *batch, const char *file,
                                  const struct tally_error *refusal) {
    value results = VALUE_NULL;
    tally_status status = api_check_alive(batch->vm);
    if (status == TALLY_OK && refusal->status == TALLY_OK)
        status = api_call(batch->vm, HOOK_BATCH_NEXT, (value[]){record_of(batch)}, 1, &results);
    if (status != TALLY_OK)
        return status;
    for (size_t i = 0; i <= batch->test_count; i++) {
        const value *fields = results != VALUE_NULL ? as_record(car(results))->fields : NULL;
        if (fields != NULL)
            api_conclude(batch->vm, outcome_from_value(fields[RESULT_OUTCOME]), SUBJECT_PROGRAM,
                         true);
        else if (refusal->status != TALLY_OK)
            batch->vm->error = *refusal;
        else
            api_no_memory(batch->vm);
        if (fields == NULL && batch->assignment != NULL)
            return batch->vm->error.status; /* no student loses marks for the host's failure */
        const char *name = i == 0 ? file : batch->assignment;
        start_entry(batch->vm, &batch->entries[i], name != NULL ? name : batch->tests[i - 1]);
        if (fields != NULL) {
            finish_entry(&batch->entries[i], fields);
            results = cdr(results);
        }
    }
    batch->entries[0].report.tests = batch->test_count > 0 ? batch->test_reports : NULL;
    return TALLY_OK;
}

static struct tally_error *next_refusal(const struct batch *batch, struct tally_error *refusal) {
    return refusal + 1 != batch->refusals + batch->window ? refusal + 1 : batch->refusals;
}

static tally_status run_files(struct batch *batch, const char *const *files,
                              tally_batch_callback *callback, void *context) {
    struct tally_error *earliest = batch->refusals;
    struct tally_error *vacant = batch->refusals;
    for (size_t started = 0, reported = 0; files[reported] != NULL; reported++) {
        for (; files[started] != NULL && started - reported < batch->window; started++) {
            if ((batch->assignment != NULL
                     ? add_submission(batch, files[started])
                     : add(batch, PART_FILE, files[started])) == TALLY_INTERRUPTED)
                return TALLY_INTERRUPTED;
            *vacant = batch->vm->error;
            vacant = next_refusal(batch, vacant);
        }
        tally_status status = await_entries(batch, files[reported], earliest);
        earliest = next_refusal(batch, earliest);
        if (status != TALLY_OK)
            return status;
        batch->vm->restricted_calls++;
        bool goes_on = callback(context, &batch->entries[0].report);
        batch->vm->restricted_calls--;
        if (!goes_on)
            return api_fail(batch->vm, TALLY_STOPPED, "the batch was ended by its callback");
    }
    return api_succeed(batch->vm);
}

/* Leaves vm->error as it is. */
static void close_batch(struct batch *batch) {
    tally_vm *vm = batch->vm;
    struct tally_error error = vm->error;
    if (batch->kept != RUNTIME_NOT_KEPT && runtime_is_alive(&vm->runtime))
        api_call(vm, HOOK_BATCH_CLOSE, (value[]){record_of(batch)}, 1, NULL);
    (void)io_flush(&vm->runtime.vm);
    runtime_drop(&vm->runtime, batch->kept);
    vm->error = error;
}

static tally_status allocate_entries(struct batch *batch) {
    batch->refusals = calloc(batch->window, sizeof *batch->refusals);
    batch->entries = calloc(batch->test_count + 1, sizeof *batch->entries);
    batch->test_reports = calloc(batch->test_count + 1, sizeof(const tally_batch_report *));
    if (batch->refusals == NULL || batch->entries == NULL || batch->test_reports == NULL)
        return api_no_memory(batch->vm);
    for (size_t i = 0; i < batch->test_count; i++)
        batch->test_reports[i] = &batch->entries[i + 1].report;
    return TALLY_OK;
}

/* One for each core, but not so many that the heap limit could come before a guest's own. */
static size_t fitting_jobs(tally_vm *vm, const tally_batch_options *options) {
    tally_sandbox_options limits = TALLY_SANDBOX_OPTIONS;
    if (api_read_sandbox_options(vm, &limits, options->sandbox) != TALLY_OK)
        return 1;
    size_t jobs = system_processor_count();
    if (limits.memory_bytes == TALLY_UNLIMITED || options->pool_bytes != TALLY_UNLIMITED)
        return jobs;
    size_t fitting = heap_limit_bytes(api_heap(vm)) / 2 / size_max(limits.memory_bytes, MIB);
    return size_max(size_min(jobs, fitting), 1);
}

tally_status tally_batch_run(tally_vm *vm, const tally_batch_options *options,
                             const char *const *files, tally_batch_callback *callback,
                             void *context) {
    CLAIM(vm);
    tally_status status = api_check_outermost(vm);
    if (status != TALLY_OK)
        return status;
    tally_batch_options chosen = TALLY_BATCH_OPTIONS;
    if (!api_read_options(&chosen, FIRST_BATCH_OPTIONS_BYTES, options))
        return api_fail(vm, TALLY_MISUSE, "the options did not start as TALLY_BATCH_OPTIONS");
    if (files == NULL || callback == NULL)
        return api_fail(vm, TALLY_MISUSE, "a batch needs files and a callback");
    size_t jobs = size_min(chosen.jobs != 0 ? chosen.jobs : fitting_jobs(vm, &chosen), MOST_JOBS);
    /* A trace or a profile shows only the custodians of its own VM. */
    bool is_apart = jobs > 1 && api_accounts(vm)->observer == NULL &&
                    !profile_is_running(api_machine(vm)) &&
                    system_address_space() / jobs >= ISOLATE_ADDRESS_BYTES;
    size_t window = is_apart ? jobs * FILES_PER_ISOLATE : jobs;
    size_t count = 0;
    while (chosen.tests != NULL && chosen.tests[count] != NULL)
        count++;
    struct batch batch = {
        .vm = vm,
        .kept = RUNTIME_NOT_KEPT,
        .assignment = chosen.assignment,
        .tests = chosen.tests,
        .test_count = count,
        .isolates = is_apart ? jobs : 0,
        .window = window,
    };
    status = open_batch(&batch, &chosen);
    if (status == TALLY_OK)
        status = allocate_entries(&batch);
    if (status == TALLY_OK)
        status = run_files(&batch, files, callback, context);
    close_batch(&batch);
    free(batch.refusals);
    free(batch.entries);
    free((void *)batch.test_reports);
    return status;
}
