/* isolate.c: the life of an isolate's OS thread. scheme/threads/isolates.scm does the rest. */
#include "io/io.h"
#include "io/port.h"
#include "isolate/endpoint.h"
#include "isolate/lease.h"
#include "isolate/state.h"
#include "native/native.h"
#include "runtime/runtime.h"

#include <stdlib.h>

static bool bind_ports(struct runtime *runtime) {
    struct vm *vm = &runtime->vm;
    value nothing = object_new(&vm->heap, TYPE_BYTEVECTOR, 0);
    return !is_failure(nothing) &&
           runtime_bind(runtime, HOOK_CURRENT_INPUT_PORT,
                        port_new_in_memory(vm, PORT_INPUT | PORT_TEXTUAL | PORT_BINARY, nothing)) &&
           runtime_bind(runtime, HOOK_CURRENT_OUTPUT_PORT, lease_child_port(vm, false)) &&
           runtime_bind(runtime, HOOK_CURRENT_ERROR_PORT, lease_child_port(vm, true));
}

static void drop_message(struct vm *vm, value source, struct message *message, bool is_read) {
    (void)vm, (void)source, (void)is_read;
    message_free(message);
}

static value unpack_next(struct vm *vm, struct lease *lease) {
    struct message *message = lease->setup;
    lease->setup = message->next;
    message->next = NULL;
    return message_unpack(vm, message, true, VALUE_FALSE, drop_message);
}

/* What C roots keep is charged to whoever is running, so they keep nothing of this. */
static value spawn_main(struct runtime *runtime, struct lease *lease) {
    struct vm *vm = &runtime->vm;
    value endpoint = unpack_next(vm, lease);
    ROOT(&vm->heap, endpoint);
    value rest = unpack_next(vm, lease);
    value setup = pair_new(&vm->heap, endpoint, rest);
    return runtime_spawn(runtime, lease->terms.is_worker ? HOOK_BATCH_WORKER : HOOK_ISOLATE_MAIN,
                         &setup, 1);
}

static enum stop run(struct runtime *runtime, struct lease *lease) {
    struct vm *vm = &runtime->vm;
    lease_child_attend(vm);
    value thread = spawn_main(runtime, lease);
    if (is_failure(thread))
        return runtime_is_alive(runtime) ? STOP_OUT_OF_MEMORY : STOP_SHUT_DOWN;
    enum stop stop = scheduler_run(vm, thread, NULL);
    enum shutdown_reason reason = vm->accounts.root->reason;
    if (stop == STOP_OUT_OF_MEMORY || shutdown_is_by_limit(reason))
        endpoints_break(vm);
    (void)io_flush(vm); /* %isolate-run has seen to the program's own files */
    return stop;
}

void *runtime_isolate_main(void *context) {
    struct lease *lease = context;
    lease_child_start(lease);
    struct heap_options options = {.limit_bytes = lease->terms.heap_limit_bytes,
                                   .nursery_bytes = lease->terms.nursery_bytes};
    struct runtime *runtime = calloc(1, sizeof *runtime);
    if (runtime != NULL && runtime_init_bare(runtime, options, lease->terms.policy) &&
        bind_ports(runtime) && isolates_init(&runtime->vm, lease)) {
        native_set(&runtime->vm, lease->terms.is_native);
        lease->stop = run(runtime, lease);
        lease_child_settle(&runtime->vm);
    }
    if (runtime != NULL)
        runtime_destroy(runtime);
    free(runtime);
    lease_child_exit(lease);
    return NULL;
}
