/* The index of a unit's functions, inlined or not, made in one walk when it is first needed. */
#include "core/symbols/source.h"

#include <dwarf.h>
#include <stdlib.h>

/* Only damaged entries go further. */
enum { DEEPEST = 1000, MOST_REFERENCES = 16 };

Dwarf_Die pc_declaration(Dwarf_Die entry)
{
    for (int i = 0; i < MOST_REFERENCES; i++) {
        Dwarf_Attribute attribute;
        Dwarf_Die earlier;
        if (!(pc_elfutils.dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) ||
              pc_elfutils.dwarf_attr(&entry, DW_AT_specification, &attribute)) ||
            !pc_elfutils.dwarf_formref_die(&attribute, &earlier))
            break;
        entry = earlier;
    }
    return entry;
}

static bool make_room(struct pc_unit *unit)
{
    if (unit->copy_count < unit->copy_capacity)
        return true;
    size_t capacity = 2 * unit->copy_capacity + 16;
    struct pc_copy *copies = reallocarray(unit->copies, capacity, sizeof *copies);
    if (!copies) {
        unit->code.incomplete = true;
        return false;
    }
    unit->copies = copies;
    unit->copy_capacity = capacity;
    return true;
}

/* Returns one more than its index; or 0 if it has no code, or the linker moved that to address 0.
 * Callees come after their callers, and so outrank them. */
static size_t add_copy(struct pc_unit *unit, Dwarf_Die *entry, size_t caller)
{
    if (!make_room(unit))
        return 0;
    struct pc_range range = {.rank = unit->copy_count};
    Dwarf_Addr base, first = 0;
    for (ptrdiff_t at = 0;
         (at = pc_elfutils.dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;) {
        if (range.start == 0 || range.end <= range.start)
            continue;
        pc_ranges_add(&unit->code, range, "", 0);
        first = first ? first : range.start;
    }
    /* gcc may give an inlined function no code but that of its callees. */
    if (!first && !caller)
        return 0;
    if (!caller) {
        uintptr_t place = (uintptr_t)pc_declaration(*entry).addr;
        range = (struct pc_range){.start = place, .end = place + 1, .rank = first};
        pc_ranges_add(&unit->outline, range, "", 0);
    }
    size_t number = ++unit->copy_count;
    unit->copies[number - 1] =
        (struct pc_copy){.entry = *entry, .to_caller = caller ? number - caller : 0};
    return number;
}

static bool is_named_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* Returns the offset of the last function that is declared inside an entry, or 0. */
// NOLINTNEXTLINE(misc-no-recursion): the entries are a tree, and the depth is bounded.
static Dwarf_Off add_children(struct pc_unit *unit, Dwarf_Die *parent, size_t caller, int depth)
{
    Dwarf_Off last = 0;
    Dwarf_Die entry;
    if (depth == DEEPEST || pc_elfutils.dwarf_child(parent, &entry) != 0)
        return 0;
    do {
        int tag = pc_elfutils.dwarf_tag(&entry);
        Dwarf_Off offset = pc_elfutils.dwarf_dieoffset(&entry), inner = 0;
        if (tag == DW_TAG_subprogram) {
            last = offset;
            inner = add_children(unit, &entry, add_copy(unit, &entry, 0), depth + 1);
        } else if (tag == DW_TAG_inlined_subroutine && caller) {
            inner = add_children(unit, &entry, add_copy(unit, &entry, caller), depth + 1);
        } else if (is_named_scope(tag) || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            inner = add_children(unit, &entry, caller, depth + 1);
        }
        struct pc_range inside = {.start = offset + 1, .end = inner + 1, .rank = offset};
        if (inner && is_named_scope(tag))
            pc_ranges_add(&unit->scopes, inside, "", 0);
        last = inner ? inner : last;
    } while (pc_elfutils.dwarf_siblingof(&entry, &entry) == 0);
    return last;
}

static struct pc_unit *indexed(struct pc_unit *unit)
{
    if (!unit || unit->is_indexed)
        return unit;
    unit->is_indexed = true;
    add_children(unit, &unit->entry, 0, 0);
    pc_ranges_sort(&unit->code);
    pc_ranges_sort(&unit->scopes);
    pc_ranges_sort(&unit->outline);
    return unit;
}

/* With -gsplit-dwarf a unit keeps its lines, and its functions are in a file that libdw finds. */
static struct pc_unit *unit_with_functions(struct pc_object *object, struct pc_unit *unit)
{
    uint8_t type;
    Dwarf_Die split;
    if (pc_elfutils.dwarf_cu_info(unit->entry.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0)
        return NULL;
    if (type != DW_UT_skeleton)
        return unit;
    if (split.cu)
        return pc_unit_of(object, split.cu);
    pc_object_set_note(object, "cannot read the .dwo files of %s, so inlined functions are missing",
                       object->path);
    return NULL;
}

struct pc_copy *pc_copy_at(struct pc_object *object, struct pc_unit *unit, uint64_t address)
{
    if (object->source.debug.lacks_shared)
        return NULL;
    unit = indexed(unit_with_functions(object, unit));
    const struct pc_range *range = unit ? pc_ranges_find(&unit->code, address) : NULL;
    return range ? &unit->copies[range->rank] : NULL;
}

bool pc_enclosing_scope(struct pc_object *object, Dwarf_Die *entry, Dwarf_Die *scope)
{
    struct pc_unit *unit = indexed(pc_unit_of(object, entry->cu));
    Dwarf_Off offset = pc_elfutils.dwarf_dieoffset(entry);
    const struct pc_range *range = unit ? pc_ranges_find(&unit->scopes, offset) : NULL;
    if (!range)
        return false;
    /* dwarf_offdie would look in .debug_info, and a type may be in .debug_types. */
    *scope = (Dwarf_Die){.addr = (char *)entry->addr - (offset - range->rank), .cu = entry->cu};
    return true;
}

uint64_t pc_outline_address(struct pc_object *object, Dwarf_Die *entry)
{
    struct pc_unit *unit = indexed(pc_unit_of(object, entry->cu));
    const struct pc_range *range =
        unit ? pc_ranges_find(&unit->outline, (uintptr_t)pc_declaration(*entry).addr) : NULL;
    return range ? range->rank : 0;
}
