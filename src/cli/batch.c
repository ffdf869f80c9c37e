#include "batch.h"

#include "outcome.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BAR_COLUMNS 30

struct progress {
    const char *name; /* of every sandbox, or NULL */
    bool is_shown;
    size_t files, reported;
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

static void count(struct progress *progress, const tally_batch_report *report) {
    progress->reported++;
    progress->limits += report->status == TALLY_LIMIT;
    progress->errors += report->status != TALLY_LIMIT && report->error != NULL;
    for (size_t i = 0; report->tests != NULL && report->tests[i] != NULL; i++) {
        progress->tests++;
        progress->passed_tests += report->tests[i]->status == TALLY_OK;
    }
}

static void draw_bar(const struct progress *progress) {
    if (!progress->is_shown)
        return;
    fputc('[', stderr);
    for (size_t column = 1; column <= BAR_COLUMNS; column++)
        fputc(column * progress->files <= progress->reported * BAR_COLUMNS ? '#' : '.', stderr);
    fprintf(stderr, "] %zu/%zu", progress->reported, progress->files);
    fflush(stderr);
}

static void erase_bar(const struct progress *progress) {
    if (!progress->is_shown)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
}

static void print_summary(const struct progress *progress) {
    if (!progress->is_shown || progress->reported == 0)
        return;
    fprintf(stderr, "%zu file%s: %zu ok, %zu with an error, %zu stopped by a limit",
            progress->reported, progress->reported == 1 ? "" : "s",
            progress->reported - progress->errors - progress->limits, progress->errors,
            progress->limits);
    if (progress->tests > 0)
        fprintf(stderr, "; %zu of %zu tests ok", progress->passed_tests, progress->tests);
    fputc('\n', stderr);
}

static bool on_report(void *context, const tally_batch_report *report) {
    struct progress *progress = context;
    erase_bar(progress); /* standard output may be the same terminal */
    write_report(report, progress->name != NULL ? progress->name : report->file);
    if (fflush(stdout) != 0 || ferror(stdout) != 0) {
        progress->write_error = errno != 0 ? errno : EIO;
        return false;
    }
    count(progress, report);
    draw_bar(progress);
    return true;
}

tally_status batch_run(const struct command *command, tally_vm *vm) {
    struct progress progress = {.name = command->sandbox.name,
                                .is_shown = isatty(STDERR_FILENO) != 0};
    while (command->files[progress.files] != NULL)
        progress.files++;
    tally_batch_options options = command->batch;
    options.sandbox = &command->sandbox;
    draw_bar(&progress);
    tally_status status = tally_batch_run(vm, &options, command->files, on_report, &progress);
    erase_bar(&progress);
    print_summary(&progress);
    if (progress.write_error != 0)
        fprintf(stderr, "tally: cannot write the reports: %s\n", strerror(progress.write_error));
    return status;
}
