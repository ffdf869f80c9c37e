#include "sched/pacer.h"

#include "account/tree/sponsor.h"
#include "sched/state.h"
#include "sched/waiter.h"

#define TICK_NANOSECONDS (10 * NANOSECONDS_PER_MILLISECOND)
#define TURN_CPU_NANOSECONDS NANOSECONDS_PER_SECOND

static void tick(struct vm *vm, struct timer *timer);

static void restart_timer(struct vm *vm, struct pacer *pacer) {
    timer_stop(vm, &pacer->timer);
    if (pacer->turn != NULL || pacer->held.first != NULL)
        timer_start(vm, &pacer->timer, NULL, vm->scheduler->meter.now + TICK_NANOSECONDS, tick);
}

void pacer_end_turn(struct vm *vm) {
    struct pacer *pacer = &vm->scheduler->pacer;
    pacer->turn = NULL;
    if (!pacer_is_needed(vm))
        wait_wake_all(vm, &pacer->held);
    else if (waiter_first(vm, &pacer->held) != NULL)
        waiter_wake(vm, pacer->held.first->thread);
    restart_timer(vm, pacer);
}

static bool is_at_work(const struct pacer *pacer) {
    uint64_t cpu = pacer->turn->used[USAGE_CPU_NANOSECONDS];
    return cpu - pacer->cpu_at_start < TURN_CPU_NANOSECONDS &&
           (cpu != pacer->cpu_at_tick || sched_entity_of(pacer->turn)->contenders != NULL);
}

static void tick(struct vm *vm, struct timer *timer) {
    struct pacer *pacer = CONTAINER_OF(timer, struct pacer, timer);
    if (pacer->turn == NULL || !is_at_work(pacer)) {
        pacer_end_turn(vm);
        return;
    }
    pacer->cpu_at_tick = pacer->turn->used[USAGE_CPU_NANOSECONDS];
    restart_timer(vm, pacer);
}

bool pacer_hold(struct vm *vm, struct thread *thread) {
    if (thread->custodian->sponsor_record == NULL)
        return false;
    struct pacer *pacer = &vm->scheduler->pacer;
    struct custodian *call = sponsor_first_call(thread->custodian);
    struct sponsor_record *record = call->sponsor_record;
    if (record->sponsor != NULL || record->is_let_go || call->guest.role != ROLE_CALL)
        return false;
    if (pacer->turn != NULL) {
        waiter_hold(vm, thread, &pacer->held);
        return true;
    }
    record->is_let_go = true;
    pacer->turn = call;
    pacer->cpu_at_start = pacer->cpu_at_tick = call->used[USAGE_CPU_NANOSECONDS];
    restart_timer(vm, pacer);
    return false;
}
