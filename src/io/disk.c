#include "io/disk.h"

#include "io/port.h"
#include "io/state.h"
#include "object/splitmix.h"
#include "system/size.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

struct disk_transfer {
    struct disk_job disk;
    struct descriptor *descriptor; /* NULL once that has let go of it */
    uint8_t *bytes;
    size_t count, taken;
    /* Of output: its writer's guest, and its ancestor next to the root; or #f. They hear of a
     * failure even if they have been shut down by then. */
    value owners[2];
    struct kept_values kept;
    int error;
};

_Static_assert(sizeof(struct disk_transfer) <= DESCRIPTOR_BYTES, "a closed port has room for one");

static bool is_obstacle(const struct task *earlier_task, const struct task *task) {
    const struct disk_job *earlier = CONTAINER_OF(earlier_task, struct disk_job, job.task);
    const struct disk_job *job = CONTAINER_OF(task, struct disk_job, job.task);
    return job->number >= 0 ? earlier->number == job->number
                            : earlier->is_change && earlier->name == job->name;
}

static struct helper_pool pool = {.stack_bytes = 256 * KIB, .is_obstacle = is_obstacle};

uint64_t disk_name(const char *path) {
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    uint64_t hash = 0;
    for (; end > 0 && path[end - 1] != '/'; end--)
        hash = splitmix_next(&(uint64_t){hash + (uint8_t)path[end - 1]});
    return hash;
}

void disk_job_init(struct disk_job *job, void (*run)(struct task *task)) {
    job->job.task = (struct task){.pool = &pool, .run = run};
}

/* ---- On a helper ---- */

static struct disk_transfer *transfer_of(const struct task *task) {
    return CONTAINER_OF(task, struct disk_transfer, disk.job.task);
}

static void run_read(struct task *task) {
    struct disk_transfer *transfer = transfer_of(task);
    struct descriptor file = {.number = transfer->disk.number, .medium = MEDIUM_FILE};
    ssize_t result = descriptor_read(&file, transfer->bytes, transfer->count);
    transfer->count = result > 0 ? (size_t)result : 0;
    transfer->error = result < 0 ? (int)-result : 0;
}

static void run_write(struct task *task) {
    struct disk_transfer *transfer = transfer_of(task);
    struct descriptor file = {.number = transfer->disk.number, .medium = MEDIUM_FILE};
    while (transfer->taken < transfer->count && transfer->error == 0) {
        ssize_t result = descriptor_write(&file, transfer->bytes + transfer->taken,
                                          transfer->count - transfer->taken);
        if (result >= 0)
            transfer->taken += (size_t)result;
        else
            transfer->error = (int)-result;
    }
}

static void run_close(struct task *task) {
    struct disk_transfer *transfer = transfer_of(task);
    run_write(task);
    if (close(transfer->disk.number) != 0 && errno != EINTR && transfer->error == 0)
        transfer->error = errno;
}

/* ---- Reading and writing ---- */

void disk_detach(struct descriptor *descriptor) {
    struct disk_transfer *transfer = descriptor->transfer;
    if (transfer == NULL)
        return;
    descriptor->transfer = NULL;
    transfer->descriptor = NULL;
    job_drop(&transfer->disk.job);
}

static void finish(struct vm *vm, struct job *job) {
    struct disk_transfer *transfer = transfer_of(&job->task);
    struct descriptor *descriptor = transfer->descriptor;
    if (descriptor == NULL)
        return;
    enum direction direction = transfer->disk.is_change ? DIRECTION_OUT : DIRECTION_IN;
    struct port *port = CONTAINER_OF(descriptor->halves[direction], struct port, half);
    wait_wake_all(vm, &port->half.waiters);
    if (direction == DIRECTION_OUT && transfer->error != 0) {
        port->error = transfer->error;
        port->room = 0;
        transfer->error = 0;
    }
    if (direction == DIRECTION_OUT || !job->task.has_run)
        disk_detach(descriptor);
}

static void keep_owners(struct heap *heap, struct disk_transfer *transfer,
                        const struct custodian *writer) {
    const struct custodian *guest = custodian_guest(writer);
    while (writer->parent != NULL && writer->parent->parent != NULL)
        writer = writer->parent;
    transfer->owners[0] = guest != NULL ? object_value(guest) : VALUE_FALSE;
    transfer->owners[1] = object_value(writer);
    heap_keep(heap, &transfer->kept, transfer->owners, COUNT_OF(transfer->owners));
}

static void note_loss(const struct disk_transfer *transfer) {
    const struct job *job = &transfer->disk.job;
    port_note_lost_write(job->vm, job->payer, transfer->error);
    for (size_t i = 0; i < COUNT_OF(transfer->owners); i++)
        if (transfer->owners[i] != VALUE_FALSE)
            port_note_lost_write(job->vm, as_custodian(transfer->owners[i]), transfer->error);
}

static void release(struct job *job) {
    struct disk_transfer *transfer = transfer_of(&job->task);
    if (transfer->disk.is_change) {
        list_remove(&transfer->kept.link);
        if (job->vm->io != NULL)
            note_loss(transfer);
    }
    free(transfer->bytes);
}

static const struct job_kind transfer_kind = {.finish = finish, .release = release};
static const struct job_kind closing_kind = {.release = release};

/* Sets TRANSFER up for COUNT bytes, which for output are those that PORT holds. False if the system
 * refuses memory. */
static bool prepare(struct disk_transfer *transfer, const struct port *port,
                    void (*run)(struct task *task), size_t count) {
    const struct descriptor *descriptor = port->half.descriptor;
    bool is_output = (port->flags & PORT_OUTPUT) != 0;
    transfer->bytes = count != 0 ? malloc(count) : NULL;
    if (count != 0 && transfer->bytes == NULL)
        return false;
    if (count != 0 && is_output)
        memcpy(transfer->bytes, port_bytes(port) + port->start, count);
    transfer->count = count;
    disk_job_init(&transfer->disk, run);
    transfer->disk.number = descriptor->number;
    transfer->disk.name = descriptor->name;
    transfer->disk.is_change = is_output;
    return true;
}

/* Has the thread wait for a new transfer of COUNT bytes, unless that is to be done on the spot. */
static bool begin(struct vm *vm, struct port *port, void (*run)(struct task *task), size_t count) {
    if (!job_is_worthwhile(vm))
        return true;
    struct job *job = job_new(vm, sizeof(struct disk_transfer));
    if (job == NULL)
        return false;
    struct disk_transfer *transfer = transfer_of(&job->task);
    if (!prepare(transfer, port, run, count) ||
        !job_start(vm, job, &transfer_kind, vm->accounts.running, count)) {
        free(transfer->bytes);
        return true;
    }
    if (transfer->disk.is_change) {
        port->start = port->end = 0;
        keep_owners(&vm->heap, transfer, port->half.descriptor->writer);
    }
    transfer->descriptor = port->half.descriptor;
    transfer->descriptor->transfer = transfer;
    job_retain(job);
    job_await(vm, job);
    return false;
}

void disk_settle(struct descriptor *descriptor) {
    if (descriptor->transfer != NULL)
        job_settle(&descriptor->transfer->disk.job);
}

bool disk_let_pass(struct vm *vm, struct port *port) {
    const struct disk_transfer *transfer = port->half.descriptor->transfer;
    if (transfer != NULL && !transfer->disk.job.is_done && job_is_worthwhile(vm)) {
        wait_on_system(vm, object_value(port), &port->half.waiters);
        return false;
    }
    disk_settle(port->half.descriptor);
    return true;
}

/* Reads just what descriptor_read would, if the system has all of that in memory. Otherwise this
 * consumes nothing, and is negative. */
static ssize_t read_cached(int number, void *bytes, size_t count) {
#if defined RWF_NOWAIT && defined AT_STATX_DONT_SYNC
    off_t start = lseek(number, 0, SEEK_CUR);
    ssize_t result =
        start >= 0 ? preadv2(number, &(struct iovec){bytes, count}, 1, start, RWF_NOWAIT) : -1;
    struct statx about;
    bool is_whole =
        result >= 0 &&
        ((size_t)result == count ||
         (statx(number, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE, &about) == 0 &&
          about.stx_size != 0 && about.stx_size == (uint64_t)(start + result)));
    return is_whole && (result == 0 || lseek(number, result, SEEK_CUR) >= 0) ? result : -1;
#else
    (void)number, (void)bytes, (void)count;
    return -1;
#endif
}

bool disk_read(struct vm *vm, struct port *port, ssize_t *result) {
    struct descriptor *descriptor = port->half.descriptor;
    size_t count = size_min(port_capacity(port) - port->end, PORT_PIECE_BYTES);
    if (!disk_let_pass(vm, port))
        return false;
    if (descriptor->transfer == NULL && job_is_worthwhile(vm)) {
        *result = read_cached(descriptor->number, port_bytes(port) + port->end, count);
        if (*result >= 0)
            return true;
        if (!begin(vm, port, run_read, count))
            return false;
    }
    uint8_t *room = port_bytes(port) + port->end;
    struct disk_transfer *transfer = descriptor->transfer;
    if (transfer == NULL) {
        *result = descriptor_read(descriptor, room, count);
        return true;
    }
    count = size_min(count, transfer->count - transfer->taken);
    memcpy(room, transfer->bytes + transfer->taken, count);
    transfer->taken += count;
    *result = transfer->error != 0 ? -transfer->error : (ssize_t)count;
    if (transfer->taken == transfer->count)
        disk_detach(descriptor);
    return true;
}

bool disk_write(struct vm *vm, struct port *port) {
    return disk_let_pass(vm, port) && (port_held_bytes(port) == 0 || port->error != 0 ||
                                       begin(vm, port, run_write, port_held_bytes(port)));
}

static bool is_change(const struct job *job) {
    return job->task.pool == &pool && CONTAINER_OF(job, struct disk_job, job)->is_change;
}

void disk_settle_changes(struct vm *vm) {
    jobs_settle(vm, is_change);
}

/* ---- Closing ---- */

/* A shutdown cannot allocate, so the job takes the room by which PORT has paid for its descriptor.
 */
struct job *disk_close(struct vm *vm, struct port *port, struct custodian *payer) {
    NO_COLLECTION(&vm->heap);
    struct descriptor *descriptor = port->half.descriptor;
    struct disk_transfer *closing = (struct disk_transfer *)(port + 1);
    bool has_output = (port->flags & PORT_OUTPUT) != 0 && port->error == 0;
    if (payer == NULL || payer->is_shut_down ||
        !prepare(closing, port, run_close, has_output ? port_held_bytes(port) : 0))
        return NULL;
    closing->error = port->error;
    if (closing->disk.is_change)
        keep_owners(&vm->heap, closing, descriptor->writer);
    disk_detach(descriptor);
    descriptor->number = -1;
    port_close(vm, port);
    struct job *job = &closing->disk.job;
    job->resource.object = object_value(port);
    job_start_anyhow(vm, job, &closing_kind, payer, closing->count);
    job_hold_guest(job);
    return job;
}

bool disk_take_closing(struct vm *vm, int *error) {
    struct job *job = job_awaited(vm, &closing_kind);
    if (job == NULL)
        return false;
    *error = transfer_of(&job->task)->error;
    transfer_of(&job->task)->error = 0;
    job_forget(job->thread);
    return true;
}
