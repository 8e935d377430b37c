/* A ring of records in the kernel's layout, with one writer and one reader. */
#ifndef PC_CORE_RECORD_RING_H
#define PC_CORE_RECORD_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct pc_ring {
    struct perf_event_mmap_page *control; /* null when not mapped */
    char *data;
    size_t size;
    int fd;        /* borrowed */
    bool was_full; /* so nearly, at some time, that a record may not have fitted */
};

/* Maps a power of two of pages. With an fd of -1 the ring is private memory, for pc_ring_put.
 * Returns 0 or an errno value. */
int pc_ring_map(struct pc_ring *ring, int fd, size_t pages);
void pc_ring_unmap(struct pc_ring *ring);

size_t pc_ring_waiting(const struct pc_ring *ring);
void pc_ring_take(struct pc_ring *ring, void *bytes, size_t size);

/* Returns false, and writes nothing, if there is no room. */
bool pc_ring_put(struct pc_ring *ring, const void *bytes, size_t size);

#endif
