/* lookup.h: finds the addresses of a host.
 * - Only a name goes to the system's resolver, on another OS thread. Meanwhile the lookup is a
 *   handle of the current custodian's, and it ends by itself whether or not anyone still waits.
 * - An address is a bytevector that holds a struct sockaddr. */
#ifndef TALLY_IO_LOOKUP_H
#define TALLY_IO_LOOKUP_H

#include "sched/wait.h"

#define LOOKUP_NAME_BYTES 256

/* False if HOST is not a string that could name a host. */
bool lookup_copy_name(value host, char name[LOOKUP_NAME_BYTES]);

/* HOST is a string, or #f for every address of this machine. A sandbox with no grant for it is
 * refused before anything is looked up. May collect. */
value lookup_start(struct vm *vm, value host, uint16_t port_number);

/* Waits, then returns a list of addresses, or a string that says why there are none. */
value lookup_result(struct vm *vm, value object);

void lookup_abandon_all(struct vm *vm);

#endif
