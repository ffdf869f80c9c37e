/* oracle.h: what custodians ought to be charged, worked out slowly from a model of the heap.
 * It follows docs/accounting.md with one plain search for each custodian, and uses none of src/. */
#ifndef TALLY_TESTS_ORACLE_H
#define TALLY_TESTS_ORACLE_H

#include <stdbool.h>
#include <stddef.h>

#define ORACLE_NODES 640
#define ORACLE_EDGES 6
#define NOBODY (-1)

enum node_kind {
    NODE_CUSTODIAN,
    NODE_THREAD,
    NODE_PORT,
    NODE_PLAIN,
    NODE_AREA,      /* edge 0 is the vector of what it refers to outside itself */
    NODE_WEAK_BOX,  /* edge 0 is weak */
    NODE_EPHEMERON, /* edge 0 is the key, edge 1 the datum */
    NODE_WILL,      /* edge 0 is the object; a later node is a newer will */
};

struct oracle_node {
    enum node_kind kind;
    size_t bytes;
    int edges[ORACLE_EDGES];
    /* The parent of a custodian, or the custodian of a thread or port. NOBODY for the root, for all
     * that has been shut down or closed, and for other kinds. */
    int owner;
    int maker;                 /* of an area; NOBODY once its readers pay */
    bool has_boxes, is_doomed; /* of a custodian */
    bool is_ready;             /* of a will */
    bool is_alive;
};

/* Custodians come first, each after its parent. The root is node 0. */
struct oracle {
    struct oracle_node nodes[ORACLE_NODES];
    int node_count, custodian_count;
    int running;
    int asker; /* who was running when the collection was asked for, and is kept by it */
    int registers[ORACLE_EDGES]; /* the running custodian's */
};

/* Whether NODE is a custodian that has been neither shut down nor collected. */
bool oracle_is_custodian(const struct oracle *oracle, int node);
bool oracle_contains(const struct oracle *oracle, int outer, int inner);
int oracle_first_strong_edge(const struct oracle_node *node);

/* Does what a full collection should: sets `is_alive`, readies wills and clears weak edges. */
void oracle_collect(struct oracle *oracle);
/* The last part of that, which goes by `is_alive`. */
void oracle_forget_dead(struct oracle *oracle);

/* Adds to REACHED what CUSTODIAN itself reaches, its descendants apart. If FIRMLY, it leaves out
 * what hangs on an ephemeron, a will, an area or an empty custodian. Only after oracle_collect. */
void oracle_reach(const struct oracle *oracle, int custodian, bool firmly, bool *reached);

size_t oracle_precise_charge(const struct oracle *oracle, int custodian);

#endif
