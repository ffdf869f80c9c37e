#include "object/pairing.h"

static void attach(struct pairing_node **place, struct pairing_node *node) {
    *place = node;
    if (node != NULL)
        node->referrer = place;
}

/* Joins two trees, either of which may be NULL. FIRST wins a tie. */
static struct pairing_node *meld(struct pairing_node *first, struct pairing_node *second) {
    if (first == NULL || second == NULL)
        return first != NULL ? first : second;
    struct pairing_node *winner = second->key < first->key ? second : first;
    struct pairing_node *loser = winner == first ? second : first;
    attach(&loser->sibling, winner->child);
    attach(&winner->child, loser);
    return winner;
}

/* Melds neighbours from left to right, then the results from right to left. */
static struct pairing_node *meld_siblings(struct pairing_node *next) {
    struct pairing_node *pairs = NULL;
    while (next != NULL) {
        struct pairing_node *first = next, *second = first->sibling;
        next = second != NULL ? second->sibling : NULL;
        struct pairing_node *pair = meld(second, first);
        pair->sibling = pairs;
        pairs = pair;
    }
    struct pairing_node *tree = NULL;
    while (pairs != NULL) {
        struct pairing_node *pair = pairs;
        pairs = pair->sibling;
        pair->sibling = NULL;
        tree = meld(pair, tree);
    }
    return tree;
}

void pairing_insert(struct pairing_node **heap, struct pairing_node *node) {
    attach(heap, meld(*heap, node));
}

void pairing_remove(struct pairing_node **heap, struct pairing_node *node) {
    struct pairing_node *children = node->child;
    attach(node->referrer, node->sibling);
    *node = (struct pairing_node){.key = node->key};
    if (children != NULL)
        attach(heap, meld(*heap, meld_siblings(children)));
}
