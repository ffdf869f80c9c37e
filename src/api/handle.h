/* handle.h: the tables behind a host's handles.
 * - A handle is good only while the entry at its index has its generation. Generations count up
 *   across the whole VM, so a stale handle could pass only after 2^32 more have been made.
 * - Scoped handles are a stack, in a pinned vector of the root custodian's. Every other handle is
 *   persistent: a pinned object that is one of its custodian's resources. So all values are on the
 *   heap, behind the write barrier, and a minor collection looks at none that has not changed.
 * - A buffer's persistent handle is no object: it lies in the buffer's preface, and the buffer is
 *   the resource. */
#ifndef TALLY_API_HANDLE_H
#define TALLY_API_HANDLE_H

#include "account/tree/custodian.h"

#include <tally/tally.h>

/* Set in the index of a persistent handle. */
#define HANDLE_PERSISTENT 0x80000000U

struct persistent_handle;

struct persistent_kind {
    struct resource_kind resource; /* PERSISTENT_RESOURCE */
    const char *leak_name;         /* NULL if its custodian is meant to end it */
    /* NULL, or called once its handle is stale. REASON is the shutdown's, or NULL if it was
     * released. Must not allocate. */
    void (*end)(tally_vm *vm, struct persistent_handle *persistent, const char *reason);
};

void persistent_close(struct accounts *accounts, struct resource *resource);
#define PERSISTENT_RESOURCE .resource.close = persistent_close

struct persistent_handle {
    value header;
    value content;
    struct resource resource;
    const struct persistent_kind *kind;
    struct custodian *owner;
    uint32_t index;
    uint32_t references;               /* of a counted handle; otherwise 0 */
    _Alignas(max_align_t) char tail[]; /* for its kind to use */
};
ASSERT_VALUE_FIELDS(PERSISTENT_HANDLE_VALUE_FIELDS, offsetof(struct persistent_handle, resource));

struct persistent_entry {
    struct persistent_handle *persistent; /* NULL if the entry is free */
    uint32_t generation;
    uint32_t next_free;
};

struct handles {
    uint64_t id;
    uint32_t generation; /* the latest */

    value *slots; /* a scope's own slot holds VALUE_ABSENT */
    uint32_t *generations;
    uint32_t top, capacity;
    uint32_t floor;        /* the scopes below this are not the running host function's */
    struct resource stack; /* its object is the vector of the slots */

    struct persistent_entry *entries;
    uint32_t entry_count, entry_capacity;
    uint32_t first_free; /* an index plus 1, or 0 */

    void (*report_leak)(void *data, const char *description);
    void *leak_data;
    bool is_closing;
    struct suspect *suspects; /* while closing: NULL, or one for each entry */
};

void handles_init(struct handles *handles);
/* Call these before and after the runtime is destroyed. What a callback releases is no leak. */
void handles_start_closing(tally_vm *vm);
void handles_report_leaks(const struct handles *handles);
void handles_destroy(struct handles *handles);

/* Makes room for COUNT more scoped handles. May collect, and fails with an error. */
bool handles_reserve(tally_vm *vm, size_t count);

static inline void handles_pop_to(struct heap *heap, struct handles *handles, uint32_t top) {
    value *slots = handles->slots;
    uint32_t at = handles->top;
    while (at > top)
        heap_store(heap, handles->stack.object, &slots[--at], VALUE_FALSE);
    handles->top = at;
}

/* The slow paths of api_give and api_take. */
tally_value handle_give_slowly(tally_vm *vm, value v);
value handle_take_slowly(tally_vm *vm, tally_value handle);

/* A persistent handle in OWNER's name, with TAIL_BYTES of zeros. NULL with an error. May collect.
 */
struct persistent_handle *persistent_new(tally_vm *vm, struct custodian *owner,
                                         const struct persistent_kind *kind, value content,
                                         size_t tail_bytes);

/* The root's hold on a new lent bytevector, in whose preface it lies. KIND ends the loan. */
struct persistent_handle *persistent_new_lent(tally_vm *vm, const struct persistent_kind *kind,
                                              size_t bytes, bool is_zeroed);

/* The same as a handle, or none. */
tally_value persistent_to_value(const tally_vm *vm, const struct persistent_handle *persistent);

/* NULL unless HANDLE is a good persistent handle. Sets no error. */
struct persistent_handle *persistent_find(const tally_vm *vm, tally_value handle);

/* Makes its handle stale, and leaves it an ordinary object. Neither allocates. */
void persistent_detach(tally_vm *vm, struct persistent_handle *persistent);
/* The same, and ends it. */
void persistent_release(tally_vm *vm, struct persistent_handle *persistent);

#endif
