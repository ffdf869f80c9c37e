/* backtrace.h: where a fiber is. A backtrace holds names and places, never code or data,
 * so keeping an error keeps nothing else alive. */
#ifndef TALLY_VM_BACKTRACE_H
#define TALLY_VM_BACKTRACE_H

#include "vm/vm.h"

/* A walk over the calls that a fiber has made in a program's own code, innermost first. */
struct stack_walk {
    struct vm *vm;
    const struct fiber *fiber;                                  /* loaded or not */
    bool (*visit)(struct stack_walk *walk, const value *place); /* false to end the walk */
    void *data;
    size_t frames_left; /* that it may look at */
    bool omits_callee;  /* leaves out a procedure that is about to be called */
    bool is_repeatable; /* and all else that depends on when the fiber was preempted or saved */

    bool seeks_form;

    /* These start as zero. */
    value form; /* if it seeks one: the first pair from a program's source that a built-in holds */
    const struct code *builtin; /* the latest frame of the image's that it has passed */
    const struct frame *frame;  /* of the place that is being visited, if that has one */
    bool is_cut;
};

/* Does not collect. */
void backtrace_walk(struct stack_walk *walk);

/* One fiber gives at most so many entries. An error may have its isolate's and its waiter's. */
#define BACKTRACE_MOST_ENTRIES 12
#define BACKTRACE_ROOM (2 * BACKTRACE_MOST_ENTRIES + 2)

struct backtrace {
    value places[BACKTRACE_ROOM][PLACE_FIELDS]; /* nothing roots them */
    size_t count;
};

/* For a FIBER that is being stopped. A call with no position is listed if it has a name. If it is
 * in none of a program's calls, as when it is expanding a macro, the form at hand stands for one.
 */
void backtrace_of(struct vm *vm, const struct fiber *fiber, struct backtrace *trace);

/* How many of TRACE's first END entries are PLACE. */
size_t backtrace_count_place(const struct backtrace *trace, size_t end, const value *place);

/* A list of #(procedure-name file line column) for the loaded fiber's innermost frames that are not
 * the image's. May collect. */
value backtrace_capture(struct vm *vm);

/* Such an entry for a literal pair, or #f if it is from nowhere. May collect. */
value backtrace_place_of(struct heap *heap, value pair);

/* Puts that entry at the head of a new ERROR's backtrace, and returns ERROR. May collect. */
value backtrace_add_place(struct heap *heap, value error, value pair);

#endif
