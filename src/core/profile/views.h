/* The ways to group a profile. Each gives a number for a place in a stack. */
#ifndef PC_CORE_PROFILE_VIEWS_H
#define PC_CORE_PROFILE_VIEWS_H

#include "core/profile/profile.h"

/* Whose code a frame is. The user's own is known best where it has a line. */
enum pc_ownership { PC_LIBRARY, PC_OWN_OBJECT, PC_OWN_LINE };

struct pc_line_of_frame {
    uint32_t first; /* frame that has this file and line, in the same holding function */
    enum pc_ownership ownership;
};

/* One frame in the stack of one sum or sample. */
struct pc_position {
    const struct pc_profile *profile;
    const struct pc_line_of_frame *lines; /* from pc_find_lines */
    const struct pc_sum_key *sum;
    uint32_t slice;                   /* of time, from 0 */
    const struct pc_stack_row *stack; /* the location, and its callers */
    uint32_t called;                  /* the location that it called, or 0 */
    uint32_t frame;                   /* one of the location's */
    uint32_t chosen;                  /* that one or one around it: see pc_chosen_frame */
};

struct pc_view {
    const char *name;
    uint32_t (*key)(const struct pc_position *at);
    bool needs_lines;
    bool is_of_location; /* its key depends on no other part of the stack or sum */
};

/* NULL if there is none. */
const struct pc_view *pc_view_named(const char *name);

/* A list by frame, which the caller frees. Returns NULL when memory runs out. */
struct pc_line_of_frame *pc_find_lines(const struct pc_profile *profile);

#endif
