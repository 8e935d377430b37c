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
        struct pc_resume_marker record = {{.type = PC_RECORD_RESUME, .size = sizeof record},
                                          markers->opened_at,
                                          markers->opened_at - markers->measured};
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
    struct pc_region_marker record = {
        {.type = PC_RECORD_REGION, .size = sizeof record}, pc_now(), *region};
    put(markers, &record.header);
    pthread_mutex_unlock(&markers->lock);
}
