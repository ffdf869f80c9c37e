#include "sched/timer.h"

#include "sched/state.h"

#define MOST_UNCROWDED 256
#define MOST_FIRED 1024
#define MOST_CROWDED_FIRED 512

uint64_t timer_time_after(double seconds) {
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    double nanoseconds = seconds > 0 ? seconds * (double)NANOSECONDS_PER_SECOND : 0;
    if (nanoseconds >= (double)FIXNUM_MAX)
        return FIXNUM_MAX;
    uint64_t time = now + (uint64_t)nanoseconds;
    return time < FIXNUM_MAX ? time : FIXNUM_MAX;
}

static void enter(struct vm *vm, struct timer *timer, bool is_crowded) {
    timer->is_crowded = is_crowded;
    if (timer->guest != NULL)
        sched_entity_of(timer->guest)->timer_counts[is_crowded]++;
    leftist_insert(&vm->scheduler->timers[is_crowded], &timer->node);
}

static void leave(struct vm *vm, struct timer *timer) {
    if (timer->guest != NULL)
        sched_entity_of(timer->guest)->timer_counts[timer->is_crowded]--;
    leftist_remove(&vm->scheduler->timers[timer->is_crowded], &timer->node);
}

void timer_start(struct vm *vm, struct timer *timer, struct custodian *guest, uint64_t time,
                 void (*fire)(struct vm *vm, struct timer *timer)) {
    timer->node.key = time;
    timer->fire = fire;
    timer->guest = guest;
    timer->is_hushed = false;
    vm->scheduler->awaited_timers++;
    enter(vm, timer,
          guest != NULL && sched_entity_of(guest)->timer_counts[false] >= MOST_UNCROWDED);
}

void timer_hush(struct vm *vm, struct timer *timer) {
    if (leftist_is_member(&timer->node) && !timer->is_hushed)
        vm->scheduler->awaited_timers--;
    timer->is_hushed = true;
}

void timer_stop(struct vm *vm, struct timer *timer) {
    timer_hush(vm, timer);
    if (leftist_is_member(&timer->node))
        leave(vm, timer);
}

static struct leftist_node *earliest(const struct vm *vm, bool counts_crowded) {
    struct leftist_node *usual = vm->scheduler->timers[false];
    struct leftist_node *crowded = counts_crowded ? vm->scheduler->timers[true] : NULL;
    return crowded != NULL && (usual == NULL || crowded->key < usual->key) ? crowded : usual;
}

/* Once the crowded have had their share, a guest's others join them, so as to fire in order. */
void timer_fire_due(struct vm *vm, uint64_t now, bool fires_crowds) {
    NO_COLLECTION(&vm->heap);
    for (size_t count = 0, crowded_count = 0; count < MOST_FIRED; count++) {
        bool fires_crowded = fires_crowds && crowded_count < MOST_CROWDED_FIRED;
        struct leftist_node *node = earliest(vm, fires_crowded);
        if (node == NULL || node->key > now)
            return;
        struct timer *timer = CONTAINER_OF(node, struct timer, node);
        if (!fires_crowded && timer->guest != NULL &&
            sched_entity_of(timer->guest)->timer_counts[true] != 0) {
            leave(vm, timer);
            enter(vm, timer, true);
            continue;
        }
        crowded_count += timer->is_crowded;
        timer_stop(vm, timer);
        timer->fire(vm, timer);
    }
}
