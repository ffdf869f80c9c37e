/* signals.h: SIGINT, SIGTERM and SIGHUP end the run, and the process only once it has written what
 * it holds. A stalled reader cannot put that off for long. */
#ifndef TALLY_CLI_SIGNALS_H
#define TALLY_CLI_SIGNALS_H

#include <tally/tally.h>

/* Catches those of them that the process was not started ignoring. */
void signals_catch(void);

/* Has the signal interrupt VM, even if it has come already. Pass NULL before closing VM. */
void signals_interrupt(tally_vm *vm);

/* The first that was caught, or 0. */
int signals_caught(void);

/* Ends the process by that signal, if there is one. */
void signals_obey(void);

#endif
