/* stop.h: what a custodian remembers of the limit that stopped it: what it held, and where it was.
 * Both are small, and refer to nothing in the heap. */
#ifndef TALLY_ACCOUNT_TREE_STOP_H
#define TALLY_ACCOUNT_TREE_STOP_H

#include <stdint.h>
#include <string.h>

#define CENSUS_TYPES 3

/* The types that take most of some memory, largest first. It is all zero if none was taken. */
struct census {
    uint8_t types[CENSUS_TYPES], percents[CENSUS_TYPES];
};

#define WHEREABOUTS_MOST_BYTES 3072

/* Where a thread was. Its texts are UTF-8, and are yet to be made safe for a terminal. */
struct whereabouts {
    uint32_t bytes; /* of the whole, which is at most WHEREABOUTS_MOST_BYTES */
    uint32_t line, column;
    /* Two C strings: the file of the innermost call, and the lines of a backtrace. */
    char texts[];
};

union whereabouts_room {
    struct whereabouts where;
    char bytes[WHEREABOUTS_MOST_BYTES];
};

static inline const char *whereabouts_backtrace(const struct whereabouts *where) {
    return where->texts + strlen(where->texts) + 1;
}

struct stop_notes {
    /* From its doom to its shutdown: the custodian that has the whereabouts of its threads. That is
     * the one that was stopped; but each guest below that has its own, and learns no other's. */
    struct custodian *keeper;
    struct whereabouts *where; /* NULL, or from malloc: see sched/whereabouts.h */
    struct census census;      /* taken just before a limit on memory fires */
    uint8_t rank, misses;      /* of the thread in `where`; and the threads that had none to give */
};

#endif
