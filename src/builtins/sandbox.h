/* sandbox.h: what scheme/host/sandbox.scm and the C API share of sandboxes. */
#ifndef TALLY_BUILTINS_SANDBOX_H
#define TALLY_BUILTINS_SANDBOX_H

#include "account/tree/custodian.h"

#define SANDBOX_DESCRIPTION_BYTES 128

/* Whichever of the two a limit has doomed, or NULL. SANDBOX may be NULL. */
const struct custodian *sandbox_find_limited(const struct custodian *evaluation,
                                             const struct custodian *sandbox);

struct sandbox_figure {
    char text[32];
};

/* Such as "66.1 MiB". */
struct sandbox_figure sandbox_size(uint64_t bytes);

/* Says which limit doomed CUSTODIAN, and at what figure. */
void sandbox_describe_limit(const struct custodian *custodian,
                            char text[static SANDBOX_DESCRIPTION_BYTES]);

#endif
