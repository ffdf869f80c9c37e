/* clock.h: the clocks that programs, limits and the scheduler read, in nanoseconds.
 * They are the system's, unless a test sets TALLY_STEP_CLOCK=N. Then they are simulated: each step
 * of a program takes N nanoseconds and other work takes none, so a busy machine changes nothing. */
#ifndef TALLY_SYSTEM_CLOCK_H
#define TALLY_SYSTEM_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NANOSECONDS_PER_MILLISECOND UINT64_C(1000000)
#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

/* N, or 0 if the clocks are the system's. Only clock_init writes it. */
extern uint64_t clock_step_nanoseconds;

/* Reads the switch, the first time that it is called in a process. */
void clock_init(void);

static inline bool clock_is_simulated(void) {
    return clock_step_nanoseconds != 0;
}

uint64_t clock_read(clockid_t clock);

/* Never simulated: for waits on other OS threads. */
uint64_t clock_read_real(clockid_t clock);

/* The processor's count of cycles, at a rate that is not known. Always 0 where there is none. */
static inline uint64_t clock_ticks(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* These move simulated time on: by STEPS that the calling OS thread ran, or by a time spent idle.
 */
void clock_simulate_steps(uint64_t steps);
void clock_simulate_wait(uint64_t nanoseconds);

#endif
