/* The one workload that a suite exports. It runs the case that its parameter "case" names. With no
 * such parameter, its conclusion lists them all. */
#ifndef PCRUN_BENCHMARK_SUITE_H
#define PCRUN_BENCHMARK_SUITE_H

#include "call.h"
#include "program.h"

#include <memory>

namespace benchmark
{
namespace internal
{

/* One thread's part of a job. */
class Job
{
  public:
    static void set_up(pcrun_context *context)
    {
        /* Threads are set up one after another, from thread 0. */
        static std::weak_ptr<Team> newest;
        auto team = context->thread == 0 ? std::make_shared<Team>(context->threads) : newest.lock();
        newest = team;
        Job *job = new Job(context, team);
        context->state = job;
        std::string problem = job->loop.coroutine.has_stack() ? Program::only().start()
                                                              : "there is no memory for a stack";
        const char *name = pcrun_string(context, "case", nullptr);
        if (problem.empty())
            problem = name ? job->choose(name) : job->list();
        if (!problem.empty())
            job->loop.fail(problem);
    }

    static void run(pcrun_context *context, uint64_t n)
    {
        Job *job = static_cast<Job *>(context->state);
        job->loop.take_turn(static_cast<int64_t>(n), make_calls, job);
    }

    static const char *conclude(pcrun_context *context)
    {
        PCRUN_SUSPEND (context) {
            run(context, 0);
        }
        return static_cast<Job *>(context->state)->conclusion.c_str();
    }

    static void tear_down(pcrun_context *context)
    {
        Job *job = static_cast<Job *>(context->state);
        if (job && under_way() == job)
            under_way() = nullptr;
        delete job;
    }

  private:
    Job(pcrun_context *context, const std::shared_ptr<Team> &shared)
        : team(shared), loop(context, *shared)
    {
    }

    /* The first thread's job, while a call is. Cases share fixtures and statics. */
    static Job *&under_way()
    {
        static Job *job;
        return job;
    }

    std::string list()
    {
        /* In the order of BigO. */
        static const char *const curves[] = {"",      "1",       "N",    "N^2", "N^3",
                                             "log N", "N log N", "auto", "f(N)"};
        for (Benchmark *family : families())
            if (!settings_of(*family).problem.empty())
                return settings_of(*family).name + ": " + settings_of(*family).problem;
        JsonObject all;
        for (const Case &each : all_cases()) {
            const Settings &settings = settings_of(*each.family);
            all.append(JsonObject()
                           .text("name", each.name)
                           .text("series", each.series)
                           .number("threads", each.threads)
                           .flag("has_manual_time", settings.is_manual)
                           .text("curve", curves[settings.complexity]));
        }
        conclusion = all.spelt();
        return "";
    }

    std::string choose(const std::string &name)
    {
        for (const Case &each : all_cases())
            if (each.name == name)
                chosen = each;
        if (!chosen.family)
            return "the suite did not register it this time";
        if (static_cast<uint32_t>(chosen.threads) != loop.context->threads)
            return "a benchmark runs on the threads that it was registered with, which here is " +
                   std::to_string(chosen.threads);
        if (settings_of(*chosen.family).has_own_statistics)
            pcrun_note(loop.context, "ComputeStatistics is not used: pcrun has no repetitions");
        return "";
    }

    static void make_calls(void *self)
    {
        Job &job = *static_cast<Job *>(self);
        bool is_first_thread = job.loop.context->thread == 0;
        if (is_first_thread && under_way()) {
            job.loop.fail("it cannot start while " + under_way()->chosen.name +
                          " of the same suite is under way in this process");
            return;
        }
        if (is_first_thread)
            under_way() = &job;
        while (!job.loop.has_failed && !job.loop.is_concluding)
            job.make_call();
        if (is_first_thread)
            under_way() = nullptr;
    }

    void make_call()
    {
        Call call(chosen, loop);
        call.make();
        if (!loop.has_failed)
            conclusion = call.statements();
    }

    std::shared_ptr<Team> team;
    Loop loop;
    Case chosen = {};
    std::string conclusion;
};

} // namespace internal
} // namespace benchmark

/* Weak, since each of a suite's files has it. */
PCRUN_EXPORT_ const struct pcrun_workload pcrun_suite __attribute__((weak));
const struct pcrun_workload pcrun_suite = {
    PCRUN_ABI_VERSION,
    "suite",
    benchmark::internal::Job::set_up,
    benchmark::internal::Job::run,
    benchmark::internal::Job::tear_down,
    benchmark::internal::Job::conclude,
};

#endif
