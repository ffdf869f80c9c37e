#include "io/output_limit.h"

#include "account/tree/sponsor.h"
#include "io/capture.h"
#include "system/size.h"

/* The call of another guest's into SANDBOX that the running thread works for, or NULL. */
static struct custodian *call_into(const struct accounts *accounts,
                                   const struct custodian *sandbox) {
    for (struct custodian *at = accounts->running; at != NULL && !list_is_empty(&accounts->calls);
         at = at->sandbox == NULL && at->sponsor_record != NULL ? sponsor_of(at) : at->parent)
        if (at->sandbox == sandbox)
            return sponsor_foreign_call(at);
    return NULL;
}

/* How many of COUNT bytes fit in LIMIT after USED. Unless that is all of them, SANDBOX ends; or
 * only the call, if another guest has called it. */
static size_t admit(struct accounts *accounts, struct custodian *sandbox, uint64_t limit,
                    uint64_t used, size_t count) {
    if (used + count <= limit)
        return count;
    struct stop_reason reason = {SHUTDOWN_OUTPUT_LIMIT, limit, used + count};
    struct custodian *call = call_into(accounts, sandbox);
    custodian_stop(accounts, call != NULL ? call : sandbox, reason);
    if (call != NULL && accounts->running->sandbox == sandbox)
        custodian_stop(accounts, accounts->running, reason);
    return size_sub_saturating(limit, used);
}

static size_t spend(struct vm *vm, struct custodian *spender, size_t count) {
    vm->heap.stepless_work += 8 * (size_t)spender->depth;
    vm_heed_stepless_work(vm);
    struct custodian *entry = sponsor_foreign_call(spender);
    if (entry != NULL && !custodian_contains(entry, spender))
        spender = entry; /* all the parts of a call count together */
    size_t allowed = size_min(count, accounts_remaining(spender, USAGE_OUTPUT_BYTES));
    for (struct custodian *at = spender, *below = NULL; at != NULL; below = at, at = at->parent) {
        if (at->sandbox != at)
            continue;
        const struct custodian *call = call_into(&vm->accounts, at);
        bool is_stray = call == NULL && (below == NULL || !below->guest.is_evaluation);
        uint64_t used = is_stray
                            ? at->guest.stray_output_bytes
                            : accounts_counted(call != NULL ? call : below, USAGE_OUTPUT_BYTES);
        allowed = size_min(allowed, admit(&vm->accounts, at, at->guest.output_limit, used, count));
        at->guest.stray_output_bytes += is_stray ? count : 0;
    }
    accounts_spend(&vm->accounts, spender, USAGE_OUTPUT_BYTES, count);
    return allowed;
}

/* The custodian of the guest for which the running thread works, or NULL. */
static struct custodian *running_guest(const struct vm *vm) {
    struct custodian *guest = vm->accounts.running;
    while (guest != NULL && guest->sandbox == NULL)
        guest = guest->sponsor_record != NULL ? sponsor_of(guest) : NULL;
    return guest;
}

static size_t enter_capture(struct vm *vm, value capture, struct custodian *owner,
                            const struct custodian *guest, size_t count) {
    bool is_neighbours = guest != NULL && !custodian_contains(owner, guest);
    enum author author =
        is_neighbours || call_into(&vm->accounts, owner) != NULL ? AUTHOR_NEIGHBOUR : AUTHOR_OWNER;
    count = admit(&vm->accounts, is_neighbours ? guest->sandbox : owner, owner->guest.output_limit,
                  capture_count(capture, author), count);
    capture_add_count(&vm->heap, capture, author, count);
    return count;
}

size_t output_limit_spend(struct vm *vm, value port, size_t count) {
    if (!is_port_with(port, PORT_WRAPPER))
        return count;
    struct custodian *guest = running_guest(vm), *meter = NULL;
    if (guest != NULL)
        count = spend(vm, guest, count);
    do {
        const struct custodian *inner = meter;
        meter = as_custodian(as_port(port)->detail);
        /* The host's bytes are the port's sandbox's. What a descendant spends is counted already.
         */
        if (guest == NULL && (inner == NULL || !custodian_contains(meter, inner)))
            count = spend(vm, meter, count);
        port = port_target(&vm->heap, port);
    } while (is_port_with(port, PORT_WRAPPER));
    return is_port_with(port, PORT_CAPTURE) ? enter_capture(vm, port, meter, guest, count) : count;
}
