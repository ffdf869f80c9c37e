/* destinations.h: the files of --report and --trace. Neither is changed until both are accepted. */
#ifndef TALLY_CLI_DESTINATIONS_H
#define TALLY_CLI_DESTINATIONS_H

#include "command.h"

struct destination {
    const char *kind; /* "report" or "trace" */
    const char *path; /* NULL if the flag was not given */
    int descriptor;   /* or -1 */
    bool is_replaced; /* as tally_open_destination says */
    bool is_new;
};

struct destinations {
    struct destination report, trace;
};

/* Opens them, and empties the report's. The VM opens the trace's again for itself. If one will not
 * do, says why and returns false. */
bool destinations_open(struct destinations *destinations, const struct command *command);

void destinations_close(struct destinations *destinations);

/* Writes the whole report, and closes its file. Returns 0 or an errno. */
int destination_write(struct destination *report, const char *text, size_t bytes);

/* Says that it cannot be written, for the errno ERROR, and returns the exit status. */
int destination_fail(const struct destination *destination, int error);

#endif
