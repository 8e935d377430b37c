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

/* An event's times at one moment. Until its page changes, both advance with the ticks. */
struct pc_user_clock {
    pc_user_page *page;
    uint64_t sequence; /* wider than the page's, so that one value can match none */
    uint64_t ticks, enabled, running;
    uint64_t multiplier, shift;
};

#define PC_USER_CLOCK_UNSET UINT64_MAX

/* False if the event is off its counter, when only read() knows its times. */
static inline bool pc_user_clock_set(struct pc_user_clock *clock, uint64_t (*ticks)(void))
{
    pc_user_page *page = clock->page;
    do {
        clock->sequence = page->lock;
        pc_user_keep_order();
        if (page->index == 0 || !page->cap_user_time) {
            clock->sequence = PC_USER_CLOCK_UNSET;
            return false;
        }
        clock->ticks = ticks();
        uint64_t since = pc_user_time_since_update(page, clock->ticks);
        clock->enabled = page->time_enabled + since;
        clock->running = page->time_running + since;
        clock->multiplier = page->time_mult;
        clock->shift = page->time_shift & 63;
        pc_user_keep_order();
    } while (page->lock != clock->sequence);
    return true;
}

/* Nanoseconds since the clock was set. False if it must be set again. */
static inline bool pc_user_clock_since(const struct pc_user_clock *clock, uint64_t ticks,
                                       uint64_t *since)
{
    uint64_t passed = ticks - clock->ticks;
    *since = passed * clock->multiplier >> clock->shift;
    /* Past 32 bits the product could overflow. */
    return (passed >> 32 | (clock->page->lock ^ clock->sequence)) == 0;
}

struct pc_user_event {
    pc_user_page *page;
    uint64_t unused_bits;
};

static inline struct pc_user_event pc_user_event_of(pc_user_page *page)
{
    return (struct pc_user_event){page, -(unsigned)page->pmc_width & 63};
}

/* A counter is narrower than 64 bits and starts below zero, so it is sign-extended. */
static inline uint64_t pc_user_count(struct pc_user_event event, uint64_t (*counter)(uint32_t))
{
    uint32_t sequence;
    uint64_t count;
    do {
        sequence = event.page->lock;
        pc_user_keep_order();
        uint64_t raised = counter(event.page->index) << event.unused_bits;
        count = (uint64_t)event.page->offset + (uint64_t)((int64_t)raised >> event.unused_bits);
        pc_user_keep_order();
    } while (__builtin_expect(event.page->lock != sequence, 0));
    return count;
}

#endif
