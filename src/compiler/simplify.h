/* simplify.h: makes nodes, and rewrites calls of built-in procedures into cheaper ones. */
#ifndef TALLY_COMPILER_SIMPLIFY_H
#define TALLY_COMPILER_SIMPLIFY_H

#include "compiler/tree.h"

static inline struct node *node_new(struct compiler *compiler, enum node_kind kind, size_t count,
                                    value place) {
    struct node *node =
        arena_allocate(&compiler->arena, sizeof(struct node) + count * sizeof(struct node *));
    node->kind = kind;
    node->count = (uint32_t)count;
    node->place = place;
    return node;
}

struct node *node_new_constant(struct compiler *compiler, value datum, value place);
struct node *node_new_bind(struct compiler *compiler, size_t variable_count, value place);
struct node *node_new_lambda(struct compiler *compiler, value name, size_t clause_count,
                             value place);
struct node *node_new_local(struct compiler *compiler, struct variable *variable, value place);
struct variable *variable_new_temporary(struct compiler *compiler);

/* CALL's procedure is a constant. */
struct node *simplify_call(struct compiler *compiler, struct node *call);

#endif
