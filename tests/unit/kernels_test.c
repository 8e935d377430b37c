/* Each kernel's answer, against a separate computation over the memory that it names. */
#include "check.h"
#include "stand_in_host.h"

#include <pthread.h>
#include <sys/prctl.h>

extern const struct pcrun_workload pcrun_workload_reads, pcrun_workload_writes,
    pcrun_workload_random_access, pcrun_workload_pointer_chase, pcrun_workload_sort,
    pcrun_workload_branches, pcrun_workload_stream, pcrun_workload_false_sharing;

#define COUNT(array) (sizeof(array) / sizeof *(array)) /* NOLINT(bugprone-sizeof-expression) */

static uint64_t sum_words(const struct region *region, size_t stride)
{
    const uint64_t *words = region->start;
    uint64_t sum = 0;
    for (size_t i = 0; i < region->bytes / 8; i += stride / 8)
        sum += words[i];
    return sum;
}

static void reads_go_round_their_array(void)
{
    struct job job;
    job_open(&job, &pcrun_workload_reads, "bytes=56 n=17", 1);
    uint64_t *data = job.regions[0].start;
    for (int i = 0; i < 7; i++)
        data[i] = (uint64_t)1 << 8 * i;
    job_run(&job, 3);
    CHECK_EQUAL(job.answer, 0x02020202030303);
    CHECK_EQUAL(job.items, 17);
    job_close(&job);
}

static void writes_restore_every_word(void)
{
    struct job job;
    job_open(&job, &pcrun_workload_writes, "n=1001", 1);
    uint64_t expected = sum_words(job.regions, 8);
    memset(job.regions[0].start, 0, job.regions[0].bytes);
    job_run(&job, 2);
    CHECK_EQUAL(job.regions[0].bytes, 8008);
    CHECK_EQUAL(sum_words(job.regions, 8), expected);
    CHECK_EQUAL(job.answer, expected);
    job_close(&job);
}

static void check_random_access(const char *parameters, bool shuffled, bool writes)
{
    struct job job;
    job_open(&job, &pcrun_workload_random_access, parameters, 1);
    const uint32_t *index = job.regions[1].start;
    bool seen[1000] = {false};
    int distinct = 0, in_place = 0;
    for (uint32_t i = 0; i < 1000; i++) {
        distinct += !seen[index[i]];
        seen[index[i]] = true;
        in_place += index[i] == i;
    }
    CHECK_EQUAL(distinct, 1000);
    CHECK(shuffled ? in_place < 10 : in_place == 1000);
    uint64_t expected = sum_words(job.regions, 64);
    if (writes)
        memset(job.regions[0].start, 0, job.regions[0].bytes);
    job_run(&job, 2);
    CHECK_EQUAL(job.items, 1000);
    CHECK_EQUAL(job.answer, expected);
    CHECK_EQUAL(sum_words(job.regions, 64), expected);
    job_close(&job);
}

static void random_access_visits_each_line_once(void)
{
    check_random_access("bytes=64000", true, false);
    check_random_access("bytes=64063 order=sequential", false, false);
    check_random_access("bytes=64000 op=write", true, true);
}

static void pointer_chase_has_one_cycle(void)
{
    static const uint64_t LINES[] = {1, 2, 3, 1000};
    for (size_t i = 0; i < COUNT(LINES); i++) {
        char parameters[32];
        snprintf(parameters, sizeof parameters, "bytes=%" PRIu64, LINES[i] * 64);
        struct job job;
        job_open(&job, &pcrun_workload_pointer_chase, parameters, i);
        char *start = job.regions[0].start, *at = start;
        uint64_t steps = 0, neighbours = 0;
        do {
            char *next = *(char **)at;
            neighbours += next == at + 64;
            at = next;
        } while (++steps <= LINES[i] && at != start);
        CHECK_EQUAL(steps, LINES[i]);
        CHECK(neighbours < 10);
        job_run(&job, 2);
        CHECK_EQUAL(job.items, LINES[i]);
        CHECK_EQUAL(job.answer, LINES[i] * (LINES[i] - 1) / 2);
        job_close(&job);
    }
}

static void a_short_chase_answers_for_its_first_iteration(void)
{
    struct job job;
    job_open(&job, &pcrun_workload_pointer_chase, "bytes=64000 n=10", 1);
    char *start = job.regions[0].start, *at = start;
    uint64_t expected = 0;
    for (int i = 0; i < 10; i++) {
        at = *(char **)at;
        expected += (uint64_t)(at - start) / 64;
    }
    job_run(&job, 3);
    CHECK_EQUAL(job.items, 10);
    CHECK_EQUAL(job.answer, expected);
    job_close(&job);
}

#define MOST_SORTED 1001
static uint32_t inputs[2][MOST_SORTED];
static int inputs_seen;

static void keep_input(struct job *job)
{
    if (inputs_seen < 2)
        memcpy(inputs[inputs_seen++], job->regions[0].start, job->regions[0].bytes);
}

static void sort_twice(struct job *job, size_t count, const char *order, const char *algorithm)
{
    char parameters[64];
    snprintf(parameters, sizeof parameters, "n=%zu order=%s algorithm=%s", count, order, algorithm);
    job_open(job, &pcrun_workload_sort, parameters, count);
    job->on_resume = keep_input;
    inputs_seen = 0;
    job_run(job, 2);
}

static void check_sort(size_t count, const char *order, const char *algorithm)
{
    struct job job;
    sort_twice(&job, count, order, algorithm);
    /* A value's place is the number of values that must precede it. */
    const uint32_t *input = inputs[1], *output = job.regions[0].start;
    uint64_t expected = 0, misplaced = 0;
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        for (size_t j = 0; j < count; j++)
            place += input[j] < input[i] || (input[j] == input[i] && j < i);
        misplaced += output[place] != input[i];
        expected += (uint64_t)input[i] * (place + 1);
    }
    CHECK_EQUAL(misplaced, 0);
    CHECK_EQUAL(job.answer, expected);
    CHECK_EQUAL(job.items, count);
    CHECK_EQUAL(job.depth, 0);
    job_close(&job);
}

static void every_algorithm_sorts_every_order(void)
{
    static const char *const ORDERS[] = {"random", "sorted", "reversed", "few"};
    static const char *const ALGORITHMS[] = {"inline", "libc", "radix"};
    static const size_t COUNTS[] = {1, 2, 16, 17, 18, 100, MOST_SORTED};
    for (size_t i = 0; i < COUNT(COUNTS); i++) {
        for (size_t j = 0; j < COUNT(ORDERS) * COUNT(ALGORITHMS); j++)
            check_sort(COUNTS[i], ORDERS[j % COUNT(ORDERS)], ALGORITHMS[j / COUNT(ORDERS)]);
    }
}

static void check_input(const char *order, int fewest_falls, int most_falls, int distinct)
{
    struct job job;
    sort_twice(&job, MOST_SORTED, order, "inline");
    const uint32_t *output = job.regions[0].start;
    int falls = 0, found = 1;
    for (int i = 1; i < MOST_SORTED; i++) {
        falls += inputs[1][i] < inputs[1][i - 1];
        found += output[i] != output[i - 1];
    }
    CHECK(falls >= fewest_falls && falls <= most_falls);
    CHECK_EQUAL(found, distinct);
    CHECK_EQUAL(memcmp(inputs[0], inputs[1], sizeof inputs[0]) == 0, fewest_falls == most_falls);
    job_close(&job);
}

static void sort_is_refilled_in_the_order_asked_for(void)
{
    check_input("sorted", 0, 0, MOST_SORTED);
    check_input("reversed", 1000, 1000, MOST_SORTED);
    check_input("random", 450, 550, MOST_SORTED);
    check_input("few", 400, 550, 16);
}

static void check_branches(const char *parameters, uint64_t count, uint64_t taken, size_t period)
{
    struct job job;
    job_open(&job, &pcrun_workload_branches, parameters, 1);
    const uint8_t *outcomes = job.regions[0].start;
    uint64_t ones = 0;
    for (size_t i = 0; i < count; i++)
        ones += outcomes[i];
    size_t shortest = 1;
    while (shortest < count / 2 && memcmp(outcomes, outcomes + shortest, count - shortest) != 0)
        shortest++;
    job_run(&job, 2);
    CHECK_EQUAL(job.items, count);
    CHECK_EQUAL(ones, taken);
    CHECK_EQUAL(job.answer, taken);
    CHECK_EQUAL(shortest, period);
    job_close(&job);
}

static void branches_follow_their_outcomes(void)
{
    check_branches("n=1000 taken=0", 1000, 0, 1);
    check_branches("n=1000 taken=1", 1000, 1000, 1);
    check_branches("n=1000 taken=0.3", 1000, 300, 500);
    check_branches("n=1000 pattern=2", 1000, 500, 2);
    check_branches("pattern=100", 1048600, 524300, 100);
}

static void check_stream(struct job *job, int op)
{
    static const size_t EACH[] = {9984, 9984, 4864, 3328};
    size_t each = EACH[op];
    double *a = job->regions[0].start, *b = job->regions[1].start, *c = job->regions[2].start;
    CHECK_EQUAL(job->items, each * job->region_count);
    CHECK_EQUAL(job->regions[0].bytes, each);
    if (op == 0) {
        job_run(job, 2);
        CHECK_EQUAL(job->answer, sum_words(job->regions, 256));
        return;
    }
    double past_the_end = a[each / 8];
    memset(a, 0, each);
    job_run(job, 2);
    double scalar = op == 3 ? (a[0] - b[0]) / c[0] : a[0];
    int wrong = 0;
    for (size_t i = 0; i < each / 8; i++)
        wrong += a[i] != (op == 1 ? scalar : op == 2 ? b[i] : b[i] + scalar * c[i]);
    CHECK_EQUAL(wrong, 0);
    CHECK(scalar >= 1);
    CHECK(a[each / 8] == past_the_end);
    CHECK_EQUAL(job->answer, sum_words(job->regions, 8));
}

static void stream_agrees_with_scalar_code(void)
{
    static const char *const OPS[] = {"load", "store", "copy", "triad"};
    static const char *const VECTORS[] = {"widest", "avx512", "avx2", "sse2", "neon"};
    for (int op = 0; op < 4; op++) {
        uint64_t answer = 0;
        int ran = 0;
        for (size_t i = 0; i < COUNT(VECTORS); i++) {
            char parameters[64];
            snprintf(parameters, sizeof parameters, "bytes=10000 op=%s vectors=%s", OPS[op],
                     VECTORS[i]);
            struct job job;
            job_open_thread(&job, &pcrun_workload_stream, parameters, 1, 0, 1);
            if (!job.failure[0]) {
                check_stream(&job, op);
                answer = ran++ ? answer : job.answer;
                CHECK_EQUAL(job.answer, answer);
            }
            job_close(&job);
        }
        CHECK(ran >= 2);
    }
}

static void *run_three(void *job)
{
    job_run(job, 3);
    return NULL;
}

static void check_false_sharing(const char *parameters, size_t distance)
{
    struct job jobs[3];
    pthread_t threads[3];
    for (uint32_t i = 0; i < 3; i++)
        job_open_thread(jobs + i, &pcrun_workload_false_sharing, parameters, 1, i, 3);
    for (int i = 0; i < 3; i++)
        pthread_create(threads + i, NULL, run_three, jobs + i);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    const uint64_t *counters = jobs[0].regions[0].start;
    CHECK_EQUAL((uintptr_t)counters % 128, 0);
    for (size_t i = 0; i < 3; i++) {
        CHECK_EQUAL(counters[i * distance / 8], 3000);
        CHECK_EQUAL(jobs[i].answer, 1000);
        job_close(jobs + i);
    }
}

static void false_sharing_counters_lie_in_one_block(void)
{
    check_false_sharing("n=1000", 8);
    check_false_sharing("n=1000 distance=128 op=plain", 128);
}

static uint64_t answer_of(const struct pcrun_workload *workload, const char *parameters,
                          uint64_t seed, uint64_t iterations)
{
    struct job job;
    job_open(&job, workload, parameters, seed);
    job_run(&job, 0);
    job_run(&job, iterations);
    job_close(&job);
    return job.answer;
}

static void answers_depend_on_the_seed_alone(void)
{
    const struct pcrun_workload *workloads[] = {
        &pcrun_workload_reads,         &pcrun_workload_writes, &pcrun_workload_random_access,
        &pcrun_workload_pointer_chase, &pcrun_workload_sort,   &pcrun_workload_stream};
    for (size_t i = 0; i < COUNT(workloads); i++) {
        uint64_t answer = answer_of(workloads[i], "bytes=65536 n=100", 1, 1);
        CHECK_EQUAL(answer_of(workloads[i], "bytes=65536 n=100", 1, 5), answer);
        CHECK(answer_of(workloads[i], "bytes=65536 n=100", 2, 1) != answer);
    }
}

static void missing_huge_pages_give_a_note(void)
{
    struct job job;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    job_open(&job, &pcrun_workload_pointer_chase, "bytes=65536 pages=huge", 1);
    job_run(&job, 1);
    CHECK(strstr(job.note, "no huge pages"));
    CHECK_EQUAL(job.answer, 1024 * 1023 / 2);
    job_close(&job);
}

int main(void)
{
    RUN(reads_go_round_their_array);
    RUN(writes_restore_every_word);
    RUN(random_access_visits_each_line_once);
    RUN(pointer_chase_has_one_cycle);
    RUN(a_short_chase_answers_for_its_first_iteration);
    RUN(every_algorithm_sorts_every_order);
    RUN(sort_is_refilled_in_the_order_asked_for);
    RUN(branches_follow_their_outcomes);
    RUN(stream_agrees_with_scalar_code);
    RUN(false_sharing_counters_lie_in_one_block);
    RUN(answers_depend_on_the_seed_alone);
    RUN(missing_huge_pages_give_a_note);
}
