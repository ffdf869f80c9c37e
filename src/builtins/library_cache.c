/* library_cache.c: what src/scheme/expander/cache.scm needs to share libraries among sandboxes.
 * - The root custodian holds the cache, and pays for the libraries in it.
 * - A guest looks for a library, or compiles it, in an evaluation under a hidden custodian. The
 * guest pays for its time and memory. Its steps depend on what the neighbours have imported, so
 * they count only against a limit of its own. */
#include "copy/area_copy.h"
#include "sandbox/evaluation.h"
#include "vm/parameter.h"
#include "vm/table.h"

/* These end a macro that never does, though the guest may have no limit but on its steps. */
#define COMPILER_LEAST_STEPS 5000000
#define COMPILER_STEPS_PER_BYTE 2000
#define COMPILER_MOST_STEPS 100000000

PRIMITIVE(prim_start_compiler, "%start-compiler", ARITY(1, 1), CAP_NONE,
          "(%start-compiler thunk) An evaluation whose steps are not its caller's; or #f if that "
          "could not wait for one.") {
    struct custodian *running = vm->accounts.running;
    if (vm->nested_call != 0 || running->depth >= CUSTODIAN_MAX_DEPTH)
        return VALUE_FALSE;
    struct limits limits = limits_none();
    limits.steps = COMPILER_LEAST_STEPS;
    value call = vector_new(&vm->heap, 1, args[0]);
    struct evaluation_request request = {.call = call, .parameters = vm->dynamic.parameters};
    request.cells = thread_cells_bequeath(vm);
    if (!evaluation_limit(vm, &request, running, &limits))
        return VALUE_FAILURE;
    request.custodian->guest.role = ROLE_COMPILER;
    return running->sponsor_record == NULL || evaluation_sponsor(vm, &request)
               ? evaluation_start(vm, &request)
               : VALUE_FAILURE;
}

PRIMITIVE(prim_allow_for_source, "%allow-for-source!", ARITY(1, 1), CAP_NONE,
          "(%allow-for-source! bytes) Raises the running compiler's limit, for a file of BYTES.") {
    struct custodian *compiler = vm->accounts.running;
    assert(compiler->guest.role == ROLE_COMPILER);
    uint64_t steps = accounts_adjustable_usage(compiler, USAGE_STEPS) +
                     COMPILER_STEPS_PER_BYTE * (uint64_t)fixnum_value(args[0]);
    accounts_adjust_usage(&vm->accounts, compiler, USAGE_STEPS,
                          steps < COMPILER_MOST_STEPS ? steps : COMPILER_MOST_STEPS);
    return VALUE_VOID;
}

PRIMITIVE(prim_share_library, "%share-library", ARITY(1, 1), CAP_NONE,
          "(%share-library library) An immutable copy, code and all, that the root pays for.") {
    value copy = area_share_code(vm, args[0]);
    if (!is_failure(copy) && vm->accounts.root->reason == SHUTDOWN_NONE)
        area_adopt(&vm->heap, &vm->accounts.root->areas, area_or_value(&vm->heap, copy));
    return copy;
}

PRIMITIVE(prim_shared_bytes, "%shared-bytes", ARITY(1, 1), CAP_NONE,
          "(%shared-bytes library) The size of such a copy.") {
    return fixnum_of((int64_t)as_area(area_or_value(&vm->heap, args[0]))->segment->bytes);
}

/* The cache is a weak table, which no guest's thread ever holds, and so is never charged for. */
static value *cache_of(struct vm *vm) {
    return &vm->accounts.root->guest_values.content;
}

static value cached(struct vm *vm, value key) {
    value list =
        *cache_of(vm) != VALUE_FALSE ? table_get(&vm->heap, *cache_of(vm), key) : VALUE_ABSENT;
    return list != VALUE_ABSENT ? list : VALUE_NULL;
}

PRIMITIVE(prim_cached_libraries, "%cached-libraries", ARITY(1, 1), CAP_NONE,
          "(%cached-libraries key) The cache's list for KEY, which lasts as long as that does.") {
    return cached(vm, args[0]);
}

PRIMITIVE(prim_replace_cached, "%replace-cached-libraries!", ARITY(3, 3), CAP_NONE,
          "(%replace-cached-libraries! key old new) Returns #f if KEY's list is no longer OLD.") {
    if (cached(vm, args[0]) != args[1])
        return VALUE_FALSE;
    if (*cache_of(vm) == VALUE_FALSE) {
        value table = table_new(&vm->heap, TABLE_WEAK_EQ);
        if (is_failure(table))
            return table;
        heap_store(&vm->heap, object_value(vm->accounts.root), cache_of(vm), table);
    }
    return table_set(&vm->heap, *cache_of(vm), args[0], args[2]);
}
