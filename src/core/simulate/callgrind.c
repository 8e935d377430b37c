/* A window only switches collection on and off, which disturbs no simulated cache. The counts are
 * fetched when they are wanted, from a dump, which also clears them in Callgrind. */
#include "core/simulate/callgrind.h"

#include "core/source/group.h"

#include <callgrind.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct simulated {
    struct pc_source source;
    struct simulated *next; /* among those started on this thread */
    bool is_open;
    bool is_owed; /* what Callgrind holds for this thread is part of its count */
    unsigned kept;
    char keep[];
};

static char dump_prefix[PATH_MAX - 16], dump_path[PATH_MAX];
static pthread_mutex_t dump_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_awake;
static atomic_int started_count;

static _Thread_local struct simulated *started;
static _Thread_local bool is_collecting;

static inline void stop_collecting(void)
{
    if (is_collecting) {
        CALLGRIND_TOGGLE_COLLECT;
        is_collecting = false;
    }
}

/* The last line is "totals:" and the counts, less any zeros at the end. */
static bool read_totals(uint64_t *counts)
{
    char tail[PC_CALLGRIND_COUNTS * 21 + 16];
    int fd = open(dump_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    (void)lseek(fd, -(off_t)(sizeof tail - 1), SEEK_END);
    ssize_t size = read(fd, tail, sizeof tail - 1);
    close(fd);
    if (size <= 0 || tail[size - 1] != '\n')
        return false;
    tail[size - 1] = '\0';
    char *line = strrchr(tail, '\n');
    if (!line || strncmp(line, "\ntotals:", 8) != 0)
        return false;
    line += 8;
    for (size_t i = 0; i < PC_CALLGRIND_COUNTS; i++)
        counts[i] = strtoull(line, &line, 10);
    return true;
}

static bool keep_dump(struct simulated *self)
{
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s%u", self->keep, self->kept++);
    return size < (int)sizeof path && link(dump_path, path) == 0;
}

static void pay_what_is_owed(void)
{
    bool is_owed = false;
    for (const struct simulated *each = started; each; each = each->next)
        is_owed |= each->is_owed;
    if (!is_owed)
        return;

    uint64_t counts[PC_CALLGRIND_COUNTS] = {0};
    pthread_mutex_lock(&dump_lock);
    CALLGRIND_DUMP_STATS;
    bool is_read = read_totals(counts);
    for (struct simulated *each = started; each; each = each->next) {
        if (!each->is_owed)
            continue;
        each->is_owed = false;
        each->source.words[PC_GROUP_FAILURE] += !is_read || (*each->keep && !keep_dump(each));
        for (size_t i = 0; i < PC_CALLGRIND_COUNTS; i++)
            each->source.words[PC_GROUP_VALUES + i] += counts[i];
    }
    unlink(dump_path);
    pthread_mutex_unlock(&dump_lock);
}

/* Callgrind keeps one sum a thread, so a change in who shares it needs a dump first. */
static inline void collect_for_open_windows(void)
{
    bool is_any_open = false, has_changed = false;
    for (const struct simulated *each = started; each; each = each->next) {
        is_any_open |= each->is_open;
        has_changed |= each->is_open != each->is_owed;
    }
    if (!is_any_open)
        return;
    if (has_changed)
        pay_what_is_owed();
    for (struct simulated *each = started; each; each = each->next)
        each->is_owed = each->is_open;
    is_collecting = true;
    CALLGRIND_TOGGLE_COLLECT;
}

static void simulated_snapshot(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    stop_collecting();
    /* Other words are a copy of a running count, which settling has brought up to date. */
    if (words == source->words)
        ((struct simulated *)source)->is_open = sign == PC_OPEN_WINDOW;
    collect_for_open_windows();
}

static void simulated_settle(struct pc_source *source)
{
    if (((struct simulated *)source)->is_owed) {
        stop_collecting();
        pay_what_is_owed();
        collect_for_open_windows();
    }
}

static void simulated_enable(struct pc_source *source)
{
    struct simulated *self = (struct simulated *)source;
    pc_callgrind_wake();
    started_count++;
    self->next = started;
    started = self;
}

static void simulated_disable(struct pc_source *source)
{
    simulated_settle(source);
    for (struct simulated **link = &started; *link; link = &(*link)->next) {
        if (&(*link)->source == source) {
            *link = (*link)->next;
            started_count--;
            break;
        }
    }
}

static void simulated_close(struct pc_source *source)
{
    free(source);
}

struct pc_source *pc_callgrind_source(const char *keep)
{
    size_t size = keep ? strlen(keep) : 0;
    struct simulated *self = calloc(1, sizeof *self + size + 1);
    if (!self)
        return NULL;
    memcpy(self->keep, keep ? keep : "", size + 1);
    self->source = (struct pc_source){.snapshot = simulated_snapshot,
                                      .enable = simulated_enable,
                                      .disable = simulated_disable,
                                      .settle = simulated_settle,
                                      .close = simulated_close,
                                      .word_count = PC_GROUP_VALUES + PC_CALLGRIND_COUNTS,
                                      .layer = PC_LAYER_HARDWARE_IN_USER_SPACE};
    /* Whatever the script does to warm the caches from here on should warm the simulated ones. */
    pc_callgrind_wake();
    return &self->source;
}

static void name_dump(void)
{
    (void)snprintf(dump_path, sizeof dump_path, "%s%d", dump_prefix, (int)getpid());
}

/* A child has a copy of what its parent had collected. */
static void start_afresh(void)
{
    stop_collecting();
    CALLGRIND_ZERO_STATS;
    for (; started; started = started->next)
        started->is_open = started->is_owed = false;
    started_count = 0;
    name_dump();
}

bool pc_callgrind_is_running(void)
{
    return RUNNING_ON_VALGRIND != 0;
}

bool pc_callgrind_attach(const char *dumps)
{
    if (!pc_callgrind_is_running() || strlen(dumps) >= sizeof dump_prefix)
        return false;
    memcpy(dump_prefix, dumps, strlen(dumps) + 1);
    name_dump();
    return pthread_atfork(NULL, NULL, start_afresh) == 0;
}

void pc_callgrind_wake(void)
{
    if (*dump_path && !is_awake) {
        CALLGRIND_START_INSTRUMENTATION;
        is_awake = true;
    }
}

void pc_callgrind_rest(void)
{
    if (is_awake && started_count == 0) {
        is_awake = false;
        CALLGRIND_STOP_INSTRUMENTATION;
    }
}
