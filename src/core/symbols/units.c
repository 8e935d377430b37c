/* Units and their source lines. Only the line tables that are asked about get decoded. */
#include "core/symbols/source.h"

#include <dwarf.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct path {
    const void *key;
    char *whole;
};

static void add_unit(struct pc_ranges *units, Dwarf_Die *unit)
{
    struct pc_range range = {.rank = pc_elfutils.dwarf_dieoffset(unit)};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         (at = pc_elfutils.dwarf_ranges(unit, at, &base, &range.start, &range.end)) > 0;)
        if (range.start != 0)
            pc_ranges_add(units, range, "", 0);
}

/* libdw has inflated them in place. */
static const Elf_Data *line_programs(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = pc_elf_section(elf, ".debug_line", &header);
    section = section ? section : pc_elf_section(elf, ".zdebug_line", &header);
    return pc_elfutils.elf_getdata(section, NULL);
}

/* Units are asked for their own ranges, because clang writes no .debug_aranges. */
void pc_units_load(struct pc_object *object)
{
    static const char *const SECTIONS[] = {"line", "line_str", "info",     "abbrev",      "str",
                                           "addr", "ranges",   "rnglists", "str_offsets", NULL};
    struct pc_source_code *source = &object->source;
    if (source->is_loaded)
        return;
    source->is_loaded = true;
    if (!pc_dwarf_open(&source->debug, object, SECTIONS, true))
        return;
    source->lines = line_programs(source->debug.file.elf);
    Dwarf_CU *unit = NULL;
    Dwarf_Die entry;
    uint8_t type;
    while (pc_object_has_room(object) &&
           pc_elfutils.dwarf_get_units(source->debug.dwarf, unit, &unit, NULL, &type, &entry,
                                       NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_unit(&source->unit_ranges, &entry);
    pc_ranges_sort(&source->unit_ranges);
}

struct pc_unit *pc_unit_of(struct pc_object *object, Dwarf_CU *handle)
{
    Dwarf_Die entry;
    if (!pc_object_has_room(object) ||
        pc_elfutils.dwarf_cu_info(handle, NULL, NULL, &entry, NULL, NULL, NULL, NULL) != 0)
        return NULL;
    bool is_new;
    struct pc_unit *unit = pc_memo(&object->source.units, handle, sizeof *unit, &is_new);
    if (is_new)
        unit->entry = entry;
    return unit;
}

struct pc_unit *pc_unit_at(struct pc_object *object, uint64_t address)
{
    pc_units_load(object);
    const struct pc_range *range = pc_ranges_find(&object->source.unit_ranges, address);
    Dwarf_Die entry;
    if (!range || !pc_elfutils.dwarf_offdie(object->source.debug.dwarf, range->rank, &entry))
        return NULL;
    return pc_unit_of(object, entry.cu);
}

static bool lies_in(const char *file, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(file, folder, length) == 0 && file[length] == '/';
}

/* libdw has put the compiler's folder before some relative names, and not before others. */
static const char *whole_path(struct pc_object *object, struct pc_unit *unit, const char *file)
{
    if (!file || file[0] == '/')
        return file;
    bool is_new;
    struct path *path = pc_memo(&object->source.paths, file, sizeof *path, &is_new);
    if (is_new) {
        Dwarf_Attribute attribute;
        const char *folder = pc_elfutils.dwarf_formstring(
            pc_elfutils.dwarf_attr_integrate(&unit->entry, DW_AT_comp_dir, &attribute));
        path->whole = folder && *folder && !lies_in(file, folder)
                          ? pc_formatted("%s/%s", folder, file)
                          : strdup(file);
    }
    return path ? path->whole : NULL;
}

static uint64_t first_line_address(struct pc_object *object, struct pc_unit *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (!unit->has_read_lines &&
        pc_elfutils.dwarf_formudata(
            pc_elfutils.dwarf_attr_integrate(&unit->entry, DW_AT_stmt_list, &attribute), &offset) ==
            0)
        unit->first_line_address = pc_end_of_discarded(object->source.lines, offset);
    unit->has_read_lines = true;
    return unit->first_line_address;
}

const char *pc_unit_line(struct pc_object *object, struct pc_unit *unit, uint64_t address,
                         int *line)
{
    Dwarf_Line *row = address < first_line_address(object, unit)
                          ? NULL
                          : pc_elfutils.dwarf_getsrc_die(&unit->entry, address);
    const char *file = whole_path(object, unit, pc_elfutils.dwarf_linesrc(row, NULL, NULL));
    if (file && pc_elfutils.dwarf_lineno(row, line) == 0 && *line > 0)
        return file;
    *line = 0;
    return NULL;
}

/* The number counts in the attribute's own unit, which libdw 0.188's dwarf_decl_file forgets. */
const char *pc_attribute_file(struct pc_object *object, Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    Dwarf_Files *files;
    struct pc_unit *unit = attribute ? pc_unit_of(object, attribute->cu) : NULL;
    if (!unit || pc_elfutils.dwarf_formudata(attribute, &number) != 0 ||
        pc_elfutils.dwarf_getsrcfiles(&unit->entry, &files, NULL) != 0)
        return NULL;
    /* Before DWARF 5, number 0 is no file. */
    const char *file = pc_elfutils.dwarf_filesrc(files, number, NULL, NULL);
    return file && strcmp(file, "???") != 0 ? whole_path(object, unit, file) : NULL;
}

static void free_unit(void *record)
{
    struct pc_unit *unit = record;
    pc_ranges_clear(&unit->code);
    pc_ranges_clear(&unit->scopes);
    pc_ranges_clear(&unit->outline);
    free(unit->copies);
    free(unit);
}

static void free_path(void *record)
{
    free(((struct path *)record)->whole);
    free(record);
}

void pc_units_free(struct pc_object *object)
{
    tdestroy(object->source.units, free_unit);
    tdestroy(object->source.paths, free_path);
    pc_ranges_clear(&object->source.unit_ranges);
    pc_dwarf_close(&object->source.debug);
}
