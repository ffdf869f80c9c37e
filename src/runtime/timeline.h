/* timeline.h: writes what the collector and the custodians do as Chrome trace events.
 * - A file of its own is whole JSON after every write: each ends with the closing brackets, and the
 *   next starts over them. Anything else gets its brackets when the timeline is closed.
 * - It holds no text from any program but sandboxes' names, and takes a fixed amount of memory. */
#ifndef TALLY_RUNTIME_TIMELINE_H
#define TALLY_RUNTIME_TIMELINE_H

#include "account/accounts.h"

#define TIMELINE_OPENING                                                                        \
    "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"ts\":0,\"name\":\"process_name\"," \
    "\"args\":{\"name\":\"tally\"}}"
#define TIMELINE_CLOSING "\n]}\n"

/* Starts observing ACCOUNTS, if destination_open accepts PATH. Returns 0 or an errno. */
int timeline_open(struct accounts *accounts, const char *path);

/* Does nothing unless one is open. Returns 0, or the errno of the first write that failed. */
int timeline_close(struct accounts *accounts);

#endif
