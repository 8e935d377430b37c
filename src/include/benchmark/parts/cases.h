/* The cases of the registered benchmarks, under the names that Google Benchmark gives them. */
#ifndef PCRUN_BENCHMARK_CASES_H
#define PCRUN_BENCHMARK_CASES_H

#include "family.h"
#include "json.h"

namespace benchmark
{
namespace internal
{

struct Case {
    std::string name;
    std::string series; /* the name less the arguments; complexity is fitted over each */
    Benchmark *family;
    std::vector<int64_t> arguments;
    int threads;
};

inline std::string spell_arguments(const Settings &settings, const std::vector<int64_t> &arguments)
{
    std::string text;
    for (std::size_t place = 0; place < arguments.size(); place++) {
        const auto &names = settings.argument_names;
        bool is_named = place < names.size() && !names[place].empty();
        text += "/" + (is_named ? names[place] + ":" : "") + std::to_string(arguments[place]);
    }
    return text;
}

inline std::string spell_options(const Settings &settings, int threads)
{
    std::string text;
    if (settings.min_time > 0)
        text += "/min_time:" + spell_number(settings.min_time, true);
    if (settings.min_warmup_time > 0)
        text += "/min_warmup_time:" + spell_number(settings.min_warmup_time, true);
    if (settings.iterations > 0)
        text += "/iterations:" + std::to_string(settings.iterations);
    if (settings.repetitions > 0)
        text += "/repeats:" + std::to_string(settings.repetitions);
    if (settings.is_process_time)
        text += "/process_time";
    if (settings.is_manual || settings.is_real_time)
        text += settings.is_manual ? "/manual_time" : "/real_time";
    if (!settings.threads.empty())
        text += "/threads:" + std::to_string(threads);
    return text;
}

inline void add_cases(Benchmark *family, std::vector<Case> &cases)
{
    const Settings &settings = settings_of(*family);
    auto lists = settings.arguments;
    auto counts = settings.threads;
    if (lists.empty())
        lists.emplace_back();
    if (counts.empty())
        counts.push_back(1);
    for (const auto &arguments : lists) {
        for (int threads : counts) {
            std::string options = spell_options(settings, threads);
            cases.push_back({settings.name + spell_arguments(settings, arguments) + options,
                             settings.name + options, family, arguments, threads});
        }
    }
}

/* pcrun finds a case by its name, so the second of a name gets " #2". */
inline std::vector<Case> all_cases()
{
    std::vector<Case> cases;
    for (Benchmark *family : families())
        if (settings_of(*family).name.compare(0, 9, "DISABLED_") != 0)
            add_cases(family, cases);
    std::map<std::string, int> seen;
    for (Case &each : cases) {
        int count = ++seen[each.name];
        if (count > 1)
            each.name += " #" + std::to_string(count);
    }
    return cases;
}

} // namespace internal
} // namespace benchmark

#endif
