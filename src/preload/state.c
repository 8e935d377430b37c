#include "preload/state.h"

#include "preload/live.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* pcrun's threads join again for each epoch, and come early among a ledger's. */
enum { THREADS_SEARCHED = 256 };

static struct pc_process unstarted;
static const _Atomic bool shut;
static struct pc_thread_counts uncounted;
static uint64_t tickets;

struct pc_process *pc_process = &unstarted;
_Thread_local struct pc_thread pc_self = {.ticket = UINT64_MAX, .gate = &shut};
struct pc_ledger *_Atomic pc_ledger;
bool pc_wants_blocks, pc_is_preloaded;
int32_t pc_first_pid;

uint64_t pc_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void *pc_map_private(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (madvise(memory, size, MADV_WIPEONFORK) == 0)
        return memory;
    munmap(memory, size);
    return NULL;
}

void pc_report(struct pc_ledger *ledger, enum pc_heap_obstacle obstacle, const char *path)
{
    int state = PC_ENTRY_FREE;
    if (!atomic_compare_exchange_strong(&ledger->obstacle_state, &state, PC_ENTRY_CLAIMED))
        return;
    ledger->obstacle = obstacle;
    strncpy(ledger->culprit, basename(path), sizeof ledger->culprit - 1);
    ledger->obstacle_state = PC_ENTRY_READY;
}

/* The ledger that follows this library in its file, if there is one. */
static struct pc_ledger *map_ledger(void)
{
    Dl_info own;
    int file = dladdr(&unstarted, &own) ? open(own.dli_fname, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    struct stat status;
    void *ledger = MAP_FAILED;
    size_t size = fstat(file, &status) == 0 && status.st_size > PC_LEDGER_OFFSET
                      ? (size_t)status.st_size - PC_LEDGER_OFFSET
                      : 0;
    if (size > 0)
        ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, PC_LEDGER_OFFSET);
    close(file);
    if (ledger == MAP_FAILED)
        return NULL;
    (void)madvise(ledger, size, MADV_DONTDUMP);
    return ledger;
}

void pc_use_ledger(struct pc_ledger *ledger)
{
    pc_wants_blocks = ledger && (ledger->finds_peak || ledger->is_sampled);
    bool is_plain = ledger && !ledger->is_sampled && pc_process->holder == ledger->holders;
    pc_process->plain_peak = is_plain && ledger->finds_peak ? ledger : NULL;
    pc_ledger = ledger;
    pc_process->ticket = ++tickets;
}

/* No second thread can exist yet: making one allocates. */
static void start(void)
{
    static struct pc_process without_ledger;
    struct pc_process *process = pc_map_private(sizeof *process);
    pc_process = process ? process : &without_ledger;
    pc_ledger = process ? map_ledger() : NULL;
    pc_is_preloaded = pc_ledger != NULL;
    pc_first_pid = getpid();
}

static void join_process(void)
{
    struct pc_ledger *ledger = pc_ledger;
    if (ledger && ledger->finds_peak)
        pc_live_join(ledger);
    pc_use_ledger(ledger);
}

/* The threads of a sampler that the script has open. */
static bool is_pcruns_own(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return !pc_is_preloaded && strncmp(name, "pcrun-", strlen("pcrun-")) == 0;
}

static struct pc_thread_counts *counts_in(struct pc_ledger *ledger, int32_t tid)
{
    uint32_t known = pc_is_preloaded ? 0 : ledger->thread_count;
    for (uint32_t i = 0; i < known && i < THREADS_SEARCHED; i++)
        if (ledger->threads[i].tid == tid)
            return &ledger->threads[i];
    uint32_t index = ledger->thread_count++;
    if (index >= PC_LEDGER_THREADS) {
        pc_report(ledger, PC_HEAP_NO_ROOM, program_invocation_short_name);
        return &uncounted;
    }
    ledger->threads[index].tid = tid;
    return &ledger->threads[index];
}

static void join_thread(void)
{
    pc_self.ticket = pc_process->ticket;
    pc_self.counts = &uncounted;
    struct pc_ledger *ledger = pc_ledger;
    if (!ledger)
        return;
    int32_t tid = gettid();
    pc_self.counts = counts_in(ledger, tid);
    pc_self.identity = (uintptr_t)pc_self.counts - (uintptr_t)ledger;
    pc_self.random = pc_time() ^ (uint64_t)tid << 40;
    if (ledger->inherits ? !is_pcruns_own() : pc_is_preloaded && tid == pc_first_pid)
        pc_self.gate = &ledger->is_open;
}

void pc_join(void)
{
    if (pc_self.is_busy)
        return;
    int error = errno;
    pc_self.is_busy = true;
    pc_self.gate = &shut;
    if (pc_process == &unstarted)
        start();
    while (atomic_flag_test_and_set(&pc_process->is_joining))
        sched_yield();
    if (!pc_process->ticket)
        join_process();
    atomic_flag_clear(&pc_process->is_joining);
    join_thread();
    pc_self.is_busy = false;
    errno = error;
}
