/* boot.h: the build-time program that compiles src/scheme/ into the image.
 * - It reads every file and expands the kernel before it runs anything, in a nursery so large that
 *   nothing is collected meanwhile. So that code holds values without rooting them.
 * - Any failure ends the program with a message. */
#ifndef TALLY_BOOT_BOOT_H
#define TALLY_BOOT_BOOT_H

#include "vm/opcodes.h"
#include "vm/vm.h"

#include <stdio.h>

struct boot {
    struct vm vm;
    value deferred_type; /* of the records that lead to the image's deferred part */
    value namespace;     /* a table from each system name to its cell */
    value hooks[HOOK_COUNT];
    value fallbacks[OPCODE_COUNT];
};

struct named_primitive {
    const struct primitive *primitive;
    const char *c_name;
};

/* Ends with a NULL primitive. */
extern const struct named_primitive boot_primitives[];

/* PLACE is a literal pair, or anything else for none. CULPRIT may be VALUE_ABSENT. */
_Noreturn void boot_fail(value place, const char *message, value culprit);
void boot_print(FILE *out, value v);

/* V, unless it is a failure. */
value boot_checked(value v);

value boot_symbol(struct boot *boot, const char *name);
value boot_cell(struct boot *boot, value symbol);

/* A list of the data in DIRECTORY/NAME, as literal pairs. */
value boot_read_file(struct boot *boot, const char *directory, const char *name);

/* The core form for a top-level form of the kernel. */
value boot_expand(struct boot *boot, value form);

/* Writes C source for all that the hooks and the fallbacks reach. */
void boot_write_image(struct boot *boot, FILE *out);

#endif
