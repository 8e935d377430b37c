#include "core/collector/walk.h"

#include "core/symbols/unwind.h"

enum { MOST_FRAMES = 512 };

/* The sampled place, then its callers. */
struct walk {
    const struct pc_walker *walker;
    const struct pc_space *space;
    const struct pc_mapping *recent;
    size_t depth;
    bool is_own_process, has_reached_runner;
    struct pc_place places[MOST_FRAMES];
};

void pc_walker_init(struct pc_walker *walker, const struct pc_walk_options *options,
                    struct pc_object *kernel, struct pc_table *stacks)
{
    size_t longest = options->longest_chain;
    bool is_bound_by_kernel = !options->unwind && longest > 0 && longest < MOST_FRAMES;
    *walker = (struct pc_walker){
        .options = *options,
        .places = PC_TABLE(sizeof(struct pc_place), sizeof(struct pc_place)),
        .stacks = stacks,
        .kernel = kernel,
        .most_frames = is_bound_by_kernel ? longest : MOST_FRAMES,
    };
}

void pc_walker_free(struct pc_walker *walker)
{
    pc_table_free(&walker->places);
}

static void begin(struct walk *walk, const struct pc_walker *walker, const struct pc_space *space)
{
    walk->walker = walker;
    walk->space = space;
    walk->recent = NULL;
    walk->depth = 0;
    walk->is_own_process = false;
    walk->has_reached_runner = false;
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

static bool is_in_kernel(const struct walk *walk, uint64_t address)
{
    uint64_t start = walk->walker->options.kernel_start;
    return start ? address >= start : address >> 63;
}

/* The address decides between user and kernel, not the mode: skid can carry one into the other. */
static struct pc_place place_of(struct walk *walk, uint64_t address)
{
    struct pc_place place = {0};
    if (is_in_kernel(walk, address))
        return (struct pc_place){walk->walker->kernel, address};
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

static bool reaches_runner(struct walk *walk, uint64_t address)
{
    const struct pc_walk_options *options = &walk->walker->options;
    walk->has_reached_runner |=
        walk->is_own_process && address >= options->runner_start && address < options->runner_end;
    return walk->has_reached_runner;
}

/* Adds one mode's addresses: where it was interrupted, then return addresses. Code without frame
 * pointers yields rubbish, so the first address that is not code ends the run. */
static void add_run(struct walk *walk, const uint64_t *addresses, size_t count, bool has_leaf)
{
    for (size_t i = 0; i < count && walk->depth < MOST_FRAMES; i++) {
        uint64_t address = addresses[i] - (i > 0);
        if (reaches_runner(walk, address))
            return;
        if (i == 0 && has_leaf)
            continue;
        struct pc_place place = place_of(walk, address);
        if (!place.object || is_in_kernel(walk, address) != is_in_kernel(walk, addresses[0]))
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

static struct pc_stack_row intern_walk(struct pc_walker *walker, const struct walk *walk)
{
    struct pc_stack_row stack = {0};
    for (size_t i = walk->depth; i-- > 0;) {
        if (walk->places[i].object)
            pc_object_sampled(walk->places[i].object);
        stack.location = pc_table_intern(&walker->places, &walk->places[i]);
        if (i == 0 || !stack.location)
            break;
        stack.callers = pc_table_intern(walker->stacks, &stack);
        if (!stack.callers)
            return (struct pc_stack_row){0};
    }
    return stack;
}

uint32_t pc_walker_place(struct pc_walker *walker, const struct pc_space *space, uint64_t address)
{
    struct walk walk;
    begin(&walk, walker, space);
    struct pc_place place = place_of(&walk, address);
    return pc_table_intern(&walker->places, &place);
}

struct pc_stack_row pc_walk(struct pc_walker *walker, const struct pc_space *space,
                            const struct pc_sample *sample, bool with_callers)
{
    struct walk walk;
    bool unwinds =
        walker->options.unwind ? sample->registers != NULL : sample->is_of_a_found_thread;
    begin(&walk, walker, space);
    walk.is_own_process = sample->pid == walker->options.own_pid;
    add_leaf(&walk, sample);
    if (with_callers)
        add_chain(&walk, sample);
    bool is_cut = with_callers && unwinds && add_unwound(&walk, sample);
    walker->has_32_bit_code |= unwinds && sample->register_abi == PERF_SAMPLE_REGS_ABI_32;
    if (sample->chain && walk.depth >= walker->most_frames)
        walker->too_deep++;
    else
        walker->truncated += is_cut && !walk.has_reached_runner;
    return intern_walk(walker, &walk);
}

struct pc_stack_row pc_walker_copy(struct pc_walker *walker, const struct pc_table *places,
                                   const struct pc_table *stacks, struct pc_stack_row stack)
{
    struct walk walk;
    begin(&walk, walker, NULL);
    for (const struct pc_stack_row *row = &stack; row;
         row = row->callers ? pc_table_item(stacks, row->callers) : NULL)
        walk.places[walk.depth++] = *(const struct pc_place *)pc_table_item(places, row->location);
    return intern_walk(walker, &walk);
}
