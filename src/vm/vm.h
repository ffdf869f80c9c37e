/* vm.h: the machine that runs bytecode, one fiber at a time.
 * - There is one stack, and the loaded fiber has it. Any other fiber's frames are ordinary heap
 *   objects, so they are charged like data and a minor collection never looks at them twice.
 * - Whenever the machine is not running, it is about to call a procedure.
 * - No C frame ever lies between two Scheme frames. */
#ifndef TALLY_VM_VM_H
#define TALLY_VM_VM_H

#include "account/accounts.h"
#include "data/construct.h"
#include "object/code.h"
#include "object/primitive.h"
#include "vm/c_stack.h"
#include "vm/hooks.h"

/* What a thread carries besides its frames. Continuations capture the first three. */
struct dynamic_state {
    value winders;         /* a list, innermost first */
    value handlers;        /* a list, innermost first */
    value parameters;      /* bindings: see parameter.c */
    value inherited_cells; /* #f, or the values that it has set in preserved thread cells */
    value own_cells;       /* the same for other thread cells */
};

/* A computation that can be set aside. It is the start of a pinned object. */
struct fiber {
    value header;
    value frames; /* while it is not loaded: its continuation, */
    value call;   /* a vector of the procedure that it is about to call and the arguments, */
    struct dynamic_state dynamic; /* and the rest */
    value answer; /* unless VALUE_ABSENT, it skips that call and takes this as the result */
    value noted;  /* a vector, if it had a noted call when it was last saved: see stack.h */
};

/* Why a primitive returned VALUE_FAILURE. */
enum signal { SIGNAL_OUT_OF_MEMORY, SIGNAL_RAISE, SIGNAL_CALL, SIGNAL_BLOCK, SIGNAL_CALL_AGAIN };

/* An entry of a backtrace. */
enum { PLACE_NAME, PLACE_FILE, PLACE_LINE, PLACE_COLUMN, PLACE_FIELDS };

struct vm {
    struct heap heap;
    value *stack_limit;
    /* The tier's own. Whatever changes the stack or its limit makes this NULL, to tell it. */
    value *tier_limit;

    value *frame;
    size_t argument_count;       /* about to call frame[0] with this many after it, unless... */
    const uint16_t *instruction; /* ...this is set: then the frame is running it, */
    value operands[5];           /* and a primitive that stands in for it has these */
    value *stack;
    size_t stack_words;
    unsigned long_stack_scans; /* by collections in a row */
    bool has_overflowed;       /* since the fiber was loaded */
    bool has_thawed;           /* since it last did */
    value frozen;              /* the frames below the stack's first, or #f */
    struct dynamic_state dynamic;
    struct fiber *fiber; /* the loaded one, or NULL */

    uint64_t nested_call; /* a number for the call from C that it is nested in, or 0 */

    /* The latest tail call of a built-in, which leaves no frame for its errors to point at. Its
     * code may name variables that the thread is done with, so a collection keeps only its place.
     */
    struct {
        const value *frame;          /* NULL if there is none */
        const uint16_t *instruction; /* NULL once `place` has been filled in */
        value return_address;
        value place[PLACE_FIELDS];
    } noted_call;

    const struct primitive *primitive;               /* the latest to be called, for its errors */
    int64_t steps_left_at_call, slice_steps_at_call; /* the accounts', as it began */
    enum signal signal;
    value result; /* to be raised, or of the fiber that finished */

    const value *hooks, *fallbacks;
    bool optimises; /* unless TALLY_OPTIMISE=0, which gives tests a second opinion */
    struct accounts accounts;
    struct scheduler *scheduler;
    struct io *io;
    struct isolates *isolates;          /* NULL until it has to do with one */
    void *(*isolate_main)(void *lease); /* what an isolate's OS thread runs; that needs the image */
    uint64_t random_state;
    int64_t parameter_count; /* gives each its number */
    struct side_stack side_stack;
    char *small_workspace; /* for GMP; NULL until that is first used */
    bool has_opcode_index;
    uint8_t opcode_index[512]; /* see compiler/calls.c */

    struct tier *tier;        /* NULL, or what runs hot code */
    uint8_t countdowns[4096]; /* see vm_visit */
};

/* VM starts as all zero. After a failure too, vm_destroy frees what there is. */
bool vm_init(struct vm *vm, const struct heap_options *options, enum policy policy);
void vm_destroy(struct vm *vm);

static inline struct vm *vm_of_heap(struct heap *heap) {
    return CONTAINER_OF(heap, struct vm, heap);
}

static inline struct vm *vm_of_accounts(struct accounts *accounts) {
    return CONTAINER_OF(accounts, struct vm, accounts);
}

static inline value vm_hook(const struct vm *vm, enum hook hook) {
    return as_cell(vm->hooks[hook])->content;
}

static inline uint8_t *vm_countdown(struct vm *vm, const uint16_t *pc) {
    return &vm->countdowns[(uintptr_t)pc / sizeof *pc % sizeof vm->countdowns];
}

/* Counts a call, return or loop that leads to PC. True if the tier is to be told of this one. */
static inline bool vm_visit(struct vm *vm, const uint16_t *pc) {
    return UNLIKELY(--*vm_countdown(vm, pc) == 0);
}

/* Sets a new FIBER up to make CALL, a vector of a procedure and its arguments, with no frames,
 * winders or handlers. It gets PARAMETERS, and the preserved thread CELLS, which may be
 * #f. Does not collect. */
void fiber_init(struct vm *vm, struct fiber *fiber, value call, value parameters, value cells);

static inline void fiber_set_answer(struct vm *vm, struct fiber *fiber, value answer) {
    heap_store(&vm->heap, object_value(fiber), &fiber->answer, answer);
}

/* Lets go of all that FIBER holds, unloading it if need be. Not from inside vm_run. */
void fiber_clear(struct vm *vm, struct fiber *fiber);

/* No fiber may be loaded. Does not collect. False if the system refuses a large enough stack. */
bool vm_load(struct vm *vm, struct fiber *fiber);

/* The same for a cleared FIBER that is to make CALL: a procedure and a few arguments, COUNT values
 * in all. It takes the machine's dynamic state, which is empty while no fiber is loaded. */
static inline void vm_load_call(struct vm *vm, struct fiber *fiber, const value *call,
                                size_t count) {
    assert(vm->fiber == NULL && vm->frozen == VALUE_FALSE);
    value *frame = vm->frame;
    for (size_t i = 0; i < count; i++)
        frame[i] = call[i];
    vm->argument_count = count - 1;
    vm->fiber = fiber;
}

/* Saves the loaded fiber. May collect. On failure it is still loaded. */
bool vm_unload(struct vm *vm);

/* Makes the loaded fiber raise EXCEPTION instead of making its call. Not from inside vm_run. */
void vm_interrupt(struct vm *vm, value exception);

enum run_result {
    RUN_FINISHED,  /* it returned vm->result from its last frame */
    RUN_PREEMPTED, /* steps_left ran out */
    RUN_BLOCKED,   /* a primitive called vm_block or vm_call_again */
    RUN_DOOMED,    /* its custodian is doomed: it must be cleared, and never run again */
};

/* Runs the loaded fiber, which stays loaded. A step is a call, or an iteration of a loop. */
enum run_result vm_run(struct vm *vm);

/* A primitive may end by returning the result of one of these three. */

/* Calls PROCEDURE in the primitive's place. ARGS, at most a few hundred, may overlap its own. */
static inline value vm_tail_call(struct vm *vm, value procedure, const value *args, size_t count) {
    assert(vm->instruction == NULL && vm->frame + count < vm->stack + vm->stack_words);
    if (count > 0)
        memmove(vm->frame + 1, args, count * sizeof(value));
    vm->frame[0] = procedure;
    vm->argument_count = count;
    vm->signal = SIGNAL_CALL;
    return VALUE_FAILURE;
}

/* Leaves vm_run. The primitive will be called again, unless the fiber is given an answer. */
static inline value vm_block(struct vm *vm) {
    vm->signal = SIGNAL_BLOCK;
    return VALUE_FAILURE;
}

/* The same, but gives back the steps that the call has taken. The primitive may be standing in for
 * an instruction. */
static inline value vm_call_again(struct vm *vm) {
    vm->signal = SIGNAL_CALL_AGAIN;
    return VALUE_FAILURE;
}

/* The same, when its turn has gone to the collector. The thread stays ready. */
static inline void vm_hold_call(struct vm *vm) {
    vm->accounts.is_holding = vm->accounts.is_retrying = true;
    vm_call_again(vm);
}

/* For a primitive that has changed nothing yet, and is about to allocate up to BYTES, which may be
 * many. If false, it returns VALUE_FAILURE at once: either it was refused, or a measurement must
 * come first, and it is then called again at no cost in steps. May collect. */
bool vm_await_room(struct vm *vm, size_t bytes);

/* The most work that a primitive does in one call, in the units of vm_count_work. It leaves the
 * rest to further calls, between which other threads run: see piece.h. */
#define VM_PIECE_WORK ((size_t)1 << 13)

#define VM_STEP_WORK 8

/* Counts a primitive's work as steps. A unit is about one word or one character handled. */
static inline void vm_count_work(struct vm *vm, size_t units) {
    vm->accounts.steps_left -= (int64_t)(units / VM_STEP_WORK);
}

/* For whoever is about to call a primitive. */
static inline void vm_note_steps(struct vm *vm) {
    vm->steps_left_at_call = vm->accounts.steps_left;
    vm->slice_steps_at_call = vm->accounts.slice_steps;
}

/* Undoes all that the running primitive has done to the count of steps, and to the slice. */
static inline void vm_take_back_steps(struct vm *vm) {
    vm->accounts.steps_left = vm->steps_left_at_call;
    vm->accounts.slice_steps = vm->slice_steps_at_call;
    vm->accounts.held_steps = 0;
    vm->accounts.is_cut = false;
}

/* What the running primitive has counted so far. Cutting the slice short does not change it. */
static inline size_t vm_work_of_call(const struct vm *vm) {
    int64_t steps_before = vm->slice_steps_at_call - vm->steps_left_at_call;
    return (size_t)(vm->accounts.slice_steps - vm->accounts.steps_left - steps_before) *
           VM_STEP_WORK;
}

static inline void vm_cut_slice(struct vm *vm) {
    accounts_cut_slice(&vm->accounts);
}

/* A cell that misses the cache takes as long as this many steps, though it counts for less. */
#define VM_SCATTERED_STEPS 5

/* For CELLS that may lie anywhere in memory: brings the end of the slice that much nearer. */
static inline void vm_count_scattered(struct vm *vm, size_t cells) {
    vm->accounts.steps_left -= VM_SCATTERED_STEPS * (int64_t)cells;
    vm->accounts.slice_steps -= VM_SCATTERED_STEPS * (int64_t)cells;
}

/* About a millisecond's worth, in the units of vm_count_work. */
#define VM_MOST_STEPLESS_WORK ((size_t)1 << 19)

static inline void vm_heed_stepless_work(struct vm *vm) {
    if (UNLIKELY(vm->heap.stepless_work >= VM_MOST_STEPLESS_WORK)) {
        vm->heap.stepless_work = 0;
        accounts_break_slice(&vm->accounts);
    }
}

#endif
