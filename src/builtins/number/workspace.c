/* workspace.c: what GMP's operations cost. The formulas are fitted to measurements of GMP 6.2,
 * up to 2^24 bits. They overstate memory always, and time usually by two or three times. */
#include "builtins/number/workspace.h"

#include <stdlib.h>

/* A workspace this small is the VM's own, and is not charged. GMP needs little stack for it. */
#define SMALL_BYTES 16384

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

struct cost cost_of_pass(size_t limbs) {
    return (struct cost){3 * limbs, 3 * limbs};
}

struct cost cost_of_product(size_t a, size_t b) {
    size_t narrow = smaller(a, b), wide = larger(a, b);
    size_t depth = word_bits(narrow);
    /* A lopsided product is done in pieces, each a few times the narrow operand. */
    return (struct cost){wide * smaller(narrow + 1, 2 * depth * depth),
                         5 * smaller(a + b, 10 * narrow)};
}

struct cost cost_of_division(size_t dividend, size_t divisor) {
    size_t quotient = dividend > divisor ? dividend - divisor + 1 : 1;
    /* A short quotient is found from the leading limbs alone. */
    return (struct cost){3 * cost_of_product(quotient, divisor).work,
                         2 * dividend + smaller(12 * smaller(dividend, divisor), 64 * quotient)};
}

struct cost cost_of_gcd(size_t a, size_t b) {
    size_t narrow = smaller(a, b), wide = larger(a, b);
    size_t halving = 2 * word_bits(narrow) * cost_of_product(narrow, narrow).work;
    return (struct cost){cost_of_division(wide, narrow).work + halving + 400 * narrow,
                         4 * wide + 14 * narrow};
}

struct cost cost_of_radix_conversion(size_t limbs) {
    return (struct cost){word_bits(limbs) * cost_of_product(limbs, limbs).work / 2 + 100 * limbs,
                         10 * limbs};
}

bool workspace_prepare(struct vm *vm) {
    if (vm->small_workspace == NULL) {
        vm->small_workspace = malloc(SMALL_BYTES + REGION_SLACK_BYTES);
        if (vm->small_workspace != NULL)
            gmp_memory_attach();
    }
    return vm->small_workspace != NULL;
}

void workspace_destroy(struct vm *vm) {
    if (vm->small_workspace != NULL)
        gmp_memory_detach();
    free(vm->small_workspace);
    vm->small_workspace = NULL;
}

static char *large_memory(struct workspace *workspace, size_t bytes) {
    struct vm *vm = workspace->vm;
    if (!side_stack_map(&vm->side_stack) || !heap_reserve_scratch(&vm->heap, bytes))
        return NULL;
    char *memory = heap_malloc(&vm->heap, bytes + REGION_SLACK_BYTES);
    if (memory == NULL)
        heap_release_scratch(&vm->heap, bytes);
    else
        workspace->reserved_bytes = bytes;
    return memory;
}

bool workspace_open(struct workspace *workspace, struct vm *vm, struct cost cost) {
    size_t bytes = larger(cost.scratch_limbs * sizeof(mp_limb_t), SMALL_BYTES);
    *workspace = (struct workspace){.vm = vm};
    char *memory = workspace_prepare(vm) ? vm->small_workspace : NULL;
    if (memory != NULL && bytes > SMALL_BYTES)
        memory = large_memory(workspace, bytes);
    if (memory == NULL)
        return false;
    workspace->region = (struct region){memory, memory + bytes + REGION_SLACK_BYTES, NULL};
    vm_count_work(vm, cost.work);
    return true;
}

void workspace_close(struct workspace *workspace) {
    if (workspace->reserved_bytes == 0)
        return;
    free(workspace->region.start);
    heap_release_scratch(&workspace->vm->heap, workspace->reserved_bytes);
}

void workspace_run(struct workspace *workspace, void (*function)(void *data), void *data) {
    NO_COLLECTION(&workspace->vm->heap);
    region_enter(&workspace->region);
    if (workspace->reserved_bytes != 0)
        side_stack_call(&workspace->vm->side_stack, function, data);
    else
        function(data);
    region_leave();
}
