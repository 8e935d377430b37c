/* The kernel's records, decoded. Their pointers lead into the bytes that they came from. */
#ifndef PC_CORE_RECORD_RECORD_H
#define PC_CORE_RECORD_RECORD_H

#include "core/regions.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
enum { PC_FORMAT_LOST = 1 << 4 };

/* pcrun's own records, which travel in time order with the kernel's. */
enum {
    PC_RECORD_RESUME = 0x1000,
    PC_RECORD_REGION,
    PC_RECORD_PAUSE,
    PC_RECORD_THREAD_RESUME,
    PC_RECORD_THREAD_PAUSE,
};

struct pc_window_marker {
    struct perf_event_header header;
    uint64_t time;
    uint64_t detail; /* a thread's id, or else the clock's reading less the time measured so far */
};

struct pc_region_marker {
    struct perf_event_header header;
    uint64_t time;
    struct pc_region region;
};

#define PC_NOT_SAMPLED UINT32_MAX

/* What was not asked for is 0, but for the ids and the CPU, which are PC_NOT_SAMPLED. */
struct pc_sample {
    unsigned mode; /* PERF_RECORD_MISC_USER and the like */
    uint32_t pid, tid, cpu;
    uint64_t ip, time, address, period, latency, data_source;
    uint64_t id;       /* of its event */
    uint64_t instance; /* differs between the inherited copies of one event */

    const uint64_t *values; /* the group's, `value_stride` words apart */
    size_t value_count, value_stride;
    const uint64_t *chain;
    size_t chain_length;
    const struct perf_branch_entry *branches;
    size_t branch_count;
    bool has_calls_as_branches;
    const uint64_t *registers;
    size_t register_count;
    uint64_t register_abi, register_mask;
    const void *stack;
    size_t stack_size;
    bool is_of_a_found_thread; /* it was read from /proc, and has a stack in place of a chain */
    const void *raw;           /* a tracepoint's fields */
    size_t raw_size;
    const uint64_t *event_registers; /* as they were at the event, in the kernel too */
    size_t event_register_count;
    uint64_t event_register_abi;
};

struct pc_mapping_record {
    uint32_t pid, major, minor;
    uint64_t start, size, offset, inode, generation, time;
    const uint8_t *build_id;
    size_t build_id_size;
    bool executable, is_of_kernel, is_of_guest;
    const char *path;
};

struct pc_name_record {
    uint32_t pid, tid;
    bool exec;
    const char *name;
    bool may_be_exec; /* before Linux 3.16 the two look alike */
};

struct pc_task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct pc_switch_record {
    uint32_t tid, cpu;
    bool is_out, is_preempted;
};

struct pc_record {
    uint32_t type; /* a PERF_RECORD_ or PC_RECORD_; both kinds of mapping are PERF_RECORD_MMAP2 */
    union {
        struct pc_sample sample;
        struct pc_mapping_record mapping;
        struct pc_name_record name;
        struct pc_task_record task; /* a fork or an exit */
        uint64_t lost;              /* records or samples */
        struct pc_switch_record switched;
        uint64_t unspent;
        uint32_t tid; /* that pauses or resumes */
        const struct pc_region *region;
    };
    uint64_t time; /* of any but a sample */
};

#endif
