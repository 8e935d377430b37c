/* Follows the threads of a scope, and divides each one's lifetime into states.
 *
 * Switches give the exact times. A wait is one sample, taken when it ends, with the stack that
 * began it. Running time is shared out among a clock's ticks, and none takes more than its period.
 */
#ifndef PC_CORE_COLLECTOR_WALL_CLOCK_H
#define PC_CORE_COLLECTOR_WALL_CLOCK_H

#include "core/collector/states.h"

/* A thread that was there before the first record. */
struct pc_found_thread {
    uint32_t pid, tid;
    uint32_t kernel_id;   /* or 0 if it is not known */
    bool has_own_windows; /* it is one of a team */
    bool is_waiting;      /* then the rest say more */
    bool is_uninterruptible;
    enum pc_clue in_kernel;
    const struct pc_sample *where; /* or NULL */
};

void pc_followed_init(struct pc_followed *followed);
void pc_followed_free(struct pc_followed *followed);

void pc_follow_found(struct pc_collector *collector, const struct pc_found_thread *found);

/* Takes any record but a sample, before the rest of the collector does. */
void pc_follow(struct pc_collector *collector, const struct pc_record *record);

/* Whether the thread is followed, and its time is being measured. */
bool pc_is_measuring(const struct pc_collector *collector, uint32_t pid, uint32_t tid);

void pc_wall_clock_sample(struct pc_collector *collector, const struct pc_stream *stream,
                          const struct pc_sample *sample);

/* Adds all the time up to `now` that no sample has yet. */
void pc_wall_clock_settle(struct pc_collector *collector, uint64_t now);

/* Copies the stacks of the waits that are under way from the tables of an earlier profile. */
void pc_carry_waits_over(struct pc_collector *collector, const struct pc_table *places,
                         const struct pc_table *stacks);

#endif
