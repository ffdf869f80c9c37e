/* owner_sets.c: audits each custodian alone, keeps its marks, and compares them word by word.
 * A set is known by the sum of its members' 64-bit hashes. */
#include "debug/owner_sets.h"

#include "account/limit/limit.h"
#include "account/measure/measure.h"

#define FIRST_CAPACITY (4 * KIB)
#define MARKS_PER_WORD 64

/* What one custodian reaches of the objects that one word of marks stands for. */
struct sighting {
    uint64_t word; /* its address; first, for compare_words */
    uint64_t marks, member;
};

struct set_table {
    struct sighting *sightings;
    uint64_t *sets;
    size_t sighting_count, set_count;
    size_t capacity; /* of each */
};

static int compare_words(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return left < right ? -1 : left > right;
}

/* It must not be linear, or different sets would have the same sum. */
static uint64_t member_hash(const struct custodian *custodian) {
    uint64_t hash = (uintptr_t)custodian;
    for (int round = 0; round < 3; round++)
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    return hash;
}

static bool keep_word(struct set_table *table, const void *word, uint64_t marks, uint64_t member) {
    if (marks != 0 && table->sighting_count == table->capacity)
        return false;
    if (marks != 0)
        table->sightings[table->sighting_count++] =
            (struct sighting){(uintptr_t)word, marks, member};
    return true;
}

/* This and the two below are false if the table is full. */
static bool keep_marks(struct set_table *table, const struct trace *trace, uint64_t member) {
    bool has_room = true;
    EACH_TOUCHED (span, trace) {
        if (span->is_pinned)
            has_room &=
                keep_word(table, span, place_is_marked(pinned_place(LANE_MAIN, span)), member);
        for (size_t i = 0; i < BLOCK_BIT_WORDS && !span->is_pinned; i++) {
            const struct span_bits *bits = &block_bits(LANE_MAIN, span)[i];
            has_room &= keep_word(table, bits, bits->mark, member);
        }
    }
    return has_room;
}

static bool audit_each(struct set_table *table, struct accounts *accounts) {
    SEEN_FAMILY (at, accounts->heap, accounts->root) {
        if (seen_is_doomed(accounts->heap, at))
            continue;
        struct trace trace;
        trace_begin_audit(&trace, accounts->heap, SIZE_MAX);
        measure_roots(accounts, &trace, at);
        trace_drain(&trace);
        trace_assume(&trace, false);
        bool has_room = keep_marks(table, &trace, member_hash(at));
        trace_end_audit(&trace);
        if (!has_room)
            return false;
    }
    return true;
}

/* Notes the set of each object that several of the sightings from FIRST to END include. */
static bool note_sets(struct set_table *table, const struct sighting *first,
                      const struct sighting *end) {
    uint64_t sums[MARKS_PER_WORD] = {0}, seen = 0, shared = 0;
    for (const struct sighting *at = first; at != end; at++) {
        shared |= seen & at->marks;
        seen |= at->marks;
        for (uint64_t marks = at->marks; marks != 0; marks &= marks - 1)
            sums[__builtin_ctzll(marks)] += at->member;
    }
    for (; shared != 0; shared &= shared - 1) {
        uint64_t set = sums[__builtin_ctzll(shared)];
        if (table->set_count != 0 && table->sets[table->set_count - 1] == set)
            continue;
        if (table->set_count == table->capacity)
            return false;
        table->sets[table->set_count++] = set;
    }
    return true;
}

/* Leaves the number of distinct sets in `set_count`. */
static bool count_sets(struct set_table *table, struct accounts *accounts) {
    if (!audit_each(table, accounts))
        return false;
    large_table_sort(accounts->heap->lane, table->sightings, table->sighting_count,
                     sizeof *table->sightings, compare_words);
    const struct sighting *last = table->sightings + table->sighting_count;
    for (const struct sighting *first = table->sightings, *end = first; end != last; first = end) {
        while (end != last && end->word == first->word)
            end++;
        heap_poll(accounts->heap, (size_t)(end - first));
        if (!note_sets(table, first, end))
            return false;
    }
    large_table_sort(accounts->heap->lane, table->sets, table->set_count, sizeof *table->sets,
                     compare_words);
    size_t distinct = 0;
    for (size_t i = 0; i < table->set_count; i++)
        distinct += i == 0 || table->sets[i] != table->sets[i - 1];
    table->set_count = distinct;
    return true;
}

static bool add_sets_of_sharers(struct accounts *accounts, size_t *count) {
    struct lane *lane = accounts->heap->lane;
    for (size_t capacity = FIRST_CAPACITY;; capacity *= 2) {
        size_t bytes = capacity * (sizeof(struct sighting) + sizeof(uint64_t));
        /* Twice the tables, since sorting may make a copy. */
        struct sighting *memory =
            2 * bytes <= bounds_asker_room(accounts) ? large_table_resize(NULL, 0, bytes) : NULL;
        if (memory == NULL)
            return false;
        struct set_table table = {memory, (uint64_t *)(memory + capacity), .capacity = capacity};
        bool is_done = count_sets(&table, accounts);
        large_table_free(lane, memory, bytes);
        if (is_done) {
            *count += table.set_count;
            return true;
        }
    }
}

void owner_sets_count(struct accounts *accounts, void *data) {
    size_t *count = data;
    SNAPSHOT(accounts->heap);
    *count = 0;
    SEEN_FAMILY (at, accounts->heap, accounts->root)
        *count += !seen_is_doomed(accounts->heap, at);
    if (accounts->policy == POLICY_PRECISE && !add_sets_of_sharers(accounts, count))
        *count = 0;
}
