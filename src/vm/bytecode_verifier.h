/* bytecode_verifier.h: checks that a code object is safe to run and to collect under.
 * - It reads only the finished bytes, and shares no analysis with the compiler.
 * - Builds with assertions verify all code as it is linked, so the image's too. */
#ifndef TALLY_VM_BYTECODE_VERIFIER_H
#define TALLY_VM_BYTECODE_VERIFIER_H

#include "object/code.h"

struct bytecode_fault {
    const char *problem; /* NULL if there is none */
    size_t offset;       /* of the instruction, in bytes from the start of the code */
};

/* The first fault in CODE, which has its constants, and has had no guard diverted. Its working
 * memory is charged to nobody, and it finds nothing if the system refuses that. Does not collect.
 */
struct bytecode_fault bytecode_verify(const struct code *code);

/* For `assert`: prints the fault, if there is one. */
bool bytecode_is_valid(const struct code *code);

#endif
