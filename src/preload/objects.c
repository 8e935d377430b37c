#include "preload/objects.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Either side may hold a lock that the other needs, so neither waits for ever. */
enum { PAUSE = 50000, MOST_PAUSES = 20000 };

static _Atomic unsigned walks, forks;
static _Thread_local bool is_forking;

static void pause_briefly(void)
{
    /* Not nanosleep, at which the thread could be cancelled. */
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE}, NULL);
}

void pc_each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    walks++;
    for (int pauses = 0; forks > 0 && !is_forking && pauses < MOST_PAUSES; pauses++) {
        walks--;
        pause_briefly();
        walks++;
    }
    dl_iterate_phdr(visit, context);
    walks--;
}

static void before_fork(void)
{
    is_forking = true;
    forks++;
    for (int pauses = 0; walks > 0 && pauses < MOST_PAUSES; pauses++)
        pause_briefly();
}

static void after_fork(void)
{
    is_forking = false;
    forks--;
}

static void in_child(void)
{
    is_forking = false;
    forks = walks = 0;
}

void pc_make_forks_wait(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

struct pc_span pc_loaded_span(const struct dl_phdr_info *object)
{
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const Elf64_Phdr *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++) {
        if (at->p_type == PT_LOAD) {
            start = at->p_vaddr < start ? at->p_vaddr : start;
            end = at->p_vaddr + at->p_memsz > end ? at->p_vaddr + at->p_memsz : end;
        }
    }
    return (struct pc_span){object->dlpi_addr + start, end > start ? end - start : 0};
}

static int find_loader(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    if (object->dlpi_addr == _r_debug.r_ldbase)
        *(struct pc_span *)found = pc_loaded_span(object);
    return 0;
}

struct pc_span pc_loader_span(void)
{
    struct pc_span found = {0};
    dl_iterate_phdr(find_loader, &found);
    return found;
}

bool pc_is_own_library(const struct dl_phdr_info *object)
{
    return pc_span_has(pc_loaded_span(object), (uintptr_t)find_loader);
}

bool pc_is_named(const struct dl_phdr_info *object, const char *prefix)
{
    return strncmp(basename(object->dlpi_name), prefix, strlen(prefix)) == 0;
}

bool pc_is_cxx_library(const struct dl_phdr_info *object)
{
    return pc_is_named(object, "libstdc++.so") || pc_is_named(object, "libc++.so") ||
           pc_is_named(object, "libc++abi.so");
}

const char *pc_loaded_path(const struct dl_phdr_info *object)
{
    return *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
}

const Elf64_Phdr *pc_segment(const struct dl_phdr_info *object, uint32_t type)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

uint64_t pc_dynamic_number(const struct dl_phdr_info *object, int64_t tag)
{
    const Elf64_Phdr *segment = pc_segment(object, PT_DYNAMIC);
    if (!segment)
        return 0;
    for (const Elf64_Dyn *at = (void *)(object->dlpi_addr + segment->p_vaddr); at->d_tag; at++)
        if (at->d_tag == tag)
            return at->d_un.d_val;
    return 0;
}

/* The loader has relocated these, unless the section is read-only. */
const void *pc_dynamic_address(const struct dl_phdr_info *object, int64_t tag)
{
    uintptr_t address = pc_dynamic_number(object, tag);
    return (void *)(address && address < object->dlpi_addr ? address + object->dlpi_addr : address);
}

struct symbols {
    const Elf64_Sym *list;
    const char *names;
};

static bool defines(struct symbols symbols, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &symbols.list[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(symbols.names + symbol->st_name, name) == 0;
}

static uint32_t by_gnu_hash(struct symbols symbols, const uint32_t *table, const char *name)
{
    uint32_t bucket_count = table[0], first = table[1], hash = 5381;
    const uint32_t *buckets = table + 4 + (size_t)2 * table[2], *chain = buckets + bucket_count;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (defines(symbols, index, name))
            return index;
        if (chain[index - first] & 1)
            break;
    }
    return 0;
}

void *pc_definition(const struct dl_phdr_info *object, const char *name)
{
    struct symbols symbols = {pc_dynamic_address(object, DT_SYMTAB),
                              pc_dynamic_address(object, DT_STRTAB)};
    const uint32_t *gnu_table = pc_dynamic_address(object, DT_GNU_HASH);
    const uint32_t *old_table = gnu_table ? NULL : pc_dynamic_address(object, DT_HASH);
    if (!symbols.list || !symbols.names)
        return NULL;
    uint32_t found = gnu_table ? by_gnu_hash(symbols, gnu_table, name) : 0;
    for (uint32_t index = 1; old_table && index < old_table[1] && !found; index++)
        found = defines(symbols, index, name) ? index : 0;
    return found ? (void *)(object->dlpi_addr + symbols.list[found].st_value) : NULL;
}

const void *pc_note(const struct dl_phdr_info *object, const char *owner, uint32_t type,
                    size_t *size)
{
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const char *notes = (char *)(object->dlpi_addr + segment->p_vaddr);
        size_t padding = segment->p_align == 8 ? 7 : 3;
        for (size_t at = 0;
             segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
            size_t contents = (at + sizeof *note + note->n_namesz + padding) & ~padding;
            if (contents + note->n_descsz > segment->p_filesz)
                break;
            *size = note->n_descsz;
            if (note->n_type == type && note->n_namesz > strlen(owner) &&
                strcmp((const char *)(note + 1), owner) == 0)
                return notes + contents;
            at = (contents + note->n_descsz + padding) & ~padding;
        }
    }
    return NULL;
}

static int read_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(struct pc_loads *)loads = (struct pc_loads){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

struct pc_loads pc_loads(void)
{
    struct pc_loads loads = {0};
    pc_each_object(read_loads, &loads);
    return loads;
}
