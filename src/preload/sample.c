#include "preload/sample.h"

#include "older/system.h"
#include "preload/journal.h"
#include "preload/objects.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const uint64_t GOLDEN = UINT64_C(0x9e3779b97f4a7c15);

enum { SAMPLES_AHEAD = 1 << 13 };

static _Atomic bool may_have_unloaded;
static _Atomic uint64_t unloads;

void pc_sample_suspect_unloading(void)
{
    may_have_unloaded = true;
}

static void forget_unloaded(void)
{
    may_have_unloaded = false;
    uint64_t now = pc_loads().removed;
    if (atomic_exchange(&unloads, now) != now)
        pc_unwind_forget();
}

void pc_sample_begin(struct pc_ledger *ledger)
{
    static uint64_t serial;
    may_have_unloaded = true;
    if (ledger->serial != serial) {
        pc_process->is_in_journal = false;
        pc_unwind_forget();
    }
    serial = ledger->serial;
}

static uint64_t mix(uint64_t bits)
{
    unsigned __int128 product = (unsigned __int128)bits * (bits ^ UINT64_C(0xe7037ed1a0b428db));
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* Each allocation is drawn by itself, with a chance of amount / period, so no pattern in the
 * program can keep in step with the samples. A sample weighs the amount over that chance. */
static uint64_t draw(uint64_t amount, uint64_t period)
{
    if (period == 0)
        return 0;
    if (amount >= period)
        return amount;
    uint64_t random = mix(pc_self.random += GOLDEN);
    return (uint64_t)((unsigned __int128)random * period >> 64) < amount ? period : 0;
}

static uint32_t add_stack(struct pc_ledger *ledger, const struct pc_trace *trace, uint64_t hash)
{
    size_t size = trace->depth * sizeof *trace->addresses;
    uint32_t record = pc_journal_reserve(ledger, sizeof(struct pc_journal_stack) + size);
    if (!record)
        return 0;
    struct pc_journal_stack *stack = pc_journal_at(ledger, record);
    stack->hash = hash;
    stack->depth = trace->depth;
    stack->is_cut = trace->is_cut;
    stack->peaks_seen = pc_ledger_profile(ledger)->peaks;
    memcpy(stack->addresses, trace->addresses, size);
    pc_journal_publish(ledger, record, PC_JOURNAL_STACK);
    pc_journal_push(&pc_ledger_profile(ledger)->buckets[hash % PC_LEDGER_BUCKETS], record,
                    &stack->next_in_bucket);
    if (ledger->finds_peak && pc_process->holder)
        pc_journal_push(&pc_process->holder->newest_stack, record, &stack->older_in_process);
    return record;
}

/* A stack belongs to one thread, so nothing else adds it or changes its sums. */
static uint32_t find_stack(struct pc_ledger *ledger, const struct pc_trace *trace)
{
    uint64_t hash = mix(trace->hash ^ (pc_self.identity + (unloads << 32)) * GOLDEN);
    for (uint32_t record = pc_ledger_profile(ledger)->buckets[hash % PC_LEDGER_BUCKETS]; record;) {
        const struct pc_journal_stack *stack = pc_journal_at(ledger, record);
        if (stack->hash == hash && stack->depth == trace->depth &&
            memcmp(stack->addresses, trace->addresses, trace->depth * sizeof(uint64_t)) == 0)
            return record;
        record = stack->next_in_bucket;
    }
    return add_stack(ledger, trace, hash);
}

/* One call for many pages is much cheaper than a fault for each. */
static void map_ahead(struct pc_heap_sample *sample)
{
    uintptr_t page = (uintptr_t)sample & -(uintptr_t)getpagesize();
    (void)madvise((void *)page, SAMPLES_AHEAD * sizeof *sample, MADV_POPULATE_WRITE);
}

static void add_sample(struct pc_ledger *ledger, uint32_t record, int event, uint64_t weight)
{
    struct pc_ledger_profile *profile = pc_ledger_profile(ledger);
    struct pc_journal_stack *stack = pc_journal_at(ledger, record);
    stack->samples[event]++;
    stack->weights[event] += weight;
    if (profile->sample_count >= ledger->most_samples)
        return;
    uint64_t time = pc_time(), index = profile->sample_count++;
    if (index >= ledger->most_samples)
        return;
    struct pc_heap_sample *sample = &pc_ledger_samples(ledger)[index];
    if (PC_UNLIKELY(index % SAMPLES_AHEAD == 0 && index > 0 &&
                    index + SAMPLES_AHEAD <= ledger->most_samples))
        map_ahead(sample);
    sample->time = time;
    sample->weight = weight;
    sample->cpu = (uint16_t)sched_getcpu();
    sample->event = (uint16_t)event;
    atomic_store_explicit(&sample->stack, record, memory_order_release);
}

static uint32_t own_stack(struct pc_ledger *ledger, const struct pc_frame_registers *caller)
{
    if (PC_UNLIKELY(may_have_unloaded))
        forget_unloaded();
    struct pc_trace trace;
    pc_unwind_from(ledger, caller, &trace);
    /* The end of the journal is kept for stacks with no callers. */
    uint64_t used = pc_ledger_profile(ledger)->journal_used;
    if (PC_UNLIKELY(used > ledger->journal_words - ledger->journal_words / 16) && trace.depth > 1) {
        trace.depth = 1;
        trace.hash = trace.addresses[0];
        trace.is_cut = true;
    }
    return find_stack(ledger, &trace);
}

uint32_t pc_sample(struct pc_ledger *ledger, size_t size, const struct pc_frame_registers *caller)
{
    uint64_t weights[PC_HEAP_EVENTS] = {
        [PC_ALLOCATIONS] = draw(1, ledger->periods[PC_ALLOCATIONS]),
        [PC_ALLOCATED_BYTES] = draw(size, ledger->periods[PC_ALLOCATED_BYTES]),
        [PC_PEAK_HEAP] = draw(size, ledger->periods[PC_PEAK_HEAP]),
    };
    if (!(weights[PC_ALLOCATIONS] | weights[PC_ALLOCATED_BYTES] | weights[PC_PEAK_HEAP]))
        return 0;
    int error = errno;
    uint32_t record = own_stack(ledger, caller);
    for (int event = 0; record && event < PC_PEAK_HEAP; event++)
        if (weights[event])
            add_sample(ledger, record, event, weights[event]);
    errno = error;
    return weights[PC_PEAK_HEAP] ? record : 0;
}
