/* Raw samples, as variable-length differences: about 20 bytes each. */
#ifndef PC_CORE_PROFILE_STORE_H
#define PC_CORE_PROFILE_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PC_MOST_COLUMNS = 64, PC_MOST_REGISTERS = 64, PC_MOST_BRANCHES = 64 };

struct pc_branch {
    uint64_t from, to;
    uint64_t from_place, to_place;
    uint64_t cycles;
    uint64_t mispredicted, predicted; /* both 0 if the hardware does not say */
};

struct pc_stored_sample {
    uint64_t bucket; /* stands for the trigger, thread, stack and region */
    uint64_t time;
    uint64_t interval; /* measured time since the trigger's previous sample */
    uint64_t cpu, ip, period, address, latency;
    size_t delta_count, register_count, branch_count;
    uint64_t deltas[PC_MOST_COLUMNS];
    uint64_t registers[PC_MOST_REGISTERS];
    struct pc_branch branches[PC_MOST_BRANCHES];
};

/* The fields that are stored as differences from the sample before. */
struct pc_store_base {
    uint64_t time, ip, period, address;
};

/* One thread may append while others read the samples that it had already appended. */
struct pc_store;

struct pc_store_reader {
    const struct pc_store *store;
    const struct pc_store_chunk *chunk;
    size_t position;
    struct pc_store_base base;
};

struct pc_store *pc_store_new(size_t most_bytes);
struct pc_store *pc_store_share(struct pc_store *store);
void pc_store_release(struct pc_store *store);

/* Returns false from the first sample that does not fit onwards. */
bool pc_store_append(struct pc_store *store, const struct pc_stored_sample *sample);
uint64_t pc_store_count(const struct pc_store *store);

/* How much of `most_bytes` is left. */
size_t pc_store_allowance(const struct pc_store *store);

/* A reader starts as { .store = store }, and must not pass the count. */
void pc_store_read(struct pc_store_reader *reader, struct pc_stored_sample *sample);

#endif
