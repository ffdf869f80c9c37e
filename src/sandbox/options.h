/* options.h: the options of a sandbox, and the limits among them.
 * - One table joins each key of make-sandbox to its field in tally_sandbox_options.
 * - The defaults are those of TALLY_SANDBOX_OPTIONS, for Scheme too. */
#ifndef TALLY_SANDBOX_OPTIONS_H
#define TALLY_SANDBOX_OPTIONS_H

#include "account/accounts.h"

#include <tally/tally.h>

/* Each is at most FIXNUM_MAX, or is NO_LIMIT. They have the names of the public fields. */
struct limits {
    uint64_t memory_bytes, output_bytes, written_bytes, handles, integer_bits;
    uint64_t cpu_nanoseconds, time_nanoseconds, steps;
};

/* The limits that each evaluation has afresh. In a request's, 0 stands for the sandbox's. */
struct budget {
    uint64_t cpu_nanoseconds, time_nanoseconds, steps;
};

/* The keys of make-sandbox, call-under-limits and one evaluation. Each set is part of the last. */
enum key_set { KEYS_OF_SANDBOX, KEYS_OF_CALL, KEYS_OF_BUDGET };

enum option_type {
    OPTION_COUNT,   /* a limit: uint64_t */
    OPTION_SECONDS, /* a limit: uint64_t in nanoseconds, which Scheme gives in seconds */
    OPTION_TEXT,    /* NULL, or a string */
    OPTION_TEXTS,   /* an array of strings that ends with NULL; Scheme repeats the key */
    OPTION_FLAG,    /* bool */
    OPTION_PORT,    /* NULL, or a pointer to a handle */
};

struct sandbox_option {
    const char *key;
    enum option_type type;
    size_t offset;       /* in tally_sandbox_options */
    size_t limit_offset; /* of a limit, in struct limits */
    tally_limit limit;
    enum key_set set; /* the smallest that has it */
};

/* Ends with a NULL key. */
extern const struct sandbox_option sandbox_options[];

/* NULL if there is no such KEY. */
const struct sandbox_option *sandbox_option_named(const char *key);

static inline bool option_is_limit(const struct sandbox_option *option) {
    return option->type == OPTION_COUNT || option->type == OPTION_SECONDS;
}

static inline uint64_t *limits_field(struct limits *limits, const struct sandbox_option *option) {
    return (uint64_t *)((char *)limits + option->limit_offset);
}

struct limits limits_default(void);
struct limits limits_none(void);

/* Makes LIMITS the adjustable limits of the new CUSTODIAN, but for those that a deadline or a quota
 * keeps. Does not collect. */
void limits_impose(struct accounts *accounts, struct custodian *custodian,
                   const struct limits *limits);

#endif
