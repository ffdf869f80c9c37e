#include "oracle.h"

bool oracle_is_custodian(const struct oracle *oracle, int node) {
    return node < oracle->custodian_count && (node == 0 || oracle->nodes[node].owner != NOBODY);
}

bool oracle_contains(const struct oracle *oracle, int outer, int inner) {
    while (inner != NOBODY && inner != outer)
        inner = oracle->nodes[inner].owner;
    return inner == outer;
}

static bool is_resource_of(const struct oracle *oracle, int node, int custodian) {
    return node >= oracle->custodian_count && oracle->nodes[node].owner == custodian;
}

/* Whether CUSTODIAN stays though nothing refers to it. */
static bool is_occupied(const struct oracle *oracle, int custodian) {
    const struct oracle_node *node = &oracle->nodes[custodian];
    if (custodian == 0 || custodian == oracle->running || node->has_boxes || node->is_doomed)
        return true;
    for (int i = custodian + 1; i < oracle->node_count; i++)
        if (oracle->nodes[i].owner == custodian &&
            (i >= oracle->custodian_count || is_occupied(oracle, i)))
            return true;
    return false;
}

static bool is_alive(const struct oracle *oracle, int node) {
    return node == NOBODY || oracle->nodes[node].is_alive;
}

int oracle_first_strong_edge(const struct oracle_node *node) {
    if (node->kind == NODE_EPHEMERON)
        return 2;
    return node->kind == NODE_WEAK_BOX || (node->kind == NODE_WILL && !node->is_ready) ? 1 : 0;
}

static void keep(struct oracle *oracle, int number) {
    if (is_alive(oracle, number))
        return;
    struct oracle_node *node = &oracle->nodes[number];
    node->is_alive = true;
    keep(oracle, node->owner);
    for (int i = oracle_first_strong_edge(node); i < ORACLE_EDGES; i++)
        keep(oracle, node->edges[i]);
}

static bool has_maker(const struct oracle_node *node) {
    return node->kind == NODE_AREA && node->maker != NOBODY;
}

static void find_heirs(struct oracle *oracle) {
    for (int i = 0; i < oracle->node_count; i++) {
        struct oracle_node *node = &oracle->nodes[i];
        if (has_maker(node) && (!node->is_alive || oracle->nodes[node->maker].is_doomed))
            node->maker = NOBODY;
        while (has_maker(node) && !is_alive(oracle, node->maker))
            node->maker = oracle->nodes[node->maker].owner;
    }
}

static void keep_ephemerons_data(struct oracle *oracle) {
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < oracle->node_count; i++) {
            const struct oracle_node *node = &oracle->nodes[i];
            if (node->kind == NODE_EPHEMERON && node->is_alive &&
                is_alive(oracle, node->edges[0]) && !is_alive(oracle, node->edges[1])) {
                keep(oracle, node->edges[1]);
                changed = true;
            }
        }
    }
}

/* Readies the newest living will of each dead object, and returns whether there was one. */
static bool ready_wills(struct oracle *oracle) {
    bool is_saved[ORACLE_NODES] = {false}, any = false;
    for (int i = oracle->node_count - 1; i >= 0; i--) {
        struct oracle_node *node = &oracle->nodes[i];
        if (node->kind == NODE_WILL && node->is_alive && !is_alive(oracle, node->edges[0]) &&
            !is_saved[node->edges[0]])
            any = node->is_ready = is_saved[node->edges[0]] = true;
    }
    for (int i = 0; i < oracle->node_count; i++)
        if (is_saved[i])
            keep(oracle, i);
    return any;
}

void oracle_collect(struct oracle *oracle) {
    for (int i = 0; i < oracle->node_count; i++)
        oracle->nodes[i].is_alive = false;
    for (int i = 0; i < oracle->node_count; i++)
        if (i < oracle->custodian_count ? oracle_is_custodian(oracle, i) && is_occupied(oracle, i)
                                        : oracle->nodes[i].owner != NOBODY)
            keep(oracle, i);
    for (int i = 0; i < ORACLE_EDGES; i++)
        keep(oracle, oracle->registers[i]);
    keep(oracle, oracle->asker);
    do
        keep_ephemerons_data(oracle);
    while (ready_wills(oracle));
    oracle_forget_dead(oracle);
}

void oracle_forget_dead(struct oracle *oracle) {
    find_heirs(oracle);
    for (int i = 0; i < oracle->node_count; i++) {
        struct oracle_node *node = &oracle->nodes[i];
        if (!node->is_alive)
            node->owner = NOBODY;
        else if (!is_alive(oracle, node->edges[0]))
            node->edges[0] = node->edges[1] = NOBODY;
    }
}

static void reach(const struct oracle *oracle, int number, bool firmly, bool *reached);

static void reach_edges(const struct oracle *oracle, int number, bool firmly, bool *reached) {
    const struct oracle_node *node = &oracle->nodes[number];
    int first = oracle_first_strong_edge(node);
    if (node->kind == (firmly ? NODE_WILL : NODE_EPHEMERON))
        first = 1;
    for (int i = first; i < ORACLE_EDGES; i++)
        reach(oracle, node->edges[i], firmly, reached);
}

static void reach(const struct oracle *oracle, int number, bool firmly, bool *reached) {
    if (number == NOBODY || reached[number] || oracle_is_custodian(oracle, number) ||
        has_maker(&oracle->nodes[number]) ||
        (oracle->nodes[number].kind == NODE_THREAD && oracle->nodes[number].owner != NOBODY))
        return;
    reached[number] = true;
    reach_edges(oracle, number, firmly, reached);
}

void oracle_reach(const struct oracle *oracle, int custodian, bool firmly, bool *reached) {
    if (!oracle_is_custodian(oracle, custodian) || oracle->nodes[custodian].is_doomed ||
        (firmly && !is_occupied(oracle, custodian)))
        return;
    reached[0] |= custodian == 0;
    reach_edges(oracle, custodian, firmly, reached);
    for (int i = 0; i < oracle->node_count; i++) {
        if (oracle->nodes[i].owner != custodian || oracle->nodes[i].is_doomed)
            continue;
        reached[i] = true;
        if (is_resource_of(oracle, i, custodian))
            reach_edges(oracle, i, firmly, reached);
    }
    for (int i = 0; !firmly && i < oracle->node_count; i++) {
        if (has_maker(&oracle->nodes[i]) && oracle->nodes[i].maker == custodian) {
            reached[i] = true;
            reach_edges(oracle, i, firmly, reached);
        }
    }
    for (int i = 0; custodian == oracle->running && i < ORACLE_EDGES; i++)
        reach(oracle, oracle->registers[i], firmly, reached);
}

size_t oracle_precise_charge(const struct oracle *oracle, int custodian) {
    bool reached[ORACLE_NODES] = {false};
    for (int i = custodian; i < oracle->custodian_count; i++)
        if (oracle_contains(oracle, custodian, i))
            oracle_reach(oracle, i, false, reached);
    size_t bytes = 0;
    for (int i = 0; i < oracle->node_count; i++)
        bytes += reached[i] ? oracle->nodes[i].bytes : 0;
    return bytes;
}
