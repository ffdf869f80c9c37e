#include "builtins/table_job.h"

#include "vm/piece.h"

/* Unless it is a successor, a job is a pair of one of these and its result so far. */
enum job { JOB_SIZE, JOB_COPY, JOB_SNAPSHOT, JOB_KEYS, JOB_VALUES, JOB_PAIRS };

static value first_result(struct vm *vm, const value *table, enum job job) {
    if (job == JOB_COPY)
        return table_new_like(&vm->heap, *table);
    if (job != JOB_SNAPSHOT)
        return VALUE_NULL;
    value snapshot = 0;
    if (!piece_allocate(vm, &snapshot, TYPE_VECTOR, 1 + 2 * table_count(&vm->heap, *table)))
        return VALUE_FAILURE;
    heap_store(&vm->heap, snapshot, as_vector(snapshot)->items, fixnum_of(1));
    return snapshot;
}

static void add_to_snapshot(struct heap *heap, value snapshot, value table, uint32_t start,
                            uint32_t end) {
    value *items = as_vector(snapshot)->items;
    int64_t filled = fixnum_value(items[0]);
    for (uint32_t entry = start; entry < end; entry++) {
        value key = table_key(heap, table, entry);
        if (key == VALUE_ABSENT)
            continue;
        heap_store(heap, snapshot, &items[filled++], key);
        heap_store(heap, snapshot, &items[filled++], table_datum(table, entry));
    }
    heap_store(heap, snapshot, items, fixnum_of(filled));
}

/* A list is made from its end, so START and END count from the newest entry. May collect. */
static value add_to_list(struct heap *heap, value list, const value *table, enum job job,
                         uint32_t start, uint32_t end) {
    ROOT(heap, list);
    for (uint32_t last = as_table(*table)->used - 1; start < end; start++) {
        value element = table_key(heap, *table, last - start);
        if (element == VALUE_ABSENT)
            continue;
        if (job == JOB_VALUES)
            element = table_datum(*table, last - start);
        else if (job == JOB_PAIRS)
            element = pair_new(heap, element, table_datum(*table, last - start));
        value longer = pair_new(heap, element, list);
        if (is_failure(longer))
            return longer;
        list = longer;
    }
    return list;
}

/* RESULT, after the piece of JOB from START on. May collect. */
static value do_piece(struct vm *vm, const value *table, enum job job, value result,
                      uint32_t start) {
    uint32_t end = table_piece_end(*table, start);
    switch (job) {
    case JOB_SIZE:
        table_sweep(&vm->heap, *table, TABLE_PIECE);
        return fixnum_of(as_table(*table)->count);
    case JOB_COPY:
        vm_count_work(vm, 8 * (size_t)(end - start));
        table_copy_piece(&vm->heap, result, *table, start);
        return result;
    case JOB_SNAPSHOT:
        vm_count_work(vm, 2 * (size_t)(end - start));
        add_to_snapshot(&vm->heap, result, *table, start, end);
        return result;
    default:
        vm_count_work(vm, 4 * (size_t)(end - start));
        return add_to_list(&vm->heap, result, table, job, start, end);
    }
}

/* Does a piece of the job of the root TABLE. False if refused memory. */
static bool advance(struct vm *vm, const value *table) {
    value job = as_table(*table)->job;
    if (!is_pair(job)) {
        table_migrate(&vm->heap, *table);
        return true;
    }
    if (car(job) == fixnum_of(JOB_COPY) && table_warm_up(&vm->heap, cdr(job)))
        return true;
    uint32_t start = as_table(*table)->progress;
    value result = do_piece(vm, table, (enum job)fixnum_value(car(job)), cdr(job), start);
    if (is_failure(result))
        return false;
    struct table *self = as_table(*table);
    heap_store(&vm->heap, self->job, &as_pair(self->job)->cdr, result);
    self->progress = table_piece_end(*table, start);
    vm_count_scattered(vm, self->progress - start);
    if (self->progress == self->used)
        heap_store(&vm->heap, *table, &self->job, VALUE_FALSE);
    return true;
}

value table_job_help(struct vm *vm, const value *args) {
    return advance(vm, args) ? piece_repeat(vm) : VALUE_FAILURE;
}

static value run_in_pieces(struct vm *vm, const value *table, enum job job) {
    struct {
        value job;
    } state = {0};
    PIECE(state, 1);
    if (state.job != 0)
        return state.job == as_table(*table)->job ? table_job_help(vm, table) : cdr(state.job);
    if (as_table(*table)->job != VALUE_FALSE)
        return table_job_help(vm, table);
    value begun = pair_new(&vm->heap, fixnum_of(job), first_result(vm, table, job));
    if (is_failure(begun))
        return begun;
    state.job = begun;
    heap_store(&vm->heap, *table, &as_table(*table)->job, begun);
    as_table(*table)->progress = 0;
    if (job == JOB_SIZE) /* one under way may have begun before the latest collection */
        table_restart_sweep(&vm->heap, *table);
    return piece_next_stepless(&piece);
}

/* An immutable table cannot hold a job, and needs none: each reader makes a pass of its own. */
static value read_in_pieces(struct vm *vm, const value *table, enum job job) {
    struct {
        value result;
        uint32_t done;
    } state = {0};
    PIECE(state, 1);
    value result = piece_is_resumed(vm) ? state.result : first_result(vm, table, job);
    if (!is_failure(result) && !(job == JOB_COPY && table_warm_up(&vm->heap, result))) {
        result = do_piece(vm, table, job, result, state.done);
        state.done = table_piece_end(*table, state.done);
    }
    if (is_failure(result) || state.done == as_table(*table)->used)
        return result;
    state.result = result;
    return piece_next(&piece);
}

static value run(struct vm *vm, const value *table, enum job job) {
    EXPECT_TABLE(*table);
    if (as_table(*table)->used > TABLE_PIECE || piece_is_resumed(vm))
        return (object_is_immutable(*table) ? read_in_pieces : run_in_pieces)(vm, table, job);
    value result = first_result(vm, table, job);
    return as_table(*table)->used == 0 || is_failure(result) ? result
                                                             : do_piece(vm, table, job, result, 0);
}

PRIMITIVE(prim_hash_table_size, "hash-table-size", ARITY(1, 1), CAP_NONE,
          "(hash-table-size table) The number of keys in TABLE.") {
    EXPECT_TABLE(args[0]);
    size_t size = table_count(&vm->heap, args[0]);
    return table_is_swept(&vm->heap, args[0]) ? fixnum_of((int64_t)size) : run(vm, args, JOB_SIZE);
}

PRIMITIVE(prim_hash_table_copy, "hash-table-copy", ARITY(1, 2), CAP_NONE,
          "(hash-table-copy table [mutable?]) A new table like TABLE, which is always mutable.") {
    return run(vm, args, JOB_COPY);
}

PRIMITIVE(prim_hash_table_keys, "hash-table-keys", ARITY(1, 1), CAP_NONE,
          "(hash-table-keys table) A list of the keys, oldest first.") {
    return run(vm, args, JOB_KEYS);
}

PRIMITIVE(prim_hash_table_values, "hash-table-values", ARITY(1, 1), CAP_NONE,
          "(hash-table-values table) A list of the values, in the order of their keys.") {
    return run(vm, args, JOB_VALUES);
}

PRIMITIVE(
    prim_hash_table_to_alist, "hash-table->alist", ARITY(1, 1), CAP_NONE,
    "(hash-table->alist table) A list of new pairs of each key and its value, oldest first.") {
    return run(vm, args, JOB_PAIRS);
}

PRIMITIVE(prim_hash_table_snapshot, "%hash-table-snapshot", ARITY(1, 1), CAP_NONE,
          "(%hash-table-snapshot table) A vector of the number of slots in use, then each key and "
          "its value.") {
    return run(vm, args, JOB_SNAPSHOT);
}
