/* generate.c: instructions for every form but calls. */
#include "compiler/generator.h"

#include "object/inlined.h"

#include <assert.h>

/* A procedure copies its captured variables into registers at its start, and so keeps only those
 * that it will still use. One that has more than this reads each from its closure. A thunk that is
 * handed on, as to `thread` or by `guard`, seldom runs twice but may run long, so it copies more.
 */
#define MOST_UNPACKED 12
#define MOST_UNPACKED_BY_THUNK 256

static const struct target to_nowhere = {.kind = TO_NOWHERE};
static const struct target to_return = {.kind = TO_RETURN};

static struct arena *arena_of(struct generator *generator) {
    return &generator->listing.compiler->arena;
}

static void enter(struct generator *generator, struct inlining inlining) {
    ARRAY_PUSH(arena_of(generator), generator->listing.inlinings) = inlining;
    generator->inlining = (uint32_t)generator->listing.inlinings.count;
}

struct target generate_inlining(struct generator *generator, struct heading heading,
                                struct target target) {
    bool is_tail = target.is_tail || target.kind == TO_RETURN;
    enter(generator, (struct inlining){heading, generator->place, generator->inlining,
                                       .flags = is_tail ? INLINED_REPLACES_CALLER : 0});
    target.is_tail = true;
    return target;
}

void generate_leaving(struct generator *generator) {
    struct inlining inlining = generator->listing.inlinings.items[generator->inlining - 1];
    inlining.flags |= INLINED_IS_LEAVING;
    enter(generator, inlining);
}

size_t generate_reserve(struct generator *generator, size_t count) {
    size_t first = generator->next_register;
    generator->next_register += count;
    /* The first free register may be written without being taken. */
    if (generator->next_register >= generator->listing.register_count)
        generator->listing.register_count = generator->next_register + 1;
    if (generator->listing.register_count > CODE_MAX_REGISTERS)
        compiler_fail(generator->listing.compiler, generator->place,
                      "over 65000 variables and arguments are in use at once");
    return first;
}

size_t generate_destination(struct generator *generator, struct target target) {
    return target.kind == TO_REGISTER ? target.index : generator->next_register;
}

void generate_delivery(struct generator *generator, size_t source, struct target target) {
    if (target.kind == TO_REGISTER && target.index != source) {
        EMIT(generator, OP_MOVE, target.index, source);
    } else if (target.kind == TO_RETURN) {
        EMIT(generator, OP_RETURN, source);
    } else if (target.kind == TO_BRANCH) {
        EMIT(generator, OP_UNLESS_FALSE, source, target.index);
        generate_jump(generator, target.if_false);
    }
}

/* For the procedure's INDEXth constant, which is not #f. */
static void generate_pooled(struct generator *generator, size_t index, struct target target) {
    if (target.kind == TO_BRANCH) {
        generate_jump(generator, target.index);
    } else if (target.kind != TO_NOWHERE) {
        size_t destination = generate_destination(generator, target);
        EMIT(generator, OP_CONSTANT, destination, index);
        generate_delivery(generator, destination, target);
    }
}

void generate_constant(struct generator *generator, value datum, struct target target) {
    if (target.kind == TO_NOWHERE)
        return;
    if (target.kind == TO_BRANCH)
        generate_jump(generator, datum != VALUE_FALSE ? target.index : target.if_false);
    else if (is_pointer(datum))
        generate_pooled(generator, listing_constant(&generator->listing, datum), target);
    else if (target.kind == TO_RETURN)
        EMIT_WITH(generator, OP_RETURN_I, .immediate = datum, 0);
    else
        EMIT_WITH(generator, OP_IMMEDIATE, .immediate = datum, target.index);
}

void generate_boolean(struct generator *generator, uint32_t if_true, struct target target) {
    uint32_t end = generate_label(generator);
    generate_constant(generator, VALUE_FALSE, target);
    generate_jump(generator, end);
    generate_place(generator, if_true);
    generate_constant(generator, VALUE_TRUE, target);
    generate_place(generator, end);
}

/* An assigned variable is boxed, as a continuation copies its frame. */
static bool is_boxed(const struct variable *variable) {
    return variable->is_assigned || (variable->is_early && !variable_is_closed_procedure(variable));
}

/* A procedure's own name is its closure, even if others find that in a box. */
static bool is_self(const struct variable *variable) {
    return variable->home == 0;
}

size_t generate_home_of(const struct node *node) {
    if (node->kind != NODE_LOCAL || variable_is_closed_procedure(node->variable))
        return NO_REGISTER;
    return !is_boxed(node->variable) || is_self(node->variable) ? node->variable->home
                                                                : NO_REGISTER;
}

size_t generate_operand(struct generator *generator, struct node *node) {
    size_t home = generate_home_of(node);
    if (home != NO_REGISTER)
        return home;
    generate(generator, node, to_register(generator->next_register));
    return generate_reserve(generator, 1);
}

/* A register with what VARIABLE is kept as: its value, or its box. May take a register. */
static size_t fetch(struct generator *generator, const struct variable *variable) {
    if (variable->home != NO_REGISTER)
        return variable->home;
    size_t copy = generate_reserve(generator, 1);
    EMIT(generator, OP_CAPTURED, copy, 0, variable->captured_index);
    return copy;
}

static void generate_closed(struct generator *generator, const struct lambda *lambda,
                            struct target target) {
    generate_pooled(generator, listing_pooled(&generator->listing, lambda->pool_index + 1), target);
}

static void generate_local(struct generator *generator, const struct variable *variable,
                           struct target target) {
    if (target.kind == TO_NOWHERE)
        return;
    size_t destination = generate_destination(generator, target);
    if (variable_is_closed_procedure(variable)) {
        generate_closed(generator, variable->lambda, target);
        return;
    }
    if (is_boxed(variable) && !is_self(variable)) {
        size_t box = fetch(generator, variable);
        if (variable->is_early)
            EMIT(generator, OP_LOAD_CHECKED, destination, box,
                 listing_constant(&generator->listing, variable->name));
        else
            EMIT(generator, OP_LOAD, destination, box);
    } else if (variable->home == NO_REGISTER) {
        EMIT(generator, OP_CAPTURED, destination, 0, variable->captured_index);
    } else {
        destination = variable->home;
    }
    generate_delivery(generator, destination, target);
}

static void generate_assignment(struct generator *generator, struct node *node) {
    size_t source = generate_operand(generator, node->children[0]);
    if (node->kind == NODE_SET_LOCAL) {
        size_t box = fetch(generator, node->variable);
        EMIT(generator, OP_STORE, box, source);
        return;
    }
    enum opcode opcode = node->kind == NODE_SET_GLOBAL ? OP_SET_GLOBAL
                         : node->kind == NODE_DEFINE   ? OP_DEFINE
                                                       : OP_DEFINE_CONSTANT;
    EMIT(generator, opcode, listing_constant(&generator->listing, node->datum), source);
}

/* What a closure is to capture for VARIABLE. Others expect a box for an early procedure. */
static size_t fetch_for_capture(struct generator *generator, const struct variable *variable) {
    if (!is_self(variable) || !is_boxed(variable))
        return fetch(generator, variable);
    size_t box = generate_reserve(generator, 1);
    EMIT(generator, OP_BOX, box, 0);
    return box;
}

/* Variables in registers from FIRST_UNMADE up are closures that are not made yet. */
static void generate_closure(struct generator *generator, const struct lambda *lambda,
                             size_t destination, size_t first_unmade) {
    size_t mark = generator->next_register;
    size_t count = lambda->captures.count;
    uint16_t *registers = ARENA_NEW(arena_of(generator), uint16_t, count);
    size_t placeholder = NO_REGISTER;
    for (size_t i = 0; i < count; i++) {
        const struct variable *variable = lambda->captures.items[i].variable;
        arena_pace(arena_of(generator), 1);
        if (variable->home == NO_REGISTER || variable->home < first_unmade) {
            registers[i] = (uint16_t)fetch_for_capture(generator, variable);
            continue;
        }
        if (placeholder == NO_REGISTER) {
            placeholder = generate_reserve(generator, 1);
            generate_constant(generator, VALUE_FALSE, to_register(placeholder));
        }
        registers[i] = (uint16_t)placeholder;
    }
    size_t code = listing_pooled(&generator->listing, lambda->pool_index);
    EMIT_WITH(generator, OP_CLOSURE, .registers = registers, destination, code, count);
    generator->next_register = mark;
}

static bool needs_closure(const struct variable *variable) {
    return variable_has_closure(variable) && variable->lambda->is_open;
}

/* Makes the closures of COUNT variables that are bound together, and may refer to one another. Each
 * captures #f in place of one that is made after it, and is patched once all exist. */
static void generate_closures(struct generator *generator, struct variable **variables,
                              size_t count) {
    for (size_t i = 0; i < count; i++) {
        arena_pace(arena_of(generator), 1);
        if (needs_closure(variables[i]) && !is_boxed(variables[i]))
            variables[i]->home = generate_reserve(generator, 1);
    }
    for (size_t i = 0; i < count; i++) {
        arena_pace(arena_of(generator), 1);
        if (needs_closure(variables[i]) && !is_boxed(variables[i]))
            generate_closure(generator, variables[i]->lambda, variables[i]->home,
                             variables[i]->home);
    }
    for (size_t i = 0; i < count; i++) {
        const struct variable *variable = variables[i];
        arena_pace(arena_of(generator), 1);
        if (!needs_closure(variable))
            continue;
        if (is_boxed(variable)) {
            generate_closure(generator, variable->lambda, generator->next_register, NO_REGISTER);
            EMIT(generator, OP_STORE, variable->home, generator->next_register);
            continue;
        }
        for (size_t k = 0; k < variable->lambda->captures.count; k++) {
            size_t home = variable->lambda->captures.items[k].variable->home;
            arena_pace(arena_of(generator), 1);
            if (home != NO_REGISTER && home > variable->home)
                EMIT(generator, OP_PATCH, variable->home, k, home);
        }
    }
}

static void generate_binding(struct generator *generator, struct variable *variable,
                             struct node *node) {
    size_t mark = generator->next_register;
    if (variable == NULL || !variable->is_used) {
        generate(generator, node, to_nowhere);
    } else if (variable->is_early) {
        size_t source = generate_operand(generator, node);
        EMIT(generator, OP_STORE, variable->home, source);
        generator->next_register = mark;
    } else {
        generate(generator, node, to_register(mark));
        variable->home = generate_reserve(generator, 1);
        if (is_boxed(variable))
            EMIT(generator, OP_BOX, mark, mark);
    }
}

static void generate_bindings(struct generator *generator, struct node *node) {
    size_t count = node->count - 1;
    for (size_t i = 0; i < count; i++) {
        struct variable *variable = node->variables[i];
        arena_pace(arena_of(generator), 1);
        if (variable != NULL && variable->is_early && is_boxed(variable)) {
            variable->home = generate_reserve(generator, 1);
            generate_constant(generator, VALUE_ABSENT, to_register(variable->home));
            EMIT(generator, OP_BOX, variable->home, variable->home);
        }
    }
    for (size_t i = 0; i < count;) {
        size_t end = bind_group_end(arena_of(generator), node, i);
        if (bind_makes_procedure(node, i))
            generate_closures(generator, node->variables + i, end - i);
        else
            generate_binding(generator, node->variables[i], node->children[end++]);
        i = end;
    }
}

void generate_clause(struct generator *generator, struct clause *clause, size_t first,
                     struct target target) {
    for (size_t i = 0; i < clause->count; i++) {
        arena_pace(arena_of(generator), 1);
        clause->parameters[i]->home = first + i;
        if (is_boxed(clause->parameters[i]))
            EMIT(generator, OP_BOX, first + i, first + i);
    }
    generate(generator, clause->body, target);
}

static void generate_receive(struct generator *generator, struct node *node, struct target target) {
    size_t first = generator->next_register;
    size_t source = generate_operand(generator, node->children[0]);
    generator->next_register = first;
    generate_reserve(generator, node->clause->count);
    EMIT(generator, node->clause->has_rest ? OP_RECEIVE_REST : OP_RECEIVE, source, first,
         node->clause->count);
    generate_clause(generator, node->clause, first, target);
}

/* Goes on below if NODE is true. */
static void generate_condition(struct generator *generator, struct node *node, uint32_t if_false) {
    uint32_t if_true = generate_label(generator);
    generate(generator, node, to_branch(if_true, if_false));
    generate_place(generator, if_true);
}

static void generate_if(struct generator *generator, struct node *node, struct target target) {
    uint32_t end = generate_label(generator);
    for (size_t i = 0; i + 1 < node->count; i += 2) {
        uint32_t otherwise = generate_label(generator);
        generate_condition(generator, node->children[i], otherwise);
        generate(generator, node->children[i + 1], target);
        generate_jump(generator, end);
        generate_place(generator, otherwise);
    }
    generate(generator, node_last(node), target);
    generate_place(generator, end);
}

static void generate_and(struct generator *generator, struct node *node, struct target target) {
    uint32_t failed = generate_label(generator);
    uint32_t end = generate_label(generator);
    for (size_t i = 0; i + 1 < node->count; i++)
        generate_condition(generator, node->children[i], failed);
    generate(generator, node_last(node), target);
    generate_jump(generator, end);
    generate_place(generator, failed);
    generate_constant(generator, VALUE_FALSE, target);
    generate_place(generator, end);
}

void generate_guard(struct generator *generator, struct node *node,
                    void (*generate_arm)(struct generator *, struct node *, const void *context),
                    const void *context) {
    struct listing *listing = &generator->listing;
    size_t mark = generator->next_register;
    uint32_t cold = generate_label(generator);
    /* Guards in a row share the first one's cold path, which does all that the others' would. */
    const struct line *last = &listing->hot.items[listing->hot.count - 1];
    uint32_t shared = last->opcode == OP_GUARD ? last->operands[0] : cold;
    assert(listing->part == &listing->hot); /* a cold path relies on nothing */
    for (const struct premise *premise = node->premises; premise != NULL; premise = premise->next)
        EMIT_WITH(generator, OP_GUARD, .prediction = premise->prediction, shared);
    generate_arm(generator, node->children[0], context);
    generator->next_register = mark;
    if (shared != cold)
        return;
    uint32_t end = generate_label(generator);
    listing_place_cold(listing, cold);
    generate_arm(generator, node->children[1], context);
    generate_jump(generator, end);
    listing->part = &listing->hot;
    generator->next_register = mark;
    generate_place(generator, end);
}

static void generate_for_target(struct generator *generator, struct node *node,
                                const void *target) {
    generate(generator, node, *(const struct target *)target);
}

/* An operand of `or` but the last: where its value goes if it is true, and where control goes if
 * not.
 */
struct disjunct {
    struct target target;
    uint32_t if_false;
};

static void generate_disjunct(struct generator *generator, struct node *node, const void *context);

static bool ends_in_test(struct generator *generator, const struct node *node) {
    while (node->kind == NODE_INLINED || node->kind == NODE_BIND || node->kind == NODE_GUARD)
        node = node->kind == NODE_BIND ? node_last(node) : node->children[0];
    return generate_is_test(generator, node);
}

static void generate_inlined_disjunct(struct generator *generator, struct node *node,
                                      const struct disjunct *disjunct) {
    uint32_t outer = generator->inlining;
    value outer_place = generator->place;
    generator->place = node->place;
    generate_inlining(generator, *node->heading, to_nowhere);
    generate_disjunct(generator, node->children[0], disjunct);
    generator->inlining = outer;
    generator->place = outer_place;
}

/* Looks inside NODE for a test, whose value need not be computed. */
static void generate_disjunct(struct generator *generator, struct node *node, const void *context) {
    const struct disjunct *disjunct = context;
    struct target target = disjunct->target;
    if (target.kind == TO_BRANCH || target.kind == TO_NOWHERE ||
        generate_is_test(generator, node)) {
        generate_condition(generator, node, disjunct->if_false);
        generate_constant(generator, VALUE_TRUE, target);
    } else if (node->kind == NODE_BIND) {
        generate_bindings(generator, node);
        generate_disjunct(generator, node_last(node), disjunct);
    } else if (node->kind == NODE_INLINED && ends_in_test(generator, node)) {
        generate_inlined_disjunct(generator, node, disjunct);
    } else if (node->kind == NODE_GUARD) {
        generate_guard(generator, node, generate_disjunct, disjunct);
    } else {
        size_t source = generate_operand(generator, node);
        EMIT(generator, OP_IF_FALSE, source, disjunct->if_false);
        generate_delivery(generator, source, target);
    }
}

static void generate_or(struct generator *generator, struct node *node, struct target target) {
    size_t mark = generator->next_register;
    uint32_t end = generate_label(generator);
    for (size_t i = 0; i + 1 < node->count; i++) {
        uint32_t otherwise = generate_label(generator);
        generate_disjunct(generator, node->children[i], &(struct disjunct){target, otherwise});
        generator->next_register = mark;
        generate_jump(generator, end);
        generate_place(generator, otherwise);
    }
    generate(generator, node_last(node), target);
    generate_place(generator, end);
}

static void generate_lambda(struct generator *generator, const struct lambda *lambda,
                            struct target target) {
    if (!lambda->is_open) {
        generate_closed(generator, lambda, target);
        return;
    }
    size_t destination = generate_destination(generator, target);
    generate_closure(generator, lambda, destination, NO_REGISTER);
    generate_delivery(generator, destination, target);
}

static void generate_global(struct generator *generator, value cell, struct target target) {
    size_t destination = generate_destination(generator, target);
    EMIT(generator, OP_GLOBAL, destination, listing_constant(&generator->listing, cell));
    generate_delivery(generator, destination, target);
}

static void generate_inlined(struct generator *generator, struct node *node, struct target target) {
    uint32_t outer = generator->inlining;
    generate(generator, node->children[0], generate_inlining(generator, *node->heading, target));
    generator->inlining = outer;
}

void generate(struct generator *generator, struct node *node, struct target target) {
    size_t mark = generator->next_register;
    value outer_place = generator->place;
    generator->place = node->place;
    arena_pace(arena_of(generator), 2);
    switch (node->kind) {
    case NODE_CONSTANT:
        generate_constant(generator, node->datum, target);
        break;
    case NODE_LOCAL:
        generate_local(generator, node->variable, target);
        break;
    case NODE_GLOBAL:
        generate_global(generator, node->datum, target);
        break;
    case NODE_SET_LOCAL:
    case NODE_SET_GLOBAL:
    case NODE_DEFINE:
    case NODE_DEFINE_CONSTANT:
        generate_assignment(generator, node);
        generate_constant(generator, VALUE_VOID, target);
        break;
    case NODE_IF:
        generate_if(generator, node, target);
        break;
    case NODE_AND:
        generate_and(generator, node, target);
        break;
    case NODE_OR:
        generate_or(generator, node, target);
        break;
    case NODE_BIND:
        generate_bindings(generator, node);
        generate(generator, node_last(node), target);
        break;
    case NODE_RECEIVE:
        generate_receive(generator, node, target);
        break;
    case NODE_LAMBDA:
        generate_lambda(generator, node->lambda, target);
        break;
    case NODE_CALL:
        generate_call(generator, node, target);
        break;
    case NODE_INLINED:
        generate_inlined(generator, node, target);
        break;
    case NODE_GUARD:
        generate_guard(generator, node, generate_for_target, &target);
        break;
    }
    generator->place = outer_place;
    generator->next_register = mark;
}

static void generate_entry(struct generator *generator, struct lambda *procedure,
                           struct clause *clause) {
    size_t count = procedure->captures.count;
    bool is_handed_on = procedure->self == NULL || procedure->escapes;
    bool unpacks =
        count <= (is_handed_on && clause->count == 0 ? MOST_UNPACKED_BY_THUNK : MOST_UNPACKED);
    generator->next_register = 0;
    generate_reserve(generator, 1 + clause->count);
    if (unpacks && count > 0)
        EMIT(generator, OP_UNPACK, 0, generator->next_register, count);
    for (size_t i = 0; i < count; i++) {
        struct variable *variable = procedure->captures.items[i].variable;
        variable->home = unpacks ? generate_reserve(generator, 1) : NO_REGISTER;
        variable->captured_index = i;
        arena_pace(arena_of(generator), 1);
    }
    if (procedure->self != NULL)
        procedure->self->home = 0;
    procedure->label = listing_place_head(&generator->listing);
    generate_clause(generator, clause, 1, to_return);
}

static void generate_procedure(struct generator *generator, struct lambda *procedure) {
    struct listing *listing = &generator->listing;
    listing_open(listing, procedure);
    generator->place = procedure->place;
    listing_constant(listing, procedure->name);
    listing_constant(listing, procedure->documentation);
    generator->entry_label = listing_place_head(listing);
    if (lambda_is_regular(procedure)) {
        generate_entry(generator, procedure, &procedure->clauses[0]);
    } else {
        for (size_t i = 0; i < procedure->clause_count; i++) {
            struct clause *clause = &procedure->clauses[i];
            uint32_t next = generate_label(generator);
            EMIT(generator, clause->has_rest ? OP_REST_CLAUSE : OP_CLAUSE,
                 clause->count - clause->has_rest, next);
            generate_entry(generator, procedure, clause);
            generate_place(generator, next);
        }
        EMIT(generator, OP_WRONG_COUNT, 0);
    }
    listing_close(listing);
    listing_insert_polls(listing);
    listing_find_liveness(listing);
    listing_assemble(listing);
}

void generate_procedures(struct compiler *compiler) {
    struct generator generator = {.listing.compiler = compiler};
    for (size_t i = 0; i < compiler->procedures.count; i++) {
        arena_pace(&compiler->arena, 1);
        compiler->procedures.items[i]->pool_index = compiler->pool.count;
        ARRAY_PUSH(&compiler->arena, compiler->pool) = VALUE_FAILURE;
        ARRAY_PUSH(&compiler->arena, compiler->pool) = VALUE_FAILURE;
    }
    for (size_t i = 0; i < compiler->procedures.count; i++) {
        struct lambda *procedure = compiler->procedures.items[i];
        if (procedure->closure != 0) {
            procedure->forecast_index = compiler->pool.count;
            ARRAY_PUSH(&compiler->arena, compiler->pool) = procedure->closure;
        }
        generate_procedure(&generator, procedure);
    }
    for (size_t i = 0; i < compiler->foldings.count; i++) {
        compiler->foldings.items[i].pool_index = compiler->pool.count;
        ARRAY_PUSH(&compiler->arena, compiler->pool) = compiler->foldings.items[i].cell;
    }
}
