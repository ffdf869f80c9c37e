#include "io/lookup.h"

#include "io/descriptor.h"
#include "io/grant.h"
#include "io/resolver.h"
#include "io/state.h"
#include "vm/error.h"

#include <errno.h>

#define MOST_ADDRESSES 8
#define MOST_NAME_BYTES (LOOKUP_NAME_BYTES - 1)

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct lookup {
    value header;
    struct resource resource;
    struct link link;
    struct wait_queue waiters;
    struct vm *vm;
    struct query *query; /* NULL once it has ended */
    struct query_failure failure;
    uint16_t port_number;
    size_t count;
    union address addresses[MOST_ADDRESSES];
};

static void finish(struct lookup *lookup, struct query_failure failure) {
    lookup->query = NULL;
    lookup->failure = failure;
    list_remove(&lookup->link);
    custodian_remove_resource(&lookup->vm->accounts, &lookup->resource);
    wait_wake_all(lookup->vm, &lookup->waiters);
}

static void abandon(__attribute__((unused)) struct accounts *accounts, struct resource *resource) {
    struct lookup *lookup = CONTAINER_OF(resource, struct lookup, resource);
    resolver_cancel(lookup->query);
    finish(lookup, (struct query_failure){EAI_SYSTEM, ECANCELED});
}

static const struct resource_kind lookup_kind = {abandon, .is_handle = true};

void lookup_abandon_all(struct vm *vm) {
    LIST_EACH (at, &vm->io->lookups)
        abandon(&vm->accounts, &CONTAINER_OF(at, struct lookup, link)->resource);
}

static void on_answer(void *data, const struct addrinfo *answers, struct query_failure failure) {
    struct lookup *lookup = data;
    for (const struct addrinfo *at = answers; at != NULL; at = at->ai_next)
        if (lookup->count < MOST_ADDRESSES && at->ai_addrlen <= sizeof(union address))
            memcpy(&lookup->addresses[lookup->count++], at->ai_addr, at->ai_addrlen);
    finish(lookup, failure);
}

static void ask_resolver(struct vm *vm, struct lookup *lookup, const char *name,
                         struct custodian *owner) {
    uv_loop_t *loop = wait_loop(vm);
    const struct custodian *guest = custodian_guest(owner);
    int error = loop != NULL ? resolver_ask(loop, guest != NULL ? guest->number : 0, name,
                                            on_answer, lookup, &lookup->query)
                             : EMFILE;
    if (error != 0) {
        lookup->failure = (struct query_failure){EAI_SYSTEM, error};
        return;
    }
    lookup->vm = vm;
    list_append(&vm->io->lookups, &lookup->link);
    custodian_add_resource(&vm->accounts, owner, &lookup->resource, &lookup_kind,
                           object_value(lookup));
}

bool lookup_copy_name(value host, char name[LOOKUP_NAME_BYTES]) {
    size_t length = has_type(host, TYPE_STRING) ? string_length(host) : 0;
    if (length == 0 || length > MOST_NAME_BYTES ||
        string_to_utf8(host, 0, length, NULL) > MOST_NAME_BYTES)
        return false;
    size_t bytes = string_to_utf8(host, 0, length, name);
    name[bytes] = '\0';
    return strlen(name) == bytes;
}

static bool is_allowed(struct vm *vm, const char *name, uint16_t port_number) {
    return !grants_apply(vm) || grant_allows_address(vm, name, port_number);
}

value lookup_start(struct vm *vm, value host, uint16_t port_number) {
    char name[LOOKUP_NAME_BYTES] = "";
    EXPECT(host == VALUE_FALSE || lookup_copy_name(host, name), "a host name", host);
    bool takes_any_v6 = host == VALUE_FALSE && is_allowed(vm, "::", port_number);
    bool takes_any_v4 = host == VALUE_FALSE && is_allowed(vm, "0.0.0.0", port_number);
    if (!takes_any_v6 && !takes_any_v4 && !is_allowed(vm, name, port_number))
        return error_raise(vm, ERROR_PERMISSION, host != VALUE_FALSE ? host : VALUE_ABSENT,
                           "permission denied: this sandbox has no access to port %u of%s",
                           port_number, host != VALUE_FALSE ? "" : " every local address");
    size_t bytes = sizeof(struct lookup) + QUERY_BYTES + sizeof name;
    value object = heap_allocate_pinned(&vm->heap, TYPE_LOOKUP, bytes);
    struct custodian *owner = is_failure(object) ? NULL : descriptor_owner(vm);
    if (owner == NULL)
        return VALUE_FAILURE;
    struct lookup *lookup = value_address(object);
    union address *addresses = lookup->addresses;
    lookup->port_number = port_number;
    if (name[0] == '\0') {
        if (takes_any_v6)
            addresses[lookup->count++].any.sa_family = AF_INET6; /* which takes IPv4 too */
        if (takes_any_v4)
            addresses[lookup->count++].any.sa_family = AF_INET;
    } else if (uv_ip4_addr(name, 0, &addresses->v4) == 0 ||
               uv_ip6_addr(name, 0, &addresses->v6) == 0) {
        lookup->count = 1;
    } else {
        ask_resolver(vm, lookup, name, owner);
    }
    return object;
}

static value copy_address(struct heap *heap, union address address, uint16_t port_number) {
    bool is_v4 = address.any.sa_family == AF_INET;
    size_t bytes = is_v4 ? sizeof address.v4 : sizeof address.v6;
    *(is_v4 ? &address.v4.sin_port : &address.v6.sin6_port) = htons(port_number);
    value copy = object_new(heap, TYPE_BYTEVECTOR, bytes);
    if (!is_failure(copy))
        memcpy(as_bytevector(copy)->bytes, &address, bytes);
    return copy;
}

static value describe_failure(struct heap *heap, struct query_failure failure) {
    char cause[128];
    if (failure.status == EAI_SYSTEM)
        return string_from_c(heap, strerror_r(failure.error_number, cause, sizeof cause));
    return string_from_c(heap, gai_strerror(failure.status != 0 ? failure.status : EAI_NODATA));
}

value lookup_result(struct vm *vm, value object) {
    struct heap *heap = &vm->heap;
    struct lookup *lookup = value_address(object);
    if (lookup->query != NULL)
        return wait_on_system(vm, object, &lookup->waiters);
    if (lookup->count == 0)
        return describe_failure(heap, lookup->failure);
    value copies[MOST_ADDRESSES] = {0};
    ROOT_SLOTS(heap, root, copies, MOST_ADDRESSES);
    for (size_t i = 0; i < lookup->count; i++) {
        copies[i] = copy_address(heap, lookup->addresses[i], lookup->port_number);
        if (is_failure(copies[i]))
            return VALUE_FAILURE;
    }
    return list_from(heap, copies, lookup->count);
}
