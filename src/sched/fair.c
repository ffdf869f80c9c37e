#include "sched/fair.h"

#include "sched/priority.h"

/* Enters TURN, which is CHILD's or else CUSTODIAN's own, among CUSTODIAN's contenders. */
static void contend(struct custodian *custodian, struct custodian *child,
                    struct pairing_node *run_node) {
    for (; custodian != NULL && !pairing_is_member(run_node); custodian = custodian->parent) {
        struct share *share = &custodian->share;
        if (UNLIKELY(custodian->ranking != VALUE_FALSE) && child != NULL) {
            priority_enter(child);
        } else {
            if (run_node->key < share->virtual_time)
                run_node->key = share->virtual_time;
            pairing_insert(&share->contenders, run_node);
        }
        child = custodian;
        run_node = &share->run_node;
    }
}

void fair_add(struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    struct pairing_node *run_node = &custodian->share.own_run_node;
    if (!pairing_is_member(run_node))
        list_init(&custodian->share.ready);
    list_append(&custodian->share.ready, &thread->ready);
    thread->state = THREAD_READY;
    contend(custodian, NULL, run_node);
}

void fair_remove(struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    list_remove(&thread->ready);
    if (!list_is_empty(&custodian->share.ready))
        return;
    pairing_remove(&custodian->share.contenders, &custodian->share.own_run_node);
    for (; custodian->parent != NULL && custodian->share.contenders == NULL;
         custodian = custodian->parent) {
        if (UNLIKELY(custodian->parent->ranking != VALUE_FALSE))
            priority_leave(custodian);
        else
            pairing_remove(&custodian->parent->share.contenders, &custodian->share.run_node);
    }
}

void fair_rotate(struct thread *thread) {
    list_remove(&thread->ready);
    list_append(&thread->custodian->share.ready, &thread->ready);
}

struct thread *fair_choose(struct custodian *root) {
    struct custodian *custodian = root;
    while (custodian->share.contenders != NULL) {
        struct share *share = &custodian->share;
        share->virtual_time = share->contenders->key;
        if (share->contenders == &share->own_run_node)
            return fair_next_own(custodian);
        custodian = CONTAINER_OF(share->contenders, struct custodian, share.run_node);
    }
    return NULL;
}

void fair_charge(struct custodian *custodian, uint64_t nanoseconds, uint64_t steps) {
    struct pairing_node *run_node = &custodian->share.own_run_node;
    for (; custodian != NULL; custodian = custodian->parent) {
        uint64_t amount = custodian->sandbox != NULL ? steps : nanoseconds;
        if (UNLIKELY(custodian->ranking != VALUE_FALSE) &&
            run_node != &custodian->share.own_run_node) {
            priority_charge(CONTAINER_OF(run_node, struct custodian, share.run_node), amount);
        } else if (amount > 0 && pairing_is_member(run_node)) {
            pairing_remove(&custodian->share.contenders, run_node);
            run_node->key += amount;
            pairing_insert(&custodian->share.contenders, run_node);
        } else {
            run_node->key += amount;
        }
        run_node = &custodian->share.run_node;
    }
}
