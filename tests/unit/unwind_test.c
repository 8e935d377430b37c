/* Interrupts this program, keeps what the kernel would put in a sample, and compares pcrun's
 * unwinder with the compiler's own, run on the live stack. */
#include "check.h"
#include "core/symbols/unwind.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_FRAMES = 64, MOST_MAPPINGS = 64, SAMPLES = 400 };

static struct mapping {
    uint64_t start, end, offset;
    struct pc_object *object;
} mappings[MOST_MAPPINGS];

static struct {
    uint64_t registers[33], pc;
    uint8_t stack[65528];
    size_t stack_size;
    uint64_t expected[MOST_FRAMES];
    size_t depth;
} sample;

static volatile sig_atomic_t wanted;
static int memory;

static void read_mappings(struct pc_symbols *symbols)
{
    FILE *file = fopen("/proc/self/maps", "re");
    struct mapping *mapping = mappings;
    for (char line[4200], *at; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        if (strchr(line, ' ')[3] != 'x' || mapping == &mappings[MOST_MAPPINGS - 1])
            continue;
        mapping->start = strtoull(line, &at, 16);
        mapping->end = strtoull(at + 1, &at, 16);
        mapping->offset = strtoull(at + 5, &at, 16);
        struct pc_object_identity identity = {.major = (uint32_t)strtoul(at, &at, 16)};
        identity.minor = (uint32_t)strtoul(at + 1, &at, 16);
        identity.inode = strtoull(at, &at, 10);
        identity.path = at + strspn(at, " ");
        mapping++->object = pc_symbols_object(symbols, &identity);
    }
    fclose(file);
}

static struct pc_object *locate(void *context, uint64_t address, uint64_t *offset)
{
    for (const struct mapping *mapping = context; mapping->object; mapping++)
        if (address >= mapping->start && address < mapping->end) {
            *offset = pc_object_offset(mapping->object, address, mapping->start, mapping->offset);
            return mapping->object;
        }
    return NULL;
}

static _Unwind_Reason_Code expect_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    int interrupted;
    uint64_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (sample.depth == 0 && pc == sample.pc)
        sample.expected[sample.depth++] = pc;
    else if (sample.depth > 0 && sample.depth < MOST_FRAMES && pc)
        sample.expected[sample.depth++] = pc + (interrupted != 0);
    return _URC_NO_REASON;
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    if (!wanted)
        return;
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    static const int ORDER[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof ORDER / sizeof *ORDER; i++)
        sample.registers[i] = (uint64_t)machine->gregs[ORDER[i]];
    uint64_t sp = sample.registers[7];
    sample.pc = sample.registers[8];
#else
    memcpy(sample.registers, machine->regs, sizeof machine->regs);
    uint64_t sp = sample.registers[31] = machine->sp;
    sample.pc = sample.registers[32] = machine->pc;
#endif
    sample.stack_size = (size_t)pread(memory, sample.stack, sizeof sample.stack, (off_t)sp);
    sample.depth = 0;
    _Unwind_Backtrace(expect_frame, NULL);
    wanted = 0;
}

static size_t unwind(size_t stack_size, uint64_t *addresses, size_t most, bool *truncated)
{
    struct pc_unwind_input input = {sample.registers, sample.stack, stack_size, locate, mappings};
    return pc_unwind(&input, addresses, most, truncated);
}

static void check_sample(size_t least_depth)
{
    uint64_t addresses[MOST_FRAMES];
    bool truncated;
    size_t depth = unwind(sample.stack_size, addresses, MOST_FRAMES, &truncated);
    CHECK(depth >= least_depth);
    CHECK(!truncated);
    /* The compiler's unwinder stops in a PLT stub that has no CFI. */
    if (sample.depth == 1)
        return;
    CHECK_EQUAL(depth, sample.depth);
    for (size_t i = 0; i < depth && i < sample.depth; i++)
        CHECK_EQUAL(addresses[i], sample.expected[i]);
}

static int compare(const void *a, const void *b)
{
    char text[32];
    return snprintf(text, sizeof text, "%g", 0.1 * *(const int *)a) - *(const int *)b;
}

/* A realigned frame of varying size is described by expressions. */
__attribute__((noinline)) static void work_in_libc(size_t count)
{
    _Alignas(64) volatile char aligned[64] = {0};
    int numbers[count];
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int)i + aligned[i];
    qsort(numbers, count, sizeof *numbers, compare);
}

static void unwinds_from_any_instruction_of_libc(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 997}, {0, 997}}, NULL);
    for (size_t i = 0; i < SAMPLES && !check_failures; i++) {
        for (wanted = 1; wanted;)
            work_in_libc(2 + i % 8);
        check_sample(5);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void sample_here(void)
{
    wanted = 1;
    raise(SIGALRM);
    __asm__ volatile("");
}

static bool passes_through(const char *name)
{
    uint64_t addresses[MOST_FRAMES], offset = 0;
    bool truncated;
    size_t depth = unwind(sample.stack_size, addresses, MOST_FRAMES, &truncated);
    for (size_t i = 1; i < depth; i++) {
        struct pc_object *object = locate(mappings, addresses[i] - 1, &offset);
        struct pc_code code = pc_object_code(object, offset);
        if (strcmp(code.frames[code.count - 1].name, name) == 0)
            return true;
    }
    return false;
}

static void on_signal(int signal)
{
    (void)signal;
    sample_here();
}

static void unwinds_through_a_signal_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    CHECK(passes_through("main"));
#if defined(__x86_64__)
    check_sample(7);
#endif
}

/* As a JIT's code does, this keeps a frame pointer and has no CFI. */
void call_without_cfi(void (*function)(void));
#if defined(__x86_64__)
__asm__(".text\ncall_without_cfi: push %rbp; mov %rsp, %rbp; sub $48, %rsp; call *%rdi\n"
        "leave; ret");
#else
__asm__(".text\n.balign 4\ncall_without_cfi: stp x29, x30, [sp, -48]!; mov x29, sp; blr x0\n"
        "ldp x29, x30, [sp], 48; ret");
#endif

static void follows_the_frame_pointer_where_there_is_no_cfi(void)
{
    call_without_cfi(sample_here);
    CHECK(passes_through("call_without_cfi"));
    CHECK(passes_through("main"));
    CHECK(passes_through("_start"));
}

/* These have no CFI either. The first leaves the frame pointer as its caller had it, and the
 * second is how musl returns from a signal handler. */
void call_without_frame(void (*function)(void));
void return_from_signal(void);
#if defined(__x86_64__)
__asm__(".text\ncall_without_frame: push %rax; call *%rdi; pop %rax; ret\n"
        "nop\nreturn_from_signal: movq $15, %rax; syscall");
#else
__asm__(".text\n.balign 4\ncall_without_frame: str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16\n"
        "ret; nop\nreturn_from_signal: mov x8, 139; svc 0");
#endif

static void call_frameless(void)
{
    call_without_frame(sample_here);
    __asm__ volatile("");
}

static void stops_where_the_frame_pointer_is_a_callers(void)
{
    call_without_cfi(call_frameless);
    CHECK(passes_through("call_without_frame"));
    CHECK(!passes_through("main"));
}

static void raise_signal(void)
{
    raise(SIGUSR2);
    __asm__ volatile("");
}

static void unwinds_through_a_signal_return_without_cfi(void)
{
    enum { HAS_RESTORER = 0x04000000 };
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {on_signal, HAS_RESTORER, return_from_signal, 0};
    CHECK_EQUAL(syscall(SYS_rt_sigaction, SIGUSR2, &action, NULL, sizeof action.mask), 0);
    call_without_cfi(raise_signal);
    CHECK(passes_through("return_from_signal"));
    CHECK(passes_through("raise_signal"));
    CHECK(passes_through("main"));
}

static void a_short_copy_gives_a_true_beginning_and_says_so(void)
{
    sample_here();
    uint64_t addresses[MOST_FRAMES];
    bool truncated;
    for (size_t size = 0; size <= 4096 && size <= sample.stack_size; size += 4) {
        size_t depth = unwind(size, addresses, MOST_FRAMES, &truncated);
        CHECK_EQUAL(truncated, depth < sample.depth);
        CHECK(depth > 0 && memcmp(addresses, sample.expected, depth * sizeof *addresses) == 0);
    }
    CHECK_EQUAL(unwind(sample.stack_size, addresses, 2, &truncated), 2);
    CHECK(truncated);
}

static void rubbish_on_the_stack_gives_only_mapped_addresses(void)
{
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        sample_here();
        for (int i = 0; i < 40; i++)
            sample.stack[rand_r(&seed) % 512] = (uint8_t)rand_r(&seed);
        uint64_t addresses[MOST_FRAMES], offset;
        bool truncated;
        size_t depth = unwind(sample.stack_size, addresses, MOST_FRAMES, &truncated);
        for (size_t i = 1; i < depth; i++)
            CHECK(locate(mappings, addresses[i] - 1, &offset));
    }
}

int main(void)
{
    struct pc_symbols *symbols = pc_symbols_new(&(struct pc_symbols_options){0});
    read_mappings(symbols);
    memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    /* The first use binds and initialises, which a signal handler may not. */
    _Unwind_Backtrace(expect_frame, NULL);

    RUN(unwinds_from_any_instruction_of_libc);
    RUN(unwinds_through_a_signal_handler);
    RUN(follows_the_frame_pointer_where_there_is_no_cfi);
    RUN(stops_where_the_frame_pointer_is_a_callers);
    RUN(unwinds_through_a_signal_return_without_cfi);
    RUN(a_short_copy_gives_a_true_beginning_and_says_so);
    RUN(rubbish_on_the_stack_gives_only_mapped_addresses);
    close(memory);
    pc_symbols_free(symbols);
    return 0;
}
