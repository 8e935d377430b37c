#include "check.h"
#include "core/bench/order.h"
#include "core/bench/rounds.h"
#include "core/bench/watch.h"

#include <unistd.h>

enum { MOST = 6 };

static void a_log_gives_back_every_word(void)
{
    struct pc_log log = {0};
    const uint64_t words[] = {0, 127, 128, 16384, UINT64_C(1) << 63, UINT64_MAX};
    for (int i = 0; i < 10000; i++)
        CHECK(pc_log_append(&log, words, 6));
    CHECK_EQUAL(log.used, 10000 * (1 + 1 + 2 + 3 + 10 + 10));
    for (size_t offset = 0, i = 0; offset < log.used; i++)
        CHECK_EQUAL(pc_log_next(&log, &offset), words[i % 6]);
    pc_log_close(&log);
}

static void each_block_is_balanced_for_place_and_for_predecessor(void)
{
    for (size_t count = 1; count <= MOST; count++) {
        size_t at[MOST][MOST] = {0}, after[MOST][MOST] = {0}, dealt[MOST], order[MOST];
        for (uint64_t round = 3 * count; round < 4 * count; round++) {
            pc_order_round(7, round, count, dealt, order);
            for (size_t place = 0; place < count; place++) {
                at[order[place]][place]++;
                if (place > 0)
                    after[order[place]][order[place - 1]]++;
            }
        }
        for (size_t i = 0; i < count * count; i++) {
            CHECK_EQUAL(at[i / count][i % count], 1);
            if (count % 2 == 0)
                CHECK_EQUAL(after[i / count][i % count], i / count != i % count);
        }
    }
}

static void blocks_are_dealt_at_random(void)
{
    size_t dealt[2], order[2], firsts = 0, repeats = 0, last = 0;
    for (uint64_t block = 0; block < 1000; block++) {
        pc_order_round(1, 2 * block, 2, dealt, order);
        firsts += order[0];
        repeats += order[0] == last;
        last = order[0];
    }
    CHECK(firsts > 450 && firsts < 550);
    CHECK(repeats > 450 && repeats < 550);
}

static void a_sleep_is_a_switch_but_no_loss(void)
{
    struct pc_watch watch;
    uint64_t words[PC_EPOCH_WORDS];
    pc_watch_reset(&watch);
    pc_watch_begin(&watch);
    usleep(20000);
    pc_watch_end(&watch, words);
    CHECK(words[PC_EPOCH_SPAN] >= 20000000);
    CHECK(words[PC_EPOCH_FLAGS] & PC_SWITCHED);
    CHECK_EQUAL(words[PC_EPOCH_LOST], 0);
}

static bool fail_at_the_eighth(void *argument, size_t slot)
{
    (void)slot;
    return ++*(int *)argument < 8;
}

static void a_round_that_is_cut_short_leaves_no_trace(void)
{
    struct pc_rounds rounds;
    int epochs = 0;
    struct pc_rounds_run run = {.most_rounds = 10,
                                .deadline = UINT64_MAX,
                                .run_elsewhere = fail_at_the_eighth,
                                .argument = &epochs};
    CHECK(pc_rounds_open(&rounds, 3, 1, 1));
    CHECK_EQUAL(pc_rounds_run(&rounds, &run), PC_ROUNDS_FAILED);
    CHECK_EQUAL(rounds.finished, 2);
    for (size_t i = 0; i < rounds.cases; i++) {
        size_t words = 0;
        for (size_t offset = 0; offset < rounds.slots[i].log.used; words++)
            pc_log_next(&rounds.slots[i].log, &offset);
        CHECK_EQUAL(words, 2 * PC_EPOCH_WORDS);
    }
    pc_rounds_close(&rounds);
}

int main(void)
{
    RUN(a_log_gives_back_every_word);
    RUN(each_block_is_balanced_for_place_and_for_predecessor);
    RUN(blocks_are_dealt_at_random);
    RUN(a_sleep_is_a_switch_but_no_loss);
    RUN(a_round_that_is_cut_short_leaves_no_trace);
}
