/*
 * A meter adds up what its sources count between start and stop, less any suspended blocks.
 * Counts are differences of snapshots, kept in one array of words.
 */
#ifndef PC_CORE_SOURCE_METER_H
#define PC_CORE_SOURCE_METER_H

#include "core/source/source.h"

/* The meter's own words, which come first. The runner's cost is a multiple of each count. */
enum {
    PC_METER_MEASURES,
    PC_METER_STARTS_BY_HAND,
    PC_METER_SUSPENSIONS,
    PC_METER_TEAM_TIME, /* during which any thread was at work */
    PC_METER_BYTES,     /* that the measured iterations are said to have handled */
    PC_METER_ITEMS,
    PC_METER_MANUAL_TIME,
    PC_METER_OWN_WORDS,
};

struct pc_meter {
    struct pc_source *outermost, *innermost;
    struct pc_meter *older;        /* among those started on this thread */
    struct pc_source *lone_source; /* if it has just one, and no meter is older */
    uint64_t *words;
    size_t word_count;
    unsigned suspension_depth;
    uint64_t starts; /* ever; a reset leaves it */
    unsigned forks;  /* tells the process that made it from that one's children */
    bool started;
    /* For a job of several threads: a meter for each, whose words lie within this one's. */
    struct pc_meter *thread_meters;
    size_t thread_count;
};

/* A zeroed meter is empty. Add its sources, then give it words. It closes them. */
void pc_meter_add(struct pc_meter *meter, struct pc_source *source);
bool pc_meter_add_threads(struct pc_meter *meter, size_t count);
bool pc_meter_finish(struct pc_meter *meter);
void pc_meter_close(struct pc_meter *meter);

/* A meter is started and stopped on one thread. */
void pc_meter_start(struct pc_meter *meter);
void pc_meter_stop(struct pc_meter *meter);

/* These two also work on a started meter, which carries on and misses nothing. */
void pc_meter_reset(struct pc_meter *meter);
void pc_meter_copy(const struct pc_meter *meter, uint64_t *words);

/* Leave a block out of every meter that is started on this thread. They nest. */
void pc_suspend(void);
void pc_resume(void);

bool pc_meter_any_started(void);

/* What is started on this thread at one moment. Unwinding stops the meters and ends the
 * suspensions that began since, for code that will not get to. */
struct pc_meter_mark {
    struct pc_meter *newest;
    unsigned suspension_depth;
};
struct pc_meter_mark pc_meter_mark(void);
void pc_meter_unwind(struct pc_meter_mark mark);

/* For the child of a fork, which must leave its parent's counters alone. */
void pc_meter_forget_started(void);

/* Whether it was made before such a fork. If so, it may only be closed. */
bool pc_meter_is_inherited(const struct pc_meter *meter);

#endif
