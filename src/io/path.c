#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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

int path_make_absolute(const char *path, char name[GRANT_NAME_BYTES]) {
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
static bool backs_out_of_link(struct grant_copy *grants, char *path) {
    bool is_link = false;
    for (char *at = strstr(path, "/.."); at != NULL && !is_link; at = strstr(at + 1, "/..")) {
        if (at[3] != '/' && at[3] != '\0')
            continue;
        char name[GRANT_NAME_BYTES];
        *at = '\0';
        int error = path_make_absolute(path, name);
        *at = '/';
        grants->work += SYSTEM_CALL_WORK + (size_t)(at - path);
        int number = error == 0 ? grant_open(grants, name, O_PATH | O_NOFOLLOW) : -error;
        if (number < 0)
            continue;
        struct stat status;
        is_link = fstat(number, &status) == 0 && S_ISLNK(status.st_mode);
        close(number);
    }
    return is_link;
}

int path_classify(int number, enum medium *medium) {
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

static int or_errno(int result) {
    return result >= 0 ? result : -errno;
}

static int open_file(struct path_request *request, int flags) {
    flags |= O_NONBLOCK | O_NOCTTY;
    int number = request->has_grants ? grant_open(&request->grants, request->name, flags)
                                     : or_errno(open(request->name, flags | O_CLOEXEC, 0666));
    request->lacks_reader = number == -ENXIO && !request->has_grants && is_fifo(request->name);
    int error = number >= 0 ? path_classify(number, &request->medium) : 0;
    if (error == 0)
        return number;
    close(number);
    return -error;
}

static int find(struct path_request *request) {
    struct stat status;
    if (!request->has_grants)
        return or_errno(stat(request->name, &status));
    int number = grant_open(&request->grants, request->name, O_PATH);
    if (number >= 0)
        close(number);
    return number >= 0 ? 0 : number;
}

void path_answer(struct path_request *request) {
    if (request->has_grants && backs_out_of_link(&request->grants, request->name)) {
        request->problem = PATH_BACKS_OUT_OF_LINK;
        return;
    }
    request->result = request->has_grants ? -path_make_absolute(request->name, request->name) : 0;
    if (request->result != 0)
        request->problem = PATH_UNUSABLE;
    else if (request->action == PATH_FIND)
        request->result = find(request);
    else if (request->action == PATH_DELETE)
        request->result = request->has_grants ? grant_unlink(&request->grants, request->name)
                                              : or_errno(unlink(request->name));
    else
        request->result = open_file(
            request, request->action == PATH_READ ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC);
}
