#include "isolate/waker.h"

#include "sched/wait.h"

#include <assert.h>

void waker_init(struct waker *waker, struct waker *head) {
    *waker = (struct waker){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .roll_lock = PTHREAD_MUTEX_INITIALIZER,
                            .head = head != NULL ? head : waker};
    list_init(&waker->calls);
    list_init(&waker->roll);
    waker->head->busy_count++;
    if (head == NULL)
        return;
    pthread_mutex_lock(&head->roll_lock);
    list_append(&head->roll, &waker->roll);
    pthread_mutex_unlock(&head->roll_lock);
}

void waker_destroy(struct waker *waker) {
    pthread_mutex_lock(&waker->head->roll_lock);
    list_remove(&waker->roll);
    pthread_mutex_unlock(&waker->head->roll_lock);
    pthread_mutex_destroy(&waker->roll_lock);
    pthread_mutex_destroy(&waker->lock);
}

void waker_attach(struct waker *waker, struct vm *vm) {
    pthread_mutex_lock(&waker->lock);
    waker->vm = vm;
    pthread_mutex_unlock(&waker->lock);
}

static void count_as_busy(struct waker *waker) {
    if (waker->is_parked)
        waker->head->busy_count++;
    waker->is_parked = false;
}

void waker_retire(struct waker *waker) {
    assert(waker->head->busy_count > 0);
    if (--waker->head->busy_count == 0)
        waker_wake(waker->head, NULL);
}

void waker_wake(struct waker *waker, struct link *call) {
    pthread_mutex_lock(&waker->lock);
    if (call != NULL && list_is_empty(call))
        list_append(&waker->calls, call);
    count_as_busy(waker);
    if (waker->vm != NULL)
        wait_wake_vm(waker->vm);
    pthread_mutex_unlock(&waker->lock);
}

struct link *waker_take_call(struct waker *waker) {
    pthread_mutex_lock(&waker->lock);
    struct link *call = list_is_empty(&waker->calls) ? NULL : waker->calls.next;
    if (call != NULL)
        list_remove(call);
    pthread_mutex_unlock(&waker->lock);
    return call;
}

void waker_withdraw_call(struct waker *waker, struct link *call) {
    pthread_mutex_lock(&waker->lock);
    list_remove(call);
    pthread_mutex_unlock(&waker->lock);
}

/* Returns whether there was any to ask. */
static bool ask_all_to_collect(struct waker *head) {
    bool has_asked = false;
    pthread_mutex_lock(&head->roll_lock);
    LIST_EACH (link, &head->roll) {
        struct waker *member = CONTAINER_OF(link, struct waker, roll);
        if (atomic_exchange(&member->has_run, false)) {
            member->must_collect = has_asked = true;
            waker_wake(member, NULL);
        }
    }
    pthread_mutex_unlock(&head->roll_lock);
    return has_asked;
}

/* The last of a family to park wakes the head. If the head is itself the last, all are stuck: it
 * has the others collect, and reports a deadlock once none has run since it last did. */
bool waker_park(struct waker *waker) {
    pthread_mutex_lock(&waker->lock);
    assert(!waker->is_parked && waker->head->busy_count > 0);
    waker->is_parked = !wait_is_woken(waker->vm);
    bool is_last = waker->is_parked && --waker->head->busy_count == 0;
    bool is_deadlocked = is_last && waker == waker->head;
    if (is_deadlocked)
        count_as_busy(waker);
    pthread_mutex_unlock(&waker->lock);
    if (is_deadlocked && !ask_all_to_collect(waker))
        return false;
    if (is_last)
        waker_wake(waker->head, NULL); /* even itself, as it must park again to hear from them */
    return true;
}

void waker_unpark(struct waker *waker) {
    pthread_mutex_lock(&waker->lock);
    count_as_busy(waker);
    pthread_mutex_unlock(&waker->lock);
}
