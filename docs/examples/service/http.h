/* Just enough HTTP/1.1 on libuv: one request to a connection, on 127.0.0.1. */
#ifndef HTTP_H
#define HTTP_H

#include <stddef.h>
#include <uv.h>

struct http_request {
    const char *method, *path; /* without the query */
    const char *body;          /* with a NUL after it */
    size_t body_bytes;
    char headers[128]; /* whole lines, to add to the reply */
    /* If it is set, this is called with DATA should the client hang up before its reply. */
    void (*on_hang_up)(void *data);
    void *data;
};

/* Has HANDLE called for each request. Returns the port, or a libuv error. PORT may be 0. */
int http_listen(uv_loop_t *loop, int port, void (*handle)(struct http_request *request));

/* Accepts no more connections. Those that are open go on. */
void http_stop(void);

/* Every request gets exactly one of these, at any time, and must not be used after it. */
void http_reply(struct http_request *request, int status, const char *type, const void *body,
                size_t bytes);
/* Replies with {"error":MESSAGE}. MESSAGE is any UTF-8. */
void http_refuse(struct http_request *request, int status, const char *message);

#endif
