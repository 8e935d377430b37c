#include "core/job/prefault.h"

#include <link.h>
#include <stdbool.h>
#include <unistd.h>

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

__attribute__((no_sanitize("address"))) static int touch_if_holder(struct dl_phdr_info *object,
                                                                   size_t size, void *address)
{
    (void)size;
    if (!holds(object, *(uintptr_t *)address))
        return 0;
    uintptr_t page = (uintptr_t)getpagesize();
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        for (uintptr_t at = start; at < start + segment->p_filesz; at = (at | (page - 1)) + 1)
            (void)*(const volatile char *)at;
    }
    return 1;
}

void pc_prefault_code(uintptr_t address)
{
    dl_iterate_phdr(touch_if_holder, &address);
}

__attribute__((noinline, no_sanitize("address"))) void pc_prefault_stack(void)
{
    enum { DEPTH = 128 * 1024, SMALLEST_PAGE = 4096 };
    char below[DEPTH];
    for (int at = DEPTH - 1; at >= 0; at -= SMALLEST_PAGE)
        *(volatile char *)&below[at] = 0;
}
