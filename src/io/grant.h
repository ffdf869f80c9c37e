/* grant.h: the files and network addresses that a sandbox may use.
 * - Only the running thread's own sandbox is asked. A nested sandbox's grants are cut from its
 *   maker's when it is made, so they are never more.
 * - A path is matched as text before the system is asked anything, and is then resolved from a
 *   descriptor of the very folder that was granted. There is no check apart from the opening.
 * - A grant is heap data, and holds no descriptor between uses.
 * A NAME is an absolute path that ends with a slash, and has no empty step, . or .. in it. */
#ifndef TALLY_IO_GRANT_H
#define TALLY_IO_GRANT_H

#include "vm/vm.h"

#include <limits.h>

#define GRANT_NAME_BYTES PATH_MAX
#define GRANT_MOST 1024 /* in one sandbox, which bounds the time that a check takes */

/* scheme/host/grants.scm knows these numbers. */
enum grant_kind {
    GRANT_READ = 1 << 0,
    GRANT_WRITE = 1 << 1,
    GRANT_LIBRARY = 1 << 2, /* reading, but only by the loader of libraries */
    GRANT_NET = 1 << 3,
};

static inline bool grants_apply(const struct vm *vm) {
    return vm->accounts.running->sandbox != NULL;
}

/* These are for a new SANDBOX, which has no children yet, and which the caller keeps. They return 0
 * or an errno, which is ENOMEM if the heap refused and E2BIG past GRANT_MOST. May collect. */

/* PATH is the system's name for NAME. It need not exist, if its folder does. */
int grant_add_path(struct vm *vm, struct custodian *sandbox, enum grant_kind kind, const char *name,
                   const char *path);
int grant_add_address(struct vm *vm, struct custodian *sandbox, const char *host,
                      uint16_t port_number);

/* Some of a sandbox's grants, in C memory. */
struct grant_copy {
    char *packed;
    size_t bytes;
    size_t work; /* done with them so far, in the units of vm_count_work */
};

/* These three are for when grants_apply, and do not collect. */

/* Whether the outermost sandbox may write what the running one reads as the library file NAME. */
bool grant_lets_guest_write(struct vm *vm, const char *name);

bool grant_allows_address(struct vm *vm, const char *host, uint16_t port_number);

/* Copies those of the KINDS. False if the system refuses memory. */
bool grant_copy_make(struct vm *vm, unsigned kinds, struct grant_copy *copy);

/* Any OS thread may call the rest. */

void grant_copy_free(struct grant_copy *copy);

/* Opens NAME with open's FLAGS, under one of the GRANTS. Returns a descriptor or a negated errno,
 * which is -EXDEV for a refusal. */
int grant_open(struct grant_copy *grants, const char *name, int flags);

/* Returns 0, or a negated errno as grant_open does. */
int grant_unlink(struct grant_copy *grants, const char *name);

#endif
