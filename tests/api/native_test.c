/* The native tier's use of memory, as seen from mprotect, which the link wraps. */
#include "support.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIB "(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))"

#ifdef __x86_64__
#define HAS_TIER true
#else
#define HAS_TIER false
#endif

static struct {
    size_t calls, sealings; /* the second are those that make pages executable */
    size_t refused_from;    /* 0, or the first call to fail */
    uintptr_t low, high;
} seen;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_mprotect(void *start, size_t bytes, int protection);
int __wrap_mprotect(void *start, size_t bytes, int protection);

int __wrap_mprotect(void *start, size_t bytes, int protection) {
    assert_false((protection & PROT_WRITE) && (protection & PROT_EXEC));
    bool is_tiers = seen.calls > 0 ? protection != PROT_NONE : (protection & PROT_EXEC) != 0;
    if (is_tiers && ++seen.calls >= seen.refused_from && seen.refused_from != 0) {
        errno = EACCES;
        return -1;
    }
    /* The first is for the stubs, which lie apart. */
    if ((protection & PROT_EXEC) && seen.sealings++ > 0) {
        seen.low = seen.low != 0 && seen.low < (uintptr_t)start ? seen.low : (uintptr_t)start;
        seen.high = seen.high > (uintptr_t)start + bytes ? seen.high : (uintptr_t)start + bytes;
    }
    return __real_mprotect(start, bytes, protection);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int open_native_vm(void **state) {
    memset(&seen, 0, sizeof seen);
    return open_vm(state);
}

#define NATIVE_TEST(name) cmocka_unit_test_setup_teardown(name, open_native_vm, close_vm)

HOST_FUNCTION(count_unsafe_mappings) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    int64_t unsafe = 0;
    for (char line[4096]; fgets(line, sizeof line, maps) != NULL;)
        unsafe += strstr(line, " rwx") != NULL;
    assert_int_equal(fclose(maps), 0);
    return tally_integer(vm, unsafe);
}

static void test_no_mapping_is_writable_and_executable(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "unsafe", count_unsafe_mappings, NULL);
    assert_shows(vm,
                 eval(vm, FIB "(do ((i 0 (+ i 1)) (n 0 (+ n (unsafe) (fib 10)))) ((= i 100) n))"),
                 "5500");
    assert_int_equal(seen.sealings > 0, HAS_TIER);
}

static void test_it_can_be_turned_off_and_on(void **state) {
    tally_vm *vm = *state;
    assert_true(tally_set_native(vm, false));
    assert_shows(vm, eval(vm, FIB "(fib 22)"), "17711");
    assert_int_equal(seen.calls, 0);
    assert_true(tally_set_native(vm, true));
    assert_shows(vm, eval(vm, "(fib 22)"), "17711");
    assert_int_equal(seen.sealings > 0, HAS_TIER);
    assert_false(tally_set_native(NULL, true));
}

HOST_FUNCTION(start_afresh) {
    assert_true(tally_set_native(vm, false) && tally_set_native(vm, true));
    return eval(vm, "(fib 20)"); /* which puts other code where its callers' was */
}

static void test_code_can_be_dropped_under_its_own_frames(void **state) {
    tally_vm *vm = *state;
    give(vm, NULL, "start-afresh", start_afresh, NULL);
    assert_shows(vm,
                 eval(vm, FIB "(define (down n last) (if (= n 0) (last) (+ 1 (down (- n 1) last))))"
                              "(do ((i 0 (+ i 1))"
                              "     (n 0 (+ n (down 20 (if (= i 2000) start-afresh +)))))"
                              "    ((= i 3000) n))"),
                 "66765");
}

static void test_programs_go_on_whenever_the_system_refuses(void **state) {
    (void)state;
    for (size_t call = 1; call <= 12; call++) {
        void *vm;
        assert_int_equal(open_native_vm(&vm), 0);
        seen.refused_from = call;
        assert_shows(vm, eval(vm, FIB "(+ (fib 20) (exact (fib 20.0)))"), "13530");
        assert_int_equal(seen.calls >= call, HAS_TIER);
        assert_int_equal(close_vm(&vm), 0);
    }
}

static void test_the_child_of_a_fork_has_its_own_code(void **state) {
    tally_vm *vm = *state;
    assert_shows(vm, eval(vm, FIB "(fib 22)"), "17711");
    pid_t child = fork();
    if (child == 0)
        _exit(strcmp(shown(vm, eval(vm, "(define (fib n) (if (> n 0) (fib (- n 1)) 'child))"
                                        "(fib 100000)")),
                     "child") != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_shows(vm, eval(vm, "(fib 22)"), "17711");
}

/* Each round makes a long procedure hot, and keeps it. Others are redefined, or left to die. */
static const char endless_hot_code[] =
    "(define kept '())"
    "(define (step) 0)"
    "(define (make i)"
    "  (eval `(lambda (x) ,@(map (lambda (k) `(vector-set! x 0 (+ (vector-ref x 0) (step) ,k)))"
    "                            (iota 100 i)))))"
    "(define (heat procedure) (do ((k 0 (+ k 1))) ((= k 1500)) (procedure (vector 0))))"
    "(do ((i 0 (+ i 1))) ((= i 60)) (set! kept (cons (make i) kept)) (heat (car kept)))"
    "(do ((i 0 (+ i 1))) ((= i 5))"
    "  (heat (make i)) (collect-garbage) (heat (car kept)) (eval `(define (step) ,i)))";

static void test_endless_hot_code_costs_others_nothing(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *neighbour = open_limited(vm, 4 * MIB, TALLY_UNLIMITED);
    tally_sandbox *pest = open_limited(vm, 4 * MIB, TALLY_UNLIMITED);
    assert_shows(vm, guest_eval(neighbour, FIB "(fib 27)"), "196418");
    size_t to_warm_up = seen.sealings;
    assert_ok(vm, tally_sandbox_eval(pest, endless_hot_code, NULL));
    assert_int_equal(seen.sealings > 500, HAS_TIER);
    /* Its own share is 256 KiB of code, and the rest is the expander's. */
    assert_in_range(seen.high - seen.low, 0, 768 * KIB);

    tally_value fib = guest_eval(neighbour, "fib"), result;
    size_t before = seen.sealings;
    assert_ok(
        vm, tally_sandbox_call(neighbour, fib, (tally_value[]){tally_integer(vm, 27)}, 1, &result));
    assert_shows(vm, result, "196418");
    assert_in_range(seen.sealings - before, 0, to_warm_up / 4);
    tally_sandbox_close(pest);
    tally_sandbox_close(neighbour);
}

int main(void) {
    unsetenv("TALLY_NATIVE");
    const struct CMUnitTest tests[] = {
        NATIVE_TEST(test_no_mapping_is_writable_and_executable),
        NATIVE_TEST(test_it_can_be_turned_off_and_on),
        NATIVE_TEST(test_code_can_be_dropped_under_its_own_frames),
        cmocka_unit_test(test_programs_go_on_whenever_the_system_refuses),
        NATIVE_TEST(test_the_child_of_a_fork_has_its_own_code),
        NATIVE_TEST(test_endless_hot_code_costs_others_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
