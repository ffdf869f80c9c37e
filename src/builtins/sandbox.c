#include "builtins/sandbox.h"

#include "sched/scheduler.h"
#include "vm/error.h"
#include "vm/parameter.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool is_limited(const struct custodian *custodian) {
    return custodian != NULL && custodian->reason != SHUTDOWN_NONE &&
           custodian->reason != SHUTDOWN_REQUESTED && custodian->reason != SHUTDOWN_PARENT;
}

const struct custodian *sandbox_find_limited(const struct custodian *evaluation,
                                             const struct custodian *sandbox) {
    if (is_limited(evaluation))
        return evaluation;
    return evaluation->reason == SHUTDOWN_PARENT && is_limited(sandbox) ? sandbox : NULL;
}

/* AMOUNT to at most DECIMALS places, and then UNIT. The point of %f would be the host's locale's.
 */
static struct sandbox_figure figure_of(double amount, int decimals, const char *unit) {
    struct sandbox_figure figure;
    uint64_t scale = (uint64_t)pow(10, decimals);
    uint64_t scaled = (uint64_t)llrint(amount * (double)scale);
    size_t end = (size_t)snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%0*" PRIu64,
                                  scaled / scale, decimals, scaled % scale);
    while (figure.text[end - 1] == '0')
        end--;
    if (figure.text[end - 1] == '.')
        end--;
    snprintf(figure.text + end, sizeof figure.text - end, " %s", unit);
    return figure;
}

struct sandbox_figure sandbox_size(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && bytes >> 10 * (unit + 1) != 0)
        unit++;
    return figure_of((double)bytes / (double)((uint64_t)1 << 10 * unit), 1, units[unit]);
}

static struct sandbox_figure figure_of_nanoseconds(uint64_t nanoseconds) {
    return figure_of((double)nanoseconds / 1e9, 3, "s");
}

void sandbox_describe_limit(const struct custodian *custodian,
                            char text[static SANDBOX_DESCRIPTION_BYTES]) {
    const size_t room = SANDBOX_DESCRIPTION_BYTES;
    uint64_t limit = custodian->fired_limit;
    uint64_t figure = custodian->fired_at;
    switch (custodian->reason) {
    case SHUTDOWN_MEMORY_LIMIT:
        snprintf(text, room, "stopped by the memory limit of %s, holding %s",
                 sandbox_size(limit).text, sandbox_size(figure).text);
        break;
    case SHUTDOWN_MEMORY_REQUIREMENT:
        snprintf(text, room, "stopped to keep %s of memory available", sandbox_size(limit).text);
        break;
    case SHUTDOWN_HEAP_LIMIT:
        snprintf(text, room, "stopped by the heap limit of %s, holding %s of memory",
                 sandbox_size(limit).text, sandbox_size(figure).text);
        break;
    case SHUTDOWN_EVICTED:
        snprintf(text, room, "evicted from a pool of %s, holding %s of memory",
                 sandbox_size(limit).text, sandbox_size(figure).text);
        break;
    case SHUTDOWN_CPU_LIMIT:
        snprintf(text, room, "stopped by the cpu limit of %s, after %s",
                 figure_of_nanoseconds(limit).text, figure_of_nanoseconds(figure).text);
        break;
    case SHUTDOWN_TIME_LIMIT:
        snprintf(text, room, "stopped by the time limit of %s", figure_of_nanoseconds(limit).text);
        break;
    case SHUTDOWN_STEP_LIMIT:
        snprintf(text, room, "stopped by the limit of %" PRIu64 " steps, after %" PRIu64, limit,
                 figure);
        break;
    case SHUTDOWN_OUTPUT_LIMIT:
        snprintf(text, room, "stopped by the output limit of %s", sandbox_size(limit).text);
        break;
    default:
        snprintf(text, room, "stopped by a limit");
    }
}

PRIMITIVE(prim_find_limited, "%find-limited", ARITY(2, 2), CAP_NONE,
          "(%find-limited evaluation sandbox) Whichever custodian a limit stopped, or #f.") {
    const struct custodian *found = sandbox_find_limited(
        as_custodian(args[0]), args[1] != VALUE_FALSE ? as_custodian(args[1]) : NULL);
    return found != NULL ? object_value(found) : VALUE_FALSE;
}

PRIMITIVE(prim_describe_limit, "%describe-limit", ARITY(1, 1), CAP_NONE,
          "(%describe-limit custodian) Which limit stopped CUSTODIAN, and at what figure.") {
    char text[SANDBOX_DESCRIPTION_BYTES];
    sandbox_describe_limit(as_custodian(args[0]), text);
    return string_from_c(&vm->heap, text);
}

PRIMITIVE(prim_confine, "%confine!", ARITY(3, 3), CAP_NONE,
          "(%confine! custodian output-bytes integer-bits) Makes a new custodian a sandbox's.") {
    struct custodian *custodian = as_custodian(args[0]);
    custodian->sandbox = custodian;
    custodian->guest.capabilities = CAP_NONE;
    if (is_fixnum(args[2]) && (size_t)fixnum_value(args[2]) < custodian->guest.integer_bits)
        custodian->guest.integer_bits = (size_t)fixnum_value(args[2]);
    if (!is_fixnum(args[1]) || custodian->reason != SHUTDOWN_NONE)
        return VALUE_VOID;
    uint64_t bytes = (uint64_t)fixnum_value(args[1]);
    return accounts_limit_usage(&vm->accounts, custodian, USAGE_OUTPUT_BYTES, bytes, custodian)
               ? VALUE_VOID
               : VALUE_FAILURE;
}

PRIMITIVE(prim_enclosing_sandbox, "%enclosing-sandbox", ARITY(0, 0), CAP_NONE,
          "(%enclosing-sandbox) The custodian of the running thread's sandbox, or #f.") {
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    return sandbox != NULL ? object_value(sandbox) : VALUE_FALSE;
}

PRIMITIVE(prim_may_govern, "%may-govern?", ARITY(1, 1), CAP_NONE,
          "(%may-govern? custodian) Whether it is shut down, or inside the caller's sandbox.") {
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    const struct custodian *custodian = as_custodian(args[0]);
    return boolean_of(sandbox == NULL || custodian->is_shut_down ||
                      custodian_contains(sandbox, custodian));
}

PRIMITIVE(prim_spawn_evaluation, "%spawn-evaluation", ARITY(4, 4), CAP_NONE,
          "(%spawn-evaluation custodian parameters cells thunk) A watched thread, or #f if "
          "CUSTODIAN is doomed. It has CELLS instead of its creator's preserved thread cells.") {
    value call = vector_new(&vm->heap, 1, args[3]);
    if (is_failure(call))
        return call;
    if (as_custodian(args[0])->reason != SHUTDOWN_NONE)
        return VALUE_FALSE;
    value thread = thread_spawn(vm, as_custodian(args[0]), args[1], call);
    if (is_failure(thread))
        return thread;
    struct fiber *fiber = value_address(thread);
    heap_store(&vm->heap, thread, &fiber->dynamic.inherited_cells, args[2]);
    thread_watch(thread);
    return thread;
}

PRIMITIVE(prim_evaluation_cells, "%evaluation-cells", ARITY(0, 0), CAP_NONE,
          "(%evaluation-cells) The running thread's preserved cells, for %spawn-evaluation.") {
    return thread_cells_bequeath(vm);
}

PRIMITIVE(prim_evaluation_outcome, "%evaluation-outcome", ARITY(1, 1), CAP_NONE,
          "(%evaluation-outcome thread) For a dead thread: (#t . its result), (#f . its uncaught "
          "exception), or #f if it was stopped.") {
    switch (thread_ending(args[0])) {
    case STOP_FINISHED:
        return pair_new(&vm->heap, VALUE_TRUE, thread_result(args[0]));
    case STOP_RAISED:
        return pair_new(&vm->heap, VALUE_FALSE, thread_result(args[0]));
    case STOP_OUT_OF_MEMORY:
        return pair_new(&vm->heap, VALUE_FALSE, vm_hook(vm, HOOK_OUT_OF_MEMORY));
    default:
        return VALUE_FALSE;
    }
}

/* What an isolate that a sandbox starts must be confined by. */
enum { CONFINEMENT_CAPABILITIES, CONFINEMENT_INTEGER_BITS, CONFINEMENT_GRANTS };

PRIMITIVE(prim_confinement, "%confinement", ARITY(1, 1), CAP_NONE,
          "(%confinement custodian) Its sandbox's custodian and a vector of that one's access, as "
          "a pair; or #f if it is in none.") {
    const struct custodian *sandbox = as_custodian(args[0])->sandbox;
    if (sandbox == NULL)
        return VALUE_FALSE;
    value bits = fixnum_of(
        sandbox->guest.integer_bits < FIXNUM_MAX ? (int64_t)sandbox->guest.integer_bits : -1);
    value fields[] = {fixnum_of(sandbox->guest.capabilities), bits, sandbox->guest_values.grants};
    value access = object_from(&vm->heap, TYPE_VECTOR, fields, COUNT_OF(fields));
    return pair_new(&vm->heap, object_value(sandbox), access);
}

PRIMITIVE(prim_confine_alike, "%confine-alike!", ARITY(2, 2), CAP_NONE,
          "(%confine-alike! custodian access) Makes a new custodian a sandbox's, with ACCESS.") {
    struct custodian *custodian = as_custodian(args[0]);
    const value *fields = as_vector(args[1])->items;
    custodian->sandbox = custodian;
    custodian->guest.capabilities = (unsigned)fixnum_value(fields[CONFINEMENT_CAPABILITIES]);
    custodian->guest.integer_bits = (size_t)fixnum_value(fields[CONFINEMENT_INTEGER_BITS]);
    heap_store(&vm->heap, args[0], &custodian->guest_values.grants, fields[CONFINEMENT_GRANTS]);
    return VALUE_VOID;
}
