#include "object/object.h"

#define VALUE_TAIL .element_bytes = sizeof(value), .value_elements = true
#define BYTE_TAIL .element_bytes = 1

const struct layout object_layouts[TYPE_COUNT] = {
    [TYPE_PAIR] = {"pair", .tag = TAG_PAIR},
    [TYPE_LITERAL_PAIR] = {"pair", .tag = TAG_LITERAL_PAIR, .value_fields = 3},
    [TYPE_VECTOR] = {"vector", .tag = TAG_VECTOR, VALUE_TAIL},
    [TYPE_BOX] = {"box", .value_fields = 1},
    [TYPE_RECORD] = {"record", .tag = TAG_RECORD, .value_fields = 1, VALUE_TAIL},
    [TYPE_RECORD_TYPE] = {"record-type", .value_fields = 2, VALUE_TAIL},
    [TYPE_VALUES] = {"values", VALUE_TAIL},
    [TYPE_ERROR] = {"error", .value_fields = 4},

    [TYPE_CLOSURE] = {"procedure", .tag = TAG_CLOSURE, .value_fields = 1, VALUE_TAIL},
    [TYPE_CODE] = {"code", BYTE_TAIL},
    [TYPE_CELL] = {"variable", .value_fields = 3},
    [TYPE_ASSUMPTION] = {"variable", .value_fields = 1, .raw_bytes = 16},
    [TYPE_FRAMES] = {"frames", .value_fields = 2, VALUE_TAIL},
    [TYPE_THREAD_CELL] = {"thread-cell", .value_fields = 3},

    [TYPE_FLONUM] = {"flonum", .raw_bytes = 8},
    [TYPE_BIGNUM] = {"bignum", .raw_bytes = 8, .element_bytes = 8},
    [TYPE_RATIO] = {"ratio", .value_fields = 2},
    [TYPE_COMPLEX] = {"complex", .value_fields = 2},

    [TYPE_STRING] = {"string", .value_fields = 1, BYTE_TAIL},
    [TYPE_WIDE_TEXT] = {"string", .element_bytes = 4},
    [TYPE_SYMBOL] = {"symbol", .raw_bytes = 13, BYTE_TAIL},
    [TYPE_BYTEVECTOR] = {"bytevector", BYTE_TAIL},
    [TYPE_TABLE] = {"hash-table", .value_fields = 4, BYTE_TAIL},
    [TYPE_AREA] = {"shared", .value_fields = 1, BYTE_TAIL},

    [TYPE_WEAK_BOX] = {"weak-box", .value_fields = 1, .weak_fields = 1, .raw_bytes = 8},
    [TYPE_EPHEMERON] = {"ephemeron", .value_fields = 2, .weak_fields = 2, .raw_bytes = 16},
    [TYPE_WILL] = {"will", .value_fields = 5, .weak_fields = 1, .raw_bytes = 16},
    [TYPE_CACHE_BOX] = {"cache-box", .value_fields = 1, .weak_fields = 1, .raw_bytes = 32},
    [TYPE_CUSTODIAN] = {"custodian", .value_fields = 8, BYTE_TAIL},
    [TYPE_SPONSOR_RECORD] = {"exported-call", .value_fields = 1, BYTE_TAIL},

    [TYPE_THREAD] = {"thread", .value_fields = 18, BYTE_TAIL},
    [TYPE_SEMAPHORE] = {"semaphore", BYTE_TAIL},
    [TYPE_CHANNEL] = {"channel", .value_fields = 2, BYTE_TAIL},
    [TYPE_WILL_EXECUTOR] = {"will-executor", .value_fields = 3, BYTE_TAIL},
    [TYPE_EVENT] = {"evt", .value_fields = 3},
    [TYPE_CUSTODIAN_BOX] = {"custodian-box", .value_fields = 2},
    [TYPE_DEADLINE] = {"deadline", BYTE_TAIL},

    [TYPE_PORT] = {"port", .value_fields = 3, BYTE_TAIL},
    [TYPE_LISTENER] = {"tcp-listener", BYTE_TAIL},
    [TYPE_LOOKUP] = {"host-lookup", BYTE_TAIL},

    [TYPE_ISOLATE] = {"isolate", .value_fields = 2, BYTE_TAIL},
    [TYPE_ISOLATE_CHANNEL] = {"isolate-channel", BYTE_TAIL},
    [TYPE_EXTERNAL_CHARGE] = {"isolates-and-messages", BYTE_TAIL},

    [TYPE_PERSISTENT_HANDLE] = {"host-handle", .value_fields = 1, BYTE_TAIL},
    [TYPE_HOST_FUNCTION] = {"procedure", BYTE_TAIL},
    [TYPE_FOREIGN] = {"foreign", BYTE_TAIL},
};
