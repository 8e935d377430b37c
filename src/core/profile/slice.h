/* The part of a profile that passes a filter, as another profile. */
#ifndef PC_CORE_PROFILE_SLICE_H
#define PC_CORE_PROFILE_SLICE_H

#include "core/profile/profile.h"

/* A zero or null field lets everything pass. */
struct pc_filter {
    uint32_t case_number;
    uint32_t region, state; /* texts */
    const bool *threads;    /* by number */
    const bool *functions;  /* by number; the sampled location must lie in one, perhaps inlined */
    bool has_range;         /* then only the samples that were kept can count */
    uint64_t from, to;      /* `to` itself is outside; without a range, it is UINT64_MAX */
    bool keeps_samples;
};

/* The slice must not outlive the profile. Returns false when memory runs out; free it even so. */
bool pc_profile_slice(const struct pc_profile *profile, const struct pc_filter *filter,
                      struct pc_profile *slice);

/* The outermost frame of a location whose function is chosen, or 0. With none chosen, all are. */
uint32_t pc_chosen_frame(const struct pc_profile *profile, uint32_t location,
                         const bool *functions);

#endif
