/* What perf_event_open refuses, and with which errno. Comments name Linux 6.12's functions. */
#include "model.h"

#include <errno.h>

enum {
    CODE = 0xffff,
    SLOTS = 0x400,
    FIRST_SHARE_CODE = 0x8000,
    MEM_LOADS = 0x1cd,
    MEM_LOADS_AUX = 0x8203,
    ANY_THREAD = 1 << 21,
    IBS_BY_OPS = 1 << 19,
};

static bool samples(const struct event *event)
{
    return event->attr.sample_period != 0;
}

static bool is_generic(const struct event *event)
{
    return event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_HW_CACHE;
}

static bool excludes(const struct perf_event_attr *attr)
{
    return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
           attr->exclude_host || attr->exclude_guest;
}

/* x86_setup_perfctr */
static int translate(struct event *event)
{
    if (!is_generic(event))
        return 0;
    for (const struct generic *row = model_machine()->generics; row->pmu; row++) {
        if (row->pmu == event->pmu->type && row->type == event->attr.type &&
            row->config == (uint32_t)event->attr.config) {
            event->code = row->code;
            event->extra = row->extra;
            return row->code == UINT64_MAX ? EINVAL : 0;
        }
    }
    return ENOENT;
}

/* intel_pmu_hw_config */
static int check_intel(const struct event *event, const struct events *group)
{
    uint64_t code = event->code & CODE;
    if (is_generic(event))
        return 0;
    bool is_share = (code & ~UINT64_C(0x700)) == FIRST_SHARE_CODE;
    if (event->pmu->has_shares && (is_share || code == SLOTS)) {
        if (event->attr.config1 || event->attr.config2 || event->code != code)
            return EINVAL;
        const struct event *leader = event->leader;
        if (is_share && (samples(event) || samples(leader) || !leader->pmu ||
                         (leader->attr.config & CODE) != SLOTS))
            return EINVAL;
    }
    if (event->pmu->needs_aux && code == MEM_LOADS &&
        event->attr.sample_type & PERF_SAMPLE_DATA_SRC) {
        bool has_aux = false;
        for (size_t i = 0; i < group->count; i++)
            has_aux |= (group->at[i]->code & CODE) == MEM_LOADS_AUX;
        if (!has_aux)
            return ENODATA;
    }
    return event->code & ANY_THREAD && model_machine()->is.is_unprivileged ? EACCES : 0;
}

/* perf_ibs_init, and the PMU's lack of filters. */
static int check_ibs(const struct event *event, const struct events *group)
{
    if (event->code & ~(uint64_t)IBS_BY_OPS)
        return EINVAL;
    if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
        return EOPNOTSUPP;
    return group->count > 0 || !samples(event) || excludes(&event->attr) ? EINVAL : 0;
}

/* forward_event_to_ibs */
static int forward_to_ibs(struct event *event, const struct events *group)
{
    if (event->attr.precise_ip > 2)
        return EOPNOTSUPP;
    bool is_raw = event->attr.type == PERF_TYPE_RAW;
    bool is_cycles =
        is_raw ? event->code == 0x76 : event->attr.type == PERF_TYPE_HARDWARE && event->code == 0;
    if (!is_cycles && !(is_raw && event->code == 0xc1))
        return ENOENT;
    event->code = is_cycles ? 0 : IBS_BY_OPS;
    for (event->pmu = model_machine()->pmus; event->pmu->kind != IBS;)
        event->pmu++;
    return check_ibs(event, group);
}

/* x86_pmu_event_init. The group is tried on empty counters, without the watchdog. */
static int check_core(struct event *event, struct events *group)
{
    const struct pmu *pmu = event->pmu;
    if (pmu->cpu != UINT64_MAX && event->cpu >= 0 && (uint64_t)event->cpu != pmu->cpu)
        return ENOENT;
    if (event->attr.precise_ip && pmu->kind == AMD)
        return forward_to_ibs(event, group);
    if (event->attr.precise_ip && !samples(event))
        return EINVAL;
    int error = translate(event);
    if (!error && pmu->kind == INTEL)
        error = check_intel(event, group);
    if (error)
        return error;
    group->at[group->count++] = event;
    return model_fits(group) ? 0 : EINVAL;
}

static int check_device(struct event *event, struct events *group)
{
    bool needs_cpu = event->pmu->kind == UNCORE;
    if (samples(event) || excludes(&event->attr) || (needs_cpu && event->pid != -1))
        return EINVAL;
    group->at[group->count++] = event;
    return model_fits(group) ? 0 : EINVAL;
}

int model_admit(struct event *event, const struct events *all)
{
    static struct events group;
    const struct perf_event_attr *attr = &event->attr;
    if (model_machine()->is.is_unprivileged && (!attr->exclude_kernel || event->pid == -1))
        return EACCES;
    uint64_t type = is_generic(event) ? attr->config >> 32 : attr->type;
    event->pmu = model_pmu(type ? type : PERF_TYPE_RAW);
    if (!event->pmu || (is_generic(event) && event->pmu->kind > AMD))
        return ENOENT;
    event->code = is_generic(event) ? (uint32_t)attr->config : attr->config;
    event->extra = attr->config1;

    group.count = 0;
    model_add_group(&group, event->leader, all);
    const struct pmu *others = group.count > 0 ? group.at[0]->pmu : NULL;
    int error = event->pmu->kind <= AMD   ? check_core(event, &group)
                : event->pmu->kind == IBS ? check_ibs(event, &group)
                                          : check_device(event, &group);
    return !error && others && others != event->pmu ? EINVAL : error;
}
