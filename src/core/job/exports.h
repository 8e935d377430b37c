/* What a shared library defines and needs, whether or not it is loaded. */
#ifndef PC_CORE_JOB_EXPORTS_H
#define PC_CORE_JOB_EXPORTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pc_export_kind { PC_EXPORT_FUNCTION, PC_EXPORT_VARIABLE, PC_EXPORT_THREAD_LOCAL, PC_IMPORT };

/* For an address from dlsym. `size` is 0 where it is not known. */
enum pc_export_kind pc_export_kind(const void *address, size_t *size);

/* The file behind a handle from dlopen. */
const char *pc_export_file(void *handle);

/* The dynamic loader's own file. */
const char *pc_loader_file(void);

struct pc_export {
    const char *name;
    enum pc_export_kind kind;
    uint64_t size, offset; /* in the file */
    bool is_weak, is_unique;
};

/* A file that is being read. Zeroed, it is closed. */
struct pc_exports {
    struct Elf *elf;
    struct Elf_Scn *section;
    int next;
};

/* Call pc_elfutils_load first. False if the file is not ELF; closing is due in either case. */
bool pc_exports_open(struct pc_exports *exports, const char *path);
void pc_exports_close(struct pc_exports *exports);

/* Gives each dynamic symbol in turn, and then false. */
bool pc_exports_next(struct pc_exports *exports, struct pc_export *symbol);

/* The text of a dynamic entry such as DT_SONAME, or null. */
const char *pc_exports_text(const struct pc_exports *exports, int64_t tag);

/* Returns its size, which is 0 if there is none. */
size_t pc_exports_build_id(const struct pc_exports *exports, const void **bytes);

#endif
