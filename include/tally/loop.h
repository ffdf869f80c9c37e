/* loop.h: runs Scheme threads a little at a time, from a loop of the host's.
 *
 *     tally_sandbox_start(sandbox, main_procedure, NULL, 0, on_done, NULL);
 *     while (playing) {
 *         tally_run_for(vm, 2000000, TALLY_UNLIMITED);    // 2 ms of each frame
 *         draw();
 *     } */
#include <tally/tally.h>

#ifndef TALLY_LOOP_H
#define TALLY_LOOP_H

#ifdef __cplusplus
extern "C" {
#endif

/* Told how a call has ended. With TALLY_OK it has the RESULT, and otherwise tally_last_error says
 * more. It may do what a host function may. But if the VM is closed first it is a restricted
 * callback, and STATUS is TALLY_STOPPED. */
typedef void tally_done(tally_vm *vm, void *data, tally_status status, tally_value result);

/* As tally_sandbox_call, but does not wait: the call goes on during later runs. If this is TALLY_OK
 * then DONE, unless it is NULL, is called exactly once, and not before this returns. Runs. */
TALLY_API tally_status tally_sandbox_start(tally_sandbox *sandbox, tally_value procedure,
                                           const tally_value *args, size_t count, tally_done *done,
                                           void *data);

/* A new thread of CUSTODIAN's, which is outside any sandbox, that will call the trusted PROCEDURE.
 * It prints its uncaught exception on its error port. A guest's procedure is TALLY_MISUSE. */
TALLY_API tally_value tally_spawn(tally_vm *vm, tally_value custodian, tally_value procedure,
                                  const tally_value *args, size_t count);

/* Runs whichever threads are ready, sharing the time fairly, and never waits for one. Returns
 * TALLY_OK once none is ready, or TALLY_UNFINISHED once NANOSECONDS or STEPS are used up; either
 * may be TALLY_UNLIMITED. They are checked between slices, so a run may go over by 20,000 steps, or
 * by a minor collection and its host functions. Nothing is lost when it stops, though
 * TALLY_INTERRUPTED ends a nested call. Nor does it wait for output to be delivered. A thread
 * whose arithmetic or file operation is on another OS thread counts as ready. */
TALLY_API tally_status tally_run_for(tally_vm *vm, uint64_t nanoseconds, uint64_t steps);

/* For a host that has poll, epoll or the like: call tally_run_for when this descriptor is readable
 * or the timeout is over. The descriptor is VM's, and does not change. -1 on failure. */
TALLY_API int tally_poll_descriptor(tally_vm *vm);

/* In milliseconds, or -1 for none. Any other call may change it, so ask just before waiting. */
TALLY_API int tally_poll_timeout(tally_vm *vm);

struct uv_loop_s;

/* Has the host's libuv LOOP do all that, with runs of about TURN_NANOSECONDS. VM keeps LOOP alive
 * only while an isolate is running, or a thread is ready or waits for a time or for input and
 * output. A LOOP of NULL detaches VM, as closing it does; run the old loop once more before closing
 * that. */
TALLY_API tally_status tally_attach(tally_vm *vm, struct uv_loop_s *loop,
                                    uint64_t turn_nanoseconds);

#ifdef __cplusplus
}
#endif

#endif
