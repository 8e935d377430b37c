/* A profile as it is gathered. It takes records in time order, and keeps sums and raw samples. */
#ifndef PC_CORE_PROFILE_PROFILE_H
#define PC_CORE_PROFILE_PROFILE_H

#include "core/profile/data.h"
#include "core/profile/stacks.h"
#include "core/profile/store.h"
#include "core/profile/timeline.h"

enum { PC_MOST_TRIGGERS = 16, PC_MOST_MEMBERS = 64 };

/* Where a column's delta comes from, if not from a position in the sample's group. */
enum { PC_FROM_NOWHERE = -1, PC_FROM_PERIOD = -2, PC_FROM_CLOCK = -3 };

/* One descriptor that takes samples. */
struct pc_stream {
    uint64_t id;
    struct pc_sample_layout layout;
    uint64_t period; /* unless each sample has its own */
    uint8_t trigger;
    int16_t origins[PC_MOST_COLUMNS];
};

struct pc_profile_options {
    size_t columns;
    size_t memory;      /* for raw samples */
    size_t most_stacks; /* past this many, samples lose their callers */
    size_t longest_chain;
    uint64_t slice_length;
    size_t most_slices;
    uint32_t own_pid;
    bool unwind, keep_registers;
    struct pc_symbols_options symbols;
};

struct pc_bucket_key {
    struct pc_node leaf;
    struct pc_data_place data;
    uint32_t thread;
    uint16_t trigger, source;
};

/* The sums of the samples that share a key. A slice of the timeline is laid out as `sums` is. */
enum { PC_SUM_SAMPLES, PC_SUM_WEIGHT, PC_SUM_LATENCY, PC_SUM_COLUMNS };
struct pc_bucket {
    struct pc_bucket_key key;
    uint64_t sums[];
};

struct pc_profile_counts {
    uint64_t samples;
    uint64_t lost_records;     /* as the rings report them, whatever their kind */
    uint64_t lost_in_hardware; /* samples that never reached a ring */
    uint64_t throttled;
    uint64_t malformed;
    uint64_t without_callers; /* because of `most_stacks` */
};

struct pc_profile {
    struct pc_profile_options options;
    uint8_t owners[PC_MOST_COLUMNS]; /* the trigger whose samples give a column's timeline */
    struct pc_profile_counts counts;
    bool out_of_memory;

    struct pc_symbols *symbols;
    struct pc_table texts;
    struct pc_table streams, instances, buckets;
    struct pc_spaces spaces;
    struct pc_stacks stacks;
    struct pc_data data;
    struct pc_timeline timeline;
    struct pc_store *store;

    bool has_begun;
    uint64_t began;                    /* on the clock */
    uint64_t unspent;                  /* the clock's reading less the time measured */
    uint64_t latest[PC_MOST_TRIGGERS]; /* the measured time of each trigger's last sample */
};

/* Returns NULL when memory runs out. Later failures set `out_of_memory`. */
struct pc_profile *pc_profile_new(const struct pc_profile_options *options);
void pc_profile_free(struct pc_profile *profile);

void pc_profile_add_stream(struct pc_profile *profile, const struct pc_stream *stream);
void pc_profile_add_mapping(struct pc_profile *profile, const struct pc_mapping_record *record);
void pc_profile_add_name(struct pc_profile *profile, const struct pc_name_record *record);

/* Takes a struct pc_profile, and a record from pc_record_at. */
void pc_profile_consume(void *context, const struct perf_event_header *record);

#endif
