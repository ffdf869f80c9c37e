/* batch.c: primitives under scheme/host/batch.scm. */
#include "builtins/batch.h"

#include "io/port.h"
#include "sched/scheduler.h"

struct figures {
    enum shutdown_reason reason;
    uint64_t fired_limit, fired_at;
    uint64_t peak_bytes, allocated_bytes, used[USAGE_KINDS];
};

PRIMITIVE(prim_final_figures, "%final-figures", ARITY(1, 1), CAP_NONE,
          "(%final-figures custodian) A bytevector of what it used, and why it was stopped.") {
    value bytes = object_new(&vm->heap, TYPE_BYTEVECTOR, sizeof(struct figures));
    if (is_failure(bytes))
        return bytes;
    const struct custodian *custodian = as_custodian(args[0]);
    struct figures *figures = (struct figures *)as_bytevector(bytes)->bytes;
    *figures =
        (struct figures){custodian->reason, custodian->fired_limit, custodian->fired_at,
                         custodian->peak_bytes, .allocated_bytes = custodian->allocated_bytes};
    memcpy(figures->used, custodian->used, sizeof figures->used);
    return bytes;
}

void batch_read_figures(value figures, struct custodian *custodian) {
    const struct figures *from = (const struct figures *)as_bytevector(figures)->bytes;
    custodian->reason = from->reason;
    custodian->fired_limit = from->fired_limit;
    custodian->fired_at = from->fired_at;
    custodian->peak_bytes = from->peak_bytes;
    custodian->allocated_bytes = from->allocated_bytes;
    memcpy(custodian->used, from->used, sizeof from->used);
}

PRIMITIVE(prim_memory_stream, "%memory-stream", ARITY(1, 1), CAP_NONE,
          "(%memory-stream bytes) A port for both text and bytes, as a standard stream is. It "
          "reads BYTES, uncopied, or if that is #f it gathers output.") {
    unsigned direction = args[0] != VALUE_FALSE ? PORT_INPUT : PORT_OUTPUT;
    return port_new_in_memory(vm, direction | PORT_TEXTUAL | PORT_BINARY, args[0]);
}

PRIMITIVE(prim_weakly_borrowed_port, "%weakly-borrowed-port", ARITY(1, 1), CAP_NONE,
          "(%weakly-borrowed-port port) Reads from PORT, but neither keeps it nor pays for it.") {
    return port_new_wrapper(vm, args[0], object_value(vm->accounts.root));
}

PRIMITIVE(prim_hush_time_limit, "%hush-time-limit!", ARITY(1, 1), CAP_NONE,
          "(%hush-time-limit! custodian) Lets a deadlock be found before CUSTODIAN's deadline.") {
    scheduler_hush_time_limit(vm, as_custodian(args[0]));
    return VALUE_VOID;
}

PRIMITIVE(prim_measure_at_end, "%measure-at-end!", ARITY(1, 1), CAP_NONE,
          "(%measure-at-end! custodian) Has a sandbox's peak include what it holds as it ends.") {
    as_custodian(args[0])->guest.wants_last_measurement = vm->accounts.policy != POLICY_OFF;
    return VALUE_VOID;
}
