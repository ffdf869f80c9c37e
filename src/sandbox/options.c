#include "sandbox/options.h"

#define FIELD(name) offsetof(tally_sandbox_options, name)
#define LIMIT(name) FIELD(name), offsetof(struct limits, name)

const struct sandbox_option sandbox_options[] = {
    {"memory", OPTION_COUNT, LIMIT(memory_bytes), TALLY_LIMIT_MEMORY, KEYS_OF_CALL},
    {"cpu", OPTION_SECONDS, LIMIT(cpu_nanoseconds), TALLY_LIMIT_CPU, KEYS_OF_BUDGET},
    {"time", OPTION_SECONDS, LIMIT(time_nanoseconds), TALLY_LIMIT_TIME, KEYS_OF_BUDGET},
    {"steps", OPTION_COUNT, LIMIT(steps), TALLY_LIMIT_STEPS, KEYS_OF_BUDGET},
    {"output", OPTION_COUNT, LIMIT(output_bytes), TALLY_LIMIT_OUTPUT, KEYS_OF_SANDBOX},
    {"written", OPTION_COUNT, LIMIT(written_bytes), TALLY_LIMIT_WRITTEN, KEYS_OF_SANDBOX},
    {"handles", OPTION_COUNT, LIMIT(handles), TALLY_LIMIT_HANDLES, KEYS_OF_SANDBOX},
    {"integer-bits", OPTION_COUNT, LIMIT(integer_bits), TALLY_LIMIT_INTEGER_BITS, KEYS_OF_SANDBOX},
    {"name", OPTION_TEXT, .offset = FIELD(name)},
    {"lang", OPTION_TEXT, .offset = FIELD(lang)},
    {"serial", OPTION_FLAG, .offset = FIELD(is_serial)},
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

void limits_impose(struct accounts *accounts, struct custodian *custodian,
                   const struct limits *limits) {
    if (limits->handles != NO_LIMIT)
        accounts_adjust_handles(accounts, custodian, limits->handles);
    accounts_adjust_memory(accounts, custodian, limits->memory_bytes);
    accounts_adjust_usage(accounts, custodian, USAGE_OUTPUT_BYTES, limits->output_bytes);
    accounts_adjust_usage(accounts, custodian, USAGE_CPU_NANOSECONDS, limits->cpu_nanoseconds);
    accounts_adjust_usage(accounts, custodian, USAGE_STEPS, limits->steps);
}
