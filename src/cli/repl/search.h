/* search.h: searching the history, by way of the commands that are sound in readline 8.2. */
#ifndef TALLY_CLI_REPL_SEARCH_H
#define TALLY_CLI_REPL_SEARCH_H

#include "library.h"

/* Call it once readline has read the user's settings. LOADED must outlive the editor. */
void search_bind_keys(const struct library *loaded);

#endif
