/* The x86-64 reading code, whole, on a model PMU: single steps count instructions, and rdpmc
 * faults and is answered by the handler. */
#include "check.h"
#include "core/source/group.h"
#include "core/source/meter.h"

#if defined(__x86_64__)
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { WIDTH = 48, FIRST_FIXED = 1 << 30, TRAP_FLAG = 0x100, RDPMC_BYTES = 2 };

static volatile uint64_t steps, bad_reads, reads;

/* Both count instructions. The fixed one passes through zero a few thousand steps in. */
static const struct {
    uint32_t number;
    int64_t start;
} COUNTERS[] = {{FIRST_FIXED, -5000}, {3, 1 - (INT64_C(1) << (WIDTH - 1))}};

/* These two stand in for the C library's: an event is a file that holds its first page. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): its names are reserved */
long syscall(long number, ...)
{
    static size_t opened;
    size_t which = opened++ % 2;
    struct perf_event_mmap_page page = {.cap_user_rdpmc = 1,
                                        .cap_user_time = 1,
                                        .pmc_width = WIDTH,
                                        .time_mult = 1,
                                        .index = COUNTERS[which].number + 1,
                                        .offset = -COUNTERS[which].start};
    int fd = memfd_create("event", 0);
    (void)number;
    return write(fd, &page, sizeof page) > 0 ? fd : -1;
}

int ioctl(int fd, unsigned long request, ...)
{
    (void)fd, (void)request;
    return 0;
}

static void on_step(int signal_number)
{
    (void)signal_number;
    steps++;
}

static void on_rdpmc(int signal_number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    (void)signal_number, (void)info;
    if (code[0] != 0x0f || code[1] != 0x33)
        _exit(1);
    size_t which = (uint32_t)registers[REG_RCX] == COUNTERS[1].number;
    bad_reads += (uint32_t)registers[REG_RCX] != COUNTERS[which].number;
    reads++;
    uint64_t value = ((uint64_t)COUNTERS[which].start + steps++) & ((UINT64_C(1) << WIDTH) - 1);
    registers[REG_RAX] = (greg_t)(value & UINT32_MAX);
    registers[REG_RDX] = (greg_t)(value >> 32);
    registers[REG_RIP] += RDPMC_BYTES;
}

/* The flags are pushed below the red zone. */
__attribute__((noinline)) static void set_stepping(uint64_t flag)
{
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; andq %1, (%%rsp); orq %0, (%%rsp); popfq;"
                     "lea 128(%%rsp), %%rsp"
                     :
                     : "r"(flag), "i"(~TRAP_FLAG)
                     : "cc", "memory");
}

/* Two instructions a turn. */
static inline void spin(uint64_t turns)
{
    __asm__ volatile("1: sub $1, %0; jnz 1b" : "+r"(turns) : : "cc");
}

static struct pc_source *add_group(struct pc_meter *meter)
{
    struct pc_group_options options = {.target = {.cpu = -1, .cgroup = -1},
                                       .layer = PC_LAYER_HARDWARE_IN_USER_SPACE};
    struct pc_source *group = pc_group_new(options, 2);
    struct perf_event_attr attr = {.config = PERF_COUNT_HW_INSTRUCTIONS};
    uint64_t id;
    CHECK_EQUAL(pc_group_add(group, attr, NULL, &id), 0);
    CHECK_EQUAL(pc_group_add(group, attr, NULL, &id), 0);
    pc_group_finish(group);
    CHECK_EQUAL(group->layer, PC_LAYER_HARDWARE_IN_USER_SPACE);
    pc_meter_add(meter, group);
    return group;
}

__attribute__((noinline)) static void measure(struct pc_meter *meter, uint64_t turns,
                                              uint64_t hidden_turns)
{
    pc_meter_reset(meter);
    set_stepping(TRAP_FLAG);
    pc_meter_start(meter);
    spin(turns);
    pc_suspend();
    spin(hidden_turns);
    pc_resume();
    pc_meter_stop(meter);
    set_stepping(0);
}

static void check_counts(size_t group_count)
{
    struct pc_meter meter = {0};
    struct pc_source *groups[2];
    uint64_t before[2][2];
    for (size_t i = 0; i < group_count; i++)
        groups[i] = add_group(&meter);
    CHECK(pc_meter_finish(&meter));

    steps = 0;
    measure(&meter, 1, 1);
    measure(&meter, 1, 1);
    for (size_t i = 0; i < 2 * group_count; i++)
        before[i / 2][i % 2] = groups[i / 2]->words[PC_GROUP_VALUES + i % 2];
    measure(&meter, 3001, 500);
    for (size_t i = 0; i < 2 * group_count; i++) {
        const uint64_t *words = groups[i / 2]->words;
        CHECK_EQUAL(words[PC_GROUP_VALUES + i % 2] - before[i / 2][i % 2], 6000);
        CHECK_EQUAL(words[PC_GROUP_FAILURE], 0);
        CHECK((int64_t)words[PC_GROUP_ENABLED] > 0);
        CHECK_EQUAL(words[PC_GROUP_RUNNING], words[PC_GROUP_ENABLED]);
    }
    CHECK_EQUAL(bad_reads, 0);
    pc_meter_close(&meter);
}

static void one_group_counts_a_loop_and_not_a_suspended_one(void)
{
    check_counts(1);
}

static void so_do_two_groups(void)
{
    check_counts(2);
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_step}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_rdpmc, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("rdpmc" : : "c"(COUNTERS[1].number) : "rax", "rdx", "memory");
    if (reads == 0) {
        check_needs_machine("rdpmc", "real counters that not every process may read");
        return 0;
    }
    RUN(one_group_counts_a_loop_and_not_a_suspended_one);
    RUN(so_do_two_groups);
    return 0;
}
#else
int main(void)
{
    check_needs_machine("rdpmc", "an x86-64 CPU");
    return 0;
}
#endif
