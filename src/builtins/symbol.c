/* symbol.c: symbols (R7RS 6.5). */
#include "data/symbol.h"

#include "builtins/string.h"
#include "system/size.h"
#include "vm/piece.h"

#include <inttypes.h>
#include <stdio.h>

#define EXPECT_SYMBOL(v) EXPECT(has_type(v, TYPE_SYMBOL), "a symbol", v)

/* A name of up to this many characters is encoded on the C stack. */
#define SHORT_NAME_LENGTH 2048
#define SUFFIX_BYTES 24

typedef value symbol_maker(struct heap *heap, const char *name, size_t bytes);

/* Has MAKE make the symbol whose name is the short STRING and then SUFFIX. */
static value short_symbol(struct vm *vm, value string, const char *suffix, symbol_maker *make) {
    char name[4 * SHORT_NAME_LENGTH + SUFFIX_BYTES];
    size_t length = string_length(string);
    vm_count_work(vm, 2 * length);
    char *end = stpcpy(name + string_to_utf8(string, 0, length, name), suffix);
    return make(&vm->heap, name, (size_t)(end - name));
}

/* A long symbol in the making. */
struct naming {
    value namesake;  /* an interned symbol that may have the same name, */
    value strangers; /* and a list of those that turned out not to */
    struct encoding name;
    size_t hashed, compared;
    uint32_t hash;
};
#define NAMING_VALUES 3

/* Goes on making an uninterned symbol of the rooted *STRING and then SUFFIX. */
static value long_symbol(struct piece *piece, struct naming *state, const value *string,
                         const char *suffix) {
    size_t spare = strlen(suffix);
    value symbol =
        text_encode(piece, &state->name, string, 0, string_length(*string), TYPE_SYMBOL, spare);
    if (is_failure(symbol))
        return symbol;
    struct symbol *made = as_symbol(symbol);
    memcpy(made->name + state->name.size, suffix, spare);
    size_t start = state->hashed;
    state->hashed = piece_reach(piece, start, object_length(symbol));
    state->hash = symbol_hash_on(start == 0 ? symbol_hash("", 0) : state->hash, made->name + start,
                                 state->hashed - start);
    made->hash = state->hash;
    return state->hashed < object_length(symbol) ? piece_next(piece) : symbol;
}

/* Whether the name is interned already depends on collections, so comparing takes no steps. */
static value intern_long(struct vm *vm, const value *string) {
    struct naming state = {.namesake = VALUE_FALSE, .strangers = VALUE_NULL};
    PIECE(state, NAMING_VALUES);
    value symbol = long_symbol(&piece, &state, string, "");
    if (is_failure(symbol))
        return symbol;
    if (state.namesake == VALUE_FALSE)
        state.namesake = symbol_intern_unless_like(&vm->heap, symbol, state.strangers);
    if (state.namesake == symbol || is_failure(state.namesake))
        return state.namesake;
    size_t bytes = size_min(object_length(symbol) - state.compared, VM_PIECE_WORK * sizeof(value));
    vm->heap.stepless_work += bytes;
    vm_heed_stepless_work(vm);
    if (memcmp(as_symbol(symbol)->name + state.compared,
               as_symbol(state.namesake)->name + state.compared, bytes) == 0) {
        state.compared += bytes;
        return state.compared < object_length(symbol) ? piece_next_stepless(&piece)
                                                      : state.namesake;
    }
    state.strangers = pair_new(&vm->heap, state.namesake, state.strangers);
    state.namesake = VALUE_FALSE;
    state.compared = 0;
    return is_failure(state.strangers) ? VALUE_FAILURE : piece_next_stepless(&piece);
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

static bool is_short_ascii(value symbol) {
    enum { SHORT_BYTES = 32 };
    unsigned all = object_length(symbol) > SHORT_BYTES ? 0x80 : 0;
    for (size_t i = 0; all < 0x80 && i < object_length(symbol); i++)
        all |= (uint8_t)as_symbol(symbol)->name[i];
    return all < 0x80;
}

/* For the rooted *SYMBOL. */
static value name_string(struct vm *vm, const value *symbol) {
    size_t bytes = object_length(*symbol);
    if (!is_short_ascii(*symbol)) {
        struct decoding state = {0};
        PIECE(state, 1);
        return text_decode(&piece, &state, symbol, 0, bytes, MALFORMED_REPLACED);
    }
    vm_count_work(vm, bytes);
    value string = string_new(&vm->heap, bytes, false);
    if (!is_failure(string))
        memcpy(as_string(string)->narrow, as_symbol(*symbol)->name, bytes);
    return string;
}

PRIMITIVE(prim_symbol_to_string, "symbol->string", ARITY(1, 1), CAP_NONE,
          "(symbol->string symbol) The name of SYMBOL, as an immutable string.") {
    EXPECT_SYMBOL(args[0]);
    value name = name_string(vm, args);
    if (!is_failure(name))
        object_make_immutable(name);
    return name;
}

PRIMITIVE(prim_string_to_symbol, "string->symbol", ARITY(1, 1), CAP_NONE,
          "(string->symbol string) The symbol whose name is STRING.") {
    EXPECT_STRING(args[0]);
    vm_heed_stepless_work(vm);
    return string_length(args[0]) <= SHORT_NAME_LENGTH
               ? short_symbol(vm, args[0], "", symbol_intern)
               : intern_long(vm, args);
}

/* Each sandbox counts for itself, so that its names do not depend on its neighbours. */
static void take_number(struct vm *vm, char number[static SUFFIX_BYTES]) {
    struct custodian *sandbox = vm->accounts.running->sandbox;
    struct custodian *counter = sandbox != NULL ? sandbox : vm->accounts.root;
    (void)snprintf(number, SUFFIX_BYTES, "%" PRIu64, ++counter->guest.gensym_count);
}

static value long_gensym(struct vm *vm, const value *prefix) {
    struct {
        struct naming naming;
        char number[SUFFIX_BYTES];
    } state = {0};
    PIECE(state, NAMING_VALUES);
    if (piece_is_resumed(vm))
        return long_symbol(&piece, &state.naming, prefix, state.number);
    take_number(vm, state.number); /* in a piece of its own, which is never repeated */
    return piece_next(&piece);
}

PRIMITIVE(prim_gensym, "gensym", TAIL_ARITY(0, 1), CAP_NONE,
          "(gensym [prefix]) A symbol unlike any other, whose name starts with PREFIX.") {
    value prefix = count > 0 ? args[0] : string_from_c(&vm->heap, "g");
    if (has_type(prefix, TYPE_SYMBOL))
        prefix = name_string(vm, args);
    if (is_failure(prefix))
        return prefix;
    EXPECT(has_type(prefix, TYPE_STRING), "a string or a symbol", prefix);
    if (string_length(prefix) <= SHORT_NAME_LENGTH) {
        char number[SUFFIX_BYTES];
        take_number(vm, number);
        return short_symbol(vm, prefix, number, symbol_new_uninterned);
    }
    if (prefix == args[0])
        return long_gensym(vm, args);
    return vm_tail_call(vm, vm_hook(vm, HOOK_GENSYM), &prefix, 1); /* as a call has one PIECE */
}
