/* quota.h: the limits that a sandbox shares with its isolates: the bytes that it may write to
 * granted files over its whole life, and the size of its integers.
 * - It is C memory, and any OS thread may use it.
 * - Those outside it bind too. What is taken from one is taken from them all, and none is passed.
 * - But for the two that set a limit, each function takes NULL for a quota that has no bound. */
#ifndef TALLY_ACCOUNT_TREE_QUOTA_H
#define TALLY_ACCOUNT_TREE_QUOTA_H

#include <stddef.h>
#include <stdint.h>

struct quota;

/* It has no limits yet. The caller holds it, and it holds OUTER. NULL if memory is refused. */
struct quota *quota_new(struct quota *outer);

void quota_set_bytes(struct quota *quota, uint64_t bytes);
void quota_set_integer_bits(struct quota *quota, uint64_t bits);

/* The least limit on integers. Adds the number of outer quotas to *WORK. */
uint64_t quota_integer_bits(const struct quota *quota, size_t *work);

struct quota *quota_retain(struct quota *quota);
void quota_release(struct quota *quota);

/* Takes as many of BYTES as are left, and returns how many that is. */
size_t quota_take(struct quota *quota, size_t bytes);

#endif
