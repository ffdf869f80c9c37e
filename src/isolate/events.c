/* events.c: isolates and their channels as events. Being ready commits nothing here, as another OS
 * thread may get there first: scheme/threads/sync.scm does the rest, or tries again. */
#include "isolate/isolate.h"
#include "sched/event.h"

enum readiness channel_poll(struct vm *vm, value channel, enum transfer transfer, bool listens) {
    enum readiness readiness = endpoint_poll(vm, channel_endpoint(channel), transfer, listens);
    if (!has_type(channel, TYPE_ISOLATE))
        return readiness;
    const struct isolate *isolate = as_isolate(channel);
    if (isolate->lease == NULL)
        return readiness == READINESS_READY && transfer == TRANSFER_GET ? readiness
                                                                        : READINESS_ABANDONED;
    bool is_ending = readiness == READINESS_ABANDONED ||
                     (readiness == READINESS_CLOSED && isolate->lease->is_shut_down);
    return is_ending ? READINESS_NOT_YET : readiness;
}

/* An EVENT_OF_SOURCE is for a put of what its datum boxes, or with #f for an isolate's death. */
static struct wait_queue *poll(struct vm *vm, value event) {
    bool is_made = has_type(event, TYPE_EVENT);
    value subject = is_made ? as_event(event)->subject : event;
    if (is_made && as_event(event)->datum == VALUE_FALSE)
        return as_isolate(subject)->lease != NULL ? &as_isolate(subject)->waiters : NULL;
    enum transfer transfer = is_made ? TRANSFER_PUT : TRANSFER_GET;
    return channel_poll(vm, subject, transfer, true) == READINESS_NOT_YET
               ? &channel_endpoint(subject)->waiters
               : NULL;
}

static bool is_always_event(value object) {
    (void)object;
    return true;
}

const struct event_source isolate_event_source = {poll, is_always_event};
