/* scan.c: finds which variables are assigned, and the size of each bound procedure. It also
 * checks nesting, and scopes, because a procedural macro can carry a name out of its own. */
#include "compiler/compiler.h"
#include "compiler/forms.h"

/* Opens the scope of BOX, or closes it if OPEN is false. BOX may be #f. */
static void scan_scope(struct parser *parser, value box, bool open) {
    arena_pace(parser->arena, 1);
    if (box == VALUE_FALSE)
        return;
    struct meaning *meaning = meaning_of(parser, box);
    if (open && meaning->is_in_scope)
        compiler_fail(parser->compiler, parser->place, "a variable is bound twice");
    meaning->is_in_scope = open;
}

static struct meaning *scan_variable(struct parser *parser, value box) {
    struct meaning *meaning = meaning_of(parser, box);
    if (!meaning->is_in_scope)
        compiler_fail(parser->compiler, parser->place, "a variable is used outside its scope");
    return meaning;
}

static void scan_formals(struct parser *parser, value formals, bool open) {
    for (; is_pair(formals); formals = cdr(formals))
        scan_scope(parser, car(formals), open);
    if (formals != VALUE_NULL)
        scan_scope(parser, formals, open);
}

static size_t scan_clause(struct parser *parser, value formals, value body, size_t depth) {
    scan_formals(parser, formals, true);
    size_t size = scan(parser, body, depth);
    scan_formals(parser, formals, false);
    return size;
}

static size_t scan_each(struct parser *parser, value forms, size_t depth) {
    size_t size = 0;
    for (; forms != VALUE_NULL; forms = cdr(forms))
        size += scan(parser, car(forms), depth);
    return size;
}

static size_t scan_binding(struct parser *parser, value key, value form, size_t depth) {
    size_t size = scan(parser, form, depth);
    if (key != VALUE_FALSE && form_of(parser, form) == FORM_LAMBDA)
        meaning_of(parser, key)->size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    return size;
}

static size_t scan_bind(struct parser *parser, value form, size_t depth) {
    size_t size = 0;
    for (value rest = second(form); rest != VALUE_NULL; rest = cdr(rest))
        scan_scope(parser, car(car(rest)), true);
    for (value rest = second(form); rest != VALUE_NULL; rest = cdr(rest))
        size += scan_binding(parser, car(car(rest)), second(car(rest)), depth);
    size += scan(parser, third(form), depth);
    for (value rest = second(form); rest != VALUE_NULL; rest = cdr(rest))
        scan_scope(parser, car(car(rest)), false);
    return size;
}

/* A chain of `if`s in one another's last place counts as one level. */
static size_t scan_if(struct parser *parser, value form, size_t depth) {
    size_t size = 0;
    while (form_of(parser, form) == FORM_IF) {
        for (form = cdr(form); cdr(form) != VALUE_NULL; form = cdr(form))
            size += scan(parser, car(form), depth);
        form = car(form);
    }
    return size + scan(parser, form, depth);
}

size_t scan(struct parser *parser, value form, size_t depth) {
    if (has_tag(form, TAG_LITERAL_PAIR) && object_length(form) != 0)
        parser->place = form;
    if (depth > parser->compiler->depth) {
        parser->compiler->depth = depth;
        if (depth > COMPILER_MAX_NESTING)
            compiler_fail(parser->compiler, parser->place, "expressions are nested over 2000 deep");
    }
    depth++;
    size_t size = 1;
    switch (form_of(parser, form)) {
    case FORM_VARIABLE:
        scan_variable(parser, form);
        return size;
    case FORM_QUOTE:
    case FORM_GLOBAL:
        return size;
    case FORM_IF:
        return size + scan_if(parser, form, depth);
    case FORM_SET:
        scan_variable(parser, second(form))->is_assigned = true;
        return size + scan(parser, third(form), depth);
    case FORM_SET_GLOBAL:
    case FORM_DEFINE:
    case FORM_DEFINE_CONSTANT:
        return size + scan_binding(parser, second(form), third(form), depth);
    case FORM_BIND:
        return size + scan_bind(parser, form, depth);
    case FORM_LAMBDA:
        for (value rest = cdr(cdr(form)); rest != VALUE_NULL; rest = cdr(rest))
            size += scan_clause(parser, car(car(rest)), second(car(rest)), depth);
        return size;
    case FORM_RECEIVE:
        size += scan(parser, third(form), depth);
        return size + scan_clause(parser, second(form), last_item(parser, form), depth);
    default:
        return size + scan_each(parser, cdr(form), depth);
    }
}
