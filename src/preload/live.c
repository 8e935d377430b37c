#include "preload/live.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* False if this thread has the lock already. */
static bool lock(struct pc_ledger *ledger)
{
    int error = pthread_mutex_lock(&ledger->lock);
    if (error == EOWNERDEAD)
        pthread_mutex_consistent(&ledger->lock);
    return error == 0 || error == EOWNERDEAD;
}

static void unlock(struct pc_ledger *ledger, bool was_taken)
{
    if (was_taken)
        pthread_mutex_unlock(&ledger->lock);
}

static struct pc_held *about_to_change(struct pc_ledger *ledger, uint32_t record)
{
    struct pc_journal_stack *stack = pc_journal_at(ledger, record);
    stack->at_peak = pc_held_at_peak(ledger, stack);
    stack->peaks_seen = pc_ledger_profile(ledger)->peaks;
    return &stack->live;
}

static void release_all(struct pc_ledger *ledger, struct pc_holder *holder)
{
    int64_t bytes = atomic_exchange(&holder->live, 0);
    if (holder != ledger->holders)
        ledger->live_in_rest -= bytes;
    for (uint32_t record = holder->newest_stack; record;) {
        *about_to_change(ledger, record) = (struct pc_held){0};
        record = ((struct pc_journal_stack *)pc_journal_at(ledger, record))->older_in_process;
    }
}

/* The kernel marks the mutex at exit and at exec, before any other process can learn of either. */
static bool has_ended(const struct pc_holder *holder)
{
    if (holder->state != PC_ENTRY_READY)
        return false;
    if (holder->is_watched)
        return __atomic_load_n(&holder->life.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED;
    int error = errno;
    bool is_gone = kill(holder->pid, 0) != 0 && errno == ESRCH;
    errno = error;
    return is_gone;
}

/* What a process held when it ended only ever makes the total too high, so it can be left in
 * until the total would be a new peak. */
static void release_ended(struct pc_ledger *ledger)
{
    for (struct pc_holder *holder = ledger->holders;
         holder < ledger->holders + ledger->holder_count; holder++) {
        if (!has_ended(holder))
            continue;
        bool was_taken = lock(ledger);
        if (has_ended(holder)) {
            release_all(ledger, holder);
            holder->newest_stack = 0;
            holder->state = PC_ENTRY_FREE;
        }
        unlock(ledger, was_taken);
    }
}

/* The thread that holds `life` is ending, and its process is not. */
static void stop_being_watched(void *holder)
{
    if (holder == pc_process->holder) {
        pc_process->holder->is_watched = false;
        pthread_mutex_unlock(&pc_process->holder->life);
    }
}

static void be_watched(struct pc_holder *holder)
{
    static pthread_key_t key;
    static bool has_key;
    has_key = has_key || pthread_key_create(&key, stop_being_watched) == 0;
    pc_ledger_init_mutex(&holder->life);
    holder->is_watched =
        has_key && pthread_setspecific(key, holder) == 0 && pthread_mutex_lock(&holder->life) == 0;
}

void pc_live_join(struct pc_ledger *ledger)
{
    bool was_taken = lock(ledger);
    release_ended(ledger);
    uint32_t index = 0;
    while (index < ledger->holder_count && ledger->holders[index].state != PC_ENTRY_FREE)
        index++;
    if (index < PC_LEDGER_PROCESSES) {
        struct pc_holder *holder = pc_process->holder = &ledger->holders[index];
        holder->pid = getpid();
        be_watched(holder);
        holder->state = PC_ENTRY_READY;
        ledger->holder_count += index == ledger->holder_count;
    } else {
        pc_report(ledger, PC_HEAP_NO_ROOM, program_invocation_short_name);
    }
    unlock(ledger, was_taken);
}

void pc_live_restart(struct pc_ledger *ledger)
{
    bool was_taken = lock(ledger);
    pc_process->holder = ledger->holders;
    ledger->holders[0].state = PC_ENTRY_CLAIMED; /* so that it is never taken for ended */
    ledger->holder_count += ledger->holder_count == 0;
    release_all(ledger, ledger->holders);
    /* A profile is of the highest peak of all. */
    if (!ledger->is_sampled)
        ledger->peak = 0;
    unlock(ledger, was_taken);
}

void pc_live_raise_peak(struct pc_ledger *ledger, int64_t total)
{
    if (ledger->holder_count > 1) {
        release_ended(ledger);
        total = ledger->holders[0].live + ledger->live_in_rest;
    } else if (PC_IS_KNOWN_ALONE) {
        atomic_store_explicit(&ledger->peak, total, memory_order_relaxed);
    }
    int64_t peak = pc_live_read(&ledger->peak);
    while (total > peak && !atomic_compare_exchange_weak(&ledger->peak, &peak, total)) {
    }
}

void pc_live_change_sampled(struct pc_ledger *ledger, int64_t bytes, uint32_t stack)
{
    bool is_alone = PC_IS_KNOWN_ALONE && ledger->holder_count == 1;
    bool was_taken = !is_alone && lock(ledger);
    if (stack) {
        uint64_t size = (uint64_t)(bytes < 0 ? -bytes : bytes), sign = bytes < 0 ? UINT64_MAX : 1;
        uint64_t period = ledger->periods[PC_PEAK_HEAP];
        struct pc_held *held = about_to_change(ledger, stack);
        held->blocks += sign;
        held->weight += sign * (size > period ? size : period);
    }
    int64_t peak = ledger->peak;
    pc_live_change(ledger, bytes);
    if (ledger->peak > peak) {
        pc_ledger_profile(ledger)->peaks++;
        pc_ledger_profile(ledger)->peak_time = pc_time();
        pc_ledger_profile(ledger)->peak_cpu = (uint16_t)sched_getcpu();
    }
    unlock(ledger, was_taken);
}
