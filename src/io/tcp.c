#include "io/tcp.h"

#include "io/port.h"

#include <errno.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static const struct sockaddr *socket_address(value address) {
    return (const struct sockaddr *)as_bytevector(address)->bytes;
}

static int bind_to(int number, value address) {
    return bind(number, socket_address(address), (socklen_t)object_length(address));
}

static void set_option(int number, int level, int option, int setting) {
    setsockopt(number, level, option, &setting, sizeof setting);
}

/* Closes NUMBER, unless it is negative, and describes ERROR. */
static value give_up(struct vm *vm, int number, int error) {
    char cause[128];
    if (number >= 0)
        close(number);
    return string_from_c(&vm->heap, strerror_r(error, cause, sizeof cause));
}

static void close_listener(struct accounts *accounts, struct resource *resource) {
    descriptor_detach(vm_of_accounts(accounts),
                      CONTAINER_OF(resource, struct descriptor_half, resource));
}

static const struct resource_kind listener_kind = {close_listener, .is_handle = true};

value tcp_listen(struct vm *vm, value address, int backlog, bool reuse) {
    ROOT(&vm->heap, address);
    size_t length = object_length_for(TYPE_LISTENER, sizeof(struct listener) + DESCRIPTOR_BYTES);
    value listener = heap_allocate_pinned(&vm->heap, TYPE_LISTENER, length);
    struct custodian *owner = is_failure(listener) ? NULL : descriptor_owner(vm);
    if (owner == NULL)
        return VALUE_FAILURE;
    vm_count_work(vm, SYSTEM_CALL_WORK);
    int family = socket_address(address)->sa_family;
    int number = socket(family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (number < 0)
        return give_up(vm, number, errno);
    set_option(number, SOL_SOCKET, SO_REUSEADDR, reuse);
    if (family == AF_INET6)
        set_option(number, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind_to(number, address) != 0 || listen(number, backlog) != 0)
        return give_up(vm, number, errno);
    struct descriptor *descriptor = descriptor_new(vm, number, MEDIUM_SOCKET);
    if (descriptor == NULL)
        return give_up(vm, number, ENOMEM);
    struct descriptor_half *half = &as_listener(listener)->half;
    descriptor_attach(descriptor, DIRECTION_IN, half);
    custodian_add_resource(&vm->accounts, owner, &half->resource, &listener_kind, listener);
    return listener;
}

/* Two closed ports, as values. They are made first, so that no socket is left without an owner. */
static value new_ports(struct vm *vm) {
    value ports[DIRECTIONS] = {VALUE_FALSE, VALUE_FALSE};
    ROOT_SLOTS(&vm->heap, root, ports, DIRECTIONS);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        unsigned flags = direction == DIRECTION_IN ? PORT_INPUT : PORT_OUTPUT;
        ports[direction] = port_new_for_descriptor(vm, flags, VALUE_FALSE);
        if (is_failure(ports[direction]))
            return VALUE_FAILURE;
    }
    return values_from(&vm->heap, ports, DIRECTIONS);
}

static bool open_ports(struct vm *vm, value ports, int number, struct custodian *owner) {
    struct descriptor *descriptor = descriptor_new(vm, number, MEDIUM_SOCKET);
    if (descriptor == NULL)
        return false;
    set_option(number, IPPROTO_TCP, TCP_NODELAY, 1); /* the port gathers small writes itself */
    for (int direction = 0; direction < DIRECTIONS; direction++)
        port_open(vm, as_port(as_values(ports)->items[direction]), descriptor, owner);
    vm_count_work(vm, SYSTEM_CALL_WORK);
    return true;
}

value tcp_accept(struct vm *vm, struct listener *listener) {
    const struct descriptor *descriptor = listener->half.descriptor;
    if (descriptor_owner(vm) == NULL)
        return VALUE_FAILURE;
    if (!descriptor_is_ready(descriptor, DIRECTION_IN))
        return descriptor_wait(vm, &listener->half);
    value ports = new_ports(vm);
    struct custodian *owner = is_failure(ports) ? NULL : descriptor_owner(vm);
    if (owner == NULL)
        return VALUE_FAILURE;
    int number = accept4(descriptor->number, NULL, NULL, SOCKET_FLAGS);
    int error = number < 0 ? errno : ENOMEM;
    if (error == EAGAIN || error == ECONNABORTED || error == EINTR)
        return descriptor_wait(vm, &listener->half);
    if (number >= 0 && open_ports(vm, ports, number, owner))
        return ports;
    if (number >= 0)
        close(number);
    return descriptor_raise(vm, MEDIUM_SOCKET, "cannot accept a connection", error, VALUE_ABSENT);
}

static void close_ports(struct vm *vm, value ports) {
    for (int direction = 0; direction < DIRECTIONS; direction++)
        port_close(vm, as_port(as_values(ports)->items[direction]));
}

value tcp_start_connecting(struct vm *vm, value address, value local) {
    ROOT(&vm->heap, address);
    ROOT(&vm->heap, local);
    value ports = new_ports(vm);
    struct custodian *owner = is_failure(ports) ? NULL : descriptor_owner(vm);
    if (owner == NULL)
        return VALUE_FAILURE;
    int number = socket(socket_address(address)->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (number < 0 || (local != VALUE_FALSE && bind_to(number, local) != 0))
        return give_up(vm, number, errno);
    if (connect(number, socket_address(address), (socklen_t)object_length(address)) != 0 &&
        errno != EINPROGRESS && errno != EINTR)
        return give_up(vm, number, errno);
    if (!open_ports(vm, ports, number, owner))
        return give_up(vm, number, ENOMEM);
    wait_if_abandoned(vm, ports, close_ports);
    return ports;
}

value tcp_finish_connecting(struct vm *vm, value port) {
    struct descriptor_half *half = &as_port(port)->half;
    if (half->descriptor == NULL)
        return string_from_c(&vm->heap, "the custodian has been shut down");
    if (!descriptor_is_ready(half->descriptor, DIRECTION_OUT))
        return descriptor_wait(vm, half);
    int error = 0;
    socklen_t bytes = sizeof error;
    if (getsockopt(half->descriptor->number, SOL_SOCKET, SO_ERROR, &error, &bytes) != 0)
        error = errno;
    if (error != 0)
        return give_up(vm, -1, error);
    wait_if_abandoned(vm, VALUE_FALSE, NULL);
    return VALUE_FALSE;
}

/* Spells ADDRESS at TEXT, and returns its port number. All zero is "0.0.0.0" and 0. */
static uint16_t spell_address(const struct sockaddr_storage *address, char text[INET6_ADDRSTRLEN]) {
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
    if (address->ss_family != AF_INET6) {
        uv_inet_ntop(AF_INET, &v4->sin_addr, text, INET6_ADDRSTRLEN);
        return ntohs(v4->sin_port);
    }
    if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr))
        uv_inet_ntop(AF_INET, &v6->sin6_addr.s6_addr[12], text, INET6_ADDRSTRLEN);
    else
        uv_inet_ntop(AF_INET6, &v6->sin6_addr, text, INET6_ADDRSTRLEN);
    return ntohs(v6->sin6_port);
}

value tcp_addresses(struct vm *vm, const struct descriptor *descriptor, bool with_numbers) {
    struct sockaddr_storage addresses[2];
    memset(addresses, 0, sizeof addresses);
    socklen_t bytes[2] = {sizeof addresses[0], sizeof addresses[1]};
    /* A listener has no peer, nor has a connection that was reset. */
    if (getsockname(descriptor->number, (struct sockaddr *)&addresses[0], &bytes[0]) != 0 ||
        (getpeername(descriptor->number, (struct sockaddr *)&addresses[1], &bytes[1]) != 0 &&
         errno != ENOTCONN))
        return descriptor_raise(vm, MEDIUM_SOCKET, "cannot get the address", errno, VALUE_ABSENT);
    vm_count_work(vm, SYSTEM_CALL_WORK);
    value results[4] = {0};
    size_t count = 0;
    ROOT_SLOTS(&vm->heap, root, results, COUNT_OF(results));
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        char text[INET6_ADDRSTRLEN] = "";
        uint16_t port_number = spell_address(&addresses[i], text);
        value name = string_from_c(&vm->heap, text);
        if (is_failure(name))
            return name;
        results[count++] = name;
        if (with_numbers)
            results[count++] = fixnum_of(port_number);
    }
    return values_from(&vm->heap, results, count);
}

static struct wait_queue *poll_listener(struct vm *vm, value listener) {
    (void)vm;
    return descriptor_poll_input(&as_listener(listener)->half);
}

static bool is_listener(value object) {
    return has_type(object, TYPE_LISTENER);
}

const struct event_source tcp_event_source = {poll_listener, is_listener};
