/* parse.c: core forms to a tree. A procedure is inlined by parsing its form again at the call, so
 * every copy gets variables of its own. */
#include "compiler/predict.h"
#include "compiler/replica.h"
#include "compiler/simplify.h"

/* In forms. The second bounds what one call in the source may grow into. */
#define INLINE_MOST_SIZE 40
#define INLINE_MOST_GROWTH 160

static struct node *new_node(struct parser *parser, enum node_kind kind, size_t count) {
    return node_new(parser->compiler, kind, count, parser->place);
}

static struct variable *declare(struct parser *parser, value key, value name) {
    struct variable *variable = ARENA_NEW(parser->arena, struct variable, 1);
    struct meaning *meaning = meaning_of(parser, key);
    meaning->variable = variable;
    variable->name = name;
    variable->is_assigned = meaning->is_assigned;
    return variable;
}

static struct variable *declare_local(struct parser *parser, value box) {
    return declare(parser, box, as_box(box)->content);
}

static void offer_for_inlining(struct parser *parser, value key, value form) {
    const struct meaning *meaning = meaning_of(parser, key);
    if (form_of(parser, form) == FORM_LAMBDA && !meaning->is_assigned &&
        meaning->size <= INLINE_MOST_SIZE) {
        meaning->variable->source = form;
        meaning->variable->size = meaning->size;
    }
}

const struct forecast *parse_forecast(struct parser *parser, value cell) {
    struct compiler *compiler = parser->compiler;
    if (compiler->forecasts == VALUE_FALSE || !parser->optimises ||
        as_cell(cell)->state == CELL_CONSTANT || meaning_of(parser, cell)->lacks_forecast)
        return NULL;
    if (compiler->forecasts == VALUE_TRUE)
        return replica_forecast(&compiler->vm->heap, cell);
    arena_pace(parser->arena, 8);
    value found = forecast_find(&compiler->vm->heap, compiler->forecasts, cell);
    meaning_of(parser, cell)->lacks_forecast = found == VALUE_ABSENT;
    return found != VALUE_ABSENT ? as_forecast(found) : NULL;
}

struct variable *parse_adopt(struct parser *parser, const struct forecast *forecast) {
    if (!is_pair(forecast->source))
        return NULL;
    if (meaning_of(parser, forecast->datum)->variable == NULL) {
        value place = parser->place;
        size_t size = scan(parser, forecast->source, 0);
        parser->place = place;
        declare(parser, forecast->datum, VALUE_FALSE)->is_listed =
            forecast->is_listed != VALUE_FALSE;
        meaning_of(parser, forecast->datum)->size = (uint32_t)size;
        offer_for_inlining(parser, forecast->datum, forecast->source);
    }
    return meaning_of(parser, forecast->datum)->variable;
}

static struct node *reference(struct parser *parser, struct variable *variable) {
    struct node *node = new_node(parser, NODE_LOCAL, 0);
    node->variable = variable;
    if (variable->alias != NULL)
        *node = *variable->alias;
    node->place = parser->place;
    return node;
}

struct node *parse_learn(const struct parser *parser, struct variable *variable,
                         struct node *node) {
    if (variable->is_assigned || !parser->optimises)
        return node;
    if (node->kind == NODE_LAMBDA) {
        variable->lambda = node->lambda;
        node->lambda->self = variable;
    } else if (node->kind == NODE_CONSTANT ||
               (node->kind == NODE_LOCAL && !node->variable->is_assigned &&
                node->variable != variable)) {
        variable->alias = node;
    }
    return node;
}

static struct node *parse_value_of(struct parser *parser, struct variable *variable, value form) {
    variable->is_active = true;
    struct node *node = parse(parser, form);
    variable->is_active = false;
    return parse_learn(parser, variable, node);
}

static void parse_formals(struct parser *parser, value formals, struct clause *clause) {
    clause->parameters =
        ARENA_NEW(parser->arena, struct variable *, count_pairs(parser, formals) + 1);
    for (; is_pair(formals); formals = cdr(formals))
        clause->parameters[clause->count++] = declare_local(parser, car(formals));
    clause->has_rest = formals != VALUE_NULL;
    if (clause->has_rest)
        clause->parameters[clause->count++] = declare_local(parser, formals);
}

/* The string with which BODY starts, if more follows; or #f. */
static value documentation_of(struct parser *parser, value body) {
    if (form_of(parser, body) != FORM_BEGIN || count_pairs(parser, body) < 3)
        return VALUE_FALSE;
    value first = second(body);
    return form_of(parser, first) == FORM_QUOTE && has_type(second(first), TYPE_STRING)
               ? second(first)
               : VALUE_FALSE;
}

static struct node *parse_lambda(struct parser *parser, value form) {
    value clauses = cdr(cdr(form));
    struct node *node = node_new_lambda(parser->compiler, second(form),
                                        count_pairs(parser, clauses), parser->place);
    if (clauses != VALUE_NULL)
        node->lambda->documentation = documentation_of(parser, second(car(clauses)));
    /* The body may run at any later time, so no guard outside it counts. */
    enum trust outer_trust = parser->trust;
    if (outer_trust == TRUST_IN_REGION || (parser->lambda_depth == 0 && parser->optimises))
        parser->trust = TRUST_GUARDED;
    parser->lambda_depth++;
    for (struct clause *clause = node->lambda->clauses; clauses != VALUE_NULL; clause++) {
        parse_formals(parser, car(car(clauses)), clause);
        clause->body = parse(parser, second(car(clauses)));
        clauses = cdr(clauses);
    }
    parser->lambda_depth--;
    parser->trust = outer_trust;
    return node;
}

static struct node *parse_each(struct parser *parser, enum node_kind kind, value forms) {
    struct node *node = new_node(parser, kind, count_pairs(parser, forms));
    for (size_t i = 0; forms != VALUE_NULL; forms = cdr(forms))
        node->children[i++] = parse(parser, car(forms));
    return node;
}

static struct node *parse_if(struct parser *parser, value form) {
    size_t count = 1;
    for (value link = form; form_of(parser, link) == FORM_IF; link = last_item(parser, link))
        count += count_pairs(parser, link) - 2;
    struct node *node = new_node(parser, NODE_IF, count);
    size_t i = 0;
    while (form_of(parser, form) == FORM_IF) {
        for (form = cdr(form); cdr(form) != VALUE_NULL; form = cdr(form))
            node->children[i++] = parse(parser, car(form));
        form = car(form);
    }
    node->children[i] = parse(parser, form);
    return node;
}

static struct node *parse_bind(struct parser *parser, value form) {
    struct node *node =
        node_new_bind(parser->compiler, count_pairs(parser, second(form)), parser->place);
    size_t i = 0;
    for (value rest = second(form); rest != VALUE_NULL; rest = cdr(rest), i++) {
        value box = car(car(rest));
        arena_pace(parser->arena, 1);
        if (box != VALUE_FALSE) {
            node->variables[i] = declare_local(parser, box);
            offer_for_inlining(parser, box, second(car(rest)));
        }
    }
    i = 0;
    for (value rest = second(form); rest != VALUE_NULL; rest = cdr(rest), i++)
        node->children[i] = node->variables[i] == NULL
                                ? parse(parser, second(car(rest)))
                                : parse_value_of(parser, node->variables[i], second(car(rest)));
    node->children[i] = parse(parser, third(form));
    return node;
}

struct node *parse_global(struct parser *parser, value cell) {
    struct prediction *prediction = predict_cell(parser, cell);
    if (prediction != NULL)
        return predict_reference(parser, prediction);
    if (as_cell(cell)->state == CELL_CONSTANT)
        return node_new_constant(parser->compiler, as_cell(cell)->content, parser->place);
    if (!cell_is_stable(cell)) {
        /* A use that runs before the definition goes to the cell, and so is an error. */
        bool runs_later = parser->lambda_depth > 0 || parser->trust == TRUST_IN_REGION;
        struct variable *variable = meaning_of(parser, cell)->variable;
        if (variable != NULL && (variable->is_defined || runs_later))
            return reference(parser, variable);
        const struct forecast *forecast = runs_later ? parse_forecast(parser, cell) : NULL;
        if (forecast != NULL && forecast->is_constant != VALUE_FALSE &&
            forecast->source != VALUE_FALSE) {
            parse_adopt(parser, forecast);
            return node_new_constant(parser->compiler, forecast->datum, parser->place);
        }
    }
    struct node *node = new_node(parser, NODE_GLOBAL, 0);
    node->datum = cell;
    return node;
}

static struct node *parse_assignment(struct parser *parser, enum node_kind kind, value form) {
    struct node *node = new_node(parser, kind, 1);
    if (kind == NODE_SET_LOCAL)
        node->variable = meaning_of(parser, second(form))->variable;
    else
        node->datum = second(form);
    node->children[0] = parse(parser, third(form));
    return node;
}

/* Whether the lambda expression FORM takes exactly COUNT arguments. */
static bool form_has_arity(const struct parser *parser, value form, size_t count) {
    value clauses = cdr(cdr(form));
    if (count_pairs(parser, clauses) != 1)
        return false;
    value formals = car(car(clauses));
    for (; count > 0 && is_pair(formals); count--, formals = cdr(formals))
        arena_pace(parser->arena, 1);
    return count == 0 && formals == VALUE_NULL;
}

/* Binds the parameters of the lambda expression FORM to ARGUMENTS, and leaves the body unset. */
static struct node *bind_parameters(struct parser *parser, value form, struct node **arguments,
                                    size_t count) {
    struct node *node = node_new_bind(parser->compiler, count, parser->place);
    value formals = car(third(form));
    for (size_t i = 0; i < count; i++, formals = cdr(formals)) {
        node->variables[i] = declare_local(parser, car(formals));
        node->children[i] = parse_learn(parser, node->variables[i], arguments[i]);
    }
    return node;
}

bool parse_may_inline(const struct parser *parser, const struct variable *callee, size_t count) {
    return callee->source != 0 && !callee->is_active &&
           form_has_arity(parser, callee->source, count);
}

/* The procedures that are passed to an inlined call may lose their frames too. */
static void list_arguments(const struct node *bind) {
    for (size_t i = 0; i + 1 < bind->count; i++) {
        bind->variables[i]->is_listed = true;
        if (bind->children[i]->kind == NODE_LOCAL)
            bind->children[i]->variable->is_listed = true;
    }
}

static struct node *try_inlining(struct parser *parser, struct node *call,
                                 struct variable *callee) {
    size_t count = call->count - 1;
    if (callee == NULL || !parse_may_inline(parser, callee, count))
        return call;
    if (parser->inline_depth == 0)
        parser->inline_growth = 0;
    size_t size = callee->size;
    if (parser->inline_growth + size > INLINE_MOST_GROWTH)
        return call;
    parser->inline_growth += size;
    parser->inline_depth++;
    callee->is_active = true;
    struct node *node = bind_parameters(parser, callee->source, call->children + 1, count);
    if (callee->is_listed)
        list_arguments(node);
    struct heading heading = {second(callee->source),
                              callee->is_listed ? callee->source : VALUE_FALSE};
    node->children[count] = node_new_inlined(
        parser->compiler, heading, parse(parser, second(third(callee->source))), call->place);
    callee->is_active = false;
    parser->inline_depth--;
    return node;
}

/* ((letrec ((loop ...)) loop) x ...) is a named let. The call goes inside, where it is known. */
static struct node *sink_call(struct node *call) {
    struct node *bind = call->children[0];
    call->children[0] = node_last(bind);
    bind->children[bind->count - 1] = call;
    return bind;
}

struct node *parse_improve_call(struct parser *parser, struct node *call, bool is_predicted) {
    if (call->children[0]->kind == NODE_BIND && node_last(call->children[0])->kind == NODE_LOCAL)
        return sink_call(call);
    const struct node *callee = call->children[0];
    if (callee->kind != NODE_CONSTANT)
        return callee->kind == NODE_LOCAL ? try_inlining(parser, call, callee->variable) : call;
    bool may_be_adopted = parser->compiler->forecasts != VALUE_FALSE &&
                          is_procedure(callee->datum) &&
                          !heap_in_image(&parser->compiler->vm->heap, callee->datum);
    return may_be_adopted ? try_inlining(parser, call, meaning_of(parser, callee->datum)->variable)
                          : simplify_call(parser->compiler, call, is_predicted);
}

static struct node *parse_call(struct parser *parser, value form) {
    value callee = second(form);
    size_t count = count_pairs(parser, form) - 2;
    if (form_of(parser, callee) == FORM_LAMBDA && form_has_arity(parser, callee, count)) {
        struct node *arguments = parse_each(parser, NODE_CALL, cdr(cdr(form)));
        struct node *node = bind_parameters(parser, callee, arguments->children, count);
        node->children[count] = parse(parser, second(third(callee)));
        return node;
    }
    if (predict_wants_region(parser, form))
        return predict_region(parser, form);
    struct node *call = parse_each(parser, NODE_CALL, cdr(form));
    return parser->optimises ? parse_improve_call(parser, call, false) : call;
}

static struct node *parse_receive(struct parser *parser, value form) {
    struct node *node = new_node(parser, NODE_RECEIVE, 1);
    node->children[0] = parse(parser, third(form));
    node->clause = ARENA_NEW(parser->arena, struct clause, 1);
    parse_formals(parser, second(form), node->clause);
    node->clause->body = parse(parser, third(cdr(form)));
    return node;
}

static struct node *parse_constant(struct parser *parser, value datum) {
    return node_new_constant(parser->compiler, datum, parser->place);
}

static struct node *parse_begin(struct parser *parser, value forms) {
    if (forms == VALUE_NULL)
        return parse_constant(parser, VALUE_VOID);
    if (cdr(forms) == VALUE_NULL)
        return parse(parser, car(forms));
    struct node *node = parse_each(parser, NODE_BIND, forms);
    node->variables = ARENA_NEW(parser->arena, struct variable *, node->count - 1);
    return node;
}

static struct node *parse_junction(struct parser *parser, enum node_kind kind, value forms) {
    if (forms == VALUE_NULL)
        return parse_constant(parser, boolean_of(kind == NODE_AND));
    return parse_each(parser, kind, forms);
}

static struct node *parse_here(struct parser *parser, value form) {
    switch (form_of(parser, form)) {
    case FORM_VARIABLE:
        return reference(parser, meaning_of(parser, form)->variable);
    case FORM_QUOTE:
        return parse_constant(parser, second(form));
    case FORM_GLOBAL:
        return parse_global(parser, second(form));
    case FORM_SET:
        return parse_assignment(parser, NODE_SET_LOCAL, form);
    case FORM_SET_GLOBAL:
        return parse_assignment(parser, NODE_SET_GLOBAL, form);
    case FORM_DEFINE:
        return parse_assignment(parser, NODE_DEFINE, form);
    case FORM_DEFINE_CONSTANT:
        return parse_assignment(parser, NODE_DEFINE_CONSTANT, form);
    case FORM_IF:
        return parse_if(parser, form);
    case FORM_AND:
        return parse_junction(parser, NODE_AND, cdr(form));
    case FORM_OR:
        return parse_junction(parser, NODE_OR, cdr(form));
    case FORM_BEGIN:
        return parse_begin(parser, cdr(form));
    case FORM_BIND:
        return parse_bind(parser, form);
    case FORM_RECEIVE:
        return parse_receive(parser, form);
    case FORM_LAMBDA:
        return parse_lambda(parser, form);
    default:
        return parse_call(parser, form);
    }
}

struct node *parse(struct parser *parser, value form) {
    value outer_place = parser->place;
    if (has_tag(form, TAG_LITERAL_PAIR) && object_length(form) != 0)
        parser->place = form;
    struct node *node = parse_here(parser, form);
    parser->place = outer_place;
    return node;
}

/* The whole form is a sequence of statements, some of which define constant or stable cells. The
 * procedures among those become local variables bound around all the rest, so their calls are
 * known.
 */

struct statements {
    ARRAY(value) forms;
    size_t procedure_count;
};

static bool defines_stable_cell(struct parser *parser, value form) {
    if (!parser->optimises || form_of(parser, form) != FORM_DEFINE)
        return false;
    value cell = second(form);
    return (as_cell(cell)->state == CELL_STABLE && as_cell(cell)->content == VALUE_ABSENT) ||
           (cell_is_stable(cell) && cell_origin(cell) == VALUE_FALSE &&
            parse_forecast(parser, cell) != NULL);
}

/* Whether FORM gives a cell a value that can be relied on, with a form of that KIND. */
static bool defines_known(struct parser *parser, value form, enum form kind) {
    return (form_of(parser, form) == FORM_DEFINE_CONSTANT || defines_stable_cell(parser, form)) &&
           form_of(parser, third(form)) == kind;
}

/* CONSTANT is what the statement FORM defines its cell as, or NULL for a procedure. */
static void declare_known(struct parser *parser, value form, struct node *constant) {
    struct variable *variable = declare(parser, second(form), as_cell(second(form))->name);
    const struct forecast *forecast = parse_forecast(parser, second(form));
    variable->alias = constant;
    variable->is_listed = forecast != NULL && forecast->is_listed != VALUE_FALSE;
    if (form_of(parser, form) == FORM_DEFINE)
        predict_definition(parser, second(form), variable);
}

static void gather_statements(struct parser *parser, value form, struct statements *statements) {
    if (form_of(parser, form) == FORM_BEGIN && cdr(form) != VALUE_NULL) {
        for (value rest = cdr(form); rest != VALUE_NULL; rest = cdr(rest))
            gather_statements(parser, car(rest), statements);
        return;
    }
    ARRAY_PUSH(parser->arena, statements->forms) = form;
    if (defines_known(parser, form, FORM_LAMBDA)) {
        declare_known(parser, form, NULL);
        offer_for_inlining(parser, second(form), third(form));
        statements->procedure_count++;
    } else if (defines_known(parser, form, FORM_QUOTE)) {
        declare_known(parser, form, parse(parser, third(form)));
    }
}

/* Lets later statements use what FORM defines, if its value folds to a constant. NODE is FORM's. */
static void note_definition(struct parser *parser, value form, const struct node *node) {
    bool is_stable = defines_stable_cell(parser, form);
    if (!is_stable && form_of(parser, form) != FORM_DEFINE_CONSTANT)
        return;
    if (meaning_of(parser, second(form))->variable == NULL) {
        bool is_forecast = parse_forecast(parser, second(form)) != NULL;
        struct node *folded = is_stable || is_forecast
                                  ? predict_outcome(parser, third(form), is_stable)
                                  : node->children[0];
        if (folded == NULL || folded->kind != NODE_CONSTANT)
            return;
        declare_known(parser, form, folded);
        if (is_forecast && !is_pointer(folded->datum))
            ARRAY_PUSH(parser->arena, parser->compiler->foldings) =
                (struct folding){.cell = second(form), .datum = folded->datum};
    }
    meaning_of(parser, second(form))->variable->is_defined = true;
}

static struct node *parse_statements(struct parser *parser, const struct statements *statements) {
    size_t next_procedure = 0;
    size_t next_statement = statements->procedure_count;
    struct node *all =
        node_new_bind(parser->compiler, next_statement + statements->forms.count - 1, VALUE_FALSE);
    for (size_t i = 0; i < statements->forms.count; i++) {
        value form = statements->forms.items[i];
        struct node *node;
        if (defines_known(parser, form, FORM_LAMBDA)) {
            struct variable *variable = meaning_of(parser, second(form))->variable;
            all->variables[next_procedure] = variable;
            all->children[next_procedure++] = parse_value_of(parser, variable, third(form));
            const struct forecast *forecast = parse_forecast(parser, second(form));
            if (forecast != NULL)
                variable->lambda->closure = forecast->datum;
            bool is_constant = form_of(parser, form) == FORM_DEFINE_CONSTANT;
            node = new_node(parser, is_constant ? NODE_DEFINE_CONSTANT : NODE_DEFINE, 1);
            node->datum = second(form);
            node->children[0] = reference(parser, variable);
        } else {
            node = parse(parser, form);
        }
        note_definition(parser, form, node);
        all->children[next_statement++] = node;
    }
    return all;
}

struct lambda *parse_form(struct compiler *compiler, value form) {
    struct parser parser = {.compiler = compiler, .arena = &compiler->arena, .place = VALUE_FALSE};
    parser.optimises = compiler->vm->optimises;
    meanings_grow(&parser);
    scan(&parser, form, 0);
    parser.place = VALUE_FALSE;
    struct statements statements = {0};
    gather_statements(&parser, form, &statements);
    struct lambda *top = node_new_lambda(compiler, VALUE_FALSE, 1, VALUE_FALSE)->lambda;
    top->clauses[0].body = parse_statements(&parser, &statements);
    return top;
}
