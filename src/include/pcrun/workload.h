/*
 * Native workloads for pcrun, in C or C++. There is nothing to link.
 *
 *     PCRUN_WORKLOAD(sum, ctx, n)
 *     {
 *         int64_t size = pcrun_integer(ctx, "size", 4096);
 *         PCRUN_SUSPEND(ctx) { ...neither counted nor timed... }
 *         while (n--) { ...; PCRUN_KEEP(total); }
 *     }
 *
 * Call these functions on the thread that runs the workload. None of them enters Lua.
 */
#ifndef PCRUN_WORKLOAD_H
#define PCRUN_WORKLOAD_H

#include <stddef.h>
#include <stdint.h>

/* The structures below only ever grow at their ends. pcrun runs any version up to its own. */
#define PCRUN_ABI_VERSION 3

typedef struct pcrun_context pcrun_context;

/* pcrun's side of the inline functions below. */
struct pcrun_host {
    void (*suspend)(pcrun_context *ctx);
    void (*resume)(pcrun_context *ctx);
    int64_t (*integer)(pcrun_context *ctx, const char *name, int64_t otherwise);
    double (*number)(pcrun_context *ctx, const char *name, double otherwise);
    const char *(*string)(pcrun_context *ctx, const char *name, const char *otherwise);
    void (*fail)(pcrun_context *ctx, const char *why);
    void (*items)(pcrun_context *ctx, uint64_t per_iteration);
    void (*answer)(pcrun_context *ctx, uint64_t checksum);
    void (*region)(pcrun_context *ctx, const char *name, const void *pointer, size_t bytes);
    void (*note)(pcrun_context *ctx, const char *text);
    void (*bytes)(pcrun_context *ctx, uint64_t per_iteration); /* since version 2 */
};

struct pcrun_context {
    const struct pcrun_host *host;
    uint64_t seed; /* derive all random data from it, and a run can be repeated */
    void *state;   /* the workload's own; null at first, kept from set-up to teardown */
    /* Under `threads = N` each thread has its own context, numbered from 0. Their set-ups run one
     * after another, thread 0 first, each on its own thread. Otherwise these are 0 and 1. */
    uint32_t thread, threads;
    uint64_t manual_time; /* since version 3; see pcrun_manual_time */
};

struct pcrun_workload {
    uint32_t abi_version;
    const char *name;
    void (*setup)(pcrun_context *ctx);
    void (*run)(pcrun_context *ctx, uint64_t n);
    void (*teardown)(pcrun_context *ctx);
    /* Since version 3, for benchmark/benchmark.h, and otherwise null. Before pcrun reads what a job
     * has said, and before teardown, all its threads call this at once. The text is their report.
     */
    const char *(*conclude)(pcrun_context *ctx);
};

/* A parameter given by the script, or `otherwise`. A value of the wrong kind fails the workload.
 * Integers may be written as sizes ("4K"); true and false are 1 and 0. */
static inline int64_t pcrun_integer(pcrun_context *ctx, const char *name, int64_t otherwise)
{
    return ctx->host->integer(ctx, name, otherwise);
}

static inline double pcrun_number(pcrun_context *ctx, const char *name, double otherwise)
{
    return ctx->host->number(ctx, name, otherwise);
}

/* The string lasts until teardown ends. */
static inline const char *pcrun_string(pcrun_context *ctx, const char *name, const char *otherwise)
{
    return ctx->host->string(ctx, name, otherwise);
}

/* Marks the run as failed; the workload should then return. The first reason is kept.
 * Teardown runs even after a failed set-up. */
static inline void pcrun_fail(pcrun_context *ctx, const char *why)
{
    ctx->host->fail(ctx, why);
}

/* How many items one iteration handles, for per-item figures. */
static inline void pcrun_items(pcrun_context *ctx, uint64_t per_iteration)
{
    ctx->host->items(ctx, per_iteration);
}

/* How many bytes one iteration handles, for bytes a second. */
static inline void pcrun_bytes(pcrun_context *ctx, uint64_t per_iteration)
{
    ctx->host->bytes(ctx, per_iteration);
}

/* Adds to the event `manual-time`, for work that has a clock of its own, as a GPU's does. */
static inline void pcrun_manual_time(pcrun_context *ctx, uint64_t nanoseconds)
{
    ctx->manual_time += nanoseconds;
}

/* A checksum of what was computed, so that cases can be checked against each other. */
static inline void pcrun_answer(pcrun_context *ctx, uint64_t checksum)
{
    ctx->host->answer(ctx, checksum);
}

/* Names a range of memory, so that sampled data addresses can be attributed to it. */
static inline void pcrun_region(pcrun_context *ctx, const char *name, const void *pointer,
                                size_t bytes)
{
    ctx->host->region(ctx, name, pointer, bytes);
}

/* Adds a line to the result's notes. The text is copied, and a repeated note is kept once. */
static inline void pcrun_note(pcrun_context *ctx, const char *text)
{
    ctx->host->note(ctx, text);
}

/* Makes the compiler produce a value, and assume that memory was read and changed. Numbers,
 * pointers and vectors are brought into a register; a structure need only be in memory. */
#define PCRUN_KEEP(...) PCRUN_KEEP_((__VA_ARGS__))

/* Leaves the next block out of every count, time and profile on this thread. It nests, and
 * resumes however the block is left. As in a loop, `break` and `continue` leave only the block. */
#define PCRUN_SUSPEND(ctx) PCRUN_SUSPEND_(ctx, __COUNTER__)

/* Defines the workload `name`, whose body must do `n` iterations. */
#define PCRUN_WORKLOAD(name, ctx, n) PCRUN_DEFINE_(#name, _##name, NULL, NULL, ctx, n)

/* The same, with `void f(pcrun_context *)` functions, or NULL, that run uncounted around it. */
#define PCRUN_FIXTURE(name, setup, teardown, ctx, n)                                               \
    PCRUN_DEFINE_(#name, _##name, setup, teardown, ctx, n)

/* Optional: PCRUN_PARAMETERS(sum, "size stride"); lets pcrun refuse a misspelt parameter before
 * the workload runs, not after. */
#define PCRUN_PARAMETERS(name, names)                                                              \
    PCRUN_EXPORT_ const char pcrun_parameters_##name[];                                            \
    const char pcrun_parameters_##name[] = names

/* The rest is how the macros work. */

static inline pcrun_context *pcrun_suspend_(pcrun_context *ctx)
{
    __asm__ volatile("" : : : "memory");
    ctx->host->suspend(ctx);
    return ctx;
}

static inline void pcrun_resume_(pcrun_context **ctx)
{
    (*ctx)->host->resume(*ctx);
    __asm__ volatile("" : : : "memory");
}

#define PCRUN_SUSPEND_(ctx, id) PCRUN_SUSPEND_AS_(ctx, id)
#define PCRUN_SUSPEND_AS_(ctx, id)                                                                 \
    for (pcrun_context * pcrun_held_##id                                                           \
             __attribute__((cleanup(pcrun_resume_), unused)) = pcrun_suspend_(ctx),                \
                                                    *pcrun_once_##id = pcrun_held_##id;            \
         pcrun_once_##id; pcrun_once_##id = NULL)

/* Only what fits no register may be offered memory. Given the offer, clang adds a store to every
 * iteration, and gcc drops the load in PCRUN_KEEP(array[i]). */
#if defined(__clang__)
#define PCRUN_REGISTER_ "X"
#elif defined(__x86_64__)
#define PCRUN_REGISTER_ "rvi"
#elif defined(__aarch64__)
#define PCRUN_REGISTER_ "rwi"
#else
#define PCRUN_REGISTER_ "ri"
#endif

#if defined(__cplusplus) && !defined(__clang__)
#define PCRUN_INLINE_ __attribute__((always_inline)) inline
extern "C++" {
template <class pcrun_type_> PCRUN_INLINE_ void pcrun_keep_(pcrun_type_ value, long)
{
    __asm__ volatile("" : : PCRUN_REGISTER_(value) : "memory");
}

/* Preferred, for the types that can have members. */
template <class pcrun_type_, class = int pcrun_type_::*>
PCRUN_INLINE_ void pcrun_keep_(const pcrun_type_ &value, int)
{
    __asm__ volatile("" : : "m"(value) : "memory");
}

PCRUN_INLINE_ void pcrun_keep_(long double value, long)
{
    __asm__ volatile("" : : "m"(value) : "memory");
}
}
#define PCRUN_KEEP_(value) pcrun_keep_(value, 0)
#else
/* The type classes are those of complex numbers, structures and unions. */
#define PCRUN_IS_BULKY_(value)                                                                     \
    (__builtin_classify_type(value) == 9 || __builtin_classify_type(value) == 12 ||                \
     __builtin_classify_type(value) == 13 ||                                                       \
     __extension__ _Generic(value, long double : 1, default : 0))
#define PCRUN_KEEP_(value)                                                                         \
    __asm__ volatile(""                                                                            \
                     :                                                                             \
                     : PCRUN_REGISTER_(__builtin_choose_expr(PCRUN_IS_BULKY_(value), 0, value)),   \
                       "g"(__builtin_choose_expr(PCRUN_IS_BULKY_(value), value, 0))                \
                     : "memory")
#endif

#ifdef __cplusplus
#define PCRUN_EXPORT_ extern "C" __attribute__((visibility("default")))
#else
#define PCRUN_EXPORT_ extern __attribute__((visibility("default")))
#endif

#define PCRUN_DEFINE_(text, suffix, setup, teardown, ctx, n)                                       \
    static void pcrun_run##suffix(pcrun_context *, uint64_t);                                      \
    PCRUN_EXPORT_ const struct pcrun_workload pcrun_workload##suffix;                              \
    const struct pcrun_workload pcrun_workload##suffix = {PCRUN_ABI_VERSION, text,     setup,      \
                                                          pcrun_run##suffix, teardown, NULL};      \
    static void pcrun_run##suffix(pcrun_context *ctx __attribute__((unused)), /* NOLINT: a name */ \
                                  uint64_t n __attribute__((unused)))

#endif
