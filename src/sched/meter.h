/* meter.h: measures the CPU time of slices.
 * The monotonic clock is cheap, but runs on while the process is descheduled or blocked. The CPU
 * clock does not, but costs a system call. So the first is read at every slice, and corrected by
 * the second now and then. A slice that lost much time is long enough to be corrected itself. */
#ifndef TALLY_SCHED_METER_H
#define TALLY_SCHED_METER_H

#include "system/clock.h"

struct meter {
    uint64_t now; /* the monotonic clock, as last read */
    uint64_t corrected_at, cpu_when_corrected;
};

/* The CPU time since the last lap. Ignore it to leave that time unbilled. */
uint64_t meter_lap(struct meter *meter);

#endif
