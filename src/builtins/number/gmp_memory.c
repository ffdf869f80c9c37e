#include "builtins/number/gmp_memory.h"

#include "system/size.h"

#include <gmp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct piece {
    struct piece *next;
    char *end;
    max_align_t bytes[];
};

struct functions {
    void *(*allocate)(size_t bytes);
    void *(*reallocate)(void *memory, size_t old_bytes, size_t new_bytes);
    void (*release)(void *memory, size_t bytes);
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t attached_count;
static bool is_installed; /* though perhaps under functions of the host's that call these */
static struct functions replaced;

/* In the other models, a thread's first use may allocate, and abort. */
static _Thread_local struct region *entered __attribute__((tls_model("initial-exec")));

/* NULL if no gap is large enough. */
static void *take_piece(struct region *region, size_t bytes) {
    bytes = sizeof(struct piece) +
            (bytes + sizeof(struct piece) - 1) / sizeof(struct piece) * sizeof(struct piece);
    char *gap = region->start;
    struct piece **link = &region->first;
    for (; *link != NULL && (size_t)((char *)*link - gap) < bytes; link = &(*link)->next)
        gap = (*link)->end;
    if ((size_t)(region->end - gap) < bytes)
        return NULL;
    struct piece *piece = (struct piece *)gap;
    piece->next = *link;
    piece->end = gap + bytes;
    *link = piece;
    return piece->bytes;
}

static bool is_piece(const void *memory) {
    return entered != NULL && (uintptr_t)memory >= (uintptr_t)entered->start &&
           (uintptr_t)memory < (uintptr_t)entered->end;
}

/* A version of GMP that outgrows its region gets the rest as it would without Tally. */
static void *allocate(size_t bytes) {
    void *memory = entered != NULL ? take_piece(entered, bytes) : NULL;
    return memory != NULL ? memory : replaced.allocate(bytes);
}

static void release(void *memory, size_t bytes) {
    if (!is_piece(memory)) {
        replaced.release(memory, bytes);
        return;
    }
    for (struct piece **link = &entered->first; *link != NULL; link = &(*link)->next) {
        if ((void *)(*link)->bytes == memory) {
            *link = (*link)->next;
            return;
        }
    }
}

static void *reallocate(void *memory, size_t old_bytes, size_t new_bytes) {
    if (!is_piece(memory))
        return replaced.reallocate(memory, old_bytes, new_bytes);
    void *moved = memcpy(allocate(new_bytes), memory, size_min(old_bytes, new_bytes));
    release(memory, old_bytes);
    return moved;
}

void gmp_memory_attach(void) {
    pthread_mutex_lock(&lock);
    attached_count++;
    if (!is_installed) {
        mp_get_memory_functions(&replaced.allocate, &replaced.reallocate, &replaced.release);
        mp_set_memory_functions(allocate, reallocate, release);
        is_installed = true;
    }
    pthread_mutex_unlock(&lock);
}

void gmp_memory_detach(void) {
    pthread_mutex_lock(&lock);
    struct functions now;
    mp_get_memory_functions(&now.allocate, &now.reallocate, &now.release);
    if (--attached_count == 0 && now.allocate == allocate) {
        mp_set_memory_functions(replaced.allocate, replaced.reallocate, replaced.release);
        is_installed = false;
    }
    pthread_mutex_unlock(&lock);
}

void region_enter(struct region *region) {
    entered = region;
}

void region_leave(void) {
    entered = NULL;
}
