/*
 * Google Benchmark's API, as pcrun provides it, so that a suite runs unchanged as workloads. It is
 * written from that project's user guide, and shares no code with it. There is nothing to link.
 */
#ifndef PCRUN_BENCHMARK_H
#define PCRUN_BENCHMARK_H

/* A suite's own warning flags were not chosen with this code in mind. */
#ifndef PCRUN_BENCHMARK_WARNINGS
#pragma GCC system_header
#endif

#include "parts/suite.h"

/* Suites have come to expect these. */
#include <array>
#include <cassert>
#include <iosfwd>
#include <limits>

#define BENCHMARK_HAS_CXX11
#define BENCHMARK_NOEXCEPT noexcept
#define BENCHMARK_OVERRIDE override
#define BENCHMARK_UNUSED __attribute__((unused))

#define BENCHMARK(...) PCRUN_FUNCTION_(#__VA_ARGS__, __VA_ARGS__)
#define BENCHMARK_WITH_ARG(function, a) BENCHMARK(function)->Arg(a)
#define BENCHMARK_WITH_ARG2(function, a, b) BENCHMARK(function)->Args({(a), (b)})
#define BENCHMARK_WITH_UNIT(function, unit) BENCHMARK(function)->Unit(unit)
#define BENCHMARK_RANGE(function, first, last) BENCHMARK(function)->Range((first), (last))
#define BENCHMARK_RANGE2(function, first_x, last_x, first_y, last_y)                               \
    BENCHMARK(function)->RangePair((first_x), (last_x), (first_y), (last_y))

#define BENCHMARK_TEMPLATE(function, ...)                                                          \
    PCRUN_FUNCTION_(#function "<" #__VA_ARGS__ ">", function<__VA_ARGS__>)
#define BENCHMARK_TEMPLATE1(function, a) PCRUN_FUNCTION_(#function "<" #a ">", function<a>)
#define BENCHMARK_TEMPLATE2(function, a, b)                                                        \
    PCRUN_FUNCTION_(#function "<" #a "," #b ">", function<a, b>)

#define BENCHMARK_CAPTURE(function, name, ...)                                                     \
    PCRUN_CALL_(#function "/" #name, function(pcrun_state, __VA_ARGS__))
#define BENCHMARK_TEMPLATE1_CAPTURE(function, a, name, ...)                                        \
    BENCHMARK_CAPTURE(function<a>, name, __VA_ARGS__)
#define BENCHMARK_TEMPLATE2_CAPTURE(function, a, b, name, ...)                                     \
    PCRUN_CALL_(#function "<" #a "," #b ">/" #name, function<a, b>(pcrun_state, __VA_ARGS__))

#define BENCHMARK_DEFINE_F(Base, Method)                                                           \
    PCRUN_CLASS_(Base, Method, #Base "/" #Method, Base) PCRUN_BODY_(Base, Method)
#define BENCHMARK_TEMPLATE_DEFINE_F(Base, Method, ...)                                             \
    PCRUN_CLASS_(Base, Method, #Base "<" #__VA_ARGS__ ">/" #Method, Base<__VA_ARGS__>)             \
    PCRUN_BODY_(Base, Method)
#define BENCHMARK_TEMPLATE1_DEFINE_F BENCHMARK_TEMPLATE_DEFINE_F
#define BENCHMARK_TEMPLATE2_DEFINE_F(Base, Method, a, b)                                           \
    PCRUN_CLASS_(Base, Method, #Base "<" #a "," #b ">/" #Method, Base<a, b>)                       \
    PCRUN_BODY_(Base, Method)
#define BENCHMARK_REGISTER_F(Base, Method)                                                         \
    PCRUN_REGISTERED_ =                                                                            \
        ::benchmark::internal::RegisterBenchmarkInternal(new PCRUN_CLASS_NAME_(Base, Method)())

#define BENCHMARK_F(Base, Method) PCRUN_FIXTURE_(Base, Method, #Base "/" #Method, Base)
#define BENCHMARK_TEMPLATE_F(Base, Method, ...)                                                    \
    PCRUN_FIXTURE_(Base, Method, #Base "<" #__VA_ARGS__ ">/" #Method, Base<__VA_ARGS__>)
#define BENCHMARK_TEMPLATE1_F BENCHMARK_TEMPLATE_F
#define BENCHMARK_TEMPLATE2_F(Base, Method, a, b)                                                  \
    PCRUN_FIXTURE_(Base, Method, #Base "<" #a "," #b ">/" #Method, Base<a, b>)

#define BENCHMARK_TEMPLATE_METHOD_F(...)                                                           \
    static_assert(false, "pcrun has no BENCHMARK_TEMPLATE_METHOD_F; use BENCHMARK_TEMPLATE_F")

#define BENCHMARK_MAIN()                                                                           \
    int main(int, char **)                                                                         \
    {                                                                                              \
        ::benchmark::RunSpecifiedBenchmarks();                                                     \
        return 0;                                                                                  \
    }                                                                                              \
    int main(int, char **)

/* The rest is how the macros work. pcrun looks for `pcrun_named` in preprocessed source, to tell
 * two versions of one file from two files of one suite. */

namespace benchmark
{
namespace internal
{
constexpr const char *pcrun_named(const char *name)
{
    return name;
}
} // namespace internal
} // namespace benchmark

#define PCRUN_NAMED_(name) ::benchmark::internal::pcrun_named(name)
#define PCRUN_JOIN_(a, b) PCRUN_JOINED_(a, b)
#define PCRUN_JOINED_(a, b) a##b
#define PCRUN_REGISTERED_                                                                          \
    static ::benchmark::Benchmark *PCRUN_JOIN_(pcrun_registered_, __COUNTER__) BENCHMARK_UNUSED
#define PCRUN_FUNCTION_(name, ...)                                                                 \
    PCRUN_REGISTERED_ = ::benchmark::RegisterBenchmark(PCRUN_NAMED_(name), __VA_ARGS__)
#define PCRUN_CALL_(name, ...)                                                                     \
    PCRUN_FUNCTION_(name, [](::benchmark::State &pcrun_state) { __VA_ARGS__; })

#define PCRUN_CLASS_NAME_(Base, Method) Base##_##Method##_Benchmark
#define PCRUN_CLASS_(Base, Method, name, ...)                                                      \
    class PCRUN_CLASS_NAME_(Base, Method) : public __VA_ARGS__                                     \
    {                                                                                              \
      public:                                                                                      \
        PCRUN_CLASS_NAME_(Base, Method)()                                                          \
        {                                                                                          \
            this->SetName(PCRUN_NAMED_(name));                                                     \
        }                                                                                          \
                                                                                                   \
      protected:                                                                                   \
        void BenchmarkCase(::benchmark::State &) override;                                         \
    };
#define PCRUN_BODY_(Base, Method) void PCRUN_CLASS_NAME_(Base, Method)::BenchmarkCase
#define PCRUN_FIXTURE_(Base, Method, name, ...)                                                    \
    PCRUN_CLASS_(Base, Method, name, __VA_ARGS__) BENCHMARK_REGISTER_F(Base, Method);              \
    PCRUN_BODY_(Base, Method)

#endif
