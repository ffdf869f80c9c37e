#include "isolate/external_charge.h"

#include "gc/sizing.h"
#include "gc/snapshot.h"
#include "isolate/channel_core.h"
#include "isolate/lease.h"
#include "isolate/state.h"

/* An external account is charged a little ahead, so that a steady flow of messages asks no limit.
 */
#define ADVANCE_BYTES 2048

static void close_charge(struct accounts *accounts, struct resource *resource);

/* Those that are left are counted only as far as a piece of work. */
static size_t shed_cores(struct accounts *accounts, struct resource *resource, size_t *work) {
    (void)accounts;
    struct external_charge *charge = CONTAINER_OF(resource, struct external_charge, resource);
    size_t left = 0;
    LIST_EACH (deed, &charge->cores) {
        if (*work > 0) {
            --*work;
            channel_core_disown(deed, charge->external, true);
        } else if (++left == VM_PIECE_WORK) {
            break;
        }
    }
    return left;
}

/* These differ only in address. A custodian's own external charge comes first among its resources.
 */
static const struct resource_kind own_kind = {.close = close_charge, .shed = shed_cores};
static const struct resource_kind other_kind = {.close = close_charge, .shed = shed_cores};

static void drop(struct vm *vm, struct external_charge *charge) {
    external_charge_restate(vm, charge, 0);
    custodian_remove_resource(&vm->accounts, &charge->resource);
    list_remove(&charge->link);
    external_account_release(charge->external);
    charge->external = NULL;
}

static void close_charge(struct accounts *accounts, struct resource *resource) {
    struct vm *vm = vm_of_accounts(accounts);
    struct external_charge *charge = CONTAINER_OF(resource, struct external_charge, resource);
    shed_cores(accounts, resource, &(size_t){SIZE_MAX});
    if (charge->heir == NULL) {
        external_charge_vacate(vm, charge);
        drop(vm, charge);
        LIST_EACH (link, &vm->isolates->leases)
            if (lease_of_link(link)->charge == charge)
                lease_of_link(link)->charge = &vm->isolates->no_charge;
        return;
    }
    custodian_add_resource(accounts, charge->heir, resource, &other_kind, resource->object);
    if (charge->heir->sandbox == NULL)
        external_charge_vacate(vm, charge);
    charge->heir = charge->heir->parent;
}

static struct external_charge *make(struct vm *vm, struct custodian *custodian,
                                    const struct resource_kind *kind) {
    value kept = object_value(custodian);
    ROOT(&vm->heap, kept);
    value object = heap_allocate_pinned(
        &vm->heap, TYPE_EXTERNAL_CHARGE,
        object_length_for(TYPE_EXTERNAL_CHARGE, sizeof(struct external_charge)));
    struct external_account *external = is_failure(object) || custodian->is_shut_down
                                            ? NULL
                                            : external_account_new(lease_child_account(vm));
    if (external == NULL)
        return NULL;
    struct external_charge *charge = value_address(object);
    charge->external = external;
    charge->heir = custodian->parent;
    list_init(&charge->cores);
    list_append(&vm->isolates->charges, &charge->link);
    custodian_add_resource(&vm->accounts, custodian, &charge->resource, kind, object);
    return charge;
}

struct external_charge *external_charge_new(struct vm *vm, struct custodian *custodian) {
    return make(vm, custodian, &other_kind);
}

struct external_charge *external_charge_of(struct vm *vm, struct custodian *custodian) {
    struct link *first = custodian->resources.next;
    if (!list_is_empty(&custodian->resources) &&
        CONTAINER_OF(first, struct resource, link)->kind == &own_kind)
        return CONTAINER_OF(first, struct external_charge, resource.link);
    struct external_charge *charge = make(vm, custodian, &own_kind);
    if (charge != NULL) {
        saved_list_remove(&vm->heap, custodian, &charge->resource.link);
        saved_list_append(&vm->heap, custodian, custodian->resources.next, &charge->resource.link);
    }
    return charge;
}

struct external_account *external_charge_add(struct vm *vm, size_t bytes) {
    struct external_charge *charge = external_charge_of(vm, vm->accounts.running);
    if (charge == NULL)
        return NULL;
    struct external_account *external = external_account_retain(charge->external);
    if (external->bytes + bytes > charge->bytes) {
        external_charge_restate(vm, charge, external->bytes);
        if (!heap_reserve_scratch(&vm->heap, bytes)) {
            external_account_release(external);
            return NULL;
        }
        heap_release_scratch(&vm->heap, bytes);
        external_charge_restate(vm, charge, external->bytes + bytes + ADVANCE_BYTES);
    }
    external_account_add(external, bytes);
    return external;
}

void external_charge_restate(struct vm *vm, struct external_charge *charge, size_t bytes) {
    NO_COLLECTION(&vm->heap);
    if (bytes == charge->bytes)
        return;
    if (charge->is_occupied)
        sizing_discount(&vm->heap, charge->bytes, bytes);
    remote_restate(&vm->accounts, &charge->resource, charge->bytes, bytes);
    charge->bytes = bytes;
}

void external_charge_vacate(struct vm *vm, struct external_charge *charge) {
    NO_COLLECTION(&vm->heap);
    if (!charge->is_occupied)
        return;
    external_charge_restate(vm, charge, 0);
    charge->is_occupied = false;
    external_charge_restate(vm, charge, charge->external->bytes);
}

size_t external_charges_refresh(struct vm *vm, const struct custodian *top) {
    NO_COLLECTION(&vm->heap);
    size_t saved = 0;
    LIST_EACH (link, &vm->isolates->charges) {
        struct external_charge *charge = CONTAINER_OF(link, struct external_charge, link);
        LIST_EACH (deed, &charge->cores)
            channel_core_disown(deed, charge->external, false);
        if (charge->is_occupied)
            continue;
        bool is_needed = charge->external->references > 1 || !list_is_empty(&charge->cores);
        size_t bytes = charge->external->bytes;
        if (bytes < charge->bytes && top != NULL &&
            custodian_contains(top, charge->resource.custodian))
            saved += charge->bytes - bytes;
        external_charge_restate(vm, charge, bytes);
        if (!is_needed)
            drop(vm, charge);
    }
    return saved;
}
