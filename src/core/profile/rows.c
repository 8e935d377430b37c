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
    uint32_t latest, latest_keys[PC_MOST_VIEWS]; /* the next row is often the same */
    uint32_t *known; /* if not null: the row of each location that has been seen to have just one */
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

static void add_to_row(struct adding *adding, uint32_t number, bool is_own)
{
    struct pc_row *row = pc_table_item(adding->rows, number);
    if (is_own)
        add_figures(adding, &row->own, row->counts);
    if (adding->query->has_totals && row->last != adding->serial) {
        row->last = adding->serial;
        add_figures(adding, &row->total, row->counts + adding->at.profile->columns);
    }
}

/* Returns the row's number, or 0 when memory runs out. */
static uint32_t add_position(struct adding *adding, bool is_own)
{
    const struct pc_query *query = adding->query;
    uint32_t keys[PC_MOST_VIEWS] = {0};
    for (size_t i = 0; i < query->view_count; i++)
        keys[i] = query->views[i]->key(&adding->at);
    if (!adding->latest || memcmp(keys, adding->latest_keys, sizeof keys) != 0) {
        adding->latest = pc_table_intern(adding->rows, keys);
        memcpy(adding->latest_keys, keys, sizeof keys);
    }
    if (adding->latest)
        add_to_row(adding, adding->latest, is_own);
    return adding->latest;
}

/* From the innermost frame of the location, out to the chosen one. */
static bool add_location(struct adding *adding, bool is_own)
{
    struct pc_position *at = &adding->at;
    at->frame = pc_innermost_frame(at->profile, at->stack->location);
    uint32_t first = add_position(adding, is_own);
    uint32_t number = first;
    bool has_one_row = true;
    while (number && adding->query->has_totals && at->frame != at->chosen) {
        at->frame = pc_frame(at->profile, at->frame)->inlined_at;
        number = add_position(adding, false);
        has_one_row &= number == first;
    }
    if (adding->known && has_one_row)
        adding->known[at->stack->location] = first;
    return number != 0;
}

/* Whether the present location gives a row its own figures, if none before it has. */
static bool is_own(const struct adding *adding, size_t depth)
{
    const struct pc_position *at = &adding->at;
    return depth == 0 || (depth == 1 && adding->query->has_callees &&
                          at->chosen == pc_innermost_frame(at->profile, at->stack->location));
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
        if (adding->known && adding->known[location]) {
            add_to_row(adding, adding->known[location], depth == 0);
        } else {
            at->chosen = pc_chosen_frame(at->profile, location, query->functions);
            if (at->chosen && !add_location(adding, !has_own && is_own(adding, depth)))
                return false;
            has_own |= at->chosen != 0;
        }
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

/* A wait adds to each slice that it lasted through, and counts as a sample in the last. */
static bool add_sample(struct adding *adding, const struct pc_profile *profile,
                       struct pc_sample_row *sample)
{
    const struct pc_sum_key *key = pc_profile_row(profile, PC_SUMS, sample->fields[PC_SAMPLE_SUM]);
    uint64_t interval = adding->query->interval;
    uint64_t start = pc_sample_start(sample, key);
    uint64_t time = sample->fields[PC_SAMPLE_TIME];
    uint64_t last = (time > start ? time - 1 : time) / interval;
    bool is_added = true;
    for (uint64_t slice = start / interval; is_added && slice <= last; slice++) {
        struct pc_sample_row part;
        memcpy(part.fields, sample->fields, sizeof part.fields);
        memcpy(part.deltas, sample->deltas, profile->columns * sizeof *part.deltas);
        pc_sample_clip(&part, key, profile->columns, slice * interval, (slice + 1) * interval);
        pc_sample_figures(&part, profile->columns, adding->figures);
        adding->figures[PC_FIGURE_SAMPLES] = slice == last;
        adding->at.slice = (uint32_t)slice;
        is_added = add_stack(adding, key);
    }
    return is_added;
}

static bool add_samples(struct adding *adding, const struct pc_profile *profile)
{
    struct pc_samples_reader reader;
    struct pc_sample_row sample;
    bool are_added = true;
    pc_samples_read(&profile->samples, &reader);
    while (are_added && pc_samples_next(&reader, &sample))
        are_added = add_sample(adding, profile, &sample);
    return are_added;
}

bool pc_profile_rows(const struct pc_profile *profile, const struct pc_query *query,
                     struct pc_table *rows)
{
    size_t key_words = query->view_count > 2 ? (query->view_count + 1) / 2 : 1;
    *rows = PC_TABLE(key_words * sizeof(uint64_t),
                     sizeof(struct pc_row) + (2 * profile->columns * sizeof(double)));
    bool needs_lines = false;
    bool is_of_location = !query->has_callees;
    for (size_t i = 0; i < query->view_count; i++) {
        needs_lines |= query->views[i]->needs_lines;
        is_of_location &= query->views[i]->is_of_location;
    }
    size_t locations = (size_t)profile->tables[PC_LOCATIONS].count + 1;
    struct pc_line_of_frame *lines = needs_lines ? pc_find_lines(profile) : NULL;
    struct adding adding = {.query = query,
                            .rows = rows,
                            .at = {.profile = profile, .lines = lines},
                            .known = is_of_location ? calloc(locations, sizeof(uint32_t)) : NULL};
    bool are_added =
        (lines || !needs_lines) && (query->interval ? add_samples : add_sums)(&adding, profile);
    free(adding.known);
    free(lines);
    return are_added;
}
