#include "core/job/prefault.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Pages that the parent never used stay absent, so their faults are still the workload's. */
__attribute__((no_sanitize("address"))) static void copy_pages_in_use(int pagemap, uintptr_t at,
                                                                      uintptr_t end)
{
    enum { BATCH = 512 };
    const uint64_t present = UINT64_C(1) << 63, of_a_file = UINT64_C(1) << 61;
    uintptr_t page = (uintptr_t)getpagesize();
    uint64_t entries[BATCH];
    while (at < end) {
        ssize_t size =
            pread(pagemap, entries, sizeof entries, (off_t)(at / page * sizeof *entries));
        if (size <= 0)
            return;
        for (size_t i = 0; i < (size_t)size / sizeof *entries && at < end; i++, at += page)
            if ((entries[i] & (present | of_a_file)) == present)
                *(volatile char *)at = *(volatile char *)at;
    }
}

void pc_prefault_inherited(void)
{
    uintptr_t memory = (uintptr_t)sysconf(_SC_PHYS_PAGES) * (uintptr_t)getpagesize();
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    char *line = NULL, *rest = NULL;
    size_t room = 0;
    while (pagemap >= 0 && getline(&line, &room, maps) > 0) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        /* A larger mapping is a reservation, too long to search. A reserved huge page that cannot
         * be copied is fatal. */
        if (strncmp(rest, " rw-p", 5) == 0 && end - start <= memory && !strstr(rest, "hugepage"))
            copy_pages_in_use(pagemap, start, end);
    }
    free(line);
    fclose(maps);
    if (pagemap >= 0)
        close(pagemap);
}
