#include "core/heap/heap.h"

#include "core/clock.h"
#include "core/descriptor.h"
#include "core/runner.h"
#include "older/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file is sparse, so this is only the most that stacks can take. */
#define JOURNAL_BYTES ((size_t)1 << 30)

enum { TIME_TO_ARRIVE = 1000000000, LOOK_EVERY = 200000 };

static const struct pc_heap_host *host;

static int file_of(const char *library, size_t size)
{
    int file = memfd_create("pcrun-heap", MFD_CLOEXEC);
    if (file < 0 || write(file, library, size) == (ssize_t)size)
        return file;
    close(file);
    errno = ENOSPC;
    return -1;
}

static void fill(struct pc_heap *heap, const struct pc_heap_options *options)
{
    static uint64_t serial;
    struct pc_ledger *ledger = heap->ledger;
    snprintf(ledger->path, sizeof ledger->path, "/proc/%d/fd/%d", heap->owner, heap->file);
    ledger->user = geteuid();
    ledger->serial = ++serial;
    memcpy(ledger->periods, options->periods, sizeof ledger->periods);
    ledger->runner_start = (uintptr_t)pc_runner_start;
    ledger->runner_size = (uintptr_t)pc_runner_end - (uintptr_t)pc_runner_start;
    ledger->finds_peak = options->finds_peak;
    ledger->inherits = options->inherits;
    pc_ledger_init_mutex(&ledger->lock);
}

struct pc_heap *pc_heap_open(const struct pc_heap_options *options)
{
    struct pc_heap *heap = calloc(1, sizeof *heap);
    if (!heap)
        return NULL;
    bool is_sampled = false;
    for (int event = 0; event < PC_HEAP_EVENTS; event++)
        is_sampled |= options->periods[event] > 0;
    size_t most_samples = options->sample_bytes / sizeof(struct pc_heap_sample);
    heap->size = sizeof *heap->ledger;
    if (is_sampled)
        heap->size += sizeof(struct pc_ledger_profile) + JOURNAL_BYTES +
                      most_samples * sizeof(struct pc_heap_sample);
    heap->owner = getpid();
    heap->users = 1;
    heap->file = pc_descriptor_set_aside(file_of(options->library, options->library_size));
    void *mapped = MAP_FAILED;
    if (heap->file >= 0 && ftruncate(heap->file, (off_t)(PC_LEDGER_OFFSET + heap->size)) == 0)
        mapped = mmap(NULL, heap->size, PROT_READ | PROT_WRITE, MAP_SHARED, heap->file,
                      PC_LEDGER_OFFSET);
    if (mapped == MAP_FAILED) {
        int error = errno;
        pc_heap_release(heap);
        errno = error;
        return NULL;
    }
    (void)madvise(mapped, heap->size, MADV_DONTDUMP);
    heap->ledger = mapped;
    heap->ledger->is_sampled = is_sampled;
    heap->ledger->journal_words = JOURNAL_BYTES / sizeof(uint64_t);
    heap->ledger->most_samples = most_samples;
    fill(heap, options);
    return heap;
}

struct pc_heap *pc_heap_share(struct pc_heap *heap)
{
    heap->users++;
    return heap;
}

static uint32_t exec_count(const struct pc_heap *heap)
{
    uint32_t count = heap->ledger->exec_count;
    return count < PC_LEDGER_EXECS ? count : PC_LEDGER_EXECS;
}

static bool never_arrives(const struct pc_heap *heap, const struct pc_exec *exec)
{
    while (exec->state == PC_ENTRY_READY) {
        uint64_t announced = exec->time;
        if (heap->has_no_process || !heap->began || pc_now() - announced > TIME_TO_ARRIVE)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = LOOK_EVERY}, NULL);
    }
    return false;
}

static void unmap(const struct pc_heap *heap)
{
    if (heap->owner == getpid()) {
        heap->ledger->is_open = false;
        heap->ledger->is_over = true;
        for (uint32_t i = 0; i < exec_count(heap); i++)
            never_arrives(heap, &heap->ledger->execs[i]);
    }
    /* A workload's own thread may still be in the middle of a count. */
    if (heap->was_attached && !PC_IS_KNOWN_ALONE)
        (void)mmap(heap->ledger, heap->size, PROT_READ | PROT_WRITE,
                   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    else
        munmap(heap->ledger, heap->size);
}

void pc_heap_release(struct pc_heap *heap)
{
    if (!heap || --heap->users > 0)
        return;
    if (heap->ledger)
        unmap(heap);
    if (heap->file >= 0)
        pc_descriptor_close(heap->file);
    free(heap);
}

void pc_heap_expect(struct pc_heap *heap, const char *path)
{
    struct pc_exec *exec = &heap->ledger->execs[0];
    snprintf(exec->name, sizeof exec->name, "%s", basename(path));
    exec->time = pc_now();
    exec->state = PC_ENTRY_READY;
    heap->ledger->exec_count = 1;
}

enum pc_heap_obstacle pc_heap_obstacle(const struct pc_heap *heap, const char **culprit)
{
    const struct pc_ledger *ledger = heap->ledger;
    for (uint32_t i = 0; i < exec_count(heap); i++) {
        *culprit = ledger->execs[i].name;
        if (ledger->obstacle_state == PC_ENTRY_FREE && never_arrives(heap, &ledger->execs[i]))
            return PC_HEAP_NOT_LOADED;
    }
    *culprit = ledger->culprit;
    if (ledger->obstacle_state == PC_ENTRY_FREE)
        return PC_HEAP_CLEAR;
    return ledger->obstacle_state == PC_ENTRY_READY ? ledger->obstacle : PC_HEAP_NOT_LOADED;
}

const struct pc_heap_host *pc_heap_host(void)
{
    return host;
}

const char *pc_heap_load_host(const char *library, size_t size)
{
    int file = host ? -1 : file_of(library, size);
    if (file < 0)
        return host ? NULL : strerror(errno);
    /* The loader keeps the name, which must not be one that another file could be loaded by. */
    char path[PC_LEDGER_NAME];
    snprintf(path, sizeof path, "/proc/self/fd/../fd/%d", file);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    close(file);
    host = handle ? dlsym(handle, PC_HEAP_HOST_SYMBOL) : NULL;
    return host ? NULL : dlerror();
}
