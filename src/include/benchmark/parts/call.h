/* One call of a benchmark's function on one thread, and what it reported. */
#ifndef PCRUN_BENCHMARK_CALL_H
#define PCRUN_BENCHMARK_CALL_H

#include "cases.h"

#include <exception>

namespace benchmark
{
namespace internal
{

class Call
{
  public:
    Call(const Case &given, Loop &own)
        : chosen(given), settings(settings_of(*given.family)), loop(own),
          state(own, settings.name, given.arguments, settings.is_manual)
    {
    }

    /* No exception may reach the end of a coroutine's stack. */
    void make()
    {
#ifdef __cpp_exceptions
        try {
            run_steps();
        } catch (const std::exception &thrown) {
            loop.fail(std::string("it threw an exception: ") + thrown.what());
        } catch (...) {
            loop.fail("it threw an exception");
        }
#else
        run_steps();
#endif
    }

    /* Threads' counters are added up. pcrun then divides rates by time, and inverts. */
    std::string statements() const
    {
        JsonObject said;
        double iterations = static_cast<double>(state.done());
        said.number("batch", iterations / static_cast<double>(state.passes()));
        said.text("label", state.label);
        if (state.complexity_n > 0)
            said.number("n", static_cast<double>(state.complexity_n));
        if (state.complexity_n > 0 && settings.curve)
            said.number("term", settings.curve(state.complexity_n));
        for (const auto &named : state.counters) {
            Counter::Flags flags = named.second.flags;
            double value = named.second.value, threads = state.threads();
            value *= flags & Counter::kIsIterationInvariant ? iterations * threads : 1;
            value /= flags & Counter::kAvgIterations ? iterations * threads : 1;
            value /= flags & Counter::kAvgThreads ? threads : 1;
            value /= flags & Counter::kIsRate ? iterations : 1;
            said.append(JsonObject()
                            .text("name", named.first)
                            .number("value", value)
                            .flag("is_rate", (flags & Counter::kIsRate) != 0)
                            .flag("is_inverted", (flags & Counter::kInvert) != 0));
        }
        return said.spelt();
    }

  private:
    void run_steps()
    {
        bool is_first_thread = state.thread_index() == 0;
        loop.phase = Loop::before;
        if (is_first_thread) {
            loop.team.begin_call(settings.iterations);
            if (settings.setup)
                settings.setup(state);
        }
        loop.meet();
        if (loop.has_failed)
            return;
        chosen.family->Run(state);
        if (loop.phase != Loop::after)
            loop.fail("it returned before its loop had ended");
        loop.meet();
        if (is_first_thread && settings.teardown)
            settings.teardown(state);
    }

    const Case &chosen;
    const Settings &settings;
    Loop &loop;
    State state;
};

} // namespace internal
} // namespace benchmark

#endif
