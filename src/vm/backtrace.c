#include "vm/backtrace.h"

#include "vm/error.h"
#include "vm/stack.h"

/* Keeps raising cheap under a deep recursion. */
#define BACKTRACE_MOST_FRAMES 256

/* ---- Walking ---- */

static void visit_place(struct stack_walk *walk, const value *place) {
    if (!walk->is_cut)
        walk->is_cut = !walk->visit(walk, place);
}

/* A built-in has a frame that returns to ADDRESS. If it took the place of the program's own, that
 * call stands for it. FRAME is NULL if it is in a saved fiber's call. */
static void visit_noted_call(struct stack_walk *walk, const value *frame, value address) {
    struct vm *vm = walk->vm;
    value saved = walk->fiber->noted;
    if (walk->fiber == vm->fiber && vm->noted_call.frame != NULL) {
        if (vm->noted_call.frame == frame && vm->noted_call.return_address == frame[-1])
            visit_place(walk, stack_noted_place(vm));
    } else if (!walk->is_repeatable && is_vector(saved) &&
               as_vector(saved)->items[NOTED_RETURN_ADDRESS] == address) {
        visit_place(walk, as_vector(saved)->items);
    }
}

static void seek_form(struct stack_walk *walk, struct frame frame) {
    for (size_t i = 0; i < frame.register_count && walk->form == 0; i++) {
        value v = site_keeps(frame.site, i) ? frame.registers[i] : VALUE_FALSE;
        if (has_tag(v, TAG_LITERAL_PAIR) && !heap_in_image(&walk->vm->heap, v) &&
            object_length(v) != 0 && as_literal_pair(v)->file != VALUE_FALSE)
            walk->form = v;
    }
}

/* Visits the calls that FRAME stands for: its own, and those inlined in it that would have had
 * frames. IS_CALLER says whether the call at its site has begun. */
static void visit_calls(struct stack_walk *walk, const struct frame *frame, bool is_caller) {
    value place[PLACE_FIELDS];
    stack_describe(frame->code, frame->site, place);
    const struct inlined *inlined = site_inlined(frame->code, frame->site);
    bool is_gone = inlined != NULL && is_caller && inlined_has(inlined, INLINED_IS_LEAVING);
    for (; inlined != NULL; inlined = inlined_caller(inlined)) {
        if (!is_gone)
            visit_place(walk, place);
        is_gone = inlined_has(inlined, INLINED_REPLACES_CALLER);
        stack_describe_call(frame->code, inlined, place);
    }
    walk->frame = frame;
    if (!is_gone)
        visit_place(walk, place);
    walk->frame = NULL;
}

/* FIRST and BELOW are as for stack_return_address. */
static void visit_frame(struct stack_walk *walk, struct frame frame, const value *first,
                        value below, bool is_caller) {
    if (heap_in_image(&walk->vm->heap, object_value(frame.code))) {
        walk->builtin = frame.code;
        if (walk->seeks_form)
            seek_form(walk, frame);
        visit_noted_call(walk, frame.registers,
                         stack_return_address(frame.registers, first, below));
    } else {
        visit_calls(walk, &frame, is_caller);
    }
    walk->is_cut |= --walk->frames_left == 0;
}

static void visit_callers(struct stack_walk *walk, value *callee, const value *first, value below) {
    while (callee > first && !walk->is_cut) {
        struct frame frame = stack_caller(callee);
        visit_frame(walk, frame, first, below, true);
        callee = frame.registers;
    }
}

/* PROCEDURE is about to be called in FRAME. */
static void visit_callee(struct stack_walk *walk, value procedure, const value *frame,
                         value address) {
    value place[PLACE_FIELDS];
    const struct code *code = is_procedure(procedure) ? closure_code(procedure) : NULL;
    if (code == NULL || heap_in_image(&walk->vm->heap, object_value(code))) {
        walk->builtin = code != NULL && !is_primitive(procedure) ? code : NULL;
        visit_noted_call(walk, frame, address);
    } else if (!walk->omits_callee && stack_describe_near(code, code->instructions, place)) {
        visit_place(walk, place);
    }
}

void backtrace_walk(struct stack_walk *walk) {
    struct vm *vm = walk->vm;
    const struct fiber *fiber = walk->fiber;
    value frozen = fiber == vm->fiber ? vm->frozen : fiber->frames;
    if (fiber == vm->fiber) {
        const value *first = stack_first_frame(vm);
        const struct code *code =
            vm->instruction != NULL ? instruction_code(vm->instruction) : NULL;
        if (code != NULL)
            visit_frame(walk,
                        (struct frame){vm->frame, 0, code, instruction_site(code, vm->instruction)},
                        first, frozen, false);
        else
            visit_callee(walk, walk->is_repeatable ? VALUE_FALSE : vm->frame[0], vm->frame,
                         stack_return_address(vm->frame, first, frozen));
        visit_callers(walk, vm->frame, first, frozen);
    } else if (is_vector(fiber->call)) {
        visit_callee(walk, as_vector(fiber->call)->items[0], NULL,
                     stack_return_address(NULL, NULL, frozen));
    }
    for (; frozen != VALUE_FALSE && !walk->is_cut; frozen = as_frames(frozen)->below) {
        struct frames *frames = as_frames(frozen);
        visit_callers(walk, frames->words + fixnum_value(frames->word_count), frames->words,
                      frames->below);
    }
}

/* ---- Backtraces ---- */

size_t backtrace_count_place(const struct backtrace *trace, size_t end, const value *place) {
    size_t count = 0;
    for (size_t i = 0; i < end; i++)
        count += memcmp(trace->places[i], place, sizeof trace->places[i]) == 0;
    return count;
}

/* Two entries are enough to show a recursion, and leave room for the calls that led to it. */
static bool add_place(struct stack_walk *walk, const value *place) {
    struct backtrace *trace = walk->data;
    bool is_known = place[PLACE_LINE] != fixnum_of(0) ||
                    (!walk->is_repeatable && place[PLACE_NAME] != VALUE_FALSE);
    if (is_known && backtrace_count_place(trace, trace->count, place) < 2)
        memcpy(trace->places[trace->count++], place, sizeof *trace->places);
    return trace->count < BACKTRACE_MOST_ENTRIES;
}

/* PAIR is a literal pair that has a position. */
static void describe_form(value pair, value *place) {
    place[PLACE_NAME] = VALUE_FALSE;
    place[PLACE_FILE] = as_literal_pair(pair)->file;
    place[PLACE_LINE] = fixnum_of(position_line(object_length(pair)));
    place[PLACE_COLUMN] = fixnum_of(position_column(object_length(pair)));
}

void backtrace_of(struct vm *vm, const struct fiber *fiber, struct backtrace *trace) {
    struct stack_walk walk = {
        vm, fiber, add_place, trace, BACKTRACE_MOST_FRAMES, .seeks_form = true};
    trace->count = 0;
    backtrace_walk(&walk);
    if (trace->count == 0 && walk.form != 0)
        describe_form(walk.form, trace->places[trace->count++]);
}

value backtrace_capture(struct vm *vm) {
    if (vm->fiber == NULL)
        return VALUE_NULL;
    struct backtrace trace;
    trace.count = 0;
    backtrace_walk(&(struct stack_walk){vm, vm->fiber, add_place, &trace, BACKTRACE_MOST_FRAMES,
                                        .is_repeatable = true});

    value list = VALUE_NULL;
    ROOT(&vm->heap, list);
    ROOT_SLOTS(&vm->heap, root, (value *)trace.places, trace.count * PLACE_FIELDS);
    while (trace.count > 0 && !is_failure(list)) {
        value place[PLACE_FIELDS];
        memcpy(place, trace.places[--trace.count], sizeof place);
        value entry = object_from(&vm->heap, TYPE_VECTOR, place, PLACE_FIELDS);
        list = pair_new(&vm->heap, entry, list);
    }
    return list;
}

value backtrace_place_of(struct heap *heap, value pair) {
    if (!has_tag(pair, TAG_LITERAL_PAIR) || object_length(pair) == 0)
        return VALUE_FALSE;
    value place[PLACE_FIELDS];
    describe_form(pair, place);
    return object_from(heap, TYPE_VECTOR, place, PLACE_FIELDS);
}

value backtrace_add_place(struct heap *heap, value error, value pair) {
    ROOT(heap, error);
    value place = backtrace_place_of(heap, pair);
    if (is_failure(error) || place == VALUE_FALSE)
        return error;
    value trace = pair_new(heap, place, as_error(error)->trace);
    if (is_failure(trace))
        return trace;
    heap_store(heap, error, &as_error(error)->trace, trace);
    return error;
}
