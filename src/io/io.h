/* io.h: a VM's input and output, as the runtime sees it. */
#ifndef TALLY_IO_IO_H
#define TALLY_IO_IO_H

#include "vm/vm.h"

/* Call it once the scheduler exists. False if the system refuses memory. */
bool io_init(struct vm *vm);

/* Closes every descriptor that the VM opened, and delivers nothing more. Call it before the
 * scheduler is destroyed, whose loop must then run to free the closed handles. It is harmless
 * after a failed io_init, or none. */
void io_destroy(struct vm *vm);

/* The port for standard input (0), output (1) or error (2). It is made on the first call, and the
 * root custodian keeps it. May collect. */
value io_standard_port(struct vm *vm, int stream);

/* An input port of the root custodian's on the file at PATH, which may be any bytes. Waits if that
 * is a FIFO with no writer. On failure sets *ERROR to an errno, or to 0 if the heap refused. */
value io_open_source(struct vm *vm, const char *path, int *error);

/* Closes the input port PORT. Does not collect. */
void io_close_port(struct vm *vm, value port);

/* Does what was put off: delivers standard output, shows the console's entry again, and stops
 * watching descriptors that nobody waits for. Call it before the VM blocks, when a run stops, and
 * now and then while it is busy. Does not collect. */
void io_catch_up(struct vm *vm);

/* Blocks the whole VM until the standard streams are delivered. At DEADLINE, by uv_hrtime, it drops
 * what is left and returns false. */
bool io_deliver_streams_by(struct vm *vm, uint64_t deadline);

/* Delivers what was written to the standard streams and to files that are still open, and blocks
 * the whole VM until it has. Returns 0, or the errno of a write that failed with no error raised
 * for it; each failure is returned once. Does not collect. */
int io_flush(struct vm *vm);

#endif
