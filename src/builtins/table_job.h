/* table_job.h: passes over all of a hash table's entries, in pieces.
 * - A table has at most one job. Whoever would change the table, or give it another, first helps to
 *   finish that one. So a job sees the entries as they were when it began, and the thread that
 *   began it may be stopped.
 * - Lookups never wait. */
#ifndef TALLY_BUILTINS_TABLE_JOB_H
#define TALLY_BUILTINS_TABLE_JOB_H

#include "builtins/arguments.h"
#include "vm/table.h"

#define EXPECT_TABLE(v) EXPECT(has_type(v, TYPE_TABLE), "a hash table", v)

/* Does a piece of the job of the table args[0]. The primitive returns this, to be called again. */
value table_job_help(struct vm *vm, const value *args);

#endif
