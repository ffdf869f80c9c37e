#include "io/output_limit.h"

#include "account/tree/sponsor.h"
#include "io/capture.h"
#include "system/size.h"

/* How many of COUNT bytes fit in LIMIT after USED. SANDBOX ends unless that is all of them. */
static size_t admit(struct accounts *accounts, struct custodian *sandbox, uint64_t limit,
                    uint64_t used, size_t count) {
    if (used + count <= limit)
        return count;
    custodian_stop(accounts, sandbox,
                   (struct stop_reason){SHUTDOWN_OUTPUT_LIMIT, limit, used + count});
    return size_sub_saturating(limit, used);
}

static size_t spend(struct vm *vm, struct custodian *spender, size_t count) {
    vm->heap.stepless_work += 8 * (size_t)spender->depth;
    vm_heed_stepless_work(vm);
    size_t allowed = size_min(count, accounts_remaining(spender, USAGE_OUTPUT_BYTES));
    for (struct custodian *at = spender, *below = NULL; at != NULL; below = at, at = at->parent) {
        if (at->sandbox != at)
            continue;
        bool is_stray = below == NULL || !below->guest.is_evaluation;
        uint64_t used = is_stray ? at->guest.stray_output_bytes : below->used[USAGE_OUTPUT_BYTES];
        allowed = size_min(allowed, admit(&vm->accounts, at, at->guest.output_limit, used, count));
        at->guest.stray_output_bytes += is_stray ? count : 0;
    }
    accounts_spend(&vm->accounts, spender, USAGE_OUTPUT_BYTES, count);
    return allowed;
}

/* The custodian of the guest for which the running thread works, or NULL. */
static struct custodian *running_guest(const struct vm *vm) {
    struct custodian *running = vm->accounts.running;
    struct custodian *guest = running->sandbox != NULL ? running : sponsor_of(running);
    return guest != NULL && guest->sandbox != NULL ? guest : NULL;
}

static size_t enter_capture(struct vm *vm, value capture, struct custodian *owner,
                            const struct custodian *guest, size_t count) {
    bool is_neighbours = guest != NULL && !custodian_contains(owner, guest);
    enum author author = is_neighbours ? AUTHOR_NEIGHBOUR : AUTHOR_OWNER;
    count = admit(&vm->accounts, is_neighbours ? guest->sandbox : owner, owner->guest.output_limit,
                  capture_count(capture, author), count);
    capture_add_count(capture, author, count);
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
        port = port_target(port);
    } while (is_port_with(port, PORT_WRAPPER));
    return is_port_with(port, PORT_CAPTURE) ? enter_capture(vm, port, meter, guest, count) : count;
}
