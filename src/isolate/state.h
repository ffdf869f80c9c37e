/* state.h: what the files of this folder keep for a VM. Nothing here is traced: each object that it
 * points at is pinned, and takes itself out before it is freed. */
#ifndef TALLY_ISOLATE_STATE_H
#define TALLY_ISOLATE_STATE_H

#include "account/remote.h"
#include "isolate/external_charge.h"
#include "isolate/waker.h"
#include "vm/vm.h"

struct isolates {
    struct isolate_hooks hooks;
    struct waker *waker, own_waker; /* an isolate's is in its lease instead */
    struct link leases;             /* of the isolates that it has started, until they are over */
    struct link awaiting_turns;     /* some of those */
    struct link charges;
    struct external_charge no_charge; /* for leases, once even the root has been shut down */
    struct link endpoints;            /* of channels */
    struct link listening;            /* those that a thread may be waiting on */
    uint64_t steps_when_parked;
    size_t unheard_failures; /* of its isolates: the exceptions that nobody has waited for */
    bool
        has_news; /* an endpoint has been called or an isolate is over, since a host cleared this */
    struct lease *own_lease; /* its own, if it is an isolate */
};

/* Makes sure of vm->isolates. OWN_LEASE is NULL, but for a new isolate. False if the system
 * refuses. Does not collect. */
bool isolates_init(struct vm *vm, struct lease *own_lease);

/* Ends its isolates and waits for them, and lets go of its channels. Before scheduler_destroy. */
void isolates_destroy(struct vm *vm);

static inline bool isolates_have_failed_unheard(const struct vm *vm) {
    return vm->isolates != NULL && vm->isolates->unheard_failures != 0;
}

static inline bool isolates_are_running(const struct vm *vm) {
    return vm->isolates != NULL && !list_is_empty(&vm->isolates->leases);
}

#endif
