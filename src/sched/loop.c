#include "sched/loop.h"

#include "object/list.h"
#include "sched/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Being woken takes about as long as this spin, so it stands in for a shorter sleep, and is tried
 * after each sleep that was brief. */
#define SPIN_NANOSECONDS 20000
#define BRIEF_NANOSECONDS 100000
#define SHORT_SLEEP_NANOSECONDS 2000000

enum { STATE_QUIET, STATE_WOKEN, STATE_ASLEEP };

/* A process's first loop also opens a pipe for all of them, and libuv aborts if that is refused. */
#define FIRST_LOOP_DESCRIPTORS 2
#define MOST_DESCRIPTORS (STDERR_FILENO + 1 + 6 + FIRST_LOOP_DESCRIPTORS)

/* So that two VMs do not count on the same spare descriptors. */
static pthread_mutex_t opening_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_opened_any;

/* An epoll instance, a pipe and an eventfd; and from 1.45, up to two io_uring rings. */
unsigned loop_descriptors(void) {
    return uv_version() >= 0x012d00 ? 6 : 4;
}

/* libuv's table has a pointer for each number, doubles, and aborts if it cannot. What is freed here
 * stays with this thread's arena, being too large for malloc's caches and too small to unmap. */
bool loop_has_room_for(int number) {
    void *volatile room = malloc(4096 + 2 * sizeof(void *) * (size_t)number);
    bool has_room = room != NULL;
    free(room);
    return has_room;
}

/* Sees first that all that libuv will ask for can be had. The number of a closed standard stream is
 * kept from it, as it would abort on closing that. */
static bool init_with_care(uv_loop_t *uv) {
    int numbers[MOST_DESCRIPTORS], number = 0;
    size_t count = 0, lacking = loop_descriptors() + (has_opened_any ? 0 : FIRST_LOOP_DESCRIPTORS);
    while (lacking > 0 && count < MOST_DESCRIPTORS &&
           (number = open("/", O_PATH | O_CLOEXEC)) >= 0) {
        numbers[count++] = number;
        lacking -= number > STDERR_FILENO;
    }
    while (count > 0 && numbers[count - 1] > STDERR_FILENO)
        close(numbers[--count]);
    bool is_open = lacking == 0 && loop_has_room_for(number) && uv_loop_init(uv) == 0;
    while (count > 0)
        close(numbers[--count]);
    has_opened_any |= is_open;
    return is_open;
}

void loop_prepare_process(void) {
    uv_loop_t uv;
    pthread_mutex_lock(&opening_lock);
    if (!has_opened_any && init_with_care(&uv))
        uv_loop_close(&uv);
    pthread_mutex_unlock(&opening_lock);
}

bool loop_open(struct loop *loop) {
    if (loop->is_open)
        return true;
    pthread_mutex_lock(&opening_lock);
    bool is_made = init_with_care(&loop->uv);
    pthread_mutex_unlock(&opening_lock);
    if (!is_made)
        return false;
    if (uv_async_init(&loop->uv, &loop->bell, NULL) != 0) {
        uv_loop_close(&loop->uv);
        return false;
    }
    uv_unref((uv_handle_t *)&loop->bell);
    uv_timer_init(&loop->uv, &loop->alarm);
    loop->is_open = true;
    return true;
}

static void close_handle(uv_handle_t *handle, __attribute__((unused)) void *context) {
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void loop_close(struct loop *loop) {
    if (!atomic_exchange(&loop->is_open, false))
        return;
    uv_walk(&loop->uv, close_handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
}

bool loop_is_alive(const struct loop *loop) {
    return loop->is_open && uv_loop_alive(&loop->uv);
}

void loop_watch(uv_poll_t *poll, int events, uv_poll_cb callback) {
    CONTAINER_OF(poll->loop, struct loop, uv)->has_new_watch = true;
    uv_poll_start(poll, events, callback);
}

void loop_poll(struct loop *loop) {
    if (loop_is_alive(loop))
        uv_run(&loop->uv, UV_RUN_NOWAIT);
}

void loop_drain(struct loop *loop) {
    if (!loop->is_open)
        return;
    loop->has_new_watch = false;
    uv_ref((uv_handle_t *)&loop->bell);
    uv_run(&loop->uv, UV_RUN_NOWAIT);
    uv_unref((uv_handle_t *)&loop->bell);
}

bool loop_is_behind(const struct loop *loop) {
    return loop_is_alive(loop) && (loop->has_new_watch || uv_backend_timeout(&loop->uv) == 0);
}

/* libuv may run timers before it polls, and would then block although the alarm has gone off. */
static void on_alarm(uv_timer_t *alarm) {
    uv_stop(alarm->loop);
}

static void run_once(struct loop *loop, uint64_t nanoseconds) {
    if (nanoseconds != UINT64_MAX) {
        uv_update_time(&loop->uv);
        uv_timer_start(&loop->alarm, on_alarm, nanoseconds / NANOSECONDS_PER_MILLISECOND + 1, 0);
    }
    uv_run(&loop->uv, UV_RUN_ONCE);
    uv_timer_stop(&loop->alarm);
}

static void sleep_unless_woken(struct loop *loop, uint64_t nanoseconds) {
    struct timespec time = {(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                            (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
    if (atomic_compare_exchange_strong(&loop->state, &(int){STATE_QUIET}, STATE_ASLEEP))
        syscall(SYS_futex, &loop->state, FUTEX_WAIT_PRIVATE, STATE_ASLEEP,
                nanoseconds != UINT64_MAX ? &time : NULL);
}

/* The kernel lets a timer be 50 microseconds late, which is much of a short sleep. The OS thread is
 * the host's, so it gets its setting back. */
static void sleep_punctually(struct loop *loop, uint64_t nanoseconds) {
    if (nanoseconds < SPIN_NANOSECONDS) {
        uint64_t end = clock_read_real(CLOCK_MONOTONIC) + nanoseconds;
        while (loop->state != STATE_WOKEN && clock_read_real(CLOCK_MONOTONIC) < end) {
        }
        return;
    }
    int slack = nanoseconds < SHORT_SLEEP_NANOSECONDS ? prctl(PR_GET_TIMERSLACK) : 0;
    if (slack > 1)
        prctl(PR_SET_TIMERSLACK, 1UL);
    sleep_unless_woken(loop, nanoseconds);
    if (slack > 1)
        prctl(PR_SET_TIMERSLACK, (unsigned long)slack);
}

/* Yielding, as whoever is to wake may be waiting for this very core. */
static void spin_then_sleep(struct loop *loop, uint64_t nanoseconds) {
    uint64_t start = clock_read_real(CLOCK_MONOTONIC);
    while (loop->was_brief && loop->state != STATE_WOKEN &&
           clock_read_real(CLOCK_MONOTONIC) - start < SPIN_NANOSECONDS)
        sched_yield();
    sleep_unless_woken(loop, nanoseconds);
    loop->was_brief =
        loop->state == STATE_WOKEN && clock_read_real(CLOCK_MONOTONIC) - start < BRIEF_NANOSECONDS;
}

static void block(struct loop *loop, uint64_t nanoseconds, bool spins) {
    if (!loop_is_alive(loop))
        (spins ? spin_then_sleep : sleep_punctually)(loop, nanoseconds);
    else if (loop->state != STATE_WOKEN)
        run_once(loop, nanoseconds);
    loop->state = STATE_QUIET;
}

/* Simulated time jumps to the end of a wait that only a timer can end. A wait for I/O or for an
 * isolate takes the time that it really takes. */
static void block_simulated(struct loop *loop, uint64_t nanoseconds, bool spins) {
    if (nanoseconds != UINT64_MAX && !spins && !loop_is_alive(loop)) {
        if (atomic_exchange(&loop->state, STATE_QUIET) != STATE_WOKEN)
            clock_simulate_wait(nanoseconds);
        return;
    }
    uint64_t start = clock_read_real(CLOCK_MONOTONIC);
    block(loop, nanoseconds, spins);
    uint64_t waited = clock_read_real(CLOCK_MONOTONIC) - start;
    clock_simulate_wait(waited < nanoseconds ? waited : nanoseconds);
}

void loop_block(struct loop *loop, uint64_t nanoseconds, bool spins) {
    (clock_is_simulated() ? block_simulated : block)(loop, nanoseconds, spins);
}

void loop_nap(struct loop *loop, uint64_t nanoseconds) {
    sleep_unless_woken(loop, nanoseconds);
    loop->state = STATE_QUIET;
}

void loop_wake(struct loop *loop) {
    int saved_errno = errno;
    if (atomic_exchange(&loop->state, STATE_WOKEN) == STATE_ASLEEP)
        syscall(SYS_futex, &loop->state, FUTEX_WAKE_PRIVATE, 1);
    else if (loop->is_open)
        uv_async_send(&loop->bell);
    errno = saved_errno;
}
