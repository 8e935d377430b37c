/* The sampler's parts, on records that no kernel here need be able to write. */
#include "check.h"
#include "core/collector/names.h"
#include "core/record/order.h"
#include "core/record/ring.h"
#include "older/system.h"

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

static const struct perf_event_attr everything = {
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                   PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK |
                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT |
                   PERF_SAMPLE_DATA_SRC,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
                   PERF_FORMAT_TOTAL_TIME_RUNNING | PC_FORMAT_LOST,
    .sample_regs_user = 0x81,
    .sample_id_all = 1,
};

static bool decode_as(const struct perf_event_attr *attr, const struct record *record,
                      struct pc_record *decoded)
{
    struct pc_decoder decoder = {0};
    pc_decoder_add_event(&decoder, attr, 7);
    bool is_sound = pc_decode(&decoder, &record->header, decoded);
    pc_decoder_free(&decoder);
    return is_sound;
}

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
    struct pc_record decoded;
    CHECK(decode_as(&everything, &record, &decoded));
    struct pc_sample sample = decoded.sample;
    CHECK_EQUAL(sample.id, 7);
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
    struct pc_record decoded;
    while ((record.header.size -= 8) > 0)
        CHECK(!decode_as(&everything, &record, &decoded));
}

/* As other tools ask for them: no identifier, a lone value, a tracepoint's fields and so on. */
static void fields_that_a_sampler_never_asks_for_are_passed(void)
{
    const struct perf_event_attr attr = {
        .sample_period = 2003,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ID | PERF_SAMPLE_READ |
                       PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT_STRUCT |
                       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
        .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
    };
    /* clang-format off */
    static const uint64_t words[] = {
        0x1010, PAIR(100, 101), 7,
        55, 1000, 7,                /* a value, its time and its id */
        PAIR(12, 0xf00), 0xf00,     /* 12 bytes of fields */
        1, 31, 0x1030, 0x1040, 0,   /* the hardware's index comes before the branches */
        PAIR(310, 9), HIT(L2), 0xbad,
    };
    /* clang-format on */
    struct record record = record_of(PERF_RECORD_SAMPLE, words, COUNT(words));
    struct pc_record decoded;
    CHECK(decode_as(&attr, &record, &decoded));
    CHECK_EQUAL(decoded.sample.period, 2003);
    CHECK_EQUAL(decoded.sample.values[0], 55);
    CHECK_EQUAL(decoded.sample.branches[0].to, 0x1040);
    CHECK_EQUAL(decoded.sample.latency, 310);
    CHECK_EQUAL(decoded.sample.data_source, HIT(L2));
    record.words[2] = 8;
    CHECK(!decode_as(&attr, &record, &decoded));
}

static void each_record_is_decoded_as_its_own_event_lays_it_out(void)
{
    const uint64_t common = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME;
    struct pc_decoder decoder = {0};
    struct perf_event_attr attr = {.sample_type = common, .sample_id_all = 1};
    pc_decoder_add_event(&decoder, &attr, 1);
    attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_CPU;
    pc_decoder_add_event(&decoder, &attr, 2);

    struct record record = record_of(PERF_RECORD_SAMPLE, (uint64_t[]){1, 500}, 2);
    CHECK_EQUAL(pc_decode_time(&decoder, &record.header), 500);
    record = record_of(PERF_RECORD_SAMPLE, (uint64_t[]){2, PAIR(3, 4), 600, 1}, 4);
    CHECK_EQUAL(pc_decode_time(&decoder, &record.header), 600);

    uint64_t mapping[] = {PAIR(3, 4), 0x1000, 0x2000, 0x30, 0, PAIR(3, 4), 700, 1, 2};
    memcpy(&mapping[4], "/bin/x", sizeof "/bin/x");
    record = record_of(PERF_RECORD_MMAP, mapping, COUNT(mapping));
    struct pc_record decoded;
    CHECK(pc_decode(&decoder, &record.header, &decoded));
    CHECK(decoded.type == PERF_RECORD_MMAP2 && decoded.mapping.executable);
    CHECK(strcmp(decoded.mapping.path, "/bin/x") == 0);
    CHECK_EQUAL(decoded.mapping.time, 700);
    memset(&record.words[4], 'x', sizeof *record.words);
    CHECK(!pc_decode(&decoder, &record.header, &decoded));
    pc_decoder_free(&decoder);
}

static struct pc_collector *new_collector(size_t most_stacks)
{
    struct pc_collector_options options = {.columns = 1,
                                           .memory = 1 << 20,
                                           .most_stacks = most_stacks,
                                           .slice_length = 1000,
                                           .most_slices = 4,
                                           .keep_registers = true};
    struct pc_collector *collector = pc_collector_new(&options);
    pc_collector_add_stream(collector, &(struct pc_stream){.id = 7, .origins = {1}});
    struct pc_mapping_record mapping = {
        .pid = 100, .start = 0x1000, .size = 0x1000, .executable = true, .path = "[x]"};
    pc_collect(collector, &(struct pc_record){PERF_RECORD_MMAP2, .mapping = mapping});
    return collector;
}

static void collect(struct pc_collector *collector, const struct record *record)
{
    struct pc_record decoded;
    CHECK(decode_as(&everything, record, &decoded));
    pc_collect(collector, &decoded);
}

static void hardware_details_reach_the_profile(void)
{
    struct pc_collector *collector = new_collector(100);
    struct record record = full_sample();
    collect(collector, &record);
    struct pc_table notes = pc_texts();
    CHECK(pc_collector_name(collector, &notes));
    pc_texts_free(&notes);

    const struct pc_profile *profile = &collector->profile;
    const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, 1);
    CHECK_EQUAL(sum->figures[PC_FIGURE_LATENCY], 310);
    CHECK(strcmp(pc_text(&profile->tables[PC_TEXTS], sum->key.source), "L3") == 0);
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    pc_samples_read(&profile->samples, &reader);
    CHECK(pc_samples_next(&reader, &sample));
    CHECK_EQUAL(sample.registers[0], 0xaa);
    CHECK_EQUAL(sample.fields[PC_SAMPLE_BRANCHES], 1);
    const uint64_t *branch = sample.branches[0];
    CHECK_EQUAL(branch[PC_BRANCH_FROM], 0x1030);
    CHECK_EQUAL(branch[PC_BRANCH_TO], 0x1040);
    CHECK_EQUAL(branch[PC_BRANCH_CYCLES], 12);
    CHECK_EQUAL(branch[PC_BRANCH_MISPREDICTED], 1);
    const struct pc_location_row *to =
        pc_profile_row(profile, PC_LOCATIONS, (uint32_t)branch[PC_BRANCH_TO_LOCATION]);
    CHECK_EQUAL(to->offset, 0x40);
    pc_collector_free(collector);
}

static void deltas_are_taken_within_each_copy_of_an_event(void)
{
    enum { INSTANCE = 5, SECOND_VALUE = 13 };
    static const uint64_t steps[][3] = {{8, 10, 10}, {9, 500, 500}, {8, 13, 3}, {9, 501, 1}};
    struct pc_collector *collector = new_collector(100);
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct record record = full_sample();
        record.words[INSTANCE] = steps[i][0];
        record.words[SECOND_VALUE] = steps[i][1];
        collect(collector, &record);
    }
    struct pc_samples_reader reader;
    pc_samples_read(&collector->profile.samples, &reader);
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct pc_sample_row sample;
        CHECK(pc_samples_next(&reader, &sample));
        CHECK_EQUAL(sample.deltas[0], steps[i][2]);
    }
    pc_collector_free(collector);
}

static void past_the_most_stacks_samples_keep_their_leaf(void)
{
    enum { CALLER = 18 };
    struct pc_collector *collector = new_collector(3);
    for (uint64_t i = 0; i < 10; i++) {
        struct record record = full_sample();
        record.words[CALLER] += i;
        collect(collector, &record);
    }
    CHECK_EQUAL(collector->counts.samples, 10);
    CHECK_EQUAL(collector->counts.without_callers, 7);
    CHECK_EQUAL(collector->profile.tables[PC_SUMS].count, 4);
    pc_collector_free(collector);
}

static bool source_is(uint64_t word, const char *name)
{
    return strcmp(pc_data_source(word), name) == 0;
}

static void data_sources_are_named(void)
{
    CHECK(source_is(HIT(L1), "L1"));
    CHECK(source_is(HIT(LFB), "fill buffer"));
    CHECK(source_is(HIT(REM_RAM2), "remote RAM"));
    CHECK(source_is(PERF_MEM_S(LVLNUM, RAM), "RAM"));
    CHECK(source_is(PERF_MEM_S(LVLNUM, ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE), "remote cache"));
    CHECK(source_is(PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVL, L3), "L3 miss"));
    CHECK(!pc_data_source(PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA)));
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

static void expect_next_time(void *context, const struct pc_record *record)
{
    CHECK_EQUAL(record->lost, (*(uint64_t *)context)++);
}

static void rings_are_merged_in_time_order_up_to_the_horizon(void)
{
    enum { RINGS = 37, EACH = 5, SIZE = 56 };
    struct pc_decoder decoder = {0};
    pc_decoder_add_event(&decoder, &everything, 7);
    struct pc_order order = {.decoder = &decoder};
    for (uint64_t ring = 0; ring < RINGS; ring++) {
        struct pc_batch *batch = pc_batch_new((size_t)EACH * SIZE);
        for (uint64_t i = 0; i < EACH; i++) {
            uint64_t time = (i * RINGS) + (ring * 11 % RINGS);
            uint64_t words[] = {time, 0, time, 0, 0, 7};
            struct record record = record_of(PERF_RECORD_LOST_SAMPLES, words, COUNT(words));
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
    pc_decoder_free(&decoder);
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

    pc_spaces_name(&spaces, &(struct pc_name_record){2, 2, true, "child", false});
    CHECK_EQUAL(offset_at(&spaces, 2, 150), 0);

    pc_spaces_fork(&spaces, &(struct pc_task_record){1, 1, 3, 1});
    pc_spaces_exit(&spaces, &(struct pc_task_record){1, 0, 1, 0});
    CHECK_EQUAL(offset_at(&spaces, 1, 150), 5010);
    pc_spaces_exit(&spaces, &(struct pc_task_record){1, 0, 3, 0});
    CHECK(!pc_spaces_find(&spaces, 1));
    pc_spaces_free(&spaces);
}

static void samples_keep_extremes_and_stop_at_their_cap(void)
{
    enum { CAP = 1 << 20 };
    struct pc_samples samples = {.columns = 1, .most_bytes = CAP};
    struct pc_sample_row sample = {0};
    uint64_t *ip = &sample.fields[PC_SAMPLE_IP];
    for (uint64_t i = 0; i < CAP; i++) {
        pc_samples_add(&samples, &sample);
        *ip = sample.deltas[0] = ~*ip + (i << 60);
    }
    CHECK(samples.count > CAP / 32 && samples.count < CAP / 12);

    struct pc_samples_reader reader;
    uint64_t expected = 0;
    uint64_t right = 0;
    pc_samples_read(&samples, &reader);
    for (uint64_t i = 0; pc_samples_next(&reader, &sample); i++) {
        right += *ip == expected && sample.deltas[0] == expected;
        expected = ~expected + (i << 60);
    }
    CHECK_EQUAL(right, samples.count);
    pc_samples_free(&samples);
}

int main(void)
{
    RUN(every_field_of_a_sample_is_found);
    RUN(a_sample_cut_short_anywhere_is_refused);
    RUN(fields_that_a_sampler_never_asks_for_are_passed);
    RUN(each_record_is_decoded_as_its_own_event_lays_it_out);
    RUN(hardware_details_reach_the_profile);
    RUN(deltas_are_taken_within_each_copy_of_an_event);
    RUN(past_the_most_stacks_samples_keep_their_leaf);
    RUN(data_sources_are_named);
    RUN(a_ring_gives_back_what_straddles_its_end);
    RUN(rings_are_merged_in_time_order_up_to_the_horizon);
    RUN(mappings_follow_overlap_fork_exec_and_exit);
    RUN(samples_keep_extremes_and_stop_at_their_cap);
    return 0;
}
