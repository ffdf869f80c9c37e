#include "sched/timer.h"

#include "sched/state.h"

uint64_t timer_time_after(double seconds) {
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    double nanoseconds = seconds > 0 ? seconds * (double)NANOSECONDS_PER_SECOND : 0;
    if (nanoseconds >= (double)FIXNUM_MAX)
        return FIXNUM_MAX;
    uint64_t time = now + (uint64_t)nanoseconds;
    return time < FIXNUM_MAX ? time : FIXNUM_MAX;
}

void timer_start(struct vm *vm, struct timer *timer, uint64_t time,
                 void (*fire)(struct vm *vm, struct timer *timer)) {
    timer->node.key = time;
    timer->fire = fire;
    timer->is_hushed = false;
    vm->scheduler->awaited_timers++;
    pairing_insert(&vm->scheduler->timers, &timer->node);
}

void timer_hush(struct vm *vm, struct timer *timer) {
    if (pairing_is_member(&timer->node) && !timer->is_hushed)
        vm->scheduler->awaited_timers--;
    timer->is_hushed = true;
}

void timer_stop(struct vm *vm, struct timer *timer) {
    timer_hush(vm, timer);
    if (pairing_is_member(&timer->node))
        pairing_remove(&vm->scheduler->timers, &timer->node);
}

uint64_t timer_next_time(const struct vm *vm) {
    return vm->scheduler->timers != NULL ? vm->scheduler->timers->key : TIME_NEVER;
}

void timer_fire_due(struct vm *vm, uint64_t now) {
    NO_COLLECTION(&vm->heap);
    while (timer_next_time(vm) <= now) {
        struct timer *timer = CONTAINER_OF(vm->scheduler->timers, struct timer, node);
        timer_stop(vm, timer);
        timer->fire(vm, timer);
    }
}
