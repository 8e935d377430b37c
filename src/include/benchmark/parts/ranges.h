/* Lists of arguments. */
#ifndef PCRUN_BENCHMARK_RANGES_H
#define PCRUN_BENCHMARK_RANGES_H

#include <cstdint>
#include <set>
#include <vector>

namespace benchmark
{

/* The two ends, and between them 0 and the powers of the multiplier with either sign. It is empty
 * if there is no such range. */
inline std::vector<int64_t> CreateRange(int64_t first, int64_t last, int multiplier)
{
    if (first > last || multiplier < 2)
        return {};
    std::set<int64_t> values = {first, last, 0};
    int64_t power = 1;
    do
        values.insert({power, -power});
    while (!__builtin_mul_overflow(power, multiplier, &power));
    return std::vector<int64_t>(values.find(first), values.upper_bound(last));
}

inline std::vector<int64_t> CreateDenseRange(int64_t first, int64_t last, int step)
{
    std::vector<int64_t> values;
    for (int64_t value = first; step > 0 && value <= last;) {
        values.push_back(value);
        if (__builtin_add_overflow(value, step, &value))
            break;
    }
    return values;
}

} // namespace benchmark

#endif
