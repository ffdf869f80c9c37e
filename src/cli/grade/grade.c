#include "grade.h"

#include "../progress.h"
#include "../signals.h"
#include "formats.h"
#include "results.h"
#include "students.h"

#include <stdlib.h>
#include <string.h>

/* A line of the closing table. */
struct row {
    char *title;
    double possible;
    size_t passed;
    size_t doubted; /* marks with a note */
};

struct grading {
    struct results results;
    struct student *students;
    struct progress bar;
    FILE *grades, *junit;
    FILE *review;     /* NULL until there is a note for it */
    struct row *rows; /* NULL until the first report */
    size_t row_count;
    double points, possible; /* of all the students together */
    size_t cases, failures;
    FILE *troubles; /* in memory: a line for each submission that did not load cleanly */
    char *troubles_text;
    size_t troubles_bytes;
};

static bool out_of_memory(void) {
    fputs("tally: out of memory\n", stderr);
    return false;
}

static bool start_table(struct grading *grading, const tally_batch_report *report) {
    size_t count = 0;
    while (report->tests[count] != NULL)
        count++;
    grading->rows = calloc(count + 1, sizeof *grading->rows);
    if (grading->rows == NULL)
        return out_of_memory();
    while (grading->row_count < count) {
        const tally_mark *mark = report->tests[grading->row_count]->mark;
        char *title = strdup(mark->title);
        if (title == NULL)
            return out_of_memory();
        grading->rows[grading->row_count++] = (struct row){title, mark->possible, 0, 0};
    }
    format_csv_header(report, grading->grades);
    return true;
}

static void count(struct grading *grading, const char *student, const tally_batch_report *report) {
    const tally_mark *mark = report->mark;
    grading->points += mark->points;
    grading->possible = mark->possible;
    for (size_t i = 0; i < grading->row_count; i++) {
        bool has_passed = report->tests[i]->status == TALLY_OK;
        grading->rows[i].passed += has_passed;
        grading->failures += !has_passed;
        grading->cases++;
    }
    if (mark->reason[0] != '\0')
        fprintf(grading->troubles, "  %s: %.*s\n", student, (int)strcspn(mark->reason, "\n"),
                mark->reason);
}

static bool write_own_files(const struct results *results, const char *student,
                            const tally_batch_report *report) {
    FILE *text = results_create(results, student, "txt");
    if (text != NULL)
        fprintf(text, FORMAT_FEEDBACK_START "%s\n%s", student, report->mark->feedback);
    if (!results_finish(results, text))
        return false;
    FILE *json = results_create(results, student, "json");
    if (json != NULL)
        format_gradescope(report, json);
    return results_finish(results, json);
}

static bool write_notes(struct grading *grading, const char *student,
                        const tally_batch_report *report) {
    for (size_t i = 0; i < grading->row_count; i++) {
        const tally_mark *mark = report->tests[i]->mark;
        if (mark->review[0] == '\0')
            continue;
        if (grading->review == NULL) {
            grading->review = results_create(&grading->results, "review", "csv");
            if (grading->review == NULL)
                return results_finish(&grading->results, NULL);
            fputs(FORMAT_REVIEW_START, grading->review);
        }
        format_review_row(student, mark, grading->review);
        grading->rows[i].doubted++;
    }
    return true;
}

static bool on_report(void *context, const tally_batch_report *report) {
    struct grading *grading = context;
    const char *student = grading->students[grading->bar.done].name;
    progress_erase(&grading->bar);
    if ((grading->rows == NULL && !start_table(grading, report)) ||
        !write_own_files(&grading->results, student, report) ||
        !write_notes(grading, student, report))
        return false;
    format_csv_row(student, report, grading->grades);
    format_junit_suite(student, report, grading->junit);
    count(grading, student, report);
    progress_advance(&grading->bar);
    return true;
}

static void print_table(const struct grading *grading) {
    size_t students = grading->bar.done;
    printf("Passed  Failed  Points  Test\n");
    for (const struct row *row = grading->rows; row < grading->rows + grading->row_count; row++) {
        printf("%6zu  %6zu  %6g  %s", row->passed, students - row->passed, row->possible,
               row->title);
        if (row->doubted > 0)
            printf("  (%zu to review: see review.csv)", row->doubted);
        putchar('\n');
    }
    printf("\n%zu submission%s, with a mean of %.2f out of " FORMAT_POINTS "\n", students,
           students == 1 ? "" : "s", grading->points / (double)students, grading->possible);
    if (fflush(grading->troubles) == 0 && grading->troubles_bytes > 0)
        printf("\nThese did not load cleanly:\n%s", grading->troubles_text);
}

static bool start(struct grading *grading, const struct command *command) {
    struct results *results = &grading->results;
    if (!results_open(results, command->out_path))
        return false;
    grading->students = students_name(command->files);
    grading->troubles = open_memstream(&grading->troubles_text, &grading->troubles_bytes);
    if (grading->students == NULL || grading->troubles == NULL)
        return out_of_memory();
    if ((grading->grades = results_create(results, "grades", "csv")) == NULL ||
        (grading->junit = results_create(results, "junit", "xml")) == NULL)
        return results_finish(results, NULL);
    format_junit_header(0, 0, grading->junit);
    return true;
}

static bool finish(struct grading *grading) {
    format_junit_footer(grading->junit);
    if (fseek(grading->junit, 0, SEEK_SET) != 0)
        return results_finish(&grading->results, NULL);
    format_junit_header(grading->cases, grading->failures, grading->junit);
    bool has_grades = results_finish(&grading->results, grading->grades);
    bool has_junit = results_finish(&grading->results, grading->junit);
    bool has_review = grading->review == NULL || results_finish(&grading->results, grading->review);
    grading->grades = grading->junit = grading->review = NULL;
    if (!has_grades || !has_junit || !has_review || signals_caught() != 0 ||
        !results_publish(&grading->results))
        return false;
    print_table(grading);
    fflush(stdout);
    return true;
}

static void release(struct grading *grading) {
    FILE *streams[] = {grading->grades, grading->junit, grading->review, grading->troubles};
    for (size_t i = 0; i < sizeof streams / sizeof(FILE *); i++)
        if (streams[i] != NULL)
            fclose(streams[i]);
    for (size_t i = 0; i < grading->row_count; i++)
        free(grading->rows[i].title);
    free(grading->rows);
    free(grading->troubles_text);
    free(grading->students);
    results_close(&grading->results);
}

tally_status grade_run(const struct command *command, tally_vm *vm) {
    struct grading grading = {.rows = NULL};
    tally_status status = TALLY_STOPPED;
    if (start(&grading, command)) {
        tally_batch_options options = command->batch;
        options.sandbox = &command->sandbox;
        grading.bar = progress_start(command->files);
        status = tally_batch_run(vm, &options, command->files, on_report, &grading);
        progress_erase(&grading.bar);
    }
    if (status == TALLY_OK && !finish(&grading))
        status = TALLY_STOPPED;
    release(&grading);
    return status;
}
