/* c_stack.h: keeps Tally within the C stack of the host's thread, which may be small.
 * - C code that recurses, the compiler's and GMP's, runs on a side stack that belongs to the VM.
 * - No callback of the host's runs there, so that code must not collect. */
#ifndef TALLY_VM_C_STACK_H
#define TALLY_VM_C_STACK_H

#include "system/coroutine.h"

/* Several times what the deepest nesting takes. */
#define SIDE_STACK_BYTES ((size_t)4 << 20)

/* All zero at first. */
struct side_stack {
    struct coroutine *coroutine;
};

/* Harmless if it is mapped already. False if the system refuses. */
bool side_stack_map(struct side_stack *stack);
void side_stack_unmap(struct side_stack *stack);

/* Calls FUNCTION on STACK, which is mapped and not in use. FUNCTION must not jump out. */
void side_stack_call(struct side_stack *stack, void (*function)(void *data), void *data);

/* Finds the calling thread's bounds now, for the two below. On the main thread that takes longer
 * the more mappings there are, so it must not wait until the heap is large. */
void c_stack_measure(void);

/* Whether the calling thread has too little stack left for one more call into a VM. False on a
 * stack whose bounds the system does not know, such as a coroutine's. */
bool c_stack_is_low(void);

/* The bytes that it has left, or 0 on such a stack. */
size_t c_stack_known_room(void);

#endif
