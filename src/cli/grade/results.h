/* results.h: the folder that --out names.
 * - New results are written to a folder beside it, which takes its place in one step.
 * - It is replaced only if all that it holds is earlier results, and nothing else is ever removed.
 * A function that returns false has said why on standard error. */
#ifndef TALLY_CLI_RESULTS_H
#define TALLY_CLI_RESULTS_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct results {
    const char *given;
    char path[PATH_MAX];  /* with its links resolved */
    char draft[PATH_MAX]; /* the new folder, or empty */
};

bool results_open(struct results *results, const char *path);

/* A new file among the results, or NULL with errno set. */
FILE *results_create(const struct results *results, const char *name, const char *extension);

/* Closes STREAM, which may be NULL from results_create. */
bool results_finish(const struct results *results, FILE *stream);

bool results_publish(struct results *results);

/* Removes the new results, unless they have been published. */
void results_close(struct results *results);

#endif
