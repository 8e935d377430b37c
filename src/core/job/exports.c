#include "core/job/exports.h"

#include "core/elfutils.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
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

static void print_names(Elf *elf, FILE *out)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(elf, section));) {
        if (!pc_elfutils.gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *table = pc_elfutils.elf_getdata(section, NULL);
        for (int i = 0; pc_elfutils.gelf_getsym(table, i, &symbol); i++) {
            const char *name = pc_elfutils.elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS)
                fprintf(out, "%s\n", name);
        }
    }
}

char *pc_export_names(const char *path)
{
    char *names = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&names, &size);
    if (!out)
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        Elf *elf = pc_elfutils.elf_begin(fd, ELF_C_READ_MMAP, NULL);
        print_names(elf, out);
        pc_elfutils.elf_end(elf);
        close(fd);
    }
    fclose(out);
    return names;
}
