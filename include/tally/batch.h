/* batch.h: runs many untrusted programs, each in a sandbox of its own, and tests them.
 * This is `tally batch` and `tally grade`. docs/batch.md and docs/grading.md have the rules, and
 * tally.h has the conventions. */
#ifndef TALLY_BATCH_H
#define TALLY_BATCH_H

#include <tally/tally.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The path "-" is standard input. Each file is read only once, so it may be a pipe. */
typedef struct tally_batch_options {
    size_t size;
    /* The limits and grants of each sandbox, or NULL for the defaults. Its use_standard_streams and
     * command_line are ignored. Without a name, each sandbox has its file's path. */
    const tally_sandbox_options *sandbox;
    /* How many files run at once, or 0 for one on each core that the heap limit has room for. With
     * more than 1, each run has an isolate, and up to four files for each job are under way. If VM
     * has a trace or a profile, they take turns in it instead. */
    uint64_t jobs;
    const char *input;        /* NULL, or the path of every program's standard input */
    const char *prelude;      /* NULL, or the path of a program to load before each */
    const char *const *tests; /* NULL, or an array of paths that ends with NULL */
    bool keep_going;          /* an uncaught error in a file skips only its top-level form */
    uint64_t pool_bytes;      /* for all the sandboxes together, or TALLY_UNLIMITED */
    /* NULL, or the path of an assignment to grade by. Then a file may be a folder, each report has
     * a mark, and there can be no input, prelude, tests or pool. Limit steps, for marks that
     * repeat. */
    const char *assignment;
} tally_batch_options;

#define TALLY_BATCH_OPTIONS \
    { sizeof(tally_batch_options), NULL, 1, NULL, NULL, NULL, false, TALLY_UNLIMITED, NULL }

/* What a submission earned, in all or by one test. The texts are UTF-8, and the only control
 * characters in them are newline and tab. */
typedef struct tally_mark {
    const char *title; /* of the assignment or the test */
    double points, possible;
    bool is_hidden; /* if so, the test's report says only whether it passed */
    /* Empty, or why the test failed, or what went wrong as the submission was loaded. */
    const char *reason;
    const char *feedback; /* for the student: the title, the points and the reasons */
    const char *review;   /* empty, or a line for the teacher on why a test's mark is in doubt */
} tally_mark;

/* How a file ran alone, or with one test. */
typedef struct tally_batch_report {
    const char *file; /* the path of that file or test, as it was given */
    /* TALLY_OK, TALLY_EXITED, TALLY_ERROR, TALLY_LIMIT, TALLY_UNREADABLE or TALLY_NO_MEMORY. A test
     * has TALLY_OK only if it reached its end, and never has TALLY_EXITED. */
    tally_status status;
    int exit_code;            /* of TALLY_EXITED */
    const tally_error *error; /* NULL with TALLY_OK and TALLY_EXITED */
    const tally_report *used;
    /* What it wrote to standard output and error: any bytes, with no NUL added. */
    const char *output;
    size_t output_bytes;
    const char *error_output;
    size_t error_output_bytes;
    /* A report for each test, and then NULL. It is itself NULL if there are no tests. */
    const struct tally_batch_report *const *tests;
    const tally_mark *mark; /* NULL without an assignment. With one, no output is kept. */
} tally_batch_report;

/* REPORT, and all that it points to, lasts until this returns. It is a restricted callback, and
 * nothing runs meanwhile. Returning false ends the batch. */
typedef bool tally_batch_callback(void *context, const tally_batch_report *report);

/* Runs FILES, an array of paths that ends with NULL, and calls CALLBACK for each in that order, as
 * soon as it can. OPTIONS may be NULL. Returns TALLY_OK once every file has had its report, however
 * those went; TALLY_STOPPED if CALLBACK ended the batch; TALLY_UNREADABLE if the input, the
 * prelude, a test or the assignment is; TALLY_MISUSE, before any report, for a mistake in the
 * assignment. Memory does not grow with the number of files. Runs. */
TALLY_API tally_status tally_batch_run(tally_vm *vm, const tally_batch_options *options,
                                       const char *const *files, tally_batch_callback *callback,
                                       void *context);

#ifdef __cplusplus
}
#endif

#endif
