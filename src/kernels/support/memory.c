#include "memory.h"

#include "available.h"
#include "parameters.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Some CPUs fetch lines in pairs. */
#define STATE_ALIGNMENT 128

const char *const KERNEL_PAGES[] = {"normal", "huge", NULL};

void *kernel_new_state(pcrun_context *ctx, size_t size)
{
    size = kernel_round_up(size, STATE_ALIGNMENT);
    ctx->state = aligned_alloc(STATE_ALIGNMENT, size);
    if (!ctx->state) {
        pcrun_fail(ctx, "out of memory");
        return NULL;
    }
    return memset(ctx->state, 0, size);
}

struct size_text {
    char text[32];
};

static struct size_text show_size(double bytes)
{
    static const char *const UNITS[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    double amount = bytes / 1024;
    for (; amount >= 1024 && unit + 1 < sizeof UNITS / sizeof *UNITS; unit++)
        amount /= 1024;
    struct size_text shown;
    snprintf(shown.text, sizeof shown.text, "%.1f %s", amount, UNITS[unit]);
    return shown;
}

bool kernel_fits(pcrun_context *ctx, uint64_t bytes)
{
    /* Page tables take a word for each page. */
    double each = (double)bytes * (1 + (double)sizeof(void *) / getpagesize());
    uint32_t threads = ctx->threads - ctx->thread;
    struct kernel_available available = kernel_available_memory("");
    if (each * threads <= (double)available.bytes)
        return true;
    char sharers[48] = "";
    if (threads > 1)
        snprintf(sharers, sizeof sharers, " for each of %u threads", threads);
    return kernel_fail(ctx, "needs %s of memory%s, but only %s is available %s",
                       show_size(each).text, sharers, show_size((double)available.bytes).text,
                       available.limit);
}

static size_t page_size(enum kernel_pages pages)
{
    size_t normal = (size_t)getpagesize();
    if (pages == KERNEL_NORMAL_PAGES)
        return normal;
    return kernel_read_number("/sys/kernel/mm/transparent_hugepage", "hpage_pmd_size", "", normal);
}

void *kernel_reserve(pcrun_context *ctx, uint64_t bytes, enum kernel_pages pages)
{
    size_t page = page_size(pages);
    size_t length = kernel_round_up(bytes, page);
    if (!kernel_fits(ctx, length))
        return NULL;
    /* The slack allows for alignment. */
    size_t mapped = length + page;
    char *start = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        kernel_fail(ctx, "cannot map %s: %s", show_size((double)length).text, strerror(errno));
        return NULL;
    }
    *(struct kernel_mapping *)ctx->state = (struct kernel_mapping){start, mapped};
    /* Only a system without huge pages refuses either advice, and kernel_allocate notices that. */
    madvise(start, mapped, pages == KERNEL_HUGE_PAGES ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start + (kernel_round_up((uintptr_t)start, page) - (uintptr_t)start);
}

static uint64_t bytes_in_huge_pages(void)
{
    return kernel_read_number("/proc/self", "smaps_rollup", "AnonHugePages:", 0) * 1024;
}

void *kernel_allocate(pcrun_context *ctx, uint64_t bytes, enum kernel_pages pages)
{
    char *start = kernel_reserve(ctx, bytes, pages);
    if (!start)
        return NULL;
    bool wants_huge = pages == KERNEL_HUGE_PAGES;
    uint64_t huge_before = wants_huge ? bytes_in_huge_pages() : 0;
    size_t step = (size_t)getpagesize();
    for (size_t offset = 0; offset < bytes; offset += step)
        ((volatile char *)start)[offset] = 0;
    if (!wants_huge)
        return start;
    uint64_t huge_after = bytes_in_huge_pages();
    if (huge_after <= huge_before)
        pcrun_note(ctx, "no huge pages were granted, so normal pages were used; see "
                        "/sys/kernel/mm/transparent_hugepage/enabled");
    else if (huge_after - huge_before < bytes)
        pcrun_note(ctx, "only part of the working set got huge pages; free memory is fragmented");
    return start;
}

void kernel_teardown(pcrun_context *ctx)
{
    struct kernel_mapping *mapping = ctx->state;
    if (mapping && mapping->start)
        munmap(mapping->start, mapping->bytes);
    free(ctx->state);
    ctx->state = NULL;
}
