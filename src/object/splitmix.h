/* splitmix.h: the SplitMix pseudo-random generator (Steele, Lea and Flood, 2014). */
#ifndef TALLY_OBJECT_SPLITMIX_H
#define TALLY_OBJECT_SPLITMIX_H

#include <stdint.h>

static inline uint64_t splitmix_next(uint64_t *state) {
    uint64_t word = *state += 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
    word = (word ^ word >> 27) * 0x94d049bb133111ebU;
    return word ^ word >> 31;
}

#endif
