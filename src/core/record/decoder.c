#include "core/record/decoder.h"

#include "older/system.h"

#include <string.h>
#include <sys/mman.h>

enum { WORD = sizeof(uint64_t), BUILD_ID_SIZE = 20 };

/* PERF_SAMPLE_BRANCH_COUNTERS, which headers before Linux 6.8 lack. */
enum { BRANCH_COUNTERS = 1 << 19 };

/* Fields of one word: those before a sample's id, and those of the trailer of any other record. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define TRAILER_FROM_ID (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define TRAILER_FROM_TIME (PERF_SAMPLE_TIME | TRAILER_FROM_ID | PERF_SAMPLE_IDENTIFIER)
#define TRAILER (PERF_SAMPLE_TID | TRAILER_FROM_TIME)

struct event {
    uint64_t id;
    struct perf_event_attr attr;
};

struct mmap_body {
    uint32_t pid, tid;
    uint64_t start, size, offset;
};

struct mmap2_details {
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

bool pc_decoder_add_event(struct pc_decoder *decoder, const struct perf_event_attr *attr,
                          uint64_t id)
{
    if (!decoder->events.key_size)
        decoder->events = PC_TABLE(sizeof id, sizeof(struct event));
    uint32_t number = pc_table_intern(&decoder->events, &id);
    if (number)
        ((struct event *)pc_table_item(&decoder->events, number))->attr = *attr;
    return number != 0;
}

void pc_decoder_free(struct pc_decoder *decoder)
{
    pc_table_free(&decoder->events);
}

const struct perf_event_header *pc_record_at(const void *bytes, size_t available)
{
    const struct perf_event_header *header = bytes;
    if (available < sizeof *header || header->size < sizeof *header || header->size > available ||
        header->size % WORD != 0)
        return NULL;
    return header;
}

static struct cursor body_of(const struct perf_event_header *header)
{
    return (struct cursor){.next = (const void *)(header + 1), .left = (header->size / WORD) - 1};
}

static const void *take(struct cursor *cursor, uint64_t count, size_t words_each)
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

static uint64_t take_if(struct cursor *cursor, uint64_t is_there)
{
    return is_there ? take_word(cursor) : 0;
}

static uint32_t half_of(uint64_t word, size_t which)
{
    uint32_t halves[2];
    memcpy(halves, &word, sizeof word);
    return halves[which];
}

static const char *take_text(struct cursor *cursor)
{
    cursor->overrun |= !memchr(cursor->next, '\0', cursor->left * WORD);
    return (const char *)cursor->next;
}

static size_t words_in(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields);
}

/* One word of a record: after the fields `before` in a sample, else where the fields `from` begin
 * the rest of the trailer. */
static uint64_t word_at(const struct perf_event_header *header, const struct perf_event_attr *attr,
                        uint64_t before, uint64_t from)
{
    struct cursor body = body_of(header);
    if (header->type == PERF_RECORD_SAMPLE)
        take(&body, words_in(attr->sample_type & before), 1);
    else if (attr->sample_id_all)
        take(&body, body.left - words_in(attr->sample_type & from), 1);
    else
        return 0;
    return take_word(&body);
}

/* A record that is no sample is laid out as the first event's, if it names none. */
static const struct event *event_of(const struct pc_decoder *decoder,
                                    const struct perf_event_header *header)
{
    if (decoder->events.count == 0)
        return NULL;
    const struct event *first = pc_table_item(&decoder->events, 1);
    uint64_t id = first->id;
    if (first->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
        id = word_at(header, &first->attr, 0, PERF_SAMPLE_IDENTIFIER);
    else if (first->attr.sample_type & PERF_SAMPLE_ID)
        id = word_at(header, &first->attr, BEFORE_ID, TRAILER_FROM_ID);
    uint32_t number = pc_table_find(&decoder->events, &id);
    if (number)
        return pc_table_item(&decoder->events, number);
    return header->type == PERF_RECORD_SAMPLE && !decoder->has_one_event ? NULL : first;
}

static uint64_t time_of(const struct perf_event_header *header, const struct perf_event_attr *attr)
{
    if (!(attr->sample_type & PERF_SAMPLE_TIME))
        return 0;
    return word_at(header, attr, BEFORE_TIME, TRAILER_FROM_TIME);
}

uint64_t pc_decode_time(const struct pc_decoder *decoder, const struct perf_event_header *header)
{
    if (header->type >= PC_RECORD_RESUME) {
        struct cursor body = body_of(header);
        return take_word(&body);
    }
    const struct event *event = event_of(decoder, header);
    return event ? time_of(header, &event->attr) : 0;
}

static void take_values(struct cursor *cursor, uint64_t format, struct pc_sample *sample)
{
    size_t times =
        words_in(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    sample->value_count = 1;
    sample->value_stride = 1 + words_in(format & (PERF_FORMAT_ID | PC_FORMAT_LOST));
    if (format & PERF_FORMAT_GROUP) {
        sample->value_count = take_word(cursor);
        take(cursor, times, 1);
    } else {
        sample->value_stride += times;
    }
    sample->values = take(cursor, sample->value_count, sample->value_stride);
}

/* A tracepoint's fields, after a size of 32 bits. The two are padded to whole words. */
static void take_raw(struct cursor *cursor, struct pc_sample *sample)
{
    sample->raw = (const char *)cursor->next + sizeof(uint32_t);
    sample->raw_size = half_of(take_word(cursor), 0);
    take(cursor, (sample->raw_size + sizeof(uint32_t) - 1) / WORD, 1);
}

static void take_branches(struct cursor *cursor, uint64_t type, struct pc_sample *sample)
{
    sample->has_calls_as_branches = type & PERF_SAMPLE_BRANCH_CALL_STACK;
    sample->branch_count = take_word(cursor);
    take_if(cursor, type & PERF_SAMPLE_BRANCH_HW_INDEX);
    sample->branches = take(cursor, sample->branch_count, sizeof *sample->branches / WORD);
    if (type & BRANCH_COUNTERS)
        take(cursor, sample->branch_count, 1);
}

static const uint64_t *take_registers(struct cursor *cursor, uint64_t mask, uint64_t *abi,
                                      size_t *count)
{
    *abi = take_word(cursor);
    if (*abi == PERF_SAMPLE_REGS_ABI_NONE)
        return NULL;
    *count = words_in(mask);
    return take(cursor, *count, 1);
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

/* This is the kernel's order, which is not that of the bits. Later fields are of no use here. */
static void take_sample(struct cursor *cursor, const struct perf_event_attr *attr,
                        struct pc_sample *sample)
{
    uint64_t type = attr->sample_type;
    take_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_if(cursor, type & PERF_SAMPLE_IP);
    uint64_t task = take_if(cursor, type & PERF_SAMPLE_TID);
    sample->pid = type & PERF_SAMPLE_TID ? half_of(task, 0) : PC_NOT_SAMPLED;
    sample->tid = type & PERF_SAMPLE_TID ? half_of(task, 1) : PC_NOT_SAMPLED;
    sample->time = take_if(cursor, type & PERF_SAMPLE_TIME);
    sample->address = take_if(cursor, type & PERF_SAMPLE_ADDR);
    take_if(cursor, type & PERF_SAMPLE_ID);
    if (type & PERF_SAMPLE_STREAM_ID)
        sample->instance = take_word(cursor);
    else
        sample->instance = sample->id ^ (attr->inherit ? (uint64_t)sample->tid << 32 : 0);
    sample->cpu = type & PERF_SAMPLE_CPU ? half_of(take_word(cursor), 0) : PC_NOT_SAMPLED;
    if (type & PERF_SAMPLE_PERIOD)
        sample->period = take_word(cursor);
    else
        sample->period = attr->freq ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        take_values(cursor, attr->read_format, sample);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = take_word(cursor);
        sample->chain = take(cursor, sample->chain_length, 1);
    }
    if (type & PERF_SAMPLE_RAW)
        take_raw(cursor, sample);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(cursor, attr->branch_sample_type, sample);
    sample->register_mask = attr->sample_regs_user;
    if (type & PERF_SAMPLE_REGS_USER)
        sample->registers = take_registers(cursor, attr->sample_regs_user, &sample->register_abi,
                                           &sample->register_count);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(cursor, sample);
    if (type & PERF_SAMPLE_WEIGHT)
        sample->latency = take_word(cursor);
    else if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->latency = (uint32_t)take_word(cursor);
    sample->data_source = take_if(cursor, type & PERF_SAMPLE_DATA_SRC);
    if (type & PERF_SAMPLE_REGS_INTR) {
        take_if(cursor, type & PERF_SAMPLE_TRANSACTION);
        sample->event_registers =
            take_registers(cursor, attr->sample_regs_intr, &sample->event_register_abi,
                           &sample->event_register_count);
    }
}

static void take_identity(struct cursor *cursor, uint16_t misc, struct pc_mapping_record *mapping)
{
    const struct mmap2_details *details = take(cursor, 1, sizeof *details / WORD);
    if (!details)
        return;
    mapping->executable = details->protection & PROT_EXEC;
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        mapping->build_id = details->build_id.bytes;
        mapping->build_id_size = details->build_id.size;
        cursor->overrun |= mapping->build_id_size > BUILD_ID_SIZE;
    } else {
        mapping->major = details->file.major;
        mapping->minor = details->file.minor;
        mapping->inode = details->file.inode;
        mapping->generation = details->file.generation;
    }
}

static void take_mapping(struct cursor *cursor, const struct perf_event_header *header,
                         struct pc_mapping_record *mapping)
{
    const struct mmap_body *body = take(cursor, 1, sizeof *body / WORD);
    if (!body)
        return;
    unsigned mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    mapping->is_of_kernel = mode == PERF_RECORD_MISC_KERNEL;
    mapping->is_of_guest = mode >= PERF_RECORD_MISC_GUEST_KERNEL;
    mapping->pid = body->pid;
    mapping->start = body->start;
    mapping->size = body->size;
    mapping->offset = body->offset;
    mapping->executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (header->type == PERF_RECORD_MMAP2)
        take_identity(cursor, header->misc, mapping);
    mapping->path = take_text(cursor);
}

static void take_name(struct cursor *cursor, uint16_t misc, struct pc_name_record *name)
{
    uint64_t task = take_word(cursor);
    *name = (struct pc_name_record){.pid = half_of(task, 0),
                                    .tid = half_of(task, 1),
                                    .exec = misc & PERF_RECORD_MISC_COMM_EXEC,
                                    .name = take_text(cursor)};
}

static void take_task(struct cursor *cursor, struct pc_task_record *task)
{
    const struct pc_task_record *body = take(cursor, 1, sizeof *body / WORD);
    if (body)
        *task = *body;
}

/* Any of the kernel's records but a sample, less its trailer. */
static void take_report(struct cursor *cursor, const struct perf_event_header *header,
                        const struct perf_event_attr *attr, struct pc_record *record)
{
    size_t trailer = attr->sample_id_all ? words_in(attr->sample_type & TRAILER) : 0;
    cursor->overrun = trailer > cursor->left;
    cursor->left = cursor->overrun ? 0 : cursor->left - trailer;
    record->time = time_of(header, attr);
    switch (header->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        record->type = PERF_RECORD_MMAP2;
        record->mapping = (struct pc_mapping_record){.time = record->time};
        take_mapping(cursor, header, &record->mapping);
        break;
    case PERF_RECORD_COMM:
        take_name(cursor, header->misc, &record->name);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(cursor, &record->task);
        break;
    case PERF_RECORD_SWITCH:
        record->switched = (struct pc_switch_record){
            .tid = half_of(word_at(header, attr, 0, TRAILER), 1),
            .cpu = half_of(word_at(header, attr, 0, PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER), 0),
            .is_out = header->misc & PERF_RECORD_MISC_SWITCH_OUT,
            .is_preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT};
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        take_if(cursor, header->type == PERF_RECORD_LOST); /* an id */
        record->lost = take_word(cursor);
        break;
    default:
        break;
    }
}

static void take_marker(struct cursor *cursor, struct pc_record *record)
{
    record->time = take_word(cursor);
    if (record->type == PC_RECORD_RESUME)
        record->unspent = take_word(cursor);
    else if (record->type == PC_RECORD_THREAD_RESUME || record->type == PC_RECORD_THREAD_PAUSE)
        record->tid = (uint32_t)take_word(cursor);
    else if (record->type == PC_RECORD_REGION)
        record->region = take(cursor, 1, sizeof *record->region / WORD);
}

bool pc_decode(const struct pc_decoder *decoder, const struct perf_event_header *header,
               struct pc_record *record)
{
    struct cursor cursor = body_of(header);
    record->type = header->type;
    if (header->type >= PC_RECORD_RESUME) {
        take_marker(&cursor, record);
        return !cursor.overrun;
    }
    const struct event *event = event_of(decoder, header);
    if (!event)
        return false;
    if (header->type == PERF_RECORD_SAMPLE) {
        record->sample = (struct pc_sample){.id = event->id,
                                            .mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK};
        take_sample(&cursor, &event->attr, &record->sample);
    } else {
        take_report(&cursor, header, &event->attr, record);
    }
    return !cursor.overrun;
}
