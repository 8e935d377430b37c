/* Names for PLT stubs. Linkers order them in many ways, so each stub is decoded to find the slot
 * that it jumps through, and the relocation of that slot gives the name. */
#include "core/symbols/object.h"

#include <string.h>

enum { STUB_SIZE = 16 };

struct stub {
    uint64_t slot;
    size_t size;
};

bool pc_is_stub_section(const char *name)
{
    return strcmp(name, ".plt") == 0 || strncmp(name, ".plt.", 5) == 0 ||
           strcmp(name, ".iplt") == 0;
}

static uint32_t word_at(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static struct stub decode_x86_64(const uint8_t *code, size_t size, uint64_t address)
{
    if (address % 8 != 0 || size < 8)
        return (struct stub){0};
    size_t at = word_at(code) == 0xfa1e0ff3 ? 4 : 0;
    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return (struct stub){0};
    int64_t distance = (int32_t)word_at(code + at + 2);
    return (struct stub){address + at + 6 + (uint64_t)distance, STUB_SIZE};
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add; [autia1716] br x17 */
static struct stub decode_arm64(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = size >= 4 && word_at(code) == 0xd503245f ? 4 : 0;
    if (at + STUB_SIZE > size)
        return (struct stub){0};
    uint32_t adrp = word_at(code + at), load = word_at(code + at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return (struct stub){0};
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages = (pages ^ 0x100000) - 0x100000;
    uint64_t slot = (((address + at) >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
    return (struct stub){slot, at + STUB_SIZE + (word_at(code + at + 12) == 0xd503219f ? 4 : 0)};
}

static const char *target_of(const struct pc_object *object, Elf *elf, const GElf_Shdr *section,
                             const GElf_Rela *relocation)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        /* The function that picks an implementation bears the public name. */
        uint64_t address = (uint64_t)relocation->r_addend;
        const struct pc_range *chooser = pc_ranges_find(&object->functions, address);
        return chooser && chooser->start == address ? pc_ranges_name(&object->functions, chooser)
                                                    : NULL;
    }
    int index = (int)GELF_R_SYM(relocation->r_info);
    Elf_Scn *symbols = index ? pc_elfutils.elf_getscn(elf, section->sh_link) : NULL;
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!pc_elfutils.gelf_getshdr(symbols, &header) ||
        !pc_elfutils.gelf_getsym(pc_elfutils.elf_getdata(symbols, NULL), index, &symbol))
        return NULL;
    return pc_elfutils.elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void read_slots(struct pc_ranges *slots, const struct pc_object *object, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!pc_elfutils.gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = pc_elfutils.elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; pc_elfutils.gelf_getrela(data, i, &relocation); i++) {
            const char *name = target_of(object, elf, &header, &relocation);
            struct pc_range slot = {.start = relocation.r_offset, .end = relocation.r_offset + 1};
            if (name && *name)
                pc_ranges_add(slots, slot, name, strlen(name));
        }
    }
    pc_ranges_sort(slots);
}

static void add_stubs(struct pc_ranges *stubs, const struct pc_ranges *slots, int machine,
                      const Elf_Data *code, uint64_t address)
{
    for (size_t at = 0; at < code->d_size; at += 4) {
        struct stub stub = (machine == EM_X86_64 ? decode_x86_64 : decode_arm64)(
            (const uint8_t *)code->d_buf + at, code->d_size - at, address + at);
        if (!stub.size)
            continue;
        /* One with no name is kept too: it ends the stub before it, which may be a short one. */
        const struct pc_range *slot = pc_ranges_find(slots, stub.slot);
        const char *name = slot ? pc_ranges_name(slots, slot) : "";
        size_t end = at + stub.size < code->d_size ? at + stub.size : code->d_size;
        struct pc_range range = {.start = address + at, .end = address + end, .unsized = true};
        pc_ranges_add(stubs, range, name, strlen(name));
        at += 4;
    }
}

void pc_load_stubs(struct pc_object *object, Elf *elf)
{
    GElf_Ehdr file;
    if (!pc_elfutils.gelf_getehdr(elf, &file) ||
        (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
        return;
    struct pc_ranges slots = {0};
    read_slots(&slots, object, elf);
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!pc_is_stub_section(pc_elf_section_name(elf, section, &header)))
            continue;
        const Elf_Data *code = pc_elfutils.elf_rawdata(section, NULL);
        if (code && code->d_buf)
            add_stubs(&object->stubs, &slots, file.e_machine, code, header.sh_addr);
    }
    pc_ranges_clear(&slots);
    pc_ranges_sort(&object->stubs);
}
