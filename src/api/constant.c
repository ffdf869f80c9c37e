/* constant.c: the headers' macros and inline functions, for hosts that cannot include them. */
#define tally_none inline_none
#define tally_is_none inline_is_none
#include <tally/batch.h>
#include <tally/repl.h>
#undef tally_none
#undef tally_is_none

#include <string.h>

TALLY_API tally_value tally_none(void);
TALLY_API bool tally_is_none(tally_value handle);

tally_value tally_none(void) {
    return inline_none();
}

bool tally_is_none(tally_value handle) {
    return inline_is_none(handle);
}

struct constant {
    const char *name;
    const void *start;
    size_t bytes;
    bool is_struct; /* which starts with its size */
};

#define NUMBER(name) \
    { #name, &(const uint64_t){name }, sizeof(uint64_t), false }
/* NOLINTBEGIN(bugprone-macro-parentheses): an initializer takes none */
#define STRUCT(name, type) \
    { #name, &(const type)name, sizeof(type), true }
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct constant constants[] = {
    NUMBER(TALLY_LEAST_MEMORY_BYTES),
    NUMBER(TALLY_MOST_ARGUMENTS),
    NUMBER(TALLY_UNLIMITED),
    NUMBER(TALLY_UNTIL_NUL),
    STRUCT(TALLY_BATCH_OPTIONS, tally_batch_options),
    STRUCT(TALLY_COST, tally_cost),
    STRUCT(TALLY_REPL_OPTIONS, tally_repl_options),
    STRUCT(TALLY_REPORT, tally_report),
    STRUCT(TALLY_REQUEST, tally_request),
    STRUCT(TALLY_SANDBOX_OPTIONS, tally_sandbox_options),
    STRUCT(TALLY_STATISTICS, tally_statistics),
    STRUCT(TALLY_USAGE, tally_usage),
    STRUCT(TALLY_VM_OPTIONS, tally_vm_options),
    {"TALLY_FOREIGN_TYPE", &(const tally_foreign_type)TALLY_FOREIGN_TYPE(NULL, NULL),
     sizeof(tally_foreign_type), true},
    {.name = NULL},
};

bool tally_constant(const char *name, void *out, size_t bytes) {
    if (name == NULL || out == NULL)
        return false;
    const struct constant *found = constants;
    while (found->name != NULL && strcmp(found->name, name) != 0)
        found++;
    if (bytes < sizeof(uint64_t) || bytes > found->bytes)
        return false;
    memcpy(out, found->start, bytes);
    if (found->is_struct)
        memcpy(out, &bytes, sizeof bytes);
    return true;
}
