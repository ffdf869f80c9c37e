/* tree.h: a program as the compiler's passes see it.
 *
 *     scan       looks the forms over
 *     parse      makes the tree, substituting constants and inlining small procedures; where it
 *                does so on a prediction (predict.c), under a guard
 *     usage      finds which procedures are used, and which of those are only loops
 *     capture    finds what each closure captures
 *     generate   makes each procedure's instructions, then analyses and assembles them
 *     link       makes the code objects
 *
 * The tree holds values as they are. So either nothing is collected before `link`, or the passes
 * work on a replica of the form, in which nothing moves (replica.h). */
#ifndef TALLY_COMPILER_TREE_H
#define TALLY_COMPILER_TREE_H

#include "compiler/arena.h"
#include "object/assumption.h"
#include "vm/vm.h"

#define NO_REGISTER SIZE_MAX

struct variable {
    value name;
    struct lambda *lambda; /* what it is bound to, if it is never assigned */
    bool is_assigned;

    /* parse */
    bool is_active;     /* its lambda expression is being parsed */
    bool is_defined;    /* for a top-level constant: its definition has been passed */
    bool is_listed;     /* backtraces list a call of it even if that has no frame */
    uint32_t size;      /* of `source` */
    value source;       /* its lambda expression if that is small enough to inline, or 0 */
    struct node *alias; /* a constant or another variable that stands for it */

    /* usage */
    uint32_t depth; /* of its binding in the tree */
    bool is_used;

    /* capture */
    bool is_bound; /* the walk has passed its binding */
    bool is_early; /* it may be read before it has a value */
    struct lambda *owner;
    struct lambda *seen_in; /* the innermost open procedure that is known to capture it */

    /* generate: where it is in the procedure being generated */
    size_t home;
    size_t captured_index; /* if it has no register */
};

struct clause {
    struct variable **parameters;
    size_t count;
    bool has_rest; /* the last parameter takes the remaining arguments */
    struct node *body;
};

struct capture {
    struct variable *variable;
    struct lambda *seen_before;
};

/* What a backtrace says of a procedure. */
struct heading {
    value name, place;
};

struct lambda {
    value name, documentation;
    value place;
    struct clause *clauses;
    size_t clause_count;
    struct variable *self; /* the variable whose `lambda` it is, or NULL */
    value closure;         /* that was forecast for it, or 0 */

    /* usage */
    size_t depth;
    struct node *entry;          /* its first use, if that is a call that fits */
    ARRAY(struct node *) others; /* its other calls */
    bool escapes;                /* it has some other use */
    bool is_loop;                /* it has no closure: `entry` runs its body in place */

    /* capture */
    ARRAY(struct capture) captures;
    ARRAY(struct lambda *) capturers; /* of `self` */
    bool is_open; /* it needs a new closure each time; otherwise one is made beforehand */

    /* generate */
    size_t label;
    size_t pool_index;     /* of its code, and then of its closure if it is not open */
    size_t forecast_index; /* in the pool, of `closure` */
    ARRAY(size_t) constants;
    ARRAY(struct prediction *) predictions; /* one for each of its code's dependencies */
    struct code *image; /* its code object, but for the header and the constants */
    size_t image_bytes;
};

/* What a stable cell is taken to hold. */
struct prediction {
    value cell;
    value datum;               /* a constant, or the cell that it forwards to; unless it is... */
    struct variable *variable; /* ...this procedure of the same form */
    struct variable *foreign;  /* has the source of a `datum` from another unit, or is NULL */

    /* assemble */
    size_t pool_index;          /* of `cell`, and then of `datum`; 0 until some code relies on it */
    ARRAY(struct guard) guards; /* in the procedure being assembled */
};

/* A list of predictions. */
struct premise {
    struct prediction *prediction;
    struct premise *next;
};

enum node_kind {
    NODE_CONSTANT,        /* datum */
    NODE_LOCAL,           /* variable */
    NODE_GLOBAL,          /* datum, a cell */
    NODE_SET_LOCAL,       /* variable, one child */
    NODE_SET_GLOBAL,      /* datum, one child */
    NODE_DEFINE,          /* the same */
    NODE_DEFINE_CONSTANT, /* the same */
    NODE_IF,              /* test, then, test, then, ..., else */
    NODE_AND,
    NODE_OR,
    NODE_BIND,    /* a child for each of `variables`, which may be NULL, then the body */
    NODE_RECEIVE, /* clause, and one child that makes the values */
    NODE_LAMBDA,  /* lambda */
    NODE_CALL,    /* the procedure, then the arguments */
    NODE_INLINED, /* heading; one child, a body that backtraces list as a call */
    NODE_GUARD,   /* premises; a child that relies on them, and a cold one that does not */
};

struct node {
    enum node_kind kind;
    uint32_t count;
    value place; /* a literal pair, or #f */
    union {
        value datum;
        struct variable *variable;
        struct variable **variables;
        struct clause *clause;
        struct lambda *lambda;
        struct premise *premises;
        const struct heading *heading;
        struct lambda *tail_of; /* for a call: the procedure in whose tail position it is */
    };
    struct node *children[];
};

/* What a cell's definition has turned out to be: no pointer. */
struct folding {
    value cell, datum;
    size_t pool_index; /* of the cell */
};

struct compiler {
    struct vm *vm;
    struct arena arena;
    ARRAY(struct lambda *) procedures; /* those that need code; the first is the whole form */
    ARRAY(value) pool;                 /* every constant of every procedure */
    ptrdiff_t size;                    /* of a small form, in pairs */
    size_t depth;                      /* of the deepest expression */
    value forecasts;                   /* see forecast.h: a table, #f, or #t in a replica */
    ARRAY(struct folding) foldings;    /* to add to those */
    const char *error;
    value error_place;
};

_Noreturn void compiler_fail(struct compiler *compiler, value place, const char *message);

struct lambda *parse_form(struct compiler *compiler, value form);
void usage_analyse(struct compiler *compiler, struct lambda *top);
void capture_analyse(struct compiler *compiler, struct lambda *top);
void generate_procedures(struct compiler *compiler);

static inline struct node *node_last(const struct node *node) {
    return node->children[node->count - 1];
}

/* Whether PLACE, a literal pair or #f, has a line. */
static inline bool place_is_known(value place) {
    return has_tag(place, TAG_LITERAL_PAIR) && position_line(object_length(place)) != 0;
}

/* Whether NODE is a leaf that mentions no local variable. */
static inline bool node_is_inert(const struct node *node) {
    return node->kind == NODE_CONSTANT || node->kind == NODE_GLOBAL;
}

/* Whether LAMBDA takes just one number of arguments. */
static inline bool lambda_is_regular(const struct lambda *lambda) {
    return lambda->clause_count == 1 && !lambda->clauses[0].has_rest;
}

static inline bool lambda_has_arity(const struct lambda *lambda, size_t count) {
    return lambda_is_regular(lambda) && lambda->clauses[0].count == count;
}

/* The procedure that NODE is known to be, or NULL. */
static inline struct lambda *node_procedure(const struct node *node) {
    return node->kind == NODE_LOCAL ? node->variable->lambda : NULL;
}

/* The loop that CALL starts or repeats, or NULL. */
static inline struct lambda *call_loop(const struct node *call) {
    struct lambda *target = node_procedure(call->children[0]);
    return target != NULL && target->is_loop ? target : NULL;
}

/* Whether VARIABLE is bound to a procedure that is made where it is bound. */
static inline bool variable_has_closure(const struct variable *variable) {
    return variable->lambda != NULL && variable->is_used && !variable->lambda->is_loop;
}

static inline bool variable_is_closed_procedure(const struct variable *variable) {
    return variable->lambda != NULL && !variable->lambda->is_open;
}

/* Whether BIND has an Ith variable, and it is bound to a procedure and never assigned. */
static inline bool bind_makes_procedure(const struct node *bind, size_t i) {
    return i < bind->count - 1 && bind->variables[i] != NULL && bind->variables[i]->lambda != NULL;
}

/* The end of the run of such variables that starts at the Ith. */
static inline size_t bind_group_end(struct arena *arena, const struct node *bind, size_t i) {
    for (; bind_makes_procedure(bind, i); i++)
        arena_pace(arena, 1);
    return i;
}

#endif
