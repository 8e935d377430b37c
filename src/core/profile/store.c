#include "core/profile/store.h"

#include <stdlib.h>

enum {
    LONGEST_NUMBER = 10,
    LONGEST_SAMPLE = sizeof(struct pc_stored_sample) / sizeof(uint64_t) * LONGEST_NUMBER,
    CHUNK_BYTES = 120 << 10, /* below the size for which malloc maps memory */
};

/* A sample never spans chunks: writer and reader both move on when the longest might not fit. */
struct pc_store_chunk {
    struct pc_store_chunk *next;
    uint8_t bytes[CHUNK_BYTES];
};

struct pc_store {
    size_t users;
    struct pc_store_chunk *first, *last;
    size_t position;
    size_t allowance;
    bool full;
    uint64_t count;
    struct pc_store_base base;
};

static bool needs_chunk(const struct pc_store_chunk *chunk, size_t position)
{
    return !chunk || position + LONGEST_SAMPLE > CHUNK_BYTES;
}

struct pc_store *pc_store_new(size_t most_bytes)
{
    struct pc_store *store = malloc(sizeof *store);
    if (store)
        *store = (struct pc_store){.users = 1, .allowance = most_bytes};
    return store;
}

struct pc_store *pc_store_share(struct pc_store *store)
{
    store->users++;
    return store;
}

void pc_store_release(struct pc_store *store)
{
    if (!store || --store->users > 0)
        return;
    while (store->first) {
        struct pc_store_chunk *next = store->first->next;
        free(store->first);
        store->first = next;
    }
    free(store);
}

uint64_t pc_store_count(const struct pc_store *store)
{
    return store->count;
}

size_t pc_store_allowance(const struct pc_store *store)
{
    return store->full ? 0 : store->allowance;
}

static void put(uint8_t **out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *(*out)++ = (uint8_t)(number | 0x80);
    *(*out)++ = (uint8_t)number;
}

static uint64_t get(const uint8_t **in)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*in)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* The sign goes in the lowest bit, so that a small step back is short too. */
static void put_change(uint8_t **out, uint64_t *base, uint64_t number)
{
    uint64_t change = number - *base;
    put(out, (change << 1) ^ (0 - (change >> 63)));
    *base = number;
}

static uint64_t get_change(const uint8_t **in, uint64_t *base)
{
    uint64_t folded = get(in);
    *base += (folded >> 1) ^ (0 - (folded & 1));
    return *base;
}

static void put_list(uint8_t **out, const uint64_t *numbers, size_t count)
{
    put(out, count);
    for (size_t i = 0; i < count; i++)
        put(out, numbers[i]);
}

static size_t get_list(const uint8_t **in, uint64_t *numbers)
{
    size_t count = get(in);
    for (size_t i = 0; i < count; i++)
        numbers[i] = get(in);
    return count;
}

static void put_branch(uint8_t **out, uint64_t *base, const struct pc_branch *branch)
{
    put_change(out, base, branch->to);
    put_change(out, base, branch->from);
    put(out, branch->from_place);
    put(out, branch->to_place);
    put(out, branch->cycles << 2 | branch->predicted << 1 | branch->mispredicted);
}

static void get_branch(const uint8_t **in, uint64_t *base, struct pc_branch *branch)
{
    branch->to = get_change(in, base);
    branch->from = get_change(in, base);
    branch->from_place = get(in);
    branch->to_place = get(in);
    uint64_t packed = get(in);
    branch->cycles = packed >> 2;
    branch->predicted = packed >> 1 & 1;
    branch->mispredicted = packed & 1;
}

static bool add_chunk(struct pc_store *store)
{
    struct pc_store_chunk *chunk = store->allowance > 0 ? malloc(sizeof *chunk) : NULL;
    if (!chunk)
        return false;
    chunk->next = NULL;
    *(store->last ? &store->last->next : &store->first) = chunk;
    store->last = chunk;
    store->position = 0;
    return true;
}

bool pc_store_append(struct pc_store *store, const struct pc_stored_sample *sample)
{
    if (store->full || (needs_chunk(store->last, store->position) && !add_chunk(store))) {
        store->full = true;
        return false;
    }
    uint8_t *start = store->last->bytes + store->position;
    uint8_t *out = start;
    put(&out, sample->bucket);
    put_change(&out, &store->base.time, sample->time);
    put(&out, sample->interval);
    put(&out, sample->cpu);
    put_change(&out, &store->base.ip, sample->ip);
    put_change(&out, &store->base.period, sample->period);
    put_change(&out, &store->base.address, sample->address);
    put(&out, sample->latency);
    put_list(&out, sample->deltas, sample->delta_count);
    put_list(&out, sample->registers, sample->register_count);
    put(&out, sample->branch_count);
    uint64_t code = sample->ip;
    for (size_t i = 0; i < sample->branch_count; i++)
        put_branch(&out, &code, &sample->branches[i]);

    size_t size = (size_t)(out - start);
    store->full = size > store->allowance;
    if (store->full)
        return false;
    store->allowance -= size;
    store->position += size;
    store->count++;
    return true;
}

void pc_store_read(struct pc_store_reader *reader, struct pc_stored_sample *sample)
{
    if (needs_chunk(reader->chunk, reader->position)) {
        reader->chunk = reader->chunk ? reader->chunk->next : reader->store->first;
        reader->position = 0;
    }
    const uint8_t *in = reader->chunk->bytes + reader->position;
    sample->bucket = get(&in);
    sample->time = get_change(&in, &reader->base.time);
    sample->interval = get(&in);
    sample->cpu = get(&in);
    sample->ip = get_change(&in, &reader->base.ip);
    sample->period = get_change(&in, &reader->base.period);
    sample->address = get_change(&in, &reader->base.address);
    sample->latency = get(&in);
    sample->delta_count = get_list(&in, sample->deltas);
    sample->register_count = get_list(&in, sample->registers);
    sample->branch_count = get(&in);
    uint64_t code = sample->ip;
    for (size_t i = 0; i < sample->branch_count; i++)
        get_branch(&in, &code, &sample->branches[i]);
    reader->position = (size_t)(in - reader->chunk->bytes);
}
