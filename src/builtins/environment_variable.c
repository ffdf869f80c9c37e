/* environment_variable.c: the process's environment, which Tally only reads. */
#include "vm/error.h"

#include <stdlib.h>
#include <unistd.h>

#define MOST_NAME_LENGTH (4 * VM_PIECE_WORK)

PRIMITIVE(prim_get_environment_variable, "get-environment-variable", ARITY(1, 1), CAP_ENVIRONMENT,
          "(get-environment-variable name) The value of that environment variable, or #f.") {
    EXPECT(has_type(args[0], TYPE_STRING), "a string", args[0]);
    if (string_length(args[0]) > MOST_NAME_LENGTH)
        return VALUE_FALSE;
    vm_count_work(vm, string_length(args[0]));
    value text = string_to_pinned_utf8(&vm->heap, args[0]);
    if (is_failure(text))
        return text;
    const char *name = (const char *)as_bytevector(text)->bytes;
    bool is_name = strcspn(name, "=") + 1 == object_length(text);
    const char *found = is_name ? getenv(name) : NULL;
    return found != NULL ? string_from_c(&vm->heap, found) : VALUE_FALSE;
}

/* ENTRY is NAME=VALUE. */
static value variable_pair(struct heap *heap, const char *entry) {
    size_t name_bytes = strcspn(entry, "=");
    value name = string_from_utf8(heap, entry, name_bytes);
    if (is_failure(name))
        return name;
    ROOT(heap, name);
    value content = string_from_c(heap, entry + name_bytes + (entry[name_bytes] == '='));
    return pair_new(heap, name, content);
}

PRIMITIVE(prim_get_environment_variables, "get-environment-variables", ARITY(0, 0), CAP_ENVIRONMENT,
          "(get-environment-variables) A list of the environment's (name . value) pairs.") {
    size_t entries = 0;
    while (environ != NULL && environ[entries] != NULL)
        entries++;
    value list = VALUE_NULL;
    ROOT(&vm->heap, list);
    while (entries > 0 && !is_failure(list)) {
        vm_count_work(vm, strlen(environ[--entries]));
        value pair = variable_pair(&vm->heap, environ[entries]);
        list = pair_new(&vm->heap, pair, list);
    }
    return list;
}
