/* Reading the caller's own hardware counters with no system call, through an event's first page. */
#ifndef PC_CORE_SOURCE_USER_READ_H
#define PC_CORE_SOURCE_USER_READ_H

#include "core/source/registers.h"

#include <stdatomic.h>

typedef const volatile struct perf_event_mmap_page pc_user_page;

/* Without the clock, a multiplexed window could not be scaled by its own times. */
static inline bool pc_user_offered(pc_user_page *page)
{
    return page->cap_user_rdpmc && page->cap_user_time;
}

/* The kernel rewrites the page only while this thread is interrupted, so it is the compiler
 * alone that must keep the order of reads. */
static inline void pc_user_keep_order(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

static inline uint64_t pc_user_time_since_update(pc_user_page *page, uint64_t ticks)
{
    if (page->cap_user_time_short) {
        uint64_t base = page->time_cycles;
        ticks = base + ((ticks - base) & page->time_mask);
    }
    return page->time_offset +
           (uint64_t)(((__uint128_t)ticks * page->time_mult) >> (page->time_shift & 63));
}

/* False if the event is off its counter, when only read() knows its times. */
static inline bool pc_user_times(pc_user_page *page, uint64_t *enabled, uint64_t *running)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        pc_user_keep_order();
        if (page->index == 0 || !page->cap_user_time)
            return false;
        uint64_t since = pc_user_time_since_update(page, pc_user_ticks());
        *enabled = page->time_enabled + since;
        *running = page->time_running + since;
        pc_user_keep_order();
    } while (page->lock != sequence);
    return true;
}

/* A counter is narrower than 64 bits and starts below zero, so it is sign-extended. */
static inline uint64_t pc_user_extend(uint64_t counter, unsigned width)
{
    unsigned unused = -width & 63;
    return (uint64_t)((int64_t)(counter << unused) >> unused);
}

static inline uint64_t pc_user_count(pc_user_page *page)
{
    uint32_t sequence;
    uint64_t count;
    do {
        sequence = page->lock;
        pc_user_keep_order();
        uint32_t index = page->index;
        count = (uint64_t)page->offset;
        if (index != 0)
            count += pc_user_extend(pc_user_counter(index - 1), page->pmc_width);
        pc_user_keep_order();
    } while (page->lock != sequence);
    return count;
}

#endif
