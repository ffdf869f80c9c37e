#include "builtins/identity.h"

#include "vm/table.h"

/* CUSTODIAN is the running one or above it, and so is alive. */
static bool record_number(struct heap *heap, struct custodian *custodian, const value *object,
                          value number) {
    if (custodian->guest_values.identities == VALUE_FALSE) {
        value table = table_new(heap, TABLE_WEAK_EQ);
        if (is_failure(table))
            return false;
        heap_store(heap, object_value(custodian), &custodian->guest_values.identities, table);
    }
    return !is_failure(table_set(heap, custodian->guest_values.identities, *object, number));
}

/* Every sandbox around the running custodian pays, since the object may outlive an inner one. */
static bool charge_for_number(struct vm *vm, const value *object, value number) {
    struct custodian *running = vm->accounts.running;
    struct custodian *payer = running->sandbox != NULL ? running->sandbox : running;
    for (; payer != NULL && payer != vm->accounts.root; payer = payer->parent->sandbox)
        if (!record_number(&vm->heap, payer, object, number))
            return false;
    return true;
}

value identity_number(struct vm *vm, value object) {
    struct heap *heap = &vm->heap;
    /* All sandboxes share the image, so none of them may number its objects for the others. */
    if (heap->image != NULL && heap_in_image(heap, object))
        return fixnum_of(-(int64_t)((const value *)value_address(object) - heap->image->words));
    struct custodian *root = vm->accounts.root, *sandbox = vm->accounts.running->sandbox;
    value number = root->guest_values.identities == VALUE_FALSE
                       ? VALUE_ABSENT
                       : table_get(heap, root->guest_values.identities, object);
    if (number != VALUE_ABSENT)
        return number;
    ROOT(heap, object);
    number = fixnum_of((int64_t)++(sandbox != NULL ? sandbox : root)->guest.identity_count);
    if (!charge_for_number(vm, &object, number))
        return VALUE_FAILURE;
    /* The root's table grows with everyone's entries, which must not break one payer's limit. */
    bool was_urgent = heap->urgent;
    heap->urgent |= vm->accounts.running != root;
    bool is_recorded = record_number(heap, root, &object, number);
    heap->urgent = was_urgent;
    return is_recorded ? number : VALUE_FAILURE;
}
