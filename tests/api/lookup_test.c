/* Host names, with a resolver that answers only when it is told to.
 * .ci/run also runs this under ThreadSanitizer. */
#include "process.h"

#include <netdb.h>
#include <netinet/in.h>
#include <semaphore.h>

#define MOST_RESOLVER_THREADS 64
#define MOST_GUEST_THREADS 4

static sem_t asked, may_answer;

struct answer {
    struct addrinfo info;
    struct sockaddr_in address;
};

/* "quick" and "slow" are this machine, and there is no other name. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **answers) {
    (void)service, (void)hints;
    if (strcmp(name, "slow") == 0) {
        sem_post(&asked);
        sem_wait(&may_answer);
    } else if (strcmp(name, "quick") != 0) {
        return EAI_NONAME;
    }
    struct answer *answer = calloc(1, sizeof *answer);
    if (answer == NULL)
        return EAI_MEMORY;
    answer->address.sin_family = AF_INET;
    answer->address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    answer->info.ai_addr = (struct sockaddr *)&answer->address;
    answer->info.ai_addrlen = sizeof answer->address;
    *answers = &answer->info;
    return 0;
}

void freeaddrinfo(struct addrinfo *answers) {
    free(answers);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void repeat(int count, int (*operation)(sem_t *), sem_t *semaphore) {
    while (count-- > 0)
        operation(semaphore);
}

static void test_a_name_is_found_or_the_error_says_why(void **state) {
    tally_vm *vm = *state;
    assert_shows(vm, eval(vm, "(tcp-listener? (tcp-listen 0 1 #t \"quick\"))"), "#t");
    assert_none(vm, eval(vm, "(tcp-listen 0 1 #t \"absent\")"), TALLY_ERROR,
                gai_strerror(EAI_NONAME));
}

static void test_a_slow_lookup_holds_up_no_limit_no_other_lookup_and_no_closing(void **state) {
    (void)state;
    tally_vm *vm;
    assert_int_equal(tally_vm_open(NULL, &vm), TALLY_OK);
    assert_ok(vm, tally_eval(vm, "(thread (lambda () (tcp-listen 0 1 #t \"slow\")))", NULL));
    run_until_idle(vm);
    sem_wait(&asked);
    size_t threads = os_thread_count() - 1;
    assert_ok(vm, tally_eval(vm, "(tcp-listen 0 1 #t \"quick\")", NULL));
    assert_none(vm,
                eval(vm, "(sandbox-eval (make-sandbox 'time 0.2 'allow-net \"slow:0\")"
                         "              '(tcp-listen 0 1 #t \"slow\"))"),
                TALLY_ERROR, "time limit");
    tally_vm_close(vm);
    repeat(2, sem_post, &may_answer);
    assert_os_threads_at_most(threads);
    while (sem_trywait(&asked) == 0 || sem_trywait(&may_answer) == 0)
        continue;
}

static void test_abandoned_lookups_take_a_bounded_number_of_threads(void **state) {
    tally_vm *vm = *state;
    assert_ok(vm, tally_eval(vm,
                             "(define (look-up) (thread (lambda () (tcp-listen 0 1 #t \"slow\"))))"
                             "(define c (make-custodian))"
                             "(parameterize ((current-custodian c))"
                             "  (do ((n 0 (+ n 1))) ((= n 200)) (look-up)))",
                             NULL));
    run_until_idle(vm);
    repeat(MOST_RESOLVER_THREADS, sem_wait, &asked);
    assert_ok(vm, tally_eval(vm, "(custodian-shutdown-all c) (define last-one (look-up))", NULL));
    run_until_idle(vm);
    repeat(MOST_RESOLVER_THREADS + 1, sem_post, &may_answer);
    assert_ok(vm, tally_eval(vm, "(thread-wait last-one)", NULL));
    int further = 0;
    sem_getvalue(&asked, &further);
    assert_int_equal(further, 1);
}

static void test_a_guest_leaves_threads_for_its_neighbours(void **state) {
    tally_vm *vm = *state;
    size_t threads = os_thread_count();
    assert_ok(vm, tally_eval(vm,
                             "(define s (make-sandbox 'allow-net \"slow:0\"))"
                             "(sandbox-eval s '(define (look-up) (tcp-listen 0 1 #t \"slow\")))"
                             "(sandbox-eval s '(do ((n 0 (+ n 1))) ((= n 200))"
                             "  (parameterize ((current-custodian (make-custodian)))"
                             "    (sync/timeout 0.001 (thread look-up))"
                             "    (custodian-shutdown-all (current-custodian)))))",
                             NULL));
    assert_ok(
        vm,
        tally_eval(vm, "(sandbox-eval s '(do ((n 0 (+ n 1))) ((= n 9)) (thread look-up)))", NULL));
    run_until_idle(vm);
    repeat(MOST_GUEST_THREADS, sem_wait, &asked);
    assert_shows(vm,
                 eval(vm, "(sandbox-eval (make-sandbox 'allow-net \"quick:0\")"
                          "              '(tcp-listener? (tcp-listen 0 1 #t \"quick\")))"),
                 "#t");
    assert_int_not_equal(sem_trywait(&asked), 0);
    assert_ok(vm, tally_eval(vm, "(sandbox-kill s)", NULL));
    repeat(MOST_GUEST_THREADS, sem_post, &may_answer);
    assert_os_threads_at_most(threads);
}

int main(void) {
    sem_init(&asked, 0, 0);
    sem_init(&may_answer, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_slow_lookup_holds_up_no_limit_no_other_lookup_and_no_closing),
        VM_TEST(test_a_guest_leaves_threads_for_its_neighbours),
        VM_TEST(test_a_name_is_found_or_the_error_says_why),
        VM_TEST(test_abandoned_lookups_take_a_bounded_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
