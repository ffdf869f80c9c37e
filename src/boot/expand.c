/* expand.c: the small expander for the kernel, which holds the real one. It has no macros and no
 * hygiene, and trusts its input. A scope is a list of (symbol . box). */
#include "boot/boot.h"

/* Pairs that an expansion makes take the position of the form being expanded. */
struct expansion {
    struct boot *boot;
    value form, scope;
};

static value cons(const struct expansion *x, value first, value rest) {
    return boot_checked(literal_pair_new(&x->boot->vm.heap, first, rest,
                                         as_literal_pair(x->form)->file, object_length(x->form)));
}

static value list_onto(const struct expansion *x, const value *items, size_t count, value tail) {
    while (count > 0)
        tail = cons(x, items[--count], tail);
    return tail;
}

#define LIST_ONTO(x, tail, ...) \
    list_onto(x, (const value[]){__VA_ARGS__}, COUNT_OF(((const value[]){__VA_ARGS__})), tail)
#define LIST(x, ...) LIST_ONTO(x, VALUE_NULL, __VA_ARGS__)
#define CORE(x, keyword, ...) LIST(x, boot_symbol((x)->boot, keyword), __VA_ARGS__)
#define CORE_ONTO(x, keyword, tail) cons(x, boot_symbol((x)->boot, keyword), tail)

static value item(value list, size_t index) {
    for (; index > 0 && is_pair(list); index--)
        list = cdr(list);
    if (!is_pair(list))
        boot_fail(VALUE_FALSE, "a kernel form is too short, and ends in", list);
    return car(list);
}

static bool is_named(value v, const char *name) {
    return has_type(v, TYPE_SYMBOL) && strcmp(as_symbol(v)->name, name) == 0;
}

static bool starts_with(value form, const char *name) {
    return is_pair(form) && is_named(car(form), name);
}

/* The box for SYMBOL, or #f. */
static value lookup(value scope, value symbol) {
    while (scope != VALUE_NULL && car(car(scope)) != symbol)
        scope = cdr(scope);
    return scope == VALUE_NULL ? VALUE_FALSE : cdr(car(scope));
}

static value fresh(const struct expansion *x, value name) {
    return boot_checked(box_new(&x->boot->vm.heap, name));
}

static value declare(struct expansion *x, value symbol) {
    x->scope = cons(x, cons(x, symbol, fresh(x, symbol)), x->scope);
    return cdr(car(x->scope));
}

static value global(const struct expansion *x, const char *name) {
    return CORE(x, "global", boot_cell(x->boot, boot_symbol(x->boot, name)));
}

static value quoted(const struct expansion *x, value datum) {
    return CORE(x, "quote", datum);
}

static value expand_named(const struct expansion *outer, value form, value name);

static value expand(const struct expansion *x, value form) {
    return expand_named(x, form, VALUE_FALSE);
}

static value expand_each(const struct expansion *x, value forms) {
    return forms == VALUE_NULL ? forms : cons(x, expand(x, car(forms)), expand_each(x, cdr(forms)));
}

static value expand_sequence(const struct expansion *x, value forms) {
    return CORE_ONTO(x, "begin", expand_each(x, forms));
}

static value defined_name(value definition) {
    return is_pair(item(definition, 1)) ? car(item(definition, 1)) : item(definition, 1);
}

static value expand_clause(struct expansion x, value formals, value body);

static value expand_defined_value(struct expansion x, value definition) {
    value target = item(definition, 1);
    x.form = definition;
    if (!is_pair(target))
        return expand_named(&x, item(definition, 2), target);
    return CORE(&x, "lambda", car(target), expand_clause(x, cdr(target), cdr(cdr(definition))));
}

/* The bindings for all of FORMS but the last. */
static value expand_statements(const struct expansion *x, value forms) {
    if (cdr(forms) == VALUE_NULL)
        return VALUE_NULL;
    value form = car(forms);
    value binding = starts_with(form, "define") ? LIST(x, lookup(x->scope, defined_name(form)),
                                                       expand_defined_value(*x, form))
                                                : LIST(x, VALUE_FALSE, expand(x, form));
    return cons(x, binding, expand_statements(x, cdr(forms)));
}

static value expand_body(struct expansion x, value forms) {
    value outer = x.scope;
    value last = VALUE_FALSE;
    for (value rest = forms; rest != VALUE_NULL; rest = cdr(rest))
        if (starts_with(last = car(rest), "define"))
            declare(&x, defined_name(last));
    if (x.scope == outer)
        return expand_sequence(&x, forms);
    if (has_type(car(forms), TYPE_STRING))
        return CORE(&x, "begin", quoted(&x, car(forms)),
                    CORE(&x, "bind", expand_statements(&x, cdr(forms)), expand(&x, last)));
    return CORE(&x, "bind", expand_statements(&x, forms), expand(&x, last));
}

static value declare_formals(struct expansion *x, value formals) {
    if (!is_pair(formals))
        return formals == VALUE_NULL ? formals : declare(x, formals);
    value first = declare(x, car(formals));
    return cons(x, first, declare_formals(x, cdr(formals)));
}

static value expand_clause(struct expansion x, value formals, value body) {
    value boxes = declare_formals(&x, formals);
    return LIST(&x, boxes, expand_body(x, body));
}

static value expand_clauses(const struct expansion *x, value clauses) {
    if (clauses == VALUE_NULL)
        return clauses;
    value first = expand_clause(*x, car(car(clauses)), cdr(car(clauses)));
    return cons(x, first, expand_clauses(x, cdr(clauses)));
}

/* The INDEXth item of each of LISTS. */
static value column(const struct expansion *x, value lists, size_t index) {
    return lists == VALUE_NULL ? lists
                               : cons(x, item(car(lists), index), column(x, cdr(lists), index));
}

static value expand_let(struct expansion *x) {
    value name = item(x->form, 1);
    bool is_loop = has_type(name, TYPE_SYMBOL);
    value rest = is_loop ? cdr(cdr(x->form)) : cdr(x->form);
    value arguments = expand_each(x, column(x, car(rest), 1));
    value loop = is_loop ? declare(x, name) : VALUE_FALSE;
    value procedure = CORE(x, "lambda", is_loop ? name : VALUE_FALSE,
                           expand_clause(*x, column(x, car(rest), 0), cdr(rest)));
    if (is_loop)
        procedure = CORE(x, "bind", LIST(x, LIST(x, loop, procedure)), loop);
    return CORE_ONTO(x, "call", cons(x, procedure, arguments));
}

/* Declares each variable after its value is expanded, unless they all are declared already. */
static value expand_bindings(struct expansion *x, value bindings, bool are_declared) {
    if (bindings == VALUE_NULL)
        return bindings;
    value name = car(car(bindings));
    value initial = expand_named(x, item(car(bindings), 1), name);
    value binding = LIST(x, are_declared ? lookup(x->scope, name) : declare(x, name), initial);
    return cons(x, binding, expand_bindings(x, cdr(bindings), are_declared));
}

static value expand_sequential_let(struct expansion *x) {
    bool is_recursive = !starts_with(x->form, "let*");
    if (is_recursive)
        declare_formals(x, column(x, item(x->form, 1), 0));
    value bindings = expand_bindings(x, item(x->form, 1), is_recursive);
    return CORE(x, "bind", bindings, expand_body(*x, cdr(cdr(x->form))));
}

static value expand_cond_clauses(const struct expansion *x, value clauses) {
    if (clauses == VALUE_NULL)
        return quoted(x, VALUE_VOID);
    value clause = car(clauses);
    if (starts_with(clause, "else"))
        return expand_sequence(x, cdr(clause));
    value test = expand(x, car(clause));
    value otherwise = expand_cond_clauses(x, cdr(clauses));
    if (cdr(clause) == VALUE_NULL)
        return CORE(x, "or", test, otherwise);
    if (!starts_with(cdr(clause), "=>"))
        return CORE(x, "if", test, expand_sequence(x, cdr(clause)), otherwise);
    value result = fresh(x, item(clause, 1));
    value call = CORE(x, "call", expand(x, item(clause, 2)), result);
    return CORE(x, "bind", LIST(x, LIST(x, result, test)), CORE(x, "if", result, call, otherwise));
}

static value expand_cond(struct expansion *x) {
    return expand_cond_clauses(x, cdr(x->form));
}

static value expand_case_clauses(const struct expansion *x, value key, value clauses) {
    if (clauses == VALUE_NULL || starts_with(car(clauses), "else"))
        return expand_cond_clauses(x, clauses);
    value tests = VALUE_NULL;
    for (value data = car(car(clauses)); data != VALUE_NULL; data = cdr(data))
        tests = cons(x, CORE(x, "call", global(x, "eqv?"), key, quoted(x, car(data))), tests);
    return CORE(x, "if", CORE_ONTO(x, "or", tests), expand_sequence(x, cdr(car(clauses))),
                expand_case_clauses(x, key, cdr(clauses)));
}

static value expand_case(struct expansion *x) {
    value key = fresh(x, car(x->form));
    return CORE(x, "bind", LIST(x, LIST(x, key, expand(x, item(x->form, 1)))),
                expand_case_clauses(x, key, cdr(cdr(x->form))));
}

static value expand_if(struct expansion *x) {
    value parts = expand_each(x, cdr(x->form));
    if (cdr(cdr(parts)) == VALUE_NULL)
        parts = LIST(x, car(parts), item(parts, 1), quoted(x, VALUE_VOID));
    return CORE_ONTO(x, "if", parts);
}

static value expand_when(struct expansion *x) {
    value test = expand(x, item(x->form, 1));
    value body = expand_sequence(x, cdr(cdr(x->form)));
    return starts_with(x->form, "when") ? CORE(x, "if", test, body, quoted(x, VALUE_VOID))
                                        : CORE(x, "if", test, quoted(x, VALUE_VOID), body);
}

static value expand_template(const struct expansion *x, value template) {
    if (!is_pair(template))
        return quoted(x, template);
    if (starts_with(template, "unquote") && cdr(template) != VALUE_NULL)
        return expand(x, item(template, 1));
    value rest = expand_template(x, cdr(template));
    if (starts_with(car(template), "unquote-splicing"))
        return CORE(x, "call", global(x, "append"), expand(x, item(car(template), 1)), rest);
    return CORE(x, "call", global(x, "cons"), expand_template(x, car(template)), rest);
}

static value expand_quasiquote(struct expansion *x) {
    return expand_template(x, item(x->form, 1));
}

static value expand_quote(struct expansion *x) {
    return x->form;
}

static value expand_operands(struct expansion *x) {
    return cons(x, car(x->form), expand_each(x, cdr(x->form)));
}

static value expand_set(struct expansion *x) {
    value variable = lookup(x->scope, item(x->form, 1));
    if (variable == VALUE_FALSE)
        boot_fail(x->form, "a system variable cannot be assigned:", item(x->form, 1));
    return CORE(x, "set!", variable, expand(x, item(x->form, 2)));
}

static const struct {
    const char *keyword;
    value (*expand)(struct expansion *x);
} special_forms[] = {
    {"quote", expand_quote},
    {"quasiquote", expand_quasiquote},
    {"set!", expand_set},
    {"if", expand_if},
    {"begin", expand_operands},
    {"and", expand_operands},
    {"or", expand_operands},
    {"let", expand_let},
    {"let*", expand_sequential_let},
    {"letrec", expand_sequential_let},
    {"letrec*", expand_sequential_let},
    {"cond", expand_cond},
    {"case", expand_case},
    {"when", expand_when},
    {"unless", expand_when},
};

/* NAME is for a lambda expression to go by. */
static value expand_named(const struct expansion *outer, value form, value name) {
    if (has_type(form, TYPE_SYMBOL)) {
        value variable = lookup(outer->scope, form);
        return variable != VALUE_FALSE ? variable : global(outer, as_symbol(form)->name);
    }
    if (!is_pair(form))
        return quoted(outer, form);
    struct expansion x = {outer->boot, form, outer->scope};
    if (lookup(x.scope, car(form)) == VALUE_FALSE) {
        if (starts_with(form, "lambda"))
            return CORE(&x, "lambda", name, expand_clause(x, item(form, 1), cdr(cdr(form))));
        if (starts_with(form, "case-lambda"))
            return CORE_ONTO(&x, "lambda", cons(&x, name, expand_clauses(&x, cdr(form))));
        for (size_t i = 0; i < COUNT_OF(special_forms); i++)
            if (starts_with(form, special_forms[i].keyword))
                return special_forms[i].expand(&x);
    }
    return CORE_ONTO(&x, "call", expand_each(&x, form));
}

/* Until the kernel runs, a cell's `state` says whether something is going to define it. */
static value define(const struct expansion *x, value name, value initial) {
    value cell = boot_cell(x->boot, name);
    if (as_cell(cell)->state != CELL_VARIES)
        boot_fail(x->form, "this name is defined twice:", name);
    as_cell(cell)->state = VALUE_VOID;
    return CORE(x, "define-constant", cell, initial);
}

static value define_procedure(const struct expansion *x, value name, value formals,
                              const char *primitive, value arguments) {
    value call = CORE_ONTO(x, "call", cons(x, global(x, primitive), arguments));
    return define(x, name, CORE(x, "lambda", name, LIST(x, formals, call)));
}

static value define_constructor(struct expansion x, value type, value fields) {
    value specification = item(x.form, 2);
    value formals = declare_formals(&x, cdr(specification));
    value arguments = LIST(&x, type);
    for (value end = arguments; fields != VALUE_NULL; fields = cdr(fields), end = cdr(end)) {
        value variable = lookup(x.scope, car(fields));
        as_pair(end)->cdr = LIST(&x, variable != VALUE_FALSE ? variable : quoted(&x, VALUE_FALSE));
    }
    return define_procedure(&x, car(specification), formals, "%record", arguments);
}

static value define_accessors(const struct expansion *x, value type, value fields, int64_t index) {
    if (fields == VALUE_NULL)
        return fields;
    value rest = define_accessors(x, type, cdr(fields), index + 1);
    value names = cdr(car(fields));
    value slot = quoted(x, fixnum_of(index));
    if (names != VALUE_NULL && cdr(names) != VALUE_NULL) {
        value formals = LIST(x, fresh(x, car(names)), fresh(x, car(names)));
        value arguments =
            LIST(x, car(formals), type, slot, item(formals, 1), quoted(x, item(names, 1)));
        rest =
            cons(x, define_procedure(x, item(names, 1), formals, "%record-set!", arguments), rest);
    }
    if (names == VALUE_NULL)
        return rest;
    value record = fresh(x, car(names));
    value arguments = LIST(x, record, type, slot, quoted(x, car(names)));
    return cons(x, define_procedure(x, car(names), LIST(x, record), "%record-ref", arguments),
                rest);
}

static value define_record_type(const struct expansion *x) {
    value fields = cdr(cdr(cdr(cdr(x->form))));
    value description[] = {item(x->form, 1), column(x, fields, 0), VALUE_FALSE, VALUE_FALSE};
    value type = quoted(x, boot_checked(object_from(&x->boot->vm.heap, TYPE_RECORD_TYPE,
                                                    description, COUNT_OF(description))));
    value definitions =
        cons(x, define(x, item(x->form, 1), type), define_accessors(x, type, fields, 0));
    value predicate = item(x->form, 3);
    if (predicate != VALUE_FALSE) {
        value candidate = fresh(x, predicate);
        value definition = define_procedure(x, predicate, LIST(x, candidate), "%record?",
                                            LIST(x, candidate, type));
        definitions = cons(x, definition, definitions);
    }
    return CORE_ONTO(x, "begin",
                     cons(x, define_constructor(*x, type, description[1]), definitions));
}

value boot_expand(struct boot *boot, value form) {
    if (!is_pair(form))
        boot_fail(VALUE_FALSE, "this is not a definition or a call:", form);
    struct expansion x = {boot, form, VALUE_NULL};
    if (starts_with(form, "define-record-type"))
        return define_record_type(&x);
    if (starts_with(form, "define"))
        return define(&x, defined_name(form), expand_defined_value(x, form));
    return expand(&x, form);
}
