/* run.h: a VM's main loop. It has the scheduler give threads their slices, and between those it
 * attends to timers, I/O and isolates. When no thread is ready, it waits. */
#ifndef TALLY_RUN_RUN_H
#define TALLY_RUN_RUN_H

#include "sched/scheduler.h"

struct run_bound {
    uint64_t nanoseconds, steps; /* a budget, checked between slices; either may be NO_LIMIT */
    struct deadline *deadline;   /* NULL, or one that starts with the run, and is hushed */
};

/* Runs all threads until THREAD is dead, or for another reason in enum stop. THREAD may be #f, to
 * run until one of those others, and BOUND may be NULL. May collect.
 *
 * From inside a primitive the run is nested: THREAD, which is new, runs alone and cannot block. The
 * deadlines of the outer runs bind it too. The primitive's frame moves, and if it then
 * has no steps left, it must not return straight to its caller. */
enum stop scheduler_run(struct vm *vm, value thread, const struct run_bound *bound);

/* The same with only a DEADLINE, just after thread_start_loaded. The caller keeps that thread. */
enum stop scheduler_run_loaded(struct vm *vm, struct deadline *deadline);

/* These are for a host that does the waiting. Not from inside a run. */

/* As scheduler_run with no thread, but stops with STOP_DEADLOCK instead of waiting. */
enum stop scheduler_run_ready(struct vm *vm, const struct run_bound *bound);
/* For how long nothing will be ready, unless the loop's descriptor is. It may be NO_LIMIT. */
uint64_t scheduler_idle_nanoseconds(struct vm *vm);

#endif
