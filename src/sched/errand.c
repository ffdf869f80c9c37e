#include "sched/errand.h"

#include "sched/thread.h"

#include <stdlib.h>

/* The copy that outlasts the primitive's call. */
struct kept_errand {
    struct errand errand;
    max_align_t data[];
};

static struct errand *keep(struct errand errand, size_t data_bytes) {
    struct kept_errand *kept = malloc(sizeof *kept + data_bytes);
    if (kept == NULL)
        return NULL;
    if (data_bytes != 0)
        memcpy(kept->data, errand.data, data_bytes);
    kept->errand = errand;
    kept->errand.data = kept->data;
    return &kept->errand;
}

bool errand_await(struct vm *vm, struct errand errand, size_t data_bytes) {
    struct accounts *accounts = &vm->accounts;
    struct thread *thread = thread_running(vm);
    ONE_PAUSE(&vm->heap);
    if (thread->errand == NULL && accounts->can_wait && heap_slices_surveys(&vm->heap, 0))
        thread->errand = keep(errand, data_bytes);
    if (thread->errand == NULL)
        return accounts_pursue(accounts, &errand, true);
    if (!accounts_pursue(accounts, thread->errand, false)) {
        vm_hold_call(vm);
        return false;
    }
    if (data_bytes != 0)
        memcpy(errand.data, thread->errand->data, data_bytes);
    errand_forget(thread);
    return true;
}

void errand_forget(struct thread *thread) {
    if (thread->errand != NULL)
        accounts_drop_errand(thread->errand);
    thread->errand = NULL;
}
