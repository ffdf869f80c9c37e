#include "object/image.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_complete;

void image_complete(const struct image *image) {
    value *deferred = image->words + image->deferred_start;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !is_complete && i < image->word_count - image->deferred_start; i += 64)
        for (uint64_t bits = image->offsets[i / 64]; bits != 0; bits &= bits - 1)
            deferred[i + (size_t)__builtin_ctzll(bits)] += (value)image->words;
    is_complete = true;
    pthread_mutex_unlock(&lock);
}
