/* cgroup.h: the limits that control groups, of version 1 or 2, put on this process.
 * - Each figure is the least of the process's groups and all above them, or else SIZE_MAX.
 * - ROOT is the folder in which to find /proc and /sys, which is "" but in tests. */
#ifndef TALLY_SYSTEM_CGROUP_H
#define TALLY_SYSTEM_CGROUP_H

#include <stddef.h>

size_t cgroup_memory_limit(const char *root);

/* How much more memory the process could use. */
size_t cgroup_memory_headroom(const char *root);

/* The quota of CPU time, in processors, rounded up. */
size_t cgroup_processors(const char *root);

/* The number after KEY at the start of a line of the file NAME in FOLDER, or else ABSENT. */
size_t cgroup_read_field(const char *folder, const char *name, const char *key, size_t absent);

#endif
