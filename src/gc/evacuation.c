#include "gc/evacuation.h"

#include "gc/collector.h"

#define DENSITY_GRADES 16
#define SPARSE_GRADES 13 /* even the largest small objects fill a block further than this */

/* A group ends once it has this much that may be live, or four times as much with its gaps. A
 * survey that is not sliced has larger ones, so that fewer slots lead from one to another. */
#define GROUP_BYTES (64 * KIB)
#define UNSLICED_GROUP_BYTES (8 * MIB)
/* As many slots take as much memory as the block that they point into. */
#define MOST_SLOTS_FOR_BLOCK (BLOCK_BYTES / sizeof(value))
#define SLOT_LOOKAHEAD 8
/* The tables are fresh, so adding a candidate often takes a page fault. */
#define CANDIDATE_WORK 16
/* Updating more slots than this is a long step. Such groups stay, up to a part of the heap. */
#define POPULAR_SLOTS (8 * KIB)
#define POPULAR_PART 64

static size_t density_grade(size_t bytes) {
    return bytes * DENSITY_GRADES / (BLOCK_CAPACITY + 1);
}

bool evacuation_is_sparse(size_t bytes) {
    return density_grade(bytes) < SPARSE_GRADES;
}

/* The entry for the block that ADDRESS would be in, or an empty one. */
ALWAYS_INLINE struct candidate_entry *entry_for(const struct evacuation *evacuation,
                                                uintptr_t address) {
    const struct span *block = span_of_block((const void *)address);
    for (size_t i = address_hash(block);; i++) {
        struct candidate_entry *entry = &evacuation->entries[i & (evacuation->entry_count - 1)];
        if (entry->block == block || entry->block == NULL)
            return entry;
    }
}

/* ---- Planning ---- */

/* How many bytes of the old blocks of each grade may go. */
struct grant {
    size_t bytes[DENSITY_GRADES];
    size_t block_count; /* no fewer than that comes to */
};

/* Grants the sparsest of BLOCKS, as far as BUDGET_BYTES. */
static struct grant grant_sparsest(struct lane *lane, struct span *blocks, size_t budget_bytes) {
    struct grant grant = {{0}, 0};
    for (struct span *block = blocks; block != NULL; block = block->next) {
        grant.bytes[density_grade(block->bytes)] += block->bytes;
        grant.block_count += evacuation_is_sparse(block->bytes);
        lane_poll(lane, 1);
    }
    for (size_t grade = 0; grade < DENSITY_GRADES; grade++) {
        grant.bytes[grade] = grade < SPARSE_GRADES ? size_min(grant.bytes[grade], budget_bytes) : 0;
        budget_bytes -= grant.bytes[grade];
    }
    return grant;
}

static void free_tables(struct lane *lane, struct evacuation *evacuation) {
    struct evacuation old = *evacuation;
    *evacuation = (struct evacuation){0};
    if (old.entries != NULL)
        large_table_free(lane, old.entries, old.entry_count * sizeof *old.entries);
    if (old.candidates != NULL)
        large_table_free(lane, old.candidates, old.candidate_capacity * sizeof *old.candidates);
    if (old.groups != NULL)
        large_table_free(lane, old.groups, (old.candidate_capacity + 1) * sizeof *old.groups);
}

static bool make_tables(struct lane *lane, struct evacuation *evacuation, size_t block_count) {
    evacuation->candidate_capacity = (uint32_t)block_count;
    for (evacuation->entry_count = 16; evacuation->entry_count < 4 * block_count;)
        evacuation->entry_count *= 2;
    evacuation->entries = large_table_new(evacuation->entry_count * sizeof *evacuation->entries);
    evacuation->candidates =
        large_table_resize(NULL, 0, block_count * sizeof *evacuation->candidates);
    evacuation->groups =
        large_table_resize(NULL, 0, (block_count + 1) * sizeof *evacuation->groups);
    if (evacuation->entries != NULL && evacuation->candidates != NULL && evacuation->groups != NULL)
        return true;
    free_tables(lane, evacuation);
    return false;
}

/* *ROOM_BYTES is what the latest group can still take. */
static void add_candidate(struct lane *lane, struct span *block, size_t *room_bytes) {
    struct evacuation *evacuation = &lane->heap->collector->evacuation;
    uint32_t index = evacuation->candidate_count;
    if (index == evacuation->candidate_capacity)
        return;
    if (*room_bytes == 0) {
        evacuation->groups[++evacuation->group_count] = (struct group){.first = index};
        *room_bytes = lane->is_sliced || evacuation->moves_all ? GROUP_BYTES : UNSLICED_GROUP_BYTES;
    }
    *room_bytes = size_sub_saturating(*room_bytes, size_max(block->bytes, BLOCK_BYTES / 4));
    evacuation->candidates[index].block = block;
    evacuation->groups[evacuation->group_count].end = ++evacuation->candidate_count;
    block->group = evacuation->group_count;
    *entry_for(evacuation, (uintptr_t)block) = (struct candidate_entry){block, index, block->group};
    lane_poll(lane, CANDIDATE_WORK);
}

/* Old blocks are chosen by what the last collection found in them. Middle ones have not been
 * measured, so all are candidates unless most of them survived last time. */
void evacuation_plan(struct lane *lane, enum collection kind) {
    struct collector *collector = lane->heap->collector;
    struct evacuation *evacuation = &collector->evacuation;
    /* Moving everything shows up stale pointers, but staying in place needs its exercise too. */
    bool moves_all = collector->options.stress_period != 0 && collector->stress_count % 3 != 0;
    struct span *old = kind == COLLECT_FULL ? collector->old.blocks : NULL;
    bool takes_middle = moves_all || !collector->middle_mostly_survives;
    size_t footprint = collector->middle.footprint_bytes + collector->old.footprint_bytes;
    struct grant grant = grant_sparsest(lane, old, footprint / 8 + lane->heap->nursery_bytes);
    size_t block_count = moves_all ? footprint / BLOCK_BYTES : grant.block_count;
    block_count += takes_middle ? collector->middle.footprint_bytes / BLOCK_BYTES : 0;
    if (block_count == 0 || !make_tables(lane, evacuation, block_count))
        return;
    evacuation->moves_all = moves_all;
    evacuation->slot_bytes_left = footprint / 16 + MIB;
    evacuation->popular_blocks_left = footprint / POPULAR_PART / BLOCK_BYTES;
    size_t room_bytes = 0;
    for (struct span *block = takes_middle ? collector->middle.blocks : NULL; block != NULL;
         block = block->next)
        add_candidate(lane, block, &room_bytes);
    for (struct span *block = old; block != NULL; block = block->next) {
        size_t *granted = &grant.bytes[density_grade(block->bytes)];
        if (moves_all || block->bytes <= *granted) {
            *granted = size_sub_saturating(*granted, block->bytes);
            add_candidate(lane, block, &room_bytes);
        }
        lane_poll(lane, 4);
    }
}

/* ---- Recording ---- */

static bool enlarge_slots(struct evacuation *evacuation, struct group *group) {
    size_t capacity = 2 * group->slot_capacity + 64;
    size_t more_bytes = (capacity - group->slot_capacity) * sizeof(value *);
    bool is_worth_it = group->slot_count < (group->end - group->first) * MOST_SLOTS_FOR_BLOCK &&
                       more_bytes <= evacuation->slot_bytes_left;
    value **slots = is_worth_it ? large_table_resize((void *)group->slots,
                                                     group->slot_capacity * sizeof(value *),
                                                     capacity * sizeof(value *))
                                : NULL;
    if (slots == NULL)
        return false;
    evacuation->slot_bytes_left -= more_bytes;
    group->slots = slots;
    group->slot_capacity = capacity;
    return true;
}

void evacuation_record(struct evacuation *evacuation, value *slot, uint32_t number) {
    assert(evacuation->is_recording && number > evacuation->finished);
    uint32_t own = entry_for(evacuation, (uintptr_t)slot)->group;
    struct group *group = &evacuation->groups[number];
    if ((own > evacuation->finished && own <= number) || group->stays)
        return;
    if (group->slot_count == group->slot_capacity && !enlarge_slots(evacuation, group))
        group->stays = true;
    else
        group->slots[group->slot_count++] = slot;
}

void evacuation_record_slots(struct evacuation *evacuation, value *slots, size_t count) {
    for (size_t i = 0; i < count && evacuation->is_recording; i++) {
        uint32_t group = is_pointer(slots[i]) ? entry_for(evacuation, slots[i])->group : 0;
        if (group > evacuation->finished)
            evacuation_record(evacuation, &slots[i], group);
    }
}

void heap_note_slot(struct heap *heap, value *slot) {
    evacuation_record_slots(&heap->collector->evacuation, slot, 1);
}

void evacuation_keep_marks(struct evacuation *evacuation, struct span *block) {
    uint32_t index = entry_for(evacuation, (uintptr_t)block)->candidate;
    for (size_t i = 0; i < BLOCK_BIT_WORDS; i++)
        evacuation->candidates[index].live[i] = block_bits(LANE_MAIN, block)[i].mark;
}

void evacuation_drop(struct evacuation *evacuation, struct span *block) {
    struct candidate_entry *entry = entry_for(evacuation, (uintptr_t)block);
    evacuation->candidates[entry->candidate].block = NULL;
    entry->group = 0;
}

/* ---- One group's step ---- */

#define EACH_LIVE(address, candidate, i, bits)                                                \
    for (size_t(i) = 0; (i) < BLOCK_BIT_WORDS; (i)++)                                         \
        for (uint64_t(bits) = (candidate)->live[i];                                           \
             (bits) != 0 && ((address) = block_object_at((candidate)->block, i, bits), true); \
             (bits) &= (bits)-1)

static bool is_worth_moving(const struct evacuation *evacuation, const struct group *group,
                            const struct span *block) {
    return block != NULL && !group->stays &&
           (evacuation->moves_all || evacuation_is_sparse(block->bytes));
}

/* A block's objects may finish one destination, fill another and start a third. */
static bool copy_out(struct heap *heap, const struct candidate *candidate) {
    struct collector *collector = heap->collector;
    struct cursor *cursor = &collector->destination;
    if (!space_has_extra_blocks(heap, 2) || !identity_prepare(collector, candidate->block))
        return false;
    const uint64_t *hashed = block_head(candidate->block)->hashed;
    value *from;
    EACH_LIVE (from, candidate, i, bits) {
        size_t bytes = object_bytes(from);
        if (UNLIKELY(bytes > (uintptr_t)cursor->end - (uintptr_t)cursor->free)) {
            identity_close(collector, cursor->block);
            space_advance(collector, cursor, COLLECT_FULL);
        }
        value *to = (value *)cursor->free;
        cursor->free += bytes;
        if (UNLIKELY((hashed[i] & bits & -bits) != 0))
            identity_carry(collector, from, to);
        object_move(from, to, bytes);
        if (UNLIKELY(is_header(to[0]) && header_type(to[0]) == TYPE_SYMBOL))
            symbol_table_move(heap, (struct symbol *)from, (struct symbol *)to);
    }
    space_count_filled(collector, cursor);
    return true;
}

ALWAYS_INLINE void follow_copy(value *slot) {
    const value *address = value_address(*slot);
    if (address[0] == IMMEDIATE_FORWARDED)
        *slot = address[1] | (*slot & TAG_MASK);
}

/* Points SLOT at its object's copy, if the group that has just been copied had that. Returns the
 * group that SLOT points into, or 0. */
ALWAYS_INLINE uint32_t update(const struct evacuation *evacuation, value *slot) {
    uint32_t group = is_pointer(*slot) ? entry_for(evacuation, *slot)->group : 0;
    if (group == evacuation->finished)
        follow_copy(slot);
    return group;
}

/* Updates the slots of CANDIDATE's objects, wherever those are now, and records them for the later
 * groups. Copies get their originals' remembered bits. Returns the work. */
static size_t update_objects(struct collector *collector, const struct candidate *candidate) {
    struct evacuation *evacuation = &collector->evacuation;
    const struct span *block = candidate->block;
    size_t work = 0;
    value *from;
    EACH_LIVE (from, candidate, i, bits) {
        value *address = from[0] == IMMEDIATE_FORWARDED ? (value *)from[1] : from;
        struct slots slots = object_slots(address);
        for (value *slot = slots.first; slot != slots.first + slots.count; slot++) {
            if (!is_pointer(*slot))
                continue;
            if (span_of_block((const void *)*slot) == block) { /* as most do */
                follow_copy(slot);
                continue;
            }
            uint32_t group = update(evacuation, slot);
            if (group > evacuation->finished)
                evacuation_record(evacuation, slot, group);
            if (UNLIKELY(block->summary != 0) && barrier_remembers(block, from + (slot - address)))
                barrier_remember(collector, span_of_block(address), slot);
        }
        work += 1 + slots.count / 8;
    }
    return work;
}

struct root_updater {
    struct visitor visitor;
    const struct evacuation *evacuation;
};

static void update_root(struct visitor *visitor, value *slot) {
    update(((struct root_updater *)visitor)->evacuation, slot);
}

static void update_referrers(struct heap *heap, const struct group *group) {
    const struct evacuation *evacuation = &heap->collector->evacuation;
    for (size_t i = 0; i < group->slot_count; i++) {
        if (i + SLOT_LOOKAHEAD < group->slot_count)
            __builtin_prefetch(group->slots[i + SLOT_LOOKAHEAD]);
        update(evacuation, group->slots[i]);
    }
    struct root_updater updater = {{update_root}, evacuation};
    heap_visit_roots(heap, &updater.visitor);
    heap_visit_kept(heap, &updater.visitor);
}

/* Copies out what is worth moving, and leaves only those blocks with their `group`. Returns whether
 * there were any. */
static bool copy_group(struct lane *lane, const struct group *group) {
    struct heap *heap = lane->heap;
    struct evacuation *evacuation = &heap->collector->evacuation;
    bool has_moved = false;
    for (uint32_t i = group->end; i-- > group->first;) {
        const struct candidate *candidate = &evacuation->candidates[i];
        if (is_worth_moving(evacuation, group, candidate->block) &&
            !holdings_are_crowded(heap, candidate->block) && copy_out(heap, candidate))
            has_moved = true;
        else if (candidate->block != NULL)
            candidate->block->group = 0;
    }
    return has_moved;
}

static bool has_anything_to_move(const struct evacuation *evacuation, const struct group *group) {
    for (uint32_t i = group->first; i < group->end; i++)
        if (is_worth_moving(evacuation, group, evacuation->candidates[i].block))
            return true;
    return false;
}

/* What every tenant refers to would take longer to move the more tenants there are. */
static void spare_if_popular(struct evacuation *evacuation, struct group *group) {
    size_t blocks = group->end - group->first;
    if (group->slot_count <= POPULAR_SLOTS || blocks > evacuation->popular_blocks_left ||
        !has_anything_to_move(evacuation, group))
        return;
    evacuation->popular_blocks_left -= blocks;
    group->stays = true;
}

/* No audit may be open, and the nursery is emptied, so that only the roots and the recorded slots
 * lead into the group from outside. LAST is the last group that has anything to move. */
static void evacuate_next(struct lane *lane, uint32_t last) {
    struct heap *heap = lane->heap;
    struct collector *collector = heap->collector;
    struct evacuation *evacuation = &collector->evacuation;
    struct group *group = &evacuation->groups[evacuation->finished + 1];
    if (lane_may_yield(lane))
        spare_if_popular(evacuation, group);
    if (has_anything_to_move(evacuation, group)) {
        lane_await_audits(lane);
        heap_prepare_to_move(heap);
    }
    evacuation->finished++;
    bool has_moved = copy_group(lane, group);
    size_t work = group->slot_count;
    for (uint32_t i = group->first; i < group->end && evacuation->finished <= last; i++)
        if (evacuation->candidates[i].block != NULL)
            work += 2 * update_objects(collector, &evacuation->candidates[i]);
    if (has_moved)
        update_referrers(heap, group);
    for (uint32_t i = group->first; i < group->end; i++) {
        struct span *block = evacuation->candidates[i].block;
        if (block != NULL && block->group != 0) {
            holdings_follow(heap, block);
            space_free(collector, block);
        } else if (block != NULL) {
            space_keep(collector, block);
        }
    }
    large_table_free(lane, (void *)group->slots, group->slot_capacity * sizeof(value *));
    lane_poll(lane, work);
}

void evacuation_run(struct lane *lane) {
    struct evacuation *evacuation = &lane->heap->collector->evacuation;
    uint32_t last = evacuation->group_count;
    for (; last != 0 && !has_anything_to_move(evacuation, &evacuation->groups[last]); last--)
        lane_poll(lane, 8);
    while (evacuation->finished < evacuation->group_count)
        evacuate_next(lane, last);
    free_tables(lane, evacuation);
}
