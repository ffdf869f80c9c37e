/* custodian.h: the tree of custodians, which own threads, resources and memory, and have limits.
 *
 * A custodian is a Scheme value, so a host holds it by a handle. To give several sandboxes one
 * budget, make a custodian, limit it, and name it in their tally_sandbox_options. Whatever else
 * (tally custodian) can do is a tally_lookup and a tally_call away. meter.h says what one uses. */
#include <tally/tally.h>

#ifndef TALLY_CUSTODIAN_H
#define TALLY_CUSTODIAN_H

#ifdef __cplusplus
extern "C" {
#endif

TALLY_API tally_value tally_root_custodian(tally_vm *vm);
TALLY_API tally_value tally_sandbox_custodian(tally_sandbox *sandbox);

/* In a host function, the custodian of the calling thread: for a guest, one inside its sandbox that
 * ends with the run if that passes a limit, or whenever the guest likes. Elsewhere, the root. */
TALLY_API tally_value tally_calling_custodian(tally_vm *vm);

/* A new child of PARENT. */
TALLY_API tally_value tally_custodian(tally_vm *vm, tally_value parent);

/* Shuts STOP down, which is often CUSTODIAN itself, once CUSTODIAN and its descendants pass AMOUNT:
 * bytes of memory or output, steps, or nanoseconds of CPU. TALLY_LIMIT_TIME is nanoseconds from
 * now, and its STOP must be CUSTODIAN. Only guests' output is counted. These limits last, so one
 * that is looser than an earlier one is TALLY_MISUSE: see tally_sandbox_set_limit. */
TALLY_API bool tally_custodian_limit(tally_vm *vm, tally_value custodian, tally_limit limit,
                                     uint64_t amount, tally_value stop);

/* With COUNT files, sockets and host resources open under CUSTODIAN, opening another fails. This
 * limit too cannot be raised. */
TALLY_API bool tally_custodian_limit_handles(tally_vm *vm, tally_value custodian, uint64_t count);

/* Shuts STOP down once CUSTODIAN could no longer allocate BYTES. */
TALLY_API bool tally_custodian_require(tally_vm *vm, tally_value custodian, uint64_t bytes,
                                       tally_value stop);

/* Ends all that CUSTODIAN and its descendants manage. In a host function, they take no further
 * step, but restricted callbacks come only after the function has returned. The root's shutdown,
 * which trusted code can ask for too, ends every handle and frees every buffer: all that is left is
 * to close. */
TALLY_API bool tally_custodian_shut_down(tally_vm *vm, tally_value custodian);

/* These two return a unique handle in CUSTODIAN's name, which the host may ignore. If they fail,
 * the restricted callback is never called. Closing the VM shuts every custodian down. */

/* Calls the restricted callback SHUT_DOWN with the reason when CUSTODIAN is, unless the handle is
 * released. */
TALLY_API tally_value tally_on_shutdown(tally_vm *vm, tally_value custodian,
                                        void (*shut_down)(void *data, const char *reason),
                                        void *data);

/* Has CUSTODIAN manage something of the host's. The restricted callback CLOSE is called exactly
 * once: at the shutdown, or when the handle is released. It counts toward the limit on handles. */
TALLY_API tally_value tally_resource(tally_vm *vm, tally_value custodian, void (*close)(void *data),
                                     void *data);

#ifdef __cplusplus
}
#endif

#endif
