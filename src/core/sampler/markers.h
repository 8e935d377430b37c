/* pcrun's own ring, which tells the profile when measuring resumed and where regions are. */
#ifndef PC_CORE_SAMPLER_MARKERS_H
#define PC_CORE_SAMPLER_MARKERS_H

#include "core/sampler/drain.h"

#include <pthread.h>

struct pc_markers {
    struct pc_ring *ring;
    struct pc_drain *drain;
    pthread_mutex_t lock; /* every thread of a job writes here */
    unsigned open_windows;
    uint64_t opened_at;
    uint64_t measured; /* nanoseconds in which any window was open */
    uint64_t lost;
};

void pc_markers_open_window(struct pc_markers *markers);
void pc_markers_close_window(struct pc_markers *markers);

/* A region watcher's function, whose context is the markers. */
void pc_markers_region(void *context, const struct pc_region *region);

#endif
