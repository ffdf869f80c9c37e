#include "sandbox/options.h"

#include "system/size.h"

#define FIELD(name) offsetof(tally_sandbox_options, name)
#define LIMIT(name) FIELD(name), offsetof(struct limits, name)

const struct sandbox_option sandbox_options[] = {
    {"memory", OPTION_COUNT, LIMIT(memory_bytes), .is_for_calls = true},
    {"cpu", OPTION_SECONDS, LIMIT(cpu_nanoseconds), .is_for_calls = true},
    {"time", OPTION_SECONDS, LIMIT(time_nanoseconds), .is_for_calls = true},
    {"steps", OPTION_COUNT, LIMIT(steps), .is_for_calls = true},
    {"output", OPTION_COUNT, LIMIT(output_bytes), .is_for_calls = false},
    {"written", OPTION_COUNT, LIMIT(written_bytes), .is_for_calls = false},
    {"handles", OPTION_COUNT, LIMIT(handles), .is_for_calls = false},
    {"integer-bits", OPTION_COUNT, LIMIT(integer_bits), .is_for_calls = false},
    {"name", OPTION_TEXT, .offset = FIELD(name)},
    {"allow-read", OPTION_TEXTS, .offset = FIELD(allow_read)},
    {"allow-write", OPTION_TEXTS, .offset = FIELD(allow_write)},
    {"allow-net", OPTION_TEXTS, .offset = FIELD(allow_net)},
    {"allow-isolates", OPTION_FLAG, .offset = FIELD(allow_isolates)},
    {"deny", OPTION_TEXTS, .offset = FIELD(deny)},
    {"input-port", OPTION_PORT, .offset = FIELD(input_port)},
    {"output-port", OPTION_PORT, .offset = FIELD(output_port)},
    {"error-port", OPTION_PORT, .offset = FIELD(error_port)},
    {.key = NULL},
};

const struct sandbox_option *sandbox_option_named(const char *key) {
    for (const struct sandbox_option *option = sandbox_options; option->key != NULL; option++)
        if (strcmp(option->key, key) == 0)
            return option;
    return NULL;
}

_Static_assert(TALLY_UNLIMITED == NO_LIMIT, "a default is copied as it is");

struct limits limits_default(void) {
    static const tally_sandbox_options defaults = TALLY_SANDBOX_OPTIONS;
    struct limits limits;
    for (const struct sandbox_option *option = sandbox_options; option->key != NULL; option++)
        if (option_is_limit(option))
            *limits_field(&limits, option) =
                *(const uint64_t *)((const char *)&defaults + option->offset);
    return limits;
}

struct limits limits_none(void) {
    struct limits limits;
    memset(&limits, 0xff, sizeof limits);
    return limits;
}

static bool limit_usage(struct accounts *accounts, struct custodian *custodian, enum usage usage,
                        uint64_t amount) {
    return amount == NO_LIMIT ||
           accounts_limit_usage(accounts, custodian, usage, amount, custodian);
}

bool limits_impose(struct accounts *accounts, struct custodian *custodian,
                   const struct limits *limits) {
    value object = object_value(custodian);
    ROOT(accounts->heap, object);
    custodian->guest.integer_bits = size_min(custodian->guest.integer_bits, limits->integer_bits);
    if (limits->handles != NO_LIMIT && custodian->reason == SHUTDOWN_NONE)
        accounts_limit_handles(accounts, custodian, limits->handles);
    return limit_usage(accounts, custodian, USAGE_OUTPUT_BYTES, limits->output_bytes) &&
           (limits->memory_bytes == NO_LIMIT ||
            accounts_limit_memory(accounts, custodian, limits->memory_bytes, custodian)) &&
           limit_usage(accounts, custodian, USAGE_CPU_NANOSECONDS, limits->cpu_nanoseconds) &&
           limit_usage(accounts, custodian, USAGE_STEPS, limits->steps);
}
