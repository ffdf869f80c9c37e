#include "object/leftist.h"

static size_t rank_of(const struct leftist_node *node) {
    return node != NULL ? node->rank : 0;
}

/* Puts NODE's shorter path on the right, and returns whether its rank has changed. */
static bool balance(struct leftist_node *node) {
    struct leftist_node *left = node->left, *right = node->right;
    if (rank_of(left) < rank_of(right)) {
        node->left = right;
        node->right = left;
    }
    size_t old_rank = node->rank;
    node->rank = rank_of(node->right) + 1;
    return node->rank != old_rank;
}

/* Merges the rightmost paths of two trees, either of which may be NULL, into PLACE, which is
 * PARENT's or the heap itself. FIRST wins a tie. */
static void meld(struct leftist_node **place, struct leftist_node *parent,
                 struct leftist_node *first, struct leftist_node *second) {
    struct leftist_node *at = parent;
    while (first != NULL && second != NULL) {
        struct leftist_node **source = second->key < first->key ? &second : &first;
        struct leftist_node *winner = *source;
        *source = winner->right;
        *place = winner;
        winner->parent = at;
        at = winner;
        place = &winner->right;
    }
    *place = first != NULL ? first : second;
    if (*place != NULL)
        (*place)->parent = at;
    for (; at != parent; at = at->parent)
        balance(at);
    while (at != NULL && balance(at))
        at = at->parent;
}

void leftist_insert(struct leftist_node **heap, struct leftist_node *node) {
    node->rank = 1;
    meld(heap, NULL, *heap, node);
}

void leftist_remove(struct leftist_node **heap, struct leftist_node *node) {
    struct leftist_node *parent = node->parent;
    struct leftist_node **place = parent == NULL         ? heap
                                  : parent->left == node ? &parent->left
                                                         : &parent->right;
    meld(place, parent, node->left, node->right);
    *node = (struct leftist_node){.key = node->key};
}
