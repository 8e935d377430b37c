#include "core/collector/states.h"

#include <fnmatch.h>

/* A wait's own library calls lie this near the system call. Further out is the program's reason
 * for it, such as a lock taken inside a function that is named "join". */
enum { NEAR_FRAMES = 4 };

const char *const pc_state_names[] = {"running", "ready", "sleeping", "disk", "lock"};

/* The first rule that matches holds. The patterns are fnmatch's extended ones. */
struct rule {
    enum pc_clue clue;
    const char *pattern;
};

static const struct rule IN_KERNEL[] = {
    {PC_CLUE_LOCK, "@(__mutex_lock|rwsem_down_|percpu_rwsem_wait|rt_mutex_|futex_lock_pi|__down)*"},
    {PC_CLUE_LOCK, "@(*locks_lock_*|flock_lock_*|fcntl_setlk*|*_sys_flock)"},
    {PC_CLUE_FUTEX, "@(futex_*|__futex_*|do_futex|*_sys_futex*)"},
    {PC_CLUE_DISK, "@(io_schedule|folio_wait_|wait_on_page_|submit_bio|blk_|jbd2_|xlog_)*"},
    {PC_CLUE_DISK, "@(balance_dirty_pages*|vfs_fsync*|*_sync_file|*_sys_f?(data)sync|ksys_sync)"},
    {PC_CLUE_DISK, "@(*io_getevents|rpc_wait_*)"},
    /* These cannot be interrupted either, yet wait for no disk. */
    {PC_CLUE_EVENT,
     "@(kernel_clone|wait_for_vfork_done|synchronize_*|rcu_barrier|msleep|usleep_*)"},
    {PC_CLUE_TIMER, "@(hrtimer_wakeup|__hrtimer_run_queues|process_timeout|call_timer_fn)"},
    {PC_NO_CLUE, "*"},
};

static const struct rule IN_USER_CODE[] = {
    {PC_CLUE_LOCK, "@(*lll_lock_wait*|*pthread_mutex_*lock*|*[Mm]utex*::lock*|*RwLock*)"},
    {PC_CLUE_EVENT, "*@(pthread_cond_*wait|pthread_*join|barrier_wait|sem_*wait)*"},
    {PC_CLUE_EVENT, "*@([Cc]ondvar|::park|Parker|atomic_futex|atomic_wait|runtime.note)*"},
    {PC_NO_CLUE, "*"},
};

struct known_clue {
    struct pc_place place;
    uint64_t clue; /* plus 1 */
};

static enum pc_clue clue_by(const struct rule *rule, const char *function)
{
    while (rule->clue != PC_NO_CLUE && fnmatch(rule->pattern, function, FNM_EXTMATCH) != 0)
        rule++;
    return rule->clue;
}

enum pc_clue pc_kernel_clue(const char *function)
{
    return clue_by(IN_KERNEL, function);
}

static const struct pc_place *place_of(const struct pc_collector *collector,
                                       struct pc_stack_row stack)
{
    return pc_table_item(&collector->walker.places, stack.location);
}

static bool is_in_kernel(const struct pc_collector *collector, struct pc_stack_row stack)
{
    return stack.location && place_of(collector, stack)->object == collector->walker.kernel;
}

static struct pc_stack_row callers_of(const struct pc_collector *collector,
                                      struct pc_stack_row stack)
{
    const struct pc_stack_row *callers = pc_callers(&collector->profile, &stack);
    return callers ? *callers : (struct pc_stack_row){0};
}

static enum pc_clue clue_at(struct pc_collector *collector, struct pc_stack_row stack)
{
    const struct pc_place *place = place_of(collector, stack);
    uint32_t number = pc_table_intern(&collector->followed.clues, place);
    if (!pc_allocated(collector, number) || !place->object)
        return PC_NO_CLUE;
    struct known_clue *known = pc_table_item(&collector->followed.clues, number);
    if (!known->clue)
        known->clue = 1 + clue_by(is_in_kernel(collector, stack) ? IN_KERNEL : IN_USER_CODE,
                                  pc_object_function_name(place->object, place->offset));
    return (enum pc_clue)(known->clue - 1);
}

enum pc_clue pc_clue_in_kernel(struct pc_collector *collector, struct pc_stack_row stack)
{
    enum pc_clue clue = PC_NO_CLUE;
    for (; !clue && is_in_kernel(collector, stack); stack = callers_of(collector, stack))
        clue = clue_at(collector, stack);
    return clue;
}

struct pc_stack_row pc_user_part(const struct pc_collector *collector, struct pc_stack_row stack)
{
    while (is_in_kernel(collector, stack))
        stack = callers_of(collector, stack);
    return stack;
}

enum pc_state pc_state_of_wait(struct pc_collector *collector, enum pc_clue in_kernel,
                               struct pc_stack_row user_part, bool is_uninterruptible)
{
    if (in_kernel == PC_CLUE_FUTEX) {
        enum pc_clue clue = PC_NO_CLUE;
        for (size_t i = 0; !clue && i < NEAR_FRAMES && user_part.location; i++) {
            clue = clue_at(collector, user_part);
            user_part = callers_of(collector, user_part);
        }
        return clue == PC_CLUE_EVENT ? PC_SLEEPING : PC_LOCK;
    }
    if (in_kernel == PC_CLUE_LOCK)
        return PC_LOCK;
    bool is_disk = in_kernel == PC_CLUE_DISK || (is_uninterruptible && !in_kernel);
    return is_disk ? PC_DISK : PC_SLEEPING;
}
