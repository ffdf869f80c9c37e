#include "compiler/forms.h"

static const char *const form_names[FORM_VARIABLE] = {
    "call", "global", "quote",           "if",     "bind",        "lambda", "begin", "and",
    "or",   "set!",   "define-constant", "define", "set-global!", "receive"};

static struct meaning *probe(const struct parser *parser, value key) {
    size_t mask = parser->meaning_slots - 1;
    size_t i = (key * 0x9e3779b97f4a7c15U) >> 32 & mask;
    while (parser->meanings[i].key != 0 && parser->meanings[i].key != key)
        i = (i + 1) & mask;
    return &parser->meanings[i];
}

static void grow_meanings(struct parser *parser) {
    const struct meaning *old = parser->meanings;
    size_t old_slots = parser->meaning_slots;
    parser->meaning_slots = old_slots == 0 ? 32 : old_slots * 2;
    parser->meanings = ARENA_NEW(parser->arena, struct meaning, parser->meaning_slots);
    for (size_t i = 0; i < old_slots; i++) {
        arena_pace(parser->arena, 1);
        if (old[i].key != 0)
            *probe(parser, old[i].key) = old[i];
    }
}

struct meaning *meaning_of(struct parser *parser, value key) {
    arena_pace(parser->arena, 2);
    if (parser->meaning_count * 4 >= parser->meaning_slots * 3)
        grow_meanings(parser);
    struct meaning *meaning = probe(parser, key);
    parser->meaning_count += meaning->key == 0;
    meaning->key = key;
    return meaning;
}

enum form form_of(struct parser *parser, value form) {
    arena_pace(parser->arena, 1);
    if (!is_pair(form))
        return FORM_VARIABLE;
    for (enum form kind = 0; kind < FORM_VARIABLE; kind++)
        if (parser->form_symbols[kind] == car(form))
            return kind;
    for (enum form kind = 0; kind < FORM_VARIABLE; kind++) {
        if (has_type(car(form), TYPE_SYMBOL) &&
            strcmp(form_names[kind], as_symbol(car(form))->name) == 0) {
            parser->form_symbols[kind] = car(form);
            return kind;
        }
    }
    compiler_fail(parser->compiler, form, "this is not a core form");
}
