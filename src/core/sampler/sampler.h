/*
 * A sampler: descriptors, their rings, and a meter whose windows switch sampling on and off.
 * Open and connect the descriptors, call pc_sampler_begin, and then use the meter.
 */
#ifndef PC_CORE_SAMPLER_SAMPLER_H
#define PC_CORE_SAMPLER_SAMPLER_H

#include "core/collector/collector.h"
#include "core/perf.h"
#include "core/sampler/markers.h"
#include "core/source/meter.h"

#include <sys/types.h>

enum { PC_NEVER_SWITCHED = -1 };

struct pc_descriptor {
    int fd;
    int switched_by;      /* a job's thread, from 1; 0 is the meter itself */
    bool is_machine_wide; /* it is on from a start to a stop, and markers say which hits count */
    bool awaits_exec;
    bool counts_lost;
    uint64_t id;
};

struct pc_sampler {
    struct pc_meter meter;
    struct pc_decoder decoder;
    struct pc_collector *collector;
    struct pc_drain *drain;
    struct pc_markers markers;
    struct pc_region_watcher watcher;
    struct pc_descriptor *descriptors;
    size_t descriptor_count, descriptor_capacity;
    struct pc_ring *rings; /* the markers', then the kernel's */
    size_t ring_count;
    bool may_flood; /* an event has asked for its ring to be emptied early */
    pid_t owner;
};

/* What a group has counted. */
struct pc_reading {
    uint64_t enabled, running;
    size_t count;
    uint64_t values[PC_MOST_MEMBERS], lost[PC_MOST_MEMBERS];
};

/* Returns null, with errno set, on failure. */
struct pc_sampler *pc_sampler_new(const struct pc_collector_options *options);
void pc_sampler_free(struct pc_sampler *sampler);

/* The rest return 0 or an errno value, and name a descriptor by its index. */

/* Adds a descriptor, after completing `attr` with what every event here shares. */
int pc_sampler_open(struct pc_sampler *sampler, struct perf_event_attr attr,
                    struct pc_target target, const struct pc_descriptor *leader);

/* Closes the descriptors that came after the first `count`, none of which may be connected. */
void pc_sampler_keep(struct pc_sampler *sampler, size_t count);

/* Gives a ring to each of the first `count` descriptors, or else to none. */
int pc_sampler_map(struct pc_sampler *sampler, size_t count, size_t pages);

/* Sends one descriptor's records to the ring of another. */
int pc_sampler_redirect(struct pc_sampler *sampler, size_t from, size_t to);

/* `threads` is the number of threads in the jobs to be measured, or 0. */
int pc_sampler_begin(struct pc_sampler *sampler, size_t threads, bool watches_regions);

/* Nothing is to fill the rings, or be lost from them, while nothing is measured. */
void pc_sampler_switch_machine_wide(const struct pc_sampler *sampler, bool is_on);

int pc_sampler_read(const struct pc_descriptor *leader, struct pc_reading *reading);

/* Whether any of the kernel's rings can have turned a record away, as of the last borrowing. */
bool pc_sampler_was_full(const struct pc_sampler *sampler);

struct pc_moment {
    uint64_t time, measured; /* on the clock; while windows were open */
};

/* Brings the collector up to the moment that it returns, and keeps it still until
 * pc_drain_return. */
struct pc_moment pc_sampler_borrow(struct pc_sampler *sampler);

/* While it is borrowed: forgets what it has collected, and what it has lost. */
void pc_sampler_begin_anew(struct pc_sampler *sampler, struct pc_moment moment);

#endif
