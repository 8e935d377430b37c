/* The tables of a profile, whatever it came from. A row refers to others by their numbers, with 0
 * for none, and only to rows that came before it. */
#ifndef PC_CORE_PROFILE_PROFILE_H
#define PC_CORE_PROFILE_PROFILE_H

#include "core/profile/samples.h"
#include "core/table.h"

enum pc_profile_table {
    PC_TEXTS,
    PC_OBJECTS,
    PC_FUNCTIONS,
    PC_FRAMES,
    PC_LOCATIONS,
    PC_STACKS,
    PC_THREADS,
    PC_WAKERS,
    PC_SUMS,
    PC_PROFILE_TABLES,
};

struct pc_object_row {
    uint32_t path, build_id; /* texts */
};

struct pc_function_row {
    uint32_t name, defined_in; /* texts; the second tells apart static functions of one name */
    uint32_t object;
    uint32_t padding;
};

/* A line of a function. */
struct pc_frame_row {
    uint32_t function;
    uint32_t file; /* a text */
    uint32_t line;
    uint32_t inlined_at; /* a frame; none in the function that holds the instruction */
};

/* An instruction. Both of its distances are 0 if it is known only by its line. */
struct pc_location_row {
    uint64_t offset; /* in its object */
    uint32_t within; /* its distance from the start of its function */
    uint32_t frame;  /* the innermost */
};

struct pc_stack_row {
    uint32_t location;
    uint32_t callers; /* a stack */
};

struct pc_thread_row {
    uint32_t pid, tid;
    uint32_t name, program; /* texts */
};

/* What ended a wait. */
struct pc_waker_row {
    struct pc_stack_row stack; /* or none */
    uint32_t thread;
    uint32_t padding;
};

/* The sampled location is not in the table of stacks: those are many times as numerous as their
 * callers, and to look one up would mostly miss the cache. */
struct pc_sum_key {
    struct pc_stack_row stack;
    uint32_t thread;
    uint32_t case_number;
    uint32_t trigger;               /* from 1; with 0, trigger N weighs what column N counted */
    uint32_t region, field, source; /* texts */
    uint32_t state; /* a text. With one, a sample stands for the `period` before its time */
    uint32_t waker;
};

enum { PC_FIGURE_SAMPLES, PC_FIGURE_WEIGHT, PC_FIGURE_LATENCY, PC_FIGURE_COLUMNS };

/* All the samples that share a key, whether or not they are kept. */
struct pc_sum_row {
    struct pc_sum_key key;
    uint64_t figures[]; /* those above, then one for each column */
};

struct pc_profile {
    size_t columns;
    struct pc_table tables[PC_PROFILE_TABLES];
    struct pc_samples samples;
    bool is_slice; /* it has its own sums and samples, and borrows the other tables */
};

void pc_profile_init(struct pc_profile *profile, size_t columns, size_t most_sample_bytes);
void pc_profile_free(struct pc_profile *profile);

/* What a sample adds to its sum. There is room for PC_FIGURE_COLUMNS + PC_MOST_COLUMNS. */
void pc_sample_figures(const struct pc_sample_row *sample, size_t columns, uint64_t *figures);

/* Cuts a sample down to its part from `from` up to `to`. Returns false if it has none there. */
bool pc_sample_clip(struct pc_sample_row *sample, const struct pc_sum_key *key, size_t columns,
                    uint64_t from, uint64_t to);

/* The time at which a sample begins. */
static inline uint64_t pc_sample_start(const struct pc_sample_row *sample,
                                       const struct pc_sum_key *key)
{
    uint64_t time = sample->fields[PC_SAMPLE_TIME];
    uint64_t length = key->state ? sample->fields[PC_SAMPLE_PERIOD] : 0;
    return time > length ? time - length : 0;
}

void pc_profile_add_to_sum(struct pc_profile *profile, uint32_t number, const uint64_t *figures);

/* The same by key. Returns the sum's number, or 0 when memory runs out. */
uint32_t pc_profile_add_figures(struct pc_profile *profile, const struct pc_sum_key *key,
                                const uint64_t *figures);

static inline const void *pc_profile_row(const struct pc_profile *profile,
                                         enum pc_profile_table table, uint32_t number)
{
    return pc_table_item(&profile->tables[table], number);
}

static inline const struct pc_frame_row *pc_frame(const struct pc_profile *profile, uint32_t number)
{
    return pc_profile_row(profile, PC_FRAMES, number);
}

static inline uint32_t pc_innermost_frame(const struct pc_profile *profile, uint32_t location)
{
    return ((const struct pc_location_row *)pc_profile_row(profile, PC_LOCATIONS, location))->frame;
}

/* The frame of the function that holds the instruction. */
static inline uint32_t pc_outermost_frame(const struct pc_profile *profile, uint32_t frame)
{
    while (pc_frame(profile, frame)->inlined_at)
        frame = pc_frame(profile, frame)->inlined_at;
    return frame;
}

/* NULL above the outermost caller. */
static inline const struct pc_stack_row *pc_callers(const struct pc_profile *profile,
                                                    const struct pc_stack_row *stack)
{
    return stack->callers ? pc_profile_row(profile, PC_STACKS, stack->callers) : NULL;
}

static inline bool pc_is_of_trigger(const struct pc_sum_key *key, uint32_t trigger)
{
    return key->trigger == trigger || key->trigger == 0;
}

static inline uint64_t pc_weight(const struct pc_profile *profile, const struct pc_sum_key *key,
                                 const uint64_t *figures, uint32_t trigger)
{
    if (key->trigger)
        return figures[PC_FIGURE_WEIGHT];
    return trigger <= profile->columns ? figures[PC_FIGURE_COLUMNS + trigger - 1] : 0;
}

#endif
