#include "trial.h"

#include "copy/area_copy.h"
#include "gc/span.h"

#define MOST_AREAS 8

static void close_resource(struct accounts *accounts, struct resource *resource) {
    (void)accounts;
    assert_null(resource->custodian);
}

static const struct resource_kind thread_kind = {.close = close_resource, .is_boundary = true};
static const struct resource_kind port_kind = {.close = close_resource, .is_handle = true};

void trial_weigh(struct trial *t) {
    for (int i = 0; i < t->oracle.node_count; i++) {
        if (t->objects[i] != VALUE_ABSENT) {
            const value *address = area_or_object(&t->heap, value_address(t->objects[i]));
            t->oracle.nodes[i].bytes = span_object_charge(span_of(address), address);
        }
    }
}

int trial_pick_custodian(struct trial *t) {
    for (;;) {
        int i = pick(t, t->oracle.custodian_count);
        if (t->is_held[i] && oracle_is_custodian(&t->oracle, i) && !t->oracle.nodes[i].is_doomed)
            return i;
    }
}

/* ---- Nodes ---- */

static struct resource *resource_in(value object) {
    return (struct resource *)(slot_of(object, 0) + object_slots(value_address(object)).count);
}

static value new_resource(struct trial *t, const struct oracle_node *node) {
    bool is_thread = node->kind == NODE_THREAD;
    value object = must(heap_allocate_pinned(&t->heap, is_thread ? TYPE_THREAD : TYPE_PORT,
                                             sizeof(struct resource)));
    custodian_add_resource(&t->accounts, custodian_at(t, node->owner), resource_in(object),
                           is_thread ? &thread_kind : &port_kind, object);
    return object;
}

static value new_plain(struct trial *t) {
    if (one_in(&t->random, 2))
        return pair_new(&t->heap, 0, 0);
    if (one_in(&t->random, 3))
        return object_new(&t->heap, TYPE_BYTEVECTOR, random_below(&t->random, 10000));
    return vector_new(&t->heap, random_below(&t->random, one_in(&t->random, 10) ? 1500 : 12), 0);
}

static value new_object(struct trial *t, const struct oracle_node *node) {
    switch (node->kind) {
    case NODE_CUSTODIAN:
        return node->owner == NOBODY ? object_value(t->accounts.root)
                                     : custodian_new(&t->accounts, custodian_at(t, node->owner));
    case NODE_THREAD:
    case NODE_PORT:
        return new_resource(t, node);
    case NODE_WEAK_BOX:
        return weak_box_new(&t->heap, 0);
    case NODE_EPHEMERON:
        return ephemeron_new(&t->heap, 0, 0);
    case NODE_WILL:
        return will_new(&t->heap, 0, 0, 0);
    default:
        return new_plain(t);
    }
}

static struct oracle_node *new_node(struct trial *t, int number, enum node_kind kind) {
    struct oracle_node *node = &t->oracle.nodes[number];
    *node = (struct oracle_node){.kind = kind, .owner = NOBODY};
    for (int edge = 0; edge < ORACLE_EDGES; edge++)
        node->edges[edge] = NOBODY;
    return node;
}

void trial_make_node(struct trial *t, int number, enum node_kind kind, int owner) {
    struct oracle_node *node = new_node(t, number, kind);
    if (kind == NODE_CUSTODIAN || kind == NODE_THREAD || kind == NODE_PORT)
        node->owner = owner;
    t->objects[number] = must(new_object(t, node));
    t->is_held[number] = true;
}

enum node_kind trial_pick_odd_kind(struct trial *t) {
    static const enum node_kind kinds[] = {NODE_THREAD,    NODE_THREAD,   NODE_PORT,     NODE_WILL,
                                           NODE_EPHEMERON, NODE_WEAK_BOX, NODE_EPHEMERON};
    return kinds[pick(t, COUNT_OF(kinds))];
}

static int new_internal_node(struct trial *t) {
    int number = t->oracle.node_count++;
    new_node(t, number, NODE_PLAIN);
    t->is_internal[number] = true;
    return number;
}

void trial_add_boxes(struct trial *t, int custodian) {
    value contents[3] = {0};
    ROOT_SLOTS(&t->heap, root, contents, COUNT_OF(contents));
    int vector = new_internal_node(t), count = 1 + pick(t, COUNT_OF(contents));
    for (int i = 0; i < count; i++) {
        int target;
        do
            target = pick(t, vector);
        while (!t->is_held[target] || t->is_internal[target]);
        t->oracle.nodes[vector].edges[i] = target;
        contents[i] = t->objects[target];
    }
    for (int i = 0; i < count; i++)
        must(custodian_add_box(&t->accounts, custodian_at(t, custodian), contents[i]));
    t->objects[vector] = custodian_at(t, custodian)->boxes;
    t->oracle.nodes[custodian].edges[1] = vector;
    t->oracle.nodes[custodian].has_boxes = true;
}

void trial_share_node(struct trial *t, int number) {
    struct oracle_node *nodes = t->oracle.nodes;
    int outside = new_internal_node(t), edges = 0;
    value list = must(pair_new(&t->heap, must(new_plain(t)), VALUE_NULL));
    for (int i = 0; i < number && edges < ORACLE_EDGES; i++) {
        if (nodes[i].kind == NODE_AREA && t->is_held[i] && one_in(&t->random, 4)) {
            list = must(pair_new(&t->heap, t->objects[i], list));
            nodes[outside].edges[edges++] = i;
        }
    }
    struct area_outcome outcome;
    value copy = must(area_copy(&t->heap, list, &outcome));
    t->objects[number] = edges == 0 && one_in(&t->random, 2) ? car(copy) : copy;
    t->objects[outside] = as_area(area_or_value(&t->heap, copy))->outside;
    nodes[number].kind = NODE_AREA;
    nodes[number].edges[0] = outside;
    nodes[number].maker = trial_pick_custodian(t);
    area_adopt(&t->heap, &custodian_at(t, nodes[number].maker)->areas,
               area_or_value(&t->heap, copy));
}

/* ---- Changes ---- */

int trial_edge_count(const struct trial *t, int node) {
    enum node_kind kind = t->oracle.nodes[node].kind;
    if (kind == NODE_AREA || t->is_internal[node])
        return 0;
    return kind == NODE_CUSTODIAN
               ? 1
               : (int)size_min(object_slots(value_address(t->objects[node])).count, ORACLE_EDGES);
}

/* A vector's edges are spread over its length. */
value *trial_edge_slot(const struct trial *t, int node, int edge) {
    value object = t->objects[node];
    if (t->oracle.nodes[node].kind == NODE_CUSTODIAN)
        return &as_custodian(object)->guest_values.content;
    size_t stride = is_vector(object) ? size_max(object_length(object) / ORACLE_EDGES, 1) : 1;
    return slot_of(object, (size_t)edge * stride);
}

void trial_set_edge(struct trial *t, int node, int edge, int target) {
    if (node <
        t->oracle.custodian_count) /* only this kind keeps its content once it is shut down */
        custodian_at(t, node)->guest.role = ROLE_LASTING_CHARGED_BOX;
    heap_store(&t->heap, t->objects[node], trial_edge_slot(t, node, edge),
               target != NOBODY ? t->objects[target] : 0);
    t->oracle.nodes[node].edges[edge] = target;
}

void trial_set_register(struct trial *t, int index, int target) {
    t->oracle.registers[index] = target;
    t->registers[index] = target != NOBODY ? t->objects[target] : 0;
}

void trial_set_running(struct trial *t, int custodian) {
    t->oracle.running = custodian;
    accounts_set_running(&t->accounts, custodian_at(t, custodian));
}

void trial_end_resource(struct trial *t, int node) {
    custodian_remove_resource(&t->accounts, resource_in(t->objects[node]));
    t->oracle.nodes[node].owner = NOBODY;
}

void trial_doom(struct trial *t, int victim) {
    struct oracle *oracle = &t->oracle;
    if (!oracle_is_custodian(oracle, victim) || oracle_contains(oracle, victim, oracle->running))
        return;
    custodian_doom(&t->accounts, custodian_at(t, victim), SHUTDOWN_REQUESTED);
    for (int i = victim; i < oracle->custodian_count; i++)
        oracle->nodes[i].is_doomed |= oracle_contains(oracle, victim, i);
}

void trial_shut_down_doomed(struct trial *t) {
    struct oracle_node *nodes = t->oracle.nodes;
    shut_down_doomed(&t->accounts);
    for (int i = t->oracle.node_count - 1; i > 0; i--) {
        if (nodes[i].owner != NOBODY && (nodes[i].is_doomed || nodes[nodes[i].owner].is_doomed))
            nodes[i].owner = NOBODY;
        if (nodes[i].is_doomed)
            nodes[i].edges[1] = NOBODY;
    }
}

/* ---- Building ---- */

static void make_nodes(struct trial *t) {
    size_t oddness = 2 + random_below(&t->random, 6);
    trial_make_node(t, 0, NODE_CUSTODIAN, NOBODY);
    for (int i = 1; i < t->oracle.node_count; i++) {
        if (i < t->oracle.custodian_count)
            trial_make_node(t, i, NODE_CUSTODIAN,
                            one_in(&t->random, 3) ? i - 1 : pick(t, 1 + pick(t, i)));
        else
            trial_make_node(t, i, one_in(&t->random, oddness) ? trial_pick_odd_kind(t) : NODE_PLAIN,
                            trial_pick_custodian(t));
        if (one_in(&t->random, 100))
            heap_collect_governed(&t->heap, (enum collection)pick(t, COLLECTION_KINDS));
    }
}

/* Sparse graphs fall into large trees, and dense ones are nearly all joins and cycles. */
static void make_edges(struct trial *t) {
    int count = t->oracle.node_count, density = 25 + pick(t, 75);
    bool is_local = one_in(&t->random, 2);
    for (int i = 0; i < count; i++)
        if (t->oracle.nodes[i].kind == NODE_PLAIN && t->oracle.node_count < count + MOST_AREAS &&
            one_in(&t->random, 8))
            trial_share_node(t, i);
    for (int i = 0; i < count; i++)
        for (int edge = 0; edge < trial_edge_count(t, i); edge++)
            if (pick(t, 100) < density)
                trial_set_edge(t, i, edge,
                               is_local && i >= t->oracle.custodian_count
                                   ? (i + count - 2 + pick(t, 10)) % count
                                   : pick(t, count));
    for (int i = 0; i < t->oracle.custodian_count; i++)
        if (one_in(&t->random, 3))
            trial_add_boxes(t, i);
    for (int i = 0; i < ORACLE_EDGES; i++)
        trial_set_register(t, i, one_in(&t->random, 3) ? pick(t, count) : NOBODY);
}

void trial_build(struct trial *t, int most_custodians) {
    struct oracle *oracle = &t->oracle;
    oracle->custodian_count = 1 + pick(t, most_custodians);
    oracle->node_count = oracle->custodian_count + 1 + pick(t, one_in(&t->random, 4) ? 230 : 60);
    make_nodes(t);
    make_edges(t);
    heap_collect_governed(&t->heap, (enum collection)pick(t, COLLECT_FULL));
    trial_weigh(t);
    trial_set_running(t, trial_pick_custodian(t));
}
