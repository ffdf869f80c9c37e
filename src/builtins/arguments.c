#include "builtins/arguments.h"

bool arguments_copy_range(struct vm *vm, const value *args, size_t count, size_t to_length,
                          size_t from_length, struct range *range) {
    size_t at;
    if (!arguments_index(vm, args[1], 0, to_length, &at) ||
        !arguments_range(vm, args, count, 3, from_length, range))
        return false;
    if (range_length(*range) > to_length - at) {
        error_raise(vm, ERROR_GENERAL, args[0], "no room for %zu elements at index %zu of",
                    range_length(*range), at);
        return false;
    }
    return true;
}
