/* meter.h: measures the CPU time of slices.
 * The monotonic clock is cheap, but runs on while the process is descheduled or blocked. The CPU
 * clock does not, but costs a system call. So the first is read at every slice, and corrected by
 * the second now and then. A slice that lost much time is long enough to be corrected itself.
 * Even so, two readings would be a third of a short call. So for some microseconds after each, the
 * time is worked out from the processor's ticks, at a rate that leaves it a little behind. */
#ifndef TALLY_SCHED_METER_H
#define TALLY_SCHED_METER_H

#include "system/clock.h"

struct meter {
    uint64_t now; /* the monotonic clock, as last read or worked out */
    uint64_t read_at, ticks_when_read;
    uint64_t trusted_ticks; /* after that reading; 0 unless their rate is steady */
    uint64_t rate;          /* nanoseconds for each tick, times 2^32 */
    uint64_t calibrated_at, ticks_when_calibrated;
    uint64_t corrected_at, cpu_when_corrected;
};

uint64_t meter_lap_by_clock(struct meter *meter, uint64_t ticks);

/* The CPU time since the last lap. Ignore it to leave that time unbilled. */
static inline uint64_t meter_lap(struct meter *meter) {
    uint64_t ticks = clock_ticks(), passed = ticks - meter->ticks_when_read;
    uint64_t before = meter->now, now = meter->read_at + (passed * meter->rate >> 32);
    if (passed >= meter->trusted_ticks || now < before)
        return meter_lap_by_clock(meter, ticks);
    meter->now = now;
    return now - before;
}

#endif
