/* The files behind a recording that was made at another time, and perhaps on another machine. */
#include "core/symbols/object.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool pc_cached_path(const struct pc_object *object, const char *file, char path[PATH_MAX])
{
    char hex[PC_BUILD_ID_TEXT] = "";
    const char *cache = object->symbols->recording.cache;
    pc_build_id_text(&object->build_id, hex);
    int length = snprintf(path, PATH_MAX, "%s/.build-id/%.2s/%s%s", cache, hex, hex + 2, file);
    return cache[0] && object->build_id.size && length < PATH_MAX;
}

bool pc_cached_file_open(struct pc_elf_file *file, const struct pc_object *object)
{
    /* Before perf 4.8 the link led to the file itself. */
    const char *const names[] = {object->kind == PC_OBJECT_VDSO ? "/vdso" : "/elf", ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char path[PATH_MAX];
        if (!pc_cached_path(object, names[i], path) || !pc_elf_open(file, path))
            continue;
        struct pc_build_id id = pc_elf_build_id(file->elf);
        if (pc_build_id_equal(&id, &object->build_id))
            return true;
        pc_elf_close(file);
    }
    return false;
}

/* The running kernel's notes hold its build id, whole, among other short notes. */
static bool is_running_kernel(const struct pc_object *kernel)
{
    char path[PATH_MAX], notes[4096];
    if (!kernel->build_id.size)
        return kernel->symbols->recording.has_this_release;
    snprintf(path, sizeof path, "%s/sys/kernel/notes", kernel->symbols->root);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, notes, sizeof notes) : 0;
    if (fd >= 0)
        close(fd);
    return size > 0 && memmem(notes, (size_t)size, kernel->build_id.bytes, kernel->build_id.size);
}

bool pc_kernel_symbols_path(struct pc_object *kernel, char path[PATH_MAX])
{
    const struct pc_symbols *symbols = kernel->symbols;
    if (symbols->is_of_a_recording && !kernel->start) {
        pc_object_set_note(kernel, "the recording does not say where the kernel lay, so its code "
                                   "is shown by address");
        return false;
    }
    if (!symbols->is_of_a_recording || is_running_kernel(kernel)) {
        snprintf(path, PATH_MAX, "%s/proc/kallsyms", symbols->root);
        return true;
    }
    if (pc_cached_path(kernel, "/kallsyms", path) && access(path, R_OK) == 0)
        return true;
    pc_object_set_note(kernel, "the recording's kernel is neither this one nor in perf's cache, so "
                               "its code is shown by address");
    return false;
}
