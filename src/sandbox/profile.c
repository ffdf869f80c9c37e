#include "sandbox/profile.h"

#include "io/terminal.h"
#include "object/code.h"
#include "sched/state.h"
#include "sched/thread.h"
#include "system/size.h"
#include "system/system.h"
#include "vm/backtrace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistr.h>

#define PROFILE_BYTES (16 * MIB)
/* The part that stacks may take. The rest is for a line for each sandbox. */
#define STACKS_BYTES (14 * MIB)
#define BUCKET_BITS 15

/* A sample looks at so many frames, and shows so many, with so many sandboxes around them. */
#define MOST_WALKED_FRAMES 512
#define MOST_FRAMES 100
#define MOST_SANDBOXES 8
#define MOST_NAME_BYTES 80
#define MOST_SANDBOX_NAME_BYTES ((size_t)4 * GUEST_NAME_MOST_CHARS)
#define LINE_BYTES \
    ((MOST_FRAMES + 4) * (MOST_NAME_BYTES + 16) + MOST_SANDBOXES * (MOST_SANDBOX_NAME_BYTES + 1))

/* A primitive that counts this many steps beyond a look is what took the time. */
#define TELLING_STEPS 8

/* Its head is longer than a count in digits, so its line can take its place. */
struct entry {
    struct entry *next; /* in its bucket */
    uint64_t count;
    uint32_t length;
    uint32_t guest_bytes; /* of a sandbox's [other]: what its stacks have taken */
    char text[];
};

struct profile {
    char *entries; /* one after another; once it has stopped, their lines */
    size_t used_bytes;
    uint32_t seed; /* so that no guest can choose names that collide */
    struct entry *buckets[1 << BUCKET_BITS];

    /* A sample's line is made from its end, and so starts at `start`. */
    char line[LINE_BYTES], *start;
    size_t frame_count;
    value latest[PLACE_FIELDS]; /* the frame that was added last */
    const char *primitive;      /* NULL, or the name of the one that is running */
};

/* ---- Lines ---- */

static char *line_end(struct profile *profile) {
    return profile->line + sizeof profile->line;
}

static void add_frame(struct profile *profile, const char *text, size_t bytes) {
    if (profile->start != line_end(profile))
        *--profile->start = ';';
    profile->start -= bytes;
    memcpy(profile->start, text, bytes);
}

static void add_label(struct profile *profile, const char *label) {
    add_frame(profile, label, strlen(label));
}

/* Readers take digits after a space for a count, so only a sandbox's name may have spaces: it is
 * never a line's last frame. */
static void add_name(struct profile *profile, const char *name, size_t bytes, bool is_sandbox) {
    char text[MOST_SANDBOX_NAME_BYTES];
    size_t most = is_sandbox ? sizeof text : MOST_NAME_BYTES, length = 0;
    for (size_t at = 0; at < bytes;) {
        ucs4_t c = (uint8_t)name[at];
        size_t size = c < 0x80 ? 1 : (size_t)u8_mbtouc(&c, (const uint8_t *)name + at, bytes - at);
        if (length + size > most)
            break;
        bool is_plain = c < 0x80 ? c > ' ' && c != ';' && c != 0x7f && (c != '[' || at != 0)
                                 : c != 0xfffd && !terminal_needs_escape(c);
        if (is_plain || (c == ' ' && is_sandbox && at != 0 && at + 1 != bytes))
            length = (size_t)((char *)mempcpy(text + length, name + at, size) - text);
        else
            text[length++] = '_';
        at += size;
    }
    if (length == 0)
        text[length++] = '_';
    add_frame(profile, text, length);
}

/* A procedure with no name goes by the end of its file's, and its line. */
static void add_place(struct profile *profile, const value *place) {
    value name = place[PLACE_NAME], file = place[PLACE_FILE];
    if (has_type(name, TYPE_SYMBOL)) {
        add_name(profile, as_symbol(name)->name, object_length(name), false);
    } else if (has_type(file, TYPE_STRING)) {
        size_t end = string_length(file), start = end;
        while (start > 0 && end - start < MOST_NAME_BYTES / 2 &&
               string_char(file, start - 1) != '/')
            start--;
        char text[2 * MOST_NAME_BYTES + 16];
        size_t bytes = string_to_utf8(file, start, end, text);
        bytes += (size_t)snprintf(text + bytes, sizeof text - bytes, ":%u",
                                  (unsigned)fixnum_value(place[PLACE_LINE]));
        add_name(profile, text, bytes, false);
    } else {
        add_label(profile, "[anonymous]");
    }
}

/* Of the built-ins that WALK has just passed, adds the one that the program called. */
static void add_builtin(struct profile *profile, struct stack_walk *walk) {
    value symbol = walk->builtin != NULL && walk->builtin->constant_count > CODE_NAME
                       ? code_constants(walk->builtin)[CODE_NAME]
                       : VALUE_FALSE;
    const char *name = has_type(symbol, TYPE_SYMBOL) ? as_symbol(symbol)->name : profile->primitive;
    if (name != NULL && name[0] != '%') {
        add_name(profile, name, strlen(name), false);
        profile->frame_count++;
        profile->latest[PLACE_NAME] = VALUE_ABSENT;
    }
    walk->builtin = NULL;
    profile->primitive = NULL;
}

/* A procedure that calls itself is one frame. */
static bool add_call(struct stack_walk *walk, const value *place) {
    struct profile *profile = walk->data;
    add_builtin(profile, walk);
    size_t fields = place[PLACE_NAME] != VALUE_FALSE ? 1 : PLACE_COLUMN;
    if (memcmp(place, profile->latest, fields * sizeof(value)) == 0)
        return true;
    memcpy(profile->latest, place, sizeof profile->latest);
    add_place(profile, place);
    return ++profile->frame_count < MOST_FRAMES;
}

static void add_stack(struct profile *profile, struct vm *vm) {
    bool is_in_primitive = vm->instruction == NULL && is_primitive(vm->frame[0]) &&
                           as_primitive(vm->frame[0]) == vm->primitive;
    bool follows_primitive = !is_in_primitive && vm->accounts.steps_left < -TELLING_STEPS;
    profile->primitive = is_in_primitive ? vm->primitive->name : NULL;
    profile->frame_count = 0;
    profile->latest[PLACE_NAME] = VALUE_ABSENT;
    if (follows_primitive)
        add_label(profile, "[built-in]");
    struct stack_walk walk = {vm,      vm->fiber,          add_call,
                              profile, MOST_WALKED_FRAMES, .omits_callee = follows_primitive};
    backtrace_walk(&walk);
    if (walk.is_cut)
        add_label(profile, "[deeper]");
}

/* SANDBOX is NULL for trusted code. */
static void add_sandbox(struct profile *profile, const struct custodian *sandbox) {
    char text[MOST_SANDBOX_NAME_BYTES];
    value name = sandbox != NULL ? sandbox->guest_values.name : VALUE_FALSE;
    if (name != VALUE_FALSE) {
        add_name(profile, text, string_to_utf8(name, 0, string_length(name), text), true);
    } else if (sandbox != NULL) {
        snprintf(text, sizeof text, "[sandbox %" PRIu64 "]", sandbox->number);
        add_label(profile, text);
    } else {
        add_label(profile, "[host]");
    }
}

/* ---- Counting ---- */

static size_t entry_bytes(size_t length) {
    return (sizeof(struct entry) + length + sizeof(value) - 1) & ~(sizeof(value) - 1);
}

/* The entry for the LENGTH bytes of TEXT. It is made if that keeps the profile within MOST_BYTES,
 * and is otherwise NULL. */
static struct entry *find_entry(struct profile *profile, const char *text, size_t length,
                                size_t most_bytes) {
    struct entry **bucket =
        &profile->buckets[symbol_hash_on(profile->seed, text, length) >> (32 - BUCKET_BITS)];
    for (struct entry *at = *bucket; at != NULL; at = at->next)
        if (at->length == length && memcmp(at->text, text, length) == 0)
            return at;
    if (profile->used_bytes + entry_bytes(length) > most_bytes)
        return NULL;
    struct entry *entry = (struct entry *)(profile->entries + profile->used_bytes);
    *entry = (struct entry){.next = *bucket, .length = (uint32_t)length};
    memcpy(entry->text, text, length);
    profile->used_bytes += entry_bytes(length);
    return *bucket = entry;
}

static const char other[] = ";[other]";

/* The entry for the line that has been made, or else the nearest that there is room for. */
static struct entry *entry_for_line(struct profile *profile) {
    size_t length = (size_t)(line_end(profile) - profile->start);
    struct entry *entry = find_entry(profile, profile->start, length, 0);
    if (entry != NULL)
        return entry;
    char rest[MOST_SANDBOX_NAME_BYTES + sizeof other];
    size_t root_bytes = (size_t)((char *)memchr(profile->start, ';', length) - profile->start);
    memcpy(mempcpy(rest, profile->start, root_bytes), other, sizeof other);
    struct entry *guest = find_entry(profile, rest, root_bytes + strlen(other), PROFILE_BYTES);
    if (guest == NULL)
        return (struct entry *)profile->entries;
    entry = find_entry(profile, profile->start, length, STACKS_BYTES - guest->guest_bytes);
    if (entry == NULL)
        return guest;
    guest->guest_bytes += (uint32_t)entry_bytes(length);
    return entry;
}

static void take_sample(struct vm *vm, const struct custodian *payer, enum sample_kind kind,
                        uint64_t count) {
    struct profile *profile = vm->scheduler->profile;
    profile->start = line_end(profile);
    if (kind != SAMPLE_THREAD)
        add_label(profile, kind == SAMPLE_COLLECTOR ? "[collector]" : "[helper]");
    else if (vm->fiber != NULL && thread_running(vm)->custodian == payer)
        add_stack(profile, vm);
    if (profile->start == line_end(profile))
        add_label(profile, "[built-in]");
    const struct custodian *sandbox = sampler_subject(payer)->sandbox;
    for (size_t inner = 1; sandbox != NULL && sandbox->parent->sandbox != NULL; inner++) {
        if (inner < MOST_SANDBOXES)
            add_sandbox(profile, sandbox);
        sandbox = sandbox->parent->sandbox;
    }
    add_sandbox(profile, sandbox);
    entry_for_line(profile)->count += count;
}

/* ---- Starting and stopping ---- */

bool profile_is_running(const struct vm *vm) {
    return vm->scheduler->sampler.take != NULL;
}

bool profile_start(struct vm *vm, struct custodian *scope) {
    static const char anyone[] = "[other];[other]";
    profile_discard(vm);
    struct profile *profile = calloc(1, sizeof *profile);
    char *entries = malloc(PROFILE_BYTES + 1);
    if (profile == NULL || entries == NULL) {
        free(profile);
        free(entries);
        return false;
    }
    profile->entries = entries;
    profile->seed = (uint32_t)(system_nanoseconds() ^ address_hash(entries));
    find_entry(profile, anyone, strlen(anyone), PROFILE_BYTES);
    vm->scheduler->profile = profile;
    sampler_start(vm, scope, take_sample);
    return true;
}

const char *profile_stop(struct vm *vm) {
    struct profile *profile = vm->scheduler->profile;
    sampler_stop(vm);
    char *end = profile->entries;
    for (size_t at = 0; at < profile->used_bytes;) {
        const struct entry *entry = (const struct entry *)(profile->entries + at);
        struct entry head = *entry;
        at += entry_bytes(head.length);
        if (head.count == 0)
            continue;
        memmove(end, entry->text, head.length);
        end += head.length;
        end += snprintf(end, sizeof head, " %" PRIu64 "\n", head.count);
    }
    *end = '\0';
    return profile->entries;
}

void profile_discard(struct vm *vm) {
    if (vm->scheduler == NULL || vm->scheduler->profile == NULL)
        return;
    if (profile_is_running(vm))
        sampler_stop(vm);
    free(vm->scheduler->profile->entries);
    free(vm->scheduler->profile);
    vm->scheduler->profile = NULL;
}
