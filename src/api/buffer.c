/* buffer.c: heap memory that the host uses as C memory: arena pieces and lent buffers.
 * - Both are pinned, so only a collection that finds no reference ever frees one. That is all that
 *   quarantine needs (Ainsworth and Jones, "MarkUs", 2020).
 * - Unless a guest keeps it across a collection, a buffer stays in the middle generation. So the
 *   quarantine is emptied without visiting the buffers in use, or the rest of the old heap.
 * - A freed buffer has a length of 0, so every access fails its ordinary range check, at no cost
 *   to other bytevectors. Its span still counts all of its bytes. */
#include "api/api.h"

#include "system/size.h"

#include <sys/mman.h>
#include <unistd.h>

/* Below this a buffer cannot count on huge pages, and faults would cost more than filling it. */
#define LARGE_BUFFER_BYTES (4 * MIB)
#define LEAST_QUARANTINE_BYTES (256 * KIB)

/* Applies to the whole pages among BYTES at START. */
static void advise_if_large(void *start, size_t bytes, int advice) {
    if (bytes < LARGE_BUFFER_BYTES)
        return;
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t skipped = -(uintptr_t)start % page_bytes;
    madvise((char *)start + skipped, (bytes - skipped) / page_bytes * page_bytes, advice);
}

/* They read as zeros afterwards. */
static void return_pages(void *start, size_t bytes) {
    advise_if_large(start, bytes, MADV_DONTNEED);
}

/* One call costs less than a fault for each page. */
static void fetch_pages(void *start, size_t bytes) {
#ifdef MADV_POPULATE_WRITE
    advise_if_large(start, bytes, MADV_POPULATE_WRITE);
#else
    (void)start, (void)bytes;
#endif
}

/* At a shutdown the pages must stay, for the callbacks that are yet to come. */
static void end_piece(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    (void)vm;
    size_t fixed_bytes = object_length_for(TYPE_PERSISTENT_HANDLE, sizeof *persistent);
    if (reason == NULL)
        return_pages(persistent->tail, header_length(persistent->header) - fixed_bytes);
}

static const struct persistent_kind piece_kind = {PERSISTENT_RESOURCE, .end = end_piece};

void *tally_arena_allocate(tally_vm *vm, tally_value custodian, size_t bytes, tally_value *piece) {
    CLAIM(vm);
    struct custodian *owner = api_take_custodian(vm, custodian);
    struct persistent_handle *persistent =
        owner != NULL ? persistent_new(vm, owner, &piece_kind, VALUE_VOID, bytes) : NULL;
    if (piece != NULL)
        *piece = persistent_to_value(vm, persistent);
    return persistent != NULL ? persistent->tail : NULL;
}

/* What a collection has looked at is free, or else is some guest's to pay for. */
static void forget_collected(struct quarantine *quarantine, const struct heap *heap) {
    for (int kind = COLLECT_MIDDLE; kind <= COLLECT_FULL; kind++) {
        if (quarantine->collections[kind] != heap->collections[kind])
            quarantine->bytes[kind] = 0;
        quarantine->collections[kind] = heap->collections[kind];
    }
}

/* The size at which the quarantine is collected. */
static size_t quarantine_threshold(const struct quarantine *quarantine, const struct heap *heap) {
    size_t bytes = quarantine->bytes[COLLECT_MIDDLE] + quarantine->bytes[COLLECT_FULL];
    size_t rest = size_sub_saturating(heap_bytes_in_use(heap), bytes);
    return size_max(rest / 100 * quarantine->percent, LEAST_QUARANTINE_BYTES);
}

static void end_buffer(tally_vm *vm, struct persistent_handle *persistent, const char *reason) {
    struct bytevector *buffer = as_bytevector(persistent->content);
    size_t bytes = header_length(buffer->header);
    buffer->header = HEADER(TYPE_BYTEVECTOR, 0) | HEADER_PINNED | HEADER_IMMUTABLE;
    heap_end_loan(api_heap(vm), persistent->content);
    if (reason != NULL)
        return;
    return_pages(buffer->bytes, bytes);
    forget_collected(&vm->quarantine, api_heap(vm));
    enum collection kind = heap_generation(api_heap(vm), persistent->content);
    vm->quarantine.bytes[kind] += bytes;
    heap_hasten(api_heap(vm), kind, bytes, quarantine_threshold(&vm->quarantine, api_heap(vm)));
}

static const struct persistent_kind buffer_kind = {PERSISTENT_RESOURCE, .resource.is_lent = true,
                                                   .leak_name = "a buffer's handle",
                                                   .end = end_buffer};

static void sweep_if_due(tally_vm *vm) {
    struct heap *heap = api_heap(vm);
    struct quarantine *quarantine = &vm->quarantine;
    forget_collected(quarantine, heap);
    size_t recent = quarantine->bytes[COLLECT_MIDDLE], old = quarantine->bytes[COLLECT_FULL];
    if (recent + old > quarantine_threshold(quarantine, heap))
        heap_recycle(heap, old > recent ? COLLECT_FULL : COLLECT_MIDDLE);
}

void *tally_buffer(tally_vm *vm, size_t bytes, unsigned flags, tally_value *buffer) {
    CLAIM(vm);
    api_clear(buffer);
    if (!api_is_usable(vm))
        return NULL;
    if (buffer == NULL || flags > (TALLY_BUFFER_READ_ONLY | TALLY_BUFFER_UNFILLED)) {
        api_misuse(vm, "a buffer needs somewhere to put its handle, and flags that exist");
        return NULL;
    }
    sweep_if_due(vm);
    struct persistent_handle *persistent =
        persistent_new_lent(vm, &buffer_kind, bytes, !(flags & TALLY_BUFFER_UNFILLED));
    if (persistent == NULL)
        return NULL;
    value object = persistent->content;
    if (flags & TALLY_BUFFER_UNFILLED)
        fetch_pages(as_bytevector(object)->bytes, bytes);
    if (flags & TALLY_BUFFER_READ_ONLY)
        object_make_immutable(object);
    *buffer = persistent_to_value(vm, persistent);
    return as_bytevector(object)->bytes;
}

bool tally_set_quarantine(tally_vm *vm, unsigned percent) {
    CLAIM(vm);
    if (api_is_usable(vm))
        vm->quarantine.percent = percent;
    return api_is_usable(vm);
}
