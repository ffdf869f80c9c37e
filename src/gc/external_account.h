/* external_account.h: a count of bytes that have left a heap, but that one of its custodians still
 * pays for: queued messages, and shared data that only other isolates keep.
 * - Any OS thread may use one. It is freed with its last reference.
 * - Bytes on an isolate's account are also on its `outer` one, which outlives that isolate. */
#ifndef TALLY_GC_EXTERNAL_ACCOUNT_H
#define TALLY_GC_EXTERNAL_ACCOUNT_H

#include <stdatomic.h>
#include <stddef.h>

struct external_account {
    atomic_size_t references, bytes;
    struct external_account *outer; /* or NULL */
};

/* The caller has its one reference. NULL if the system refuses. */
struct external_account *external_account_new(struct external_account *outer);

/* Returns EXTERNAL. */
struct external_account *external_account_retain(struct external_account *external);
/* EXTERNAL may be NULL. */
void external_account_release(struct external_account *external);

void external_account_add(struct external_account *external, size_t bytes);
void external_account_remove(struct external_account *external, size_t bytes);

#endif
