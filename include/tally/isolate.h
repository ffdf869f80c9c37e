/* isolate.h: VMs on OS threads of their own, which a custodian owns and pays for.
 *
 *     tally_value isolate, reply;
 *     tally_isolate_start_file(vm, custodian, "work.scm", "main", NULL, 0, &isolate);
 *     if (tally_isolate_send(vm, isolate, request, TALLY_UNLIMITED) == TALLY_OK &&
 *         tally_isolate_receive(vm, isolate, 1000000000, &reply) == TALLY_OK)
 *         puts(tally_describe(vm, reply));
 *
 * Isolates and the ends of channels are the Scheme values of (tally isolate), held by handles. An
 * isolate also serves as the host's end of a channel to it.
 *
 * An isolate goes on while VM is not running, but only as far as VM has allowed it: it waits at its
 * share of a limit, and for its output to be passed on. A shutdown of its custodian ends it, and
 * tally_vm_close waits until all have gone. */
#include <tally/tally.h>

#ifndef TALLY_ISOLATE_H
#define TALLY_ISOLATE_H

#ifdef __cplusplus
extern "C" {
#endif

/* How many isolates can run at once: the processors that this process may use. */
TALLY_API unsigned tally_processor_count(void);

/* Each sets *ISOLATE to a new isolate of CUSTODIAN's, or to none. It will call the procedure NAME
 * with its own end of the channel, and then copies of the COUNT ARGS. NAME comes from a LIBRARY
 * such as "(game world)", from the file at PATH, or from TEXT, whose errors give "isolate" as their
 * file. The isolate loads that itself, so a failure to do so shows when you wait. It has none of
 * what the host has defined.
 *
 * The code is trusted, and writes to the ports of trusted runs, so CUSTODIAN must be outside any
 * sandbox. Runs. */
TALLY_API tally_status tally_isolate_start_library(tally_vm *vm, tally_value custodian,
                                                   const char *library, const char *name,
                                                   const tally_value *args, size_t count,
                                                   tally_value *isolate);
TALLY_API tally_status tally_isolate_start_file(tally_vm *vm, tally_value custodian,
                                                const char *path, const char *name,
                                                const tally_value *args, size_t count,
                                                tally_value *isolate);
TALLY_API tally_status tally_isolate_start_text(tally_vm *vm, tally_value custodian,
                                                const char *text, const char *name,
                                                const tally_value *args, size_t count,
                                                tally_value *isolate);

/* Tells ISOLATE to end. It has gone once tally_isolate_wait says how it ended. */
TALLY_API bool tally_isolate_kill(tally_vm *vm, tally_value isolate);

/* Sets ENDS to those of a new channel, or to none. It holds up to CAPACITY messages each way, and
 * CUSTODIAN's shutdown closes it. An end can be sent, or be an isolate's argument. Runs. */
TALLY_API tally_status tally_isolate_channel(tally_vm *vm, tally_value custodian, size_t capacity,
                                             tally_value ends[2]);

/* Nothing more can be sent from this end of CHANNEL. It can still receive. */
TALLY_API bool tally_isolate_channel_close(tally_vm *vm, tally_value channel);

/* ---- Waiting ----
 *
 * If one of these cannot finish at once, it runs until it can, or returns TALLY_TIMED_OUT after
 * NANOSECONDS. With 0 it runs for one slice at most. With TALLY_UNLIMITED, a wait that nothing can
 * end is a deadlock, which is TALLY_ERROR. A call that fails has sent or taken no message.
 *
 * A host function cannot wait, so there NANOSECONDS must be 0, and nothing runs.
 *
 * A host with a loop of its own (loop.h) calls them with 0, after tally_run_for and before it asks
 * for tally_poll_timeout; with tally_attach, from a uv_prepare_t. Once one has timed out, the loop
 * is woken when it is worth trying again. */

/* Sends a copy of MESSAGE, which is TALLY_ERROR unless it is data. Waits while CHANNEL is full.
 * TALLY_CLOSED if nothing could ever receive it. */
TALLY_API tally_status tally_isolate_send(tally_vm *vm, tally_value channel, tally_value message,
                                          uint64_t nanoseconds);

/* Sets *MESSAGE to the next one, or to none. TALLY_CLOSED if no more can come. If CHANNEL is an
 * isolate that has failed, both of these return what tally_isolate_wait would instead. They return
 * TALLY_ERROR for a channel that a failed isolate left unclosed. */
TALLY_API tally_status tally_isolate_receive(tally_vm *vm, tally_value channel,
                                             uint64_t nanoseconds, tally_value *message);

/* Waits until ISOLATE has ended and its memory has been freed, and says how, as often as it is
 * asked: TALLY_OK with a copy of its procedure's result in *RESULT, which may be NULL; TALLY_ERROR
 * with its uncaught exception; TALLY_LIMIT; TALLY_EXITED; or TALLY_STOPPED if it was killed or shut
 * down. Runs. */
TALLY_API tally_status tally_isolate_wait(tally_vm *vm, tally_value isolate, uint64_t nanoseconds,
                                          tally_value *result);

#ifdef __cplusplus
}
#endif

#endif
