#include "preload/allocator.h"

#include "preload/blocks.h"
#include "preload/exec.h"
#include "preload/live.h"
#include "preload/objects.h"
#include "preload/sample.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static void *first_malloc(size_t size);
static void first_free(void *block);

/* The definitions that would have been called. The busiest two find the rest. */
static struct {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    void *(*new_object)(size_t);
    void *(*new_array)(size_t);
    void *(*new_aligned)(size_t, size_t);
} next = {.malloc = first_malloc, .free = first_free};

static struct pc_span loader;

/* Another allocator, such as a sanitizer's, may be calling from the midst of its own start. */
static bool may_join;

void *__libc_malloc(size_t size);

/* Before glibc 2.34 dlsym itself may allocate, and copes with a refusal. */
static bool has_allocator(void)
{
    static bool is_found, is_searching;
    if (PC_UNLIKELY(!is_found && !is_searching)) {
        is_searching = true;
        for (const struct pc_hook *hook = pc_malloc_hooks; hook->name; hook++)
            *hook->next = dlsym(RTLD_NEXT, hook->name);
        pc_find_exec(); /* now, so that what dlsym allocates is not counted */
        may_join = next.malloc == __libc_malloc;
        loader = may_join ? pc_loader_span() : loader;
        is_found = true;
    }
    return is_found;
}

void pc_find_allocator(void)
{
    has_allocator();
    may_join = true;
}

static void *first_malloc(size_t size)
{
    return has_allocator() ? next.malloc(size) : NULL;
}

static void first_free(void *block)
{
    if (has_allocator())
        next.free(block);
}

/* A counted block, and its stack if it is a sample of the peak. */
struct known {
    size_t size;
    uint32_t stack;
};

static inline void remember(struct pc_ledger *ledger, void *block, struct known known)
{
    struct pc_region *region = pc_regions[pc_region_number(block)];
    if (PC_UNLIKELY(!region) && !(region = pc_add_region(block))) {
        pc_report(ledger, PC_HEAP_NO_ROOM, program_invocation_short_name);
        return;
    }
    pc_put_size(region, block, known.size);
    if (PC_UNLIKELY(ledger->periods[PC_PEAK_HEAP])) {
        *pc_stack_of(region, block) = known.stack;
        pc_live_change_sampled(ledger, (int64_t)known.size, known.stack);
    } else {
        pc_live_change(ledger, (int64_t)known.size);
    }
}

/* It comes before the block is freed, when another thread could be given its address. */
static inline struct known forget(void *block)
{
    struct pc_ledger *ledger = pc_ledger;
    struct pc_region *region = pc_regions[pc_region_number(block)];
    if (!block || !ledger || !ledger->finds_peak || !region)
        return (struct known){0};
    struct known known = {.size = pc_take_size(region, block)};
    if (known.size > 0 && PC_UNLIKELY(ledger->periods[PC_PEAK_HEAP])) {
        known.stack = *pc_stack_of(region, block);
        pc_live_change_sampled(ledger, -(int64_t)known.size, known.stack);
    } else if (known.size > 0) {
        pc_live_change(ledger, -(int64_t)known.size);
    }
    return known;
}

__attribute__((noinline)) static void *track_in_full(void *block, size_t size)
{
    struct pc_ledger *ledger = pc_ledger;
    if (!ledger)
        return block;
    struct pc_frame_registers caller = PC_CALLERS_REGISTERS();
    struct known known = {size, ledger->is_sampled ? pc_sample(ledger, size, &caller) : 0};
    if (ledger->finds_peak && size > 0)
        remember(ledger, block, known);
    return block;
}

__attribute__((noinline)) static void *raise_peak(void *block, struct pc_ledger *ledger,
                                                  int64_t total)
{
    pc_live_raise_peak(ledger, total);
    return block;
}

/* This and forget_and_free first try the usual case, which needs no stack frame. */
__attribute__((noinline)) static void *track(void *block, size_t size)
{
    struct pc_ledger *ledger = pc_process->plain_peak;
    struct pc_region *region = pc_regions[pc_region_number(block)];
    if (!ledger || !region)
        return track_in_full(block, size);
    pc_put_size(region, block, size);
    int64_t total = pc_live_add(ledger, ledger->holders, (int64_t)size);
    return PC_UNLIKELY(total > pc_live_read(&ledger->peak)) ? raise_peak(block, ledger, total)
                                                            : block;
}

static inline void *count_joined(void *block, size_t size)
{
    if (PC_UNLIKELY(!block || !atomic_load_explicit(pc_self.gate, memory_order_relaxed)))
        return block;
    struct pc_thread_counts *counts = pc_self.counts;
    counts->allocations++;
    counts->bytes += size;
    return pc_wants_blocks ? track(block, size) : block;
}

__attribute__((noinline, cold)) static void *join_and_count(void *block, size_t size)
{
    if (may_join)
        pc_join();
    return count_joined(block, size);
}

static inline void *count(void *block, size_t size)
{
    if (PC_UNLIKELY(pc_self.ticket !=
                    atomic_load_explicit(&pc_process->ticket, memory_order_relaxed)))
        return join_and_count(block, size);
    return count_joined(block, size);
}

PC_EXPORT void *malloc(size_t size)
{
    return count(next.malloc(size), size);
}

__attribute__((noinline)) static void forget_and_free_in_full(void *block, const void *caller)
{
    /* The loader frees a library's description when it unloads it, whoever asked it to. */
    if (PC_UNLIKELY(pc_span_has(loader, (uintptr_t)caller)))
        pc_sample_suspect_unloading();
    forget(block);
    next.free(block);
}

static inline void forget_and_free(void *block, const void *caller)
{
    struct pc_ledger *ledger = pc_process->plain_peak;
    struct pc_region *region = pc_regions[pc_region_number(block)];
    if (!ledger || !region || !block) {
        forget_and_free_in_full(block, caller);
        return;
    }
    pc_live_add(ledger, ledger->holders, -(int64_t)pc_take_size(region, block));
    next.free(block);
}

PC_EXPORT void free(void *ptr)
{
    if (pc_wants_blocks)
        forget_and_free(ptr, __builtin_return_address(0));
    else
        next.free(ptr);
}

PC_EXPORT void *calloc(size_t nmemb, size_t size)
{
    /* The loader gives a thread an entry for each library with thread-local data, such as this. */
    enum { TLS_ENTRY = 2 * sizeof(void *) };
    if (!has_allocator())
        return NULL;
    bool has_own_entry =
        size == TLS_ENTRY && pc_span_has(loader, (uintptr_t)__builtin_return_address(0));
    return count(next.calloc(nmemb, size), (nmemb - has_own_entry) * size);
}

PC_EXPORT void *realloc(void *ptr, size_t size)
{
    if (!has_allocator())
        return NULL;
    struct known old = pc_wants_blocks ? forget(ptr) : (struct known){0};
    void *block = next.realloc(ptr, size);
    struct pc_ledger *ledger = pc_ledger;
    if (!block && size > 0 && old.size > 0 && ledger)
        remember(ledger, ptr, old);
    return count(block, size);
}

PC_EXPORT void *memalign(size_t alignment, size_t size)
{
    return has_allocator() ? count(next.memalign(alignment, size), size) : NULL;
}

PC_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return has_allocator() ? count(next.aligned_alloc(alignment, size), size) : NULL;
}

PC_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    int error = has_allocator() ? next.posix_memalign(memptr, alignment, size) : ENOMEM;
    if (!error)
        count(*memptr, size);
    return error;
}

PC_EXPORT void *valloc(size_t size)
{
    return has_allocator() ? count(next.valloc(size), size) : NULL;
}

PC_EXPORT void *pvalloc(size_t size)
{
    return has_allocator() ? count(next.pvalloc(size), size) : NULL;
}

/* The C++ library's operator new would be counted by its call of malloc, but it rounds the size
 * up. It is left to deal with a failure. */
static void *new_object(size_t size)
{
    void *block = next.malloc(size ? size : 1);
    return block ? count(block, size) : next.new_object(size);
}

static void *new_array(size_t size)
{
    void *block = next.malloc(size ? size : 1);
    return block ? count(block, size) : next.new_array(size);
}

static void *new_aligned(size_t size, size_t alignment)
{
    bool is_valid = alignment > 0 && (alignment & (alignment - 1)) == 0;
    void *block = is_valid ? next.memalign(alignment, size ? size : 1) : NULL;
    return block ? count(block, size) : next.new_aligned(size, alignment);
}

const struct pc_hook pc_malloc_hooks[] = {
    PC_HOOK(calloc), PC_HOOK(realloc),        PC_HOOK(memalign), PC_HOOK(aligned_alloc),
    PC_HOOK(valloc), PC_HOOK(posix_memalign), PC_HOOK(pvalloc),  PC_HOOK(malloc),
    PC_HOOK(free),   {NULL, NULL, NULL},
};

/* The other forms call these. */
const struct pc_hook pc_new_hooks[] = {
    {"_Znwm", (void *)new_object, (void **)&next.new_object},
    {"_Znam", (void *)new_array, (void **)&next.new_array},
    {"_ZnwmSt11align_val_t", (void *)new_aligned, (void **)&next.new_aligned},
    {NULL, NULL, NULL},
};
