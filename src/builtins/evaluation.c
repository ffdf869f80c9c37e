/* evaluation.c: starting evaluations and reading their outcomes, for src/scheme/host/. */
#include "account/remote.h"
#include "account/tree/sponsor.h"
#include "builtins/arguments.h"
#include "builtins/custodian.h"
#include "data/symbol.h"
#include "io/terminal.h"
#include "sandbox/sandbox.h"
#include "sandbox/serial.h"
#include "sched/event.h"
#include "sched/state.h"
#include "sched/thread.h"
#include "sched/whereabouts.h"
#include "vm/parameter.h"

/* ARGS are a custodian, a thunk, and then parameters and cells if COUNT allows. May collect. */
static struct evaluation_request request_from(struct vm *vm, const value *args, size_t count) {
    value call = vector_new(&vm->heap, 1, args[1]);
    return (struct evaluation_request){.call = call,
                                       .parameters = count > 2 ? args[2] : vm->dynamic.parameters,
                                       .cells = count > 3 ? args[3] : thread_cells_bequeath(vm),
                                       .custodian = as_custodian(args[0]),
                                       .nanoseconds = NO_LIMIT};
}

PRIMITIVE(prim_start_program, "%start-program", ARITY(3, 3), CAP_NONE,
          "(%start-program custodian thunk parameters) An evaluation with no limits of its own.") {
    struct evaluation_request request = request_from(vm, args, count);
    request.cells = VALUE_FALSE;
    request.is_program = true;
    return evaluation_start(vm, &request);
}

PRIMITIVE(prim_start_in_sandbox, "%start-in-sandbox", ARITY(2, 4), CAP_NONE,
          "(%start-in-sandbox custodian thunk [budget awaited?]) An evaluation in CUSTODIAN's "
          "sandbox. BUDGET may be #f. Unless AWAITED?, it is independent of the running thread.") {
    bool is_awaited = count > 3 && args[3] != VALUE_FALSE;
    struct evaluation_request request = {.call = vector_new(&vm->heap, 1, args[1]),
                                         .is_detached = count > 3 && !is_awaited};
    if (count > 2 && args[2] != VALUE_FALSE) {
        const struct limits *own = (const void *)as_bytevector(args[2])->bytes;
        request.budget = (struct budget){own->cpu_nanoseconds, own->time_nanoseconds, own->steps};
    }
    value evaluation = sandbox_start(vm, as_custodian(args[0]), &request);
    if (is_awaited)
        serial_tie_to_waiter(vm, evaluation);
    return evaluation;
}

PRIMITIVE(prim_start_limited, "%start-limited", ARITY(3, 3), CAP_NONE,
          "(%start-limited parent thunk limits) An evaluation that is like its caller, but under "
          "LIMITS.") {
    vm->primitive = NULL; /* its errors name no procedure */
    EXPECT_LIVE_CUSTODIAN(args[0]);
    struct limits limits = *(const struct limits *)as_bytevector(args[2])->bytes;
    struct evaluation_request request = request_from(vm, args, 2);
    if (limits.memory_bytes != NO_LIMIT)
        vm_cut_slice(vm); /* a new bound may take a full collection */
    return evaluation_limit(vm, &request, as_custodian(args[0]), &limits) &&
                   (vm->accounts.running->sponsor_record == NULL ||
                    evaluation_sponsor(vm, &request))
               ? evaluation_start(vm, &request)
               : VALUE_FAILURE;
}

PRIMITIVE(prim_start_call, "%start-call", ARITY(4, 4), CAP_NONE,
          "(%start-call charged-box thunk parameters arguments) An evaluation under CHARGED-BOX, "
          "which the caller sponsors. PARAMETERS is #f for an export's.") {
    struct evaluation_request request = {.call = vector_new(&vm->heap, 1, args[1])};
    request.parameters = args[2];
    request.arguments = args[3];
    value evaluation = sandbox_start_call(vm, as_custodian(args[0]), &request);
    serial_tie_to_waiter(vm, evaluation);
    return evaluation;
}

PRIMITIVE(prim_start_nested, "%call-in-nested-thread", ARITY(2, 2), CAP_NONE,
          "(%call-in-nested-thread custodian thunk) An evaluation that takes the caller's breaks, "
          "and gets one if the caller dies.") {
    EXPECT_LIVE_CUSTODIAN(args[0]);
    vm_count_work(vm, 128);
    struct evaluation_request request = request_from(vm, args, count);
    /* Part of a guest's call stays its burden. */
    bool leaves_call =
        vm->accounts.running->sponsor_record != NULL && request.custodian != vm->accounts.running;
    value nested = leaves_call ? sandbox_start_call(vm, request.custodian, &request)
                               : evaluation_start(vm, &request);
    if (is_failure(nested))
        return nested;
    struct thread *self = thread_running(vm);
    thread_store(vm, self, &self->nested, nested);
    as_thread(nested)->has_break = self->has_break;
    self->has_break = false;
    return nested;
}

PRIMITIVE(prim_preserved_cells, "%preserved-cells", ARITY(0, 0), CAP_NONE,
          "(%preserved-cells) The running thread's, for an evaluation to start with.") {
    return thread_cells_bequeath(vm);
}

PRIMITIVE(prim_stop_evaluation, "%stop-evaluation!", ARITY(1, 1), CAP_NONE,
          "(%stop-evaluation! evaluation) Ends it and its threads, unless it has ended.") {
    struct custodian *doomed = evaluation_cancel(vm, args[0]);
    return doomed != NULL ? scheduler_await_shutdown(vm, doomed) : VALUE_VOID;
}

PRIMITIVE(prim_evaluation_cost, "%evaluation-cost", ARITY(1, 1), CAP_NONE,
          "(%evaluation-cost evaluation) A vector of the figures in struct call_cost.") {
    struct call_cost cost = evaluation_cost(vm, args[0]);
    value figures[] = {fixnum_of((int64_t)cost.cpu_nanoseconds),
                       fixnum_of((int64_t)cost.time_nanoseconds), fixnum_of((int64_t)cost.steps),
                       fixnum_of((int64_t)cost.allocated_bytes),
                       fixnum_of((int64_t)cost.output_bytes)};
    return object_from(&vm->heap, TYPE_VECTOR, figures, COUNT_OF(figures));
}

PRIMITIVE(prim_exit_custodian, "%exit-custodian!", ARITY(2, 2), CAP_NONE,
          "(%exit-custodian! custodian status) Shuts it down, as the end of its program.") {
    custodian_stop(&vm->accounts, as_custodian(args[0]),
                   (struct stop_reason){SHUTDOWN_EXIT, .fired_at = length_value(args[1])});
    return scheduler_pause(vm);
}

PRIMITIVE(
    prim_foreign_call, "%foreign-call", ARITY(0, 0), CAP_NONE,
    "(%foreign-call) The custodian of the call by which another guest has entered the running "
    "thread's sandbox, or #f.") {
    const struct custodian *call = sponsor_foreign_call(vm->accounts.running);
    return call != NULL ? object_value(call) : VALUE_FALSE;
}

PRIMITIVE(prim_deadlock_evt, "%deadlock-evt", ARITY(0, 0), CAP_NONE,
          "(%deadlock-evt) An event that is ready once nothing else could ever run.") {
    return event_new_deadlock(vm);
}

/* ---- Outcomes ---- */

PRIMITIVE(prim_await_outcome, "%await-outcome", ARITY(1, 1), CAP_NONE,
          "(%await-outcome evaluation) Blocks until it has ended, and takes its outcome.") {
    struct thread *thread = as_thread(args[0]);
    if (thread->state != THREAD_DEAD)
        return wait_on(vm, args[0], &thread->death_waiters);
    if (UNLIKELY(thread_running(vm)->unfinished == args[0]))
        wait_if_abandoned(vm, VALUE_FALSE, NULL);
    return outcome_to_value(&vm->heap, evaluation_take_outcome(vm, args[0]));
}

PRIMITIVE(prim_evaluation_outcome, "%evaluation-outcome", ARITY(1, 1), CAP_NONE,
          "(%evaluation-outcome evaluation) That of one that has ended, which keeps it too.") {
    return outcome_to_value(&vm->heap, evaluation_outcome(vm, args[0]));
}

PRIMITIVE(prim_shutdown_outcome, "%shutdown-outcome", ARITY(1, 1), CAP_NONE,
          "(%shutdown-outcome custodian) That of what it was running, or #f if it is alive.") {
    const struct custodian *custodian = as_custodian(args[0]);
    return custodian_is_doomed(custodian)
               ? outcome_to_value(&vm->heap, outcome_of_custodian(custodian))
               : VALUE_FALSE;
}

PRIMITIVE(prim_make_outcome, "%make-outcome", ARITY(2, 2), CAP_NONE,
          "(%make-outcome kind payload) An outcome of any kind but a limit's.") {
    return outcome_to_value(&vm->heap,
                            outcome_of((enum outcome_kind)fixnum_value(args[0]), args[1]));
}

PRIMITIVE(prim_outcome_is, "%outcome-is?", ARITY(2, 2), CAP_NONE,
          "(%outcome-is? outcome kind) Whether OUTCOME is of that KIND.") {
    return boolean_of(fixnum_of(outcome_from_value(args[0]).kind) == args[1]);
}

PRIMITIVE(prim_outcome_payload, "%outcome-payload", ARITY(1, 1), CAP_NONE,
          "(%outcome-payload outcome) Its result, exception or exit status; for a limit, the "
          "shutdown reason.") {
    struct outcome outcome = outcome_from_value(args[0]);
    return outcome.kind == OUTCOME_LIMIT
               ? symbol_from_c(&vm->heap, shutdown_reason_name(outcome.limit.reason))
               : outcome.payload;
}

PRIMITIVE(prim_outcome_text, "%outcome-text", ARITY(2, 2), CAP_NONE,
          "(%outcome-text outcome subject) A message for one that neither returned nor raised.") {
    enum outcome_subject subject = (enum outcome_subject)fixnum_value(args[1]);
    return string_from_c(&vm->heap, outcome_describe(outcome_from_value(args[0]), subject).text);
}

/* WHERE may be NULL. */
static value backtrace_string(struct vm *vm, const struct whereabouts *where) {
    char text[WHEREABOUTS_MOST_BYTES];
    terminal_spell_lines(where != NULL ? whereabouts_backtrace(where) : "", text, sizeof text);
    return string_from_c(&vm->heap, text);
}

PRIMITIVE(prim_backtrace_text, "%backtrace-text", ARITY(1, 1), CAP_NONE,
          "(%backtrace-text frames) The lines that show a list like that of %backtrace.") {
    struct backtrace trace;
    trace.count = 0;
    for (value rest = args[0]; is_pair(rest) && trace.count < BACKTRACE_ROOM; rest = cdr(rest))
        memcpy(trace.places[trace.count++], as_vector(car(rest))->items, sizeof *trace.places);
    if (trace.count == 0)
        return backtrace_string(vm, NULL);
    union whereabouts_room room;
    whereabouts_describe(&trace, &room);
    vm_count_work(vm, room.where.bytes);
    return backtrace_string(vm, &room.where);
}

PRIMITIVE(prim_outcome_backtrace, "%outcome-backtrace", ARITY(1, 1), CAP_NONE,
          "(%outcome-backtrace outcome) The lines that say where a limit stopped it, if any.") {
    return backtrace_string(vm, outcome_from_value(args[0]).where);
}

PRIMITIVE(prim_usage_totals, "%usage-totals", ARITY(1, 1), CAP_NONE,
          "(%usage-totals custodian) What it has used, in a bytevector that only C reads.") {
    remote_settle(&vm->accounts, as_custodian(args[0]));
    value bytes = object_new(&vm->heap, TYPE_BYTEVECTOR, sizeof(struct usage_totals));
    if (!is_failure(bytes))
        *(struct usage_totals *)as_bytevector(bytes)->bytes =
            usage_totals_of(as_custodian(args[0]));
    return bytes;
}
