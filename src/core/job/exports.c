#include "core/job/exports.h"

#include "core/elfutils.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

enum pc_export_kind pc_export_kind(const void *address, size_t *size)
{
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    *size = 0;
    if (!dladdr1(address, &place, (void **)&symbol, RTLD_DL_SYMENT))
        return PC_EXPORT_THREAD_LOCAL;
    /* The function that an ifunc chose has no exported symbol of its own. */
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
        return PC_EXPORT_FUNCTION;
    *size = symbol->st_size;
    return PC_EXPORT_VARIABLE;
}

const char *pc_export_file(void *handle)
{
    const struct link_map *map = NULL;
    dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map);
    return map && *map->l_name ? map->l_name : "/proc/self/exe";
}

const char *pc_loader_file(void)
{
    Dl_info place;
    return dladdr((const void *)getauxval(AT_BASE), &place) ? place.dli_fname : NULL;
}

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    do
        section = pc_elfutils.elf_nextscn(elf, section);
    while (pc_elfutils.gelf_getshdr(section, header) && header->sh_type != type);
    return section;
}

bool pc_exports_open(struct pc_exports *exports, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    pc_elfutils.elf_version(EV_CURRENT);
    *exports = (struct pc_exports){.elf = pc_elfutils.elf_begin(fd, ELF_C_READ_MMAP, NULL)};
    pc_elfutils.elf_cntl(exports->elf, ELF_C_FDDONE);
    close(fd);

    GElf_Shdr header;
    exports->section = find_section(exports->elf, SHT_DYNSYM, &header);
    return pc_elfutils.elf_kind(exports->elf) == ELF_K_ELF;
}

void pc_exports_close(struct pc_exports *exports)
{
    if (exports->elf)
        pc_elfutils.elf_end(exports->elf);
    *exports = (struct pc_exports){0};
}

static enum pc_export_kind kind_of(const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF)
        return PC_IMPORT;
    if (GELF_ST_TYPE(symbol->st_info) == STT_TLS)
        return PC_EXPORT_THREAD_LOCAL;
    return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT ? PC_EXPORT_VARIABLE : PC_EXPORT_FUNCTION;
}

bool pc_exports_next(struct pc_exports *exports, struct pc_export *symbol)
{
    GElf_Shdr table, home = {0};
    GElf_Sym entry;
    if (!pc_elfutils.gelf_getshdr(exports->section, &table))
        return false;
    Elf_Data *entries = pc_elfutils.elf_getdata(exports->section, NULL);
    while (pc_elfutils.gelf_getsym(entries, exports->next++, &entry)) {
        const char *name = pc_elfutils.elf_strptr(exports->elf, table.sh_link, entry.st_name);
        int binding = GELF_ST_BIND(entry.st_info);
        if (!name || binding == STB_LOCAL || entry.st_shndx == SHN_ABS)
            continue;
        pc_elfutils.gelf_getshdr(pc_elfutils.elf_getscn(exports->elf, entry.st_shndx), &home);
        *symbol = (struct pc_export){.name = name,
                                     .kind = kind_of(&entry),
                                     .size = entry.st_size,
                                     .offset = home.sh_offset + entry.st_value - home.sh_addr,
                                     .is_weak = binding == STB_WEAK,
                                     .is_unique = binding == STB_GNU_UNIQUE};
        return true;
    }
    return false;
}

const char *pc_exports_text(const struct pc_exports *exports, int64_t tag)
{
    GElf_Shdr header = {0};
    GElf_Dyn entry;
    Elf_Data *entries =
        pc_elfutils.elf_getdata(find_section(exports->elf, SHT_DYNAMIC, &header), NULL);
    for (int i = 0; pc_elfutils.gelf_getdyn(entries, i, &entry); i++)
        if (entry.d_tag == tag)
            return pc_elfutils.elf_strptr(exports->elf, header.sh_link, entry.d_un.d_val);
    return NULL;
}

size_t pc_exports_build_id(const struct pc_exports *exports, const void **bytes)
{
    ssize_t size = pc_elfutils.dwelf_elf_gnu_build_id(exports->elf, bytes);
    return size > 0 ? (size_t)size : 0;
}
