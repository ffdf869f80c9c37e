/* state.h: what the files of this folder keep for a VM. Nothing here is traced: each object that
 * it points at is pinned and kept by a custodian, and takes itself out when it is closed. */
#ifndef TALLY_IO_STATE_H
#define TALLY_IO_STATE_H

#include "io/terminal.h"
#include "object/list.h"

struct io {
    struct link descriptors; /* all that are open */
    struct link watched;     /* those that the loop is polling */
    struct link written;     /* those written to since io_flush last found them empty */
    struct link lookups;     /* of host names, under way */
    struct port *standard[3];
    struct terminal terminals[3];
    int coloured_stream;     /* on which a guest has set a colour, or 0 */
    struct console *console; /* NULL but in the REPL */
    int orphaned_error;      /* of a write for a port that was closed before it could be raised */
};

/* Whether there is no output to deliver, and nothing to tidy after a run. */
static inline bool io_is_at_rest(const struct io *io) {
    return list_is_empty(&io->written) && list_is_empty(&io->watched) && io->console == NULL &&
           (io->coloured_stream | io->orphaned_error) == 0;
}

#endif
