/* main.c: the `tally` command. It uses only the public API. */
#include "batch.h"
#include "command.h"
#include "destinations.h"
#include "grade/grade.h"
#include "outcome.h"
#include "repl/repl.h"
#include "signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NULL for standard input. */
static const char *source_path(const struct command *command) {
    return strcmp(command->file, "-") == 0 ? NULL : command->file;
}

static tally_status run_trusted(const struct command *command, tally_vm *vm) {
    const char *text = command->expression;
    const char *lang = command->sandbox.lang;
    tally_status status = lang != NULL ? tally_set_lang(vm, lang) : TALLY_OK;
    if (status != TALLY_OK)
        return status;
    if (command->action == ACTION_INTERACT)
        return repl_run(command, vm);
    return text != NULL ? tally_run_text(vm, command->file, text, strlen(text))
                        : tally_run_file(vm, source_path(command));
}

/* Profiles CUSTODIAN, if COMMAND asks for that. */
static tally_status start_profile(const struct command *command, tally_vm *vm,
                                  tally_value custodian) {
    return command->profile_path != NULL ? tally_profile_start(vm, custodian) : TALLY_OK;
}

static tally_status run_guest(const struct command *command, tally_vm *vm, tally_report *report) {
    const char *text = command->expression;
    tally_sandbox *sandbox;
    tally_status status = tally_sandbox_open(vm, &command->sandbox, &sandbox);
    if (status == TALLY_OK)
        status = start_profile(command, vm, tally_sandbox_custodian(sandbox));
    if (status != TALLY_OK)
        return status;
    status = text != NULL ? tally_sandbox_run_text(sandbox, command->file, text, strlen(text))
                          : tally_sandbox_run_file(sandbox, source_path(command));
    if (command->report_path != NULL)
        tally_sandbox_report(sandbox, report);
    tally_sandbox_close(sandbox);
    return status;
}

static tally_status run_host(const struct command *command, tally_vm *vm) {
    tally_status status = start_profile(command, vm, tally_root_custodian(vm));
    if (status != TALLY_OK)
        return status;
    if (command->action == ACTION_GRADE)
        return grade_run(command, vm);
    return command->action == ACTION_BATCH ? batch_run(command, vm) : run_trusted(command, vm);
}

/* A guest may have filled a pipe that nobody reads, and its time limit must hold even so. */
static bool can_print_outcome(const struct command *command, const struct outcome *outcome) {
    uint64_t milliseconds = command->sandbox.time_nanoseconds / 1000000;
    if (command->action != ACTION_SANDBOX || milliseconds > INT32_MAX || outcome->error == NULL)
        return true;
    bool is_late = tally_error_limit(outcome->error) == TALLY_LIMIT_TIME;
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&room, 1, is_late ? 500 : (int)milliseconds) != 0;
}

static bool is_readable(const char *path) {
    return path == NULL || strcmp(path, "-") == 0 || access(path, R_OK) == 0;
}

/* Whether the files and the grants that COMMAND names will let it start. */
static bool can_start(const struct command *command) {
    bool can = (command->expression != NULL || is_readable(command->file)) &&
               is_readable(command->batch.input) && is_readable(command->batch.prelude);
    for (const char *const *test = command->batch.tests; test != NULL && *test != NULL; test++)
        can = can && is_readable(*test);
    if (!can || !command_has_guests(command))
        return can;
    tally_vm_options untraced = command->vm;
    untraced.trace_path = NULL;
    tally_vm *vm;
    tally_sandbox *sandbox;
    can = tally_vm_open(&untraced, &vm) != TALLY_OK ||
          tally_sandbox_open(vm, &command->sandbox, &sandbox) != TALLY_MISUSE;
    tally_vm_close(vm);
    return can;
}

/* Returns the exit status. REPORT_STREAM may be NULL. Sets *PROFILE, if one was taken, to a copy
 * from malloc. */
static int run(const struct command *command, const tally_vm_options *options, FILE *report_stream,
               char **profile) {
    tally_vm *vm;
    tally_report report = TALLY_REPORT;
    struct outcome outcome = {.file = command->file, .status = tally_vm_open(options, &vm)};
    if (outcome.status == TALLY_OK) {
        tally_set_collector(vm, command->collector);
        if (command->only_interprets)
            tally_set_native(vm, false);
        signals_interrupt(vm);
        outcome.status = command->action == ACTION_SANDBOX ? run_guest(command, vm, &report)
                                                           : run_host(command, vm);
        signals_interrupt(NULL);
        outcome.error = tally_last_error(vm);
        outcome.exit_code = tally_exit_code(vm);
    }
    if (signals_caught() != 0)
        outcome = (struct outcome){
            .file = command->file, .status = TALLY_INTERRUPTED, .signal = signals_caught()};
    else if (can_print_outcome(command, &outcome))
        outcome_print(&outcome, stderr);
    outcome.name = command->sandbox.name;
    int status = outcome_exit_status(&outcome);
    if (report_stream != NULL)
        outcome_write_report(&outcome, &report, report_stream);
    const char *stacks;
    if (command->profile_path != NULL && tally_profile_stop(vm, &stacks) == TALLY_OK &&
        outcome.status != TALLY_UNREADABLE && outcome.status != TALLY_MISUSE)
        *profile = strdup(stacks);
    tally_vm_close(vm);
    return command_is_batch(command) && outcome.status == TALLY_STOPPED ? EXIT_STATUS_ERROR
                                                                        : status;
}

/* The profile and the report are held back until the trace has ended, as all may go to one stream.
 */
static int run_and_write(const struct command *command, const tally_vm_options *options,
                         struct destination destinations[DESTINATION_KINDS]) {
    struct destination *report = &destinations[DESTINATION_REPORT];
    char *text = NULL, *profile = NULL;
    size_t bytes = 0;
    FILE *stream = report->path != NULL ? open_memstream(&text, &bytes) : NULL;
    if (report->path != NULL && stream == NULL)
        return destination_fail(report, errno);
    int status = run(command, options, stream, &profile);
    int error = profile != NULL ? destination_write(&destinations[DESTINATION_PROFILE], profile,
                                                    strlen(profile))
                                : 0;
    free(profile);
    if (error != 0)
        status = destination_fail(&destinations[DESTINATION_PROFILE], error);
    if (stream == NULL)
        return status;
    bool failed = ferror(stream) != 0;
    error = fclose(stream) != 0 || failed ? ENOMEM : destination_write(report, text, bytes);
    free(text);
    return error != 0 ? destination_fail(report, error) : status;
}

static int run_to_destinations(const struct command *command) {
    struct destination destinations[DESTINATION_KINDS];
    if (!destinations_open(destinations, command))
        return EXIT_STATUS_USAGE;
    signals_catch();
    int trace_error = 0;
    tally_vm_options options = command->vm;
    options.trace_error = &trace_error;
    /* A mistyped command must not cost an earlier trace. The run will say what is wrong. */
    const struct destination *trace = &destinations[DESTINATION_TRACE];
    if (trace->is_replaced && !trace->is_new && !can_start(command))
        options.trace_path = NULL;
    int status = run_and_write(command, &options, destinations);
    if (trace_error != 0)
        status = destination_fail(trace, trace_error);
    destinations_close(destinations);
    signals_obey();
    return status;
}

static int perform(const struct command *command) {
    if (command->action == ACTION_HELP)
        command_print_help(stdout);
    else if (command->action == ACTION_VERSION)
        printf("tally %s\n", tally_version());
    else
        return run_to_destinations(command);
    return fflush(stdout) == 0 ? 0 : EXIT_STATUS_ERROR;
}

/* A closed standard descriptor would go to the next file opened, along with the guest's output. */
static bool fill_standard_descriptors(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return false;
    return true;
}

int main(int argc, char **argv) {
    /* A closed pipe or a file size limit is an error to report, not the end of the process. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, 0);
    const char **room = calloc(LIST_COUNT * ((size_t)argc + 1), sizeof *room);
    struct command command;
    int status = EXIT_STATUS_ERROR;
    if (room == NULL || !fill_standard_descriptors()) {
        perror("tally");
    } else if (command_parse(&command, argc, argv, room)) {
        status = perform(&command);
    } else {
        command_print_usage(stderr);
        status = EXIT_STATUS_USAGE;
    }
    free((void *)room);
    return status;
}
