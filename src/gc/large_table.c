#include "gc/large_table.h"

#include "gc/lane.h"
#include "system/size.h"

#include <stdlib.h>
#include <sys/mman.h>

#define MOST_MALLOC_BYTES (128 * KIB)
/* Unmapping this much of small pages takes about a slice, and counts as this much work. */
#define UNMAP_BYTES (512 * KIB)
#define UNMAP_WORK 256

static bool is_mapped(size_t bytes) {
    return bytes > MOST_MALLOC_BYTES;
}

void *large_table_resize(void *table, size_t old_bytes, size_t new_bytes) {
    assert(new_bytes != 0);
    if (!is_mapped(old_bytes) && !is_mapped(new_bytes))
        return realloc(table, new_bytes);
    if (is_mapped(old_bytes) && is_mapped(new_bytes)) {
        void *moved = mremap(table, old_bytes, new_bytes, MREMAP_MAYMOVE);
        return moved != MAP_FAILED ? moved : NULL;
    }
    void *copy = is_mapped(new_bytes) ? mmap(NULL, new_bytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                      : malloc(new_bytes);
    if (copy == MAP_FAILED || copy == NULL)
        return NULL;
    if (old_bytes != 0) {
        memcpy(copy, table, size_min(old_bytes, new_bytes));
        large_table_free(NULL, table, old_bytes);
    }
    return copy;
}

void *large_table_new(size_t bytes) {
    void *table = large_table_resize(NULL, 0, bytes);
    return table != NULL && !is_mapped(bytes) ? memset(table, 0, bytes) : table;
}

void large_table_unmap(struct lane *lane, char *start, size_t bytes, size_t used_bytes) {
    size_t done = 0;
    for (; done + UNMAP_BYTES < used_bytes && lane != NULL && lane_may_yield(lane);
         done += UNMAP_BYTES) {
        munmap(start + done, UNMAP_BYTES);
        lane_poll(lane, UNMAP_WORK);
    }
    munmap(start + done, bytes - done);
}

void large_table_free(struct lane *lane, void *table, size_t bytes) {
    if (is_mapped(bytes))
        large_table_unmap(lane, table, bytes, bytes);
    else
        free(table);
}

struct sorting {
    struct lane *lane;
    size_t item_bytes;
    int (*compare)(const void *, const void *);
    char *spare; /* room for half of the items */
};

static void merge_sort(const struct sorting *sorting, char *items, size_t count) {
    if (count < 2)
        return;
    size_t step = sorting->item_bytes, half_bytes = count / 2 * step;
    const char *right = items + half_bytes, *right_end = items + count * step;
    merge_sort(sorting, items, count / 2);
    merge_sort(sorting, items + half_bytes, count - count / 2);
    lane_poll(sorting->lane, 1);
    if (sorting->compare(right - step, right) <= 0)
        return;
    for (size_t at = 0; at < half_bytes; at += KIB, lane_poll(sorting->lane, 8))
        memcpy(sorting->spare + at, items + at, size_min(half_bytes - at, KIB));
    const char *left = sorting->spare, *left_end = left + half_bytes;
    for (; left != left_end; items += step, lane_poll(sorting->lane, 1)) {
        const char **least =
            right != right_end && sorting->compare(right, left) < 0 ? &right : &left;
        memcpy(items, *least, step);
        *least += step;
    }
}

/* qsort copies and frees whole runs between two comparisons, so it cannot be made to poll. */
void large_table_sort(struct lane *lane, void *items, size_t count, size_t item_bytes,
                      int (*compare)(const void *, const void *)) {
    if (count < 2)
        return;
    size_t spare_bytes = count / 2 * item_bytes;
    char *spare = lane_may_yield(lane) ? large_table_resize(NULL, 0, spare_bytes) : NULL;
    if (spare == NULL) {
        qsort(items, count, item_bytes, compare);
        return;
    }
    merge_sort(&(struct sorting){lane, item_bytes, compare, spare}, items, count);
    large_table_free(lane, spare, spare_bytes);
}
