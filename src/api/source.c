/* source.c: gets a program's source ready to run, for trusted programs and guests alike. */
#include "api/api.h"

#include "io/io.h"
#include "io/port.h"

value api_open_file(tally_vm *vm, const char *path) {
    int error;
    value port = io_open_source(api_machine(vm), path, &error);
    if (is_failure(port) && error != 0)
        api_fail(vm, TALLY_UNREADABLE, "cannot read %.1000s: %s", path, strerror(error));
    else if (is_failure(port))
        api_no_memory(vm);
    return port;
}

value api_open_text(tally_vm *vm, const char *text, size_t bytes) {
    bytes = api_text_bytes(text, bytes);
    value buffer = object_new(api_heap(vm), TYPE_BYTEVECTOR, bytes);
    if (!is_failure(buffer))
        memcpy(as_bytevector(buffer)->bytes, text, bytes);
    value port = port_new_in_memory(api_machine(vm), PORT_INPUT | PORT_TEXTUAL, buffer);
    if (is_failure(port))
        api_no_memory(vm);
    return port;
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
    value port = api_open_file(vm, path);
    if (is_failure(port))
        return vm->error.status;
    ROOT(&machine->heap, port);
    tally_status status = run_source(vm, port, path, run, context);
    io_close_port(machine, port);
    return status;
}

tally_status api_run_text(tally_vm *vm, const char *name, const char *text, size_t bytes,
                          source_runner *run, void *context) {
    if (name == NULL || text == NULL)
        return api_fail(vm, TALLY_MISUSE, "a program's name and text must not be NULL");
    return run_source(vm, api_open_text(vm, text, bytes), name, run, context);
}
