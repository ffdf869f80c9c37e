/* string_compare.c: the order of strings, which is that of their code points (R7RS 6.7). */
#include "builtins/string.h"

ALWAYS_INLINE size_t common_length(value a, value b) {
    return string_length(a) < string_length(b) ? string_length(a) : string_length(b);
}

/* The order of the characters from START to END, which both strings have. */
ALWAYS_INLINE enum ordering compare_part(value a, value b, size_t start, size_t end) {
    if (!string_is_wide(a) && !string_is_wide(b)) {
        int difference =
            bytes_compare(as_string(a)->narrow + start, as_string(b)->narrow + start, end - start);
        return difference < 0 ? ORDERING_LESS : difference > 0 ? ORDERING_GREATER : ORDERING_SAME;
    }
    for (size_t i = start; i < end; i++)
        if (string_char(a, i) != string_char(b, i))
            return ordering_of(string_char(a, i), string_char(b, i));
    return ORDERING_SAME;
}

ALWAYS_INLINE enum ordering compare_whole(value a, value b) {
    enum ordering ordering = compare_part(a, b, 0, common_length(a, b));
    return ordering != ORDERING_SAME ? ordering : ordering_of(string_length(a), string_length(b));
}

enum ordering string_compare(value a, value b) {
    return compare_whole(a, b);
}

/* Goes on comparing from *DONE. 0 if the piece ends first. */
static enum ordering compare_on(struct piece *piece, size_t *done, value a, value b) {
    size_t start = *done, common = common_length(a, b);
    *done = piece_reach(piece, start, common);
    enum ordering ordering = compare_part(a, b, start, *done);
    return ordering != ORDERING_SAME ? ordering
           : *done == common         ? ordering_of(string_length(a), string_length(b))
                                     : 0;
}

ALWAYS_INLINE bool differ_in_length(value a, value b, unsigned accepted) {
    return accepted == ORDERING_SAME && string_length(a) != string_length(b);
}

static value compare_in_pieces(struct vm *vm, const value *args, size_t count, unsigned accepted,
                               bool folded) {
    struct {
        size_t checked, compared;
        struct case_cursor cursors[2];
    } state = {0};
    PIECE(state, 0);
    for (size_t end = piece_reach_scattered(&piece, state.checked, count); state.checked < end;
         state.checked++)
        EXPECT_STRING(args[state.checked]);
    for (; state.compared + 1 < count; state.compared++) {
        if (piece.work_left == 0)
            return piece_next(&piece);
        value a = args[state.compared], b = args[state.compared + 1];
        if (!folded && differ_in_length(a, b, accepted))
            return VALUE_FALSE;
        enum ordering ordering = folded ? string_compare_folded(&piece, state.cursors, a, b)
                                        : compare_on(&piece, &state.cursors[0].done, a, b);
        if (ordering == 0)
            return piece_next(&piece);
        if ((ordering & accepted) == 0)
            return VALUE_FALSE;
        memset(state.cursors, 0, sizeof state.cursors);
        piece_spend_scattered(&piece, 1);
    }
    return VALUE_TRUE;
}

static inline value all_in_order(struct vm *vm, const value *args, size_t count, unsigned accepted,
                                 bool folded) {
    EXPECT_STRING(args[0]);
    EXPECT_STRING(args[1]);
    size_t common = common_length(args[0], args[1]);
    if (count > 2 || folded || common > VM_PIECE_WORK)
        return compare_in_pieces(vm, args, count, accepted, folded);
    if (differ_in_length(args[0], args[1], accepted))
        return VALUE_FALSE;
    vm_count_work(vm, common);
    return boolean_of((compare_whole(args[0], args[1]) & accepted) != 0);
}

PRIMITIVE(prim_string_equal, "string=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string=? a b ...) Whether the strings are all the same.") {
    return all_in_order(vm, args, count, ORDERING_SAME, false);
}

PRIMITIVE(prim_string_less, "string<?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string<? a b ...) Whether the strings increase.") {
    return all_in_order(vm, args, count, ORDERING_LESS, false);
}

PRIMITIVE(prim_string_greater, "string>?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string>? a b ...) Whether the strings decrease.") {
    return all_in_order(vm, args, count, ORDERING_GREATER, false);
}

PRIMITIVE(prim_string_at_most, "string<=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string<=? a b ...) Whether the strings never decrease.") {
    return all_in_order(vm, args, count, ORDERING_LESS | ORDERING_SAME, false);
}

PRIMITIVE(prim_string_at_least, "string>=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string>=? a b ...) Whether the strings never increase.") {
    return all_in_order(vm, args, count, ORDERING_GREATER | ORDERING_SAME, false);
}

PRIMITIVE(prim_string_ci_equal, "string-ci=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string-ci=? a b ...) Whether the strings are all the same, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_SAME, true);
}

PRIMITIVE(prim_string_ci_less, "string-ci<?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string-ci<? a b ...) Whether the strings increase, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_LESS, true);
}

PRIMITIVE(prim_string_ci_greater, "string-ci>?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string-ci>? a b ...) Whether the strings decrease, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_GREATER, true);
}

PRIMITIVE(prim_string_ci_at_most, "string-ci<=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string-ci<=? a b ...) Whether the strings never decrease, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_LESS | ORDERING_SAME, true);
}

PRIMITIVE(prim_string_ci_at_least, "string-ci>=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(string-ci>=? a b ...) Whether the strings never increase, ignoring case.") {
    return all_in_order(vm, args, count, ORDERING_GREATER | ORDERING_SAME, true);
}
