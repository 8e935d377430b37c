/* When, and on which thread, the samples of a tree of calls were taken. */
#ifndef PC_CORE_PROFILE_MOMENTS_H
#define PC_CORE_PROFILE_MOMENTS_H

#include "core/profile/calls.h"

/* The samples that ended in one call, in one slice of time. */
struct pc_moment {
    uint32_t call, case_number, thread;
    uint32_t slice; /* from 0 */
    uint64_t weight, samples;
};

/* A wait's weight is divided among the slices that it lasts through, and it is a sample of the
 * last. Returns false when memory runs out; free the table even so. */
bool pc_profile_moments(const struct pc_profile *profile, const struct pc_calls *tree,
                        uint64_t interval, struct pc_table *moments);

#endif
