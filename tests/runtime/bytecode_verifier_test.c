/* The verifier accepts what the compiler makes, and names what is wrong with damaged copies. */
#include "api/api.h"
#include "heap_support.h"
#include "object/assumption.h"
#include "vm/bytecode_verifier.h"
#include "vm/opcodes.h"

#include <stdlib.h>

/* It has a call, a branch, and a guarded CAR whose cold path alone passes Y on. */
#define PROGRAM                       \
    "(import (scheme base))"          \
    "(define (first-of a b) (car a))" \
    "(define (subject f x y) (if (f 1) (cons (first-of x y) (f 'k)) (f x)))"

struct fixture {
    tally_vm *vm;
    const struct code *original;
    struct code *code; /* a copy, which nothing runs */
};

static struct code *fresh_copy(struct fixture *fixture) {
    return memcpy(fixture->code, fixture->original, header_bytes(fixture->original->header));
}

static int compile(void **state) {
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    assert_non_null(fixture);
    assert_int_equal(tally_vm_open(NULL, &fixture->vm), TALLY_OK);
    assert_int_equal(tally_run_text(fixture->vm, "test", PROGRAM, strlen(PROGRAM)), TALLY_OK);
    tally_value handle;
    assert_int_equal(tally_eval(fixture->vm, "subject", &handle), TALLY_OK);
    value procedure = api_take(fixture->vm, handle);
    assert_true(is_procedure(procedure));
    fixture->original = closure_code(procedure);
    fixture->code = malloc(header_bytes(fixture->original->header));
    assert_non_null(fixture->code);
    assert_null(bytecode_verify(fresh_copy(fixture)).problem);
    return 0;
}

static int close_vm(void **state) {
    struct fixture *fixture = *state;
    free(fixture->code);
    tally_vm_close(fixture->vm);
    free(fixture);
    return 0;
}

/* The first instruction with OPCODE, in the copy. */
static uint16_t *find(struct fixture *fixture, enum opcode opcode) {
    struct instruction instruction;
    for (const uint16_t *pc = fixture->code->instructions;; pc = instruction.end) {
        instruction_decode(pc, &instruction);
        if (instruction.opcode == opcode)
            return (uint16_t *)pc;
        assert_int_not_equal(instruction.opcode, OP_END);
    }
}

static struct site *site_of(struct fixture *fixture, enum opcode opcode) {
    return (struct site *)instruction_site(fixture->code, find(fixture, opcode));
}

static struct dependency *first_dependency(struct fixture *fixture) {
    assert_true(fixture->code->dependencies_end > fixture->code->dependencies_offset);
    return (struct dependency *)((char *)fixture->code + fixture->code->dependencies_offset);
}

/* Undoes the damage too. */
static void assert_rejected(struct fixture *fixture, const char *problem) {
    const char *found = bytecode_verify(fixture->code).problem;
    assert_string_equal(found != NULL ? found : "nothing", problem);
    fresh_copy(fixture);
}

static void test_opcodes(void **state) {
    struct fixture *f = *state;
    *find(f, OP_CAR) = OPCODE_COUNT_WITH_FUSED;
    assert_rejected(f, "no such opcode");
    *find(f, OP_CAR) = OP_DIVERT;
    assert_rejected(f, "an opcode that only the machine may write");
    *find(f, OP_CAR) = OP_CAR_THEN_CDR;
    assert_rejected(f, "it is fused with an instruction that does not follow it");
    memcpy(find(f, OP_CAR), (uint16_t[]){OP_VECTOR, 1, UINT16_MAX}, 3 * sizeof(uint16_t));
    assert_rejected(f, "an instruction runs past the end");
}

static void test_operands(void **state) {
    struct fixture *f = *state;
    find(f, OP_CAR)[2] = (uint16_t)f->code->register_count;
    assert_rejected(f, "no such register");
    find(f, OP_CALL)[2] = (uint16_t)f->code->register_count;
    assert_rejected(f, "no such register");
    find(f, OP_CALL)[4] = 1;
    assert_rejected(f, "a callee's frame covers its caller's closure");
    find(f, OP_IMMEDIATE)[2] |= 1;
    assert_rejected(f, "an immediate is a pointer");
    operand_set_target(find(f, OP_CONSTANT) + 2, code_constants(f->code) + f->code->constant_count);
    assert_rejected(f, "no such constant");
    f->code->sites_offset = f->code->dependencies_end;
    assert_rejected(f, "its parts overlap");
    f->code->register_count = f->code->arity;
    assert_rejected(f, "the count of registers is out of range");
    *find(f, OP_CONSTANT) = OP_GLOBAL;
    assert_rejected(f, "a constant is of the wrong kind");
}

static void test_control_flow(void **state) {
    struct fixture *f = *state;
    operand_set_target(find(f, OP_IF_FALSE) + 2, find(f, OP_CAR) + 1);
    assert_rejected(f, "a jump leads to no instruction");
    operand_set_target(find(f, OP_IF_FALSE) + 2, f->code);
    assert_rejected(f, "a jump leads to no instruction");
    operand_set_target(find(f, OP_IF_FALSE) + 2, find(f, OP_END));
    assert_rejected(f, "a jump leads to END");
    find(f, OP_END)[1] += 2;
    assert_rejected(f, "it should lead to the first instruction");
    uint16_t *last = find(f, OP_TAIL_CALL);
    for (uint16_t *pc = f->code->instructions; pc < last;) {
        struct instruction instruction;
        instruction_decode(pc, &instruction);
        *pc = instruction.opcode;
        pc += instruction.end - pc;
    }
    *last = OP_SET_CAR;
    assert_rejected(f, "it runs off the end");
}

static void test_sites(void **state) {
    struct fixture *f = *state;
    site_of(f, OP_CAR)->end += 2;
    assert_rejected(f, "its site is missing or out of order");
    operand_set_target(find(f, OP_CALL) + 5, site_of(f, OP_CAR));
    assert_rejected(f, "a call leads to the wrong site");
    site_of(f, OP_CALL)->live = SITE_LONG_MAP | 1000;
    assert_rejected(f, "a long map is out of range");
    site_of(f, OP_CALL)->live |= 1U << find(f, OP_CALL)[4];
    assert_rejected(f, "a site keeps a register outside its frame");
}

static void test_liveness(void **state) {
    enum { X = 2, Y = 3 };
    struct fixture *f = *state;
    site_of(f, OP_CALL)->live &= ~(1U << X);
    assert_rejected(f, "a site drops a register that is needed later");
    site_of(f, OP_CAR)->live &= ~(1U << X);
    assert_rejected(f, "a site drops a register that is needed later");
    site_of(f, OP_CAR)->live &= ~(1U << Y);
    assert_rejected(f, "a guarded site drops a register that its cold path needs");
    find(f, OP_CALL)[1] = Y + 1;
    assert_rejected(f, "a register is read or kept before it is initialised");
    f->code->arity--; /* so Y is kept, but was never passed */
    assert_rejected(f, "a register is read or kept before it is initialised");
}

static void test_guards(void **state) {
    struct fixture *f = *state;
    struct guard *guard = first_dependency(f)->guards;
    guard->offset += 2;
    assert_rejected(f, "a guard is on no instruction of a hot path");
    guard->units++;
    assert_rejected(f, "a guard's instruction has no room for a DIVERT");
    guard->previous_units++;
    assert_rejected(f, "a guard is wrong about the instruction before it");
    guard->cold_offset = guard->offset;
    assert_rejected(f, "a guard leads to no cold path");
    guard->cold_offset += 2;
    assert_rejected(f, "a jump leads to no instruction");
    first_dependency(f)->guard_count = 1000;
    assert_rejected(f, "a dependency is malformed");
}

/* Writing the image moves each code object's constants away from it, after it was verified. */
static void test_the_image_is_valid_as_it_is_loaded(void **state) {
    const struct heap *heap = api_heap(((struct fixture *)*state)->vm);
    size_t verified = 0;
    for (size_t i = 0; i < builtin_image.word_count; i++) {
        value v = builtin_image.words[i];
        if (has_tag(v, TAG_OBJECT) && heap_in_image(heap, v) && has_type(v, TYPE_CODE) &&
            as_code(v)->register_count != 0) {
            assert_true(bytecode_is_valid(as_code(v)));
            verified++;
        }
    }
    assert_true(verified > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_opcodes),
        cmocka_unit_test(test_operands),
        cmocka_unit_test(test_control_flow),
        cmocka_unit_test(test_sites),
        cmocka_unit_test(test_liveness),
        cmocka_unit_test(test_guards),
        cmocka_unit_test(test_the_image_is_valid_as_it_is_loaded),
    };
    return cmocka_run_group_tests(tests, compile, close_vm);
}
