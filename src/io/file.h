/* file.h: everything that reaches the file system by a path.
 * - PATH is any value; each function checks it. A relative one starts at the running thread's
 *   current-directory.
 * - Code in a sandbox needs a grant of one of the KINDS. It opens only regular files, since
 *   opening or reading others may never end.
 * - A helper may ask the system (disk.h). The primitive is then called again for the answer.
 * Each function may collect, and the primitive returns its result. */
#ifndef TALLY_IO_FILE_H
#define TALLY_IO_FILE_H

#include "io/descriptor.h"
#include "io/grant.h"

/* With GRANT_WRITE alone, the file is created or emptied, for output. */
value file_open(struct vm *vm, value path, unsigned kinds);
value file_exists(struct vm *vm, value path, unsigned kinds);
value file_delete(struct vm *vm, value path);

/* For a guest: opens PATH only if it is in a folder of libraries, and the guest cannot write it. */
value file_open_for_sharing(struct vm *vm, value path);

/* The directory PATH as an immutable string that starts and ends with a slash, and has no . or ..
 * in it. The directory need not exist. */
value file_directory_path(struct vm *vm, value path);

/* A pair of PATH with its links resolved, and #t for a regular file, a list of the first thousand
 * names in a folder, or else #f. If there is no such thing, a string that says why. This waits for
 * the disk and asks for no grant, so it is not for guests. */
value file_inspect(struct vm *vm, value path);

/* As grant_add_path, whose errno it returns. */
int file_grant(struct vm *vm, struct custodian *sandbox, enum grant_kind kind, value path);

#endif
