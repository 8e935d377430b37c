/* From a sample's addresses to a row in the table of stacks. */
#ifndef PC_CORE_COLLECTOR_WALK_H
#define PC_CORE_COLLECTOR_WALK_H

#include "core/collector/spaces.h"
#include "core/profile/profile.h"

/* Why there is no code to name. */
enum pc_nowhere { PC_UNKNOWN_CODE, PC_BETWEEN_SAMPLES, PC_UNSEEN_WAIT, PC_NOT_STARTED };

/* Code, named so that it outlasts its mapping. Without an object, the offset is a pc_nowhere. */
struct pc_place {
    struct pc_object *object;
    uint64_t offset;
};

struct pc_walk_options {
    bool unwind;           /* by DWARF, from the registers and the copy of the stack */
    size_t longest_chain;  /* the kernel's limit on a call chain, or 0 if that is not known */
    uint64_t kernel_start; /* or 0 for the upper half of 64 bits */
    uint32_t own_pid;
    uint64_t runner_start, runner_end; /* in that process, stacks start below this code */
};

struct pc_walker {
    struct pc_walk_options options;
    struct pc_table places;  /* their numbers stand for locations */
    struct pc_table *stacks; /* borrowed */
    struct pc_object *kernel;
    size_t most_frames;   /* the most that a walk can find */
    uint64_t truncated;   /* stacks that were deeper than their copy */
    bool has_32_bit_code; /* which is not unwound */
    uint64_t too_deep;    /* stacks that reached `most_frames` */
};

void pc_walker_init(struct pc_walker *walker, const struct pc_walk_options *options,
                    struct pc_object *kernel, struct pc_table *stacks);
void pc_walker_free(struct pc_walker *walker);

/* Returns 0 when memory runs out. */
uint32_t pc_walker_place(struct pc_walker *walker, const struct pc_space *space, uint64_t address);

/* Adds the sample's callers to the stacks. The location is 0 when memory runs out. */
struct pc_stack_row pc_walk(struct pc_walker *walker, const struct pc_space *space,
                            const struct pc_sample *sample, bool with_callers);

/* The same stack, which lies in an earlier walker's tables. */
struct pc_stack_row pc_walker_copy(struct pc_walker *walker, const struct pc_table *places,
                                   const struct pc_table *stacks, struct pc_stack_row stack);

#endif
