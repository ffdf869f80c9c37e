/* call_arguments.c: the arguments of the calls under way, for the REPL's backtraces.
 * - It reads only what the frames keep anyway, so no value lives longer for it.
 * - A guest sees only the frames of code that a guest compiled. */
#include "account/tree/custodian.h"
#include "vm/backtrace.h"
#include "vm/error.h"
#include "vm/stack.h"

#define MOST_ARGUMENTS 8
#define MOST_FRAMES 256
#define MOST_SCANNED_BYTES 8192

struct call {
    value place[PLACE_FIELDS];
    value arguments[MOST_ARGUMENTS];
};

struct calls {
    struct call items[BACKTRACE_MOST_ENTRIES];
    size_t arities[BACKTRACE_MOST_ENTRIES];
    size_t count;
    value unknown;
};

/* A bit for each register of an argument that may hold something else at FRAME's site: the box of
 * an assigned variable, or an argument of the coming tail call or turn of a loop. */
static unsigned overwritten_registers(const struct frame *frame) {
    if (frame->site->end > MOST_SCANNED_BYTES)
        return ~0U;
    const uint16_t *end = (const uint16_t *)((const char *)frame->code + frame->site->end);
    const uint16_t *first_write = NULL;
    unsigned boxed = 0, written = 0;
    struct instruction instruction;
    for (const uint16_t *pc = frame->code->instructions;; pc = instruction.end) {
        instruction_decode(pc, &instruction);
        enum opcode opcode = instruction.opcode;
        const uint16_t *target = instruction_operand(&instruction, 'W');
        if (opcode == OP_DIVERT) /* what follows it is no longer whole */
            return ~0U;
        if (instruction.end >= end)
            return boxed | written;
        if (target != NULL && *target <= MOST_ARGUMENTS && *target <= frame->code->arity) {
            first_write = written == 0 ? pc : first_write;
            *(opcode == OP_BOX ? &boxed : &written) |= 1U << *target;
        }
        if (opcode == OP_TAIL_CALL || opcode == OP_TAIL_GLOBAL || opcode == OP_TAIL_KNOWN ||
            (opcode == OP_LOOP && written != 0 &&
             (const uint16_t *)operand_target(instruction.operands[0]) <= first_write))
            written = 0;
    }
}

static size_t read_arguments(struct vm *vm, const struct frame *frame, value *arguments) {
    if (frame == NULL || frame->code->arity > MOST_ARGUMENTS ||
        (vm->accounts.running->sandbox != NULL && !frame->code->is_guests))
        return 0;
    unsigned overwritten = overwritten_registers(frame);
    for (size_t i = 1; i <= frame->code->arity; i++)
        if (site_keeps(frame->site, i) && (overwritten >> i & 1) == 0)
            arguments[i - 1] = frame->registers[i];
    return frame->code->arity;
}

static bool add_call(struct stack_walk *walk, const value *place) {
    struct calls *calls = walk->data;
    for (size_t i = 0; i < calls->count; i++)
        if (memcmp(calls->items[i].place, place, sizeof calls->items[i].place) == 0)
            return true;
    struct call *call = &calls->items[calls->count];
    memcpy(call->place, place, sizeof call->place);
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        call->arguments[i] = calls->unknown;
    calls->arities[calls->count++] = read_arguments(walk->vm, walk->frame, call->arguments);
    return calls->count < BACKTRACE_MOST_ENTRIES;
}

PRIMITIVE(prim_call_arguments, "%call-arguments", ARITY(1, 1), CAP_NONE,
          "(%call-arguments unknown) A list of (place argument ...) for the innermost call at each "
          "place of the backtrace. UNKNOWN stands for an argument that is gone.") {
    struct calls calls = {.unknown = args[0]};
    backtrace_walk(
        &(struct stack_walk){vm, vm->fiber, add_call, &calls, MOST_FRAMES, .is_repeatable = true});
    vm_count_work(vm, calls.count * MOST_FRAMES);

    value list = VALUE_NULL, arguments = VALUE_NULL;
    ROOT(&vm->heap, list);
    ROOT(&vm->heap, arguments);
    ROOT_SLOTS(&vm->heap, root, (value *)calls.items,
               calls.count * (PLACE_FIELDS + MOST_ARGUMENTS));
    while (calls.count-- > 0 && !is_failure(list)) {
        struct call *call = &calls.items[calls.count];
        arguments = VALUE_NULL;
        for (size_t i = calls.arities[calls.count]; i-- > 0;)
            arguments = pair_new(&vm->heap, call->arguments[i], arguments);
        value place[PLACE_FIELDS];
        memcpy(place, call->place, sizeof place);
        value entry = object_from(&vm->heap, TYPE_VECTOR, place, PLACE_FIELDS);
        entry = pair_new(&vm->heap, entry, arguments);
        list = pair_new(&vm->heap, entry, list);
    }
    return list;
}
