#include "runtime/timeline.h"

#include "account/pool/pool.h"
#include "io/descriptor.h"
#include "io/terminal.h"
#include "runtime/destination.h"
#include "system/system.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_BYTES 16384
/* An event may name two custodians, and a character may take an escape. */
#define MOST_EVENT_BYTES (512 + 2 * 6 * GUEST_NAME_MOST_CHARS)
/* Each figure looks at its custodian's siblings, so in a crowd only the first get theirs. */
#define MOST_AVAILABILITY_WORK 1000000

static const char closing[] = TIMELINE_CLOSING;

#define CLOSING_BYTES (sizeof closing - 1)

struct timeline {
    struct observer observer;
    struct accounts *accounts;
    struct descriptor file;
    bool is_own_file;
    int error;
    off_t written_bytes; /* without the closing brackets */
    uint64_t origin;
    size_t held_bytes;
    char buffer[BUFFER_BYTES + CLOSING_BYTES];
};

static struct timeline *timeline_of(struct observer *observer) {
    return CONTAINER_OF(observer, struct timeline, observer);
}

/* Drops what a failed write left. The brackets go where they were, so there is room for them. */
static void restore_closing(const struct timeline *timeline) {
    int number = timeline->file.number;
    if (lseek(number, timeline->written_bytes, SEEK_SET) > 0 &&
        ftruncate(number, timeline->written_bytes + (off_t)CLOSING_BYTES) == 0)
        destination_put(&timeline->file, closing, CLOSING_BYTES);
}

static void flush(struct timeline *timeline) {
    size_t bytes = timeline->held_bytes;
    timeline->held_bytes = 0;
    if (timeline->error != 0 || bytes == 0)
        return;
    if (!timeline->is_own_file) {
        timeline->error = destination_put(&timeline->file, timeline->buffer, bytes);
        return;
    }
    memcpy(timeline->buffer + bytes, closing, CLOSING_BYTES);
    timeline->error =
        lseek(timeline->file.number, timeline->written_bytes, SEEK_SET) < 0
            ? errno
            : destination_put(&timeline->file, timeline->buffer, bytes + CLOSING_BYTES);
    if (timeline->error == 0)
        timeline->written_bytes += (off_t)bytes;
    else
        restore_closing(timeline);
}

__attribute__((format(printf, 2, 3))) static void add(struct timeline *timeline, const char *format,
                                                      ...) {
    va_list arguments;
    va_start(arguments, format);
    timeline->held_bytes +=
        (size_t)vsnprintf(timeline->buffer + timeline->held_bytes,
                          BUFFER_BYTES - timeline->held_bytes, format, arguments);
    va_end(arguments);
}

/* Not with %f, whose point depends on the host's locale. */
static void add_microseconds(struct timeline *timeline, const char *key, uint64_t nanoseconds) {
    add(timeline, "\"%s\":%" PRIu64 ".%03" PRIu64 ",", key, nanoseconds / 1000, nanoseconds % 1000);
}

static void begin_event(struct timeline *timeline, char phase, const char *category,
                        uint64_t time) {
    if (timeline->held_bytes > BUFFER_BYTES - MOST_EVENT_BYTES)
        flush(timeline);
    add(timeline, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":1,\"cat\":\"%s\",", phase, category);
    add_microseconds(timeline, "ts", time - timeline->origin);
}

static void add_name(struct timeline *timeline, value name) {
    add(timeline, ": ");
    for (size_t i = 0; i < string_length(name); i++) {
        uint32_t c = string_char(name, i);
        if (c < ' ' || c == '"' || c == '\\' || (c <= UINT16_MAX && terminal_needs_escape(c)))
            add(timeline, "\\u%04" PRIx32, c);
        else
            timeline->held_bytes +=
                string_to_utf8(name, i, i + 1, timeline->buffer + timeline->held_bytes);
    }
}

static void add_custodian(struct timeline *timeline, const char *key,
                          const struct custodian *custodian) {
    if (custodian->parent == NULL) {
        add(timeline, "\"%s\":\"root\",", key);
        return;
    }
    add(timeline, "\"%s\":\"%s %" PRIu64, key,
        custodian->sandbox == custodian ? "sandbox" : "custodian", custodian->number);
    if (custodian->guest_values.name != VALUE_FALSE)
        add_name(timeline, custodian->guest_values.name);
    add(timeline, "\",");
}

static void add_charge(struct timeline *timeline, struct custodian *custodian, uint64_t time,
                       size_t charge_bytes, size_t new_bytes) {
    if (custodian->guest.role != ROLE_ORDINARY ||
        charge_bytes + new_bytes == custodian->observed_bytes)
        return;
    custodian->observed_bytes = charge_bytes + new_bytes;
    begin_event(timeline, 'C', "charge", time);
    add_custodian(timeline, "name", custodian);
    add(timeline, "\"args\":{\"charge\":%zu,\"unmeasured\":%zu}}", charge_bytes, new_bytes);
}

static void add_present_charge(struct timeline *timeline, struct custodian *custodian,
                               uint64_t time) {
    add_charge(timeline, custodian, time, custodian->charge_bytes, custodian_debt_bytes(custodian));
}

static void add_all_charges(struct timeline *timeline, uint64_t time) {
    struct custodian *root = timeline->accounts->root;
    for (struct custodian *at = root; at != NULL; at = custodian_next_down(root, at))
        add_present_charge(timeline, at, time);
}

/* Six digits and an exponent, since that needs no point. */
static void add_weight(struct timeline *timeline, double weight) {
    double exponent = fmax(floor(log10(weight)) - 5, -300);
    add(timeline, "\"weight\":%.0fe%.0f", weight / pow(10, exponent), exponent);
}

/* The `id` keeps each counter apart from the charge, which has the same name. */
static void begin_counter(struct timeline *timeline, const char *category,
                          const struct custodian *custodian, uint64_t time) {
    begin_event(timeline, 'C', category, time);
    add_custodian(timeline, "name", custodian);
    add(timeline, "\"id\":\"%s\",\"args\":{", category);
}

static void add_all_shares(struct timeline *timeline, uint64_t time) {
    struct accounts *accounts = timeline->accounts;
    if (!accounts->has_pools && !accounts->has_weights)
        return;
    size_t work = 0;
    for (struct custodian *at = accounts->root; at != NULL && work < MOST_AVAILABILITY_WORK;
         at = custodian_next_down(accounts->root, at)) {
        if (at->guest.role != ROLE_ORDINARY)
            continue;
        begin_counter(timeline, "available", at, time);
        add(timeline, "\"bytes\":%zu}}", availability_of(accounts, at, &work));
        if (at->parent == NULL)
            continue;
        begin_counter(timeline, "share", at, time);
        add(timeline, "\"priority\":%" PRId64 ",", at->priority);
        add_weight(timeline, at->weight);
        add(timeline, "}}");
    }
}

static void on_collected(struct observer *observer, enum collection kind, uint64_t start,
                         uint64_t end) {
    static const char *const names[] = {"minor", "middle", "full"};
    struct timeline *timeline = timeline_of(observer);
    begin_event(timeline, 'X', "collection", start);
    add_microseconds(timeline, "dur", end - start);
    add(timeline, "\"name\":\"%s collection\",\"args\":{\"heap_bytes\":%zu}}", names[kind],
        heap_bytes_in_use(timeline->accounts->heap));
    if (kind == COLLECT_FULL) {
        add_all_charges(timeline, end);
        add_all_shares(timeline, end);
    } else {
        for (struct custodian *at = timeline->accounts->running; at != NULL; at = at->parent)
            add_present_charge(timeline, at, end);
    }
    flush(timeline);
}

static void on_audited(struct observer *observer, struct custodian *custodian, size_t bytes,
                       uint64_t start) {
    struct timeline *timeline = timeline_of(observer);
    uint64_t end = system_nanoseconds();
    begin_event(timeline, 'X', "audit", start);
    add_microseconds(timeline, "dur", end - start);
    add(timeline, "\"name\":\"audit\",\"args\":{");
    add_custodian(timeline, "custodian", custodian);
    add(timeline, "\"bytes\":%zu}}", bytes);
    if (timeline->accounts->policy == POLICY_PRECISE) {
        custodian->observed_bytes = SIZE_MAX; /* even if the sum is the same, its parts are not */
        add_charge(timeline, custodian, end, bytes, 0);
    }
    flush(timeline);
}

static void on_shutting_down(struct observer *observer, struct custodian *custodian) {
    struct timeline *timeline = timeline_of(observer);
    if (custodian->guest.role != ROLE_ORDINARY)
        return;
    uint64_t now = system_nanoseconds();
    begin_event(timeline, 'i', "shutdown", now);
    add(timeline, "\"s\":\"t\",\"name\":\"shutdown\",\"args\":{");
    add_custodian(timeline, "custodian", custodian);
    if (custodian->parent != NULL)
        add_custodian(timeline, "parent", custodian->parent);
    add(timeline, "\"reason\":\"%s\",\"peak_bytes\":%zu}}", shutdown_reason_name(custodian->reason),
        custodian->peak_bytes);
    add_charge(timeline, custodian, now, 0, 0);
    if (custodian->reason != SHUTDOWN_PARENT)
        flush(timeline);
}

int timeline_open(struct accounts *accounts, const char *path) {
    struct timeline *timeline = calloc(1, sizeof *timeline);
    if (timeline == NULL)
        return ENOMEM;
    int number = destination_open(path, &timeline->is_own_file);
    if (number < 0 || (timeline->is_own_file && ftruncate(number, 0) != 0)) {
        int error = number < 0 ? -number : errno;
        if (number >= 0)
            close(number);
        free(timeline);
        return error;
    }
    timeline->file.medium = MEDIUM_FILE;
    timeline->file.number = number;
    timeline->observer = (struct observer){on_collected, on_audited, on_shutting_down};
    timeline->accounts = accounts;
    timeline->origin = system_nanoseconds();
    accounts_set_observer(accounts, &timeline->observer);
    add(timeline, "%s", TIMELINE_OPENING);
    flush(timeline);
    return 0;
}

int timeline_close(struct accounts *accounts) {
    if (accounts->observer == NULL)
        return 0;
    struct timeline *timeline = timeline_of(accounts->observer);
    accounts_set_observer(accounts, NULL);
    add_all_charges(timeline, system_nanoseconds());
    if (!timeline->is_own_file)
        add(timeline, "%s", closing);
    flush(timeline);
    int error = close(timeline->file.number) != 0 && timeline->error == 0 ? errno : timeline->error;
    free(timeline);
    return error;
}
