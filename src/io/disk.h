/* disk.h: has helpers (sched/job.h) wait for the disk, while anyone else could be waiting.
 * - A port has one transfer at a time, which outlasts the thread that began it. So a stop loses
 *   nothing: what was read goes to the next reader, and a failed write's error to the next writer.
 * - Work on one descriptor is done in order. Work on a path comes after all earlier changes to any
 *   file with the same last name, such as the writes that a stopped guest has left.
 * - The standard streams are not dealt with here, even if they are files. */
#ifndef TALLY_IO_DISK_H
#define TALLY_IO_DISK_H

#include "io/descriptor.h"
#include "sched/job.h"

struct port;

struct disk_job {
    struct job job;
    int number;    /* of its descriptor, or -1 for work on a path */
    uint64_t name; /* see disk_name */
    bool is_change;
};

/* Stands for the last step of PATH. */
uint64_t disk_name(const char *path);

/* Makes JOB's task one that RUN does. */
void disk_job_init(struct disk_job *job, void (*run)(struct task *task));

static inline bool disk_serves(const struct descriptor *descriptor) {
    return descriptor->medium == MEDIUM_FILE && !descriptor->is_standard;
}

/* The rest are for an open PORT whose descriptor is served. If one of the next three is false, the
 * primitive returns VALUE_FAILURE. They may collect. */

/* Lets a transfer that another thread has begun end first. */
bool disk_let_pass(struct vm *vm, struct port *port);

/* Reads into the room after PORT's `end`. *RESULT is as from descriptor_read. */
bool disk_read(struct vm *vm, struct port *port, ssize_t *result);

/* Has a helper write what PORT holds. If true, whatever is left is to be written on the spot. */
bool disk_write(struct vm *vm, struct port *port);

/* Nothing below collects. */

/* Closes PORT, and has a helper write what it held and close its file, at PAYER's expense. A guest
 * that pays also waits. Only if job_is_possible. NULL, with nothing done, if PAYER has gone or
 * memory is refused. */
struct job *disk_close(struct vm *vm, struct port *port, struct custodian *payer);

/* If the running thread has waited for such a job, sets *ERROR to 0 or its errno. One that nobody
 * takes in this way counts as a lost write. */
bool disk_take_closing(struct vm *vm, int *error);

/* Blocks the whole VM until DESCRIPTOR has no transfer under way. Any descriptor will do. */
void disk_settle(struct descriptor *descriptor);

/* Lets go of DESCRIPTOR's transfer, if it has one. */
void disk_detach(struct descriptor *descriptor);

/* Blocks the whole VM until all that was handed to helpers has been written. */
void disk_settle_changes(struct vm *vm);

#endif
