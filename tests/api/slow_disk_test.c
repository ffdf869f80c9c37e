/* Files on a disk that takes as long as the test likes.
 * .ci/run also runs this under ThreadSanitizer. */
#include "gate.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum operation { OPEN = 1, READ = 2, WRITE = 4, CLOSE = 8, DELETE = 16, ALL = 31 };

static char folder[] = "/tmp/tally-slow-disk-XXXXXX";
static atomic_int slow_operations;
static atomic_bool is_disk_full;
static atomic_size_t cached_bytes; /* of the start of each file */

static bool is_on_disk(int number) {
    struct stat status;
    return number > STDERR_FILENO && fstat(number, &status) == 0 && S_ISREG(status.st_mode);
}

static void use_disk(enum operation operation, bool applies) {
    if ((slow_operations & (int)operation) != 0 && applies)
        pass_gate();
}

/* The linker sends Tally's calls here. Opening under a grant starts with the granted folder. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
int __real_open(const char *path, int flags, ...);
ssize_t __real_read(int number, void *bytes, size_t count);
ssize_t __real_write(int number, const void *bytes, size_t count);
int __real_close(int number);
int __real_unlink(const char *path);

int __wrap_open(const char *path, int flags, mode_t mode) {
    use_disk(OPEN, strncmp(path, folder, strlen(folder)) == 0);
    return __real_open(path, flags, mode);
}

ssize_t __wrap_read(int number, void *bytes, size_t count) {
    use_disk(READ, is_on_disk(number));
    return __real_read(number, bytes, count);
}

ssize_t __wrap_preadv2(int number, const struct iovec *parts, int count, off_t start, int flags) {
    (void)count, (void)flags;
    size_t held = (size_t)start < cached_bytes ? cached_bytes - (size_t)start : 0;
    errno = EAGAIN;
    return held == 0 ? -1
                     : pread(number, parts->iov_base, held < parts->iov_len ? held : parts->iov_len,
                             start);
}

ssize_t __wrap_write(int number, const void *bytes, size_t count) {
    use_disk(WRITE, is_on_disk(number));
    if (!is_disk_full || !is_on_disk(number))
        return __real_write(number, bytes, count);
    errno = ENOSPC;
    return -1;
}

int __wrap_close(int number) {
    use_disk(CLOSE, is_on_disk(number));
    return __real_close(number);
}

int __wrap_unlink(const char *path) {
    use_disk(DELETE, true);
    return __real_unlink(path);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void prepare(tally_vm *vm, enum operation slow) {
    slow_operations = 0;
    is_disk_full = false;
    cached_bytes = 0;
    tally_define(vm, "folder", tally_string(vm, folder, strlen(folder)));
    assert_ok(
        vm, tally_eval(vm,
                       "(define (in name) (string-append folder \"/\" name))"
                       "(define (put name text)"
                       "  (call-with-output-file (in name) (lambda (p) (write-string text p))))"
                       "(define (get name)"
                       "  (call-with-input-file (in name) (lambda (p) (read-string 100000 p))))"
                       "(put \"a\" \"alpha\") (put \"b\" \"\")"
                       "(put \"seven.sld\" \"(define-library (seven) (import (scheme base))"
                       "                      (export n) (begin (define n 7)))\")"
                       "(define (new-guest . options)"
                       "  (let ((s (apply make-sandbox 'allow-read folder 'allow-write folder"
                       "                  'time #f options)))"
                       "    (sandbox-eval s `(define (in name) (string-append ,folder \"/\" name)))"
                       "    s))"
                       "(define answer #f)"
                       "(define (begin-slowly thunk)"
                       "  (shut-gate!)"
                       "  (let ((worker (thread (lambda () (set! answer"
                       "          (guard (e (#t (error-object-message e))) (thunk)))))))"
                       "    (await-gate 1)"
                       "    worker))"
                       "(define (slowly thunk)"
                       "  (let ((worker (begin-slowly thunk))) (open-gate!) (thread-wait worker))"
                       "  answer)"
                       "(define (as-guest form . options)"
                       "  (lambda () (sandbox-eval (apply new-guest options) form)))",
                       NULL));
    slow_operations = (int)slow;
}

static void test_a_lone_program_uses_no_helper(void **state) {
    prepare(*state, ALL);
    assert_gives(*state, "(put \"b\" (get \"a\")) ((as-guest '(file-exists? (in \"b\"))))", "#t");
    assert_int_equal(calls_elsewhere, 0);
}

static void test_only_what_is_not_in_memory_needs_a_helper(void **state) {
    prepare(*state, READ);
    assert_ok(*state, tally_eval(*state, "(thread (lambda () (sleep 1000)))", NULL));
    cached_bytes = SIZE_MAX;
    assert_gives(*state, "(get \"a\")", "\"alpha\"");
#ifdef RWF_NOWAIT
    assert_int_equal(calls_elsewhere, 0);
#endif
    cached_bytes = 3;
    assert_gives(*state, "(slowly (lambda () (get \"a\")))", "\"alpha\"");
}

static void test_others_run_during_each_operation(void **state) {
    static const struct {
        enum operation slow;
        const char *form, *answer;
    } cases[] = {
        {OPEN, "(call-with-input-file (in \"a\") read)", "alpha"},
        {OPEN, "(guard (e ((file-error? e) 'absent)) (open-input-file (in \"z\")))", "absent"},
        {READ, "(call-with-input-file (in \"a\") read)", "alpha"},
        {READ, "(char-ready? (open-input-file (in \"a\")))", "#t"},
        {CLOSE, "(call-with-input-file (in \"a\") read)", "alpha"},
        {WRITE, "(begin (call-with-output-file (in \"b\") newline) 'closed)", "closed"},
        {CLOSE, "(begin (call-with-output-file (in \"b\") newline) 'closed)", "closed"},
        {WRITE, "(let ((p (open-output-file (in \"b\")))) (write 1 p) (flush-output-port p) 1)",
         "1"},
    };
    char text[512];
    assert_ok(*state, tally_eval(*state, "(keep-company)", NULL));
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        prepare(*state, cases[i / 2].slow);
        (void)snprintf(text, sizeof text,
                       i % 2 ? "(slowly (as-guest '%s))" : "(slowly (lambda () %s))",
                       cases[i / 2].form);
        assert_gives(*state, text, cases[i / 2].answer);
        assert_int_equal(calls_here, 0);
    }
    prepare(*state, ALL);
    assert_gives(*state, "(slowly (as-guest '(begin (import (seven)) n)))", "7");
    assert_gives(*state, "(slowly (as-guest '(file-exists? (in \"b\"))))", "#t");
    assert_gives(*state, "(slowly (lambda () (delete-file (in \"b\")) (file-exists? (in \"b\"))))",
                 "#f");
    assert_int_equal(calls_here, 0);
}

static void test_company_changes_no_result_no_step_and_no_order(void **state) {
    prepare(*state, ALL);
    assert_company_changes_nothing(
        *state, "(new-guest)",
        "(import (seven)) (define order (list n))"
        "(define (work name) (thread (lambda ()"
        "  (call-with-output-file (in name) (lambda (p)"
        "    (do ((i 0 (+ i 1))) ((= i 30))"
        "      (set! order (cons name order))"
        "      (write (list (iota 300) (make-string (* i i 30) #\\x3bb)) p) (newline p))))"
        "  (for-each (lambda (take) (call-with-input-file (in name) (lambda (p)"
        "              (do ((x (take p) (take p))) ((eof-object? x))"
        "                (set! order (cons (list name x) order))))))"
        "            (list read read-line (lambda (p) (read-string 30000 p))"
        "                  (lambda (p) (read-bytevector 100000 p))))"
        "  (delete-file (in name)))))"
        "(for-each thread-wait (map work '(\"x\" \"y\" \"z\"))) order");
}

static void test_what_a_killed_reader_had_asked_for_goes_to_the_next(void **state) {
    prepare(*state, READ);
    assert_gives(*state,
                 "(define p (open-input-file (in \"a\")))"
                 "(kill-thread (begin-slowly (lambda () (read p))))"
                 "(thread open-gate!) (read p)",
                 "alpha");
}

static void test_writes_keep_their_order_when_a_writer_is_killed(void **state) {
    prepare(*state, WRITE);
    assert_gives(*state,
                 "(define p (open-output-file (in \"b\")))"
                 "(kill-thread (begin-slowly (lambda () (write 1 p) (flush-output-port p))))"
                 "(write 2 p) (thread open-gate!) (close-port p) (get \"b\")",
                 "\"12\"");
}

static void test_a_shutdown_does_not_wait_and_loses_nothing(void **state) {
    prepare(*state, WRITE);
    assert_gives(*state,
                 "(define c (make-custodian))"
                 "(define p (parameterize ((current-custodian c)) (open-output-file (in \"b\"))))"
                 "(begin-slowly (lambda () (write 1 p) (flush-output-port p)))"
                 "(write 2 p) (custodian-shutdown-all c) (collect-garbage)"
                 "(define other (get \"a\"))"
                 "(thread open-gate!) (list other (get \"b\"))",
                 "(\"alpha\" \"12\")");
    assert_gives(
        *state,
        "(slowly (as-guest '(begin (write 3 (open-output-file (in \"b\"))) (let spin () (spin)))"
        "                  'steps 1000000))"
        "(get \"b\")",
        "\"3\"");
    assert_int_equal(calls_here, 0);
}

static void test_a_killed_opener_leaks_no_descriptor(void **state) {
    prepare(*state, OPEN);
    size_t descriptors = descriptor_count();
    assert_gives(*state,
                 "(kill-thread (begin-slowly (lambda () (open-input-file (in \"a\")))))"
                 "(open-gate!) #t",
                 "#t");
    run_until_idle(*state);
    assert_int_equal(descriptor_count(), descriptors);
}

static void test_errors_and_quotas_are_still_reported(void **state) {
    tally_vm *vm = *state;
    prepare(vm, WRITE);
    assert_gives(vm,
                 "(slowly (as-guest '(let ((p (open-output-file (in \"b\"))))"
                 "                     (guard (e (#t (close-port p) 'refused))"
                 "                       (write-string (make-string 30000 #\\x) p)))"
                 "                  'written 20000))"
                 "(list answer (string-length (get \"b\")))",
                 "(refused 20000)");
    is_disk_full = true;
    assert_non_null(
        strstr(shown(vm, eval(vm, "(slowly (lambda () (put \"b\" \"x\")))")), strerror(ENOSPC)));
    assert_non_null(
        strstr(shown(vm, eval(vm, "(define p (open-output-file (in \"b\")))"
                                  "(slowly (lambda () (write 1 p) (flush-output-port p)))")),
               strerror(ENOSPC)));
    assert_none(vm,
                eval(vm,
                     "(keep-company) (define s (new-guest))"
                     "(sandbox-eval s '(write 1 (open-output-file (in \"b\")))) (sandbox-kill s)"),
                TALLY_ERROR, strerror(ENOSPC));
}

static int remove_folder(__attribute__((unused)) void **state) {
    slow_operations = 0;
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries != NULL && (entry = readdir(entries)) != NULL;)
        unlinkat(dirfd(entries), entry->d_name, 0);
    return entries == NULL || closedir(entries) != 0 || rmdir(folder) != 0;
}

int main(void) {
    if (mkdtemp(folder) == NULL)
        return EXIT_FAILURE;
    static const char *const folders[] = {folder, NULL};
    vm_options.library_directories = folders;
    const struct CMUnitTest tests[] = {
        GATE_TEST(test_a_lone_program_uses_no_helper),
        GATE_TEST(test_only_what_is_not_in_memory_needs_a_helper),
        GATE_TEST(test_others_run_during_each_operation),
        GATE_TEST(test_company_changes_no_result_no_step_and_no_order),
        GATE_TEST(test_what_a_killed_reader_had_asked_for_goes_to_the_next),
        GATE_TEST(test_writes_keep_their_order_when_a_writer_is_killed),
        GATE_TEST(test_a_shutdown_does_not_wait_and_loses_nothing),
        GATE_TEST(test_a_killed_opener_leaks_no_descriptor),
        GATE_TEST(test_errors_and_quotas_are_still_reported),
    };
    return cmocka_run_group_tests(tests, NULL, remove_folder);
}
