/* A sandbox's limit holds however the host's C hands it values, and its peak is seen. */
#include "support.h"

#include <stdio.h>
#include <tally/custodian.h>
#include <tally/loop.h>
#include <tally/memory.h>

#define LIMIT (4 * MIB)
#define EVENT_BYTES (64 * KIB)
#define MOST_EVENTS 200

#define KEEPER "(let ((kept '())) (lambda (x) (set! kept (cons x kept)) #t))"

enum source { FRESH, OLD, BUFFER, FOREIGN, SOURCES };

struct trial {
    tally_vm *vm;
    tally_sandbox *sandbox;
    enum source source;
    size_t count;
    tally_value old_events, subject;
    tally_value buffers[MOST_EVENTS];
    tally_pending pending;
};

static const tally_foreign_type blob = TALLY_FOREIGN_TYPE("blob", NULL);

static tally_value next_event(struct trial *trial) {
    static char bytes[EVENT_BYTES];
    size_t index = trial->count++;
    assert_in_range(index, 0, MOST_EVENTS - 1);
    switch (trial->source) {
    case FRESH:
        return tally_bytevector(trial->vm, bytes, sizeof bytes);
    case OLD:
        return tally_item(trial->vm, trial->old_events, index);
    case BUFFER:
        tally_buffer(trial->vm, EVENT_BYTES, 0, &trial->buffers[index]);
        return trial->buffers[index];
    default:
        return tally_foreign(trial->vm, &blob, bytes, EVENT_BYTES);
    }
}

/* PREPARE is the guest's text for `subject`. PASS has it keep one event or more. */
static void try_source(enum source source, const char *prepare, void (*pass)(struct trial *)) {
    struct trial trial = {.source = source};
    assert_int_equal(tally_vm_open(NULL, &trial.vm), TALLY_OK);
    tally_vm *vm = trial.vm;
    eval(vm, "(define others (make-bytevector 200000000))");
    if (source == OLD)
        trial.old_events =
            eval(vm, "(vector-map (lambda (x) (make-list 4096 x)) (make-vector 200 0))");
    trial.sandbox = open_limited(vm, LIMIT, TALLY_UNLIMITED);
    trial.subject = guest_eval(trial.sandbox, prepare);
    assert_false(tally_is_none(trial.subject));
    assert_true(tally_collect(vm));
    while (tally_sandbox_is_alive(trial.sandbox)) {
        tally_scope scope = tally_scope_open(vm);
        pass(&trial);
        tally_scope_close(vm, scope);
    }
    assert_in_range(trial.count * EVENT_BYTES, LIMIT / 8 * 7, LIMIT / 8 * 9 + EVENT_BYTES);
    assert_status(vm, tally_sandbox_eval(trial.sandbox, "1", NULL), TALLY_STOPPED, "memory-limit");
    tally_vm_close(vm);
}

static void try_route(const char *prepare, void (*pass)(struct trial *)) {
    for (enum source source = FRESH; source < SOURCES; source++)
        try_source(source, prepare, pass);
}

static void pass_by_call(struct trial *trial) {
    tally_value event = next_event(trial);
    tally_sandbox_call(trial->sandbox, trial->subject, &event, 1, NULL);
}

static void test_arguments_of_calls(void **state) {
    (void)state;
    try_route(KEEPER, pass_by_call);
    try_route("(define kept '()) (lambda (x) (set! kept (cons x kept)))", pass_by_call);
}

static void pass_by_start(struct trial *trial) {
    tally_value event = next_event(trial);
    tally_sandbox_start(trial->sandbox, trial->subject, &event, 1, NULL, NULL);
    run_until_idle(trial->vm);
}

static void test_arguments_of_started_calls(void **state) {
    (void)state;
    try_route(KEEPER, pass_by_start);
}

/* It allocates nothing as it keeps them. */
#define HOARDER                          \
    "(let ((kept (make-vector 200 #f)))" \
    "  (lambda (next) (do ((i 0 (+ i 1))) (#f) (vector-set! kept i (next kept i)))))"

HOST_FUNCTION(return_event) {
    (void)vm;
    return next_event(data);
}

static void pass_by_result(struct trial *trial) {
    tally_value next = tally_procedure(trial->vm, "next", return_event, trial, 2, 2);
    assert_int_equal(tally_sandbox_call(trial->sandbox, trial->subject, &next, 1, NULL),
                     TALLY_LIMIT);
}

static void test_results_of_host_functions(void **state) {
    (void)state;
    try_route(HOARDER, pass_by_result);
}

HOST_FUNCTION(store_event) {
    struct trial *trial = data;
    size_t index = trial->count;
    tally_set_item(vm, args[0], index, next_event(trial));
    return tally_void(vm);
}

static void pass_by_callback_store(struct trial *trial) {
    tally_value fill = tally_procedure(trial->vm, "fill", store_event, trial, 1, 1);
    assert_int_equal(tally_sandbox_call(trial->sandbox, trial->subject, &fill, 1, NULL),
                     TALLY_LIMIT);
}

static void test_stores_by_host_functions(void **state) {
    (void)state;
    try_route("(lambda (fill) (let ((kept (make-vector 200 #f))) (do () (#f) (fill kept))))",
              pass_by_callback_store);
}

HOST_FUNCTION(suspend) {
    return tally_suspend(vm, NULL, NULL, &((struct trial *)data)->pending);
}

static void pass_by_resume(struct trial *trial) {
    if (tally_is_none(trial->pending.call)) {
        tally_value next = tally_procedure(trial->vm, "next", suspend, trial, 2, 2);
        assert_ok(trial->vm,
                  tally_sandbox_start(trial->sandbox, trial->subject, &next, 1, NULL, NULL));
    } else {
        assert_ok(trial->vm, tally_resume(trial->vm, trial->pending, next_event(trial)));
    }
    run_until_idle(trial->vm);
}

static void test_values_that_resume_a_call(void **state) {
    (void)state;
    try_route(HOARDER, pass_by_resume);
}

static void pass_by_definition(struct trial *trial) {
    char name[32];
    snprintf(name, sizeof name, "event-%zu", trial->count);
    tally_sandbox_define(trial->sandbox, name, next_event(trial));
}

static void pass_by_library(struct trial *trial) {
    char name[32];
    snprintf(name, sizeof name, "(events %zu)", trial->count);
    tally_sandbox_define_library(trial->sandbox, name, &(tally_export){"event", next_event(trial)},
                                 1);
}

static void test_definitions_and_libraries(void **state) {
    (void)state;
    try_route("0", pass_by_definition);
    try_route("0", pass_by_library);
}

static void pass_by_vector(struct trial *trial) {
    size_t index = trial->count;
    tally_set_item(trial->vm, trial->subject, index, next_event(trial));
}

static void pass_by_table(struct trial *trial) {
    tally_value table, key = tally_integer(trial->vm, (int64_t)trial->count);
    if (tally_sandbox_lookup(trial->sandbox, "table", &table) == TALLY_OK)
        tally_table_set(trial->vm, table, key, next_event(trial));
}

static void test_containers_that_the_host_fills(void **state) {
    (void)state;
    try_route("(define slots (make-vector 200 #f)) slots", pass_by_vector);
    try_route("(define table (make-hash-table)) 0", pass_by_table);
}

static void test_a_foreign_object_that_grows(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, LIMIT, TALLY_UNLIMITED);
    eval(vm, "(define others (make-bytevector 200000000))");
    tally_value object = tally_foreign(vm, &blob, vm, 0);
    assert_ok(vm, tally_sandbox_define(sandbox, "object", object));
    assert_true(tally_collect(vm));
    size_t bytes = 0;
    while (bytes < 2 * LIMIT && tally_sandbox_eval(sandbox, "1", NULL) == TALLY_OK)
        assert_true(tally_resize_foreign(vm, object, bytes += EVENT_BYTES));
    assert_in_range(bytes, LIMIT / 8 * 7, LIMIT / 8 * 9 + EVENT_BYTES);
}

static void test_the_report_has_a_peak_that_did_not_last(void **state) {
    tally_vm *vm = *state;
    for (size_t bytes = 300 * KIB; bytes < 30 * MIB; bytes *= 3) {
        tally_sandbox *sandbox = open_sandbox(vm, NULL);
        tally_value hold = guest_eval(sandbox, "(lambda (n) (length (make-list n 0)))");
        tally_value pairs = tally_integer(vm, (int64_t)bytes / 16);
        assert_ok(vm, tally_sandbox_call(sandbox, hold, &pairs, 1, NULL));
        tally_report report = TALLY_REPORT;
        assert_true(tally_sandbox_report(sandbox, &report));
        assert_in_range(report.peak_bytes, bytes / 2, bytes + 64 * KIB);
        tally_sandbox_close(sandbox);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arguments_of_calls),
        cmocka_unit_test(test_arguments_of_started_calls),
        cmocka_unit_test(test_results_of_host_functions),
        cmocka_unit_test(test_stores_by_host_functions),
        cmocka_unit_test(test_values_that_resume_a_call),
        cmocka_unit_test(test_definitions_and_libraries),
        cmocka_unit_test(test_containers_that_the_host_fills),
        VM_TEST(test_a_foreign_object_that_grows),
        VM_TEST(test_the_report_has_a_peak_that_did_not_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
