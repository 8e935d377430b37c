/* What the threads of one case share: where they meet, and how long their call is. */
#ifndef PCRUN_BENCHMARK_TEAM_H
#define PCRUN_BENCHMARK_TEAM_H

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace benchmark
{

using IterationCount = int64_t;

namespace internal
{

class Team
{
  public:
    explicit Team(unsigned threads) : size(threads)
    {
    }

    /* False if another thread has ended this turn, and so will not come. */
    bool meet(uint64_t turn)
    {
        std::unique_lock<std::mutex> held(lock);
        uint64_t meeting = meetings;
        if (++waiting == size) {
            waiting = 0;
            meetings++;
            changed.notify_all();
        }
        while (meetings == meeting && ended_turn < turn)
            changed.wait(held);
        return meetings != meeting;
    }

    void end_turn(uint64_t turn)
    {
        std::lock_guard<std::mutex> held(lock);
        ended_turn = turn;
        changed.notify_all();
    }

    /* With 0, the call may end after any iteration. */
    void begin_call(IterationCount iterations)
    {
        promised = iterations;
    }

    bool has_promised() const
    {
        return promised > 0;
    }

    /* Fixes the call's length, unless that has been done, and gives it. */
    IterationCount promise(IterationCount iterations)
    {
        IterationCount earlier = 0;
        return promised.compare_exchange_strong(earlier, iterations) ? iterations : earlier;
    }

    /* Google Benchmark never asks for more, so a benchmark may count them in an int. */
    IterationCount most_iterations() const
    {
        return has_promised() ? promised.load() : 1000000000;
    }

  private:
    std::mutex lock;
    std::condition_variable changed;
    unsigned size, waiting = 0;
    uint64_t meetings = 0, ended_turn = 0;
    std::atomic<IterationCount> promised{0};
};

} // namespace internal
} // namespace benchmark

#endif
