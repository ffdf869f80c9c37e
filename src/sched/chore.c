#include "sched/chore.h"

#include "sched/thread.h"
#include "sched/wait.h"

struct chore *chore_new(struct vm *vm, const struct chore_kind *kind, value subject) {
    ROOT(&vm->heap, subject);
    value object =
        heap_allocate_pinned(&vm->heap, TYPE_CHORE, object_length_for(TYPE_CHORE, kind->bytes));
    if (is_failure(object))
        return NULL;
    struct chore *chore = value_address(object);
    chore->subject = subject;
    chore->table = chore->pending = chore->made = VALUE_FALSE;
    chore->kind = kind;
    return chore;
}

struct chore *chore_running(const struct vm *vm, value subject) {
    value unfinished = thread_running(vm)->unfinished;
    if (LIKELY(!has_type(unfinished, TYPE_CHORE)))
        return NULL;
    struct chore *chore = value_address(unfinished);
    return chore->primitive == vm->primitive && chore->subject == subject ? chore : NULL;
}

void chore_give_up(struct vm *vm) {
    thread_abandon_unfinished(vm, thread_running(vm));
}

static void release(struct vm *vm, value object) {
    struct chore *chore = value_address(object);
    chore->kind->release(vm, chore);
    heap_restate_bytes(&vm->heap, object, chore->declared_bytes, 0);
}

static value advance(struct vm *vm, struct chore *chore) {
    struct piece piece = {.vm = vm, .work_left = VM_PIECE_WORK};
    return chore->kind->advance(&piece, chore);
}

value chore_continue(struct vm *vm, struct chore *chore) {
    if (chore == NULL)
        return VALUE_FAILURE;
    wait_if_abandoned(vm, object_value(chore), release);
    chore->primitive = vm->primitive;
    vm_note_steps(vm); /* what the primitive did first is not done again if the piece must wait */
    value result = advance(vm, chore);
    if (result == VALUE_ABSENT) {
        vm_cut_slice(vm); /* a piece takes longer than its steps, as it touches fresh memory */
        vm->signal = SIGNAL_CALL;
        return VALUE_FAILURE;
    }
    if (!is_failure(result) || vm->signal == SIGNAL_OUT_OF_MEMORY || vm->signal == SIGNAL_RAISE)
        chore_give_up(vm);
    return result;
}

value chore_finish(struct vm *vm, struct chore *chore) {
    if (chore == NULL)
        return VALUE_FAILURE;
    value kept = object_value(chore);
    ROOT(&vm->heap, kept);
    value result = VALUE_ABSENT;
    while (result == VALUE_ABSENT)
        result = advance(vm, chore);
    release(vm, kept);
    return result;
}

bool chore_await_room(struct vm *vm, const struct chore *chore, size_t bytes) {
    return chore == NULL || chore->primitive == NULL || vm_await_room(vm, bytes);
}

bool chore_declare(struct vm *vm, struct chore *chore, size_t bytes) {
    if (!heap_declare_bytes(&vm->heap, object_value(chore), chore->declared_bytes, bytes))
        return false;
    chore->declared_bytes = bytes;
    return true;
}

value chore_prepare_table(struct piece *piece, struct chore *chore) {
    struct heap *heap = &piece->vm->heap;
    if (chore->table == VALUE_FALSE) {
        value table = table_new(heap, TABLE_EQ);
        if (is_failure(table))
            return table;
        chore_store(heap, chore, &chore->table, table);
    }
    if (as_table(chore->table)->job == VALUE_FALSE && chore_table_is_tight(chore) &&
        is_failure(table_rebuild(heap, chore->table)))
        return VALUE_FAILURE;
    while (as_table(chore->table)->job != VALUE_FALSE) {
        if (piece->work_left == 0)
            return VALUE_ABSENT;
        table_migrate(heap, chore->table);
        piece_spend(piece, 2 * (size_t)TABLE_PIECE);
    }
    return VALUE_TRUE;
}

value chore_allocate(struct vm *vm, const struct chore *chore, enum type type, size_t length) {
    size_t bytes = header_bytes(HEADER(type, length));
    if (bytes <= HEAP_MAX_SMALL_BYTES)
        return object_new(&vm->heap, type, length);
    if (bytes > VM_PIECE_WORK * sizeof(value) && !chore_await_room(vm, chore, bytes))
        return VALUE_FAILURE;
    return heap_allocate_blank(&vm->heap, type, length);
}
