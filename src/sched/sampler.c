#include "sched/sampler.h"

#include "account/tree/sponsor.h"
#include "object/splitmix.h"
#include "sched/state.h"
#include "system/size.h"

#define PERIOD_NANOSECONDS NANOSECONDS_PER_MILLISECOND
/* The next look is after this part of the time that is left, and about this much more. */
#define LOOK_PART 4
#define LEAST_LOOK_NANOSECONDS 1024

/* From half of USUAL to one and a half times it, so as not to keep time with a program's loop. */
static int64_t vary(struct sampler *sampler, uint64_t usual) {
    return (int64_t)(usual / 2 + splitmix_next(&sampler->random_state) % usual);
}

static void on_collecting(struct accounts *accounts, struct custodian *payer,
                          uint64_t nanoseconds) {
    sampler_bill(vm_of_accounts(accounts), payer, SAMPLE_COLLECTOR, nanoseconds);
}

void sampler_start(struct vm *vm, struct custodian *scope, sample_taker *take) {
    struct sampler *sampler = &vm->scheduler->sampler;
    *sampler = (struct sampler){take, object_value(scope), .steps_to_look = 1};
    for (enum sample_kind kind = 0; kind < SAMPLE_KINDS; kind++)
        sampler->due_nanoseconds[kind] = PERIOD_NANOSECONDS / 2;
    heap_keep(&vm->heap, &sampler->keeping, &sampler->scope, 1);
    vm->accounts.on_collecting = on_collecting;
}

void sampler_stop(struct vm *vm) {
    vm->scheduler->sampler.take = NULL;
    list_remove(&vm->scheduler->sampler.keeping.link);
    vm->accounts.on_collecting = NULL;
}

const struct custodian *sampler_subject(const struct custodian *custodian) {
    if (LIKELY(custodian->sandbox != NULL || custodian->sponsor_record == NULL))
        return custodian;
    const struct custodian *guest = as_custodian(custodian->sponsor_record->guest);
    return guest->is_shut_down ? custodian : guest;
}

static inline bool covers(const struct sampler *sampler, const struct custodian *custodian) {
    const struct custodian *scope = as_custodian(sampler->scope);
    return scope->depth == 0 || custodian_contains(scope, custodian) ||
           custodian_contains(scope, sampler_subject(custodian));
}

static __attribute__((noinline)) void take_due(struct vm *vm, const struct custodian *payer,
                                               enum sample_kind kind) {
    struct sampler *sampler = &vm->scheduler->sampler;
    uint64_t count = 0;
    for (; sampler->due_nanoseconds[kind] <= 0; count++)
        sampler->due_nanoseconds[kind] += vary(sampler, PERIOD_NANOSECONDS);
    sampler->take(vm, payer, kind, count);
    if (kind == SAMPLE_THREAD) {
        sampler->recent_steps /= 2;
        sampler->recent_nanoseconds /= 2;
    }
}

static inline void pass_time(struct vm *vm, const struct custodian *payer, enum sample_kind kind,
                             uint64_t nanoseconds) {
    struct sampler *sampler = &vm->scheduler->sampler;
    if (kind == SAMPLE_THREAD)
        sampler->recent_nanoseconds += nanoseconds;
    if (UNLIKELY((sampler->due_nanoseconds[kind] -= (int64_t)nanoseconds) <= 0))
        take_due(vm, payer, kind);
}

void sampler_bill(struct vm *vm, const struct custodian *payer, enum sample_kind kind,
                  uint64_t nanoseconds) {
    struct sampler *sampler = &vm->scheduler->sampler;
    if (kind == SAMPLE_THREAD) {
        nanoseconds = size_sub_saturating(nanoseconds, sampler->seen_nanoseconds);
        sampler->seen_nanoseconds = 0;
    }
    if (covers(sampler, payer))
        pass_time(vm, payer, kind, nanoseconds);
}

/* Counts what the slice would be billed now, and chooses when to look again. */
static __attribute__((noinline)) void look(struct vm *vm) {
    struct sampler *sampler = &vm->scheduler->sampler;
    struct meter meter = vm->scheduler->meter;
    uint64_t nanoseconds = size_sub_saturating(meter_lap(&meter), vm->accounts.rebate_nanoseconds +
                                                                      sampler->seen_nanoseconds);
    sampler->seen_nanoseconds += nanoseconds;
    pass_time(vm, vm->accounts.running, SAMPLE_THREAD, nanoseconds);
    int64_t wait =
        sampler->due_nanoseconds[SAMPLE_THREAD] / LOOK_PART + vary(sampler, LEAST_LOOK_NANOSECONDS);
    sampler->steps_to_look =
        1 + wait * (int64_t)sampler->recent_steps / (int64_t)(sampler->recent_nanoseconds + 1);
}

/* The steps that it holds back join those of the later stints, so whatever ends the run early, the
 * scheduler gives them back. */
enum run_result sampler_run(struct vm *vm) {
    struct scheduler *scheduler = vm->scheduler;
    struct sampler *sampler = &scheduler->sampler;
    struct accounts *accounts = &vm->accounts;
    if (!covers(sampler, accounts->running))
        return vm_run(vm);
    for (;;) {
        int64_t steps = accounts->steps_left;
        int64_t held = steps > sampler->steps_to_look ? steps - sampler->steps_to_look : 0;
        int64_t later_steps = scheduler->later_steps += held;
        accounts->steps_left -= held;
        accounts->slice_steps -= held;
        int64_t steps_before = accounts->slice_steps - accounts->steps_left;
        enum run_result result = vm_run(vm);
        int64_t taken = accounts->slice_steps - accounts->steps_left - steps_before;
        sampler->recent_steps += taken > 0 ? (uint64_t)taken : 0;
        sampler->steps_to_look -= taken > 0 ? taken : 0;
        if (sampler->take == NULL)
            return result;
        bool is_due = result == RUN_PREEMPTED && held != 0;
        if (is_due || sampler->steps_to_look <= 0)
            look(vm);
        if (!is_due || scheduler->later_steps != later_steps || accounts->is_cut ||
            accounts->is_breaking || accounts->is_holding || accounts->steps_left + held <= 0)
            return result;
        scheduler->later_steps -= held;
        accounts->steps_left += held;
        accounts->slice_steps += held;
    }
}
