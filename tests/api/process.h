/* What this process holds, to see that it all comes back. */
#ifndef TALLY_TESTS_API_PROCESS_H
#define TALLY_TESTS_API_PROCESS_H

#include "support.h"

#include <dirent.h>
#include <stdio.h>
#include <time.h>

static inline void nap(long milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static inline size_t descriptor_count(void) {
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;
    assert_non_null(folder);
    while (folder != NULL && readdir(folder) != NULL)
        count++;
    if (folder != NULL)
        closedir(folder);
    return count;
}

/* The kernel lists a thread for a while after it has been joined, but flags it as exiting. */
static inline bool is_live_os_thread(const char *number) {
    const unsigned long exiting = 4;
    char path[300], line[256] = "";
    (void)snprintf(path, sizeof path, "/proc/self/task/%s/stat", number);
    FILE *file = number[0] != '.' ? fopen(path, "r") : NULL;
    if (file == NULL)
        return false;
    const char *field = fgets(line, sizeof line, file) != NULL ? strrchr(line, ')') : NULL;
    (void)fclose(file);
    for (int i = 0; i < 7 && field != NULL; i++) /* from the name to the flags */
        field = strchr(field + 1, ' ');
    return field != NULL && (strtoul(field, NULL, 10) & exiting) == 0;
}

static inline size_t os_thread_count(void) {
    DIR *folder = opendir("/proc/self/task");
    size_t count = 0;
    assert_non_null(folder);
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;)
        count += is_live_os_thread(entry->d_name);
    if (folder != NULL)
        closedir(folder);
    return count;
}

/* A thread that nobody joins ends in its own time. */
static inline void assert_os_threads_at_most(size_t count) {
    for (int tries = 0; tries < 12000 && os_thread_count() > count; tries++)
        nap(5);
    assert_in_range(os_thread_count(), 1, count);
}

#endif
