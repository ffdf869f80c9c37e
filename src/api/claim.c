/* claim.c: claims on a VM that more than one OS thread has used. */
#include "api/claim.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The id of the VM that refused this thread, until that admits it. */
static _Thread_local uint64_t refuser;

void claim_init(struct claim *claim, uint64_t id) {
    claim->id = id;
    atomic_init(&claim->bias, claim_self());
}

/* Has every running thread of the process pass a memory fence. Where the system will not, this
 * waits far longer than a processor keeps a store to itself. */
static void fence_all_threads(void) {
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        return;
    struct timespec left = {.tv_nsec = 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

struct claim_hold claim_take_slowly(struct claim *claim, void *argument) {
    if (claim == NULL)
        return (struct claim_hold){NULL, NULL};
    uintptr_t self = claim_self(), nobody = 0;
    if (atomic_load_explicit(&claim->holder, memory_order_relaxed) == self)
        return (struct claim_hold){NULL, argument};
    if (!atomic_load(&claim->is_settled)) {
        atomic_store(&claim->bias, 0);
        fence_all_threads();
        atomic_store(&claim->is_settled, true);
    }
    if (atomic_load(&claim->opener) != 0 ||
        !atomic_compare_exchange_strong(&claim->holder, &nobody, self)) {
        refuser = claim->id;
        return (struct claim_hold){NULL, NULL};
    }
    if (refuser == claim->id)
        refuser = 0;
    return (struct claim_hold){&claim->holder, argument};
}

bool claim_was_refused(const struct claim *claim) {
    return !atomic_load_explicit(&claim->bias, memory_order_relaxed) && refuser == claim->id;
}
