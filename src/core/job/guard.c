#include "core/job/guard.h"

#include "core/clock.h"
#include "core/interrupt.h"
#include "core/job/crash.h"
#include "core/regions.h"
#include "older/system.h"

#include <errno.h>
#include <fenv.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    /* Well within the second that an isolated case or a worker has to end in. */
    GRACE_US = 500000,
    TICK_US = 1000,
    /* A loop around malloc is seldom caught outside it, and so takes many tries. */
    RETRY_US = 50,
    TICKS_IN_ONE_PLACE = 1000,
    BYTES_OF_ONE_PLACE = 512,
    JUMP_ANYWHERE_NS = 400000000,
    GIVE_UP_NS = 2000000000,
    DELICATE_OBJECTS = 4,
};

#define DID_NOT_RETURN " did not return within 0.5 s of SIG"

struct code {
    uintptr_t inside, start, size;
};

static _Thread_local struct pc_guard *volatile innermost;
static _Thread_local bool is_prepared, is_main_thread;
static atomic_bool is_main_thread_guarded;
/* That of the C library, the allocator, the dynamic loader and pcrun, which may hold a lock or have
 * half-changed what the report needs. */
static struct code delicate[DELICATE_OBJECTS];

static int find_segment(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct code *code = argument;
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        code->start = object->dlpi_addr + segment->p_vaddr;
        code->size = segment->p_memsz;
        if (segment->p_type == PT_LOAD && code->inside - code->start < code->size)
            return 1;
    }
    return 0;
}

static uintptr_t address_in(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
    (void)context;
    return delicate->inside;
#endif
}

static bool is_delicate(uintptr_t address)
{
    for (size_t i = 0; i < DELICATE_OBJECTS; i++)
        if (address - delicate[i].start < delicate[i].size)
            return true;
    return false;
}

/* What stays long in one place is waiting or copying, and has nothing half done. */
static bool may_jump_from(struct pc_guard *guard, uintptr_t address)
{
    if (address - guard->place + BYTES_OF_ONE_PLACE > 2UL * BYTES_OF_ONE_PLACE) {
        guard->place = address;
        guard->ticks_on_arrival = guard->ticks;
    }
    return !is_delicate(address) || guard->ticks - guard->ticks_on_arrival > TICKS_IN_ONE_PLACE ||
           pc_now() - guard->overdue_at > JUMP_ANYWHERE_NS;
}

static void tick_after(long microseconds)
{
    struct itimerval timer = {.it_value.tv_usec = microseconds, .it_interval.tv_usec = TICK_US};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void stop_ticking(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static void announce(const char *name)
{
    const char *const words[] = {"pcrun: the workload '",        name, "'", DID_NOT_RETURN,
                                 sigabbrev_np(pc_interrupted()), "\n"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        (void)!write(STDERR_FILENO, words[i], strlen(words[i]));
}

static void cut_short(struct pc_guard *guard, const ucontext_t *context)
{
    struct pc_job *job = guard->job;
    job->is_cut_short = true;
    if (guard->ticks++ == 0) {
        guard->overdue_at = pc_now();
        if (is_main_thread)
            announce(job->name);
    }
    if (pc_now() - guard->overdue_at > GIVE_UP_NS)
        pc_interrupt_resend();
    if (job->ask_to_return) {
        job->ask_to_return(job);
    } else if (may_jump_from(guard, address_in(context))) {
        innermost = guard->outer;
        pc_meter_unwind(guard->meters);
        siglongjmp(guard->way_out, 1);
    } else {
        tick_after(RETRY_US);
    }
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    (void)number;
    if (!is_main_thread && info->si_code != SI_TKILL)
        pc_guard_alert(getpid());
    else if (innermost)
        cut_short(innermost, context);
    errno = saved;
}

/* The workload loses its own alarm, if it has one; the run is ending anyway. */
static void start_ticking(void)
{
    if (!is_main_thread_guarded)
        return;
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    tick_after(GRACE_US);
}

static void prepare_process(void)
{
    const uintptr_t inside[DELICATE_OBJECTS] = {(uintptr_t)gnu_get_libc_version, (uintptr_t)malloc,
                                                _r_debug.r_brk, (uintptr_t)pc_guard};
    for (size_t i = 0; i < DELICATE_OBJECTS; i++) {
        delicate[i].inside = inside[i];
        dl_iterate_phdr(find_segment, &delicate[i]);
    }
    pc_interrupt_notify(start_ticking);
}

static void prepare_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    is_prepared = true;
    is_main_thread = gettid() == getpid();
}

/* What returning from the handler, and then from the step, would have restored. */
static void recover_from_jump(void)
{
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &tick, NULL);
    fesetenv(FE_DFL_ENV);
}

void pc_guard_enter(struct pc_guard *guard, struct pc_job *job)
{
    if (!is_prepared)
        prepare_thread();
    guard->job = job;
    guard->outer = innermost;
    guard->meters = pc_meter_mark();
    guard->ticks = 0;
    guard->place = 0;
    atomic_signal_fence(memory_order_seq_cst);
    innermost = guard;
    if (is_main_thread && !guard->outer) {
        is_main_thread_guarded = true;
        if (pc_interrupted())
            start_ticking();
    }
}

void pc_guard_leave(struct pc_guard *guard)
{
    innermost = guard->outer;
    if (is_main_thread && !guard->outer) {
        is_main_thread_guarded = false;
        if (pc_interrupted())
            stop_ticking();
    }
    if (guard->ticks > 0) {
        char text[PC_JOB_TEXT];
        (void)snprintf(text, sizeof text, "%s" DID_NOT_RETURN "%s, and was cut short",
                       guard->job->name, sigabbrev_np(pc_interrupted()));
        pc_host.note(&guard->job->context, text);
    }
}

void pc_guard(pc_step *step, struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    struct pc_guard guard;
    const char *blamed = pc_crash_blame(job->name);
    if (sigsetjmp(guard.way_out, 0)) {
        recover_from_jump();
    } else {
        pc_guard_enter(&guard, job);
        step(job, meter, n);
    }
    pc_guard_leave(&guard);
    pc_crash_blame(blamed);
}

static void set_up(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    (void)meter, (void)n;
    pc_job_setup(job);
}

static void tear_down(struct pc_job *job, struct pc_meter *meter, uint64_t n)
{
    (void)meter, (void)n;
    pc_job_teardown(job);
}

/* Its data may be half changed, and a crash here would lose the report. A copy of the process can
 * still remove the workload's files. */
static void tear_down_in_a_copy(struct pc_job *job)
{
    (void)fflush(NULL);
    pid_t copy = fork();
    if (copy == 0) {
        pc_meter_forget_started();
        pc_crash_keep_quiet();
        signal(SIGALRM, SIG_DFL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = GRACE_US}, NULL);
        pc_job_teardown(job);
        (void)fflush(NULL);
        _exit(0);
    }
    if (copy > 0)
        TEMP_FAILURE_RETRY(waitpid(copy, NULL, 0));
}

void pc_guard_setup(struct pc_job *job)
{
    pc_guard(set_up, job, NULL, 0);
}

void pc_guard_teardown(struct pc_job *job)
{
    if (job->is_cut_short && job->workload->teardown) {
        tear_down_in_a_copy(job);
        pc_regions_forget(&job->context);
    } else {
        pc_guard(tear_down, job, NULL, 0);
    }
}

void pc_guard_alert(int tid)
{
    tgkill(getpid(), tid, SIGALRM);
}
