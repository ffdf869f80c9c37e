/* symbol.c: symbols (R7RS 6.5). */
#include "data/symbol.h"

#include "builtins/string.h"
#include "vm/piece.h"

#include <inttypes.h>
#include <stdio.h>

#define SHORT_NAME_BYTES 2048
#define EXPECT_SYMBOL(v) EXPECT(has_type(v, TYPE_SYMBOL), "a symbol", v)

typedef value symbol_maker(struct heap *heap, const char *name, size_t bytes);

/* Has MAKE make the symbol whose name is STRING and then the short SUFFIX. */
static value symbol_named(struct vm *vm, value string, const char *suffix, symbol_maker *make) {
    size_t length = string_length(string), suffix_bytes = strlen(suffix);
    vm_count_work(vm, 2 * length);
    char short_name[SHORT_NAME_BYTES];
    char *name = short_name;
    value long_name = VALUE_FALSE;
    ROOT(&vm->heap, string);
    ROOT(&vm->heap, long_name);
    if (4 * length + suffix_bytes >= sizeof short_name) {
        size_t room = string_to_utf8(string, 0, length, NULL) + suffix_bytes + 1;
        if (room > sizeof short_name) {
            long_name = heap_allocate_pinned(&vm->heap, TYPE_BYTEVECTOR, room);
            if (is_failure(long_name))
                return VALUE_FAILURE;
            name = (char *)as_bytevector(long_name)->bytes;
        }
    }
    size_t bytes = string_to_utf8(string, 0, length, name);
    memcpy(name + bytes, suffix, suffix_bytes + 1);
    return make(&vm->heap, name, bytes + suffix_bytes);
}

static value name_of(struct vm *vm, value symbol) {
    return string_decode(vm, symbol, (const uint8_t *)as_symbol(symbol)->name,
                         object_length(symbol));
}

PRIMITIVE(prim_is_symbol, "symbol?", ARITY(1, 1), CAP_NONE,
          "(symbol? object) Whether OBJECT is a symbol.") {
    return boolean_of(has_type(args[0], TYPE_SYMBOL));
}

PRIMITIVE(prim_symbol_equal, "symbol=?", ARITY(2, ANY_COUNT), CAP_NONE,
          "(symbol=? a b ...) Whether the symbols are all the same.") {
    struct {
        size_t done;
        bool same;
    } state = {0, true};
    PIECE(state, 0);
    for (size_t end = piece_reach_scattered(&piece, state.done, count); state.done < end;
         state.done++) {
        EXPECT_SYMBOL(args[state.done]);
        state.same &= args[state.done] == args[0];
    }
    return state.done < count ? piece_next(&piece) : boolean_of(state.same);
}

PRIMITIVE(prim_symbol_to_string, "symbol->string", ARITY(1, 1), CAP_NONE,
          "(symbol->string symbol) The name of SYMBOL, as an immutable string.") {
    EXPECT_SYMBOL(args[0]);
    value name = name_of(vm, args[0]);
    if (!is_failure(name))
        object_make_immutable(name);
    return name;
}

PRIMITIVE(prim_string_to_symbol, "string->symbol", ARITY(1, 1), CAP_NONE,
          "(string->symbol string) The symbol whose name is STRING.") {
    EXPECT_STRING(args[0]);
    vm_heed_stepless_work(vm);
    return symbol_named(vm, args[0], "", symbol_intern);
}

PRIMITIVE(prim_gensym, "gensym", ARITY(0, 1), CAP_NONE,
          "(gensym [prefix]) A symbol unlike any other, whose name starts with PREFIX.") {
    value prefix = count > 0 ? args[0] : string_from_c(&vm->heap, "g");
    if (has_type(prefix, TYPE_SYMBOL))
        prefix = name_of(vm, prefix);
    if (is_failure(prefix))
        return prefix;
    EXPECT(has_type(prefix, TYPE_STRING), "a string or a symbol", prefix);
    /* Each sandbox counts for itself, so that its names do not depend on its neighbours. */
    struct custodian *sandbox = vm->accounts.running->sandbox;
    struct custodian *counter = sandbox != NULL ? sandbox : vm->accounts.root;
    char number[24];
    (void)snprintf(number, sizeof number, "%" PRIu64, ++counter->guest.gensym_count);
    return symbol_named(vm, prefix, number, symbol_new_uninterned);
}
