#include "compiler/predict.h"

#include "compiler/compiler.h"
#include "compiler/simplify.h"

/* These bound what is parsed twice. The last two count forms and pairs, for one argument. */
#define REGION_MOST_ARGUMENTS 40
#define REGION_MOST_ARGUMENT_FORMS 24
#define REGION_MOST_LAMBDA_PAIRS 400

static struct prediction *new_prediction(struct parser *parser, value cell, value datum) {
    struct prediction *prediction = ARENA_NEW(parser->arena, struct prediction, 1);
    prediction->cell = cell;
    prediction->datum = datum;
    return meaning_of(parser, cell)->prediction = prediction;
}

void predict_definition(struct parser *parser, value cell, struct variable *variable) {
    if (variable->alias != NULL)
        new_prediction(parser, cell, variable->alias->datum);
    else
        new_prediction(parser, cell, VALUE_FALSE)->variable = variable;
}

/* Code keeps what it predicted even when the cell no longer does, so that must hold no data. */
static bool holds_no_data(value v) {
    return !is_pointer(v) || has_type(v, TYPE_SYMBOL) || is_primitive(v) ||
           (is_procedure(v) && object_length(v) == 0);
}

struct prediction *predict_cell(struct parser *parser, value cell) {
    if (parser->trust == TRUST_NOTHING || !cell_is_stable(cell))
        return NULL;
    struct prediction *prediction = meaning_of(parser, cell)->prediction;
    value content = as_cell(cell)->content;
    if (prediction != NULL)
        return prediction;
    if (cell_origin(cell) != VALUE_FALSE)
        return new_prediction(parser, cell, cell_origin(cell));
    const struct forecast *forecast = parse_forecast(parser, cell);
    if (forecast != NULL && forecast->source != VALUE_FALSE) {
        prediction = new_prediction(parser, cell, forecast->datum);
        prediction->foreign = parse_adopt(parser, forecast);
        return prediction;
    }
    return content != VALUE_ABSENT && holds_no_data(content) ? new_prediction(parser, cell, content)
                                                             : NULL;
}

static bool is_forwarding(const struct prediction *prediction) {
    return has_type(prediction->datum, TYPE_CELL);
}

static struct premise *add_premise(struct parser *parser, struct premise *premises,
                                   struct prediction *prediction) {
    for (const struct premise *premise = premises; premise != NULL; premise = premise->next)
        if (premise->prediction == prediction)
            return premises;
    struct premise *premise = ARENA_NEW(parser->arena, struct premise, 1);
    *premise = (struct premise){prediction, premises};
    return premise;
}

static struct node *new_guard(struct parser *parser, struct premise *premises, struct node *hot,
                              struct node *cold) {
    struct node *node = node_new(parser->compiler, NODE_GUARD, 2, parser->place);
    node->premises = premises;
    node->children[0] = hot;
    node->children[1] = cold;
    return node;
}

struct node *predict_reference(struct parser *parser, struct prediction *prediction) {
    struct compiler *compiler = parser->compiler;
    struct node *hot =
        prediction->variable != NULL ? node_new_local(compiler, prediction->variable, parser->place)
        : is_forwarding(prediction)  ? parse_global(parser, prediction->datum)
                                    : node_new_constant(compiler, prediction->datum, parser->place);
    if (parser->trust == TRUST_IN_REGION) {
        parser->premises = add_premise(parser, parser->premises, prediction);
        return hot;
    }
    struct node *cold = node_new(compiler, NODE_GLOBAL, 0, parser->place);
    cold->datum = prediction->cell;
    return new_guard(parser, add_premise(parser, NULL, prediction), hot, cold);
}

/* What a form is known or predicted to be, without parsing it. */
struct guess {
    value datum; /* VALUE_ABSENT if it is not a constant */
    const struct variable *procedure;
    bool is_predicted;
};

static struct guess guess_cell(struct parser *parser, value cell) {
    const struct prediction *prediction = predict_cell(parser, cell);
    if (prediction == NULL) {
        bool is_constant = as_cell(cell)->state == CELL_CONSTANT;
        return (struct guess){is_constant ? as_cell(cell)->content : VALUE_ABSENT, NULL, false};
    }
    struct guess guess = is_forwarding(prediction)
                             ? guess_cell(parser, prediction->datum)
                             : (struct guess){prediction->datum,
                                              prediction->variable != NULL ? prediction->variable
                                                                           : prediction->foreign,
                                              true};
    guess.is_predicted = true;
    return guess;
}

static struct guess guess_form(struct parser *parser, value form) {
    enum form kind = form_of(parser, form);
    if (kind == FORM_GLOBAL)
        return guess_cell(parser, second(form));
    return (struct guess){kind == FORM_QUOTE ? second(form) : VALUE_ABSENT, NULL, false};
}

static bool is_instruction(const struct parser *parser, struct guess callee) {
    return compiler_inlines(parser->compiler->vm, callee.datum);
}

static bool is_inlined(const struct parser *parser, struct guess callee, size_t count) {
    return callee.procedure != NULL && parse_may_inline(parser, callee.procedure, count);
}

static bool is_unique(struct parser *parser, value form) {
    value datum = guess_form(parser, form).datum;
    return datum != VALUE_ABSENT && datum_is_unique(datum);
}

static bool is_small_lambda(struct parser *parser, value form) {
    return form_of(parser, form) == FORM_LAMBDA &&
           compiler_form_size(form, REGION_MOST_LAMBDA_PAIRS) >= 0;
}

/* Whether a call of the predicted CALLEE with COUNT ARGUMENTS looks like one that is simplified. */
static bool is_rewritten(struct parser *parser, struct guess callee, value arguments,
                         size_t count) {
    switch (callee.is_predicted ? simplify_rewrite_of(parser->compiler, callee.datum, count)
                                : REWRITE_NONE) {
    case REWRITE_NONE:
    case REWRITE_VALUES: /* which would change the error for a wrong count */
        return false;
    case REWRITE_LIST:
        return true;
    case REWRITE_EQUAL:
        return is_unique(parser, car(arguments)) || is_unique(parser, second(arguments));
    default:
        return is_small_lambda(parser, car(arguments)) ||
               is_procedure(guess_form(parser, car(arguments)).datum);
    }
}

bool predict_wants_region(struct parser *parser, value form) {
    if (parser->trust != TRUST_GUARDED)
        return false;
    size_t count = count_pairs(parser, form) - 2;
    if (count > REGION_MOST_ARGUMENTS)
        return false;
    struct guess callee = guess_form(parser, second(form));
    if (!is_instruction(parser, callee) && !is_inlined(parser, callee, count))
        return is_rewritten(parser, callee, cdr(cdr(form)), count);
    bool is_predicted = callee.is_predicted;
    for (value rest = cdr(cdr(form)); !is_predicted && rest != VALUE_NULL; rest = cdr(rest))
        is_predicted = guess_form(parser, car(rest)).is_predicted;
    return is_predicted;
}

struct inspection {
    int fuel;
    bool has_prediction;
};

/* Whether FORM is small, and calls nothing if all predictions hold. */
static bool is_call_free(struct parser *parser, value form, struct inspection *inspection) {
    if (--inspection->fuel < 0)
        return false;
    enum form kind = form_of(parser, form);
    if (kind == FORM_VARIABLE || kind == FORM_QUOTE || kind == FORM_GLOBAL) {
        inspection->has_prediction |= guess_form(parser, form).is_predicted;
        return true;
    }
    if (kind == FORM_CALL ? !is_instruction(parser, guess_form(parser, second(form)))
                          : kind != FORM_IF && kind != FORM_AND && kind != FORM_OR)
        return false;
    for (value rest = cdr(form); rest != VALUE_NULL; rest = cdr(rest))
        if (!is_call_free(parser, car(rest), inspection))
            return false;
    return true;
}

/* The index of the first of ARGUMENTS that goes in the region; all after it do too. */
static size_t first_in_region(struct parser *parser, value arguments) {
    size_t first = SIZE_MAX;
    for (size_t i = 0; arguments != VALUE_NULL; arguments = cdr(arguments), i++) {
        struct inspection inspection = {.fuel = REGION_MOST_ARGUMENT_FORMS};
        if (!is_call_free(parser, car(arguments), &inspection))
            first = SIZE_MAX;
        else if (inspection.has_prediction && first == SIZE_MAX)
            first = i;
    }
    return first;
}

/* Whether ARGUMENT may be put off until the region, being free of effects, and gains by it. A
 * lambda that only the cold path passes on needs no closure on the other. */
static bool moves_to_region(struct parser *parser, value argument, bool is_inlining) {
    if (form_of(parser, argument) == FORM_LAMBDA)
        return is_inlining && is_small_lambda(parser, argument);
    struct guess guess = guess_form(parser, argument);
    return guess.is_predicted && guess.datum != VALUE_ABSENT;
}

/* Parses ARGUMENT before the region, adding to BIND if it must be kept, and returns its value. */
static struct node *bind_argument(struct parser *parser, struct node *bind, value argument) {
    struct node *node = parse(parser, argument);
    if (node->kind == NODE_CONSTANT || (node->kind == NODE_LOCAL && !node->variable->is_assigned))
        return node;
    struct variable *variable = variable_new_temporary(parser->compiler);
    bind->variables[bind->count] = variable;
    bind->children[bind->count++] = parse_learn(parser, variable, node);
    return node_new_local(parser->compiler, variable, parser->place);
}

/* Fills in the children that the node CALL lacks, from FORMS. */
static void parse_rest(struct parser *parser, struct node *call, value forms, enum trust trust) {
    parser->trust = trust;
    for (size_t i = 0; forms != VALUE_NULL; forms = cdr(forms), i++)
        if (call->children[i] == NULL)
            call->children[i] = parse(parser, car(forms));
    parser->trust = TRUST_GUARDED;
}

/* Makes (let (arguments that may call) (guard hot cold)). The hot call is parsed trusting every
 * prediction, and each one that it uses becomes a premise of the guard. The cold one trusts none.
 */
struct node *predict_region(struct parser *parser, value form) {
    size_t count = count_pairs(parser, form) - 2;
    arena_pace(parser->arena, 8 * count);
    struct node *hot = node_new(parser->compiler, NODE_CALL, count + 1, parser->place);
    struct node *cold = node_new(parser->compiler, NODE_CALL, count + 1, parser->place);
    struct node *bind = node_new_bind(parser->compiler, count, parser->place);
    bind->count = 0;
    struct guess callee = guess_form(parser, second(form));
    bool is_inlining = !is_instruction(parser, callee);
    value arguments = cdr(cdr(form));
    size_t first = first_in_region(parser, arguments);
    for (size_t i = 0; i < count && i < first; arguments = cdr(arguments), i++)
        if (!moves_to_region(parser, car(arguments), is_inlining))
            hot->children[1 + i] = cold->children[1 + i] =
                bind_argument(parser, bind, car(arguments));

    struct premise *outer_premises = parser->premises;
    parser->premises = NULL;
    parse_rest(parser, hot, cdr(form), TRUST_IN_REGION);
    struct premise *premises = parser->premises;
    parser->premises = outer_premises;
    parse_rest(parser, cold, cdr(form), TRUST_NOTHING);
    struct node *guard =
        new_guard(parser, premises, parse_improve_call(parser, hot, callee.is_predicted), cold);
    bind->children[bind->count++] = guard;
    return bind->count > 1 ? bind : guard;
}

struct node *predict_outcome(struct parser *parser, value form, bool may_assume) {
    parser->trust = TRUST_IN_REGION;
    bool can_fold = is_call_free(parser, form, &(struct inspection){REGION_MOST_ARGUMENT_FORMS, 0});
    struct node *node = can_fold ? parse(parser, form) : NULL;
    bool has_assumed = parser->premises != NULL;
    parser->trust = TRUST_NOTHING;
    parser->premises = NULL;
    return may_assume || !has_assumed ? node : NULL;
}
