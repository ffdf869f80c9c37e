/* port.c: ports whose other end is the host. */
#include "api/api.h"

#include "io/port.h"

struct host_relay {
    struct relay relay;
    void (*write)(void *data, const char *start, size_t bytes);
    void *data;
};

static void pass_on(struct vm *machine, const struct relay *relay, const void *bytes, size_t count,
                    bool is_guests) {
    (void)is_guests;
    const struct host_relay *host = (const struct host_relay *)relay;
    tally_vm *vm = api_of(machine);
    vm->restricted_calls++;
    if (count != 0)
        host->write(host->data, bytes, count);
    vm->restricted_calls--;
}

tally_value tally_output_port(tally_vm *vm,
                              void (*write)(void *data, const char *start, size_t bytes),
                              void *data) {
    CLAIM(vm);
    if (!api_is_usable(vm))
        return tally_none();
    if (write == NULL)
        return api_misuse(vm, "the function is NULL");
    struct host_relay host = {{pass_on}, write, data};
    return api_give(vm, port_new_relay(api_machine(vm), &host.relay, sizeof host));
}

tally_value tally_input_port(tally_vm *vm, const void *start, size_t bytes) {
    CLAIM(vm);
    tally_value buffer = tally_bytevector(vm, start, bytes);
    if (tally_is_none(buffer))
        return buffer;
    value port = port_new_in_memory(api_machine(vm), PORT_INPUT | PORT_TEXTUAL | PORT_BINARY,
                                    api_take(vm, buffer));
    handles_pop_to(api_heap(vm), &vm->handles, buffer.index);
    return api_give(vm, port);
}

bool tally_redirect(tally_vm *vm, int stream, tally_value port) {
    CLAIM(vm);
    static const enum hook parameters[] = {HOOK_CURRENT_INPUT_PORT, HOOK_CURRENT_OUTPUT_PORT,
                                           HOOK_CURRENT_ERROR_PORT};
    value v = api_take(vm, port);
    if (!is_port_with(v, stream == 0 ? PORT_INPUT : PORT_OUTPUT))
        return api_wrong_type(vm, stream == 0 ? "an input port" : "an output port", v);
    if ((size_t)stream >= COUNT_OF(parameters))
        api_misuse(vm, "the stream must be 0, 1 or 2");
    else if (runtime_is_alive(&vm->runtime) && runtime_bind(&vm->runtime, parameters[stream], v))
        return true;
    else
        api_refused(vm);
    return false;
}
