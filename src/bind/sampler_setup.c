/* What Lua calls to wire a sampler up. Descriptors are numbered from 1, as they were opened. */
#include "bind/integers.h"
#include "bind/sampler.h"
#include "bind/source.h"
#include "core/clock.h"
#include "core/symbols/unwind.h"
#include "older/system.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void ask_for_samples(lua_State *L, int role, struct perf_event_attr *attr)
{
    uint64_t frequency = (uint64_t)pc_integer_field(L, role, "frequency", 0);
    attr->freq = frequency != 0;
    attr->sample_period = frequency ? frequency : (uint64_t)pc_integer_field(L, role, "period", 0);
    attr->sample_stack_user = (uint32_t)pc_integer_field(L, role, "stack_bytes", 0);

    /* Asked for with a fixed period, it makes software events sample every occurrence, once. Some
     * tracepoints add thousands at a time, and would otherwise take a sample for each. */
    if (frequency || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (pc_boolean_field(L, role, "fields"))
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (pc_boolean_field(L, role, "arguments")) {
        attr->sample_type |= PERF_SAMPLE_REGS_INTR;
        attr->sample_regs_intr = PC_UNWIND_REGISTERS;
    }
    if (pc_boolean_field(L, role, "reads"))
        attr->sample_type |= PERF_SAMPLE_READ;
    if (pc_boolean_field(L, role, "stacks")) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        /* Recent kernels want privilege for the kernel's frames, even of a user-only event. */
        attr->exclude_callchain_kernel = attr->exclude_kernel;
        attr->exclude_callchain_user = pc_boolean_field(L, role, "kernel_stacks_only");
    }
    if (pc_boolean_field(L, role, "addresses"))
        attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    if (pc_boolean_field(L, role, "branches")) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    }
    if (attr->sample_stack_user || pc_boolean_field(L, role, "registers")) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = PC_UNWIND_REGISTERS;
    }
    if (attr->sample_stack_user) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->exclude_callchain_user = 1;
    }
}

static void take_role(lua_State *L, int role, struct perf_event_attr *attr)
{
    attr->disabled = pc_boolean_field(L, role, "disabled");
    attr->enable_on_exec = pc_boolean_field(L, role, "on_exec");
    attr->inherit = pc_boolean_field(L, role, "inherit");
    attr->read_format = pc_boolean_field(L, role, "counts_lost") ? PC_FORMAT_LOST : 0;
    attr->context_switch = pc_boolean_field(L, role, "switches");
    if (pc_boolean_field(L, role, "tracks")) {
        attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
        attr->mmap_data = pc_boolean_field(L, role, "tracks_data");
        if (pc_boolean_field(L, role, "build_ids"))
            pc_ask_for_build_ids(attr);
        attr->wakeup_watermark = (uint32_t)pc_integer_field(L, role, "wake_bytes", 0);
        attr->watermark = attr->wakeup_watermark != 0;
    }
    ask_for_samples(L, role, attr);
}

/* open(sampler, attr, role, { tid, cpu, cgroup }, leader or nil) returns the descriptor's number.
 */
static int l_open(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    struct perf_event_attr attr = pc_check_attr(L, 2);
    take_role(L, 3, &attr);
    const struct pc_descriptor *leader =
        lua_isnoneornil(L, 5) ? NULL : &sampler->descriptors[pc_check_descriptor(L, sampler, 5)];
    struct pc_target target = {.tid = (int)pc_integer_field(L, 4, "tid", 0),
                               .cpu = (int)pc_integer_field(L, 4, "cpu", -1),
                               .cgroup = -1,
                               .filter = pc_attr_text(L, 2, "filter")};
    lua_getfield(L, 4, "cgroup");
    const char *cgroup = lua_tostring(L, -1);
    if (cgroup)
        target.cgroup = open(cgroup, O_RDONLY | O_CLOEXEC);
    if (cgroup && target.cgroup < 0)
        return pc_push_refusal(L, errno);
    int error = pc_sampler_open(sampler, attr, target, leader);
    if (cgroup)
        close(target.cgroup);
    if (error)
        return pc_push_refusal(L, error);
    lua_pushinteger(L, (lua_Integer)sampler->descriptor_count);
    return 1;
}

/* keep(sampler, count or nil) closes any later descriptors, and returns how many are open. */
static int l_keep(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    pc_sampler_keep(sampler, (size_t)luaL_optinteger(L, 2, LUA_MAXINTEGER));
    lua_pushinteger(L, (lua_Integer)sampler->descriptor_count);
    return 1;
}

/* map(sampler, how many of the first descriptors, pages) */
static int l_map(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    size_t count = pc_check_descriptor(L, sampler, 2) + 1;
    return pc_push_outcome(L, pc_sampler_map(sampler, count, (size_t)luaL_checkinteger(L, 3)));
}

static int l_redirect(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    size_t from = pc_check_descriptor(L, sampler, 2);
    return pc_push_outcome(L,
                           pc_sampler_redirect(sampler, from, pc_check_descriptor(L, sampler, 3)));
}

/* switch_in(sampler, leader, the number of the job's thread that switches it or 0) */
static int l_switch_in(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    sampler->descriptors[pc_check_descriptor(L, sampler, 2)].switched_by =
        (int)luaL_checkinteger(L, 3);
    return 0;
}

/* switch_at_start(sampler, a machine-wide leader) */
static int l_switch_at_start(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    sampler->descriptors[pc_check_descriptor(L, sampler, 2)].is_machine_wide = true;
    return 0;
}

/* add_mapping(sampler, pid, path, { start, size, offset, major, minor, inode, executable }) */
static int l_add_mapping(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    struct pc_mapping_record mapping = {
        .pid = (uint32_t)luaL_checkinteger(L, 2),
        .path = luaL_checkstring(L, 3),
        .start = (uint64_t)pc_integer_field(L, 4, "start", 0),
        .size = (uint64_t)pc_integer_field(L, 4, "size", 0),
        .offset = (uint64_t)pc_integer_field(L, 4, "offset", 0),
        .major = (uint32_t)pc_integer_field(L, 4, "major", 0),
        .minor = (uint32_t)pc_integer_field(L, 4, "minor", 0),
        .inode = (uint64_t)pc_integer_field(L, 4, "inode", 0),
        .executable = pc_boolean_field(L, 4, "executable"),
        .time = pc_now(),
    };
    pc_collect(sampler->collector, &(struct pc_record){PERF_RECORD_MMAP2, .mapping = mapping});
    return 0;
}

/* add_thread(sampler, pid, tid, name) */
static int l_add_thread(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    struct pc_name_record name = {.pid = (uint32_t)luaL_checkinteger(L, 2),
                                  .tid = (uint32_t)luaL_checkinteger(L, 3),
                                  .name = luaL_checkstring(L, 4)};
    pc_collect(sampler->collector, &(struct pc_record){PERF_RECORD_COMM, .name = name});
    return 0;
}

/* add_field(sampler, region, the bytes of an element, { name, offset, bytes }) */
static int l_add_field(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    lua_Integer bytes = luaL_checkinteger(L, 3);
    luaL_argcheck(L, bytes > 0 && bytes <= INT32_MAX, 3, "not a size");
    lua_getfield(L, 4, "name");
    struct pc_data_field field = {.region = luaL_checkstring(L, 2),
                                  .name = luaL_checkstring(L, -1),
                                  .element_bytes = (uint32_t)bytes,
                                  .offset = (uint32_t)pc_integer_field(L, 4, "offset", 0),
                                  .bytes = (uint32_t)pc_integer_field(L, 4, "bytes", 0)};
    pc_need_memory(L, pc_data_add_field(&sampler->collector->data, &field));
    return 0;
}

/* add_region(sampler, name, address, bytes); it goes when the sampler closes. */
static int l_add_region(lua_State *L)
{
    const void *start = (const void *)luaL_checkinteger(L, 3); // NOLINT(performance-no-int-to-ptr)
    pc_region_declare(pc_check_unbegun_sampler(L), luaL_checkstring(L, 2), start,
                      (size_t)luaL_checkinteger(L, 4));
    return 0;
}

/* begin(sampler, threads, whether addresses are sampled, each column's trigger) */
static int l_begin(lua_State *L)
{
    struct pc_sampler *sampler = pc_check_unbegun_sampler(L);
    luaL_argcheck(L, sampler->rings, 1, "sampler has no rings");
    size_t threads = (size_t)luaL_checkinteger(L, 2);
    for (size_t column = 0; column < sampler->collector->options.columns; column++) {
        lua_geti(L, 4, (lua_Integer)column + 1);
        sampler->collector->owners[column] = (uint16_t)(luaL_checkinteger(L, -1) - 1);
        lua_pop(L, 1);
    }
    return pc_push_outcome(L, pc_sampler_begin(sampler, threads, lua_toboolean(L, 3)));
}

/* read(sampler, leader) returns { enabled, running, values, lost }. */
static int l_read(lua_State *L)
{
    const struct pc_sampler *sampler = pc_check_sampler(L, 1);
    struct pc_reading reading;
    int error =
        pc_sampler_read(&sampler->descriptors[pc_check_descriptor(L, sampler, 2)], &reading);
    if (error)
        return pc_push_refusal(L, error);
    lua_newtable(L);
    pc_set_integer(L, "enabled", (lua_Integer)reading.enabled);
    pc_set_integer(L, "running", (lua_Integer)reading.running);
    pc_set_words(L, "values", reading.values, reading.count);
    pc_set_words(L, "lost", reading.lost, reading.count);
    return 1;
}

static int l_own_time(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)pc_drain_cpu_time(pc_check_sampler(L, 1)->drain));
    return 1;
}

static int l_catch_up(lua_State *L)
{
    struct pc_drain *drain = pc_check_sampler(L, 1)->drain;
    pc_drain_borrow(drain, UINT64_MAX);
    pc_drain_return(drain);
    return 0;
}

static int l_id(lua_State *L)
{
    const struct pc_sampler *sampler = pc_check_sampler(L, 1);
    lua_pushinteger(L, (lua_Integer)sampler->descriptors[pc_check_descriptor(L, sampler, 2)].id);
    return 1;
}

void pc_bind_sampler_setup(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"open", l_open},
        {"keep", l_keep},
        {"map", l_map},
        {"redirect", l_redirect},
        {"switch_in", l_switch_in},
        {"switch_at_start", l_switch_at_start},
        {"add_mapping", l_add_mapping},
        {"add_thread", l_add_thread},
        {"add_field", l_add_field},
        {"add_region", l_add_region},
        {"begin", l_begin},
        {"read", l_read},
        {"own_time", l_own_time},
        {"catch_up", l_catch_up},
        {"id", l_id},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
