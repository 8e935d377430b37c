/* A sampler's summary: its aggregates as tables, and its raw samples one at a time. */
#include "bind/sampler.h"

#define SUMMARY "pcrun.summary"

void pc_set_words(lua_State *L, const char *key, const uint64_t *words, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)words[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_word(lua_State *L, const char *key, uint64_t word)
{
    pc_set_integer(L, key, (lua_Integer)word);
}

static void set_unless_zero(lua_State *L, const char *key, uint64_t word)
{
    if (word)
        set_word(L, key, word);
}

static const struct pc_summary *check_summary(lua_State *L, int index)
{
    struct pc_summary *const *slot = (struct pc_summary **)luaL_checkudata(L, index, SUMMARY);
    luaL_argcheck(L, *slot, index, "summary is closed");
    return *slot;
}

static int l_summary_close(lua_State *L)
{
    struct pc_summary **slot = (struct pc_summary **)luaL_checkudata(L, 1, SUMMARY);
    pc_summary_free(*slot);
    *slot = NULL;
    return 0;
}

typedef void push_item(lua_State *L, const struct pc_summary *summary, uint32_t number);

static void set_items(lua_State *L, const char *key, const struct pc_summary *summary,
                      uint32_t count, push_item *push)
{
    lua_createtable(L, (int)count, 0);
    for (uint32_t number = 1; number <= count; number++) {
        push(L, summary, number);
        lua_rawseti(L, -2, number);
    }
    lua_setfield(L, -2, key);
}

static void push_note(lua_State *L, const struct pc_summary *summary, uint32_t number)
{
    lua_pushstring(L, pc_text(&summary->notes, number));
}

static void push_frame(lua_State *L, const struct pc_summary *summary, uint32_t number)
{
    const struct pc_frame *frame = pc_table_item(&summary->frames, number);
    lua_createtable(L, 0, frame->file ? 4 : 2);
    pc_set_string(L, "name", pc_text(&summary->texts, frame->name));
    pc_set_string(L, "object", pc_text(&summary->texts, frame->object));
    if (frame->file) {
        pc_set_string(L, "file", pc_text(&summary->texts, frame->file));
        set_word(L, "line", frame->line);
    }
}

static void push_thread(lua_State *L, const struct pc_summary *summary, uint32_t number)
{
    const struct pc_thread *thread = pc_table_item(&summary->threads, number);
    lua_createtable(L, 0, 3);
    pc_set_integer(L, "pid", (int32_t)thread->pid);
    pc_set_integer(L, "tid", (int32_t)thread->tid);
    pc_set_string(L, "name", thread->name[0] ? thread->name : "[unknown]");
}

static void set_sums(lua_State *L, const struct pc_summary *summary, const uint64_t *sums)
{
    set_word(L, "samples", sums[PC_SUM_SAMPLES]);
    set_word(L, "weight", sums[PC_SUM_WEIGHT]);
    set_unless_zero(L, "latency", sums[PC_SUM_LATENCY]);
    pc_set_words(L, "counts", sums + PC_SUM_COLUMNS, summary->columns);
}

static const struct pc_node *caller_of(const struct pc_summary *summary, const struct pc_node *node)
{
    return node->caller ? pc_table_item(&summary->nodes, node->caller) : NULL;
}

static void push_stack(lua_State *L, const struct pc_summary *summary, uint32_t number)
{
    const struct pc_bucket *stack = pc_table_item(&summary->stacks, number);
    lua_createtable(L, 0, 8);
    set_word(L, "trigger", stack->key.trigger + 1);
    set_word(L, "thread", stack->key.thread);
    set_sums(L, summary, stack->sums);
    if (stack->key.data.region)
        pc_set_string(L, "region", pc_text(&summary->texts, stack->key.data.region));
    if (stack->key.data.offset)
        set_word(L, "offset", stack->key.data.offset - 1);
    if (stack->key.source)
        pc_set_string(L, "source", pc_data_source_name(stack->key.source));

    int depth = 0;
    for (const struct pc_node *node = &stack->key.leaf; node; node = caller_of(summary, node))
        depth++;
    lua_createtable(L, depth, 0);
    depth = 0;
    for (const struct pc_node *node = &stack->key.leaf; node; node = caller_of(summary, node)) {
        lua_pushinteger(L, node->place);
        lua_rawseti(L, -2, ++depth);
    }
    lua_setfield(L, -2, "frames");
}

static void push_slice(lua_State *L, const struct pc_summary *summary, uint32_t number)
{
    lua_createtable(L, 0, 4);
    set_sums(L, summary, summary->timeline.words + ((number - 1) * summary->timeline.words_each));
}

static void set_counts(lua_State *L, const struct pc_summary *summary)
{
    set_word(L, "count", summary->counts.samples);
    set_word(L, "stored", summary->stored);
    set_word(L, "memory_left", summary->allowance);
    set_word(L, "lost_records", summary->counts.lost_records);
    set_word(L, "lost_in_hardware", summary->counts.lost_in_hardware);
    set_word(L, "throttled", summary->counts.throttled);
    set_word(L, "malformed", summary->counts.malformed);
    set_word(L, "without_callers", summary->counts.without_callers);
    set_word(L, "truncated", summary->truncated);
    set_word(L, "too_deep", summary->too_deep);
    set_word(L, "most_frames", summary->most_frames);
}

/* summarise(sampler) returns the aggregates, and the summary that holds the raw samples. */
static int l_summarise(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_sampler(L, 1);
    struct pc_summary **slot = (struct pc_summary **)pc_new_object(L, SUMMARY, sizeof(void *), 0);
    const struct pc_summary *summary = *slot = pc_sampler_summarise(sampler);
    if (!summary)
        pc_raise(L, "there is not enough memory for this profile");
    uint64_t slices = (sampler->markers.measured / summary->timeline.length) + 1;
    lua_newtable(L);
    set_counts(L, summary);
    lua_pushboolean(L, pc_sampler_was_full(sampler));
    lua_setfield(L, -2, "was_full");
    set_word(L, "lost_markers", sampler->markers.lost);
    set_word(L, "refused_regions", pc_regions_refused());
    set_word(L, "slice_length", summary->timeline.length);
    set_items(L, "notes", summary, summary->notes.count, push_note);
    set_items(L, "frames", summary, summary->frames.count, push_frame);
    set_items(L, "threads", summary, summary->threads.count, push_thread);
    set_items(L, "stacks", summary, summary->stacks.count, push_stack);
    set_items(L, "slices", summary, (uint32_t)slices, push_slice);
    lua_insert(L, -2);
    return 2;
}

static void push_branch(lua_State *L, const struct pc_summary *summary,
                        const struct pc_branch *branch)
{
    lua_createtable(L, 0, 6);
    set_word(L, "from", branch->from);
    set_word(L, "to", branch->to);
    const struct pc_frame *from =
        pc_table_item(&summary->frames, summary->frame_of_place[branch->from_place]);
    const struct pc_frame *to =
        pc_table_item(&summary->frames, summary->frame_of_place[branch->to_place]);
    pc_set_string(L, "from_symbol", pc_text(&summary->texts, from->name));
    pc_set_string(L, "to_symbol", pc_text(&summary->texts, to->name));
    set_unless_zero(L, "cycles", branch->cycles);
    if (branch->mispredicted || branch->predicted) {
        lua_pushboolean(L, (int)branch->mispredicted);
        lua_setfield(L, -2, "mispredicted");
    }
}

struct iteration {
    struct pc_store_reader reader;
    uint64_t left;
};

/* Returns a sample, its stack's number, the time since its trigger's last, and its deltas. */
static int l_next_sample(lua_State *L)
{
    const struct pc_summary *summary = check_summary(L, lua_upvalueindex(1));
    struct iteration *iteration = lua_touserdata(L, lua_upvalueindex(2));
    if (iteration->left == 0)
        return 0;
    iteration->left--;
    struct pc_stored_sample sample;
    pc_store_read(&iteration->reader, &sample);

    lua_createtable(L, 0, 16);
    set_word(L, "time", sample.time);
    set_word(L, "cpu", sample.cpu);
    set_word(L, "ip", sample.ip);
    set_word(L, "period", sample.period);
    set_unless_zero(L, "address", sample.address);
    set_unless_zero(L, "latency", sample.latency);
    if (sample.register_count)
        pc_set_words(L, "registers", sample.registers, sample.register_count);
    if (sample.branch_count) {
        lua_createtable(L, (int)sample.branch_count, 0);
        for (size_t i = 0; i < sample.branch_count; i++) {
            push_branch(L, summary, &sample.branches[i]);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        lua_setfield(L, -2, "branches");
    }
    lua_pushinteger(L, summary->stack_of_bucket[sample.bucket]);
    lua_pushinteger(L, (lua_Integer)sample.interval);
    luaL_checkstack(L, (int)sample.delta_count, NULL);
    for (size_t i = 0; i < sample.delta_count; i++)
        lua_pushinteger(L, (lua_Integer)sample.deltas[i]);
    return 3 + (int)sample.delta_count;
}

static int l_summary_samples(lua_State *L)
{
    const struct pc_summary *summary = check_summary(L, 1);
    lua_settop(L, 1);
    struct iteration *iteration = lua_newuserdatauv(L, sizeof *iteration, 0);
    *iteration = (struct iteration){{.store = summary->store}, summary->stored};
    lua_pushcclosure(L, l_next_sample, 2);
    return 1;
}

void pc_bind_sampler_summary(lua_State *L)
{
    static const luaL_Reg methods[] = {{"samples", l_summary_samples}, {NULL, NULL}};
    pc_define_type(L, SUMMARY, methods, l_summary_close);
    lua_pushcfunction(L, l_summarise);
    lua_setfield(L, -2, "summarise");
}
