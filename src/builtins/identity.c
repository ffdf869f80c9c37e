#include "builtins/identity.h"

#include "vm/parameter.h"
#include "vm/table.h"

/* SANDBOX, or the root if that is NULL. */
static struct custodian *or_root(const struct vm *vm, struct custodian *sandbox) {
    return sandbox != NULL ? sandbox : vm->accounts.root;
}

static value new_numbering(struct vm *vm, struct custodian *owner) {
    value table = table_new(&vm->heap, TABLE_WEAK_EQ);
    ROOT(&vm->heap, table);
    value box = is_failure(table) ? table : custodian_new(&vm->accounts, owner);
    if (is_failure(box))
        return box;
    as_custodian(box)->guest.role = ROLE_LASTING_CHARGED_BOX;
    /* Each depth of sandbox counts from a place of its own, so as not to repeat its hosts' numbers.
     */
    for (const struct custodian *at = owner->sandbox; at != NULL; at = at->parent->sandbox)
        as_custodian(box)->guest.identity_count += (uint64_t)1 << 48;
    heap_store(&vm->heap, box, &as_custodian(box)->guest_values.content, table);
    heap_store(&vm->heap, object_value(owner), &owner->guest_values.identities, box);
    return box;
}

value identity_numbering(struct vm *vm) {
    value borrowed = parameter_value(vm, vm_hook(vm, HOOK_BORROWED_NUMBERING));
    if (borrowed != VALUE_FALSE)
        return borrowed;
    struct custodian *owner = or_root(vm, vm->accounts.running->sandbox);
    return owner->guest_values.identities != VALUE_FALSE ? owner->guest_values.identities
                                                         : new_numbering(vm, owner);
}

value identity_numbering_of(struct vm *vm, const value *table) {
    if (as_table(*table)->numbering != VALUE_FALSE)
        return as_table(*table)->numbering;
    value numbering = identity_numbering(vm);
    if (!is_failure(numbering) && !object_is_immutable(*table))
        heap_store(&vm->heap, *table, &as_table(*table)->numbering, numbering);
    return numbering;
}

static value look_up(struct heap *heap, value numbering, value object) {
    return numbering != VALUE_FALSE
               ? table_get(heap, as_custodian(numbering)->guest_values.content, object)
               : VALUE_ABSENT;
}

/* What the nearest host that has numbered OBJECT gave it, or else the next of BOX's own series. */
static value choose_number(struct vm *vm, struct custodian *box, value object) {
    for (const struct custodian *owner = box->parent; owner != NULL && owner->parent != NULL;) {
        owner = or_root(vm, owner->parent->sandbox);
        value number = look_up(&vm->heap, owner->guest_values.identities, object);
        if (number != VALUE_ABSENT)
            return number;
    }
    return fixnum_of((int64_t)++box->guest.identity_count);
}

/* A plain custodian of the host's pays for its entry by keeping a duplicate. */
static bool charge_for_number(struct vm *vm, const value *object, value number) {
    struct custodian *payer = vm->accounts.running;
    if (payer->guest_values.identities == VALUE_FALSE) {
        value table = table_new(&vm->heap, TABLE_WEAK_EQ);
        if (is_failure(table))
            return false;
        heap_store(&vm->heap, object_value(payer), &payer->guest_values.identities, table);
    }
    return !is_failure(table_set(&vm->heap, payer->guest_values.identities, *object, number));
}

value identity_number(struct vm *vm, value numbering, value object) {
    struct heap *heap = &vm->heap;
    if (heap->image != NULL && heap_in_image(heap, object))
        return fixnum_of(-(int64_t)((const value *)value_address(object) - heap->image->words));
    ROOT(heap, object);
    if (numbering == VALUE_FALSE && is_failure(numbering = identity_numbering(vm)))
        return numbering;
    value number = look_up(heap, numbering, object);
    if (number != VALUE_ABSENT)
        return number;
    ROOT(heap, numbering);
    number = choose_number(vm, as_custodian(numbering), object);
    const struct custodian *running = vm->accounts.running;
    bool is_plain = running->sandbox == NULL && running != vm->accounts.root;
    if (is_plain && !charge_for_number(vm, &object, number))
        return VALUE_FAILURE;
    /* The host's table grows with all such custodians' entries, which must not break one's limit.
     */
    bool was_urgent = heap->urgent;
    heap->urgent |= is_plain;
    value outcome = table_set(heap, as_custodian(numbering)->guest_values.content, object, number);
    heap->urgent = was_urgent;
    return is_failure(outcome) ? outcome : number;
}
