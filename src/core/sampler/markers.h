/* pcrun's own ring, which tells the profile when measuring paused and resumed, and where regions
 * are. */
#ifndef PC_CORE_SAMPLER_MARKERS_H
#define PC_CORE_SAMPLER_MARKERS_H

#include "core/sampler/drain.h"

#include <pthread.h>

struct pc_markers {
    struct pc_ring *ring;
    struct pc_drain *drain;
    pthread_mutex_t lock; /* every thread of a job writes here */
    bool tells_of_pauses;
    unsigned open_windows;
    uint64_t opened_at;
    uint64_t measured; /* nanoseconds in which any window was open */
    uint64_t lost;
};

/* `tid` is that of a team's thread, or 0. */
void pc_markers_open_window(struct pc_markers *markers, uint32_t tid);
void pc_markers_close_window(struct pc_markers *markers, uint32_t tid);

/* Up to `now`, also while a window is open. */
uint64_t pc_markers_measured(struct pc_markers *markers, uint64_t now);

/* A region watcher's function, whose context is the markers. */
void pc_markers_region(void *context, const struct pc_region *region);

#endif
