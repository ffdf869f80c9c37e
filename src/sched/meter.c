#include "sched/meter.h"

#include "system/size.h"

#define CORRECTION_NANOSECONDS (NANOSECONDS_PER_MILLISECOND / 2)
/* About 40 microseconds. However wrong the ticks are, the clock is read again after so many. */
#define TRUSTED_TICKS (UINT64_C(1) << 17)
/* A reading that takes longer was interrupted, or else the system itself distrusts the ticks. */
#define MOST_READING_TICKS 512
/* The rate is lowered by this part, and two in a row must agree to within it. */
#define RATE_MARGIN_PART 256

/* Takes the rate from the latest reading and the last one that was used so. */
static void calibrate(struct meter *meter) {
    uint64_t before = meter->rate, ticks = meter->ticks_when_read;
    double rate = ticks > meter->ticks_when_calibrated
                      ? (double)(meter->read_at - meter->calibrated_at) /
                            (double)(ticks - meter->ticks_when_calibrated)
                      : 0;
    meter->rate = rate < 2 ? (uint64_t)(rate * 0x1p32) : 0;
    meter->rate -= meter->rate / RATE_MARGIN_PART;
    uint64_t change = size_max(before, meter->rate) - size_min(before, meter->rate);
    meter->trusted_ticks = change < before / RATE_MARGIN_PART ? TRUSTED_TICKS : 0;
    meter->calibrated_at = meter->read_at;
    meter->ticks_when_calibrated = ticks;
}

uint64_t meter_lap_by_clock(struct meter *meter, uint64_t ticks) {
    uint64_t now = size_max(clock_read(CLOCK_MONOTONIC), meter->now);
    uint64_t lap = now - meter->now;
    meter->now = meter->read_at = now;
    meter->ticks_when_read = clock_ticks();
    if (now - meter->corrected_at < CORRECTION_NANOSECONDS)
        return lap;
    if (meter->ticks_when_read - ticks < MOST_READING_TICKS && !clock_is_simulated())
        calibrate(meter);
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t lost = size_sub_saturating(now - meter->corrected_at, cpu - meter->cpu_when_corrected);
    meter->corrected_at = now;
    meter->cpu_when_corrected = cpu;
    return size_sub_saturating(lap, lost);
}
