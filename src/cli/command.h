/* command.h: what a command line asks for. */
#ifndef TALLY_CLI_COMMAND_H
#define TALLY_CLI_COMMAND_H

#include <stdio.h>
#include <tally/batch.h>
#include <tally/tally.h>

enum exit_status {
    EXIT_STATUS_ERROR = 1,
    EXIT_STATUS_USAGE = 2,
    EXIT_STATUS_LIMIT = 124,
    EXIT_STATUS_SIGNAL = 128, /* plus its number, as a shell has it */
};

enum action {
    ACTION_INTERACT,
    ACTION_RUN,
    ACTION_SANDBOX,
    ACTION_BATCH,
    ACTION_GRADE,
    ACTION_HELP,
    ACTION_VERSION
};

/* The flags that may be repeated. */
enum list {
    LIST_DIRECTORIES,
    LIST_ALLOW_READ,
    LIST_ALLOW_WRITE,
    LIST_ALLOW_NET,
    LIST_DENY,
    LIST_TESTS,
    LIST_COUNT,
};

struct command {
    enum action action;
    const char *file;        /* as given: "-" is standard input, and "-e" stands for `expression` */
    const char *expression;  /* or NULL */
    const char *report_path; /* or NULL */
    const char *profile_path; /* or NULL */
    const char *out_path;     /* the folder for grades, or NULL */
    bool interacts;           /* after loading the file */
    tally_vm_options vm;
    tally_collector collector;
    bool only_interprets;
    tally_sandbox_options sandbox;
    tally_batch_options batch;
    const char *const *files; /* of a batch; they end with NULL */
};

/* Whether COMMAND runs many files, as `batch` and `grade` do. */
static inline bool command_is_batch(const struct command *command) {
    return command->action == ACTION_BATCH || command->action == ACTION_GRADE;
}

static inline bool command_has_guests(const struct command *command) {
    return command->action == ACTION_SANDBOX || command_is_batch(command);
}

/* If the command line is wrong, says so on standard error and returns false. COMMAND points into
 * ARGV, which may be rearranged, and into ROOM: LIST_COUNT * (ARGC + 1) pointers, all NULL. */
bool command_parse(struct command *command, int argc, char **argv, const char **room);

/* The same for the LIMIT flags of a REPL command. Moves *WORDS past them, and changes *LIMITS,
 * which may then point into *ROOM. The caller frees that, after a failure too. */
bool command_parse_limits(char ***words, tally_sandbox_options *limits, const char ***room);

void command_print_usage(FILE *stream);
void command_print_help(FILE *stream);

#endif
