/* A host for running a workload without pcrun: it records what the workload tells it. */
#ifndef TESTS_UNIT_STAND_IN_HOST_H
#define TESTS_UNIT_STAND_IN_HOST_H

#include <pcrun/workload.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct region {
    const char *name;
    void *start;
    size_t bytes;
};

struct job {
    pcrun_context context;
    const struct pcrun_workload *workload;
    char parameters[128];
    char failure[256], note[256];
    uint64_t items, bytes, answer;
    struct region regions[4];
    int region_count, depth;
    void (*on_resume)(struct job *job);
};

static inline struct job *job_of(pcrun_context *ctx)
{
    return (struct job *)ctx;
}

static inline void host_suspend(pcrun_context *ctx)
{
    job_of(ctx)->depth++;
}

static inline void host_resume(pcrun_context *ctx)
{
    struct job *job = job_of(ctx);
    job->depth--;
    if (job->on_resume)
        job->on_resume(job);
}

static inline const char *host_string(pcrun_context *ctx, const char *name, const char *otherwise)
{
    size_t length = strlen(name);
    for (const char *pair = job_of(ctx)->parameters; *pair; pair += strlen(pair) + 1) {
        if (strncmp(pair, name, length) == 0 && pair[length] == '=')
            return pair + length + 1;
    }
    return otherwise;
}

static inline int64_t host_integer(pcrun_context *ctx, const char *name, int64_t otherwise)
{
    const char *text = host_string(ctx, name, NULL);
    return text ? strtoll(text, NULL, 0) : otherwise;
}

static inline double host_number(pcrun_context *ctx, const char *name, double otherwise)
{
    const char *text = host_string(ctx, name, NULL);
    return text ? strtod(text, NULL) : otherwise;
}

static inline void host_fail(pcrun_context *ctx, const char *why)
{
    snprintf(job_of(ctx)->failure, sizeof job_of(ctx)->failure, "%s", why);
}

static inline void host_note(pcrun_context *ctx, const char *text)
{
    snprintf(job_of(ctx)->note, sizeof job_of(ctx)->note, "%s", text);
}

static inline void host_items(pcrun_context *ctx, uint64_t per_iteration)
{
    job_of(ctx)->items = per_iteration;
}

static inline void host_bytes(pcrun_context *ctx, uint64_t per_iteration)
{
    job_of(ctx)->bytes = per_iteration;
}

static inline void host_answer(pcrun_context *ctx, uint64_t checksum)
{
    job_of(ctx)->answer = checksum;
}

static inline void host_region(pcrun_context *ctx, const char *name, const void *start,
                               size_t bytes)
{
    struct job *job = job_of(ctx);
    job->regions[job->region_count++] = (struct region){name, (void *)start, bytes};
}

static const struct pcrun_host STAND_IN_HOST = {
    host_suspend, host_resume, host_integer, host_number, host_string, host_fail,
    host_items,   host_answer, host_region,  host_note,   host_bytes,
};

/* `parameters` is like "n=10 order=few". */
static inline void job_open_thread(struct job *job, const struct pcrun_workload *workload,
                                   const char *parameters, uint64_t seed, uint32_t thread,
                                   uint32_t threads)
{
    *job = (struct job){.context = {&STAND_IN_HOST, seed, NULL, thread, threads, 0},
                        .workload = workload};
    for (size_t i = 0; parameters[i]; i++)
        job->parameters[i] = (char)(parameters[i] == ' ' ? '\0' : parameters[i]);
    workload->setup(&job->context);
}

static inline void job_open(struct job *job, const struct pcrun_workload *workload,
                            const char *parameters, uint64_t seed)
{
    job_open_thread(job, workload, parameters, seed, 0, 1);
    if (job->failure[0]) {
        printf("FAIL %s %s: %s\n", workload->name, parameters, job->failure);
        exit(1);
    }
}

static inline void job_run(struct job *job, uint64_t iterations)
{
    job->workload->run(&job->context, iterations);
}

static inline void job_close(struct job *job)
{
    job->workload->teardown(&job->context);
}

#endif
