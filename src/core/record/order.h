/* Merges what was copied from many rings into one sequence in time order. */
#ifndef PC_CORE_RECORD_ORDER_H
#define PC_CORE_RECORD_ORDER_H

#include "core/record/record.h"

/* Consecutive records of one ring. */
struct pc_batch {
    struct pc_batch *next; /* for whoever holds the batch before pc_order_add */
    uint64_t time;         /* of the record at `position` */
    uint64_t arrival;      /* breaks ties */
    size_t position, size;
    uint64_t words[];
};

struct pc_order {
    struct pc_batch **heap;
    size_t count, capacity;
    uint64_t arrivals;
    uint64_t malformed; /* batches that were abandoned at a broken record */
};

struct pc_batch *pc_batch_new(size_t size);

/* Takes the batch over. Returns false when memory runs out. */
bool pc_order_add(struct pc_order *order, struct pc_batch *batch);

/* Hands over, oldest first, every record up to `horizon`. */
void pc_order_release(struct pc_order *order, uint64_t horizon,
                      void (*consume)(void *context, const struct perf_event_header *record),
                      void *context);

void pc_order_free(struct pc_order *order);

#endif
