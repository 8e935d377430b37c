/* The function at an offset, in any kind of object. */
#include "core/symbols/object.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_elf(const struct pc_object *object)
{
    return object->kind == PC_OBJECT_FILE || object->kind == PC_OBJECT_VDSO;
}

uint64_t pc_object_offset(const struct pc_object *object, uint64_t address, uint64_t mapping_start,
                          uint64_t mapping_offset)
{
    /* A 32-bit process has another vDSO than ours. Its addresses lie past the end of our image. */
    if (object->kind == PC_OBJECT_VDSO)
        return mapping_start > UINT32_MAX ? address - mapping_start : address;
    return is_elf(object) ? address - mapping_start + mapping_offset : address;
}

void pc_functions_load(struct pc_object *object)
{
    if (object->functions_loaded)
        return;
    object->functions_loaded = true;
    if (object->kind == PC_OBJECT_KERNEL)
        pc_load_kernel_functions(object);
    else if (object->kind == PC_OBJECT_JIT)
        pc_load_jit_functions(object);
    else
        pc_load_elf_functions(object);
}

static struct pc_function named(struct pc_object *object, const char *symbol, const char *suffix,
                                uint64_t start)
{
    char *plain = pc_demangled(symbol);
    const char *name = pc_symbols_answer(object->symbols, "%s%s", plain ? plain : symbol, suffix);
    free(plain);
    return (struct pc_function){.name = name ? name : symbol, .start = start, .named = true};
}

static struct pc_function unnamed(struct pc_object *object, uint64_t start)
{
    const char *name = pc_symbols_answer(object->symbols, "%s+0x%" PRIx64, object->name, start);
    return (struct pc_function){.name = name ? name : object->name, .start = start};
}

static struct pc_function elf_function(struct pc_object *object, uint64_t offset)
{
    uint64_t address;
    if (!pc_object_address(object, offset, &address))
        return unnamed(object, offset);
    uint64_t to_offset = offset - address;

    const struct pc_range *range = pc_ranges_find(&object->stubs, address);
    if (range) {
        const char *target = pc_ranges_name(&object->stubs, range);
        return *target ? named(object, target, "@plt", range->start + to_offset)
                       : unnamed(object, range->start + to_offset);
    }

    /* The unwinding tables survive stripping, and show where nameless functions start. */
    range = pc_ranges_find(&object->functions, address);
    uint64_t start = !range || range->unsized ? pc_frames_function_start(object, address) : 0;
    if (range && start <= range->start)
        return named(object, pc_ranges_name(&object->functions, range), "",
                     range->start + to_offset);
    return unnamed(object, start && pc_frames_cover(object, address) ? start + to_offset : offset);
}

struct pc_function pc_object_function(struct pc_object *object, uint64_t offset)
{
    pc_functions_load(object);
    if (is_elf(object))
        return elf_function(object, offset);

    const struct pc_range *range = pc_ranges_find(&object->functions, offset);
    const char *name = range ? pc_ranges_name(&object->functions, range) : "";
    return range && *name ? named(object, name, "", range->start) : unnamed(object, offset);
}

const char *pc_object_function_name(struct pc_object *object, uint64_t offset)
{
    return pc_object_function(object, offset).name;
}
