/* Reading the debugging sections of an object or of its debug file. */
#include "core/symbols/object.h"

#include <string.h>

/* "line" for .debug_line and for its older, compressed form; NULL for other sections. */
static const char *debug_name(const char *section)
{
    if (strncmp(section, ".debug_", 7) == 0)
        return section + 7;
    return strncmp(section, ".zdebug_", 8) == 0 ? section + 8 : NULL;
}

/* libdw reads and inflates every section it knows, unless that is marked as empty.
 * Returns whether the first name is present. */
static bool keep_only(Elf *elf, const char *const *names)
{
    bool present = false;
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = debug_name(pc_elf_section_name(elf, section, &header));
        if (!name || header.sh_type == SHT_NOBITS)
            continue;
        size_t i = 0;
        while (names[i] && strcmp(names[i], name) != 0)
            i++;
        present |= i == 0;
        if (!names[i] && strcmp(name, "sup") != 0) {
            header.sh_type = SHT_NOBITS;
            pc_elfutils.gelf_update_shdr(section, &header);
        }
    }
    return present;
}

/* libdw 0.188 reads on past a table of strings whose last one is not ended. */
static bool ends_its_strings(Elf *elf, const char *name)
{
    GElf_Shdr header;
    const Elf_Data *data = pc_elfutils.elf_getdata(pc_elf_section(elf, name, &header), NULL);
    return !data || !data->d_size || ((const char *)data->d_buf)[data->d_size - 1] == '\0';
}

/* libdw inflates what it can, and passes over the rest without a word. */
static bool has_compressed_section(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (debug_name(pc_elf_section_name(elf, section, &header)) &&
            header.sh_type != SHT_NOBITS && header.sh_flags & SHF_COMPRESSED)
            return true;
    }
    return false;
}

/* Returns NULL, or why the sections are of no use. */
static const char *read_sections(Elf *elf, Dwarf **dwarf)
{
    *dwarf = pc_elfutils.dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (has_compressed_section(elf))
        return "this elfutils cannot unpack them; if that is zstd, "
               "use objcopy --compress-debug-sections=zlib";
    bool is_sound =
        *dwarf && ends_its_strings(elf, ".debug_str") && ends_its_strings(elf, ".debug_line_str");
    return is_sound ? NULL : "they are damaged";
}

/* The link is hidden from libdw, which would follow it without checking the build id. */
static const Elf_Data *take_shared_link(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = pc_elf_section(elf, ".gnu_debugaltlink", &header);
    const Elf_Data *link = pc_elfutils.elf_getdata(section, NULL);
    if (link) {
        header.sh_type = SHT_NOBITS;
        pc_elfutils.gelf_update_shdr(section, &header);
    }
    return link;
}

static bool read_shared(struct pc_dwarf *debug, struct pc_object *object, const char *const *names,
                        const Elf_Data *link)
{
    if (!pc_shared_debug_open(&debug->shared_file, object, &debug->file, link))
        return false;
    keep_only(debug->shared_file.elf, names);
    bool is_read = !read_sections(debug->shared_file.elf, &debug->shared);
    if (!pc_elf_finish(&debug->shared_file) || !is_read)
        return false;
    pc_elfutils.dwarf_setalt(debug->dwarf, debug->shared);
    return true;
}

static const char *read_all(struct pc_dwarf *debug, struct pc_object *object,
                            const char *const *names, bool is_for_source)
{
    /* libdw 0.188 looks in the wrong file for what is in DWARF 5's form of a shared one. */
    GElf_Shdr header;
    bool has_supplement = pc_elf_section(debug->file.elf, ".debug_sup", &header);
    const Elf_Data *link = take_shared_link(debug->file.elf);
    const char *problem = read_sections(debug->file.elf, &debug->dwarf);
    if (problem || !is_for_source)
        return problem;
    debug->lacks_shared = has_supplement || (link && !read_shared(debug, object, names, link));
    if (debug->lacks_shared)
        pc_object_set_note(object,
                           "cannot read the debug file that %s shares with others (dwz), so "
                           "inlined functions are missing",
                           object->path);
    return NULL;
}

bool pc_dwarf_open(struct pc_dwarf *debug, struct pc_object *object, const char *const *names,
                   bool is_for_source)
{
    if (!pc_elf_open_object(&debug->file, object))
        return false;
    bool present = keep_only(debug->file.elf, names);
    if (!present) {
        struct pc_elf_file stripped = debug->file;
        present = pc_debug_file_open(&debug->file, object, stripped.elf, is_for_source) &&
                  keep_only(debug->file.elf, names);
        pc_elf_close(&stripped);
    }
    const char *problem = present && pc_object_has_room(object)
                              ? read_all(debug, object, names, is_for_source)
                              : NULL;
    if (problem)
        pc_object_set_note(object, "cannot read the debugging sections of %s: %s", object->path,
                           problem);
    if (!pc_elf_finish(&debug->file) || problem || !debug->dwarf)
        pc_dwarf_close(debug);
    return debug->dwarf != NULL;
}

void pc_dwarf_close(struct pc_dwarf *debug)
{
    pc_elfutils.dwarf_end(debug->dwarf);
    pc_elfutils.dwarf_end(debug->shared);
    debug->dwarf = debug->shared = NULL;
    pc_elf_close(&debug->shared_file);
    pc_elf_close(&debug->file);
}
