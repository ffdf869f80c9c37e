/* target.h: what the libFuzzer targets share. Inputs run only in a sandbox that has no grants. */
#ifndef TALLY_TESTS_FUZZ_TARGET_H
#define TALLY_TESTS_FUZZ_TARGET_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* One VM serves every input, so that what a guest leaves behind is met by the next. */
static tally_vm *target_vm;

static inline void target_require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", what, tally_error_message(tally_last_error(target_vm)));
    abort();
}

/* The leak checker cannot follow pointers in the memory that an open VM has mapped. */
static inline void target_close(void) {
    tally_vm_close(target_vm);
}

static inline tally_sandbox *target_open_sandbox(void) {
    setenv("TALLY_NATIVE", "eager", 0);
    if (target_vm == NULL)
        target_require(tally_vm_open(NULL, &target_vm) == TALLY_OK && atexit(target_close) == 0,
                       "no VM");
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.memory_bytes = 1 << 20;
    options.output_bytes = 1 << 16;
    options.steps = 300000;
    options.time_nanoseconds = 100000000;
    options.integer_bits = 4096;
    tally_sandbox *sandbox;
    target_require(tally_sandbox_open(target_vm, &options, &sandbox) == TALLY_OK, "no sandbox");
    return sandbox;
}

static inline tally_status target_run(tally_sandbox *sandbox, const char *text, size_t bytes) {
    tally_status status = tally_sandbox_run_text(sandbox, "input", text, bytes);
    target_require(status != TALLY_NO_MEMORY && status != TALLY_MISUSE, "the host was hurt");
    for (const char *c = tally_error_message(tally_last_error(target_vm)); *c != '\0'; c++)
        target_require((unsigned char)*c >= ' ' || *c == '\n' || *c == '\t', "an unsafe message");
    return status;
}

#endif
