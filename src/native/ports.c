/* ports.c: code for an ASCII character that a port's buffer has, or has room for. See
 * builtins/port_input.c and output_put. */
#include "io/port.h"
#include "native/select.h"

#define MOST_ASCII 0x7f
#define BYTES_OFFSET ((intptr_t)offsetof(struct bytevector, bytes) - TAG_OBJECT)
#define PORT_FIELD(reg, field) FIELD(reg, port, field, TAG_OBJECT)

/* Of a port that has a buffer of its own. */
static bool is_plain(value v, unsigned direction) {
    return is_port_with(v, direction | PORT_TEXTUAL | PORT_OPEN) && !is_port_with(v, PORT_WRAPPER);
}

static value current_port_parameter(const struct fragment *f, unsigned direction) {
    return vm_hook(f->vm,
                   direction == PORT_INPUT ? HOOK_CURRENT_INPUT_PORT : HOOK_CURRENT_OUTPUT_PORT);
}

/* These two are as port_argument, for the call in hand. */

static value port_sample(const struct fragment *f, size_t index, unsigned direction) {
    return index < call_count(f) ? call_argument(f, index).sample
                                 : parameter_value(f->vm, current_port_parameter(f, direction));
}

static enum reg load_plain(struct fragment *f, size_t index, unsigned direction) {
    unsigned flags = direction | PORT_TEXTUAL | PORT_OPEN;
    enum reg port = index < call_count(f)
                        ? operand_load(f, call_argument(f, index))
                        : load_built_in_parameter(f, current_port_parameter(f, direction));
    test_type(f, port, TYPE_PORT);
    exit_if(f, CC_NOT_EQUAL, EXIT_SLOW);
    x64(f->hot, X_MOV32, RAX, PORT_FIELD(port, flags));
    x64_with(f->hot, X_AND_I, in(RAX), flags | PORT_WRAPPER);
    x64_with(f->hot, X_CMP_I, in(RAX), flags);
    exit_if(f, CC_NOT_EQUAL, EXIT_GUESS);
    return port;
}

/* Consuming a lower one may end a line. */
static unsigned least_byte(bool consumes) {
    return consumes ? '\r' + 1 : 0;
}

value buffered_char(const struct fragment *f, bool consumes) {
    value port = port_sample(f, 0, PORT_INPUT);
    if (!is_plain(port, PORT_INPUT) || port_held_bytes(as_port(port)) == 0)
        return VALUE_FALSE;
    unsigned byte = port_bytes(as_port(port))[as_port(port)->start];
    return byte >= least_byte(consumes) && byte <= MOST_ASCII ? char_of(byte) : VALUE_FALSE;
}

void select_read_char(struct fragment *f, bool consumes) {
    struct assembler *a = f->hot;
    enum reg reg = load_plain(f, 0, PORT_INPUT);
    x64(a, X_MOV, RDX, PORT_FIELD(reg, start));
    x64(a, X_CMP, RDX, PORT_FIELD(reg, end));
    exit_if(f, CC_EQUAL, EXIT_GUESS);
    x64(a, X_MOV, RAX, PORT_FIELD(reg, buffer));
    x64(a, X_MOVZX8, RAX, at_index(RAX, RDX, 0, BYTES_OFFSET));
    x64_with(a, X_SUB_I, in(RAX), least_byte(consumes));
    x64_with(a, X_CMP_I, in(RAX), MOST_ASCII - least_byte(consumes));
    exit_if(f, CC_ABOVE, EXIT_GUESS);
    if (consumes) {
        x64_with(a, X_ADD_I, PORT_FIELD(reg, start), 1);
        x64_with(a, X_ADD_I, PORT_FIELD(reg, column), 1);
        x64_constant(a, RDX, false);
        x64(a, X_STORE8, RDX, PORT_FIELD(reg, after_return));
        x64(a, X_STORE8, RDX, PORT_FIELD(reg, may_have_mark));
    }
    x64_with(a, X_SHL_I, in(RAX), 8);
    x64(a, X_LEA, result(f, KIND_CHAR), at(RAX, (intptr_t)char_of(least_byte(consumes))));
}

bool has_room_for_char(const struct fragment *f) {
    value port = port_sample(f, 1, PORT_OUTPUT);
    return is_plain(port, PORT_OUTPUT) && as_port(port)->end + 1 < as_port(port)->room;
}

void select_write_char(struct fragment *f) {
    struct assembler *a = f->hot;
    enum reg reg = load_plain(f, 1, PORT_OUTPUT);
    load_small_char(f, call_argument(f, 0), MOST_ASCII);
    x64(a, X_MOV, RAX, PORT_FIELD(reg, end));
    x64_with(a, X_ADD_I, in(RAX), 1);
    x64(a, X_CMP, RAX, PORT_FIELD(reg, room));
    exit_if(f, CC_NOT_BELOW, EXIT_GUESS);
    x64(a, X_STORE, RAX, PORT_FIELD(reg, end));
    x64(a, X_ADD, RAX, PORT_FIELD(reg, buffer));
    x64(a, X_STORE8, RDX, at(RAX, BYTES_OFFSET - 1));
    x64_constant(a, RAX, true);
    x64_with(a, X_SUB_I, in(RDX), '\n');
    x64(a, X_CMOVE, RAX, in(RDX));
    x64(a, X_STORE8, RAX, PORT_FIELD(reg, is_mid_line));
    x64_constant(a, result(f, KIND_ANY), VALUE_VOID);
}
