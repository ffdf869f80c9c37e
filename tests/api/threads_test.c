/* VMs on several OS threads, rightly and wrongly. .ci/run also runs this under ThreadSanitizer. */
#include "support.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <tally/batch.h>
#include <tally/repl.h>

#define WORKERS 8

struct worker {
    pthread_t thread;
    tally_vm *vm;
    sem_t spinning;
    int64_t sum;
    tally_status hog, spinner;
};

HOST_FUNCTION(report) {
    struct worker *worker = data;
    int64_t term = 0;
    if (count == 0)
        sem_post(&worker->spinning);
    else
        tally_get_integer(vm, args[0], &term);
    worker->sum += term;
    return tally_void(vm);
}

/* cmocka's assertions are for the main thread alone. */
static void *work(void *data) {
    struct worker *worker = data;
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.memory_bytes = MIB;
    options.cpu_nanoseconds = TALLY_UNLIMITED;
    tally_sandbox *sandbox;
    tally_vm_open(NULL, &worker->vm);
    tally_vm *vm = worker->vm;
    tally_define(vm, "report", tally_procedure(vm, "report", report, worker, 0, 1));
    eval(vm, "(thread-wait (thread (lambda () (sleep 0.001) (report (modulo (expt 7 300) 10)))))"
             "(report (string-length (string-upcase (format \"~a\" 'straße))))");
    tally_sandbox_open(vm, &options, &sandbox);
    worker->hog =
        tally_sandbox_eval(sandbox, "(do ((l '() (cons (make-vector 9999) l))) (#f l))", NULL);
    worker->spinner = tally_eval(vm, "(report) (let f () (sleep 0.01) (f))", NULL);
    return NULL;
}

static void test_vms_run_side_by_side_and_are_interrupted_from_outside(void **state) {
    (void)state;
    struct worker workers[WORKERS] = {0};
    for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
        sem_init(&worker->spinning, 0, 0);
        assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
    }
    for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
        sem_wait(&worker->spinning);
        tally_interrupt(worker->vm);
        pthread_join(worker->thread, NULL);
    }
    for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
        assert_int_equal(worker->sum, 1 + 7);
        assert_int_equal(worker->hog, TALLY_LIMIT);
        assert_int_equal(worker->spinner, TALLY_INTERRUPTED);
        assert_shows(worker->vm, eval(worker->vm, "'moved"), "moved");
        tally_vm_close(worker->vm);
        sem_destroy(&worker->spinning);
    }
}

static void on_another_thread(void *(*body)(void *), void *data) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, data), 0);
    pthread_join(thread, NULL);
}

static bool is_refusal(tally_vm *vm) {
    return tally_error_status(tally_last_error(vm)) == TALLY_MISUSE &&
           strstr(why(vm), "another OS thread") != NULL;
}

struct visit {
    tally_vm *vm;
    tally_sandbox *sandbox;
    tally_value kept;
    int admitted_line; /* of a call that was not refused */
};

#define EXPECT_REFUSAL(failed)               \
    if (!(failed) || !is_refusal(visit->vm)) \
    visit->admitted_line = __LINE__

/* One call for each way of failing. unit/headers_test checks that every function claims its VM. */
static void *intrude(void *data) {
    struct visit *visit = data;
    tally_vm *vm = visit->vm;
    tally_value result = visit->kept;
    tally_sandbox *opened = visit->sandbox;
    const char *text;
    EXPECT_REFUSAL(true);
    EXPECT_REFUSAL(tally_eval(vm, "1", &result) == TALLY_MISUSE && tally_is_none(result));
    EXPECT_REFUSAL(tally_sandbox_open(vm, NULL, &opened) == TALLY_MISUSE && opened == NULL);
    EXPECT_REFUSAL(tally_sandbox_call(visit->sandbox, visit->kept, NULL, 0, NULL) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_sandbox_take_output(visit->sandbox, &text, NULL) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_run_for(vm, 1, 1) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_attach(vm, NULL, 1) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_interact(vm, NULL) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_batch_run(vm, NULL, NULL, NULL, NULL) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_isolate_wait(vm, visit->kept, 0, NULL) == TALLY_MISUSE);
    EXPECT_REFUSAL(tally_is_none(tally_integer(vm, 1)));
    EXPECT_REFUSAL(tally_is_none(tally_fail(vm, "the intruder's")));
    EXPECT_REFUSAL(tally_is_none(tally_scope_open(vm).mark));
    EXPECT_REFUSAL(tally_type_of(vm, visit->kept) == TALLY_TYPE_NONE);
    EXPECT_REFUSAL(tally_describe(vm, visit->kept) == NULL);
    EXPECT_REFUSAL(!tally_release(vm, visit->kept));
    EXPECT_REFUSAL(!tally_collect(vm));
    EXPECT_REFUSAL(!tally_sandbox_is_alive(visit->sandbox));
    EXPECT_REFUSAL(tally_poll_descriptor(vm) == -1);
    tally_sandbox_close(visit->sandbox);
    tally_vm_close(vm);
    return NULL;
}

HOST_FUNCTION(fail_and_be_visited) {
    tally_fail(vm, "the first thread's");
    on_another_thread(intrude, data);
    return tally_none();
}

/* The first visit finds the claim biased, and the second does not. */
static void test_a_second_thread_is_refused_and_changes_nothing(void **state) {
    tally_vm *vm = *state;
    struct visit visit = {vm, open_sandbox(vm, NULL), tally_keep(vm, eval(vm, "void")), 0};
    give(vm, visit.sandbox, "visited", fail_and_be_visited, &visit);
    for (int i = 0; i < 2; i++) {
        assert_status(vm, tally_sandbox_eval(visit.sandbox, "(visited)", NULL), TALLY_ERROR,
                      "visited: the first thread's");
        assert_int_equal(visit.admitted_line, 0);
    }
    assert_true(tally_release(vm, visit.kept));
}

static void *add_one(void *sandbox) {
    tally_sandbox_eval(sandbox, "(set! n (+ n (one))) (car n)", NULL);
    return NULL;
}

HOST_FUNCTION(one) {
    return eval(vm, "1");
}

static void test_threads_may_take_turns(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    give(vm, sandbox, "one", one, NULL);
    guest_eval(sandbox, "(define n 0)");
    for (int i = 0; i < 3; i++) {
        on_another_thread(add_one, sandbox);
        assert_fails(vm, true, TALLY_ERROR, "car");
        add_one(sandbox);
    }
    assert_shows(vm, guest_eval(sandbox, "n"), "6");
}

#define RACES 200

struct racer {
    pthread_t thread;
    tally_vm *vm;
    tally_sandbox *sandbox;
    tally_value count;
    int surprises;
};

static void *race(void *data) {
    struct racer *racer = data;
    for (int done = 0; done < RACES && racer->surprises == 0;) {
        tally_status status = tally_sandbox_call(racer->sandbox, racer->count, NULL, 0, NULL);
        done += status == TALLY_OK;
        racer->surprises +=
            status != TALLY_OK && (status != TALLY_MISUSE || !is_refusal(racer->vm));
        sched_yield();
    }
    return NULL;
}

HOST_FUNCTION(give_way) {
    sched_yield();
    return tally_void(vm);
}

static void test_each_racing_call_is_made_or_refused(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    give(vm, sandbox, "give-way", give_way, NULL);
    tally_value count = guest_eval(sandbox, "(define calls '())"
                                            "(lambda () (set! calls (cons (give-way) calls)))");
    struct racer racers[4];
    for (size_t i = 0; i < 4; i++)
        racers[i] = (struct racer){.vm = vm, .sandbox = sandbox, .count = count};
    for (size_t i = 1; i < 4; i++)
        assert_int_equal(pthread_create(&racers[i].thread, NULL, race, &racers[i]), 0);
    race(&racers[0]);
    for (size_t i = 1; i < 4; i++)
        pthread_join(racers[i].thread, NULL);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(racers[i].surprises, 0);
    int64_t calls = 0;
    assert_true(tally_get_integer(vm, guest_eval(sandbox, "(length calls)"), &calls));
    assert_int_equal(calls, 4 * RACES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vms_run_side_by_side_and_are_interrupted_from_outside),
        VM_TEST(test_a_second_thread_is_refused_and_changes_nothing),
        VM_TEST(test_threads_may_take_turns),
        VM_TEST(test_each_racing_call_is_made_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
