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
    coroutine_call(stack->coroutine, function, data);
}

struct extent {
    uintptr_t end;
    size_t bytes;
};

/* Of the calling thread's stack; all zero if the system cannot say. */
static struct extent stack_extent(void) {
    /* Asking is slow on the main thread, where it reads /proc. */
    static _Thread_local struct extent extent __attribute__((tls_model("initial-exec")));
    pthread_attr_t attributes;
    if (extent.end == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *end = NULL;
        pthread_attr_getstack(&attributes, &end, &extent.bytes);
        pthread_attr_destroy(&attributes);
        extent.end = (uintptr_t)end;
    }
    return extent;
}

void c_stack_measure(void) {
    stack_extent();
}

bool c_stack_is_low(void) {
    return (uintptr_t)__builtin_frame_address(0) - stack_extent().end < LOW_BYTES;
}

size_t c_stack_known_room(void) {
    struct extent extent = stack_extent();
    size_t bytes = (uintptr_t)__builtin_frame_address(0) - extent.end;
    return bytes < extent.bytes ? bytes : 0;
}
