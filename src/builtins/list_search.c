/* list_search.c: the member and assoc families (R7RS 6.4). A search that meets a comparison too
 * long for one piece goes on in Scheme from where it has got to. */
#include "builtins/arguments.h"
#include "builtins/equivalence.h"
#include "builtins/list.h"

/* What comparing an element's contents counts as, besides the words that it looks at. */
#define COMPARISON_WORK 8

enum search { SEARCH_ELEMENTS, SEARCH_KEYS };

static value error_not_alist(struct vm *vm, value element) {
    return error_expected(vm, "a pair in the association list", element);
}

/* For a search of LIST that has found nothing in this piece. */
static inline value search_on(struct piece *piece, const struct list_cursor *cursor, value list) {
    if (!list_has_ended(cursor))
        return piece_next(piece);
    return cursor->at == VALUE_NULL ? VALUE_FALSE : list_error(piece->vm, list, cursor->at);
}

/* Goes on from AT, unless an earlier piece has got further. */
static value search_far_by_identity(struct vm *vm, value key, value list, value at,
                                    enum search search) {
    struct list_cursor cursor = {.at = at};
    PIECE(cursor, LIST_CURSOR_VALUES);
    value mark = list_mark(&cursor);
    size_t pairs = 0;
    for (at = cursor.at; is_pair(at) && pairs < piece_scattered_left(&piece);) {
        value found = search == SEARCH_KEYS ? car(at) : at;
        pairs++;
        if (UNLIKELY(!is_pair(found) || car(found) == key)) {
            list_count_work(vm, pairs);
            return is_pair(found) ? found : error_not_alist(vm, found);
        }
        at = cdr(at);
        if (at == mark)
            break;
    }
    list_count_work(vm, pairs);
    cursor.at = at;
    cursor.walk.pairs += pairs;
    return search_on(&piece, &cursor, list);
}

static inline value search_by_identity(struct vm *vm, value key, value list, enum search search) {
    size_t pairs = 0;
    value at = list;
    for (; is_pair(at) && pairs < LIST_SHORT_PAIRS; at = cdr(at)) {
        value found = search == SEARCH_KEYS ? car(at) : at;
        pairs++;
        if (UNLIKELY(!is_pair(found)))
            break;
        if (car(found) == key) {
            list_count_work(vm, pairs);
            return found;
        }
    }
    list_count_work(vm, pairs);
    return at == VALUE_NULL ? VALUE_FALSE : search_far_by_identity(vm, key, list, at, search);
}

static value search_in_scheme(struct vm *vm, const value *args, size_t count, enum search search) {
    return vm_tail_call(vm, vm_hook(vm, search == SEARCH_KEYS ? HOOK_ASSOC : HOOK_MEMBER), args,
                        count);
}

static value search_by_contents(struct vm *vm, value key, value list, enum search search) {
    struct list_cursor cursor = {.at = list};
    PIECE(cursor, LIST_CURSOR_VALUES);
    value mark = list_mark(&cursor), at = cursor.at;
    for (int64_t work = 0; is_pair(at) && work < (int64_t)VM_PIECE_WORK;) {
        value found = search == SEARCH_KEYS ? car(at) : at;
        if (UNLIKELY(!is_pair(found)))
            return error_not_alist(vm, found);
        vm_count_work(vm, COMPARISON_WORK);
        vm_count_scattered(vm, 1);
        int64_t fuel = EQUIVALENCE_FUEL;
        enum equality equality = equal_compare(vm, key, car(found), &fuel);
        if (equality == EQUALITY_SAME)
            return found;
        if (equality == EQUALITY_UNKNOWN)
            return search_in_scheme(vm, (value[]){key, at}, 2, search);
        work += COMPARISON_WORK + EQUIVALENCE_FUEL - fuel;
        cursor.walk.pairs++;
        at = cdr(at);
        if (at == mark)
            break;
    }
    cursor.at = at;
    return search_on(&piece, &cursor, list);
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
