/* tally.h: runs Scheme programs, trusted or not, inside a C or C++ program.
 *
 *     tally_vm *vm;
 *     tally_sandbox *sandbox;
 *     tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
 *     options.memory_bytes = 8 << 20;
 *     if (tally_vm_open(NULL, &vm) != TALLY_OK)
 *         return 1;
 *     if (tally_sandbox_open(vm, &options, &sandbox) != TALLY_OK ||
 *         tally_sandbox_run_file(sandbox, "plug-in.scm") != TALLY_OK)
 *         fprintf(stderr, "%s\n", tally_error_message(tally_last_error(vm)));
 *     tally_vm_close(vm);
 *
 * The *host* is your program. A *guest* is untrusted code that it runs in a *sandbox*. A
 * *custodian* owns threads, files and sandboxes, is charged for them, and can be shut down.
 * docs/terms.md has the other words.
 *
 * - Whatever a Scheme program does comes back as a status. Nothing here aborts, exits, installs a
 *   signal handler or jumps over the caller's frames.
 * - VMs share nothing. Each may be used by any OS thread, but by one at a time. While one is in a
 *   call, another's fails and does nothing: it is TALLY_MISUSE, and only that thread is told so by
 *   tally_last_error. The exception is tally_interrupt.
 * - Scheme threads run only during a *run*: a call whose comment says that it runs. Their output
 *   has been delivered by the time that it returns. A call that "collects as tally_collect does"
 *   may be one too.
 * - A *restricted callback* is one that may come in the middle of a collection or a shutdown. It
 *   may call tally_release and tally_interrupt, and read usage, reports and statistics. Any other
 *   call on its VM fails, and does nothing.
 * - Text is UTF-8. Tally copies what it is given.
 * - Later versions may add enumerators, and fields at the end of a struct. Start each struct from
 *   its TALLY_ initializer, which records the size that you compiled against.
 * - A binding for another language needs no macro, inline function or variadic call, and no
 *   callback that returns a struct: each has a plain form. An enumerator's value never changes.
 *
 * This header has VMs, errors and sandboxes, and includes the rest:
 *     value.h      handles, and making and reading values
 *     call.h       calls from C to Scheme and back, and ports
 *     custodian.h  limits, and resources that a shutdown closes
 *     isolate.h    VMs on other OS threads, and channels to them
 *     loop.h       running from the host's own loop
 *     memory.h     foreign objects, arenas and lent buffers
 *     meter.h      usage, soft limits and statistics
 *     pool.h       shares, pools, cache boxes and the adaptive collector
 *     request.h    one call of a guest's: its budget, its cost, and cancelling it */
#ifndef TALLY_TALLY_H
#define TALLY_TALLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define TALLY_API __attribute__((visibility("default")))
#define TALLY_PRINTF(format_at, rest_at) __attribute__((format(printf, format_at, rest_at)))
#else
#define TALLY_API
#define TALLY_PRINTF(format_at, rest_at)
#endif

/* The library's version, such as "0.1.0". */
TALLY_API const char *tally_version(void);

/* Copies the value of the macro NAME to the BYTES bytes at OUT, or returns false if there is no
 * such macro, or it does not have that size. A number, such as "TALLY_UNLIMITED", is a uint64_t. A
 * struct, such as "TALLY_SANDBOX_OPTIONS", may lack its last fields, and its size becomes BYTES. */
TALLY_API bool tally_constant(const char *name, void *out, size_t bytes);

typedef enum tally_status {
    TALLY_OK,
    TALLY_EXITED,      /* the program called `exit`: see tally_exit_code */
    TALLY_ERROR,       /* an uncaught exception, a deadlock, or output that could not be written */
    TALLY_LIMIT,       /* a limit stopped the program: see tally_error_limit */
    TALLY_STOPPED,     /* its main thread was killed, or its custodian shut down, by request */
    TALLY_UNREADABLE,  /* the source file could not be opened, so nothing ran */
    TALLY_NO_MEMORY,   /* Tally itself was refused memory */
    TALLY_MISUSE,      /* an argument of the call was wrong, so nothing was done */
    TALLY_INTERRUPTED, /* see tally_interrupt */
    TALLY_UNFINISHED,  /* no failure: tally_run_for has left threads that are ready to go on */
    TALLY_TIMED_OUT,   /* a wait for an isolate or a channel is over, and nothing was done */
    TALLY_CLOSED       /* no more messages can go that way along a channel */
} tally_status;

/* A handle to a Scheme value: see value.h. */
typedef struct tally_value tally_value;

/* ---- Virtual machines ---- */

/* A heap, a tree of custodians, and the threads that they manage. */
typedef struct tally_vm tally_vm;

/* Who is charged for an object that several custodians reach. */
typedef enum tally_accounting {
    TALLY_ACCOUNTING_PRECISE,      /* each of them, in full */
    TALLY_ACCOUNTING_BLAME_CHILD,  /* just one, and a descendant rather than its ancestor */
    TALLY_ACCOUNTING_BLAME_PARENT, /* just one, and an ancestor rather than its descendant */
    TALLY_ACCOUNTING_OFF           /* nobody, and there can be no memory limits */
} tally_accounting;

/* A sandbox's memory limit or a heap limit below this is TALLY_MISUSE: no program could start. */
#define TALLY_LEAST_MEMORY_BYTES 49152

typedef struct tally_vm_options {
    size_t size;
    tally_accounting accounting;
    /* 0 to take it from the cgroup, the address space limit or physical memory. */
    uint64_t heap_limit_bytes;
    /* Each of these is NULL, or an array that ends with NULL. */
    const char *const *library_directories; /* in which the library (a b) is a/b.sld */
    const char *const *command_line;        /* what trusted code gets from (command-line) */
    /* NULL, or a file for Chrome trace events: see docs/command-line.md. If tally_open_destination
     * refuses it, tally_vm_open returns TALLY_MISUSE. */
    const char *trace_path;
    /* NULL, or where 0 or the errno of the trace's first failure is put when the VM is closed, or
     * fails to open. The VM runs on after a write has failed. */
    int *trace_error;
} tally_vm_options;

#define TALLY_VM_OPTIONS \
    { sizeof(tally_vm_options), TALLY_ACCOUNTING_PRECISE, 0, NULL, NULL, NULL, NULL }

/* Sets *VM to a new VM, or to NULL with TALLY_NO_MEMORY or TALLY_MISUSE. OPTIONS may be NULL. */
TALLY_API tally_status tally_vm_open(const tally_vm_options *options, tally_vm **vm);

/* Opens or creates PATH for a trace, a profile or a report of the tally command's, and changes
 * nothing in it. Returns a descriptor for the caller to close, or a negated errno: -EEXIST if PATH
 * holds anything but one earlier trace, profile or report. *IS_REPLACED says whether to empty it
 * before writing. It is false for a pipe, a device, and standard output, standard error or
 * /dev/fd/N. */
TALLY_API int tally_open_destination(const char *path, bool *is_replaced);

/* Ends VM's threads, closes its files, sockets and sandboxes, and frees it. VM may be NULL. Inside
 * a host function or a restricted callback it does nothing. Output that tally_run_for left is
 * delivered first; the standard streams get a second to take theirs. */
TALLY_API void tally_vm_close(tally_vm *vm);

/* Whether VM, and the isolates that it starts from now on, compile hot procedures to machine code.
 * They do by default, on x86-64, unless the system refuses executable memory. It changes nothing
 * but the time that programs take. */
TALLY_API bool tally_set_native(tally_vm *vm, bool is_on);

/* ---- Trusted programs ----
 *
 * These run a program with no limits and all of the process's access, on a new Scheme thread, until
 * that thread ends. All of them share one top level, so definitions stay. So do other threads that
 * the program started, which go on during later runs. */

/* A PATH of NULL is standard input. */
TALLY_API tally_status tally_run_file(tally_vm *vm, const char *path);

/* Runs the BYTES bytes at TEXT. BYTES may be TALLY_UNTIL_NUL. Errors give NAME as their file. */
TALLY_API tally_status tally_run_text(tally_vm *vm, const char *name, const char *text,
                                      size_t bytes);

/* Makes LANG, such as "mit", the dialect of the trusted programs that declare none, and of
 * tally_eval. docs/dialects.md has the names, and any other is TALLY_MISUSE. Runs. */
TALLY_API tally_status tally_set_lang(tally_vm *vm, const char *lang);

/* Makes the call that is running, or else the next one that runs, return
 * TALLY_INTERRUPTED. The thread that it waits for is ended, and for a guest so is the rest of that
 * run. tally_interact breaks its evaluation instead. This is safe in a signal handler and on any OS
 * thread, for as long as VM is open. */
TALLY_API void tally_interrupt(tally_vm *vm);

/* The status, from 0 to 255, of the latest run in VM that returned TALLY_EXITED. */
TALLY_API int tally_exit_code(const tally_vm *vm);

/* ---- Errors ---- */

/* Why a call failed. Its texts are of bounded length, are valid UTF-8, and hold no control
 * characters but newline and tab, so they are safe to print on a terminal. */
typedef struct tally_error tally_error;

typedef enum tally_limit {
    TALLY_LIMIT_NONE,
    TALLY_LIMIT_MEMORY, /* also an out-of-memory error that a guest did not catch */
    TALLY_LIMIT_CPU,
    TALLY_LIMIT_TIME,
    TALLY_LIMIT_STEPS,
    TALLY_LIMIT_OUTPUT,
    /* These stop nothing, and are only for tally_sandbox_set_limit. */
    TALLY_LIMIT_HANDLES,
    TALLY_LIMIT_INTEGER_BITS,
    TALLY_LIMIT_WRITTEN
} tally_limit;

/* Describes the latest call on VM, or on a sandbox of its, that failed or returned a status. NULL
 * if that was TALLY_OK, TALLY_EXITED or TALLY_UNFINISHED. It belongs to VM, and lasts until the
 * next such call. */
TALLY_API const tally_error *tally_last_error(const tally_vm *vm);

/* The kind of failure. TALLY_OK for NULL. */
TALLY_API tally_status tally_error_status(const tally_error *error);

/* What went wrong, without the place. Given NULL, these answer "", NULL, 0 or TALLY_LIMIT_NONE. */
TALLY_API const char *tally_error_message(const tally_error *error);

/* Where: NULL and 0 if that is not known. Lines and columns count from 1. */
TALLY_API const char *tally_error_file(const tally_error *error);
TALLY_API unsigned tally_error_line(const tally_error *error);
TALLY_API unsigned tally_error_column(const tally_error *error);

/* The rest of the report, in whole lines for people to read: the source line with a caret under
 * the place, then the innermost few calls. Either may be missing. For a limit, the place and the
 * calls are where the guest was when it was stopped. */
TALLY_API const char *tally_error_backtrace(const tally_error *error);

/* The limit behind a TALLY_LIMIT. */
TALLY_API tally_limit tally_error_limit(const tally_error *error);

/* ---- Sandboxes ---- */

/* A top level of its own for untrusted code, which has no access to the environment, nor
 * to files or the network but by grants, and is charged for the memory that it keeps. */
typedef struct tally_sandbox tally_sandbox;

#define TALLY_UNLIMITED UINT64_MAX

typedef struct tally_sandbox_options {
    size_t size;
    /* Any limit may be TALLY_UNLIMITED. Passing one of these two ends the sandbox. */
    uint64_t memory_bytes;
    /* Standard output and error together: of each run, and kept for tally_sandbox_take_output. */
    uint64_t output_bytes;
    /* These are for each run. Passing one ends that run and its threads; definitions stay. */
    uint64_t cpu_nanoseconds;
    uint64_t time_nanoseconds; /* by the wall clock */
    uint64_t steps;
    /* Passing one of these raises an error in the guest. */
    uint64_t handles; /* files, sockets and isolates open at once */
    uint64_t integer_bits;
    /* Gives the guest the process's standard streams. Otherwise its input is empty, and its output
     * is kept for tally_sandbox_take_output. What the streams will not take by a second after the
     * time limit is dropped. A terminal gets the guest's colours, but no other escape codes. */
    bool use_standard_streams;
    /* What the guest gets from (command-line): NULL, or an array that ends with NULL. */
    const char *const *command_line;
    /* Grants, each NULL or an array that ends with NULL. docs/grants.md has the rules. */
    const char *const *allow_read;  /* files, and folders with all that is in them */
    const char *const *allow_write; /* the same, to create, replace and delete */
    const char *const *allow_net;   /* "HOST:PORT", to listen at or connect to */
    const char *const *deny;        /* built-ins that the guest is to do without */
    /* Each of these is NULL, or points to a handle. */
    const tally_value *custodian;                             /* its parent, instead of the root */
    const tally_value *input_port, *output_port, *error_port; /* these override the above */
    bool allow_isolates; /* lets the guest start isolates, within its limits */
    /* A limit on all that it ever writes to granted files. Past it, a write raises a file error. */
    uint64_t written_bytes;
    /* NULL, or what traces and profiles call it. Its first 256 characters are kept. */
    const char *name;
    /* Calls from outside take turns, in order. Otherwise those that are in flight overlap. */
    bool is_serial;
    /* NULL for "r7rs", or the dialect of the programs that declare none: see docs/dialects.md. */
    const char *lang;
} tally_sandbox_options;

/* 128 MiB of memory, 16 MiB of output, 10 s of CPU, 60 s of time, any number of steps, 256 MiB
 * written to files. These are the defaults of make-sandbox and of the command line too. */
#define TALLY_SANDBOX_OPTIONS                                                                  \
    {                                                                                          \
        sizeof(tally_sandbox_options), UINT64_C(128) << 20, UINT64_C(16) << 20,                \
            UINT64_C(10000000000), UINT64_C(60000000000), TALLY_UNLIMITED, 64, 1048576, false, \
            NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, UINT64_C(256) << 20,  \
            NULL, false, NULL                                                                  \
    }

/* Sets *SANDBOX to a new sandbox, or to NULL on failure. OPTIONS may be NULL. A memory limit under
 * TALLY_ACCOUNTING_OFF is TALLY_MISUSE, as is a grant that cannot be made. Runs. */
TALLY_API tally_status tally_sandbox_open(tally_vm *vm, const tally_sandbox_options *options,
                                          tally_sandbox **sandbox);

/* Ends SANDBOX's threads, lets its memory go, and frees it. SANDBOX may be NULL. A host
 * function may close even the sandbox that called it, but a restricted callback can close none.
 * Unlike a handle, the pointer is not checked: never use it after this, or after tally_vm_close. */
TALLY_API void tally_sandbox_close(tally_sandbox *sandbox);

/* As tally_run_file and tally_run_text. Tally opens the file, but reading and expanding it happen
 * inside the limits. A guest's `exit` ends its sandbox. In one that has ended, they return
 * TALLY_STOPPED. */
TALLY_API tally_status tally_sandbox_run_file(tally_sandbox *sandbox, const char *path);
TALLY_API tally_status tally_sandbox_run_text(tally_sandbox *sandbox, const char *name,
                                              const char *text, size_t bytes);

/* Raises or lowers a limit of SANDBOX's, for the calls that are in flight too. AMOUNT is as in
 * tally_sandbox_options. The limits of custodians still bind it. A sandbox that holds more than its
 * new memory limit ends at once, so this may measure it as tally_custodian_measure does. */
TALLY_API tally_status tally_sandbox_set_limit(tally_sandbox *sandbox, tally_limit limit,
                                               uint64_t amount);

/* Whether SANDBOX can still run code. */
TALLY_API bool tally_sandbox_is_alive(const tally_sandbox *sandbox);

/* Sets *TEXT to what the guest has written since the last call, followed by a NUL, and *BYTES, if
 * BYTES is not NULL, to its length. The text belongs to SANDBOX, and lasts until the next call.
 * It is UTF-8. Works after the sandbox has ended. */
TALLY_API tally_status tally_sandbox_take_output(tally_sandbox *sandbox, const char **text,
                                                 size_t *bytes);

/* What a sandbox has used since it was opened. */
typedef struct tally_report {
    size_t size;
    uint64_t peak_bytes;      /* as measured: at least half of the most that it held */
    uint64_t allocated_bytes; /* all that its threads allocated */
    uint64_t output_bytes;
    uint64_t cpu_nanoseconds;
    uint64_t time_nanoseconds; /* that its runs took, by the wall clock */
    uint64_t steps;            /* the same each time, if the guest observes nothing that varies */
} tally_report;

#define TALLY_REPORT \
    { sizeof(tally_report), 0, 0, 0, 0, 0, 0 }

/* Fills in *REPORT, or returns false if an argument is wrong. A sandbox that is alive is measured
 * for its peak, as by tally_custodian_measure. This waits for its isolates that have been told to
 * end, so that all their CPU time is counted. In a restricted callback it does neither. */
TALLY_API bool tally_sandbox_report(tally_sandbox *sandbox, tally_report *report);

#ifdef __cplusplus
}
#endif

#include <tally/value.h>

#include <tally/call.h>
#include <tally/custodian.h>
#include <tally/isolate.h>
#include <tally/loop.h>
#include <tally/memory.h>
#include <tally/meter.h>
#include <tally/pool.h>
#include <tally/request.h>

#endif
