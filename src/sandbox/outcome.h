/* outcome.h: how an evaluation ended, and the words for that.
 * Each language has one decoder: api_conclude makes a status of an outcome, and %outcome-values
 * returns or raises. */
#ifndef TALLY_SANDBOX_OUTCOME_H
#define TALLY_SANDBOX_OUTCOME_H

#include "sched/scheduler.h"

#define OUTCOME_KINDS(X)                                                                \
    X(OUTCOME_RETURNED)    /* the payload */                                            \
    X(OUTCOME_RAISED)      /* the payload, and did not catch it */                      \
    X(OUTCOME_EXITED)      /* with the payload as its status */                         \
    X(OUTCOME_LIMIT)       /* of its own custodian, or of one above that */             \
    X(OUTCOME_SHUT_DOWN)   /* on request */                                             \
    X(OUTCOME_KILLED)      /* its thread alone */                                       \
    X(OUTCOME_DEADLOCK)    /* nothing could ever wake it */                             \
    X(OUTCOME_INTERRUPTED) /* by the host */                                            \
    X(OUTCOME_TOO_DEEP)    /* a host's calls nest too deep for it to start */           \
    X(OUTCOME_NO_MEMORY)   /* an isolate, that had too little even to raise an error */ \
    X(OUTCOME_REFUSED)     /* an isolate, for which the system had no memory to start with */

/* What a message calls the evaluation. */
#define OUTCOME_SUBJECTS(X) \
    X(SUBJECT_PROGRAM) X(SUBJECT_EVALUATION) X(SUBJECT_CALL) X(SUBJECT_ISOLATE)

#define ENUMERATOR(name) name,
enum outcome_kind { OUTCOME_KINDS(ENUMERATOR) OUTCOME_KIND_COUNT };
enum outcome_subject { OUTCOME_SUBJECTS(ENUMERATOR) SUBJECT_COUNT };
#undef ENUMERATOR

struct outcome {
    enum outcome_kind kind;
    value payload; /* or #f. Nothing roots it. */

    /* For OUTCOME_LIMIT. */
    struct stop_reason limit;
    struct census census;
    const struct whereabouts *where; /* or NULL. It lasts until the next collection. */
};

static inline struct outcome outcome_of(enum outcome_kind kind, value payload) {
    return (struct outcome){.kind = kind, .payload = payload};
}

/* For whatever ran under a custodian that was shut down for REASON. */
struct outcome outcome_of_shutdown(struct stop_reason reason);

/* The same, with what NOTES say of the stop. */
struct outcome outcome_of_stop(struct stop_reason reason, const struct stop_notes *notes);

static inline struct outcome outcome_of_custodian(const struct custodian *doomed) {
    return outcome_of_stop(custodian_stop_reason(doomed), &doomed->stop);
}

/* An outcome as Scheme holds it, which can be sent to an isolate if its payload can. Only these two
 * look inside. The first may collect. */
value outcome_to_value(struct heap *heap, struct outcome outcome);
struct outcome outcome_from_value(value v);

struct outcome_text {
    char text[200];
};

/* A message for any outcome but one that returned or raised. */
struct outcome_text outcome_describe(struct outcome outcome, enum outcome_subject subject);

/* Such as "66.1 MiB". */
struct outcome_text outcome_describe_size(uint64_t bytes);

/* What a custodian and its descendants have used, in a form that outlives them. */
struct usage_totals {
    uint64_t peak_bytes, allocated_bytes, used[USAGE_KINDS];
};

struct usage_totals usage_totals_of(const struct custodian *custodian);

#endif
