#include "io/resolver.h"

#include "object/list.h"
#include "system/size.h"
#include "system/system.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_THREADS 64
#define MOST_GUEST_THREADS 4
/* glibc's name services use alloca freely. */
#define C_STACK_BYTES (512 * KIB)

/* It is freed when both its loop and the threads are done with it. */
struct query {
    uv_async_t done;
    query_callback *callback;
    void *data;
    uintptr_t loop; /* only to compare, as it may have gone */
    uint64_t guest;
    struct addrinfo *addresses;
    struct query_failure failure;
    struct link link;    /* in the queue, until a thread takes it */
    struct link running; /* among the running, while a thread has it */
    bool is_over;        /* for its loop */
    unsigned references;
    char name[];
};

_Static_assert(sizeof(struct query) <= QUERY_BYTES, "a query is charged in full");

/* The lock also guards each query's fields from `addresses` to `references`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct link queue = {&queue, &queue};
static struct link running = {&running, &running};
static unsigned thread_count;

/* With the lock held. */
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

/* With the lock held. */
static bool may_run(const struct query *query) {
    unsigned count = 0;
    LIST_EACH (link, &running) {
        const struct query *other = CONTAINER_OF(link, struct query, running);
        count += other->guest == query->guest && other->loop == query->loop;
    }
    return query->guest == 0 || count < MOST_GUEST_THREADS;
}

/* With the lock held. NULL if none is waiting that may run. */
static struct query *take_query(void) {
    LIST_EACH (link, &queue) {
        struct query *query = CONTAINER_OF(link, struct query, link);
        if (!may_run(query))
            continue;
        list_remove(&query->link);
        list_append(&running, &query->running);
        query->references++;
        return query;
    }
    return NULL;
}

static void *serve_queue(__attribute__((unused)) void *unused) {
    pthread_detach(pthread_self());
    pthread_mutex_lock(&lock);
    for (struct query *query; (query = take_query()) != NULL;) {
        pthread_mutex_unlock(&lock);
        struct addrinfo *addresses = NULL;
        struct query_failure failure = resolve(query->name, &addresses);
        pthread_mutex_lock(&lock);
        list_remove(&query->running);
        query->addresses = failure.status == 0 ? addresses : NULL;
        query->failure = failure;
        if (!query->is_over)
            uv_async_send(&query->done);
        release(query);
    }
    thread_count--;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void on_closed(uv_handle_t *done) {
    pthread_mutex_lock(&lock);
    release(CONTAINER_OF(done, struct query, done));
    pthread_mutex_unlock(&lock);
}

void resolver_cancel(struct query *query) {
    pthread_mutex_lock(&lock);
    query->is_over = true;
    list_remove(&query->link);
    pthread_mutex_unlock(&lock);
    uv_close((uv_handle_t *)&query->done, on_closed);
}

static void on_done(uv_async_t *done) {
    struct query *query = CONTAINER_OF(done, struct query, done);
    resolver_cancel(query);
    query->callback(query->data, query->addresses, query->failure);
}

/* If the system refuses a thread, one that is running will come to QUERY. Returns 0 or an errno. */
static int enqueue(struct query *query) {
    pthread_mutex_lock(&lock);
    list_append(&queue, &query->link);
    pthread_t thread;
    int error = thread_count < MOST_THREADS && may_run(query)
                    ? system_start_thread(&thread, C_STACK_BYTES, serve_queue, NULL)
                    : EAGAIN;
    thread_count += error == 0;
    if (thread_count != 0)
        error = 0;
    pthread_mutex_unlock(&lock);
    return error;
}

int resolver_ask(uv_loop_t *loop, uint64_t guest, const char *name, query_callback *callback,
                 void *data, struct query **query) {
    size_t name_bytes = strlen(name) + 1;
    struct query *made = malloc(sizeof *made + name_bytes);
    if (made == NULL)
        return ENOMEM;
    *made = (struct query){.callback = callback,
                           .data = data,
                           .loop = (uintptr_t)loop,
                           .guest = guest,
                           .references = 1};
    memcpy(made->name, name, name_bytes);
    int error = -uv_async_init(loop, &made->done, on_done);
    if (error != 0) {
        free(made);
        return error;
    }
    error = enqueue(made);
    if (error != 0)
        resolver_cancel(made);
    else
        *query = made;
    return error;
}
