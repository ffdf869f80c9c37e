#include "object/object.h"

#define VALUE_TAIL .element_bytes = sizeof(value), .value_elements = true
#define BYTE_TAIL .element_bytes = 1

const struct layout object_layouts[TYPE_COUNT] = {
    [TYPE_PAIR] = {"pair", .tag = TAG_PAIR},
    [TYPE_LITERAL_PAIR] = {"pair", .tag = TAG_LITERAL_PAIR,
                           .value_fields = LITERAL_PAIR_VALUE_FIELDS},
    [TYPE_VECTOR] = {"vector", .tag = TAG_VECTOR, VALUE_TAIL},
    [TYPE_BOX] = {"box", .value_fields = BOX_VALUE_FIELDS},
    [TYPE_RECORD] = {"record", .tag = TAG_RECORD, .value_fields = RECORD_VALUE_FIELDS, VALUE_TAIL},
    [TYPE_RECORD_TYPE] = {"record-type", .value_fields = RECORD_TYPE_VALUE_FIELDS, VALUE_TAIL},
    [TYPE_VALUES] = {"values", VALUE_TAIL},
    [TYPE_ERROR] = {"error", .value_fields = ERROR_VALUE_FIELDS, VALUE_TAIL},

    [TYPE_CLOSURE] = {"procedure", .tag = TAG_CLOSURE, .value_fields = CLOSURE_VALUE_FIELDS,
                      VALUE_TAIL},
    [TYPE_CODE] = {"code", BYTE_TAIL},
    [TYPE_CELL] = {"variable", .value_fields = CELL_VALUE_FIELDS},
    [TYPE_ASSUMPTION] = {"variable", .value_fields = ASSUMPTION_VALUE_FIELDS, .raw_bytes = 16},
    [TYPE_FRAMES] = {"frames", .value_fields = FRAMES_VALUE_FIELDS, VALUE_TAIL},
    [TYPE_THREAD_CELL] = {"thread-cell", .value_fields = THREAD_CELL_VALUE_FIELDS},

    [TYPE_FLONUM] = {"flonum", .raw_bytes = 8},
    [TYPE_BIGNUM] = {"bignum", .raw_bytes = 8, .element_bytes = 8},
    [TYPE_RATIO] = {"ratio", .value_fields = RATIO_VALUE_FIELDS},
    [TYPE_COMPLEX] = {"complex", .value_fields = COMPLEX_VALUE_FIELDS},

    [TYPE_STRING] = {"string", .value_fields = STRING_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_WIDE_TEXT] = {"string", .element_bytes = 4},
    [TYPE_SYMBOL] = {"symbol", .raw_bytes = 13, BYTE_TAIL},
    [TYPE_BYTEVECTOR] = {"bytevector", BYTE_TAIL},
    [TYPE_TABLE] = {"hash-table", .value_fields = TABLE_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_AREA] = {"shared", .value_fields = AREA_VALUE_FIELDS, BYTE_TAIL},

    [TYPE_WEAK_BOX] = {"weak-box", .value_fields = WEAK_BOX_VALUE_FIELDS, .weak_fields = 1,
                       .raw_bytes = 8},
    [TYPE_EPHEMERON] = {"ephemeron", .value_fields = EPHEMERON_VALUE_FIELDS, .weak_fields = 2,
                        .raw_bytes = 24},
    [TYPE_WILL] = {"will", .value_fields = WILL_VALUE_FIELDS, .weak_fields = 1, .raw_bytes = 32},
    [TYPE_CACHE_BOX] = {"cache-box", .value_fields = CACHE_BOX_VALUE_FIELDS, .weak_fields = 1,
                        .raw_bytes = 32},
    [TYPE_CUSTODIAN] = {"custodian", .value_fields = CUSTODIAN_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_SPONSOR_RECORD] = {"exported-call", .value_fields = SPONSOR_RECORD_VALUE_FIELDS,
                             BYTE_TAIL},
    [TYPE_LASTING_PARCEL] = {"sandbox-ports", .value_fields = PARCEL_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_PARCEL] = {"unreceived", .value_fields = PARCEL_VALUE_FIELDS, BYTE_TAIL},

    [TYPE_THREAD] = {"thread", .value_fields = THREAD_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_SEMAPHORE] = {"semaphore", BYTE_TAIL},
    [TYPE_CHANNEL] = {"channel", .value_fields = CHANNEL_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_WILL_EXECUTOR] = {"will-executor", .value_fields = WILL_EXECUTOR_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_EVENT] = {"evt", .value_fields = EVENT_VALUE_FIELDS},
    [TYPE_CUSTODIAN_BOX] = {"custodian-box", .value_fields = CUSTODIAN_BOX_VALUE_FIELDS},
    [TYPE_DEADLINE] = {"deadline", BYTE_TAIL},
    [TYPE_JOB] = {"work-in-progress", BYTE_TAIL},
    [TYPE_SANDBOX] = {"sandbox", .value_fields = SANDBOX_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_CHORE] = {"work-in-progress", .value_fields = CHORE_VALUE_FIELDS, BYTE_TAIL},

    [TYPE_PORT] = {"port", .value_fields = PORT_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_LISTENER] = {"tcp-listener", BYTE_TAIL},
    [TYPE_LOOKUP] = {"host-lookup", BYTE_TAIL},

    [TYPE_ISOLATE] = {"isolate", .value_fields = ISOLATE_VALUE_FIELDS, BYTE_TAIL},
    [TYPE_ISOLATE_CHANNEL] = {"isolate-channel", BYTE_TAIL},
    [TYPE_EXTERNAL_CHARGE] = {"isolates-and-messages", .value_fields = EXTERNAL_CHARGE_VALUE_FIELDS,
                              BYTE_TAIL},

    [TYPE_PERSISTENT_HANDLE] = {"host-handle", .value_fields = PERSISTENT_HANDLE_VALUE_FIELDS,
                                BYTE_TAIL},
    [TYPE_HOST_FUNCTION] = {"procedure", BYTE_TAIL},
    [TYPE_FOREIGN] = {"foreign", BYTE_TAIL},
};
