/* guest.h: the parts of a custodian that sandboxes, evaluations and exports use. */
#ifndef TALLY_ACCOUNT_TREE_GUEST_H
#define TALLY_ACCOUNT_TREE_GUEST_H

#include "object/value.h"

/* All but the first are the runtime's own, and programs never see them. */
enum __attribute__((packed)) custodian_role {
    ROLE_ORDINARY,
    ROLE_CHARGED_BOX,         /* holds `content`, at its parent's cost, until it is shut down */
    ROLE_LASTING_CHARGED_BOX, /* and this one afterwards too */
    ROLE_RELAY,               /* has the thread that passes on an isolate's output */
    ROLE_SOFT_LIMIT,          /* see accounts_limit_softly */
    ROLE_CALL,                /* ends with its one thread */
    ROLE_COMPILER, /* so does this, and its steps are nobody else's: see library_cache.c */
};

#define GUEST_NAME_MOST_CHARS 256

/* The part that the collector traces. */
struct guest_values {
    value grants;     /* of a sandbox: see io/grant.h */
    value top_level;  /* #f, or the program or sandbox that lives here; see vm/top_level.h */
    value content;    /* #f, a struct sandbox, what a charged box holds, or the root's libraries */
    value identities; /* #f, a numbering or a weak table: see builtins/identity.h */
    value name;       /* #f, or a sandbox's: an immutable string, which outlasts the shutdown */
};

struct guest_state {
    enum custodian_role role;
    uint8_t capabilities; /* a child starts with its parent's */

    /* For one that a sandbox has made for an evaluation, or for a call of one of its exports. */
    struct {
        bool cpu : 1, time : 1, steps : 1;
    } follows;              /* which of its limits are the sandbox's, and change with those */
    bool is_evaluation : 1; /* it is for the first of these */
    bool is_known : 1;      /* a program or the host has been given it */
    uint32_t call_count;    /* of a sandbox's calls in flight: see sponsor.h */
    struct evaluation *evaluation; /* until that has ended */

    /* A sandbox has its own, so that they do not depend on its neighbours. Others use the VM's
     * random stream, and the root's counts and choices. */
    uint64_t random_state;
    uint64_t gensym_count, identity_count;
    uint64_t choice_state; /* seeds each new thread's choices among events */

    /* Only a sandbox's custodian has these. */
    uint64_t output_limit;       /* see io/output_limit.h */
    uint64_t stray_output_bytes; /* that none of its evaluations wrote */
    struct quota *quota;         /* it holds this until it is shut down */

    size_t memory_bytes; /* its adjustable limit, which outlasts it for the sake of its calls */

    /* See accounts_measure_doomed. With company, it is left out if the sandbox may hold more. */
    size_t last_measurement_bytes;
};

#endif
