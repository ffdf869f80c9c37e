#include "system/cgroup.h"

#include "system/size.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE_BYTES 256

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    return fits ? fopen(path, "re") : NULL;
}

/* The first line of the file that starts with KEY. */
static bool find_line(const char *folder, const char *name, const char *key,
                      char line[LINE_BYTES]) {
    FILE *file = open_in(folder, name);
    if (file == NULL)
        return false;
    bool is_found = false;
    while (!is_found && fgets(line, LINE_BYTES, file) != NULL)
        is_found = strncmp(line, key, strlen(key)) == 0;
    (void)fclose(file);
    return is_found;
}

size_t cgroup_read_field(const char *folder, const char *name, const char *key, size_t absent) {
    char line[LINE_BYTES];
    return find_line(folder, name, key, line) ? strtoull(line + strlen(key), NULL, 10) : absent;
}

/* A figure of the one group at FOLDER. */
typedef size_t group_figure(const char *folder, bool is_version_1);

static size_t group_limit(const char *folder, bool is_version_1) {
    size_t bytes =
        cgroup_read_field(folder, is_version_1 ? "memory.limit_in_bytes" : "memory.max", "", 0);
    return bytes != 0 ? bytes : SIZE_MAX; /* it may say "max" */
}

/* The kernel drops idle pages of files sooner than run short. */
static size_t group_headroom(const char *folder, bool is_version_1) {
    size_t limit = group_limit(folder, is_version_1);
    if (limit == SIZE_MAX)
        return limit;
    size_t usage =
        cgroup_read_field(folder, is_version_1 ? "memory.usage_in_bytes" : "memory.current", "", 0);
    size_t idle = cgroup_read_field(folder, "memory.stat",
                                    is_version_1 ? "total_inactive_file " : "inactive_file ", 0);
    return size_sub_saturating(limit, size_sub_saturating(usage, idle));
}

/* No quota is "-1" in version 1. In version 2 it is "max", and the period is on the same line. */
static size_t group_processors(const char *folder, bool is_version_1) {
    char line[LINE_BYTES], *rest;
    if (!find_line(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", "", line))
        return SIZE_MAX;
    long long quota = strtoll(line, &rest, 10);
    size_t period = is_version_1 ? cgroup_read_field(folder, "cpu.cfs_period_us", "", 0)
                                 : strtoull(rest, NULL, 10);
    return quota > 0 && period != 0 ? ((size_t)quota + period - 1) / period : SIZE_MAX;
}

/* A container with no cgroup namespace is told its group's whole path, but has only its own part of
 * the hierarchy mounted. So the group is at the longest tail of that path that exists. */
static const char *visible_part(const char *mount, const char *group) {
    char path[PATH_MAX];
    for (const char *tail = group; tail != NULL && *tail != '\0'; tail = strchr(tail + 1, '/'))
        if (snprintf(path, sizeof path, "%s%s", mount, tail) < (int)sizeof path &&
            access(path, F_OK) == 0)
            return tail;
    return group;
}

/* HIERARCHY names a folder of /sys/fs/cgroup, and is empty for version 2. */
static size_t least_above(const char *root, const char *hierarchy, const char *group,
                          group_figure *figure) {
    char folder[PATH_MAX];
    bool is_version_1 = *hierarchy != '\0';
    size_t top = (size_t)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root,
                                  is_version_1 ? "/" : "", hierarchy);
    if (top + strlen(group) >= sizeof folder)
        return SIZE_MAX;
    if (strcmp(group, "/") != 0)
        (void)snprintf(folder + top, sizeof folder - top, "%s", visible_part(folder, group));
    size_t least = figure(folder, is_version_1);
    for (char *slash; (slash = strrchr(folder + top, '/')) != NULL;) {
        *slash = '\0';
        least = size_min(least, figure(folder, is_version_1));
    }
    return least;
}

static bool is_listed(const char *controller, const char *list) {
    for (size_t length; *list != '\0'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(controller) && strncmp(list, controller, length) == 0)
            return true;
    }
    return false;
}

/* Each line is ID:CONTROLLERS:GROUP. A hierarchy with several controllers is mounted under the
 * whole list, or under each one's name, or both. */
static size_t least_of_groups(const char *root, const char *controller, group_figure *figure) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (file == NULL)
        return SIZE_MAX;
    size_t least = SIZE_MAX;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file) != NULL) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group == NULL || (*controllers != '\0' && !is_listed(controller, controllers)))
            continue;
        least = size_min(least, least_above(root, controllers, group, figure));
        if (strchr(controllers, ',') != NULL)
            least = size_min(least, least_above(root, controller, group, figure));
    }
    (void)fclose(file);
    return least;
}

size_t cgroup_memory_limit(const char *root) {
    return least_of_groups(root, "memory", group_limit);
}

size_t cgroup_memory_headroom(const char *root) {
    return least_of_groups(root, "memory", group_headroom);
}

size_t cgroup_processors(const char *root) {
    return least_of_groups(root, "cpu", group_processors);
}
