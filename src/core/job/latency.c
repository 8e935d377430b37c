#include "core/job/latency.h"

#include "core/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A row is its length, its durations, and a gap that keeps the next off its cache lines. */
enum { ROW_GAP = 16 };

static uint64_t *row_of(const struct pc_latency *latency, size_t thread)
{
    return latency->rows + thread * (1 + latency->room + ROW_GAP);
}

static uint64_t next_random(uint64_t state)
{
    return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

bool pc_latency_open(struct pc_latency *latency, size_t threads, uint64_t iterations)
{
    size_t room = iterations < PC_LATENCY_MOST_CALLS ? iterations : PC_LATENCY_MOST_CALLS;
    size_t of_batches = PC_LATENCY_BATCHES * sizeof *latency->batches;
    size_t of_rows = threads * (1 + room + ROW_GAP) * sizeof *latency->rows;
    /* Mapped, so as to leave the workload's heap alone. Only the rows are written during calls. */
    struct pc_histogram *batches = mmap(NULL, of_batches + of_rows, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (batches == MAP_FAILED)
        return false;
    *latency = (struct pc_latency){.batches = batches,
                                   .epochs_in_batch = 1,
                                   .rows = (uint64_t *)(batches + PC_LATENCY_BATCHES),
                                   .threads = threads,
                                   .room = room,
                                   .mapped = of_batches + of_rows};
    memset(latency->rows, 0, of_rows);
    return true;
}

void pc_latency_close(struct pc_latency *latency)
{
    if (latency->batches)
        munmap(latency->batches, latency->mapped);
    *latency = (struct pc_latency){0};
}

static void read_clock(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    (void)source;
    words[0] += sign * pc_now();
}

void pc_latency_time_calls(struct pc_latency *latency, struct pc_job *job, uint64_t n)
{
    /* A meter hears of suspensions. While it runs, its word plus the time is a clock that stood
     * still for them. */
    uint64_t own_words[PC_METER_OWN_WORDS] = {0}, offset = 0;
    struct pc_source clock = {.snapshot = read_clock, .words = &offset, .word_count = 1};
    struct pc_meter meter = {.words = own_words};
    pc_meter_add(&meter, &clock);

    uint64_t *row = row_of(latency, job->context.thread), seed = job->context.seed;
    pc_meter_start(&meter);
    uint64_t before = pc_now() + offset;
    for (; n > 0 && row[0] < latency->room && !job->failed; n--) {
        /* A workload that makes its data from the seed would otherwise repeat one call. */
        job->context.seed = next_random(job->context.seed);
        job->run(&job->context, 1);
        uint64_t after = pc_now() + offset;
        row[++row[0]] = after - before;
        before = after;
    }
    pc_meter_stop(&meter);
    job->context.seed = seed;
}

bool pc_latency_goes_first(struct pc_latency *latency, uint64_t seed)
{
    latency->random = next_random(latency->random + seed);
    return latency->random >> 63;
}

uint64_t pc_latency_end_epoch(struct pc_latency *latency)
{
    struct pc_histogram *batches = latency->batches;
    if (latency->epochs == PC_LATENCY_BATCHES * latency->epochs_in_batch) {
        for (size_t i = 1; i < PC_LATENCY_BATCHES; i++)
            pc_histogram_move(&batches[i / 2], &batches[i]);
        latency->epochs_in_batch *= 2;
    }
    struct pc_histogram *batch = &batches[latency->epochs++ / latency->epochs_in_batch];
    uint64_t longest = 0;
    for (size_t thread = 0; thread < latency->threads; thread++) {
        for (uint64_t *row = row_of(latency, thread); row[0] > 0; row[0]--) {
            uint64_t duration = row[row[0]];
            pc_histogram_add(batch, duration);
            longest = duration > longest ? duration : longest;
        }
    }
    return longest;
}

size_t pc_latency_batches(const struct pc_latency *latency)
{
    return latency->epochs ? (latency->epochs - 1) / latency->epochs_in_batch + 1 : 0;
}

enum { TRIES = 1024 };

static int ascending(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static void run_nothing(pcrun_context *context, uint64_t n)
{
    (void)context;
    PCRUN_KEEP(n);
}

/* Each call takes a little longer than the last, so that a fine clock reads every duration. */
static void run_ramp(pcrun_context *context, uint64_t n)
{
    (void)n;
    for (uint64_t turns = ((struct pc_job *)context)->items++; turns > 0; turns--)
        PCRUN_KEEP(turns);
}

/* The row ends up with TRIES durations after its length, in order. */
static void try_calls(void (*run)(pcrun_context *, uint64_t), uint64_t *row)
{
    struct pc_job job = {.run = run};
    row[0] = 0;
    pc_latency_time_calls(&(struct pc_latency){.rows = row, .room = TRIES}, &job, TRIES);
    qsort(row + 1, TRIES, sizeof *row, ascending);
}

struct pc_clock_traits pc_latency_try_clock(void)
{
    uint64_t row[1 + TRIES] = {0};
    try_calls(run_nothing, row);
    struct pc_clock_traits traits = {.cost = row[TRIES / 2], .step = 1};

    /* Steps that are not whole nanoseconds also give gaps of 1, so it takes a run of three
     * neighbouring durations to show a fine clock. */
    try_calls(run_ramp, row);
    uint64_t step = UINT64_MAX, last_gap = 0;
    for (size_t i = 1; i < TRIES / 2; i++) {
        uint64_t gap = row[i + 1] - row[i];
        if (gap == 1 && last_gap == 1)
            return traits;
        last_gap = gap > 0 ? gap : last_gap;
        step = gap > 1 && gap < step ? gap : step;
    }
    traits.step = step < UINT64_MAX ? step : 1;
    return traits;
}
