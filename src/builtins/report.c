/* report.c: the parts of an error report that are written in C. */
#include "io/excerpt.h"

PRIMITIVE(prim_source_origin, "%source-origin", ARITY(2, 2), CAP_NONE,
          "(%source-origin port may-copy?) What %source-excerpt needs of PORT's text, or #f.") {
    if (!is_port_with(args[0], PORT_INPUT) || !port_is_open(args[0]))
        return VALUE_FALSE;
    return excerpt_origin(vm, port_innermost(&vm->heap, args[0]), args[1] != VALUE_FALSE);
}

PRIMITIVE(prim_recent_source_origin, "%recent-source-origin", ARITY(2, 2), CAP_NONE,
          "(%recent-source-origin port line) The same for what PORT has given since LINE.") {
    if (!port_is_open(args[0]))
        return VALUE_FALSE;
    return excerpt_recent_origin(vm, port_innermost(&vm->heap, args[0]),
                                 (size_t)fixnum_value(args[1]));
}

PRIMITIVE(prim_source_excerpt, "%source-excerpt", ARITY(3, 3), CAP_NONE,
          "(%source-excerpt origin line column) That line with a caret under it, or #f.") {
    return excerpt_at(vm, args[0], (size_t)fixnum_value(args[1]), (size_t)fixnum_value(args[2]));
}

PRIMITIVE(prim_is_standard_port, "%standard-port?", ARITY(1, 1), CAP_NONE,
          "(%standard-port? port) Whether PORT is open, and leads to a standard stream.") {
    const struct port *port = as_port(port_innermost(&vm->heap, args[0]));
    return boolean_of(port_is_open(args[0]) && (port->flags & PORT_DESCRIPTOR) &&
                      port->half.descriptor->is_standard);
}

#define NAME_MOST_BYTES 48
#define MOST_EDITS 2

/* Capitals, and _ for -, are habits from other languages, and so cost nothing. */
static char plain(char c) {
    if (c == '_')
        return '-';
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* How many bytes must be added, dropped, changed or swapped with the next, to make A into B. */
static size_t edit_distance(const char *a, size_t a_bytes, const char *b, size_t b_bytes) {
    uint8_t costs[NAME_MOST_BYTES + 1][NAME_MOST_BYTES + 1];
    for (size_t i = 0; i <= a_bytes; i++) {
        for (size_t j = 0; j <= b_bytes; j++) {
            size_t cost = i + j;
            if (i > 0 && j > 0)
                cost = least(least(costs[i - 1][j], costs[i][j - 1]) + 1,
                             costs[i - 1][j - 1] + (size_t)(plain(a[i - 1]) != plain(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = least(cost, costs[i - 2][j - 2] + (size_t)1);
            costs[i][j] = (uint8_t)cost;
        }
    }
    return costs[a_bytes][b_bytes];
}

static size_t shared_start_bytes(const char *a, const char *b, size_t most) {
    size_t bytes = 0;
    while (bytes < most && a[bytes] == b[bytes])
        bytes++;
    return bytes;
}

PRIMITIVE(prim_name_distance, "%name-distance", ARITY(2, 2), CAP_NONE,
          "(%name-distance typed name) #f unless the symbol TYPED could be a slip for NAME; "
          "otherwise a number, which is less for a likelier one.") {
    size_t typed_bytes = object_length(args[0]);
    size_t name_bytes = object_length(args[1]);
    size_t allowed = least(typed_bytes / 3, MOST_EDITS);
    if (args[0] == args[1] || typed_bytes > NAME_MOST_BYTES || name_bytes > NAME_MOST_BYTES ||
        typed_bytes > name_bytes + allowed || name_bytes > typed_bytes + allowed)
        return VALUE_FALSE;
    vm_count_work(vm, typed_bytes * name_bytes);
    const char *typed = as_symbol(args[0])->name;
    const char *name = as_symbol(args[1])->name;
    size_t edits = edit_distance(typed, typed_bytes, name, name_bytes);
    if (edits > allowed)
        return VALUE_FALSE;
    size_t shared = shared_start_bytes(typed, name, least(typed_bytes, name_bytes));
    return fixnum_of((int64_t)((edits + 1) * NAME_MOST_BYTES - shared));
}
