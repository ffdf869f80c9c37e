/* fair.c: priority levels, then choosing and charging, then setting a share.
 * - A custodian has levels only once it has given a child a priority or a weight.
 * - Each level has a virtual time of its own. The highest that can run has its contenders in the
 *   custodian's sched_entity, beside its own threads. The others wait whole.
 * - A level's members keep it alive, and it is in use only while one of them can run.
 * - The levels that have members are a digital search tree, by the bits of their keys. */
#include "sched/fair.h"

#include "account/pool/pool.h"
#include "account/tree/sponsor.h"
#include "gc/weak.h"
#include "system/size.h"

#include <assert.h>

/* A child's time passes at most this much faster than its parent's own threads'. */
#define MOST_FACTOR 1e6
/* Virtual times are wound back at the second, so that with debts of the first they never wrap. */
#define MOST_DEBT (UINT64_C(1) << 60)
#define MOST_VIRTUAL_TIME (UINT64_C(1) << 62)

/* The children of one custodian that have one priority. A pinned bytevector. */
struct priority_level {
    value header;
    struct leftist_node rank; /* a higher priority has a lesser key */
    /* These wait here while the level is not the top one. */
    struct leftist_node *contenders;
    uint64_t virtual_time;
    struct priority_level *below[2];
    size_t member_count;
};

/* A custodian's levels. A pinned bytevector. */
struct ranking {
    struct priority_level usual;    /* for priority 0 */
    struct priority_level *top;     /* the highest that can run, or else `usual` */
    struct leftist_node *outranked; /* the others that can run */
    struct priority_level *levels;  /* all but `usual` */
};

static uint64_t key_of(int64_t priority) {
    return (uint64_t)INT64_MAX - (uint64_t)priority;
}

static struct ranking *ranking_of(const struct custodian *parent) {
    return value_address(parent->ranking);
}

static struct priority_level *level_of(const struct custodian *child) {
    return value_address(child->priority_level != VALUE_FALSE ? child->priority_level
                                                              : child->parent->ranking);
}

static bool is_top(const struct custodian *child) {
    return level_of(child) == ranking_of(child->parent)->top;
}

/* These two are of CHILD's level. */
static struct leftist_node **contenders_of(const struct custodian *child) {
    return is_top(child) ? &sched_entity_of(child->parent)->contenders
                         : &level_of(child)->contenders;
}

static uint64_t *time_of(const struct custodian *child) {
    return is_top(child) ? &sched_entity_of(child->parent)->virtual_time
                         : &level_of(child)->virtual_time;
}

static bool has_child_contending(const struct sched_entity *entity) {
    return leftist_has_other(entity->contenders, &entity->own_run_node);
}

static void move_heap(struct leftist_node **from, struct leftist_node **to) {
    *to = *from;
    *from = NULL;
}

/* Makes LEVEL the one whose children contend in PARENT, and sets the former one's aside. PARENT's
 * own threads contend at every level, so they stay, as far ahead of its virtual time as they were.
 */
static void make_top(struct custodian *parent, struct priority_level *level) {
    struct sched_entity *entity = sched_entity_of(parent);
    struct ranking *ranking = ranking_of(parent);
    struct leftist_node *own = &entity->own_run_node;
    bool is_own_ready = leftist_is_member(own);
    if (is_own_ready)
        leftist_remove(&entity->contenders, own);
    uint64_t debt = size_sub_saturating(own->key, entity->virtual_time);

    ranking->top->virtual_time = entity->virtual_time;
    move_heap(&entity->contenders, &ranking->top->contenders);
    if (ranking->top->contenders != NULL)
        leftist_insert(&ranking->outranked, &ranking->top->rank);
    if (leftist_is_member(&level->rank))
        leftist_remove(&ranking->outranked, &level->rank);
    ranking->top = level;
    entity->virtual_time = level->virtual_time;
    move_heap(&level->contenders, &entity->contenders);

    own->key = entity->virtual_time + debt;
    if (is_own_ready)
        leftist_insert(&entity->contenders, own);
}

/* CHILD can now run. */
static void level_enter(struct custodian *child) {
    struct ranking *ranking = ranking_of(child->parent);
    struct priority_level *level = level_of(child);
    if (!is_top(child) && (!has_child_contending(sched_entity_of(child->parent)) ||
                           level->rank.key < ranking->top->rank.key))
        make_top(child->parent, level);
    sched_entity_of(child)->run_node.key =
        size_max(sched_entity_of(child)->run_node.key, *time_of(child));
    leftist_insert(contenders_of(child), &sched_entity_of(child)->run_node);
    if (!is_top(child) && !leftist_is_member(&level->rank))
        leftist_insert(&ranking->outranked, &level->rank);
}

/* CHILD can no longer run. */
static void level_leave(struct custodian *child) {
    struct ranking *ranking = ranking_of(child->parent);
    struct priority_level *level = level_of(child);
    leftist_remove(contenders_of(child), &sched_entity_of(child)->run_node);
    if (!is_top(child)) {
        if (level->contenders == NULL)
            leftist_remove(&ranking->outranked, &level->rank);
    } else if (!has_child_contending(sched_entity_of(child->parent))) {
        if (ranking->outranked != NULL)
            make_top(child->parent, CONTAINER_OF(ranking->outranked, struct priority_level, rank));
        else if (level != &ranking->usual)
            make_top(child->parent, &ranking->usual);
    }
}

/* Resets the virtual time of CHILD's level to 0, before it can wrap. This keeps the order of the
 * keys, and so the heaps. */
static void wind_back(const struct custodian *child) {
    uint64_t time = *time_of(child);
    LIST_EACH (link, &child->parent->children) {
        struct custodian *sibling = CONTAINER_OF(link, struct custodian, sibling);
        if (sibling->priority_level == child->priority_level)
            sched_entity_of(sibling)->run_node.key =
                size_sub_saturating(sched_entity_of(sibling)->run_node.key, time);
    }
    struct leftist_node *own = &sched_entity_of(child->parent)->own_run_node;
    if (is_top(child))
        own->key = size_sub_saturating(own->key, time);
    *time_of(child) = 0;
}

static uint64_t bounded_debt(double debt) {
    return debt < (double)MOST_DEBT ? (uint64_t)debt : MOST_DEBT;
}

static double factor_of(const struct custodian *child) {
    double factor = child->parent->own_weight / child->weight;
    return factor < MOST_FACTOR ? factor : MOST_FACTOR;
}

/* CHILD has used AMOUNT. */
static void level_charge(struct custodian *child, uint64_t amount) {
    struct leftist_node *run_node = &sched_entity_of(child)->run_node;
    if (amount == 0)
        return;
    if (*time_of(child) > MOST_VIRTUAL_TIME)
        wind_back(child);
    bool is_contending = leftist_is_member(run_node);
    if (is_contending)
        leftist_remove(contenders_of(child), run_node);
    run_node->key = size_min(run_node->key + bounded_debt((double)amount * factor_of(child)) + 1,
                             *time_of(child) + MOST_DEBT);
    if (is_contending)
        leftist_insert(contenders_of(child), run_node);
}

/* Enters RUN_NODE, which is CHILD's or else CUSTODIAN's own, among CUSTODIAN's contenders, and so
 * on up the tree. Its key is raised to the present, so that time spent blocked earns nothing. */
static void contend(struct custodian *custodian, struct custodian *child,
                    struct leftist_node *run_node) {
    for (; custodian != NULL && !leftist_is_member(run_node); custodian = custodian->parent) {
        struct sched_entity *entity = sched_entity_of(custodian);
        if (UNLIKELY(custodian->ranking != VALUE_FALSE) && child != NULL) {
            level_enter(child);
        } else {
            if (run_node->key < entity->virtual_time)
                run_node->key = entity->virtual_time;
            leftist_insert(&entity->contenders, run_node);
        }
        if (UNLIKELY(entity->holds != 0))
            return;
        child = custodian;
        run_node = &entity->run_node;
    }
}

static inline void enqueue(struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    struct leftist_node *run_node = &sched_entity_of(custodian)->own_run_node;
    if (!leftist_is_member(run_node))
        list_init(&sched_entity_of(custodian)->ready);
    list_append(&sched_entity_of(custodian)->ready, &thread->ready);
    thread->state = THREAD_READY;
    contend(custodian, NULL, run_node);
}

void fair_enqueue_alone(struct vm *vm) {
    enqueue(vm->scheduler->alone);
    vm->scheduler->alone = NULL;
}

void fair_add(struct vm *vm, struct thread *thread) {
    fair_complete(vm);
    enqueue(thread);
}

/* Takes CUSTODIAN from among its parent's contenders if it cannot run, and so on up the tree. */
static inline void withdraw(struct custodian *custodian) {
    for (;; custodian = custodian->parent) {
        struct sched_entity *entity = sched_entity_of(custodian);
        if ((entity->contenders != NULL && entity->holds == 0) ||
            !leftist_is_member(&entity->run_node))
            return;
        if (UNLIKELY(custodian->parent->ranking != VALUE_FALSE))
            level_leave(custodian);
        else
            leftist_remove(&sched_entity_of(custodian->parent)->contenders, &entity->run_node);
    }
}

void fair_dequeue(struct thread *thread) {
    struct custodian *custodian = thread->custodian;
    assert(thread->state == THREAD_READY);
    if (UNLIKELY(thread->promised_steps != 0))
        fair_redeem_turn(thread);
    list_remove(&thread->ready);
    if (!list_is_empty(&sched_entity_of(custodian)->ready))
        return;
    leftist_remove(&sched_entity_of(custodian)->contenders,
                   &sched_entity_of(custodian)->own_run_node);
    withdraw(custodian);
}

void fair_hold(struct custodian *custodian) {
    assert(custodian->parent != NULL);
    sched_entity_of(custodian)->holds++;
    withdraw(custodian);
}

void fair_release(struct custodian *custodian) {
    struct sched_entity *entity = sched_entity_of(custodian);
    if (--entity->holds == 0 && entity->contenders != NULL)
        contend(custodian->parent, custodian, &entity->run_node);
}

void fair_promise_turn(struct custodian *guest, struct thread *thread, int64_t steps) {
    assert(guest == custodian_guest(thread->custodian) && thread->state == THREAD_READY);
    sched_entity_of(guest)->promised = thread;
    thread->promised_steps = steps > 1 ? (uint32_t)steps : 1;
}

int64_t fair_redeem_turn(struct thread *thread) {
    int64_t steps = thread->promised_steps;
    thread->promised_steps = 0;
    sched_entity_of(custodian_guest(thread->custodian))->promised = NULL;
    return steps;
}

bool fair_has_rival(const struct custodian *custodian, bool counts_inside) {
    const struct sched_entity *entity = sched_entity_of(custodian);
    if (counts_inside && entity->contenders != NULL &&
        (has_child_contending(entity) || entity->ready.next != entity->ready.previous))
        return true;
    for (; custodian->parent != NULL; custodian = custodian->parent) {
        const struct leftist_node *first = sched_entity_of(custodian->parent)->contenders;
        if (leftist_has_other(first, &sched_entity_of(custodian)->run_node))
            return true;
    }
    return false;
}

void fair_rotate(struct thread *thread) {
    assert(thread->state == THREAD_READY);
    list_remove(&thread->ready);
    list_append(&sched_entity_of(thread->custodian)->ready, &thread->ready);
}

/* Moves virtual time on as if a thread of CUSTODIAN's had contended and been chosen. False if the
 * queues must decide. */
static bool goes_unopposed(struct custodian *custodian) {
    struct leftist_node *run_node = &sched_entity_of(custodian)->own_run_node;
    for (; custodian != NULL; custodian = custodian->parent) {
        struct sched_entity *entity = sched_entity_of(custodian);
        if (entity->contenders != NULL || entity->holds != 0 || custodian->ranking != VALUE_FALSE)
            return false;
        entity->virtual_time = run_node->key = size_max(run_node->key, entity->virtual_time);
        run_node = &entity->run_node;
    }
    return true;
}

struct thread *fair_choose(struct vm *vm) {
    struct thread *alone = vm->scheduler->alone;
    if (alone != NULL && goes_unopposed(alone->custodian))
        return alone;
    fair_complete(vm);
    struct custodian *custodian = vm->accounts.root;
    while (sched_entity_of(custodian)->contenders != NULL) {
        struct sched_entity *entity = sched_entity_of(custodian);
        if (UNLIKELY(entity->promised != NULL))
            return entity->promised;
        entity->virtual_time = entity->contenders->key;
        if (entity->contenders == &entity->own_run_node)
            return fair_next_own(custodian);
        custodian =
            sched_entity_custodian(CONTAINER_OF(entity->contenders, struct sched_entity, run_node));
    }
    /* A child contends only while something below it can run. */
    assert(custodian == vm->accounts.root);
    return NULL;
}

void fair_charge_late(struct custodian *custodian, uint64_t nanoseconds) {
    struct leftist_node *run_node = &sched_entity_of(custodian)->own_run_node;
    for (struct custodian *at = custodian, *child = NULL; at != NULL; child = at, at = at->parent) {
        uint64_t present = at->ranking != VALUE_FALSE && child != NULL
                               ? *time_of(child)
                               : sched_entity_of(at)->virtual_time;
        if (!leftist_is_member(run_node) && run_node->key < present)
            run_node->key = present;
        run_node = &sched_entity_of(at)->run_node;
    }
    fair_charge(custodian, nanoseconds, 0);
}

/* Charges RUN_NODE, which is one of CUSTODIAN's contenders or may be, and so on up the tree. */
static __attribute__((noinline)) void charge_from(struct custodian *custodian,
                                                  struct leftist_node *run_node,
                                                  uint64_t nanoseconds, uint64_t steps) {
    for (size_t crowd = 1; custodian != NULL; custodian = custodian->parent) {
        uint64_t amount = (custodian->sandbox != NULL ? steps : nanoseconds) * crowd;
        /* All of a guest's calls together have the share of one. */
        crowd = UNLIKELY(custodian->sponsor_record != NULL) ? sponsor_call_count(custodian) : 1;
        if (UNLIKELY(custodian->ranking != VALUE_FALSE) &&
            run_node != &sched_entity_of(custodian)->own_run_node) {
            level_charge(
                sched_entity_custodian(CONTAINER_OF(run_node, struct sched_entity, run_node)),
                amount);
        } else if (amount > 0 && leftist_is_member(run_node)) {
            leftist_remove(&sched_entity_of(custodian)->contenders, run_node);
            run_node->key += amount;
            leftist_insert(&sched_entity_of(custodian)->contenders, run_node);
        } else {
            run_node->key += amount;
        }
        run_node = &sched_entity_of(custodian)->run_node;
    }
}

void fair_charge(struct custodian *custodian, uint64_t nanoseconds, uint64_t steps) {
    struct leftist_node *run_node = &sched_entity_of(custodian)->own_run_node;
    /* As far as nothing contends, there is no order to keep. */
    while (sched_entity_of(custodian)->contenders == NULL && custodian->ranking == VALUE_FALSE &&
           custodian->sponsor_record == NULL) {
        run_node->key += custodian->sandbox != NULL ? steps : nanoseconds;
        run_node = &sched_entity_of(custodian)->run_node;
        if ((custodian = custodian->parent) == NULL)
            return;
    }
    charge_from(custodian, run_node, nanoseconds, steps);
}

/* Where PARENT's level with KEY is, or would go. */
static struct priority_level **place_of(const struct custodian *parent, uint64_t key) {
    struct priority_level **place = &ranking_of(parent)->levels;
    for (uint64_t bits = key; *place != NULL && (*place)->rank.key != key; bits >>= 1)
        place = &(*place)->below[bits & 1];
    return place;
}

/* LEVEL, which is in no tree, takes PLACE from whichever has it. */
static void replace_level(struct priority_level **place, struct priority_level *level) {
    if (*place != NULL)
        memcpy(level->below, (*place)->below, sizeof level->below);
    *place = level;
}

/* Any leaf below a level can take its place. */
void fair_unrank(struct custodian *child) {
    struct priority_level *level = level_of(child);
    struct priority_level **place = place_of(child->parent, level->rank.key), **leaf = place;
    if (--level->member_count != 0 || *place != level)
        return;
    while ((*leaf)->below[0] != NULL || (*leaf)->below[1] != NULL)
        leaf = &(*leaf)->below[(*leaf)->below[0] == NULL];
    struct priority_level *successor = *leaf;
    *leaf = NULL;
    if (successor != level)
        replace_level(place, successor);
}

/* CHILD takes its debt along, as so much time. */
static void move(struct accounts *accounts, struct custodian *child, value level, int64_t priority,
                 double weight) {
    struct leftist_node *run_node = &sched_entity_of(child)->run_node;
    double debt = (double)size_sub_saturating(run_node->key, *time_of(child)) / factor_of(child);
    bool is_contending = leftist_is_member(run_node);
    if (is_contending)
        level_leave(child);
    if (level != VALUE_FALSE)
        ((struct priority_level *)value_address(level))->member_count++;
    if (child->priority_level != VALUE_FALSE)
        fair_unrank(child);
    heap_store(accounts->heap, object_value(child), &child->priority_level, level);
    pool_set_weight(accounts, child, priority, weight);
    run_node->key = *time_of(child) + bounded_debt(debt * factor_of(child));
    if (is_contending)
        level_enter(child);
}

/* An object of BYTES that starts with a level. May collect. */
static value new_level(struct heap *heap, size_t bytes, int64_t priority) {
    value object = heap_allocate_pinned(heap, TYPE_BYTEVECTOR, bytes - sizeof(value));
    if (!is_failure(object))
        ((struct priority_level *)value_address(object))->rank.key = key_of(priority);
    return object;
}

/* The level of CHILD or a sibling that has PRIORITY, which is not 0; or a new one, which is to have
 * a member at once. One whose members are all garbage may be dead already. May collect. */
static value find_level(struct heap *heap, const struct custodian *child, int64_t priority) {
    const struct priority_level *known = *place_of(child->parent, key_of(priority));
    if (known != NULL && weak_read(heap, object_value(known)) != VALUE_ABSENT)
        return object_value(known);
    value level = new_level(heap, sizeof(struct priority_level), priority);
    if (!is_failure(level))
        replace_level(place_of(child->parent, key_of(priority)), value_address(level));
    return level;
}

static bool start_ranking(struct heap *heap, struct custodian *parent) {
    value ranking = new_level(heap, sizeof(struct ranking), 0);
    if (is_failure(ranking))
        return false;
    heap_store(heap, object_value(parent), &parent->ranking, ranking);
    ranking_of(parent)->top = &ranking_of(parent)->usual;
    return true;
}

bool fair_set_share(struct accounts *accounts, struct custodian *child, int64_t priority,
                    double weight) {
    assert(child->parent != NULL && weight > 0);
    value kept = object_value(child);
    ROOT(accounts->heap, kept);
    if (child->parent->ranking == VALUE_FALSE && !start_ranking(accounts->heap, child->parent))
        return false;
    value level = priority != 0 ? find_level(accounts->heap, child, priority) : VALUE_FALSE;
    if (is_failure(level))
        return false;
    move(accounts, child, level, priority, weight);
    return true;
}

void fair_keep_up(struct accounts *accounts, struct custodian *child) {
    if (child->parent->ranking == VALUE_FALSE)
        return;
    struct ranking *ranking = ranking_of(child->parent);
    uint64_t key = ranking->top->rank.key;
    if (ranking->top != &ranking->usual && key < level_of(child)->rank.key)
        move(accounts, child, object_value(ranking->top), (int64_t)((uint64_t)INT64_MAX - key),
             child->weight);
}
