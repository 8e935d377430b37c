/* A growing list of 64-bit words, seven bits to a byte: most of what an epoch records is small,
 * and a million rounds must fit in memory. It is mapped, so it leaves a workload's heap alone. */
#ifndef PC_CORE_BENCH_LOG_H
#define PC_CORE_BENCH_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed log is empty. Lowering `used` to an earlier value drops what was added since. */
struct pc_log {
    uint8_t *bytes;
    size_t used, capacity;
};

/* False if memory ran out. */
bool pc_log_append(struct pc_log *log, const uint64_t *words, size_t count);

/* The word that starts at *offset, which moves past it. */
uint64_t pc_log_next(const struct pc_log *log, size_t *offset);

void pc_log_close(struct pc_log *log);

#endif
