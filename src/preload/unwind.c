#include "preload/unwind.h"

#include "preload/frame_rule.h"
#include "preload/journal.h"

#include <string.h>
#include <sys/mman.h>

enum { CACHE_BITS = 16, MOST_PROBES = 16, MOST_SEGMENTS = 1024 };

/* Pointer authentication signs return addresses in the bits above these. */
static const uint64_t CODE_ADDRESS_BITS = (UINT64_C(1) << 48) - 1;

static const uint64_t GOLDEN = UINT64_C(0x9e3779b97f4a7c15);

struct known_rule {
    _Atomic uint64_t address, rule;
};

/* A fork zeroes it, so that the child puts its own mappings in the journal. */
struct cache {
    struct known_rule rules[1 << CACHE_BITS];
    size_t segment_count;
    uintptr_t segments[MOST_SEGMENTS]; /* those in the journal */
};

static struct cache *_Atomic cache;

void pc_unwind_forget(void)
{
    if (cache)
        (void)madvise(cache, sizeof *cache, MADV_DONTNEED);
}

struct lookup {
    struct pc_ledger *ledger;
    uintptr_t address;
    struct pc_frame_step step;
};

static bool is_new_segment(uintptr_t start)
{
    struct cache *own = cache;
    size_t count = own->segment_count;
    for (size_t i = 0; i < count; i++)
        if (own->segments[i] == start)
            return false;
    if (count < MOST_SEGMENTS) {
        own->segments[count] = start;
        own->segment_count = count + 1;
    }
    return true;
}

/* On arm64 a handler returns to code that has no unwind table. */
static bool returns_from_signal(struct pc_span code, uintptr_t address)
{
#if defined(__aarch64__)
    static const uint32_t SIGRETURN[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
    return pc_span_has(code, address + sizeof SIGRETURN - 1) &&
           memcmp((const void *)address, SIGRETURN, sizeof SIGRETURN) == 0;
#else
    (void)code;
    (void)address;
    return false;
#endif
}

/* The loader's lock lets one thread in at a time. */
static int look_in(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct lookup *lookup = context;
    for (const Elf64_Phdr *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++) {
        struct pc_span span = {object->dlpi_addr + at->p_vaddr, at->p_memsz};
        if (at->p_type != PT_LOAD || !pc_span_has(span, lookup->address))
            continue;
        const Elf64_Phdr *index = pc_segment(object, PT_GNU_EH_FRAME);
        uint8_t *table = index ? (uint8_t *)(object->dlpi_addr + index->p_vaddr) : NULL;
        if (table)
            lookup->step = pc_frame_step_at(table, lookup->address);
        if (returns_from_signal(span, lookup->address + 1))
            lookup->step.kind = PC_STEP_SIGNAL;
        /* Constructors are called from the loader's entry point, which has no unwind table. */
        if (lookup->step.kind == PC_STEP_UNKNOWN && object->dlpi_addr == _r_debug.r_ldbase)
            lookup->step.kind = PC_STEP_OUTERMOST;
        lookup->step.is_own = pc_is_own_library(object);
        /* makecontext's function returns to the start of another, which no call leads to. */
        if (table && lookup->step.kind == PC_STEP_UNKNOWN &&
            pc_frame_step_at(table, lookup->address + 1).kind != PC_STEP_UNKNOWN)
            lookup->step = (struct pc_frame_step){.kind = PC_STEP_OUTERMOST, .is_own = true};
        struct pc_span runner = {lookup->ledger->runner_start, lookup->ledger->runner_size};
        if (!pc_is_preloaded && pc_span_has(runner, lookup->address))
            lookup->step = (struct pc_frame_step){.kind = PC_STEP_OUTERMOST, .is_own = true};
        if (!lookup->step.is_own && is_new_segment(span.start))
            pc_journal_add_mapping(lookup->ledger, object, at);
        return 1;
    }
    return 0;
}

union packed_step {
    struct pc_frame_step step;
    uint64_t bits;
};

static inline size_t home_of(uint64_t address)
{
    return address * GOLDEN >> (64 - CACHE_BITS);
}

__attribute__((noinline)) static uint64_t find_step(struct pc_ledger *ledger, uint64_t address)
{
    struct known_rule *claimed = NULL;
    for (size_t i = 0; i < MOST_PROBES && !claimed; i++) {
        struct known_rule *known = &cache->rules[(home_of(address) + i) % (1 << CACHE_BITS)];
        uint64_t found = known->address, rule = known->rule;
        if (found == address && rule)
            return rule;
        if (found == address ||
            (!found && atomic_compare_exchange_strong(&known->address, &found, address)))
            claimed = known;
    }
    struct lookup lookup = {
        .ledger = ledger, .address = address, .step = {.kind = PC_STEP_UNKNOWN}};
    /* malloc is no place for a thread to be cancelled, but open is. */
    int cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    pc_each_object(look_in, &lookup);
    pthread_setcancelstate(cancelling, NULL);
    uint64_t rule = (union packed_step){.step = lookup.step}.bits;
    if (claimed && claimed->address == address)
        claimed->rule = rule;
    return rule;
}

static bool has_cache(void)
{
    struct cache *none = NULL, *fresh = cache ? NULL : pc_map_private(sizeof *fresh);
    if (fresh && !atomic_compare_exchange_strong(&cache, &none, fresh))
        munmap(fresh, sizeof *fresh);
    return cache != NULL;
}

static inline uint64_t word_at(uint64_t address)
{
    return *(const uint64_t *)address;
}

/* False if there is no telling where the caller's frame is. */
static inline bool take_step(struct pc_frame_registers *at, struct pc_frame_step step)
{
    if (PC_UNLIKELY(step.kind == PC_STEP_SIGNAL)) {
        uint64_t frame = at->sp;
        /* What was interrupted made no call, and is looked up one byte back like any caller. */
        *at = (struct pc_frame_registers){word_at(frame + PC_SIGNAL_PC) + 1,
                                          word_at(frame + PC_SIGNAL_SP),
                                          word_at(frame + PC_SIGNAL_FP)};
        return true;
    }
    uint64_t cfa = (step.kind == PC_STEP_BY_SP ? at->sp : at->fp) + (uint64_t)(int64_t)step.cfa;
    if (PC_UNLIKELY(step.kind == PC_STEP_REALIGNED)) {
        if (at->fp < at->sp)
            return false;
        cfa = word_at(cfa);
    }
    if (PC_UNLIKELY(cfa - at->sp - 1 > PC_LARGEST_FRAME))
        return false;
    if (PC_UNLIKELY(step.kind == PC_STEP_REALIGNED))
        at->fp = word_at(at->fp);
    else if (step.fp)
        at->fp = word_at(cfa - step.fp * sizeof(uint64_t));
    at->pc = word_at(cfa - step.pc * sizeof(uint64_t)) & CODE_ADDRESS_BITS;
    at->sp = cfa;
    return true;
}

void pc_unwind_from(struct pc_ledger *ledger, const struct pc_frame_registers *start,
                    struct pc_trace *trace)
{
    struct pc_frame_registers at = {start->pc & CODE_ADDRESS_BITS, start->sp, start->fp};
    size_t depth = 0;
    uint64_t hash = 0;
    bool is_whole = false;
    const struct known_rule *rules = has_cache() ? cache->rules : NULL;
    while (rules && depth < PC_LEDGER_FRAMES && !(is_whole = at.pc == 0)) {
        uint64_t call = at.pc - 1;
        const struct known_rule *known = &rules[home_of(call)];
        union packed_step packed = {.bits = known->rule};
        if (PC_UNLIKELY(known->address != call || !packed.bits))
            packed.bits = find_step(ledger, call);
        trace->addresses[depth] = at.pc;
        if (!packed.step.is_own) {
            depth++;
            hash = ((hash << 23 | hash >> 41) ^ at.pc) * GOLDEN;
        }
        is_whole = packed.step.kind == PC_STEP_OUTERMOST;
        if (packed.step.kind >= PC_STEP_OUTERMOST || !take_step(&at, packed.step))
            break;
    }
    trace->hash = hash;
    trace->depth = (uint16_t)depth;
    trace->is_cut = !is_whole;
}
