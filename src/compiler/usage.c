/* usage.c: finds which procedures are used, and how.
 * - A bound procedure's body is walked only once something that runs has mentioned it.
 * - One that is called from a single place, and otherwise only from its own tail position, is a
 *   loop: its body runs at that place, and it needs no closure and no frame. */
#include "compiler/tree.h"

/* Moving a body to its call deepens the tree, so calls below this stay calls. */
#define DEEPEST_LOOP_ENTRY 200

struct walker {
    struct compiler *compiler;
    ARRAY(struct lambda *) found; /* bound procedures, in the order of their first use */
};

/* CALL is NULL for any other use. */
static void use(struct walker *walker, struct variable *variable, struct node *call, size_t depth) {
    struct lambda *lambda = variable->lambda;
    bool is_first = !variable->is_used;
    variable->is_used = true;
    if (lambda == NULL)
        return;
    if (call == NULL || !lambda_has_arity(lambda, call->count - 1) ||
        (is_first && depth > DEEPEST_LOOP_ENTRY))
        lambda->escapes = true;
    else if (is_first)
        lambda->entry = call;
    else if (!lambda->escapes)
        ARRAY_PUSH(&walker->compiler->arena, lambda->others) = call;
    if (is_first) {
        lambda->depth = lambda->escapes ? 0 : depth;
        ARRAY_PUSH(&walker->compiler->arena, walker->found) = lambda;
    }
}

static void walk(struct walker *walker, struct node *node, struct lambda *tail_of, size_t depth);

static void walk_lambda(struct walker *walker, struct lambda *lambda, size_t depth) {
    for (size_t i = 0; i < lambda->clause_count; i++)
        walk(walker, lambda->clauses[i].body, lambda, depth);
}

static bool is_in_tail_position(const struct node *node, size_t child) {
    bool is_last = child == node->count - 1;
    if (node->kind == NODE_GUARD || node->kind == NODE_INLINED)
        return true;
    if (node->kind == NODE_IF)
        return is_last || child % 2 == 1;
    return is_last && (node->kind == NODE_AND || node->kind == NODE_OR || node->kind == NODE_BIND);
}

static void walk(struct walker *walker, struct node *node, struct lambda *tail_of, size_t depth) {
    size_t first_child = 0;
    arena_pace(&walker->compiler->arena, 1);
    depth++;
    switch (node->kind) {
    case NODE_LOCAL:
    case NODE_SET_LOCAL:
        use(walker, node->variable, NULL, depth);
        break;
    case NODE_LAMBDA:
        walk_lambda(walker, node->lambda, depth);
        break;
    case NODE_RECEIVE:
        walk(walker, node->clause->body, tail_of, depth);
        break;
    case NODE_CALL:
        node->tail_of = tail_of;
        if (node->children[0]->kind == NODE_LOCAL) {
            use(walker, node->children[0]->variable, node, depth);
            first_child = 1;
        }
        break;
    case NODE_BIND:
        for (size_t i = 0; i < node->count - 1; i++) {
            struct variable *variable = node->variables[i];
            arena_pace(&walker->compiler->arena, 1);
            if (variable != NULL)
                variable->depth = (uint32_t)depth;
        }
        break;
    default:
        break;
    }
    for (size_t i = first_child; i < node->count; i++) {
        if (!node_is_inert(node->children[i]) &&
            (node->kind != NODE_BIND || !bind_makes_procedure(node, i)))
            walk(walker, node->children[i], is_in_tail_position(node, i) ? tail_of : NULL, depth);
        else
            arena_pace(&walker->compiler->arena, 1);
    }
}

static bool repeats(struct arena *arena, const struct node *call, const struct lambda *lambda) {
    const struct lambda *tail_of = call->tail_of;
    for (; tail_of != NULL && tail_of != lambda && tail_of->is_loop;
         tail_of = tail_of->entry->tail_of)
        arena_pace(arena, 1);
    return tail_of == lambda;
}

static bool can_be_loop(struct arena *arena, const struct lambda *lambda) {
    for (size_t i = 0;; i++) {
        arena_pace(arena, 1);
        if (i == lambda->others.count)
            return !lambda->escapes;
        if (!repeats(arena, lambda->others.items[i], lambda))
            return false;
    }
}

void usage_analyse(struct compiler *compiler, struct lambda *top) {
    struct walker walker = {.compiler = compiler};
    walk_lambda(&walker, top, 0);
    for (size_t i = 0; i < walker.found.count; i++) {
        struct lambda *lambda = walker.found.items[i];
        size_t depth = lambda->self->depth;
        walk_lambda(&walker, lambda, lambda->depth > depth ? lambda->depth : depth);
    }
    /* Inner loops first, as a call in one's tail may repeat an outer loop. */
    for (size_t i = walker.found.count; i > 0; i--)
        walker.found.items[i - 1]->is_loop =
            can_be_loop(&compiler->arena, walker.found.items[i - 1]);
}
