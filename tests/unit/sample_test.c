/* The sampler's parts, on records that no kernel here need be able to write. */
#include "check.h"
#include "core/profile/summary.h"
#include "core/record/order.h"
#include "core/record/ring.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

struct record {
    struct perf_event_header header;
    uint64_t words[64];
};

static struct record record_of(uint32_t type, const uint64_t *words, size_t count)
{
    struct record record = {
        .header = {type, PERF_RECORD_MISC_USER, (uint16_t)((count + 1) * sizeof *words)}};
    memcpy(record.words, words, count * sizeof *words);
    return record;
}

static const struct pc_sample_layout everything = {
    .sample_type = PC_SAMPLE_ALWAYS | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
                   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
                   PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
                   PERF_FORMAT_TOTAL_TIME_RUNNING | PC_FORMAT_LOST,
    .user_registers = 0x81,
};

#define HIT(level) (PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level))

static struct record full_sample(void)
{
    /* clang-format off */
    static const uint64_t words[] = {
        7, 0x1010, PAIR(100, 101), 5000, 0xda7a, 8, 3, 999, /* id to period */
        2, 50, 40, 1000, 0, 77, 0,                          /* the group */
        3, PERF_CONTEXT_USER, 0x1010, 0x1020,
        1, 0x1030, 0x1040, 12 << 4 | 1,                     /* mispredicted, after 12 cycles */
        PERF_SAMPLE_REGS_ABI_64, 0xaa, 0xbb,
        16, 1, 2, 8,                                        /* half of the stack's room is used */
        310, HIT(L3),
    };
    /* clang-format on */
    return record_of(PERF_RECORD_SAMPLE, words, COUNT(words));
}

static void every_field_of_a_sample_is_found(void)
{
    struct record record = full_sample();
    struct pc_sample sample;
    CHECK(pc_decode_sample(&record.header, &everything, &sample));
    CHECK_EQUAL(pc_record_id(&record.header), 7);
    CHECK_EQUAL(sample.tid, 101);
    CHECK_EQUAL(sample.address, 0xda7a);
    CHECK_EQUAL(sample.cpu, 3);
    CHECK_EQUAL(sample.period, 999);
    CHECK_EQUAL(sample.values[sample.value_stride], 77);
    CHECK_EQUAL(sample.chain[2], 0x1020);
    CHECK_EQUAL(sample.registers[1], 0xbb);
    CHECK_EQUAL(sample.stack_size, 8);
    CHECK_EQUAL(sample.latency, 310);
}

static void a_sample_cut_short_anywhere_is_refused(void)
{
    struct record record = full_sample();
    struct pc_sample sample;
    while ((record.header.size -= 8) > 0)
        CHECK(!pc_record_at(&record, sizeof record) ||
              !pc_decode_sample(&record.header, &everything, &sample));
}

static struct pc_profile *new_profile(size_t most_stacks)
{
    struct pc_profile_options options = {.columns = 1,
                                         .memory = 1 << 20,
                                         .most_stacks = most_stacks,
                                         .slice_length = 1000,
                                         .most_slices = 4,
                                         .keep_registers = true};
    struct pc_profile *profile = pc_profile_new(&options);
    pc_profile_add_stream(profile,
                          &(struct pc_stream){.id = 7, .layout = everything, .origins = {1}});
    pc_profile_add_mapping(
        profile,
        &(struct pc_mapping_record){
            .pid = 100, .start = 0x1000, .size = 0x1000, .executable = true, .path = "[x]"});
    return profile;
}

static void hardware_details_reach_the_summary(void)
{
    struct pc_profile *profile = new_profile(100);
    struct record record = full_sample();
    pc_profile_consume(profile, &record.header);
    struct pc_summary *summary = pc_summary_new(profile);
    pc_profile_free(profile);

    const struct pc_bucket *stack = pc_table_item(&summary->stacks, 1);
    CHECK_EQUAL(stack->sums[PC_SUM_LATENCY], 310);
    CHECK(strcmp(pc_data_source_name((uint16_t)stack->key.source), "L3") == 0);
    struct pc_stored_sample sample;
    pc_store_read(&(struct pc_store_reader){.store = summary->store}, &sample);
    CHECK_EQUAL(sample.registers[0], 0xaa);
    CHECK_EQUAL(sample.branch_count, 1);
    CHECK_EQUAL(sample.branches[0].from, 0x1030);
    CHECK_EQUAL(sample.branches[0].to, 0x1040);
    CHECK_EQUAL(sample.branches[0].cycles, 12);
    CHECK_EQUAL(sample.branches[0].mispredicted, 1);
    pc_summary_free(summary);
}

static void deltas_are_taken_within_each_copy_of_an_event(void)
{
    enum { INSTANCE = 5, SECOND_VALUE = 13 };
    static const uint64_t steps[][3] = {{8, 10, 10}, {9, 500, 500}, {8, 13, 3}, {9, 501, 1}};
    struct pc_profile *profile = new_profile(100);
    struct pc_store_reader reader = {.store = profile->store};
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct record record = full_sample();
        record.words[INSTANCE] = steps[i][0];
        record.words[SECOND_VALUE] = steps[i][1];
        pc_profile_consume(profile, &record.header);
        struct pc_stored_sample sample;
        pc_store_read(&reader, &sample);
        CHECK_EQUAL(sample.deltas[0], steps[i][2]);
    }
    pc_profile_free(profile);
}

static void past_the_most_stacks_samples_keep_their_leaf(void)
{
    enum { CALLER = 18 };
    struct pc_profile *profile = new_profile(3);
    for (uint64_t i = 0; i < 10; i++) {
        struct record record = full_sample();
        record.words[CALLER] += i;
        pc_profile_consume(profile, &record.header);
    }
    CHECK_EQUAL(profile->counts.samples, 10);
    CHECK_EQUAL(profile->counts.without_callers, 7);
    CHECK_EQUAL(profile->buckets.count, 4);
    pc_profile_free(profile);
}

static bool source_is(uint64_t word, const char *name)
{
    return strcmp(pc_data_source_name(pc_data_source(word)), name) == 0;
}

static void data_sources_are_named(void)
{
    CHECK(source_is(HIT(L1), "L1"));
    CHECK(source_is(HIT(LFB), "fill buffer"));
    CHECK(source_is(HIT(REM_RAM2), "remote RAM"));
    CHECK(source_is(PERF_MEM_S(LVLNUM, RAM), "RAM"));
    CHECK(source_is(PERF_MEM_S(LVLNUM, ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE), "remote cache"));
    CHECK(source_is(PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L3), "L3 miss"));
    CHECK_EQUAL(pc_data_source(PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA)), 0);
}

static void a_ring_gives_back_what_straddles_its_end(void)
{
    struct pc_ring ring;
    CHECK_EQUAL(pc_ring_map(&ring, -1, 1), 0);
    char in[1000];
    char out[sizeof in];
    for (int round = 0; round < 200; round++) {
        for (size_t i = 0; i < sizeof in; i++)
            in[i] = (char)(round + i);
        CHECK(pc_ring_put(&ring, in, sizeof in));
        pc_ring_take(&ring, out, pc_ring_waiting(&ring));
        CHECK(memcmp(in, out, sizeof in) == 0);
    }
    while (pc_ring_put(&ring, in, sizeof in)) {
    }
    CHECK_EQUAL(pc_ring_waiting(&ring), ring.size / sizeof in * sizeof in);
    pc_ring_unmap(&ring);
}

static void expect_next_time(void *context, const struct perf_event_header *record)
{
    CHECK_EQUAL(pc_record_time(record), (*(uint64_t *)context)++);
}

static void rings_are_merged_in_time_order_up_to_the_horizon(void)
{
    enum { RINGS = 37, EACH = 5, SIZE = 48 };
    struct pc_order order = {0};
    for (uint64_t ring = 0; ring < RINGS; ring++) {
        struct pc_batch *batch = pc_batch_new((size_t)EACH * SIZE);
        for (uint64_t i = 0; i < EACH; i++) {
            uint64_t trailer[] = {0, (i * RINGS) + (ring * 11 % RINGS), 0, 0, 0};
            struct record record = record_of(PERF_RECORD_THROTTLE, trailer, COUNT(trailer));
            memcpy((char *)batch->words + (i * SIZE), &record, SIZE);
        }
        CHECK(pc_order_add(&order, batch));
    }
    uint64_t next = 0;
    pc_order_release(&order, 99, expect_next_time, &next);
    CHECK_EQUAL(next, 100);
    pc_order_release(&order, UINT64_MAX, expect_next_time, &next);
    CHECK_EQUAL(next, RINGS * EACH);
    pc_order_free(&order);
}

static uint64_t offset_at(const struct pc_spaces *spaces, uint32_t pid, uint64_t address)
{
    const struct pc_mapping *mapping = pc_space_mapping(pc_spaces_find(spaces, pid), address);
    return mapping ? address - mapping->start + mapping->offset : 0;
}

static void mappings_follow_overlap_fork_exec_and_exit(void)
{
    struct pc_spaces spaces;
    pc_spaces_init(&spaces);
    pc_spaces_name(&spaces, &(struct pc_name_record){.pid = 1, .tid = 1, .name = "parent"});
    pc_spaces_map(&spaces, 1, (struct pc_mapping){.start = 100, .end = 200, .offset = 1000});
    pc_spaces_fork(&spaces, &(struct pc_task_record){2, 1, 2, 1});
    pc_spaces_map(&spaces, 1, (struct pc_mapping){.start = 140, .end = 160, .offset = 5000});
    CHECK_EQUAL(offset_at(&spaces, 1, 139), 1039);
    CHECK_EQUAL(offset_at(&spaces, 1, 150), 5010);
    CHECK_EQUAL(offset_at(&spaces, 1, 160), 1060);
    CHECK_EQUAL(offset_at(&spaces, 1, 200), 0);
    CHECK_EQUAL(offset_at(&spaces, 2, 150), 1050);

    pc_spaces_name(&spaces, &(struct pc_name_record){2, 2, true, "child"});
    CHECK_EQUAL(offset_at(&spaces, 2, 150), 0);

    pc_spaces_fork(&spaces, &(struct pc_task_record){1, 1, 3, 1});
    pc_spaces_exit(&spaces, &(struct pc_task_record){1, 0, 1, 0});
    CHECK_EQUAL(offset_at(&spaces, 1, 150), 5010);
    pc_spaces_exit(&spaces, &(struct pc_task_record){1, 0, 3, 0});
    CHECK(!pc_spaces_find(&spaces, 1));
    pc_spaces_free(&spaces);
}

static void the_store_keeps_extremes_and_stops_at_its_cap(void)
{
    enum { CAP = 1 << 20 };
    struct pc_store *store = pc_store_new(CAP);
    struct pc_stored_sample sample = {.delta_count = 1};
    uint64_t count = 0;
    for (; pc_store_append(store, &sample); count++)
        sample.ip = sample.deltas[0] = ~sample.ip + (count << 60);
    CHECK(count > CAP / 32 && count < CAP / 12);
    CHECK(!pc_store_append(store, &(struct pc_stored_sample){0}));

    struct pc_store_reader reader = {.store = store};
    uint64_t expected = 0;
    uint64_t right = 0;
    for (uint64_t i = 0; i < pc_store_count(store); i++) {
        pc_store_read(&reader, &sample);
        right += sample.ip == expected && sample.deltas[0] == expected;
        expected = ~expected + (i << 60);
    }
    CHECK_EQUAL(right, count);
    pc_store_release(store);
}

int main(void)
{
    RUN(every_field_of_a_sample_is_found);
    RUN(a_sample_cut_short_anywhere_is_refused);
    RUN(hardware_details_reach_the_summary);
    RUN(deltas_are_taken_within_each_copy_of_an_event);
    RUN(past_the_most_stacks_samples_keep_their_leaf);
    RUN(data_sources_are_named);
    RUN(a_ring_gives_back_what_straddles_its_end);
    RUN(rings_are_merged_in_time_order_up_to_the_horizon);
    RUN(mappings_follow_overlap_fork_exec_and_exit);
    RUN(the_store_keeps_extremes_and_stops_at_its_cap);
    return 0;
}
