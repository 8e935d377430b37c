#include "core/job/guard.h"

#include "core/interrupt.h"
#include "core/job/crash.h"
#include "core/regions.h"

#include <errno.h>
#include <fenv.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    /* Well within the second that an isolated case or a worker has to end in. */
    GRACE_US = 500000,
    TICK_US = 1000,
    TICKS_TO_JUMP_ANYWHERE = 100,
    TICKS_TO_GIVE_UP = 2000,
};

#define DID_NOT_RETURN " did not return within 0.5 s of SIG"

struct code {
    uintptr_t inside, start, size;
};

static _Thread_local struct pc_guard *volatile innermost;
static _Thread_local bool is_prepared, is_main_thread;
static atomic_bool is_main_thread_guarded;
/* The C library's and pcrun's, which may hold a lock or have half-changed what the report needs. */
static struct code delicate[2];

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

static bool is_in_delicate_code(const ucontext_t *context)
{
#if defined(__x86_64__)
    uintptr_t at = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    uintptr_t at = context->uc_mcontext.pc;
#else
    uintptr_t at = delicate->inside;
    (void)context;
#endif
    return at - delicate[0].start < delicate[0].size || at - delicate[1].start < delicate[1].size;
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
    if (guard->ticks++ == 0 && is_main_thread)
        announce(job->name);
    if (guard->ticks > TICKS_TO_GIVE_UP)
        pc_interrupt_resend();
    if (job->ask_to_return) {
        job->ask_to_return(job);
    } else if (!is_in_delicate_code(context) || guard->ticks > TICKS_TO_JUMP_ANYWHERE) {
        /* What stays there so long is waiting or copying, and not inside malloc. */
        innermost = guard->outer;
        pc_meter_unwind(guard->meters);
        siglongjmp(guard->way_out, 1);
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
    setitimer(ITIMER_REAL,
              &(struct itimerval){.it_value.tv_usec = GRACE_US, .it_interval.tv_usec = TICK_US},
              NULL);
}

static void prepare_process(void)
{
    delicate[0].inside = (uintptr_t)gnu_get_libc_version;
    delicate[1].inside = (uintptr_t)pc_guard;
    dl_iterate_phdr(find_segment, &delicate[0]);
    dl_iterate_phdr(find_segment, &delicate[1]);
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
