/* Runs each input as a program, in native code and then in the interpreter. Whatever it does, the
 * host must get a status and the output, and they must be the same both times. */
#include "target.h"

/* A program may read the clock or the heap's size, so a difference must show this often, in new
 * VMs, and in the same way each time. */
#define CONFIRMATIONS 12

static uint64_t digest(uint64_t hash, const char *text) {
    for (; *text != '\0'; text++)
        hash = hash * 1000003 + (unsigned char)*text;
    return hash;
}

/* A digest of all that the host sees, or 0 if the clock ended the run. */
static uint64_t run(const uint8_t *data, size_t bytes) {
    tally_sandbox *sandbox = target_open_sandbox();
    tally_status status = target_run(sandbox, (const char *)data, bytes);
    const tally_error *error = tally_last_error(target_vm);
    bool is_late = status == TALLY_LIMIT && tally_error_limit(error) == TALLY_LIMIT_TIME;
    uint64_t hash = digest(status, status != TALLY_OK ? tally_error_message(error) : "");
    const char *output;
    tally_report report = TALLY_REPORT;
    target_require(tally_sandbox_take_output(sandbox, &output, NULL) == TALLY_OK, "no output");
    hash = digest(hash, output);
    target_require(tally_sandbox_report(sandbox, &report), "no report");
    tally_sandbox_close(sandbox);
    return is_late ? 0 : 2 * (hash * 1000003 + report.steps) + 1;
}

/* Runs it in another VM than target_vm, which is opened if *VM is NULL. */
static uint64_t run_in(tally_vm **vm, bool is_native, const uint8_t *data, size_t bytes) {
    tally_vm *usual = target_vm;
    if (*vm == NULL)
        target_require(tally_vm_open(NULL, vm) == TALLY_OK && tally_set_native(*vm, is_native),
                       "no VM");
    target_vm = *vm;
    uint64_t hash = run(data, bytes);
    target_vm = usual;
    return hash;
}

static bool always_differs(const uint8_t *data, size_t bytes) {
    uint64_t hashes[2] = {0, 0};
    for (size_t i = 0; i < 2 * CONFIRMATIONS; i++) {
        tally_vm *vm = NULL;
        uint64_t hash = run_in(&vm, i % 2 == 0, data, bytes);
        tally_vm_close(vm);
        if (hash == 0 || hash == hashes[1 - i % 2] || (i >= 2 && hash != hashes[i % 2]))
            return false;
        hashes[i % 2] = hash;
    }
    return true;
}

static tally_vm *interpreter;

static void close_interpreter(void) {
    tally_vm_close(interpreter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    uint64_t hash = run(data, bytes);
    if (interpreter == NULL)
        target_require(atexit(close_interpreter) == 0, "no atexit");
    if (hash != run_in(&interpreter, false, data, bytes))
        target_require(!always_differs(data, bytes), "the tiers differ");
    return 0;
}
