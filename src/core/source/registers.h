/* All that differs between architectures in reading counters from user space. */
#ifndef PC_CORE_SOURCE_REGISTERS_H
#define PC_CORE_SOURCE_REGISTERS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * pc_user_request   adapts an event for such reads, or says that it needs read()
 * pc_user_fence     lets no instruction cross it
 * pc_user_ticks     the clock that the page converts to nanoseconds
 * pc_user_counter   a hardware counter, by the page's index; 0 for the index 0, which is none
 */
#if defined(__x86_64__)

static inline bool pc_user_request(const struct perf_event_attr *attr)
{
    /* Intel's slots and topdown events: their register holds fractions, not counts. */
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    bool topdown = !generic && (attr->config & 0xff) == 0 && (attr->config & 0xff00) >= 0x400;
    return !topdown && !attr->pinned;
}

static inline void pc_user_fence(void)
{
    __asm__ volatile("lfence" : : : "memory");
}

static inline uint64_t pc_user_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t pc_user_counter(uint32_t index)
{
    uint32_t low = 0, high = 0;
    if (index != 0)
        __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index - 1));
    return (uint64_t)high << 32 | low;
}

#elif defined(__aarch64__)

static inline bool pc_user_request(struct perf_event_attr *attr)
{
    enum { LONG_COUNTER = 1, USER_ACCESS = 2 };
    if (attr->pinned || attr->config1 & LONG_COUNTER)
        return false;
    attr->config1 |= USER_ACCESS;
    return true;
}

static inline void pc_user_fence(void)
{
    __asm__ volatile("isb" : : : "memory");
}

static inline uint64_t pc_user_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* A register's number is part of the instruction, so this jumps into a table of them. Every
 * counter then costs the same. 32 is the cycle counter, and 33 the instruction counter. */
static inline uint64_t pc_user_counter(uint32_t index)
{
    uint64_t value;
    __asm__ volatile("adr %0, 1f\n"
                     "add %0, %0, %w1, uxtw #4\n"
                     "br %0\n"
                     "1:\n"
                     "hint #36; mov %0, xzr; b 2f; nop\n" /* hint 36: bti j */
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
                     "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
                     "hint #36; mrs %0, pmevcntr\\n\\()_el0; b 2f; nop\n"
                     ".endr\n"
                     "hint #36; mrs %0, pmccntr_el0; b 2f; nop\n"
                     "hint #36; mrs %0, s3_3_c9_c4_0; b 2f; nop\n"
                     "2:"
                     : "=&r"(value)
                     : "r"(index));
    return value;
}

#else

static inline bool pc_user_request(const struct perf_event_attr *attr)
{
    (void)attr;
    return false;
}

static inline void pc_user_fence(void)
{
}

static inline uint64_t pc_user_ticks(void)
{
    __builtin_trap();
}

static inline uint64_t pc_user_counter(uint32_t index)
{
    (void)index;
    __builtin_trap();
}

#endif
#endif
