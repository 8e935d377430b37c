#include "core/sampler/total.h"

#include "core/clock.h"
#include "core/source/group.h"

#include <stdlib.h>

struct total {
    struct pc_source source;
    struct pc_sampler *sampler;
    bool is_open;
    uint64_t added; /* to the words so far */
};

/* Only the window's times are taken here, since to wait for the samples would add to it. */
static void mark_window(struct pc_source *source,
                        uint64_t *words, // NOLINT(readability-non-const-parameter): a source's type
                        uint64_t sign)
{
    struct total *total = (struct total *)source;
    if (words != source->words || total->is_open == (sign == PC_OPEN_WINDOW))
        return;
    total->is_open = !total->is_open;
    (total->is_open ? pc_markers_open_window : pc_markers_close_window)(&total->sampler->markers,
                                                                        0);
}

static void add_samples(struct pc_source *source)
{
    struct total *total = (struct total *)source;
    struct pc_sampler *sampler = total->sampler;
    const struct pc_collector *collector = sampler->collector;
    pc_sampler_borrow(sampler);
    uint64_t weight = collector->weights[0];
    bool has_lost = pc_sampler_was_full(sampler) || sampler->markers.lost > 0 ||
                    collector->counts.lost_records > 0 || collector->out_of_memory;
    pc_drain_return(sampler->drain);
    source->words[PC_GROUP_FAILURE] += has_lost ? pc_now() : 0;
    source->words[PC_GROUP_VALUES] += weight - total->added;
    total->added = weight;
}

static void start_total(struct pc_source *source)
{
    pc_sampler_switch_machine_wide(((struct total *)source)->sampler, true);
}

static void stop_total(struct pc_source *source)
{
    pc_sampler_switch_machine_wide(((struct total *)source)->sampler, false);
    add_samples(source);
}

static void close_total(struct pc_source *source)
{
    pc_sampler_free(((struct total *)source)->sampler);
    free(source);
}

struct pc_source *pc_total_source(struct pc_sampler *sampler)
{
    struct total *total = malloc(sizeof *total);
    if (!total)
        return NULL;
    *total = (struct total){.source = {.snapshot = mark_window,
                                       .enable = start_total,
                                       .disable = stop_total,
                                       .settle = add_samples,
                                       .close = close_total,
                                       .word_count = PC_GROUP_VALUES + 1,
                                       .layer = PC_LAYER_SAMPLER},
                            .sampler = sampler};
    return &total->source;
}
