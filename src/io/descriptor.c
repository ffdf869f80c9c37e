#include "io/descriptor.h"

#include "account/tree/quota.h"
#include "io/disk.h"
#include "io/state.h"
#include "sched/loop.h"
#include "vm/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int loop_events[DIRECTIONS] = {UV_READABLE, UV_WRITABLE};

struct custodian *descriptor_owner(struct vm *vm) {
    struct custodian *custodian = wait_current_custodian(vm);
    if (custodian_is_doomed(custodian))
        error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "the current custodian has been shut down");
    else if (!accounts_may_open_handle(&vm->accounts, custodian))
        error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                    "the limit on open files and sockets (handles) has been reached");
    else
        return custodian;
    return NULL;
}

struct descriptor *descriptor_new(struct vm *vm, int number, enum medium medium) {
    struct descriptor *descriptor = malloc(sizeof *descriptor);
    if (descriptor == NULL)
        return NULL;
    *descriptor =
        (struct descriptor){.vm = vm, .number = number, .polled_number = -1, .medium = medium};
    list_init(&descriptor->watched);
    list_init(&descriptor->written);
    list_append(&vm->io->descriptors, &descriptor->open);
    return descriptor;
}

void descriptor_attach(struct descriptor *descriptor, enum direction direction,
                       struct descriptor_half *half) {
    descriptor->halves[direction] = half;
    half->descriptor = descriptor;
}

static enum direction direction_of(const struct descriptor_half *half) {
    return half->descriptor->halves[DIRECTION_IN] == half ? DIRECTION_IN : DIRECTION_OUT;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch_for(struct descriptor *descriptor, int events) {
    if (events == descriptor->events)
        return;
    descriptor->events = events;
    list_remove(&descriptor->watched);
    if (events == 0) {
        uv_poll_stop(&descriptor->poll);
    } else {
        list_append(&descriptor->vm->io->watched, &descriptor->watched);
        loop_watch(&descriptor->poll, events, on_ready);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    struct descriptor *descriptor = CONTAINER_OF(poll, struct descriptor, poll);
    /* Those who are woken find out what the error was when they try again. */
    int ready = status < 0 ? descriptor->events : events & descriptor->events;
    watch_for(descriptor, descriptor->events & ~ready);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        struct descriptor_half *half = descriptor->halves[direction];
        if ((ready & loop_events[direction]) == 0)
            continue;
        if (half->when_ready != NULL)
            half->when_ready(descriptor->vm, half);
        wait_wake_all(descriptor->vm, &half->waiters);
    }
}

/* A loop takes each number only once, and the host may be polling a standard stream itself. */
static int set_up_poll(struct descriptor *descriptor) {
    uv_loop_t *loop = wait_loop(descriptor->vm);
    if (loop == NULL)
        return EMFILE;
    int number = descriptor->number;
    int flags = fcntl(number, F_GETFL);
    if (descriptor->is_standard)
        number = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (number < 0)
        return errno;
    int status =
        loop_has_room_for(number) ? uv_poll_init(loop, &descriptor->poll, number) : UV_ENOMEM;
    if (descriptor->is_standard) {
        fcntl(number, F_SETFL, flags); /* libuv has just set O_NONBLOCK */
        if (status != 0)
            close(number);
    }
    if (status == 0)
        descriptor->polled_number = number;
    return -status;
}

int descriptor_watch(struct descriptor_half *half) {
    NO_COLLECTION(&half->descriptor->vm->heap);
    struct descriptor *descriptor = half->descriptor;
    int error = descriptor->polled_number < 0 ? set_up_poll(descriptor) : 0;
    if (error == 0)
        watch_for(descriptor, descriptor->events | loop_events[direction_of(half)]);
    return error;
}

value descriptor_wait(struct vm *vm, struct descriptor_half *half) {
    int error = descriptor_watch(half);
    if (error != 0)
        return descriptor_raise(vm, half->descriptor->medium, "cannot wait", error, VALUE_ABSENT);
    return wait_on_system(vm, half->resource.object, &half->waiters);
}

struct wait_queue *descriptor_poll_input(struct descriptor_half *half) {
    if (half->descriptor == NULL || descriptor_is_ready(half->descriptor, DIRECTION_IN))
        return NULL;
    return descriptor_watch(half) == 0 ? &half->waiters : NULL;
}

void descriptor_drop_idle_watches(struct vm *vm) {
    LIST_EACH (at, &vm->io->watched) {
        struct descriptor *descriptor = CONTAINER_OF(at, struct descriptor, watched);
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            const struct descriptor_half *half = descriptor->halves[direction];
            if ((descriptor->events & loop_events[direction]) != 0 &&
                (half->waiters.first != NULL || half->when_ready != NULL))
                return;
        }
        watch_for(descriptor, 0);
    }
}

static void on_closed(uv_handle_t *poll) {
    free(CONTAINER_OF(poll, struct descriptor, poll));
}

static int release(struct descriptor *descriptor) {
    int number = descriptor->is_standard ? descriptor->polled_number : descriptor->number;
    list_remove(&descriptor->open);
    list_remove(&descriptor->written);
    quota_release(descriptor->quota);
    if (descriptor->polled_number >= 0)
        uv_close((uv_handle_t *)&descriptor->poll, on_closed);
    else
        free(descriptor);
    return number >= 0 && close(number) != 0 && errno != EINTR ? errno : 0;
}

int descriptor_detach(struct vm *vm, struct descriptor_half *half) {
    NO_COLLECTION(&vm->heap);
    struct descriptor *descriptor = half->descriptor;
    if (descriptor == NULL)
        return 0;
    disk_settle(descriptor);
    disk_detach(descriptor);
    enum direction direction = direction_of(half);
    watch_for(descriptor, descriptor->events & ~loop_events[direction]);
    descriptor->halves[direction] = NULL;
    half->descriptor = NULL;
    half->when_ready = NULL;
    custodian_remove_resource(&vm->accounts, &half->resource);
    wait_wake_all(vm, &half->waiters);
    if (descriptor->halves[DIRECTION_IN] == NULL && descriptor->halves[DIRECTION_OUT] == NULL)
        return release(descriptor);
    if (direction == DIRECTION_OUT)
        shutdown(descriptor->number, SHUT_WR);
    return 0;
}

static bool poll_within(const struct descriptor *descriptor, enum direction direction,
                        int milliseconds) {
    struct pollfd request = {descriptor->number, direction == DIRECTION_IN ? POLLIN : POLLOUT, 0};
    return poll(&request, 1, milliseconds) > 0;
}

bool descriptor_is_ready(const struct descriptor *descriptor, enum direction direction) {
    return descriptor->medium == MEDIUM_FILE || poll_within(descriptor, direction, 0);
}

void descriptor_await_room(const struct descriptor *descriptor, int milliseconds) {
    poll_within(descriptor, DIRECTION_OUT, milliseconds);
}

ssize_t descriptor_read(const struct descriptor *descriptor, void *bytes, size_t count) {
    if (descriptor->medium == MEDIUM_STREAM && !descriptor_is_ready(descriptor, DIRECTION_IN))
        return -EAGAIN;
    ssize_t result;
    do
        result = read(descriptor->number, bytes, count);
    while (result < 0 && errno == EINTR);
    return result < 0 ? -errno : result;
}

/* Signal handlers are the host's, so the signals that a write can raise are held back for this
 * thread alone, and taken off again if it does raise one. */
static ssize_t write_without_signals(int number, const void *bytes, size_t count) {
    sigset_t signals, previous;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    ssize_t result = write(number, bytes, count);
    int error = errno;
    if (result < 0 && (error == EPIPE || error == EFBIG))
        sigtimedwait(&signals, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = error;
    return result;
}

ssize_t descriptor_write(const struct descriptor *descriptor, const void *bytes, size_t count) {
    if (descriptor->medium == MEDIUM_STREAM) {
        if (!descriptor_is_ready(descriptor, DIRECTION_OUT))
            return -EAGAIN;
        count = count < PIPE_BUF ? count : PIPE_BUF; /* all the room that being ready promises */
    }
    ssize_t result;
    do
        result = descriptor->medium == MEDIUM_SOCKET
                     ? send(descriptor->number, bytes, count, MSG_NOSIGNAL)
                     : write_without_signals(descriptor->number, bytes, count);
    while (result < 0 && errno == EINTR);
    return result < 0 ? -errno : result;
}

value descriptor_raise(struct vm *vm, enum medium medium, const char *what, int number,
                       value irritant) {
    char cause[128];
    return error_raise(vm, medium == MEDIUM_SOCKET ? ERROR_NETWORK : ERROR_FILE, irritant,
                       "%s (%s)%s", what, strerror_r(number, cause, sizeof cause),
                       irritant == VALUE_ABSENT ? "" : ":");
}
