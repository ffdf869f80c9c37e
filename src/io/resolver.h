/* resolver.h: calls getaddrinfo on helpers (system/helper.h).
 * - getaddrinfo cannot be stopped, so a cancelled query may keep its thread for a while. Nothing
 *   waits for that. The threads are bounded, and further queries queue for them.
 * - One guest's queries, cancelled or not, have only a few of the threads at a time. */
#ifndef TALLY_IO_RESOLVER_H
#define TALLY_IO_RESOLVER_H

#include <netdb.h>
#include <uv.h>

struct query;

/* What a query takes in C memory, besides its name. */
#define QUERY_BYTES (sizeof(uv_async_t) + 20 * sizeof(void *))

/* Why a query found nothing. */
struct query_failure {
    int status;       /* getaddrinfo's, or 0 */
    int error_number; /* with EAI_SYSTEM */
};

/* The query is over. ADDRESSES, which may be NULL, last until this returns. */
typedef void query_callback(void *data, const struct addrinfo *addresses,
                            struct query_failure failure);

/* Has LOOP call CALLBACK with DATA once NAME is resolved. Returns 0 and sets *QUERY, or an errno.
 * GUEST tells apart the guests that use LOOP, and is 0 for the host. */
int resolver_ask(uv_loop_t *loop, uint64_t guest, const char *name, query_callback *callback,
                 void *data, struct query **query);

/* For a query that is not over. Its callback will not be called. */
void resolver_cancel(struct query *query);

#endif
