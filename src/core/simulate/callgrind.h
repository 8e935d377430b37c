/* Counts from Callgrind, for a pcrun that runs inside it. */
#ifndef PC_CORE_SIMULATE_CALLGRIND_H
#define PC_CORE_SIMULATE_CALLGRIND_H

#include "core/source/source.h"

/* Those of --cache-sim=yes --branch-sim=yes, in the order of a dump's `events:` line. */
enum { PC_CALLGRIND_COUNTS = 13 };

/* `dumps` is --callgrind-out-file, less the process id at its end. False outside Valgrind. */
bool pc_callgrind_attach(const char *dumps);

/* Simulating is slow, so it is off until needed, and off again for a set-up unless something is
 * being counted. Either switch empties the simulated caches. Unattached, these do nothing. */
void pc_callgrind_wake(void);
void pc_callgrind_rest(void);

/* Counts the thread that starts it. Its words are laid out like a perf_event group's, without
 * times. With `keep`, each dump is left under that path and a number. */
struct pc_source *pc_callgrind_source(const char *keep);

/* Whether this process is under Valgrind, attached or not. */
bool pc_callgrind_is_running(void);

#endif
