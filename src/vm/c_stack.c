#include "vm/c_stack.h"

#include "system/size.h"

#include <pthread.h>
#include <stdint.h>

/* For Tally's deepest chain of calls, and the frame of a host function. */
#define LOW_BYTES (40 * KIB * C_FRAME_SCALE)

bool side_stack_map(struct side_stack *stack) {
    if (stack->coroutine == NULL)
        stack->coroutine = coroutine_new(SIDE_STACK_BYTES);
    return stack->coroutine != NULL;
}

void side_stack_unmap(struct side_stack *stack) {
    coroutine_free(stack->coroutine);
    stack->coroutine = NULL;
}

void side_stack_call(struct side_stack *stack, void (*function)(void *data), void *data) {
    coroutine_start(stack->coroutine, function, data);
    coroutine_resume(stack->coroutine);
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
