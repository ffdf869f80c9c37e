/* Starts, messages and kills isolates at random, with isolate_stress.scm. .ci/run also runs this
 * under ThreadSanitizer.
 * Usage: isolate_stress_test [FIRST-SEED [ROUNDS [ACTIONS]]] */
#include "process.h"

#include <stdio.h>
#include <tally/batch.h>
#include <unistd.h>

/* The root's own tables may have grown. */
#define SLACK_BYTES (8 * KIB)
#define BATCH_FILES 12

static unsigned long first_seed = 1, rounds = 4, actions = 300;

static unsigned roll(uint64_t *dice, unsigned sides) {
    *dice = *dice * UINT64_C(6364136223846793005) + 1;
    return (unsigned)(*dice >> 33) % sides;
}

struct stage {
    tally_vm *vm;
    size_t complaints; /* bytes on the error port, where a thread's uncaught exception goes */
};

static void complain(void *complaints, const char *start, size_t bytes) {
    *(size_t *)complaints += bytes;
    fwrite(start, 1, bytes, stderr);
}

static tally_vm *open_stage(struct stage *stage) {
    *stage = (struct stage){0};
    assert_int_equal(tally_vm_open(NULL, &stage->vm), TALLY_OK);
    tally_vm *vm = stage->vm;
    tally_redirect(vm, 2, tally_output_port(vm, complain, &stage->complaints));
    assert_ok(vm, tally_run_file(vm, PROGRAM));
    return vm;
}

static void close_stage(struct stage *stage) {
    assert_int_equal(close_vm((void *[]){stage->vm}), 0);
    assert_int_equal(stage->complaints, 0);
}

struct holdings {
    size_t descriptors, os_threads;
    uint64_t bytes;
};

/* VM may be NULL. */
static struct holdings holdings_of(tally_vm *vm) {
    struct holdings holdings = {descriptor_count(), os_thread_count(), 0};
    /* Each collection may free channels that only the last one's garbage held. */
    for (int i = 0; vm != NULL && i < 3; i++)
        holdings.bytes = charge_of(vm, tally_root_custodian(vm));
    return holdings;
}

/* An isolate whose custodian was shut down ends in its own time, and is joined in a later run. */
static void assert_all_comes_back(tally_vm *vm, struct holdings before) {
    for (int tries = 0; vm != NULL && tries < 6000; tries++) {
        bool have_gone = os_thread_count() <= before.os_threads;
        run_until_idle(vm);
        if (have_gone)
            break;
        nap(10);
    }
    assert_os_threads_at_most(before.os_threads);
    struct holdings after = holdings_of(vm);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_in_range(after.bytes, 0, before.bytes + SLACK_BYTES);
}

/* libuv and the sanitizers keep a descriptor or a thread from their first use. */
static void warm_up(tally_vm *vm) {
    assert_ok(vm, tally_eval(vm, "(isolate-wait (make-isolate '(scheme base) 'vector?))", NULL));
}

static int warm_up_process(void **state) {
    open_vm(state);
    warm_up(*state);
    int leaks = close_vm(state);
    *state = NULL;
    return leaks;
}

static void test_messages_arrive_intact_and_nothing_is_left(void **state) {
    (void)state;
    struct stage stage;
    size_t os_threads = os_thread_count();
    tally_vm *vm = open_stage(&stage);
    warm_up(vm);
    struct holdings before = holdings_of(vm);
    before.os_threads = os_threads;
    for (unsigned long seed = first_seed; seed < first_seed + rounds; seed++) {
        char text[256];
        snprintf(text, sizeof text,
                 "(let* ((c (make-custodian))"
                 "       (count (parameterize ((current-custodian c)) (stress %lu %lu))))"
                 "  (custodian-shutdown-all c) count)",
                 seed, actions);
        tally_value result;
        int64_t count = 0;
        print_message("seed %lu\n", seed);
        assert_ok(vm, tally_eval(vm, text, &result));
        assert_true(tally_get_integer(vm, result, &count));
        assert_true(count > 0);
        assert_all_comes_back(vm, before);
    }
    close_stage(&stage);
}

/* The host talks to an isolate of its own, which runs the VM, and then stops short. */
static void converse(tally_vm *vm, uint64_t *dice) {
    tally_value isolate, reply;
    assert_ok(vm, tally_isolate_start_text(vm, tally_root_custodian(vm),
                                           "(define (f c) (isolate-channel-put c (sync c)) (f c))",
                                           "f", NULL, 0, &isolate));
    int64_t sent = 0, received = 0, number = -1;
    for (unsigned turns = 1 + roll(dice, (unsigned)actions); turns > 0; turns--) {
        uint64_t patience = roll(dice, 3) * MILLISECOND;
        bool sends = roll(dice, 3) == 0;
        tally_status status =
            sends ? tally_isolate_send(vm, isolate, tally_integer(vm, sent), patience)
                  : tally_isolate_receive(vm, isolate, patience, &reply);
        if (status == TALLY_TIMED_OUT)
            continue;
        assert_ok(vm, status);
        sent += sends;
        if (!sends) {
            assert_true(tally_get_integer(vm, reply, &number));
            assert_int_equal(number, received++);
        }
    }
}

static void test_a_vm_can_be_closed_while_all_is_running(void **state) {
    (void)state;
    struct holdings before = holdings_of(NULL);
    for (unsigned long seed = first_seed; seed < first_seed + rounds; seed++) {
        struct stage stage;
        tally_vm *vm = open_stage(&stage);
        uint64_t dice = seed;
        tally_value args[] = {tally_integer(vm, (int64_t)seed + 1000), tally_integer(vm, 1000000)};
        tally_spawn(vm, tally_root_custodian(vm), eval(vm, "stress"), args, 2);
        converse(vm, &dice);
        nap(roll(&dice, 20));
        close_stage(&stage);
        assert_all_comes_back(NULL, before);
    }
}

static const struct {
    const char *text, *output;
    tally_status status;
} submissions[] = {
    {"(display (apply + (iota 100)))", "4950", TALLY_OK},
    {"(display 'a) (car 1)", "a", TALLY_ERROR},
    {"(exit 3)", "", TALLY_EXITED},
    {"(let spin () (spin))", "", TALLY_LIMIT},
    {"(do ((l '() (cons (make-bytevector 200000) l))) (#f l))", "", TALLY_LIMIT},
    {"(display (sync (make-isolate '(begin (define (f c) (isolate-channel-put c 7) (f c))) 'f)))",
     "7", TALLY_OK},
};

#define SUBMISSIONS (sizeof submissions / sizeof *submissions)

struct batch {
    const char *files[BATCH_FILES + 1];
    unsigned kinds[BATCH_FILES];
    unsigned reported, last, wrong;
    bool has_pool;
};

static bool check_report(void *context, const tally_batch_report *report) {
    struct batch *batch = context;
    unsigned kind = batch->kinds[batch->reported];
    const char *output = submissions[kind].output;
    bool is_evicted = batch->has_pool && tally_error_limit(report->error) == TALLY_LIMIT_MEMORY;
    bool is_right = report->status == submissions[kind].status &&
                    report->output_bytes == strlen(output) &&
                    (output[0] == '\0' || memcmp(report->output, output, strlen(output)) == 0);
    if (strcmp(report->file, batch->files[batch->reported]) != 0 || !(is_right || is_evicted)) {
        print_error("%s: status %d: %s\n", submissions[kind].text, report->status,
                    tally_error_message(report->error));
        batch->wrong++;
    }
    return batch->reported++ != batch->last;
}

static void run_batch(tally_vm *vm, char paths[][32], uint64_t dice) {
    struct batch batch = {.last = roll(&dice, 2 * BATCH_FILES)};
    for (size_t i = 0; i < BATCH_FILES; i++) {
        batch.kinds[i] = roll(&dice, SUBMISSIONS);
        batch.files[i] = paths[batch.kinds[i]];
    }
    batch.has_pool = roll(&dice, 2) == 0;
    tally_sandbox_options sandbox = TALLY_SANDBOX_OPTIONS;
    sandbox.memory_bytes = 8 * MIB;
    sandbox.steps = 500000;
    sandbox.cpu_nanoseconds = sandbox.time_nanoseconds = TALLY_UNLIMITED;
    sandbox.allow_isolates = true;
    tally_batch_options options = TALLY_BATCH_OPTIONS;
    options.sandbox = &sandbox;
    options.jobs = 2 + roll(&dice, 3);
    options.pool_bytes = batch.has_pool ? 6 * MIB : TALLY_UNLIMITED;
    tally_status status = tally_batch_run(vm, &options, batch.files, check_report, &batch);
    assert_int_equal(status, batch.last < BATCH_FILES ? TALLY_STOPPED : TALLY_OK);
    assert_int_equal(batch.reported, batch.last < BATCH_FILES ? batch.last + 1 : BATCH_FILES);
    assert_int_equal(batch.wrong, 0);
}

static void test_a_batch_reports_in_order_and_can_be_cut_short(void **state) {
    tally_vm *vm = *state;
    char paths[SUBMISSIONS][32];
    for (size_t i = 0; i < SUBMISSIONS; i++) {
        snprintf(paths[i], sizeof paths[i], "/tmp/tally-stress-XXXXXX");
        int file = mkstemp(paths[i]);
        assert_true(write(file, submissions[i].text, strlen(submissions[i].text)) > 0);
        close(file);
    }
    size_t os_threads = os_thread_count();
    warm_up(vm);
    struct holdings before = holdings_of(vm);
    before.os_threads = os_threads;
    for (unsigned long seed = first_seed; seed < first_seed + rounds; seed++) {
        run_batch(vm, paths, seed);
        assert_all_comes_back(vm, before);
    }
    for (size_t i = 0; i < SUBMISSIONS; i++)
        unlink(paths[i]);
}

int main(int argc, char **argv) {
    if (getenv("TALLY_GC_STRESS") != NULL) {
        rounds = 1;
        actions = 60;
    }
    unsigned long *settings[] = {&first_seed, &rounds, &actions};
    for (int i = 1; i < argc && i <= 3; i++)
        *settings[i - 1] = strtoul(argv[i], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_arrive_intact_and_nothing_is_left),
        cmocka_unit_test(test_a_vm_can_be_closed_while_all_is_running),
        VM_TEST(test_a_batch_reports_in_order_and_can_be_cut_short),
    };
    return cmocka_run_group_tests(tests, warm_up_process, NULL);
}
