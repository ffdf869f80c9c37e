/* clock.c: the clocks of (scheme time) and (tally base). */
#include "system/clock.h"
#include "builtins/arguments.h"
#include "data/construct.h"

#define JIFFIES_PER_SECOND 1000000

PRIMITIVE(prim_current_second, "current-second", ARITY(0, 0), CAP_NONE,
          "(current-second) The seconds since 1970 began in UTC, as an inexact number.") {
    return flonum_new(&vm->heap, (double)clock_read(CLOCK_REALTIME) / 1e9);
}

PRIMITIVE(prim_time_zone, "%time-zone", ARITY(2, 2), CAP_NONE,
          "(%time-zone seconds part) The local zone's offset, daylight saving or name at a time.") {
    EXPECT_INDEX(args[1], 3);
    struct tm local;
    time_t seconds = is_fixnum(args[0]) ? (time_t)fixnum_value(args[0]) : 0;
    if (!is_fixnum(args[0]) || localtime_r(&seconds, &local) == NULL)
        return VALUE_FALSE;
    switch (index_value(args[1])) {
    case 0:
        return fixnum_of(local.tm_gmtoff);
    case 1:
        return boolean_of(local.tm_isdst > 0);
    default:
        return string_from_c(&vm->heap, local.tm_zone);
    }
}

PRIMITIVE(prim_current_jiffy, "current-jiffy", ARITY(0, 0), CAP_NONE,
          "(current-jiffy) A count of jiffies that never goes back, from an arbitrary start.") {
    return fixnum_of(
        (int64_t)(clock_read(CLOCK_MONOTONIC) / (NANOSECONDS_PER_SECOND / JIFFIES_PER_SECOND)));
}

PRIMITIVE(prim_jiffies_per_second, "jiffies-per-second", ARITY(0, 0), CAP_NONE,
          "(jiffies-per-second) The number of jiffies in a second.") {
    return fixnum_of(JIFFIES_PER_SECOND);
}

PRIMITIVE(prim_current_inexact_milliseconds, "current-inexact-milliseconds", ARITY(0, 0), CAP_NONE,
          "(current-inexact-milliseconds) The milliseconds since 1970 began, with a fraction.") {
    return flonum_new(&vm->heap, (double)clock_read(CLOCK_REALTIME) / 1e6);
}

PRIMITIVE(prim_current_process_milliseconds, "current-process-milliseconds", ARITY(0, 0), CAP_NONE,
          "(current-process-milliseconds) The processor time that the process has used.") {
    return fixnum_of((int64_t)(clock_read(CLOCK_PROCESS_CPUTIME_ID) / NANOSECONDS_PER_MILLISECOND));
}
