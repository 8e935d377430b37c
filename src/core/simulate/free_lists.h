/* What a call of malloc costs depends on the blocks that were freed before it. */
#ifndef PC_SIMULATE_FREE_LISTS_H
#define PC_SIMULATE_FREE_LISTS_H

/* Takes the blocks that start-up freed, and keeps them, so that malloc goes on as in a new program,
 * whatever the paths and the environment were. Only the first call does anything. */
void pc_empty_free_lists(void);

#endif
