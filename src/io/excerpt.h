/* excerpt.h: finds a line of a program again, for an error report.
 * - An origin is a bytevector that stands for the text that a port was about to give. That of a
 *   regular file holds its path and identity, and none of its text. Any other holds a bounded copy.
 * - A file is read again only if it is the same file, unchanged. So an origin gives nothing that
 *   its port did not, and needs no grant: whoever holds one may see the text. */
#ifndef TALLY_IO_EXCERPT_H
#define TALLY_IO_EXCERPT_H

#include "io/port.h"

/* The origin of what PORT, which is not a wrapper, gives next. Unless it is at the start of a
 * regular file, that is #f, or if MAY_COPY, a copy, for which this waits. May collect. */
value excerpt_origin(struct vm *vm, value port, bool may_copy);

/* The origin of what PORT has just given, from FIRST_LINE to the end of the present line, as far as
 * its buffer still holds that. #f if it is long. May collect. */
value excerpt_recent_origin(struct vm *vm, value port, size_t first_line);

/* Two lines of printable text: the line, and a caret under the column. #f if the place is not to be
 * found. This has the call's PIECE. May collect. */
value excerpt_at(struct vm *vm, value origin, size_t line, size_t column);

#endif
