#include "io/file.h"

#include "account/tree/quota.h"
#include "io/io.h"
#include "io/port.h"
#include "vm/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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
    vm_count_work(vm, SYSTEM_CALL_WORK);
    value directory = parameter_value(vm, vm_hook(vm, HOOK_CURRENT_DIRECTORY));
    bool starts_there = has_type(directory, TYPE_STRING) && string_char(path, 0) != '/';
    return (!starts_there || append(out, directory)) && append(out, path);
}

/* Follows the steps of PATH from the USED bytes at OUT, which start and end with a slash. */
static size_t follow(char *out, size_t used, const char *path) {
    while (*path != '\0') {
        size_t bytes = strcspn(path, "/");
        if (bytes == 2 && path[0] == '.' && path[1] == '.') {
            if (used > 1)
                used = (size_t)((char *)memrchr(out, '/', used - 1) - out) + 1;
        } else if (bytes > 1 || (bytes == 1 && path[0] != '.')) {
            memcpy(out + used, path, bytes);
            used += bytes;
            out[used++] = '/';
        }
        path += bytes + (path[bytes] == '/');
    }
    return used;
}

/* Puts in NAME the absolute form of PATH, as grant.h describes it. Returns 0 or an errno. */
static int make_absolute(const char *path, char name[GRANT_NAME_BYTES]) {
    char start[PATH_MAX] = "";
    if (path[0] != '/' && getcwd(start, sizeof start) == NULL)
        return errno;
    char whole[2 * PATH_MAX + 2] = "/";
    size_t bytes = follow(whole, follow(whole, 1, start), path);
    if (bytes >= GRANT_NAME_BYTES)
        return ENAMETOOLONG;
    memcpy(name, whole, bytes);
    name[bytes] = '\0';
    return 0;
}

/* Whether a .. in PATH follows a granted link, so that removing it as text names another file. */
static bool backs_out_of_link(struct vm *vm, unsigned kinds, char *path) {
    bool is_link = false;
    for (char *at = strstr(path, "/.."); at != NULL && !is_link; at = strstr(at + 1, "/..")) {
        if (at[3] != '/' && at[3] != '\0')
            continue;
        char name[GRANT_NAME_BYTES];
        *at = '\0';
        int error = make_absolute(path, name);
        *at = '/';
        vm_count_work(vm, SYSTEM_CALL_WORK + (size_t)(at - path));
        int number = error == 0 ? grant_open(vm, kinds, name, O_PATH | O_NOFOLLOW) : -error;
        if (number < 0)
            continue;
        struct stat status;
        is_link = fstat(number, &status) == 0 && S_ISLNK(status.st_mode);
        close(number);
    }
    return is_link;
}

/* Checks PATH, and puts its name in OUT. That is absolute for grants of the KINDS, which know only
 * such names, and with no KINDS at all. */
static value resolve(struct vm *vm, value path, unsigned kinds, char out[PATH_MAX]) {
    out[0] = '\0';
    EXPECT(is_path(path), "a path: a string that is not empty and has no NUL character", path);
    bool needs_grant = kinds != 0 && grants_apply(vm);
    int error = spell(vm, path, out) ? 0 : ENAMETOOLONG;
    if (error == 0 && needs_grant && backs_out_of_link(vm, kinds, out))
        return error_raise(vm, ERROR_PERMISSION, path,
                           "permission denied: a sandbox may not use .. after a symbolic link:");
    if (error == 0 && (needs_grant || kinds == 0))
        error = make_absolute(out, out);
    return error == 0 ? VALUE_VOID
                      : descriptor_raise(vm, MEDIUM_FILE, "cannot use the path", error, path);
}

static value refuse(struct vm *vm, const char *verb, value path) {
    return error_raise(vm, ERROR_PERMISSION, path, "permission denied: this sandbox may not %s",
                       verb);
}

/* Returns a descriptor or a negated errno. */
static int open_name(struct vm *vm, unsigned kinds, const char *name, int flags) {
    if (grants_apply(vm))
        return grant_open(vm, kinds, name, flags);
    int number = open(name, flags | O_CLOEXEC, 0666);
    return number >= 0 ? number : -errno;
}

/* Returns 0 or an errno. */
static int classify(int number, enum medium *medium) {
    struct stat status;
    if (fstat(number, &status) != 0)
        return errno;
    *medium = S_ISREG(status.st_mode) ? MEDIUM_FILE : MEDIUM_STREAM;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static bool is_fifo(const char *name) {
    struct stat status;
    return stat(name, &status) == 0 && S_ISFIFO(status.st_mode);
}

value file_open(struct vm *vm, value path, unsigned kinds) {
    enum direction direction = kinds == GRANT_WRITE ? DIRECTION_OUT : DIRECTION_IN;
    char name[PATH_MAX];
    ROOT(&vm->heap, path);
    if (is_failure(resolve(vm, path, kinds, name)))
        return VALUE_FAILURE;
    value port =
        port_new_for_descriptor(vm, direction == DIRECTION_IN ? PORT_INPUT : PORT_OUTPUT, path);
    struct custodian *owner = is_failure(port) ? NULL : descriptor_owner(vm);
    if (owner == NULL)
        return VALUE_FAILURE;

    int access = direction == DIRECTION_IN ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
    int number = open_name(vm, kinds, name, access | O_NONBLOCK | O_NOCTTY);
    if (number == -EXDEV)
        return refuse(vm, direction == DIRECTION_IN ? "read" : "write", path);
    /* Only an open that blocks is told when a FIFO gets its reader. */
    if (number == -ENXIO && !grants_apply(vm) && is_fifo(name))
        return wait_to_retry(vm, FIFO_RETRY_SECONDS);
    /* As from the environment, or the folder of a program that was named by such bytes. */
    if (number == -ENOENT && strstr(name, "\uFFFD") != NULL)
        return error_raise(vm, ERROR_FILE, path,
                           "cannot open the file, as its name had bytes that are not UTF-8:");
    if (number < 0)
        return descriptor_raise(vm, MEDIUM_FILE, "cannot open the file", -number, path);
    enum medium medium = MEDIUM_FILE;
    int error = classify(number, &medium);
    if (medium != MEDIUM_FILE && grants_apply(vm)) {
        close(number);
        return error_raise(vm, ERROR_FILE, path, "a sandbox may open only regular files:");
    }
    struct descriptor *descriptor = error == 0 ? descriptor_new(vm, number, medium) : NULL;
    if (descriptor == NULL) {
        close(number);
        return descriptor_raise(vm, MEDIUM_FILE, "cannot open the file",
                                error != 0 ? error : ENOMEM, path);
    }
    if (direction == DIRECTION_OUT)
        descriptor->quota = quota_retain(custodian_quota(vm->accounts.running));
    port_open(vm, as_port(port), descriptor, owner);
    return port;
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
    *error = fcntl(number, F_SETFL, O_NONBLOCK) != 0 ? errno : classify(number, &medium);
    struct descriptor *descriptor = *error == 0 ? descriptor_new(vm, number, medium) : NULL;
    if (descriptor == NULL) {
        close(number);
        return VALUE_FAILURE;
    }
    port_open(vm, as_port(port), descriptor, vm->accounts.root);
    return port;
}

value file_exists(struct vm *vm, value path, unsigned kinds) {
    char name[PATH_MAX];
    if (has_type(path, TYPE_STRING) && string_length(path) == 0)
        return VALUE_FALSE;
    if (is_failure(resolve(vm, path, kinds, name)))
        return VALUE_FAILURE;
    struct stat status;
    if (!grants_apply(vm))
        return boolean_of(stat(name, &status) == 0);
    int number = grant_open(vm, kinds, name, O_PATH);
    if (number >= 0)
        close(number);
    if (number == -EMFILE || number == -ENFILE)
        return descriptor_raise(vm, MEDIUM_FILE, "cannot look for the file", -number, path);
    return number == -EXDEV ? refuse(vm, "look for", path) : boolean_of(number >= 0);
}

value file_delete(struct vm *vm, value path) {
    char name[PATH_MAX];
    if (is_failure(resolve(vm, path, GRANT_WRITE, name)))
        return VALUE_FAILURE;
    int error = 0;
    if (grants_apply(vm))
        error = -grant_unlink(vm, name);
    else if (unlink(name) != 0)
        error = errno;
    if (error == EXDEV)
        return refuse(vm, "delete", path);
    if (error != 0)
        return descriptor_raise(vm, MEDIUM_FILE, "cannot delete the file", error, path);
    return VALUE_VOID;
}

value file_directory_path(struct vm *vm, value path) {
    char name[PATH_MAX];
    if (is_failure(resolve(vm, path, 0, name)))
        return VALUE_FAILURE;
    if (u8_check((const uint8_t *)name, strlen(name)) != NULL)
        return error_raise(vm, ERROR_FILE, path, "the folder's full name is not UTF-8:");
    value string = string_from_c(&vm->heap, name);
    if (!is_failure(string))
        object_make_immutable(string);
    return string;
}

int file_grant(struct vm *vm, struct custodian *sandbox, enum grant_kind kind, value path) {
    char spelling[PATH_MAX];
    char name[GRANT_NAME_BYTES];
    if (!is_path(path))
        return EINVAL;
    int error = spell(vm, path, spelling) ? make_absolute(spelling, name) : ENAMETOOLONG;
    return error != 0 ? error : grant_add_path(vm, sandbox, kind, name, spelling);
}
