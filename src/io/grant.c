#include "io/grant.h"

#include "io/beneath.h"
#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What comparing names counts as, the same wherever the host keeps its files. */
#define MATCH_WORK 64

struct grant_head {
    enum grant_kind kind;
    uint16_t port_number;
    dev_t device; /* of the root */
    ino_t inode;
};

/* A custodian's `grants` is a list of bytevectors, each a head followed by these three strings. */
struct grant {
    struct grant_head head;
    const char *name;  /* what the guest calls it: a NAME, or a host */
    const char *root;  /* the path of a folder */
    const char *inner; /* the steps from there, each followed by a slash; none may be a link */
};

/* Its strings are among the BYTES. */
static struct grant unpack(const char *bytes) {
    struct grant grant;
    memcpy(&grant.head, bytes, sizeof grant.head);
    grant.name = bytes + sizeof grant.head;
    grant.root = grant.name + strlen(grant.name) + 1;
    grant.inner = grant.root + strlen(grant.root) + 1;
    return grant;
}

/* Its strings last until the next collection. */
static struct grant first_of(value grants) {
    return unpack((const char *)as_bytevector(car(grants))->bytes);
}

/* What follows PREFIX in NAME, or NULL if NAME is not at or under it. */
static const char *rest_after(const char *prefix, const char *name) {
    size_t bytes = strlen(prefix);
    return strncmp(prefix, name, bytes) == 0 ? name + bytes : NULL;
}

/* ---- Granting ---- */

static unsigned capabilities_for(enum grant_kind kind) {
    switch (kind) {
    case GRANT_READ:
        return CAP_FILE_READ;
    case GRANT_WRITE:
        return CAP_FILE_WRITE | CAP_FILE_READ; /* for file-exists? */
    case GRANT_NET:
        return CAP_NET;
    default:
        return CAP_NONE;
    }
}

/* Adds GRANT, with MORE steps after its inner ones. Its strings may be on the heap. */
static int add(struct vm *vm, struct custodian *sandbox, struct grant grant, const char *more) {
    size_t count = 0;
    for (value rest = sandbox->guest_values.grants; rest != VALUE_NULL; rest = cdr(rest))
        count++;
    vm_count_work(vm, count);
    if (count == GRANT_MOST)
        return E2BIG;
    if (strlen(grant.inner) + strlen(more) >= GRANT_NAME_BYTES)
        return ENAMETOOLONG;
    char text[3 * GRANT_NAME_BYTES];
    size_t bytes = 1 + (size_t)snprintf(text, sizeof text, "%s%c%s%c%s%s", grant.name, '\0',
                                        grant.root, '\0', grant.inner, more);
    value packed = object_new(&vm->heap, TYPE_BYTEVECTOR, sizeof grant.head + bytes);
    if (is_failure(packed))
        return ENOMEM;
    memcpy(as_bytevector(packed)->bytes, &grant.head, sizeof grant.head);
    memcpy(as_bytevector(packed)->bytes + sizeof grant.head, text, bytes);
    value grants = pair_new(&vm->heap, packed, sandbox->guest_values.grants);
    if (is_failure(grants))
        return ENOMEM;
    heap_store(&vm->heap, object_value(sandbox), &sandbox->guest_values.grants, grants);
    sandbox->guest.capabilities |= capabilities_for(grant.head.kind);
    return 0;
}

/* Adds what NAME has in common with each of the maker's GRANTS. Asks the system nothing. */
static int add_overlaps(struct vm *vm, struct custodian *sandbox, enum grant_kind kind,
                        const char *name, value grants) {
    ROOT(&vm->heap, grants);
    int error = 0;
    for (; grants != VALUE_NULL && error == 0; grants = cdr(grants)) {
        vm_count_work(vm, MATCH_WORK);
        struct grant grant = first_of(grants);
        const char *rest = rest_after(grant.name, name);
        if (grant.head.kind != kind || (rest == NULL && rest_after(name, grant.name) == NULL))
            continue;
        if (rest != NULL)
            grant.name = name;
        error = add(vm, sandbox, grant, rest != NULL ? rest : "");
    }
    return error;
}

/* Puts in FOLDER the real path of PATH if that is a folder, or else of the one that it is in. In
 * that case puts its last step and a slash in LEAF. */
static int locate(const char *path, char folder[PATH_MAX], char leaf[NAME_MAX + 2],
                  struct stat *status) {
    char whole[PATH_MAX];
    if (realpath(path, whole) == NULL) {
        if (errno != ENOENT)
            return errno;
        snprintf(whole, sizeof whole, "%s", path);
    } else if (stat(whole, status) == 0 && S_ISDIR(status->st_mode)) {
        snprintf(folder, PATH_MAX, "%s", whole);
        return 0;
    }
    char *slash = strrchr(whole, '/');
    const char *step = slash != NULL ? slash + 1 : whole;
    if (*step == '\0' || strlen(step) > NAME_MAX)
        return ENOENT;
    stpcpy(stpcpy(leaf, step), "/");
    whole[step - whole] = '\0';
    if (realpath(slash != NULL ? whole : ".", folder) == NULL || stat(folder, status) != 0)
        return errno;
    return 0;
}

/* The guest may use the name that was given, or the real one. */
static int add_from_host(struct vm *vm, struct custodian *sandbox, enum grant_kind kind,
                         const char *name, const char *path) {
    char folder[PATH_MAX] = "";
    char leaf[NAME_MAX + 2] = "";
    struct stat status = {0};
    int error = locate(path, folder, leaf, &status);
    if (error != 0)
        return error;
    struct grant grant = {{kind, 0, status.st_dev, status.st_ino}, name, folder, leaf};
    error = add(vm, sandbox, grant, "");
    char real_name[sizeof folder + sizeof leaf];
    stpcpy(stpcpy(stpcpy(real_name, folder), folder[1] != '\0' ? "/" : ""), leaf);
    grant.name = real_name;
    if (error != 0 || strcmp(real_name, name) == 0 || strlen(real_name) >= GRANT_NAME_BYTES)
        return error;
    return add(vm, sandbox, grant, "");
}

int grant_add_path(struct vm *vm, struct custodian *sandbox, enum grant_kind kind, const char *name,
                   const char *path) {
    if (custodian_is_doomed(sandbox))
        return 0;
    const struct custodian *maker = sandbox->parent->sandbox;
    return maker != NULL ? add_overlaps(vm, sandbox, kind, name, maker->guest_values.grants)
                         : add_from_host(vm, sandbox, kind, name, path);
}

/* Ignores the case of ASCII letters. strcasecmp would follow the host's locale. */
static bool is_same_host(const char *one, const char *other) {
    for (; *one != '\0'; one++, other++) {
        int letter = *one | ('a' - 'A');
        if (*one != *other && (letter < 'a' || letter > 'z' || letter != (*other | ('a' - 'A'))))
            return false;
    }
    return *other == '\0';
}

static bool has_address(struct vm *vm, const struct custodian *sandbox, const char *host,
                        uint16_t port_number) {
    for (value rest = sandbox->guest_values.grants; rest != VALUE_NULL; rest = cdr(rest)) {
        vm_count_work(vm, MATCH_WORK);
        struct grant grant = first_of(rest);
        if (grant.head.kind == GRANT_NET && grant.head.port_number == port_number &&
            is_same_host(grant.name, host))
            return true;
    }
    return false;
}

int grant_add_address(struct vm *vm, struct custodian *sandbox, const char *host,
                      uint16_t port_number) {
    if (custodian_is_doomed(sandbox))
        return 0;
    const struct custodian *maker = sandbox->parent->sandbox;
    if (maker != NULL && !has_address(vm, maker, host, port_number))
        return 0;
    return add(vm, sandbox, (struct grant){{GRANT_NET, port_number, 0, 0}, host, "", ""}, "");
}

/* ---- Using ---- */

bool grant_allows_address(struct vm *vm, const char *host, uint16_t port_number) {
    NO_COLLECTION(&vm->heap);
    return has_address(vm, vm->accounts.running->sandbox, host, port_number);
}

static bool has_write_grant(struct vm *vm, const struct custodian *sandbox, const char *name) {
    for (value rest = sandbox->guest_values.grants; rest != VALUE_NULL; rest = cdr(rest)) {
        vm_count_work(vm, MATCH_WORK);
        struct grant grant = first_of(rest);
        if (grant.head.kind == GRANT_WRITE && rest_after(grant.name, name) != NULL)
            return true;
    }
    return false;
}

/* A host's grant is listed under its real name too, so that is the one to compare. */
bool grant_lets_guest_write(struct vm *vm, const char *name) {
    NO_COLLECTION(&vm->heap);
    const struct custodian *sandbox = vm->accounts.running->sandbox;
    for (value rest = sandbox->guest_values.grants; rest != VALUE_NULL; rest = cdr(rest)) {
        vm_count_work(vm, MATCH_WORK);
        struct grant grant = first_of(rest);
        const char *steps = grant.head.kind == GRANT_LIBRARY ? rest_after(grant.name, name) : NULL;
        if (steps == NULL)
            continue;
        char real_name[GRANT_NAME_BYTES];
        size_t bytes =
            (size_t)snprintf(real_name, sizeof real_name, "%s/%s%s",
                             grant.root[1] != '\0' ? grant.root : "", grant.inner, steps);
        if (bytes >= sizeof real_name || has_write_grant(vm, custodian_guest(sandbox), real_name))
            return true;
    }
    return false;
}

/* Whatever else has taken the root's place is not what was granted. */
static int open_root(const struct grant *grant) {
    int number = open(grant->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (number < 0)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : -EXDEV;
    struct stat status;
    if (fstat(number, &status) == 0 && status.st_dev == grant->head.device &&
        status.st_ino == grant->head.inode)
        return number;
    close(number);
    return -EXDEV;
}

/* Copies STEPS without the slash that ends them. */
static void copy_steps(char out[GRANT_NAME_BYTES], const char *steps) {
    size_t bytes = strlen(steps);
    memcpy(out, steps, bytes + 1);
    out[bytes - (bytes > 0)] = '\0';
}

/* Opens PATH from FOLDER, which it closes, and which may be a negated errno. */
static int descend(int folder, int (*open_beneath)(int folder, const char *path, int flags),
                   const char *path, int flags) {
    if (folder < 0)
        return folder;
    int number = open_beneath(folder, path, flags);
    close(folder);
    return number;
}

static int open_under(const struct grant *grant, const char *inner, const char *rest, int flags) {
    int folder = open_root(grant);
    if (*rest == '\0')
        return descend(folder, beneath_walk, inner, flags);
    if (*inner != '\0')
        folder = descend(folder, beneath_walk, inner, O_PATH | O_DIRECTORY);
    return descend(folder, beneath_open, rest, flags);
}

static int unlink_under(const struct grant *grant, char *inner, char *rest) {
    char *steps = *rest != '\0' ? rest : inner;
    if (*steps == '\0')
        return -EISDIR;
    char *slash = strrchr(steps, '/');
    char leaf[GRANT_NAME_BYTES];
    stpcpy(leaf, slash != NULL ? slash + 1 : steps);
    *(slash != NULL ? slash : steps) = '\0';
    int folder = open_under(grant, inner, rest, O_PATH | O_DIRECTORY);
    if (folder < 0)
        return folder;
    int result = unlinkat(folder, leaf, 0) == 0 ? 0 : -errno;
    close(folder);
    return result;
}

bool grant_copy_make(struct vm *vm, unsigned kinds, struct grant_copy *copy) {
    NO_COLLECTION(&vm->heap);
    value grants = vm->accounts.running->sandbox->guest_values.grants;
    *copy = (struct grant_copy){0};
    for (value rest = grants; rest != VALUE_NULL; rest = cdr(rest), copy->work += MATCH_WORK)
        if ((first_of(rest).head.kind & kinds) != 0)
            copy->bytes += object_length(car(rest));
    char *end = copy->packed = malloc(copy->bytes + 1);
    for (value rest = grants; rest != VALUE_NULL && end != NULL; rest = cdr(rest))
        if ((first_of(rest).head.kind & kinds) != 0)
            end = mempcpy(end, as_bytevector(car(rest))->bytes, object_length(car(rest)));
    return copy->packed != NULL;
}

void grant_copy_free(struct grant_copy *copy) {
    free(copy->packed);
    copy->packed = NULL;
}

/* Opens or unlinks NAME under each grant that covers it, until one does not refuse. */
static int try_each(struct grant_copy *grants, const char *name, int flags, bool unlinks) {
    int result = -EXDEV;
    for (const char *at = grants->packed;
         at < grants->packed + grants->bytes && result == -EXDEV;) {
        struct grant grant = unpack(at);
        at = grant.inner + strlen(grant.inner) + 1;
        const char *steps = rest_after(grant.name, name);
        grants->work += steps != NULL ? (size_t)4 * SYSTEM_CALL_WORK : MATCH_WORK;
        if (steps == NULL)
            continue;
        char inner[GRANT_NAME_BYTES];
        char rest[GRANT_NAME_BYTES];
        copy_steps(inner, grant.inner);
        copy_steps(rest, steps);
        result =
            unlinks ? unlink_under(&grant, inner, rest) : open_under(&grant, inner, rest, flags);
    }
    return result;
}

int grant_open(struct grant_copy *grants, const char *name, int flags) {
    return try_each(grants, name, flags, false);
}

int grant_unlink(struct grant_copy *grants, const char *name) {
    return try_each(grants, name, 0, true);
}
