#include "io/file.h"

#include "account/tree/quota.h"
#include "io/disk.h"
#include "io/io.h"
#include "io/path.h"
#include "io/port.h"
#include "vm/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>

#define FIFO_RETRY_SECONDS 0.01

/* Adds STRING to the C string in OUT. False if the result would be too long. */
static bool append(char out[PATH_MAX], value string) {
    size_t used = strlen(out);
    size_t length = string_length(string);
    if (length >= PATH_MAX || used + string_to_utf8(string, 0, length, NULL) >= PATH_MAX)
        return false;
    out[used + string_to_utf8(string, 0, length, out + used)] = '\0';
    return true;
}

static bool is_path(value path) {
    if (!has_type(path, TYPE_STRING) || string_length(path) == 0)
        return false;
    for (size_t i = 0; i < string_length(path) && i < PATH_MAX; i++)
        if (string_char(path, i) == 0)
            return false;
    return true;
}

/* Puts the system's name for PATH in OUT, which is relative only if the process's directory
 * applies. False if it is too long. */
static bool spell(struct vm *vm, value path, char out[PATH_MAX]) {
    out[0] = '\0';
    value directory = parameter_value(vm, vm_hook(vm, HOOK_CURRENT_DIRECTORY));
    bool starts_there = has_type(directory, TYPE_STRING) && string_char(path, 0) != '/';
    return (!starts_there || append(out, directory)) && append(out, path);
}

static value raise_unusable(struct vm *vm, int error, value path) {
    return descriptor_raise(vm, MEDIUM_FILE, "cannot use the path", error, path);
}

static value check_and_spell(struct vm *vm, value path, char out[PATH_MAX]) {
    out[0] = '\0';
    EXPECT(is_path(path), "a path: a string that is not empty and has no NUL character", path);
    return spell(vm, path, out) ? VALUE_VOID : raise_unusable(vm, ENAMETOOLONG, path);
}

static bool opens(const struct path_request *request) {
    return request->action == PATH_READ || request->action == PATH_WRITE;
}

struct path_job {
    struct disk_job disk;
    struct path_request request;
    bool is_taken;
};

static void run(struct task *task) {
    path_answer(&CONTAINER_OF(task, struct path_job, disk.job.task)->request);
}

static void release(struct job *base) {
    struct path_job *job = CONTAINER_OF(base, struct path_job, disk.job);
    struct path_request *request = &job->request;
    if (!job->is_taken && base->task.has_run && opens(request) && request->problem == PATH_FINE &&
        request->result >= 0)
        close(request->result);
    grant_copy_free(&request->grants);
}

static const struct job_kind path_kind = {.release = release};

/* Whether the running thread has waited for an answer, which is then put in REQUEST. */
static bool take_answer(struct vm *vm, struct path_request *request) {
    struct job *base = job_awaited(vm, &path_kind);
    if (base == NULL)
        return false;
    struct path_job *job = CONTAINER_OF(base, struct path_job, disk.job);
    bool has_run = base->task.has_run;
    if (has_run)
        *request = job->request;
    job->is_taken = true;
    job_forget(base->thread);
    return has_run;
}

/* Answers REQUEST under grants of the KINDS, or has the thread wait and returns false. */
static bool submit(struct vm *vm, struct path_request *request, unsigned kinds) {
    struct path_job here = {0}, *job = &here;
    if (job_is_worthwhile(vm)) {
        struct job *made = job_new(vm, sizeof *job);
        if (made == NULL)
            return false;
        job = CONTAINER_OF(made, struct path_job, disk.job);
    }
    request->has_grants = grants_apply(vm);
    if (request->has_grants && !grant_copy_make(vm, kinds, &request->grants))
        return false;
    job->request = *request;
    disk_job_init(&job->disk, run);
    job->disk.number = -1;
    job->disk.name = disk_name(request->name);
    job->disk.is_change = request->action == PATH_WRITE || request->action == PATH_DELETE;
    if (job != &here &&
        job_start(vm, &job->disk.job, &path_kind, vm->accounts.running, request->grants.bytes))
        return !is_failure(job_await(vm, &job->disk.job));
    helper_run_here(&job->disk.job.task);
    grant_copy_free(&job->request.grants);
    *request = job->request;
    return true;
}

/* Fills in the rest of REQUEST, which has its action. PATH is rooted. */
static value ask(struct vm *vm, const value *path, unsigned kinds, struct path_request *request) {
    if (!take_answer(vm, request) &&
        (is_failure(check_and_spell(vm, *path, request->name)) ||
         (opens(request) && descriptor_owner(vm) == NULL) || !submit(vm, request, kinds)))
        return VALUE_FAILURE;
    vm_count_work(vm, SYSTEM_CALL_WORK + request->grants.work);
    if (request->problem == PATH_BACKS_OUT_OF_LINK)
        return error_raise(vm, ERROR_PERMISSION, *path,
                           "permission denied: a sandbox may not use .. after a symbolic link:");
    return request->problem == PATH_FINE ? VALUE_VOID : raise_unusable(vm, -request->result, *path);
}

static value refuse(struct vm *vm, const char *verb, value path) {
    return error_raise(vm, ERROR_PERMISSION, path, "permission denied: this sandbox may not %s",
                       verb);
}

static value fail_to_open(struct vm *vm, const struct path_request *request, value path) {
    if (request->result == -EXDEV)
        return refuse(vm, request->action == PATH_READ ? "read" : "write", path);
    /* Only an open that blocks is told when a FIFO gets its reader. */
    if (request->lacks_reader)
        return wait_to_retry(vm, FIFO_RETRY_SECONDS);
    /* As from the environment, or the folder of a program that was named by such bytes. */
    if (request->result == -ENOENT && strstr(request->name, "\uFFFD") != NULL)
        return error_raise(vm, ERROR_FILE, path,
                           "cannot open the file, as its name had bytes that are not UTF-8:");
    return descriptor_raise(vm, MEDIUM_FILE, "cannot open the file", -request->result, path);
}

/* A port that has taken charge of the descriptor in REQUEST, unless it is a failure. */
static value port_for(struct vm *vm, const struct path_request *request, value path) {
    ROOT(&vm->heap, path);
    bool is_output = request->action == PATH_WRITE;
    value port = port_new_for_descriptor(vm, is_output ? PORT_OUTPUT : PORT_INPUT, path);
    struct custodian *owner = is_failure(port) ? NULL : descriptor_owner(vm);
    if (owner == NULL)
        return VALUE_FAILURE;
    struct descriptor *descriptor = descriptor_new(vm, request->result, request->medium);
    if (descriptor == NULL)
        return descriptor_raise(vm, MEDIUM_FILE, "cannot open the file", ENOMEM, path);
    descriptor->name = disk_name(request->name);
    if (is_output)
        descriptor->quota = quota_retain(custodian_quota(vm->accounts.running));
    port_open(vm, as_port(port), descriptor, owner);
    return port;
}

value file_open(struct vm *vm, value path, unsigned kinds) {
    ROOT(&vm->heap, path);
    struct path_request request = {.action = kinds == GRANT_WRITE ? PATH_WRITE : PATH_READ};
    if (is_failure(ask(vm, &path, kinds, &request)))
        return VALUE_FAILURE;
    value port = request.medium != MEDIUM_FILE && request.has_grants
                     ? error_raise(vm, ERROR_FILE, path, "a sandbox may open only regular files:")
                 : request.result < 0 ? fail_to_open(vm, &request, path)
                                      : port_for(vm, &request, path);
    if (is_failure(port) && request.result >= 0)
        close(request.result);
    return port;
}

value file_open_for_sharing(struct vm *vm, value path) {
    char name[PATH_MAX];
    if (is_failure(check_and_spell(vm, path, name)))
        return VALUE_FAILURE;
    return path_make_absolute(name, name) != 0 || grant_lets_guest_write(vm, name)
               ? refuse(vm, "share", path)
               : file_open(vm, path, GRANT_LIBRARY);
}

value io_open_source(struct vm *vm, const char *path, int *error) {
    *error = 0;
    value port = port_new_for_descriptor(vm, PORT_INPUT, string_from_c(&vm->heap, path));
    if (is_failure(port))
        return port;
    enum medium medium = MEDIUM_FILE;
    int number = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (number < 0) {
        *error = errno;
        return VALUE_FAILURE;
    }
    *error = fcntl(number, F_SETFL, O_NONBLOCK) != 0 ? errno : path_classify(number, &medium);
    struct descriptor *descriptor = *error == 0 ? descriptor_new(vm, number, medium) : NULL;
    if (descriptor == NULL) {
        close(number);
        return VALUE_FAILURE;
    }
    port_open(vm, as_port(port), descriptor, vm->accounts.root);
    return port;
}

value file_exists(struct vm *vm, value path, unsigned kinds) {
    ROOT(&vm->heap, path);
    struct path_request request = {.action = PATH_FIND};
    if (has_type(path, TYPE_STRING) && string_length(path) == 0)
        return VALUE_FALSE;
    if (is_failure(ask(vm, &path, kinds, &request)))
        return VALUE_FAILURE;
    int error = -request.result;
    if (error == EMFILE || error == ENFILE)
        return descriptor_raise(vm, MEDIUM_FILE, "cannot look for the file", error, path);
    return error == EXDEV ? refuse(vm, "look for", path) : boolean_of(error == 0);
}

value file_delete(struct vm *vm, value path) {
    ROOT(&vm->heap, path);
    struct path_request request = {.action = PATH_DELETE};
    if (is_failure(ask(vm, &path, GRANT_WRITE, &request)))
        return VALUE_FAILURE;
    int error = -request.result;
    if (error == EXDEV)
        return refuse(vm, "delete", path);
    if (error != 0)
        return descriptor_raise(vm, MEDIUM_FILE, "cannot delete the file", error, path);
    return VALUE_VOID;
}

value file_directory_path(struct vm *vm, value path) {
    char name[PATH_MAX];
    if (is_failure(check_and_spell(vm, path, name)))
        return VALUE_FAILURE;
    vm_count_work(vm, SYSTEM_CALL_WORK);
    int error = path_make_absolute(name, name);
    if (error != 0)
        return raise_unusable(vm, error, path);
    if (u8_check((const uint8_t *)name, strlen(name)) != NULL)
        return error_raise(vm, ERROR_FILE, path, "the folder's full name is not UTF-8:");
    value string = string_from_c(&vm->heap, name);
    if (!is_failure(string))
        object_make_immutable(string);
    return string;
}

static value names_in(struct heap *heap, DIR *folder) {
    enum { MOST_NAMES = 1000 };
    value names = VALUE_NULL;
    ROOT(heap, names);
    const struct dirent *entry;
    for (size_t i = 0; i < MOST_NAMES && !is_failure(names) && (entry = readdir(folder)) != NULL;
         i++) {
        value name = string_from_c(heap, entry->d_name);
        names = pair_new(heap, name, names);
    }
    closedir(folder);
    return names;
}

value file_inspect(struct vm *vm, value path) {
    char name[PATH_MAX], real[PATH_MAX];
    if (is_failure(check_and_spell(vm, path, name)))
        return VALUE_FAILURE;
    vm_count_work(vm, SYSTEM_CALL_WORK);
    struct stat about;
    DIR *folder = NULL;
    if (realpath(name, real) == NULL || stat(real, &about) != 0 ||
        (S_ISDIR(about.st_mode) && (folder = opendir(real)) == NULL))
        return string_from_c(&vm->heap, strerror(errno));
    value contents =
        folder != NULL ? names_in(&vm->heap, folder) : boolean_of(S_ISREG(about.st_mode));
    ROOT(&vm->heap, contents);
    value resolved = string_from_c(&vm->heap, real);
    return pair_new(&vm->heap, resolved, contents);
}

int file_grant(struct vm *vm, struct custodian *sandbox, enum grant_kind kind, value path) {
    char spelling[PATH_MAX];
    char name[GRANT_NAME_BYTES];
    if (!is_path(path))
        return EINVAL;
    vm_count_work(vm, SYSTEM_CALL_WORK);
    int error = spell(vm, path, spelling) ? path_make_absolute(spelling, name) : ENAMETOOLONG;
    return error != 0 ? error : grant_add_path(vm, sandbox, kind, name, spelling);
}
