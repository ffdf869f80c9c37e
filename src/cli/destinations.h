/* destinations.h: the files of --report, --trace and --profile. None changes until all are
 * accepted. */
#ifndef TALLY_CLI_DESTINATIONS_H
#define TALLY_CLI_DESTINATIONS_H

#include "command.h"

struct destination {
    const char *kind; /* "report", "trace" or "profile" */
    const char *path; /* NULL if the flag was not given */
    int descriptor;   /* or -1 */
    bool is_replaced; /* as tally_open_destination says */
    bool is_new;
};

enum { DESTINATION_REPORT, DESTINATION_TRACE, DESTINATION_PROFILE, DESTINATION_KINDS };

/* Opens them, and empties the report's. The VM opens the trace's again for itself. If one will not
 * do, says why and returns false. */
bool destinations_open(struct destination each[DESTINATION_KINDS], const struct command *command);

void destinations_close(struct destination each[DESTINATION_KINDS]);

/* Writes a whole report or profile, and closes its file. Returns 0 or an errno. */
int destination_write(struct destination *destination, const char *text, size_t bytes);

/* Says that it cannot be written, for the errno ERROR, and returns the exit status. */
int destination_fail(const struct destination *destination, int error);

#endif
