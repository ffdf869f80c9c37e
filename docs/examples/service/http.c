#include "http.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MOST_HEAD_BYTES 8192
#define MOST_BODY_BYTES 262144
#define PATIENCE_MILLISECONDS 10000 /* for a request to come, and for a reply to be taken */

struct connection {
    struct http_request request;
    enum { READING, HANDLING, REPLYING } state;
    int users; /* the socket, the timer, and whoever owes the reply */
    uv_tcp_t socket;
    uv_timer_t timer;
    uv_write_t write;
    uv_shutdown_t shutdown;
    char *reply;
    size_t used;
    char input[MOST_HEAD_BYTES + MOST_BODY_BYTES + 1];
};

static uv_tcp_t listener;
static void (*handler)(struct http_request *request);

static void stop_using(struct connection *connection) {
    if (--connection->users == 0) {
        free(connection->reply);
        free(connection);
    }
}

static void on_closed(uv_handle_t *handle) {
    stop_using(handle->data);
}

static void hang_up(struct connection *connection) {
    if (uv_is_closing((uv_handle_t *)&connection->socket))
        return;
    uv_close((uv_handle_t *)&connection->socket, on_closed);
    uv_close((uv_handle_t *)&connection->timer, on_closed);
    if (connection->state == HANDLING && connection->request.on_hang_up != NULL)
        connection->request.on_hang_up(connection->request.data);
}

static void on_timeout(uv_timer_t *timer) {
    hang_up(timer->data);
}

/* ---- Replies ---- */

/* The client closes first. Closing with its input unread could destroy the reply on its way. */
static void on_written(uv_write_t *write, int status) {
    struct connection *connection = write->handle->data;
    if (status != 0 || uv_shutdown(&connection->shutdown, write->handle, NULL) != 0)
        hang_up(connection);
}

void http_reply(struct http_request *request, int status, const char *type, const void *body,
                size_t bytes) {
    struct connection *connection = (struct connection *)request;
    char head[512];
    size_t head_bytes =
        (size_t)snprintf(head, sizeof head,
                         "HTTP/1.1 %d \r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                         "X-Content-Type-Options: nosniff\r\nConnection: close\r\n%s\r\n",
                         status, type, bytes, request->headers);
    connection->state = REPLYING;
    connection->reply = malloc(head_bytes + bytes);
    if (connection->reply != NULL) {
        memcpy(connection->reply, head, head_bytes);
        memcpy(connection->reply + head_bytes, body, bytes);
    }
    uv_buf_t buffer = {.base = connection->reply, .len = head_bytes + bytes};
    if (connection->reply == NULL ||
        uv_timer_start(&connection->timer, on_timeout, PATIENCE_MILLISECONDS, 0) != 0 ||
        uv_write(&connection->write, (uv_stream_t *)&connection->socket, &buffer, 1, on_written))
        hang_up(connection);
    stop_using(connection);
}

void http_refuse(struct http_request *request, int status, const char *message) {
    char *json = malloc(6 * strlen(message) + sizeof "{\"error\":\"\"}\n"), *end = json;
    if (json == NULL) {
        http_reply(request, status, "text/plain", "", 0);
        return;
    }
    end = stpcpy(end, "{\"error\":\"");
    for (const unsigned char *at = (const unsigned char *)message; *at != '\0'; at++)
        end += sprintf(end, *at < ' ' ? "\\u%04x" : strchr("\"\\", *at) ? "\\%c" : "%c", *at);
    end = stpcpy(end, "\"}\n");
    http_reply(request, status, "application/json", json, (size_t)(end - json));
    free(json);
}

/* ---- Requests ---- */

/* The connection's request, whose reply the caller now owes. */
static struct http_request *take_request(struct connection *connection) {
    uv_timer_stop(&connection->timer);
    connection->state = HANDLING;
    connection->users++;
    return &connection->request;
}

static const char *header_value(const char *line, const char *name) {
    size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 ? line + length + strspn(line + length, " \t")
                                                : NULL;
}

/* The head is a string. False if it has been refused. */
static bool parse_head(struct connection *connection) {
    struct http_request *request = &connection->request;
    char *lines, *words, *line = strtok_r(connection->input, "\r\n", &lines);
    request->method = line != NULL ? strtok_r(line, " ", &words) : NULL;
    char *target = request->method != NULL ? strtok_r(NULL, " ", &words) : NULL;
    if (target == NULL || target[0] != '/' || strncmp(words, "HTTP/1.", 7) != 0) {
        http_refuse(take_request(connection), 400, "that is no HTTP/1.1 request");
        return false;
    }
    target[strcspn(target, "?")] = '\0';
    request->path = target;
    bool is_asking = false;
    while ((line = strtok_r(NULL, "\r\n", &lines)) != NULL) {
        const char *length = header_value(line, "content-length:");
        char *end = NULL;
        if (length != NULL)
            request->body_bytes = strtoul(length, &end, 10);
        if (header_value(line, "transfer-encoding:") != NULL ||
            (length != NULL && (*length < '0' || *length > '9' || end[strspn(end, " \t")]))) {
            http_refuse(take_request(connection), 411, "give the body's Content-Length");
            return false;
        }
        is_asking |= header_value(line, "expect:") != NULL;
    }
    if (request->body_bytes > MOST_BODY_BYTES) {
        http_refuse(take_request(connection), 413, "the body is over 256 KiB");
        return false;
    }
    static char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    if (is_asking)
        uv_try_write((uv_stream_t *)&connection->socket,
                     &(uv_buf_t){.base = go_on, .len = sizeof go_on - 1}, 1);
    return true;
}

/* What comes after the request is read only to notice a hang-up. */
static void give_room(uv_handle_t *socket, size_t wanted, uv_buf_t *buffer) {
    (void)wanted;
    static char unwanted[4096];
    struct connection *connection = socket->data;
    size_t most = connection->request.body != NULL ? sizeof connection->input - 1 : MOST_HEAD_BYTES;
    *buffer = connection->state == READING ? uv_buf_init(connection->input + connection->used,
                                                         (unsigned)(most - connection->used))
                                           : uv_buf_init(unwanted, sizeof unwanted);
}

static void on_read(uv_stream_t *socket, ssize_t bytes, const uv_buf_t *buffer) {
    (void)buffer;
    struct connection *connection = socket->data;
    struct http_request *request = &connection->request;
    if (bytes < 0)
        hang_up(connection);
    if (bytes < 0 || connection->state != READING)
        return;
    connection->used += (size_t)bytes;
    if (request->body == NULL) {
        char *blank = strstr(connection->input, "\r\n\r\n");
        if (blank == NULL) {
            if (connection->used == MOST_HEAD_BYTES)
                http_refuse(take_request(connection), 431, "the headers are over 8 KiB");
            return;
        }
        *blank = '\0';
        request->body = blank + 4;
        if (!parse_head(connection))
            return;
    }
    size_t end = (size_t)(request->body - connection->input) + request->body_bytes;
    if (connection->used >= end) {
        connection->input[end] = '\0';
        handler(take_request(connection));
    }
}

static void on_connection(uv_stream_t *server, int status) {
    struct connection *connection = status == 0 ? calloc(1, sizeof *connection) : NULL;
    if (connection == NULL)
        return;
    uv_tcp_init(server->loop, &connection->socket);
    uv_timer_init(server->loop, &connection->timer);
    connection->socket.data = connection->timer.data = connection;
    connection->users = 2;
    uv_timer_start(&connection->timer, on_timeout, PATIENCE_MILLISECONDS, 0);
    if (uv_accept(server, (uv_stream_t *)&connection->socket) != 0 ||
        uv_read_start((uv_stream_t *)&connection->socket, give_room, on_read) != 0)
        hang_up(connection);
}

int http_listen(uv_loop_t *loop, int port, void (*handle)(struct http_request *request)) {
    struct sockaddr_in address;
    int bytes = sizeof address, error;
    handler = handle;
    if ((error = uv_ip4_addr("127.0.0.1", port, &address)) != 0 ||
        (error = uv_tcp_init(loop, &listener)) != 0 ||
        (error = uv_tcp_bind(&listener, (struct sockaddr *)&address, 0)) != 0 ||
        (error = uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection)) != 0 ||
        (error = uv_tcp_getsockname(&listener, (struct sockaddr *)&address, &bytes)) != 0)
        return error;
    return ntohs(address.sin_port);
}

void http_stop(void) {
    uv_close((uv_handle_t *)&listener, NULL);
}
