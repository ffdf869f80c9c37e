#include "signals.h"

#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define MOST_SECONDS_TO_FINISH 10

static atomic_int caught, seconds_passed;
static tally_vm *_Atomic interrupted_vm;

int signals_caught(void) {
    return caught;
}

void signals_obey(void) {
    if (caught == 0)
        return;
    signal(caught, SIG_DFL);
    raise(caught);
    _exit(EXIT_STATUS_SIGNAL + caught); /* a container's first process survives that */
}

static void discard_if_stalled(int stream) {
    if (poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, 0) != 0)
        return;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere >= 0) {
        dup2(nowhere, stream);
        close(nowhere);
    }
}

static void on_second(int number) {
    (void)number;
    int saved_errno = errno;
    if (++seconds_passed == MOST_SECONDS_TO_FINISH)
        signals_obey();
    discard_if_stalled(STDOUT_FILENO);
    discard_if_stalled(STDERR_FILENO);
    alarm(1);
    errno = saved_errno;
}

/* timeout(1) sends its signal twice, so only a later one is taken for impatience. */
static void on_signal(int number) {
    if (!atomic_compare_exchange_strong(&caught, &(int){0}, number)) {
        if (seconds_passed > 0)
            signals_obey();
        return;
    }
    signal(SIGTTOU, SIG_IGN); /* a job in the background must not stop to restore the terminal */
    /* Without SA_RESTART, so that it ends a wait to open a FIFO. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_second}, NULL);
    alarm(1);
    tally_interrupt(interrupted_vm);
}

void signals_catch(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

void signals_interrupt(tally_vm *vm) {
    interrupted_vm = vm;
    if (caught != 0)
        tally_interrupt(vm);
}
