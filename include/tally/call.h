/* call.h: calls from C to Scheme, and from Scheme to C.
 *
 *     static tally_value twice(tally_vm *vm, void *data, const tally_value *args, size_t count) {
 *         int64_t n;
 *         if (!tally_get_integer(vm, args[0], &n))
 *             return tally_none();    // raises "twice: expected an integer ..."
 *         return tally_real(vm, 2.0 * (double)n);
 *     }
 *
 *     tally_sandbox_define(sandbox, "twice", tally_procedure(vm, "twice", twice, NULL, 1, 1));
 *     tally_sandbox_eval(sandbox, "(twice 21)", &result); */
#include <tally/tally.h>

#ifndef TALLY_CALL_H
#define TALLY_CALL_H

#ifdef __cplusplus
extern "C" {
#endif

/* ---- From C to Scheme ----
 *
 * Each of these runs, and has two forms: one for the trusted top level, and one for a sandbox's.
 * RESULT may be NULL. Otherwise *RESULT becomes a new handle, or none unless all went well. */

/* Evaluates the forms in TEXT. The result is the last one's. As in a file, if the first is an
 * import then the rest see only what it imports. */
TALLY_API tally_status tally_eval(tally_vm *vm, const char *text, tally_value *result);
TALLY_API tally_status tally_sandbox_eval(tally_sandbox *sandbox, const char *text,
                                          tally_value *result);

/* A procedure runs with its caller's limits and access, whoever made it. So call a guest's
 * procedure with tally_sandbox_call, for which each call is a run with limits of its own. Outside a
 * host function, and so in a tally_done too, tally_call on one is TALLY_MISUSE. That catches a
 * slip, and is no defence: a guest can also hand over a built-in, such as delete-file.
 *
 * Inside a host function, tally_call has the limits, access and parameters of the function's
 * caller. It is the way to call a procedure that the function was given: tally_sandbox_call would
 * grant the guest more steps and CPU time whenever it asked. */
TALLY_API tally_status tally_call(tally_vm *vm, tally_value procedure, const tally_value *args,
                                  size_t count, tally_value *result);
TALLY_API tally_status tally_sandbox_call(tally_sandbox *sandbox, tally_value procedure,
                                          const tally_value *args, size_t count,
                                          tally_value *result);

/* Binds NAME to X, which is not copied. */
TALLY_API tally_status tally_define(tally_vm *vm, const char *name, tally_value x);
TALLY_API tally_status tally_sandbox_define(tally_sandbox *sandbox, const char *name,
                                            tally_value x);

/* The value of the variable NAME, which may be a built-in. TALLY_ERROR if there is none. */
TALLY_API tally_status tally_lookup(tally_vm *vm, const char *name, tally_value *result);
TALLY_API tally_status tally_sandbox_lookup(tally_sandbox *sandbox, const char *name,
                                            tally_value *result);

typedef struct tally_export {
    const char *name;
    tally_value value;
} tally_export;

/* Lets that top level import the COUNT EXPORTS as the library NAME, such as "(game world)". */
TALLY_API tally_status tally_define_library(tally_vm *vm, const char *name,
                                            const tally_export *exports, size_t count);
TALLY_API tally_status tally_sandbox_define_library(tally_sandbox *sandbox, const char *name,
                                                    const tally_export *exports, size_t count);

/* ---- From Scheme to C ----
 *
 * A host function returns one of:
 * - its result;
 * - none, which raises the last error in its caller;
 * - what tally_suspend returned, to finish later;
 * - what tally_call_then returned, to call a procedure and go on afterwards.
 *
 * Its time counts as its caller's, but nothing can preempt it. A C++ exception must not leave it.
 *
 * It may use the whole API, except to close the VM or to drive it (loop.h, batch.h, repl.h). What
 * it runs is then *nested*, on a Scheme thread of its own:
 * - No other thread runs meanwhile, so whatever would block raises an error instead.
 * - Limits hold. If one stops the guest, the nested call returns TALLY_LIMIT; the function should
 *   tidy up and return, and what it returns is ignored.
 * - The caller's exception handlers are not called. Return none, and they get the exception.
 * - A continuation cannot be used to enter or to leave it.
 * - Calls nest 100 deep, or until the OS thread has only 40 KiB of stack left. The next is
 *   TALLY_ERROR. */
typedef tally_value tally_function(tally_vm *vm, void *data, const tally_value *args, size_t count);

#define TALLY_MOST_ARGUMENTS 255

/* A procedure that calls FUNCTION with DATA, and with from LEAST to MOST arguments. NAME starts its
 * error messages. */
TALLY_API tally_value tally_procedure(tally_vm *vm, const char *name, tally_function *function,
                                      void *data, size_t least, size_t most);

/* A host function that puts what it would return in *RESULT, which starts as none. */
typedef void tally_plain_function(tally_vm *vm, void *data, const tally_value *args, size_t count,
                                  tally_value *result);

/* As tally_procedure. The restricted callback FINALIZE, unless it is NULL, is called exactly once
 * with DATA: when the procedure is collected and no call of it is unfinished, or when the VM
 * closes. If this fails it is never called, and DATA is still the caller's to free. */
TALLY_API tally_value tally_plain_procedure(tally_vm *vm, const char *name,
                                            tally_plain_function *function, void *data,
                                            void (*finalize)(void *data), size_t least,
                                            size_t most);

/* Each sets the last error and returns none: an error with a message as from printf, one with
 * MESSAGE as it is, or any X. */
TALLY_API tally_value tally_fail(tally_vm *vm, const char *format, ...) TALLY_PRINTF(2, 3);
TALLY_API tally_value tally_plain_fail(tally_vm *vm, const char *message);
TALLY_API tally_value tally_raise(tally_vm *vm, tally_value x);

/* For a host function to return. PROCEDURE is called as if by the function's caller, so it may
 * block and use continuations. Then THEN is called, with the same data and two arguments: that
 * call's result, and STATE. A guest can make this happen never or many times, so keep what THEN
 * needs in STATE and not in memory that THEN must free. If THEN is NULL, it is a tail call. */
TALLY_API tally_value tally_call_then(tally_vm *vm, tally_value procedure, const tally_value *args,
                                      size_t count, tally_function *then, tally_value state);
TALLY_API tally_value tally_plain_call_then(tally_vm *vm, tally_value procedure,
                                            const tally_value *args, size_t count,
                                            tally_plain_function *then, tally_value state);

/* A call of a host function that has yet to finish. */
typedef struct tally_pending {
    tally_value call;
} tally_pending;

/* For a host function to return. The calling thread waits for tally_resume, while others run. If it
 * is stopped or gets a break first, the restricted callback CANCEL is called with DATA, unless it
 * is NULL.
 *
 * The host can resume it only once it has control again, so start such guests with
 * tally_sandbox_start or tally_spawn. A nested call cannot wait: there, this returns none. */
TALLY_API tally_value tally_suspend(tally_vm *vm, void (*cancel)(void *data), void *data,
                                    tally_pending *pending);

/* Finishes PENDING with RESULT or, given none, with the last error. Its thread goes on in a later
 * run. If it was cancelled or finished already, this is TALLY_STOPPED and does nothing. */
TALLY_API tally_status tally_resume(tally_vm *vm, tally_pending pending, tally_value result);

/* ---- Ports ----
 *
 * Give these to a guest in tally_sandbox_options, and to trusted code with tally_redirect. Both
 * take text and bytes. */

/* An output port that passes all that is written, unbuffered, to the restricted callback WRITE. */
TALLY_API tally_value tally_output_port(tally_vm *vm,
                                        void (*write)(void *data, const char *start, size_t bytes),
                                        void *data);

/* An input port on a copy of the BYTES bytes at START. */
TALLY_API tally_value tally_input_port(tally_vm *vm, const void *start, size_t bytes);

/* Makes PORT the current input (STREAM 0), output (1) or error port (2) of later trusted runs. */
TALLY_API bool tally_redirect(tally_vm *vm, int stream, tally_value port);

#ifdef __cplusplus
}
#endif

#endif
