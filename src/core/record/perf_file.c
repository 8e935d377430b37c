#include "core/record/perf_file.h"

#include "core/record/order.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    WORD = sizeof(uint64_t),
    LARGEST_RECORD = 1 << 16,
    RUN_BYTES = 4 * LARGEST_RECORD,
    /* Old files have no rounds, and would otherwise be held whole until their end. */
    MOST_HELD = 256 << 20,
};

/* libzstd is loaded on first use: linking it would slow every start. */
#define FUNCTIONS(X) X(ZSTD_createDCtx) X(ZSTD_freeDCtx) X(ZSTD_decompressStream) X(ZSTD_isError)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
} zstd;

struct reading {
    struct pc_perf_file *file;
    struct pc_order order;
    bool has_times;
    void (*consume)(void *context, const struct pc_record *record);
    void *context;

    uint64_t run[RUN_BYTES / WORD]; /* records whose times do not fall */
    size_t run_size, held;
    uint64_t last_time, latest, latest_of_round;

    ZSTD_DCtx *inflater; /* all the compressed records make one stream */
    char inflated[RUN_BYTES];
    size_t inflated_size;
};

/* These two are followed by more than their own size says. */
static uint64_t bytes_after(const struct perf_event_header *record)
{
    uint64_t bytes = 0;
    size_t width = record->type == PC_PERF_AUXTRACE       ? sizeof(uint64_t)
                   : record->type == PC_PERF_TRACING_DATA ? sizeof(uint32_t)
                                                          : 0;
    if (record->size >= sizeof *record + width)
        memcpy(&bytes, record + 1, width);
    return bytes;
}

void pc_perf_file_scan(struct pc_perf_file *file,
                       bool (*visit)(void *context, const struct perf_event_header *record,
                                     uint64_t after),
                       void *context)
{
    uint64_t words[LARGEST_RECORD / WORD];
    struct perf_event_header *record = (void *)words;
    uint64_t at = file->sound_until = file->start;
    bool must_seek = true;
    file->trace_bytes = 0;
    while (at < file->end && (!must_seek || fseeko(file->stream, (off_t)at, SEEK_SET) == 0)) {
        if (fread_unlocked(record, sizeof *record, 1, file->stream) != 1 ||
            record->size < sizeof *record || record->size > file->end - at)
            return;
        size_t rest = record->size - sizeof *record;
        if (fread_unlocked(record + 1, 1, rest, file->stream) != rest)
            return;
        at += record->size;
        uint64_t skipped = bytes_after(record);
        if (skipped > file->end - at || !visit(context, record, at))
            return;
        file->trace_bytes += record->type == PC_PERF_AUXTRACE ? skipped : 0;
        file->sound_until = at += skipped;
        must_seek = skipped > 0;
    }
}

static void end_run(struct reading *reading)
{
    if (reading->run_size == 0)
        return;
    struct pc_batch *batch = pc_batch_new(reading->run_size);
    if (batch)
        memcpy(batch->words, reading->run, reading->run_size);
    reading->file->out_of_memory |= !batch || !pc_order_add(&reading->order, batch);
    reading->held += sizeof *batch + reading->run_size;
    reading->run_size = 0;
}

static void release(struct reading *reading, uint64_t horizon)
{
    end_run(reading);
    pc_order_release(&reading->order, horizon, reading->consume, reading->context);
    reading->held = horizon == UINT64_MAX || reading->order.count == 0 ? 0 : reading->held;
}

static void add_to_run(struct reading *reading, const void *bytes, size_t size)
{
    if (reading->run_size + size > sizeof reading->run)
        end_run(reading);
    char *place = (char *)reading->run + reading->run_size;
    memcpy(place, bytes, size);
    uint64_t time = pc_decode_time(reading->order.decoder, (const void *)place);
    if (time < reading->last_time && reading->run_size > 0) {
        end_run(reading);
        memmove(reading->run, place, size);
    }
    reading->run_size += size;
    reading->last_time = time;
    reading->latest = time > reading->latest ? time : reading->latest;
    if (!reading->has_times || reading->held > MOST_HELD)
        release(reading, UINT64_MAX);
}

/* Nothing after a round's end is older than the newest record of the round before. */
static void end_round(struct reading *reading)
{
    release(reading, reading->latest_of_round);
    reading->latest_of_round = reading->latest;
    reading->held = 0;
    for (size_t i = 0; i < reading->order.count; i++)
        reading->held += sizeof(struct pc_batch) + reading->order.heap[i]->size;
}

/* The bytes need not be aligned. */
static void take_record(struct reading *reading, struct perf_event_header header, const void *bytes)
{
    if (header.type == PC_PERF_FINISHED_ROUND)
        end_round(reading);
    else if (header.type < PC_PERF_FIRST_OWN && header.size % WORD == 0)
        add_to_run(reading, bytes, header.size);
    else if (header.type < PC_PERF_FIRST_OWN)
        reading->file->malformed++;
}

static const char *load_zstd(void)
{
    if (zstd.ZSTD_isError)
        return NULL;
    void *library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
#define FIND(name)                                                                                 \
    if (!library || !(zstd.name = (__typeof__(name) *)dlsym(library, #name)))                      \
        return dlerror();
    FUNCTIONS(FIND)
#undef FIND
    return NULL;
}

/* A record may begin in one compressed piece and end in the next. */
static bool take_inflated(struct reading *reading)
{
    struct perf_event_header header;
    size_t at = 0;
    while (reading->inflated_size - at >= sizeof header) {
        memcpy(&header, reading->inflated + at, sizeof header);
        if (header.size < sizeof header)
            return false;
        if (header.size > reading->inflated_size - at)
            break;
        take_record(reading, header, reading->inflated + at);
        at += header.size;
    }
    reading->inflated_size -= at;
    memmove(reading->inflated, reading->inflated + at, reading->inflated_size);
    return true;
}

static bool inflate_record(struct reading *reading, const struct perf_event_header *record)
{
    ZSTD_inBuffer in = {.src = record + 1, .size = record->size - sizeof *record};
    if (record->type == PC_PERF_COMPRESSED2) {
        const uint64_t *size = in.src;
        if (in.size < WORD || *size > in.size - WORD)
            return false;
        in = (ZSTD_inBuffer){.src = size + 1, .size = *size};
    }
    if ((reading->file->problem = load_zstd()))
        return false;
    if (!reading->inflater)
        reading->inflater = zstd.ZSTD_createDCtx();
    reading->file->out_of_memory |= !reading->inflater;
    for (bool is_full = true; reading->inflater && (is_full || in.pos < in.size);) {
        ZSTD_outBuffer out = {reading->inflated, sizeof reading->inflated, reading->inflated_size};
        if (zstd.ZSTD_isError(zstd.ZSTD_decompressStream(reading->inflater, &out, &in)))
            return false;
        reading->inflated_size = out.pos;
        is_full = out.pos == out.size;
        if (!take_inflated(reading))
            return false;
    }
    return true;
}

static bool visit_record(void *context, const struct perf_event_header *record, uint64_t after)
{
    struct reading *reading = context;
    (void)after;
    if (record->type == PC_PERF_COMPRESSED || record->type == PC_PERF_COMPRESSED2)
        return inflate_record(reading, record) && !reading->file->out_of_memory;
    take_record(reading, *record, record);
    return !reading->file->out_of_memory;
}

void pc_perf_file_decode(struct pc_perf_file *file, const struct pc_decoder *decoder,
                         bool has_times,
                         void (*consume)(void *context, const struct pc_record *record),
                         void *context)
{
    struct reading *reading = calloc(1, sizeof *reading);
    file->out_of_memory = !reading;
    if (!reading)
        return;
    reading->file = file;
    reading->order.decoder = decoder;
    reading->has_times = has_times;
    reading->consume = consume;
    reading->context = context;
    pc_perf_file_scan(file, visit_record, reading);
    release(reading, UINT64_MAX);
    file->malformed += reading->order.malformed + (reading->inflated_size > 0);
    if (reading->inflater)
        zstd.ZSTD_freeDCtx(reading->inflater);
    pc_order_free(&reading->order);
    free(reading);
}
