/* meter.h: what custodians use, and how the VM is doing.
 *
 *     tally_usage usage = TALLY_USAGE;
 *     tally_custodian_measure(vm, tenant);
 *     tally_custodian_usage(vm, tenant, &usage);
 *     bill(usage.charged_bytes, usage.cpu_nanoseconds);
 *
 * Three of these may wait for the collector. If that takes long and no run is in progress, the VM's
 * threads have turns meanwhile, as in tally_run_for. */
#include <tally/tally.h>

#ifndef TALLY_METER_H
#define TALLY_METER_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tally_usage {
    size_t size;
    /* NULL while it is alive. Then as from custodian-shutdown-reason, such as "memory-limit". The
     * text lasts for ever. */
    const char *shutdown_reason;
    uint64_t charged_bytes; /* as last measured: see tally_custodian_measure */
    uint64_t peak_bytes;
    uint64_t allocated_bytes;
    uint64_t output_bytes;
    uint64_t cpu_nanoseconds;
    uint64_t steps;
    uint64_t upper_bound_bytes; /* on its charge now, as from custodian-memory-upper-bound */
} tally_usage;

#define TALLY_USAGE \
    { sizeof(tally_usage), NULL, 0, 0, 0, 0, 0, 0, 0 }

/* Fills in *USAGE for CUSTODIAN and its descendants, alive or not. It measures nothing, and takes
 * no time to speak of. A restricted callback may call it: that of tally_on_shutdown finds the final
 * figures, and the last charge. */
TALLY_API bool tally_custodian_usage(tally_vm *vm, tally_value custodian, tally_usage *usage);

/* Brings CUSTODIAN's `charged_bytes` up to date, and applies its limits to that. Under precise
 * accounting this takes time in proportion to what it holds; under the others, a full collection.
 */
TALLY_API bool tally_custodian_measure(tally_vm *vm, tally_value custodian);

/* Makes a full collection, which measures every custodian and applies every limit. */
TALLY_API bool tally_collect(tally_vm *vm);

/* Collects as tally_collect does, and calls the restricted callback ROW for each type that
 * CUSTODIAN retains, the largest first. */
TALLY_API bool tally_custodian_census(tally_vm *vm, tally_value custodian,
                                      void (*row)(void *data, const char *type, uint64_t count,
                                                  uint64_t bytes),
                                      void *data);

/* A soft limit: calls the restricted callback PASSED, once, when CUSTODIAN's charge has passed
 * BYTES, as promptly as a limit would fire. Nothing is stopped. If it may have passed already, it
 * is measured first. Returns a handle as tally_on_shutdown does, which is stale after the call. */
TALLY_API tally_value tally_on_memory(tally_vm *vm, tally_value custodian, uint64_t bytes,
                                      void (*passed)(void *data), void *data);

/* The counts and times are since the VM was opened, and leave out its isolates. */
typedef struct tally_statistics {
    size_t size;
    uint64_t heap_bytes; /* with the garbage */
    uint64_t heap_limit_bytes;
    uint64_t minor_collections, middle_collections, full_collections;
    uint64_t audits; /* measurements of one custodian */
    uint64_t collector_nanoseconds;
    uint64_t longest_pause_nanoseconds;      /* the collector's longest unbroken stretch */
    uint64_t sandboxes, custodians, threads; /* alive now, with the runtime's own */
    uint64_t slices;                         /* turns that threads have had */
    uint64_t steps;
} tally_statistics;

#define TALLY_STATISTICS \
    { sizeof(tally_statistics), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }

/* Fills in *STATISTICS. A restricted callback may call it. */
TALLY_API bool tally_vm_statistics(tally_vm *vm, tally_statistics *statistics);

/* Starts sampling the Scheme stacks of CUSTODIAN and its descendants, once in each millisecond of
 * their CPU time: give the root for the whole VM, or a sandbox's for one tenant. Their isolates are
 * left out. A VM takes one profile at a time, in at most 17 MiB. */
TALLY_API tally_status tally_profile_start(tally_vm *vm, tally_value custodian);

/* Stops that, even if the custodian has been shut down. Sets *TEXT, unless TEXT is NULL, to the
 * folded stacks that docs/command-line.md describes. They belong to VM, and last until it starts
 * another profile. */
TALLY_API tally_status tally_profile_stop(tally_vm *vm, const char **text);

#ifdef __cplusplus
}
#endif

#endif
