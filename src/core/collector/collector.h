/* Takes decoded records in time order, and adds their samples to a profile. */
#ifndef PC_CORE_COLLECTOR_COLLECTOR_H
#define PC_CORE_COLLECTOR_COLLECTOR_H

#include "core/collector/data.h"
#include "core/collector/timeline.h"
#include "core/collector/walk.h"
#include "core/profile/profile.h"

enum { PC_MOST_TRIGGERS = 16, PC_MOST_MEMBERS = 64 };

/* Where a column's delta comes from, if not from a position in the sample's group. */
enum { PC_FROM_NOWHERE = -1, PC_FROM_PERIOD = -2, PC_FROM_CLOCK = -3 };

/* One event that takes samples. */
struct pc_stream {
    uint64_t id;
    uint8_t trigger; /* from 0 */
    int16_t origins[PC_MOST_COLUMNS];
};

struct pc_collector_options {
    size_t columns;
    size_t memory;      /* for samples */
    size_t most_stacks; /* past this many, samples lose their callers */
    uint64_t slice_length;
    size_t most_slices;
    bool keep_registers;
    struct pc_walk_options walk;
    struct pc_symbols_options symbols;
    struct pc_symbols *known_symbols; /* if not NULL, shared in place of new ones */
};

struct pc_collector_counts {
    uint64_t samples;
    uint64_t lost_records;     /* as the rings report them, whatever their kind */
    uint64_t lost_in_hardware; /* samples that never reached a ring */
    uint64_t throttled;
    uint64_t malformed;
    uint64_t without_callers; /* because of `most_stacks` */
};

struct pc_collector {
    struct pc_collector_options options;
    uint8_t owners[PC_MOST_COLUMNS]; /* the trigger whose samples give a column's timeline */
    struct pc_collector_counts counts;
    bool out_of_memory;

    /* Its locations and threads are the walker's places and the sampled threads, by number. They
     * get their rows from pc_collector_name. */
    struct pc_profile profile;
    struct pc_table sampled_threads; /* serials in `spaces` */
    struct pc_timeline timeline;

    struct pc_symbols *symbols;
    struct pc_table streams, instances;
    struct pc_spaces spaces;
    struct pc_walker walker;
    struct pc_data data;

    bool has_begun;
    uint64_t began;                    /* on the clock */
    uint64_t unspent;                  /* the clock's reading less the time measured */
    uint64_t latest[PC_MOST_TRIGGERS]; /* the measured time of each trigger's last sample */
};

/* Returns NULL when memory runs out. Later failures set `out_of_memory`. */
struct pc_collector *pc_collector_new(const struct pc_collector_options *options);
void pc_collector_free(struct pc_collector *collector);

void pc_collector_add_stream(struct pc_collector *collector, const struct pc_stream *stream);

/* Holds a mapping's file open, ahead of the record's turn. */
void pc_collector_foresee(struct pc_collector *collector, const struct pc_mapping_record *record);

/* Takes a struct pc_collector. */
void pc_collect(void *context, const struct pc_record *record);

#endif
