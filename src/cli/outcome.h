/* outcome.h: how a program ended, as a message, an exit status and a JSON report. */
#ifndef TALLY_CLI_OUTCOME_H
#define TALLY_CLI_OUTCOME_H

#include <stdio.h>
#include <tally/tally.h>

struct outcome {
    const char *file; /* as given */
    const char *name; /* of its sandbox, if it is to have a report */
    tally_status status;
    const tally_error *error; /* NULL on success, and if there was no memory for a VM */
    int exit_code;            /* of TALLY_EXITED */
    int signal;               /* that caused TALLY_INTERRUPTED */
};

int outcome_exit_status(const struct outcome *outcome);

/* Says what went wrong, if anything did. */
void outcome_print(const struct outcome *outcome, FILE *stream);

/* Writes one line of JSON, which is valid whatever bytes the names and messages hold. */
void outcome_write_report(const struct outcome *outcome, const tally_report *report, FILE *stream);

/* The same without the braces and the newline. */
void outcome_write_fields(const struct outcome *outcome, const tally_report *report, FILE *stream);

/* Writes TEXT so that it cannot steer a terminal. */
void outcome_write_text(const char *text, FILE *stream);

/* Writes a JSON string, with U+FFFD for what is not UTF-8. */
void outcome_write_string(const char *text, size_t bytes, FILE *stream);

#endif
