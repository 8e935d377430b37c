/* A profile as a tree of calls, inlined ones included: what a flame graph draws. */
#ifndef PC_CORE_PROFILE_CALLS_H
#define PC_CORE_PROFILE_CALLS_H

#include "core/profile/profile.h"

enum pc_callee_kind { PC_CALLEE_FUNCTION, PC_CALLEE_CASE, PC_CALLEE_THREAD, PC_CALLEE_STATE };

struct pc_callee {
    uint32_t kind;
    uint32_t number; /* of the function or the case, or the text of a thread's name or a state */
};

/* One path from a root, with the samples that ended there. */
struct pc_call {
    uint32_t callee;
    uint32_t parent; /* an earlier call, or 0 */
    uint64_t weight, samples;
    uint32_t origin; /* with has_origins: the callee that the view by origin charges them to */
};

struct pc_calls {
    uint32_t trigger;
    bool has_cases, has_threads; /* as roots above the functions */
    bool has_states;             /* as leaves below them */
    bool has_origins;
    bool omits_inlined; /* their samples go to the function that holds them */
    struct pc_table callees, calls;
    uint32_t *call_of_sum; /* by a sum's number; 0 for another trigger's */
};

/* Fills the tables. Returns false when memory runs out; free them even so. */
bool pc_profile_calls(const struct pc_profile *profile, struct pc_calls *tree);
void pc_calls_free(struct pc_calls *tree);

#endif
