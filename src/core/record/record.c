#include "core/record/record.h"

#include <string.h>
#include <sys/mman.h>

enum { WORD = sizeof(uint64_t), BUILD_ID_SIZE = 20 };

/* A record is at least a header and a trailer, and so is the fixed part of a sample. */
enum { LEAST_RECORD = sizeof(struct perf_event_header) + sizeof(struct pc_record_trailer) };

struct sample_start {
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
};

struct mmap2_body {
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        } file;
        struct {
            uint8_t size, reserved[3], bytes[BUILD_ID_SIZE];
        } build_id;
    };
    uint32_t protection, flags;
};

struct cursor {
    const uint64_t *next;
    size_t left;
    bool overrun;
};

static const uint64_t *take(struct cursor *cursor, uint64_t count, size_t words_each)
{
    if (count > cursor->left || count * words_each > cursor->left) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint64_t *taken = cursor->next;
    cursor->next += count * words_each;
    cursor->left -= count * words_each;
    return taken;
}

static uint64_t take_word(struct cursor *cursor)
{
    const uint64_t *word = take(cursor, 1, 1);
    return word ? *word : 0;
}

static uint32_t take_first_half(struct cursor *cursor)
{
    uint64_t word = take_word(cursor);
    uint32_t half;
    memcpy(&half, &word, sizeof half);
    return half;
}

const struct perf_event_header *pc_record_at(const void *bytes, size_t available)
{
    const struct perf_event_header *record = bytes;
    if (available < LEAST_RECORD || record->size < LEAST_RECORD || record->size > available ||
        record->size % WORD != 0)
        return NULL;
    return record;
}

static const struct sample_start *start_of(const struct perf_event_header *record)
{
    return (const void *)(record + 1);
}

static const struct pc_record_trailer *trailer_of(const struct perf_event_header *record)
{
    return (const void *)((const char *)record + record->size - sizeof(struct pc_record_trailer));
}

uint64_t pc_record_time(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE ? start_of(record)->time : trailer_of(record)->time;
}

uint64_t pc_record_id(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE ? start_of(record)->id : trailer_of(record)->id;
}

const void *pc_record_body(const struct perf_event_header *record, size_t size)
{
    return record->size >= LEAST_RECORD + size ? record + 1 : NULL;
}

/* The text that follows `fixed` bytes of the body, if it ends before the trailer. */
static const char *text_after(const struct perf_event_header *record, size_t fixed)
{
    const char *body = pc_record_body(record, fixed);
    if (!body || !memchr(body + fixed, '\0', record->size - LEAST_RECORD - fixed))
        return NULL;
    return body + fixed;
}

static void take_values(struct cursor *cursor, uint64_t format, struct pc_sample *sample)
{
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    sample->value_count = take_word(cursor);
    sample->value_stride = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PC_FORMAT_LOST));
    take(cursor, __builtin_popcountll(times), 1);
    sample->values = take(cursor, sample->value_count, sample->value_stride);
}

static void take_registers(struct cursor *cursor, uint64_t mask, struct pc_sample *sample)
{
    sample->register_abi = take_word(cursor);
    if (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    sample->register_count = __builtin_popcountll(mask);
    sample->registers = take(cursor, sample->register_count, 1);
}

static void take_stack(struct cursor *cursor, struct pc_sample *sample)
{
    uint64_t room = take_word(cursor);
    if (room == 0)
        return;
    sample->stack = take(cursor, room / WORD, 1);
    sample->stack_size = take_word(cursor);
    cursor->overrun |= room % WORD != 0 || sample->stack_size > room;
}

bool pc_decode_sample(const struct perf_event_header *record, const struct pc_sample_layout *layout,
                      struct pc_sample *sample)
{
    const struct sample_start *start = start_of(record);
    struct cursor cursor = {.next = (const uint64_t *)(start + 1),
                            .left = (record->size - sizeof *record - sizeof *start) / WORD};
    uint64_t type = layout->sample_type;
    *sample = (struct pc_sample){.mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                                 .ip = start->ip,
                                 .pid = start->pid,
                                 .tid = start->tid,
                                 .time = start->time};

    /* This is the kernel's order, which is not that of the bits. */
    if (type & PERF_SAMPLE_ADDR)
        sample->address = take_word(&cursor);
    sample->instance = take_word(&cursor);
    sample->cpu = take_first_half(&cursor);
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = take_word(&cursor);
    if (type & PERF_SAMPLE_READ)
        take_values(&cursor, layout->read_format, sample);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = take_word(&cursor);
        sample->chain = take(&cursor, sample->chain_length, 1);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        sample->branch_count = take_word(&cursor);
        sample->branches =
            (const void *)take(&cursor, sample->branch_count, sizeof *sample->branches / WORD);
    }
    if (type & PERF_SAMPLE_REGS_USER)
        take_registers(&cursor, layout->user_registers, sample);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(&cursor, sample);
    if (type & PERF_SAMPLE_WEIGHT)
        sample->latency = take_word(&cursor);
    if (type & PERF_SAMPLE_DATA_SRC)
        sample->data_source = take_word(&cursor);
    return !cursor.overrun;
}

bool pc_decode_mapping(const struct perf_event_header *record, struct pc_mapping_record *mapping)
{
    const struct mmap2_body *body = pc_record_body(record, sizeof *body);
    const char *path = text_after(record, sizeof *body);
    if (!body || !path)
        return false;
    *mapping = (struct pc_mapping_record){.pid = body->pid,
                                          .start = body->start,
                                          .size = body->size,
                                          .offset = body->offset,
                                          .time = pc_record_time(record),
                                          .executable = body->protection & PROT_EXEC,
                                          .path = path};
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        mapping->build_id = body->build_id.bytes;
        mapping->build_id_size = body->build_id.size;
    } else {
        mapping->major = body->file.major;
        mapping->minor = body->file.minor;
        mapping->inode = body->file.inode;
    }
    return mapping->build_id_size <= BUILD_ID_SIZE;
}

bool pc_decode_name(const struct perf_event_header *record, struct pc_name_record *name)
{
    const uint32_t *ids = pc_record_body(record, 2 * sizeof *ids);
    const char *text = text_after(record, 2 * sizeof *ids);
    if (!ids || !text)
        return false;
    *name = (struct pc_name_record){.pid = ids[0],
                                    .tid = ids[1],
                                    .exec = record->misc & PERF_RECORD_MISC_COMM_EXEC,
                                    .name = text};
    return true;
}
