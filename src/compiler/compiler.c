/* compiler.c: runs the passes within a budget of memory, and links the result into the heap. */
#include "compiler/compiler.h"

#include "compiler/tree.h"
#include "vm/backtrace.h"
#include "vm/bytecode_verifier.h"
#include "vm/cell.h"
#include "vm/error.h"

#include <assert.h>

#define FIRST_BUDGET_BYTES ((size_t)48 * 1024)
#define QUICK_GROWTH_BYTES ((size_t)1024 * 1024)

_Noreturn void compiler_fail(struct compiler *compiler, value place, const char *message) {
    compiler->error = message;
    compiler->error_place = place;
    longjmp(compiler->arena.escape, ESCAPE_ERROR);
}

/* Returns 0, or an enum escape. */
static int run_passes(struct compiler *compiler, value form) {
    switch (setjmp(compiler->arena.escape)) {
    case 0:
        break;
    case ESCAPE_OVER_BUDGET:
        return ESCAPE_OVER_BUDGET;
    case ESCAPE_ERROR:
        return ESCAPE_ERROR;
    default:
        return ESCAPE_NO_MEMORY;
    }
    struct lambda *top = parse_form(compiler, form);
    usage_analyse(compiler, top);
    capture_analyse(compiler, top);
    generate_procedures(compiler);
    return 0;
}

struct attempt {
    struct compiler *compiler;
    value form;
    int escape;
};

static void make_attempt(void *data) {
    struct attempt *attempt = data;
    attempt->escape = run_passes(attempt->compiler, attempt->form);
}

/* The passes recurse, deeper than the host's stack may allow. */
static int run_passes_aside(struct compiler *compiler, value form) {
    NO_COLLECTION(&compiler->vm->heap);
    struct attempt attempt = {compiler, form, ESCAPE_NO_MEMORY};
    if (side_stack_map(&compiler->vm->side_stack))
        side_stack_call(&compiler->vm->side_stack, make_attempt, &attempt);
    return attempt.escape;
}

/* Puts PROCEDURE's code, and its closure if it is closed, in the pool. */
static bool make_objects(struct compiler *compiler, const struct lambda *procedure) {
    struct heap *heap = &compiler->vm->heap;
    value *pooled = &compiler->pool.items[procedure->pool_index];
    size_t bytes = procedure->image_bytes + procedure->constants.count * sizeof(value);
    pooled[0] = heap_allocate_pinned(heap, TYPE_CODE, bytes - sizeof(value));
    if (is_failure(pooled[0]))
        return false;
    memcpy(&as_code(pooled[0])->constant_count, &procedure->image->constant_count,
           procedure->image_bytes - sizeof(value));
    if (procedure->is_open)
        return true;
    value code = pooled[0];
    pooled[1] = object_from(heap, TYPE_CLOSURE, &code, 1);
    return !is_failure(pooled[1]);
}

static bool add_dependencies(struct compiler *compiler, const struct lambda *procedure) {
    const value *pool = compiler->pool.items;
    struct prediction **predictions = procedure->predictions.items;
    CODE_EACH_DEPENDENCY (dependency, as_code(pool[procedure->pool_index])) {
        const struct prediction *prediction = *predictions++;
        size_t expected = prediction->variable != NULL
                              ? prediction->variable->lambda->pool_index + 1
                              : prediction->pool_index + 1;
        if (!cell_add_dependent(&compiler->vm->heap, pool[prediction->pool_index], pool[expected],
                                dependency))
            return false;
    }
    return true;
}

/* Makes the code objects, fills in their constants, which may name one another, and puts them on
 * the lists of the cells that they rely on. Returns the closure for the whole form. */
static value link_procedures(struct compiler *compiler) {
    struct heap *heap = &compiler->vm->heap;
    value *pool = compiler->pool.items;
    ROOT_SLOTS(heap, root, pool, compiler->pool.count);
    for (size_t i = 0; i < compiler->procedures.count; i++)
        if (!make_objects(compiler, compiler->procedures.items[i]))
            return VALUE_FAILURE;
    for (size_t i = 0; i < compiler->procedures.count; i++) {
        const struct lambda *procedure = compiler->procedures.items[i];
        value code = pool[procedure->pool_index];
        value *constants = code_constants(as_code(code));
        for (size_t k = 0; k < procedure->constants.count; k++)
            heap_store(heap, code, &constants[k], pool[procedure->constants.items[k]]);
        assert(bytecode_is_valid(as_code(code)));
    }
    for (size_t i = 0; i < compiler->procedures.count; i++)
        if (!add_dependencies(compiler, compiler->procedures.items[i]))
            return VALUE_FAILURE;
    return pool[compiler->procedures.items[0]->pool_index + 1];
}

static value raise_failure(struct vm *vm, const struct compiler *compiler) {
    value place = compiler->error_place;
    ROOT(&vm->heap, place);
    value message = string_from_c(&vm->heap, compiler->error);
    value error = error_new(vm, ERROR_SYNTAX, message, VALUE_NULL);
    return error_raise_value(vm, backtrace_add_place(&vm->heap, error, place));
}

/* Charging for memory may collect, which the passes cannot allow. So they run within a budget that
 * is charged beforehand, and start again with a larger one if it is too small. */
value compiler_compile(struct vm *vm, value form) {
    ROOT(&vm->heap, form);
    for (size_t budget = FIRST_BUDGET_BYTES;; budget *= budget < QUICK_GROWTH_BYTES ? 4 : 2) {
        if (!heap_reserve_scratch(&vm->heap, budget))
            return VALUE_FAILURE;
        struct compiler compiler = {.vm = vm, .arena.budget_bytes = budget};
        int escape = run_passes_aside(&compiler, form);
        size_t unused_bytes = (uintptr_t)compiler.arena.end - (uintptr_t)compiler.arena.free;
        vm_count_work(vm, (compiler.arena.bytes - unused_bytes) / 2 + compiler.arena.work / 8);
        heap_release_scratch(&vm->heap, budget - compiler.arena.bytes);
        value result = escape == 0              ? link_procedures(&compiler)
                       : escape == ESCAPE_ERROR ? raise_failure(vm, &compiler)
                                                : VALUE_FAILURE;
        heap_release_scratch(&vm->heap, compiler.arena.bytes);
        arena_free(&compiler.arena);
        if (escape != ESCAPE_OVER_BUDGET)
            return result;
    }
}
