/* Finding what was stripped from an object. libdwfl's own search is not used, because it goes to
 * the network whenever DEBUGINFOD_URLS is set, as distributions set it for everyone. */
#include "core/symbols/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char DEBUG_FOLDER[] = "/usr/lib/debug";

static bool has_checksum(int fd, GElf_Word expected)
{
    unsigned char block[16384];
    uLong sum = 0;
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof block, at)) > 0; at += got)
        sum = pc_elfutils.crc32(sum, block, (uInt)got);
    return got == 0 && sum == expected;
}

static bool open_matching(struct pc_elf_file *file, const char *path, const struct pc_build_id *id,
                          GElf_Word checksum)
{
    if (!pc_elf_open(file, path))
        return false;
    /* A link may bear the stripped file's own name, and so lead back to it. */
    GElf_Shdr header;
    bool is_useful = pc_elf_section(file->elf, ".symtab", &header) ||
                     pc_elf_section(file->elf, ".debug_line", &header) ||
                     pc_elf_section(file->elf, ".debug_str", &header);
    struct pc_build_id found = pc_elf_build_id(file->elf);
    if (is_useful && (id->size ? pc_build_id_equal(id, &found) : has_checksum(file->fd, checksum)))
        return true;
    pc_elf_close(file);
    return false;
}

static bool open_by_build_id(struct pc_elf_file *file, const struct pc_object *object,
                             const struct pc_build_id *id)
{
    char hex[PC_BUILD_ID_TEXT] = "", path[PATH_MAX];
    pc_build_id_text(id, hex);
    snprintf(path, sizeof path, "%s%s/.build-id/%.2s/%s.debug", object->symbols->root, DEBUG_FOLDER,
             hex, hex + 2);
    return id->size && open_matching(file, path, id, 0);
}

static bool open_by_link(struct pc_elf_file *file, const struct pc_object *object, Elf *stripped,
                         const struct pc_build_id *id)
{
    GElf_Word checksum;
    const char *link = pc_elfutils.dwelf_elf_gnu_debuglink(stripped, &checksum);
    const char *const places[][3] = {
        {"", "", ""}, {"", "", ".debug/"}, {object->symbols->root, DEBUG_FOLDER, ""}};
    for (size_t i = 0; link && i < sizeof places / sizeof *places; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s%.*s%s%s", places[i][0], places[i][1],
                 (int)(object->name - object->path), object->path, places[i][2], link);
        if (strcmp(path, object->path) != 0 && open_matching(file, path, id, checksum))
            return true;
    }
    return false;
}

/* Returns the path in debuginfod's cache, to be freed. The library is loaded only now, and stays:
 * it brings curl and TLS, which take longer to load than pcrun takes to run. */
static char *download(struct pc_object *object, const struct pc_build_id *id)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!library) {
        pc_object_set_note(object, "cannot fetch debug files: %s", dlerror());
        return NULL;
    }
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const uint8_t *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin();
    if (!client)
        return NULL;
    char *path = NULL;
    int fd = find(client, id->bytes, (int)id->size, &path);
    end(client);
    if (fd >= 0)
        close(fd);
    else if (fd == -ENOSYS)
        pc_object_set_note(object, "cannot fetch debug files: DEBUGINFOD_URLS names no server");
    else
        pc_object_set_note(object, "debuginfod gave no debug file for %s (%s)", object->path,
                           strerror(-fd));
    return path;
}

static bool open_download(struct pc_elf_file *file, struct pc_object *object,
                          const struct pc_build_id *id)
{
    if (!object->symbols->debuginfod || !id->size || object->download_failed)
        return false;
    char *path = download(object, id);
    object->download_failed = !path || !open_matching(file, path, id, 0);
    free(path);
    return !object->download_failed;
}

bool pc_debug_file_open(struct pc_elf_file *file, struct pc_object *object, Elf *stripped,
                        bool may_download)
{
    *file = (struct pc_elf_file){0};
    struct pc_build_id id = pc_elf_build_id(stripped);
    char cached[PATH_MAX];
    if (open_by_build_id(file, object, &id) || open_by_link(file, object, stripped, &id) ||
        (pc_cached_path(object, "/debug", cached) && open_matching(file, cached, &id, 0)))
        return true;
    return may_download && open_download(file, object, &id);
}

/* The section holds a path, which may start from the referrer's folder, and then a build id. */
bool pc_shared_debug_open(struct pc_elf_file *file, struct pc_object *object,
                          const struct pc_elf_file *referrer, const Elf_Data *link)
{
    const char *name = link->d_buf;
    size_t name_size = link->d_size ? strnlen(name, link->d_size) + 1 : 0;
    if (name_size >= link->d_size || link->d_size - name_size > PC_BUILD_ID_MOST)
        return false;
    struct pc_build_id id = {.size = link->d_size - name_size};
    memcpy(id.bytes, name + name_size, id.size);

    char folder[PATH_MAX] = "", path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d", referrer->fd);
    if (name[0] == '/')
        snprintf(path, sizeof path, "%s%s", object->symbols->root, name);
    else if (readlink(path, folder, sizeof folder - 1) > 0)
        snprintf(path, sizeof path, "%s/%s", dirname(folder), name);
    return open_by_build_id(file, object, &id) || open_matching(file, path, &id, 0) ||
           open_download(file, object, &id);
}

bool pc_mini_debug_open(struct pc_elf_file *file, struct pc_object *object, Elf *stripped)
{
    enum { LEAST_BYTES = 1 << 16, MOST_BYTES = 1 << 28 };
    GElf_Shdr header;
    const Elf_Data *packed =
        pc_elfutils.elf_getdata(pc_elf_section(stripped, ".gnu_debugdata", &header), NULL);
    *file = (struct pc_elf_file){.fd = -1};
    lzma_ret outcome = LZMA_BUF_ERROR;
    for (size_t room = LEAST_BYTES; packed && room <= MOST_BYTES && outcome == LZMA_BUF_ERROR;
         room *= 4) {
        uint64_t memory = MOST_BYTES;
        size_t read = 0, size = 0;
        free(file->image);
        if (!(file->image = malloc(room)))
            break;
        outcome = pc_elfutils.lzma_stream_buffer_decode(&memory, 0, NULL, packed->d_buf, &read,
                                                        packed->d_size, file->image, &size, room);
        if (outcome == LZMA_OK)
            file->elf = pc_elfutils.elf_memory(file->image, size);
    }
    if (file->elf && pc_elfutils.elf_kind(file->elf) == ELF_K_ELF)
        return true;
    if (packed)
        pc_object_set_note(object, "cannot unpack the names in the .gnu_debugdata of %s",
                           object->path);
    pc_elf_close(file);
    return false;
}
