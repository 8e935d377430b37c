#include "preload/redirect.h"

#include "preload/objects.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT };
#endif

/* Reading the whole of a huge zeroed array would take longer than the workload. */
enum { MOST_PLACES = 1 << 14, MOST_HOOKS = 32, MOST_ZEROED_BYTES = 16 << 20 };

struct place {
    void **at;
    const struct pc_hook *hook;
    bool is_read_only, is_unbound;
};

static struct place places[MOST_PLACES];
static size_t place_count;

struct search {
    const struct pc_hook *hooks[MOST_HOOKS];
    size_t hook_count;
    bool in_variables;
    const struct dl_phdr_info *object;
    struct pc_span whole, read_only;
};

static void add_place(const struct search *search, void **at, const struct pc_hook *hook)
{
    if (place_count < MOST_PLACES)
        places[place_count] =
            (struct place){at, hook, pc_span_has(search->read_only, (uintptr_t)at),
                           *at != *hook->next && *at != hook->function};
    place_count++;
}

static void search_slot(const struct search *search, void **at, const char *name)
{
    for (size_t i = 0; i < search->hook_count; i++) {
        const struct pc_hook *hook = search->hooks[i];
        if (name[0] != hook->name[0] || strcmp(name, hook->name) != 0)
            continue;
        /* Until its first call, a lazy slot leads back into its own file. */
        void *own = pc_definition(search->object, name);
        bool is_unbound = pc_span_has(search->whole, (uintptr_t)*at) && *at != own &&
                          (!own || own == *hook->next);
        if (is_unbound || (*at == *hook->next && !search->in_variables))
            add_place(search, at, hook);
    }
}

static void search_relocations(const struct search *search, int table_tag, int size_tag)
{
    const struct dl_phdr_info *object = search->object;
    const Elf64_Rela *table = pc_dynamic_address(object, table_tag);
    const Elf64_Sym *symbols = pc_dynamic_address(object, DT_SYMTAB);
    const char *names = pc_dynamic_address(object, DT_STRTAB);
    size_t count = table ? pc_dynamic_number(object, size_tag) / sizeof *table : 0;
    size_t nameless = table_tag == DT_RELA ? pc_dynamic_number(object, DT_RELACOUNT) : 0;
    for (size_t i = nameless; i < count; i++) {
        void **at = (void **)(object->dlpi_addr + table[i].r_offset);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        bool is_call = ELF64_R_TYPE(table[i].r_info) == CALL_SLOT;
        if (is_call || (!search->in_variables && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC))
            search_slot(search, at, names + symbol->st_name);
    }
}

static void search_variables(const struct search *search, const Elf64_Phdr *segment)
{
    size_t zeroed = segment->p_memsz - segment->p_filesz;
    uintptr_t start = search->object->dlpi_addr + segment->p_vaddr;
    uintptr_t end =
        start + segment->p_filesz + (zeroed < MOST_ZEROED_BYTES ? zeroed : MOST_ZEROED_BYTES);
    for (void **at = (void **)(start + -start % sizeof *at); (uintptr_t)(at + 1) <= end; at++)
        for (size_t i = 0; *at && i < search->hook_count; i++)
            if (*at == *search->hooks[i]->next || *at == search->hooks[i]->function)
                add_place(search, at, search->hooks[i]);
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (pc_is_own_library(object))
        return 0;
    search->object = object;
    search->whole = pc_loaded_span(object);
    search->read_only = (struct pc_span){0};
    const Elf64_Phdr *relro = pc_segment(object, PT_GNU_RELRO);
    if (relro) {
        uintptr_t pages = -(uintptr_t)getpagesize(), start = object->dlpi_addr + relro->p_vaddr;
        search->read_only.start = start & pages;
        search->read_only.size = ((start + relro->p_memsz) & pages) - (start & pages);
    }
    search_relocations(search, DT_JMPREL, DT_PLTRELSZ);
    if (!search->in_variables)
        search_relocations(search, DT_RELA, DT_RELASZ);
    for (size_t i = 0; search->in_variables && i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_W)
            search_variables(search, &object->dlpi_phdr[i]);
    return 0;
}

bool pc_redirect_find(const struct pc_hook *const *lists, bool in_variables)
{
    struct search search = {.in_variables = in_variables};
    for (; *lists; lists++)
        for (const struct pc_hook *hook = *lists; hook->name; hook++)
            if (*hook->next && search.hook_count < MOST_HOOKS)
                search.hooks[search.hook_count++] = hook;
    place_count = 0;
    if (search.hook_count > 0)
        dl_iterate_phdr(search_object, &search);
    bool has_room = place_count <= MOST_PLACES;
    place_count = has_room ? place_count : 0;
    return has_room;
}

bool pc_redirect_switch(bool to_hooks)
{
    size_t page_size = (size_t)getpagesize();
    char *writable = NULL;
    bool is_whole = true;
    for (struct place *place = places; place < places + place_count; place++) {
        char *page = (char *)((uintptr_t)place->at / page_size * page_size);
        if (place->is_read_only && page != writable) {
            if (writable)
                mprotect(writable, page_size, PROT_READ);
            writable = mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0 ? page : NULL;
            is_whole &= writable != NULL;
            if (!writable)
                continue;
        }
        /* A variable may have been given another value since. */
        void *next = *place->hook->next, *hook = place->hook->function;
        if (place->is_unbound || *place->at == (to_hooks ? next : hook))
            *place->at = to_hooks ? hook : next;
        place->is_unbound = false;
    }
    if (writable)
        mprotect(writable, page_size, PROT_READ);
    return is_whole;
}
