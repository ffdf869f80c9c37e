/* isolate.c: isolates and their channels, for a host, with scheme/host/isolate-calls.scm.
 * - Messages are sent and taken here. A Scheme thread does only the waiting, so a run that is cut
 *   short loses none. */
#include "api/api.h"

#include "isolate/isolate.h"
#include "sched/meter.h"
#include "system/size.h"
#include "system/system.h"

unsigned tally_processor_count(void) {
    return system_processor_count();
}

/* Each of these two fails with an error. */

static value take_isolate(tally_vm *vm, tally_value isolate) {
    value v = api_take(vm, isolate);
    return has_type(v, TYPE_ISOLATE) || api_wrong_type(vm, "an isolate", v) ? v : VALUE_FAILURE;
}

static value take_channel(tally_vm *vm, tally_value channel) {
    value v = api_take(vm, channel);
    return is_isolate_channel(v) || api_wrong_type(vm, "an isolate or an isolate channel", v)
               ? v
               : VALUE_FAILURE;
}

/* Ends a call that has run, and has set the COUNT RESULTS if all went well. */
static tally_status conclude(tally_vm *vm, tally_value *results, size_t count) {
    tally_status status = api_deliver_output(vm, vm->error.status);
    for (size_t i = 0; results != NULL && status != TALLY_OK && i < count; i++)
        results[i] = tally_none();
    return status;
}

/* ---- Starting ---- */

/* Calls HOOK, whose first argument is a custodian. If that is shut down meanwhile, it says why. */
static tally_status call_for(tally_vm *vm, enum hook hook, value *arguments, size_t count,
                             value *result) {
    tally_status status = api_call(vm, hook, arguments, count, result);
    if (status == TALLY_ERROR)
        api_check_custodian(vm, as_custodian(arguments[0]));
    return vm->error.status;
}

/* CUSTODIAN, if it is fit to own a trusted isolate; or NULL with an error. */
static const struct custodian *take_owner(tally_vm *vm, tally_value custodian) {
    const struct custodian *owner = api_take_custodian(vm, custodian);
    if (owner == NULL || !api_check_custodian(vm, owner))
        return NULL;
    if (owner->sandbox != NULL)
        api_misuse(vm, "the custodian is in a sandbox: let its guest start the isolate");
    return owner->sandbox == NULL ? owner : NULL;
}

static tally_status start(tally_vm *vm, tally_value custodian, enum source_kind kind,
                          const char *source, const char *name, const tally_value *args,
                          size_t count, tally_value *isolate) {
    enum { CUSTODIAN, KIND, SOURCE, NAME, ARGUMENTS, ROOTS };
    const struct custodian *owner = take_owner(vm, custodian);
    if (owner == NULL || !api_check_handles(vm, args, count)) {
        api_clear(isolate);
        return api_failure(vm);
    }
    if (source == NULL || name == NULL || isolate == NULL) {
        api_clear(isolate);
        return api_fail(vm, TALLY_MISUSE, "the source, the name or the result's place is NULL");
    }
    value held[ROOTS] = {[CUSTODIAN] = object_value(owner), [KIND] = fixnum_of(kind)};
    ROOT_SLOTS(api_heap(vm), root, held, ROOTS);
    held[SOURCE] = string_from_c(api_heap(vm), source);
    held[NAME] = api_symbol(vm, name);
    held[ARGUMENTS] = api_list(vm, args, count);
    value started = VALUE_FALSE;
    tally_status status = handles_reserve(vm, 1)
                              ? call_for(vm, HOOK_HOST_START_ISOLATE, held, ROOTS, &started)
                              : vm->error.status;
    if (status == TALLY_OK && started == VALUE_FALSE)
        api_misuse(vm, "a library's name is a list like (game world)");
    else if (status == TALLY_OK)
        *isolate = api_give(vm, started);
    return conclude(vm, isolate, 1);
}

tally_status tally_isolate_start_library(tally_vm *vm, tally_value custodian, const char *library,
                                         const char *name, const tally_value *args, size_t count,
                                         tally_value *isolate) {
    CLAIM(vm);
    return start(vm, custodian, SOURCE_LIBRARY, library, name, args, count, isolate);
}

tally_status tally_isolate_start_file(tally_vm *vm, tally_value custodian, const char *path,
                                      const char *name, const tally_value *args, size_t count,
                                      tally_value *isolate) {
    CLAIM(vm);
    return start(vm, custodian, SOURCE_FILE, path, name, args, count, isolate);
}

tally_status tally_isolate_start_text(tally_vm *vm, tally_value custodian, const char *text,
                                      const char *name, const tally_value *args, size_t count,
                                      tally_value *isolate) {
    CLAIM(vm);
    return start(vm, custodian, SOURCE_TEXT, text, name, args, count, isolate);
}

bool tally_isolate_kill(tally_vm *vm, tally_value isolate) {
    CLAIM(vm);
    value taken = take_isolate(vm, isolate);
    if (is_failure(taken))
        return false;
    if (as_isolate(taken)->lease != NULL)
        isolate_kill(api_machine(vm), as_isolate(taken));
    attachment_update(vm);
    return true;
}

tally_status tally_isolate_channel(tally_vm *vm, tally_value custodian, size_t capacity,
                                   tally_value ends[2]) {
    CLAIM(vm);
    if (ends != NULL)
        ends[0] = ends[1] = tally_none();
    const struct custodian *owner = api_take_custodian(vm, custodian);
    if (owner == NULL || !api_check_custodian(vm, owner))
        return api_failure(vm);
    if (ends == NULL || capacity == 0)
        return api_fail(vm, TALLY_MISUSE, "the capacity is 0, or the ends' place is NULL");
    value held[] = {object_value(owner), fixnum_of((int64_t)size_min(capacity, UINT32_MAX))};
    ROOT_SLOTS(api_heap(vm), root, held, COUNT_OF(held));
    value made = VALUE_FALSE;
    ROOT(api_heap(vm), made);
    if (call_for(vm, HOOK_HOST_MAKE_ISOLATE_CHANNEL, held, COUNT_OF(held), &made) == TALLY_OK &&
        handles_reserve(vm, 2)) {
        ends[0] = api_push(vm, car(made));
        ends[1] = api_push(vm, cdr(made));
    }
    return conclude(vm, ends, 2);
}

bool tally_isolate_channel_close(tally_vm *vm, tally_value channel) {
    CLAIM(vm);
    value taken = take_channel(vm, channel);
    if (!is_failure(taken))
        channel_side_close(channel_endpoint(taken)->side);
    return !is_failure(taken);
}

/* ---- How an isolate ended ---- */

/* On TALLY_OK, sets *RESULT to a value that nothing keeps. ISOLATE is over, and is rooted. */
static tally_status report_outcome(tally_vm *vm, value isolate, value *result) {
    value evaluation = runtime_spawn(&vm->runtime, HOOK_HOST_ISOLATE_OUTCOME, &isolate, 1);
    if (is_failure(evaluation))
        return api_refused(vm);
    struct outcome outcome = evaluation_run(api_machine(vm), evaluation);
    bool is_isolates = as_isolate(isolate)->outcome == NULL; /* and not a failure to unpack that */
    if (outcome.kind == OUTCOME_RETURNED)
        outcome = outcome_from_value(outcome.payload);
    *result = outcome.payload;
    tally_status status = api_conclude(vm, outcome, SUBJECT_ISOLATE, is_isolates);
    if (outcome.kind == OUTCOME_LIMIT && as_isolate(isolate)->stop_reason.reason == SHUTDOWN_NONE)
        api_add_to_message(vm, ", inside the isolate", "");
    return status;
}

/* CHANNEL can carry no more. As in Scheme, that is where an isolate's failure shows. */
static tally_status report_closed(tally_vm *vm, value channel) {
    value results = VALUE_FALSE;
    bool is_over = has_type(channel, TYPE_ISOLATE) && as_isolate(channel)->lease == NULL;
    tally_status status = is_over ? report_outcome(vm, channel, &results) : TALLY_OK;
    if (!has_type(channel, TYPE_ISOLATE) && channel_side_is_broken(as_endpoint(channel)->side))
        return api_fail(vm, TALLY_ERROR, "an isolate failed before it closed the channel");
    return status == TALLY_OK || status == TALLY_EXITED
               ? api_fail(vm, TALLY_CLOSED, "the channel is closed")
               : status;
}

/* ---- Waiting ---- */

struct wait {
    value subject; /* pinned, and rooted by the caller */
    enum goal goal;
    uint64_t nanoseconds;
    uint64_t start; /* of its first run */
    bool has_run;
};

/* This leaves the VM listening, so that a host's loop is woken when the answer may have changed. */
static enum readiness readiness_of(tally_vm *vm, const struct wait *wait) {
    if (wait->goal == GOAL_DEATH)
        return as_isolate(wait->subject)->lease == NULL ? READINESS_READY : READINESS_NOT_YET;
    return channel_poll(api_machine(vm), wait->subject,
                        wait->goal == GOAL_GET ? TRANSFER_GET : TRANSFER_PUT, true);
}

/* Runs until it is worth looking again. A poll, like tally_run_for, does not wait for output. */
static tally_status run_for(tally_vm *vm, struct wait *wait) {
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (!wait->has_run)
        wait->start = now;
    uint64_t left = size_sub_saturating(wait->nanoseconds, now - wait->start);
    if (api_is_running(vm) || (left == 0 && wait->has_run))
        return api_fail(vm, TALLY_TIMED_OUT, "timed out");
    wait->has_run = true;
    if (left == 0)
        return api_run_ready(vm, (struct run_bound){0});
    value arguments[] = {wait->subject, fixnum_of(wait->goal),
                         wait->nanoseconds == TALLY_UNLIMITED
                             ? VALUE_FALSE
                             : fixnum_of((int64_t)size_min(left, FIXNUM_MAX))};
    return api_deliver_output(
        vm, api_call(vm, HOOK_HOST_AWAIT_ISOLATE, arguments, COUNT_OF(arguments), NULL));
}

/* TALLY_OK once the goal can be reached, unless another OS thread gets there first. */
static tally_status await(tally_vm *vm, struct wait *wait) {
    if (api_is_running(vm) && wait->nanoseconds != 0)
        return api_fail(vm, TALLY_MISUSE, "a host function cannot wait, so its timeout must be 0");
    tally_status status = api_check_alive(vm);
    while (status == TALLY_OK) {
        enum readiness readiness = readiness_of(vm, wait);
        if (readiness != READINESS_NOT_YET)
            return readiness == READINESS_READY ? status : report_closed(vm, wait->subject);
        status = run_for(vm, wait);
    }
    return status;
}

/* A message that has gone or come may have made a limit fire, and has readied whoever waits. */
static tally_status conclude_wait(tally_vm *vm) {
    tally_status status = vm->error.status;
    api_settle(vm);
    return status;
}

tally_status tally_isolate_send(tally_vm *vm, tally_value channel, tally_value message,
                                uint64_t nanoseconds) {
    CLAIM(vm);
    struct wait wait = {take_channel(vm, channel), GOAL_PUT, .nanoseconds = nanoseconds};
    value content = is_failure(wait.subject) ? VALUE_FAILURE : api_take(vm, message);
    if (is_failure(content))
        return api_failure(vm);
    ROOT_SLOTS(api_heap(vm), root, &wait.subject, 1);
    ROOT(api_heap(vm), content);
    while (await(vm, &wait) == TALLY_OK) {
        value culprit;
        struct message *packed = message_pack_at_once(api_machine(vm), content, &culprit);
        if (packed != NULL && channel_side_put(channel_endpoint(wait.subject)->side, packed))
            break;
        message_free(packed);
        if (culprit != VALUE_ABSENT)
            api_wrong_type(vm, MESSAGE_EXPECTED, culprit);
        else if (packed == NULL)
            api_refused(vm);
        if (packed == NULL)
            break;
    }
    return conclude_wait(vm);
}

tally_status tally_isolate_receive(tally_vm *vm, tally_value channel, uint64_t nanoseconds,
                                   tally_value *message) {
    CLAIM(vm);
    struct wait wait = {take_channel(vm, channel), GOAL_GET, .nanoseconds = nanoseconds};
    api_clear(message);
    if (is_failure(wait.subject))
        return api_failure(vm);
    if (message == NULL)
        return api_fail(vm, TALLY_MISUSE, "there is nowhere to put the message");
    ROOT_SLOTS(api_heap(vm), root, &wait.subject, 1);
    value got = VALUE_ABSENT;
    while (got == VALUE_ABSENT && await(vm, &wait) == TALLY_OK && handles_reserve(vm, 1))
        got = endpoint_get(api_machine(vm), channel_endpoint(wait.subject), true);
    if (got != VALUE_ABSENT)
        *message = api_give(vm, got);
    return conclude_wait(vm);
}

tally_status tally_isolate_wait(tally_vm *vm, tally_value isolate, uint64_t nanoseconds,
                                tally_value *result) {
    CLAIM(vm);
    struct wait wait = {take_isolate(vm, isolate), GOAL_DEATH, .nanoseconds = nanoseconds};
    api_clear(result);
    if (is_failure(wait.subject))
        return api_failure(vm);
    ROOT_SLOTS(api_heap(vm), root, &wait.subject, 1);
    value results = VALUE_FALSE;
    if (await(vm, &wait) == TALLY_OK && report_outcome(vm, wait.subject, &results) == TALLY_OK &&
        result != NULL)
        *result = api_give(vm, results);
    return conclude_wait(vm) == TALLY_TIMED_OUT ? TALLY_TIMED_OUT : conclude(vm, result, 1);
}
