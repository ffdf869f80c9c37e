/* Dialects add nothing to start-up or to a sandbox: their part of the image is left untouched until
 * a program asks for one. */
#include "faults_support.h"
#include "object/image.h"

/* Start-up copies each of these pages. */
#define MOST_EAGER_BYTES (420 * 1024)

/* How many of the deferred part's pointers have been relocated. */
static size_t count_relocated(void) {
    const struct image *image = &builtin_image;
    size_t count = 0;
    for (size_t at = image->deferred_start; at < image->word_count; at++) {
        size_t bit = at - image->offsets_start;
        if (image->offsets[bit / 64] >> bit % 64 & 1)
            count += image->words[at] - (value)image->words < image->word_count * sizeof(value);
    }
    return count;
}

static void test_only_a_dialect_touches_the_deferred_part(void **state) {
    (void)state;
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    assert_int_equal(
        tally_eval(vm,
                   "(define (size)"
                   "  (let ((guest (make-sandbox)))"
                   "    (sandbox-eval guest '(define (f x) (display (fold-left + x '(1)))))"
                   "    (sandbox-eval guest '(f 1))"
                   "    (collect-garbage)"
                   "    (current-memory-use (sandbox-custodian guest))))"
                   "(define before (size))",
                   NULL),
        TALLY_OK);
    assert_int_equal(count_relocated(), 0);
    assert_in_range((builtin_image.deferred_start - builtin_image.offsets_start) * sizeof(value), 1,
                    MOST_EAGER_BYTES);

    assert_int_equal(tally_eval(vm,
                                "(sandbox-eval (make-sandbox 'lang 'racket) '(first '(1)))"
                                "(assert (= (size) before))",
                                NULL),
                     TALLY_OK);
    assert_true(count_relocated() > 0);
    tally_vm_close(vm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_a_dialect_touches_the_deferred_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
