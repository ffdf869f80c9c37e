/* students.h: the students' names, from the paths of their submissions.
 * - No two are the same, and each is printable UTF-8 that is short enough to name a file. */
#ifndef TALLY_CLI_STUDENTS_H
#define TALLY_CLI_STUDENTS_H

#include <stddef.h>

struct student {
    char name[232];
};

/* An array from malloc with a student for each of PATHS, which end with NULL; or NULL. Says on
 * standard error which had to be given other names. */
struct student *students_name(const char *const *paths);

#endif
