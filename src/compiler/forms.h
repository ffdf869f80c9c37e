/* forms.h: reading core forms, for the two passes that do: scan.c, and then parse.c with
 * predict.c. */
#ifndef TALLY_COMPILER_FORMS_H
#define TALLY_COMPILER_FORMS_H

#include "compiler/forecast.h"
#include "compiler/tree.h"

#include <assert.h>

enum form {
    FORM_CALL,
    FORM_GLOBAL,
    FORM_QUOTE,
    FORM_IF,
    FORM_BIND,
    FORM_LAMBDA,
    FORM_BEGIN,
    FORM_AND,
    FORM_OR,
    FORM_SET,
    FORM_DEFINE_CONSTANT,
    FORM_DEFINE,
    FORM_SET_GLOBAL,
    FORM_RECEIVE,
    FORM_VARIABLE,
};

/* What is known of a box or a cell. */
struct meaning {
    value key;
    struct variable *variable;
    struct prediction *prediction; /* for a stable cell, once there is one */
    uint32_t size;                 /* of the lambda expression that it is bound to */
    bool is_assigned;
    bool is_in_scope; /* during the first pass */
    bool lacks_forecast;
};

/* What the parser makes of a stable cell. */
enum trust {
    TRUST_NOTHING,   /* it reads the cell: in code that runs once, and on a cold path */
    TRUST_GUARDED,   /* it uses the prediction, under a new guard */
    TRUST_IN_REGION, /* it uses the prediction, and adds it to the premises of the guard above */
};

struct parser {
    struct compiler *compiler;
    struct arena *arena;
    struct meaning *meanings;
    size_t meaning_count, meaning_slots;
    value place; /* of the innermost form that has one */
    bool optimises;
    enum trust trust;
    struct premise *premises; /* of the region that is being parsed */
    size_t lambda_depth;
    size_t inline_depth, inline_growth;
};

/* Where KEY's meaning is, or would go. */
static inline struct meaning *meaning_slot(const struct parser *parser, value key) {
    size_t mask = parser->meaning_slots - 1;
    size_t i = (key * 0x9e3779b97f4a7c15U) >> 32 & mask;
    while (parser->meanings[i].key != key && parser->meanings[i].key != 0)
        i = (i + 1) & mask;
    return &parser->meanings[i];
}

void meanings_grow(struct parser *parser);

/* Good until the next call. */
static inline struct meaning *meaning_of(struct parser *parser, value key) {
    arena_pace(parser->arena, 2);
    struct meaning *meaning = meaning_slot(parser, key);
    if (meaning->key == 0) {
        if (++parser->meaning_count * 4 >= parser->meaning_slots * 3) {
            meanings_grow(parser);
            meaning = meaning_slot(parser, key);
        }
        meaning->key = key;
    }
    return meaning;
}

/* A core form's keyword is told by its first letter and its length. */
#define KEYWORD_CODE(letter, length) (((letter)&31) << 4 | ((length)&15))
extern const uint8_t form_kinds[KEYWORD_CODE(31, 15) + 1];

static inline enum form keyword_kind(value keyword) {
    assert(has_type(keyword, TYPE_SYMBOL));
    return form_kinds[KEYWORD_CODE(as_symbol(keyword)->name[0],
                                   header_length(as_symbol(keyword)->header))];
}

static inline enum form form_of(struct parser *parser, value form) {
    arena_pace(parser->arena, 1);
    return is_pair(form) ? keyword_kind(car(form)) : FORM_VARIABLE;
}

/* Returns the size of FORM, which is DEPTH deep. */
size_t scan(struct parser *parser, value form, size_t depth);

struct node *parse(struct parser *parser, value form);
struct node *parse_global(struct parser *parser, value cell);

/* Inlines or simplifies CALL, whose children are parsed, if that can be done. IS_PREDICTED is true
 * of its procedure. */
struct node *parse_improve_call(struct parser *parser, struct node *call, bool is_predicted);

/* What another unit has said of CELL, or NULL. Its `datum` may not be known yet. */
const struct forecast *parse_forecast(struct parser *parser, value cell);

/* If FORECAST is of a small procedure, lets calls of that be inlined, and returns what has its
 * source.
 */
struct variable *parse_adopt(struct parser *parser, const struct forecast *forecast);

/* Whether a call of CALLEE with COUNT arguments is inlined, if there is room. */
bool parse_may_inline(const struct parser *parser, const struct variable *callee, size_t count);

/* Records what VARIABLE is bound to, and returns NODE. */
struct node *parse_learn(const struct parser *parser, struct variable *variable, struct node *node);

static inline value second(value list) {
    return car(cdr(list));
}

static inline value third(value list) {
    return car(cdr(cdr(list)));
}

static inline size_t count_pairs(const struct parser *parser, value list) {
    size_t count = 0;
    for (; is_pair(list); list = cdr(list), count++)
        arena_pace(parser->arena, 1);
    return count;
}

static inline value last_item(const struct parser *parser, value list) {
    for (; cdr(list) != VALUE_NULL; list = cdr(list))
        arena_pace(parser->arena, 1);
    return car(list);
}

#endif
