/* Counts spin's instructions by single-stepping it, which needs no PMU. */
#include "check.h"
#include "stand_in_host.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

extern const struct pcrun_workload pcrun_workload_spin;

/* The steps from a child's first stop to its exit, or -1 if it cannot be traced. */
static int64_t steps_of(int instructions, uint64_t iterations)
{
    char parameters[32];
    snprintf(parameters, sizeof parameters, "n=%d", instructions);
    struct job job;
    job_open(&job, &pcrun_workload_spin, parameters, 1);
    pid_t child = fork();
    if (child == 0) {
        pid_t self = getpid();
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(1);
        kill(self, SIGSTOP);
        job_run(&job, iterations);
        kill(self, SIGKILL);
    }
    int64_t steps = -1;
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status); steps++)
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
    job_close(&job);
    return steps;
}

static void an_iteration_is_exactly_n_instructions(void)
{
    static const int COUNTS[] = {5, 6, 7, 100, 101};
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++)
        CHECK_EQUAL(steps_of(COUNTS[i], 4) - steps_of(COUNTS[i], 1), 3 * COUNTS[i]);
}

static void little_surrounds_the_loop(void)
{
    int64_t around = steps_of(1000, 1) - steps_of(1000, 0) - 1000;
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
    CHECK(around >= 0 && around <= 8);
#else
    CHECK(around >= 0 && around <= 100);
#endif
}

int main(void)
{
    if (steps_of(5, 0) < 0) {
        check_needs_machine("spin's instructions", "permission for ptrace");
        return 0;
    }
    RUN(an_iteration_is_exactly_n_instructions);
    RUN(little_surrounds_the_loop);
}
