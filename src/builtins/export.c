/* export.c: primitives under the procedures that cross a sandbox's edge (scheme/host/export.scm).
 * - A charged box is an internal custodian with nothing but its content. Reaching stops at it and
 * its parent pays, yet it is collected once nothing refers to it. */
#include "account/tree/sponsor.h"
#include "builtins/custodian.h"
#include "sched/priority.h"
#include "sched/thread.h"

/* A thread's first frames, and the prefixes of two pinned objects. */
#define CALL_OVERHEAD_BYTES 512

static value new_internal_child(struct vm *vm, struct custodian *parent, enum custodian_role role) {
    if (parent->reason != SHUTDOWN_NONE || parent->depth >= CUSTODIAN_MAX_DEPTH) {
        vm->primitive = NULL;
        return parent->reason != SHUTDOWN_NONE
                   ? error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                                 "the custodian has been shut down")
                   : error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "custodians nest at most %d deep",
                                 CUSTODIAN_MAX_DEPTH);
    }
    vm_count_work(vm, 128 + parent->depth);
    value child = custodian_new(&vm->accounts, parent);
    if (!is_failure(child))
        as_custodian(child)->guest.role = role;
    return child;
}

PRIMITIVE(
    prim_charged_box, "%charged-box", ARITY(3, 3), CAP_NONE,
    "(%charged-box custodian x lasts?) Holds X at CUSTODIAN's cost. After a shutdown X is let "
    "go, or if LASTS? is charged to the charged-box's holders.") {
    enum custodian_role role = args[2] != VALUE_FALSE ? ROLE_LASTING_CHARGED_BOX : ROLE_CHARGED_BOX;
    value charged_box = new_internal_child(vm, as_custodian(args[0]), role);
    if (!is_failure(charged_box))
        heap_store(&vm->heap, charged_box, &as_custodian(charged_box)->guest_values.content,
                   args[1]);
    return charged_box;
}

PRIMITIVE(prim_charged_box_value, "%charged-box-value", ARITY(1, 1), CAP_NONE,
          "(%charged-box-value charged-box) What CHARGED-BOX holds, or #f if it has let go.") {
    const struct custodian *charged_box = as_custodian(args[0]);
    return charged_box->reason == SHUTDOWN_NONE ||
                   charged_box->guest.role == ROLE_LASTING_CHARGED_BOX
               ? charged_box->guest_values.content
               : VALUE_FALSE;
}

PRIMITIVE(
    prim_end_charged_box, "%end-charged-box!", ARITY(1, 1), CAP_NONE,
    "(%end-charged-box! charged-box) Shuts CHARGED-BOX down, whatever the caller's authority.") {
    custodian_doom(&vm->accounts, as_custodian(args[0]), SHUTDOWN_REQUESTED);
    return VALUE_VOID;
}

PRIMITIVE(prim_enclosing_evaluation, "%enclosing-evaluation", ARITY(0, 0), CAP_NONE,
          "(%enclosing-evaluation) The custodian of the running guest's evaluation, or #f.") {
    const struct custodian *at = vm->accounts.running;
    if (at->sandbox == NULL)
        return VALUE_FALSE;
    vm_count_work(vm, at->depth);
    while (at != at->sandbox && at->parent != at->sandbox)
        at = at->parent;
    return object_value(at);
}

PRIMITIVE(prim_custodian_contains, "%custodian-contains?", ARITY(2, 2), CAP_NONE,
          "(%custodian-contains? outer inner) Whether INNER is OUTER or a live descendant.") {
    vm_count_work(vm, as_custodian(args[1])->depth);
    return boolean_of(custodian_contains(as_custodian(args[0]), as_custodian(args[1])));
}

/* All in one step, so that a caller that is stopped leaves either nothing or a call that it pays
 * for. The custodian ends with its thread. */
PRIMITIVE(prim_start_call, "%start-call", ARITY(6, 6), CAP_NONE,
          "(%start-call charged-box parameters cells seconds thunk arguments) Calls THUNK on "
          "a watched thread under CHARGED-BOX, which the caller sponsors. Returns (custodian . "
          "thread).") {
    enum { CHARGED_BOX, PARAMETERS, CELLS, SECONDS, CALL, ARGUMENTS };
    struct heap *heap = &vm->heap;
    value started = pair_new(heap, VALUE_FALSE, VALUE_FALSE);
    if (is_failure(started))
        return started;
    ROOT(heap, started);
    value call = vector_new(heap, 1, args[CALL]);
    if (is_failure(call))
        return call;
    args[CALL] = call;
    value work = new_internal_child(vm, as_custodian(args[CHARGED_BOX]), ROLE_CALL);
    if (is_failure(work))
        return work;
    priority_keep_up(&vm->accounts, as_custodian(args[CHARGED_BOX]));
    heap_store(heap, started, &as_pair(started)->car, work);

    size_t bytes = sizeof(struct thread) + sizeof(struct custodian) + CALL_OVERHEAD_BYTES;
    bool is_ready =
        sponsor_begin(&vm->accounts, as_custodian(work), args[ARGUMENTS], bytes) &&
        (args[SECONDS] == VALUE_FALSE ||
         scheduler_limit_time(vm, as_custodian(work), real_to_double(vm, args[SECONDS])));
    value thread = is_ready ? thread_spawn(vm, as_custodian(work), args[PARAMETERS], args[CALL])
                            : VALUE_FAILURE;
    if (is_failure(thread)) {
        custodian_doom(&vm->accounts, as_custodian(work), SHUTDOWN_REQUESTED);
        return thread;
    }
    heap_store(heap, thread, &as_thread(thread)->fiber.dynamic.inherited_cells, args[CELLS]);
    thread_watch(thread);
    heap_store(heap, started, &as_pair(started)->cdr, thread);
    return started;
}

PRIMITIVE(prim_leave_cells, "%leave-cells-to!", ARITY(1, 1), CAP_NONE,
          "(%leave-cells-to! box) However the running thread ends, BOX then gets its preserved "
          "cells, if it has set any.") {
    struct thread *self = thread_running(vm);
    thread_store(vm, self, &self->cells_out, args[0]);
    return VALUE_VOID;
}
