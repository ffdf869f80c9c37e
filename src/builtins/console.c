/* console.c: how the REPL reaches the host's editor. Only scheme/repl/ calls these, and but for
 * %finish-line, only while a console is attached. */
#include "io/console.h"

#include "io/port.h"
#include "io/state.h"
#include "sandbox/profile.h"

#include <sys/ioctl.h>
#include <unistd.h>

PRIMITIVE(prim_start_entry, "%start-entry", ARITY(2, 2), CAP_NONE,
          "(%start-entry prompt names) Starts an entry that completes the vector of symbols "
          "NAMES, or if that is #f, a display that waits for a key.") {
    struct console *console = vm->io->console;
    console_finish_line(vm);
    console_reveal(vm);
    value result = console->host->start_entry(console, args[0], args[1]);
    console->has_entry |= !is_failure(result);
    return result;
}

PRIMITIVE(prim_continue_entry, "%continue-entry", ARITY(1, 1), CAP_NONE,
          "(%continue-entry standard-input) The entry's text, the end-of-file object, or #f if it "
          "is unfinished. Does not block.") {
    struct console *console = vm->io->console;
    struct port *input = as_port(args[0]);
    /* What a program left unread of a line, or the end of file that it met, is not the editor's. */
    input->start = input->end;
    input->at_end = false;
    if (!port_is_open(args[0]) || !descriptor_is_ready(input->half.descriptor, DIRECTION_IN))
        return VALUE_FALSE;
    console_reveal(vm);
    value result = console->host->continue_entry(console);
    console->has_entry = result == VALUE_FALSE;
    return result;
}

PRIMITIVE(prim_cancel_entry, "%cancel-entry", ARITY(0, 0), CAP_NONE,
          "(%cancel-entry) Abandons the entry, if there is one.") {
    console_cancel_entry(vm);
    return VALUE_VOID;
}

PRIMITIVE(prim_finish_line, "%finish-line", ARITY(0, 0), CAP_NONE,
          "(%finish-line) Leaves the REPL's terminal, if there is one, at the start of a line.") {
    console_finish_line(vm);
    return VALUE_VOID;
}

PRIMITIVE(
    prim_parse_limits, "%parse-limits", ARITY(1, 1), CAP_NONE,
    "(%parse-limits words) For a vector of strings: a pair of how many are flags, and the "
    "keys and values that they give make-sandbox. #f if they are wrong, which has been said.") {
    return vm->io->console->host->parse_limits(vm->io->console, args[0]);
}

PRIMITIVE(prim_start_profile, "%start-profile!", ARITY(1, 1), CAP_NONE,
          "(%start-profile! custodian) Starts sampling its family; #f if a profile is under way.") {
    if (profile_is_running(vm))
        return VALUE_FALSE;
    vm->io->console->has_profile = profile_start(vm, as_custodian(args[0]));
    return vm->io->console->has_profile ? VALUE_TRUE : VALUE_FAILURE;
}

PRIMITIVE(prim_stop_profile, "%stop-profile!", ARITY(1, 1), CAP_NONE,
          "(%stop-profile! path) Its folded stacks, which also go to PATH unless that is #f; or #f "
          "if the REPL has started none. It goes on if PATH cannot be opened.") {
    return vm->io->console->host->stop_profile(vm->io->console, args[0]);
}

PRIMITIVE(prim_terminal_size, "%terminal-size", ARITY(0, 0), CAP_NONE,
          "(%terminal-size) A pair of its rows and columns.") {
    struct winsize size;
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    return pair_new(&vm->heap, fixnum_of(size.ws_row), fixnum_of(size.ws_col));
}
