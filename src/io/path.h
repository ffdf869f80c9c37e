/* path.h: asks the system about a path, under a copy of a sandbox's grants if there are any. It
 * uses nothing of the VM's, so a helper can do it. */
#ifndef TALLY_IO_PATH_H
#define TALLY_IO_PATH_H

#include "io/descriptor.h"
#include "io/grant.h"

enum path_action { PATH_READ, PATH_WRITE, PATH_FIND, PATH_DELETE };

enum path_problem {
    PATH_FINE,
    PATH_UNUSABLE,         /* the result says why */
    PATH_BACKS_OUT_OF_LINK /* removing a .. as text would name another file */
};

struct path_request {
    enum path_action action;
    struct grant_copy grants; /* its work is that of the whole request */
    bool has_grants;
    char name[PATH_MAX]; /* it is made absolute if there are grants */

    enum path_problem problem;
    /* A descriptor, or 0 if none was asked for; or a negated errno, which is -EXDEV for a refusal.
     * Opening a folder fails, but only after `medium` has been set. */
    int result;
    enum medium medium;
    bool lacks_reader; /* it is a FIFO, and cannot be written yet */
};

void path_answer(struct path_request *request);

/* Puts in NAME the absolute form of PATH, as grant.h describes it. Returns 0 or an errno. */
int path_make_absolute(const char *path, char name[GRANT_NAME_BYTES]);

/* Of the open file NUMBER. Returns 0 or an errno. */
int path_classify(int number, enum medium *medium);

#endif
