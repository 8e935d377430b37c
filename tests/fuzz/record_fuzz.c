/* Feeds bytes, as two rings' contents, through ordering, decoding, the profile and the store.
 * Random bytes seldom make a record, so a second pass frames the same bytes as records of known
 * types, and leaves the fuzzer to break what is inside them. */
#include "core/profile/profile.h"
#include "core/record/order.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), STREAMS = 4, MOST_WORDS = 64 };

static const uint64_t optional_fields[] = {
    PERF_SAMPLE_ADDR,      PERF_SAMPLE_PERIOD,       PERF_SAMPLE_READ,
    PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_BRANCH_STACK, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
    PERF_SAMPLE_REGS_USER, PERF_SAMPLE_STACK_USER,
};

static const uint32_t types[] = {
    PERF_RECORD_SAMPLE,       PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2, PERF_RECORD_COMM,
    PERF_RECORD_FORK,         PERF_RECORD_EXIT,   PERF_RECORD_LOST,  PERF_RECORD_THROTTLE,
    PERF_RECORD_LOST_SAMPLES, PC_RECORD_RESUME,   PC_RECORD_REGION,
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* It does not unwind, which would open whatever files the records name. */
static struct pc_profile *new_profile(const uint8_t *choices)
{
    struct pc_profile_options options = {.columns = 3,
                                         .memory = 600,
                                         .most_stacks = 8,
                                         .slice_length = 1000,
                                         .most_slices = 4,
                                         .keep_registers = true};
    struct pc_profile *profile = pc_profile_new(&options);
    require(profile && pc_data_set_stride(&profile->data, "", 24));
    for (unsigned id = 0; id < STREAMS; id++) {
        struct pc_stream stream = {
            .id = id,
            .layout = {PC_SAMPLE_ALWAYS, id & 1 ? PC_FORMAT_LOST : PERF_FORMAT_TOTAL_TIME_ENABLED,
                       5},
            .trigger = id & 1,
            .origins = {PC_FROM_PERIOD, PC_FROM_CLOCK, PC_FROM_NOWHERE},
        };
        for (unsigned bit = 0; bit < 8; bit++)
            if (choices[id] >> bit & 1)
                stream.layout.sample_type |= optional_fields[bit];
        if (stream.layout.sample_type & PERF_SAMPLE_READ)
            stream.origins[2] = 1;
        pc_profile_add_stream(profile, &stream);
    }
    return profile;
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

static void check_consistent(const struct pc_profile *profile)
{
    uint64_t samples = 0;
    for (uint32_t number = 1; number <= profile->buckets.count; number++) {
        const struct pc_bucket *bucket = pc_table_item(&profile->buckets, number);
        samples += bucket->sums[PC_SUM_SAMPLES];
    }
    require(samples == profile->counts.samples && pc_store_count(profile->store) <= samples);

    struct pc_store_reader reader = {.store = profile->store};
    for (uint64_t i = 0; i < pc_store_count(profile->store); i++) {
        struct pc_stored_sample sample;
        pc_store_read(&reader, &sample);
        require(sample.bucket >= 1 && sample.bucket <= profile->buckets.count);
        require(sample.deltas[0] == sample.period && sample.deltas[1] == sample.interval);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < STREAMS)
        return 0;
    struct pc_profile *profile = new_profile(data);
    data += STREAMS;
    size -= STREAMS;

    struct pc_order order = {0};
    add_bytes(&order, data, size / 2);
    add_bytes(&order, data + (size / 2), size - (size / 2));
    add_framed(&order, data, size);
    pc_order_release(&order, UINT64_MAX, pc_profile_consume, profile);
    require(order.count == 0);
    check_consistent(profile);
    pc_order_free(&order);
    pc_profile_free(profile);
    return 0;
}
