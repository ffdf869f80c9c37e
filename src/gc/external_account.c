#include "gc/external_account.h"

#include <assert.h>
#include <stdlib.h>

struct external_account *external_account_new(struct external_account *outer) {
    struct external_account *external = malloc(sizeof *external);
    if (external != NULL)
        *external = (struct external_account){
            .references = 1, .outer = outer != NULL ? external_account_retain(outer) : NULL};
    return external;
}

struct external_account *external_account_retain(struct external_account *external) {
    external->references++;
    return external;
}

void external_account_release(struct external_account *external) {
    while (external != NULL && --external->references == 0) {
        struct external_account *outer = external->outer;
        free(external);
        external = outer;
    }
}

void external_account_add(struct external_account *external, size_t bytes) {
    for (; external != NULL; external = external->outer)
        external->bytes += bytes;
}

void external_account_remove(struct external_account *external, size_t bytes) {
    assert(external == NULL || bytes <= external->bytes);
    for (; external != NULL; external = external->outer)
        external->bytes -= bytes;
}
