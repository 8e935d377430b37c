/* Feeds bytes, as two rings' contents, through ordering, decoding, the collector and its samples.
 * Random bytes seldom make a record, so a second pass frames the same bytes as records of known
 * types, and leaves the fuzzer to break what is inside them. */
#include "core/collector/collector.h"
#include "core/collector/fields.h"
#include "core/collector/wall_clock.h"
#include "core/record/order.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), STREAMS = 4, MOST_WORDS = 64 };

static const uint64_t optional_fields[] = {
    PERF_SAMPLE_ADDR,
    PERF_SAMPLE_PERIOD,
    PERF_SAMPLE_READ,
    PERF_SAMPLE_CALLCHAIN,
    PERF_SAMPLE_BRANCH_STACK,
    PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_INTR,
};

static const uint32_t types[] = {
    PERF_RECORD_SAMPLE,       PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2,      PERF_RECORD_COMM,
    PERF_RECORD_FORK,         PERF_RECORD_EXIT,   PERF_RECORD_LOST,       PERF_RECORD_THROTTLE,
    PERF_RECORD_LOST_SAMPLES, PC_RECORD_RESUME,   PC_RECORD_REGION,       PERF_RECORD_MMAP,
    PERF_RECORD_SWITCH,       PC_RECORD_PAUSE,    PC_RECORD_THREAD_PAUSE, PC_RECORD_THREAD_RESUME,
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static const struct pc_field_place fields[] = {
    {PC_FIELD_UNSIGNED, PC_FIELD_IN_PLACE, 2, 1}, {PC_FIELD_SIGNED, PC_FIELD_IN_PLACE, 4, 4},
    {PC_FIELD_TEXT, PC_FIELD_FROM_START, 4, 4},   {PC_FIELD_BYTES, PC_FIELD_FROM_HERE, 12, 4},
    {PC_FIELD_TEXT, PC_FIELD_IN_PLACE, 0, 16},    {PC_FIELD_REGISTER, PC_FIELD_IN_PLACE, 1, 0},
};

/* It does not unwind, which would open whatever files the records name. */
static struct pc_collector *new_collector(struct pc_decoder *decoder, const uint8_t *choices)
{
    struct pc_collector_options options = {.columns = 3,
                                           .memory = 600,
                                           .most_stacks = 8,
                                           .slice_length = 1000,
                                           .most_slices = 4,
                                           .keep_registers = true,
                                           .follows_threads = true,
                                           .follows_new_threads = true};
    struct pc_collector *collector = pc_collector_new(&options);
    require(collector &&
            pc_data_add_field(&collector->data, &(struct pc_data_field){"", "x", 24, 8, 8}));
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        require(pc_table_append(&collector->fields, &fields[i]));
    for (unsigned id = 0; id < STREAMS; id++) {
        struct perf_event_attr attr = {
            .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                           PERF_SAMPLE_TIME |
                           (id & 2 ? PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU : 0),
            .read_format = (id & 1 ? PC_FORMAT_LOST : PERF_FORMAT_TOTAL_TIME_ENABLED) |
                           (id > 0 ? PERF_FORMAT_GROUP : 0),
            .branch_sample_type = id & 1 ? PERF_SAMPLE_BRANCH_HW_INDEX : 0,
            .sample_regs_user = 5,
            .sample_regs_intr = 3,
            .sample_id_all = 1,
        };
        for (unsigned bit = 0; bit < 8; bit++)
            if (choices[id] >> bit & 1)
                attr.sample_type |= optional_fields[bit];
        struct pc_stream stream = {
            .id = id,
            .trigger = id & 1,
            .purpose = id < 2 ? PC_FOR_TRIGGER
                              : (enum pc_purpose)(choices[id - 2] % (PC_FOR_ALL_WAKES + 1)),
            .is_machine_wide = id == 1 && choices[0] & 1,
            .field_count = collector->fields.count,
            .origins = {PC_FROM_PERIOD, PC_FROM_CLOCK,
                        attr.sample_type & PERF_SAMPLE_READ ? 1 : PC_FROM_NOWHERE},
        };
        require(pc_decoder_add_event(decoder, &attr, id));
        pc_collector_add_stream(collector, &stream);
    }
    collector->followed.stream =
        (struct pc_stream){.origins = {PC_FROM_PERIOD, PC_FROM_CLOCK, PC_FROM_NOWHERE}};
    collector->followed.is_timed = true;
    pc_follow_found(collector, &(struct pc_found_thread){.kernel_id = 1, .is_waiting = true});
    return collector;
}

static void add_bytes(struct pc_order *order, const void *bytes, size_t size)
{
    struct pc_batch *batch = pc_batch_new(size);
    require(batch);
    memcpy(batch->words, bytes, size);
    require(pc_order_add(order, batch));
}

/* Three bytes give a record's type, flags and length. Each later byte gives a word: a small
 * number, a call chain's marker, a kernel address, or text. A record is a batch of its own, so
 * that the sanitizer sees any read past its end. */
static void add_framed(struct pc_order *order, const uint8_t *data, size_t size)
{
    static const uint64_t special[] = {PERF_CONTEXT_USER, PERF_CONTEXT_KERNEL, UINT64_MAX,
                                       UINT64_C(0x2f2f2f2f2f2f2f2f)};
    while (size >= 3) {
        uint64_t words[MOST_WORDS + 1];
        size_t count = data[2] % MOST_WORDS < size - 3 ? data[2] % MOST_WORDS : size - 3;
        struct perf_event_header header = {.type = types[data[0] % (sizeof types / sizeof *types)],
                                           .misc = (uint16_t)(data[1] << 8 | data[1]),
                                           .size = (uint16_t)((count + 1) * WORD)};
        memcpy(words, &header, sizeof header);
        for (size_t i = 0; i < count; i++)
            words[i + 1] = data[3 + i] < 0xf0 ? data[3 + i] : special[data[3 + i] & 3];
        add_bytes(order, words, header.size);
        data += 3 + count;
        size -= 3 + count;
    }
}

static void check_consistent(const struct pc_collector *collector)
{
    const struct pc_profile *profile = &collector->profile;
    uint32_t sums = profile->tables[PC_SUMS].count;
    uint64_t samples = 0;
    for (uint32_t number = 1; number <= sums; number++) {
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        samples += sum->figures[PC_FIGURE_SAMPLES];
    }
    require(samples == collector->counts.samples && profile->samples.count <= samples);

    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    pc_samples_read(&profile->samples, &reader);
    while (pc_samples_next(&reader, &sample)) {
        const uint64_t *fields = sample.fields;
        require(fields[PC_SAMPLE_SUM] >= 1 && fields[PC_SAMPLE_SUM] <= sums);
        require(sample.deltas[0] == fields[PC_SAMPLE_PERIOD] &&
                sample.deltas[1] == fields[PC_SAMPLE_INTERVAL]);
    }
    require(reader.left == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < STREAMS)
        return 0;
    struct pc_decoder decoder = {0};
    struct pc_collector *collector = new_collector(&decoder, data);
    data += STREAMS;
    size -= STREAMS;

    struct pc_order order = {.decoder = &decoder};
    add_bytes(&order, data, size / 2);
    add_bytes(&order, data + (size / 2), size - (size / 2));
    add_framed(&order, data, size);
    pc_order_release(&order, UINT64_MAX, pc_collect, collector);
    require(order.count == 0);
    check_consistent(collector);
    pc_collector_begin_anew(collector, 0, 0);
    pc_wall_clock_settle(collector, UINT32_MAX);
    check_consistent(collector);
    pc_order_free(&order);
    pc_collector_free(collector);
    pc_decoder_free(&decoder);
    return 0;
}
