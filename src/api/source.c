/* source.c: gets a program's source ready to run, for trusted programs and guests alike. */
#include "api/api.h"

#include "io/io.h"
#include "io/port.h"

static tally_status refuse_path(tally_vm *vm, const char *path, int error) {
    return api_fail(vm, TALLY_UNREADABLE, "cannot read %.1000s: %s", path, strerror(error));
}

/* SOURCE may be VALUE_FAILURE. */
static tally_status run_source(tally_vm *vm, value source, const char *name, source_runner *run,
                               void *context) {
    if (is_failure(source))
        return api_no_memory(vm);
    value name_string;
    {
        ROOT(api_heap(vm), source);
        name_string = string_from_c(api_heap(vm), name);
    }
    return api_deliver_output(vm, run(context, source, name_string));
}

tally_status api_run_file(tally_vm *vm, const char *path, source_runner *run, void *context) {
    struct vm *machine = &vm->runtime.vm;
    if (path == NULL)
        return run_source(vm, io_standard_port(machine, 0), "<stdin>", run, context);
    int error;
    value port = io_open_source(machine, path, &error);
    if (is_failure(port))
        return error != 0 ? refuse_path(vm, path, error) : api_no_memory(vm);
    ROOT(&machine->heap, port);
    tally_status status = run_source(vm, port, path, run, context);
    io_close_port(machine, port);
    return status;
}

tally_status api_run_text(tally_vm *vm, const char *name, const char *text, size_t bytes,
                          source_runner *run, void *context) {
    if (name == NULL || text == NULL)
        return api_fail(vm, TALLY_MISUSE, "a program's name and text must not be NULL");
    bytes = api_text_bytes(text, bytes);
    value buffer = object_new(api_heap(vm), TYPE_BYTEVECTOR, bytes);
    if (!is_failure(buffer))
        memcpy(as_bytevector(buffer)->bytes, text, bytes);
    value port = port_new_in_memory(api_machine(vm), PORT_INPUT | PORT_TEXTUAL, buffer);
    return run_source(vm, port, name, run, context);
}
