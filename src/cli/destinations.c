#include "destinations.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse(const struct destination *destination, const char *cause) {
    fprintf(stderr, "tally: cannot write the %s to %s: %s\n", destination->kind, destination->path,
            cause);
    return false;
}

int destination_fail(const struct destination *destination, int error) {
    refuse(destination, error == EEXIST
                            ? "it holds something other than an earlier trace, report or profile"
                            : strerror(error));
    return EXIT_STATUS_USAGE;
}

static bool is_same_file(const char *path, const char *other_path) {
    struct stat one;
    struct stat other;
    return other_path != NULL && stat(path, &one) == 0 && stat(other_path, &other) == 0 &&
           S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool is_any_file(const char *path, const char *const *others) {
    for (; others != NULL && *others != NULL; others++)
        if (is_same_file(path, *others))
            return true;
    return false;
}

/* Whether writing to PATH would change something that COMMAND is to read. */
static bool is_input(const char *path, const struct command *command) {
    return is_same_file(path, command->file) || is_any_file(path, command->files) ||
           is_any_file(path, command->batch.tests) || is_same_file(path, command->batch.prelude) ||
           is_same_file(path, command->batch.input) || is_same_file(path, "/dev/stdin");
}

static bool open_one(struct destination *destination, const struct command *command) {
    if (destination->path == NULL)
        return true;
    if (is_input(destination->path, command))
        return refuse(destination, "it is the program, or another input");
    struct stat status;
    bool is_absent = lstat(destination->path, &status) != 0;
    int result = tally_open_destination(destination->path, &destination->is_replaced);
    if (result < 0) {
        destination_fail(destination, -result);
        return false;
    }
    destination->descriptor = result;
    destination->is_new = is_absent;
    return true;
}

static bool open_all(struct destination *each, const struct command *command) {
    for (size_t i = 0; i < DESTINATION_KINDS; i++) {
        if (!open_one(&each[i], command))
            return false;
        for (size_t j = 0; j < i; j++) {
            if (each[j].is_replaced && each[i].path != NULL &&
                is_same_file(each[j].path, each[i].path)) {
                char cause[32];
                snprintf(cause, sizeof cause, "the %s goes there", each[j].kind);
                return refuse(&each[i], cause);
            }
        }
    }
    /* An earlier report must not be taken for this run's, even after a SIGKILL. */
    const struct destination *report = &each[DESTINATION_REPORT];
    return !report->is_replaced || ftruncate(report->descriptor, 0) == 0 ||
           refuse(report, strerror(errno));
}

bool destinations_open(struct destination each[DESTINATION_KINDS], const struct command *command) {
    each[DESTINATION_REPORT] =
        (struct destination){"report", command->report_path, .descriptor = -1};
    each[DESTINATION_TRACE] =
        (struct destination){"trace", command->vm.trace_path, .descriptor = -1};
    each[DESTINATION_PROFILE] =
        (struct destination){"profile", command->profile_path, .descriptor = -1};
    if (open_all(each, command))
        return true;
    for (size_t i = 0; i < DESTINATION_KINDS; i++)
        if (each[i].is_new)
            unlink(each[i].path);
    destinations_close(each);
    return false;
}

static int close_one(struct destination *destination) {
    int error = destination->descriptor >= 0 && close(destination->descriptor) != 0 ? errno : 0;
    destination->descriptor = -1;
    return error;
}

void destinations_close(struct destination each[DESTINATION_KINDS]) {
    for (size_t i = 0; i < DESTINATION_KINDS; i++)
        close_one(&each[i]);
}

int destination_write(struct destination *destination, const char *text, size_t bytes) {
    /* A guest with a grant on its folder may have written to the file, or replaced it. */
    if (destination->is_replaced) {
        close_one(destination);
        destination->descriptor =
            open(destination->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
        if (destination->descriptor < 0)
            return errno;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(destination->descriptor, text + done, bytes - done);
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return close_one(destination);
}
