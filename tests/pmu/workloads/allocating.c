/* Workloads whose allocations are known. */
#include <pcrun/workload.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) void *take(size_t size)
{
    void *block = kept = malloc(size);
    __asm__ volatile("" : : : "memory");
    return block;
}

/* An iteration holds 100 and 6 bytes at once, and more while it is suspended. */
PCRUN_WORKLOAD(pair, ctx, n)
{
    static const char *volatile text = "hello";
    while (n--) {
        void *first = take(100), *uncounted = NULL;
        PCRUN_SUSPEND (ctx) {
            uncounted = take(5000);
        }
        free(kept = strdup(text));
        free(uncounted);
        free(first);
    }
}

/* Each thread keeps (its number + 1) blocks of 8 bytes for an iteration, to the end of the run. */
PCRUN_WORKLOAD(by_thread, ctx, n)
{
    for (uint64_t i = 0; i < n * (ctx->thread + 1); i++)
        take(8);
    PCRUN_SUSPEND (ctx) {
        free(take(5000));
    }
}

struct allocator {
    void *(*allocate)(size_t);
    void *early;
};

static void *(*volatile in_variable)(size_t) = malloc;

static void keep_address(pcrun_context *ctx)
{
    struct allocator *allocator = ctx->state = take(sizeof *allocator);
    *allocator = (struct allocator){malloc, take(1 << 16)};
}

PCRUN_FIXTURE(by_address, keep_address, NULL, ctx, n)
{
    struct allocator *allocator = ctx->state;
    free(allocator->early);
    allocator->early = NULL;
    while (n--) {
        free(kept = allocator->allocate(3));
        free(kept = in_variable(4));
    }
}

/* Its answer says whether calls of malloc go straight to the C library. */
PCRUN_WORKLOAD(direct, ctx, n)
{
    (void)n;
    pcrun_note(ctx, (void *)in_variable == dlsym(RTLD_DEFAULT, "malloc") ? "direct" : "hooked");
}

static void *take_in_thread(void *unused)
{
    for (int i = 0; i < 1000; i++)
        free(take(1));
    return unused;
}

PCRUN_WORKLOAD(with_others, ctx, n)
{
    (void)n;
    char *program = (char *)pcrun_string(ctx, "program", "");
    pthread_t thread;
    pthread_create(&thread, NULL, take_in_thread, NULL);
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0) {
        free(take(1));
        _exit(execl(program, program, "seven", NULL));
    }
    waitpid(child, NULL, 0);
}

PCRUN_WORKLOAD(loading, ctx, n)
{
    (void)n;
    kept = dlopen(pcrun_string(ctx, "library", ""), RTLD_NOW);
}
