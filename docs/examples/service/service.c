/* A service that runs its tenants' programs: README.md has the requests.
 *
 *     service PORT          prints its port on 127.0.0.1, and serves until SIGTERM
 *
 * - A tenant is a custodian, so its bill outlasts its programs. Each upload is a sandbox under it.
 * - Whatever runs a tenant's code is submitted, and never waited for.
 * - Any call of Tally's that runs may call on_loaded or on_answered for another request. */
#include "http.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define MOST_TENANTS 100000
#define MOST_JOBS 16 /* of one tenant's, under way at once */
#define MOST_REPLY_BYTES (1 << 20)
#define NAME_BYTES 64
#define LINES_PER_TURN 256 /* of /metrics */
#define LOADING_FACTOR 10  /* an upload may take as long as this many calls */

static const struct plan {
    const char *name;
    uint64_t memory_bytes, cpu_nanoseconds, time_nanoseconds;
} plans[] = {
    {"free", 8 << 20, 1 * SECOND, 10 * SECOND},
    {"pro", 64 << 20, 5 * SECOND, 60 * SECOND},
};

/* The service's own code, which no tenant can redefine. It is called inside the sandbox, so JSON is
 * read and written under the tenant's limits. It gives the reply, or why the body is no JSON. */
static const char *const answer_text =
    "(import (scheme base) (tally json))"
    "(lambda (handle body)"
    "  (let ((request (guard (e (#t e)) (string->json (utf8->string body)))))"
    "    (if (error-object? request)"
    "        (error-object-message request)"
    "        (string->utf8 (json->string (handle request))))))";

struct tenant {
    char name[NAME_BYTES];
    const struct plan *plan;
    tally_value custodian, warning;
    struct program *program; /* NULL until an upload has succeeded */
    bool is_loading;
    unsigned jobs;
    unsigned users; /* `tenants`, and each of its programs */
    uint64_t calls, failures;
};

/* One that has been replaced lives until its calls have been answered. */
struct program {
    struct tenant *tenant;
    tally_sandbox *sandbox;
    tally_value handle; /* kept in the sandbox's name, so it goes when that does */
    unsigned users;     /* its tenant, and each job */
};

/* An upload or a call that is under way. */
struct job {
    struct http_request *request;
    struct program *program;
    tally_ticket ticket;
};

static tally_vm *vm;
static tally_value answer, nowhere;
static struct tenant *tenants[MOST_TENANTS]; /* in the order of their names */
static size_t tenant_count;

/* ---- Tenants ---- */

static void on_nearly_full(void *data) {
    const struct tenant *tenant = data;
    fprintf(stderr, "%s has used three quarters of its plan's memory\n", tenant->name);
}

static void apply_plan(struct tenant *tenant) {
    if (tenant->program == NULL)
        return;
    const struct plan *plan = tenant->plan;
    tally_sandbox_set_limit(tenant->program->sandbox, TALLY_LIMIT_CPU, plan->cpu_nanoseconds);
    tally_sandbox_set_limit(tenant->program->sandbox, TALLY_LIMIT_TIME, plan->time_nanoseconds);
    tally_sandbox_set_limit(tenant->program->sandbox, TALLY_LIMIT_MEMORY, plan->memory_bytes);
    tally_value custodian = tally_sandbox_custodian(tenant->program->sandbox);
    tally_value warning =
        tally_on_memory(vm, custodian, plan->memory_bytes / 4 * 3, on_nearly_full, tenant);
    tally_release(vm, tenant->warning); /* only now, as on_loaded may have set it meanwhile */
    tenant->warning = warning;
}

static void release_tenant(struct tenant *tenant) {
    if (--tenant->users == 0) {
        tally_release(vm, tenant->warning);
        tally_release(vm, tenant->custodian);
        free(tenant);
    }
}

static void release_program(struct program *program) {
    if (program != NULL && --program->users == 0) {
        tally_sandbox_close(program->sandbox);
        release_tenant(program->tenant);
        free(program);
    }
}

/* Where NAME is among the tenants, or would go. */
static size_t place_of(const char *name) {
    size_t low = 0, high = tenant_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(tenants[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct tenant *find_tenant(const char *name) {
    size_t at = place_of(name);
    return at < tenant_count && strcmp(tenants[at]->name, name) == 0 ? tenants[at] : NULL;
}

static struct tenant *add_tenant(const char *name) {
    tally_value custodian = tally_keep(vm, tally_custodian(vm, tally_root_custodian(vm)));
    struct tenant *tenant =
        tenant_count < MOST_TENANTS && !tally_is_none(custodian) ? malloc(sizeof *tenant) : NULL;
    if (tenant == NULL) {
        tally_custodian_shut_down(vm, custodian);
        tally_release(vm, custodian);
        return NULL;
    }
    *tenant = (struct tenant){.plan = &plans[0], .custodian = custodian, .users = 1};
    snprintf(tenant->name, sizeof tenant->name, "%s", name);
    size_t at = place_of(name);
    for (size_t i = tenant_count++; i > at; i--)
        tenants[i] = tenants[i - 1];
    tenants[at] = tenant;
    return tenant;
}

/* Its jobs end with TALLY_STOPPED. */
static void remove_tenant(struct tenant *tenant) {
    for (size_t i = place_of(tenant->name) + 1; i < tenant_count; i++)
        tenants[i - 1] = tenants[i];
    tenant_count--;
    tally_custodian_shut_down(vm, tenant->custodian);
    release_program(tenant->program);
    release_tenant(tenant);
}

/* ---- Jobs ---- */

/* Replies with the last error, and with FAULT as the status if that is the program's doing. */
static void report_failure(struct http_request *request, tally_status status, int fault) {
    const tally_error *error = tally_last_error(vm);
    char text[8192];
    size_t place = 0;
    if (tally_error_file(error) != NULL)
        place = (size_t)snprintf(text, sizeof text, "%s:%u:%u: ", tally_error_file(error),
                                 tally_error_line(error), tally_error_column(error));
    snprintf(text + place, sizeof text - place, "%s", tally_error_message(error));
    if (status == TALLY_STOPPED || status == TALLY_EXITED)
        http_refuse(request, 503, "the program has ended");
    else
        http_refuse(request, status == TALLY_ERROR || status == TALLY_LIMIT ? fault : 503, text);
}

static void cancel_job(void *job) {
    tally_cancel(vm, ((struct job *)job)->ticket);
}

static void end_job(struct job *job) {
    job->program->tenant->jobs--;
    release_program(job->program);
    free(job);
}

/* DONE is called exactly once, even if this fails. */
static void start_job(struct job *job, const tally_request *work, tally_done *done) {
    job->program->users++;
    job->program->tenant->jobs++;
    job->request->on_hang_up = cancel_job;
    job->request->data = job;
    tally_status status =
        tally_sandbox_submit(job->program->sandbox, work, done, job, &job->ticket);
    if (status != TALLY_OK)
        done(vm, job, status, tally_none());
}

static void reply_with_json(struct http_request *request, const char *json) {
    http_reply(request, 200, "application/json", json, strlen(json));
}

/* Only now does the new program take the old one's place. */
static void on_loaded(tally_vm *same, void *data, tally_status status, tally_value result) {
    (void)same, (void)result;
    struct job *job = data;
    struct program *program = job->program;
    struct tenant *tenant = program->tenant;
    tally_value handle = tally_none();
    if (status == TALLY_OK)
        status = tally_sandbox_lookup(program->sandbox, "handle", &handle);
    if (status == TALLY_OK && tally_type_of(vm, handle) != TALLY_TYPE_PROCEDURE)
        handle = tally_fail(vm, "handle is not a procedure");
    if (status == TALLY_OK)
        program->handle = tally_keep_for(vm, tally_sandbox_custodian(program->sandbox), handle);
    if (status == TALLY_OK && tally_is_none(program->handle))
        status = tally_error_status(tally_last_error(vm));
    if (status == TALLY_OK) {
        release_program(tenant->program);
        tenant->program = program;
        program->users++;
        apply_plan(tenant);
        reply_with_json(job->request, "{}\n");
    } else {
        report_failure(job->request, status, 422);
    }
    tenant->is_loading = false;
    end_job(job);
}

static void upload(struct http_request *request, struct tenant *tenant) {
    if (tenant->is_loading) {
        http_refuse(request, 409, "another upload is under way");
        return;
    }
    if (strlen(request->body) != request->body_bytes) {
        http_refuse(request, 400, "the program has a NUL byte");
        return;
    }
    tally_sandbox_options options = TALLY_SANDBOX_OPTIONS;
    options.name = tenant->name;
    options.custodian = &tenant->custodian;
    options.memory_bytes = tenant->plan->memory_bytes;
    options.output_port = options.error_port = &nowhere;
    options.is_serial = true;
    struct program *program = malloc(sizeof *program);
    struct job *job = malloc(sizeof *job);
    tally_sandbox *sandbox;
    if (program == NULL || job == NULL || tally_sandbox_open(vm, &options, &sandbox) != TALLY_OK) {
        free(program);
        free(job);
        http_refuse(request, 503, "there is no room for the program");
        return;
    }
    *program = (struct program){.tenant = tenant, .sandbox = sandbox};
    *job = (struct job){.request = request, .program = program};
    tenant->users++;
    tenant->is_loading = true;
    tally_request work = TALLY_REQUEST;
    work.text = request->body;
    work.path = tenant->name;
    work.cpu_nanoseconds = LOADING_FACTOR * tenant->plan->cpu_nanoseconds;
    work.time_nanoseconds = LOADING_FACTOR * tenant->plan->time_nanoseconds;
    start_job(job, &work, on_loaded);
}

/* RESULT is checked, as a guest can return what it likes by a continuation. */
static void on_answered(tally_vm *same, void *data, tally_status status, tally_value result) {
    (void)same;
    struct job *job = data;
    struct http_request *request = job->request;
    tally_cost cost = TALLY_COST;
    tally_last_cost(vm, &cost);
    snprintf(request->headers, sizeof request->headers, "Server-Timing: cpu;dur=%.3f\r\n",
             (double)cost.cpu_nanoseconds / MILLISECOND);
    bool is_bad_request = tally_type_of(vm, result) == TALLY_TYPE_STRING;
    size_t bytes;
    const void *json = NULL;
    if (is_bad_request)
        tally_plain_fail(vm, tally_get_text(vm, result, NULL));
    else
        json = tally_get_bytes(vm, result, &bytes);
    if (json != NULL && bytes > MOST_REPLY_BYTES) {
        tally_fail(vm, "the reply is over 1 MiB");
        json = NULL;
    }
    if (json != NULL)
        http_reply(request, 200, "application/json", json, bytes);
    else
        report_failure(request, status == TALLY_OK ? TALLY_ERROR : status,
                       is_bad_request ? 400 : 500);
    job->program->tenant->calls++;
    job->program->tenant->failures += json == NULL;
    end_job(job);
}

static void call(struct http_request *request, struct tenant *tenant) {
    if (tenant->program == NULL || !tally_sandbox_is_alive(tenant->program->sandbox)) {
        http_refuse(request, 503, "no program is running: upload one");
        return;
    }
    struct job *job = tenant->jobs < MOST_JOBS ? malloc(sizeof *job) : NULL;
    if (job == NULL) {
        http_refuse(request, 429, "too many calls are under way");
        return;
    }
    *job = (struct job){.request = request, .program = tenant->program};
    tally_value args[] = {tenant->program->handle,
                          tally_bytevector(vm, request->body, request->body_bytes)};
    tally_request work = TALLY_REQUEST;
    work.procedure = answer;
    work.args = args;
    work.count = COUNT_OF(args);
    start_job(job, &work, on_answered);
}

/* ---- Metering ---- */

static tally_usage usage_of(tally_value custodian) {
    tally_usage usage = TALLY_USAGE;
    tally_custodian_usage(vm, custodian, &usage);
    return usage;
}

/* Exact, in time proportional to what this one tenant holds. */
static void meter(struct http_request *request, struct tenant *tenant) {
    tally_custodian_measure(vm, tenant->custodian);
    tally_usage usage = usage_of(tenant->custodian);
    char json[512];
    snprintf(json, sizeof json,
             "{\"plan\":\"%s\",\"memory_bytes\":%" PRIu64 ",\"cpu_nanoseconds\":%" PRIu64
             ",\"steps\":%" PRIu64 ",\"calls\":%" PRIu64 ",\"jobs\":%u}\n",
             tenant->plan->name, usage.charged_bytes, usage.cpu_nanoseconds, usage.steps,
             tenant->calls, tenant->jobs);
    reply_with_json(request, json);
}

/* Writes a metric's heading. By convention, the name of one that only rises ends in _total. */
static void describe(FILE *out, const char *name, const char *help) {
    fprintf(out, "# HELP tally_%s %s\n# TYPE tally_%s %s\n", name, help, name,
            strstr(name, "_total") != NULL ? "counter" : "gauge");
}

static void write_vm_metric(FILE *out, const char *name, const char *help, double figure) {
    describe(out, name, help);
    fprintf(out, "tally_%s %.15g\n", name, figure);
}

enum figure { UP, CALLS, FAILURES, CPU, MEMORY, MEMORY_LIMIT, FIGURES };

/* These are all free. It is a sandbox that has a close bound on its memory, not its parent. */
static uint64_t figure_of(const struct tenant *tenant, enum figure figure) {
    tally_sandbox *sandbox = tenant->program != NULL ? tenant->program->sandbox : NULL;
    switch (figure) {
    case UP:
        return tally_sandbox_is_alive(sandbox);
    case CALLS:
        return tenant->calls;
    case FAILURES:
        return tenant->failures;
    case CPU:
        return usage_of(tenant->custodian).cpu_nanoseconds;
    case MEMORY:
        return tally_sandbox_is_alive(sandbox)
                   ? usage_of(tally_sandbox_custodian(sandbox)).upper_bound_bytes
                   : 0;
    default:
        return tenant->plan->memory_bytes;
    }
}

static const char *const figure_names[FIGURES][2] = {
    [UP] = {"tenant_up", "Whether its program is running."},
    [CALLS] = {"tenant_calls_total", "Calls that have ended."},
    [FAILURES] = {"tenant_failures_total", "Calls that have failed."},
    [CPU] = {"tenant_cpu_seconds_total", "Processor time."},
    [MEMORY] = {"tenant_memory_bytes", "An upper bound on what its program holds."},
    [MEMORY_LIMIT] = {"tenant_memory_limit_bytes", "What its plan allows."},
};

/* A reply to /metrics. It is written a few lines in each turn of the loop, so that nobody waits. */
struct scrape {
    uv_idle_t turn;
    struct http_request *request;
    FILE *out;
    char *text;
    size_t bytes;
    enum figure figure;    /* a metric's lines must be together */
    char next[NAME_BYTES]; /* a tenant's name, as tenants come and go meanwhile; or "" */
};

/* A tenant's name has nothing that a label would escape. */
static void write_tenant_metrics(struct scrape *scrape) {
    enum figure figure = scrape->figure;
    if (scrape->next[0] == '\0')
        describe(scrape->out, figure_names[figure][0], figure_names[figure][1]);
    size_t at = place_of(scrape->next);
    for (size_t end = at + LINES_PER_TURN; at < end && at < tenant_count; at++)
        fprintf(scrape->out, "tally_%s{tenant=\"%s\"} %" PRIu64 "%s\n", figure_names[figure][0],
                tenants[at]->name, figure_of(tenants[at], figure), figure == CPU ? "e-9" : "");
    snprintf(scrape->next, sizeof scrape->next, "%s", at < tenant_count ? tenants[at]->name : "");
    scrape->figure += at == tenant_count;
}

static void write_vm_metrics(FILE *out) {
    tally_statistics all = TALLY_STATISTICS;
    tally_vm_statistics(vm, &all);
    write_vm_metric(out, "heap_bytes", "The heap, with its garbage.", (double)all.heap_bytes);
    write_vm_metric(out, "threads", "Scheme threads that are alive.", (double)all.threads);
    write_vm_metric(out, "collector_seconds_total", "Time in the collector.",
                    (double)all.collector_nanoseconds / 1e9);
    write_vm_metric(out, "longest_pause_seconds", "The collector's longest pause.",
                    (double)all.longest_pause_nanoseconds / 1e9);
}

static void free_scrape(uv_handle_t *turn) {
    struct scrape *scrape = turn->data;
    free(scrape->text);
    free(scrape);
}

static void go_on_scraping(uv_idle_t *turn) {
    struct scrape *scrape = turn->data;
    if (scrape->figure < FIGURES) {
        tally_scope scope = tally_scope_open(vm);
        write_tenant_metrics(scrape);
        tally_scope_close(vm, scope);
        return;
    }
    write_vm_metrics(scrape->out);
    if (fclose(scrape->out) == 0 && vm != NULL)
        http_reply(scrape->request, 200, "text/plain; version=0.0.4; charset=utf-8", scrape->text,
                   scrape->bytes);
    else
        http_refuse(scrape->request, 503, "the service is full or stopping");
    uv_close((uv_handle_t *)turn, free_scrape);
}

static void serve_metrics(struct http_request *request) {
    struct scrape *scrape = calloc(1, sizeof *scrape);
    if (scrape == NULL || (scrape->out = open_memstream(&scrape->text, &scrape->bytes)) == NULL) {
        free(scrape);
        http_refuse(request, 503, "there is no room for the metrics");
        return;
    }
    scrape->request = request;
    uv_idle_init(uv_default_loop(), &scrape->turn);
    scrape->turn.data = scrape;
    uv_idle_start(&scrape->turn, go_on_scraping);
}

/* ---- Requests ---- */

static void change_plan(struct http_request *request, struct tenant *tenant) {
    for (const struct plan *plan = plans; plan < plans + COUNT_OF(plans); plan++) {
        if (strcmp(request->body, plan->name) == 0) {
            tenant->plan = plan;
            apply_plan(tenant);
            reply_with_json(request, "{}\n");
            return;
        }
    }
    http_refuse(request, 400, "the plans are free and pro");
}

static void delete_tenant(struct http_request *request, struct tenant *tenant) {
    remove_tenant(tenant);
    reply_with_json(request, "{}\n");
}

static const struct route {
    const char *method, *suffix; /* after /tenants/NAME */
    void (*serve)(struct http_request *request, struct tenant *tenant);
} routes[] = {
    {"PUT", "", upload},
    {"POST", "", call},
    {"GET", "", meter},
    {"DELETE", "", delete_tenant},
    {"PUT", "/plan", change_plan},
};

static void serve_tenant(struct http_request *request, const char *path) {
    char name[NAME_BYTES];
    size_t length = strcspn(path, "/");
    if (length == 0 || length >= NAME_BYTES ||
        strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789-") != length) {
        http_refuse(request, 400, "a name is 1 to 63 lower-case letters, digits and hyphens");
        return;
    }
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    const struct route *route = routes, *end = routes + COUNT_OF(routes);
    while (route < end && (strcmp(route->method, request->method) != 0 ||
                           strcmp(route->suffix, path + length) != 0))
        route++;
    struct tenant *tenant = find_tenant(name);
    if (route == end)
        http_refuse(request, 404, "there is no such request");
    else if (tenant == NULL && route->serve != upload)
        http_refuse(request, 404, "there is no such tenant");
    else if (tenant == NULL && (tenant = add_tenant(name)) == NULL)
        http_refuse(request, 503, "there is no room for another tenant");
    else
        route->serve(request, tenant);
}

static void serve(struct http_request *request) {
    static const char prefix[] = "/tenants/";
    tally_scope scope = tally_scope_open(vm);
    if (vm == NULL)
        http_refuse(request, 503, "the service is stopping");
    else if (strcmp(request->method, "GET") == 0 && strcmp(request->path, "/metrics") == 0)
        serve_metrics(request);
    else if (strncmp(request->path, prefix, strlen(prefix)) == 0)
        serve_tenant(request, request->path + strlen(prefix));
    else
        http_refuse(request, 404, "there is no such request");
    tally_scope_close(vm, scope);
}

/* ---- The service ---- */

/* Closing the VM answers the jobs that are under way. */
static void on_terminate(uv_signal_t *terminate, int number) {
    (void)number;
    uv_close((uv_handle_t *)terminate, NULL);
    http_stop();
    while (tenant_count > 0)
        remove_tenant(tenants[tenant_count - 1]);
    tally_vm_close(vm);
    vm = NULL;
}

/* What tenants print would otherwise be kept, and count against them until it was taken. */
static void discard(void *data, const char *start, size_t bytes) {
    (void)data, (void)start, (void)bytes;
}

static int give_up(const char *message) {
    fprintf(stderr, "service: %s\n", message);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    char *end = NULL;
    long port = argc == 2 ? strtol(argv[1], &end, 10) : -1;
    if (port < 0 || port > 65535 || end == argv[1] || *end != '\0')
        return give_up("give a port, or 0 for any");
    uv_loop_t *loop = uv_default_loop();
    uv_signal_t terminate;
    signal(SIGPIPE, SIG_IGN);
    if (loop == NULL || uv_signal_init(loop, &terminate) != 0 ||
        uv_signal_start(&terminate, on_terminate, SIGTERM) != 0 ||
        tally_vm_open(NULL, &vm) != TALLY_OK)
        return give_up("out of memory or descriptors");
    nowhere = tally_output_port(vm, discard, NULL);
    if (tally_is_none(nowhere) || tally_eval(vm, answer_text, &answer) != TALLY_OK ||
        tally_attach(vm, loop, MILLISECOND) != TALLY_OK)
        return give_up(tally_error_message(tally_last_error(vm)));
    if ((port = http_listen(loop, (int)port, serve)) < 0)
        return give_up(uv_strerror((int)port));
    printf("%ld\n", port);
    fflush(stdout);
    uv_run(loop, UV_RUN_DEFAULT);
    return uv_loop_close(loop) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
