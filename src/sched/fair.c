#include "sched/fair.h"

#include "sched/priority.h"

#include <assert.h>

/* Enters RUN_NODE, which is CHILD's or else CUSTODIAN's own, among CUSTODIAN's contenders, and so
 * on up the tree. Its key is raised to the present, so that time spent blocked earns nothing. */
static void contend(struct custodian *custodian, struct custodian *child,
                    struct pairing_node *run_node) {
    for (; custodian != NULL && !pairing_is_member(run_node); custodian = custodian->parent) {
        struct sched_entity *entity = sched_entity_of(custodian);
        if (UNLIKELY(custodian->ranking != VALUE_FALSE) && child != NULL) {
            priority_enter(child);
        } else {
            if (run_node->key < entity->virtual_time)
                run_node->key = entity->virtual_time;
            pairing_insert(&entity->contenders, run_node);
        }
        child = custodian;
        run_node = &entity->run_node;
    }
}

void fair_add(struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    struct pairing_node *run_node = &sched_entity_of(custodian)->own_run_node;
    if (!pairing_is_member(run_node))
        list_init(&sched_entity_of(custodian)->ready);
    list_append(&sched_entity_of(custodian)->ready, &thread->ready);
    thread->state = THREAD_READY;
    contend(custodian, NULL, run_node);
}

void fair_remove(struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    assert(thread->state == THREAD_READY);
    list_remove(&thread->ready);
    if (!list_is_empty(&sched_entity_of(custodian)->ready))
        return;
    pairing_remove(&sched_entity_of(custodian)->contenders,
                   &sched_entity_of(custodian)->own_run_node);
    for (; custodian->parent != NULL && sched_entity_of(custodian)->contenders == NULL;
         custodian = custodian->parent) {
        if (UNLIKELY(custodian->parent->ranking != VALUE_FALSE))
            priority_leave(custodian);
        else
            pairing_remove(&sched_entity_of(custodian->parent)->contenders,
                           &sched_entity_of(custodian)->run_node);
    }
}

void fair_rotate(struct thread *thread) {
    assert(thread->state == THREAD_READY);
    list_remove(&thread->ready);
    list_append(&sched_entity_of(thread->custodian)->ready, &thread->ready);
}

struct thread *fair_choose(struct custodian *root) {
    struct custodian *custodian = root;
    while (sched_entity_of(custodian)->contenders != NULL) {
        struct sched_entity *entity = sched_entity_of(custodian);
        entity->virtual_time = entity->contenders->key;
        if (entity->contenders == &entity->own_run_node)
            return fair_next_own(custodian);
        custodian =
            sched_entity_custodian(CONTAINER_OF(entity->contenders, struct sched_entity, run_node));
    }
    assert(custodian == root); /* a child contends only while something below it can run */
    return NULL;
}

void fair_charge(struct custodian *custodian, uint64_t nanoseconds, uint64_t steps) {
    struct pairing_node *run_node = &sched_entity_of(custodian)->own_run_node;
    for (; custodian != NULL; custodian = custodian->parent) {
        uint64_t amount = custodian->sandbox != NULL ? steps : nanoseconds;
        if (UNLIKELY(custodian->ranking != VALUE_FALSE) &&
            run_node != &sched_entity_of(custodian)->own_run_node) {
            priority_charge(
                sched_entity_custodian(CONTAINER_OF(run_node, struct sched_entity, run_node)),
                amount);
        } else if (amount > 0 && pairing_is_member(run_node)) {
            pairing_remove(&sched_entity_of(custodian)->contenders, run_node);
            run_node->key += amount;
            pairing_insert(&sched_entity_of(custodian)->contenders, run_node);
        } else {
            run_node->key += amount;
        }
        run_node = &sched_entity_of(custodian)->run_node;
    }
}
