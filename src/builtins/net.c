/* net.c: the primitives of (tally net). scheme/io/net.scm takes each host's addresses in turn. */
#include "io/lookup.h"
#include "io/port.h"
#include "io/tcp.h"
#include "vm/error.h"

#include <limits.h>

static bool is_in_range(value v, int64_t least, int64_t most) {
    return is_fixnum(v) && fixnum_value(v) >= least && fixnum_value(v) <= most;
}

PRIMITIVE(prim_tcp_listen, "%tcp-listen", ARITY(3, 3), CAP_NET,
          "(%tcp-listen host port-number backlog) Check these, and start to look HOST up.") {
    EXPECT(is_in_range(args[1], 0, UINT16_MAX), "a port number from 0 to 65535", args[1]);
    EXPECT(is_in_range(args[2], 0, FIXNUM_MAX), "a count of waiting connections", args[2]);
    return lookup_start(vm, args[0], (uint16_t)fixnum_value(args[1]));
}

PRIMITIVE(prim_tcp_connect, "%tcp-connect", ARITY(3, 3), CAP_NET,
          "(%tcp-connect host port-number local?) Check these, and start to look HOST up. For "
          "the local end, either may be #f.") {
    bool is_local = args[2] != VALUE_FALSE;
    EXPECT(is_local || args[0] != VALUE_FALSE, "a host name", args[0]);
    if (is_local && args[1] == VALUE_FALSE)
        return lookup_start(vm, args[0], 0);
    EXPECT(is_in_range(args[1], 1, UINT16_MAX), "a port number from 1 to 65535", args[1]);
    return lookup_start(vm, args[0], (uint16_t)fixnum_value(args[1]));
}

PRIMITIVE(prim_lookup_result, "%lookup-result", ARITY(1, 1), CAP_NONE,
          "(%lookup-result lookup) A list of addresses, or a string that says why not.") {
    return lookup_result(vm, args[0]);
}

PRIMITIVE(prim_tcp_listen_at, "%tcp-listen-at", ARITY(3, 3), CAP_NET,
          "(%tcp-listen-at address backlog reuse?) A listener, or a string that says why not.") {
    int64_t backlog = fixnum_value(args[1]);
    return tcp_listen(vm, args[0], backlog < INT_MAX ? (int)backlog : INT_MAX,
                      args[2] != VALUE_FALSE);
}

PRIMITIVE(prim_tcp_start_connecting, "%tcp-start-connecting", ARITY(2, 2), CAP_NET,
          "(%tcp-start-connecting address local) Two ports, or a string that says why not.") {
    return tcp_start_connecting(vm, args[0], args[1]);
}

PRIMITIVE(
    prim_tcp_finish_connecting, "%tcp-finish-connecting", ARITY(1, 1), CAP_NONE,
    "(%tcp-finish-connecting output-port) #f once connected, or a string that says why not.") {
    return tcp_finish_connecting(vm, args[0]);
}

PRIMITIVE(prim_is_tcp_listener, "tcp-listener?", ARITY(1, 1), CAP_NONE,
          "(tcp-listener? x) Whether X is a listener.") {
    return boolean_of(has_type(args[0], TYPE_LISTENER));
}

static value check_listener(struct vm *vm, value listener) {
    EXPECT(has_type(listener, TYPE_LISTENER), "a listener", listener);
    if (as_listener(listener)->half.descriptor == NULL)
        return error_raise(vm, ERROR_NETWORK, VALUE_ABSENT, "the listener is closed");
    return listener;
}

PRIMITIVE(prim_tcp_accept, "tcp-accept", ARITY(1, 1), CAP_NET,
          "(tcp-accept listener) Wait for a connection, and return its input and output ports.") {
    if (is_failure(check_listener(vm, args[0])))
        return VALUE_FAILURE;
    return tcp_accept(vm, as_listener(args[0]));
}

PRIMITIVE(prim_is_tcp_accept_ready, "tcp-accept-ready?", ARITY(1, 1), CAP_NONE,
          "(tcp-accept-ready? listener) Whether a connection is waiting to be accepted.") {
    if (is_failure(check_listener(vm, args[0])))
        return VALUE_FAILURE;
    vm_count_work(vm, SYSTEM_CALL_WORK);
    return boolean_of(descriptor_is_ready(as_listener(args[0])->half.descriptor, DIRECTION_IN));
}

PRIMITIVE(prim_tcp_close, "tcp-close", ARITY(1, 1), CAP_NONE,
          "(tcp-close listener) Stop listening. Connections already accepted stay open.") {
    if (is_failure(check_listener(vm, args[0])))
        return VALUE_FAILURE;
    descriptor_detach(vm, &as_listener(args[0])->half);
    return VALUE_VOID;
}

PRIMITIVE(prim_tcp_addresses, "tcp-addresses", ARITY(1, 2), CAP_NONE,
          "(tcp-addresses port-or-listener [port-numbers?]) The local and the peer's address, "
          "each followed by its port number if that is asked for.") {
    const struct descriptor *descriptor;
    if (is_port_with(args[0], PORT_DESCRIPTOR))
        descriptor = as_port(args[0])->half.descriptor;
    else if (has_type(args[0], TYPE_LISTENER))
        descriptor = as_listener(args[0])->half.descriptor;
    else
        return error_expected(vm, "a TCP port or a listener", args[0]);
    if (descriptor == NULL)
        return error_raise(vm, ERROR_NETWORK, args[0], "it is closed:");
    EXPECT(descriptor->medium == MEDIUM_SOCKET, "a TCP port or a listener", args[0]);
    return tcp_addresses(vm, descriptor, count > 1 && args[1] != VALUE_FALSE);
}
