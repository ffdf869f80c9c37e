/* lease_child.h: an isolate's side of its lease. */
#ifndef TALLY_ISOLATE_LEASE_CHILD_H
#define TALLY_ISOLATE_LEASE_CHILD_H

#include "isolate/lease.h"

/* Reports, and does as the maker says. May collect, and may block the whole VM. */
void lease_child_attend(struct vm *vm);

/* As in struct isolate_hooks. */
bool lease_child_admit(struct accounts *accounts, size_t bytes);
bool lease_child_admit_handle(struct accounts *accounts);

/* The outer external account for those of VM's custodians; NULL if it is no isolate. */
struct external_account *lease_child_account(const struct vm *vm);

/* A port whose output the maker passes on to one of its own. May collect. */
value lease_child_port(struct vm *vm, bool is_error);

/* Blocks the whole VM until that has been done. False if the isolate has been told to end, and so
 * may have lost some. Harmless if VM is no isolate. May collect. */
bool lease_child_await_output(struct vm *vm);

/* The last two calls: just before the VM is destroyed, and afterwards. */
void lease_child_settle(struct vm *vm);
void lease_child_exit(struct lease *lease);

#endif
