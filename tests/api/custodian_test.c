/* Custodians, and the host's own memory. */
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#define HOARD "(do ((l '() (cons (make-bytevector 50000) l))) (#f l))"

static tally_value new_custodian(tally_vm *vm) {
    return tally_custodian(vm, tally_root_custodian(vm));
}

static tally_sandbox *open_under(tally_vm *vm, tally_value custodian) {
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.custodian = &custodian;
    return open_sandbox(vm, &options);
}

static void note_reason(void *noted, const char *reason) {
    *(const char **)noted = reason;
}

static void test_sandboxes_share_their_parents_limit(void **state) {
    tally_vm *vm = *state;
    tally_value tenant = new_custodian(vm);
    const char *reason = NULL, *unheard = NULL;
    assert_true(tally_custodian_limit(vm, tenant, TALLY_LIMIT_MEMORY, MIB, tenant));
    tally_sandbox *first = open_under(vm, tenant), *second = open_under(vm, tenant);
    tally_on_shutdown(vm, tenant, note_reason, (void *)&reason);
    assert_true(tally_release(vm, tally_on_shutdown(vm, tenant, note_reason, (void *)&unheard)));
    assert_none(vm, guest_eval(first, HOARD), TALLY_LIMIT, "memory limit of 1 MiB");
    assert_false(tally_sandbox_is_alive(second));
    assert_string_equal(reason, "memory-limit");
    assert_null(unheard);
    assert_string_equal(usage_of(vm, tenant).shutdown_reason, "memory-limit");
    assert_true(usage_of(vm, tenant).peak_bytes > MIB);
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.custodian = &tenant;
    assert_int_equal(tally_sandbox_open(vm, &options, &first), TALLY_LIMIT);
}

static void test_each_limit_stops_the_custodian_that_it_names(void **state) {
    tally_vm *vm = *state;
    const struct {
        tally_limit limit;
        uint64_t amount;
        const char *reason;
    } cases[] = {{TALLY_LIMIT_CPU, 20 * MILLISECOND, "cpu-limit"},
                 {TALLY_LIMIT_TIME, 20 * MILLISECOND, "time-limit"},
                 {TALLY_LIMIT_STEPS, 100000, "step-limit"},
                 {TALLY_LIMIT_OUTPUT, 3, "output-limit"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tally_value tenant = new_custodian(vm);
        tally_sandbox *sandbox = open_under(vm, tenant);
        tally_value spin = guest_eval(sandbox, "(lambda () (display 1234) (let f () (f)))");
        assert_true(tally_custodian_limit(vm, tenant, cases[i].limit, cases[i].amount, tenant));
        assert_int_equal(tally_sandbox_call(sandbox, spin, NULL, 0, NULL), TALLY_LIMIT);
        assert_int_equal(tally_error_limit(tally_last_error(vm)), cases[i].limit);
        assert_string_equal(usage_of(vm, tenant).shutdown_reason, cases[i].reason);
    }
}

static void test_a_requirement_sacrifices_another_custodian(void **state) {
    tally_vm *vm = *state;
    tally_value tenant = new_custodian(vm);
    tally_sandbox *sandbox = open_under(vm, tenant);
    tally_value guest = tally_sandbox_custodian(sandbox);
    assert_true(tally_custodian_limit(vm, tenant, TALLY_LIMIT_MEMORY, 4 * MIB, tenant));
    assert_true(tally_custodian_require(vm, tenant, 3 * MIB, guest));
    assert_none(vm, guest_eval(sandbox, HOARD), TALLY_LIMIT, "to keep 3 MiB");
    assert_null(usage_of(vm, tenant).shutdown_reason);
}

static void note_first_row(void *first, const char *type, uint64_t count, uint64_t bytes) {
    if (*(const char **)first == NULL && count >= 1 && bytes >= 300000)
        *(const char **)first = type;
}

static void test_usage_and_a_census_explain_a_charge(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value guest = tally_sandbox_custodian(sandbox);
    guest_eval(sandbox, "(define kept (make-bytevector 300000)) (display 12)");
    const char *first = NULL;
    assert_true(tally_custodian_census(vm, guest, note_first_row, (void *)&first));
    assert_string_equal(first, "bytevector");
    tally_usage usage = usage_of(vm, guest);
    assert_in_range(usage.charged_bytes, 300000, 340000);
    assert_true(usage.allocated_bytes > 300000 && usage.steps > 0 && usage.cpu_nanoseconds > 0);
    assert_int_equal(usage.output_bytes, 2);
}

HOST_FUNCTION(open_resource) {
    tally_value resource = tally_resource(vm, tally_calling_custodian(vm), count_call, data);
    return tally_is_none(resource) ? resource : tally_void(vm);
}

static void test_a_resource_is_closed_once_and_counts_as_a_handle(void **state) {
    tally_vm *vm = *state;
    int closes = 0;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value guest = tally_sandbox_custodian(sandbox);
    assert_true(tally_custodian_limit_handles(vm, guest, 2));
    tally_value early = tally_resource(vm, guest, count_call, &closes);
    give(vm, sandbox, "open", open_resource, &closes);
    assert_none(vm, guest_eval(sandbox, "(open) (open)"), TALLY_ERROR, "open: the limit");
    assert_true(tally_release(vm, early));
    assert_int_equal(closes, 1);
    assert_ok(vm, tally_sandbox_eval(sandbox, "(open)", NULL));
    tally_sandbox_close(sandbox);
    assert_int_equal(closes, 3);
    assert_none(vm, tally_resource(vm, guest, count_call, &closes), TALLY_STOPPED, "shut down");
    tally_resource(vm, tally_calling_custodian(vm), count_call, &closes);
    tally_vm_close(vm);
    *state = NULL;
    assert_int_equal(closes, 4);
}

struct meddler {
    tally_vm *vm;
    tally_value kept;
};

static void meddle(void *data) {
    struct meddler *meddler = data;
    tally_vm *vm = meddler->vm;
    assert_true(tally_is_none(tally_string(vm, "x", 1)));
    assert_int_equal(tally_type_of(vm, meddler->kept), TALLY_TYPE_NONE);
    assert_int_equal(tally_eval(vm, "1", NULL), TALLY_MISUSE);
    assert_int_equal(tally_run_text(vm, "callback", "1", 1), TALLY_MISUSE);
    assert_false(tally_collect(vm));
    tally_vm_close(vm);
    assert_true(tally_release(vm, meddler->kept));
    meddler->kept = tally_none();
}

static void test_a_restricted_callback_can_release_and_do_no_more(void **state) {
    static const tally_foreign_type meddling = TALLY_FOREIGN_TYPE("meddler", meddle);
    tally_vm *vm = *state;
    struct meddler at_shutdown = {vm, tally_keep(vm, tally_void(vm))};
    struct meddler at_collection = {vm, tally_keep(vm, tally_list(vm, &at_shutdown.kept, 1))};
    tally_value custodian = new_custodian(vm);
    tally_resource(vm, custodian, meddle, &at_shutdown);
    tally_scope scope = tally_scope_open(vm);
    tally_foreign(vm, &meddling, &at_collection, 0);
    tally_scope_close(vm, scope);
    tally_custodian_shut_down(vm, custodian);
    tally_collect(vm);
    assert_true(tally_is_none(at_shutdown.kept) && tally_is_none(at_collection.kept));
    assert_null(tally_last_error(vm));
}

static void test_a_sandbox_that_ended_between_calls_says_why(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, MIB, TALLY_UNLIMITED);
    assert_ok(vm, tally_sandbox_define(sandbox, "large", eval(vm, "(make-bytevector 2000000)")));
    assert_true(tally_collect(vm));
    assert_status(vm, tally_sandbox_eval(sandbox, "1", NULL), TALLY_STOPPED, "memory-limit");
}

static void test_wrong_limits_are_refused(void **state) {
    tally_vm *vm = *state, *unaccounted;
    tally_value c = new_custodian(vm), other = new_custodian(vm), one = tally_integer(vm, 1);
    assert_fails(vm, !tally_custodian_limit(vm, c, TALLY_LIMIT_NONE, 1, c), TALLY_MISUSE,
                 "no such");
    assert_fails(vm, !tally_custodian_limit(vm, c, TALLY_LIMIT_TIME, 1, other), TALLY_MISUSE, "no");
    assert_fails(vm, !tally_custodian_limit(vm, c, TALLY_LIMIT_CPU, 1, one), TALLY_ERROR, "custod");
    assert_fails(vm, !tally_custodian_usage(vm, c, &(tally_usage){0}), TALLY_MISUSE, "TALLY_USAGE");
    assert_fails(vm, !tally_custodian_census(vm, c, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_on_shutdown(vm, c, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_resource(vm, c, NULL, NULL), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_custodian(vm, one), TALLY_ERROR, "expected a custodian");
    assert_false(tally_custodian_limit_handles(vm, one, 1) || tally_custodian_shut_down(vm, one) ||
                 tally_custodian_require(vm, one, 1, c) || tally_collect(NULL));
    assert_true(tally_is_none(tally_root_custodian(NULL)) &&
                tally_is_none(tally_calling_custodian(NULL)) &&
                tally_is_none(tally_sandbox_custodian(NULL)));
    tally_vm_options options = TALLY_VM_OPTIONS;
    options.accounting = TALLY_ACCOUNTING_OFF;
    assert_int_equal(tally_vm_open(&options, &unaccounted), TALLY_OK);
    c = new_custodian(unaccounted);
    assert_fails(unaccounted, !tally_custodian_limit(unaccounted, c, TALLY_LIMIT_MEMORY, 1, c),
                 TALLY_MISUSE, "accounting is off");
    tally_vm_close(unaccounted);
}

static const tally_foreign_type image_type = TALLY_FOREIGN_TYPE("image", count_call);
static const tally_foreign_type sound_type = TALLY_FOREIGN_TYPE("sound", NULL);

static void test_a_foreign_object_has_a_type_and_is_finalized_once(void **state) {
    tally_vm *vm = *state;
    int dropped = 0, kept = 0;
    tally_value image = tally_foreign(vm, &image_type, &kept, 0);
    tally_scope scope = tally_scope_open(vm);
    tally_foreign(vm, &image_type, &dropped, 0);
    tally_scope_close(vm, scope);
    tally_collect(vm);
    assert_true(dropped == 1 && kept == 0);
    assert_int_equal(tally_type_of(vm, image), TALLY_TYPE_FOREIGN);
    assert_ptr_equal(tally_get_foreign(vm, image, &image_type), &kept);
    assert_fails(vm, !tally_get_foreign(vm, image, &sound_type), TALLY_ERROR,
                 "expected a sound, but got an image");
    assert_fails(vm, !tally_get_foreign(vm, image, NULL), TALLY_MISUSE, "TALLY_FOREIGN_TYPE");
    assert_none(vm, tally_foreign(vm, &image_type, NULL, 0), TALLY_MISUSE, "NULL");
    assert_none(vm, tally_foreign(vm, &image_type, &dropped, SIZE_MAX), TALLY_NO_MEMORY, "memory");
    assert_fails(vm, !tally_resize_foreign(vm, tally_void(vm), 1), TALLY_ERROR, "foreign");
    tally_vm_close(vm);
    *state = NULL;
    assert_true(dropped == 1 && kept == 1);
}

HOST_FUNCTION(new_image) {
    return tally_foreign(vm, &image_type, data, 100 * KIB);
}

static void test_a_declared_size_is_charged_to_whoever_keeps_it(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_limited(vm, 2 * MIB, TALLY_UNLIMITED);
    tally_value guest = tally_sandbox_custodian(sandbox);
    int finalized = 0;
    give(vm, sandbox, "image", new_image, &finalized);
    assert_ok(vm, tally_sandbox_eval(sandbox, "(do ((i 0 (+ i 1))) ((= i 200)) (image))", NULL));
    assert_true(finalized > 150);
    tally_value one = guest_eval(sandbox, "(define one (image)) one");
    assert_in_range(charge_of(vm, guest), 100 * KIB, 140 * KIB);
    assert_true(tally_resize_foreign(vm, one, MIB));
    assert_in_range(charge_of(vm, guest), MIB, MIB + 40 * KIB);
    assert_true(tally_resize_foreign(vm, one, 0));
    assert_true(charge_of(vm, guest) < 40 * KIB);
    assert_none(vm, guest_eval(sandbox, "(do ((l '() (cons (image) l))) (#f l))"), TALLY_LIMIT,
                "memory limit");
    assert_true(usage_of(vm, guest).peak_bytes < 2 * MIB + 400 * KIB);
    tally_vm_close(vm);
    *state = NULL;
}

static void check_last_byte(void *byte) {
    assert_int_equal(*(char *)byte, 7);
}

static void test_an_arena_is_charged_and_freed_by_the_piece_or_whole(void **state) {
    tally_vm *vm = *state;
    tally_value custodian = new_custodian(vm), piece;
    char *first = tally_arena_allocate(vm, custodian, 300000, &piece);
    char *second = tally_arena_allocate(vm, custodian, 2 * MIB, NULL);
    assert_true(first[299999] == 0 && (uintptr_t)second % _Alignof(max_align_t) == 0);
    second[MIB] = 7;
    tally_resource(vm, custodian, check_last_byte, &second[MIB]);
    assert_in_range(charge_of(vm, custodian), 2 * MIB + 300000, 2 * MIB + 310000);
    assert_true(tally_release(vm, piece));
    assert_fails(vm, !tally_release(vm, piece), TALLY_MISUSE, "stale");
    assert_in_range(charge_of(vm, custodian), 2 * MIB, 2 * MIB + 10000);
    tally_custodian_shut_down(vm, custodian);
    assert_true(charge_of(vm, tally_root_custodian(vm)) < 200000);
    assert_fails(vm, !tally_arena_allocate(vm, custodian, 1, &piece), TALLY_STOPPED, "shut down");
}

static void test_an_arena_keeps_to_its_custodians_limit(void **state) {
    tally_vm *vm = *state;
    tally_value custodian = new_custodian(vm);
    tally_custodian_limit(vm, custodian, TALLY_LIMIT_MEMORY, MIB, custodian);
    assert_fails(vm, !tally_arena_allocate(vm, custodian, 2 * MIB, NULL), TALLY_NO_MEMORY, "mem");
    assert_fails(vm, !tally_arena_allocate(vm, custodian, SIZE_MAX, NULL), TALLY_NO_MEMORY, "mem");
    int pieces = 0;
    while (pieces < 100 && tally_arena_allocate(vm, custodian, 64 * KIB, NULL) != NULL)
        pieces++;
    assert_fails(vm, pieces >= 15 && pieces <= 20, TALLY_LIMIT, "memory limit");
}

static void test_a_buffer_is_shared_with_no_copy(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value buffer, constant;
    unsigned char *bytes = tally_buffer(vm, 4, 0, &buffer);
    memset(tally_buffer(vm, 2, TALLY_BUFFER_READ_ONLY | TALLY_BUFFER_UNFILLED, &constant), 5, 2);
    tally_sandbox_define(sandbox, "b", buffer);
    tally_sandbox_define(sandbox, "c", constant);
    bytes[0] = 1;
    assert_shows(vm, guest_eval(sandbox, "(bytevector-copy! b 2 c) b"), "#u8(1 0 5 5)");
    assert_int_equal(bytes[3], 5);
    assert_none(vm, guest_eval(sandbox, "(bytevector-u8-set! c 0 0)"), TALLY_ERROR, "immutable");
    assert_true(tally_release(vm, buffer) && tally_release(vm, constant));
    assert_fails(vm, !tally_release(vm, buffer), TALLY_MISUSE, "stale");
    assert_fails(vm, !tally_buffer(vm, 1, 4, &buffer), TALLY_MISUSE, "flags");
    assert_fails(vm, !tally_buffer(vm, 1, 0, NULL), TALLY_MISUSE, "handle");
    assert_fails(vm, !tally_buffer(vm, SIZE_MAX, 0, &buffer), TALLY_NO_MEMORY, "memory");
    assert_false(tally_set_quarantine(NULL, 1));
}

static void test_a_freed_buffer_is_not_reused_while_a_guest_keeps_it(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value guest = tally_sandbox_custodian(sandbox), buffer;
    const void *freed = tally_buffer(vm, 100000, 0, &buffer);
    tally_sandbox_define(sandbox, "b", buffer);
    tally_release(vm, buffer);
    for (int i = 0; i < 50; i++) {
        assert_ptr_not_equal(tally_buffer(vm, 100000, 0, &buffer), freed);
        tally_release(vm, buffer);
    }
    assert_none(vm, guest_eval(sandbox, "(bytevector-u8-ref b 0)"), TALLY_ERROR, "index");
    assert_none(vm, guest_eval(sandbox, "(bytevector-u8-set! b 0 0)"), TALLY_ERROR, "set!");
    assert_none(vm, guest_eval(sandbox, "(bytevector-copy b 0 9)"), TALLY_ERROR, "copy");
    assert_true(charge_of(vm, guest) > 100000);
    guest_eval(sandbox, "(set! b #f)");
    assert_true(charge_of(vm, guest) < 50000);
}

static void churn_buffers(tally_vm *vm, const void *forbidden) {
    for (int i = 0; i < 20; i++) {
        tally_value buffer;
        assert_ptr_not_equal(tally_buffer(vm, 100000, 0, &buffer), forbidden);
        tally_release(vm, buffer);
    }
}

/* The holder grows old while the buffer is in use, before or after it is given the buffer. */
static void test_an_old_reference_keeps_a_freed_buffer(void **state) {
    tally_vm *vm = *state;
    tally_sandbox *sandbox = open_sandbox(vm, NULL);
    tally_value guest = tally_sandbox_custodian(sandbox), buffer;
    guest_eval(sandbox, "(define holder (vector #f))");
    tally_value keep = guest_eval(sandbox, "(lambda (b) (vector-set! holder 0 b))");
    for (int ways = 0; ways < 8; ways++) {
        const void *freed = tally_buffer(vm, 100000, 0, &buffer);
        if (ways & 1)
            tally_collect(vm);
        assert_ok(vm, tally_sandbox_call(sandbox, keep, &buffer, 1, NULL));
        if (ways & 2)
            churn_buffers(vm, freed);
        if (ways & 4)
            assert_true(charge_of(vm, guest) > 100000);
        tally_release(vm, buffer);
        churn_buffers(vm, freed);
        assert_shows(vm, guest_eval(sandbox, "holder"), "#(#u8())");
    }
}

static void test_a_weak_box_has_a_buffer_until_it_is_collected(void **state) {
    tally_vm *vm = *state;
    tally_value buffer;
    eval(vm, "(define weak #f)");
    tally_value watch = eval(vm, "(lambda (b) (set! weak (make-weak-box b)))");
    const void *bytes = tally_buffer(vm, 2, 0, &buffer);
    assert_ok(vm, tally_call(vm, watch, &buffer, 1, NULL));
    churn_buffers(vm, bytes);
    tally_collect(vm);
    assert_shows(vm, eval(vm, "(bytevector-length (weak-box-value weak))"), "2");
    tally_release(vm, buffer);
    churn_buffers(vm, NULL);
    assert_shows(vm, eval(vm, "(and (member (weak-box-value weak) '(#f #u8())) #t)"), "#t");
    tally_collect(vm);
    assert_shows(vm, eval(vm, "(weak-box-value weak)"), "#f");
}

static void test_a_buffer_is_zeroed_when_it_takes_anothers_place(void **state) {
    tally_vm *vm = *state;
    static const char zeros[8 * KIB];
    for (size_t i = 0; i < 300; i++) {
        tally_value buffer;
        size_t size = sizeof zeros - i * 7 % 200;
        void *bytes = tally_buffer(vm, size, 0, &buffer);
        assert_memory_equal(bytes, zeros, size);
        memset(bytes, 0xff, size);
        tally_release(vm, buffer);
    }
}

static void test_the_root_pays_for_a_buffer_in_use(void **state) {
    tally_vm *vm = *state;
    tally_value root = eval(vm, "(current-custodian)"), buffer;
    tally_buffer(vm, 2 * MIB, 0, &buffer);
    assert_true(charge_of(vm, root) > 2 * MIB);
    tally_release(vm, buffer);
    assert_true(charge_of(vm, root) < 2 * MIB);
}

static void test_a_large_buffers_pages_go_back_at_once(void **state) {
    tally_vm *vm = *state;
    tally_value buffer;
    char *bytes = tally_buffer(vm, 4 * MIB, 0, &buffer);
    char *page = bytes + MIB - (uintptr_t)(bytes + MIB) % (size_t)sysconf(_SC_PAGESIZE);
    unsigned char is_resident = 0;
    memset(bytes, 1, 4 * MIB);
    tally_define(vm, "kept", buffer);
    assert_true(mincore(page, 1, &is_resident) == 0 && (is_resident & 1));
    tally_release(vm, buffer);
    assert_true(mincore(page, 1, &is_resident) == 0 && !(is_resident & 1));
}

static int64_t heap_after_churn(tally_vm *vm, unsigned percent) {
    tally_value memory_use = eval(vm, "current-memory-use"), buffer, result;
    int64_t most = 0, bytes = 0;
    tally_collect(vm);
    assert_true(tally_set_quarantine(vm, percent));
    for (int i = 0; i < 100; i++) {
        tally_buffer(vm, 64 * KIB, TALLY_BUFFER_UNFILLED, &buffer);
        tally_release(vm, buffer);
        tally_call(vm, memory_use, NULL, 0, &result);
        assert_true(tally_get_integer(vm, result, &bytes));
        most = bytes > most ? bytes : most;
    }
    return most;
}

static void test_the_quarantine_keeps_to_its_share_of_the_heap(void **state) {
    tally_vm *vm = *state;
    eval(vm, "(make-bytevector (* 8 1024 1024))");
    assert_true(heap_after_churn(vm, 10) < (int64_t)(9 * MIB + 256 * KIB));
    assert_true(heap_after_churn(vm, 50) < (int64_t)(12 * MIB + 512 * KIB));
}

static void test_a_sandbox_that_is_too_deep_says_so(void **state) {
    tally_vm *vm = *state;
    tally_value parent = tally_root_custodian(vm), last_but_one = parent;
    for (int depth = 0; depth < 1000; depth++)
        parent = tally_custodian(vm, last_but_one = parent);
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.custodian = &parent;
    tally_sandbox *sandbox;
    assert_status(vm, tally_sandbox_open(vm, &options, &sandbox), TALLY_MISUSE, "1000 deep");
    options.custodian = &last_but_one;
    sandbox = open_sandbox(vm, &options);
    assert_status(vm, tally_sandbox_eval(sandbox, "1", NULL), TALLY_ERROR, "1000 deep");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VM_TEST(test_sandboxes_share_their_parents_limit),
        VM_TEST(test_each_limit_stops_the_custodian_that_it_names),
        VM_TEST(test_a_requirement_sacrifices_another_custodian),
        VM_TEST(test_usage_and_a_census_explain_a_charge),
        VM_TEST(test_a_resource_is_closed_once_and_counts_as_a_handle),
        VM_TEST(test_a_restricted_callback_can_release_and_do_no_more),
        VM_TEST(test_a_sandbox_that_ended_between_calls_says_why),
        VM_TEST(test_wrong_limits_are_refused),
        VM_TEST(test_a_sandbox_that_is_too_deep_says_so),
        VM_TEST(test_a_foreign_object_has_a_type_and_is_finalized_once),
        VM_TEST(test_a_declared_size_is_charged_to_whoever_keeps_it),
        VM_TEST(test_an_arena_is_charged_and_freed_by_the_piece_or_whole),
        VM_TEST(test_an_arena_keeps_to_its_custodians_limit),
        VM_TEST(test_a_buffer_is_shared_with_no_copy),
        VM_TEST(test_a_freed_buffer_is_not_reused_while_a_guest_keeps_it),
        VM_TEST(test_an_old_reference_keeps_a_freed_buffer),
        VM_TEST(test_a_weak_box_has_a_buffer_until_it_is_collected),
        VM_TEST(test_a_buffer_is_zeroed_when_it_takes_anothers_place),
        VM_TEST(test_the_root_pays_for_a_buffer_in_use),
        VM_TEST(test_a_large_buffers_pages_go_back_at_once),
        VM_TEST(test_the_quarantine_keeps_to_its_share_of_the_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
