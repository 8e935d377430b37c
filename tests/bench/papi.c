/* PAPI's start and stop on three software events, as a peer for group_bench.lua. */
#include <dlfcn.h>
#include <papi.h>
#include <pcrun/workload.h>
#include <perfmon/pfmlib.h>

static int set = PAPI_NULL;

typedef pfm_err_t pmu_describer(pfm_pmu_t, pfm_pmu_info_t *);

static int knows_this_cpu(pmu_describer *describe)
{
    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        if (describe(pmu, &info) == PFM_SUCCESS && info.is_present &&
            info.type == PFM_PMU_TYPE_CORE)
            return 1;
    }
    return 0;
}

/* PAPI refuses even software events unless libpfm4 has exactly one core PMU, so on a CPU that it
 * does not know the software PMU is shown as one. */
pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    pmu_describer *real = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    pfm_err_t status = real(pmu, output);
    if (status == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT && !knows_this_cpu(real))
        output->type = PFM_PMU_TYPE_CORE;
    return status;
}

/* Returns 0, or PAPI's error. */
int open_set(void)
{
    static const char *const EVENTS[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                         "perf::CONTEXT-SWITCHES"};
    int status = PAPI_library_init(PAPI_VER_CURRENT);
    if (status == PAPI_VER_CURRENT)
        status = PAPI_create_eventset(&set);
    for (int i = 0; i < 3 && status == PAPI_OK; i++)
        status = PAPI_add_named_event(set, EVENTS[i]);
    return status;
}

/* The task-clock that an empty region reads, or -1. */
long long empty_region(void)
{
    long long values[3];
    return PAPI_start(set) == PAPI_OK && PAPI_stop(set, values) == PAPI_OK ? values[0] : -1;
}

PCRUN_WORKLOAD(start_and_stop, ctx, n)
{
    while (n--)
        if (empty_region() < 0)
            pcrun_fail(ctx, "PAPI cannot count");
}

PCRUN_WORKLOAD(empty, ctx, n)
{
    while (n--)
        PCRUN_KEEP(n);
}

void nothing(void)
{
}
