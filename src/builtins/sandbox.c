/* sandbox.c: making sandboxes, and what lies at their edges, for src/scheme/host/. */
#include "account/limit/handover.h"
#include "account/tree/parcel.h"
#include "account/tree/quota.h"
#include "builtins/custodian.h"
#include "io/port.h"
#include "isolate/lease.h"
#include "isolate/state.h"
#include "sandbox/resize.h"
#include "sched/errand.h"
#include "sched/meter.h"
#include "system/size.h"

#include <stdio.h>

/* ---- Options ---- */

/* The error names the procedure WHO, or none if that is #f. */
static value refuse(struct vm *vm, value who, const char *complaint, value culprit) {
    vm->primitive = NULL;
    return who != VALUE_FALSE
               ? error_raise(vm, ERROR_GENERAL, culprit, "%s: %s", as_symbol(who)->name, complaint)
               : error_raise(vm, ERROR_GENERAL, culprit, "%s", complaint);
}

static value refuse_amount(struct vm *vm, value who, const char *key, value amount) {
    char complaint[100];
    snprintf(complaint, sizeof complaint, "expected a non-negative number or #f for %s, but got",
             key);
    return refuse(vm, who, complaint, amount);
}

/* AMOUNT is #f or a non-negative real. A limit that is too large to be reached is none. */
static uint64_t limit_from(struct vm *vm, const struct sandbox_option *option, value amount) {
    if (amount == VALUE_FALSE)
        return NO_LIMIT;
    if (option->type == OPTION_COUNT && is_fixnum(amount))
        return (uint64_t)fixnum_value(amount);
    double scale = option->type == OPTION_SECONDS ? (double)NANOSECONDS_PER_SECOND : 1;
    double scaled = real_to_double(vm, amount) * scale;
    return scaled < 1e18 ? (uint64_t)scaled : NO_LIMIT;
}

/* KEY's option if it is in SET; or else NULL, with an error. */
static const struct sandbox_option *find_option(struct vm *vm, value who, value key,
                                                enum key_set set) {
    vm_count_work(vm, 64);
    const struct sandbox_option *option =
        has_type(key, TYPE_SYMBOL) ? sandbox_option_named(as_symbol(key)->name) : NULL;
    if (option != NULL && option->set >= set)
        return option;
    refuse(vm, who, "unknown key", key);
    return NULL;
}

/* False with an error if AMOUNT will not do for the limit OPTION. */
static bool read_limit(struct vm *vm, value who, const struct sandbox_option *option, value amount,
                       uint64_t *limit) {
    if (amount != VALUE_FALSE && !(is_real(amount) && real_to_double(vm, amount) >= 0)) {
        refuse_amount(vm, who, option->key, amount);
        return false;
    }
    *limit = limit_from(vm, option, amount);
    return true;
}

static bool check_memory_limit(struct vm *vm, value who, uint64_t bytes, enum key_set set) {
    char complaint[100] = "accounting is off, so 'memory must be #f, but is";
    if (bytes == NO_LIMIT)
        return true;
    if (vm->accounts.policy != POLICY_OFF) {
        if (set != KEYS_OF_SANDBOX || bytes >= TALLY_LEAST_MEMORY_BYTES)
            return true;
        snprintf(complaint, sizeof complaint,
                 "the memory limit is too small to start in: 'memory must be at least %d, but is",
                 TALLY_LEAST_MEMORY_BYTES);
    }
    refuse(vm, who, complaint, fixnum_of((int64_t)bytes));
    return false;
}

/* Reads KEYS_AND_VALUES over LIMITS, and returns those in a bytevector. */
static value read_limits(struct vm *vm, value who, value keys_and_values, enum key_set set,
                         struct limits limits) {
    for (value rest = keys_and_values; rest != VALUE_NULL; rest = cdr(cdr(rest))) {
        const struct sandbox_option *option = find_option(vm, who, car(rest), set);
        if (option == NULL)
            return VALUE_FAILURE;
        if (cdr(rest) == VALUE_NULL)
            return refuse(vm, who, "no value for the key", car(rest));
        if (!option_is_limit(option))
            continue;
        uint64_t *limit = limits_field(&limits, option);
        if (!read_limit(vm, who, option, car(cdr(rest)), limit))
            return VALUE_FAILURE;
        *limit += set == KEYS_OF_BUDGET && *limit == 0; /* which would stand for the sandbox's */
    }
    if (!check_memory_limit(vm, who, limits.memory_bytes, set))
        return VALUE_FAILURE;
    value bytes = object_new(&vm->heap, TYPE_BYTEVECTOR, sizeof limits);
    if (!is_failure(bytes))
        *(struct limits *)as_bytevector(bytes)->bytes = limits;
    return bytes;
}

PRIMITIVE(prim_read_limits, "%read-limits", ARITY(3, 3), CAP_NONE,
          "(%read-limits who keys-and-values sandbox?) Checks the keys of make-sandbox, or of "
          "call-under-limits, and gives the limits among them in a bytevector.") {
    return args[2] != VALUE_FALSE
               ? read_limits(vm, args[0], args[1], KEYS_OF_SANDBOX, limits_default())
               : read_limits(vm, args[0], args[1], KEYS_OF_CALL, limits_none());
}

PRIMITIVE(prim_read_budget, "%read-budget", ARITY(2, 2), CAP_NONE,
          "(%read-budget who keys-and-values) The same for the budget of one evaluation.") {
    return read_limits(vm, args[0], args[1], KEYS_OF_BUDGET,
                       (struct limits){.memory_bytes = NO_LIMIT});
}

PRIMITIVE(prim_resize, "%resize!", ARITY(4, 4), CAP_NONE,
          "(%resize! who custodian key amount) Changes a limit of its sandbox's.") {
    const struct sandbox_option *option = find_option(vm, args[0], args[2], KEYS_OF_SANDBOX);
    if (option == NULL)
        return VALUE_FAILURE;
    if (!option_is_limit(option))
        return refuse(vm, args[0], "not the key of a limit", args[2]);
    uint64_t amount;
    if (!read_limit(vm, args[0], option, args[3], &amount) ||
        (option->limit == TALLY_LIMIT_MEMORY &&
         !check_memory_limit(vm, args[0], amount, KEYS_OF_SANDBOX)))
        return VALUE_FAILURE;
    struct custodian *custodian = as_custodian(args[1]);
    bool is_doubtful = thread_running(vm)->errand != NULL;
    if (!is_doubtful && !custodian_is_doomed(custodian)) {
        is_doubtful = sandbox_resize(vm, custodian, option->limit, amount);
        /* A guest could do this again and again, so it waits. A host must not, as the guest could
         * then keep it from finishing. */
        if (vm->accounts.running->sandbox == NULL || !vm->accounts.can_wait) {
            sandbox_have_limits_passed_down(vm, custodian);
        } else if (!sandbox_pass_limits_down(vm, custodian)) {
            vm_hold_call(vm);
            return VALUE_FAILURE;
        }
    }
    struct inquiry inquiry = {.custodian = args[1]};
    if (is_doubtful && !errand_await(vm, inquiry_errand(&vm->accounts, &inquiry), sizeof inquiry))
        return VALUE_FAILURE;
    vm_cut_slice(vm); /* none of that takes steps, but it need not be short */
    return VALUE_VOID;
}

/* ---- Sandboxes ---- */

PRIMITIVE(prim_confine, "%confine!", ARITY(1, 1), CAP_NONE,
          "(%confine! custodian) Makes a new custodian a sandbox's, with no access.") {
    sandbox_confine(&vm->accounts, as_custodian(args[0]));
    return VALUE_VOID;
}

PRIMITIVE(prim_set_sandbox_name, "%set-sandbox-name!", ARITY(2, 2), CAP_NONE,
          "(%set-sandbox-name! custodian string) Names a sandbox by the start of STRING.") {
    size_t length = size_min(string_length(args[1]), GUEST_NAME_MOST_CHARS);
    char text[4 * GUEST_NAME_MOST_CHARS];
    vm_count_work(vm, length);
    value name = string_from_utf8(&vm->heap, text, string_to_utf8(args[1], 0, length, text));
    if (is_failure(name))
        return name;
    object_make_immutable(name);
    heap_store(&vm->heap, args[0], &as_custodian(args[0])->guest_values.name, name);
    return VALUE_VOID;
}

PRIMITIVE(prim_sandbox_name, "%sandbox-name", ARITY(1, 1), CAP_NONE,
          "(%sandbox-name custodian) The name of its sandbox, if it is one that has a name.") {
    return as_custodian(args[0])->guest_values.name;
}

PRIMITIVE(prim_open_sandbox, "%open-sandbox!", ARITY(5, 5), CAP_NONE,
          "(%open-sandbox! custodian parameters limits one-run? serial?) Readies it to evaluate.") {
    struct limits limits = *(const struct limits *)as_bytevector(args[2])->bytes;
    if (limits.memory_bytes != NO_LIMIT)
        vm_cut_slice(vm); /* a new bound may take a full collection */
    return sandbox_open(vm, as_custodian(args[0]), args[1], limits, args[3] != VALUE_FALSE,
                        args[4] != VALUE_FALSE)
               ? VALUE_VOID
               : VALUE_FAILURE;
}

PRIMITIVE(prim_enclosing_sandbox, "%enclosing-sandbox", ARITY(0, 0), CAP_NONE,
          "(%enclosing-sandbox) The custodian of the running thread's sandbox, or #f.") {
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    return sandbox != NULL ? object_value(sandbox) : VALUE_FALSE;
}

PRIMITIVE(prim_sandboxes_around, "%sandboxes-around", ARITY(1, 1), CAP_NONE,
          "(%sandboxes-around custodian) A list of the sandboxes' custodians at or above it.") {
    vm_count_work(vm, as_custodian(args[0])->depth);
    return custodian_sandboxes(&vm->heap, as_custodian(args[0]));
}

PRIMITIVE(prim_exporting_custodian, "%exporting-custodian", ARITY(0, 0), CAP_NONE,
          "(%exporting-custodian) The current custodian, unless a guest has made one current that "
          "is outside its own evaluation: then that evaluation's.") {
    const struct custodian *current = wait_current_custodian(vm);
    const struct custodian *evaluation = sandbox_running_evaluation(vm);
    vm_count_work(vm, current->depth);
    return object_value(evaluation == NULL || custodian_contains(evaluation, current) ? current
                                                                                      : evaluation);
}

PRIMITIVE(prim_may_govern, "%may-govern?", ARITY(1, 1), CAP_NONE,
          "(%may-govern? custodian) Whether it is shut down, or inside the caller's sandbox.") {
    return boolean_of(custodian_is_in_reach(vm, as_custodian(args[0])));
}

PRIMITIVE(prim_measure_at_end, "%measure-at-end!", ARITY(1, 1), CAP_NONE,
          "(%measure-at-end! custodian) Has a sandbox's peak include what it holds as it ends.") {
    as_custodian(args[0])->guest.last_measurement_bytes =
        vm->accounts.policy != POLICY_OFF ? SIZE_MAX : 0;
    return VALUE_VOID;
}

/* What an isolate that a sandbox starts must be confined by. */
enum { CONFINEMENT_CAPABILITIES, CONFINEMENT_GRANTS };

PRIMITIVE(prim_confinement, "%confinement", ARITY(1, 1), CAP_NONE,
          "(%confinement custodian) Its sandbox's custodian and a vector of that one's access, as "
          "a pair; or #f if it is in none.") {
    const struct custodian *sandbox = as_custodian(args[0])->sandbox;
    if (sandbox == NULL)
        return VALUE_FALSE;
    value fields[] = {fixnum_of(sandbox->guest.capabilities), sandbox->guest_values.grants};
    value access = object_from(&vm->heap, TYPE_VECTOR, fields, COUNT_OF(fields));
    return pair_new(&vm->heap, object_value(sandbox), access);
}

PRIMITIVE(prim_confine_alike, "%confine-alike!", ARITY(2, 2), CAP_NONE,
          "(%confine-alike! custodian access) Makes a new custodian a sandbox's, with ACCESS.") {
    struct custodian *custodian = as_custodian(args[0]);
    const value *fields = as_vector(args[1])->items;
    sandbox_confine(&vm->accounts, custodian);
    custodian->guest.quota = quota_retain(vm->isolates->own_lease->terms.quota);
    custodian->guest.capabilities = (unsigned)fixnum_value(fields[CONFINEMENT_CAPABILITIES]);
    heap_store(&vm->heap, args[0], &custodian->guest_values.grants, fields[CONFINEMENT_GRANTS]);
    return VALUE_VOID;
}

/* No less than the records and table entries by which a top level binds one name. */
#define DEFINITION_BYTES 256

PRIMITIVE(prim_note_definition, "%note-definition!", ARITY(3, 3), CAP_NONE,
          "(%note-definition! custodian name x) Says that its top level has been given X.") {
    struct accounts *accounts = &vm->accounts;
    handover(accounts, accounts->running, as_custodian(args[0]), args[2]);
    handover_bytes(accounts, accounts->running, as_custodian(args[0]),
                   DEFINITION_BYTES + object_length(args[1]));
    return VALUE_VOID;
}

PRIMITIVE(
    prim_note_lookup, "%note-lookup!", ARITY(2, 2), CAP_NONE,
    "(%note-lookup! custodian x) Says that the host has taken X from its top level. Returns X.") {
    handover(&vm->accounts, as_custodian(args[0]), vm->accounts.root, args[1]);
    return args[1];
}

/* ---- Charged boxes and lasting parcels ---- */

PRIMITIVE(
    prim_charged_box, "%charged-box", ARITY(3, 3), CAP_NONE,
    "(%charged-box custodian x lasts?) Holds X at CUSTODIAN's cost. After a shutdown X is let "
    "go, or if LASTS? is charged to whoever holds the box.") {
    enum custodian_role role = args[2] != VALUE_FALSE ? ROLE_LASTING_CHARGED_BOX : ROLE_CHARGED_BOX;
    value box = evaluation_new_custodian(vm, as_custodian(args[0]), role);
    if (!is_failure(box))
        heap_store(&vm->heap, box, &as_custodian(box)->guest_values.content, args[1]);
    return box;
}

PRIMITIVE(prim_charged_box_value, "%charged-box-value", ARITY(1, 1), CAP_NONE,
          "(%charged-box-value box) What BOX holds, or #f if it has let go.") {
    const struct custodian *box = as_custodian(args[0]);
    return !custodian_is_doomed(box) || box->guest.role == ROLE_LASTING_CHARGED_BOX
               ? box->guest_values.content
               : VALUE_FALSE;
}

PRIMITIVE(prim_end_charged_box, "%end-charged-box!", ARITY(1, 1), CAP_NONE,
          "(%end-charged-box! box) Shuts BOX down, whatever the caller's authority.") {
    custodian_doom(&vm->accounts, as_custodian(args[0]), SHUTDOWN_REQUESTED);
    return VALUE_VOID;
}

PRIMITIVE(prim_lasting_parcel, "%lasting-parcel", ARITY(2, 2), CAP_NONE,
          "(%lasting-parcel custodian x) Holds X at CUSTODIAN's cost; and once that is shut down, "
          "or the parcel released, at the cost of whoever holds the parcel.") {
    EXPECT_LIVE_CUSTODIAN(args[0]);
    return parcel_new_lasting(&vm->accounts, as_custodian(args[0]), args[1]);
}

PRIMITIVE(prim_parcel_value, "%parcel-value", ARITY(1, 1), CAP_NONE,
          "(%parcel-value parcel) What the lasting PARCEL holds.") {
    return parcel_lasting_content(args[0]);
}

PRIMITIVE(prim_release_parcel, "%release-parcel!", ARITY(1, 1), CAP_NONE,
          "(%release-parcel! parcel) Makes the lasting PARCEL an ordinary object.") {
    if (as_parcel(args[0])->sender != NULL)
        parcel_release(&vm->heap, as_parcel(args[0]));
    return VALUE_VOID;
}

/* ---- Ports that stand for a guest's standard streams ---- */

PRIMITIVE(prim_memory_stream, "%memory-stream", ARITY(1, 1), CAP_NONE,
          "(%memory-stream bytes) A port that reads BYTES, uncopied, as both text and bytes.") {
    return port_new_in_memory(vm, PORT_INPUT | PORT_TEXTUAL | PORT_BINARY, args[0]);
}

PRIMITIVE(prim_weakly_borrowed_port, "%weakly-borrowed-port", ARITY(1, 1), CAP_NONE,
          "(%weakly-borrowed-port port) Reads from PORT, but neither keeps it nor pays for it.") {
    return port_new_wrapper(vm, args[0], object_value(vm->accounts.root));
}
