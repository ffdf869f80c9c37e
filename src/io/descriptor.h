/* descriptor.h: open files, sockets and standard streams.
 * - Reading and writing never wait for another process, and never raise a signal.
 * - A standard stream's flags are shared with other processes, so they stay as they were found.
 * - A descriptor is C memory, because libuv needs it for a while after it is closed. Each half
 *   pays for it by being DESCRIPTOR_BYTES larger than it need be. */
#ifndef TALLY_IO_DESCRIPTOR_H
#define TALLY_IO_DESCRIPTOR_H

#include "sched/wait.h"

enum medium {
    MEDIUM_FILE,   /* always ready, though it may be slow: see disk.h */
    MEDIUM_STREAM, /* a pipe or a terminal, which may be in blocking mode */
    MEDIUM_SOCKET,
};

enum direction { DIRECTION_IN, DIRECTION_OUT, DIRECTIONS };

/* The part of a pinned port or listener that uses one direction of a descriptor. */
struct descriptor_half {
    struct resource resource;
    struct wait_queue waiters;
    struct descriptor *descriptor; /* NULL once closed */
    /* If set, the descriptor is watched even with no waiters, and this is called when ready.
     */
    void (*when_ready)(struct vm *vm, struct descriptor_half *half);
};

struct descriptor {
    uv_poll_t poll;
    struct vm *vm;
    struct link open, watched, written;
    struct descriptor_half *halves[DIRECTIONS];
    struct custodian *writer;       /* has its output port, even while a shutdown closes that */
    struct quota *quota;            /* held for a file that a guest opened to write, or NULL */
    struct disk_transfer *transfer; /* a file's, or NULL: see disk.h */
    uint64_t name;                  /* a file's, from disk_name */
    int number;
    int polled_number; /* -1 until `poll` is set up; a duplicate for a standard stream */
    int events;        /* being watched for */
    enum medium medium;
    bool is_standard; /* the host's, and never closed */
};

/* With enough over for the job that closes it: see disk_close. */
#define DESCRIPTOR_BYTES (sizeof(struct descriptor) + 48)

/* What asking the system for something counts as, in the units of vm_count_work. */
#define SYSTEM_CALL_WORK 1024

/* The custodian that may take one more handle, or NULL with an error raised. */
struct custodian *descriptor_owner(struct vm *vm);

/* Takes charge of NUMBER. NULL if the system refuses memory; NUMBER is then still the caller's. */
struct descriptor *descriptor_new(struct vm *vm, int number, enum medium medium);

void descriptor_attach(struct descriptor *descriptor, enum direction direction,
                       struct descriptor_half *half);

/* Takes HALF from its descriptor and its custodian, and wakes its waiters. The descriptor is
 * closed with its last half. Returns 0 or an errno. Does not allocate. */
int descriptor_detach(struct vm *vm, struct descriptor_half *half);

/* These return a count of bytes or a negated errno, which is -EAGAIN if they would have to wait. */
ssize_t descriptor_read(const struct descriptor *descriptor, void *bytes, size_t count);
ssize_t descriptor_write(const struct descriptor *descriptor, const void *bytes, size_t count);

bool descriptor_is_ready(const struct descriptor *descriptor, enum direction direction);

/* Blocks the whole VM until DESCRIPTOR can be written, or for MILLISECONDS unless that is -1. */
void descriptor_await_room(const struct descriptor *descriptor, int milliseconds);

/* Has HALF's waiters woken when it is ready. Returns 0 or an errno. Does not collect. */
int descriptor_watch(struct descriptor_half *half);

/* Parks the running thread until HALF is ready. The primitive returns the result. */
value descriptor_wait(struct vm *vm, struct descriptor_half *half);

/* For `sync`: NULL if HALF can be read or is closed, else the queue to wait on. */
struct wait_queue *descriptor_poll_input(struct descriptor_half *half);

/* Afterwards the loop polls nothing, or at least one descriptor that someone is waiting for. */
void descriptor_drop_idle_watches(struct vm *vm);

/* Raises an error that describes the errno NUMBER. IRRITANT may be VALUE_ABSENT. */
value descriptor_raise(struct vm *vm, enum medium medium, const char *what, int number,
                       value irritant);

#endif
