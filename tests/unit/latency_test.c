#include "check.h"
#include "core/job/latency.h"

static void every_duration_is_near_its_buckets_middle(void)
{
    for (uint64_t duration = 0; duration < 512; duration++)
        CHECK_EQUAL(pc_histogram_middle(pc_histogram_bucket(duration)), duration);
    for (uint64_t duration = 512; duration < UINT64_MAX / 2; duration += duration / 701 + 1) {
        uint64_t middle = pc_histogram_middle(pc_histogram_bucket(duration));
        CHECK((middle > duration ? middle - duration : duration - middle) <= duration / 512);
    }
    CHECK_EQUAL(pc_histogram_bucket(UINT64_MAX), PC_HISTOGRAM_BUCKETS - 1);
}

static void batches_stay_in_order_as_they_are_joined(void)
{
    struct pc_latency latency;
    CHECK(pc_latency_open(&latency, 1, 2));
    for (uint64_t epoch = 0; epoch < 130; epoch++) {
        latency.rows[0] = 2;
        latency.rows[1] = epoch;
        latency.rows[2] = 1000000;
        pc_latency_end_epoch(&latency);
    }
    CHECK_EQUAL(pc_latency_batches(&latency), 17);
    for (size_t i = 0; i < 17; i++) {
        const struct pc_histogram *batch = &latency.batches[i];
        CHECK_EQUAL(batch->least, 8 * i);
        CHECK_EQUAL(batch->most, 1000000);
        CHECK_EQUAL(batch->count, i < 16 ? 16 : 4);
        CHECK_EQUAL(batch->buckets[8 * i + 1], 1);
        CHECK_EQUAL(batch->buckets[pc_histogram_bucket(1000000)], batch->count / 2);
    }
    pc_latency_close(&latency);
}

int main(void)
{
    RUN(every_duration_is_near_its_buckets_middle);
    RUN(batches_stay_in_order_as_they_are_joined);
}
