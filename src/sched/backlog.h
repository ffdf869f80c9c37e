/* backlog.h: shuts the doomed down, and does what is too much for one step a piece at a time,
 * between slices: shutting down a large family, firing many limits, and waking a crowd.
 * - A small family is shut down at the next safe point. A large one *lingers*: it stays doomed, and
 *   none of its threads runs. Those that wait for any part of it are woken once it has all gone.
 * - A guest that has a backlog is held as a whole until there is none, so its threads keep their
 *   order, and it cannot add more. Outside any guest, a custodian with overdue limits is held. */
#ifndef TALLY_SCHED_BACKLOG_H
#define TALLY_SCHED_BACKLOG_H

#include "sched/entity.h"
#include "vm/vm.h"

/* A piece's work, in waiters taken off their queues. */
#define BACKLOG_PIECE_WORK (VM_PIECE_WORK / 2)

struct backlog {
    struct wait_queue waking; /* waiters that belong to other queues, and are yet to be woken */
    struct link held;         /* the entities of those that are held */
    bool defers_waking;       /* a family that lingers is being worked on */
};

/* Holds CUSTODIAN's guest, if it has one, and ends that guest's slice. Does not collect. */
void backlog_hold_guest(struct vm *vm, const struct custodian *custodian);

/* CUSTODIAN has a thread ready, but is doomed and lingers. Keeps it from being chosen again. */
void backlog_hold_doomed(struct vm *vm, struct custodian *custodian);

/* The rest are only for a safe point. */

/* Shuts down those that have been doomed since it was last called, or leaves them to linger. */
void backlog_take_doomed(struct vm *vm);

/* After that: does one piece. */
void backlog_attend(struct vm *vm);

#endif
