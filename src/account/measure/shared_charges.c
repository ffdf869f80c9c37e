/* shared_charges.c: finds what each custodian reaches that was first marked outside its family.
 * 1. An object that was reached only once belongs with the one that refers to it. So all that the
 *    logged cross edges lead to falls into trees, each with a multiply reached object at its head.
 *    Each tree becomes a node of a graph.
 * 2. The graph's cycles are collapsed (Tarjan, 1972), which also sorts it topologically.
 * 3. Masks of custodians, 64 at a time, flow through it from the cross edges.
 * Its tables come out of the side tables' budget. */
#include "account/measure/measure.h"

#define NO_NODE UINT32_MAX
/* How far back from its end an object is searched for its last pointer. */
#define FEW_SLOTS 16

/* A division's passes may visit this many nodes and edges, and one more for every two bytes of
 * heap. */
#define MOST_VISITS (64 * MIB)

/* A pass does the work of 64 audits, so a guest is allowed many before it is left to those. */
#define LEAST_PASS_RATION (32 * MIB)

/* The dues for a cross edge and for a node: about the room that each takes. */
#define EDGE_DUES 16
#define NODE_DUES 64

struct node {
    union {
        value head;    /* while the graph is built */
        uint64_t mask; /* afterwards: who reaches the component, if this node stands for it */
    };
    size_t bytes;
    uint32_t marker;     /* the phase that marked the whole tree */
    uint32_t first_edge; /* its edges end where the next node's begin */
    union {
        uint32_t last_source; /* while the graph is built */
        uint32_t place;       /* afterwards: in `order` */
    };
    union {
        uint32_t payer; /* while the graph is built: the phase whose owner pays for it */
        uint32_t component;
    };
};

struct array {
    void *items;
    size_t count, capacity;
};

struct graph {
    struct accounts *accounts; /* NULL if no dues are to be noted */
    uint32_t payer;            /* of the nodes that are being added */
    struct trace *trace;
    struct array nodes, edges, searches;
    struct array pending; /* ranges of slots, in the tree that is being walked */
    uint32_t *index;      /* from multiply reached objects to nodes, by open addressing */
    size_t index_slots;
    uint32_t *order;   /* of nodes: each comes after all that it reaches outside its component */
    uint32_t *waiting; /* a bit for each place in that order: a component there has a mask */
    uint64_t *within;  /* for each phase, the custodians of this pass whose families include it */
};

static struct node *node_at(const struct graph *graph, size_t number) {
    return (struct node *)graph->nodes.items + number;
}

static uint32_t edge_at(const struct graph *graph, size_t number) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): there is such an edge */
    return ((const uint32_t *)graph->edges.items)[number];
}

static size_t edges_end(const struct graph *graph, size_t node) {
    return node + 1 < graph->nodes.count ? node_at(graph, node + 1)->first_edge
                                         : graph->edges.count;
}

static void poll(const struct graph *graph, size_t work) {
    lane_poll(graph->trace->lane, work);
}

static bool array_reserve(struct graph *graph, struct array *array, size_t capacity,
                          size_t item_bytes) {
    if (capacity <= array->capacity)
        return true;
    void *items = capacity < NO_NODE
                      ? markers_resize(graph->trace, array->items, array->capacity * item_bytes,
                                       capacity * item_bytes)
                      : NULL;
    if (items != NULL)
        *array = (struct array){items, array->count, capacity};
    return items != NULL;
}

static void array_free(struct graph *graph, struct array *array, size_t item_bytes) {
    large_table_free(graph->trace->lane, array->items, array->capacity * item_bytes);
}

/* As memset, with polls. */
static void fill(const struct graph *graph, void *table, int byte, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 4 * KIB, poll(graph, 16))
        memset((char *)table + at, byte, size_min(bytes - at, 4 * KIB));
}

/* A new item at the end, or NULL. */
static inline void *append(struct graph *graph, struct array *array, size_t item_bytes) {
    if (UNLIKELY(array->count == array->capacity) &&
        !array_reserve(graph, array, array->capacity * 3 / 2 + 64, item_bytes))
        return NULL;
    return (char *)array->items + array->count++ * item_bytes;
}

static uint32_t *index_slot(const struct graph *graph, value head) {
    for (size_t i = head * 0x9e3779b97f4a7c15U >> 32;; i++) {
        uint32_t *slot = &graph->index[i & (graph->index_slots - 1)];
        if (*slot == NO_NODE || node_at(graph, *slot)->head == head)
            return slot;
    }
}

static bool grow_index(struct graph *graph) {
    size_t slots = size_max(graph->index_slots * 2, 64);
    uint32_t *index = markers_resize(graph->trace, graph->index, graph->index_slots * sizeof *index,
                                     slots * sizeof *index);
    if (index == NULL)
        return false;
    fill(graph, index, 0xff, slots * sizeof *index);
    graph->index = index;
    graph->index_slots = slots;
    for (uint32_t i = 0; i < graph->nodes.count; i++, poll(graph, 1))
        *index_slot(graph, node_at(graph, i)->head) = i;
    return true;
}

/* The node for HEAD, new if need be; or NO_NODE. */
static uint32_t node_for(struct graph *graph, value head) {
    if (graph->nodes.count * 2 >= graph->index_slots && !grow_index(graph))
        return NO_NODE;
    uint32_t *slot = index_slot(graph, head);
    if (*slot != NO_NODE)
        return *slot;
    struct node *node = append(graph, &graph->nodes, sizeof *node);
    if (node == NULL)
        return NO_NODE;
    const value *address = value_address(head);
    *node = (struct node){.head = head,
                          .marker = markers_first(span_of(address), address),
                          .last_source = NO_NODE,
                          .payer = graph->payer};
    return *slot = (uint32_t)graph->nodes.count - 1;
}

static bool add_edge(struct graph *graph, uint32_t source, value head) {
    uint32_t target = node_for(graph, head);
    if (target == NO_NODE)
        return false;
    if (node_at(graph, target)->last_source == source)
        return true;
    node_at(graph, target)->last_source = source;
    uint32_t *edge = append(graph, &graph->edges, sizeof *edge);
    if (edge != NULL)
        *edge = target;
    return edge != NULL;
}

/* The walk of one tree. It is inlined whole, so that this stays in registers. */
struct walk {
    struct graph *graph;
    const struct trace *trace;
    uintptr_t image_start;
    size_t image_bytes;
    size_t bytes;
    struct range range; /* the slots to follow next */
};

ALWAYS_INLINE bool is_traced(const struct walk *walk, value v) {
    return is_pointer(v) && v - walk->image_start >= walk->image_bytes;
}

ALWAYS_INLINE value read_slot(const struct span *span, const value *slot) {
    return snapshot_slot(span->notes[LANE_MAIN].saved, slot);
}

ALWAYS_INLINE bool is_multiply_reached(struct bit_place place) {
    return (place.bits->multiply_reached & place.bit) != 0;
}

/* Puts RANGE next in line. A chain leaves nothing pending. */
ALWAYS_INLINE bool descend(struct walk *walk, struct range range) {
    const value *least = range.end - size_min((size_t)(range.end - range.slot), FEW_SLOTS);
    while (range.end != least && !is_traced(walk, read_slot(range.span, range.end - 1)))
        range.end--;
    if (range.end == range.slot)
        return true;
    if (walk->range.slot != walk->range.end) {
        struct range *rest = append(walk->graph, &walk->graph->pending, sizeof *rest);
        if (rest == NULL)
            return false;
        *rest = walk->range;
    }
    walk->range = range;
    return true;
}

ALWAYS_INLINE bool enter(struct walk *walk, struct span *span, value *address) {
    walk->bytes += trace_charge(walk->trace, span, address);
    struct slots slots = trace_strong_slots(address);
    return descend(walk, (struct range){slots.first, slots.first + slots.count, span});
}

/* Goes on from V for as long as it is a pair of the tree's with only one way on. */
ALWAYS_INLINE bool follow(struct walk *walk, uint32_t number, value v) {
    for (poll(walk->graph, 1); has_tag(v, TAG_PAIR); poll(walk->graph, 1)) {
        value *address = (value *)as_pair(v);
        struct span *block = span_of_block(address);
        if (UNLIKELY(is_multiply_reached(block_place(LANE_MAIN, address))))
            return add_edge(walk->graph, number, v);
        trace_fetch_beyond(address);
        walk->bytes += sizeof(struct pair);
        v = read_slot(block, address);
        if (!is_traced(walk, v))
            v = read_slot(block, address + 1);
        else if (!descend(walk, (struct range){address + 1, address + 2, block}))
            return false;
    }
    if (!is_traced(walk, v))
        return true;
    value *address = value_address(v);
    struct span *span = span_of_block(address);
    if (UNLIKELY((address[0] & (HEADER_PINNED | HEADER_SHARED)) != 0)) {
        v = area_or_value(walk->trace->heap, v);
        address = value_address(v);
        span = span_of(address);
        if (trace_is_boundary(walk->trace, span))
            return true;
    }
    if (is_multiply_reached(span_place(LANE_MAIN, address)))
        return add_edge(walk->graph, number, v);
    trace_fetch_beyond(address);
    return enter(walk, span, address);
}

static __attribute__((noinline)) bool walk_tree(struct graph *graph, uint32_t number) {
    const struct image *image = graph->trace->heap->image;
    struct walk walk = {.graph = graph, .trace = graph->trace};
    if (image != NULL) {
        walk.image_start = (uintptr_t)image->words;
        walk.image_bytes = image->word_count * sizeof(value);
    }
    node_at(graph, number)->first_edge = (uint32_t)graph->edges.count;
    value *address = value_address(node_at(graph, number)->head);
    graph->pending.count = 0;
    if (!enter(&walk, span_of(address), address))
        return false;
    while (walk.range.slot != walk.range.end || graph->pending.count != 0) {
        if (walk.range.slot == walk.range.end)
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a range is pending */
            walk.range = ((struct range *)graph->pending.items)[--graph->pending.count];
        if (!follow(&walk, number, read_slot(walk.range.span, walk.range.slot++)))
            return false;
    }
    node_at(graph, number)->bytes = walk.bytes;
    return true;
}

static int compare_phases(const void *a, const void *b) {
    uint32_t left = ((const struct cross_edge *)a)->phase,
             right = ((const struct cross_edge *)b)->phase;
    return left < right ? -1 : left > right;
}

/* The doomed's phase has no owner, so nobody pays for it. */
static void add_dues(struct graph *graph, uint32_t payer, size_t bytes) {
    if (graph->accounts == NULL)
        return;
    struct custodian *owner = graph->trace->phases[payer].owner;
    graph->accounts->sharing.bytes += bytes;
    if (owner != NULL)
        dues_add(graph->accounts, owner, DUE_SHARING, bytes);
}

/* Sharing is the doing of the nearest custodian whose family has both sharers. Afterwards each
 * cross edge's `marker` is that one's phase. */
static void find_payers(struct graph *graph) {
    const struct mark_phase *phases = graph->trace->phases;
    struct side_tables *side = &graph->trace->side;
    struct cross_edge last = {.phase = NO_PHASE};
    uint32_t payer = NO_PHASE;
    for (size_t i = 0; i < side->cross_edge_count; i++, poll(graph, 2)) {
        struct cross_edge *edge = &side->cross_edges[i];
        if (edge->phase != last.phase || edge->marker != last.marker) {
            last = *edge;
            payer = edge->phase;
            const struct custodian *at = phases[payer].owner;
            while (at != NULL && seen_parent(graph->trace->heap, at) != NULL &&
                   (edge->marker < phases[payer].first || edge->marker > payer)) {
                at = seen_parent(graph->trace->heap, at);
                payer = ledger_of(at)->phase;
            }
        }
        edge->marker = payer;
        add_dues(graph, payer, EDGE_DUES);
    }
}

/* Afterwards the cross edges are in order of phase, and name nodes instead of objects. */
static bool build_graph(struct graph *graph) {
    struct side_tables *side = &graph->trace->side;
    bool is_sorted = true;
    for (size_t i = 0; i < side->cross_edge_count; i++, poll(graph, 2)) {
        graph->payer = side->cross_edges[i].marker;
        side->cross_edges[i].object = node_for(graph, side->cross_edges[i].object);
        if (side->cross_edges[i].object == NO_NODE)
            return false;
        is_sorted &= i == 0 || side->cross_edges[i - 1].phase <= side->cross_edges[i].phase;
    }
    if (!is_sorted)
        large_table_sort(graph->trace->lane, side->cross_edges, side->cross_edge_count,
                         sizeof *side->cross_edges, compare_phases);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        graph->payer = node_at(graph, i)->payer;
        node_at(graph, i)->component = NO_NODE;
        poll(graph, 2);
        if (!walk_tree(graph, i))
            return false;
        add_dues(graph, graph->payer, NODE_DUES + node_at(graph, i)->bytes / 8);
    }
    return true;
}

/* A node's part in Tarjan's search, whose two stacks are linked through these. */
struct search {
    uint32_t arrival; /* 0 until it is visited */
    uint32_t low;
    uint32_t next_edge;
    uint32_t caller, below;
};

struct searcher {
    struct search *of;
    uint32_t arrivals, unplaced, placed_count;
};

static void arrive(const struct graph *graph, struct searcher *searcher, uint32_t node,
                   uint32_t caller) {
    uint32_t arrival = ++searcher->arrivals;
    searcher->of[node] = (struct search){arrival, arrival, node_at(graph, node)->first_edge, caller,
                                         searcher->unplaced};
    searcher->unplaced = node;
}

static void place_component(struct graph *graph, struct searcher *searcher, uint32_t head) {
    for (uint32_t member = NO_NODE; member != head; poll(graph, 1)) {
        member = searcher->unplaced;
        searcher->unplaced = searcher->of[member].below;
        node_at(graph, member)->component = head;
        node_at(graph, member)->place = searcher->placed_count;
        node_at(graph, member)->mask = 0;
        graph->order[searcher->placed_count++] = member;
    }
}

static void search_from(struct graph *graph, struct searcher *searcher, uint32_t node) {
    arrive(graph, searcher, node, NO_NODE);
    for (; node != NO_NODE; poll(graph, 1)) {
        struct search *at = &searcher->of[node];
        if (at->next_edge < edges_end(graph, node)) {
            uint32_t target = edge_at(graph, at->next_edge++);
            if (searcher->of[target].arrival == 0) {
                arrive(graph, searcher, target, node);
                node = target;
            } else if (node_at(graph, target)->component == NO_NODE) {
                at->low = (uint32_t)size_min(at->low, searcher->of[target].arrival);
            }
            continue;
        }
        if (at->low == at->arrival)
            place_component(graph, searcher, node);
        else
            searcher->of[at->caller].low =
                (uint32_t)size_min(searcher->of[at->caller].low, at->low);
        node = at->caller;
    }
}

static bool collapse_cycles(struct graph *graph) {
    size_t count = graph->nodes.count;
    if (!array_reserve(graph, &graph->searches, count, sizeof(struct search)))
        return false;
    graph->searches.count = count;
    struct searcher searcher = {graph->searches.items, 0, NO_NODE, 0};
    fill(graph, searcher.of, 0, count * sizeof(struct search));
    graph->order = graph->index; /* which is twice as large, and no longer needed */
    graph->waiting = graph->index + count;
    fill(graph, graph->waiting, 0, (count + 31) / 32 * sizeof *graph->waiting);
    for (uint32_t node = 0; node < count; node++, poll(graph, node % 8 == 0))
        if (searcher.of[node].arrival == 0)
            search_from(graph, &searcher, node);
    return true;
}

/* Up to 64 custodians. Their families' phases all lie from `low` to `high`. */
struct pass {
    struct mark_phase *members[64];
    uint32_t count, low, high;
};

/* Sets, for each phase of PASS, the members whose families include it. Parents have the later
 * phases, so going backwards finds each parent's mask ready. */
static void fill_within(struct graph *graph, const struct pass *pass) {
    uint32_t member = pass->count;
    for (uint32_t phase = pass->high + 1; phase-- > pass->low; poll(graph, 2)) {
        const struct custodian *parent =
            seen_parent(graph->trace->heap, graph->trace->phases[phase].owner);
        uint64_t mask = parent != NULL && ledger_of(parent)->phase <= pass->high
                            ? graph->within[ledger_of(parent)->phase]
                            : 0;
        if (member != 0 && pass->members[member - 1] == &graph->trace->phases[phase])
            mask |= (uint64_t)1 << --member;
        graph->within[phase] = mask;
    }
}

static inline void add_to_mask(struct graph *graph, size_t number, uint64_t mask) {
    struct node *head = node_at(graph, node_at(graph, number)->component);
    if (head->mask == 0 && mask != 0)
        graph->waiting[head->place / 32] |= 1U << head->place % 32;
    head->mask |= mask;
}

/* Starts each component's mask, which is 0, as the members whose families have a cross edge
 * straight to it. */
static void seed_masks(struct graph *graph, const struct pass *pass) {
    const struct side_tables *side = &graph->trace->side;
    size_t first = 0;
    for (size_t end = side->cross_edge_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (side->cross_edges[middle].phase < pass->low)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < side->cross_edge_count && side->cross_edges[i].phase <= pass->high;
         i++, poll(graph, 1))
        add_to_mask(graph, side->cross_edges[i].object, graph->within[side->cross_edges[i].phase]);
}

static void charge(const struct pass *pass, uint64_t mask, size_t bytes) {
    for (; mask != 0; mask &= mask - 1)
        pass->members[__builtin_ctzll(mask)]->charge_bytes += bytes;
}

/* Passes on the mask of the node NUMBER, which has had all of its sources', and returns it. */
static inline uint64_t push_mask(struct graph *graph, uint32_t number) {
    const struct node *node = node_at(graph, number);
    uint64_t mask = node_at(graph, node->component)->mask;
    for (size_t edge = node->first_edge; mask != 0 && edge < edges_end(graph, number);
         edge++, poll(graph, 1))
        add_to_mask(graph, edge_at(graph, edge), mask);
    return mask;
}

/* Neighbours tend to have the same payers, who are then charged for them all at once. */
struct run {
    uint64_t payers;
    size_t bytes;
};

/* Charges each node of the component whose head is at PLACE to the members that reach it. Those
 * whose own family marked it have paid for it already. */
static void charge_component(struct graph *graph, const struct pass *pass, size_t place,
                             struct run *run) {
    uint32_t head = graph->order[place];
    for (size_t i = place + 1; i-- > 0 && node_at(graph, graph->order[i])->component == head;
         poll(graph, 2)) {
        const struct node *node = node_at(graph, graph->order[i]);
        uint64_t mask = push_mask(graph, graph->order[i]);
        if (pass->low <= node->marker && node->marker <= pass->high)
            mask &= ~graph->within[node->marker];
        if (mask != run->payers) {
            charge(pass, run->payers, run->bytes);
            *run = (struct run){mask, 0};
        }
        run->bytes += node->bytes;
    }
    node_at(graph, head)->mask = 0;
}

/* Pushes the masks along the edges, sources first. It visits only what the members reach, so one
 * guest's graph is no burden on the others' passes. */
static void run_pass(struct graph *graph, const struct pass *pass) {
    fill_within(graph, pass);
    seed_masks(graph, pass);
    struct run run = {0};
    for (size_t word = (graph->nodes.count + 31) / 32; word-- > 0; poll(graph, word % 64 == 0)) {
        while (graph->waiting[word] != 0) {
            unsigned bit = 31 - (unsigned)__builtin_clz(graph->waiting[word]);
            graph->waiting[word] &= ~(1U << bit);
            charge_component(graph, pass, word * 32 + bit, &run);
        }
    }
    charge(pass, run.payers, run.bytes);
}

/* Shortens the passes. Drops the edges inside components, and then has each head stand for those of
 * its members that lead nowhere and have its marker. */
static void condense(struct graph *graph) {
    uint32_t *edges = graph->edges.items, edge_count = 0, place_count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++, poll(graph, 1)) {
        struct node *node = node_at(graph, i);
        size_t edge = node->first_edge, end = edges_end(graph, i);
        for (node->first_edge = edge_count; edge < end; edge++, poll(graph, 1))
            if (node_at(graph, edge_at(graph, edge))->component != node->component)
                edges[edge_count++] = edges[edge];
    }
    graph->edges.count = edge_count;
    for (size_t i = 0; i < graph->nodes.count; i++, poll(graph, 2)) {
        uint32_t number = graph->order[i];
        struct node *node = node_at(graph, number), *head = node_at(graph, node->component);
        if (node != head && node->marker == head->marker &&
            node->first_edge == edges_end(graph, number))
            head->bytes += node->bytes;
        else
            graph->order[node->place = place_count++] = number;
    }
}

/* Nobody needs the charge of one that has been doomed meanwhile. */
static void run_passes(struct graph *graph, uint32_t phase_count) {
    struct mark_phase *phases = graph->trace->phases;
    struct sharing_ration ration = {.least_work = LEAST_PASS_RATION};
    if (phase_count > 64)
        condense(graph);
    for (uint32_t phase = 0; phase < phase_count;) {
        struct pass pass = {.low = phase_count};
        for (; phase < phase_count && pass.count < COUNT_OF(pass.members); phase++) {
            poll(graph, 1);
            if (!phases[phase].has_cross_edges || custodian_is_doomed(phases[phase].owner) ||
                !measure_is_within_ration(graph->accounts, &ration, &phases[phase]))
                continue;
            pass.members[pass.count++] = &phases[phase];
            pass.low = (uint32_t)size_min(pass.low, phases[phase].first);
            pass.high = phase;
        }
        if (pass.count != 0)
            run_pass(graph, &pass);
    }
}

static struct rank *rank_of_phase(const struct graph *graph, uint32_t phase) {
    return &ledger_of(graph->trace->phases[phase].owner)->rank;
}

/* Sends the masks of the phases from LOW through the graph. Either adds their weights to the
 * WEIGHTS of the nodes that they reach, or, once those are complete, raises their levels. */
static void run_dividing_pass(struct graph *graph, uint32_t low, uint32_t phase_count,
                              double *weights, bool is_complete) {
    struct pass pass = {.low = low, .high = (uint32_t)size_min(low + 63, phase_count - 1)};
    for (uint32_t phase = low; phase <= pass.high; phase++)
        graph->within[phase] = (uint64_t)1 << (phase - low);
    for (size_t i = 0; i < graph->nodes.count; i++, poll(graph, i % 8 == 0))
        node_at(graph, i)->mask = 0;
    seed_masks(graph, &pass);
    for (size_t i = graph->nodes.count; i-- > 0; poll(graph, 2)) {
        uint32_t number = graph->order[i];
        const struct node *node = node_at(graph, number);
        uint64_t mask = push_mask(graph, number);
        if (low <= node->marker && node->marker <= pass.high)
            mask |= graph->within[node->marker];
        for (; mask != 0; mask &= mask - 1) {
            struct rank *rank = rank_of_phase(graph, low + (uint32_t)__builtin_ctzll(mask));
            if (is_complete)
                rank->level += (double)node->bytes / weights[number];
            else
                weights[number] += rank->weight;
        }
    }
}

/* Moves the nodes' bytes out of their markers' counts, and into the levels of all who reach them.
 * The weights take the place of the searches, which are over. */
static void run_dividing_passes(struct graph *graph, uint32_t phase_count) {
    _Static_assert(sizeof(struct search) >= sizeof(double), "a weight fits in a search");
    double *weights = graph->searches.items;
    for (size_t i = 0; i < graph->nodes.count; i++, poll(graph, 1)) {
        struct mark_phase *marker = &graph->trace->phases[node_at(graph, i)->marker];
        marker->bytes = size_sub_saturating(marker->bytes, node_at(graph, i)->bytes);
        weights[i] = 0;
    }
    for (uint32_t low = 0; low < phase_count; low += 64)
        run_dividing_pass(graph, low, phase_count, weights, false);
    for (uint32_t low = 0; low < phase_count; low += 64)
        run_dividing_pass(graph, low, phase_count, weights, true);
}

/* A division visits a node once for each phase that reaches it. */
static bool is_divisible(const struct graph *graph, uint32_t phase_count) {
    return (size_t)phase_count * graph->nodes.count + phase_count / 64 * graph->edges.count <=
           MOST_VISITS + graph->trace->bytes / 2;
}

/* Builds the graph and, unless ADMITS says that it is too large, has RUN send masks through it. */
static bool with_graph(struct graph graph, uint32_t phase_count,
                       bool (*admits)(const struct graph *, uint32_t),
                       void (*run)(struct graph *, uint32_t)) {
    struct trace *trace = graph.trace;
    if (trace->side.is_abandoned || trace->side.cross_edge_count == 0)
        return !trace->side.is_abandoned;
    size_t within_bytes = phase_count * sizeof *graph.within;
    if (build_graph(&graph) && (admits == NULL || admits(&graph, phase_count)) &&
        collapse_cycles(&graph))
        graph.within = markers_resize(trace, NULL, 0, within_bytes);
    bool is_done = graph.within != NULL;
    if (is_done) {
        run(&graph, phase_count);
        large_table_free(trace->lane, graph.within, within_bytes);
    }
    array_free(&graph, &graph.nodes, sizeof(struct node));
    array_free(&graph, &graph.searches, sizeof(struct search));
    array_free(&graph, &graph.edges, sizeof(uint32_t));
    array_free(&graph, &graph.pending, sizeof(struct range));
    large_table_free(trace->lane, graph.index, graph.index_slots * sizeof *graph.index);
    return is_done;
}

void shared_charges_add(struct accounts *accounts, struct trace *trace, uint32_t phase_count) {
    uint64_t start = accounts_clock(accounts);
    struct graph graph = {.accounts = accounts, .trace = trace};
    find_payers(&graph);
    bool is_done = with_graph(graph, phase_count, NULL, run_passes);
    /* Those who share little do not pay for the audits, whatever else has filled the tables. */
    if (!is_done)
        accounts->sharing.bytes = size_max(accounts->sharing.bytes, trace->side.budget_bytes / 4);
    for (uint32_t i = 0; is_done && i < phase_count; i++, poll(&graph, 1))
        trace->phases[i].has_cross_edges = false;
    accounts->sharing.nanoseconds += accounts_clock(accounts) - start;
}

bool shared_charges_divide(struct trace *trace, uint32_t phase_count) {
    struct mark_phase *phases = trace->phases;
    for (uint32_t i = 0; i < phase_count; i++, lane_poll(trace->lane, 2))
        ledger_of(phases[i].owner)->rank.level = 0;
    if (!with_graph((struct graph){.trace = trace}, phase_count, is_divisible, run_dividing_passes))
        return false;
    for (uint32_t i = 0; i < phase_count; i++, lane_poll(trace->lane, 2)) {
        struct rank *rank = &ledger_of(phases[i].owner)->rank;
        rank->level += (double)phases[i].bytes / rank->weight;
    }
    return true;
}
