#include "core/profile/summary.h"

#include <stdlib.h>
#include <string.h>

struct seen_object {
    struct pc_object *object;
    uint64_t was_sampled;
};

static struct seen_object *see(struct pc_table *objects, struct pc_object *object)
{
    uint32_t number = pc_table_intern(objects, (const void *)&object);
    return number ? pc_table_item(objects, number) : NULL;
}

static bool find_sampled_objects(const struct pc_profile *profile, struct pc_table *objects)
{
    for (uint32_t number = 1; number <= profile->buckets.count; number++) {
        const struct pc_bucket *bucket = pc_table_item(&profile->buckets, number);
        const struct pc_place *place =
            pc_table_item(&profile->stacks.places, bucket->key.leaf.place);
        struct seen_object *seen = see(objects, place->object);
        if (!seen)
            return false;
        seen->was_sampled = true;
    }
    return true;
}

static uint32_t frame_for(struct pc_summary *summary, const struct pc_place *place, bool with_line)
{
    struct pc_table *texts = &summary->texts;
    struct pc_frame frame = {0};
    struct pc_line line;
    if (!place->object) {
        frame.name = frame.object = pc_texts_intern(texts, "[unknown]");
    } else {
        const char *path = pc_object_path(place->object);
        bool is_file = path[0] == '/' && path[1] != '/';
        frame.object = pc_texts_intern(texts, is_file ? path : pc_object_name(place->object));
        frame.name = pc_texts_intern(texts, pc_object_function(place->object, place->offset).name);
    }
    if (place->object && with_line && pc_object_line(place->object, place->offset, &line)) {
        frame.file = pc_texts_intern(texts, line.file);
        frame.line = (uint32_t)line.number;
        if (!frame.file)
            return 0;
    }
    return frame.name && frame.object ? pc_table_intern(&summary->frames, &frame) : 0;
}

/* Reading an object's lines is costly, so one that only calls others goes without. */
static bool name_places(struct pc_summary *summary, const struct pc_profile *profile,
                        struct pc_table *objects)
{
    const struct pc_table *places = &profile->stacks.places;
    for (uint32_t number = 1; number <= places->count; number++) {
        const struct pc_place *place = pc_table_item(places, number);
        const struct seen_object *seen = see(objects, place->object);
        summary->frame_of_place[number] = seen ? frame_for(summary, place, seen->was_sampled) : 0;
        if (!summary->frame_of_place[number])
            return false;
    }
    for (uint32_t number = 1; number <= objects->count; number++) {
        const struct seen_object *seen = pc_table_item(objects, number);
        const char *note = seen->object ? pc_object_note(seen->object) : NULL;
        if (note && !pc_texts_intern(&summary->notes, note))
            return false;
    }
    return !profile->stacks.has_32_bit_code ||
           pc_texts_intern(&summary->notes, "DWARF stacks of 32-bit code have no callers; build it "
                                            "with frame pointers and use --call-graph fp");
}

static struct pc_node renumbered(const struct pc_summary *summary, const uint32_t *joined,
                                 const struct pc_node *node)
{
    return (struct pc_node){joined[node->caller], summary->frame_of_place[node->place]};
}

/* A node is numbered after its caller, so one pass is enough. */
static bool join_nodes(struct pc_summary *summary, const struct pc_table *nodes, uint32_t *joined)
{
    for (uint32_t number = 1; number <= nodes->count; number++) {
        struct pc_node node = renumbered(summary, joined, pc_table_item(nodes, number));
        joined[number] = pc_table_intern(&summary->nodes, &node);
        if (!joined[number])
            return false;
    }
    return true;
}

static uint32_t join_bucket(struct pc_summary *summary, const struct pc_profile *profile,
                            const struct pc_bucket *bucket, const uint32_t *joined)
{
    const struct pc_thread *thread = pc_table_item(&profile->spaces.threads, bucket->key.thread);
    const char *region = pc_text(&profile->texts, bucket->key.data.region);
    struct pc_bucket_key key = bucket->key;
    key.leaf = renumbered(summary, joined, &key.leaf);
    key.thread = pc_table_intern(&summary->threads, &thread->serial);
    key.data.region = region ? pc_texts_intern(&summary->texts, region) : 0;
    uint32_t number = pc_table_intern(&summary->stacks, &key);
    if (!number || !key.thread || (region && !key.data.region))
        return 0;
    *(struct pc_thread *)pc_table_item(&summary->threads, key.thread) = *thread;
    struct pc_bucket *stack = pc_table_item(&summary->stacks, number);
    for (size_t i = 0; i < PC_SUM_COLUMNS + summary->columns; i++)
        stack->sums[i] += bucket->sums[i];
    return number;
}

static bool join_stacks(struct pc_summary *summary, const struct pc_profile *profile)
{
    uint32_t *joined = calloc(profile->stacks.nodes.count + 1, sizeof *joined);
    bool succeeded = joined && join_nodes(summary, &profile->stacks.nodes, joined);
    for (uint32_t number = 1; succeeded && number <= profile->buckets.count; number++) {
        const struct pc_bucket *bucket = pc_table_item(&profile->buckets, number);
        summary->stack_of_bucket[number] = join_bucket(summary, profile, bucket, joined);
        succeeded = summary->stack_of_bucket[number] != 0;
    }
    free(joined);
    return succeeded;
}

static bool copy_timeline(struct pc_timeline *copy, const struct pc_timeline *timeline)
{
    *copy = *timeline;
    if (!pc_timeline_allocate(copy))
        return false;
    memcpy(copy->words, timeline->words, copy->most * copy->words_each * sizeof *copy->words);
    return true;
}

struct pc_summary *pc_summary_new(struct pc_profile *profile)
{
    struct pc_summary *summary = profile->out_of_memory ? NULL : malloc(sizeof *summary);
    if (!summary)
        return NULL;
    *summary = (struct pc_summary){
        .columns = profile->options.columns,
        .counts = profile->counts,
        .truncated = profile->stacks.truncated,
        .too_deep = profile->stacks.too_deep,
        .most_frames = profile->stacks.most_frames,
        .texts = pc_texts(),
        .notes = pc_texts(),
        .frames = PC_TABLE(sizeof(struct pc_frame), sizeof(struct pc_frame)),
        .nodes = PC_TABLE(sizeof(struct pc_node), sizeof(struct pc_node)),
        .threads = PC_TABLE(sizeof(uint64_t), sizeof(struct pc_thread)),
        .stacks = PC_TABLE(profile->buckets.key_size, profile->buckets.item_size),
        .store = pc_store_share(profile->store),
        .stored = pc_store_count(profile->store),
        .allowance = pc_store_allowance(profile->store),
        .frame_of_place = calloc(profile->stacks.places.count + 1, sizeof(uint32_t)),
        .stack_of_bucket = calloc(profile->buckets.count + 1, sizeof(uint32_t)),
    };
    struct pc_table objects = PC_TABLE(sizeof(struct pc_object *), sizeof(struct seen_object));
    bool succeeded = summary->frame_of_place && summary->stack_of_bucket &&
                     copy_timeline(&summary->timeline, &profile->timeline) &&
                     find_sampled_objects(profile, &objects) &&
                     name_places(summary, profile, &objects) && join_stacks(summary, profile);
    pc_table_free(&objects);
    if (!succeeded) {
        pc_summary_free(summary);
        return NULL;
    }
    return summary;
}

void pc_summary_free(struct pc_summary *summary)
{
    if (!summary)
        return;
    pc_texts_free(&summary->texts);
    pc_texts_free(&summary->notes);
    pc_table_free(&summary->frames);
    pc_table_free(&summary->nodes);
    pc_table_free(&summary->threads);
    pc_table_free(&summary->stacks);
    free(summary->timeline.words);
    pc_store_release(summary->store);
    free(summary->frame_of_place);
    free(summary->stack_of_bucket);
    free(summary);
}
