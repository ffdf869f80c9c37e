#include "repl.h"

#include "../signals.h"
#include "editor.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define DEFAULT_HEAP_LIMIT_BYTES (UINT64_C(512) << 20)

/* For the signal handlers. */
static struct {
    tally_vm *vm;
    struct termios modes;
    int screen;
    bool takes_escapes;
} terminal;

static void on_interrupt(int number) {
    (void)number;
    tally_interrupt(terminal.vm);
}

/* The handler has been reset, so the signal ends the process once this returns. */
static void on_fatal_signal(int number) {
    static const char end_bracketed_paste[] = "\033[?2004l\r\n";
    if (tcgetpgrp(STDIN_FILENO) == getpgrp() || tcgetpgrp(STDIN_FILENO) < 0) {
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
        if (terminal.takes_escapes)
            (void)!write(terminal.screen, end_bracketed_paste, sizeof end_bracketed_paste - 1);
    }
    raise(number);
}

static void catch_fatal_signals(void) {
    static const int numbers[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE,  SIGUSR1,
                                  SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS, SIGPROF, SIGVTALRM};
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

static tally_status run_on_terminal(tally_vm *vm, tally_repl_options *options) {
    const char *kind = getenv("TERM");
    const char *no_color = getenv("NO_COLOR");
    terminal.vm = vm;
    terminal.screen = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO;
    terminal.takes_escapes = kind != NULL && strcmp(kind, "dumb") != 0 && isatty(terminal.screen);
    options->use_color = terminal.takes_escapes && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) &&
                         (no_color == NULL || *no_color == '\0');
    FILE *screen = terminal.screen == STDOUT_FILENO ? stdout : stderr;
    const char *failure = editor_open(screen, options);
    if (failure != NULL)
        fprintf(stderr, "tally: there will be no prompt or line editing: %s\n", failure);
    fprintf(screen, "Tally %s. Type ,help for the commands, and Ctrl-D to leave.\n",
            tally_version());
    fflush(screen);

    catch_fatal_signals();
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              &before);
    tally_status status = tally_interact(vm, options);
    sigaction(SIGINT, &before, NULL);
    return status;
}

static bool parse_limits(void *context, char ***words, tally_sandbox_options *limits) {
    const char ***room = context;
    free((void *)*room);
    return command_parse_limits(words, limits, room);
}

static bool should_leave(void *context) {
    (void)context;
    return signals_caught() != 0;
}

tally_status repl_run(const struct command *command, tally_vm *vm) {
    const char **room = NULL; /* of the latest command's grants */
    tally_repl_options options = TALLY_REPL_OPTIONS;
    options.context = (void *)&room;
    options.parse_limits = parse_limits;
    options.should_leave = should_leave;
    options.load_path = command->file;
    if (command->vm.heap_limit_bytes == 0)
        options.heap_limit_bytes = DEFAULT_HEAP_LIMIT_BYTES;
    tally_status status = tcgetattr(STDIN_FILENO, &terminal.modes) == 0
                              ? run_on_terminal(vm, &options)
                              : tally_interact(vm, &options);
    free((void *)room);
    return status;
}
