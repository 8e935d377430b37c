/* The bytes that are live in all the ledger's processes together, and their peak. */
#ifndef PC_PRELOAD_LIVE_H
#define PC_PRELOAD_LIVE_H

#include "older/system.h"
#include "preload/state.h"

#pragma GCC visibility push(hidden)

/* Makes this process a holder, with nothing live. */
void pc_live_join(struct pc_ledger *ledger);
/* The same for pcrun's own process, which is always the first. */
void pc_live_restart(struct pc_ledger *ledger);

void pc_live_raise_peak(struct pc_ledger *ledger, int64_t total);

/* Where the peak is sampled, every change is made under the lock, with that of its stack. */
void pc_live_change_sampled(struct pc_ledger *ledger, int64_t bytes, uint32_t stack);

#pragma GCC visibility pop

static inline int64_t pc_live_read(const _Atomic int64_t *bytes)
{
    return atomic_load_explicit(bytes, memory_order_relaxed);
}

/* Returns the new total. */
static inline int64_t pc_live_add(struct pc_ledger *ledger, struct pc_holder *holder, int64_t bytes)
{
    int64_t own;
    if (__builtin_expect(PC_IS_KNOWN_ALONE, true)) {
        own = pc_live_read(&holder->live) + bytes;
        atomic_store_explicit(&holder->live, own, memory_order_relaxed);
    } else {
        own = atomic_fetch_add(&holder->live, bytes) + bytes;
    }
    if (holder == ledger->holders)
        return own + pc_live_read(&ledger->live_in_rest);
    return atomic_fetch_add(&ledger->live_in_rest, bytes) + bytes +
           pc_live_read(&ledger->holders[0].live);
}

static inline void pc_live_change(struct pc_ledger *ledger, int64_t bytes)
{
    struct pc_holder *holder = pc_process->holder;
    int64_t total = holder ? pc_live_add(ledger, holder, bytes) : 0;
    if (bytes > 0 && total > pc_live_read(&ledger->peak))
        pc_live_raise_peak(ledger, total);
}

#endif
