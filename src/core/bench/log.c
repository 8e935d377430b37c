#include "core/bench/log.h"

#include <sys/mman.h>

enum { FIRST_CAPACITY = 1 << 16, LONGEST_WORD = 10, BITS = 7, MORE = 1 << BITS };

static bool reserve(struct pc_log *log, size_t needed)
{
    if (needed <= log->capacity)
        return true;
    size_t capacity = log->capacity ? log->capacity : FIRST_CAPACITY;
    while (capacity < needed)
        capacity *= 2;
    void *bytes = log->bytes ? mremap(log->bytes, log->capacity, capacity, MREMAP_MAYMOVE)
                             : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    log->bytes = bytes;
    log->capacity = capacity;
    return true;
}

bool pc_log_append(struct pc_log *log, const uint64_t *words, size_t count)
{
    if (!reserve(log, log->used + count * LONGEST_WORD))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];
        for (; word >= MORE; word >>= BITS)
            log->bytes[log->used++] = (uint8_t)(word | MORE);
        log->bytes[log->used++] = (uint8_t)word;
    }
    return true;
}

uint64_t pc_log_next(const struct pc_log *log, size_t *offset)
{
    uint64_t word = 0;
    for (unsigned shift = 0;; shift += BITS) {
        uint8_t byte = log->bytes[(*offset)++];
        word |= (uint64_t)(byte & (MORE - 1)) << shift;
        if (byte < MORE)
            return word;
    }
}

void pc_log_close(struct pc_log *log)
{
    if (log->bytes)
        munmap(log->bytes, log->capacity);
    *log = (struct pc_log){0};
}
