/* progress.h: a bar on standard error, if that is a terminal, of how many files are done. */
#ifndef TALLY_CLI_PROGRESS_H
#define TALLY_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

struct progress {
    bool is_shown;
    size_t files, done;
};

/* Draws an empty bar for FILES, which end with NULL. */
struct progress progress_start(const char *const *files);

void progress_erase(const struct progress *progress);

/* Counts one more file, and draws the bar, which must have been erased. */
void progress_advance(struct progress *progress);

#endif
