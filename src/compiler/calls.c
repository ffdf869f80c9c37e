/* calls.c: instructions for calls: inlined primitives, loops, tail calls and the rest. */
#include "compiler/compiler.h"
#include "compiler/generator.h"
#include "vm/procedure.h"
#include "vm/top_level.h"

/* How many nodes are searched to learn that an argument may go straight to its place. */
#define MOST_SEARCHED 400
/* Past this many arguments, a tail call's are all computed first and then moved. */
#define MOST_SHUFFLED 16

#define NO_OPCODE OPCODE_COUNT_WITH_FUSED

/* The VM's `opcode_index` is a hash table of opcodes by their primitives, probed linearly, in which
 * the first row comes first. No primitive has opcode 0, which marks an empty slot. */

static size_t first_slot(const struct vm *vm, value primitive) {
    return ((uintptr_t)as_primitive(primitive) * 0x9e3779b97f4a7c15U >> 40) %
           COUNT_OF(vm->opcode_index);
}

static size_t next_slot(const struct vm *vm, size_t slot) {
    return (slot + 1) % COUNT_OF(vm->opcode_index);
}

static void index_opcodes(struct vm *vm) {
    _Static_assert(OPCODE_COUNT <= UINT8_MAX, "an opcode fits a slot");
    for (size_t opcode = 0; opcode < OPCODE_COUNT; opcode++) {
        if (vm->fallbacks[opcode] == VALUE_FALSE || (opcode_rows[opcode].flags & NEGATED))
            continue;
        size_t slot = first_slot(vm, vm->fallbacks[opcode]);
        while (vm->opcode_index[slot] != 0)
            slot = next_slot(vm, slot);
        vm->opcode_index[slot] = (uint8_t)opcode;
    }
    vm->has_opcode_index = true;
}

/* The next opcode that stands for PRIMITIVE, or 0. *SLOT starts as its first, and is moved on. */
static inline enum opcode next_opcode(struct vm *vm, value primitive, size_t *slot) {
    if (UNLIKELY(!vm->has_opcode_index))
        index_opcodes(vm);
    for (;;) {
        enum opcode opcode = vm->opcode_index[*slot];
        *slot = next_slot(vm, *slot);
        if (opcode == 0 || vm->fallbacks[opcode] == primitive)
            return opcode;
    }
}

bool compiler_inlines(struct vm *vm, value procedure) {
    return is_primitive(procedure) &&
           next_opcode(vm, procedure, &(size_t){first_slot(vm, procedure)}) != 0;
}

static bool operand_fits(char letter, const struct node *node) {
    if (letter == 'R')
        return true;
    if (node->kind != NODE_CONSTANT)
        return false;
    if (letter == 'N')
        return is_fixnum(node->datum) && node->datum <= fixnum_of(UINT16_MAX);
    return letter == 'K' || (letter == 'I' && !is_pointer(node->datum));
}

/* An instruction for a call, with the arguments in the order that it wants. */
struct selection {
    enum opcode opcode;
    bool swaps;
};

static struct node *selected_argument(const struct node *call, bool swaps, size_t i) {
    return call->children[swaps ? 2 - i : 1 + i];
}

static bool row_fits(const struct opcode_row *row, const struct node *call, bool swaps) {
    const char *letters = row->operands + (row->operands[0] == 'W');
    if (letters[0] == 'V')
        return true;
    size_t count = call->count - 1;
    if (swaps && (count != 2 || !(row->flags & COMMUTES)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!operand_fits(letters[i], selected_argument(call, swaps, i)))
            return false;
    return letters[count] == '\0' || letters[count] == 'J';
}

static struct selection select_instruction(struct generator *generator, const struct node *call) {
    struct vm *vm = generator->listing.compiler->vm;
    const struct node *callee = call->children[0];
    arena_pace(&generator->listing.compiler->arena, 2);
    if (vm->optimises && callee->kind == NODE_CONSTANT && is_primitive(callee->datum)) {
        bool may_swap = !top_level_follows_mit(vm); /* whose errors say which operand is wrong */
        size_t slot = first_slot(vm, callee->datum);
        for (enum opcode opcode; (opcode = next_opcode(vm, callee->datum, &slot)) != 0;)
            for (int swaps = 0; swaps <= may_swap; swaps++)
                if (row_fits(&opcode_rows[opcode], call, swaps))
                    return (struct selection){opcode, swaps};
    }
    return (struct selection){NO_OPCODE, false};
}

bool generate_is_test(struct generator *generator, const struct node *node) {
    if (node->kind != NODE_CALL)
        return false;
    enum opcode opcode = select_instruction(generator, node).opcode;
    return opcode != NO_OPCODE && shapes[opcode].jump >= 0;
}

static size_t encode_operand(struct generator *generator, char letter, struct node *node,
                             struct line *line) {
    if (letter == 'R')
        return generate_operand(generator, node);
    if (letter == 'K')
        return listing_constant(&generator->listing, node->datum);
    if (letter == 'N')
        return (size_t)fixnum_value(node->datum);
    line->immediate = node->datum;
    return 0;
}

static void generate_construction(struct generator *generator, struct node *call,
                                  enum opcode opcode, struct target target) {
    size_t destination = generate_destination(generator, target);
    size_t count = call->count - 1;
    uint16_t *registers = ARENA_NEW(&generator->listing.compiler->arena, uint16_t, count);
    for (size_t i = 0; i < count; i++) {
        arena_pace(&generator->listing.compiler->arena, 1);
        registers[i] = (uint16_t)generate_operand(generator, call->children[1 + i]);
    }
    EMIT_WITH(generator, opcode, .registers = registers, destination, count);
    generate_delivery(generator, destination, target);
}

static void generate_instruction(struct generator *generator, struct node *call,
                                 struct selection selection, struct target target) {
    const char *letters = opcode_rows[selection.opcode].operands;
    if (selection.opcode == OP_IF_FALSE && target.kind == TO_BRANCH) {
        generate(generator, call->children[1], to_branch(target.if_false, target.index));
        return;
    }
    struct line line = {.opcode = selection.opcode};
    uint32_t *operands = line.operands;
    size_t count = 0;
    if (letters[0] == 'W')
        operands[count++] = generate_destination(generator, target);
    for (size_t i = 0; i < call->count - 1; i++, count++)
        operands[count] = encode_operand(generator, letters[count],
                                         selected_argument(call, selection.swaps, i), &line);
    bool is_test = letters[count] == 'J';
    if (is_test)
        operands[count++] = target.kind == TO_BRANCH ? target.index : generate_label(generator);
    generate_line(generator, &line);

    if (is_test && target.kind == TO_BRANCH)
        generate_jump(generator, target.if_false);
    else if (is_test)
        generate_boolean(generator, operands[count - 1], target);
    else if (letters[0] == 'W')
        generate_delivery(generator, operands[0], target);
    else
        generate_constant(generator, VALUE_VOID, target);
}

/* Shuffling: giving new values to registers whose old ones the new are computed from. */

static bool variable_is_in(const struct variable *variable, size_t index) {
    return variable->home == index || (index == 0 && variable->home == NO_REGISTER);
}

static bool lambda_captures(const struct lambda *lambda, size_t index, int *fuel) {
    *fuel -= (int)lambda->captures.count;
    for (size_t i = 0; *fuel >= 0 && i < lambda->captures.count; i++)
        if (variable_is_in(lambda->captures.items[i].variable, index))
            return true;
    return *fuel < 0;
}

/* Errs towards true: a variable that NODE itself binds may have any home as yet. */
static bool may_read(const struct node *node, size_t index, int *fuel) {
    if (--*fuel < 0)
        return true;
    if ((node->kind == NODE_LOCAL || node->kind == NODE_SET_LOCAL) &&
        variable_is_in(node->variable, index))
        return true;
    if (node->kind == NODE_LAMBDA)
        return lambda_captures(node->lambda, index, fuel);
    if (node->kind == NODE_RECEIVE && may_read(node->clause->body, index, fuel))
        return true;
    const struct lambda *loop = node->kind == NODE_CALL ? call_loop(node) : NULL;
    if (loop != NULL && loop->entry == node && may_read(loop->clauses[0].body, index, fuel))
        return true;
    for (size_t i = 0; i < node->count; i++)
        if (may_read(node->children[i], index, fuel))
            return true;
    return false;
}

/* Values that can be had at any time are put in place last. */
static bool can_wait(const struct node *node) {
    return node->kind == NODE_CONSTANT || generate_home_of(node) != NO_REGISTER;
}

static bool is_needed_after(struct generator *generator, struct node **nodes, size_t count,
                            size_t done, size_t index) {
    int fuel = MOST_SEARCHED;
    bool is_needed = false;
    for (size_t i = 0; i < count && !is_needed; i++)
        is_needed = (i > done || can_wait(nodes[i])) && may_read(nodes[i], index, &fuel);
    arena_pace(&generator->listing.compiler->arena, count + (size_t)(MOST_SEARCHED - fuel) / 2);
    return is_needed;
}

static bool is_source(const size_t *sources, size_t count, size_t index) {
    for (size_t i = 0; i < count; i++)
        if (sources[i] == index)
            return true;
    return false;
}

/* Moves each SOURCES[i] that is not NO_REGISTER to FIRST + i, as if all at once. */
static void move_all(struct generator *generator, size_t *sources, size_t count, size_t first) {
    for (;;) {
        size_t blocked = NO_REGISTER;
        bool moved = false;
        for (size_t i = 0; i < count; i++) {
            if (sources[i] == NO_REGISTER)
                continue;
            if (sources[i] != first + i && is_source(sources, count, first + i)) {
                blocked = first + i;
                continue;
            }
            generate_delivery(generator, sources[i], to_register(first + i));
            sources[i] = NO_REGISTER;
            moved = true;
        }
        if (blocked == NO_REGISTER)
            return;
        if (!moved) {
            size_t spare = generate_reserve(generator, 1);
            EMIT(generator, OP_MOVE, spare, blocked);
            for (size_t i = 0; i < count; i++)
                sources[i] = sources[i] == blocked ? spare : sources[i];
        }
    }
}

static size_t generate_in_order(struct generator *generator, struct node **nodes, size_t count) {
    size_t first = generator->next_register;
    for (size_t i = 0; i < count; i++) {
        generate(generator, nodes[i], to_register(first + i));
        generate_reserve(generator, 1);
    }
    return first;
}

/* Puts the values of COUNT NODES in the registers from FIRST, as a tail call or a loop needs. A
 * computed value goes straight to its place unless a later node reads that register. Then come the
 * moves, in an order that overwrites no source, and last the constants. */
static void shuffle(struct generator *generator, struct node **nodes, size_t count, size_t first) {
    if (generator->next_register < first + count)
        generate_reserve(generator, first + count - generator->next_register);
    if (count > MOST_SHUFFLED) {
        size_t computed = generate_in_order(generator, nodes, count);
        for (size_t i = 0; i < count; i++)
            EMIT(generator, OP_MOVE, first + i, computed + i);
        return;
    }
    size_t sources[MOST_SHUFFLED];
    for (size_t i = 0; i < count; i++) {
        sources[i] = generate_home_of(nodes[i]);
        if (can_wait(nodes[i]))
            continue;
        if (is_needed_after(generator, nodes, count, i, first + i))
            sources[i] = generate_operand(generator, nodes[i]);
        else
            generate(generator, nodes[i], to_register(first + i));
    }
    move_all(generator, sources, count, first);
    for (size_t i = 0; i < count; i++)
        if (nodes[i]->kind == NODE_CONSTANT)
            generate(generator, nodes[i], to_register(first + i));
}

static void generate_repeat(struct generator *generator, struct node *call,
                            const struct lambda *loop) {
    if (call->count > 1)
        shuffle(generator, call->children + 1, call->count - 1,
                loop->clauses[0].parameters[0]->home);
    EMIT(generator, OP_LOOP, loop->label);
}

static void generate_loop(struct generator *generator, struct lambda *loop, struct target target) {
    size_t first = generate_in_order(generator, loop->entry->children + 1, loop->entry->count - 1);
    loop->label = listing_place_head(&generator->listing);
    uint32_t outer = generator->inlining;
    if (loop->self->is_listed && place_is_known(loop->place))
        target = generate_inlining(generator, (struct heading){loop->name, loop->place}, target);
    generate_clause(generator, &loop->clauses[0], first, target);
    generator->inlining = outer;
}

/* How a procedure is found and started, as the opcodes for a call and for a tail call. */
struct callee {
    enum opcode call, tail_call;
    size_t operand; /* a constant, unless the opcode is CALL */
};

static bool is_plain_primitive(value v, size_t count) {
    return is_primitive(v) && object_length(v) == 1 && as_primitive(v)->capability == CAP_NONE &&
           procedure_accepts(v, count);
}

/* For a call of NODE with COUNT arguments. */
static struct callee classify(struct generator *generator, const struct node *node, size_t count) {
    struct listing *listing = &generator->listing;
    const struct lambda *target = node_procedure(node);
    if (target != NULL && lambda_has_arity(target, count)) {
        bool is_self = target == listing->procedure;
        if (!target->is_open) /* so it need not keep its closure in order to call itself */
            return (struct callee){OP_CALL_KNOWN, is_self ? OP_LOOP : OP_TAIL_KNOWN,
                                   listing_pooled(listing, target->pool_index + 1)};
        if (is_self)
            return (struct callee){OP_CALL_SELF, OP_LOOP, 0};
    }
    if (node->kind == NODE_GLOBAL)
        return (struct callee){OP_CALL_GLOBAL, OP_TAIL_GLOBAL,
                               listing_constant(listing, node->datum)};
    if (node->kind == NODE_CONSTANT && is_plain_primitive(node->datum, count))
        return (struct callee){OP_CALL_PRIMITIVE, OP_TAIL_CALL,
                               listing_constant(listing, node->datum)};
    if (node->kind == NODE_CONSTANT && is_procedure(node->datum) &&
        closure_code(node->datum)->arity == count)
        return (struct callee){OP_CALL_KNOWN, OP_TAIL_KNOWN,
                               listing_constant(listing, node->datum)};
    return (struct callee){OP_CALL, OP_TAIL_CALL, 0};
}

/* The built-in procedure that NODE is, as far as can be told now; or #f. */
static value builtin_named(const struct generator *generator, const struct node *node) {
    if (node->kind != NODE_CONSTANT && node->kind != NODE_GLOBAL)
        return VALUE_FALSE;
    value v = node->kind == NODE_GLOBAL ? as_cell(node->datum)->content : node->datum;
    const struct heap *heap = &generator->listing.compiler->vm->heap;
    return is_procedure(v) && heap_in_image(heap, v) ? v : VALUE_FALSE;
}

/* The built-in procedures that R7RS 3.5 requires to make tail calls. */
static bool must_tail_call(value builtin) {
    static const char *const names[] = {"apply", "call-with-current-continuation",
                                        "call-with-values", "eval"};
    for (size_t i = 0; i < COUNT_OF(names) && procedure_name(builtin) != NULL; i++)
        if (strcmp(procedure_name(builtin), names[i]) == 0)
            return true;
    return false;
}

/* Whether a call in tail position leaves the caller's frame for errors to point at. A primitive
 * that calls nothing cannot pile frames up, and a top-level form has no caller to point at. */
static bool keeps_frame(const struct generator *generator, const struct node *call,
                        struct callee callee) {
    const struct listing *listing = &generator->listing;
    if (callee.call == OP_CALL_PRIMITIVE && !as_primitive(call->children[0]->datum)->tail_calls)
        return true;
    value builtin = builtin_named(generator, call->children[0]);
    return listing->procedure == listing->compiler->procedures.items[0] && builtin != VALUE_FALSE &&
           !must_tail_call(builtin);
}

/* A call whose arguments are in place. */
struct transfer {
    size_t count;
    size_t base; /* of the callee's frame; 0 for a tail call */
    size_t destination;
    bool ends_inlining; /* it would be a tail call, had its procedure not been inlined */
};

static void generate_transfer(struct generator *generator, const struct node *procedure,
                              struct callee callee, const struct transfer *transfer) {
    size_t count = transfer->count;
    uint32_t inlining = generator->inlining;
    if (transfer->ends_inlining && builtin_named(generator, procedure) == VALUE_FALSE)
        generate_leaving(generator);
    if (transfer->base != 0 && callee.call == OP_CALL_SELF) {
        EMIT(generator, OP_CALL_SELF, 0, generator->entry_label, count, transfer->destination,
             transfer->base);
    } else if (transfer->base != 0) {
        EMIT(generator, callee.call, callee.operand, count, transfer->destination, transfer->base);
    } else if (callee.tail_call == OP_LOOP) {
        EMIT(generator, OP_LOOP, generator->listing.procedure->label);
    } else {
        if (generator->listing.part == &generator->listing.hot &&
            builtin_named(generator, procedure) != VALUE_FALSE)
            EMIT(generator, OP_NOTE_CALL, 0);
        EMIT(generator, callee.tail_call, callee.operand, count);
    }
    generator->inlining = inlining;
}

static bool is_called_from_register(struct callee callee, bool is_tail) {
    return is_tail ? callee.tail_call == OP_TAIL_CALL : callee.call == OP_CALL;
}

/* A guard on the procedure comes after the arguments, so its two paths share them. */
static void generate_guarded_transfer(struct generator *generator, struct node *procedure,
                                      const void *context) {
    const struct transfer *transfer = context;
    if (procedure->kind == NODE_GUARD) {
        generate_guard(generator, procedure, generate_guarded_transfer, transfer);
        return;
    }
    struct callee callee = classify(generator, procedure, transfer->count);
    if (is_called_from_register(callee, transfer->base == 0)) {
        callee.operand = transfer->base;
        generate(generator, procedure, to_register(callee.operand));
    }
    generate_transfer(generator, procedure, callee, transfer);
}

/* Returns the register that has the procedure, if IN_REGISTER. */
static size_t place_tail_arguments(struct generator *generator, struct node *call,
                                   bool in_register) {
    size_t count = call->count - 1;
    size_t home = generate_home_of(call->children[0]);
    if (in_register && (home == NO_REGISTER || home <= count)) {
        shuffle(generator, call->children, count + 1, 0);
        return 0;
    }
    shuffle(generator, call->children + 1, count, 1);
    return home;
}

/* The same for a frame at BASE. A computed procedure waits where its return address will go. */
static size_t place_arguments(struct generator *generator, struct node *call, bool in_register,
                              size_t base) {
    size_t home = in_register ? generate_operand(generator, call->children[0]) : NO_REGISTER;
    generate_reserve(generator, base + 1 - generator->next_register);
    generate_in_order(generator, call->children + 1, call->count - 1);
    return home;
}

static void generate_procedure_call(struct generator *generator, struct node *call,
                                    struct target target) {
    struct node *procedure = call->children[0];
    struct transfer transfer = {call->count - 1, 0, generate_destination(generator, target),
                                target.is_tail && target.kind != TO_RETURN};
    struct callee callee = classify(generator, procedure, transfer.count);
    bool is_tail = target.kind == TO_RETURN && !keeps_frame(generator, call, callee);
    bool is_guarded = procedure->kind == NODE_GUARD && node_last(procedure)->kind == NODE_GLOBAL;
    bool in_register = !is_guarded && is_called_from_register(callee, is_tail);
    transfer.base = is_tail ? 0 : generator->next_register + 1;
    size_t home = is_tail ? place_tail_arguments(generator, call, in_register)
                          : place_arguments(generator, call, in_register, transfer.base);
    if (in_register)
        callee.operand = home;
    if (is_guarded)
        generate_guarded_transfer(generator, procedure, &transfer);
    else
        generate_transfer(generator, procedure, callee, &transfer);
    if (!is_tail)
        generate_delivery(generator, transfer.destination, target);
}

void generate_call(struct generator *generator, struct node *call, struct target target) {
    struct lambda *loop = call_loop(call);
    struct selection selection = select_instruction(generator, call);
    if (loop != NULL && loop->entry == call)
        generate_loop(generator, loop, target);
    else if (loop != NULL)
        generate_repeat(generator, call, loop);
    else if (selection.opcode == NO_OPCODE)
        generate_procedure_call(generator, call, target);
    else if (opcode_rows[selection.opcode].operands[1] == 'V')
        generate_construction(generator, call, selection.opcode, target);
    else
        generate_instruction(generator, call, selection, target);
}
