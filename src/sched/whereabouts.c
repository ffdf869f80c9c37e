#include "sched/whereabouts.h"

#include <stdio.h>
#include <stdlib.h>

/* Threads that are in no program's code are looked at only so often. */
#define MOST_MISSES 16
#define MOST_CALLS 10
#define MOST_NAME_BYTES 100
#define MOST_PATH_BYTES 1000

static const char omission[] = "  ...\n";

static void finalize(struct heap *heap, value custodian) {
    (void)heap;
    free(as_custodian(custodian)->stop.where);
}

void whereabouts_init(struct vm *vm) {
    heap_set_finalizer(&vm->heap, TYPE_CUSTODIAN, finalize);
}

/* Puts about MOST bytes of a symbol or a string at TEXT, on one line, and then a NUL. */
static void abbreviate(value name, char *text, size_t most) {
    size_t bytes = 0, length = 0;
    bool is_cut = false;
    if (has_type(name, TYPE_SYMBOL)) {
        const char *whole = as_symbol(name)->name;
        while (bytes < object_length(name) && (bytes < most || (whole[bytes] & 0xc0) == 0x80))
            bytes++;
        memcpy(text, whole, bytes);
        is_cut = bytes < object_length(name);
    } else if (has_type(name, TYPE_STRING)) {
        for (; length < string_length(name) && bytes < most; length++)
            bytes += string_to_utf8(name, length, length + 1, text + bytes);
        is_cut = length < string_length(name);
    }
    for (size_t i = 0; i < bytes; i++)
        if (text[i] == '\n' || text[i] == '\0')
            text[i] = ' ';
    *(is_cut ? stpcpy(text + bytes, "...") : text + bytes) = '\0';
}

/* What `abbreviate` may add to the most that it is given. */
#define ABBREVIATION_BYTES 8

static value file_of(const value *place) {
    return place[PLACE_LINE] != fixnum_of(0) ? place[PLACE_FILE] : VALUE_FALSE;
}

static size_t describe_call(const value *place, bool is_repeated, char *text, size_t room) {
    char name[MOST_NAME_BYTES + ABBREVIATION_BYTES], file[MOST_PATH_BYTES + ABBREVIATION_BYTES];
    abbreviate(place[PLACE_NAME], name, MOST_NAME_BYTES);
    abbreviate(file_of(place), file, MOST_PATH_BYTES);
    const char *in = name[0] != '\0' ? " in " : "", *end = is_repeated ? ", repeatedly\n" : "\n";
    if (file[0] == '\0')
        return name[0] != '\0' ? (size_t)snprintf(text, room, " %s%s%s", in, name, end) : 0;
    return (size_t)snprintf(text, room, " %s%s at %s:%u:%u%s", in, name, file,
                            (unsigned)fixnum_value(place[PLACE_LINE]),
                            (unsigned)fixnum_value(place[PLACE_COLUMN]), end);
}

void whereabouts_describe(const struct backtrace *trace, union whereabouts_room *room) {
    struct whereabouts *where = &room->where;
    abbreviate(file_of(trace->places[0]), where->texts, MOST_PATH_BYTES);
    where->line =
        where->texts[0] != '\0' ? (uint32_t)fixnum_value(trace->places[0][PLACE_LINE]) : 0;
    where->column = where->line != 0 ? (uint32_t)fixnum_value(trace->places[0][PLACE_COLUMN]) : 0;
    char *at = where->texts + strlen(where->texts) + 1;
    const char *end = (char *)where + WHEREABOUTS_MOST_BYTES - sizeof omission;
    for (size_t i = 0, calls = 0; i < trace->count; i++) {
        const value *place = trace->places[i];
        if (backtrace_count_place(trace, i, place) != 0)
            continue;
        bool is_repeated = backtrace_count_place(trace, trace->count, place) > 1;
        size_t bytes = describe_call(place, is_repeated, at, (size_t)(end - at));
        if (calls++ == MOST_CALLS || bytes >= (size_t)(end - at)) {
            at = stpcpy(at, omission);
            break;
        }
        at += bytes;
    }
    *at++ = '\0';
    where->bytes = (uint32_t)(at - (char *)where);
}

static uint8_t rank_of(const struct vm *vm, const struct thread *thread) {
    if (thread->state == THREAD_READY)
        return thread == thread_running(vm) ? 4 : 3;
    return thread->on_end != NULL ? 2 : 1;
}

void whereabouts_note(struct vm *vm, struct thread *thread) {
    struct custodian *keeper = thread->custodian->stop.keeper;
    struct stop_notes *notes = &keeper->stop;
    if (rank_of(vm, thread) <= notes->rank || notes->misses == MOST_MISSES)
        return;
    struct backtrace trace;
    backtrace_of(vm, &thread->fiber, &trace);
    if (trace.count == 0) {
        notes->misses++;
        return;
    }
    union whereabouts_room room;
    whereabouts_describe(&trace, &room);
    size_t old_bytes = notes->where != NULL ? notes->where->bytes : 0;
    struct whereabouts *kept = realloc(notes->where, room.where.bytes);
    if (kept == NULL)
        return;
    notes->where = memcpy(kept, &room, room.where.bytes);
    notes->rank = rank_of(vm, thread);
    heap_restate_bytes(&vm->heap, object_value(keeper), old_bytes, room.where.bytes);
}
