#include "object/image.h"

#include "system/system.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t relocated_end;

/* Goes on as far as the word at END. */
static void relocate(const struct image *image, size_t end) {
    value *words = image->words + image->offsets_start;
    end -= image->offsets_start;
    pthread_mutex_lock(&lock);
    size_t start = relocated_end;
    if (start < end) {
        system_prefault(words + start, (end - start) * sizeof(value));
        for (size_t block = start / 64; block * 64 < end; block++) {
            for (uint64_t bits = image->offsets[block]; bits != 0; bits &= bits - 1) {
                size_t i = block * 64 + (size_t)__builtin_ctzll(bits);
                if (i >= start && i < end)
                    words[i] += (value)image->words;
            }
        }
        relocated_end = end;
    }
    pthread_mutex_unlock(&lock);
}

void image_prepare(const struct image *image) {
    relocate(image, image->deferred_start);
}

void image_complete(const struct image *image) {
    relocate(image, image->word_count);
}
