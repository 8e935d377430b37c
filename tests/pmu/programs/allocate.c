/* Allocates in known ways: allocate WAY [ARGUMENT]. Nothing else in it allocates. */
#include <alloca.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" : : : "memory")

enum { MIB = 1 << 20 };

static void *volatile kept;
static volatile size_t too_much = (size_t)1 << 60;
static char *self;

APART void *take(size_t size)
{
    void *block = kept = malloc(size);
    NO_TAIL_CALL();
    return block;
}

APART void churn(int count, size_t size)
{
    while (count--)
        free(take(size));
}

static void *churn_in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "churner");
    churn(20000, 10);
    return unused;
}

static void threads(void)
{
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, churn_in_thread, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

/* NOLINTBEGIN(clang-analyzer-*, cert-env33-c): leaks, odd sizes and vfork are what is tested */
static void family(void)
{
    void *block;
    char *text;
    kept = malloc(0);
    kept = calloc(3, 7);
    kept = realloc(kept, 100);
    kept = realloc(kept, 0);
    kept = realloc(kept, 9);
    kept = reallocarray(kept, 5, 5);
    kept = memalign(64, 10);
    kept = aligned_alloc(64, 128);
    kept = posix_memalign(&block, 32, 11) == 0 ? block : NULL;
    kept = valloc(5);
    kept = strdup(self);
    kept = asprintf(&text, "%d", 12345) > 0 ? text : NULL;
    fclose(fopen("/dev/null", "r"));
    kept = malloc(too_much);
    kept = calloc(too_much, too_much);
    kept = posix_memalign(&block, 3, 11) == 0 ? block : NULL;
}

APART void hold_early(void)
{
    free(take(3000));
    NO_TAIL_CALL();
}

APART void *hold_long(void)
{
    void *block = take(1000);
    NO_TAIL_CALL();
    return block;
}

APART void hold_at_peak(void)
{
    void *block = take(100);
    block = realloc(block, 5000);
    kept = realloc(block, too_much);
    free(kept ? kept : block);
}

static void peak(void)
{
    hold_early();
    void *block = hold_long();
    hold_at_peak();
    free(block);
    churn(1, 5999);
}

static int status_of(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

/* Each of the nine children allocates 7 blocks of 11 bytes. */
static void children(void)
{
    char *arguments[] = {self, "seven", NULL}, *nothing[] = {NULL};
    for (volatile int way = 0; way < 9; way++) {
        pid_t child = 0;
        if (way == 7)
            posix_spawn(&child, self, NULL, NULL, arguments, nothing);
        else if (way != 8)
            child = fork();
        else if ((child = vfork()) == 0)
            _exit(execv(self, arguments));
        if (child != 0) {
            status_of(child);
            continue;
        }
        if (way < 3)
            churn(7, 11);
        if (way == 0)
            exit(0);
        if (way == 1)
            _exit(0);
        if (way == 2)
            raise(SIGKILL);
        if (way == 3)
            execve(self, arguments, nothing);
        if (way == 4)
            execle(self, self, "seven", NULL, nothing);
        execl("/no/such/program", "it", NULL);
        if (way == 5)
            clearenv();
        execvp(self, arguments);
    }
}

/* 3 MiB are live at most: each child's 2 beside the parent's 1. */
static void peak_of_children(void)
{
    void *own = take(MIB);
    for (int way = 0; way < 3; way++) {
        pid_t child = fork();
        if (child != 0) {
            status_of(child);
            continue;
        }
        free(own);
        take((size_t)2 * MIB);
        if (way == 0)
            raise(SIGKILL);
        if (way == 1)
            execl(self, self, "seven", NULL);
        _exit(0);
    }
    take(MIB);
}

static int shell(const char *line)
{
    clearenv();
    return system(line) != 0;
}
/* NOLINTEND(clang-analyzer-*, cert-env33-c) */

APART void with_alloca(size_t size)
{
    kept = alloca(size);
    churn(3, 1);
    NO_TAIL_CALL();
}

APART void with_alignment(size_t size)
{
    _Alignas(256) char aligned[256];
    kept = aligned;
    kept = alloca(size);
    with_alloca(size);
    kept = NULL;
}

APART int compare(const void *a, const void *b)
{
    churn(5, 1);
    return a < b;
}

APART void in_handler(int signal)
{
    churn(7, (size_t)signal);
    NO_TAIL_CALL();
}

APART void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        churn(11, 1);
    NO_TAIL_CALL();
}

APART void stacks(int depth)
{
    int pair[] = {1, 2};
    with_alignment(strlen(self));
    qsort(pair, 2, sizeof *pair, compare);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
    recurse(depth);
    NO_TAIL_CALL();
}

APART void small(void)
{
    churn(1, 10);
    NO_TAIL_CALL();
}

APART void large(void)
{
    churn(1, 90);
    NO_TAIL_CALL();
}

int main(int count, char **words)
{
    self = words[0];
    const char *way = count > 1 ? words[1] : "", *argument = count > 2 ? words[2] : "20";
    if (strcmp(way, "seven") == 0)
        churn(7, 11);
    else if (strcmp(way, "family") == 0)
        family();
    else if (strcmp(way, "threads") == 0)
        threads();
    else if (strcmp(way, "peak") == 0)
        peak();
    else if (strcmp(way, "children") == 0)
        children();
    else if (strcmp(way, "peak-of-children") == 0)
        peak_of_children();
    else if (strcmp(way, "shell") == 0)
        return shell(argument);
    else if (strcmp(way, "stacks") == 0)
        stacks((int)strtol(argument, NULL, 10));
    for (int i = 0; strcmp(way, "in-step") == 0 && i < 200000; i++) {
        small();
        large();
    }
    return 0;
}
