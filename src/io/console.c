#include "io/console.h"

#include "io/output.h"
#include "io/state.h"

#include <unistd.h>

void console_attach(struct vm *vm, struct console *console) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        console->is_terminal[stream] = console->has_editor && isatty(stream);
    vm->io->console = console;
}

void console_detach(struct vm *vm) {
    console_cancel_entry(vm);
    console_finish_line(vm);
    vm->io->console = NULL;
}

void console_note_output(struct vm *vm, int stream, const uint8_t *bytes, size_t count) {
    NO_COLLECTION(&vm->heap);
    struct console *console = vm->io->console;
    if (console == NULL || !console->is_terminal[stream])
        return;
    if (console->has_entry && !console->is_hidden) {
        console->is_hidden = true;
        console->host->show_entry(console, false);
    }
    console->unfinished_stream = bytes[count - 1] == '\n' ? 0 : stream;
}

void console_finish_line(struct vm *vm) {
    NO_COLLECTION(&vm->heap);
    struct console *console = vm->io->console;
    if (console == NULL || !console->has_editor)
        return;
    for (int stream = STDERR_FILENO; stream >= STDOUT_FILENO; stream--)
        if (vm->io->standard[stream] != NULL && console->is_terminal[stream])
            output_deliver_blocking(vm, vm->io->standard[stream]);
    if (console->unfinished_stream != 0 && write(console->unfinished_stream, "\n", 1) == 1)
        console->unfinished_stream = 0;
}

void console_reveal(struct vm *vm) {
    NO_COLLECTION(&vm->heap);
    struct console *console = vm->io->console;
    if (console == NULL || !console->is_hidden)
        return;
    console_finish_line(vm);
    console->is_hidden = false;
    console->host->show_entry(console, true);
}

void console_cancel_entry(struct vm *vm) {
    NO_COLLECTION(&vm->heap);
    struct console *console = vm->io->console;
    if (console == NULL || !console->has_entry)
        return;
    console_reveal(vm);
    console->has_entry = false;
    console->host->cancel_entry(console);
}
