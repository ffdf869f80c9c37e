/* foreign.c: the host's pointers as values. Each is pinned, and counts as its declared size, so
 * the collector, the accounts and the limits need know no more about it. */
#include "api/api.h"

#include <stdio.h>

#define FIRST_FOREIGN_TYPE_BYTES (offsetof(tally_foreign_type, finalize) + sizeof(void (*)(void)))

struct foreign {
    value header;
    const tally_foreign_type *type;
    void *pointer; /* NULL until the host has handed it over */
    size_t declared_bytes;
};

static struct foreign *as_foreign(value v) {
    return (struct foreign *)(v - TAG_OBJECT);
}

const char *foreign_type_name(value foreign) {
    return as_foreign(foreign)->type->name;
}

static void finalize(struct heap *heap, value object) {
    const struct foreign *foreign = as_foreign(object);
    tally_vm *vm = api_of(vm_of_heap(heap));
    vm->restricted_calls++;
    if (foreign->pointer != NULL && foreign->type->finalize != NULL)
        foreign->type->finalize(foreign->pointer);
    vm->restricted_calls--;
}

static bool check_type(tally_vm *vm, const tally_foreign_type *type) {
    if (type != NULL && type->size >= FIRST_FOREIGN_TYPE_BYTES && type->size <= sizeof *type &&
        type->name != NULL)
        return true;
    api_misuse(vm, "the type did not start as TALLY_FOREIGN_TYPE, with a name");
    return false;
}

static bool declare(tally_vm *vm, value object, size_t bytes) {
    ROOT(api_heap(vm), object);
    if (!heap_declare_bytes(api_heap(vm), object, as_foreign(object)->declared_bytes, bytes)) {
        api_refused(vm);
        return false;
    }
    as_foreign(object)->declared_bytes = bytes;
    return true;
}

tally_value tally_foreign(tally_vm *vm, const tally_foreign_type *type, void *pointer,
                          size_t bytes) {
    CLAIM(vm);
    if (!api_is_usable(vm) || !check_type(vm, type))
        return tally_none();
    if (pointer == NULL)
        return api_misuse(vm, "the pointer is NULL");
    struct heap *heap = api_heap(vm);
    heap_set_finalizer(heap, TYPE_FOREIGN, finalize);
    value object = heap_allocate_pinned(heap, TYPE_FOREIGN,
                                        object_length_for(TYPE_FOREIGN, sizeof(struct foreign)));
    if (is_failure(object))
        return api_give(vm, object);
    as_foreign(object)->type = type;
    tally_value handle = declare(vm, object, bytes) ? api_give(vm, object) : tally_none();
    if (!tally_is_none(handle))
        as_foreign(object)->pointer = pointer;
    return handle;
}

void *tally_get_foreign(tally_vm *vm, tally_value x, const tally_foreign_type *type) {
    CLAIM(vm);
    value v = api_take(vm, x);
    if (has_type(v, TYPE_FOREIGN) && as_foreign(v)->type == type)
        return as_foreign(v)->pointer;
    if (!is_failure(v) && check_type(vm, type)) {
        char expected[128];
        snprintf(expected, sizeof expected, "%s %.100s", api_article(type->name), type->name);
        api_wrong_type(vm, expected, v);
    }
    return NULL;
}

bool tally_resize_foreign(tally_vm *vm, tally_value x, size_t bytes) {
    CLAIM(vm);
    value v = api_take(vm, x);
    return has_type(v, TYPE_FOREIGN) ? declare(vm, v, bytes)
                                     : api_wrong_type(vm, "a foreign object", v);
}
