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

/* BODY, as a call from PLACE that backtraces list, unless HEADING is from nowhere. */
struct node *node_new_inlined(struct compiler *compiler, struct heading heading, struct node *body,
                              value place);

/* The built-in procedures that are no instructions, but whose calls may be rewritten. */
enum rewrite {
    REWRITE_NONE,
    REWRITE_LIST,
    REWRITE_EQUAL,
    REWRITE_MAP,
    REWRITE_FOR_EACH,
    REWRITE_VALUES
};

enum rewrite simplify_rewrite_of(const struct compiler *compiler, value procedure, size_t count);

/* Whether nothing is equal? to DATUM but itself. */
static inline bool datum_is_unique(value datum) {
    return !is_pointer(datum) || has_type(datum, TYPE_SYMBOL);
}

/* CALL's procedure is a constant. If IS_LISTED, backtraces are to be as if it had been called. */
struct node *simplify_call(struct compiler *compiler, struct node *call, bool is_listed);

#endif
