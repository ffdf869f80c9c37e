#include "compiler/forms.h"

#define FIRST_SLOTS 128

const uint8_t form_kinds[] = {
    [KEYWORD_CODE('c', sizeof "call" - 1)] = FORM_CALL,
    [KEYWORD_CODE('g', sizeof "global" - 1)] = FORM_GLOBAL,
    [KEYWORD_CODE('q', sizeof "quote" - 1)] = FORM_QUOTE,
    [KEYWORD_CODE('i', sizeof "if" - 1)] = FORM_IF,
    [KEYWORD_CODE('b', sizeof "bind" - 1)] = FORM_BIND,
    [KEYWORD_CODE('l', sizeof "lambda" - 1)] = FORM_LAMBDA,
    [KEYWORD_CODE('b', sizeof "begin" - 1)] = FORM_BEGIN,
    [KEYWORD_CODE('a', sizeof "and" - 1)] = FORM_AND,
    [KEYWORD_CODE('o', sizeof "or" - 1)] = FORM_OR,
    [KEYWORD_CODE('s', sizeof "set!" - 1)] = FORM_SET,
    [KEYWORD_CODE('d', sizeof "define-constant" - 1)] = FORM_DEFINE_CONSTANT,
    [KEYWORD_CODE('d', sizeof "define" - 1)] = FORM_DEFINE,
    [KEYWORD_CODE('s', sizeof "set-global!" - 1)] = FORM_SET_GLOBAL,
    [KEYWORD_CODE('r', sizeof "receive" - 1)] = FORM_RECEIVE,
};

void meanings_grow(struct parser *parser) {
    const struct meaning *old = parser->meanings;
    size_t old_slots = parser->meaning_slots;
    parser->meaning_slots = old_slots == 0 ? FIRST_SLOTS : old_slots * 2;
    parser->meanings = ARENA_NEW(parser->arena, struct meaning, parser->meaning_slots);
    for (size_t i = 0; i < old_slots; i++) {
        arena_pace(parser->arena, 1);
        if (old[i].key != 0)
            *meaning_slot(parser, old[i].key) = old[i];
    }
}
