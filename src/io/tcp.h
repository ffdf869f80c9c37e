/* tcp.h: listeners and connections. Each is a handle of the custodian that was current when it was
 * made. Addresses come from lookup.h.
 *
 * Each function that returns a value may collect, and the primitive returns its result. Where that
 * is a string, it says why the address could not be used, and the caller may try another. */
#ifndef TALLY_IO_TCP_H
#define TALLY_IO_TCP_H

#include "io/descriptor.h"

struct listener {
    value header;
    struct descriptor_half half;
};

static inline struct listener *as_listener(value v) {
    return (struct listener *)(v - TAG_OBJECT);
}

/* A listener, or a string. */
value tcp_listen(struct vm *vm, value address, int backlog, bool reuse);

/* Waits for a connection to the open LISTENER, and returns its ports as two values. */
value tcp_accept(struct vm *vm, struct listener *listener);

/* Starts to connect from LOCAL, unless that is #f. Returns the ports as two values, or a string. */
value tcp_start_connecting(struct vm *vm, value address, value local);

/* Waits until that is over for the output port PORT. Returns #f, or a string. */
value tcp_finish_connecting(struct vm *vm, value port);

/* The local and the peer's address as values, each followed by its port number if WITH_NUMBERS. */
value tcp_addresses(struct vm *vm, const struct descriptor *descriptor, bool with_numbers);

extern const struct event_source tcp_event_source;

#endif
