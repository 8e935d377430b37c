#include "core/job/evictor.h"

#include <sys/mman.h>

enum { LINE = 64 };

const struct pc_evictor *pc_evictor_get(size_t bytes)
{
    static struct pc_evictor evictor;
    if (evictor.memory)
        return &evictor;
    unsigned char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* Pages that are unwritten, or alike, may all be one page. */
    for (size_t at = 0; at + sizeof at <= bytes; at += LINE)
        *(size_t *)(memory + at) = at;
    evictor = (struct pc_evictor){memory, bytes};
    return &evictor;
}

void pc_evict(const struct pc_evictor *evictor)
{
    unsigned sum = 0;
    for (size_t at = 0; at < evictor->bytes; at += LINE)
        sum += evictor->memory[at];
    __asm__ volatile("" : : "r"(sum) : "memory");
}
