/* primitive.h: how a procedure written in C is declared.
 *
 *     PRIMITIVE(prim_unbox, "unbox", ARITY(1, 1), CAP_NONE, "(unbox box) The content of BOX.") {
 *         return has_type(args[0], TYPE_BOX) ? as_box(args[0])->content
 *                                            : error_expected(vm, "a box", args[0]);
 *     }
 *
 * - The build finds each line that starts with PRIMITIVE, so there is no list to keep.
 * - The caller checks arity and capability, so no body can forget to.
 * - The body sees `vm`, `args` and `count`. The collector updates `args`, so read them again after
 *   a call that may collect. Unless it takes ANY_COUNT, the body may store into them, to root
 * values of its own.
 * - A name that starts with % is for the built-in libraries, which must pass it what it expects.
 *   No library exports it. */
#ifndef TALLY_OBJECT_PRIMITIVE_H
#define TALLY_OBJECT_PRIMITIVE_H

#include "object/value.h"

struct vm;

enum capability {
    CAP_NONE = 0,
    CAP_FILE_READ = 1 << 0,
    CAP_FILE_WRITE = 1 << 1,
    CAP_NET = 1 << 2,
    CAP_ENVIRONMENT = 1 << 3, /* environment variables and the working directory */
    CAP_ISOLATES = 1 << 4,
    CAP_ALL = (1 << 5) - 1,
};

#define ANY_COUNT UINT32_MAX

struct primitive {
    value (*body)(struct vm *vm, value *args, size_t count);
    const char *name;
    const char *documentation; /* a usage in parentheses, then one sentence */
    uint32_t least_arguments, most_arguments;
    enum capability capability;
    bool tail_calls;
};

#define ARITY(least, most) .least_arguments = (least), .most_arguments = (most)
/* For one that ends in vm_tail_call, and so must itself be called without keeping a frame. */
#define TAIL_ARITY(least, most) ARITY(least, most), .tail_calls = true

#define PRIMITIVE(id, scheme_name, arity, needs, usage)                                        \
    static value id##_body(struct vm *vm, value *args, size_t count);                          \
    const struct primitive id = {id##_body, scheme_name, usage, arity, .capability = (needs)}; \
    static value id##_body(__attribute__((unused)) struct vm *vm,                              \
                           __attribute__((unused)) value *args,                                \
                           __attribute__((unused)) size_t count)

#endif
