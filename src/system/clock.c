#include "system/clock.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

uint64_t clock_step_nanoseconds;

/* Simulated time starts from the real time, and is one for the process, as the system's is. */
static uint64_t monotonic_origin, realtime_origin;
static _Atomic uint64_t elapsed, process_cpu;
static _Thread_local uint64_t thread_cpu;

static void read_switch(void) {
    const char *text = getenv("TALLY_STEP_CLOCK");
    if (text == NULL)
        return;
    monotonic_origin = clock_read_real(CLOCK_MONOTONIC);
    realtime_origin = clock_read_real(CLOCK_REALTIME);
    clock_step_nanoseconds = strtoull(text, NULL, 10);
}

void clock_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_switch);
}

uint64_t clock_read_real(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t clock_read(clockid_t clock) {
    if (!clock_is_simulated())
        return clock_read_real(clock);
    switch (clock) {
    case CLOCK_THREAD_CPUTIME_ID:
        return thread_cpu;
    case CLOCK_PROCESS_CPUTIME_ID:
        return process_cpu;
    case CLOCK_REALTIME:
        return realtime_origin + elapsed;
    default:
        assert(clock == CLOCK_MONOTONIC);
        return monotonic_origin + elapsed;
    }
}

void clock_simulate_steps(uint64_t steps) {
    uint64_t nanoseconds = steps * clock_step_nanoseconds;
    thread_cpu += nanoseconds;
    process_cpu += nanoseconds;
    elapsed += nanoseconds;
}

void clock_simulate_wait(uint64_t nanoseconds) {
    elapsed += nanoseconds;
}
