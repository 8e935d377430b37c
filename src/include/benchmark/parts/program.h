/* A suite's own main(), which may register benchmarks and prepare what they use. It is run as far
 * as RunSpecifiedBenchmarks and stays there, so that its variables last. */
#ifndef PCRUN_BENCHMARK_PROGRAM_H
#define PCRUN_BENCHMARK_PROGRAM_H

#include "family.h"

/* Null if the suite has none. Being hidden, it is never another file's. */
extern "C" int pcrun_suite_main(int, char **, char **) __asm__("main")
    __attribute__((weak, visibility("hidden")));

namespace benchmark
{
namespace internal
{

class Program
{
  public:
    static Program &only()
    {
        static Program *program = new Program;
        return *program;
    }

    /* What went wrong, if anything. */
    std::string start()
    {
        if (!coroutine.has_stack())
            return "there is no memory for a stack";
        if (!has_started && pcrun_suite_main)
            coroutine.start(run_main, this);
        has_started = true;
        return status ? "its main() returned " + std::to_string(status) : "";
    }

    void wait()
    {
        if (coroutine.is_under_way())
            coroutine.yield();
    }

  private:
    static void run_main(void *self)
    {
        char name[] = "benchmark";
        char *words[] = {name, nullptr};
        static_cast<Program *>(self)->status = pcrun_suite_main(1, words, environ);
    }

    Coroutine coroutine;
    bool has_started = false;
    int status = 0;
};

} // namespace internal

inline std::size_t RunSpecifiedBenchmarks()
{
    internal::Program::only().wait();
    return 0;
}

/* main() is given no arguments, and pcrun writes the report, so these have nothing to do. */

inline void Initialize(int *, char **, void (*)() = nullptr)
{
}

inline bool ReportUnrecognizedArguments(int, char **)
{
    return false;
}

inline void MaybeReenterWithoutASLR(int, char **)
{
}

inline void AddCustomContext(const std::string &, const std::string &)
{
}

inline void SetDefaultTimeUnit(TimeUnit)
{
}

inline void Shutdown()
{
}

/* The compiler shows the line of whichever of these a suite calls. */
template <class... Any> std::size_t RunSpecifiedBenchmarks(Any...) = delete; /* pcrun reports */
template <class Any> void SetBenchmarkFilter(Any) = delete;      /* use pcrun's --filter */
template <class Any> void RegisterMemoryManager(Any) = delete;   /* use pcrun's -e allocations */
template <class Any> void RegisterProfilerManager(Any) = delete; /* use pcrun record */
void ClearRegisteredBenchmarks() = delete; /* pcrun runs one set of benchmarks */

} // namespace benchmark

#endif
