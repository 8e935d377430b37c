#include "core/sampler/markers.h"

#include "core/clock.h"

static void put(struct pc_markers *markers, const struct perf_event_header *record)
{
    size_t before = pc_ring_waiting(markers->ring);
    size_t watermark = markers->ring->size / 4;
    markers->lost += !pc_ring_put(markers->ring, record, record->size);
    if (before < watermark && before + record->size >= watermark)
        pc_drain_wake(markers->drain);
}

void pc_markers_open_window(struct pc_markers *markers)
{
    pthread_mutex_lock(&markers->lock);
    if (markers->open_windows++ == 0) {
        markers->opened_at = pc_now();
        struct {
            struct perf_event_header header;
            uint64_t unspent;
            struct pc_record_trailer trailer;
        } record = {{.type = PC_RECORD_RESUME, .size = sizeof record},
                    markers->opened_at - markers->measured,
                    {.time = markers->opened_at}};
        put(markers, &record.header);
    }
    pthread_mutex_unlock(&markers->lock);
}

void pc_markers_close_window(struct pc_markers *markers)
{
    pthread_mutex_lock(&markers->lock);
    if (--markers->open_windows == 0)
        markers->measured += pc_now() - markers->opened_at;
    pthread_mutex_unlock(&markers->lock);
}

void pc_markers_region(void *context, const struct pc_region *region)
{
    struct pc_markers *markers = context;
    pthread_mutex_lock(&markers->lock);
    struct {
        struct perf_event_header header;
        struct pc_region region;
        struct pc_record_trailer trailer;
    } record = {{.type = PC_RECORD_REGION, .size = sizeof record}, *region, {.time = pc_now()}};
    put(markers, &record.header);
    pthread_mutex_unlock(&markers->lock);
}
