/* From a sample's addresses to a node in the tree of all call stacks. */
#ifndef PC_CORE_PROFILE_STACKS_H
#define PC_CORE_PROFILE_STACKS_H

#include "core/profile/spaces.h"

/* Code, named so that it outlasts its mapping. Without an object, it is unknown. */
struct pc_place {
    struct pc_object *object;
    uint64_t offset;
};

struct pc_node {
    uint32_t caller; /* a node, or 0 */
    uint32_t place;
};

struct pc_stacks {
    struct pc_table places, nodes;
    struct pc_object *kernel;
    bool unwind;          /* by DWARF, from the registers and the copy of the stack */
    size_t most_frames;   /* the most that a walk can find */
    uint64_t truncated;   /* stacks that were deeper than that copy */
    bool has_32_bit_code; /* which is not unwound */
    uint64_t too_deep;    /* stacks that reached `most_frames` */
};

/* `longest_chain` is the kernel's limit on a call chain, or 0 if that is not known. */
void pc_stacks_init(struct pc_stacks *stacks, struct pc_object *kernel, bool unwind,
                    size_t longest_chain);
void pc_stacks_free(struct pc_stacks *stacks);

/* Returns 0 when memory runs out. */
uint32_t pc_stacks_place(struct pc_stacks *stacks, const struct pc_space *space, uint64_t address);

/* Returns the sample's leaf, whose place is 0 when memory runs out. Only its callers go into the
 * tree: leaves are many times as numerous, and to look one up would mostly miss the cache. */
struct pc_node pc_stacks_add(struct pc_stacks *stacks, const struct pc_space *space,
                             const struct pc_sample *sample, bool with_callers);

#endif
