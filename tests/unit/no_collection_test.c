/* The NO_COLLECTION scope. A broken promise aborts, so each is broken in a child process. */
#include "gc/trace.h"
#include "heap_support.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool aborts(void (*action)(struct heap *heap)) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        close(STDERR_FILENO);
        struct heap heap = {0};
        /* The first box takes the slow path, which leaves the fast one open. */
        if (heap_init(&heap, &(struct heap_options){0}) && !is_failure(box_new(&heap, VALUE_NULL)))
            action(&heap);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

static void allocate_inside(struct heap *heap) {
    NO_COLLECTION(heap);
    box_new(heap, VALUE_NULL);
}

static void pin_inside(struct heap *heap) {
    NO_COLLECTION(heap);
    heap_allocate_pinned(heap, TYPE_BYTEVECTOR, 1);
}

static void collect_inside(struct heap *heap) {
    NO_COLLECTION(heap);
    heap_collect(heap, COLLECT_MINOR);
}

static void allocate_in_audit(struct heap *heap) {
    struct trace trace;
    trace_begin_audit(&trace, heap, SIZE_MAX);
    box_new(heap, VALUE_NULL);
}

static void allocate_afterwards(struct heap *heap) {
    { NO_COLLECTION(heap); }
    box_new(heap, VALUE_NULL);
}

static void test_whatever_may_collect_aborts_inside_a_scope_and_only_there(void **state) {
    (void)state;
    assert_false(aborts(allocate_afterwards));
#ifdef NDEBUG
    const bool is_checked = false;
#else
    const bool is_checked = true;
#endif
    assert_int_equal(aborts(allocate_inside), is_checked);
    assert_int_equal(aborts(pin_inside), is_checked);
    assert_int_equal(aborts(collect_inside), is_checked);
    assert_int_equal(aborts(allocate_in_audit), is_checked);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whatever_may_collect_aborts_inside_a_scope_and_only_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
