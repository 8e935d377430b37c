/* Source lines. Only the line tables of the units that are asked about get decoded. */
#include "core/symbols/object.h"

#include <dwarf.h>

/* Linkers move the code that they discard to address 0, and its rows then mingle with those of
 * the unit's live code. Returns where the last of it ends. */
static Dwarf_Addr end_of_discarded(Dwarf_Die *unit)
{
    Dwarf_Addr base, start, end, last = 0;
    for (ptrdiff_t at = 0; (at = pc_elfutils.dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
        if (start == 0 && end > last)
            last = end;
    return last;
}

static void add_unit(struct pc_ranges *units, Dwarf_Die *unit)
{
    Dwarf_Addr base, start, end, least = end_of_discarded(unit);
    for (ptrdiff_t at = 0; (at = pc_elfutils.dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
        struct pc_range range = {.start = start > least ? start : least,
                                 .end = end,
                                 .rank = pc_elfutils.dwarf_dieoffset(unit)};
        pc_ranges_add(units, range, "", 0);
    }
}

/* Units are asked for their own ranges, because clang writes no .debug_aranges. */
static void load_units(struct pc_object *object)
{
    static const char *const SECTIONS[] = {"line", "line_str", "info",     "abbrev",      "str",
                                           "addr", "ranges",   "rnglists", "str_offsets", NULL};
    object->lines_loaded = true;
    if (!pc_dwarf_open(&object->lines, object, SECTIONS, true))
        return;
    Dwarf_CU *unit = NULL;
    Dwarf_Die entry;
    uint8_t type;
    while (pc_object_has_room(object) &&
           pc_elfutils.dwarf_get_units(object->lines.dwarf, unit, &unit, NULL, &type, &entry,
                                       NULL) == 0)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_unit(&object->units, &entry);
    pc_ranges_sort(&object->units);
}

bool pc_object_line(struct pc_object *object, uint64_t offset, struct pc_line *line)
{
    if (!object->lines_loaded)
        load_units(object);
    uint64_t address;
    if (!pc_object_address(object, offset, &address))
        return false;
    const struct pc_range *range = pc_ranges_find(&object->units, address);
    Dwarf_Die unit;
    if (!range || !pc_object_has_room(object) ||
        !pc_elfutils.dwarf_offdie(object->lines.dwarf, range->rank, &unit))
        return false;

    Dwarf_Line *row = pc_elfutils.dwarf_getsrc_die(&unit, address);
    line->file = pc_elfutils.dwarf_linesrc(row, NULL, NULL);
    if (!line->file || pc_elfutils.dwarf_lineno(row, &line->number) != 0 || line->number <= 0)
        return false;

    Dwarf_Attribute attribute;
    const char *folder =
        pc_elfutils.dwarf_formstring(pc_elfutils.dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    if (line->file[0] != '/' && folder && folder[0] == '/')
        line->file = pc_symbols_answer(object->symbols, "%s/%s", folder, line->file);
    return line->file != NULL;
}
