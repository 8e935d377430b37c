/*
 * One thread's benchmark loop, run a turn at a time. pcrun asks for many short epochs, where a
 * benchmark expects one long call, with its own set-up before the loop. So the call waits at the
 * top of its loop between epochs. All but the loop's body is suspended.
 *
 * A pass is one run of that body: an iteration, or under KeepRunningBatch a batch of them.
 */
#ifndef PCRUN_BENCHMARK_LOOP_H
#define PCRUN_BENCHMARK_LOOP_H

#include "coroutine.h"
#include "team.h"

#include <algorithm>
#include <pcrun/workload.h>
#include <string>

namespace benchmark
{
namespace internal
{

class Loop
{
  public:
    enum Phase { before, inside, after };

    pcrun_context *const context;
    Team &team;
    Coroutine coroutine;
    Phase phase = before;
    bool has_failed = false;
    bool is_concluding = false; /* the call is to end as soon as it may */

    Loop(pcrun_context *own, Team &shared) : context(own), team(shared)
    {
    }

    /* Runs this many passes, or with 0 ends the call. `calls` makes one call after another. */
    void take_turn(int64_t passes, void (*calls)(void *), void *argument)
    {
        PCRUN_SUSPEND (context) {
            turn++;
            turn_size = budget = passes;
            is_concluding = passes == 0;
            if (coroutine.is_under_way())
                coroutine.carry_on();
            else if (!is_concluding && !has_failed)
                coroutine.start(calls, argument);
            earlier_passes += passes;
            team.end_turn(turn);
        }
    }

    /* How many passes may follow the `done` iterations of this call, or 0 if its loop is over. */
    int64_t more(IterationCount done, int64_t unused = 0)
    {
        if (phase == after || has_failed)
            return 0;
        set_measuring(false);
        if (phase == before) {
            phase = inside;
            meet();
        }
        budget += is_concluding ? 0 : unused;
        if (budget == 0 && !is_concluding)
            coroutine.yield();
        int64_t room = team.most_iterations() - done;
        if (room <= 0 || has_failed || (is_concluding && !team.has_promised())) {
            phase = after;
            is_paused = false;
            meet();
            return 0;
        }
        int64_t passes = is_concluding ? room : std::min(room, budget);
        budget -= is_concluding ? 0 : passes;
        set_measuring(!is_paused);
        return passes;
    }

    /* The call's length is open until the benchmark asks. It then has to be seen through, so it is
     * kept below what has been run already. */
    IterationCount promise(IterationCount at_least)
    {
        const int64_t most_turns = 64;
        int64_t wanted = is_one_batch ? 0 : std::min(earlier_passes, most_turns * turn_size);
        return team.promise(std::max(std::max(at_least + budget, wanted), int64_t{1}));
    }

    /* KeepRunningBatch(max_iterations) makes a batch of whatever is asked for. Then pcrun's
     * iterations are the benchmark's own, and each turn is a call. */
    bool is_whole_turn(IterationCount batch, bool has_asked_length)
    {
        bool is_whole = has_asked_length && phase == before && batch == budget &&
                        batch == team.most_iterations();
        is_one_batch = is_one_batch || is_whole;
        return is_whole;
    }

    void observe_batch(IterationCount batch)
    {
        if (last_batch && batch != last_batch)
            pcrun_note(context, "warning: KeepRunningBatch was given different sizes, so figures "
                                "for an iteration rest on their mean");
        last_batch = batch;
    }

    void set_paused(bool paused)
    {
        if (phase != inside)
            fail("PauseTiming and ResumeTiming belong inside the loop");
        is_paused = paused;
        set_measuring(!paused && !has_failed);
    }

    void meet()
    {
        if (!has_failed && !team.meet(turn))
            fail("its threads did not run the same number of iterations");
    }

    void fail(const std::string &why)
    {
        set_measuring(false);
        pcrun_fail(context, why.c_str());
        has_failed = true;
    }

    void set_measuring(bool measuring)
    {
        if (measuring == is_measuring)
            return;
        is_measuring = measuring;
        if (measuring)
            context->host->resume(context);
        else
            context->host->suspend(context);
    }

  private:
    uint64_t turn = 0;
    int64_t turn_size = 0, budget = 0, earlier_passes = 0;
    IterationCount last_batch = 0;
    bool is_measuring = false, is_paused = false, is_one_batch = false;
};

} // namespace internal
} // namespace benchmark

#endif
