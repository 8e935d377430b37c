#include "core/elfutils.h"

#include <dlfcn.h>
#include <stdbool.h>

struct pc_elfutils pc_elfutils;

const char *pc_elfutils_load(void)
{
    static const struct {
        const char *name;
        void *pointer;
    } functions[] = {
#define ROW(name) {#name, (void *)&pc_elfutils.name},
        PC_ELFUTILS_FUNCTIONS(ROW)
#undef ROW
    };
    static bool is_loaded;
    if (is_loaded)
        return NULL;
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return dlerror();
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (!(*(void **)functions[i].pointer = dlsym(library, functions[i].name)))
            return dlerror();
    pc_elfutils.elf_version(EV_CURRENT);
    is_loaded = true;
    return NULL;
}
