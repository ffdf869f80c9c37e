/* persistent.c: the handles that outlast scopes. */
#include "api/api.h"

#include "account/limit/handover.h"
#include "vm/procedure.h"

#include <stdio.h>
#include <stdlib.h>

static const struct persistent_kind unique_kind = {PERSISTENT_RESOURCE,
                                                   .leak_name = "a unique handle"};
static const struct persistent_kind counted_kind = {PERSISTENT_RESOURCE,
                                                    .leak_name = "a counted handle"};

/* A handle that was still held when the VM began to close. */
struct suspect {
    uint32_t generation, references;
    char description[256];
};

static bool reserve_entry(struct handles *handles) {
    if (handles->first_free != 0 || handles->entry_count < handles->entry_capacity)
        return true;
    size_t capacity = 2 * (size_t)handles->entry_capacity + 16;
    struct persistent_entry *entries =
        capacity < HANDLE_PERSISTENT ? realloc(handles->entries, capacity * sizeof *entries) : NULL;
    if (entries == NULL)
        return false;
    handles->entries = entries;
    handles->entry_capacity = (uint32_t)capacity;
    return true;
}

static uint32_t add_entry(struct handles *handles, struct persistent_handle *persistent) {
    uint32_t index = handles->first_free != 0 ? handles->first_free - 1 : handles->entry_count++;
    if (handles->first_free != 0)
        handles->first_free = handles->entries[index].next_free;
    handles->entries[index] = (struct persistent_entry){persistent, ++handles->generation, 0};
    return index;
}

/* Between runs OWNER allocates it, so that its limits apply at once. In a run that would count the
 * running thread's stack as OWNER's, so the caller does, and hands it over. */
static value allocate_for(tally_vm *vm, struct custodian *owner, size_t bytes) {
    struct accounts *accounts = api_accounts(vm);
    struct custodian *running = accounts->running;
    if (!api_is_running(vm))
        accounts_set_running(accounts, owner);
    value object = heap_allocate_pinned(api_heap(vm), TYPE_PERSISTENT_HANDLE,
                                        object_length_for(TYPE_PERSISTENT_HANDLE, bytes));
    accounts_set_running(accounts, running);
    if (api_is_running(vm) && !is_failure(object))
        handover_bytes(accounts, running, owner, bytes);
    return object;
}

/* OBJECT is what an allocation has just returned. Sets the error if not. */
static bool can_persist(tally_vm *vm, struct custodian *owner, value object) {
    if (!is_failure(object) && !custodian_is_doomed(owner) && reserve_entry(&vm->handles))
        return true;
    if (api_check_custodian(vm, owner))
        api_refused(vm);
    api_settle(vm);
    return false;
}

static struct persistent_handle *
start_persistent(tally_vm *vm, struct persistent_handle *persistent, struct custodian *owner,
                 const struct persistent_kind *kind, value content, value object) {
    persistent->content = content;
    persistent->kind = kind;
    persistent->owner = owner;
    persistent->index = add_entry(&vm->handles, persistent);
    persistent->references = 0;
    custodian_add_resource(api_accounts(vm), owner, &persistent->resource, &kind->resource, object);
    return persistent;
}

struct persistent_handle *persistent_new(tally_vm *vm, struct custodian *owner,
                                         const struct persistent_kind *kind, value content,
                                         size_t tail_bytes) {
    value held[] = {content, object_value(owner)};
    ROOT_SLOTS(api_heap(vm), root, held, COUNT_OF(held));
    if (!api_check_custodian(vm, owner))
        return NULL;
    value object = !is_failure(content) && tail_bytes <= OBJECT_MAX_LENGTH
                       ? allocate_for(vm, owner, sizeof(struct persistent_handle) + tail_bytes)
                       : VALUE_FAILURE;
    if (!can_persist(vm, owner, object))
        return NULL;
    return start_persistent(vm, value_address(object), owner, kind, held[0], object);
}

struct persistent_handle *persistent_new_lent(tally_vm *vm, const struct persistent_kind *kind,
                                              size_t bytes, bool is_zeroed) {
    _Static_assert(sizeof(struct persistent_handle) <= HEAP_PREFACE_BYTES,
                   "a hold fits in a preface");
    struct custodian *root = api_accounts(vm)->root;
    if (!api_check_custodian(vm, root))
        return NULL;
    value lent = heap_allocate_lent(api_heap(vm), bytes, is_zeroed);
    if (!can_persist(vm, root, lent)) {
        if (!is_failure(lent))
            heap_end_loan(api_heap(vm), lent);
        return NULL;
    }
    return start_persistent(vm, heap_preface(lent), root, kind, lent, lent);
}

tally_value persistent_to_value(const tally_vm *vm, const struct persistent_handle *persistent) {
    if (persistent == NULL)
        return tally_none();
    return (tally_value){vm->handles.id, persistent->index | HANDLE_PERSISTENT,
                         vm->handles.entries[persistent->index].generation};
}

struct persistent_handle *persistent_find(const tally_vm *vm, tally_value handle) {
    const struct handles *handles = &vm->handles;
    uint32_t index = handle.index ^ HANDLE_PERSISTENT;
    bool is_good = handle.vm == handles->id && index < handles->entry_count &&
                   handles->entries[index].generation == handle.generation;
    return is_good ? handles->entries[index].persistent : NULL;
}

void persistent_detach(tally_vm *vm, struct persistent_handle *persistent) {
    struct handles *handles = &vm->handles;
    handles->entries[persistent->index] =
        (struct persistent_entry){.next_free = handles->first_free};
    handles->first_free = persistent->index + 1;
    custodian_remove_resource(api_accounts(vm), &persistent->resource);
}

static void end_persistent(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    persistent_detach(vm, persistent);
    if (persistent->kind->end != NULL) {
        vm->restricted_calls++;
        persistent->kind->end(vm, persistent, reason);
        vm->restricted_calls--;
    }
    if (!persistent->kind->resource.is_lent)
        heap_store(api_heap(vm), object_value(persistent), &persistent->content, VALUE_VOID);
}

void persistent_release(tally_vm *vm, struct persistent_handle *persistent) {
    end_persistent(vm, persistent, NULL);
}

void persistent_close(struct accounts *accounts, struct resource *resource) {
    struct persistent_handle *persistent =
        CONTAINER_OF(resource, struct persistent_handle, resource);
    end_persistent(api_of(vm_of_accounts(accounts)), persistent,
                   shutdown_reason_name(custodian_reason(persistent->owner)));
}

static struct persistent_handle *keep(tally_vm *vm, struct custodian *owner,
                                      const struct persistent_kind *kind, tally_value x) {
    value v = api_take(vm, x);
    if (is_failure(v))
        return NULL;
    struct accounts *accounts = api_accounts(vm);
    struct persistent_handle *persistent =
        persistent_new(vm, owner != NULL ? owner : accounts->root, kind, v, 0);
    if (persistent != NULL) {
        handover(accounts, accounts->running, accounts->root, persistent->content);
        handover(accounts, accounts->root, persistent->owner, persistent->content);
    }
    return persistent;
}

tally_value tally_keep(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    return persistent_to_value(vm, keep(vm, NULL, &unique_kind, x));
}

tally_value tally_keep_for(tally_vm *vm, tally_value custodian, tally_value x) {
    CLAIM(vm);
    struct custodian *owner = api_take_custodian(vm, custodian);
    return owner != NULL ? persistent_to_value(vm, keep(vm, owner, &unique_kind, x)) : tally_none();
}

tally_value tally_move(tally_vm *vm, tally_value unique) {
    CLAIM(vm);
    if (is_failure(api_take(vm, unique)))
        return tally_none();
    const struct persistent_handle *persistent = persistent_find(vm, unique);
    if (persistent == NULL || persistent->kind == &counted_kind)
        return api_misuse(vm, "only a unique handle can be moved");
    vm->handles.entries[persistent->index].generation = ++vm->handles.generation;
    return persistent_to_value(vm, persistent);
}

tally_value tally_retain(tally_vm *vm, tally_value x) {
    CLAIM(vm);
    struct persistent_handle *persistent = api_is_usable(vm) ? persistent_find(vm, x) : NULL;
    if (persistent == NULL || persistent->kind != &counted_kind)
        persistent = keep(vm, NULL, &counted_kind, x);
    if (persistent != NULL && persistent->references == UINT32_MAX)
        return api_misuse(vm, "the handle's count is at its greatest");
    if (persistent != NULL)
        persistent->references++;
    return persistent_to_value(vm, persistent);
}

/* The shutdown may have reached HANDLE before the callback that owns it. False if it is not
 * persistent. */
static bool acquit(struct handles *handles, tally_value handle) {
    uint32_t index = handle.index ^ HANDLE_PERSISTENT;
    if (handle.vm != handles->id || index >= handles->entry_count)
        return false;
    struct suspect *suspect = handles->suspects != NULL ? &handles->suspects[index] : NULL;
    if (suspect != NULL && suspect->generation == handle.generation && suspect->references != 0)
        suspect->references--;
    return true;
}

bool tally_release(tally_vm *vm, tally_value handle) {
    CLAIM(vm);
    if (vm == NULL || tally_is_none(handle))
        return vm != NULL;
    struct persistent_handle *persistent = persistent_find(vm, handle);
    if (vm->handles.is_closing && acquit(&vm->handles, handle) && persistent == NULL)
        return true;
    if (persistent == NULL) {
        if (!is_failure(api_take(vm, handle)))
            api_misuse(vm, "a scoped handle is released by closing its scope");
        return false;
    }
    if (persistent->references > 1)
        persistent->references--;
    else
        persistent_release(vm, persistent);
    return true;
}

bool tally_on_leak(tally_vm *vm, void (*report)(void *data, const char *description), void *data) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return false;
    vm->handles.report_leak = report;
    vm->handles.leak_data = data;
    return true;
}

static void suspect_persistent(struct suspect *suspect, const struct persistent_entry *entry) {
    const struct persistent_handle *persistent = entry->persistent;
    const char *name =
        is_procedure(persistent->content) ? procedure_name(persistent->content) : NULL;
    const char *type = api_type_name(persistent->content);
    snprintf(suspect->description, sizeof suspect->description, "%s to %s %s%s%.100s",
             persistent->kind->leak_name, api_article(type), type, name != NULL ? ", " : "",
             name != NULL ? name : "");
    for (char *at = suspect->description; *at != '\0'; at++)
        if (*at < ' ' || *at > '~')
            *at = '?'; /* a guest may have chosen the name */
    suspect->generation = entry->generation;
    suspect->references = persistent->references != 0 ? persistent->references : 1;
}

void handles_start_closing(tally_vm *vm) {
    struct handles *handles = &vm->handles;
    handles->is_closing = true;
    if (handles->report_leak == NULL)
        return;
    for (uint32_t i = 0; i < handles->top; i++)
        if (handles->slots[i] == VALUE_ABSENT)
            handles->report_leak(handles->leak_data, "a scope that was never closed");
    if (handles->entry_count != 0)
        handles->suspects = calloc(handles->entry_count, sizeof *handles->suspects);
    for (uint32_t i = 0; i < handles->entry_count && handles->suspects != NULL; i++) {
        const struct persistent_handle *persistent = handles->entries[i].persistent;
        if (persistent != NULL && persistent->kind->leak_name != NULL &&
            persistent->owner == api_accounts(vm)->root)
            suspect_persistent(&handles->suspects[i], &handles->entries[i]);
    }
}

void handles_report_leaks(const struct handles *handles) {
    for (uint32_t i = 0; i < handles->entry_count && handles->suspects != NULL; i++)
        if (handles->suspects[i].references != 0)
            handles->report_leak(handles->leak_data, handles->suspects[i].description);
}
