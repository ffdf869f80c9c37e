/* isolate.c: isolates and their channels, with scheme/threads/isolates.scm. */
#include "isolate/isolate.h"

#include "builtins/arguments.h"
#include "builtins/custodian.h"
#include "isolate/lease.h"
#include "isolate/state.h"
#include "sandbox/outcome.h"
#include "sched/chore.h"
#include "sched/event.h"
#include "system/system.h"

#define EXPECT_ISOLATE(v) EXPECT(has_type(v, TYPE_ISOLATE), "an isolate", v)
#define EXPECT_CHANNEL(v) EXPECT(is_isolate_channel(v), "an isolate or an isolate channel", v)

PRIMITIVE(prim_processor_count, "processor-count", ARITY(0, 0), CAP_NONE,
          "(processor-count) How many isolates can run at once.") {
    vm_count_work(vm, 1024);
    return fixnum_of(system_processor_count());
}

PRIMITIVE(prim_make_isolate, "%make-isolate", ARITY(3, 3), CAP_ISOLATES,
          "(%make-isolate setup ports worker?) Starts one under the current custodian.") {
    value custodian = object_value(wait_current_custodian(vm));
    if (custodian_is_doomed(as_custodian(custodian)))
        chore_give_up(vm);
    EXPECT_LIVE_CUSTODIAN(custodian);
    struct message *setup = isolates_init(vm, NULL) ? message_pack(vm, args[0]) : NULL;
    if (setup == NULL)
        return VALUE_FAILURE;
    return isolate_start(vm, as_custodian(custodian), setup, args[1], args[2] != VALUE_FALSE);
}

PRIMITIVE(prim_is_isolate, "isolate?", ARITY(1, 1), CAP_NONE,
          "(isolate? x) Whether X is an isolate.") {
    return boolean_of(has_type(args[0], TYPE_ISOLATE));
}

PRIMITIVE(prim_isolate_is_dead, "isolate-dead?", ARITY(1, 1), CAP_NONE,
          "(isolate-dead? isolate) Whether ISOLATE has ended, and its memory has been freed.") {
    EXPECT_ISOLATE(args[0]);
    return boolean_of(as_isolate(args[0])->lease == NULL);
}

PRIMITIVE(prim_isolate_dead_evt, "isolate-dead-evt", ARITY(1, 1), CAP_NONE,
          "(isolate-dead-evt isolate) An event that is ready once ISOLATE is dead.") {
    EXPECT_ISOLATE(args[0]);
    return event_new(&vm->heap, EVENT_OF_SOURCE, args[0], VALUE_FALSE);
}

PRIMITIVE(prim_isolate_kill, "isolate-kill", ARITY(1, 1), CAP_NONE,
          "(isolate-kill isolate) Ends ISOLATE, and blocks until it is dead.") {
    EXPECT_ISOLATE(args[0]);
    struct isolate *isolate = as_isolate(args[0]);
    if (isolate->lease == NULL)
        return VALUE_VOID;
    if (isolate->resource.custodian != NULL)
        EXPECT_CUSTODIAN_IN_REACH(object_value(isolate->resource.custodian));
    isolate_kill(vm, isolate);
    return wait_on_system(vm, args[0], &isolate->waiters);
}

/* For one that did not get as far as leaving an outcome. */
static struct outcome implied_outcome(const struct isolate *isolate) {
    if (isolate->stop_reason.reason != SHUTDOWN_NONE)
        return outcome_of_stop(isolate->stop_reason, &isolate->stop_notes);
    switch (isolate->stop) {
    case STOP_NONE:
        return outcome_of(OUTCOME_REFUSED, VALUE_FALSE);
    case STOP_OUT_OF_MEMORY:
    case STOP_RAISED:
        return outcome_of(OUTCOME_NO_MEMORY, VALUE_FALSE);
    default:
        return outcome_of(isolate->stop == STOP_DEADLOCK ? OUTCOME_DEADLOCK : OUTCOME_KILLED,
                          VALUE_FALSE);
    }
}

static bool has_result(const struct isolate *isolate) {
    return isolate->result != VALUE_ABSENT && !isolate->has_failed;
}

static void end_reading(struct vm *vm, value isolate, struct message *message, bool is_read) {
    (void)vm, (void)message, (void)is_read;
    as_isolate(isolate)->readers--;
}

/* Several threads may be at this together. The first to finish gives them all their result. */
PRIMITIVE(prim_isolate_outcome, "%isolate-outcome", ARITY(1, 1), CAP_NONE,
          "(%isolate-outcome isolate) Blocks until it is dead. Its results are a list.") {
    struct isolate *isolate = as_isolate(args[0]);
    if (isolate->lease != NULL)
        return wait_on_system(vm, args[0], &isolate->waiters);
    struct chore *chore = chore_running(vm, args[0]);
    if (chore != NULL || (isolate->outcome != NULL && !has_result(isolate))) {
        isolate->readers += chore == NULL;
        value result = chore != NULL
                           ? chore_continue(vm, chore)
                           : message_unpack(vm, isolate->outcome, false, args[0], end_reading);
        if (is_failure(result))
            return result;
        if (!has_result(isolate))
            heap_store(&vm->heap, args[0], &isolate->result, result);
        vm->isolates->unheard_failures -= isolate->has_failed;
        isolate->has_failed = false;
    }
    if (isolate->readers == 0) {
        message_free(isolate->outcome);
        isolate->outcome = NULL;
    }
    return isolate->result != VALUE_ABSENT ? isolate->result
                                           : outcome_to_value(&vm->heap, implied_outcome(isolate));
}

PRIMITIVE(prim_isolate_leave, "%isolate-leave!", ARITY(1, 1), CAP_NONE,
          "(%isolate-leave! outcome) Has this isolate leave OUTCOME for whoever waits for it.") {
    struct message *message = message_pack(vm, args[0]);
    if (message == NULL)
        return VALUE_FAILURE;
    message_free(vm->isolates->own_lease->outcome);
    vm->isolates->own_lease->outcome = message;
    vm->isolates->own_lease->has_failed = outcome_from_value(args[0]).kind == OUTCOME_RAISED;
    return VALUE_VOID;
}

PRIMITIVE(prim_isolate_overrule, "%isolate-overrule!", ARITY(2, 2), CAP_NONE,
          "(%isolate-overrule! isolate outcome) Has a live ISOLATE end with OUTCOME, unless it "
          "raises an exception of its own.") {
    heap_store(&vm->heap, args[0], &as_isolate(args[0])->result, args[1]);
    return VALUE_VOID;
}

PRIMITIVE(prim_isolate_break_channels, "%isolate-break-channels!", ARITY(0, 0), CAP_NONE,
          "(%isolate-break-channels!) Notes on each channel that it holds that this isolate "
          "has failed.") {
    endpoints_break(vm);
    return VALUE_VOID;
}

PRIMITIVE(prim_isolate_channel_is_broken, "%isolate-channel-broken?", ARITY(1, 1), CAP_NONE,
          "(%isolate-channel-broken? channel) Whether a failed isolate left it unclosed.") {
    return boolean_of(channel_side_is_broken(channel_endpoint(args[0])->side));
}

PRIMITIVE(prim_isolate_relay, "%isolate-relay-piece", ARITY(3, 3), CAP_NONE,
          "(%isolate-relay-piece isolate output errors) Passes some output on; #f at the end.") {
    return isolate_relay(vm, args[0], args[1], args[2]);
}

PRIMITIVE(prim_is_isolate_message, "isolate-message?", ARITY(1, 1), CAP_NONE,
          "(isolate-message? x) Whether X can be sent to an isolate.") {
    return message_can_hold(vm, args[0]);
}

PRIMITIVE(prim_make_isolate_channel, "make-isolate-channel", ARITY(0, 1), CAP_NONE,
          "(make-isolate-channel [capacity]) The two ends of a channel that holds up to CAPACITY "
          "messages each way, by default 64.") {
    value capacity = count > 0 ? args[0] : fixnum_of(CHANNEL_USUAL_CAPACITY);
    EXPECT(is_length(capacity) && capacity != fixnum_of(0), "an exact positive integer", capacity);
    size_t most = length_value(capacity);
    struct custodian *custodian = wait_current_custodian(vm);
    EXPECT_LIVE_CUSTODIAN(object_value(custodian));
    if (!isolates_init(vm, NULL))
        return VALUE_FAILURE;
    vm_count_work(vm, 256);
    value endpoints[] = {VALUE_FALSE, VALUE_FALSE};
    ROOT_SLOTS(&vm->heap, root, endpoints, COUNT_OF(endpoints));
    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        if (is_failure(endpoints[i] = endpoint_new(vm, (struct channel_side){0})))
            return VALUE_FAILURE;
    struct external_charge *owner = external_charge_of(vm, custodian);
    if (owner == NULL || !endpoints_join(vm, owner, most,
                                         (struct endpoint *[]){as_endpoint(endpoints[0]),
                                                               as_endpoint(endpoints[1])}))
        return VALUE_FAILURE;
    return values_from(&vm->heap, endpoints, COUNT_OF(endpoints));
}

PRIMITIVE(
    prim_is_isolate_channel, "isolate-channel?", ARITY(1, 1), CAP_NONE,
    "(isolate-channel? x) Whether X is an end of a channel between isolates, or an isolate.") {
    return boolean_of(is_isolate_channel(args[0]));
}

PRIMITIVE(prim_isolate_channel_close, "isolate-channel-close", ARITY(1, 1), CAP_NONE,
          "(isolate-channel-close channel) Puts an end to what can be put on this side of it.") {
    EXPECT_CHANNEL(args[0]);
    channel_side_close(channel_endpoint(args[0])->side);
    return VALUE_VOID;
}

PRIMITIVE(prim_isolate_channel_put_evt, "isolate-channel-put-evt", ARITY(2, 2), CAP_NONE,
          "(isolate-channel-put-evt channel x) An event that sends X if it is chosen.") {
    EXPECT_CHANNEL(args[0]);
    value box = box_new(&vm->heap, args[1]);
    return event_new(&vm->heap, EVENT_OF_SOURCE, args[0], box);
}

PRIMITIVE(prim_isolate_offer, "%isolate-offer", ARITY(1, 1), CAP_NONE,
          "(%isolate-offer event) (channel . x) for an isolate-channel-put-evt, or else #f.") {
    if (!event_has_kind(args[0], EVENT_OF_SOURCE) || as_event(args[0])->datum == VALUE_FALSE)
        return VALUE_FALSE;
    const struct event *event = as_event(args[0]);
    return pair_new(&vm->heap, event->subject, as_box(event->datum)->content);
}

/* These two return their argument LATER if they would have to wait and may not, and END if the
 * channel is closed. */

PRIMITIVE(prim_isolate_channel_put, "%isolate-channel-put", ARITY(5, 5), CAP_NONE,
          "(%isolate-channel-put channel x waits? later end) Sends X, and returns void.") {
    enum { CHANNEL, X, WAITS, LATER, END };
    EXPECT_CHANNEL(args[CHANNEL]);
    struct endpoint *endpoint = channel_endpoint(args[CHANNEL]);
    bool waits = args[WAITS] != VALUE_FALSE;
    enum readiness readiness = channel_poll(vm, args[CHANNEL], TRANSFER_PUT, waits);
    if (readiness == READINESS_NOT_YET && waits)
        return wait_on_system(vm, args[CHANNEL], &endpoint->waiters);
    if (readiness != READINESS_READY) {
        chore_give_up(vm);
        return args[readiness == READINESS_NOT_YET ? LATER : END];
    }
    struct message *message = message_pack(vm, args[X]);
    if (message == NULL)
        return VALUE_FAILURE;
    /* What was printed before it comes out before it is seen. */
    if (lease_child_await_output(vm) && channel_side_put(endpoint->side, message))
        return VALUE_VOID;
    message_free(message);
    return waits ? vm_block(vm) : args[LATER];
}

PRIMITIVE(prim_isolate_channel_get, "%isolate-channel-get", ARITY(4, 4), CAP_NONE,
          "(%isolate-channel-get channel waits? later end) The next message.") {
    enum { CHANNEL, WAITS, LATER, END };
    EXPECT_CHANNEL(args[CHANNEL]);
    struct endpoint *endpoint = channel_endpoint(args[CHANNEL]);
    bool waits = args[WAITS] != VALUE_FALSE;
    for (;;) {
        value message = endpoint_get(vm, endpoint, false);
        if (message != VALUE_ABSENT)
            return message;
        enum readiness readiness = channel_poll(vm, args[CHANNEL], TRANSFER_GET, waits);
        if (readiness == READINESS_NOT_YET)
            return waits ? wait_on_system(vm, args[CHANNEL], &endpoint->waiters) : args[LATER];
        if (readiness != READINESS_READY)
            return args[END];
    }
}
