/* A figure that a benchmark reports beside its time. */
#ifndef PCRUN_BENCHMARK_COUNTER_H
#define PCRUN_BENCHMARK_COUNTER_H

#include <map>
#include <string>

namespace benchmark
{

class Counter
{
  public:
    enum Flags : unsigned {
        kDefaults = 0,
        kIsRate = 1,
        kAvgThreads = 2,
        kIsIterationInvariant = 4,
        kAvgIterations = 8,
        kInvert = 16,
        kAvgThreadsRate = kAvgThreads | kIsRate,
        kIsIterationInvariantRate = kIsIterationInvariant | kIsRate,
        kAvgIterationsRate = kAvgIterations | kIsRate,
    };
    enum OneK { kIs1000 = 1000, kIs1024 = 1024 };

    double value;
    Flags flags;
    OneK oneK;

    Counter(double amount = 0, Flags how = kDefaults, OneK base = kIs1000)
        : value(amount), flags(how), oneK(base)
    {
    }

    operator const double &() const
    {
        return value;
    }

    operator double &()
    {
        return value;
    }
};

inline Counter::Flags operator|(Counter::Flags a, Counter::Flags b)
{
    return static_cast<Counter::Flags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

using UserCounters = std::map<std::string, Counter>;

} // namespace benchmark

#endif
