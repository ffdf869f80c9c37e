/* claim.h: keeps a second OS thread out of a VM. Each call of the API claims the VM until it
 * returns, and one that finds it claimed by another thread is refused.
 * - The claim is a biased lock that never waits (Dice, Moir and Scherer, "Quickly Reacquirable
 *   Locks", 2003). The thread that opened the VM takes it with plain loads and stores.
 * - The first call from any other thread revokes the bias for good. From then on, every outermost
 *   call costs one compare-and-swap.
 * - A refused thread touches nothing of the VM's but the claim. */
#ifndef TALLY_API_CLAIM_H
#define TALLY_API_CLAIM_H

#include "object/value.h"

#include <pthread.h>
#include <stdatomic.h>

/* A word that holds an OS thread's identity, or 0. */
typedef _Atomic uintptr_t claim_word;

struct claim {
    uint64_t id;            /* the VM's */
    claim_word bias;        /* the opener, until that is revoked */
    claim_word opener;      /* set while it holds the claim by its bias, and written by no other */
    claim_word holder;      /* whoever holds it otherwise */
    atomic_bool is_settled; /* the opener has seen the revocation, or its claim can be seen */
};

/* What a call must undo when it returns. */
struct claim_hold {
    claim_word *word; /* NULL for a call inside another, and for one that is refused */
    void *admitted;   /* the argument that the call was given, or NULL if it is refused */
};

static inline uintptr_t claim_self(void) {
#if defined(__aarch64__) || (defined(__x86_64__) && (__GNUC__ >= 11 || __clang_major__ >= 14))
    return (uintptr_t)__builtin_thread_pointer();
#else
    return (uintptr_t)pthread_self();
#endif
}

void claim_init(struct claim *claim, uint64_t id);

/* CLAIM may be NULL, which admits nobody. */
struct claim_hold claim_take_slowly(struct claim *claim, void *argument);

static inline struct claim_hold claim_take(struct claim *claim, void *argument) {
    uintptr_t self = claim_self();
    if (atomic_load_explicit(&claim->opener, memory_order_relaxed) == self)
        return (struct claim_hold){NULL, argument};
    if (LIKELY(atomic_load_explicit(&claim->bias, memory_order_relaxed) == self)) {
        atomic_store_explicit(&claim->opener, self, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst); /* a revoker makes this a real fence */
        if (LIKELY(atomic_load_explicit(&claim->bias, memory_order_relaxed) == self))
            return (struct claim_hold){&claim->opener, argument};
        atomic_store_explicit(&claim->opener, 0, memory_order_release);
    }
    return claim_take_slowly(claim, argument);
}

static inline void claim_drop(const struct claim_hold *hold) {
    if (hold->word != NULL)
        atomic_store_explicit(hold->word, 0, memory_order_release);
}

/* Whether this OS thread's latest attempt at CLAIM was refused. */
bool claim_was_refused(const struct claim *claim);

#endif
