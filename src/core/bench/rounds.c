#include "core/bench/rounds.h"

#include "core/bench/order.h"
#include "core/bench/watch.h"
#include "core/clock.h"
#include "core/interrupt.h"

#include <stdlib.h>
#include <string.h>

bool pc_rounds_open(struct pc_rounds *rounds, size_t cases, size_t passes, uint64_t seed)
{
    *rounds = (struct pc_rounds){.slots = calloc(cases * passes, sizeof *rounds->slots),
                                 .order = calloc(2 * cases, sizeof *rounds->order),
                                 .seed = seed};
    if (!rounds->slots || !rounds->order)
        return false;
    rounds->cases = cases;
    rounds->passes = passes;
    return true;
}

void pc_rounds_close(struct pc_rounds *rounds)
{
    for (size_t i = 0; i < rounds->cases * rounds->passes; i++)
        pc_log_close(&rounds->slots[i].log);
    free(rounds->slots);
    free(rounds->order);
    *rounds = (struct pc_rounds){0};
}

static enum pc_rounds_end run_epoch(struct pc_rounds *rounds, size_t index,
                                    const struct pc_rounds_run *run, struct pc_watch *watch,
                                    struct pc_waiting *waiting)
{
    struct pc_slot *slot = &rounds->slots[index];
    uint64_t words[PC_EPOCH_WORDS] = {0}, seed = pc_derive_seed(rounds->seed, rounds->finished);
    bool succeeded;
    if (run->running_case)
        pc_running_case_show(run->running_case, slot->number, slot->meter || slot->worker);
    if (!slot->worker && waiting->is_waiting) {
        pc_waiting_end(waiting);
        pc_watch_reset(watch);
    }
    if (slot->worker) {
        struct pc_request request = {slot->remote_slot, slot->iterations, seed, waiting->cpu};
        pc_waiting_begin(waiting, waiting->cpu);
        succeeded =
            pc_epoch_ask(slot->worker, &request, words, slot->remote_words, slot->word_count);
    } else if (slot->meter) {
        pc_epoch_run(slot->meter, slot->job, slot->iterations, seed, watch, words);
        succeeded = !slot->job->failed;
    } else {
        /* This thread only waits for the work, so what happens to it says nothing. */
        pc_watch_begin(watch);
        succeeded = run->run_elsewhere(run->argument, index);
        pc_watch_end(watch, words);
        words[PC_EPOCH_LOST] = words[PC_EPOCH_FLAGS] = 0;
    }
    /* The workload may have failed because of the signal, so that is looked at first. */
    if (pc_interrupted())
        return PC_ROUNDS_INTERRUPTED;
    if (!succeeded)
        return PC_ROUNDS_FAILED;
    const uint64_t *counted = slot->meter ? slot->meter->words : slot->remote_words;
    bool logged = pc_log_append(&slot->log, words, PC_EPOCH_WORDS) &&
                  pc_log_append(&slot->log, counted, slot->word_count);
    return logged ? PC_ROUNDS_DONE : PC_ROUNDS_OUT_OF_MEMORY;
}

static enum pc_rounds_end run_round(struct pc_rounds *rounds, struct pc_rounds_run *run,
                                    struct pc_watch *watch, struct pc_waiting *waiting)
{
    size_t cases = rounds->cases;
    for (size_t pass = 0; pass < rounds->passes; pass++) {
        pc_order_round(rounds->seed + pass, rounds->finished, cases, rounds->order + cases,
                       rounds->order);
        for (size_t place = 0; place < cases; place++) {
            run->failed_slot = pass * cases + rounds->order[place];
            enum pc_rounds_end end = run_epoch(rounds, run->failed_slot, run, watch, waiting);
            if (end != PC_ROUNDS_DONE)
                return end;
        }
    }
    return PC_ROUNDS_DONE;
}

static enum pc_rounds_end run_rounds(struct pc_rounds *rounds, struct pc_rounds_run *run,
                                     struct pc_waiting *waiting)
{
    struct pc_watch watch;
    pc_watch_reset(&watch);
    for (uint64_t added = 0; added < run->most_rounds; added++) {
        if (added > 0 && pc_now() >= run->deadline)
            break;
        enum pc_rounds_end end =
            pc_interrupted() ? PC_ROUNDS_INTERRUPTED : run_round(rounds, run, &watch, waiting);
        for (size_t i = 0; i < rounds->cases * rounds->passes; i++) {
            struct pc_slot *slot = &rounds->slots[i];
            if (end == PC_ROUNDS_DONE)
                slot->whole_rounds_end = slot->log.used;
            else
                slot->log.used = slot->whole_rounds_end;
        }
        if (end != PC_ROUNDS_DONE)
            return end;
        rounds->finished++;
    }
    return PC_ROUNDS_DONE;
}

enum pc_rounds_end pc_rounds_run(struct pc_rounds *rounds, struct pc_rounds_run *run)
{
    struct pc_waiting waiting;
    pc_waiting_init(&waiting);
    enum pc_rounds_end end = run_rounds(rounds, run, &waiting);
    pc_waiting_end(&waiting);
    return end;
}

struct pc_disturbances pc_slot_totals(const struct pc_slot *slot, uint64_t *sums)
{
    struct pc_disturbances disturbed = {0};
    memset(sums, 0, slot->word_count * sizeof *sums);
    for (size_t offset = 0; offset < slot->log.used;) {
        uint64_t words[PC_EPOCH_WORDS];
        for (size_t i = 0; i < PC_EPOCH_WORDS; i++)
            words[i] = pc_log_next(&slot->log, &offset);
        for (size_t i = 0; i < slot->word_count; i++)
            sums[i] += pc_log_next(&slot->log, &offset);
        disturbed.switched += (words[PC_EPOCH_FLAGS] & PC_SWITCHED) != 0;
        disturbed.migrated += (words[PC_EPOCH_FLAGS] & PC_MIGRATED) != 0;
        disturbed.stolen += (words[PC_EPOCH_FLAGS] & PC_STOLEN) != 0;
    }
    return disturbed;
}
