/* What a collector holds. The files of this folder share it. */
#ifndef PC_CORE_COLLECTOR_STATE_H
#define PC_CORE_COLLECTOR_STATE_H

#include "core/collector/data.h"
#include "core/collector/timeline.h"
#include "core/collector/walk.h"
#include "core/profile/profile.h"

/* The names of a sampler's own threads begin so. */
#define PC_OWN_THREAD_PREFIX "pcrun-"

enum { PC_MOST_TRIGGERS = 4096, PC_MOST_MEMBERS = 64 };

/* Where a column's delta comes from, if not from a position in the sample's group. */
enum { PC_FROM_NOWHERE = -1, PC_FROM_PERIOD = -2, PC_FROM_CLOCK = -3 };

/* What a stream's samples are for. All but the first serve wall-clock. */
enum pc_purpose {
    PC_FOR_TRIGGER,
    PC_FOR_RUNNING,   /* a clock's ticks */
    PC_FOR_LEAVING,   /* a thread leaves its CPU; any fields are its kernel id and its state */
    PC_FOR_OWN_WAKES, /* a followed thread wakes one; the fields are the flags and that one's id */
    PC_FOR_ALL_WAKES, /* the same of any thread or interrupt, with no user stack */
};

/* One event that takes samples. */
struct pc_stream {
    uint64_t id;
    uint16_t trigger; /* from 0 */
    enum pc_purpose purpose;
    bool is_machine_wide;              /* only the samples of followed threads count */
    uint32_t first_field, field_count; /* in the collector's `fields`, from 0 */
    int16_t origins[PC_MOST_COLUMNS];
};

struct pc_collector_options {
    size_t columns;
    size_t memory;      /* for samples */
    size_t most_stacks; /* past this many, samples lose their callers */
    uint64_t slice_length;
    size_t most_slices;
    bool keep_registers;
    bool follows_threads; /* it is told of every pause, and of the threads that were there first */
    bool follows_new_threads; /* their parents' events report them either way */
    bool omits_callers;       /* of waits, which need a stack to tell their state */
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

/* The threads of the scope, from their start to their end. See wall_clock.h. */
struct pc_followed {
    struct pc_table threads;    /* by tid */
    struct pc_table kernel_ids; /* tracepoints name a thread as the first pid namespace does */
    struct pc_table clues;      /* by place: what its function says of a wait */
    uint32_t first_living;
    bool is_timed;           /* wall-clock is a trigger, */
    struct pc_stream stream; /* with these columns */
    uint64_t period;
};

struct pc_collector {
    struct pc_collector_options options;
    uint16_t owners[PC_MOST_COLUMNS]; /* the trigger whose samples give a column's timeline */
    struct pc_collector_counts counts;
    bool out_of_memory;

    /* Its locations and threads are the walker's places and the sampled threads, by number. They
     * get their rows from pc_collector_name. */
    struct pc_profile profile;
    struct pc_table sampled_threads; /* serials in `spaces` */
    struct pc_timeline timeline;

    struct pc_symbols *symbols;
    struct pc_table streams, instances, fields;
    struct pc_spaces spaces;
    struct pc_walker walker;
    struct pc_data data;
    struct pc_followed followed;

    bool has_begun, is_paused;
    uint64_t began, paused_at;          /* on the clock */
    uint64_t unspent;                   /* the clock's reading less the time measured */
    uint64_t earlier;                   /* the time measured before the profile began */
    uint64_t latest[PC_MOST_TRIGGERS];  /* the measured time of each trigger's last sample */
    uint64_t weights[PC_MOST_TRIGGERS]; /* of each one's samples */
};

static inline uint64_t pc_since(uint64_t time, uint64_t origin)
{
    return time > origin ? time - origin : 0;
}

/* Notes a failure, and returns whether there was none. */
static inline bool pc_allocated(struct pc_collector *collector, bool succeeded)
{
    collector->out_of_memory |= !succeeded;
    return succeeded;
}

#endif
