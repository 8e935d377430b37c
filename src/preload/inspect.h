/* Finds allocators that the library would not see, so that no count is given for their program. */
#ifndef PC_PRELOAD_INSPECT_H
#define PC_PRELOAD_INSPECT_H

#include "preload/ledger.h"

#pragma GCC visibility push(hidden)

/* Marks the ledger if another malloc comes before the C library's. */
void pc_inspect_malloc(struct pc_ledger *ledger);

/* The same for what one loaded file brings, or each if `path` is NULL. Calls
 * of malloc must be reaching the library. */
void pc_inspect_files(struct pc_ledger *ledger, const char *path);

/* Has the hooks of operator new stand in for the C++ library's, unless a file has its own. */
void pc_find_operator_new(void);

#pragma GCC visibility pop

#endif
