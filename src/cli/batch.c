#include "batch.h"

#include "outcome.h"
#include "progress.h"

#include <errno.h>
#include <string.h>

struct summary {
    const char *name; /* of every sandbox, or NULL */
    struct progress bar;
    size_t errors, limits;
    size_t tests, passed_tests;
    int write_error;
};

static struct outcome outcome_of(const tally_batch_report *report, const char *name) {
    return (struct outcome){.file = report->file,
                            .name = name,
                            .status = report->status,
                            .error = report->error,
                            .exit_code = report->exit_code};
}

/* Leaves the object open. */
static void write_fields(const tally_batch_report *report, const char *name) {
    struct outcome outcome = outcome_of(report, name);
    fputc('{', stdout);
    outcome_write_fields(&outcome, report->used, stdout);
    fputs(",\"stdout\":", stdout);
    outcome_write_string(report->output, report->output_bytes, stdout);
    fputs(",\"stderr\":", stdout);
    outcome_write_string(report->error_output, report->error_output_bytes, stdout);
}

static void write_report(const tally_batch_report *report, const char *name) {
    write_fields(report, name);
    for (size_t i = 0; report->tests != NULL && report->tests[i] != NULL; i++) {
        fputs(i == 0 ? ",\"tests\":[" : ",", stdout);
        write_fields(report->tests[i], name);
        fputs(report->tests[i + 1] != NULL ? "}" : "}]", stdout);
    }
    fputs("}\n", stdout);
}

static void count(struct summary *summary, const tally_batch_report *report) {
    summary->limits += report->status == TALLY_LIMIT;
    summary->errors += report->status != TALLY_LIMIT && report->error != NULL;
    for (size_t i = 0; report->tests != NULL && report->tests[i] != NULL; i++) {
        summary->tests++;
        summary->passed_tests += report->tests[i]->status == TALLY_OK;
    }
}

static void print_summary(const struct summary *summary) {
    if (!summary->bar.is_shown || summary->bar.done == 0)
        return;
    fprintf(stderr, "%zu file%s: %zu ok, %zu with an error, %zu stopped by a limit",
            summary->bar.done, summary->bar.done == 1 ? "" : "s",
            summary->bar.done - summary->errors - summary->limits, summary->errors,
            summary->limits);
    if (summary->tests > 0)
        fprintf(stderr, "; %zu of %zu tests ok", summary->passed_tests, summary->tests);
    fputc('\n', stderr);
}

static bool on_report(void *context, const tally_batch_report *report) {
    struct summary *summary = context;
    progress_erase(&summary->bar); /* standard output may be the same terminal */
    write_report(report, summary->name != NULL ? summary->name : report->file);
    if (fflush(stdout) != 0 || ferror(stdout) != 0) {
        summary->write_error = errno != 0 ? errno : EIO;
        return false;
    }
    count(summary, report);
    progress_advance(&summary->bar);
    return true;
}

tally_status batch_run(const struct command *command, tally_vm *vm) {
    struct summary summary = {.name = command->sandbox.name, .bar = progress_start(command->files)};
    tally_batch_options options = command->batch;
    options.sandbox = &command->sandbox;
    tally_status status = tally_batch_run(vm, &options, command->files, on_report, &summary);
    progress_erase(&summary.bar);
    print_summary(&summary);
    if (summary.write_error != 0)
        fprintf(stderr, "tally: cannot write the reports: %s\n", strerror(summary.write_error));
    return status;
}
