/* Puts together the symbol, the inlined functions and the lines at an offset. */
#include "core/symbols/source.h"

#include <dwarf.h>
#include <stdlib.h>

static bool make_room(struct pc_symbols *symbols, size_t count)
{
    if (count <= symbols->frame_capacity)
        return true;
    struct pc_source_frame *frames = reallocarray(symbols->frames, 2 * count, sizeof *frames);
    if (!frames)
        return false;
    symbols->frames = frames;
    symbols->frame_capacity = 2 * count;
    return true;
}

static bool describe(struct pc_object *object, struct pc_copy *copy)
{
    if (copy->origin)
        return true;
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    pc_elfutils.dwarf_formudata(pc_elfutils.dwarf_attr(&copy->entry, DW_AT_call_line, &attribute),
                                &line);
    if (line > 0 && line <= INT_MAX)
        copy->call_file = pc_attribute_file(
            object, pc_elfutils.dwarf_attr(&copy->entry, DW_AT_call_file, &attribute));
    copy->call_line = copy->call_file ? (int)line : 0;
    copy->origin = pc_origin_of(object, &copy->entry);
    return copy->origin != NULL;
}

/* Fills all but the last frame's name. Returns how many, or 0 if memory runs out. */
static size_t find_frames(struct pc_object *object, uint64_t address, bool is_named)
{
    struct pc_symbols *symbols = object->symbols;
    struct pc_source_frame frame = {0};
    struct pc_unit *unit = pc_unit_at(object, address);
    struct pc_copy *copy = NULL;
    if (unit) {
        frame.file = pc_unit_line(object, unit, address, &frame.line);
        copy = pc_copy_at(object, unit, address);
    }
    size_t count = 0;
    for (; copy; copy -= copy->to_caller) {
        if (!describe(object, copy) || !make_room(symbols, count + 2))
            return 0;
        frame.defined_in = copy->origin->defined_in;
        if (!copy->to_caller)
            break;
        frame.name = copy->origin->name ? copy->origin->name : "[inlined]";
        symbols->frames[count++] = frame;
        frame = (struct pc_source_frame){.file = copy->call_file, .line = copy->call_line};
    }
    if (is_named && !(copy && copy->origin->is_placed))
        frame.defined_in = pc_namesake_label(object, address);
    symbols->frames[count] = frame;
    return count + 1;
}

struct pc_code pc_object_code(struct pc_object *object, uint64_t offset)
{
    struct pc_symbols *symbols = object->symbols;
    struct pc_function function = pc_object_function(object, offset);
    struct pc_code code = {.function_start = function.start};
    if (!make_room(symbols, 1))
        return code;
    symbols->frames[0] = (struct pc_source_frame){0};
    uint64_t address;
    code.count = pc_object_address(object, offset, &address)
                     ? find_frames(object, address, function.named)
                     : 1;
    if (code.count > 0)
        symbols->frames[code.count - 1].name = function.name;
    code.frames = symbols->frames;
    return code;
}

/* gcc may split a function and inline the part again, as if it were called where it is declared. */
static bool is_a_call(struct pc_copy *copy)
{
    Dwarf_Attribute attribute;
    Dwarf_Word called = 0, declared = 0;
    pc_elfutils.dwarf_formudata(pc_elfutils.dwarf_attr(&copy->entry, DW_AT_call_line, &attribute),
                                &called);
    pc_elfutils.dwarf_formudata(
        pc_elfutils.dwarf_attr_integrate(&copy->entry, DW_AT_decl_line, &attribute), &declared);
    bool is_in_itself =
        pc_declaration(copy->entry).addr == pc_declaration((copy - copy->to_caller)->entry).addr;
    return copy->to_caller && !(is_in_itself && (!called || called == declared));
}

bool pc_object_is_also_inlined(struct pc_object *object, uint64_t offset)
{
    uint64_t address;
    pc_functions_load(object);
    struct pc_unit *unit =
        pc_object_address(object, offset, &address) ? pc_unit_at(object, address) : NULL;
    struct pc_copy *copy = unit ? pc_copy_at(object, unit, address) : NULL;
    if (!copy)
        return false;
    while (copy->to_caller)
        copy -= copy->to_caller;
    const void *declared = pc_declaration(copy->entry).addr;
    for (size_t i = 0; i < unit->copy_count; i++)
        if (pc_declaration(unit->copies[i].entry).addr == declared && is_a_call(&unit->copies[i]))
            return true;
    return false;
}

const char *pc_object_build_id(struct pc_object *object)
{
    struct pc_build_id id = object->build_id;
    struct pc_elf_file file;
    if (!id.size && !object->segments && pc_elf_open_object(&file, object))
        pc_elf_close(&file);
    if (!id.size)
        id = object->file_build_id;
    char text[PC_BUILD_ID_TEXT];
    pc_build_id_text(&id, text);
    return id.size ? pc_symbols_answer(object->symbols, "%s", text) : NULL;
}
