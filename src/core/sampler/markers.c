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

static void mark(struct pc_markers *markers, uint32_t type, uint64_t time, uint64_t detail)
{
    struct pc_window_marker record = {{.type = type, .size = sizeof record}, time, detail};
    if (type == PC_RECORD_RESUME || markers->tells_of_pauses)
        put(markers, &record.header);
}

void pc_markers_open_window(struct pc_markers *markers, uint32_t tid)
{
    pthread_mutex_lock(&markers->lock);
    uint64_t now = pc_now();
    if (markers->open_windows++ == 0) {
        markers->opened_at = now;
        mark(markers, PC_RECORD_RESUME, now, now - markers->measured);
    }
    if (tid)
        mark(markers, PC_RECORD_THREAD_RESUME, now, tid);
    pthread_mutex_unlock(&markers->lock);
}

void pc_markers_close_window(struct pc_markers *markers, uint32_t tid)
{
    pthread_mutex_lock(&markers->lock);
    uint64_t now = pc_now();
    if (tid)
        mark(markers, PC_RECORD_THREAD_PAUSE, now, tid);
    if (--markers->open_windows == 0) {
        markers->measured += now - markers->opened_at;
        mark(markers, PC_RECORD_PAUSE, now, 0);
    }
    pthread_mutex_unlock(&markers->lock);
}

uint64_t pc_markers_measured(struct pc_markers *markers, uint64_t now)
{
    pthread_mutex_lock(&markers->lock);
    uint64_t measured = markers->measured;
    if (markers->open_windows > 0)
        measured += pc_since(now, markers->opened_at);
    pthread_mutex_unlock(&markers->lock);
    return measured;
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
