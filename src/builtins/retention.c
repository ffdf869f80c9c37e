/* retention.c: the primitives that explain a custodian's charge. Like a collection, their work is
 * billed as time and never as steps. */
#include "builtins/custodian.h"
#include "data/symbol.h"
#include "debug/owner_sets.h"
#include "debug/report.h"
#include "sched/errand.h"
#include "sched/thread.h"
#include "vm/error.h"

/* A list of TYPE's name and the COUNT values after the first of ITEMS. */
static value describe(struct vm *vm, enum type type, value *items, size_t count) {
    items[0] = VALUE_FALSE;
    ROOT_SLOTS(&vm->heap, root, items, count + 1);
    items[0] = symbol_from_c(&vm->heap, type == TYPE_COUNT ? "..." : object_layouts[type].name);
    return count == 0 ? items[0] : list_from(&vm->heap, items, count + 1);
}

PRIMITIVE(prim_custodian_memory_report, "custodian-memory-report", ARITY(1, 1), CAP_NONE,
          "(custodian-memory-report custodian) What it retains: a list of (type count bytes), "
          "largest first.") {
    EXPECT_CUSTODIAN(args[0]);
    vm_cut_slice(vm);
    struct report_types types = {.custodian = args[0]};
    if (!errand_await(vm, (struct errand){report_types, &types, 1, .collects = true}, sizeof types))
        return VALUE_FAILURE;
    const struct census_row *rows = types.rows;
    value report = VALUE_NULL;
    ROOT(&vm->heap, report);
    for (size_t i = types.row_count; i-- > 0 && !is_failure(report);) {
        value items[] = {0, fixnum_of((int64_t)rows[i].count), fixnum_of((int64_t)rows[i].bytes)};
        value row = describe(vm, rows[i].type, items, 2);
        report = pair_new(&vm->heap, row, report);
    }
    return report;
}

/* A call that waits holds its target weakly, or it would be the shortest chain itself. */
static bool is_weakened(value target) {
    return is_pair(target) && car(target) == VALUE_ABSENT;
}

PRIMITIVE(prim_custodian_retention_path, "custodian-retention-path", ARITY(2, 2), CAP_NONE,
          "(custodian-retention-path custodian object) A description of a shortest chain of "
          "references from its roots to OBJECT, or #f.") {
    EXPECT_CUSTODIAN(args[0]);
    vm_cut_slice(vm);
    if (!is_weakened(args[1])) {
        if (!is_pointer(args[1]) || heap_in_image(&vm->heap, args[1]))
            return VALUE_FALSE;
        value box = weak_box_new(&vm->heap, args[1]);
        value weakened = is_failure(box) ? box : pair_new(&vm->heap, VALUE_ABSENT, box);
        if (is_failure(weakened))
            return VALUE_FAILURE;
        args[1] = weakened;
    }
    struct report_path path = {args[0], cdr(args[1]), .length = 0};
    struct errand errand = {report_path, &path, REPORT_PATH_VALUES, .collects = true};
    if (!errand_await(vm, errand, sizeof path) || path.is_refused)
        return VALUE_FAILURE;
    value steps = path.length != 0 ? VALUE_NULL : VALUE_FALSE;
    ROOT(&vm->heap, steps);
    ROOT_SLOTS(&vm->heap, names, path.names, path.length);
    for (size_t i = 0; i < path.length && !is_failure(steps); i++) {
        value items[3];
        size_t details = 0;
        if (path.names[i] != VALUE_FALSE)
            items[++details] = path.names[i];
        if (path.steps[i].count > 1)
            items[++details] = fixnum_of((int64_t)path.steps[i].count);
        value step = describe(vm, path.steps[i].type, items, details);
        steps = pair_new(&vm->heap, step, steps);
    }
    return steps;
}

PRIMITIVE(prim_owner_set_count, "owner-set-count", ARITY(0, 0), CAP_NONE,
          "(owner-set-count) The live custodians, plus under precise the distinct sets of them "
          "that share an object. Slow, and not for sandboxes.") {
    if (!custodian_is_in_reach(vm, vm->accounts.root))
        return error_raise(vm, ERROR_PERMISSION, VALUE_ABSENT,
                           "permission denied: a sandbox may not survey the whole heap");
    size_t sets = 0;
    struct errand errand = {owner_sets_count, &sets, .collects = true};
    return errand_await(vm, errand, sizeof sets) && sets != 0 ? fixnum_of((int64_t)sets)
                                                              : VALUE_FAILURE;
}
