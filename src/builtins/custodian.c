/* custodian.c: making custodians, limiting them and shutting them down. */
#include "builtins/custodian.h"

#include "account/limit/handover.h"
#include "account/remote.h"
#include "builtins/arguments.h"
#include "data/symbol.h"
#include "gc/weak.h"
#include "sandbox/evaluation.h"
#include "sched/event.h"
#include "sched/state.h"
#include "sched/thread.h"
#include "vm/piece.h"
#include "vm/top_level.h"

PRIMITIVE(prim_is_custodian, "custodian?", ARITY(1, 1), CAP_NONE,
          "(custodian? x) Whether X is a custodian.") {
    return boolean_of(has_type(args[0], TYPE_CUSTODIAN));
}

PRIMITIVE(prim_make_custodian, "make-custodian", ARITY(0, 1), CAP_NONE,
          "(make-custodian [parent]) A new child of PARENT, or of the current custodian.") {
    value parent = count > 0 ? args[0] : object_value(wait_current_custodian(vm));
    EXPECT_LIVE_CUSTODIAN(parent);
    if (as_custodian(parent)->depth >= CUSTODIAN_MAX_DEPTH)
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "custodians nest at most %d deep",
                           CUSTODIAN_MAX_DEPTH);
    vm_count_work(vm, 128);
    return custodian_new(&vm->accounts, as_custodian(parent));
}

PRIMITIVE(prim_check_current_custodian, "%current-custodian", ARITY(1, 1), CAP_NONE,
          "(%current-custodian x) X, if the running thread may make it its current custodian.") {
    EXPECT_CUSTODIAN_IN_REACH(args[0]);
    return args[0];
}

PRIMITIVE(prim_custodian_shutdown_all, "custodian-shutdown-all", ARITY(1, 1), CAP_NONE,
          "(custodian-shutdown-all custodian) Ends all that it and its descendants manage.") {
    EXPECT_CUSTODIAN_IN_REACH(args[0]);
    custodian_doom(&vm->accounts, as_custodian(args[0]), SHUTDOWN_REQUESTED);
    return scheduler_await_shutdown(vm, as_custodian(args[0]));
}

PRIMITIVE(prim_custodian_is_shut_down, "custodian-shut-down?", ARITY(1, 1), CAP_NONE,
          "(custodian-shut-down? custodian) Whether CUSTODIAN has been shut down.") {
    EXPECT_CUSTODIAN(args[0]);
    return boolean_of(custodian_is_doomed(as_custodian(args[0])));
}

PRIMITIVE(prim_custodian_shutdown_reason, "custodian-shutdown-reason", ARITY(1, 1), CAP_NONE,
          "(custodian-shutdown-reason custodian) A symbol for why it was shut down, or #f.") {
    EXPECT_CUSTODIAN(args[0]);
    if (accounts_any_suspects(&vm->accounts))
        accounts_judge_suspects(&vm->accounts);
    const char *name = shutdown_reason_name(custodian_reason(as_custodian(args[0])));
    return name != NULL ? symbol_from_c(&vm->heap, name) : VALUE_FALSE;
}

PRIMITIVE(prim_custodian_shutdown_evt, "custodian-shutdown-evt", ARITY(1, 1), CAP_NONE,
          "(custodian-shutdown-evt custodian) An event that is ready once it is shut down.") {
    EXPECT_CUSTODIAN(args[0]);
    return event_new(&vm->heap, EVENT_SHUTDOWN, args[0], VALUE_FALSE);
}

/* What a custodian manages is listed from its last resource back to its first child. Each piece
 * leaves a mark: a vector of where it stopped, and what it had found. If that child or resource has
 * gone by the next piece, the listing goes on from an earlier mark. */
enum { MARK_OBJECT, MARK_LINK, MARK_FOUND, MARK_EARLIER, MARK_FIELDS };

#define MANAGED_WORK 8

static struct link *link_of_mark(value mark) {
    return (struct link *)as_vector(mark)->items[MARK_LINK];
}

static bool is_at_child(value mark) {
    return has_type(as_vector(mark)->items[MARK_OBJECT], TYPE_CUSTODIAN);
}

static bool mark_holds(const struct custodian *custodian, value mark) {
    struct link *link = link_of_mark(mark);
    return custodian == (is_at_child(mark) ? CONTAINER_OF(link, struct custodian, sibling)->parent
                                           : CONTAINER_OF(link, struct resource, link)->custodian);
}

static bool is_public(value object) {
    if (has_type(object, TYPE_CUSTODIAN))
        return as_custodian(object)->guest.role == ROLE_ORDINARY;
    if (has_type(object, TYPE_THREAD))
        return evaluation_of(object) == NULL || !evaluation_of(object)->is_queued;
    return has_type(object, TYPE_PORT) || has_type(object, TYPE_LISTENER) ||
           has_type(object, TYPE_ISOLATE);
}

/* The list; or VALUE_ABSENT, with a new mark in the root MARK, if PIECE ends first. */
static value list_managed(struct piece *piece, struct custodian *custodian, value *mark) {
    struct heap *heap = &piece->vm->heap;
    while (*mark != VALUE_FALSE && !mark_holds(custodian, *mark))
        *mark = as_vector(*mark)->items[MARK_EARLIER];
    bool is_first = *mark == VALUE_FALSE, in_children = !is_first && is_at_child(*mark);
    struct link *link = is_first ? &custodian->resources : link_of_mark(*mark);
    value next[MARK_FIELDS] = {[MARK_FOUND] = VALUE_NULL, [MARK_EARLIER] = *mark};
    if (!is_first)
        next[MARK_FOUND] = as_vector(*mark)->items[MARK_FOUND];
    ROOT_SLOTS(heap, root, next, MARK_FIELDS);
    for (; piece->work_left > 0; piece_spend(piece, MANAGED_WORK)) {
        link = link->previous;
        if (link == &custodian->resources) {
            link = custodian->children.previous;
            in_children = true;
        }
        while (in_children && link != &custodian->children &&
               weak_read(heap, object_value(CONTAINER_OF(link, struct custodian, sibling))) ==
                   VALUE_ABSENT)
            link = link->previous;
        if (link == &custodian->children)
            return next[MARK_FOUND];
        value object = in_children ? object_value(CONTAINER_OF(link, struct custodian, sibling))
                                   : CONTAINER_OF(link, struct resource, link)->object;
        next[MARK_OBJECT] = object;
        next[MARK_LINK] = (value)link;
        if (has_type(object, TYPE_THREAD))
            as_thread(object)->is_known = true;
        else if (in_children)
            as_custodian(object)->guest.is_known = true;
        if (is_public(object) &&
            is_failure(next[MARK_FOUND] = pair_new(heap, object, next[MARK_FOUND])))
            return VALUE_FAILURE;
    }
    *mark = object_from(heap, TYPE_VECTOR, next, MARK_FIELDS);
    vm_cut_slice(piece->vm);
    return is_failure(*mark) ? VALUE_FAILURE : VALUE_ABSENT;
}

PRIMITIVE(
    prim_custodian_managed_list, "custodian-managed-list", ARITY(2, 2), CAP_NONE,
    "(custodian-managed-list custodian superior) Its children, threads, isolates and open ports.") {
    EXPECT_CUSTODIAN(args[0]);
    EXPECT_CUSTODIAN_IN_REACH(args[1]);
    struct custodian *custodian = as_custodian(args[0]);
    if (custodian_is_doomed(custodian))
        return VALUE_NULL;
    if (args[0] == args[1] || !custodian_contains(as_custodian(args[1]), custodian))
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT,
                           "the second custodian is not above the first");
    value mark = VALUE_FALSE;
    PIECE(mark, 1);
    value list = list_managed(&piece, custodian, &mark);
    return list != VALUE_ABSENT ? list : piece_next(&piece);
}

PRIMITIVE(prim_make_custodian_box, "make-custodian-box", ARITY(2, 2), CAP_NONE,
          "(make-custodian-box custodian x) A box that holds X, at CUSTODIAN's cost, until that is "
          "shut down.") {
    EXPECT_LIVE_CUSTODIAN(args[0]);
    size_t growth_bytes = custodian_box_growth_bytes(as_custodian(args[0]));
    if (growth_bytes != 0 && !vm_await_room(vm, growth_bytes))
        return VALUE_FAILURE;
    value index = custodian_add_box(&vm->accounts, as_custodian(args[0]), args[1]);
    handover(&vm->accounts, vm->accounts.running, as_custodian(args[0]), args[1]);
    handover_bytes(&vm->accounts, vm->accounts.running, as_custodian(args[0]), 2 * sizeof(value));
    return object_from(&vm->heap, TYPE_CUSTODIAN_BOX, (value[]){args[0], index}, 2);
}

PRIMITIVE(prim_is_custodian_box, "custodian-box?", ARITY(1, 1), CAP_NONE,
          "(custodian-box? x) Whether X is a custodian box.") {
    return boolean_of(has_type(args[0], TYPE_CUSTODIAN_BOX));
}

PRIMITIVE(prim_custodian_box_value, "custodian-box-value", ARITY(1, 1), CAP_NONE,
          "(custodian-box-value box) What BOX holds, or #f once its custodian is shut down.") {
    EXPECT(has_type(args[0], TYPE_CUSTODIAN_BOX), "a custodian box", args[0]);
    const struct custodian_box *box = as_custodian_box(args[0]);
    if (custodian_is_doomed(as_custodian(box->custodian)))
        return VALUE_FALSE;
    value content = custodian_box_content(as_custodian(box->custodian), index_value(box->index));
    if (as_custodian(box->custodian)->sandbox != vm->accounts.running->sandbox) {
        handover(&vm->accounts, as_custodian(box->custodian), vm->accounts.root, content);
        handover_loan(&vm->accounts, args[0], content);
    }
    return content;
}

PRIMITIVE(prim_accounting_available, "custodian-memory-accounting-available?", ARITY(0, 0),
          CAP_NONE, "(custodian-memory-accounting-available?) Whether memory can be limited.") {
    return boolean_of(vm->accounts.policy != POLICY_OFF);
}

/* A limit has nothing left to do if either of these is shut down. */
static bool both_live(value measured, value stop) {
    return !custodian_is_doomed(as_custodian(measured)) && !custodian_is_doomed(as_custodian(stop));
}

static value watch_memory(struct vm *vm, value measured, value bytes, value stop,
                          bool (*watch)(struct accounts *, struct custodian *, uint64_t,
                                        struct custodian *)) {
    EXPECT_CUSTODIAN_IN_REACH(measured);
    EXPECT_LENGTH(bytes);
    EXPECT_CUSTODIAN_IN_REACH(stop);
    EXPECT_ACCOUNTING();
    vm_cut_slice(vm); /* a new bound may take a full collection */
    if (both_live(measured, stop) &&
        !watch(&vm->accounts, as_custodian(measured), length_value(bytes), as_custodian(stop)))
        return VALUE_FAILURE;
    return VALUE_VOID;
}

PRIMITIVE(prim_custodian_limit_memory, "custodian-limit-memory", ARITY(2, 3), CAP_NONE,
          "(custodian-limit-memory custodian bytes [stop]) Shuts STOP, or CUSTODIAN, down when "
          "CUSTODIAN's charge passes BYTES.") {
    return watch_memory(vm, args[0], args[1], args[count > 2 ? 2 : 0], accounts_limit_memory);
}

PRIMITIVE(prim_custodian_require_memory, "custodian-require-memory", ARITY(3, 3), CAP_NONE,
          "(custodian-require-memory custodian bytes stop) Shuts STOP down when CUSTODIAN could no "
          "longer allocate BYTES.") {
    return watch_memory(vm, args[0], args[1], args[2], accounts_require_memory);
}

static value limit_usage(struct vm *vm, value measured, enum usage usage, uint64_t amount,
                         value stop) {
    EXPECT_CUSTODIAN_IN_REACH(measured);
    EXPECT_CUSTODIAN_IN_REACH(stop);
    if (!both_live(measured, stop))
        return VALUE_VOID;
    struct custodian *custodian = as_custodian(measured);
    if (!accounts_limit_usage(&vm->accounts, custodian, usage, amount, as_custodian(stop)))
        return VALUE_FAILURE;
    /* The running slice was cut to the limits that there were before. */
    return custodian_contains(custodian, vm->accounts.running) ? scheduler_yield(vm) : VALUE_VOID;
}

PRIMITIVE(prim_custodian_limit_cpu, "custodian-limit-cpu", ARITY(2, 3), CAP_NONE,
          "(custodian-limit-cpu custodian seconds [stop]) Shuts STOP, or CUSTODIAN, down when "
          "CUSTODIAN's CPU time passes SECONDS.") {
    EXPECT_SECONDS(args[1]);
    double nanoseconds = real_to_double(vm, args[1]) * (double)NANOSECONDS_PER_SECOND;
    uint64_t amount = nanoseconds < (double)FIXNUM_MAX ? (uint64_t)nanoseconds : FIXNUM_MAX;
    return limit_usage(vm, args[0], USAGE_CPU_NANOSECONDS, amount, args[count > 2 ? 2 : 0]);
}

PRIMITIVE(prim_custodian_limit_steps, "custodian-limit-steps", ARITY(2, 3), CAP_NONE,
          "(custodian-limit-steps custodian steps [stop]) Shuts STOP, or CUSTODIAN, down when "
          "CUSTODIAN has taken more than STEPS.") {
    EXPECT_LENGTH(args[1]);
    return limit_usage(vm, args[0], USAGE_STEPS, length_value(args[1]), args[count > 2 ? 2 : 0]);
}

PRIMITIVE(prim_custodian_limit_handles, "custodian-limit-handles", ARITY(2, 2), CAP_NONE,
          "(custodian-limit-handles custodian count) Lets at most COUNT files and sockets be open "
          "under CUSTODIAN.") {
    EXPECT_CUSTODIAN_IN_REACH(args[0]);
    EXPECT_LENGTH(args[1]);
    if (!custodian_is_doomed(as_custodian(args[0])))
        accounts_limit_handles(&vm->accounts, as_custodian(args[0]), length_value(args[1]));
    return VALUE_VOID;
}

PRIMITIVE(prim_custodian_peak_memory, "custodian-peak-memory", ARITY(1, 1), CAP_NONE,
          "(custodian-peak-memory custodian) Its highest measured charge, in bytes.") {
    EXPECT_CUSTODIAN(args[0]);
    size_t bytes = as_custodian(args[0])->peak_bytes;
    return fixnum_of(bytes < FIXNUM_MAX ? (int64_t)bytes : FIXNUM_MAX);
}

PRIMITIVE(prim_custodian_cpu_time, "custodian-cpu-time", ARITY(1, 1), CAP_NONE,
          "(custodian-cpu-time custodian) The seconds of CPU that it and its descendants used.") {
    EXPECT_CUSTODIAN(args[0]);
    remote_bill(&vm->accounts, as_custodian(args[0]));
    uint64_t nanoseconds = as_custodian(args[0])->used[USAGE_CPU_NANOSECONDS];
    return flonum_new(&vm->heap, (double)nanoseconds / (double)NANOSECONDS_PER_SECOND);
}

PRIMITIVE(prim_custodian_top_level, "%custodian-top-level", ARITY(1, 1), CAP_NONE,
          "(%custodian-top-level custodian) The top level that lives there, or #f.") {
    return as_custodian(args[0])->guest_values.top_level;
}

PRIMITIVE(prim_set_custodian_top_level, "%set-custodian-top-level!", ARITY(2, 2), CAP_NONE,
          "(%set-custodian-top-level! custodian top-level) Does nothing after a shutdown.") {
    if (!custodian_is_doomed(as_custodian(args[0])))
        heap_store(&vm->heap, args[0], &as_custodian(args[0])->guest_values.top_level, args[1]);
    return VALUE_VOID;
}

PRIMITIVE(prim_current_top_level, "%current-top-level", ARITY(0, 0), CAP_NONE,
          "(%current-top-level) The nearest at or above the running thread's custodian, or #f.") {
    return top_level_current(vm);
}
