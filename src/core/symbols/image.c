/* An object's ELF image, and where its offsets lie among that image's addresses. */
#include "core/symbols/object.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Every 64-bit process has the same vDSO, so ours stands in. Its section headers come last. */
static bool open_vdso(struct pc_elf_file *file)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns pointers as integers.
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    *file = (struct pc_elf_file){.fd = -1, .image = malloc(size)};
    if (file->image)
        file->elf = pc_elfutils.elf_memory(memcpy(file->image, header, size), size);
    if (!file->elf)
        pc_elf_close(file);
    return file->elf != NULL;
}

static bool open_recorded_vdso(struct pc_elf_file *file, const struct pc_object *object)
{
    if (!open_vdso(file))
        return pc_cached_file_open(file, object);
    struct pc_build_id id = pc_elf_build_id(file->elf);
    if (object->build_id.size ? pc_build_id_equal(&id, &object->build_id)
                              : object->symbols->recording.has_this_release)
        return true;
    pc_elf_close(file);
    return pc_cached_file_open(file, object);
}

static void read_segments(struct pc_object *object, Elf *elf)
{
    size_t count;
    if (pc_elfutils.elf_getphdrnum(elf, &count) != 0 || count == 0)
        return;
    object->segments = calloc(count, sizeof *object->segments);
    for (size_t i = 0; object->segments && i < count; i++) {
        GElf_Phdr segment;
        if (pc_elfutils.gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
            (segment.p_flags & PF_X))
            object->segments[object->segment_count++] = segment;
    }
}

bool pc_elf_open_object(struct pc_elf_file *file, struct pc_object *object)
{
    *file = (struct pc_elf_file){0};
    bool opened = (object->kind == PC_OBJECT_VDSO &&
                   (object->symbols->is_of_a_recording ? open_recorded_vdso(file, object)
                                                       : open_vdso(file))) ||
                  (object->kind == PC_OBJECT_FILE && pc_mapped_file_open(file, object));
    if (opened && !object->segments) {
        read_segments(object, file->elf);
        object->file_build_id = pc_elf_build_id(file->elf);
    }
    return opened;
}

bool pc_object_address(const struct pc_object *object, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const GElf_Phdr *segment = &object->segments[i];
        if (offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool pc_object_file_offset(const struct pc_object *object, uint64_t address, uint64_t *offset)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const GElf_Phdr *segment = &object->segments[i];
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}
