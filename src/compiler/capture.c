/* capture.c: finds the variables that each procedure captures.
 * - A procedure that would capture only itself and others like it is closed. It has one closure,
 *   made beforehand, and a variable bound to it is a constant that nothing need capture.
 * - Procedures bound one after another are made together, so they may mention one another. A
 *   variable that is mentioned any earlier than that lives in a box, and reading it is checked. */
#include "compiler/tree.h"

static void mention(struct compiler *compiler, struct lambda *user, struct variable *variable) {
    arena_pace(&compiler->arena, 1);
    if (variable->owner == user || variable->seen_in == user || variable == user->self)
        return;
    ARRAY_PUSH(&compiler->arena, user->captures) = (struct capture){variable, variable->seen_in};
    variable->seen_in = user;
    if (variable->lambda != NULL)
        ARRAY_PUSH(&compiler->arena, variable->lambda->capturers) = user;
    else
        user->is_open = true;
}

static void walk(struct compiler *compiler, struct lambda *user, struct node *node);

static void walk_clause(struct compiler *compiler, struct lambda *user, struct clause *clause) {
    for (size_t i = 0; i < clause->count; i++) {
        arena_pace(&compiler->arena, 1);
        clause->parameters[i]->owner = user;
        clause->parameters[i]->is_bound = true;
    }
    walk(compiler, user, clause->body);
}

static void walk_procedure(struct compiler *compiler, struct lambda *maker, struct lambda *lambda) {
    ARRAY_PUSH(&compiler->arena, compiler->procedures) = lambda;
    for (size_t i = 0; i < lambda->clause_count; i++)
        walk_clause(compiler, lambda, &lambda->clauses[i]);
    for (size_t i = 0; i < lambda->captures.count; i++) {
        struct capture capture = lambda->captures.items[i];
        capture.variable->seen_in = capture.seen_before;
        if (maker != NULL)
            mention(compiler, maker, capture.variable);
    }
}

static void walk_bind(struct compiler *compiler, struct lambda *user, struct node *node) {
    size_t count = node->count - 1;
    for (size_t i = 0; i < count; i++) {
        arena_pace(&compiler->arena, 1);
        if (node->variables[i] != NULL)
            node->variables[i]->owner = user;
    }
    for (size_t i = 0; i < count;) {
        size_t end = bind_group_end(&compiler->arena, node, i);
        if (end == i)
            walk(compiler, user, node->children[end++]);
        for (size_t k = i; k < end; k++) {
            arena_pace(&compiler->arena, 1);
            if (node->variables[k] != NULL)
                node->variables[k]->is_bound = true;
        }
        for (; i < end; i++) {
            arena_pace(&compiler->arena, 1);
            if (node->variables[i] != NULL && variable_has_closure(node->variables[i]))
                walk_procedure(compiler, user, node->variables[i]->lambda);
        }
    }
    walk(compiler, user, node_last(node));
}

static void walk(struct compiler *compiler, struct lambda *user, struct node *node) {
    arena_pace(&compiler->arena, 1);
    struct lambda *loop = node->kind == NODE_CALL ? call_loop(node) : NULL;
    if (node->kind == NODE_BIND) {
        walk_bind(compiler, user, node);
        return;
    }
    for (size_t i = loop != NULL; i < node->count; i++) {
        arena_pace(&compiler->arena, 1);
        if (!node_is_inert(node->children[i]))
            walk(compiler, user, node->children[i]);
    }
    if (node->kind == NODE_LOCAL || node->kind == NODE_SET_LOCAL) {
        node->variable->is_early |= !node->variable->is_bound;
        mention(compiler, user, node->variable);
    } else if (node->kind == NODE_LAMBDA) {
        walk_procedure(compiler, user, node->lambda);
    } else if (node->kind == NODE_RECEIVE) {
        walk_clause(compiler, user, node->clause);
    } else if (loop != NULL && loop->entry == node) {
        walk_clause(compiler, user, &loop->clauses[0]);
    }
}

/* Whatever captures an open procedure is open. */
static void spread_openness(struct compiler *compiler) {
    ARRAY(struct lambda *) pending = {0};
    for (size_t i = 0; i < compiler->procedures.count; i++) {
        arena_pace(&compiler->arena, 1);
        if (compiler->procedures.items[i]->is_open)
            ARRAY_PUSH(&compiler->arena, pending) = compiler->procedures.items[i];
    }
    while (pending.count > 0) {
        arena_pace(&compiler->arena, 1);
        const struct lambda *open = pending.items[--pending.count];
        for (size_t i = 0; i < open->capturers.count; i++) {
            struct lambda *capturer = open->capturers.items[i];
            arena_pace(&compiler->arena, 1);
            if (!capturer->is_open)
                ARRAY_PUSH(&compiler->arena, pending) = capturer;
            capturer->is_open = true;
        }
    }
}

static void drop_closed_captures(struct compiler *compiler, struct lambda *lambda) {
    size_t kept = 0;
    arena_pace(&compiler->arena, 1);
    for (size_t i = 0; i < lambda->captures.count; i++) {
        arena_pace(&compiler->arena, 1);
        if (!variable_is_closed_procedure(lambda->captures.items[i].variable))
            lambda->captures.items[kept++] = lambda->captures.items[i];
    }
    lambda->captures.count = kept;
}

void capture_analyse(struct compiler *compiler, struct lambda *top) {
    walk_procedure(compiler, NULL, top);
    spread_openness(compiler);
    for (size_t i = 0; i < compiler->procedures.count; i++)
        drop_closed_captures(compiler, compiler->procedures.items[i]);
}
