/* What a thread is doing, and what the functions on its stack say of why it waits. */
#ifndef PC_CORE_COLLECTOR_STATES_H
#define PC_CORE_COLLECTOR_STATES_H

#include "core/collector/state.h"

enum pc_state { PC_RUNNING, PC_READY, PC_SLEEPING, PC_DISK, PC_LOCK };
extern const char *const pc_state_names[PC_LOCK + 1];

enum pc_clue {
    PC_NO_CLUE,
    PC_CLUE_LOCK,
    PC_CLUE_DISK,
    PC_CLUE_EVENT, /* it waits for something to happen */
    PC_CLUE_FUTEX, /* a lock, unless the user's code says otherwise */
    PC_CLUE_TIMER, /* in an interrupt */
};

enum pc_clue pc_kernel_clue(const char *function);

/* The clue of the innermost kernel function that has one. */
enum pc_clue pc_clue_in_kernel(struct pc_collector *collector, struct pc_stack_row stack);

/* The stack less its kernel frames. Its location is 0 if that leaves nothing. */
struct pc_stack_row pc_user_part(const struct pc_collector *collector, struct pc_stack_row stack);

enum pc_state pc_state_of_wait(struct pc_collector *collector, enum pc_clue in_kernel,
                               struct pc_stack_row user_part, bool is_uninterruptible);

#endif
