#include "vm/c_stack.h"

#include "system/size.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
#endif

/* The sanitizers must be told of each change of stack. ASan's frames are also much larger. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#define IF_ASAN(call) call
#define FRAME_SCALE 4
#else
#define IF_ASAN(call)
#define FRAME_SCALE 1
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define IF_TSAN(call) call
#else
#define IF_TSAN(call)
#endif

/* Several times what the deepest nesting takes. Only what is used takes memory. */
#define SIDE_STACK_BYTES (4 * MIB * FRAME_SCALE)
/* More than GMP takes from alloca at once, and a whole number of pages. */
#define GUARD_BYTES (64 * KIB)
/* For Tally's deepest chain of calls, and the frame of a host function. */
#define LOW_BYTES (40 * KIB * FRAME_SCALE)

bool side_stack_map(struct side_stack *stack) {
    if (stack->mapping != NULL)
        return true;
    char *mapping = mmap(NULL, GUARD_BYTES + SIDE_STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    stack->mapping = mapping;
    IF_TSAN(stack->fiber = __tsan_create_fiber(0));
    madvise(mapping, GUARD_BYTES + SIDE_STACK_BYTES, MADV_NOHUGEPAGE);
    if (mprotect(mapping, GUARD_BYTES, PROT_NONE) != 0)
        side_stack_unmap(stack);
    return stack->mapping != NULL;
}

void side_stack_unmap(struct side_stack *stack) {
    if (stack->mapping == NULL)
        return;
    IF_TSAN(__tsan_destroy_fiber(stack->fiber));
    munmap(stack->mapping, GUARD_BYTES + SIDE_STACK_BYTES);
    stack->mapping = NULL;
}

struct call {
    struct side_stack *stack;
    void (*function)(void *data);
    void *data;
    const void *caller_stack; /* for ASan */
    size_t caller_stack_bytes;
};

/* makecontext passes only ints. */
static void enter(unsigned high, unsigned low) {
    struct call *call = (struct call *)((uintptr_t)high << 32 | low);
    IF_ASAN(__sanitizer_finish_switch_fiber(NULL, &call->caller_stack, &call->caller_stack_bytes));
    IF_TSAN(void *caller = __tsan_get_current_fiber());
    IF_TSAN(__tsan_switch_to_fiber(call->stack->fiber, 0));
    call->function(call->data);
    IF_TSAN(__tsan_switch_to_fiber(caller, 0));
    IF_ASAN(__sanitizer_start_switch_fiber(NULL, call->caller_stack, call->caller_stack_bytes));
}

/* Not swapcontext, about which ASan prints a warning. */
static void switch_and_return(ucontext_t *callee) {
    volatile bool has_switched = false;
    getcontext(callee->uc_link);
    if (!has_switched) {
        has_switched = true;
        setcontext(callee);
    }
}

void side_stack_call(struct side_stack *stack, void (*function)(void *data), void *data) {
    struct call call = {.stack = stack, .function = function, .data = data};
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack->mapping + GUARD_BYTES, .ss_size = SIDE_STACK_BYTES};
    callee.uc_link = &caller;
    makecontext(&callee, (void (*)(void))enter, 2, (unsigned)((uintptr_t)&call >> 32),
                (unsigned)(uintptr_t)&call);
    IF_ASAN(void *frames);
    IF_ASAN(__sanitizer_start_switch_fiber(&frames, callee.uc_stack.ss_sp, SIDE_STACK_BYTES));
    switch_and_return(&callee);
    IF_ASAN(__sanitizer_finish_switch_fiber(frames, NULL, NULL));
}

bool c_stack_is_low(void) {
    /* Asking is slow on the main thread, where it reads /proc. */
    static _Thread_local void *end __attribute__((tls_model("initial-exec")));
    pthread_attr_t attributes;
    if (end == NULL && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &(size_t){0});
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)end < LOW_BYTES;
}
