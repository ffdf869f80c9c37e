/* inspect.c: what the REPL's ,ps and ,why look at. No library exports any of it. */
#include "account/measure/measure.h"
#include "account/survey.h"
#include "gc/governor.h"
#include "gc/trace.h"
#include "isolate/isolate.h"
#include "object/code.h"
#include "sched/thread.h"
#include "system/size.h"
#include "vm/stack.h"

/* Calls of any procedures beyond this many are left out. */
#define MOST_PROCEDURES 128

static value amount_or_false(uint64_t amount) {
    return amount <= FIXNUM_MAX ? fixnum_of((int64_t)amount) : VALUE_FALSE;
}

static struct thread *thread_at(const struct link *link) {
    value object = CONTAINER_OF(link, struct resource, link)->object;
    return has_type(object, TYPE_THREAD) ? as_thread(object) : NULL;
}

PRIMITIVE(
    prim_custodian_children, "%custodian-children", ARITY(1, 1), CAP_NONE,
    "(%custodian-children custodian) A vector of those that programs can see, and then any #fs.") {
    struct custodian *custodian = as_custodian(args[0]);
    size_t room = 0;
    if (!custodian->is_shut_down)
        LIST_EACH (link, &custodian->children)
            room++;
    vm_count_work(vm, room);
    value vector = vector_new(&vm->heap, room, VALUE_FALSE);
    if (is_failure(vector) || room == 0)
        return vector;
    value *item = as_vector(vector)->items;
    LIST_EACH (link, &custodian->children) {
        const struct custodian *child = CONTAINER_OF(link, struct custodian, sibling);
        if (child->guest.role == ROLE_ORDINARY &&
            weak_read(&vm->heap, object_value(child)) != VALUE_ABSENT)
            heap_store(&vm->heap, vector, item++, object_value(child));
    }
    return vector;
}

PRIMITIVE(
    prim_custodian_figures, "%custodian-figures", ARITY(1, 1), CAP_NONE,
    "(%custodian-figures custodian) As values: its memory limit or #f, its own isolates and "
    "threads but the running one, those of them that are ready, and whether it is a sandbox's.") {
    const struct custodian *custodian = as_custodian(args[0]);
    int64_t threads = 0, ready = 0;
    if (!custodian->is_shut_down) {
        LIST_EACH (link, &custodian->resources) {
            const struct thread *thread = thread_at(link);
            threads += thread != NULL && thread != thread_running(vm);
            ready +=
                thread != NULL && thread != thread_running(vm) && thread->state == THREAD_READY;
            value object = CONTAINER_OF(link, struct resource, link)->object;
            threads += has_type(object, TYPE_ISOLATE);
            ready += has_type(object, TYPE_ISOLATE) && !isolate_is_parked(as_isolate(object));
        }
    }
    vm_count_work(vm, (size_t)threads);
    uint64_t limit = custodian == vm->accounts.root ? heap_limit_bytes(&vm->heap)
                                                    : custodian_memory_bound(custodian);
    value figures[] = {amount_or_false(limit), fixnum_of(threads), fixnum_of(ready),
                       boolean_of(custodian->sandbox == custodian)};
    return values_from(&vm->heap, figures, COUNT_OF(figures));
}

PRIMITIVE(prim_custodian_usage, "%custodian-usage", ARITY(1, 1), CAP_NONE,
          "(%custodian-usage custodian) A pair of the steps that it has taken and the bytes that "
          "it has allocated.") {
    heap_report_allocation(&vm->heap);
    const struct custodian *custodian = as_custodian(args[0]);
    return pair_new(&vm->heap, amount_or_false(custodian->used[USAGE_STEPS]),
                    amount_or_false(custodian->allocated_bytes));
}

/* An object is counted once: for the first variable that reaches it, or else for the innermost
 * call. No variable counts what it reaches only through another. */
struct retainers {
    value custodian, cells, result;
    struct trace trace;
    struct calls {
        const struct code *code;
        size_t count, bytes;
    } procedures[MOST_PROCEDURES];
    size_t procedure_count;
};

/* The bytes that SLOT reaches which nothing before it did. */
static size_t measure_slot(struct retainers *retainers, const value *slot) {
    size_t before = retainers->trace.bytes;
    trace_root(&retainers->trace, *slot);
    trace_drain(&retainers->trace);
    return retainers->trace.bytes - before;
}

static void add_call(struct retainers *retainers, const struct code *code, size_t bytes) {
    size_t i = 0;
    while (i < retainers->procedure_count && retainers->procedures[i].code != code)
        i++;
    if (i == MOST_PROCEDURES)
        return;
    if (i == retainers->procedure_count)
        retainers->procedures[retainers->procedure_count++] = (struct calls){.code = code};
    retainers->procedures[i].count++;
    retainers->procedures[i].bytes += bytes;
}

/* What the call of a built-in procedure holds is put down to the program's call that made it. */
static void measure_thread(struct retainers *retainers, struct fiber *fiber) {
    const struct heap *heap = retainers->trace.heap;
    size_t bytes = 0;
    if (has_type(fiber->call, TYPE_VECTOR)) {
        value callee = as_vector(fiber->call)->items[0];
        bytes = measure_slot(retainers, &fiber->call);
        if (is_procedure(callee) && !heap_in_image(heap, as_closure(callee)->code)) {
            add_call(retainers, closure_code(callee), bytes);
            bytes = 0;
        }
    }
    for (value frozen = fiber->frames; frozen != VALUE_FALSE; frozen = as_frames(frozen)->below) {
        struct frames *frames = as_frames(frozen);
        for (value *callee = frames->words + fixnum_value(frames->word_count);
             callee > frames->words;) {
            struct frame frame = stack_caller(callee);
            bytes += (size_t)(callee - frame.registers) * sizeof(value);
            for (size_t i = 0; i < frame.register_count; i++)
                if (site_keeps(frame.site, i))
                    bytes += measure_slot(retainers, &frame.registers[i]);
            if (!heap_in_image(heap, object_value(frame.code))) {
                add_call(retainers, frame.code, bytes);
                bytes = 0;
            }
            callee = frame.registers;
        }
    }
}

static void measure_threads(struct retainers *retainers, struct vm *vm, struct custodian *top) {
    for (struct custodian *at = top; at != NULL; at = custodian_next_down(top, at)) {
        LIST_EACH (link, &at->resources) {
            struct thread *thread = thread_at(link);
            if (thread != NULL && thread != thread_running(vm))
                measure_thread(retainers, &thread->fiber);
        }
    }
}

/* An errand that reads threads as they are, and so is done in one pause. */
static void find_retainers(struct accounts *accounts, void *data) {
    struct retainers *retainers = data;
    struct heap *heap = accounts->heap;
    struct custodian *custodian = as_custodian(retainers->custodian);
    SNAPSHOT(heap);
    const value *cells = as_vector(retainers->cells)->items;
    size_t cell_count = object_length(retainers->cells);
    value *items = as_vector(retainers->result)->items;
    audit_begin_exact(accounts, &retainers->trace, custodian);
    for (size_t i = 0; i < cell_count; i++)
        items[i] = boolean_of(!heap_in_image(heap, cells[i]) &&
                              !trace_mark_only(&retainers->trace, value_address(cells[i])));
    trace_end_audit(&retainers->trace);

    trace_begin_audit(&retainers->trace, heap, SIZE_MAX);
    for (size_t i = 0; i < cell_count; i++)
        if (items[i] != VALUE_FALSE)
            trace_mark_only(&retainers->trace, value_address(cells[i]));
    for (size_t i = 0; i < cell_count; i++)
        if (items[i] != VALUE_FALSE)
            items[i] = amount_or_false(measure_slot(retainers, &as_cell(cells[i])->content));
    measure_threads(retainers, vm_of_accounts(accounts), custodian);
    trace_end_audit(&retainers->trace);
}

PRIMITIVE(
    prim_custodian_holders, "%custodian-holders", ARITY(2, 2), CAP_NONE,
    "(%custodian-holders custodian cells) A vector of the bytes that each of the vector CELLS "
    "keeps for CUSTODIAN; then the name, waiting calls and bytes of each procedure; then #f.") {
    struct custodian *custodian = as_custodian(args[0]);
    size_t cell_count = object_length(args[1]);
    value result = vector_new(&vm->heap, cell_count + (size_t)3 * MOST_PROCEDURES + 1, VALUE_FALSE);
    if (is_failure(result) || custodian_is_doomed(custodian))
        return result;
    ROOT(&vm->heap, result);
    struct retainers retainers = {args[0], args[1], result, .procedure_count = 0};
    struct errand errand = {find_retainers, &retainers, 3, .collects = true};
    accounts_pursue(&vm->accounts, &errand, true);

    value *items = as_vector(result)->items;
    for (size_t i = 0; i < retainers.procedure_count; i++) {
        const struct calls *calls = &retainers.procedures[i];
        value *row = items + cell_count + 3 * i;
        heap_store(&vm->heap, result, &row[0], code_constants(calls->code)[CODE_NAME]);
        row[1] = amount_or_false(calls->count);
        row[2] = amount_or_false(calls->bytes);
    }
    return result;
}
