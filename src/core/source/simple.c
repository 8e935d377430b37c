/* The sources that need no descriptor. */
#include "core/clock.h"
#include "core/source/source.h"

#include <stdlib.h>
#include <sys/resource.h>

struct simple {
    struct pc_source source;
    const volatile uint64_t *variable;
};

static void close_simple(struct pc_source *source)
{
    free(source);
}

static struct pc_source *new_simple(struct simple model)
{
    struct simple *simple = malloc(sizeof *simple);
    if (!simple)
        return NULL;
    *simple = model;
    simple->source.close = close_simple;
    return &simple->source;
}

static void read_clock(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    (void)source;
    words[0] += sign * pc_now();
}

struct pc_source *pc_clock_source(void)
{
    return new_simple((struct simple){
        .source = {.snapshot = read_clock, .word_count = 1, .layer = PC_LAYER_CLOCK}});
}

static void read_variable(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    words[0] += sign * *((struct simple *)source)->variable;
}

struct pc_source *pc_variable_source(const volatile uint64_t *variable)
{
    return new_simple((struct simple){
        .source = {.snapshot = read_variable, .word_count = 1, .layer = PC_LAYER_VARIABLE},
        .variable = variable});
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_usec * 1000U;
}

static void add_usage(int who, uint64_t *words, uint64_t sign)
{
    /* Asking for this clock makes the kernel charge the time since its last tick. */
    struct timespec ignored;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ignored);

    struct rusage usage;
    getrusage(who, &usage);
    words[0] += sign * nanoseconds(usage.ru_utime);
    words[1] += sign * nanoseconds(usage.ru_stime);
    words[2] += sign * (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

static void read_thread_usage(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    (void)source;
    add_usage(RUSAGE_THREAD, words, sign);
}

static void read_process_usage(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    (void)source;
    add_usage(RUSAGE_SELF, words, sign);
    add_usage(RUSAGE_CHILDREN, words, sign);
}

struct pc_source *pc_usage_source(bool whole_process)
{
    return new_simple((struct simple){
        .source = {.snapshot = whole_process ? read_process_usage : read_thread_usage,
                   .word_count = 3,
                   .layer = PC_LAYER_USAGE}});
}
