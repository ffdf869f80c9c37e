/* meter.c: what one custodian holds, and soft limits on that. */
#include "builtins/arguments.h"
#include "builtins/custodian.h"
#include "sandbox/evaluation.h"
#include "sched/errand.h"
#include "sched/event.h"
#include "sched/thread.h"

PRIMITIVE(prim_custodian_measure_memory, "custodian-measure-memory", ARITY(1, 1), CAP_NONE,
          "(custodian-measure-memory custodian) Its charge now, in time proportional to that.") {
    EXPECT_CUSTODIAN(args[0]);
    struct inquiry inquiry = {.custodian = args[0]};
    if (!errand_await(vm, inquiry_errand(&vm->accounts, &inquiry), sizeof inquiry))
        return VALUE_FAILURE;
    vm_cut_slice(vm); /* a measurement takes no steps, but is not short */
    return fixnum_of((int64_t)inquiry.charge_bytes);
}

PRIMITIVE(prim_custodian_memory_upper_bound, "custodian-memory-upper-bound", ARITY(1, 1), CAP_NONE,
          "(custodian-memory-upper-bound custodian) No less than its charge, with no measuring.") {
    EXPECT_CUSTODIAN(args[0]);
    vm_count_work(vm, vm->accounts.running->depth);
    accounts_update_figures(&vm->accounts);
    return fixnum_of((int64_t)accounts_upper_bound(&vm->accounts, as_custodian(args[0])));
}

PRIMITIVE(prim_custodian_memory_evt, "custodian-memory-evt", ARITY(2, 2), CAP_NONE,
          "(custodian-memory-evt custodian bytes) An event that is ready once CUSTODIAN's charge "
          "has passed BYTES. It stops nothing.") {
    EXPECT_CUSTODIAN_IN_REACH(args[0]);
    EXPECT_LENGTH(args[1]);
    EXPECT_ACCOUNTING();
    struct custodian *custodian = as_custodian(args[0]);
    size_t bytes = length_value(args[1]);
    struct inquiry inquiry = {.custodian = args[0]};
    if ((thread_running(vm)->errand != NULL ||
         accounts_may_have_passed(&vm->accounts, custodian, bytes)) &&
        !errand_await(vm, inquiry_errand(&vm->accounts, &inquiry), sizeof inquiry))
        return VALUE_FAILURE;
    vm_cut_slice(vm);
    if (inquiry.charge_bytes > bytes || custodian_is_doomed(custodian))
        return event_new(&vm->heap, inquiry.charge_bytes > bytes ? EVENT_ALWAYS : EVENT_NEVER,
                         VALUE_FALSE, VALUE_FALSE);
    value stop = accounts_find_soft_limit(custodian, bytes);
    ROOT(&vm->heap, stop);
    if (stop == VALUE_FALSE &&
        (is_failure(stop = evaluation_new_custodian(vm, custodian, ROLE_SOFT_LIMIT)) ||
         !accounts_limit_softly(&vm->accounts, custodian, bytes, as_custodian(stop))))
        return VALUE_FAILURE;
    return event_new(&vm->heap, EVENT_SOFT_LIMIT, stop, VALUE_FALSE);
}
