#include "core/symbols/ranges.h"

#include <stdlib.h>
#include <string.h>

static bool reserve(struct pc_ranges *ranges, size_t name_size)
{
    if (ranges->count == ranges->capacity) {
        size_t capacity = 2 * ranges->capacity + 64;
        struct pc_range *items =
            capacity < UINT32_MAX ? reallocarray(ranges->items, capacity, sizeof *items) : NULL;
        if (!items)
            return false;
        ranges->items = items;
        ranges->capacity = capacity;
    }
    if (name_size > ranges->names_capacity - ranges->names_size) {
        size_t capacity = 2 * ranges->names_capacity + name_size;
        char *names = realloc(ranges->names, capacity);
        if (!names)
            return false;
        ranges->names = names;
        ranges->names_capacity = capacity;
    }
    return true;
}

void pc_ranges_add(struct pc_ranges *ranges, struct pc_range range, const char *name, size_t length)
{
    if (range.end <= range.start)
        return;
    if (!reserve(ranges, length + 1)) {
        ranges->incomplete = true;
        return;
    }
    range.name = ranges->names_size;
    memcpy(ranges->names + range.name, name, length);
    ranges->names[range.name + length] = '\0';
    ranges->names_size += length + 1;
    ranges->items[ranges->count++] = range;
}

static int by_start(const void *left, const void *right)
{
    const struct pc_range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

static bool is_sorted(const struct pc_ranges *ranges)
{
    for (size_t i = 1; i < ranges->count; i++)
        if (ranges->items[i - 1].start > ranges->items[i].start)
            return false;
    return true;
}

static void end_unsized(struct pc_ranges *ranges)
{
    uint64_t next = UINT64_MAX;
    for (size_t i = ranges->count; i-- > 0;) {
        struct pc_range *range = &ranges->items[i];
        if (i + 1 < ranges->count && range[1].start > range->start)
            next = range[1].start;
        if (range->unsized && next < range->end)
            range->end = next;
    }
}

static void link_overlaps(struct pc_ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++) {
        struct pc_range *range = &ranges->items[i];
        size_t outer = i;
        while (outer && ranges->items[outer - 1].end <= range->start)
            outer = ranges->items[outer - 1].outer;
        range->outer = (uint32_t)outer;
        range->reach = range->end;
        if (outer && ranges->items[outer - 1].reach > range->end)
            range->reach = ranges->items[outer - 1].reach;
    }
}

void pc_ranges_sort(struct pc_ranges *ranges)
{
    if (ranges->incomplete)
        pc_ranges_clear(ranges);
    if (!is_sorted(ranges))
        qsort(ranges->items, ranges->count, sizeof *ranges->items, by_start);
    end_unsized(ranges);
    link_overlaps(ranges);
}

const struct pc_range *pc_ranges_find(const struct pc_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct pc_range *best = NULL;
    for (size_t i = low; i && ranges->items[i - 1].reach > address;) {
        const struct pc_range *range = &ranges->items[i - 1];
        if (address < range->end && (!best || range->rank > best->rank))
            best = range;
        i = range->outer;
    }
    return best;
}

const char *pc_ranges_name(const struct pc_ranges *ranges, const struct pc_range *range)
{
    return ranges->names + range->name;
}

void pc_ranges_clear(struct pc_ranges *ranges)
{
    free(ranges->items);
    free(ranges->names);
    *ranges = (struct pc_ranges){0};
}

uint64_t pc_alias_rank(const char *name, size_t length, bool exported)
{
    size_t underscores = 0;
    while (underscores < length && underscores < 7 && name[underscores] == '_')
        underscores++;
    size_t brevity = length < 0xfff ? 0xfff - length : 0;
    return (uint64_t)exported << 15 | (7 - underscores) << 12 | brevity;
}
