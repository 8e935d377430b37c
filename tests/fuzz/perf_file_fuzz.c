/* Feeds bytes through the reader of perf.data's records: as they are, then framed as records of
 * known types, and then compressed. The first bytes choose what the event's samples hold. */
#include "core/collector/collector.h"
#include "core/collector/recorded.h"
#include "core/record/perf_file.h"

#include <stdlib.h>
#include <string.h>

enum { CHOICES = 4, MOST_WORDS = 32, MOST_BYTES = 60000, WORD = sizeof(uint64_t) };

static const uint32_t types[] = {
    PERF_RECORD_SAMPLE,   PERF_RECORD_SAMPLE, PERF_RECORD_MMAP,         PERF_RECORD_MMAP2,
    PERF_RECORD_COMM,     PERF_RECORD_FORK,   PERF_RECORD_LOST_SAMPLES, PC_PERF_FINISHED_ROUND,
    PC_PERF_TRACING_DATA, PC_PERF_AUXTRACE,   PC_PERF_COMPRESSED,       PC_PERF_COMPRESSED2,
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void read_records(const uint8_t *choices, void *bytes, size_t size)
{
    struct perf_event_attr attr = {.sample_period = 1, .sample_regs_user = 0x1c3};
    attr.sample_type = choices[0] | choices[1] << 8 | choices[2] << 16;
    attr.sample_id_all = choices[3] & 1;
    attr.read_format = choices[3] >> 1 & 0x1f;
    attr.branch_sample_type = choices[3] & 0x40 ? PERF_SAMPLE_BRANCH_CALL_STACK : 0;
    struct pc_recording recording = {.is_from_elsewhere = true};
    struct pc_collector *collector =
        pc_collector_new(&(struct pc_collector_options){.columns = 1,
                                                        .memory = 600,
                                                        .most_stacks = 8,
                                                        .slice_length = 1000,
                                                        .most_slices = 4,
                                                        .keep_registers = true,
                                                        .symbols = {.recording = &recording}});
    struct pc_decoder decoder = {.has_one_event = true};
    struct pc_perf_file file = {.stream = fmemopen(bytes, size, "r"), .end = size};
    require(collector && file.stream && pc_decoder_add_event(&decoder, &attr, 1));
    pc_collector_add_stream(collector, &(struct pc_stream){.id = 1, .origins = {PC_FROM_PERIOD}});
    struct pc_recorded recorded;
    pc_recorded_init(&recorded, collector);
    recorded.registers = 0x183;
    require(pc_recorded_add_build_id(&recorded, "", "id", 2));

    pc_perf_file_decode(&file, &decoder, choices[3] & 0x80, pc_collect_recorded, &recorded);
    require(!file.out_of_memory && file.sound_until <= size);
    require(collector->profile.samples.count <= collector->counts.samples);
    pc_recorded_free(&recorded);
    pc_decoder_free(&decoder);
    pc_collector_free(collector);
    (void)fclose(file.stream);
}

/* Three bytes give a record's type, flags and length, and each later one a word. */
static size_t frame(const uint8_t *data, size_t size, uint64_t *words)
{
    static const uint64_t special[] = {PERF_CONTEXT_USER, PERF_CONTEXT_KERNEL, UINT64_MAX, 1 << 31};
    size_t used = 0;
    while (size >= 3 && used + MOST_WORDS < MOST_BYTES / WORD) {
        size_t count = data[2] % MOST_WORDS < size - 3 ? data[2] % MOST_WORDS : size - 3;
        struct perf_event_header header = {.type = types[data[0] % (sizeof types / sizeof *types)],
                                           .misc = (uint16_t)(data[1] << 8 | data[1]),
                                           .size = (uint16_t)((count + 1) * WORD)};
        memcpy(&words[used++], &header, sizeof header);
        for (size_t i = 0; i < count; i++)
            words[used++] = data[3 + i] < 0xf0 ? data[3 + i] : special[data[3 + i] & 3];
        data += 3 + count;
        size -= 3 + count;
    }
    return used * WORD;
}

/* As one block that zstd stores unchanged, in two records that cut it at `cut`. */
static size_t as_compressed(const void *bytes, size_t size, size_t cut, uint8_t *records)
{
    static uint8_t stream[MOST_BYTES + 16] = {0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38};
    enum { BLOCK = 6, CONTENT = 9 };
    uint32_t block = (uint32_t)size << 3;
    memcpy(stream + BLOCK, &block, CONTENT - BLOCK);
    memcpy(stream + CONTENT, bytes, size);
    const size_t edges[] = {0, cut % (CONTENT + size), CONTENT + size};
    size_t used = 0;
    for (size_t i = 0; i < 2; i++) {
        size_t piece = edges[i + 1] - edges[i];
        struct perf_event_header header = {PC_PERF_COMPRESSED, 0, (uint16_t)(WORD + piece)};
        memcpy(records + used, &header, sizeof header);
        memcpy(records + used + sizeof header, stream + edges[i], piece);
        used += header.size;
    }
    return used;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t framed[MOST_BYTES / WORD];
    static uint8_t compressed[MOST_BYTES + 64];
    if (size < CHOICES + 3)
        return 0;
    read_records(data, (void *)(data + CHOICES), size - CHOICES);
    size_t framed_size = frame(data + CHOICES, size - CHOICES, framed);
    read_records(data, framed, framed_size);
    read_records(data, compressed, as_compressed(framed, framed_size, data[size - 1], compressed));
    return 0;
}
