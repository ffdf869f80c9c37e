#include "sched/meter.h"

#define CORRECTION_NANOSECONDS (NANOSECONDS_PER_MILLISECOND / 2)

static uint64_t less_or_zero(uint64_t amount, uint64_t taken) {
    return amount > taken ? amount - taken : 0;
}

uint64_t meter_lap(struct meter *meter) {
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    uint64_t lap = now - meter->now;
    meter->now = now;
    if (now - meter->corrected_at < CORRECTION_NANOSECONDS)
        return lap;
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t lost = less_or_zero(now - meter->corrected_at, cpu - meter->cpu_when_corrected);
    meter->corrected_at = now;
    meter->cpu_when_corrected = cpu;
    return less_or_zero(lap, lost);
}
