#include "students.h"

#include "../outcome.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unictype.h>
#include <unistr.h>

#define MOST_STEM_BYTES 200 /* which leaves room for a number */

static void copy_printable(char *name, const char *start, const char *end) {
    size_t bytes = 0;
    while (start < end && bytes < MOST_STEM_BYTES) {
        ucs4_t c;
        start += u8_mbtouc(&c, (const uint8_t *)start, (size_t)(end - start));
        bool is_unfit = c == '/' || c == 0x2028 || c == 0x2029 || uc_is_cntrl(c) ||
                        uc_is_property_bidi_control(c) || uc_is_property_not_a_character(c);
        bytes += (size_t)u8_uctomb((uint8_t *)name + bytes, is_unfit ? '_' : c, 4);
    }
    name[bytes] = '\0';
}

/* Sets *END past the last step of PATH, and returns its start. */
static const char *last_step(const char *path, const char **end) {
    *end = path + strlen(path);
    while (*end > path && (*end)[-1] == '/')
        --*end;
    const char *start = *end;
    while (start > path && start[-1] != '/')
        start--;
    return start;
}

/* A folder has no extension: ann.lee and ann.kim are two students. */
static void name_after(char *name, const char *path) {
    char real[PATH_MAX];
    const char *end, *start = last_step(path, &end);
    if (start + strspn(start, ".") == end && realpath(path, real) != NULL)
        start = last_step(real, &end);
    struct stat about;
    const char *dot = strrchr(start, '.');
    if (dot != NULL && dot > start && (stat(path, &about) != 0 || !S_ISDIR(about.st_mode)))
        end = dot;
    copy_printable(name, start, end);
}

/* Returns who has the name of STUDENT's, which is STUDENT if nobody else has. */
static const void *claim(struct hsearch_data *taken, struct student *student) {
    ENTRY *found = NULL;
    hsearch_r((ENTRY){student->name, student}, ENTER, &found, taken);
    return found->data;
}

static void renumber(struct hsearch_data *taken, struct student *student, const char *path) {
    size_t stem = strlen(student->name);
    size_t number = 2;
    do
        snprintf(student->name + stem, sizeof student->name - stem, "-%zu", number++);
    while (claim(taken, student) != student);
    fprintf(stderr, "tally: two students are called %.*s, so ", (int)stem, student->name);
    outcome_write_text(path, stderr);
    fprintf(stderr, " is graded as %s\n", student->name);
}

struct student *students_name(const char *const *paths) {
    size_t count = 0;
    while (paths[count] != NULL)
        count++;
    struct student *students = calloc(count + 1, sizeof *students);
    struct hsearch_data taken = {0};
    if (students == NULL || hcreate_r(2 * count, &taken) == 0) {
        free(students);
        return NULL;
    }
    /* All claim their own names first, so that a number never takes one. */
    for (size_t i = 0; i < count; i++) {
        name_after(students[i].name, paths[i]);
        claim(&taken, &students[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (claim(&taken, &students[i]) != &students[i])
            renumber(&taken, &students[i], paths[i]);
    hdestroy_r(&taken);
    return students;
}
