/* loop.c: runs that never wait, and a VM's place in a libuv loop of the host's.
 * - The VM keeps a loop of its own. The host's watches that one's descriptor. */
#include "api/api.h"

#include "account/survey.h"
#include "isolate/state.h"
#include "sched/job.h"
#include "sched/meter.h"
#include "sched/state.h"
#include "sched/wait.h"
#include "system/size.h"

#include <limits.h>
#include <stdlib.h>

struct attachment {
    tally_vm *vm;
    uint64_t turn_nanoseconds;
    uv_poll_t news;
    uv_timer_t alarm;
    uv_idle_t busy; /* a timer of no length would keep the host's loop from polling */
    int open_handles;
};

tally_status api_run_ready(tally_vm *vm, struct run_bound bound) {
    enum stop stop = scheduler_run_ready(api_machine(vm), &bound);
    bool is_uneventful = stop == STOP_DEADLOCK || stop == STOP_BOUND;
    struct outcome outcome = is_uneventful ? outcome_of(OUTCOME_RETURNED, VALUE_FALSE)
                                           : outcome_of_run(api_machine(vm), stop);
    return api_conclude(vm, outcome, SUBJECT_PROGRAM, false);
}

/* After an exit or an interruption no thread may run, so the rest is one pause. */
void api_pursue(tally_vm *vm, struct errand *errand) {
    struct vm *machine = api_machine(vm);
    bool at_once = api_is_running(vm) || !scheduler_has_company(machine);
    while (!accounts_pursue(&machine->accounts, errand, at_once)) {
        enum stop stop = scheduler_run_ready(machine, &(struct run_bound){NO_LIMIT, 1, NULL});
        at_once = stop != STOP_DEADLOCK && stop != STOP_BOUND;
        if (stop == STOP_INTERRUPTED)
            scheduler_interrupt(machine);
        else if (at_once)
            api_conclude(vm, outcome_of_run(machine, stop), SUBJECT_PROGRAM, false);
    }
}

void api_collect(tally_vm *vm) {
    api_pursue(vm, &(struct errand){.collects = true});
    api_settle(vm);
}

/* Another OS thread may bring news just as a run ends, and so may the delivery of output. Only a
 * budget that is used up leaves that to the host. */
static tally_status run_within(tally_vm *vm, uint64_t nanoseconds, uint64_t steps) {
    const struct vm *machine = api_machine(vm);
    uint64_t start = clock_read(CLOCK_MONOTONIC), first_step = machine->scheduler->steps;
    for (struct run_bound left = {nanoseconds, steps, NULL};;) {
        tally_status status = api_run_ready(vm, left);
        if (status != TALLY_OK || !(scheduler_has_ready(machine) || jobs_are_awaited(machine)))
            return status;
        if (nanoseconds != NO_LIMIT)
            left.nanoseconds =
                size_sub_saturating(nanoseconds, clock_read(CLOCK_MONOTONIC) - start);
        if (steps != NO_LIMIT)
            left.steps = size_sub_saturating(steps, machine->scheduler->steps - first_step);
        if (left.nanoseconds == 0 || left.steps == 0)
            return vm->error.status = TALLY_UNFINISHED;
    }
}

tally_status tally_run_for(tally_vm *vm, uint64_t nanoseconds, uint64_t steps) {
    CLAIM(vm);
    tally_status status = api_check_outermost(vm);
    if (status != TALLY_OK)
        return status;
    status = run_within(vm, nanoseconds, steps);
    if (api_machine(vm)->isolates != NULL)
        api_machine(vm)->isolates->has_news = false;
    api_forget_raised(vm);
    attachment_update(vm);
    return status;
}

int tally_poll_descriptor(tally_vm *vm) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return -1;
    const uv_loop_t *own = wait_loop(api_machine(vm));
    if (own == NULL)
        api_fail(vm, TALLY_ERROR, "the system refused a descriptor");
    return own != NULL ? uv_backend_fd(own) : -1;
}

int tally_poll_timeout(tally_vm *vm) {
    CLAIM(vm);
    if (!api_is_usable(vm) || api_is_running(vm))
        return 0;
    /* A host looks at its channels after tally_run_for. Any other run may have answered the bell
     * for one that it had looked at already. */
    const struct isolates *isolates = api_machine(vm)->isolates;
    if (isolates != NULL && isolates->has_news)
        return 0;
    uint64_t nanoseconds = scheduler_idle_nanoseconds(api_machine(vm));
    if (nanoseconds == 0 || nanoseconds == NO_LIMIT)
        return nanoseconds == 0 ? 0 : -1;
    uint64_t milliseconds = nanoseconds / NANOSECONDS_PER_MILLISECOND + 1;
    return milliseconds < INT_MAX ? (int)milliseconds : INT_MAX;
}

/* Every run ends by updating the attachment, and this one may end it. */
static void take_turn(const uv_handle_t *handle) {
    const struct attachment *attachment = handle->data;
    tally_vm *vm = attachment->vm;
    CLAIM(vm);
    if (vm == NULL || api_is_running(vm))
        return;
    tally_run_for(vm, attachment->turn_nanoseconds, TALLY_UNLIMITED);
    if (!runtime_is_alive(&vm->runtime))
        attachment_end(vm);
}

static void on_news(uv_poll_t *news, int status, int events) {
    (void)status, (void)events;
    take_turn((uv_handle_t *)news);
}

static void on_alarm(uv_timer_t *alarm) {
    take_turn((uv_handle_t *)alarm);
}

static void on_busy(uv_idle_t *busy) {
    take_turn((uv_handle_t *)busy);
}

void attachment_arm(tally_vm *vm) {
    struct attachment *attachment = vm->attachment;
    int timeout = scheduler_has_ready(api_machine(vm)) ? 0 : tally_poll_timeout(vm);
    if (timeout == 0)
        uv_idle_start(&attachment->busy, on_busy);
    else
        uv_idle_stop(&attachment->busy);
    if (timeout > 0) {
        uv_update_time(attachment->alarm.loop);
        uv_timer_start(&attachment->alarm, on_alarm, (uint64_t)timeout, 0);
    } else {
        uv_timer_stop(&attachment->alarm);
    }
    if (uv_loop_alive(wait_loop(api_machine(vm))) || isolates_are_running(api_machine(vm)) ||
        jobs_are_awaited(api_machine(vm)))
        uv_ref((uv_handle_t *)&attachment->news);
    else
        uv_unref((uv_handle_t *)&attachment->news);
}

static void on_closed(uv_handle_t *handle) {
    struct attachment *attachment = handle->data;
    if (--attachment->open_handles == 0)
        free(attachment);
}

void attachment_end(tally_vm *vm) {
    struct attachment *attachment = vm->attachment;
    if (attachment == NULL)
        return;
    vm->attachment = NULL;
    uv_close((uv_handle_t *)&attachment->news, on_closed);
    uv_close((uv_handle_t *)&attachment->alarm, on_closed);
    uv_close((uv_handle_t *)&attachment->busy, on_closed);
}

tally_status tally_attach(tally_vm *vm, struct uv_loop_s *loop, uint64_t turn_nanoseconds) {
    CLAIM(vm);
    tally_status status = api_check_outermost(vm);
    if (status == TALLY_MISUSE)
        return status;
    attachment_end(vm);
    if (loop == NULL || status != TALLY_OK)
        return loop == NULL ? api_succeed(vm) : status;
    int descriptor = tally_poll_descriptor(vm);
    if (descriptor < 0)
        return TALLY_ERROR;
    struct attachment *attachment = calloc(1, sizeof *attachment);
    if (attachment == NULL)
        return api_no_memory(vm);
    int error = uv_poll_init(loop, &attachment->news, descriptor);
    if (error != 0) {
        free(attachment);
        return api_fail(vm, TALLY_ERROR, "cannot watch the VM: %s", uv_strerror(error));
    }
    uv_timer_init(loop, &attachment->alarm);
    uv_idle_init(loop, &attachment->busy);
    attachment->news.data = attachment->alarm.data = attachment->busy.data = attachment;
    attachment->open_handles = 3;
    attachment->vm = vm;
    attachment->turn_nanoseconds = turn_nanoseconds;
    uv_poll_start(&attachment->news, UV_READABLE, on_news);
    vm->attachment = attachment;
    attachment_arm(vm);
    return TALLY_OK;
}
