/* Opening ELF files, and finding their sections. */
#include "core/symbols/object.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    bool unchanged = fstat(file->fd, &status) == 0 && pc_same_contents(&status, &file->status);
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
