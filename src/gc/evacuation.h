/* evacuation.h: closes the gaps that dead objects leave, by copying the live ones out of blocks.
 * Before a collection marks, it chooses its candidates and puts them in numbered groups. The
 * marker, the barrier and promotion then record the slots that point into each group. So a group
 * can be evacuated in one short step, which updates those slots and the roots.
 * - Groups go in order. A slot in a group is not recorded for the same or a later one until its
 *   own group's step, so no record ever outlives its slot.
 * - A group stays where it is if its slots would outweigh its gaps, or the system refuses. */
#ifndef TALLY_GC_EVACUATION_H
#define TALLY_GC_EVACUATION_H

#include "gc/span.h"

struct candidate {
    struct span *block; /* NULL once it is found dead */
    uint64_t live[BLOCK_BIT_WORDS];
};

struct group {
    uint32_t first, end; /* of the candidates */
    value **slots;
    size_t slot_count, slot_capacity;
    bool stays;
};

/* An entry of the table that finds a candidate from any address. */
struct candidate_entry {
    const struct span *block;
    uint32_t candidate, group;
};

/* All zero between collections. */
struct evacuation {
    struct candidate_entry *entries;
    size_t entry_count; /* a power of two */
    uint32_t finished;  /* the groups up to this one have had their step */
    bool is_recording;
    bool moves_all; /* under stress, dense blocks go too */
    struct candidate *candidates;
    struct group *groups; /* from 1 */
    uint32_t candidate_count, candidate_capacity, group_count;
    size_t slot_bytes_left;
    size_t popular_blocks_left; /* that may stay because many slots lead to them */
};

/* Whether a block whose live objects take BYTES is worth evacuating. */
bool evacuation_is_sparse(size_t bytes);

/* The steps of a collection of KIND, in order. Recording starts with its snapshot. */
void evacuation_plan(struct lane *lane, enum collection kind);
/* For each candidate that has marks, before they are cleared; and for each that has none. */
void evacuation_keep_marks(struct evacuation *evacuation, struct span *block);
void evacuation_drop(struct evacuation *evacuation, struct span *block);
/* Frees the candidates that it empties, and puts the others among the old blocks. */
void evacuation_run(struct lane *lane);

/* SLOT, which is not in the nursery, points into group NUMBER. */
void evacuation_record(struct evacuation *evacuation, value *slot, uint32_t number);

/* The same for whichever of the COUNT SLOTS point into any group, while it is recording. */
void evacuation_record_slots(struct evacuation *evacuation, value *slots, size_t count);

#endif
