#include "progress.h"

#include <stdio.h>
#include <unistd.h>

#define BAR_COLUMNS 30

static void draw(const struct progress *progress) {
    if (!progress->is_shown)
        return;
    fputc('[', stderr);
    for (size_t column = 1; column <= BAR_COLUMNS; column++)
        fputc(column * progress->files <= progress->done * BAR_COLUMNS ? '#' : '.', stderr);
    fprintf(stderr, "] %zu/%zu", progress->done, progress->files);
    fflush(stderr);
}

struct progress progress_start(const char *const *files) {
    struct progress progress = {.is_shown = isatty(STDERR_FILENO) != 0};
    while (files[progress.files] != NULL)
        progress.files++;
    draw(&progress);
    return progress;
}

void progress_erase(const struct progress *progress) {
    if (!progress->is_shown)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
}

void progress_advance(struct progress *progress) {
    progress->done++;
    draw(progress);
}
