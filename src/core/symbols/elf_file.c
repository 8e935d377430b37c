/* Opening an object's file, provided that it is still the one that was mapped. */
#include "core/symbols/object.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/vfs.h>
#include <unistd.h>

int pc_open_regular(const char *path, struct stat *status)
{
    /* Opening a device can have effects, and opening a pipe can block. */
    if (stat(path, status) != 0)
        return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = ENOEXEC;
        return -1;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, status) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

bool pc_elf_open(struct pc_elf_file *file, const char *path)
{
    *file = (struct pc_elf_file){0};
    file->fd = pc_open_regular(path, &file->status);
    if (file->fd < 0)
        return false;
    file->elf = pc_elfutils.elf_begin(file->fd, ELF_C_READ, NULL);
    if (file->elf && pc_elfutils.elf_kind(file->elf) == ELF_K_ELF)
        return true;
    pc_elfutils.elf_end(file->elf);
    close(file->fd);
    *file = (struct pc_elf_file){0};
    errno = ENOEXEC;
    return false;
}

bool pc_elf_finish(struct pc_elf_file *file)
{
    if (!file->elf || file->fd < 0)
        return true;
    struct stat status;
    bool unchanged = fstat(file->fd, &status) == 0 && status.st_size == file->status.st_size &&
                     pc_nanoseconds(status.st_mtim) == pc_nanoseconds(file->status.st_mtim);
    pc_elfutils.elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
    return unchanged;
}

void pc_elf_close(struct pc_elf_file *file)
{
    pc_elf_finish(file);
    pc_elfutils.elf_end(file->elf);
    free(file->image);
    *file = (struct pc_elf_file){0};
}

struct pc_build_id pc_elf_build_id(Elf *elf)
{
    struct pc_build_id id = {0};
    const void *bytes;
    ssize_t size = pc_elfutils.dwelf_elf_gnu_build_id(elf, &bytes);
    if (size > 0 && size <= PC_BUILD_ID_MOST) {
        id.size = (size_t)size;
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

bool pc_build_id_equal(const struct pc_build_id *a, const struct pc_build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void pc_build_id_text(const struct pc_build_id *id, char text[PC_BUILD_ID_TEXT])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
}

const char *pc_elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (!pc_elfutils.gelf_getshdr(section, header)) {
        *header = (GElf_Shdr){0};
        return "";
    }
    const char *name = pc_elfutils.elf_getshdrstrndx(elf, &names) == 0
                           ? pc_elfutils.elf_strptr(elf, names, header->sh_name)
                           : NULL;
    return name ? name : "";
}

Elf_Scn *pc_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = pc_elfutils.elf_nextscn(elf, section));)
        if (strcmp(pc_elf_section_name(elf, section, header), name) == 0 &&
            header->sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

/* On these, stat names another device than the kernel's records of mappings do. */
static bool hides_its_device(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

static bool is_what_was_mapped(const struct pc_elf_file *file, const struct pc_object *object)
{
    if (object->build_id.size) {
        struct pc_build_id id = pc_elf_build_id(file->elf);
        return pc_build_id_equal(&id, &object->build_id);
    }
    return file->status.st_ino == object->inode &&
           (file->status.st_dev == object->device || hides_its_device(file->fd)) &&
           pc_nanoseconds(file->status.st_ctim) <= object->mapped_at;
}

/* Returns 0, ESTALE for a file that has been replaced, or another errno value. */
static int open_verified(struct pc_elf_file *file, const struct pc_object *object, const char *path)
{
    if (!pc_elf_open(file, path))
        return errno;
    if (is_what_was_mapped(file, object))
        return 0;
    pc_elf_close(file);
    return ESTALE;
}

static bool open_mapped_file(struct pc_elf_file *file, struct pc_object *object)
{
    if (object->path[0] != '/')
        return false;
    int error = open_verified(file, object, object->path);
    if (!error)
        return true;

    /* A process in a container has paths of its own. */
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/%u/root%s", object->symbols->root, object->pid,
             object->path);
    if (open_verified(file, object, path) == 0)
        return true;

    if (error == ENOENT || error == ESTALE)
        pc_object_set_note(object, "%s was %s after it was loaded, so its code is shown by offset",
                           object->path, error == ENOENT ? "deleted" : "replaced");
    else
        pc_object_set_note(object, "cannot read %s (%s), so its code is shown by offset",
                           object->path, error == ENOEXEC ? "not an ELF file" : strerror(error));
    return false;
}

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
    bool opened = (object->kind == PC_OBJECT_VDSO && open_vdso(file)) ||
                  (object->kind == PC_OBJECT_FILE && open_mapped_file(file, object));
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
