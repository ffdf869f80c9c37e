#include "isolate/isolate.h"

#include "account/tree/quota.h"
#include "gc/snapshot.h"
#include "io/output.h"
#include "isolate/lease.h"
#include "isolate/state.h"
#include "native/native.h"
#include "sched/event.h"
#include "sched/loop.h"
#include "system/size.h"
#include "system/system.h"
#include "vm/error.h"
#include "vm/parameter.h"

#include <stdlib.h>

/* Little of it is used. Valgrind takes a move of under 2 MB, as to the side stack, for a frame. */
#define C_STACK_BYTES (3 * MIB)
/* Under a limit, the nursery is about this part of what is left. */
#define NURSERY_PART 32
#define LEAST_NURSERY_BYTES (256 * KIB)
#define MOST_NURSERY_BYTES (4 * MIB)
/* Its stacks and the collector's tables. */
#define FIXED_BYTES (512 * KIB)

static void pass_stop_reason(struct lease *lease, struct stop_reason stop_reason) {
    lease_lock(lease);
    if (lease->stop_reason.reason == SHUTDOWN_NONE || stop_reason.reason == SHUTDOWN_REQUESTED)
        lease->stop_reason = stop_reason;
    waker_wake(&lease->waker, NULL);
    lease_publish(lease);
}

void isolate_kill(struct vm *vm, struct isolate *isolate) {
    NO_COLLECTION(&vm->heap);
    pass_stop_reason(isolate->lease, (struct stop_reason){.reason = SHUTDOWN_REQUESTED});
    /* It may have exited, and be waiting only for its output to be passed on. */
    lease_parent_look_soon(vm, isolate->lease);
}

bool isolate_is_parked(const struct isolate *isolate) {
    struct waker *waker = &isolate->lease->waker;
    pthread_mutex_lock(&waker->lock);
    bool is_parked = waker->is_parked;
    pthread_mutex_unlock(&waker->lock);
    return is_parked;
}

static void close_isolate(struct accounts *accounts, struct resource *resource) {
    struct vm *vm = vm_of_accounts(accounts);
    struct isolate *isolate = CONTAINER_OF(resource, struct isolate, resource);
    const struct custodian *custodian = lease_payer(isolate->lease);
    lease_parent_bill(vm, isolate->lease);
    isolate->lease->is_shut_down = true;
    isolate->stop_reason = custodian_stop_reason(custodian);
    if (!shutdown_is_by_limit(custodian->cause)) /* its maker's exit is not its own */
        isolate->stop_reason.reason = SHUTDOWN_REQUESTED;
    pass_stop_reason(isolate->lease, isolate->stop_reason);
    lease_parent_look_soon(vm, isolate->lease);
}

static const struct resource_kind isolate_kind = {.close = close_isolate};

static void free_lease(struct lease *lease) {
    message_free(lease->setup);
    message_free(lease->outcome);
    free(lease->stop_notes.where);
    external_account_release(lease->terms.external);
    quota_release(lease->terms.quota);
    waker_destroy(&lease->waker);
    pthread_cond_destroy(&lease->changed);
    pthread_mutex_destroy(&lease->lock);
    free(lease);
}

/* All of isolate_conclude but the joining. */
static void wind_up(struct vm *vm, struct lease *lease) {
    struct isolate *isolate = lease->isolate;
    lease_parent_bill(vm, lease);
    remote_count(lease_payer(lease), -1, -(int64_t)(lease->billed.handles + 1), 0);
    external_charge_vacate(vm, lease->charge);
    heap_store(&vm->heap, object_value(lease->charge), &lease->charge->sandboxes, VALUE_NULL);
    if (isolate != NULL) {
        custodian_remove_resource(&vm->accounts, &isolate->resource);
        isolate->lease = NULL;
        isolate->stop_notes = lease->stop_notes;
        lease->stop_notes.where = NULL;
        if (isolate->stop_notes.where != NULL)
            heap_restate_bytes(&vm->heap, object_value(isolate), 0,
                               isolate->stop_notes.where->bytes);
        /* A shutdown closes channels too, and the isolate may have acted on that first. */
        bool is_overruled = isolate->stop_reason.reason != SHUTDOWN_NONE && !lease->terms.is_worker;
        if (lease->has_lost_relay) {
            isolate->stop = STOP_OUT_OF_MEMORY;
        } else if (!is_overruled) {
            isolate->outcome = lease->outcome;
            isolate->has_failed = lease->has_failed;
            vm->isolates->unheard_failures += lease->has_failed;
            isolate->stop = lease->stop;
            lease->outcome = NULL;
        }
        vm->isolates->has_news = true;
        wait_wake_all(vm, &isolate->waiters);
        wait_wake_all(vm, &isolate->relay);
        if (has_type(isolate->channel, TYPE_ISOLATE_CHANNEL))
            wait_wake_all(vm, &as_endpoint(isolate->channel)->waiters);
    }
    list_remove(&lease->link);
    list_remove(&lease->turn_link);
    free_lease(lease);
}

void isolate_conclude(struct vm *vm, struct lease *lease) {
    NO_COLLECTION(&vm->heap);
    pass_stop_reason(lease, (struct stop_reason){.reason = SHUTDOWN_REQUESTED});
    pthread_join(lease->thread, NULL);
    wind_up(vm, lease);
}

/* Only one whose custodian has been shut down can be collected before it is over. */
void isolate_finalize(struct isolate *isolate) {
    message_free(isolate->outcome);
    free(isolate->stop_notes.where);
    if (isolate->lease == NULL)
        return;
    pass_stop_reason(isolate->lease, (struct stop_reason){.reason = SHUTDOWN_REQUESTED});
    isolate->lease->isolate = NULL;
}

static struct terms terms_for(struct vm *vm, const struct custodian *custodian, bool is_worker) {
    const struct lease *own_lease = vm->isolates->own_lease;
    size_t room = remote_allowance(&vm->accounts, custodian, 0).bytes;
    size_t nursery = MOST_NURSERY_BYTES;
    while (!is_worker && nursery > LEAST_NURSERY_BYTES && nursery > room / NURSERY_PART)
        nursery /= 2;
    return (struct terms){.policy = vm->accounts.policy,
                          .is_native = native_is_on(vm),
                          .heap_limit_bytes = heap_limit_bytes(&vm->heap),
                          .nursery_bytes = nursery,
                          .base_bytes = is_worker ? 0 : nursery + FIXED_BYTES,
                          .depth = own_lease != NULL ? own_lease->terms.depth + 1 : 1,
                          .is_worker = is_worker,
                          .maker = vm->isolates->waker};
}

static struct lease *lease_new(struct terms terms) {
    struct lease *lease = calloc(1, sizeof *lease);
    pthread_condattr_t attributes;
    if (lease == NULL || pthread_condattr_init(&attributes) != 0) {
        free(lease);
        return NULL;
    }
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&lease->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&lease->lock, NULL);
    lease->terms = terms;
    list_init(&lease->turn_link);
    lease->used.bytes = lease->room_bytes = terms.base_bytes;
    /* A worker finds its own deadlocks, so it may wait on its channel only with a timer. */
    waker_init(&lease->waker, terms.is_worker ? NULL : terms.maker->head);
    if (terms.is_worker)
        terms.maker->head->busy_count++;
    return lease;
}

/* Takes over SETUP. Does not collect, unless it fails. */
static value launch(struct vm *vm, struct isolate *isolate, struct external_charge *charge,
                    struct message *setup, bool is_worker) {
    struct custodian *custodian = charge->resource.custodian;
    struct lease *lease = lease_new(terms_for(vm, custodian, is_worker));
    if (lease == NULL) {
        message_free(setup);
        return VALUE_FAILURE;
    }
    lease->terms.external = external_account_retain(charge->external);
    lease->terms.quota = quota_retain(custodian_quota(custodian));
    lease->setup = setup;
    lease->isolate = isolate;
    lease->charge = charge;
    isolate->lease = lease;
    external_charge_restate(vm, charge, 0);
    charge->is_occupied = true;
    list_append(&vm->isolates->leases, &lease->link);
    custodian_add_resource(&vm->accounts, custodian, &isolate->resource, &isolate_kind,
                           object_value(isolate));
    /* A shutdown must come to the isolate while the external charge still names this custodian. */
    saved_list_remove(&vm->heap, custodian, &charge->resource.link);
    saved_list_append(&vm->heap, custodian, &custodian->resources, &charge->resource.link);
    remote_count(custodian, 1, 1, 0);
    lease_parent_bill(vm, lease);
    lease_parent_grant_all(vm, 0);
    loop_prepare_process();
    int error = system_start_thread(&lease->thread, C_STACK_BYTES, vm->isolate_main, lease);
    if (error == 0)
        return object_value(isolate);
    waker_retire(lease->terms.maker);
    wind_up(vm, lease);
    char cause[128];
    return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "the system refused a thread: %s",
                       strerror_r(error, cause, sizeof cause));
}

/* Short of a shutdown, only a lack of memory ends the relay before its isolate. That would wait for
 * ever for its output to be passed on. */
static void lose_relay(struct vm *vm, value isolate) {
    struct lease *lease = as_isolate(isolate)->lease;
    if (lease == NULL || lease->is_shut_down || custodian_is_doomed(lease_payer(lease)))
        return;
    lease->has_lost_relay = true;
    isolate_kill(vm, as_isolate(isolate));
}

/* The thread that passes the output on has a custodian of its own, where no program can find it. */
static bool start_relay(struct vm *vm, struct custodian *parent, value isolate, value ports) {
    value parts[] = {vm_hook(vm, HOOK_ISOLATE_RELAY), isolate, car(ports), cdr(ports)};
    value call = object_from(&vm->heap, TYPE_VECTOR, parts, COUNT_OF(parts));
    ROOT(&vm->heap, call);
    value hidden = is_failure(call) ? call : custodian_new(&vm->accounts, parent);
    if (is_failure(hidden))
        return false;
    as_custodian(hidden)->guest.role = ROLE_RELAY;
    value thread = !custodian_is_doomed(as_custodian(hidden))
                       ? thread_spawn(vm, as_custodian(hidden), vm->dynamic.parameters,
                                      thread_cells_bequeath(vm), call)
                       : VALUE_FAILURE;
    if (is_failure(thread))
        return false;
    thread_watch(thread);
    thread_if_abandoned(vm, thread, isolate, lose_relay);
    return true;
}

static value check_room(struct vm *vm, const struct custodian *custodian) {
    const struct lease *own_lease = vm->isolates->own_lease;
    if (own_lease != NULL && own_lease->terms.depth >= LEASE_MOST_DEPTH)
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "isolates nest at most %d deep",
                           LEASE_MOST_DEPTH);
    if (custodian->depth >= CUSTODIAN_MAX_DEPTH)
        return error_raise(vm, ERROR_GENERAL, VALUE_ABSENT, "custodians nest at most %d deep",
                           CUSTODIAN_MAX_DEPTH);
    if (!accounts_may_open_handle(&vm->accounts, custodian))
        return error_raise(
            vm, ERROR_GENERAL, VALUE_ABSENT,
            "the limit on open files, sockets and isolates (handles) has been reached");
    return VALUE_VOID;
}

/* Takes over *SETUP, if it gets that far, and sends the far endpoint ahead of it. */
static value start(struct vm *vm, struct custodian *custodian, struct message **setup, value ports,
                   bool is_worker) {
    enum { PORTS, ISOLATE, FAR_END, SANDBOXES, ROOTS };
    value held[ROOTS] = {ports};
    ROOT_SLOTS(&vm->heap, root, held, ROOTS);
    if (is_failure(check_room(vm, custodian)))
        return VALUE_FAILURE;
    vm_count_work(vm, 16 * SYSTEM_CALL_WORK);
    held[ISOLATE] = heap_allocate_pinned(&vm->heap, TYPE_ISOLATE,
                                         object_length_for(TYPE_ISOLATE, sizeof(struct isolate)));
    if (is_failure(held[ISOLATE]))
        return VALUE_FAILURE;
    struct isolate *isolate = as_isolate(held[ISOLATE]);
    isolate->result = VALUE_ABSENT;
    heap_store(&vm->heap, held[ISOLATE], &isolate->channel,
               endpoint_new(vm, (struct channel_side){0}));
    held[FAR_END] =
        is_failure(isolate->channel) ? VALUE_FAILURE : endpoint_new(vm, (struct channel_side){0});
    held[SANDBOXES] =
        is_failure(held[FAR_END]) ? VALUE_FAILURE : custodian_sandboxes(&vm->heap, custodian);
    struct external_charge *charge =
        is_failure(held[SANDBOXES]) ? NULL : external_charge_new(vm, custodian);
    if (charge != NULL)
        heap_store(&vm->heap, object_value(charge), &charge->sandboxes, held[SANDBOXES]);
    struct endpoint *endpoints[] = {as_endpoint(isolate->channel), as_endpoint(held[FAR_END])};
    if (charge == NULL || !endpoints_join(vm, charge, CHANNEL_USUAL_CAPACITY, endpoints))
        return VALUE_FAILURE;
    struct message *message = message_pack(vm, held[FAR_END]);
    endpoint_finalize(endpoints[1]);
    if (message == NULL || !start_relay(vm, custodian, held[ISOLATE], held[PORTS])) {
        message_free(message);
        return VALUE_FAILURE;
    }
    message->next = *setup;
    *setup = NULL;
    return launch(vm, isolate, charge, message, is_worker);
}

value isolate_start(struct vm *vm, struct custodian *custodian, struct message *setup, value ports,
                    bool is_worker) {
    value isolate = start(vm, custodian, &setup, ports, is_worker);
    message_free(setup);
    return isolate;
}

value isolate_relay(struct vm *vm, value isolate, value output, value errors) {
    struct lease *lease = as_isolate(isolate)->lease;
    if (lease == NULL)
        return VALUE_FALSE;
    char piece[OUTPUT_PIECE_BYTES];
    lease_lock(lease);
    size_t count = size_min(lease->output_end - lease->output_start, sizeof piece);
    memcpy(piece, lease->output + lease->output_start, count);
    value port = lease->is_error_output ? errors : output;
    bool is_guests = lease->is_guests_output;
    lease_unlock(lease);
    if (count == 0)
        return wait_on_system(vm, isolate, &as_isolate(isolate)->relay);
    if (port != VALUE_FALSE && port_is_open(port) &&
        is_failure(output_put_carefully(vm, port, piece, count, is_guests)))
        return VALUE_FAILURE;
    vm_count_work(vm, count);
    lease_lock(lease);
    lease->output_start += count;
    if (lease->output_start == lease->output_end) {
        lease->output_start = lease->output_end = 0;
        if (lease->has_exited)
            lease_parent_look_soon(vm, lease);
    }
    lease_publish(lease);
    return VALUE_TRUE;
}

/* ---- Isolates and their channels as events. Being ready commits nothing here, as another OS
 * thread may get there first: scheme/threads/sync.scm does the rest, or tries again. ---- */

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
static struct wait_queue *poll_event(struct vm *vm, value event) {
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

const struct event_source isolate_event_source = {poll_event, is_always_event};
