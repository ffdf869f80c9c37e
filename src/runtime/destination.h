/* destination.h: opens the file for a trace, a profile or a report, and costs nobody their data. */
#ifndef TALLY_RUNTIME_DESTINATION_H
#define TALLY_RUNTIME_DESTINATION_H

#include "io/descriptor.h"

/* As tally_open_destination. */
int destination_open(const char *path, bool *is_replaced);

/* Writes all COUNT BYTES to FILE, and returns 0 or an errno. */
int destination_put(const struct descriptor *file, const char *bytes, size_t count);

#endif
