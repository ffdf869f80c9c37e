/* compiler.c: runs the passes within budgets of memory and of work.
 * - A small form is compiled as it is, in one go.
 * - A large one is compiled by a chore: from a replica, on a coroutine, a piece at a time. */
#include "compiler/compiler.h"

#include "compiler/link.h"
#include "compiler/replica.h"
#include "system/size.h"
#include "vm/backtrace.h"
#include "vm/error.h"

#define TINY_PAIRS 32 /* too few to nest deeper than any stack allows */
#define SMALL_PAIRS 5000
#define SMALL_BUDGET_BYTES (512 * KIB)
/* The arena's units are several times cheaper than the VM's. */
#define PIECE_FUEL ((ptrdiff_t)(2 * VM_PIECE_WORK))
#define SMALL_FUEL (4 * PIECE_FUEL)

/* What the passes use of a stack. */
#define LEAST_STACK_BYTES (32 * KIB)
#define STACK_BYTES_PER_LEVEL 512

_Noreturn void compiler_fail(struct compiler *compiler, value place, const char *message) {
    compiler->error = message;
    compiler->error_place = place;
    longjmp(compiler->arena.escape, ESCAPE_ERROR);
}

struct attempt {
    struct compiler compiler;
    value form;
    int escape; /* 0, or an enum escape */
    size_t counted_work;
};

static int run_passes(struct compiler *compiler, value form) {
    switch (setjmp(compiler->arena.escape)) {
    case 0:
        break;
    case ESCAPE_OVER_BUDGET:
        return ESCAPE_OVER_BUDGET;
    case ESCAPE_OUT_OF_FUEL:
        return ESCAPE_OUT_OF_FUEL;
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

/* The passes recurse, deeper than the host's stack may allow, so this mostly runs on another. */
static void make_attempt(void *data) {
    struct attempt *attempt = data;
    attempt->escape = run_passes(&attempt->compiler, attempt->form);
}

/* Counts as steps what has not been counted yet. */
static void count_work(struct vm *vm, struct attempt *attempt) {
    const struct arena *arena = &attempt->compiler.arena;
    size_t unused_bytes = (uintptr_t)arena->end - (uintptr_t)arena->free;
    size_t work = (arena->bytes + arena->freed_bytes - unused_bytes) / 2 + arena->work / 8;
    vm_count_work(vm, work - attempt->counted_work);
    attempt->counted_work = work;
}

static value raise_failure(struct vm *vm, const char *text, value place) {
    ROOT(&vm->heap, place);
    value message = string_from_c(&vm->heap, text);
    value error = error_new(vm, ERROR_SYNTAX, message, VALUE_NULL);
    return error_raise_value(vm, backtrace_add_place(&vm->heap, error, place));
}

/* ---- Small forms ---- */

static void make_attempt_aside(struct vm *vm, struct attempt *attempt) {
    NO_COLLECTION(&vm->heap);
    attempt->escape = ESCAPE_NO_MEMORY;
    if (attempt->compiler.forecasts == VALUE_FALSE && attempt->compiler.size >= 0 &&
        attempt->compiler.size <= TINY_PAIRS)
        make_attempt(attempt);
    else if (side_stack_map(&vm->side_stack))
        side_stack_call(&vm->side_stack, make_attempt, attempt);
}

static value link_at_once(struct compiler *compiler, const value *form) {
    struct heap *heap = &compiler->vm->heap;
    ROOT_SLOTS(heap, root, compiler->pool.items, compiler->pool.count);
    size_t bytes = compiler->arena.bytes;
    if (!heap_reserve_scratch(heap, bytes))
        return VALUE_FAILURE;
    compiler->arena.fuel = PTRDIFF_MAX;
    value thunk = link_procedures(&(struct linker){.compiler = compiler, .form = form});
    heap_release_scratch(heap, bytes);
    return thunk;
}

/* Charging for memory may collect, which these passes cannot allow. So theirs is charged once they
 * end, and no other thread runs before that. Returns VALUE_ABSENT if the form in the root FORM is
 * not small. While the image is being built every form is, since a replica relies on the built-in
 * procedures' staying put. */
static value compile_small(struct vm *vm, const value *form) {
    bool has_image = vm->heap.image != NULL;
    struct attempt attempt = {.compiler = {.vm = vm, .forecasts = form_forecasts(*form)},
                              .form = form_without_forecasts(*form)};
    struct compiler *compiler = &attempt.compiler;
    compiler->size = compiler_form_size(attempt.form, SMALL_PAIRS);
    if (has_image && compiler->size < 0)
        return VALUE_ABSENT;
    compiler->arena.budget_bytes = has_image ? SMALL_BUDGET_BYTES : SIZE_MAX;
    compiler->arena.fuel = has_image ? SMALL_FUEL : PTRDIFF_MAX;
    make_attempt_aside(vm, &attempt);
    count_work(vm, &attempt);
    value result = attempt.escape == ESCAPE_NO_MEMORY ? VALUE_FAILURE : VALUE_ABSENT;
    if (attempt.escape == 0)
        result = link_at_once(compiler, form);
    else if (attempt.escape == ESCAPE_ERROR)
        result = raise_failure(vm, compiler->error, compiler->error_place);
    arena_free(&compiler->arena, SIZE_MAX);
    return result;
}

/* ---- Large forms ---- */

/* In the last stage, `pending` is the result. */
struct compilation {
    struct chore chore;
    enum { STAGE_REPLICA, STAGE_PASSES, STAGE_LINK, STAGE_FREE } stage;
    struct attempt attempt;
    struct replica replica;
    struct linker linker;
};

/* Charges for the stack, and for a budget of at least BYTES. */
static bool provide(struct vm *vm, struct compilation *compilation, size_t bytes) {
    struct chore *chore = &compilation->chore;
    struct compiler *compiler = &compilation->attempt.compiler;
    size_t budget = compiler->arena.budget_bytes;
    if (bytes > budget)
        budget = size_max(bytes, budget + budget / 16 + REPLICA_ROOM_BYTES);
    size_t total = budget + LEAST_STACK_BYTES + compiler->depth * STACK_BYTES_PER_LEVEL;
    if (total > chore->declared_bytes &&
        (!chore_await_room(vm, chore, total - chore->declared_bytes) ||
         !chore_declare(vm, chore, total)))
        return false;
    compiler->arena.budget_bytes = budget;
    return true;
}

/* Each stage returns #t once it is done, and otherwise as a chore's piece does. */

static value copy_form(struct piece *piece, struct compilation *compilation) {
    struct vm *vm = piece->vm;
    struct attempt *attempt = &compilation->attempt;
    struct arena *arena = &attempt->compiler.arena;
    if (!provide(vm, compilation, arena->bytes + 2 * REPLICA_ROOM_BYTES))
        return VALUE_FAILURE;
    value outcome = replica_make(piece, &compilation->chore, arena, &compilation->replica);
    if (outcome != VALUE_TRUE)
        return outcome;
    attempt->form = compilation->replica.form;
    arena->coroutine = coroutine_new(SIDE_STACK_BYTES);
    if (arena->coroutine == NULL)
        return VALUE_FAILURE;
    coroutine_start(arena->coroutine, make_attempt, attempt);
    return VALUE_TRUE;
}

static bool resume(struct vm *vm, const struct arena *arena) {
    NO_COLLECTION(&vm->heap);
    return coroutine_resume(arena->coroutine);
}

static value continue_passes(struct piece *piece, struct compilation *compilation) {
    struct vm *vm = piece->vm;
    const struct compiler *compiler = &compilation->attempt.compiler;
    if (!provide(vm, compilation, compiler->arena.wanted_bytes))
        return VALUE_FAILURE;
    if (!resume(vm, &compiler->arena))
        return VALUE_ABSENT;
    if (compilation->attempt.escape != ESCAPE_ERROR)
        return compilation->attempt.escape == 0 ? VALUE_TRUE : VALUE_FAILURE;
    value place = compiler->error_place;
    if (!has_tag(place, TAG_LITERAL_PAIR))
        return raise_failure(vm, compiler->error, VALUE_FALSE);
    value file = replica_original(&vm->heap, &compilation->chore, as_literal_pair(place)->file);
    place = literal_pair_new(&vm->heap, VALUE_FALSE, VALUE_FALSE, file, object_length(place));
    return raise_failure(vm, compiler->error, place);
}

static value link_form(struct piece *piece, struct compilation *compilation) {
    value thunk = link_procedures(&compilation->linker);
    if (thunk == VALUE_ABSENT || is_failure(thunk))
        return thunk;
    chore_store(&piece->vm->heap, &compilation->chore, &compilation->chore.pending, thunk);
    return VALUE_TRUE;
}

static value free_arena(struct piece *piece, struct compilation *compilation) {
    (void)piece;
    return arena_free(&compilation->attempt.compiler.arena, ARENA_FREED_BYTES)
               ? compilation->chore.pending
               : VALUE_ABSENT;
}

static value compile_piece(struct piece *piece, struct chore *chore) {
    static value (*const stages[])(struct piece *, struct compilation *) = {
        copy_form, continue_passes, link_form, free_arena};
    struct compilation *compilation = (struct compilation *)chore;
    compilation->attempt.compiler.arena.fuel = PIECE_FUEL;
    value outcome = stages[compilation->stage](piece, compilation);
    count_work(piece->vm, &compilation->attempt);
    if (outcome != VALUE_TRUE)
        return outcome;
    compilation->stage++;
    return VALUE_ABSENT;
}

static void release_compilation(struct vm *vm, struct chore *chore) {
    (void)vm;
    struct arena *arena = &((struct compilation *)chore)->attempt.compiler.arena;
    coroutine_free(arena->coroutine);
    arena_free(arena, SIZE_MAX);
}

static const struct chore_kind compilation_kind = {sizeof(struct compilation), compile_piece,
                                                   release_compilation};

value compiler_compile(struct vm *vm, value form) {
    struct chore *chore = vm->heap.image != NULL ? chore_running(vm, form) : NULL;
    if (chore != NULL)
        return chore_continue(vm, chore);
    ROOT(&vm->heap, form);
    value thunk = compile_small(vm, &form);
    if (thunk != VALUE_ABSENT)
        return thunk;
    struct compilation *compilation = (struct compilation *)chore_new(vm, &compilation_kind, form);
    if (compilation == NULL)
        return VALUE_FAILURE;
    compilation->attempt.compiler.vm = vm;
    compilation->attempt.compiler.forecasts = boolean_of(form_forecasts(form) != VALUE_FALSE);
    compilation->linker = (struct linker){.compiler = &compilation->attempt.compiler,
                                          .chore = &compilation->chore,
                                          .form = &compilation->chore.subject};
    return chore_continue(vm, &compilation->chore);
}
