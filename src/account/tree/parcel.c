#include "account/tree/parcel.h"

#include "gc/lane.h"
#include "system/size.h"

static value new_parcel(struct accounts *accounts, enum type type, struct custodian *sender) {
    size_t length = object_length_for(type, sizeof(struct parcel));
    value object = heap_allocate_pinned(accounts->heap, type, length);
    if (is_failure(object))
        return object;
    struct parcel *parcel = as_parcel(object);
    parcel->items = (struct fifo){VALUE_NULL, VALUE_NULL};
    parcel->next = parcel->last = VALUE_FALSE;
    parcel->sender = sender;
    const struct link *last = sender->parcels.previous; /* only its owner has anything to save */
    saved_list_append(accounts->heap,
                      last == &sender->parcels ? (void *)sender : parcel_of_link(last),
                      &sender->parcels, &parcel->link);
    heap_pin_root(accounts->heap, object, true);
    return object;
}

value parcel_new(struct accounts *accounts) {
    return new_parcel(accounts, TYPE_PARCEL, accounts->running->sandbox);
}

value parcel_new_lasting(struct accounts *accounts, struct custodian *sender, value content) {
    ROOT(accounts->heap, content);
    value object = new_parcel(accounts, TYPE_LASTING_PARCEL, sender);
    if (!is_failure(object))
        as_parcel(object)->items.first = content;
    return object;
}

void parcel_release(struct heap *heap, struct parcel *parcel) {
    saved_list_remove(heap, parcel, &parcel->link);
    parcel->sender = NULL;
    heap_unpin_root(heap, object_value(parcel));
}

static bool withdraw(struct heap *heap, struct parcel *parcel) {
    bool was_full = parcel->items.first != VALUE_NULL;
    heap_store(heap, object_value(parcel), &parcel->items.first, VALUE_NULL);
    heap_store(heap, object_value(parcel), &parcel->items.last, VALUE_NULL);
    return was_full;
}

bool parcel_pass_up(struct accounts *accounts, struct custodian *sender, size_t *work) {
    LIST_EACH (link, &sender->parcels) {
        if (*work == 0)
            return false;
        *work = size_sub_saturating(*work, CUSTODIAN_CLOSING_WORK);
        struct parcel *parcel = parcel_of_link(link);
        if (parcel_is_lasting(parcel)) {
            parcel_release(accounts->heap, parcel);
            continue;
        }
        if (shutdown_is_by_limit(sender->cause))
            withdraw(accounts->heap, parcel);
        parcel->sender = sender->parent != NULL ? sender->parent->sandbox : NULL;
        saved_list_remove(accounts->heap, parcel, link);
        saved_list_append(
            accounts->heap, NULL,
            parcel->sender != NULL ? &parcel->sender->parcels : &accounts->orphans.parcels, link);
    }
    return true;
}

bool parcel_withdraw_orphans(struct accounts *accounts) {
    bool has_withdrawn = false;
    SNAPSHOT(accounts->heap);
    SEEN_EACH (link, accounts->heap, &accounts->orphans.parcels)
        if (parcel_of_link(link)->sender == NULL)
            has_withdrawn |= withdraw(accounts->heap, parcel_of_link(link));
    return has_withdrawn;
}
