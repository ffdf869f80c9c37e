#include "io/resolver.h"

#include "object/list.h"
#include "system/helper.h"
#include "system/size.h"

#include <errno.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MOST_GUEST_THREADS 4

/* It is freed when both its loop and the helpers are done with it. */
struct query {
    struct task task;
    uv_async_t done;
    query_callback *callback;
    void *data;
    uintptr_t loop; /* only to compare, as it may have gone */
    uint64_t guest;
    struct addrinfo *addresses;
    struct query_failure failure;
    atomic_uint references;
    char name[];
};

_Static_assert(sizeof(struct query) <= QUERY_BYTES, "a query is charged in full");

static bool is_same_guest(const struct task *earlier, const struct task *task) {
    const struct query *one = CONTAINER_OF(earlier, struct query, task);
    const struct query *other = CONTAINER_OF(task, struct query, task);
    return one->guest != 0 && one->guest == other->guest && one->loop == other->loop;
}

/* glibc's name services use alloca freely. */
static struct helper_pool pool = {.stack_bytes = 512 * KIB,
                                  .is_obstacle = is_same_guest,
                                  .most_obstacles = MOST_GUEST_THREADS - 1};

static void release(struct query *query) {
    if (--query->references != 0)
        return;
    if (query->addresses != NULL)
        freeaddrinfo(query->addresses);
    free(query);
}

/* AI_IDN takes the name to be in the locale's encoding, and Tally's is UTF-8. */
static struct query_failure resolve(const char *name, struct addrinfo **addresses) {
    bool is_ascii = true;
    for (const char *c = name; *c != '\0'; c++)
        is_ascii &= (unsigned char)*c < 0x80;
    locale_t utf8 = is_ascii ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    struct addrinfo hints = {.ai_flags = AI_IDN, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(name, NULL, &hints, addresses);
    struct query_failure failure = {status, errno};
    uselocale(before);
    if (utf8 != NULL)
        freelocale(utf8);
    return failure;
}

static void run(struct task *task) {
    struct query *query = CONTAINER_OF(task, struct query, task);
    struct addrinfo *addresses = NULL;
    query->failure = resolve(query->name, &addresses);
    query->addresses = query->failure.status == 0 ? addresses : NULL;
}

static void conclude(struct task *task) {
    struct query *query = CONTAINER_OF(task, struct query, task);
    if (!task->is_cancelled)
        uv_async_send(&query->done);
    release(query);
}

static void on_closed(uv_handle_t *done) {
    release(CONTAINER_OF(done, struct query, done));
}

void resolver_cancel(struct query *query) {
    helper_cancel(&query->task);
    uv_close((uv_handle_t *)&query->done, on_closed);
}

static void on_done(uv_async_t *done) {
    struct query *query = CONTAINER_OF(done, struct query, done);
    resolver_cancel(query);
    query->callback(query->data, query->addresses, query->failure);
}

int resolver_ask(uv_loop_t *loop, uint64_t guest, const char *name, query_callback *callback,
                 void *data, struct query **query) {
    size_t name_bytes = strlen(name) + 1;
    struct query *made = malloc(sizeof *made + name_bytes);
    if (made == NULL)
        return ENOMEM;
    *made = (struct query){.task = {.pool = &pool, .run = run, .conclude = conclude},
                           .callback = callback,
                           .data = data,
                           .loop = (uintptr_t)loop,
                           .guest = guest,
                           .failure = {EAI_SYSTEM, ECANCELED},
                           .references = 2};
    memcpy(made->name, name, name_bytes);
    int error = -uv_async_init(loop, &made->done, on_done);
    if (error != 0) {
        free(made);
        return error;
    }
    error = helper_submit(&made->task);
    if (error != 0) {
        made->references--;
        resolver_cancel(made);
    } else {
        *query = made;
    }
    return error;
}
