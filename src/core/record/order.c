#include "core/record/order.h"

#include <stdlib.h>

struct pc_batch *pc_batch_new(size_t size)
{
    struct pc_batch *batch = malloc(sizeof *batch + size);
    if (batch)
        *batch = (struct pc_batch){.size = size};
    return batch;
}

void pc_batch_free(struct pc_batch *batch)
{
    if (batch->siblings)
        __atomic_sub_fetch(batch->siblings, 1, __ATOMIC_RELEASE);
    else
        free(batch);
}

static const void *current(const struct pc_batch *batch)
{
    return (const char *)batch->words + batch->position;
}

/* Notes the time of the next record. Returns false if there is none. */
static bool look_ahead(struct pc_order *order, struct pc_batch *batch)
{
    size_t left = batch->size - batch->position;
    const struct perf_event_header *record = pc_record_at(current(batch), left);
    if (record)
        batch->time = pc_decode_time(order->decoder, record);
    else if (left > 0)
        order->malformed++;
    return record != NULL;
}

static bool earlier(const struct pc_batch *a, const struct pc_batch *b)
{
    return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static void sink_first(struct pc_order *order)
{
    struct pc_batch **heap = order->heap;
    struct pc_batch *batch = heap[0];
    size_t index = 0;
    for (size_t child = 1; child < order->count; child = (2 * index) + 1) {
        if (child + 1 < order->count && earlier(heap[child + 1], heap[child]))
            child++;
        if (!earlier(heap[child], batch))
            break;
        heap[index] = heap[child];
        index = child;
    }
    heap[index] = batch;
}

static bool make_room(struct pc_order *order)
{
    if (order->count < order->capacity)
        return true;
    size_t capacity = (2 * order->capacity) + 16;
    void *heap = reallocarray((void *)order->heap, capacity, sizeof(struct pc_batch *));
    if (!heap)
        return false;
    order->heap = (struct pc_batch **)heap;
    order->capacity = capacity;
    return true;
}

bool pc_order_add(struct pc_order *order, struct pc_batch *batch)
{
    bool has_room = make_room(order);
    if (!has_room || !look_ahead(order, batch)) {
        pc_batch_free(batch);
        return has_room;
    }
    batch->arrival = order->arrivals++;
    size_t index = order->count++;
    for (; index > 0 && earlier(batch, order->heap[(index - 1) / 2]); index = (index - 1) / 2)
        order->heap[index] = order->heap[(index - 1) / 2];
    order->heap[index] = batch;
    return true;
}

void pc_order_release(struct pc_order *order, uint64_t horizon,
                      void (*consume)(void *context, const struct pc_record *record), void *context)
{
    while (order->count > 0 && order->heap[0]->time <= horizon) {
        struct pc_batch *batch = order->heap[0];
        const struct perf_event_header *header = current(batch);
        struct pc_record record;
        if (pc_decode(order->decoder, header, &record))
            consume(context, &record);
        else
            order->malformed++;
        batch->position += header->size;
        bool spent = !look_ahead(order, batch);
        if (spent)
            order->heap[0] = order->heap[--order->count];
        sink_first(order);
        if (spent)
            pc_batch_free(batch);
    }
}

void pc_order_free(struct pc_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        pc_batch_free(order->heap[i]);
    free((void *)order->heap);
    *order = (struct pc_order){0};
}
