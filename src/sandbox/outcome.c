#include "sandbox/outcome.h"

#include "system/size.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

struct outcome outcome_of_shutdown(struct stop_reason reason) {
    assert(reason.reason != SHUTDOWN_NONE && reason.reason != SHUTDOWN_PARENT);
    if (reason.reason == SHUTDOWN_EXIT)
        return outcome_of(OUTCOME_EXITED, fixnum_of((int64_t)reason.fired_at));
    if (reason.reason == SHUTDOWN_REQUESTED)
        return outcome_of(OUTCOME_SHUT_DOWN, VALUE_FALSE);
    return (struct outcome){OUTCOME_LIMIT, VALUE_FALSE, .limit = reason};
}

struct outcome outcome_of_stop(struct stop_reason reason, const struct stop_notes *notes) {
    struct outcome outcome = outcome_of_shutdown(reason);
    if (shutdown_is_for_holding(reason.reason))
        outcome.census = notes->census;
    if (shutdown_is_by_limit(reason.reason))
        outcome.where = notes->where;
    return outcome;
}

enum { FIELD_KIND, FIELD_PAYLOAD, FIELD_COUNT };

/* The payload of a limit's outcome is a bytevector of this, and then of any whereabouts. */
struct packed_limit {
    struct stop_reason reason;
    struct census census;
};

static value pack_limit(struct heap *heap, struct outcome outcome) {
    struct {
        struct packed_limit limit;
        char where[WHEREABOUTS_MOST_BYTES];
    } packed = {.limit = {outcome.limit, outcome.census}};
    size_t bytes = sizeof packed.limit;
    if (outcome.where != NULL) {
        memcpy(packed.where, outcome.where, outcome.where->bytes);
        bytes += outcome.where->bytes;
    }
    value payload = object_new(heap, TYPE_BYTEVECTOR, bytes);
    if (!is_failure(payload))
        memcpy(as_bytevector(payload)->bytes, &packed, bytes);
    return payload;
}

value outcome_to_value(struct heap *heap, struct outcome outcome) {
    value fields[FIELD_COUNT] = {
        [FIELD_KIND] = fixnum_of(outcome.kind),
        [FIELD_PAYLOAD] =
            outcome.kind == OUTCOME_LIMIT ? pack_limit(heap, outcome) : outcome.payload,
    };
    return object_from(heap, TYPE_VECTOR, fields, FIELD_COUNT);
}

struct outcome outcome_from_value(value v) {
    assert(has_tag(v, TAG_VECTOR) && object_length(v) == FIELD_COUNT);
    const value *fields = as_vector(v)->items;
    enum outcome_kind kind = (enum outcome_kind)fixnum_value(fields[FIELD_KIND]);
    if (kind != OUTCOME_LIMIT)
        return outcome_of(kind, fields[FIELD_PAYLOAD]);
    const struct packed_limit *limit = (const void *)as_bytevector(fields[FIELD_PAYLOAD])->bytes;
    bool has_where = object_length(fields[FIELD_PAYLOAD]) > sizeof *limit;
    return (struct outcome){kind, VALUE_FALSE, limit->reason, limit->census,
                            has_where ? (const void *)(limit + 1) : NULL};
}

__attribute__((format(printf, 1, 2))) static struct outcome_text text_of(const char *format, ...) {
    struct outcome_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* AMOUNT to at most DECIMALS places, then UNIT. The point of %f would follow the host's locale. */
static struct outcome_text figure_of(double amount, int decimals, const char *unit) {
    uint64_t scale = (uint64_t)pow(10, decimals);
    uint64_t scaled = (uint64_t)llrint(amount * (double)scale);
    for (; decimals > 0 && scaled % 10 == 0; decimals--)
        scaled /= 10, scale /= 10;
    return decimals == 0 ? text_of("%" PRIu64 " %s", scaled, unit)
                         : text_of("%" PRIu64 ".%0*" PRIu64 " %s", scaled / scale, decimals,
                                   scaled % scale, unit);
}

struct outcome_text outcome_describe_size(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && bytes >> 10 * (unit + 1) != 0)
        unit++;
    return figure_of((double)bytes / (double)((uint64_t)1 << 10 * unit), 1, units[unit]);
}

static struct outcome_text describe_limit(struct stop_reason fired) {
    struct outcome_text limit = outcome_describe_size(fired.fired_limit);
    struct outcome_text held = outcome_describe_size(fired.fired_at);
    struct outcome_text seconds = figure_of((double)fired.fired_limit / 1e9, 3, "s");
    switch (fired.reason) {
    case SHUTDOWN_MEMORY_LIMIT:
        return text_of("stopped by the memory limit of %s, holding %s", limit.text, held.text);
    case SHUTDOWN_MEMORY_REQUIREMENT:
        return text_of("stopped to keep %s of memory available", limit.text);
    case SHUTDOWN_HEAP_LIMIT:
        return text_of("stopped by the heap limit of %s, holding %s of memory", limit.text,
                       held.text);
    case SHUTDOWN_EVICTED:
        return text_of("evicted from a pool of %s, holding %s of memory", limit.text, held.text);
    case SHUTDOWN_CPU_LIMIT:
        return text_of("stopped by the cpu limit of %s, after %s", seconds.text,
                       figure_of((double)fired.fired_at / 1e9, 3, "s").text);
    case SHUTDOWN_TIME_LIMIT:
        return text_of("stopped by the time limit of %s", seconds.text);
    case SHUTDOWN_STEP_LIMIT:
        return text_of("stopped by the limit of %" PRIu64 " steps, after %" PRIu64,
                       fired.fired_limit, fired.fired_at);
    default:
        assert(fired.reason == SHUTDOWN_OUTPUT_LIMIT);
        return text_of("stopped by the output limit of %s", limit.text);
    }
}

/* Adds the likes of " (vector 90%, pair 10%)" to MESSAGE. */
static struct outcome_text add_census(struct outcome_text message, struct census census) {
    for (size_t i = 0; i < CENSUS_TYPES && census.percents[i] != 0; i++)
        message = text_of("%s%s%s %d%%", message.text, i == 0 ? " (" : ", ",
                          object_layouts[census.types[i]].name, census.percents[i]);
    return census.percents[0] != 0 ? text_of("%s)", message.text) : message;
}

_Static_assert(SCHEDULER_MOST_NESTING == 100, "a message gives the figure");

/* What a subject lacks is worded as for a program. */
static const char *const messages[SUBJECT_COUNT][OUTCOME_KIND_COUNT] = {
    [SUBJECT_PROGRAM] =
        {
            [OUTCOME_EXITED] = "the guest exited with status",
            [OUTCOME_SHUT_DOWN] = "the program's custodian was shut down",
            [OUTCOME_KILLED] = "the program's thread was killed",
            [OUTCOME_DEADLOCK] = "deadlock: every thread is blocked, and nothing can wake one",
            [OUTCOME_INTERRUPTED] = "interrupted",
            [OUTCOME_TOO_DEEP] =
                "the host's calls nest more than 100 deep, or too deep for its stack",
        },
    [SUBJECT_EVALUATION] =
        {
            [OUTCOME_SHUT_DOWN] = "the evaluation was shut down",
            [OUTCOME_KILLED] = "the evaluation's thread was killed",
        },
    [SUBJECT_CALL] =
        {
            [OUTCOME_SHUT_DOWN] = "the call was stopped",
            [OUTCOME_KILLED] = "the call was stopped",
        },
    [SUBJECT_ISOLATE] =
        {
            [OUTCOME_SHUT_DOWN] = "the isolate's custodian was shut down",
            [OUTCOME_KILLED] = "the isolate was killed",
            [OUTCOME_DEADLOCK] = "deadlock: every thread of the isolate's is blocked",
            [OUTCOME_NO_MEMORY] = "the isolate ran out of memory",
            [OUTCOME_REFUSED] = "the system refused memory for the isolate",
        },
};

struct outcome_text outcome_describe(struct outcome outcome, enum outcome_subject subject) {
    if (outcome.kind == OUTCOME_LIMIT)
        return add_census(describe_limit(outcome.limit), outcome.census);
    const char *message = messages[subject][outcome.kind];
    if (message == NULL)
        message = messages[SUBJECT_PROGRAM][outcome.kind];
    assert(message != NULL);
    return text_of("%s", message);
}

struct usage_totals usage_totals_of(const struct custodian *custodian) {
    struct usage_totals totals = {custodian->peak_bytes, custodian->allocated_bytes, {0}};
    memcpy(totals.used, custodian->used, sizeof totals.used);
    return totals;
}
