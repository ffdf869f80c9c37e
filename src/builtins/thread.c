/* thread.c: starting threads, waiting for them, stopping them, and their mail. */
#include "sched/thread.h"
#include "sched/errand.h"

#include "builtins/custodian.h"
#include "data/symbol.h"
#include "sched/channel.h"
#include "sched/event.h"
#include "sched/state.h"
#include "sched/waiter.h"
#include "vm/parameter.h"
#include "vm/procedure.h"

#define EXPECT_THREAD(v) EXPECT(has_type(v, TYPE_THREAD), "a thread", v)

PRIMITIVE(prim_thread, "thread", ARITY(1, 1), CAP_NONE,
          "(thread thunk) A new thread, of the current custodian's, that calls THUNK.") {
    EXPECT(is_procedure(args[0]) && procedure_accepts(args[0], 0), "a procedure of no arguments",
           args[0]);
    struct custodian *custodian = wait_current_custodian(vm);
    EXPECT_LIVE_CUSTODIAN(object_value(custodian));
    vm_count_work(vm, 128);
    value call = vector_new(&vm->heap, 1, args[0]);
    return thread_spawn(vm, custodian, vm->dynamic.parameters, thread_cells_bequeath(vm), call);
}

PRIMITIVE(prim_is_watched, "%thread-watched?", ARITY(0, 0), CAP_NONE,
          "(%thread-watched?) Whether someone takes the running thread's uncaught exception.") {
    return boolean_of(thread_running(vm)->is_watched);
}

PRIMITIVE(prim_end_thread, "%end-thread", ARITY(1, 1), CAP_NONE,
          "(%end-thread exception) Ends the running thread, which did not catch EXCEPTION.") {
    struct thread *self = thread_running(vm);
    if (self->is_watched)
        thread_store(vm, self, &self->result, args[0]);
    return thread_end_running(vm, STOP_RAISED);
}

PRIMITIVE(prim_exit_program, "%exit-program", ARITY(1, 1), CAP_NONE,
          "(%exit-program status) Ends the running thread, and the run with the fixnum STATUS.") {
    return scheduler_exit(vm, (int)fixnum_value(args[0]));
}

PRIMITIVE(prim_is_thread, "thread?", ARITY(1, 1), CAP_NONE, "(thread? x) Whether X is a thread.") {
    return boolean_of(has_type(args[0], TYPE_THREAD));
}

PRIMITIVE(prim_current_thread, "current-thread", ARITY(0, 0), CAP_NONE,
          "(current-thread) The running thread.") {
    thread_running(vm)->is_known = true;
    return scheduler_current_thread(vm);
}

PRIMITIVE(prim_thread_is_running, "thread-running?", ARITY(1, 1), CAP_NONE,
          "(thread-running? thread) Whether THREAD is neither dead nor suspended.") {
    EXPECT_THREAD(args[0]);
    const struct thread *thread = as_thread(args[0]);
    return boolean_of(!thread_is_over(thread) && thread->state != THREAD_SUSPENDED);
}

PRIMITIVE(prim_thread_is_dead, "thread-dead?", ARITY(1, 1), CAP_NONE,
          "(thread-dead? thread) Whether THREAD has ended.") {
    EXPECT_THREAD(args[0]);
    return boolean_of(thread_is_over(as_thread(args[0])));
}

PRIMITIVE(prim_thread_wait, "thread-wait", ARITY(1, 1), CAP_NONE,
          "(thread-wait thread) Blocks until THREAD has ended.") {
    EXPECT_THREAD(args[0]);
    struct thread *thread = as_thread(args[0]);
    return thread->state == THREAD_DEAD ? VALUE_VOID : wait_on(vm, args[0], &thread->death_waiters);
}

PRIMITIVE(prim_thread_dead_evt, "thread-dead-evt", ARITY(1, 1), CAP_NONE,
          "(thread-dead-evt thread) An event that is ready once THREAD has ended.") {
    EXPECT_THREAD(args[0]);
    struct thread *thread = as_thread(args[0]);
    if (thread->dead_event == VALUE_FALSE) {
        value event = event_new(&vm->heap, EVENT_THREAD_DEAD, args[0], VALUE_FALSE);
        if (is_failure(event))
            return event;
        thread_store(vm, thread, &thread->dead_event, event);
    }
    return thread->dead_event;
}

/* Whether the running thread may stop THREAD. An evaluation's custodian, which is a child of its
 * sandbox's, speaks for the whole sandbox. */
static bool may_stop(struct vm *vm, const struct thread *thread) {
    if (thread == thread_running(vm) || thread_is_over(thread))
        return true;
    const struct custodian *authority = wait_current_custodian(vm);
    if (authority->parent != NULL && authority->parent == authority->sandbox)
        authority = authority->parent;
    return custodian_contains(authority, thread->custodian) &&
           custodian_is_in_reach(vm, thread->custodian);
}

#define EXPECT_MANAGED_THREAD(v)                                                    \
    do {                                                                            \
        EXPECT_THREAD(v);                                                           \
        if (!may_stop(vm, as_thread(v)))                                            \
            return error_raise(vm, ERROR_PERMISSION, VALUE_ABSENT,                  \
                               "the current custodian does not manage the thread"); \
    } while (0)

/* Takes a piece of THREAD's waiters off their queues. If false, the primitive returns
 * VALUE_FAILURE, and is called again. */
static bool is_rid_of_waiters(struct vm *vm, value thread) {
    size_t work = BACKLOG_PIECE_WORK;
    size_t left = thread_shed_waiters(vm, as_thread(thread), &work);
    vm_count_scattered(vm, BACKLOG_PIECE_WORK - work);
    if (left != 0)
        vm->signal = SIGNAL_CALL;
    return left == 0;
}

PRIMITIVE(prim_kill_thread, "kill-thread", ARITY(1, 1), CAP_NONE,
          "(kill-thread thread) Ends THREAD at once, without running any more of its code.") {
    EXPECT_MANAGED_THREAD(args[0]);
    if (as_thread(args[0]) == thread_running(vm))
        return thread_end_running(vm, STOP_KILLED);
    if (!is_rid_of_waiters(vm, args[0]))
        return VALUE_FAILURE;
    if (!thread_is_over(as_thread(args[0])))
        thread_kill(vm, args[0]);
    return scheduler_pause(vm);
}

static bool is_break_kind(struct vm *vm, value kind) {
    return kind == VALUE_FALSE ||
           (has_type(kind, TYPE_SYMBOL) && (kind == symbol_find(&vm->heap, "hang-up", 7) ||
                                            kind == symbol_find(&vm->heap, "terminate", 9)));
}

PRIMITIVE(prim_break_thread, "break-thread", ARITY(1, 2), CAP_NONE,
          "(break-thread thread [kind]) Has THREAD raise a break, be it busy or blocked.") {
    EXPECT_MANAGED_THREAD(args[0]);
    if (count > 1)
        EXPECT(is_break_kind(vm, args[1]), "#f, hang-up or terminate", args[1]);
    thread_break(vm, args[0]);
    return scheduler_pause(vm);
}

PRIMITIVE(prim_hold_off_break, "%hold-off-break!", ARITY(0, 0), CAP_NONE,
          "(%hold-off-break!) Raises a break that is due. Otherwise none comes within the next "
          "hundred steps, unless the thread blocks or yields.") {
    struct thread *self = thread_running(vm);
    if (self->has_break)
        return scheduler_pause(vm);
    self->is_shielded = true;
    return VALUE_VOID;
}

PRIMITIVE(prim_thread_suspend, "thread-suspend", ARITY(1, 1), CAP_NONE,
          "(thread-suspend thread) Holds THREAD until thread-resume.") {
    EXPECT_MANAGED_THREAD(args[0]);
    if (!is_rid_of_waiters(vm, args[0]))
        return VALUE_FAILURE;
    errand_forget(as_thread(args[0])); /* nobody would pay for what it keeps */
    thread_suspend(vm, as_thread(args[0]));
    return scheduler_pause(vm);
}

PRIMITIVE(prim_thread_resume, "thread-resume", ARITY(1, 1), CAP_NONE,
          "(thread-resume thread) Lets THREAD go on, if it is suspended.") {
    EXPECT_THREAD(args[0]);
    struct thread *thread = as_thread(args[0]);
    if (!thread_is_over(thread) && !custodian_is_in_reach(vm, thread->custodian))
        return error_raise(vm, ERROR_PERMISSION, VALUE_ABSENT,
                           "the thread is outside this sandbox");
    thread_resume(vm, thread);
    return VALUE_VOID;
}

PRIMITIVE(prim_yield, "%yield", ARITY(0, 0), CAP_NONE, "(%yield) Lets other threads run.") {
    return scheduler_yield(vm);
}

PRIMITIVE(prim_time_after, "%time-after", ARITY(1, 1), CAP_NONE,
          "(%time-after seconds) The deadline that is the real number SECONDS from now.") {
    return fixnum_of((int64_t)timer_time_after(real_to_double(vm, args[0])));
}

PRIMITIVE(prim_sleep_until, "%sleep-until", ARITY(1, 1), CAP_NONE,
          "(%sleep-until deadline) Blocks until DEADLINE, from %time-after.") {
    uint64_t deadline = (uint64_t)fixnum_value(args[0]);
    if (deadline <= clock_read(CLOCK_MONOTONIC))
        return VALUE_VOID;
    return waiter_park(vm, VALUE_FALSE, deadline);
}

PRIMITIVE(
    prim_thread_send, "thread-send", TAIL_ARITY(2, 3), CAP_NONE,
    "(thread-send thread message [failure]) Mails MESSAGE. If THREAD is dead, calls FAILURE.") {
    EXPECT_THREAD(args[0]);
    if (count > 2 && args[2] != VALUE_FALSE)
        EXPECT(is_procedure(args[2]) && procedure_accepts(args[2], 0),
               "a procedure of no arguments or #f", args[2]);
    if (!thread_is_over(as_thread(args[0])))
        return mailbox_send(vm, as_thread(args[0]), args[1]) ? VALUE_VOID : VALUE_FAILURE;
    if (count == 2)
        return error_raise(vm, ERROR_GENERAL, args[0], "the thread is dead:");
    return args[2] != VALUE_FALSE ? vm_tail_call(vm, args[2], args, 0) : VALUE_FALSE;
}

PRIMITIVE(prim_thread_receive, "thread-receive", ARITY(0, 0), CAP_NONE,
          "(thread-receive) The running thread's next message. Blocks until there is one.") {
    struct thread *self = thread_running(vm);
    value message = mailbox_try_receive(vm, self);
    return message != VALUE_ABSENT ? message : wait_on(vm, VALUE_FALSE, &self->mail_waiters);
}

PRIMITIVE(prim_thread_try_receive, "thread-try-receive", ARITY(0, 0), CAP_NONE,
          "(thread-try-receive) The running thread's next message, or #f if there is none.") {
    value message = mailbox_try_receive(vm, thread_running(vm));
    return message != VALUE_ABSENT ? message : VALUE_FALSE;
}

PRIMITIVE(prim_mail_evt, "%make-mail-evt", ARITY(0, 0), CAP_NONE,
          "(%make-mail-evt) An event that is ready while the waiting thread has mail.") {
    return event_new(&vm->heap, EVENT_MAIL, VALUE_FALSE, VALUE_FALSE);
}
