/* memory.h: the host's own memory, charged like Scheme's and safe to show to a guest.
 *
 *                     freed                                   paid for by
 *     foreign object  when nothing refers to it               whoever keeps it
 *     arena piece     by tally_release, or at the shutdown    its custodian
 *     buffer          by tally_release, after quarantine      whoever keeps it */
#include <tally/tally.h>

#ifndef TALLY_MEMORY_H
#define TALLY_MEMORY_H

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Foreign objects ---- */

/* A type is known by its address, and must outlast the VM. */
typedef struct tally_foreign_type {
    size_t size;
    const char *name;
    /* NULL, or a restricted callback, called once for each object: when it is collected, or the VM
     * closes. */
    void (*finalize)(void *pointer);
} tally_foreign_type;

#define TALLY_FOREIGN_TYPE(name, finalize) \
    { sizeof(tally_foreign_type), name, finalize }

/* A value that holds POINTER, which is not NULL, and counts as BYTES more than its own size. Scheme
 * code can only keep it and pass it on. If this fails, POINTER is still the caller's to free. */
TALLY_API tally_value tally_foreign(tally_vm *vm, const tally_foreign_type *type, void *pointer,
                                    size_t bytes);

/* The pointer in X, if that is of this TYPE. It is good for as long as the handle X is. */
TALLY_API void *tally_get_foreign(tally_vm *vm, tally_value x, const tally_foreign_type *type);

/* Declares a new size. Call it before growing, since a limit may refuse. */
TALLY_API bool tally_resize_foreign(tally_vm *vm, tally_value x, size_t bytes);

/* ---- Arenas ---- */

/* BYTES of zeros, aligned as by malloc, that CUSTODIAN is charged for. They are good until its
 * shutdown's callbacks have returned, or until the unique handle *PIECE is released. PIECE may be
 * NULL. A request that takes CUSTODIAN over a limit is TALLY_LIMIT, and shuts it down. In a host
 * function or a tally_done, it is the caller's limits that can refuse; those of any other CUSTODIAN
 * apply when it is next measured. */
TALLY_API void *tally_arena_allocate(tally_vm *vm, tally_value custodian, size_t bytes,
                                     tally_value *piece);

/* ---- Lent buffers ---- */

enum {
    TALLY_BUFFER_READ_ONLY = 1, /* to Scheme code */
    TALLY_BUFFER_UNFILLED = 2   /* not zeroed: the host must fill all of it before lending it */
};

/* BYTES of memory, aligned to 8, that are also the bytevector *BUFFER: pass that unique handle to
 * any guest, and nothing is copied. FLAGS is 0, or some of the above.
 *
 * Releasing the handle frees the buffer, and the host must not touch it again. To Scheme code it
 * is empty from then on, so any access is an error. It goes into quarantine: its memory is reused
 * only when a collection finds no reference to it, and a guest that keeps one pays for it all. The
 * pages of a buffer of 4 MiB or more go back to the system at once. */
TALLY_API void *tally_buffer(tally_vm *vm, size_t bytes, unsigned flags, tally_value *buffer);

/* tally_buffer collects when the quarantine passes PERCENT of the rest of the heap, or 256 KiB if
 * that is more. It is 10 at first. Less saves memory, and more makes collections rarer. */
TALLY_API bool tally_set_quarantine(tally_vm *vm, unsigned percent);

#ifdef __cplusplus
}
#endif

#endif
