/* A registered benchmark: a function, and the settings from which its cases are made. */
#ifndef PCRUN_BENCHMARK_FAMILY_H
#define PCRUN_BENCHMARK_FAMILY_H

#include "ranges.h"
#include "state.h"

#include <functional>
#include <unistd.h>
#include <utility>

namespace benchmark
{

enum TimeUnit { kNanosecond, kMicrosecond, kMillisecond, kSecond };
enum StatisticUnit { kTime, kPercentage };
enum BigO { oNone, o1, oN, oNSquared, oNCubed, oLogN, oNLogN, oAuto, oLambda };

using BigOFunc = double(ComplexityN);
using StatisticsFunc = double(const std::vector<double> &);

struct CPUInfo {
    int num_cpus;

    static const CPUInfo &Get()
    {
        static const CPUInfo info = {static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
        return info;
    }
};

namespace internal
{

struct Settings {
    std::string name, problem;
    std::vector<std::vector<int64_t>> arguments;
    std::vector<std::string> argument_names;
    std::vector<int> threads;
    std::function<void(const State &)> setup, teardown;
    IterationCount iterations = 0;
    double min_time = 0, min_warmup_time = 0;
    int repetitions = 0;
    bool is_manual = false, is_real_time = false, is_process_time = false;
    bool has_own_statistics = false;
    BigO complexity = oNone;
    BigOFunc *curve = nullptr;
};

class Benchmark
{
  public:
    virtual ~Benchmark() = default;
    virtual void Run(State &state) = 0;

    const char *GetName() const
    {
        return settings.name.c_str();
    }

    Benchmark *Name(const std::string &name)
    {
        SetName(name);
        return this;
    }

    Benchmark *Arg(int64_t value)
    {
        return Args({value});
    }

    Benchmark *Args(const std::vector<int64_t> &values)
    {
        settings.arguments.push_back(values);
        return this;
    }

    Benchmark *ArgPair(int64_t first, int64_t second)
    {
        return Args({first, second});
    }

    Benchmark *Range(int64_t first, int64_t last)
    {
        return ArgsProduct({CreateRange(first, last, multiplier)});
    }

    Benchmark *DenseRange(int64_t first, int64_t last, int step = 1)
    {
        return ArgsProduct({CreateDenseRange(first, last, step)});
    }

    Benchmark *Ranges(const std::vector<std::pair<int64_t, int64_t>> &ranges)
    {
        std::vector<std::vector<int64_t>> lists;
        for (const auto &range : ranges)
            lists.push_back(CreateRange(range.first, range.second, multiplier));
        return ArgsProduct(lists);
    }

    Benchmark *RangePair(int64_t first_x, int64_t last_x, int64_t first_y, int64_t last_y)
    {
        return Ranges({{first_x, last_x}, {first_y, last_y}});
    }

    /* The first argument varies fastest. */
    Benchmark *ArgsProduct(const std::vector<std::vector<int64_t>> &lists)
    {
        std::size_t count = 1;
        for (const auto &list : lists)
            count *= list.size();
        for (std::size_t number = 0; number < count; number++) {
            std::vector<int64_t> values;
            std::size_t rest = number;
            for (const auto &list : lists) {
                values.push_back(list[rest % list.size()]);
                rest /= list.size();
            }
            Args(values);
        }
        return require(count > 0, "one of its ranges of arguments is empty");
    }

    Benchmark *RangeMultiplier(int factor)
    {
        multiplier = factor;
        return this;
    }

    Benchmark *ArgName(const std::string &name)
    {
        return ArgNames({name});
    }

    Benchmark *ArgNames(const std::vector<std::string> &names)
    {
        settings.argument_names = names;
        return this;
    }

    /* This one also picks a function out of its overloads. */
    Benchmark *Apply(void (*configure)(Benchmark *))
    {
        configure(this);
        return this;
    }

    template <class Function> Benchmark *Apply(Function configure)
    {
        configure(this);
        return this;
    }

    Benchmark *Setup(const std::function<void(const State &)> &step)
    {
        settings.setup = step;
        return this;
    }

    Benchmark *Teardown(const std::function<void(const State &)> &step)
    {
        settings.teardown = step;
        return this;
    }

    Benchmark *Iterations(IterationCount count)
    {
        settings.iterations = count;
        return require(count > 0, "Iterations needs 1 or more");
    }

    Benchmark *UseManualTime()
    {
        settings.is_manual = true;
        return this;
    }

    Benchmark *Complexity(BigO curve = oAuto)
    {
        settings.complexity = curve;
        return this;
    }

    Benchmark *Complexity(BigOFunc *curve)
    {
        settings.curve = curve;
        return Complexity(oLambda);
    }

    Benchmark *Threads(int count)
    {
        settings.threads.push_back(count);
        return require(count > 0, "Threads needs 1 or more");
    }

    Benchmark *ThreadRange(int fewest, int most)
    {
        for (int64_t count : CreateRange(fewest, most, 2))
            Threads(static_cast<int>(count));
        return require(fewest <= most, "its ThreadRange is empty");
    }

    Benchmark *DenseThreadRange(int fewest, int most, int step = 1)
    {
        for (int64_t count : CreateDenseRange(fewest, most - 1, step))
            Threads(static_cast<int>(count));
        return Threads(most)->require(fewest <= most && step > 0, "its DenseThreadRange is empty");
    }

    Benchmark *ThreadPerCpu()
    {
        return Threads(CPUInfo::Get().num_cpus);
    }

    /* pcrun decides how long to run and which clocks to read, so these only name the cases. */

    Benchmark *MinTime(double seconds)
    {
        settings.min_time = seconds;
        return this;
    }

    Benchmark *MinWarmUpTime(double seconds)
    {
        settings.min_warmup_time = seconds;
        return this;
    }

    Benchmark *Repetitions(int count)
    {
        settings.repetitions = count;
        return this;
    }

    Benchmark *UseRealTime()
    {
        settings.is_real_time = true;
        return this;
    }

    Benchmark *MeasureProcessCPUTime()
    {
        settings.is_process_time = true;
        return this;
    }

    /* These shape Google Benchmark's own report. */

    Benchmark *Unit(TimeUnit)
    {
        return this;
    }

    Benchmark *ReportAggregatesOnly(bool = true)
    {
        return this;
    }

    Benchmark *DisplayAggregatesOnly(bool = true)
    {
        return this;
    }

    Benchmark *ComputeStatistics(const std::string &, StatisticsFunc *, StatisticUnit = kTime)
    {
        settings.has_own_statistics = true;
        return this;
    }

    template <class Factory> Benchmark *ThreadRunner(Factory) = delete; /* pcrun starts threads */

    friend const Settings &settings_of(const Benchmark &family)
    {
        return family.settings;
    }

  protected:
    explicit Benchmark(const std::string &name)
    {
        settings.name = name;
    }

    void SetName(const std::string &name)
    {
        settings.name = name;
    }

  private:
    /* Registration comes before there is anyone to tell. */
    Benchmark *require(bool holds, const char *problem)
    {
        if (!holds)
            settings.problem = problem;
        return this;
    }

    Settings settings;
    int multiplier = 8;
};

/* Never destroyed, since a benchmark may be under way as the process ends. */
inline std::vector<Benchmark *> &families()
{
    static auto *all = new std::vector<Benchmark *>;
    return *all;
}

inline Benchmark *RegisterBenchmarkInternal(Benchmark *family)
{
    families().push_back(family);
    return family;
}

template <class Function> class FunctionFamily final : public Benchmark
{
  public:
    FunctionFamily(const std::string &name, Function given)
        : Benchmark(name), function(std::move(given))
    {
    }

    void Run(State &state) override
    {
        function(state);
    }

  private:
    Function function;
};

} // namespace internal

using internal::Benchmark;

/* This one also picks a function out of its overloads. */
inline Benchmark *RegisterBenchmark(const std::string &name, void (*function)(State &))
{
    using Family = internal::FunctionFamily<void (*)(State &)>;
    return internal::RegisterBenchmarkInternal(new Family(name, function));
}

template <class Function> Benchmark *RegisterBenchmark(const std::string &name, Function function)
{
    using Family = internal::FunctionFamily<Function>;
    return internal::RegisterBenchmarkInternal(new Family(name, std::move(function)));
}

template <class Function, class First, class... Rest>
Benchmark *RegisterBenchmark(const std::string &name, Function function, First first, Rest... rest)
{
    return RegisterBenchmark(name, [=](State &state) { function(state, first, rest...); });
}

class Fixture : public Benchmark
{
  public:
    Fixture() : Benchmark("")
    {
    }

    void Run(State &state) override
    {
        SetUp(state);
        BenchmarkCase(state);
        TearDown(state);
    }

    virtual void SetUp(const State &)
    {
    }

    virtual void TearDown(const State &)
    {
    }

    virtual void SetUp(State &state)
    {
        SetUp(static_cast<const State &>(state));
    }

    virtual void TearDown(State &state)
    {
        TearDown(static_cast<const State &>(state));
    }

  protected:
    virtual void BenchmarkCase(State &state) = 0;
};

} // namespace benchmark

#endif
