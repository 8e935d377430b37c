#include "core/profile/stacks.h"

#include "core/symbols/unwind.h"

enum { MOST_FRAMES = 512 };

/* The sampled place, then its callers. */
struct walk {
    const struct pc_stacks *stacks;
    const struct pc_space *space;
    const struct pc_mapping *recent;
    size_t depth;
    struct pc_place places[MOST_FRAMES];
};

void pc_stacks_init(struct pc_stacks *stacks, struct pc_object *kernel, bool unwind,
                    size_t longest_chain)
{
    bool is_bound_by_kernel = !unwind && longest_chain > 0 && longest_chain < MOST_FRAMES;
    *stacks = (struct pc_stacks){
        .places = PC_TABLE(sizeof(struct pc_place), sizeof(struct pc_place)),
        .nodes = PC_TABLE(sizeof(struct pc_node), sizeof(struct pc_node)),
        .kernel = kernel,
        .unwind = unwind,
        .most_frames = is_bound_by_kernel ? longest_chain : MOST_FRAMES,
    };
}

void pc_stacks_free(struct pc_stacks *stacks)
{
    pc_table_free(&stacks->places);
    pc_table_free(&stacks->nodes);
}

static void begin(struct walk *walk, const struct pc_stacks *stacks, const struct pc_space *space)
{
    walk->stacks = stacks;
    walk->space = space;
    walk->recent = NULL;
    walk->depth = 0;
}

static struct pc_object *locate(void *context, uint64_t address, uint64_t *offset)
{
    struct walk *walk = context;
    const struct pc_mapping *mapping = walk->recent;
    if (!mapping || address < mapping->start || address >= mapping->end)
        mapping = walk->recent = pc_space_mapping(walk->space, address);
    if (!mapping || !mapping->object)
        return NULL;
    *offset = pc_object_offset(mapping->object, address, mapping->start, mapping->offset);
    return mapping->object;
}

/* The address decides between user and kernel, not the mode: skid can carry one into the other. */
static struct pc_place place_of(struct walk *walk, uint64_t address)
{
    struct pc_place place = {0};
    if (address >> 63)
        return (struct pc_place){walk->stacks->kernel, address};
    place.object = locate(walk, address, &place.offset);
    return place;
}

static bool is_ours(const struct pc_sample *sample)
{
    return sample->mode == PERF_RECORD_MISC_USER || sample->mode == PERF_RECORD_MISC_KERNEL;
}

static void add_leaf(struct walk *walk, const struct pc_sample *sample)
{
    walk->places[walk->depth++] =
        is_ours(sample) ? place_of(walk, sample->ip) : (struct pc_place){0};
}

/* Adds one mode's addresses: where it was interrupted, then return addresses. Code without frame
 * pointers yields rubbish, so the first address that is not code ends the run. */
static void add_run(struct walk *walk, const uint64_t *addresses, size_t count, bool has_leaf)
{
    for (size_t i = has_leaf; i < count && walk->depth < MOST_FRAMES; i++) {
        uint64_t address = addresses[i] - (i > 0);
        struct pc_place place = place_of(walk, address);
        if (!place.object || (address ^ addresses[0]) >> 63)
            return;
        walk->places[walk->depth++] = place;
    }
}

static void add_chain(struct walk *walk, const struct pc_sample *sample)
{
    uint64_t leaf_context =
        sample->mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
    for (size_t start = 0, end = 1; start < sample->chain_length; start = end++) {
        while (end < sample->chain_length && sample->chain[end] < (uint64_t)PERF_CONTEXT_MAX)
            end++;
        uint64_t context = sample->chain[start];
        if (context == (uint64_t)PERF_CONTEXT_USER || context == (uint64_t)PERF_CONTEXT_KERNEL)
            add_run(walk, sample->chain + start + 1, end - start - 1, context == leaf_context);
    }
}

/* Returns whether the stack was cut short. */
static bool add_unwound(struct walk *walk, const struct pc_sample *sample)
{
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    struct pc_unwind_input input = {.registers = sample->registers,
                                    .stack = sample->stack,
                                    .stack_size = sample->stack_size,
                                    .locate = locate,
                                    .context = walk};
    uint64_t addresses[MOST_FRAMES];
    bool truncated = false;
    size_t count = pc_unwind(&input, addresses, MOST_FRAMES, &truncated);
    add_run(walk, addresses, count, sample->mode == PERF_RECORD_MISC_USER);
    return truncated;
}

static struct pc_node intern_walk(struct pc_stacks *stacks, const struct walk *walk)
{
    struct pc_node node = {0};
    for (size_t i = walk->depth; i-- > 0;) {
        node.place = pc_table_intern(&stacks->places, &walk->places[i]);
        if (i == 0 || !node.place)
            break;
        node.caller = pc_table_intern(&stacks->nodes, &node);
        if (!node.caller)
            return (struct pc_node){0};
    }
    return node;
}

uint32_t pc_stacks_place(struct pc_stacks *stacks, const struct pc_space *space, uint64_t address)
{
    struct walk walk;
    begin(&walk, stacks, space);
    struct pc_place place = place_of(&walk, address);
    return pc_table_intern(&stacks->places, &place);
}

struct pc_node pc_stacks_add(struct pc_stacks *stacks, const struct pc_space *space,
                             const struct pc_sample *sample, bool with_callers)
{
    struct walk walk;
    begin(&walk, stacks, space);
    add_leaf(&walk, sample);
    if (with_callers)
        add_chain(&walk, sample);
    bool is_cut = with_callers && stacks->unwind && add_unwound(&walk, sample);
    stacks->has_32_bit_code |= stacks->unwind && sample->register_abi == PERF_SAMPLE_REGS_ABI_32;
    if (sample->chain && walk.depth >= stacks->most_frames)
        stacks->too_deep++;
    else
        stacks->truncated += is_cut;
    return intern_walk(stacks, &walk);
}
