/* output_limit.h: counts what passes through metered ports, and ends a sandbox that prints too
 * much.
 * - A guest spends what it writes, whoever's port it writes to. So does its sponsored call.
 * - A sandbox's limit bounds each of its evaluations, with all that lies under that one's
 *   custodian; what no evaluation wrote, over its whole life; and its capture.
 * - A neighbour's bytes in a capture are counted apart, so they end only the neighbour.
 * - So are those of a neighbour's call, which has the limit to itself. They end only the call. */
#ifndef TALLY_IO_OUTPUT_LIMIT_H
#define TALLY_IO_OUTPUT_LIMIT_H

#include "io/port.h"

/* Spends COUNT bytes that are written to PORT, and returns how many get through. The caller must
 * then write just those. Does not collect. */
size_t output_limit_spend(struct vm *vm, value port, size_t count);

#endif
