#include "core/collector/wall_clock.h"

#include "core/collector/fields.h"
#include "core/collector/tally.h"
#include "core/collector/wakers.h"

#include <string.h>

enum {
    /* Each CPU's timer holds part of a period. More than this is time that no tick will claim. */
    MOST_PERIODS_OWED = 4,
    /* A thread can be woken just before it has left its CPU. */
    LONGEST_LEAVING_NS = 100000,
    UNINTERRUPTIBLE = 2, /* sched_switch's prev_state */
};

struct thread {
    uint64_t tid;
    uint32_t pid, cpu;
    uint32_t before, after; /* among the living */
    uint32_t windows_of;    /* the thread of a team whose windows are its own; or 0 */
    bool is_living, is_paused;
    bool may_be_ready; /* it was found runnable, and has not switched since */

    enum pc_state state;
    uint64_t since;       /* the measured time up to which the next two go */
    uint64_t ran, waited; /* that no sample has yet */
    struct pc_stack_row stack;
    enum pc_state state_at_stack;
    uint64_t woken_at, left_at;
};

struct kernel_id {
    uint64_t id, tid;
};

void pc_followed_init(struct pc_followed *followed)
{
    *followed = (struct pc_followed){
        .threads = PC_TABLE(sizeof(uint64_t), sizeof(struct thread)),
        .kernel_ids = PC_TABLE(sizeof(uint64_t), sizeof(struct kernel_id)),
        .clues = PC_TABLE(sizeof(struct pc_place), sizeof(struct pc_place) + sizeof(uint64_t)),
    };
}

void pc_followed_free(struct pc_followed *followed)
{
    pc_table_free(&followed->threads);
    pc_table_free(&followed->kernel_ids);
    pc_table_free(&followed->clues);
}

static struct thread *numbered(const struct pc_collector *collector, uint32_t number)
{
    return number ? pc_table_item(&collector->followed.threads, number) : NULL;
}

static struct thread *living(const struct pc_collector *collector, uint64_t tid)
{
    struct thread *thread = numbered(collector, pc_table_find(&collector->followed.threads, &tid));
    return thread && thread->is_living ? thread : NULL;
}

#define FOR_EACH_LIVING(each, collector)                                                           \
    for (struct thread * (each) = numbered(collector, (collector)->followed.first_living); (each); \
         (each) = numbered(collector, (each)->after))

/* The clock stands still for as long as measuring does. */
static uint64_t held(const struct pc_collector *collector, uint64_t time)
{
    return collector->is_paused ? collector->paused_at : time;
}

static void advance(const struct pc_collector *collector, struct thread *thread, uint64_t time)
{
    uint64_t passed = pc_since(pc_since(held(collector, time), collector->unspent), thread->since);
    thread->since += passed;
    if (!thread->is_paused)
        *(thread->state == PC_RUNNING ? &thread->ran : &thread->waited) += passed;
}

static struct pc_stack_row nowhere(struct pc_collector *collector, enum pc_nowhere why)
{
    uint32_t location = pc_table_intern(&collector->walker.places, &(struct pc_place){NULL, why});
    pc_allocated(collector, location);
    return (struct pc_stack_row){.location = location};
}

static void charge(struct pc_collector *collector, const struct thread *thread, uint64_t time,
                   uint64_t length, struct pc_sum_key key)
{
    struct pc_sample sample = {.pid = thread->pid,
                               .tid = (uint32_t)thread->tid,
                               .cpu = thread->cpu,
                               .time = held(collector, time),
                               .period = length};
    if (!collector->out_of_memory)
        pc_tally(collector, &collector->followed.stream, &sample, key);
}

static void charge_wait(struct pc_collector *collector, struct thread *thread, uint64_t time,
                        uint32_t waker)
{
    if (thread->waited > 0 && collector->followed.is_timed) {
        struct pc_sum_key key = {
            .stack = thread->stack.location ? thread->stack : nowhere(collector, PC_UNSEEN_WAIT),
            .state = pc_tally_text(collector, pc_state_names[thread->state]),
            .waker = waker};
        charge(collector, thread, time, thread->waited, key);
    }
    thread->waited = 0;
}

static void charge_running(struct pc_collector *collector, struct thread *thread, uint64_t time,
                           uint64_t kept)
{
    if (thread->ran > kept && collector->followed.is_timed) {
        struct pc_sum_key key = {.stack = nowhere(collector, PC_BETWEEN_SAMPLES),
                                 .state = pc_tally_text(collector, pc_state_names[PC_RUNNING])};
        charge(collector, thread, time, thread->ran - kept, key);
        thread->ran = kept;
    }
}

static void charge_unclaimed(struct pc_collector *collector, struct thread *thread, uint64_t time)
{
    if (thread->ran > MOST_PERIODS_OWED * collector->followed.period)
        charge_running(collector, thread, time, collector->followed.period);
}

static void settle(struct pc_collector *collector, struct thread *thread, uint64_t time)
{
    advance(collector, thread, time);
    charge_wait(collector, thread, time, 0);
    charge_running(collector, thread, time, 0);
}

static void end_thread(struct pc_collector *collector, struct thread *thread, uint64_t time)
{
    if (!thread)
        return;
    settle(collector, thread, time);
    thread->is_living = false;
    struct thread *before = numbered(collector, thread->before);
    *(before ? &before->after : &collector->followed.first_living) = thread->after;
    if (thread->after)
        numbered(collector, thread->after)->before = thread->before;
}

static struct thread *begin_thread(struct pc_collector *collector, uint32_t pid, uint64_t tid,
                                   uint64_t time)
{
    struct pc_followed *followed = &collector->followed;
    end_thread(collector, living(collector, tid), time);
    uint32_t number = pc_table_intern(&followed->threads, &tid);
    if (!pc_allocated(collector, number))
        return NULL;
    struct thread *thread = numbered(collector, number);
    *thread = (struct thread){.tid = tid,
                              .pid = pid,
                              .is_living = true,
                              .after = followed->first_living,
                              .since = pc_since(held(collector, time), collector->unspent)};
    if (thread->after)
        numbered(collector, thread->after)->before = number;
    followed->first_living = number;
    return thread;
}

static void learn_kernel_id(struct pc_collector *collector, uint64_t id, uint64_t tid)
{
    uint32_t number = pc_table_intern(&collector->followed.kernel_ids, &id);
    if (pc_allocated(collector, number))
        ((struct kernel_id *)pc_table_item(&collector->followed.kernel_ids, number))->tid = tid;
}

/* The kernel's frames only say how it waits, and would make every wait one function's. */
static void place_wait(struct pc_collector *collector, struct thread *thread,
                       struct pc_stack_row stack, enum pc_clue in_kernel, bool is_uninterruptible)
{
    thread->stack = pc_user_part(collector, stack);
    thread->state_at_stack =
        pc_state_of_wait(collector, in_kernel, thread->stack, is_uninterruptible);
    if (!thread->stack.location)
        thread->stack = stack;
    if (collector->options.omits_callers)
        thread->stack.callers = 0;
}

void pc_follow_found(struct pc_collector *collector, const struct pc_found_thread *found)
{
    struct thread *thread = begin_thread(collector, found->pid, found->tid, 0);
    if (!thread)
        return;
    thread->windows_of = found->has_own_windows ? found->tid : 0;
    thread->is_paused = found->has_own_windows;
    thread->may_be_ready = !found->is_waiting;
    if (found->kernel_id)
        learn_kernel_id(collector, found->kernel_id, found->tid);
    if (found->is_waiting) {
        struct pc_stack_row stack =
            found->where ? pc_tally_stack(collector, found->where) : (struct pc_stack_row){0};
        place_wait(collector, thread, stack, found->in_kernel, found->is_uninterruptible);
        thread->state = thread->state_at_stack;
    }
}

static void fork_thread(struct pc_collector *collector, const struct pc_task_record *task,
                        uint64_t time)
{
    const struct thread *living_parent = living(collector, task->parent_tid);
    struct thread parent = living_parent ? *living_parent : (struct thread){0};
    struct thread *thread = begin_thread(collector, task->pid, task->tid, time);
    if (!thread)
        return;
    thread->windows_of = parent.windows_of;
    thread->is_paused = parent.is_paused;
    thread->state = PC_READY;
    thread->stack = nowhere(collector, PC_NOT_STARTED);
}

static void rename_thread(struct pc_collector *collector, const struct pc_name_record *name,
                          uint64_t time)
{
    struct thread *thread = living(collector, name->tid);
    bool is_own = name->pid == collector->options.walk.own_pid;
    if (is_own && strncmp(name->name, PC_OWN_THREAD_PREFIX, strlen(PC_OWN_THREAD_PREFIX)) == 0) {
        /* Another sampler's. */
        end_thread(collector, thread, time);
    } else if (name->exec && thread) {
        settle(collector, thread, time);
    } else if (name->exec) {
        /* A command begins; or another thread has called exec, and now has the first one's id. */
        FOR_EACH_LIVING (other, collector)
            if (other->pid == name->pid)
                end_thread(collector, other, time);
        begin_thread(collector, name->pid, name->tid, time);
    }
}

static void switch_in(struct pc_collector *collector, struct thread *thread, uint64_t time)
{
    advance(collector, thread, time);
    if (thread->may_be_ready) {
        thread->waited = thread->ran;
        thread->ran = 0;
    }
    bool was_woken_early =
        thread->woken_at && pc_since(thread->left_at, thread->woken_at) < LONGEST_LEAVING_NS;
    if (thread->may_be_ready || was_woken_early)
        thread->state = PC_READY;
    charge_wait(collector, thread, time, 0);
    thread->state = PC_RUNNING;
    thread->stack = (struct pc_stack_row){0};
    thread->may_be_ready = false;
    thread->woken_at = 0;
}

static void switch_thread(struct pc_collector *collector, const struct pc_switch_record *record,
                          uint64_t time)
{
    struct thread *thread = living(collector, record->tid);
    if (!thread)
        return;
    thread->cpu = record->cpu;
    if (!record->is_out) {
        switch_in(collector, thread, time);
        return;
    }
    advance(collector, thread, time);
    charge_unclaimed(collector, thread, time);
    thread->state = thread->stack.location ? thread->state_at_stack : PC_SLEEPING;
    thread->state = record->is_preempted ? PC_READY : thread->state;
    thread->may_be_ready = false;
    thread->left_at = time;
}

/* With no tid, it is all of them that pause. A wait is cut there, so that each sample of one stands
 * for the time just before it. */
static void switch_windows(struct pc_collector *collector, uint32_t tid, bool is_paused,
                           uint64_t time)
{
    FOR_EACH_LIVING (thread, collector) {
        if (tid && thread->windows_of != tid)
            continue;
        advance(collector, thread, time);
        charge_wait(collector, thread, time, 0);
        thread->is_paused = tid ? is_paused : thread->is_paused;
    }
}

void pc_follow(struct pc_collector *collector, const struct pc_record *record)
{
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        switch_thread(collector, &record->switched, record->time);
        break;
    case PERF_RECORD_FORK:
        if (collector->options.follows_new_threads)
            fork_thread(collector, &record->task, record->time);
        break;
    case PERF_RECORD_COMM:
        rename_thread(collector, &record->name, record->time);
        break;
    case PERF_RECORD_EXIT:
        end_thread(collector, living(collector, record->task.tid), record->time);
        break;
    case PC_RECORD_PAUSE:
        switch_windows(collector, 0, true, record->time);
        break;
    case PC_RECORD_THREAD_PAUSE:
    case PC_RECORD_THREAD_RESUME:
        switch_windows(collector, record->tid, record->type == PC_RECORD_THREAD_PAUSE,
                       record->time);
        break;
    default:
        break;
    }
}

bool pc_is_measuring(const struct pc_collector *collector, uint32_t pid, uint32_t tid)
{
    const struct thread *thread = living(collector, tid);
    return thread && thread->pid == pid && !thread->is_paused && !collector->is_paused;
}

static void take_tick(struct pc_collector *collector, struct thread *thread,
                      const struct pc_stream *stream, struct pc_sample sample)
{
    thread->may_be_ready = false;
    if (thread->state != PC_RUNNING) /* its switch was lost */
        switch_in(collector, thread, sample.time);
    advance(collector, thread, sample.time);
    charge_unclaimed(collector, thread, sample.time);
    sample.period = sample.period < thread->ran ? sample.period : thread->ran;
    thread->ran -= sample.period;
    struct pc_sum_key key = {.state = pc_tally_text(collector, pc_state_names[PC_RUNNING])};
    pc_tally(collector, stream, &sample, key);
}

static void take_leaving(struct pc_collector *collector, struct thread *thread,
                         const struct pc_stream *stream, const struct pc_sample *sample)
{
    if (thread->state != PC_RUNNING)
        switch_in(collector, thread, sample->time);
    if (stream->field_count > 0)
        learn_kernel_id(collector, pc_field_number(collector, stream, sample, 0), thread->tid);
    /* Between windows it is mostly pcrun that waits, and its stacks are deep. */
    uint64_t truncated = collector->walker.truncated;
    struct pc_stack_row stack = pc_tally_stack(collector, sample);
    if (collector->is_paused || thread->is_paused)
        collector->walker.truncated = truncated;
    place_wait(collector, thread, stack, pc_clue_in_kernel(collector, stack),
               pc_field_number(collector, stream, sample, 1) == UNINTERRUPTIBLE);
}

static void take_waking(struct pc_collector *collector, const struct pc_stream *stream,
                        const struct pc_sample *sample)
{
    /* What a followed thread does is seen twice, and once with its stack. */
    bool is_own =
        living(collector, sample->tid) && !pc_woke_in_interrupt(collector, stream, sample);
    const struct pc_table *ids = &collector->followed.kernel_ids;
    uint64_t id = pc_field_number(collector, stream, sample, 1);
    uint32_t number = pc_table_find(ids, &id);
    if (!number || is_own != (stream->purpose == PC_FOR_OWN_WAKES))
        return;
    struct thread *thread =
        living(collector, ((const struct kernel_id *)pc_table_item(ids, number))->tid);
    if (thread && thread->state == PC_RUNNING) {
        thread->woken_at = sample->time;
    } else if (thread && thread->state != PC_READY) {
        advance(collector, thread, sample->time);
        if (thread->waited > 0)
            charge_wait(collector, thread, sample->time, pc_waker_of(collector, stream, sample));
        thread->state = PC_READY;
    }
}

void pc_wall_clock_sample(struct pc_collector *collector, const struct pc_stream *stream,
                          const struct pc_sample *sample)
{
    struct thread *thread = living(collector, sample->tid);
    if (stream->purpose == PC_FOR_OWN_WAKES || stream->purpose == PC_FOR_ALL_WAKES)
        take_waking(collector, stream, sample);
    else if (thread && stream->purpose == PC_FOR_LEAVING)
        take_leaving(collector, thread, stream, sample);
    else if (thread)
        take_tick(collector, thread, stream, *sample);
}

void pc_wall_clock_settle(struct pc_collector *collector, uint64_t now)
{
    FOR_EACH_LIVING (thread, collector)
        settle(collector, thread, now);
}

void pc_carry_waits_over(struct pc_collector *collector, const struct pc_table *places,
                         const struct pc_table *stacks)
{
    FOR_EACH_LIVING (thread, collector) {
        if (!thread->stack.location)
            continue;
        thread->stack = pc_walker_copy(&collector->walker, places, stacks, thread->stack);
        pc_allocated(collector, thread->stack.location);
    }
}
