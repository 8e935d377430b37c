#include "core/collector/wakers.h"

#include "core/collector/fields.h"
#include "core/collector/states.h"
#include "core/collector/tally.h"

/* In a tracepoint's common_flags. */
enum { IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10 };

/* Ids that no thread has. */
enum { TIMER = -2, INTERRUPT = -3, OUTSIDER = -4 };

bool pc_woke_in_interrupt(const struct pc_collector *collector, const struct pc_stream *stream,
                          const struct pc_sample *sample)
{
    return pc_field_number(collector, stream, sample, 0) & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT);
}

/* No record names a thread that is not followed. */
static uint32_t other_thread(struct pc_collector *collector, uint32_t pid, uint32_t tid,
                             const char *name)
{
    uint32_t serial = pc_spaces_thread(&collector->spaces, pid, tid);
    if (!pc_allocated(collector, serial))
        return 0;
    const struct pc_thread *thread = pc_table_item(&collector->spaces.threads, serial);
    if (!thread->name[0]) {
        struct pc_name_record record = {.pid = pid, .tid = tid, .name = name};
        record.name = name ? name : pc_symbols_thread_name(collector->symbols, tid);
        pc_allocated(collector, pc_spaces_name(&collector->spaces, &record));
    }
    return pc_tally_thread(collector, pid, tid);
}

static uint32_t no_thread(struct pc_collector *collector, int id, const char *name)
{
    return other_thread(collector, (uint32_t)id, (uint32_t)id, name);
}

uint32_t pc_waker_of(struct pc_collector *collector, const struct pc_stream *stream,
                     const struct pc_sample *sample)
{
    struct pc_waker_row waker = {0};
    if (stream->purpose == PC_FOR_OWN_WAKES) {
        waker.thread = pc_tally_thread(collector, sample->pid, sample->tid);
        waker.stack = pc_user_part(collector, pc_tally_stack(collector, sample));
        waker.stack.callers = collector->options.omits_callers ? 0 : waker.stack.callers;
    } else if (pc_woke_in_interrupt(collector, stream, sample)) {
        bool is_timer =
            pc_clue_in_kernel(collector, pc_tally_stack(collector, sample)) == PC_CLUE_TIMER;
        waker.thread = is_timer ? no_thread(collector, TIMER, "[timer]")
                                : no_thread(collector, INTERRUPT, "[interrupt]");
    } else if ((int32_t)sample->tid <= 0) {
        /* It is in another pid namespace. */
        waker.thread = no_thread(collector, OUTSIDER, "[outside]");
    } else {
        waker.thread = other_thread(collector, sample->pid, sample->tid, NULL);
    }
    uint32_t number = pc_table_intern(&collector->profile.tables[PC_WAKERS], &waker);
    pc_allocated(collector, number);
    return number;
}
