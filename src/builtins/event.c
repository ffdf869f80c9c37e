/* event.c: making events, and the parts of `sync` that are not Scheme. */
#include "sched/event.h"

#include "builtins/arguments.h"
#include "builtins/number/tower.h"
#include "sched/timer.h"
#include "vm/piece.h"

#define EXPECT_EVENT(v) EXPECT(is_event(vm, v), "an event", v)

PRIMITIVE(prim_is_evt, "evt?", ARITY(1, 1), CAP_NONE, "(evt? x) Whether `sync` accepts X.") {
    return boolean_of(is_event(vm, args[0]));
}

PRIMITIVE(prim_constant_evt, "%constant-evt", ARITY(1, 1), CAP_NONE,
          "(%constant-evt ready?) An event that is always ready, or never.") {
    return event_new(&vm->heap, args[0] != VALUE_FALSE ? EVENT_ALWAYS : EVENT_NEVER, VALUE_FALSE,
                     VALUE_FALSE);
}

PRIMITIVE(prim_choice_evt, "choice-evt", ARITY(0, ANY_COUNT), CAP_NONE,
          "(choice-evt event ...) An event that stands for one of the EVENTs that is ready.") {
    struct {
        value events;
        size_t checked, listed;
    } state = {.events = VALUE_NULL};
    PIECE(state, 1);
    for (size_t end = piece_reach_scattered(&piece, state.checked, count); state.checked < end;
         state.checked++)
        EXPECT_EVENT(args[state.checked]);
    if (!piece_list_on(&piece, &state.events, &state.listed, args, count))
        return VALUE_FAILURE;
    return state.listed < count ? piece_next(&piece)
                                : event_new(&vm->heap, EVENT_CHOICE, state.events, VALUE_FALSE);
}

static value wrap(struct vm *vm, value event, value procedure) {
    EXPECT_EVENT(event);
    EXPECT_PROCEDURE(procedure);
    return event_new(&vm->heap, EVENT_WRAP, event, procedure);
}

PRIMITIVE(prim_wrap_evt, "wrap-evt", ARITY(2, 2), CAP_NONE,
          "(wrap-evt event procedure) EVENT, with PROCEDURE applied to its result.") {
    return wrap(vm, args[0], args[1]);
}

PRIMITIVE(prim_handle_evt, "handle-evt", ARITY(2, 2), CAP_NONE,
          "(handle-evt event procedure) EVENT, with PROCEDURE applied to its result as a tail call "
          "of `sync`.") {
    return wrap(vm, args[0], args[1]);
}

PRIMITIVE(prim_alarm_evt, "alarm-evt", ARITY(1, 2), CAP_NONE,
          "(alarm-evt milliseconds [monotonic?]) An event that is ready once "
          "current-inexact-milliseconds, or the system's monotonic clock, reaches MILLISECONDS.") {
    EXPECT(is_real(args[0]), "a real number", args[0]);
    value time = flonum_new(&vm->heap, real_to_double(vm, args[0]));
    return event_new(&vm->heap, EVENT_ALARM, time, boolean_of(count > 1 && args[1] != VALUE_FALSE));
}

PRIMITIVE(prim_evt_choices, "%evt-choices", ARITY(1, 1), CAP_NONE,
          "(%evt-choices x) The list of events, if X is a choice among them; otherwise #f.") {
    return event_has_kind(args[0], EVENT_CHOICE) ? as_event(args[0])->subject : VALUE_FALSE;
}

PRIMITIVE(prim_evt_wrapper, "%evt-wrapper", ARITY(1, 1), CAP_NONE,
          "(%evt-wrapper x) The procedure, if X is a wrapped event; otherwise #f.") {
    return event_has_kind(args[0], EVENT_WRAP) ? as_event(args[0])->datum : VALUE_FALSE;
}

PRIMITIVE(prim_evt_wrapped, "%evt-wrapped", ARITY(1, 1), CAP_NONE,
          "(%evt-wrapped event) The event inside a wrapped one.") {
    return as_event(args[0])->subject;
}

PRIMITIVE(prim_draw_choice, "%draw-choice", ARITY(1, 1), CAP_NONE,
          "(%draw-choice count) An integer below COUNT, for shuffling events.") {
    return fixnum_of((int64_t)event_draw(vm, (size_t)fixnum_value(args[0])));
}

PRIMITIVE(prim_choose_evt, "%choose-evt", ARITY(2, 2), CAP_NONE,
          "(%choose-evt choices deadline) Commits one of the base events after the #f in the "
          "vector CHOICES, and puts its index there. DEADLINE is #f, 0 or from %time-after.") {
    uint64_t deadline = args[1] != VALUE_FALSE ? (uint64_t)fixnum_value(args[1]) : TIME_NEVER;
    return event_choose(vm, args[0], deadline);
}
