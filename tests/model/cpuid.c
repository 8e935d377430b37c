/* libpfm4 and perf ask the CPU who it is. Where the kernel can make cpuid fault, the model
 * answers, so that they choose their tables as they would on the real thing. */
#include "model.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static bool is_answering;
static struct sigaction programs_own;

static void answer(greg_t *registers)
{
    unsigned leaf = (unsigned)registers[REG_RAX], a, b, c, d;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, (unsigned)registers[REG_RCX], a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    bool is_amd = model_machine()->is.is_amd;
    if (leaf == 0) {
        b = is_amd ? signature_AMD_ebx : signature_INTEL_ebx;
        c = is_amd ? signature_AMD_ecx : signature_INTEL_ecx;
        d = is_amd ? signature_AMD_edx : signature_INTEL_edx;
    } else if (leaf == 1) {
        a = (unsigned)model_machine()->is.signature;
    } else if (leaf == 0xa && !is_amd) {
        /* Version 4 of the architectural PMU, with all seven of its events. */
        a = 0x07300404, b = 0, c = 0, d = 0x603;
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code == SI_KERNEL && memcmp((void *)registers[REG_RIP], "\x0f\xa2", 2) == 0)
        answer(registers);
    else /* The fault comes again, to the program's own handler. */
        NEXT(sigaction)(number, &programs_own, NULL);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (number != SIGSEGV || !is_answering)
        return NEXT(sigaction)(number, action, before);
    struct sigaction was = programs_own;
    if (action)
        programs_own = *action;
    if (before)
        *before = was;
    return 0;
}

sighandler_t signal(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, before;
    return sigaction(number, &action, &before) == 0 ? before.sa_handler : SIG_ERR;
}

/* Compilers and measured commands get the true answer. */
__attribute__((constructor)) static void start_answering(void)
{
    char path[PATH_MAX] = "";
    const char *name = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? basename(path) : "";
    model_machine();
    /* pcrun's launcher starts with every signal blocked, and a fault would end it. */
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    if (sigismember(&blocked, SIGSEGV) ||
        (strcmp(name, "pcrun") != 0 && strncmp(name, "perf", 4) != 0))
        return;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, &programs_own);
    is_answering = true;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
}
