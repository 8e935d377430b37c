/* The arithmetic of user-space reads, on a page and registers that stand in for the kernel's. */
#include "check.h"
#include "core/source/user_read.h"

static struct perf_event_mmap_page page;
static uint64_t ticks, registers[8];
static int reads;

static uint64_t read_ticks(void)
{
    return ticks;
}

static uint64_t read_register(uint32_t index)
{
    return index ? registers[index] : 0;
}

/* The kernel moves the event to another counter in the middle of the first read. */
static uint64_t read_while_moved(uint32_t index)
{
    uint64_t value = registers[index];
    if (reads++ == 0) {
        page.lock += 2;
        page.index = 2;
        page.offset = 5000;
    }
    return value;
}

static void counters_are_sign_extended(void)
{
    page = (struct perf_event_mmap_page){.index = 1, .pmc_width = 48, .offset = INT64_C(1) << 47};
    registers[1] = (UINT64_C(1) << 47) + 1234; /* as x86 starts one, half its range below zero */
    CHECK_EQUAL(pc_user_count(pc_user_event_of(&page), read_register), 1234);

    page.pmc_width = 32;
    page.offset = 5000000000;
    registers[1] = UINT64_C(0xabcdfffffff6);
    CHECK_EQUAL(pc_user_count(pc_user_event_of(&page), read_register), 4999999990);

    page.pmc_width = 64;
    registers[1] = UINT64_C(1) << 40;
    CHECK_EQUAL(pc_user_count(pc_user_event_of(&page), read_register), 1104511627776);

    page.index = 0;
    CHECK_EQUAL(pc_user_count(pc_user_event_of(&page), read_register), 5000000000);
}

static void a_read_that_the_kernel_interrupts_is_repeated(void)
{
    page = (struct perf_event_mmap_page){.index = 1, .pmc_width = 48, .offset = 100};
    registers[1] = 999;
    registers[2] = 7;
    CHECK_EQUAL(pc_user_count(pc_user_event_of(&page), read_while_moved), 5007);
    CHECK_EQUAL(reads, 2);
}

static void times_advance_with_the_ticks(void)
{
    /* Four ticks to a nanosecond, after years of them: the product needs more than 64 bits. */
    page = (struct perf_event_mmap_page){.index = 1,
                                         .time_enabled = 900,
                                         .time_running = 300,
                                         .time_mult = 1 << 29,
                                         .time_shift = 31,
                                         .time_offset = -(UINT64_C(1) << 56)};
    page.cap_user_time = 1;
    ticks = (UINT64_C(1) << 58) + 400;
    struct pc_user_clock clock = {.page = &page, .sequence = PC_USER_CLOCK_UNSET};
    uint64_t since;
    CHECK_EQUAL(pc_user_clock_since(&clock, 0, &since), false);
    CHECK_EQUAL(pc_user_clock_set(&clock, read_ticks), true);
    CHECK_EQUAL(clock.enabled, 1000);
    CHECK_EQUAL(clock.running, 400);
    CHECK_EQUAL(pc_user_clock_since(&clock, ticks + 4000000000, &since), true);
    CHECK_EQUAL(since, 1000000000);

    CHECK_EQUAL(pc_user_clock_since(&clock, ticks + (UINT64_C(1) << 40), &since), false);
    page.lock += 2;
    CHECK_EQUAL(pc_user_clock_since(&clock, ticks, &since), false);
    page.index = 0;
    CHECK_EQUAL(pc_user_clock_set(&clock, read_ticks), false);
    CHECK_EQUAL(pc_user_clock_since(&clock, ticks, &since), false);
}

static void a_short_clock_wraps(void)
{
    page = (struct perf_event_mmap_page){
        .time_mult = 1, .time_cycles = 0xfffffff0, .time_mask = UINT32_MAX};
    page.cap_user_time_short = 1;
    CHECK_EQUAL(pc_user_time_since_update(&page, 5), UINT64_C(0x100000005));
}

int main(void)
{
    RUN(counters_are_sign_extended);
    RUN(a_read_that_the_kernel_interrupts_is_repeated);
    RUN(times_advance_with_the_ticks);
    RUN(a_short_clock_wraps);
}
