#include "core/profile/calls.h"

#include "core/profile/views.h"

#include <stdlib.h>

/* Where a stack led, the last time that it was followed from a root. */
struct followed {
    uint32_t root, call;
};

struct building {
    const struct pc_profile *profile;
    struct pc_calls *tree;
    struct followed *followed;
    uint32_t *stacks, *frames; /* room to turn a chain of either around */
    struct pc_line_of_frame *lines;
    bool has_failed;
};

static uint32_t descend(struct building *building, uint32_t parent, struct pc_callee callee)
{
    struct pc_call call = {.callee = pc_table_intern(&building->tree->callees, &callee),
                           .parent = parent};
    uint32_t number = call.callee ? pc_table_intern(&building->tree->calls, &call) : 0;
    building->has_failed |= !number;
    return number;
}

static uint32_t descend_location(struct building *building, uint32_t call, uint32_t location)
{
    const struct pc_profile *profile = building->profile;
    size_t depth = 0;
    uint32_t frame = pc_innermost_frame(profile, location);
    if (building->tree->omits_inlined)
        frame = pc_outermost_frame(profile, frame);
    for (; frame; frame = pc_frame(profile, frame)->inlined_at)
        building->frames[depth++] = frame;
    while (depth-- > 0) {
        uint32_t function = pc_frame(profile, building->frames[depth])->function;
        call = descend(building, call, (struct pc_callee){PC_CALLEE_FUNCTION, function});
    }
    return call;
}

static uint32_t descend_stack(struct building *building, uint32_t root, uint32_t stack)
{
    size_t depth = 0;
    while (stack && !(building->followed[stack].call && building->followed[stack].root == root)) {
        building->stacks[depth++] = stack;
        const struct pc_stack_row *row = pc_profile_row(building->profile, PC_STACKS, stack);
        stack = row->callers;
    }
    uint32_t call = stack ? building->followed[stack].call : root;
    while (depth-- > 0) {
        stack = building->stacks[depth];
        const struct pc_stack_row *row = pc_profile_row(building->profile, PC_STACKS, stack);
        call = descend_location(building, call, row->location);
        building->followed[stack] = (struct followed){root, call};
    }
    return call;
}

static uint32_t origin_of(struct building *building, const struct pc_sum_key *sum)
{
    struct pc_position at = {.profile = building->profile, .lines = building->lines, .sum = sum};
    uint32_t frame = pc_view_named("origin")->key(&at);
    struct pc_callee callee = {PC_CALLEE_FUNCTION, pc_frame(building->profile, frame)->function};
    return pc_table_intern(&building->tree->callees, &callee);
}

static uint32_t add_sum(struct building *building, const struct pc_sum_row *sum)
{
    struct pc_calls *tree = building->tree;
    const struct pc_thread_row *thread =
        pc_profile_row(building->profile, PC_THREADS, sum->key.thread);
    uint32_t at = 0;
    if (tree->has_cases)
        at = descend(building, at, (struct pc_callee){PC_CALLEE_CASE, sum->key.case_number});
    if (tree->has_threads)
        at = descend(building, at, (struct pc_callee){PC_CALLEE_THREAD, thread->name});
    at = descend_stack(building, at, sum->key.stack.callers);
    at = descend_location(building, at, sum->key.stack.location);
    if (tree->has_states && sum->key.state)
        at = descend(building, at, (struct pc_callee){PC_CALLEE_STATE, sum->key.state});
    if (building->has_failed)
        return 0;
    struct pc_call *call = pc_table_item(&tree->calls, at);
    call->weight += pc_weight(building->profile, &sum->key, sum->figures, tree->trigger);
    call->samples += sum->figures[PC_FIGURE_SAMPLES];
    call->origin = tree->has_origins ? origin_of(building, &sum->key) : 0;
    return at;
}

bool pc_profile_calls(const struct pc_profile *profile, struct pc_calls *tree)
{
    tree->callees = PC_TABLE(sizeof(struct pc_callee), sizeof(struct pc_callee));
    tree->calls = PC_TABLE(offsetof(struct pc_call, weight), sizeof(struct pc_call));
    size_t stacks = (size_t)profile->tables[PC_STACKS].count + 1;
    struct building building = {
        .profile = profile,
        .tree = tree,
        .followed = calloc(stacks, sizeof *building.followed),
        .stacks = calloc(stacks, sizeof *building.stacks),
        .frames = calloc((size_t)profile->tables[PC_FRAMES].count + 1, sizeof *building.frames),
        .lines = tree->has_origins ? pc_find_lines(profile) : NULL,
    };
    uint32_t count = profile->tables[PC_SUMS].count;
    tree->call_of_sum = calloc((size_t)count + 1, sizeof *tree->call_of_sum);
    building.has_failed = !building.followed || !building.stacks || !building.frames ||
                          !tree->call_of_sum || (tree->has_origins && !building.lines);
    for (uint32_t number = 1; !building.has_failed && number <= count; number++) {
        const struct pc_sum_row *sum = pc_profile_row(profile, PC_SUMS, number);
        if (pc_is_of_trigger(&sum->key, tree->trigger))
            tree->call_of_sum[number] = add_sum(&building, sum);
    }
    free(building.followed);
    free(building.stacks);
    free(building.frames);
    free(building.lines);
    return !building.has_failed;
}

void pc_calls_free(struct pc_calls *tree)
{
    pc_table_free(&tree->callees);
    pc_table_free(&tree->calls);
    free(tree->call_of_sum);
    tree->call_of_sum = NULL;
}
