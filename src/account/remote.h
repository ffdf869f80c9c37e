/* remote.h: what custodians use outside this heap, in isolates and their messages.
 * - It is charged as the declared size of a resource, so limits, pools and reports all see it.
 * - An isolate's figure includes its garbage. So it is pressed to collect before any limit fires.
 * - Each isolate is allowed an even share of what its custodian's limits leave, however long
 *   this VM takes to look at it. The shares are cut before its own threads take much of that.
 * - No isolate can be stopped in the middle of a step. So as a limit on CPU draws near, fewer run
 *   at once, and at the last only one: it is then passed by one step, as a thread would pass it. */
#ifndef TALLY_ACCOUNT_REMOTE_H
#define TALLY_ACCOUNT_REMOTE_H

#include "account/accounts.h"

enum pressure { PRESSURE_NONE, PRESSURE_COLLECT, PRESSURE_EMPTY_CACHES };

struct vm;

/* All that the layers below isolate/ ask of it. Only `attend` and `admit` may collect this heap. */
struct isolate_hooks {
    /* Called between slices: after wait_wake_vm, every millisecond or so, and before blocking. */
    void (*attend)(struct vm *vm);
    /* Whether a thread of this VM may be waiting for another VM. */
    bool (*is_awaited)(struct vm *vm);
    /* Nothing in this VM can wake it. Returns whether another can, and if so `unpark` follows. */
    bool (*park)(struct vm *vm);
    void (*unpark)(struct vm *vm);
    /* The VM is about to block. `attend` must be called before its next slice. */
    void (*rest)(struct vm *vm);
    uint64_t look_time; /* by which to call `attend` even so, or UINT64_MAX */

    /* Bills for the CPU that the isolates under TOP have used until now. If it WAITS, TOP is a
     * sandbox's custodian, and those of its isolates that have been told to end do so first. */
    void (*bill)(struct accounts *accounts, const struct custodian *top, bool waits);

    /* A helper has used NANOSECONDS of CPU for this VM, which may be an isolate. */
    void (*count_cpu)(struct vm *vm, uint64_t nanoseconds);

    /* Restates the external accounts. */
    void (*refresh)(struct accounts *accounts);
    /* The same, after waiting for the isolates under TOP to yield to PRESSURE. Returns how much
     * less TOP is charged for it. */
    size_t (*press)(struct accounts *accounts, struct custodian *top, enum pressure pressure);
    /* A bound on a custodian that has isolates has become tighter. */
    void (*review)(struct accounts *accounts);
    /* The running custodian is about to take BYTES. This is called once the root's ledger has
     * passed `tenured_bytes` by `step_bytes`, and sets both. */
    void (*make_way)(struct accounts *accounts, size_t bytes);
    uint64_t tenured_bytes;
    size_t step_bytes;

    /* If this VM is itself an isolate: its heap may grow to the ceiling, but it must call `admit`
     * before it passes the checkpoint. */
    size_t ceiling_bytes, checkpoint_bytes;
    size_t slack_bytes; /* of the ceiling, the part that may lie beyond a limit */
    bool (*admit)(struct accounts *accounts, size_t bytes);
    uint64_t spare_nanoseconds; /* of CPU that its maker still allows, or NO_LIMIT */
    bool has_handle_limit;      /* above it, so that it must ask for handles too */
    bool (*admit_handle)(struct accounts *accounts);
};

/* How much more one of a custodian's isolates may use. */
struct allowance {
    size_t bytes;
    size_t slack_bytes;          /* beyond those, before it must collect and be judged */
    uint64_t nanoseconds, steps; /* or NO_LIMIT */
    bool has_handle_limit;
    /* NULL, or a custodian that has CPU left for only TURNS of its isolates to run at once. */
    const struct custodian *rationer;
    size_t turns;
};

/* Brings CUSTODIAN's CPU time up to date. May doom, but does not collect. */
void remote_bill(struct accounts *accounts, const struct custodian *custodian);

/* The same for a report on SANDBOX, which may have ended. It waits for the isolates that are
 * ending.
 */
void remote_settle(struct accounts *accounts, const struct custodian *sandbox);

/* If the running custodian takes TAKEN_BYTES first. */
struct allowance remote_allowance(struct accounts *accounts, const struct custodian *custodian,
                                  size_t taken_bytes);

/* Whether CUSTODIAN or an ancestor may be over a bound on its memory. */
bool remote_is_doubtful(const struct custodian *custodian);

/* Has RESOURCE count as NEW_BYTES more than its size, instead of OLD_BYTES more. Asks no limit, and
 * does not collect. */
void remote_restate(struct accounts *accounts, const struct resource *resource, size_t old_bytes,
                    size_t new_bytes);

/* Adds to the counts of CUSTODIAN and its ancestors. */
void remote_count(struct custodian *custodian, int isolates, int64_t handles,
                  uint64_t allocated_bytes);

/* For an isolate under PRESSURE: presses its own isolates, and collects. */
void remote_yield(struct accounts *accounts, enum pressure pressure);

#endif
