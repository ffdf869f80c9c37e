/* Runs every-export.scm in a copy of the VM that counts its own work, whatever primitives declare.
 * The compiler puts a call in each basic block of it, and it has the C library's loops renamed to
 * those here. The interpreter is not counted, as steps bound it. Nor are the collector,
 * accounting and GMP. */
#include "vm/vm.h"

#include <stdio.h>
#include <tally/tally.h>

/* Slices and the stack are cut to these, so that a stretch holds little but its longest step. */
#define MOST_STEPS 500
#define MOST_STEPLESS_WORK (VM_MOST_STEPLESS_WORK / 40)
#define MOST_STACK_BYTES 16384

static _Thread_local size_t stretch, longest;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the toolchain's names */
void __sanitizer_cov_trace_pc(void) {
    stretch++;
}

enum run_result __real_vm_run(struct vm *vm);

enum run_result __wrap_vm_run(struct vm *vm) {
    longest = stretch > longest ? stretch : longest;
    stretch = 0;
    if (vm->accounts.steps_left > MOST_STEPS) {
        vm->accounts.slice_steps -= vm->accounts.steps_left - MOST_STEPS;
        vm->accounts.steps_left = MOST_STEPS;
    }
    if (vm->heap.stepless_work < VM_MOST_STEPLESS_WORK - MOST_STEPLESS_WORK)
        vm->heap.stepless_work = VM_MOST_STEPLESS_WORK - MOST_STEPLESS_WORK;
    if (vm->accounts.stack_allowance_bytes > MOST_STACK_BYTES)
        vm->accounts.stack_allowance_bytes = MOST_STACK_BYTES;
    return __real_vm_run(vm);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void *counted_memcpy(void *to, const void *from, size_t bytes) {
    stretch += bytes / sizeof(value);
    return memcpy(to, from, bytes);
}

void *counted_memmove(void *to, const void *from, size_t bytes) {
    stretch += bytes / sizeof(value);
    return memmove(to, from, bytes);
}

void *counted_memset(void *to, int byte, size_t bytes) {
    stretch += bytes / sizeof(value);
    return memset(to, byte, bytes);
}

int counted_memcmp(const void *a, const void *b, size_t bytes) {
    stretch += bytes / sizeof(value);
    return memcmp(a, b, bytes);
}

void *counted_memchr(const void *start, int byte, size_t bytes) {
    char *found = memchr(start, byte, bytes);
    stretch += (found != NULL ? (size_t)(found - (const char *)start) : bytes) / sizeof(value);
    return found;
}

/* The most work between two scheduling points since this was last called. */
static tally_value longest_stretch(tally_vm *vm, void *data, const tally_value *args,
                                   size_t count) {
    (void)data, (void)args, (void)count;
    size_t work = stretch > longest ? stretch : longest;
    stretch = longest = 0;
    return tally_integer(vm, (int64_t)work);
}

int main(void) {
    tally_vm *vm;
    if (tally_vm_open(NULL, &vm) != TALLY_OK)
        return 1;
    tally_define(vm, "longest-stretch",
                 tally_procedure(vm, "longest-stretch", longest_stretch, NULL, 0, 0));
    tally_status status = tally_run_file(vm, "every-export.scm");
    if (status == TALLY_ERROR)
        (void)fprintf(stderr, "%s\n", tally_error_message(tally_last_error(vm)));
    int code = status == TALLY_EXITED ? tally_exit_code(vm) : 1;
    tally_vm_close(vm);
    return code;
}
