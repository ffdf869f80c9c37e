/* A host that uses GMP itself, with allocation functions of its own. */
#include "support.h"

#include <gmp.h>

static size_t requests, live_pieces;

static void *host_allocate(size_t bytes) {
    requests++;
    live_pieces++;
    return malloc(bytes);
}

static void *host_reallocate(void *memory, size_t old_bytes, size_t new_bytes) {
    (void)old_bytes;
    requests++;
    return realloc(memory, new_bytes);
}

static void host_release(void *memory, size_t bytes) {
    (void)bytes;
    live_pieces--;
    free(memory);
}

static void set_host_functions(void) {
    requests = live_pieces = 0;
    mp_set_memory_functions(host_allocate, host_reallocate, host_release);
}

static bool has_host_functions(void) {
    void *(*allocate)(size_t);
    mp_get_memory_functions(&allocate, NULL, NULL);
    return allocate == host_allocate;
}

static const char operations[] =
    "(define (operate a-bits b-bits)"
    "  (define (draw bits) (+ (expt 2 bits) (random (expt 2 bits))))"
    "  (let* ((a (draw a-bits)) (b (draw b-bits)) (product (* a b)) (ratio (/ a b))"
    "         (other (/ (+ b 2) (+ a 2))))"
    "    (assert (= (quotient product b) a))"
    "    (assert (= (gcd product b) b))"
    "    (assert (= (sqrt (* a a)) a))"
    "    (assert (= (expt (expt b 3) 1/3) b))"
    "    (assert (= (expt 12 b-bits) (* (expt 3 b-bits) (expt 4 b-bits))))"
    "    (assert (= (string->number (number->string ratio)) ratio))"
    "    (assert (= (string->number (number->string a 7) 7) a))"
    "    (assert (= (- (+ ratio other) other) (/ (* ratio other) other)))"
    "    (assert (< ratio (/ (+ a 1) b)))"
    "    (assert (= (bitwise-xor (- a) (- b))"
    "               (- (bitwise-ior (- a) (- b)) (bitwise-and (- a) (- b)))))"
    "    (assert (= (arithmetic-shift (- a) -3) (floor-quotient (- a) 8)))))"
    "(define (operate-up-to most)"
    "  (do ((bits 60 (+ 1 (quotient (* bits 8) 5)))) ((> bits most))"
    "    (for-each (lambda (part) (operate bits (+ 1 (quotient bits part)))) '(1 2 5 40))))";

static tally_vm *open_and_operate(const char *text) {
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    assert_ok(vm, tally_eval(vm, operations, NULL));
    assert_ok(vm, tally_eval(vm, text, NULL));
    return vm;
}

/* A request that came to the host's functions would be one that could abort. */
static void test_every_operation_fits_the_memory_obtained_for_it(void **state) {
    (void)state;
    set_host_functions();
    tally_vm_close(open_and_operate("(operate-up-to 600000)"));
    assert_int_equal(requests, 0);
}

static void test_the_hosts_functions_serve_it_and_come_back(void **state) {
    (void)state;
    set_host_functions();
    mpz_t power;
    mpz_init_set_ui(power, 3);
    tally_vm *first = open_and_operate("(operate 200 100)");
    tally_vm *second = open_and_operate("(operate 200 100)");
    tally_vm_close(first);
    size_t before = requests;
    assert_ok(second, tally_eval(second, "(operate 200 100)", NULL));
    assert_int_equal(requests, before);
    mpz_pow_ui(power, power, 100000);
    assert_true(requests > before);
    tally_vm_close(second);
    assert_true(has_host_functions());
    mpz_clear(power);
    assert_int_equal(live_pieces, 0);
}

static void test_functions_that_the_host_sets_later_stay(void **state) {
    (void)state;
    mp_set_memory_functions(NULL, NULL, NULL);
    tally_vm *vm = open_and_operate("(operate 200 100)");
    set_host_functions();
    assert_ok(vm, tally_eval(vm, "(operate-up-to 30000)", NULL));
    tally_vm_close(vm);
    assert_true(has_host_functions());
    assert_int_equal(live_pieces, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_operation_fits_the_memory_obtained_for_it),
        cmocka_unit_test(test_the_hosts_functions_serve_it_and_come_back),
        cmocka_unit_test(test_functions_that_the_host_sets_later_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
