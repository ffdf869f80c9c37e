/* enforce.h: the governor's decisions. See gc/governor.h. */
#ifndef TALLY_ACCOUNT_ENFORCE_H
#define TALLY_ACCOUNT_ENFORCE_H

#include "gc/governor.h"

bool enforce_admit(struct governor *governor, size_t bytes, bool is_young);
void enforce_collect(struct governor *governor, enum collection kind);
void enforce_begin(struct governor *governor, enum collection kind);
void enforce_exhausted(struct governor *governor);

#endif
