/* destination.h: opens the file for a trace or a report, without costing anyone their data. */
#ifndef TALLY_RUNTIME_DESTINATION_H
#define TALLY_RUNTIME_DESTINATION_H

#include <stdbool.h>

/* As tally_open_destination. */
int destination_open(const char *path, bool *is_replaced);

#endif
