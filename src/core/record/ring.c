#include "core/record/ring.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int pc_ring_map(struct pc_ring *ring, int fd, size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE : MAP_SHARED;
    char *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    *ring = (struct pc_ring){
        .control = (void *)memory, .data = memory + page, .size = pages * page, .fd = fd};
    return 0;
}

void pc_ring_unmap(struct pc_ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)(ring->data - (char *)ring->control) + ring->size);
    ring->control = NULL;
}

size_t pc_ring_waiting(const struct pc_ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) -
           __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
}

/* How many of `size` bytes lie before the ring wraps. */
static size_t before_end(const struct pc_ring *ring, size_t index, size_t size)
{
    return size < ring->size - index ? size : ring->size - index;
}

void pc_ring_take(struct pc_ring *ring, void *bytes, size_t size)
{
    size_t tail = ring->control->data_tail;
    size_t index = tail & (ring->size - 1);
    size_t first = before_end(ring, index, size);
    memcpy(bytes, ring->data + index, first);
    memcpy((char *)bytes + first, ring->data, size - first);
    __atomic_store_n(&ring->control->data_tail, tail + size, __ATOMIC_SEQ_CST);
    /* What came during the copy shared the ring with it. A record's size has 16 bits. */
    if (size + pc_ring_waiting(ring) + UINT16_MAX >= ring->size)
        __atomic_store_n(&ring->was_full, true, __ATOMIC_RELAXED);
}

bool pc_ring_put(struct pc_ring *ring, const void *bytes, size_t size)
{
    if (size > ring->size - pc_ring_waiting(ring))
        return false;
    size_t head = ring->control->data_head;
    size_t index = head & (ring->size - 1);
    size_t first = before_end(ring, index, size);
    memcpy(ring->data + index, bytes, first);
    memcpy(ring->data, (const char *)bytes + first, size - first);
    __atomic_store_n(&ring->control->data_head, head + size, __ATOMIC_RELEASE);
    return true;
}
