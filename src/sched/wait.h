/* wait.h: how a thread waits for something outside the scheduler, such as a socket.
 * struct wait_queue is in sched/entity.h, as custodians have one. */
#ifndef TALLY_SCHED_WAIT_H
#define TALLY_SCHED_WAIT_H

#include "sched/entity.h"
#include "vm/vm.h"

#include <uv.h>

/* An object of another module's that `sync` accepts, with itself as the result. */
struct event_source {
    /* OBJECT may also be an EVENT_OF_SOURCE whose subject has the type.
     * NULL if it is ready. Otherwise arranges for wait_wake_all to be called when it may be,
     * and returns the queue. Does not collect. */
    struct wait_queue *(*poll)(struct vm *vm, value object);
    bool (*is_event)(value object);
};

void wait_register_source(struct vm *vm, enum type type, const struct event_source *source);

/* Blocks the running thread on QUEUE, which is part of the pinned OBJECT. The primitive returns the
 * result, and is called again once the thread is woken. Does not collect. */
value wait_on(struct vm *vm, value object, struct wait_queue *queue);

/* The same for something outside the VM. How often that makes a thread wait is no doing of the
 * program's, so the wait takes no steps. It ends the slice instead. */
value wait_on_system(struct vm *vm, value object, struct wait_queue *queue);

/* The same for something that gives no sign: the primitive is called again after SECONDS. */
value wait_to_retry(struct vm *vm, double seconds);

/* Has ABANDON called on OBJECT if the running thread ends, or raises a break, before it next calls
 * this, which it may do with #f and NULL. ABANDON must not allocate. */
void wait_if_abandoned(struct vm *vm, value object, void (*abandon)(struct vm *vm, value object));

/* Has every thread on QUEUE try again: if there are very many, soon. Does not allocate. */
void wait_wake_all(struct vm *vm, struct wait_queue *queue);

/* The VM's loop, made on first use; NULL if the system refuses. Its `data` is not used. An active,
 * referenced handle or request means that a blocked program may yet be woken, so stop those that
 * nobody waits for. */
uv_loop_t *wait_loop(struct vm *vm);

/* How many descriptors the loop has for itself. */
unsigned wait_loop_descriptors(const struct vm *vm);

/* Has the isolate hook `attend` called soon, even if the VM is blocked. Both are safe on any OS
 * thread. */
void wait_wake_vm(struct vm *vm);
bool wait_is_woken(const struct vm *vm);

/* For `attend`: makes CUSTODIAN the running one, with no thread loaded. May collect. */
void wait_act_for(struct vm *vm, struct custodian *custodian);

/* The running thread's value of current-custodian. It may be shut down. */
struct custodian *wait_current_custodian(struct vm *vm);

#endif
