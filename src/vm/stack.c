#include "vm/stack.h"

#include "gc/governor.h"
#include "system/size.h"

#include <assert.h>
#include <stdlib.h>

#define STACK_USUAL_LIMIT_WORDS (ACCOUNTS_USUAL_STACK_BYTES / sizeof(value))
/* Past the limit may lie one whole frame, an interruption, and the arguments of the next call. */
#define STACK_MARGIN_WORDS (CODE_MAX_REGISTERS + STACK_SPARE_ARGUMENTS + 16)
#define STACK_USUAL_WORDS (STACK_USUAL_LIMIT_WORDS + STACK_MARGIN_WORDS)
/* The stack grows to no more than this part of the heap limit. */
#define STACK_HEAP_FRACTION 32

/* A stack of more than this is frozen once it has been scanned twice, so that later minor
 * collections need not look at its old frames. */
#define STACK_LONG_WORDS 512
#define STACK_MOST_SCANS 2

/* The top frames of a continuation are the ones that are copied to and fro, so the first object
 * that a freeze makes is small, and each after it is twice the size. */
#define FROZEN_LEAST_WORDS 16
#define FROZEN_MOST_WORDS 256

#define MOST_PLACELESS_SITES 16

/* Return addresses that lead into the machine: below the first frame, and above an interrupted one.
 * Each looks like the end of a call that puts its result in the callee's own frame[0]. */
static const uint16_t underflow_stub[] = {0, 0, 0, 0, OP_UNDERFLOW};
static const uint16_t resume_stub[] = {0, 0, 0, 0, OP_RESUME};
#define STUB_ADDRESS(stub) ((value)((stub)-RETURN_TARGET))

/* Between an interrupted frame's registers and the next frame: its instruction, and the stub. */
#define INTERRUPTION_WORDS 2

/* As stack_caller, for a frame that stack_interrupt stopped between calls. */
static struct frame interrupted_caller(value *callee) {
    const uint16_t *pc = (const uint16_t *)callee[-INTERRUPTION_WORDS];
    const struct code *code = instruction_code(pc);
    return (struct frame){callee - INTERRUPTION_WORDS - code->register_count, code->register_count,
                          code, instruction_site(code, pc)};
}

inline struct frame stack_caller(value *callee) {
    if (UNLIKELY(callee[-1] == STUB_ADDRESS(resume_stub)))
        return interrupted_caller(callee);
    const uint16_t *pc = (const uint16_t *)callee[-1];
    const struct site *site = operand_target(pc + RETURN_SITE);
    return (struct frame){callee - pc[RETURN_BASE], pc[RETURN_BASE] - 1U, site_code(site, pc),
                          site};
}

static bool stack_resize(struct vm *vm, size_t words) {
    value *stack = realloc(vm->stack, words * sizeof(value));
    if (stack == NULL)
        return false;
    vm->stack = stack;
    vm->stack_words = words;
    vm->frame = stack_first_frame(vm);
    vm->noted_call.frame = NULL;
    return true;
}

bool stack_init(struct vm *vm) {
    if (!stack_resize(vm, STACK_USUAL_WORDS))
        return false;
    vm->stack[0] = STUB_ADDRESS(underflow_stub);
    return true;
}

bool stack_fit_arguments(struct vm *vm, size_t count) {
    size_t words = count < STACK_USUAL_LIMIT_WORDS ? STACK_USUAL_WORDS : count + STACK_MARGIN_WORDS;
    return words == vm->stack_words || stack_resize(vm, words);
}

void stack_set_limit(struct vm *vm) {
    size_t bytes = vm->long_stack_scans < STACK_MOST_SCANS ? accounts_stack_room(&vm->accounts)
                                                           : STACK_LONG_WORDS * sizeof(value);
    value *limit = vm->stack + bytes / sizeof(value);
    if (limit != vm->stack_limit)
        vm->tier_limit = NULL;
    vm->stack_limit = limit;
}

/* Copies the words of FRAME, up to CALLEE. Registers that its site does not keep become 0, so the
 * collector can scan them like any others. Return addresses are even, so they pass for no pointer.
 */
ALWAYS_INLINE void copy_frame(value *to, struct frame frame, const value *callee) {
    size_t count = (size_t)(callee - frame.registers);
    if (LIKELY(count < 32 && !(frame.site->live & SITE_LONG_MAP))) {
        value kept = frame.site->live | ~(value)0 << frame.register_count;
        for (size_t i = 0; i < count; i++, kept >>= 1)
            to[i] = frame.registers[i] & -(kept & 1);
        return;
    }
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        kept = i % 32 == 0 ? site_live_word(frame.site, i / 32) : kept >> 1;
        to[i] = i >= frame.register_count || (kept & 1) ? frame.registers[i] : 0;
    }
}

static size_t frames_bytes(size_t length) {
    return object_align(sizeof(struct frames) + length * sizeof(value));
}

/* Copies about WANTED words of the frames below *TOP into one new object, and moves *TOP down past
 * them. */
ALWAYS_INLINE value freeze_some(struct vm *vm, value **top, size_t wanted) {
    value *bottom = stack_first_frame(vm);
    if ((size_t)(*top - bottom) > wanted)
        for (bottom = *top; (size_t)(*top - bottom) < wanted;)
            bottom = stack_caller(bottom).registers;
    assert(bottom >= stack_first_frame(vm));

    /* There is room for as many code objects as there could be. */
    size_t word_count = (size_t)(*top - bottom), length = word_count;
    size_t most_length = word_count + size_min(word_count, wanted);
    bool is_small = frames_bytes(most_length) <= HEAP_MAX_SMALL_BYTES;
    struct frames *frozen;
    if (LIKELY(is_small)) {
        frozen = heap_allocate(&vm->heap, frames_bytes(most_length));
    } else {
        value object = heap_allocate_pinned(&vm->heap, TYPE_FRAMES, most_length);
        frozen = is_failure(object) ? NULL : as_frames(object);
    }
    if (frozen == NULL)
        return VALUE_FAILURE;

    const struct code *latest = NULL;
    for (value *callee = *top; callee > bottom;) {
        struct frame frame = stack_caller(callee);
        copy_frame(frozen->words + (frame.registers - bottom), frame, callee);
        if (frame.code != latest && (frame.code->header & HEADER_PINNED))
            frozen->words[length++] = object_value(latest = frame.code);
        callee = frame.registers;
    }
    if (LIKELY(is_small)) {
        frozen->header = HEADER(TYPE_FRAMES, length);
        vm->heap.free = (char *)frozen + frames_bytes(length);
    }
    frozen->below = vm->frozen;
    frozen->word_count = fixnum_of((int64_t)word_count);
    *top = bottom;
    return object_value(frozen);
}

/* Freezes the frames below TOP, and puts them under NEWEST, which it returns. */
static __attribute__((noinline)) value freeze_rest(struct vm *vm, value *top, value newest) {
    value oldest = newest;
    ROOT(&vm->heap, newest);
    ROOT(&vm->heap, oldest);
    for (size_t wanted = FROZEN_LEAST_WORDS; top > stack_first_frame(vm);) {
        wanted = size_min(2 * wanted, FROZEN_MOST_WORDS);
        value frames = freeze_some(vm, &top, wanted);
        if (is_failure(frames))
            return frames;
        heap_store(&vm->heap, oldest, &as_frames(oldest)->below, frames);
        oldest = frames;
    }
    return newest;
}

bool stack_freeze(struct vm *vm) {
    assert(vm->instruction == NULL);
    value *first = stack_first_frame(vm), *top = vm->frame;
    if (top == first)
        return true;
    value frozen = freeze_some(vm, &top, FROZEN_LEAST_WORDS);
    if (top > first && !is_failure(frozen))
        frozen = freeze_rest(vm, top, frozen);
    if (is_failure(frozen))
        return false;
    const value *call = vm->frame;
    for (size_t i = 0, count = vm->argument_count; i <= count; i++)
        first[i] = call[i];
    stack_reset(vm, frozen);
    return true;
}

void stack_freeze_singly(struct vm *vm, value *top) {
    assert(stack_is_shallow(vm, top));
    char *free = vm->heap.free;
    value newest, *link = &newest;
    for (const value *first = stack_first_frame(vm); top > first;) {
        struct frame frame = stack_caller(top);
        struct frames *frozen = (struct frames *)free;
        size_t word_count = (size_t)(top - frame.registers), length = word_count;
        copy_frame(frozen->words, frame, top);
        if (frame.code->header & HEADER_PINNED)
            frozen->words[length++] = (value)frame.code + TAG_OBJECT;
        frozen->header = HEADER(TYPE_FRAMES, length);
        frozen->word_count = fixnum_of((int64_t)word_count);
        *link = (value)frozen + TAG_OBJECT;
        link = &frozen->below;
        free += frames_bytes(length);
        top = frame.registers;
    }
    assert(free <= vm->heap.free + STACK_SHALLOW_FROZEN_BYTES);
    *link = vm->frozen;
    vm->heap.free = free;
    stack_reset(vm, newest);
}

/* Doubles the stack, which has only its top frame. */
static void grow(struct vm *vm) {
    size_t bytes = 2 * vm->accounts.stack_bytes, words = bytes / sizeof(value) + STACK_MARGIN_WORDS;
    if (bytes <= ACCOUNTS_MOST_STACK_BYTES &&
        bytes <= heap_limit_bytes(&vm->heap) / STACK_HEAP_FRACTION &&
        (words <= vm->stack_words || stack_resize(vm, words)))
        vm->accounts.stack_bytes = bytes;
}

static bool is_past(const struct vm *vm, size_t bytes) {
    return vm->frame >= vm->stack + bytes / sizeof(value);
}

bool stack_overflow(struct vm *vm) {
    /* Freezing a large stack is a long step, so it is only for one that keeps nobody waiting. */
    if (heap_slices_surveys(&vm->heap, 0))
        stack_shrink(vm);
    bool recurs = vm->has_overflowed && vm->has_thawed;
    bool is_full = is_past(vm, vm->accounts.stack_bytes);
    if (recurs && !is_full && vm->long_stack_scans < STACK_MOST_SCANS) {
        if (!accounts_extend_stack(&vm->accounts))
            return false;
        stack_set_limit(vm);
        if (vm->frame < vm->stack_limit)
            return true;
    }
    if (is_past(vm, accounts_stack_room(&vm->accounts))) {
        vm->has_overflowed = true;
        vm->has_thawed = false;
    }
    if (!stack_freeze(vm))
        return false;
    if (recurs && is_full)
        grow(vm);
    stack_set_limit(vm);
    return true;
}

value *stack_thaw(struct vm *vm) {
    assert(has_type(vm->frozen, TYPE_FRAMES));
    const struct frames *frozen = as_frames(vm->frozen);
    size_t word_count = (size_t)fixnum_value(frozen->word_count);
    value *first = stack_first_frame(vm);
    vm->frozen = frozen->below;
    vm->has_thawed = true;
    vm->noted_call.frame = NULL;
    vm->heap.stepless_work += STACK_THAWED_WORD_WORK * word_count;
    if (word_count > 2 * (size_t)FROZEN_LEAST_WORDS)
        memcpy(first, frozen->words, word_count * sizeof(value));
    else /* which is over before memcpy has chosen its method */
        for (size_t i = 0; i < word_count; i++) {
            first[i] = frozen->words[i];
            __asm__(""); /* wider loads would wait for the stores that froze these */
        }
    return first + word_count;
}

void stack_interrupt(struct vm *vm) {
    assert(opcode_rows[opcode_unfuse(*vm->instruction)].flags & FALLIBLE);
    vm->frame += instruction_code(vm->instruction)->register_count + INTERRUPTION_WORDS;
    assert(vm->frame + STACK_SPARE_ARGUMENTS < vm->stack + vm->stack_words);
    vm->frame[-INTERRUPTION_WORDS] = (value)vm->instruction;
    vm->frame[-1] = STUB_ADDRESS(resume_stub);
    vm->frame[0] = vm_hook(vm, HOOK_VOID);
    vm->argument_count = 0;
    vm->instruction = NULL;
}

void stack_resume(struct vm *vm) {
    vm->instruction = (const uint16_t *)vm->frame[-INTERRUPTION_WORDS];
    vm->frame -= instruction_code(vm->instruction)->register_count + INTERRUPTION_WORDS;
    vm->accounts.steps_left++; /* the call of `void` is no step of the program's */
}

void stack_describe(const struct code *code, const struct site *site, value *place) {
    const struct inlined *inlined = site_inlined(code, site);
    place[PLACE_NAME] = inlined != NULL ? inlined->name : code_constants(code)[CODE_NAME];
    place[PLACE_FILE] = inlined != NULL   ? inlined->file
                        : site->line != 0 ? *site_source(code, site)
                                          : VALUE_FALSE;
    place[PLACE_LINE] = fixnum_of(site->line);
    place[PLACE_COLUMN] = fixnum_of(site->column);
}

void stack_describe_call(const struct code *code, const struct inlined *inlined, value *place) {
    const struct inlined *caller = inlined_caller(inlined);
    size_t position = (size_t)fixnum_value(inlined->call_position);
    place[PLACE_NAME] = caller != NULL ? caller->name : code_constants(code)[CODE_NAME];
    place[PLACE_FILE] = inlined->call_file;
    place[PLACE_LINE] = fixnum_of(position_line(position));
    place[PLACE_COLUMN] = fixnum_of(position_column(position));
}

bool stack_describe_near(const struct code *code, const uint16_t *pc, value *place) {
    if (code->site_count == 0)
        return false;
    const struct site *last = code_sites(code) + code->site_count - 1;
    const struct site *site =
        (const char *)pc < (const char *)code + last->end ? instruction_site(code, pc) : last;
    for (size_t i = 0; i < MOST_PLACELESS_SITES && site < last && site->line == 0; i++)
        site++;
    stack_describe(code, site, place);
    for (const struct inlined *at = site_inlined(code, site); at != NULL; at = inlined_caller(at))
        stack_describe_call(code, at, place);
    return true;
}

void stack_note_top(struct vm *vm) {
    const uint16_t *pc = vm->instruction;
    if (pc == NULL && is_procedure(vm->frame[0]))
        pc = closure_code(vm->frame[0])->instructions;
    if (pc == NULL || *pc == OP_UNDERFLOW || *pc == OP_RESUME ||
        heap_in_image(&vm->heap, (value)pc) ||
        !stack_describe_near(instruction_code(pc), pc, vm->noted_call.place))
        return;
    vm->noted_call.frame = vm->frame;
    vm->noted_call.instruction = NULL;
    vm->noted_call.return_address = vm->frame[-1];
}

bool stack_save_noted_call(struct vm *vm) {
    const value *frame = vm->noted_call.frame;
    value saved = VALUE_FALSE, earlier = vm->fiber->noted;
    if (frame <= vm->frame && frame[-1] == vm->noted_call.return_address) {
        /* Both addresses are even, so they pass for no pointer. */
        value fields[NOTED_FIELDS] = {
            [NOTED_RETURN_ADDRESS] = stack_return_address(frame, stack_first_frame(vm), vm->frozen),
            [NOTED_INSTRUCTION] = (value)vm->noted_call.instruction};
        if (is_vector(earlier) && fields[NOTED_INSTRUCTION] != 0 &&
            as_vector(earlier)->items[NOTED_INSTRUCTION] == fields[NOTED_INSTRUCTION] &&
            as_vector(earlier)->items[NOTED_RETURN_ADDRESS] == fields[NOTED_RETURN_ADDRESS])
            return true; /* a loop waits at the same place again and again */
        memcpy(fields, stack_noted_place(vm), PLACE_FIELDS * sizeof(value));
        saved = object_from(&vm->heap, TYPE_VECTOR, fields, NOTED_FIELDS);
    }
    if (!is_failure(saved))
        heap_store(&vm->heap, object_value(vm->fiber), &vm->fiber->noted, saved);
    return !is_failure(saved);
}

value *stack_noted_place(struct vm *vm) {
    if (vm->noted_call.frame == NULL)
        return NULL;
    if (vm->noted_call.instruction != NULL) {
        const struct code *code = instruction_code(vm->noted_call.instruction);
        stack_describe(code, instruction_site(code, vm->noted_call.instruction),
                       vm->noted_call.place);
        vm->noted_call.instruction = NULL;
    }
    return vm->noted_call.place;
}

static void visit_code(struct visitor *visitor, const struct code *code) {
    value pinned = object_value(code);
    visitor->visit(visitor, &pinned);
}

/* Those of the 32 registers from FIRST on that FRAME keeps. */
static inline uint32_t kept_registers(const struct frame *frame, size_t first) {
    size_t left = frame->register_count - first;
    return site_live_word(frame->site, first / 32) & (left < 32 ? (1U << left) - 1 : UINT32_MAX);
}

ALWAYS_INLINE void visit_kept(struct visitor *visitor, value *registers, uint32_t kept) {
    for (; kept != 0; kept &= kept - 1)
        if (is_pointer(registers[__builtin_ctz(kept)]))
            visitor->visit(visitor, &registers[__builtin_ctz(kept)]);
}

static inline void visit_registers(struct visitor *visitor, const struct frame *frame) {
    for (size_t first = 0; first < frame->register_count; first += 32)
        visit_kept(visitor, frame->registers + first, kept_registers(frame, first));
}

/* A recursion has many frames that return to one place, which is looked up only once. */
static void visit_callers(struct vm *vm, struct visitor *visitor) {
    const value *first = stack_first_frame(vm);
    const struct code *visited = NULL;
    for (value *callee = vm->frame; callee > first;) {
        struct frame frame = stack_caller(callee);
        if (frame.code != visited)
            visit_code(visitor, frame.code);
        visited = frame.code;
        visit_registers(visitor, &frame);
        value return_address = callee[-1];
        ptrdiff_t words = callee - frame.registers;
        callee = frame.registers;
        if (frame.register_count > 32 || return_address == STUB_ADDRESS(resume_stub))
            continue;
        for (uint32_t kept = kept_registers(&frame, 0); callee[-1] == return_address;)
            visit_kept(visitor, callee -= words, kept);
    }
}

size_t stack_visit(struct vm *vm, struct visitor *visitor) {
    size_t top_words = vm->argument_count + 1;
    if (vm->instruction != NULL) {
        const struct code *code = instruction_code(vm->instruction);
        top_words = code->register_count;
        visit_code(visitor, code);
        visit_registers(visitor, &(struct frame){vm->frame, top_words, code,
                                                 instruction_site(code, vm->instruction)});
    } else {
        for (size_t i = 0; i < top_words; i++)
            visitor->visit(visitor, &vm->frame[i]);
    }
    visit_callers(vm, visitor);
    bool was_due = vm->long_stack_scans >= STACK_MOST_SCANS;
    vm->long_stack_scans = vm->frame - vm->stack > STACK_LONG_WORDS ? vm->long_stack_scans + 1 : 0;
    /* A survey may put an estimate of what there is in the place of the debt for what might be. */
    size_t bytes = (size_t)(vm->frame + top_words - vm->stack) * sizeof(value);
    bool loses_credit = vm->heap.lane != NULL && vm->accounts.stack_credit_bytes > bytes;
    if (loses_credit)
        vm->accounts.stack_credit_bytes = bytes;
    if (loses_credit || was_due || vm->long_stack_scans >= STACK_MOST_SCANS)
        stack_set_limit(vm);
    value *place = stack_noted_place(vm);
    for (size_t i = 0; place != NULL && i < PLACE_FIELDS; i++)
        visitor->visit(visitor, &place[i]);
    return bytes;
}
