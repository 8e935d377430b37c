#include "core/profile/rows.h"

#include "core/profile/slice.h"

#include <stdlib.h>
#include <string.h>

struct adding {
    const struct pc_query *query;
    struct pc_table *rows;
    struct pc_position at;
    uint64_t figures[PC_FIGURE_COLUMNS + PC_MOST_COLUMNS]; /* of the present sum or sample */
    uint64_t serial;
};

static void add_figures(const struct adding *adding, struct pc_figures *sums, double *counts)
{
    const struct pc_query *query = adding->query;
    const struct pc_profile *profile = adding->at.profile;
    const struct pc_sum_key *key = adding->at.sum;
    if (pc_is_of_trigger(key, query->trigger)) {
        sums->samples += adding->figures[PC_FIGURE_SAMPLES];
        sums->weight += pc_weight(profile, key, adding->figures, query->trigger);
        sums->latency += adding->figures[PC_FIGURE_LATENCY];
    }
    size_t first = (key->case_number - 1) * profile->columns;
    for (size_t i = 0; i < profile->columns; i++) {
        double factor = first + i < query->factor_count ? query->factors[first + i] : 1;
        if (pc_is_of_trigger(key, query->column_triggers[i]))
            counts[i] += (double)adding->figures[PC_FIGURE_COLUMNS + i] * factor;
    }
}

static bool add_position(struct adding *adding, bool is_own)
{
    const struct pc_query *query = adding->query;
    uint32_t keys[PC_MOST_VIEWS] = {0};
    for (size_t i = 0; i < query->view_count; i++)
        keys[i] = query->views[i]->key(&adding->at);
    uint32_t number = pc_table_intern(adding->rows, keys);
    if (!number)
        return false;
    struct pc_row *row = pc_table_item(adding->rows, number);
    if (is_own)
        add_figures(adding, &row->own, row->counts);
    if (query->has_totals && row->last != adding->serial) {
        row->last = adding->serial;
        add_figures(adding, &row->total, row->counts + adding->at.profile->columns);
    }
    return true;
}

/* From the innermost frame of the location, out to the chosen one. */
static bool add_location(struct adding *adding, bool is_own)
{
    struct pc_position *at = &adding->at;
    at->frame = pc_innermost_frame(at->profile, at->stack->location);
    bool is_added = add_position(adding, is_own);
    while (is_added && adding->query->has_totals && at->frame != at->chosen) {
        at->frame = pc_frame(at->profile, at->frame)->inlined_at;
        is_added = add_position(adding, false);
    }
    return is_added;
}

static bool add_stack(struct adding *adding, const struct pc_sum_key *sum)
{
    const struct pc_query *query = adding->query;
    struct pc_position *at = &adding->at;
    adding->serial++;
    at->sum = sum;
    at->stack = &sum->stack;
    at->called = 0;
    bool has_own = false;
    for (size_t depth = 0; at->stack && (depth == 0 || query->has_totals); depth++) {
        uint32_t location = at->stack->location;
        at->chosen = pc_chosen_frame(at->profile, location, query->functions);
        bool calls_the_sampled = depth == 1 && query->has_callees &&
                                 at->chosen == pc_innermost_frame(at->profile, location);
        bool is_own = at->chosen && !has_own && (depth == 0 || calls_the_sampled);
        if (at->chosen && !add_location(adding, is_own))
            return false;
        has_own |= is_own;
        at->called = location;
        at->stack = pc_callers(at->profile, at->stack);
    }
    return true;
}

static bool add_sums(struct adding *adding, const struct pc_profile *profile)
{
    bool are_added = true;
    for (uint32_t number = 1; are_added && number <= profile->tables[PC_SUMS].count; number++) {
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        memcpy(adding->figures, sum->figures,
               (PC_FIGURE_COLUMNS + profile->columns) * sizeof *sum->figures);
        are_added = add_stack(adding, &sum->key);
    }
    return are_added;
}

static bool add_samples(struct adding *adding, const struct pc_profile *profile)
{
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    bool are_added = true;
    pc_samples_read(&profile->samples, &reader);
    while (are_added && pc_samples_next(&reader, &sample)) {
        pc_sample_figures(&sample, profile->columns, adding->figures);
        adding->at.slice = (uint32_t)(sample.fields[PC_SAMPLE_TIME] / adding->query->interval);
        uint32_t sum = (uint32_t)sample.fields[PC_SAMPLE_SUM];
        are_added = add_stack(adding, pc_profile_row(profile, PC_SUMS, sum));
    }
    return are_added;
}

bool pc_profile_rows(const struct pc_profile *profile, const struct pc_query *query,
                     struct pc_table *rows)
{
    size_t key_words = query->view_count > 2 ? (query->view_count + 1) / 2 : 1;
    *rows = PC_TABLE(key_words * sizeof(uint64_t),
                     sizeof(struct pc_row) + (2 * profile->columns * sizeof(double)));
    bool needs_lines = false;
    for (size_t i = 0; i < query->view_count; i++)
        needs_lines |= query->views[i]->needs_lines;
    struct pc_line_of_frame *lines = needs_lines ? pc_find_lines(profile) : NULL;
    struct adding adding = {
        .query = query, .rows = rows, .at = {.profile = profile, .lines = lines}};
    bool are_added =
        (lines || !needs_lines) && (query->interval ? add_samples : add_sums)(&adding, profile);
    free(lines);
    return are_added;
}
