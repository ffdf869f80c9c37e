#include "account/tree/parcel.h"

value parcel_new(struct accounts *accounts) {
    size_t length = object_length_for(TYPE_PARCEL, sizeof(struct parcel));
    value object = heap_allocate_pinned(accounts->heap, TYPE_PARCEL, length);
    if (is_failure(object))
        return object;
    struct parcel *parcel = as_parcel(object);
    parcel->items = (struct fifo){VALUE_NULL, VALUE_NULL};
    parcel->next = parcel->last = VALUE_FALSE;
    parcel->sender = accounts->running->sandbox;
    list_append(&parcel->sender->parcels, &parcel->link);
    heap_pin_root(object, true);
    return object;
}

void parcel_release(struct parcel *parcel) {
    list_remove(&parcel->link);
    parcel->sender = NULL;
    heap_unpin_root(object_value(parcel));
}

static bool withdraw(struct parcel *parcel) {
    bool was_full = parcel->items.first != VALUE_NULL;
    parcel->items = (struct fifo){VALUE_NULL, VALUE_NULL};
    return was_full;
}

bool parcel_pass_up(struct accounts *accounts, struct custodian *sender, size_t *work) {
    LIST_EACH (link, &sender->parcels) {
        if (*work == 0)
            return false;
        --*work;
        struct parcel *parcel = parcel_of_link(link);
        if (shutdown_is_by_limit(sender->cause))
            withdraw(parcel);
        parcel->sender = sender->parent != NULL ? sender->parent->sandbox : NULL;
        list_remove(link);
        list_append(parcel->sender != NULL ? &parcel->sender->parcels : &accounts->orphans.parcels,
                    link);
    }
    return true;
}

bool parcel_withdraw_orphans(struct accounts *accounts) {
    bool has_withdrawn = false;
    LIST_EACH (link, &accounts->orphans.parcels)
        has_withdrawn |= withdraw(parcel_of_link(link));
    return has_withdrawn;
}
