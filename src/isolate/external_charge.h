/* external_charge.h: the resource through which a custodian pays for an external account, or for an
 * isolate's heap.
 * - Whoever sends a message pays for it until it is received.
 * - A shutdown closes the channels that the custodian made. What is still on its external account
 *   passes to its parent, so that nothing is ever on nobody's bill.
 * - So does an isolate, until it has ended. Its heap stays on the bill only inside a sandbox, as a
 *   guest could start and stop them at will. Outside, the dying must not crowd out the living.
 * - An external charge that nothing needs any longer goes after a full collection. */
#ifndef TALLY_ISOLATE_EXTERNAL_CHARGE_H
#define TALLY_ISOLATE_EXTERNAL_CHARGE_H

#include "gc/external_account.h"
#include "vm/vm.h"

struct external_charge {
    value header;
    value sandboxes; /* for an isolate, a list of the sandboxes' custodians around it */
    struct resource resource;
    struct custodian *heir; /* the parent of the resource's */
    struct link link;       /* among the VM's */
    struct link cores;      /* that it owns */
    struct external_account *external;
    size_t bytes;     /* that it is charged as */
    bool is_occupied; /* by an isolate, whose own figure includes the external account */
};
ASSERT_VALUE_FIELDS(EXTERNAL_CHARGE_VALUE_FIELDS, offsetof(struct external_charge, resource));

/* These may collect, and return NULL or false if refused memory. They root nothing, so use the
 * result, or hold its external account, before the next call that may collect. */

/* A new one, for an isolate. */
struct external_charge *external_charge_new(struct vm *vm, struct custodian *custodian);

/* The one for CUSTODIAN's own messages and channels. */
struct external_charge *external_charge_of(struct vm *vm, struct custodian *custodian);

/* Puts BYTES on the running custodian's external account, if its limits allow. The caller holds the
 * result. */
struct external_account *external_charge_add(struct vm *vm, size_t bytes);

/* None of the rest collects. */

void external_charge_restate(struct vm *vm, struct external_charge *charge, size_t bytes);
/* Harmless if it is not occupied. */
void external_charge_vacate(struct vm *vm, struct external_charge *charge);

/* Restates the external accounts. Returns how much less that leaves TOP charged; it may be NULL. */
size_t external_charges_refresh(struct vm *vm, const struct custodian *top);

#endif
