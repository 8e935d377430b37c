/* What a benchmark is given: its arguments, its loop, and places for what it reports. */
#ifndef PCRUN_BENCHMARK_STATE_H
#define PCRUN_BENCHMARK_STATE_H

#include "counter.h"
#include "keep.h"
#include "loop.h"

#include <vector>

namespace benchmark
{

using ComplexityN = int64_t;

namespace internal
{
class Call;
}

class State
{
  public:
    class StateIterator
    {
      public:
        struct __attribute__((unused)) Value {
        };
        using iterator_category = std::forward_iterator_tag;
        using value_type = Value;
        using reference = Value;
        using pointer = Value;
        using difference_type = std::ptrdiff_t;

        BENCHMARK_ALWAYS_INLINE StateIterator(State *owner, int64_t passes)
            : state(owner), left(passes)
        {
        }

        BENCHMARK_ALWAYS_INLINE Value operator*() const
        {
            return Value();
        }

        BENCHMARK_ALWAYS_INLINE StateIterator &operator++()
        {
            if (__builtin_expect(--left == 0, 0))
                left = state->more_passes();
            return *this;
        }

        BENCHMARK_ALWAYS_INLINE bool operator!=(const StateIterator &) const
        {
            return left != 0;
        }

      private:
        State *state;
        int64_t left; /* here, so that it can stay in a register */
    };

    /* Reads as a number. Only a call that has read it is held to a length. */
    class Length
    {
      public:
        explicit Length(State *owner) : state(owner)
        {
        }

        operator IterationCount() const
        {
            return state->length ? state->length : state->choose_length();
        }

      private:
        State *state;
    };

    const Length max_iterations{this};
    UserCounters counters;

    State(const State &) = delete;
    State &operator=(const State &) = delete;

    BENCHMARK_ALWAYS_INLINE StateIterator begin()
    {
        if (loop.phase != internal::Loop::before)
            SkipWithError("a benchmark can have only one loop over its state");
        is_ranged = true;
        return StateIterator(this, more_passes());
    }

    BENCHMARK_ALWAYS_INLINE StateIterator end()
    {
        return StateIterator(this, 0);
    }

    BENCHMARK_ALWAYS_INLINE bool KeepRunning()
    {
        if (__builtin_expect(left == 0, 0) && (left = more_passes()) == 0)
            return false;
        left--;
        return true;
    }

    BENCHMARK_ALWAYS_INLINE bool KeepRunningBatch(IterationCount size)
    {
        if (__builtin_expect(left == 0 || size != batch || done() >= most, 0))
            return next_batch(size);
        left--;
        batched += size - 1;
        return true;
    }

    /* As in Google Benchmark, a range-based loop shows none until it is over. */
    IterationCount iterations() const
    {
        return is_ranged && loop.phase == internal::Loop::inside ? 0 : done();
    }

    void PauseTiming()
    {
        loop.set_paused(true);
    }

    void ResumeTiming()
    {
        loop.set_paused(false);
    }

    void SetIterationTime(double seconds)
    {
        /* Threads' times are added, and Google Benchmark reports their mean. */
        unreported_time += seconds * 1e9 * manual_share;
        if (unreported_time >= 1) {
            uint64_t whole = static_cast<uint64_t>(unreported_time);
            pcrun_manual_time(loop.context, whole);
            unreported_time -= static_cast<double>(whole);
        }
    }

    void SkipWithError(const std::string &message)
    {
        has_error = has_error || !is_skipped;
        skip(message);
    }

    void SkipWithMessage(const std::string &message)
    {
        skip("skipped: " + message);
    }

    bool skipped() const
    {
        return is_skipped;
    }

    bool error_occurred() const
    {
        return has_error;
    }

    void SetBytesProcessed(int64_t bytes)
    {
        counters["bytes_per_second"] = Counter(static_cast<double>(bytes), Counter::kIsRate);
    }

    int64_t bytes_processed() const
    {
        return whole_counter("bytes_per_second");
    }

    void SetItemsProcessed(int64_t items)
    {
        counters["items_per_second"] = Counter(static_cast<double>(items), Counter::kIsRate);
    }

    int64_t items_processed() const
    {
        return whole_counter("items_per_second");
    }

    void SetComplexityN(ComplexityN size)
    {
        complexity_n = size;
    }

    ComplexityN complexity_length_n() const
    {
        return complexity_n;
    }

    void SetLabel(const std::string &text)
    {
        label = text;
    }

    BENCHMARK_ALWAYS_INLINE int64_t range(std::size_t place = 0) const
    {
        return __builtin_expect(place < arguments.size(), 1) ? arguments[place] : no_argument();
    }

    std::size_t range_size() const
    {
        return arguments.size();
    }

    int64_t range_x() const
    {
        return range(0);
    }

    int64_t range_y() const
    {
        return range(1);
    }

    int threads() const
    {
        return static_cast<int>(loop.context->threads);
    }

    int thread_index() const
    {
        return static_cast<int>(loop.context->thread);
    }

    std::string name() const
    {
        return family_name;
    }

  private:
    friend class internal::Call;

    State(internal::Loop &own, const std::string &family, const std::vector<int64_t> &given,
          bool is_manual)
        : loop(own), family_name(family), arguments(given),
          manual_share(is_manual ? 1.0 / own.context->threads : 0)
    {
    }

    int64_t passes() const
    {
        return granted - left;
    }

    IterationCount done() const
    {
        return passes() + batched;
    }

    /* Not `cold`: gcc would take the loop that follows for cold too, and optimise it for size. */
    __attribute__((noinline)) int64_t more_passes()
    {
        granted -= left;
        int64_t unused = left;
        left = 0;
        int64_t count = loop.more(done(), unused);
        granted += count;
        return count;
    }

    __attribute__((noinline)) bool next_batch(IterationCount size)
    {
        if (size < 1) {
            SkipWithError("KeepRunningBatch needs a size of 1 or more");
            return false;
        }
        if (loop.is_whole_turn(size, length > 0))
            return more_passes() > 0;
        if ((left == 0 || done() >= most) && (left = more_passes()) == 0)
            return false;
        most = loop.team.most_iterations();
        loop.observe_batch(batch = size);
        left--;
        batched += size - 1;
        return true;
    }

    __attribute__((noinline)) IterationCount choose_length()
    {
        bool is_open = loop.phase != internal::Loop::after || loop.team.has_promised();
        return length = is_open ? loop.promise(granted + batched) : done();
    }

    __attribute__((noinline, cold)) int64_t no_argument() const
    {
        loop.fail("it reads state.range() past the arguments that it was registered with");
        return 0;
    }

    void skip(const std::string &why)
    {
        is_skipped = true;
        granted -= left;
        left = 0;
        loop.fail(why);
    }

    int64_t whole_counter(const char *key) const
    {
        auto found = counters.find(key);
        return found == counters.end() ? 0 : static_cast<int64_t>(found->second.value);
    }

    int64_t left = 0, granted = 0; /* passes */
    IterationCount batched = 0;    /* beyond one a pass */
    IterationCount batch = 0, most = 0, length = 0;
    internal::Loop &loop;
    const std::string family_name;
    const std::vector<int64_t> arguments;
    const double manual_share;
    double unreported_time = 0.5; /* so that it is rounded */
    bool is_ranged = false, is_skipped = false, has_error = false;
    ComplexityN complexity_n = 0;
    std::string label;
};

} // namespace benchmark

#endif
