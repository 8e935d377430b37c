/* A profile with its places turned into names, and the stacks that then read alike joined.
 * It outlives the profile. */
#ifndef PC_CORE_PROFILE_SUMMARY_H
#define PC_CORE_PROFILE_SUMMARY_H

#include "core/profile/profile.h"

struct pc_frame {
    uint32_t name, object, file; /* texts */
    uint32_t line;
};

struct pc_summary {
    size_t columns;
    struct pc_profile_counts counts;
    uint64_t truncated, too_deep;
    size_t most_frames;

    struct pc_table texts;
    struct pc_table notes;   /* texts */
    struct pc_table frames;  /* of struct pc_frame */
    struct pc_table nodes;   /* of struct pc_node, whose places are frames */
    struct pc_table threads; /* of struct pc_thread: only those with samples */
    struct pc_table stacks;  /* of struct pc_bucket, whose keys refer to the tables here */
    struct pc_timeline timeline;

    /* The raw samples, which still refer to the profile's places and buckets. */
    struct pc_store *store;
    uint64_t stored;
    size_t allowance; /* the memory that raw samples have left unused */
    uint32_t *frame_of_place, *stack_of_bucket;
};

/* Returns NULL when memory runs out, now or while the profile was made. */
struct pc_summary *pc_summary_new(struct pc_profile *profile);
void pc_summary_free(struct pc_summary *summary);

#endif
