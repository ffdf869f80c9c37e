/* select.h: instruction selection, which turns each of the bytecode's into the processor's. */
#ifndef TALLY_NATIVE_SELECT_H
#define TALLY_NATIVE_SELECT_H

#include "native/fragment.h"

/* Each of these compiles the instruction in hand if it is of its sort, and says whether it was. */
bool select_arithmetic(struct fragment *f);
bool select_control(struct fragment *f);
bool select_data(struct fragment *f);
bool select_fallback(struct fragment *f);
bool select_predicate(struct fragment *f);
bool select_variable(struct fragment *f);

/* The same for a call of the primitive PROCEDURE whose common case needs no call. Unless REG is
 * NO_REG, the call is of the procedure in that, and PROCEDURE is a guess. */
bool select_primitive(struct fragment *f, value procedure, enum reg reg);

/* Checks such a guess, and what else a call must but for its step. */
void expect_primitive(struct fragment *f, value procedure, enum reg reg);
void expect_stack(struct fragment *f);

/* Takes the step of a call whose result has been given, and STEPS more. SAMPLE is that result's. */
void finish_call_in_line(struct fragment *f, int steps, value sample);
void select_return(struct fragment *f, struct operand result);

/* As select_primitive, if the procedure in REG is likely to be a parameter, as SAMPLE is. */
bool select_parameter(struct fragment *f, enum reg reg, value sample);

/* Whether the instruction in hand, whose samples have no fast path, is for select_fallback. */
bool can_fall_back(const struct fragment *f);

/* Starts an entry. If it is at a return address, gives the code for returning there. */
const void *select_return_entry(struct fragment *f);

/* Ends a test, which is true when CONDITION holds. OPERAND is then a KIND. */
void select_branch(struct fragment *f, enum condition condition, struct operand operand,
                   enum kind kind);

static inline bool is_tail_call(const struct fragment *f) {
    return (f->instruction.row->flags & FINAL) != 0;
}

/* Where the callee's frame starts. */
static inline size_t call_base(const struct fragment *f) {
    return is_tail_call(f) ? 0 : f->instruction.end[RETURN_BASE];
}

static inline size_t call_count(const struct fragment *f) {
    return *instruction_operand(&f->instruction, 'A');
}

static inline struct operand call_argument(const struct fragment *f, size_t index) {
    return operand_in_slot(f, call_base(f) + 1 + index);
}

/* Takes an exit unless the slice has a step left. */
static inline void expect_steps(struct fragment *f) {
    x64(f->hot, X_TEST, STEPS, in(STEPS));
    exit_if(f, CC_NOT_GREATER, EXIT_SLOW);
}

/* As vm_count_work, of the number in UNITS, which it changes. */
static inline void count_work(struct assembler *a, enum reg units) {
    _Static_assert(VM_STEP_WORK == 1 << 3, "work becomes steps by a shift");
    x64_with(a, X_SHR_I, in(units), 3);
    x64(a, X_SUB, STEPS, in(units));
}

/* NAME is cadr or the like. */
void select_path(struct fragment *f, struct operand start, const char *name);
void select_string_set(struct fragment *f, const struct operand *arguments);
void select_symbol_name(struct fragment *f, struct operand symbol);
void select_product(struct fragment *f, struct operand a, struct operand b);
void select_inexact(struct fragment *f, struct operand fixnum);

/* Guesses that C is a character up to MOST, and puts its code in RDX. */
void load_small_char(struct fragment *f, struct operand c, unsigned most);

/* The most bytes of a name that select_symbol_name has code for. Every symbol has room for them. */
#define SHORT_NAME_BYTES 12

/* ports.c, for the call in hand. The first is the character that the second would give just now, or
 * #f if it would take an exit. The third says the same of the fourth. */
value buffered_char(const struct fragment *f, bool consumes);
void select_read_char(struct fragment *f, bool consumes);
bool has_room_for_char(const struct fragment *f);
void select_write_char(struct fragment *f);

/* parameters.c. The value of one of the image's, in RCX. Uses RAX and RDX. */
enum reg load_built_in_parameter(struct fragment *f, value parameter);

/* heap.c. Takes an exit unless BYTES can be allocated without asking. */
void expect_room(struct fragment *f, size_t bytes);

/* Sets a word of the object at FREE, using RAX; and then makes REG point to it. */
void fill(struct fragment *f, size_t word, struct operand operand);
void take_room(struct fragment *f, enum reg reg, size_t bytes, enum tag tag);

/* All but the list go to the instruction's W. That is of COUNT slots from FIRST on. */
void make_two_words(struct fragment *f, struct operand first, struct operand second, enum tag tag,
                    enum kind kind);
void make_object(struct fragment *f, enum type type, enum kind kind);
void make_values(struct fragment *f, const struct operand *items, size_t count);
void make_list(struct fragment *f, size_t target, size_t first, size_t count);

/* barrier.c. As heap_store, of the operand at INDEX. PLACE uses neither RAX nor RDX. */
void store(struct fragment *f, enum reg object, struct place place, size_t index);

/* continuations.c. Whether the call in hand, of the primitive PROCEDURE, is one for the other two.
 * After the last, the first frame is about to call the procedure in RECEIVER. */
bool can_capture(const struct fragment *f, value procedure);
void expect_capture(struct fragment *f);
void capture(struct fragment *f, value procedure, enum reg receiver);

#define FIELD(reg, type, field, tag) at(reg, (intptr_t)offsetof(struct type, field) - (tag))

static inline struct place box_content(enum reg box) {
    return FIELD(box, box, content, TAG_OBJECT);
}

/* As operand_load, of the operand at INDEX. */
static inline enum reg load(struct fragment *f, size_t index) {
    return operand_load(f, operand_at(f, index));
}

/* The same, where anything but a KIND is an error. */
static inline enum reg load_as(struct fragment *f, size_t index, enum kind kind) {
    operand_expect(f, operand_at(f, index), kind, EXIT_SLOW);
    return load(f, index);
}

/* A tail call that is done in line leaves its result in the closure's place. */
static inline size_t result_slot(const struct fragment *f) {
    return is_tail_call(f) ? 0 : *instruction_operand(&f->instruction, 'W');
}

/* As slot_set. */
static inline enum reg result(struct fragment *f, enum kind kind) {
    return slot_set(f, result_slot(f), kind);
}

static inline void give(struct fragment *f, struct place place) {
    x64(f->hot, X_MOV, result(f, KIND_ANY), place);
}

#endif
