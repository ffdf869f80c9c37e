#include "vm/error.h"

#include "vm/backtrace.h"
#include "vm/procedure.h"
#include "vm/top_level.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MESSAGE_MOST_BYTES 512

value error_new(struct vm *vm, enum error_kind kind, value message, value irritants) {
    value fields[] = {fixnum_of(kind), message, irritants, VALUE_NULL};
    ROOT_SLOTS(&vm->heap, root, fields, COUNT_OF(fields));
    fields[3] = backtrace_capture(vm);
    return object_from(&vm->heap, TYPE_ERROR, fields, COUNT_OF(fields));
}

value error_with(struct vm *vm, enum error_kind kind, value message, value irritants,
                 value attachment) {
    value fields[] = {fixnum_of(kind), message, irritants, VALUE_NULL, attachment};
    ROOT_SLOTS(&vm->heap, root, fields, COUNT_OF(fields));
    fields[3] = backtrace_capture(vm);
    return object_from(&vm->heap, TYPE_ERROR, fields, COUNT_OF(fields));
}

value error_raise_value(struct vm *vm, value exception) {
    if (!is_failure(exception)) {
        vm->result = exception;
        vm->signal = SIGNAL_RAISE;
    }
    return VALUE_FAILURE;
}

/* IRRITANT and ATTACHMENT may be VALUE_ABSENT. */
static value error_from_text(struct vm *vm, enum error_kind kind, value irritant, value attachment,
                             const char *text) {
    ROOT(&vm->heap, attachment);
    char message[MESSAGE_MOST_BYTES + 64];
    const char *name = vm->primitive != NULL ? vm->primitive->name : "";
    (void)snprintf(message, sizeof message, "%s%s%s", name + (name[0] == '%'),
                   name[0] != '\0' ? ": " : "", text);
    value irritants =
        irritant == VALUE_ABSENT ? VALUE_NULL : pair_new(&vm->heap, irritant, VALUE_NULL);
    ROOT(&vm->heap, irritants);
    value string = string_from_c(&vm->heap, message);
    return attachment == VALUE_ABSENT ? error_new(vm, kind, string, irritants)
                                      : error_with(vm, kind, string, irritants, attachment);
}

value error_raise(struct vm *vm, enum error_kind kind, value irritant, const char *format, ...) {
    char text[MESSAGE_MOST_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return error_raise_value(vm, error_from_text(vm, kind, irritant, VALUE_ABSENT, text));
}

/* The arguments of the running primitive if it has two, or else NULL. */
static const value *two_arguments(const struct vm *vm) {
    if (vm->primitive == NULL || vm->fiber == NULL)
        return NULL;
    if (vm->instruction == NULL)
        return is_primitive(vm->frame[0]) && vm->argument_count == 2 ? vm->frame + 1 : NULL;
    struct instruction instruction;
    instruction_decode(vm->instruction, &instruction);
    const char *letters = instruction.row->operands;
    return strcspn(letters + (letters[0] == 'W'), "J") == 2 ? vm->operands : NULL;
}

value error_expected(struct vm *vm, const char *what, value culprit) {
    const value *args = top_level_follows_mit(vm) ? two_arguments(vm) : NULL;
    if (args == NULL)
        return error_raise(vm, ERROR_GENERAL, culprit, "expected %s, but got", what);
    char text[MESSAGE_MOST_BYTES];
    (void)snprintf(text, sizeof text, "expected %s, but got", what);
    ROOT(&vm->heap, culprit);
    value both = object_from(&vm->heap, TYPE_VECTOR, (value[]){args[0], args[1]}, 2);
    return is_failure(both)
               ? both
               : error_raise_value(vm, error_from_text(vm, ERROR_GENERAL, culprit, both, text));
}

value error_wrong_count(struct vm *vm, value procedure, const char *what, size_t count) {
    char text[MESSAGE_MOST_BYTES];
    const char *name = procedure_name(procedure);
    (void)snprintf(text, sizeof text, "%.200s: expected %s, but got %zu",
                   name != NULL ? name : "lambda", what, count);
    vm->primitive = NULL;
    value attachment = top_level_follows_mit(vm) ? procedure : VALUE_ABSENT;
    return error_raise_value(vm,
                             error_from_text(vm, ERROR_GENERAL, VALUE_ABSENT, attachment, text));
}

value error_bad_index(struct vm *vm, value index, size_t low, size_t limit) {
    if (low >= limit)
        return error_raise(vm, ERROR_GENERAL, index, "no index is in range, but got");
    return error_raise(vm, ERROR_GENERAL, index, "expected an index from %zu to %zu, but got", low,
                       limit - 1);
}

value error_immutable(struct vm *vm, value object) {
    return error_raise(vm, ERROR_GENERAL, object, "cannot change the literal or immutable %s",
                       object_layouts[object_type(object)].name);
}

value error_denied(struct vm *vm, enum capability needed) {
    const char *what = "the environment or the working directory";
    if (needed & (CAP_FILE_READ | CAP_FILE_WRITE))
        what = "files";
    else if (needed & CAP_NET)
        what = "the network";
    else if (needed & CAP_ISOLATES)
        what = "isolates";
    return error_raise(vm, ERROR_PERMISSION, VALUE_ABSENT,
                       "permission denied: this sandbox has no access to %s", what);
}

value error_out_of_memory(struct vm *vm) {
    bool was_urgent = vm->heap.urgent;
    vm->heap.urgent = true;
    value error =
        error_from_text(vm, ERROR_OUT_OF_MEMORY, VALUE_ABSENT, VALUE_ABSENT, "out of memory");
    vm->heap.urgent = was_urgent;
    return is_failure(error) ? vm_hook(vm, HOOK_OUT_OF_MEMORY) : error;
}
