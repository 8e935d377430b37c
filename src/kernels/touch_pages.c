/* One write to each of `n` fresh pages: exactly one page fault an item. */
#include "support/memory.h"
#include "support/parameters.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct touch_pages {
    struct kernel_mapping mapping;
    char *start;
    size_t bytes, page;
    bool touched;
};

static void setup(pcrun_context *ctx)
{
    size_t page = (size_t)getpagesize();
    uint64_t pages = 0, bytes = 0;
    if (!kernel_integer(ctx, "n", 1, KERNEL_MOST / page, &pages) ||
        !kernel_integer(ctx, "bytes", 1, KERNEL_MOST, &bytes))
        return;
    if (pages && bytes) {
        pcrun_fail(ctx, "give either 'n' or 'bytes', not both");
        return;
    }
    if (!pages)
        pages = bytes ? kernel_round_up(bytes, page) / page : 1000;

    struct touch_pages *state = kernel_new_state(ctx, sizeof *state);
    if (!state)
        return;
    state->page = page;
    state->bytes = pages * page;
    state->start = kernel_reserve(ctx, state->bytes, KERNEL_NORMAL_PAGES);
    if (!state->start)
        return;
    pcrun_items(ctx, pages);
    pcrun_region(ctx, "pages", state->start, state->bytes);
}

static bool discard(pcrun_context *ctx, const struct touch_pages *state)
{
    bool discarded = true;
    PCRUN_SUSPEND (ctx) {
        if (madvise(state->start, state->bytes, MADV_DONTNEED) != 0)
            discarded = kernel_fail(ctx, "cannot discard the pages: %s", strerror(errno));
    }
    return discarded;
}

/* The sanitizer's own shadow of the pages would fault too. */
__attribute__((no_sanitize("address"))) static uint64_t touch(volatile char *start, size_t bytes,
                                                              size_t page)
{
    uint64_t touched = 0;
    for (size_t offset = 0; offset < bytes; offset += page, touched++)
        start[offset] = 1;
    return touched;
}

PCRUN_PARAMETERS(touch_pages, "n bytes");

PCRUN_FIXTURE(touch_pages, setup, kernel_teardown, ctx, n)
{
    struct touch_pages *state = ctx->state;
    while (n--) {
        if (state->touched && !discard(ctx, state))
            return;
        pcrun_answer(ctx, touch(state->start, state->bytes, state->page));
        state->touched = true;
    }
}
