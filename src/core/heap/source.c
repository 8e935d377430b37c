#include "core/heap/source.h"

#include "core/clock.h"
#include "core/source/group.h"

#include <stdlib.h>

struct heap_source {
    struct pc_source source;
    struct pc_heap *heap;
    enum pc_heap_role role;
};

static void add_counts(const struct pc_thread_counts *counts, uint64_t *words, uint64_t sign)
{
    words[PC_GROUP_VALUES + PC_ALLOCATIONS] += sign * counts->allocations;
    words[PC_GROUP_VALUES + PC_ALLOCATED_BYTES] += sign * counts->bytes;
}

static void add_all_counts(const struct pc_ledger *ledger, uint64_t *words, uint64_t sign)
{
    for (uint32_t i = 0; i < ledger->thread_count && i < PC_LEDGER_THREADS; i++)
        add_counts(&ledger->threads[i], words, sign);
}

static void check(const struct pc_heap *heap, uint64_t *words)
{
    const char *culprit;
    if (pc_heap_obstacle(heap, &culprit))
        words[PC_GROUP_FAILURE] += pc_now();
}

static void read_member(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    (void)source;
    add_counts(pc_heap_host()->gate(sign == PC_OPEN_WINDOW), words, sign);
}

/* A thread counts only while its gate is open, so the sum over all of them is the scope's. */
static void read_whole(struct pc_source *source, uint64_t *words, uint64_t sign)
{
    const struct heap_source *own = (struct heap_source *)source;
    struct pc_ledger *ledger = own->heap->ledger;
    bool opens = sign == PC_OPEN_WINDOW, is_only_a_look = words != source->words;
    if (opens)
        add_all_counts(ledger, words, sign);
    if (!is_only_a_look && own->role != PC_HEAP_OF_COMMAND)
        pc_heap_host()->gate(opens && own->role == PC_HEAP_OF_WORKLOAD);
    if (!is_only_a_look)
        ledger->is_open = opens;
    if (opens)
        return;
    if (own->role == PC_HEAP_OF_COMMAND)
        check(own->heap, words);
    add_all_counts(ledger, words, sign);
    uint64_t peak = (uint64_t)ledger->peak, *highest = &words[PC_GROUP_VALUES + PC_PEAK_HEAP];
    *highest = peak > *highest ? peak : *highest;
}

static void enable(struct pc_source *source)
{
    const struct heap_source *own = (struct heap_source *)source;
    struct pc_heap *heap = own->heap;
    if (own->role != PC_HEAP_OF_COMMAND) {
        heap->was_attached = true;
        pc_heap_host()->attach(heap->ledger);
    }
    heap->began = heap->began ? heap->began : pc_now();
}

static void disable(struct pc_source *source)
{
    const struct heap_source *own = (struct heap_source *)source;
    own->heap->ended = pc_now();
    if (own->role != PC_HEAP_OF_COMMAND) {
        pc_heap_host()->detach();
        check(own->heap, source->words);
    }
}

static void close_source(struct pc_source *source)
{
    pc_heap_release(((struct heap_source *)source)->heap);
    free(source);
}

struct pc_source *pc_heap_source(struct pc_heap *heap, enum pc_heap_role role)
{
    struct heap_source *own = malloc(sizeof *own);
    if (!own)
        return NULL;
    bool is_member = role == PC_HEAP_OF_MEMBER;
    *own = (struct heap_source){.source = {.snapshot = is_member ? read_member : read_whole,
                                           .enable = is_member ? NULL : enable,
                                           .disable = is_member ? NULL : disable,
                                           .close = close_source,
                                           .word_count = PC_GROUP_VALUES + PC_HEAP_EVENTS,
                                           .layer = PC_LAYER_USAGE},
                                .heap = pc_heap_share(heap),
                                .role = role};
    return &own->source;
}
