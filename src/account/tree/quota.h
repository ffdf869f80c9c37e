/* quota.h: the bytes that a sandbox may write to granted files, over its whole life.
 * - It is C memory, which the sandbox shares with its isolates, so any OS thread may use it.
 * - What is taken from one is taken from all those outside it, and none is ever passed.
 * - Each function takes NULL for a quota that has no bound. */
#ifndef TALLY_ACCOUNT_TREE_QUOTA_H
#define TALLY_ACCOUNT_TREE_QUOTA_H

#include <stddef.h>
#include <stdint.h>

struct quota;

/* The caller holds the result, which holds OUTER. NULL if the system refuses memory. */
struct quota *quota_new(struct quota *outer, uint64_t bytes);

struct quota *quota_retain(struct quota *quota);
void quota_release(struct quota *quota);

/* Takes as many of BYTES as are left, and returns how many that is. */
size_t quota_take(struct quota *quota, size_t bytes);

#endif
