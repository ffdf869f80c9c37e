/* runtime.h: a whole VM, put together from its parts and the built-in image.
 * - C calls Scheme only by starting an evaluation and running the scheduler until that ends.
 * - Values that C keeps from one call to the next are the root custodian's, and go when it does. */
#ifndef TALLY_RUNTIME_RUNTIME_H
#define TALLY_RUNTIME_RUNTIME_H

#include "sandbox/evaluation.h"

struct runtime {
    struct vm vm;
    size_t kept_box;   /* the root's custodian box that holds a box of a vector of kept values */
    size_t first_free; /* in that vector, where a free slot holds the index of the next */
    size_t parameters; /* the kept list with which the root's threads start */
};

#define RUNTIME_NOT_KEPT SIZE_MAX

/* RUNTIME starts as all zero. After a failure too, runtime_destroy frees what there is. */
bool runtime_init(struct runtime *runtime, size_t heap_limit_bytes, enum policy policy);
void runtime_destroy(struct runtime *runtime);

/* As runtime_init, but leaves the three current ports for the caller to bind. */
bool runtime_init_bare(struct runtime *runtime, struct heap_options options, enum policy policy);

/* isolate.c: the body of an isolate's OS thread. CONTEXT is its lease. */
void *runtime_isolate_main(void *context);

/* False once the root custodian is doomed. Of the rest, only runtime_drop may be called then. */
static inline bool runtime_is_alive(const struct runtime *runtime) {
    return runtime->vm.accounts.root->reason == SHUTDOWN_NONE;
}

/* Keeps V until it is dropped, and returns its index. RUNTIME_NOT_KEPT if refused memory, or if V
 * is VALUE_FAILURE. May collect. */
size_t runtime_keep(struct runtime *runtime, value v);
void runtime_drop(struct runtime *runtime, size_t index);

static inline value runtime_kept_box(const struct runtime *runtime) {
    return as_vector(runtime->vm.accounts.root->boxes)->items[runtime->kept_box];
}

static inline value runtime_kept(const struct runtime *runtime, size_t index) {
    return as_vector(as_box(runtime_kept_box(runtime))->content)->items[index];
}

static inline void runtime_replace(struct runtime *runtime, size_t index, value v) {
    value vector = as_box(runtime_kept_box(runtime))->content;
    heap_store(&runtime->vm.heap, vector, &as_vector(vector)->items[index], v);
}

/* Binds PARAMETER to V for each thread that runtime_spawn starts from now on. May collect. */
bool runtime_bind(struct runtime *runtime, enum hook parameter, value v);

/* For C to make CALL as trusted code. An uncaught exception comes back as a description. */
static inline struct evaluation_request runtime_request(struct runtime *runtime, value call) {
    return (struct evaluation_request){
        .call = call,
        .parameters = runtime_kept(runtime, runtime->parameters),
        .handlers = vm_hook(&runtime->vm, HOOK_HOST_HANDLERS),
        .custodian = runtime->vm.accounts.root,
        .nanoseconds = NO_LIMIT,
        .is_run_at_once = true,
    };
}

/* Starts such an evaluation, of PROCEDURE on the COUNT ARGUMENTS, any of which may be
 * VALUE_FAILURE. May collect. */
value runtime_spawn(struct runtime *runtime, enum hook procedure, value *arguments, size_t count);

#endif
