/* leftist.h: intrusive leftist heaps, for C structs and pinned objects. A heap is a pointer to its
 * least node, or NULL. A node that is all zero is in no heap. Every change takes logarithmic time
 * at worst, and not just on average. Nothing here recurses. */
#ifndef TALLY_OBJECT_LEFTIST_H
#define TALLY_OBJECT_LEFTIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct leftist_node {
    uint64_t key;
    struct leftist_node *parent, *left, *right;
    size_t rank; /* the nodes on its rightmost path, which is its shortest */
};

static inline bool leftist_is_member(const struct leftist_node *node) {
    return node->rank != 0;
}

/* Whether HEAP has any node but NODE. */
static inline bool leftist_has_other(const struct leftist_node *heap,
                                     const struct leftist_node *node) {
    return heap != NULL && (heap != node || heap->left != NULL);
}

/* NODE does not displace a least node with the same key. */
void leftist_insert(struct leftist_node **heap, struct leftist_node *node);
void leftist_remove(struct leftist_node **heap, struct leftist_node *node);

#endif
