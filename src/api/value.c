/* value.c: makes values for the host. */
#include "api/api.h"

#include "builtins/number/number.h"
#include "data/symbol.h"

#include <unistr.h>

#define CODE_POINT_LIMIT 0x110000
#define SURROGATES_START 0xd800
#define SURROGATES_END 0xe000

tally_value tally_void(tally_vm *vm) {
    CLAIM(vm);
    return api_is_usable(vm) ? api_give(vm, VALUE_VOID) : tally_none();
}

tally_value tally_boolean(tally_vm *vm, bool truth) {
    CLAIM(vm);
    return api_is_usable(vm) ? api_give(vm, boolean_of(truth)) : tally_none();
}

tally_value tally_integer(tally_vm *vm, int64_t number) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    return api_give(vm, LIKELY(fixnum_fits(number)) ? fixnum_of(number)
                                                    : integer_from_int64(api_machine(vm), number));
}

tally_value tally_real(tally_vm *vm, double number) {
    CLAIM(vm);
    return api_is_usable(vm) ? api_give(vm, flonum_new(api_heap(vm), number)) : tally_none();
}

tally_value tally_character(tally_vm *vm, uint32_t code_point) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    if (code_point >= CODE_POINT_LIMIT ||
        (code_point >= SURROGATES_START && code_point < SURROGATES_END))
        return api_misuse(vm, "the code point is not a character's");
    return api_give(vm, char_of(code_point));
}

size_t api_text_bytes(const char *text, size_t bytes) {
    return bytes == TALLY_UNTIL_NUL ? strlen(text) : bytes;
}

tally_value tally_string(tally_vm *vm, const char *text, size_t bytes) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    if (text == NULL && bytes != 0)
        return api_misuse(vm, "the text is NULL");
    bytes = api_text_bytes(text, bytes);
    api_count_work(vm, bytes);
    return api_give(vm, string_from_utf8(api_heap(vm), text != NULL ? text : "", bytes));
}

value api_symbol(tally_vm *vm, const char *name) {
    struct heap *heap = api_heap(vm);
    if (u8_check((const uint8_t *)name, strlen(name)) == NULL)
        return symbol_from_c(heap, name);
    value string = string_from_c(heap, name);
    value mended = is_failure(string) ? string : string_to_pinned_utf8(heap, string);
    ROOT(heap, mended);
    return is_failure(mended) ? mended
                              : symbol_from_c(heap, (const char *)as_bytevector(mended)->bytes);
}

tally_value tally_symbol(tally_vm *vm, const char *name) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    return name != NULL ? api_give(vm, api_symbol(vm, name)) : api_misuse(vm, "the name is NULL");
}

tally_value tally_bytevector(tally_vm *vm, const void *start, size_t bytes) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    if (start == NULL && bytes != 0)
        return api_misuse(vm, "the bytes are NULL");
    value bytevector = object_new(api_heap(vm), TYPE_BYTEVECTOR, bytes);
    if (!is_failure(bytevector) && bytes != 0) {
        memcpy(as_bytevector(bytevector)->bytes, start, bytes);
        api_count_work(vm, bytes / sizeof(value));
    }
    return api_give(vm, bytevector);
}

tally_value tally_pair(tally_vm *vm, tally_value first, tally_value rest) {
    CLAIM(vm);
    if (!api_check_handles(vm, (tally_value[]){first, rest}, 2))
        return tally_none();
    return api_give(vm, pair_new(api_heap(vm), api_take(vm, first), api_take(vm, rest)));
}

bool api_check_handles(tally_vm *vm, const tally_value *handles, size_t count) {
    if (!api_is_usable(vm))
        return false;
    if (handles == NULL && count != 0) {
        api_misuse(vm, "the array of handles is NULL");
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (is_failure(api_take(vm, handles[i])))
            return false;
    return true;
}

/* A finalizer may have released the handle since it was checked. */
static value checked_value(tally_vm *vm, tally_value handle) {
    value v = api_take(vm, handle);
    return is_failure(v) ? VALUE_VOID : v;
}

value api_list(tally_vm *vm, const tally_value *items, size_t count) {
    value list = VALUE_NULL;
    while (count > 0 && !is_failure(list))
        list = pair_new(api_heap(vm), checked_value(vm, items[--count]), list);
    return list;
}

value api_object(tally_vm *vm, enum type type, size_t skipped, const tally_value *items,
                 size_t count) {
    value object = object_new(api_heap(vm), type, skipped + count);
    for (size_t i = 0; i < count && !is_failure(object); i++)
        ((struct vector *)value_address(object))->items[skipped + i] = checked_value(vm, items[i]);
    return object;
}

tally_value tally_list(tally_vm *vm, const tally_value *items, size_t count) {
    CLAIM(vm);
    return api_check_handles(vm, items, count) ? api_give(vm, api_list(vm, items, count))
                                               : tally_none();
}

tally_value tally_vector(tally_vm *vm, const tally_value *items, size_t count) {
    CLAIM(vm);
    return api_check_handles(vm, items, count)
               ? api_give(vm, api_object(vm, TYPE_VECTOR, 0, items, count))
               : tally_none();
}

tally_value tally_values(tally_vm *vm, const tally_value *items, size_t count) {
    CLAIM(vm);
    if (!api_check_handles(vm, items, count))
        return tally_none();
    return api_give(vm, count == 1 ? api_take(vm, items[0])
                                   : api_object(vm, TYPE_VALUES, 0, items, count));
}

tally_value tally_table(tally_vm *vm) {
    CLAIM(vm);
    return api_call_builtin(vm, HOOK_MAKE_HASH_TABLE, NULL, 0);
}

tally_value tally_share(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    return api_call_builtin(vm, HOOK_SHARE, &x, 1);
}
