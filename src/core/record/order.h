/* Merges what was copied from many rings into one sequence in time order. */
#ifndef PC_CORE_RECORD_ORDER_H
#define PC_CORE_RECORD_ORDER_H

#include "core/record/decoder.h"

/* Consecutive records of one ring. */
struct pc_batch {
    struct pc_batch *next; /* for whoever holds the batch before pc_order_add */
    uint64_t time;         /* of the record at `position` */
    uint64_t arrival;      /* breaks ties */
    size_t position, size;
    uint32_t *siblings; /* counts the batches that share its memory; NULL if it has its own */
    uint64_t words[];
};

struct pc_order {
    const struct pc_decoder *decoder;
    struct pc_batch **heap;
    size_t count, capacity;
    uint64_t arrivals;
    uint64_t malformed; /* records; one that is not whole takes the rest of its batch with it */
};

struct pc_batch *pc_batch_new(size_t size);
void pc_batch_free(struct pc_batch *batch);

/* Takes the batch over. Returns false when memory runs out. */
bool pc_order_add(struct pc_order *order, struct pc_batch *batch);

/* Decodes and hands over, oldest first, every record up to `horizon`. */
void pc_order_release(struct pc_order *order, uint64_t horizon,
                      void (*consume)(void *context, const struct pc_record *record),
                      void *context);

void pc_order_free(struct pc_order *order);

#endif
