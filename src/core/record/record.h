/* Decoding the kernel's records. Nothing here trusts a length that a record states. */
#ifndef PC_CORE_RECORD_RECORD_H
#define PC_CORE_RECORD_RECORD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every event of a sampler asks for these, and for sample_id_all, so that any record's time and
 * event can be found before it is decoded. */
#define PC_SAMPLE_ALWAYS                                                                           \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
enum { PC_FORMAT_LOST = 1 << 4 };

/* pcrun's own records, which travel in time order with the kernel's. */
enum {
    PC_RECORD_RESUME = 0x1000, /* a word: the clock's reading less the time measured so far */
    PC_RECORD_REGION,          /* a struct pc_region */
};

/* What ends every record but a sample. */
struct pc_record_trailer {
    uint32_t pid, tid;
    uint64_t time, instance, cpu, id;
};

/* The parts of an event's attributes that shape its samples. */
struct pc_sample_layout {
    uint64_t sample_type;
    uint64_t read_format; /* with PERF_FORMAT_GROUP */
    uint64_t user_registers;
};

/* Pointers lead into the record. What was not asked for is 0. */
struct pc_sample {
    unsigned mode; /* PERF_RECORD_MISC_USER and the like */
    uint32_t pid, tid, cpu;
    uint64_t ip, time, address, period, latency, data_source;
    uint64_t instance; /* differs between the inherited copies of one event */

    const uint64_t *values; /* the group's, `value_stride` words apart */
    size_t value_count, value_stride;
    const uint64_t *chain;
    size_t chain_length;
    const struct perf_branch_entry *branches;
    size_t branch_count;
    const uint64_t *registers;
    size_t register_count;
    uint64_t register_abi;
    const void *stack;
    size_t stack_size;
};

struct pc_mapping_record {
    uint32_t pid, major, minor;
    uint64_t start, size, offset, inode, time;
    const uint8_t *build_id;
    size_t build_id_size;
    bool executable;
    const char *path;
};

struct pc_name_record {
    uint32_t pid, tid;
    bool exec;
    const char *name;
};

struct pc_task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* The record that starts `bytes`, which are aligned to 8; or NULL if it is not whole. The other
 * functions take only records that this has returned. */
const struct perf_event_header *pc_record_at(const void *bytes, size_t available);

uint64_t pc_record_time(const struct perf_event_header *record);
uint64_t pc_record_id(const struct perf_event_header *record);

/* What lies between the header and the trailer, or NULL if that is under `size` bytes. */
const void *pc_record_body(const struct perf_event_header *record, size_t size);

/* These return false for a malformed record. */
bool pc_decode_sample(const struct perf_event_header *record, const struct pc_sample_layout *layout,
                      struct pc_sample *sample);
bool pc_decode_mapping(const struct perf_event_header *record, struct pc_mapping_record *mapping);
bool pc_decode_name(const struct perf_event_header *record, struct pc_name_record *name);

#endif
