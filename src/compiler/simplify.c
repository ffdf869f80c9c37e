#include "compiler/simplify.h"

#include "vm/opcodes.h"
#include "vm/procedure.h"

/* Longer calls stay as they are, so that rewriting adds little depth. */
#define MOST_UNFOLDED_ARGUMENTS 5

struct node *node_new_constant(struct compiler *compiler, value datum, value place) {
    struct node *node = node_new(compiler, NODE_CONSTANT, 0, place);
    node->datum = datum;
    return node;
}

struct node *node_new_bind(struct compiler *compiler, size_t variable_count, value place) {
    struct node *node = node_new(compiler, NODE_BIND, variable_count + 1, place);
    node->variables = ARENA_NEW(&compiler->arena, struct variable *, variable_count);
    return node;
}

struct node *node_new_lambda(struct compiler *compiler, value name, size_t clause_count,
                             value place) {
    struct node *node = node_new(compiler, NODE_LAMBDA, 0, place);
    node->lambda = ARENA_NEW(&compiler->arena, struct lambda, 1);
    node->lambda->name = name;
    node->lambda->documentation = VALUE_FALSE;
    node->lambda->place = place;
    node->lambda->clause_count = clause_count;
    node->lambda->clauses = ARENA_NEW(&compiler->arena, struct clause, clause_count);
    return node;
}

struct node *node_new_inlined(struct compiler *compiler, struct heading heading, struct node *body,
                              value place) {
    if (!place_is_known(heading.place))
        return body;
    struct heading *kept = ARENA_NEW(&compiler->arena, struct heading, 1);
    *kept = heading;
    struct node *node = node_new(compiler, NODE_INLINED, 1, place);
    node->heading = kept;
    node->children[0] = body;
    return node;
}

static struct node *node_of(struct compiler *compiler, enum node_kind kind, value place,
                            struct node *const *children, size_t count) {
    struct node *node = node_new(compiler, kind, count, place);
    for (size_t i = 0; i < count; i++)
        node->children[i] = children[i];
    return node;
}

#define NODE(compiler, kind, place, ...)                           \
    node_of(compiler, kind, place, (struct node *[]){__VA_ARGS__}, \
            COUNT_OF(((struct node *[]){__VA_ARGS__})))

/* A call of the primitive that OPCODE stands for. */
#define INLINED(compiler, opcode, place, ...) \
    NODE(compiler, NODE_CALL, place,          \
         node_new_constant(compiler, (compiler)->vm->fallbacks[opcode], place), __VA_ARGS__)

static bool is_fixnum_node(const struct node *node) {
    return node->kind == NODE_CONSTANT && is_fixnum(node->datum);
}

static struct node *arithmetic(struct compiler *compiler, enum opcode opcode, struct node *a,
                               struct node *b, value place) {
    if (is_fixnum_node(a) && is_fixnum_node(b)) {
        int64_t x = (int64_t)a->datum;
        int64_t y = (int64_t)b->datum;
        int64_t result;
        if (!(opcode == OP_ADD        ? __builtin_add_overflow(x, y, &result)
              : opcode == OP_SUBTRACT ? __builtin_sub_overflow(x, y, &result)
                                      : __builtin_mul_overflow(x, fixnum_value(b->datum), &result)))
            return node_new_constant(compiler, (value)result, place);
    }
    return INLINED(compiler, opcode, place, a, b);
}

static struct node *unfold_arithmetic(struct compiler *compiler, enum opcode opcode,
                                      struct node *call) {
    struct node *result = call->children[1];
    for (size_t i = 2; i < call->count; i++)
        result = arithmetic(compiler, opcode, result, call->children[i], call->place);
    return result;
}

static struct node *unfold_list(struct compiler *compiler, struct node *call) {
    struct node *list = node_new_constant(compiler, VALUE_NULL, call->place);
    for (size_t i = call->count - 1; i > 0; i--)
        list = INLINED(compiler, OP_CONS, call->place, call->children[i], list);
    return list;
}

static bool is_unique_constant(const struct node *node) {
    return node->kind == NODE_CONSTANT && datum_is_unique(node->datum);
}

/* (call-with-values (lambda () producer) (lambda formals body)) needs neither closure. */
static struct node *receive_directly(struct compiler *compiler, struct node *call) {
    const struct node *producer = call->children[1];
    const struct node *consumer = call->children[2];
    if (producer->kind != NODE_LAMBDA || !lambda_has_arity(producer->lambda, 0) ||
        consumer->kind != NODE_LAMBDA || consumer->lambda->clause_count != 1)
        return call;
    struct node *node = node_new(compiler, NODE_RECEIVE, 1, call->place);
    node->children[0] = producer->lambda->clauses[0].body;
    node->clause = &consumer->lambda->clauses[0];
    return node;
}

struct variable *variable_new_temporary(struct compiler *compiler) {
    struct variable *variable = ARENA_NEW(&compiler->arena, struct variable, 1);
    variable->name = VALUE_FALSE;
    return variable;
}

struct node *node_new_local(struct compiler *compiler, struct variable *variable, value place) {
    struct node *node = node_new(compiler, NODE_LOCAL, 0, place);
    node->variable = variable;
    return node;
}

/* VARIABLE may be NULL. */
static struct node *let(struct compiler *compiler, struct variable *variable, struct node *initial,
                        struct node *body) {
    struct node *node = node_new_bind(compiler, 1, initial->place);
    node->variables[0] = variable;
    node->children[0] = initial;
    node->children[1] = body;
    return node;
}

static bool is_evident_unary(const struct node *node) {
    if (node->kind == NODE_LAMBDA)
        return lambda_has_arity(node->lambda, 1);
    return node->kind == NODE_CONSTANT && is_procedure(node->datum);
}

static struct node *apply_evident(struct compiler *compiler, struct node *procedure,
                                  struct node *argument, bool is_listed) {
    if (procedure->kind == NODE_CONSTANT)
        return NODE(compiler, NODE_CALL, argument->place, procedure, argument);
    const struct lambda *lambda = procedure->lambda;
    struct heading heading = {lambda->name, is_listed ? lambda->place : VALUE_FALSE};
    return let(compiler, lambda->clauses[0].parameters[0], argument,
               node_new_inlined(compiler, heading, lambda->clauses[0].body, argument->place));
}

/* (map f list) or (for-each f list) becomes a walk with F's body in it. The built-in procedure is
 * left to complain of a list that ends badly. */
static struct node *unfold_walk(struct compiler *compiler, struct node *call, bool collects,
                                bool is_listed) {
    /* Where the walk has frames, the one below them stands for the call. */
    bool keeps_frame = collects && is_listed;
    value place = keeps_frame ? VALUE_FALSE : call->place;
    struct variable *walk = variable_new_temporary(compiler);
    struct variable *rest = variable_new_temporary(compiler);
    struct node *items = node_new_local(compiler, rest, place);
    struct node *one = apply_evident(compiler, call->children[1],
                                     INLINED(compiler, OP_CAR, place, items), is_listed);
    struct node *others = NODE(compiler, NODE_CALL, place, node_new_local(compiler, walk, place),
                               INLINED(compiler, OP_CDR, place, items));
    if (collects)
        others->place = VALUE_FALSE; /* or a backtrace would have an entry for each element */
    struct node *both = collects ? INLINED(compiler, OP_CONS, place, one, others)
                                 : let(compiler, NULL, one, others);
    struct node *none = node_new_constant(compiler, collects ? VALUE_NULL : VALUE_VOID, place);
    struct node *complaint =
        NODE(compiler, NODE_CALL, place, call->children[0],
             node_new_constant(compiler, vm_hook(compiler->vm, HOOK_VOID), place), items);

    struct node *walker = node_new_lambda(compiler, VALUE_FALSE, 1, place);
    struct clause *clause = &walker->lambda->clauses[0];
    clause->parameters = ARENA_NEW(&compiler->arena, struct variable *, 1);
    clause->parameters[clause->count++] = rest;
    clause->body = NODE(compiler, NODE_IF, place, INLINED(compiler, OP_IF_PAIR, place, items), both,
                        INLINED(compiler, OP_IF_NULL, place, items), none, complaint);
    walk->lambda = walker->lambda;
    walker->lambda->self = walk;
    struct node *start = NODE(compiler, NODE_CALL, call->place,
                              node_new_local(compiler, walk, place), call->children[2]);
    if (keeps_frame) {
        struct variable *result = variable_new_temporary(compiler);
        start = let(compiler, result, start, node_new_local(compiler, result, place));
    }
    return let(compiler, walk, walker, start);
}

enum rewrite simplify_rewrite_of(const struct compiler *compiler, value procedure, size_t count) {
    static const char *const names[] = {
        [REWRITE_EQUAL] = "equal?",
        [REWRITE_MAP] = "map",
        [REWRITE_FOR_EACH] = "for-each",
        [REWRITE_VALUES] = "call-with-values",
    };
    if (count > MOST_UNFOLDED_ARGUMENTS || !is_procedure(procedure) ||
        !(is_primitive(procedure) || heap_in_image(&compiler->vm->heap, procedure)))
        return REWRITE_NONE;
    const char *name = procedure_name(procedure);
    if (name == NULL)
        return REWRITE_NONE;
    if (name[0] == 'l' && is_primitive(procedure) && strcmp(name, "list") == 0)
        return REWRITE_LIST;
    for (size_t i = REWRITE_EQUAL; count == 2 && i < COUNT_OF(names); i++)
        if (name[0] == names[i][0] && strcmp(name, names[i]) == 0)
            return (enum rewrite)i;
    return REWRITE_NONE;
}

struct node *simplify_call(struct compiler *compiler, struct node *call, bool is_listed) {
    const value *fallbacks = compiler->vm->fallbacks;
    value procedure = call->children[0]->datum;
    size_t count = call->count - 1;
    static const enum opcode operators[] = {OP_ADD, OP_SUBTRACT, OP_MULTIPLY};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (procedure == fallbacks[operators[i]] && count >= 2 && count <= MOST_UNFOLDED_ARGUMENTS)
            return unfold_arithmetic(compiler, operators[i], call);
    enum rewrite rewrite = procedure == fallbacks[OP_IF_EQV] && count == 2
                               ? REWRITE_EQUAL
                               : simplify_rewrite_of(compiler, procedure, count);
    switch (rewrite) {
    case REWRITE_LIST:
        return unfold_list(compiler, call);
    case REWRITE_EQUAL:
        return is_unique_constant(call->children[1]) || is_unique_constant(call->children[2])
                   ? INLINED(compiler, OP_IF_EQ, call->place, call->children[1], call->children[2])
                   : call;
    case REWRITE_MAP:
    case REWRITE_FOR_EACH:
        return is_evident_unary(call->children[1])
                   ? unfold_walk(compiler, call, rewrite == REWRITE_MAP, is_listed)
                   : call;
    case REWRITE_VALUES:
        return receive_directly(compiler, call);
    default:
        return call;
    }
}
