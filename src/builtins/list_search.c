/* list_search.c: the member and assoc families (R7RS 6.4). A search that would compare more than
 * a few words for each pair of the list goes on in Scheme from where it has got to. */
#include "builtins/arguments.h"
#include "builtins/equivalence.h"
#include "builtins/list.h"

#define FUEL_PER_PAIR 64

enum search { SEARCH_ELEMENTS, SEARCH_KEYS };

static value error_not_alist(struct vm *vm, value element) {
    return error_expected(vm, "a pair in the association list", element);
}

static inline value search_by_identity(struct vm *vm, value key, value list, enum search search) {
    struct list_walk walk = {0};
    value at = list;
    for (; is_pair(at) && list_walk_visit(&walk, at); at = cdr(at)) {
        value found = search == SEARCH_KEYS ? car(at) : at;
        if (UNLIKELY(!is_pair(found))) {
            vm_count_work(vm, walk.pairs);
            return error_not_alist(vm, found);
        }
        if (car(found) == key) {
            vm_count_work(vm, walk.pairs);
            return found;
        }
    }
    vm_count_work(vm, walk.pairs);
    return at == VALUE_NULL ? VALUE_FALSE : list_error(vm, list, at);
}

static value search_in_scheme(struct vm *vm, const value *args, size_t count, enum search search) {
    return vm_tail_call(vm, vm_hook(vm, search == SEARCH_KEYS ? HOOK_ASSOC : HOOK_MEMBER), args,
                        count);
}

static value search_by_contents(struct vm *vm, value key, value list, enum search search) {
    struct list_walk walk = {0};
    int64_t fuel = EQUIVALENCE_FUEL;
    value at = list;
    for (; is_pair(at) && list_walk_visit(&walk, at); at = cdr(at)) {
        value found = search == SEARCH_KEYS ? car(at) : at;
        if (UNLIKELY(!is_pair(found)))
            return error_not_alist(vm, found);
        vm_count_work(vm, 8);
        fuel += FUEL_PER_PAIR;
        enum equality equality = equal_compare(vm, key, car(found), &fuel);
        if (equality == EQUALITY_SAME)
            return found;
        if (equality == EQUALITY_UNKNOWN)
            return search_in_scheme(vm, (value[]){key, at}, 2, search);
    }
    return at == VALUE_NULL ? VALUE_FALSE : list_error(vm, list, at);
}

/* For a number, eqv? and equal? are the same. */
static inline value search_by_eqv(struct vm *vm, const value *args, enum search search) {
    return eqv_is_identity(args[0]) ? search_by_identity(vm, args[0], args[1], search)
                                    : search_by_contents(vm, args[0], args[1], search);
}

static inline value search_by_equal(struct vm *vm, const value *args, size_t count,
                                    enum search search) {
    if (count > 2) {
        EXPECT_PROCEDURE(args[2]);
        return search_in_scheme(vm, args, count, search);
    }
    return equal_is_identity(args[0]) ? search_by_identity(vm, args[0], args[1], search)
                                      : search_by_contents(vm, args[0], args[1], search);
}

PRIMITIVE(prim_memq, "memq", ARITY(2, 2), CAP_NONE,
          "(memq object list) The first tail of LIST whose car is eq? to OBJECT, or #f.") {
    return search_by_identity(vm, args[0], args[1], SEARCH_ELEMENTS);
}

PRIMITIVE(prim_memv, "memv", TAIL_ARITY(2, 2), CAP_NONE,
          "(memv object list) The first tail of LIST whose car is eqv? to OBJECT, or #f.") {
    return search_by_eqv(vm, args, SEARCH_ELEMENTS);
}

PRIMITIVE(
    prim_member, "member", TAIL_ARITY(2, 3), CAP_NONE,
    "(member object list [same?]) The first tail of LIST whose car is equal? to OBJECT, or #f.") {
    return search_by_equal(vm, args, count, SEARCH_ELEMENTS);
}

PRIMITIVE(prim_assq, "assq", ARITY(2, 2), CAP_NONE,
          "(assq key alist) The first pair in ALIST whose car is eq? to KEY, or #f.") {
    return search_by_identity(vm, args[0], args[1], SEARCH_KEYS);
}

PRIMITIVE(prim_assv, "assv", TAIL_ARITY(2, 2), CAP_NONE,
          "(assv key alist) The first pair in ALIST whose car is eqv? to KEY, or #f.") {
    return search_by_eqv(vm, args, SEARCH_KEYS);
}

PRIMITIVE(prim_assoc, "assoc", TAIL_ARITY(2, 3), CAP_NONE,
          "(assoc key alist [same?]) The first pair in ALIST whose car is equal? to KEY, or #f.") {
    return search_by_equal(vm, args, count, SEARCH_KEYS);
}
